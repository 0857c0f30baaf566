//! The one way between Bevy's world and onrep's.
//!
//! An actor exists twice: as a struct in onrep's world, and as a component. Between exchanges only the component
//! is written, and during one only the struct, so neither overwrites the other.
//!
//! 1. Changed components are copied to their structs.
//! 2. The [queue](crate::queue) is run (`requests.rs`), and then the caller's step of the network.
//! 3. Touched structs are copied to their components (`mirror.rs`).
//! 4. With every resource back in place, entities gain their components, events are triggered (`deliver.rs`),
//!    and the entities of ended actors are despawned. Only this part runs the game's observers.

mod deliver;
mod markers;
mod mirror;
mod requests;

use std::time::Duration;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use onrep::__private::Touch;

use self::mirror::Listed;
use crate::actors::{Actors, Home};
use crate::kinds::{Deferred, Kinds};
use crate::level::HostLevel;
use crate::queue::Queue;
use crate::sides::Sides;
use crate::time::{self, SharedScale};
use crate::transforms::{Showing, Transforms};

/// What the plug-in keeps for a session, besides its sides and its actors.
#[derive(Resource, Default)]
pub(crate) struct Records {
    /// Components that changed after this have yet to be copied.
    copied_up_to: Tick,
    transforms: Transforms,
    pub(crate) host_level: HostLevel,
    scale: SharedScale,
    /// Scratch.
    touches: Vec<Touch>,
    listed: Vec<Listed>,
}

/// An exchange that is under way. It has the plug-in's resources, which Bevy's world lacks meanwhile.
pub(crate) struct Exchange<'w> {
    pub(crate) world: &'w mut World,
    pub(crate) now: Duration,
    pub(crate) sides: Sides,
    pub(crate) actors: Actors,
    pub(crate) kinds: Kinds,
    pub(crate) records: Records,
    /// Whether what moves now was moved by a fixed step.
    is_step: bool,
    /// What to insert and remove, before the events.
    pub(crate) changes: Vec<Deferred>,
    events: Vec<Deferred>,
    ended: Vec<Entity>,
}

/// Runs `step` in an exchange, if there is a session.
pub(crate) fn exchange<R>(
    world: &mut World,

    step: impl FnOnce(&mut Exchange<'_>) -> R,
) -> Option<R> {
    let mut exchange = Exchange::begin(world)?;
    exchange.is_step = exchange.records.transforms.is_in_step();
    exchange.push();
    exchange.run_requests();
    exchange.is_step = false;
    exchange.agree_on_time();
    let result = step(&mut exchange);
    exchange.pull();
    exchange.agree_on_time();
    exchange.records.copied_up_to = exchange.world.increment_change_tick();
    exchange.finish();
    Some(result)
}

/// Gives each `Transform` its true or its drawn pose. No struct is read but for its place, or written.
pub(crate) fn show(world: &mut World, showing: Showing) {
    if let Some(mut exchange) = Exchange::begin(world) {
        exchange.records.transforms.show(showing, exchange.now);
        exchange.write_transforms();
        exchange.finish();
    }
}

impl<'w> Exchange<'w> {
    fn begin(world: &'w mut World) -> Option<Self> {
        // Whatever the game has queued has to run while the resources are in place.
        world.flush();
        if !Sides::exist_in(world) {
            return None;
        }
        Some(Self {
            now: time::now(world),
            actors: std::mem::take(&mut world.resource_mut()),
            kinds: std::mem::take(&mut world.resource_mut()),
            records: std::mem::take(&mut world.resource_mut()),
            sides: Sides::take(world),
            is_step: false,
            changes: Vec::new(),
            events: Vec::new(),
            ended: Vec::new(),
            world,
        })
    }

    fn push(&mut self) {
        let Self { world, sides, actors, kinds, records, .. } = self;
        world.last_change_tick_scope(records.copied_up_to, |world| {
            for kind in kinds.iter_mut() {
                kind.push_changed(world, actors, sides);
            }
        });
        for entity in std::mem::take(&mut world.resource_mut::<Queue>().replaced) {
            if let Some(actor) = actors.any(entity)
                && let Some(link) = actors.link(actor)
                && let Some((kind, to)) = kinds.get(link.type_id).zip(sides.world_mut(link.home))
                && let Ok(from) = world.get_entity(entity)
            {
                kind.push(from, to, actor);
            }
        }
        self.note_own_touches();
    }

    fn agree_on_time(&mut self) {
        // A replay has a speed of its own.
        if self.sides.replay.is_none()
            && let Some(game) = self.sides.world_mut(self.sides.main_home())
        {
            self.records.scale.agree(self.world, game);
        }
    }

    fn write_transforms(&mut self) {
        let Self { world, actors, sides, changes, .. } = self;
        self.records.transforms.write(world, actors, sides, changes);
    }

    /// Drops the sides, and ends every actor.
    pub(crate) fn end_session(&mut self) {
        self.collect_effects(Home::Server, None);
        self.collect_effects(Home::Player, None);
        self.sides = Sides::default();
        for actor in self.actors.sorted() {
            self.ended.extend(self.actors.remove(actor).map(|link| link.entity));
        }
        std::mem::take(&mut self.records).scale.end(self.world);
    }

    fn finish(self) {
        let Self { world, sides, actors, kinds, records, changes, events, ended, .. } = self;
        *world.resource_mut() = actors;
        *world.resource_mut() = kinds;
        *world.resource_mut() = records;
        sides.put_back(world);
        for change in changes.into_iter().chain(events) {
            change(world);
            world.flush();
        }
        for entity in ended {
            // An observer may have despawned it, or its parent.
            _ = world.try_despawn(entity);
        }
    }
}
