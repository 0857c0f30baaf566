//! Level actors on a client. The result is the same whether the game places the level before the
//! server's differences arrive or after.

use super::slots::Applied;
use super::{ClientEvent, INVALID, Replicas};
use crate::ids::ActorId;
use crate::protocol::Protocol;
use crate::row::Mode;
use crate::wire::Decoded;
use crate::wire::packet::Moment;
use crate::world::{DespawnReason, World};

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
        if world.level.removed.contains(&id) {
            return Ok(self.remove(world, index, DespawnReason::Destroyed));
        }
        let (Some(sent), Some((_, placed))) =
            (self.sent_leaves.remove(&id), world.level.placed.get(&id))
        else {
            self.references.arrived(id);
            return Ok(Applied::Nothing);
        };
        let entry = world.entry(index);
        let layout = &protocol.actor(entry.kind).layout;
        let mut row =
            self.tables[usize::from(entry.kind)].row_mut(entry.row as usize, layout.size());
        sent.iter_zeros().for_each(|at| layout.leaves[at].copy(placed.all(), &mut row));
        self.scratch.changes.compare(placed.all(), row.as_row());
        let update = self.scratch.changes.update(row.as_row());
        world.columns[usize::from(entry.kind)]
            .assign(entry.row, update, Mode::WIRE)
            .ok_or(INVALID)?;
        self.announce(protocol, world, index, Moment { tick: self.state(index).tick, time: None })?;
        Ok(Applied::Event(ClientEvent::Changed(world.any_ref(index))))
    }

    /// Removes a level actor, now or when the game places it.
    pub(crate) fn remove_from_level(&mut self, world: &mut World, id: ActorId) -> Decoded<Applied> {
        self.charge(if world.level.removed.insert(id) { REMOVED_WEIGHT } else { 0 })?;
        Ok(world
            .index_of(id)
            .map_or(Applied::Nothing, |index| self.remove(world, index, DespawnReason::Destroyed)))
    }
}
