//! Removing the pairs of clients that have left, a bounded number in each tick.
//!
//! Until then a leaver is like a client with no room: its pairs wait, and nothing is sent. When an
//! actor is visited, the pairs of all leavers go at once, so a crowd that leaves moves each of the
//! remaining pairs once.

use super::queue::SendQueue;
use super::recipient::{Recipient, RecipientIndex};
use super::shard::Shard;
use crate::ids::Slot;

/// How many slots and pairs a tick looks at.
const STEPS_PER_TICK: usize = 1 << 17;

/// Each recipient that has left, and its first slot that may still have a pair.
#[derive(Debug, Default)]
pub(super) struct Leavers(Vec<(RecipientIndex, usize)>);

impl Shard {
    #[inline]
    pub(super) fn has_left(&self, index: RecipientIndex) -> bool {
        !self.leavers.0.is_empty() && self.recipients[index].has_left
    }

    pub(super) fn begin_leaving(&mut self, index: RecipientIndex) {
        let slots = std::mem::take(&mut self.recipients[index].slots);
        self.recipients[index] = Recipient { slots, has_left: true, ..Recipient::default() };
        self.queues[index] = SendQueue::default();
        self.leavers.0.push((index, 0));
    }

    /// Makes a recipient's place ready for another client now.
    pub(super) fn finish_leaving(&mut self, index: RecipientIndex) {
        if self.recipients[index].has_left {
            self.leavers.0.retain(|(leaver, _)| *leaver != index);
            self.remove_pairs(index, 0, &mut { usize::MAX });
        }
    }

    #[inline]
    pub(super) fn remove_some_leavers(&mut self) {
        let mut steps = STEPS_PER_TICK;
        while steps > 0
            && let Some((index, first_slot)) = self.leavers.0.pop()
        {
            let next_slot = self.remove_pairs(index, first_slot, &mut steps);
            self.leavers.0.extend(next_slot.map(|slot| (index, slot)));
        }
    }

    /// Removes a leaver's pairs from a slot on. Gives the slot to go on from if the steps run out.
    fn remove_pairs(
        &mut self,
        index: RecipientIndex,
        mut slot: usize,
        steps: &mut usize,
    ) -> Option<usize> {
        while self.recipients[index].slots.in_use() > 0 {
            if *steps == 0 {
                return Some(slot);
            }
            *steps -= 1;
            if let Some(actor) = self.recipients[index].slots.actor(Slot::from(slot)) {
                let pairs = &mut self.pairs[actor];
                *steps = steps.saturating_sub(pairs.list.len());
                pairs.list.retain(|pair| {
                    let recipient = &mut self.recipients[pair.recipient];
                    if recipient.has_left {
                        recipient.slots.abandon(pair.slot());
                    }
                    !recipient.has_left
                });
                pairs.shrink();
            }
            slot += 1;
        }
        self.recipients[index] = Recipient::default();
        self.queues[index] = SendQueue::default();
        None
    }
}
