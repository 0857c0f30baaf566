//! Following what has happened in onrep's worlds with entities and components.
//!
//! Each actor of the app's main world has an entity. A host's player has the same actors again in a world of its
//! own. Those give the entities their markers and drawn poses, and get no entity themselves.

use bevy_ecs::prelude::*;
use onrep::__private::Touch;
use onrep::{AnyRef, Role};

use super::Exchange;
use crate::actors::{Home, Link, Markers};
use crate::batches::{BATCH, warm};
use crate::components::ActorId;
use crate::transforms::{Moved, transform_of};

/// What an exchange has yet to do for one actor, besides its markers.
pub(super) struct Listed {
    actor: AnyRef,
    needs: Needs,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Needs {
    Nothing,
    Copy,
    /// The game spawned the entity, or it was another actor's.
    CopyAndId,
    /// The entity is empty.
    Everything,
}

fn actor_of(touch: Touch) -> AnyRef {
    let (Touch::Removed(actor) | Touch::Added(actor) | Touch::Written(actor)) = touch;
    actor
}

impl Exchange<'_> {
    /// Notes what has been touched since the last exchange. Those structs equal their components.
    pub(super) fn note_own_touches(&mut self) {
        self.note_all(Needs::Nothing, None);
    }

    /// Notes what onrep has touched. `spawned` is an actor that has just been made from an entity.
    pub(crate) fn note_touches(&mut self, spawned: Option<(AnyRef, Entity)>) {
        self.note_all(Needs::Copy, spawned);
    }

    fn note_all(&mut self, written: Needs, spawned: Option<(AnyRef, Entity)>) {
        let mut touches = std::mem::take(&mut self.records.touches);
        for home in [Home::Server, Home::Player] {
            if let Some(world) = self.sides.world_mut(home) {
                world.__take_touches(&mut touches);
            }
            for batch in touches.chunks(BATCH) {
                warm(batch, |touch| self.records.transforms.is_stale(actor_of(*touch)));
                for touch in batch {
                    self.note(*touch, home, written, spawned);
                }
            }
            touches.clear();
        }
        self.records.touches = touches;
    }

    fn note(
        &mut self,
        touch: Touch,
        home: Home,
        written: Needs,
        spawned: Option<(AnyRef, Entity)>,
    ) {
        let actor = actor_of(touch);
        match (touch, self.actors.link(actor).map(|link| link.home == home)) {
            (Touch::Removed(_), Some(true)) => self.end(actor),
            (Touch::Added(_), None) => {
                let entity = spawned.filter(|(new, _)| *new == actor).map(|(_, entity)| entity);
                self.add(actor, home, entity);
            }
            (_, Some(true)) => self.list(actor, home, written),
            (_, Some(false)) => self.list(actor, home, Needs::Nothing),
            // The game has despawned its entity, or it is a host's copy of an actor that has ended.
            (_, None) => {}
        }
    }

    fn add(&mut self, actor: AnyRef, home: Home, entity: Option<Entity>) -> Option<()> {
        let world = self.sides.world(home)?;
        let type_id = world.actor_type(actor)?.id();
        let kind = self.kinds.get(type_id)?;
        // A host's predicted spawn would stand beside the server's actor, which is at most a step behind.
        let is_only_here =
            world.role(actor) == Some(Role::Authority) && !kind.spec().is_spawn_predicted;
        if home != self.sides.main_home() && !is_only_here {
            return None;
        }
        let needs = if entity.is_some() { Needs::CopyAndId } else { Needs::Everything };
        let entity = entity.unwrap_or_else(|| self.world.spawn_empty().id());
        let markers = Markers::default();
        let link = Link { entity, type_id, home, markers, is_attached: false, listed: None };
        self.actors.insert(actor, link);
        self.records.transforms.touch_children(actor);
        self.list(actor, home, needs);
        Some(())
    }

    fn end(&mut self, actor: AnyRef) {
        self.ended.extend(self.actors.remove(actor).map(|link| link.entity));
        self.records.transforms.remove(actor);
    }

    /// Goes on as a dedicated server, once the host's player has been disconnected.
    pub(crate) fn drop_host(&mut self) {
        self.note_touches(None);
        self.sides.client = None;
        for actor in self.actors.sorted() {
            if self.actors.link(actor).is_some_and(|link| link.home == Home::Player) {
                self.end(actor);
            }
        }
    }

