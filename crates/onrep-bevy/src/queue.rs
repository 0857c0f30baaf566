//! What the game has asked of onrep's worlds since the last exchange, in order.
//!
//! None of it may happen at once: an actor's struct is written only in an exchange, after its component has
//! been copied to it. Otherwise a system's write and onrep's could overwrite each other.

use std::any::TypeId;

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_platform::cell::SyncCell;
use onrep::{AnyRef, Owner};

use crate::actors::{Actors, Home};
use crate::compat::{OnDespawn, OnInsert, OnRemove};
use crate::components::{ActorId, Authority, Autonomous, Mine, OwnedBy, Seen, Simulated};
use crate::kinds::{ActorComponent, push};
use crate::sides::{ClientSide, ReplaySide, ServerSide, Sides};

pub(crate) type Work = Box<dyn FnOnce(&mut Sides, &Actors) -> Result + Send>;

pub(crate) enum Request {
    /// An entity has gained an actor's component.
    Spawn {
        entity: Entity,
        type_id: TypeId,
    },
    /// An actor's entity has lost that, or is gone.
    Despawn {
        actor: AnyRef,
        home: Home,
    },
    /// An entity's `OwnedBy` has changed.
    Own(Entity),
    /// An entity that is no actor so far has gained `OwnedBy`.
    ExpectActor(Entity),
    Work {
        entity: Option<Entity>,
        work: SyncCell<Work>,
    },
}

#[derive(Resource, Default)]
pub(crate) struct Queue {
    pub(crate) requests: Vec<Request>,
    /// The entities whose immutable component has been inserted again.
    pub(crate) replaced: Vec<Entity>,
}

pub(crate) fn on_insert<T: ActorComponent>(
    insert: OnInsert<'_, '_, T>,
    actors: Res<'_, Actors>,
    mut queue: ResMut<'_, Queue>,
) {
    let entity = insert.entity;
    if actors.actor::<T>(entity).is_none() {
        queue.requests.push(Request::Spawn { entity, type_id: TypeId::of::<T>() });
    } else if !<T::Mutability as bevy_ecs::component::ComponentMutability>::MUTABLE {
        queue.replaced.push(entity);
    }
}

type OptionalSides<'w> = (
    Option<ResMut<'w, ServerSide>>,
    Option<ResMut<'w, ClientSide>>,
    Option<ResMut<'w, ReplaySide>>,
);

/// The plug-in unlinks an actor before it despawns the entity, so this acts only on what the game does.
pub(crate) fn on_remove<T: ActorComponent>(
    remove: OnRemove<'_, '_, T>,
    components: Query<'_, '_, &T, Allow<Disabled>>,
    (server, client, replay): OptionalSides<'_>,
    mut actors: ResMut<'_, Actors>,
    mut queue: ResMut<'_, Queue>,
    mut commands: Commands<'_, '_>,
) {
    let entity = remove.entity;
    let Some(actor) = actors.actor::<T>(entity).map(onrep::Ref::any) else { return };
    let Some(link) = actors.remove(actor) else { return };
    let world = match (link.home, server, client, replay) {
        (Home::Server, Some(side), ..) => side.into_inner().server.world_mut(),
        (Home::Player, _, Some(side), _) => side.into_inner().client.world_mut(),
        (Home::Player, _, _, Some(side)) => side.into_inner().0.world_mut(),
        _ => return,
    };
    // Clients get an actor's final state, and this is the last chance to read it.
    if let Ok(component) = components.get(entity) {
        push(component, world, actor);
    }
    queue.requests.push(Request::Despawn { actor, home: link.home });
    commands.entity(entity).try_remove::<(ActorId, Authority, Autonomous, Simulated, Mine, Seen)>();
}

/// Bevy despawns an entity's children with it. An attached actor is detached instead, as it is without Bevy.
pub(crate) fn spare_attached_actors(
    despawn: OnDespawn<'_, '_, ActorId>,
    mut parents: Query<'_, '_, &mut Children, Allow<Disabled>>,
    actors: Res<'_, Actors>,
    mut commands: Commands<'_, '_>,
) {
    let Ok(mut children) = parents.get_mut(despawn.entity) else { return };
    // Only the children that are still listed are despawned. Their `ChildOf` goes straight after.
    children.collection_mut_risky().retain(|child| {
        let is_attached =
            actors.any(*child).and_then(|it| actors.link(it)).is_some_and(|it| it.is_attached);
        if is_attached {
            commands.entity(*child).try_remove::<ChildOf>();
        }
        !is_attached
    });
}

pub(crate) fn on_insert_owner(
    insert: OnInsert<'_, '_, OwnedBy>,
    owners: Query<'_, '_, &OwnedBy, Allow<Disabled>>,
    actors: Res<'_, Actors>,
    mut queue: ResMut<'_, Queue>,
) {
    let Some(link) = actors.any(insert.entity).and_then(|actor| actors.link(actor)) else {
        return queue.requests.push(Request::ExpectActor(insert.entity));
    };
    // The plug-in's own insertion asks for nothing.
    let owner = owners.get(insert.entity).ok().and_then(|owner| resolve(*owner, &actors));
    if owner.is_none() || owner != link.markers.owner {
        queue.requests.push(Request::Own(insert.entity));
    }
}

pub(crate) fn on_remove_owner(
    remove: OnRemove<'_, '_, OwnedBy>,
    actors: Res<'_, Actors>,
    mut queue: ResMut<'_, Queue>,
) {
    let link = actors.any(remove.entity).and_then(|actor| actors.link(actor));
    if link.is_some_and(|link| link.markers.owner.is_some()) {
        queue.requests.push(Request::Own(remove.entity));
    }
}

/// `None` if it names an entity that is no actor.
pub(crate) fn resolve(owner: OwnedBy, actors: &Actors) -> Option<Owner> {
    match owner {
        OwnedBy::Client(client) => Some(client.into()),
        OwnedBy::Actor(entity) => actors.any(entity).map(Into::into),
    }
}
