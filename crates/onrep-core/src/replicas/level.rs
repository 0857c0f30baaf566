//! Level actors on a client. The result is the same whether the game places the level before the
//! server's differences arrive or after.

use super::slots::Applied;
use super::{ClientEvent, INVALID, Replicas};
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
        let (Some(sent), Some(placed)) =
            (self.sent_leaves.remove(&id), world.level().placed_row(id))
        else {
            self.references.arrived(id);
            return Ok(Applied::Nothing);
        };
        let entry = world.entry(index);
        let layout = &protocol.actor(entry.type_index).layout;
        let mut row = self.tables[entry.type_index].row_mut(entry.row.as_usize(), layout.size());
        sent.iter_zeros().for_each(|at| layout.leaves[at].copy(placed, &mut row));
        self.scratch.changes.compare(placed, row.as_row());
        let update = self.scratch.changes.update(row.as_row());
        world.assign(index, update, Mode::WIRE).ok_or(INVALID)?;
        self.announce(protocol, world, index, Moment { tick: self.state(index).tick, time: None })?;
        Ok(Applied::Event(ClientEvent::Changed(world.any_ref(index))))
    }

    /// Removes a level actor, now or when the game places it.
    pub(crate) fn remove_from_level(&mut self, world: &mut World, id: ActorId) -> Decoded<Applied> {
        self.charge(if world.level_mut().mark_removed(id) { REMOVED_WEIGHT } else { 0 })?;
        Ok(world
            .index_of(id)
            .map_or(Applied::Nothing, |index| self.remove(world, index, DespawnReason::Destroyed)))
    }
}
