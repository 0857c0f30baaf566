//! What a game holds. Nothing here sends or receives a packet: messages pass through a mailbox.

mod connection;
mod listener;

pub use connection::{Connection, connect, connect_with};
pub use listener::Listener;
