//! Looking at a world without knowing its types, as an engine or a tool does.

use std::any::TypeId;

use super::{Actor, World};
use crate::ids::{AnyRef, Ref, TypeIndex};

/// The type of an actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ActorType {
    name: &'static str,
    id: TypeId,
}

impl ActorType {
    /// Its name in the protocol and in saves.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The id of its struct, by which to keep a table of types.
    pub fn id(self) -> TypeId {
        self.id
    }

    /// Whether it is `T`.
    pub fn is<T: Actor>(self) -> bool {
        self.id == TypeId::of::<T>()
    }
}

impl World {
    /// Every actor, in no set order. That includes local ones, and one that a running handler has.
    pub fn actors(&self) -> impl Iterator<Item = AnyRef> {
        self.entries.iter().filter(|entry| entry.is_alive()).map(|entry| Ref::new(entry.id))
    }

    /// The type of the actor that a reference resolves to.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// world.spawn(Door::default())?;
    /// let types: Vec<_> = world.actors().filter_map(|actor| world.actor_type(actor)).collect();
    /// assert_eq!(types[0].name(), "Door");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn actor_type<T>(&self, actor: Ref<T>) -> Option<ActorType> {
        Some(self.public_type(self.entry(self.index_of(actor.id)?).type_index))
    }

    pub(super) fn public_type(&self, type_index: TypeIndex) -> ActorType {
        let code = self.protocol.code(type_index);
        ActorType { name: code.spec.name, id: code.type_id }
    }
}
