//! Booking an actor's pairs on full links, and sending those that are due. `share.rs` says when.

use super::visit::{Cause, visit_in_step};
use super::{Offer, Queues};
use crate::prefetch::{AHEAD, prefetch, prefetch_at, prefetch_slice};
use crate::send::calendar::{Booking, Calendar};
use crate::send::pair::{Pair, PairFlags, search};
use crate::send::queue::{NewUpdate, SendQueue};
use crate::send::recipient::RecipientIndex;
use crate::send::rounding::Rounding;
use crate::send::share::Delay;
use crate::wire::bits::set_bits;

/// How many pairs one mask has a bit for.
const CHUNK: usize = u64::BITS as usize;

#[inline(always)]
fn with_queue<'a>(
    pairs: &'a mut [Pair],
    position: usize,
    queues: &'a mut Queues,
) -> (&'a mut Pair, &'a mut SendQueue) {
    let queue = &mut queues[pairs[position].recipient];
    (&mut pairs[position], queue)
}

impl Offer<'_> {
    /// Offers a change where some links are full.
    ///
    /// Whether a pair waits, goes now or goes later is too random to branch on. So each step makes a
    /// mask of the pairs for the next, and the slow arithmetic of one pair overlaps another's.
    #[inline(never)]
    pub(super) fn offer_with_full_links(
        &mut self,
        pairs: &mut [Pair],
        queues: &mut Queues,
        calendar: &mut Calendar,
        next_pairs: &[Pair],
    ) {
        let tick = self.context.tick();
        let rounding = Rounding::new(self.actor, tick);
        let mut urgencies = [0.0; CHUNK];
        let mut delays = [Delay::NONE; CHUNK];
        for (first, chunk) in (0..).step_by(CHUNK).zip(pairs.chunks_mut(CHUNK)) {
            prefetch_slice(next_pairs.get(first..).unwrap_or_default(), CHUNK / 4);
            let mut free = 0_u64;
            for pair in chunk.iter().rev() {
                free = free << 1 | u64::from(!pair.has(PairFlags::WAITING));
            }

            let mut may_wait = 0_u64;
            for at in set_bits(free) {
                let queue = &queues[chunk[at].recipient];
                urgencies[at] = 0.0;
                if queue.share.is_full() {
                    urgencies[at] = self.urgency(&chunk[at], queue);
                    may_wait |= u64::from(queue.share.may_delay(urgencies[at])) << at;
                }
            }
            let mut delayed = 0_u64;
            for at in set_bits(may_wait) {
                delays[at] = queues[chunk[at].recipient].share.delay(urgencies[at], rounding);
                delayed |= u64::from(delays[at] != Delay::NONE) << at;
            }

            let mut out_of_step = 0_u64;
            for at in set_bits(free & !delayed) {
                queues[chunk[at].recipient].share.note_direct(urgencies[at]);
                out_of_step |= u64::from(!chunk[at].is_in_step()) << at;
            }
            for at in set_bits(free & !delayed & !out_of_step) {
                let (pair, queue) = with_queue(chunk, at, queues);
                if !visit_in_step(self.remembered, self.actor, (pair, queue.dialect), queue) {
                    self.visit_apart(pair, queue);
                }
            }
            for at in set_bits(out_of_step) {
                let (pair, queue) = with_queue(chunk, at, queues);
                self.visit(pair, queue, Cause::Change);
            }

            for at in set_bits(delayed) {
                let (pair, queue) = with_queue(chunk, at, queues);
                self.skip(pair, queue);
                if delays[at] == Delay::LONG {
                    queue.wait_as(NewUpdate::ranked(self.actor, urgencies[at], 0), pair);
                    continue;
                }
                pair.set(PairFlags::WAITING, true);
                queue.share.note_booked(urgencies[at], tick + u64::from(delays[at].0));
                let booking = Booking { actor: self.actor, recipient: pair.recipient };
                calendar.book(booking, delays[at].0.into());
            }
        }
    }

    /// Sends the actor's pairs that are booked for this tick.
    #[inline(never)]
    pub(super) fn send_due(
        &mut self,
        pairs: &mut [Pair],
        queues: &mut Queues,
        due: &[RecipientIndex],
    ) {
        for (position, &recipient) in due.iter().enumerate() {
            if let Some(&later) = due.get(position + AHEAD) {
                prefetch(&queues[later]);
                prefetch_at(pairs, later.as_usize().min(pairs.len()));
            }
            if let Some(&later) = due.get(position + AHEAD / 2) {
                let records = &queues[later].records;
                prefetch_at(records, records.len());
            }
            let Ok(position) = search(pairs, recipient) else { continue };
            let pair = &mut pairs[position];
            // A pair that is not announced is a later one, which waits among the spawns.
            if pair.has(PairFlags::WAITING | PairFlags::ANNOUNCED) {
                self.visit(pair, &mut queues[recipient], Cause::Booking);
            }
        }
    }
}
