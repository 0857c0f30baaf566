//! What one client is sent this tick, and the pairs that have just begun to wait.

use super::pair::{Pair, PairFlags};
use super::record_cache::RecordIndex;
use super::share::Share;
use crate::ids::{ActorIndex, Slot};
use crate::relevancy::Viewpoint;
use crate::versions::DialectIndex;

/// A record for one client. It is one word with the slot on top, so sorting words sorts by slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct QueuedRecord(u64);

impl QueuedRecord {
    #[inline(always)]
    pub(super) fn new(slot: Slot, record: RecordIndex) -> Self {
        Self(u64::from(slot.0) << 32 | u64::from(record.0))
    }

    #[inline(always)]
    pub(super) fn slot(self) -> Slot {
        Slot((self.0 >> 32) as u32)
    }

    #[inline(always)]
    pub(super) fn record(self) -> RecordIndex {
        RecordIndex(self.0 as u32)
    }
}

/// An update that has begun to wait.
#[derive(Clone, Copy, Debug)]
pub(super) struct NewUpdate {
    pub(super) actor: ActorIndex,
    /// Zero if it has yet to be worked out.
    urgency: f32,
    /// The ticks that it has waited already, for a turn at which it then did not fit.
    pub(super) waited: u32,
}

impl NewUpdate {
    #[inline(always)]
    pub(super) fn unranked(actor: ActorIndex) -> Self {
        Self { actor, urgency: 0.0, waited: 0 }
    }

    #[inline(always)]
    pub(super) fn ranked(actor: ActorIndex, urgency: f32, waited: u32) -> Self {
        Self { actor, urgency, waited }
    }

    #[inline]
    pub(super) fn urgency(self) -> Option<f32> {
        (self.urgency > 0.0).then_some(self.urgency)
    }
}

/// All that the pass over changed actors needs of a client. It is kept apart from the
/// [`Recipient`](super::recipient::Recipient), so that every client's queue stays in the cache.
#[derive(Debug, Default)]
#[repr(C, align(64))] // Most of what a visit needs is then in the first cache line.
pub(super) struct SendQueue {
    pub(super) records: Vec<QueuedRecord>,
    /// The bits that changes may still take this tick without waiting their turn.
    pub(super) direct_bits: i64,
    /// The low bits of [`Flight::resolved`](super::flight::Flight::resolved).
    pub(super) resolved: u32,
    /// A copy of its [`Downlink`](super::Downlink)'s.
    pub(super) dialect: DialectIndex,
    /// Kept up to date only while pairs wait.
    pub(super) viewpoint: Viewpoint,
    pub(super) share: Share,
    /// The pairs that have begun to wait since the last tick's choice.
    pub(super) new_updates: Vec<NewUpdate>,
    pub(super) new_spawns: Vec<ActorIndex>,
}

// With an even number of lines, the first lines of all queues would crowd a part of the cache.
const _: () = assert!(size_of::<SendQueue>() / 64 % 2 == 1 || size_of::<usize>() < 8);

impl SendQueue {
    /// Notes that the client is owed a pair's record.
    #[inline(always)]
    pub(super) fn wait(&mut self, actor: ActorIndex, pair: &mut Pair) {
        if pair.has(PairFlags::WAITING) {
            return;
        }
        if pair.has(PairFlags::ANNOUNCED) {
            self.wait_as(NewUpdate::unranked(actor), pair);
        } else {
            pair.set(PairFlags::WAITING, true);
            self.new_spawns.push(actor);
        }
    }

    /// The same for a pair that is announced and does not wait yet.
    #[inline(always)]
    pub(super) fn wait_as(&mut self, update: NewUpdate, pair: &mut Pair) {
        debug_assert!(!pair.is_in_step());
        pair.set(PairFlags::WAITING, true);
        self.new_updates.push(update);
    }

    /// The actors that have begun to wait since the last tick's choice.
    pub(super) fn new_actors(&self) -> impl Iterator<Item = ActorIndex> {
        let updates = self.new_updates.iter().map(|update| update.actor);
        updates.chain(self.new_spawns.iter().copied())
    }

    #[inline]
    pub(super) fn new_count(&self) -> usize {
        self.new_updates.len() + self.new_spawns.len()
    }
}
