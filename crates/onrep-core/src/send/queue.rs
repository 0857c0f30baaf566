//! What one client is sent this tick, and the pairs that it is still owed.

use super::pair::{Pair, PairFlags};
use super::record_cache::RecordIndex;
use crate::ids::{Slot, Tick};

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

/// A pair that has something to send. The entry is stale unless the pair says that it is waiting.
#[derive(Clone, Copy, Debug)]
pub(super) struct Waiting {
    pub(super) slot: Slot,
    /// The low bits of the tick at which it began to wait.
    pub(super) since: u32,
    /// Its rank among the others. Higher goes first.
    pub(super) score: f32,
    /// Its record was found too large for a datagram, so it waits for room for bulk data.
    pub(super) is_large: bool,
}

/// All that the pass over changed actors needs of a client. It is kept apart from the
/// [`Recipient`](super::recipient::Recipient), so that every client's queue stays in the cache.
#[derive(Debug, Default)]
pub(super) struct SendQueue {
    pub(super) records: Vec<QueuedRecord>,
    /// The bits that changes may still take this tick without waiting their turn.
    pub(super) direct_bits: i64,
    /// The low bits of [`Flight::resolved`](super::flight::Flight::resolved).
    pub(super) resolved: u32,
    pub(super) waiting: Vec<Waiting>,
}

impl SendQueue {
    /// Notes that the client is owed a pair's record.
    #[inline(always)]
    pub(super) fn wait(&mut self, pair: &mut Pair, tick: Tick) {
        if !pair.has(PairFlags::WAITING) {
            pair.set(PairFlags::WAITING, true);
            let since = tick.low_bits();
            self.waiting.push(Waiting { slot: pair.slot(), since, score: 0.0, is_large: false });
        }
    }
}
