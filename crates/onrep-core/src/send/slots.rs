//! The small numbers by which one client knows its actors.
//!
//! A slot that the client may have heard of is reused only once its `Gone` is acknowledged.
//! Otherwise a record of the new actor could be applied to the old one.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use typed_index_collections::TiVec;

use crate::ids::{ActorIndex, Slot};
use crate::wire::messages::Gone;
use crate::wire::packet::MAX_SLOTS;

/// Marks an empty slot, in half the memory of an `Option`.
const NO_ACTOR: ActorIndex = ActorIndex(u32::MAX);

#[derive(Debug, Default)]
pub(super) struct Slots {
    actors: TiVec<Slot, ActorIndex>,
    /// Lowest first, which keeps the gaps between records short.
    free: BinaryHeap<Reverse<Slot>>,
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
        if let Some(Reverse(slot)) = self.free.pop() {
            self.actors[slot] = actor;
            return Some(slot);
        }
        if self.actors.len() == MAX_SLOTS as usize {
            return None;
        }
        if self.actors.len() == self.actors.capacity() {
            // Doubling would add a large share to the memory for each pair.
            self.actors.reserve_exact(self.actors.len() / 8 + 16);
        }
        Some(self.actors.push_and_get_key(actor))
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

    /// Each slot in use, with its actor.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Slot, ActorIndex)> {
        let slots = self.actors.iter_enumerated().map(|(slot, actor)| (slot, *actor));
        slots.filter(|(_, actor)| *actor != NO_ACTOR)
    }

    /// Empties a slot, which is free at once if there is nothing to tell the client.
    pub(super) fn vacate(&mut self, slot: Slot, gone: Option<Gone>) {
        self.actors[slot] = NO_ACTOR;
        match gone {
            Some(gone) => self.push_gone(gone),
            None => self.free.push(Reverse(slot)),
        }
    }

    pub(super) fn push_gone(&mut self, gone: Gone) {
        self.gone.push_back(gone);
    }

    /// Whether as many `Gone` messages are unacknowledged as there can be slots.
    pub(super) fn is_gone_backlog_full(&self) -> bool {
        self.gone.len() >= MAX_SLOTS as usize
    }

    #[inline]
    pub(super) fn next_unsent_gone(&mut self) -> Option<Gone> {
        let gone = *self.gone.get(self.gone_sent)?;
        self.gone_sent += 1;
        Some(gone)
    }

    /// Frees the slots of the session's first `total` `Gone` messages. False if that is fewer than
    /// were acknowledged before, or more than there are.
    pub(super) fn acknowledge_gone(&mut self, total: u64) -> bool {
        let Some(count) = total.checked_sub(self.gone_acked) else { return false };
        if count > self.gone.len() as u64 {
            return false;
        }
        for gone in self.gone.drain(..count as usize) {
            if let Gone::Slot { slot, .. } = gone {
                self.free.push(Reverse(slot));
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
        let ending = self.gone.iter().filter(|gone| matches!(gone, Gone::Slot { .. })).count();
        assert_eq!(self.iter().count() + self.free.len() + ending, self.len(), "a slot has leaked");
    }
}
