//! The actor indexes that are free. An index is reused, and an id never.
//!
//! The index of an actor that clients knew *rests* first. By the time that it is reused they have
//! acknowledged the actor's end, so the slot with that number is free too; see `send/slots.rs`.

use crate::ids::ActorIndex;

/// An index rests for one to two times this many ticks.
const REST_TICKS: u32 = 16;
/// At most one in this many indexes rests, since each makes every table by actor longer.
const RESTING_SHARE: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Vacancies {
    ready: Vec<ActorIndex>,
    /// The older and the newer.
    resting: [Vec<ActorIndex>; 2],
    ticks: u32,
}

impl Vacancies {
    pub(super) fn len(&self) -> usize {
        self.ready.len() + self.resting_count()
    }

    fn resting_count(&self) -> usize {
        self.resting.iter().map(Vec::len).sum()
    }

    /// The index that [`take`](Self::take) will give.
    pub(super) fn next(&self) -> Option<ActorIndex> {
        self.ready.last().copied()
    }

    pub(super) fn take(&mut self) -> Option<ActorIndex> {
        self.ready.pop()
    }

    pub(super) fn add(&mut self, index: ActorIndex) {
        self.ready.push(index);
    }

    /// Adds an index after a rest, in a world that has `total` of them.
    pub(super) fn add_after_rest(&mut self, index: ActorIndex, total: usize) {
        let has_room = self.resting_count() < total / RESTING_SHARE;
        if has_room { &mut self.resting[1] } else { &mut self.ready }.push(index);
    }

    pub(super) fn end_tick(&mut self) {
        self.ticks = (self.ticks + 1) % REST_TICKS;
        if self.ticks == 0 {
            self.ready.append(&mut self.resting[0]);
            self.resting.swap(0, 1);
        }
    }
}
