//! What a game holds. Nothing here sends or receives a packet: messages pass through a mailbox.

mod connect;
mod connection;
#[cfg(not(target_family = "wasm"))]
mod listener;

pub use connect::{connect, connect_with};
pub use connection::Connection;
#[cfg(not(target_family = "wasm"))]
pub use listener::Listener;
#[cfg(all(feature = "simulation", not(target_family = "wasm")))]
pub(crate) use listener::Port;
