//! Making, changing and ending pairs.
//!
//! A pair whose client may lack a change is waiting, or has a record on its way.

use super::Sender;
use super::pair::{Pair, PairFlags, Pairs};
use super::recipient::Recipient;
use crate::changes::{FEW_CLIENTS, Receivers};
use crate::collections::Map;
use crate::ids::{ActorIndex, Era, SessionIndex, Slot, Tick};
use crate::relevancy::PairStore;
use crate::schema::View;
use crate::wire::messages::{DespawnReason, Gone};

impl PairStore for Sender {
    #[inline]
    fn holds(&self, actor: ActorIndex, session: SessionIndex) -> bool {
        self.pair(actor, session).is_some()
    }

    fn holders(&self, actor: ActorIndex) -> impl Iterator<Item = SessionIndex> {
        self.shards.iter().flat_map(move |shard| {
            let pairs = shard.pairs.get(actor).into_iter().flat_map(|pairs| &pairs.list);
            let pairs = pairs.filter(|pair| !shard.has_left(pair.recipient));
            pairs.map(|pair| shard.session(pair.recipient))
        })
    }

    fn held_by(&self, session: SessionIndex) -> impl Iterator<Item = ActorIndex> {
        self.recipient(session).slots.iter().map(|(_, actor)| actor)
    }

    #[inline]
    fn gain(&mut self, actor: ActorIndex, session: SessionIndex, view: View) {
        let (shard, index) = self.shard_mut(session);
        let recipient_count = shard.recipients.len();
        let recipient = &mut shard.recipients[index];
        if shard.pairs.next_key() <= actor {
            shard.pairs.resize_with(actor.as_usize() + 1, Pairs::default);
        }
        let pairs = &mut shard.pairs[actor];
        let position = match pairs.search(index) {
            Ok(position) if pairs.list[position].view() == view => {
                // What has changed may be its priority.
                recipient.backlogs.is_out_of_date |= pairs.list[position].has(PairFlags::WAITING);
                return;
            }
            Ok(position) => {
                let pair = &mut pairs.list[position];
                pair.change_view(view);
                // It waits afresh, since it may have waited for room that it no longer needs.
                pair.set(PairFlags::WAITING, false);
                // Nothing that was sent for the old view can be built on.
                recipient.ordered.remove(&pair.slot());
                if let Some(large) = recipient.large.get_mut(&pair.slot()) {
                    large.is_current_view = false;
                }
                position
            }
            Err(position) => {
                let Some(slot) = recipient.slots.assign(actor) else {
                    recipient.is_out_of_slots = true;
                    return;
                };
                pairs.insert(position, Pair::new(index, slot, view), recipient_count);
                position
            }
        };
        shard.queues[index].wait(actor, &mut pairs.list[position]);
    }

    fn lose(&mut self, actor: ActorIndex, session: SessionIndex, tick: Tick) {
        let (shard, index) = self.shard_mut(session);
        if let Some(pair) = shard.pairs[actor].remove(index) {
            shard.recipients[index].end_pair(pair, DespawnReason::Irrelevant, tick);
        }
    }
}

impl Recipient {
    /// Frees what a pair that has been removed held. The client is told why, if it may have heard
    /// of the actor.
    #[inline]
    pub(super) fn end_pair(&mut self, pair: Pair, reason: DespawnReason, tick: Tick) {
        let slot = pair.slot();
        self.forget_records(slot);
        let gone = pair.has(PairFlags::ANNOUNCED).then_some(Gone::Slot { slot, tick, reason });
        self.slots.vacate(slot, gone);
    }

    #[inline]
    fn forget_records(&mut self, slot: Slot) {
        self.ordered.remove(&slot);
        self.large.remove(&slot);
    }
}

impl Sender {
    #[inline]
    pub(super) fn pair(&self, actor: ActorIndex, session: SessionIndex) -> Option<&Pair> {
        let (shard, recipient) = self.shard(session);
        shard.pairs.get(actor)?.get(recipient)
    }

    #[inline]
    pub(crate) fn receivers(&self, actor: ActorIndex) -> Receivers {
        let mut receivers = Receivers::default();
        for shard in &self.shards {
            let Some(pairs) = shard.pairs.get(actor) else { continue };
            receivers.count += pairs.list.len();
            if shard.has_full_link && pairs.list.len() <= FEW_CLIENTS {
                let is_full = |pair: &Pair| shard.queues[pair.recipient].share.is_full();
                receivers.has_full_link |= pairs.list.iter().any(is_full);
            }
        }
        receivers
    }

    /// Has a client told of an end that is no pair's, or of a level's loading.
    pub(crate) fn push_gone(&mut self, gone: Gone, session: SessionIndex) {
        let recipient = self.recipient_mut(session);
        // These hold no slot, so nothing else bounds them for a client that never acknowledges.
        recipient.is_out_of_slots |= recipient.slots.is_gone_backlog_full();
        recipient.slots.push_gone(gone);
    }

    /// Takes in a client's count of the `Gone` messages that it has applied, and tells `confirmed` of the
    /// newest era among them. False if it is wrong.
    pub(crate) fn acknowledge_gone(
        &mut self,
        session: SessionIndex,
        total: u64,
        confirmed: impl FnOnce(Era),
    ) -> bool {
        let mut newest = None;
        let is_right =
            self.recipient_mut(session).slots.acknowledge_gone(total, |era| newest = Some(era));
        if let Some(era) = newest {
            confirmed(era);
        }
        is_right
    }

    /// Ends the pairs of actors that have gone with their level, with no word to any client. Gives the slots
    /// that each session may have heard of, which stay in use until an unloading frees them.
    pub(crate) fn abandon_pairs(&mut self, actors: &[ActorIndex]) -> Map<SessionIndex, Vec<Slot>> {
        let mut announced = Map::<_, Vec<_>>::default();
        for shard in &mut self.shards {
            for &actor in actors {
                let pairs = shard.pairs.get_mut(actor).map(std::mem::take).unwrap_or_default();
                for pair in pairs.list {
                    let recipient = &mut shard.recipients[pair.recipient];
                    recipient.forget_records(pair.slot());
                    if pair.has(PairFlags::ANNOUNCED) && !recipient.has_left {
                        recipient.slots.abandon(pair.slot());
                        announced
                            .entry(shard.place.session(pair.recipient))
                            .or_default()
                            .push(pair.slot());
                    } else {
                        recipient.slots.vacate(pair.slot(), None);
                    }
                }
            }
        }
        announced
    }
}
