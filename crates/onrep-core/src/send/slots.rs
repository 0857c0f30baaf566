//! The small numbers by which one client knows its actors.
//!
//! A slot that the client may have heard of is reused only once its `Gone` is acknowledged.
//! Otherwise a record of the new actor could be applied to the old one.
//!
//! A client that sees most of the world gets each actor's index as its slot, if that is free. Its
//! records are then queued in order, and it shares whole packets with others like it. Any other
//! actor gets the lowest free slot, which keeps the gaps between records short.

use std::collections::VecDeque;

use typed_index_collections::TiVec;

use crate::ids::{ActorIndex, Era, Slot};
use crate::wire::messages::Gone;
use crate::wire::packet::MAX_SLOTS;

/// Marks an empty slot, in half the memory of an `Option`.
const NO_ACTOR: ActorIndex = ActorIndex(u32::MAX);

/// To give an actor its index, at most this many slots are left free, and an eighth of those in use.
const SPARE_SLOTS: usize = 32;

/// A set of slots.
#[derive(Debug, Default)]
struct FreeSlots {
    words: Vec<u64>,
    len: usize,
    /// No earlier word has a bit set.
    first_word: usize,
}

impl FreeSlots {
    #[inline]
    fn insert(&mut self, slot: Slot) {
        let word = slot.as_usize() / 64;
        if self.words.len() <= word {
            self.words.resize(word + 1, 0);
        }
        self.words[word] |= 1 << (slot.0 % 64);
        self.len += 1;
        self.first_word = self.first_word.min(word);
    }

    #[inline]
    fn take(&mut self, slot: Slot) -> Option<Slot> {
        let bit = 1 << (slot.0 % 64);
        *self.words.get_mut(slot.as_usize() / 64).filter(|word| **word & bit != 0)? &= !bit;
        self.len -= 1;
        Some(slot)
    }

    #[inline]
    fn take_lowest(&mut self) -> Option<Slot> {
        if self.len == 0 {
            return None;
        }
        self.first_word += self.words[self.first_word..].iter().position(|word| *word != 0)?;
        let bit = self.words[self.first_word].trailing_zeros() as usize;
        self.take(Slot::from(self.first_word * 64 + bit))
    }
}

#[derive(Debug, Default)]
pub(super) struct Slots {
    actors: TiVec<Slot, ActorIndex>,
    /// How many of those have an actor.
    in_use: usize,
    free: FreeSlots,
    /// Not yet acknowledged, oldest first.
    gone: VecDeque<Gone>,
    /// How many of those have been sent on this connection.
    gone_sent: usize,
    /// How many have been acknowledged in this session.
    gone_acked: u64,
}

impl Slots {
    /// A slot for an actor, or `None` if all are in use.
    pub(super) fn assign(&mut self, actor: ActorIndex) -> Option<Slot> {
        let own = Slot(actor.0);
        let skipped = own.as_usize().checked_sub(self.len());
        let may_skip = |skipped| self.free.len + skipped <= SPARE_SLOTS + self.in_use / 8;
        let slot = if skipped.is_some_and(may_skip) && own.0 < MAX_SLOTS {
            while self.actors.next_key() < own {
                let unused = self.add()?;
                self.free.insert(unused);
            }
            self.add()?
        } else {
            self.free.take(own).or_else(|| self.free.take_lowest()).or_else(|| self.add())?
        };
        self.actors[slot] = actor;
        self.in_use += 1;
        Some(slot)
    }

    /// A slot that has never been used.
    #[inline]
    fn add(&mut self) -> Option<Slot> {
        if self.actors.len() == MAX_SLOTS as usize {
            return None;
        }
        if self.actors.len() == self.actors.capacity() {
            // Doubling would add a large share to the memory for each pair.
            self.actors.reserve_exact(self.actors.len() / 8 + 16);
        }
        Some(self.actors.push_and_get_key(NO_ACTOR))
    }

    #[inline]
    pub(super) fn actor(&self, slot: Slot) -> Option<ActorIndex> {
        self.actors.get(slot).copied().filter(|actor| *actor != NO_ACTOR)
    }

