//! Putting the pairs that have begun to wait into a client's backlogs.
//!
//! A pair's urgency is worked out once, when it begins to wait. In a long wait it can go out of date,
//! as when a player moves while a large world arrives. The backlogs are then ranked again, but only
//! as often as the records that are sent pay for, so a tick still costs what it sends.

use super::TickContext;
use super::backlog::{Backlog, Class, Waiting};
use super::pair::{PairFlags, Pairs};
use super::queue::SendQueue;
use super::recipient::RecipientIndex;
use crate::ids::{ActorIndex, ByActor, SessionIndex, Tick};
use crate::relevancy::{Subject, Viewpoint};

/// Urgencies are taken to hold for this many ticks.
const SHORT_WAIT: u32 = 16;
/// Each record that is sent pays for ranking this many pairs again.
const RANKS_PER_RECORD: usize = 4;

/// What one client is owed, apart from what has begun to wait since the last tick.
#[derive(Debug, Default)]
pub(super) struct Backlogs {
    /// Of actors that the client may have heard of.
    pub(super) updates: Backlog,
    /// Of actors that are new to it.
    pub(super) spawns: Backlog,
    /// Of either, when the record was found too large for a datagram and bulk data had no room.
    pub(super) large: Backlog,
    /// The viewer has moved or a rule has changed while pairs waited.
    pub(super) is_out_of_date: bool,
    /// What has yet to be paid for the last ranking, in pairs.
    debt: usize,
}

impl Backlogs {
    fn all(&self) -> [&Backlog; 3] {
        [&self.updates, &self.spawns, &self.large]
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.all().into_iter().map(Backlog::len).sum()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.all().into_iter().all(Backlog::is_empty)
    }

    pub(super) fn actors(&self) -> impl Iterator<Item = ActorIndex> {
        self.all().into_iter().flat_map(Backlog::iter).map(|waiting| waiting.actor)
    }

    pub(super) fn note_sent(&mut self, records: usize) {
        self.debt = self.debt.saturating_sub(records * RANKS_PER_RECORD);
    }

    pub(super) fn trim(&mut self) {
        for backlog in [&mut self.updates, &mut self.spawns, &mut self.large] {
            backlog.trim();
        }
    }

    /// Whether to rank again. That also drops the entries that actors leave when they come and go
    /// while nothing can be sent, so it bounds the memory.
    fn needs_ranking(&self, slot_count: usize, tick: Tick) -> bool {
        let waits_long = || self.all().iter().any(|it| it.longest_wait(tick) >= SHORT_WAIT);
        (self.is_out_of_date && self.debt == 0 && waits_long()) || self.len() > 2 * slot_count + 64
    }
}

/// Works out urgencies for one client.
pub(super) struct Ranker<'a> {
    pub(super) context: &'a TickContext<'a>,
    pub(super) pairs: &'a ByActor<Pairs>,
    pub(super) index: RecipientIndex,
    pub(super) session: SessionIndex,
    pub(super) viewpoint: Viewpoint,
}

impl Ranker<'_> {
    /// Empties a queue's lists of waiting pairs into the backlogs.
    pub(super) fn file(&self, queue: &mut SendQueue, backlogs: &mut Backlogs, slot_count: usize) {
        let tick = self.context.tick();
        if backlogs.is_empty() {
            *backlogs = Backlogs { is_out_of_date: false, debt: 0, ..std::mem::take(backlogs) };
        }
        let since = tick.low_bits();
        for update in queue.new_updates.drain(..) {
            if let Some(urgency) = update.urgency().or_else(|| self.urgency(update.actor)) {
                let class = Class::around(urgency, update.actor, tick);
                let since = since.wrapping_sub(update.waited);
                backlogs.updates.push(class, Waiting { actor: update.actor, since });
            }
        }
        if !queue.new_spawns.is_empty() {
            let spawns = queue.new_spawns.drain(..).map(|actor| Waiting { actor, since });
            self.push_in_order(spawns, &mut backlogs.spawns);
        }
        if backlogs.needs_ranking(slot_count, tick) {
            for backlog in [&mut backlogs.updates, &mut backlogs.spawns, &mut backlogs.large] {
                self.rank_again(backlog);
            }
            backlogs.is_out_of_date = false;
            backlogs.debt = backlogs.len();
        }
    }

    /// `None` if the actor has no pair that waits.
    #[inline]
    fn urgency(&self, actor: ActorIndex) -> Option<f32> {
        let pair = self.pairs[actor].get(self.index).filter(|it| it.has(PairFlags::WAITING))?;
        let subject = Subject::of(self.context.world, actor);
        let is_owned = pair.view().has_owners_fields();
        Some(self.context.relevancy.urgency(&subject, self.session, &self.viewpoint, is_owned))
    }

    /// Adds pairs by their age and then by their exact urgency, so that a join gets the nearest
    /// actors first even within a class.
    fn push_in_order(&self, entries: impl Iterator<Item = Waiting>, backlog: &mut Backlog) {
        let tick = self.context.tick();
        let mut ranked = Vec::new();
        for waiting in entries {
            // Positive floats are in the order of their bits.
            let urgency = self.urgency(waiting.actor).map(f32::to_bits);
            ranked.extend(urgency.map(|bits| (!waiting.age(tick), !bits, waiting.actor)));
        }
        ranked.sort_unstable();
        for (inverted_age, inverted_urgency, actor) in ranked {
            let since = tick.low_bits().wrapping_sub(!inverted_age);
            backlog.push(Class::below(f32::from_bits(!inverted_urgency)), Waiting { actor, since });
        }
    }

    #[cold]
    fn rank_again(&self, backlog: &mut Backlog) {
        let tick = self.context.tick();
        let mut entries: Vec<_> = std::mem::take(backlog).iter().collect();
        // Of several entries for one actor, the oldest stays.
        entries.sort_unstable_by_key(|waiting| (waiting.actor, !waiting.age(tick)));
        entries.dedup_by_key(|waiting| waiting.actor);
        self.push_in_order(entries.into_iter(), backlog);
    }
}
