//! Level actors on a client. The result is the same whether the game places the level before the
//! server's differences arrive or after.
//!
//! A record that comes first spawns the actor over its type's defaults. Placing then replaces the
//! game's struct (`world/lifetime.rs`), and this file lays the differences over it again.

use super::intact::update_versions;
use super::update::Since;
use super::{Applied, ClientEvent, INVALID_VALUE, Replicas};
use crate::ids::ActorId;
use crate::row::Mode;
use crate::wire::Decoded;
use crate::wire::messages::DespawnReason;
use crate::wire::packet::Moment;
use crate::world::{Protocol, World};

/// What remembering one removed actor costs.
const REMOVED_WEIGHT: usize = 16;

impl Replicas {
    /// Lays what the server has already said over an actor that the game has just placed.
    pub(super) fn place(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        id: ActorId,
    ) -> Decoded<Applied> {
        let Some(index) = world.index_of(id) else { return Ok(Applied::Nothing) };
        if world.level().is_removed(id) {
            return Ok(self.remove(world, index, DespawnReason::Destroyed));
        }
        let sent_leaves = self.sent_leaves.remove(&id);
        let Some((sent_leaves, placed)) = sent_leaves.zip(world.level().placed_row(id)) else {
            // The server has said nothing of it, so it is new to this world.
            self.announce(world, index);
            return Ok(Applied::Nothing);
        };

        // The struct is new, so it is given the newest state, whatever was waiting.
        self.effects.end(index);
        let entry = world.entry(index);
        let actor = protocol.actor(entry.type_index);
        let mut row = self.received.row_mut(entry, actor);
        for unsent in sent_leaves.iter_zeros() {
            actor.layout.leaves[unsent].copy(placed, &mut row);
        }
        // The struct holds the placed values, so it changes as it would have by a first record.
        let changes = &mut self.decoder.changes;
        changes.compare(placed, row.as_row());
        update_versions(&actor.layout, &mut row, changes);
        // The struct is the game's, so none of its collections is known to be intact.
        world.touch(index);
        world.assign(index, changes.update(row.as_row()), Mode::TRACKING).ok_or(INVALID_VALUE)?;

        // With no time it is not interpolated, from the defaults that stood in for it.
        let moment = Moment { tick: self.received.status(index).tick, time: None };
        self.finish_update(protocol, world, index, moment, Since::Start)?;
        Ok(Applied::Event(ClientEvent::Changed(world.any_ref(index))))
    }

    /// Removes a level actor, at once or when the game places it.
    pub(crate) fn remove_from_level(&mut self, world: &mut World, id: ActorId) -> Decoded<Applied> {
        let is_news = world.level_mut().mark_removed(id);
        if is_news {
            self.received.charge(REMOVED_WEIGHT)?;
        }
        match world.index_of(id) {
            Some(index) if self.effects.get(index).is_some_and(|it| it.is_ending()) => {
                Ok(Applied::Nothing)
            }
            Some(index) => Ok(self.remove(world, index, DespawnReason::Destroyed)),
            None => Ok(Applied::Nothing),
        }
    }
}
