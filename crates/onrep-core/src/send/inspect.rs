//! How far a client's actors have come, for statistics, explanations and tests. It writes nothing.

use std::time::Duration;

use super::Sender;
use super::pair::{Pair, PairFlags};
use super::recipient::SyncState;
use super::shard::Shard;
use crate::changes::Shadows;
use crate::ids::{ActorIndex, SessionIndex, Slot, Tick};
use crate::schema::View;
use crate::world::World;

/// What a client is known to have of an actor, and what is being done about the rest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PairState {
    pub(crate) view: View,
    /// The tick of the newest version that it has acknowledged.
    pub(crate) base: Option<Tick>,
    /// The last tick had no room for it.
    pub(crate) is_starved: bool,
    /// A record of it is waiting or on its way. With none, the client has all of it.
    pub(crate) is_pending: bool,
}

/// What a client's acknowledgements have shown of its link.
pub(crate) struct PacketStats {
    pub(crate) round_trip: Option<Duration>,
    pub(crate) arrived: u64,
    pub(crate) lost: u64,
}

impl Sender {
    pub(crate) fn packet_stats(&self, session: SessionIndex) -> PacketStats {
        let flight = &self.recipient(session).flight;
        PacketStats { round_trip: flight.round_trip, arrived: flight.arrived, lost: flight.lost }
    }

    /// Whether a client has acknowledged all that it should have.
    pub(crate) fn is_settled(&self, session: SessionIndex) -> bool {
        let (shard, index) = self.shard(session);
        let recipient = &shard.recipients[index];
        matches!(recipient.sync, SyncState::Done)
            && recipient.flight.slots().is_empty()
            && recipient.large.is_empty()
            && shard.queues[index].waiting.is_empty()
    }

    /// A copy of a pair, with its base brought up to date. `tick` is the last that was sent.
    fn current_pair(&self, actor: ActorIndex, session: SessionIndex, tick: Tick) -> Option<Pair> {
        let mut pair = *self.pair(actor, session)?;
        pair.advance_base(self.recipient(session).flight.resolved(tick + 1).low_bits());
        Some(pair)
    }

    /// The slots that the last tick turned away. What a loss has added since has yet to be tried.
    fn refused_slots(&self, session: SessionIndex) -> impl Iterator<Item = Slot> {
        let (shard, index) = self.shard(session);
        let is_constrained = shard.recipients[index].is_constrained;
        let waiting = shard.queues[index].waiting.iter();
        waiting
            .filter(move |waiting| is_constrained || waiting.is_large)
            .map(|waiting| waiting.slot)
    }

    /// `None` if the client does not get the actor.
    pub(crate) fn pair_state(
        &self,
        actor: ActorIndex,
        session: SessionIndex,
        tick: Tick,
    ) -> Option<PairState> {
        let pair = self.current_pair(actor, session, tick)?;
        let slot = pair.slot();
        Some(PairState {
            view: pair.view(),
            base: pair.base(tick),
            is_starved: waits_for_room(pair) && self.refused_slots(session).any(|it| it == slot),
            is_pending: !pair.is_quiet() || self.recipient(session).flight.slots().contains(&slot),
        })
    }

    /// How many actors have a change that the last tick had no room for.
    pub(crate) fn starved_count(
        &self,
        session: SessionIndex,
        shadows: &Shadows,
        tick: Tick,
    ) -> usize {
        let slots = &self.recipient(session).slots;
        let mut actors: Vec<_> =
            self.refused_slots(session).filter_map(|slot| slots.actor(slot)).collect();
        actors.sort_unstable();
        actors.dedup();
        let is_starved = |actor: &ActorIndex| {
            let Some(pair) = self.current_pair(*actor, session, tick) else { return false };
            waits_for_room(pair) && pair.base(tick) < Some(shadows.status(*actor).last_change)
        };
        actors.into_iter().filter(is_starved).count()
    }

    /// About how many pairs there are.
    pub(crate) fn slot_count(&self) -> usize {
        let recipients = self.shards.iter().flat_map(|shard| &shard.recipients);
        recipients.map(|recipient| recipient.slots.len()).sum()
    }

    /// Panics if pairs, slots and queues disagree.
    pub(crate) fn check_invariants(&self, world: &World) {
        for shard in &self.shards {
            shard.check_pairs(world);
        }
    }
}

/// Whether it waits for its turn, and not for the receipt of a large record.
fn waits_for_room(pair: Pair) -> bool {
    pair.has(PairFlags::WAITING) && !pair.has(PairFlags::AWAITS_RECEIPT)
}

impl Shard {
    fn check_pairs(&self, world: &World) {
        let mut slots_in_use = 0;
        for ((index, recipient), queue) in self.recipients.iter_enumerated().zip(&self.queues) {
            recipient.slots.check_invariants();
            assert!(queue.records.is_empty(), "a queued record was never sent");
            let mut is_listed = vec![false; recipient.slots.len()];
            for waiting in &queue.waiting {
                is_listed[waiting.slot.as_usize()] = true;
            }
            let mut awaited_receipts = 0;
            for (slot, actor) in recipient.slots.iter() {
                slots_in_use += 1;
                let entry = world.entry(actor);
                assert!(
                    entry.is_alive() && !entry.is_local(),
                    "{actor:?} has a pair after its end"
                );
                let pair = self.pairs[actor].get(index).expect("a slot has no pair");
                assert_eq!(pair.slot(), slot, "a pair has another's slot");
                let is_waiting = pair.has(PairFlags::WAITING);
                assert!(!is_waiting || is_listed[slot.as_usize()], "a pair waits in no queue");
                awaited_receipts += usize::from(pair.has(PairFlags::AWAITS_RECEIPT));
            }
            assert_eq!(awaited_receipts, recipient.large.len(), "a large record has no pair");
        }
        let pair_count: usize = self.pairs.iter().map(|pairs| pairs.list.len()).sum();
        assert_eq!(pair_count, slots_in_use, "a pair has no slot");
    }
}
