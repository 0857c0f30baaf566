//! The transport traits, and the links that need no socket.
//!
//! A transport moves whole messages and never looks inside them. No method blocks.

mod backlog;
mod boxed;
mod conditioned;
mod conditions;
mod disconnect;
mod memory;
mod path;
mod peak;
mod redirect;
mod side;
mod simulated;
pub(crate) mod tapped;
mod transport;

pub use conditioned::Conditioned;
pub use conditions::Conditions;
pub use disconnect::{Disconnect, DisconnectKind};
pub use memory::{MemoryConnection, memory};
pub use redirect::{Dialer, Redirect};
pub use side::Side;
pub use simulated::{LinkControl, SimulatedConnection, simulated};
pub use transport::{Arrival, Channel, Connection, Listener, MAX_DATAGRAM};
