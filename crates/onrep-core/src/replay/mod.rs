//! Replays: record a game on its server or on a client, and play it into an ordinary client world.
//!
//! [`Server::record`](crate::Server::record), [`Server::record_view`](crate::Server::record_view) and
//! [`Client::record`](crate::Client::record) each take a [`Sink`] and give a [`Recording`]. A [`Replay`] is what
//! that wrote, and a [`Playback`] plays one, in this build of the game or a later one.

mod inspector;
mod playback;
mod stage;

pub(crate) mod tools {
    pub use super::inspector::{Inspected, InspectedActor, Inspector};
}

pub use self::playback::Playback;
pub use crate::recording::{Marker, Recording, Replay, ReplayError, Sink};
