//! Putting a client's records in the order of their slots, which a packet needs.
//!
//! Changes are queued in the order of their actors. That is the order of the slots too for a client
//! that sees most of the world. The pairs that waited follow, in any order.

use super::queue::QueuedRecord;
use super::record_cache::RecordIndex;
use super::trim;
use crate::ids::Slot;

/// Placing records by a bitmap beats comparing them while there is one for this many slots.
const SLOTS_PER_RECORD: usize = 256;

/// Merging is best while all but one in this many records are in order at the start.
const SHORT_TAIL: usize = 8;

/// One shard's scratch memory.
#[derive(Debug, Default)]
pub(super) struct Sorter {
    slots: Vec<Slot>,
    /// A bit for each slot that has a record, all clear between calls, and that record.
    bitmap: Vec<u64>,
    by_slot: Vec<RecordIndex>,
    tail: Vec<QueuedRecord>,
}

impl Sorter {
    /// Sorts records, of which no two have one slot, and gives their slots. All are below `slot_count`.
    #[inline]
    pub(super) fn sort(&mut self, records: &mut [QueuedRecord], slot_count: usize) -> &[Slot] {
        self.list_slots(records);
        // With no early exit, and as signed numbers, this check compiles to vector instructions.
        let neighbours = self.slots.iter().zip(&self.slots[1..]);
        let is_unsorted = neighbours.fold(false, |any, (a, b)| any | (a.0 as i32 > b.0 as i32));
        if is_unsorted {
            let sorted = 1 + self.slots.array_windows().take_while(|[a, b]| a < b).count();
            if records.len() - sorted <= records.len() / SHORT_TAIL {
                self.merge_tail(records, sorted);
            } else if slot_count <= records.len() * SLOTS_PER_RECORD {
                self.place(records, slot_count);
            } else {
                records.sort_unstable();
            }
            self.list_slots(records);
        }
        &self.slots
    }

    #[inline]
    fn list_slots(&mut self, records: &[QueuedRecord]) {
        self.slots.clear();
        self.slots.extend(records.iter().map(|record| record.slot()));
    }

    /// Puts the records after the first `sorted` in their places, from the last, moving others up.
    fn merge_tail(&mut self, records: &mut [QueuedRecord], mut sorted: usize) {
        self.tail.clear();
        self.tail.extend_from_slice(&records[sorted..]);
        self.tail.sort_unstable();
        while let Some(record) = self.tail.pop() {
            let position = records[..sorted].partition_point(|other| *other < record);
            records.copy_within(position..sorted, position + self.tail.len() + 1);
            records[position + self.tail.len()] = record;
            sorted = position;
        }
    }

    /// Notes each record at its slot, and reads them back in order.
    #[inline(never)]
    fn place(&mut self, records: &mut [QueuedRecord], slot_count: usize) {
        let words = slot_count.div_ceil(64);
        if self.bitmap.len() < words {
            self.bitmap.resize(words, 0);
            self.by_slot.resize(words * 64, RecordIndex(0));
        }
        for record in &*records {
            let slot = record.slot().as_usize();
            self.bitmap[slot / 64] |= 1 << (slot % 64);
            self.by_slot[slot] = record.record();
        }
        let mut count = 0;
        for (position, word) in self.bitmap[..words].iter_mut().enumerate() {
            let mut bits = std::mem::take(word);
            while bits != 0 {
                let slot = position * 64 + bits.trailing_zeros() as usize;
                records[count] = QueuedRecord::new(Slot::from(slot), self.by_slot[slot]);
                count += 1;
                bits &= bits - 1;
            }
        }
        debug_assert_eq!(count, records.len(), "a slot has two records");
    }

    /// Gives back what no list of this many records needs.
    pub(super) fn trim(&mut self, records: usize) {
        trim(&mut self.slots, records);
        trim(&mut self.tail, records);
        if self.by_slot.len() > 2 * records * SLOTS_PER_RECORD + 1024 {
            *self = Self::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_are_sorted_by_slot_whatever_their_order_and_density() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut sorter = Sorter::default();
        for stride in [1, 7, 64, 1000, 3] {
            for sorted_start in 0..=20 {
                let mut slots: Vec<_> = (0..20).map(|slot| Slot(slot * stride)).collect();
                random.shuffle(&mut slots);
                slots[..sorted_start].sort_unstable();
                let record_of = |slot: &Slot| QueuedRecord::new(*slot, RecordIndex(!slot.0));
                let mut records: Vec<_> = slots.iter().map(record_of).collect();
                slots.sort_unstable();
                assert_eq!(sorter.sort(&mut records, 19 * stride as usize + 1), slots);
                assert!(records.into_iter().eq(slots.iter().map(record_of)));
            }
        }
    }
}