    /// One past the highest slot that has been used.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.actors.len()
    }

    #[inline]
    pub(super) fn in_use(&self) -> usize {
        self.in_use
    }

    /// Each slot in use, with its actor.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Slot, ActorIndex)> {
        let slots = self.actors.iter_enumerated().map(|(slot, actor)| (slot, *actor));
        slots.filter(|(_, actor)| *actor != NO_ACTOR)
    }

    /// Empties a slot, which is free at once if there is nothing to tell the client.
    pub(super) fn vacate(&mut self, slot: Slot, gone: Option<Gone>) {
        self.abandon(slot);
        match gone {
            Some(gone) => self.push_gone(gone),
            None => self.free.insert(slot),
        }
    }

    /// Empties a slot that will not be used again.
    #[inline]
    pub(super) fn abandon(&mut self, slot: Slot) {
        self.actors[slot] = NO_ACTOR;
        self.in_use -= 1;
    }

    pub(super) fn push_gone(&mut self, gone: Gone) {
        self.gone.push_back(gone);
    }

    /// Whether as many `Gone` messages are unacknowledged as there can be slots.
    pub(super) fn is_gone_backlog_full(&self) -> bool {
        self.gone.len() >= MAX_SLOTS as usize
    }

    #[inline]
    pub(super) fn has_unsent_gone(&self) -> bool {
        self.gone_sent < self.gone.len()
    }

    /// Those that have not been sent on this connection, which now count as sent.
    pub(super) fn take_unsent_gone(&mut self) -> impl Iterator<Item = &Gone> {
        self.gone.range(std::mem::replace(&mut self.gone_sent, self.gone.len())..)
    }

    /// Frees the slots of the session's first `total` `Gone` messages, and tells `confirmed` of each era
    /// among them. False if that is fewer than were acknowledged before, or more than there are.
    pub(super) fn acknowledge_gone(&mut self, total: u64, mut confirmed: impl FnMut(Era)) -> bool {
        let Some(count) = total.checked_sub(self.gone_acked) else { return false };
        if count > self.gone.len() as u64 {
            return false;
        }
        for gone in self.gone.drain(..count as usize) {
            for slot in gone.slots() {
                self.free.insert(slot);
            }
            if let Some(era) = gone.era() {
                confirmed(era);
            }
        }
        self.gone_acked = total;
        self.gone_sent = self.gone_sent.saturating_sub(count as usize);
        true
    }

    /// For a new connection, on which none has been sent.
    pub(super) fn resend_gone(&mut self) {
        self.gone_sent = 0;
    }

    /// Panics unless each slot is in use, free, or waiting for its `Gone` to be acknowledged.
    pub(super) fn check_invariants(&self) {
        let ending = self.gone.iter().flat_map(Gone::slots).count();
        assert_eq!(self.iter().count(), self.in_use);
        assert_eq!(self.in_use + self.free.len + ending, self.len(), "a slot has leaked");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assign(slots: &mut Slots, actors: impl IntoIterator<Item = u32>) -> Vec<u32> {
        let assigned =
            actors.into_iter().map(|it| slots.assign(ActorIndex(it)).unwrap().0).collect();
        slots.check_invariants();
        assigned
    }

    #[test]
    fn a_client_that_sees_most_actors_knows_them_by_their_indexes() {
        let seen = || (0..1000).filter(|actor| actor % 10 != 3);
        let mut slots = Slots::default();
        assert!(assign(&mut slots, seen()).into_iter().eq(seen()));
        assert_eq!(assign(&mut slots, [503]), [503]);
    }

    #[test]
    fn a_client_that_sees_few_has_the_lowest_slots() {
        let mut slots = Slots::default();
        assert!(assign(&mut slots, (1..=200).map(|it| it * 500)).into_iter().eq(0..200));
        slots.vacate(Slot(130), None);
        slots.vacate(Slot(7), None);
        assert_eq!(assign(&mut slots, [9000, 3, 9002]), [7, 130, 200]);
    }
}
