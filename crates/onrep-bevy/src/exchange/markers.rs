//! Keeps an entity's markers equal to its actor's roles and owner.

use bevy_ecs::prelude::*;
use onrep::{AnyRef, Owner, Role};

use super::Exchange;
use crate::actors::{Home, Markers};
use crate::components::{Authority, Autonomous, Mine, OwnedBy, Seen, Simulated};
use crate::kinds::Deferred;

impl Exchange<'_> {
    /// Gives the change to make, if an actor's markers are out of date.
    pub(super) fn update_markers(&mut self, actor: AnyRef) -> Option<Deferred> {
        let link = self.actors.link_mut(actor)?;
        let home = self.sides.world(link.home)?;
        let player = self.sides.world(Home::Player);
        let has_authority = home.is_server() || home.has_authority(actor);
        // What a host spawns goes to the server's world. A local actor there is shown as a client's is.
        let local_role = || home.__is_local(actor).then_some(Role::Authority);
        let role = player.and_then(|world| world.role(actor).or_else(local_role));
        let new = Markers {
            has_authority,
            role,
            is_mine: role.is_some() && player.is_some_and(|world| world.is_mine(actor)),
            owner: if has_authority { home.owner(actor) } else { None },
        };
        let old = std::mem::replace(&mut link.markers, new);
        if old == new {
            return None;
        }
        let entity = link.entity;
        let owned_by = self.owned_by(new.owner);
        Some(Box::new(move |world| {
            if old.owner != new.owner {
                set(world, entity, owned_by);
            }
            let has = |role| [old, new].map(|markers| markers.role == Some(role));
            mark::<Authority>(world, entity, [old.has_authority, new.has_authority]);
            mark::<Mine>(world, entity, [old.is_mine, new.is_mine]);
            mark::<Simulated>(world, entity, has(Role::SimulatedProxy));
            mark::<Autonomous>(world, entity, has(Role::AutonomousProxy));
            mark::<Seen>(world, entity, [old.role.is_some(), new.role.is_some()]);
        }))
    }

    /// Puts back an `OwnedBy` that the game could not change.
    pub(super) fn restore_owner(&mut self, actor: AnyRef) {
        if let Some(link) = self.actors.link(actor) {
            let (entity, owned_by) = (link.entity, self.owned_by(link.markers.owner));
            self.changes.push(Box::new(move |world| set(world, entity, owned_by)));
        }
    }

    fn owned_by(&self, owner: Option<Owner>) -> Option<OwnedBy> {
        match owner? {
            Owner::Client(client) => Some(OwnedBy::Client(client)),
            Owner::Actor(owner) => self.actors.entity(owner).map(OwnedBy::Actor),
            _ => None,
        }
    }
}

fn mark<C: Component + Default>(world: &mut World, entity: Entity, [old, new]: [bool; 2]) {
    if old != new {
        set(world, entity, new.then(C::default));
    }
}

/// It finds the entity each time, since any observer may despawn it.
fn set<C: Component>(world: &mut World, entity: Entity, component: Option<C>) {
    let Ok(mut entity) = world.get_entity_mut(entity) else { return };
    match component {
        Some(component) => entity.insert(component),
        None => entity.remove::<C>(),
    };
}
