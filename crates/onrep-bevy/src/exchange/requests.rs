//! Doing what the game has queued.

use std::any::TypeId;

use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;
use bevy_platform::cell::SyncCell;
use onrep::{AnyRef, Error};

use super::Exchange;
use crate::actors::Home;
use crate::components::{OwnedBy, SpawnOptions};
use crate::queue::{Queue, Request, resolve};

const NO_OWNER: &str =
    "`OwnedBy::Actor` names an entity that is no actor; give that entity an actor's component";
const NO_ACTOR: &str = "an entity has `OwnedBy` and is no actor; give it an actor's component, and give that type to `add_actor`";
const NO_AUTHORITY: &str = "a client despawned the entity of a replica, and will not see that actor until it is sent anew; despawn only entities `With<Authority>`";

impl Exchange<'_> {
    pub(super) fn run_requests(&mut self) {
        // The entities whose owner is no actor so far. A later request may spawn it.
        let mut awaiting_owner = Vec::new();
        let mut owned_strangers = Vec::new();
        for request in std::mem::take(&mut self.world.resource_mut::<Queue>().requests) {
            let owned = match request {
                Request::Spawn { entity, .. } | Request::Own(entity) => Some(entity),
                _ => None,
            };
            let lacks_owner = owned.is_some_and(|entity| self.lacks_owner(entity));
            awaiting_owner.extend(owned.filter(|_| lacks_owner));
            let (entity, result) = match request {
                Request::Spawn { entity, type_id } => (Some(entity), self.spawn(entity, type_id)),
                Request::Despawn { actor, home } => (None, self.despawn(actor, home)),
                Request::ExpectActor(entity) => {
                    owned_strangers.push(entity);
                    continue;
                }
                Request::Own(_) if lacks_owner => continue,
                Request::Own(entity) => (Some(entity), self.set_owner(entity)),
                Request::Work { entity, work } => {
                    (entity, SyncCell::to_inner(work)(&mut self.sides, &self.actors))
                }
            };
            self.note_result(entity, result);
        }
        for entity in owned_strangers {
            let is_stranger = self.actors.any(entity).is_none() && !self.ended.contains(&entity);
            if is_stranger && self.world.get::<OwnedBy>(entity).is_some() {
                self.fail(Some(entity), NO_ACTOR.into());
            }
        }
        let mut done = EntityHashSet::new();
        for entity in awaiting_owner.into_iter().filter(|entity| done.insert(*entity)) {
            let result = self.set_owner(entity);
            self.note_result(Some(entity), result);
        }
    }

    fn note_result(&mut self, entity: Option<Entity>, result: Result) {
        self.note_touches(None);
        if let Err(error) = result {
            self.fail(entity, error);
        }
    }

    fn lacks_owner(&self, entity: Entity) -> bool {
        self.world.get::<OwnedBy>(entity).is_some_and(|it| resolve(*it, &self.actors).is_none())
    }

    fn spawn(&mut self, entity: Entity, type_id: TypeId) -> Result {
        let home = self.sides.main_home();
        let (Some(kind), Ok(from)) = (self.kinds.get(type_id), self.world.get_entity(entity))
        else {
            return Ok(());
        };
        if let Some(link) = self.actors.any(entity).and_then(|actor| self.actors.link(actor)) {
            return match self.kinds.get(link.type_id).filter(|_| link.type_id != type_id) {
                Some(first) => Err(format!(
                    "an entity is one actor, and this has both `{}` and `{}`; make one a field of the other, or give it an entity of its own",
                    first.spec().name,
                    kind.spec().name,
                )
                .into()),
                // The component was inserted twice.
                None => Ok(()),
            };
        }
        let mut options = from.get::<SpawnOptions>().cloned().unwrap_or_default().0;
        let placer = options
            .__placed_in()
            .filter(|_| home == Home::Server && self.sides.client.is_some())
            .and_then(|level| Some((level, kind.placer(from, options.clone())?)));
        if let Some(owner) = from.get::<OwnedBy>().and_then(|it| resolve(*it, &self.actors)) {
            options = options.owner(owner);
        }
        let spawned = self.sides.world_mut(home).and_then(|to| kind.spawn(from, to, options));
        let Some(actor) = spawned.transpose()? else { return Ok(()) };
        if let Some((level, placer)) = placer {
            self.records.host_level.add(actor, level, placer);
        }
        self.note_touches(Some((actor, entity)));
        // Its `on_spawn` has despawned it.
        if self.actors.any(entity).is_none() {
            self.ended.push(entity);
        }
        Ok(())
    }

    fn despawn(&mut self, actor: AnyRef, home: Home) -> Result {
        self.records.transforms.remove(actor);
        match self.sides.world_mut(home).map(|world| world.despawn(actor)) {
            Some(Err(Error::NotAuthority)) => Err(NO_AUTHORITY.into()),
            // It is `Gone` if an earlier request has despawned it.
            _ => Ok(()),
        }
    }

    fn set_owner(&mut self, entity: Entity) -> Result {
        let Some(actor) = self.actors.any(entity) else { return Ok(()) };
        let home = self.actors.link(actor).map(|link| link.home);
        let Some(world) = home.and_then(|home| self.sides.world_mut(home)) else { return Ok(()) };
        let result = match self.world.get::<OwnedBy>(entity).map(|it| resolve(*it, &self.actors)) {
            Some(Some(owner)) => world.set_owner(actor, owner).map_err(Into::into),
            Some(None) => Err(NO_OWNER.into()),
            None => world.clear_owner(actor).map_err(Into::into),
        };
        if result.is_err() {
            self.restore_owner(actor);
        }
        result
    }
}
