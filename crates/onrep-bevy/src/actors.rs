//! Which entity is which actor. The two maps always hold the same pairs.

use std::any::TypeId;
use std::fmt;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use foldhash::HashMap;
use onrep::{AnyRef, Owner, Role};

/// Finds an actor's entity, and an entity's actor.
///
/// An entity that the game spawns becomes an actor at the end of the fixed step or frame, when it also
/// gets its [`ActorId`](crate::ActorId).
#[derive(Resource, Default)]
pub struct Actors {
    links: HashMap<AnyRef, Link>,
    by_entity: EntityHashMap<AnyRef>,
}

/// The world that holds the struct which an entity's component mirrors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Server,
    /// A client's or a replay's. On a host, only its local actors live there.
    Player,
}

/// The markers that an entity has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Markers {
    pub(crate) has_authority: bool,
    /// In the player's world, if the actor is there.
    pub(crate) role: Option<Role>,
    pub(crate) is_mine: bool,
    pub(crate) owner: Option<Owner>,
}

#[derive(Debug)]
pub(crate) struct Link {
    pub(crate) entity: Entity,
    pub(crate) type_id: TypeId,
    pub(crate) home: Home,
    pub(crate) markers: Markers,
    /// Whether the plug-in has made it the child of another actor's entity.
    pub(crate) is_attached: bool,
    /// Its place in the list of what the running exchange has to do for each actor.
    pub(crate) listed: Option<u32>,
}

impl Actors {
    /// The entity of an actor that this app has.
    pub fn entity<T>(&self, actor: onrep::Ref<T>) -> Option<Entity> {
        Some(self.links.get(&actor.any())?.entity)
    }

    /// The actor that an entity is, if that is a `T`.
    pub fn actor<T: onrep::Actor>(&self, entity: Entity) -> Option<onrep::Ref<T>> {
        let actor = self.any(entity)?;
        let is_of_type = self.links.get(&actor)?.type_id == TypeId::of::<T>();
        is_of_type.then_some(onrep::Ref::from_id(actor.id()))
    }

    /// The actor that an entity is, of whichever type.
    pub fn any(&self, entity: Entity) -> Option<AnyRef> {
        self.by_entity.get(&entity).copied()
    }

    pub(crate) fn len(&self) -> usize {
        self.links.len()
    }

    pub(crate) fn link(&self, actor: AnyRef) -> Option<&Link> {
        self.links.get(&actor)
    }

    pub(crate) fn link_mut(&mut self, actor: AnyRef) -> Option<&mut Link> {
        self.links.get_mut(&actor)
    }

    pub(crate) fn insert(&mut self, actor: AnyRef, link: Link) {
        self.by_entity.insert(link.entity, actor);
        self.links.insert(actor, link);
    }

    pub(crate) fn remove(&mut self, actor: AnyRef) -> Option<Link> {
        let link = self.links.remove(&actor)?;
        self.by_entity.remove(&link.entity);
        Some(link)
    }

    /// Every actor, by its id, so that entities are despawned in the same order in each run.
    pub(crate) fn sorted(&self) -> Vec<AnyRef> {
        let mut actors: Vec<_> = self.links.keys().copied().collect();
        actors.sort_unstable_by_key(|actor| actor.id());
        actors
    }
}

impl fmt::Debug for Actors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Actors").field("len", &self.len()).finish_non_exhaustive()
    }
}
