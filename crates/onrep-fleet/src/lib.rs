//! Agones, join tickets and metrics for onrep servers.
//!
//! Games use this as `onrep::fleet`, through the features `agones`, `tickets` and `metrics` of onrep.

#[cfg(feature = "agones")]
mod agones;
#[cfg(any(feature = "agones", feature = "tickets"))]
mod error;
#[cfg(feature = "metrics")]
mod metrics;
#[cfg(feature = "tickets")]
mod tickets;

#[cfg(feature = "agones")]
pub use self::agones::{Agones, AgonesConfig, GameServer};
#[cfg(any(feature = "agones", feature = "tickets"))]
pub use self::error::Error;
#[cfg(feature = "metrics")]
pub use self::metrics::Metrics;
#[cfg(feature = "tickets")]
pub use self::tickets::{Ticket, TicketBuilder, TicketError, TicketKey, Tickets, TicketsConfig};
