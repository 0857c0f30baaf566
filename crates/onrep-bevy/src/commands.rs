//! What a system asks of onrep through `Commands`.

use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_platform::cell::SyncCell;
use bevy_time::{Fixed, Time};
use onrep::replay::Playback;
use onrep::{Client, Driven, Error, Predict, Server};

use crate::actors::Actors;
use crate::queue::{Queue, Request, Work};
use crate::session::{self, Session};
use crate::sides::Sides;

/// onrep's commands.
///
/// All but the first two take effect at the end of the fixed step or frame, in order with the spawns and despawns
/// of actors, and after all that systems have written. An error triggers [`Failed`](crate::Failed).
pub trait OnrepCommands: sealed::Sealed {
    /// Starts a session, and ends any other first. Entities that already have an actor's component become actors.
    fn start_session(&mut self, session: Session);

    /// Ends the session, with a reason that the other side can read. Every actor's entity is despawned.
    ///
    /// A server triggers [`Left`](crate::Left) for each player first, and a player gets [`Disconnected`](crate::Disconnected).
    fn end_session(&mut self, reason: impl Into<String>);

    /// Moves the player's own actor by one step, and sends the input. Give one in each `FixedUpdate`.
    ///
    /// It is dropped while the game is paused, while the link is down or silent, and if the actor has just been lost.
    fn input<T: Predict>(&mut self, entity: Entity, input: T::Input);

    /// Sends one input of the player's own driven actor, which the game steps itself. It is dropped as `input` is.
    fn drive<T: Driven>(&mut self, entity: Entity, input: T::Input);

    /// Runs `work` on the server, if this app has one: to attach, set groups, kick, save or load. The entities
    /// follow whatever it does to the server's world. For a result, use [`OnrepWorld`](crate::OnrepWorld).
    fn with_server(&mut self, work: impl FnOnce(&mut Server, &Actors) -> Result + Send + 'static);

    /// The same for the player's client, which on a host is not the world that the components mirror.
    fn with_client(&mut self, work: impl FnOnce(&mut Client, &Actors) -> Result + Send + 'static);

    /// The same for the playback of a [replay](Session::replay), to seek or to set its speed.
    fn with_playback(
        &mut self,
        work: impl FnOnce(&mut Playback, &Actors) -> Result + Send + 'static,
    );
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for bevy_ecs::system::Commands<'_, '_> {}
}

fn request(world: &mut World, entity: Option<Entity>, work: Work) {
    if Sides::exist_in(world) {
        world
            .resource_mut::<Queue>()
            .requests
            .push(Request::Work { entity, work: SyncCell::new(work) });
    }
}

fn queue_work(commands: &mut Commands<'_, '_>, work: Work) {
    commands.queue(move |world: &mut World| request(world, None, work));
}

fn queue_input<T: onrep::Actor>(
    commands: &mut Commands<'_, '_>,
    entity: Entity,
    step: Duration,
    give: impl FnOnce(&mut Client, onrep::Ref<T>) -> Result<(), Error> + Send + 'static,
) {
    commands.queue(move |world: &mut World| {
        check_step::<T>(world, step);
        let work = move |sides: &mut Sides, actors: &Actors| {
            let (Some(side), Some(actor)) = (&mut sides.client, actors.any(entity)) else {
                return Ok(());
            };
            let actor = actors.actor::<T>(entity).ok_or_else(|| {
                format!("{actor:?} was given an input for a `{}`, which it is not", T::SPEC.name)
            })?;
            match give(&mut side.client, actor) {
                Err(Error::QueueFull | Error::Paused | Error::NotConnected(_) | Error::Gone) => {
                    Ok(())
                }
                result => Ok(result?),
            }
        };
        request(world, Some(entity), Box::new(work));
    });
}

/// Present once the game has been told that its fixed step is not a type's.
#[derive(Resource)]
struct HasWarnedOfStep;

fn check_step<T: onrep::Actor>(world: &mut World, step: Duration) {
    let fixed = world.get_resource::<Time<Fixed>>().map_or(step, Time::timestep);
    if fixed.abs_diff(step) > step / 1_000 && !world.contains_resource::<HasWarnedOfStep>() {
        world.insert_resource(HasWarnedOfStep);
        tracing::warn!(
            "`{}` takes an input every {step:?}, and `Time<Fixed>` steps every {fixed:?}; make them equal, or give its inputs at its own pace",
            T::SPEC.name
        );
    }
}

impl OnrepCommands for Commands<'_, '_> {
    fn start_session(&mut self, session: Session) {
        self.queue(move |world: &mut World| session.start(world));
    }

    fn end_session(&mut self, reason: impl Into<String>) {
        let reason = reason.into();
        self.queue(move |world: &mut World| session::end(world, &reason));
    }

    fn input<T: Predict>(&mut self, entity: Entity, input: T::Input) {
        queue_input::<T>(self, entity, T::STEP, |client, actor| client.input(actor, input));
    }

    fn drive<T: Driven>(&mut self, entity: Entity, input: T::Input) {
        queue_input::<T>(self, entity, T::STEP, |client, actor| client.drive(actor, input));
    }

    fn with_server(&mut self, work: impl FnOnce(&mut Server, &Actors) -> Result + Send + 'static) {
        queue_work(
            self,
            Box::new(|sides, actors| {
                sides.server.as_mut().map_or(Ok(()), |side| work(&mut side.server, actors))
            }),
        );
    }

    fn with_client(&mut self, work: impl FnOnce(&mut Client, &Actors) -> Result + Send + 'static) {
        queue_work(
            self,
            Box::new(|sides, actors| {
                sides.client.as_mut().map_or(Ok(()), |side| work(&mut side.client, actors))
            }),
        );
    }

    fn with_playback(
        &mut self,
        work: impl FnOnce(&mut Playback, &Actors) -> Result + Send + 'static,
    ) {
        queue_work(
            self,
            Box::new(|sides, actors| {
                sides.replay.as_mut().map_or(Ok(()), |side| work(&mut side.0, actors))
            }),
        );
    }
}
