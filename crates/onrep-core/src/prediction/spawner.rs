//! What [`Predict::predict_spawns`](super::Predict::predict_spawns) spawns with, on both sides.

use std::ops::Deref;

use crate::error::Error;
use crate::ids::{ActorIndex, Ref};
use crate::world::{Actor, Spawn, SpawnKey, World};

/// Spawns the actors of one input: at once on its client, and for everyone on the server. It
/// dereferences to the [`World`], in which the predicted actor is [busy](Error::Busy).
#[derive(Debug)]
pub struct Spawner<'w> {
    world: &'w mut World,
    pawn: ActorIndex,
    /// That of the input's first spawn. `None` for a step that no client has predicted.
    first_key: Option<SpawnKey>,
    made: Vec<(SpawnKey, ActorIndex)>,
}

impl<'w> Spawner<'w> {
    pub(super) fn new(world: &'w mut World, pawn: ActorIndex, first_key: Option<SpawnKey>) -> Self {
        Self { world, pawn, first_key, made: Vec::new() }
    }

    pub(super) fn finish(self) -> Vec<(SpawnKey, ActorIndex)> {
        self.made
    }

    /// Spawns an actor whose type has `#[actor(predicted_spawn)]`. The predicted actor owns it. On the
    /// client the reference is to a local actor, which the server's actor later replaces.
    pub fn spawn<T: Actor>(&mut self, actor: T) -> Result<Ref<T>, Error> {
        self.spawn_with(actor, Spawn::new())
    }

    /// As [`spawn`](Self::spawn), with options for the server's actor. Any owner among them is
    /// ignored. One input can spawn 256 actors, and then gets [`Error::QueueFull`].
    pub fn spawn_with<T: Actor>(&mut self, actor: T, options: Spawn) -> Result<Ref<T>, Error> {
        if !T::SPEC.is_spawn_predicted {
            let name = T::SPEC.name;
            return Err(Error::Protocol(format!(
                "a client could not match the server's `{name}` with its own; add `#[actor(predicted_spawn)]`"
            )));
        }
        let ordinal = u8::try_from(self.made.len()).map_err(|_| Error::QueueFull)?;
        let world = &mut *self.world;
        let is_prediction = !world.is_server() && self.first_key.is_some();
        let options =
            if is_prediction { Spawn::new() } else { options.owner(world.any_ref(self.pawn)) };
        let spawned = world.spawn_with(actor, options)?;
        // Its `on_spawn` may have despawned it.
        if let Some((first, index)) = self.first_key.zip(world.index_of(spawned.id)) {
            let key = SpawnKey { ordinal, ..first };
            self.made.push((key, index));
            if world.is_server() {
                world.notes_mut(index).spawn_key = Some(key);
                let count = &mut world.notes_mut(self.pawn).spawns;
                *count = count.wrapping_add(1);
            }
        }
        Ok(spawned)
    }
}

impl Deref for Spawner<'_> {
    type Target = World;

    fn deref(&self) -> &World {
        self.world
    }
}
