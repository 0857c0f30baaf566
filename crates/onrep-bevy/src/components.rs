//! The components that an actor's entity has besides its struct.

use std::fmt;

use bevy_ecs::prelude::*;
use onrep::{AnyRef, ClientId, Driven};

/// Which actor an entity is. The plug-in inserts it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[component(immutable, clone_behavior = Ignore)]
pub struct ActorId(pub(crate) AnyRef);

impl ActorId {
    /// The actor, of whichever type.
    pub fn any(self) -> AnyRef {
        self.0
    }

    /// The actor, as a field or an argument names it. It resolves only if it is a `T`.
    pub fn of<T>(self) -> onrep::Ref<T> {
        onrep::Ref::from_id(self.0.id())
    }
}

/// Marks the true copy of an actor: any actor on a server, and a local one on a client.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(clone_behavior = Ignore)]
pub struct Authority;

/// Marks an actor that this app's player owns directly, and so gives inputs for. On a host it has
/// [`Authority`] too.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(clone_behavior = Ignore)]
pub struct Autonomous;

/// Marks any other replicated actor that this app's player has. On a host it has [`Authority`] too.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(clone_behavior = Ignore)]
pub struct Simulated;

/// Marks an actor that this app's player owns, directly or through other actors.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(clone_behavior = Ignore)]
pub struct Mine;

/// Marks an actor that this app's player has: each one on a client, none on a dedicated server, and on
/// a host those that are relevant to it. It is inserted after the other markers, so add meshes then.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(clone_behavior = Ignore)]
pub struct Seen;

/// An actor's direct owner, which only its authority knows.
///
/// Spawn with it, insert it or remove it to set the owner. It follows a change by other means.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable)]
#[non_exhaustive]
pub enum OwnedBy {
    /// A client, on which the actor is [`Autonomous`].
    Client(ClientId),
    /// Another actor, and so whichever client owns that one.
    Actor(Entity),
}

/// The options that an actor is spawned with, such as its group or its level key. Spawn the entity with
/// it: a later change has no effect.
#[derive(Component, Clone, Debug, Default)]
pub struct SpawnOptions(pub onrep::Spawn);

/// On the server, the input of a [`Driven`] actor's owner for this fixed step. The plug-in inserts it.
///
/// It holds `None` if no input has come in time, or no client controls the actor.
#[derive(Component)]
pub struct DrivenInput<T: Driven>(pub Option<T::Input>);

impl<T: Driven<Input: fmt::Debug>> fmt::Debug for DrivenInput<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DrivenInput").field(&self.0).finish()
    }
}