    /// Hands a predicted spawn's entity to the server's actor, so that its meshes and children stay.
    pub(crate) fn replace(&mut self, predicted: AnyRef, actor: AnyRef) {
        let is_here = self.sides.world(Home::Player).is_some_and(|world| world.contains(actor));
        if !is_here || self.actors.link(actor).is_some() {
            return;
        }
        let Some(link) = self.actors.remove(predicted) else { return };
        let needs = link.listed.map(|at| self.records.listed[at as usize].needs);
        self.actors.insert(actor, Link { listed: None, ..link });
        self.records.transforms.rename(predicted, actor);
        self.list(actor, Home::Player, Needs::CopyAndId.max(needs.unwrap_or(Needs::Nothing)));
        // The world reports an actor's end only if it has reported its start.
        self.note_touches(None);
    }

    /// Whether an actor's entity has its component, which a new one gets at the end of the exchange.
    pub(super) fn is_filled(&self, actor: AnyRef) -> bool {
        let listed = self.actors.link(actor).and_then(|link| link.listed);
        listed.is_none_or(|at| self.records.listed[at as usize].needs != Needs::Everything)
    }

    fn list(&mut self, actor: AnyRef, touched: Home, needs: Needs) {
        let Some(link) = self.actors.link_mut(actor) else { return };
        let listed = &mut self.records.listed;
        let position = *link.listed.get_or_insert(listed.len() as u32) as usize;
        match listed.get_mut(position) {
            Some(entry) => entry.needs = entry.needs.max(needs),
            None => listed.push(Listed { actor, needs }),
        }
        if self.kinds.get(link.type_id).is_some_and(|kind| kind.spec().has_position) {
            let drawn_from = match &self.sides.client {
                None if self.sides.server.is_some() => None,
                // The player's world would neither step it nor interpolate it.
                Some(_)
                    if link.markers.role == Some(Role::AutonomousProxy)
                        && !self.kinds.predicted.contains(&link.type_id) =>
                {
                    Some(link.home)
                }
                _ => Some(Home::Player),
            };
            let touch = Moved { in_world: touched, drawn_from, is_step: self.is_step };
            self.records.transforms.touch(actor, touch, &self.sides);
        }
    }

    /// Brings the entities up to date.
    pub(super) fn pull(&mut self) {
        self.note_touches(None);
        self.collect_effects(Home::Server, None);
        self.collect_effects(Home::Player, None);
        let mut listed = std::mem::take(&mut self.records.listed);
        let mut marker_changes = Vec::new();
        for (position, Listed { actor, needs }) in (0..).zip(listed.drain(..)) {
            // A level actor that has been placed again is listed once more.
            let link = self.actors.link_mut(actor);
            if link.and_then(|link| link.listed.take_if(|at| *at == position)).is_some() {
                self.pull_one(actor, needs);
                marker_changes.extend(self.update_markers(actor));
            }
        }
        self.records.listed = listed;
        self.write_transforms();
        // Last, so that an observer of a marker finds every actor whole and in its place.
        self.changes.append(&mut marker_changes);
    }

    fn pull_one(&mut self, actor: AnyRef, needs: Needs) -> Option<()> {
        if needs == Needs::Nothing {
            return None;
        }
        let link = self.actors.link(actor)?;
        let (entity, kind) = (link.entity, self.kinds.get(link.type_id)?);
        let from = self.sides.world(link.home)?;
        let id = (needs > Needs::Copy).then_some(ActorId(actor));
        let insertion = if kind.pull(from, actor, self.world, entity) {
            id?;
            None
        } else {
            Some(kind.insertion(from, actor)?)
        };
        let pose = from.__local_pose(actor).filter(|_| needs == Needs::Everything);
        let transform = pose.map(|place| transform_of(place.pose));
        self.changes.push(Box::new(move |world| {
            let Ok(mut entity) = world.get_entity_mut(entity) else { return };
            match (insertion, id) {
                (Some(insertion), _) => insertion(&mut entity, id, transform),
                (None, Some(id)) => _ = entity.insert(id),
                (None, None) => {}
            }
        }));
        Some(())
    }
}
