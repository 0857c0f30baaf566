//! One world on several servers, between which actors and players move.
//!
//! Each server [joins](crate::Server::join_cluster) with a number of its own, which gives it a range of actor ids.
//! [`Server::move_player`](crate::Server::move_player) then packs all that a player owns as a *parcel*, delivers that
//! to another server exactly once, and redirects the client. `docs/scaling.md` in the repository has a whole server,
//! and says what holds when one is killed.

mod callers;
mod config;
mod messages;
mod peers;

pub(crate) use self::callers::Callers;
pub use self::config::Cluster;
pub(crate) use self::config::{Invite, Migrate};
pub(crate) use self::messages::Message;
pub(crate) use self::peers::Peers;
pub use crate::ids::ServerId;
pub use crate::world::Checkpoint;
