//! Join tickets, as signed JWTs. No claim is believed before its signature has been checked.
//!
//! jsonwebtoken signs and checks signatures. The claims are checked here, since it would read the
//! system's clock, and pass over a claim of the wrong type.

mod builder;
mod config;
mod error;
mod key;
mod material;
mod ticket;
mod used;
mod verifier;

pub use self::builder::TicketBuilder;
pub use self::config::TicketsConfig;
pub use self::error::TicketError;
pub use self::key::TicketKey;
pub use self::ticket::Ticket;
pub use self::verifier::Tickets;
