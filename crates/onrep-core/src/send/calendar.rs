//! Pairs that wait for a tick that is already chosen.
//!
//! On a full link each actor is sent with a period, which `share.rs` gives. A pair with a short one
//! is *booked* for its next tick. Bookings are made and kept in the order of the actors, so keeping
//! them is part of the pass over changed actors, while an actor's pairs and records are in the cache.
//! Taking the same pairs from a backlog, client by client, costs a cache miss for each.
//!
//! Each delay has its own *lane*, with a batch for each tick. So every batch is in order of actor.
//!
//! # Example
//!
//! | tick | booked | due |
//! | --- | --- | --- |
//! | 10 | Actors 4 and 9, with a delay of 2 | |
//! | 11 | Actor 6, with a delay of 1 | |
//! | 12 | | 4 and 9 from one lane, and 6 from the other: 4, 6, 9 |

use std::collections::VecDeque;

use super::recipient::RecipientIndex;
use super::trim;
use crate::ids::ActorIndex;
use crate::prefetch::{AHEAD, prefetch_at};
use crate::wire::bits::set_bits;

/// A pair that has longer to wait goes in a backlog.
pub(super) const MAX_DELAY: usize = 31;
/// The head of a lane that has nothing more due.
const NO_ACTOR: ActorIndex = ActorIndex(i32::MAX as u32);

/// As in a backlog, the entry is stale unless the pair says that it is waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Booking {
    pub(super) actor: ActorIndex,
    pub(super) recipient: RecipientIndex,
}

/// The bookings with one delay.
#[derive(Debug, Default)]
struct Lane {
    /// Those of earlier ticks that are not yet due, oldest first.
    batches: VecDeque<Vec<Booking>>,
    /// Those that are due in this tick, and how many of them have been taken.
    due: Vec<Booking>,
    taken: usize,
}

impl Lane {
    #[inline(always)]
    fn head(&self) -> ActorIndex {
        self.due.get(self.taken).map_or(NO_ACTOR, |booking| booking.actor)
    }
}

#[derive(Debug, Default)]
pub(super) struct Calendar {
    /// By delay, from one.
    lanes: [Lane; MAX_DELAY],
    /// The bookings of this tick, by delay.
    new: [Vec<Booking>; MAX_DELAY],
    /// How many the lanes hold.
    len: usize,
    /// The next actor that is due in each lane, and the lowest of those. One more fills whole vectors.
    heads: [ActorIndex; MAX_DELAY + 1],
    next_due: Option<ActorIndex>,
    /// Scratch.
    recipients: Vec<RecipientIndex>,
}

impl Calendar {
    /// Whether nothing that was booked before this tick is left.
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn begin_tick(&mut self) {
        if self.is_empty() {
            return;
        }
        for (delay, lane) in (1..).zip(&mut self.lanes) {
            if lane.batches.len() == delay {
                lane.due = lane.batches.pop_front().unwrap_or_default();
            }
        }
        self.heads = std::array::from_fn(|at| self.lanes.get(at).map_or(NO_ACTOR, Lane::head));
        self.find_next_due();
    }

    #[inline]
    fn find_next_due(&mut self) {
        // Every x86-64 can compare vectors of signed numbers, but not of unsigned ones.
        let lowest = self.heads.iter().fold(i32::MAX, |lowest, head| lowest.min(head.0 as i32));
        self.next_due = Some(ActorIndex(lowest as u32)).filter(|actor| *actor != NO_ACTOR);
    }

    /// Books a pair for 1 to [`MAX_DELAY`] ticks from now. A tick books in the order of the actors.
    #[inline(always)]
    pub(super) fn book(&mut self, booking: Booking, delay: usize) {
        self.new[delay - 1].push(booking);
    }

    #[inline]
    pub(super) fn next_due(&self) -> Option<ActorIndex> {
        self.next_due
    }

    /// The recipients for which the actor of [`next_due`](Self::next_due) is due.
    #[inline]
    pub(super) fn take_next_due(&mut self) -> &[RecipientIndex] {
        self.recipients.clear();
        let Some(actor) = self.next_due else { return &[] };
        // Which lanes have it is too random to branch on.
        let heads = self.heads.iter().enumerate();
        let lanes = heads.fold(0, |lanes, (at, head)| lanes | u32::from(*head == actor) << at);
        for at in set_bits(lanes.into()) {
            let lane = &mut self.lanes[at];
            while lane.head() == actor {
                self.recipients.push(lane.due[lane.taken].recipient);
                lane.taken += 1;
            }
            self.heads[at] = lane.head();
            // There are too many lanes for the processor to notice that each is read in order.
            prefetch_at(&lane.due, lane.taken + 2 * AHEAD);
        }
        self.find_next_due();
        &self.recipients
    }

    pub(super) fn end_tick(&mut self) {
        if self.is_empty() && self.new.iter().all(Vec::is_empty) {
            return;
        }
        for (lane, new) in self.lanes.iter_mut().zip(&mut self.new) {
            self.len = self.len + new.len() - lane.due.len();
            // The spent batch is the next to be filled, with about as many as this tick's.
            let mut spent = std::mem::take(&mut lane.due);
            spent.clear();
            trim(&mut spent, new.len());
            spent.reserve_exact(new.len() + new.len() / 8);
            lane.batches.push_back(std::mem::replace(new, spent));
            lane.taken = 0;
        }
        if self.is_empty() {
            *self = Self::default();
        }
    }

    /// Whether a pair is booked, between ticks.
    pub(super) fn contains(&self, booking: Booking) -> bool {
        self.batches().any(|batch| {
            let first = batch.partition_point(|it| it.actor < booking.actor);
            batch[first..]
                .iter()
                .take_while(|it| it.actor == booking.actor)
                .any(|it| *it == booking)
        })
    }

    fn batches(&self) -> impl Iterator<Item = &Vec<Booking>> {
        self.lanes.iter().flat_map(|lane| &lane.batches)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Booking> {
        self.batches().flatten().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_booking_is_due_once_after_its_delay_in_the_order_of_the_actors() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut calendar = Calendar::default();
        let mut expected = vec![Vec::new(); 300];
        for tick in 0..300 {
            calendar.begin_tick();
            let mut due = Vec::new();
            while let Some(actor) = calendar.next_due() {
                due.extend(calendar.take_next_due().iter().map(|recipient| (actor.0, recipient.0)));
            }
            assert!(due.is_sorted_by_key(|(actor, _)| *actor));
            due.sort_unstable();
            expected[tick].sort_unstable();
            assert_eq!(due, expected[tick], "at tick {tick}");

            // With rests that are long enough for it to empty.
            for actor in 0..if tick % 100 < 50 { random.u32(..6) } else { 0 } {
                let (recipient, delay) = (random.u16(..4), random.usize(1..=MAX_DELAY));
                let booking =
                    Booking { actor: ActorIndex(actor), recipient: RecipientIndex(recipient) };
                calendar.book(booking, delay);
                expected[tick + delay].push((actor, recipient));
            }
            calendar.end_tick();
            assert_eq!(calendar.iter().count(), expected[tick + 1..].iter().flatten().count());
            assert!(calendar.iter().all(|booking| calendar.contains(booking)));
        }
        assert!(calendar.is_empty());
    }
}
