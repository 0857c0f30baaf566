//! What the server notes of the few actors that are paced by their owners, predicted at spawn, or
//! written by their owners. The diff copies it to their internal fields.

use std::time::Duration;

use super::World;
use crate::ids::{ActorId, ActorIndex};
use crate::row::Row;
use crate::schema::SpawnCells;

/// Names one spawn of one input, alike on the server and on the client that predicted it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SpawnKey {
    pub(crate) pawn: ActorId,
    pub(crate) possession: u16,
    pub(crate) input: u16,
    pub(crate) ordinal: u8,
}

impl SpawnKey {
    /// The value of [`SpawnCells::serial`].
    pub(crate) fn serial(self) -> u64 {
        u64::from(self.possession) << 24 | u64::from(self.input) << 8 | u64::from(self.ordinal)
    }

    pub(crate) fn read(cells: SpawnCells, row: Row<'_>) -> Option<Self> {
        let pawn = ActorId(cells.pawn.cell.get(row));
        let serial = cells.serial.cell.get(row);
        (pawn.0 != 0).then_some(Self {
            pawn,
            possession: (serial >> 24) as u16,
            input: (serial >> 8) as u16,
            ordinal: serial as u8,
        })
    }
}

#[derive(Debug, Default)]
pub(crate) struct Notes {
    /// All the time, by its owners' clocks, that their inputs or writes have moved it through.
    pub(crate) paced: Duration,
    /// The actor whose input spawned it, and that one's `paced` just after the input.
    pub(crate) spawned_by: Option<(ActorIndex, Duration)>,
    pub(crate) spawn_key: Option<SpawnKey>,
    /// A count that wraps, of the predicted spawns that its inputs have made.
    pub(crate) spawns: u16,
    /// The number of the last message of its owner's writes.
    pub(crate) last_write: u16,
    /// For each `from_owner` field, a count that wraps of the times that it was overruled.
    pub(crate) overruled: Vec<u16>,
}

impl World {
    #[inline]
    pub(crate) fn notes(&self, index: ActorIndex) -> Option<&Notes> {
        self.notes.get(&index)
    }

    /// Has the next tick diff the actor, which is how clients hear of a note.
    pub(crate) fn notes_mut(&mut self, index: ActorIndex) -> &mut Notes {
        self.touch(index);
        self.notes.entry(index).or_default()
    }

    /// Notes that an actor's owner has stepped it through this much game time.
    #[inline]
    pub(crate) fn note_paced(&mut self, index: ActorIndex, length: Duration) {
        if self.type_of(index).layout.stamp.is_some() {
            let length = self.steady_length(length);
            let notes = self.notes_mut(index);
            notes.paced = notes.paced.saturating_add(length);
        }
    }
}
