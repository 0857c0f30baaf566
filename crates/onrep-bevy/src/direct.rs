//! Reaching the server, the client or the playback at once, from code that has Bevy's whole world.

use bevy_ecs::prelude::*;
use onrep::replay::Playback;
use onrep::{Client, Server};

use crate::actors::Actors;
use crate::exchange::exchange;

/// The `with_` [commands](crate::OnrepCommands), run at once and with a result. They are for an exclusive system or a
/// queued closure that keeps what onrep gives, such as a recording or a stream, or that serves the pull feed.
///
/// Each first copies what systems have written and runs what is queued, and afterwards brings the entities up to
/// date. Each gives `None` if the app lacks that side.
///
/// ```
/// # use onrep_bevy::bevy_ecs::{self, prelude::*};
/// use onrep_bevy::onrep::replay::{Recording, Sink};
/// use onrep_bevy::prelude::*;
///
/// #[derive(Resource)]
/// struct Camcorder(Recording);
///
/// fn start_recording(world: &mut World) -> Result {
///     let sink = Sink::file("match.onrep")?;
///     if let Some(recording) = world.with_server(|server, _| server.record(sink)) {
///         world.insert_resource(Camcorder(recording));
///     }
///     Ok(())
/// }
/// ```
pub trait OnrepWorld: sealed::Sealed {
    /// Runs `work` on the server.
    fn with_server<R>(&mut self, work: impl FnOnce(&mut Server, &Actors) -> R) -> Option<R>;

    /// Runs `work` on the player's client.
    fn with_client<R>(&mut self, work: impl FnOnce(&mut Client, &Actors) -> R) -> Option<R>;

    /// Runs `work` on the playback of a replay.
    fn with_playback<R>(&mut self, work: impl FnOnce(&mut Playback, &Actors) -> R) -> Option<R>;
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for bevy_ecs::world::World {}
}

impl OnrepWorld for World {
    fn with_server<R>(&mut self, work: impl FnOnce(&mut Server, &Actors) -> R) -> Option<R> {
        exchange(self, |it| Some(work(&mut it.sides.server.as_mut()?.server, &it.actors)))?
    }

    fn with_client<R>(&mut self, work: impl FnOnce(&mut Client, &Actors) -> R) -> Option<R> {
        exchange(self, |it| Some(work(&mut it.sides.client.as_mut()?.client, &it.actors)))?
    }

    fn with_playback<R>(&mut self, work: impl FnOnce(&mut Playback, &Actors) -> R) -> Option<R> {
        exchange(self, |it| Some(work(&mut it.sides.replay.as_mut()?.0, &it.actors)))?
    }
}
