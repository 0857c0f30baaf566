//! What a server needs as one of many. Each part has a feature of its own, and needs no other.
//!
//! | feature | start at | job |
//! | --- | --- | --- |
//! | `agones` | `Agones` | Reports readiness, health, players and shutdown to Agones, and hears of allocation |
//! | `tickets` | `Tickets` | Lets in only the players that a matchmaker has sent |
//! | `metrics` | `Metrics` | Gives tick time, traffic, loss, staleness and rejections to the `metrics` crate |
//!
//! [`Server::drain`](crate::Server::drain) needs no feature. In the repository, `docs/fleets.md` has
//! a whole loop, and `deploy/` a Dockerfile and manifests.

#[cfg(any(feature = "agones", feature = "tickets"))]
pub use onrep_fleet::Error;
#[cfg(feature = "metrics")]
pub use onrep_fleet::Metrics;
#[cfg(feature = "agones")]
pub use onrep_fleet::{Agones, AgonesConfig, GameServer};
#[cfg(feature = "tickets")]
pub use onrep_fleet::{Ticket, TicketBuilder, TicketError, TicketKey, Tickets, TicketsConfig};
