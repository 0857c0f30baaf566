//! The small numbers by which one client knows its actors.
//!
//! A slot that the client may have heard of is reused only once its `Gone` is acknowledged.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::wire::message::Gone;
use crate::wire::packet::MAX_SLOTS;

const NO_ACTOR: u32 = u32::MAX;

#[derive(Debug, Default)]
pub(super) struct Slots {
    /// The actor index in each slot.
    actors: Vec<u32>,
    /// Lowest first, which keeps the gaps between records short.
    free: BinaryHeap<Reverse<u32>>,
    /// Not yet acknowledged, oldest first.
    gone: VecDeque<Gone>,
    /// How many of those have been sent on this connection.
    gone_sent: usize,
    gone_acked: u64,
}

impl Slots {
    pub(super) fn take(&mut self, actor: u32) -> Option<u32> {
        if let Some(Reverse(slot)) = self.free.pop() {
            self.actors[slot as usize] = actor;
            return Some(slot);
        } else if self.actors.len() == MAX_SLOTS as usize {
            return None;
        } else if self.actors.len() == self.actors.capacity() {
            self.actors.reserve_exact(self.actors.len() / 8 + 16);
        }
        self.actors.push(actor);
        Some(self.actors.len() as u32 - 1)
    }

    #[inline]
    pub(super) fn actor(&self, slot: u32) -> Option<u32> {
        self.actors.get(slot as usize).copied().filter(|actor| *actor != NO_ACTOR)
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.actors.len()
    }

    /// Each slot in use, with its actor.
    pub(super) fn iter(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..).zip(self.actors.iter().copied()).filter(|(_, actor)| *actor != NO_ACTOR)
    }

    /// Empties a slot, which is free at once if there is nothing to tell the client.
    pub(super) fn vacate(&mut self, slot: u32, gone: Option<Gone>) {
        self.actors[slot as usize] = NO_ACTOR;
        match gone {
            Some(gone) => self.push_gone(gone),
            None => self.free.push(Reverse(slot)),
        }
    }

    pub(super) fn push_gone(&mut self, gone: Gone) {
        self.gone.push_back(gone);
    }

    #[inline]
    pub(super) fn next_unsent(&mut self) -> Option<Gone> {
        self.gone.get(self.gone_sent).copied().inspect(|_| self.gone_sent += 1)
    }

    /// Frees the slots of the first `total` that were ever sent. False if fewer were.
    pub(super) fn acknowledge(&mut self, total: u64) -> bool {
        let fresh =
            total.checked_sub(self.gone_acked).filter(|fresh| *fresh <= self.gone.len() as u64);
        let Some(fresh) = fresh else { return false };
        for gone in self.gone.drain(..fresh as usize) {
            if let Gone::Slot { slot, .. } = gone {
                self.free.push(Reverse(slot));
            }
        }
        (self.gone_acked, self.gone_sent) = (total, self.gone_sent.saturating_sub(fresh as usize));
        true
    }

    pub(super) fn resend_gone(&mut self) {
        self.gone_sent = 0;
    }
}
