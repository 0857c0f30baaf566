//! The transport traits, and the links that need no socket.
//!
//! A transport moves whole messages and never looks inside them. No method blocks.

mod disconnect;
mod transport;

pub use disconnect::{Disconnect, DisconnectKind};
pub use transport::{Arrival, Channel, Connection, Listener, MAX_DATAGRAM};
