//! How far a client's actors have come, for statistics, explanations and tests. It writes nothing.

use std::cell::OnceCell;
use std::time::Duration;

use super::Sender;
use super::calendar::Booking;
use super::pair::{Pair, PairFlags};
use super::recipient::SyncState;
use super::shard::Shard;
use crate::changes::Shadows;
use crate::collections::Set;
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

/// The slots in one client's unresolved packets, gathered when first needed. It is good for one pass.
#[derive(Default)]
pub(crate) struct InFlight(OnceCell<Set<Slot>>);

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
            && recipient.backlogs.is_empty()
            && shard.queues[index].new_count() == 0
            && shard.queues[index].share.booked_count() == 0
    }

    /// A copy of a pair, with its base brought up to date. `tick` is the last that was sent.
    fn current_pair(&self, actor: ActorIndex, session: SessionIndex, tick: Tick) -> Option<Pair> {
        let mut pair = *self.pair(actor, session)?;
        pair.advance_base(self.recipient(session).flight.resolved(tick + 1).low_bits());
        Some(pair)
    }

    /// Whether the last tick turned it away. What a loss has added since has yet to be tried.
    fn is_refused(&self, actor: ActorIndex, session: SessionIndex) -> bool {
        let (shard, recipient) = self.shard(session);
        shard.calendar.contains(Booking { actor, recipient })
            || shard.recipients[recipient].backlogs.actors().any(|it| it == actor)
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
            is_starved: waits_for_room(pair) && self.is_refused(actor, session),
            is_pending: (!pair.is_quiet() && !pair.is_in_step())
                || pair.has(PairFlags::AWAITS_RECEIPT)
                || self.recipient(session).flight.slots().contains(&slot),
        })
    }

    /// How a client sees an actor, if it gets it.
    pub(crate) fn view(&self, actor: ActorIndex, session: SessionIndex) -> Option<View> {
        Some(self.pair(actor, session)?.view())
    }

    /// Whether a client has an actor as of `needed`, or does not get it. The tick `now` is being sent.
    pub(crate) fn has_arrived(
        &self,
        actor: ActorIndex,
        session: SessionIndex,
        needed: Tick,
        now: Tick,
        in_flight: &InFlight,
    ) -> bool {
        let Some(pair) = self.current_pair(actor, session, now - 1) else { return true };
        // A base can stay behind a change that has arrived, but then nothing of the pair is on its way.
        // Its window does not show that alone, since a send that it cannot hold goes unnoted.
        let is_at_rest = || {
            let slots = || self.recipient(session).flight.slots().iter().copied().collect();
            needed < now
                && pair.is_quiet()
                && !in_flight.0.get_or_init(slots).contains(&pair.slot())
        };
        pair.base(now).is_some_and(|base| base >= needed || is_at_rest())
    }

    /// How many actors have a change that the last tick had no room for.
    pub(crate) fn starved_count(
        &self,
        session: SessionIndex,
        shadows: &Shadows,
        tick: Tick,
    ) -> usize {
        let (shard, index) = self.shard(session);
        let mut actors: Vec<_> = shard.recipients[index].backlogs.actors().collect();
        actors.sort_unstable();
        actors.dedup();
        let is_starved = |actor: &ActorIndex| {
            let Some(pair) = self.current_pair(*actor, session, tick) else { return false };
            waits_for_room(pair) && pair.base(tick) < Some(shadows.status(*actor).last_change)
        };
        actors.into_iter().filter(is_starved).count() + shard.queues[index].share.booked_count()
    }

    /// The ticks by which a client's most delayed change is late at least, once `tick` is sent.
    ///
    /// It looks at no pair, so its cost does not grow with what waits. The price is that an actor
    /// that ended while it waited counts until its turn comes.
    pub(crate) fn staleness(&self, session: SessionIndex, tick: Tick) -> u32 {
        let (shard, index) = self.shard(session);
        let backlogs = &shard.recipients[index].backlogs;
        let waiting = [&backlogs.updates, &backlogs.spawns, &backlogs.large];
        let waiting = waiting.into_iter().filter(|backlog| !backlog.is_empty());
        // What still waits goes in the next tick at the earliest.
        let waited = waiting.map(|backlog| backlog.longest_wait(tick + 1)).max().unwrap_or(0);
        waited.max(shard.queues[index].share.longest_booking(tick))
    }

    /// About how many pairs there are.
    pub(crate) fn slot_count(&self) -> usize {
        let recipients = self.shards.iter().flat_map(|shard| &shard.recipients);
        recipients.map(|recipient| recipient.slots.len()).sum()
    }

    /// How many actors the clients see on average, unless none has been through a tick.
    pub(crate) fn mean_pairs(&self) -> Option<usize> {
        let mut clients = 0;
        let mut pairs = 0;
        for recipient in self.shards.iter().flat_map(|shard| &shard.recipients) {
            if !recipient.has_left && !matches!(recipient.sync, SyncState::Starting) {
                clients += 1;
                pairs += recipient.slots.in_use();
            }
        }
        pairs.checked_div(clients)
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
        let booked: Set<_> = self.calendar.iter().map(|it| (it.actor, it.recipient)).collect();
        let mut slots_in_use = 0;
        for ((index, recipient), queue) in self.recipients.iter_enumerated().zip(&self.queues) {
            if recipient.has_left {
                slots_in_use += recipient.slots.in_use();
                continue;
            }
            recipient.slots.check_invariants();
            assert!(queue.records.is_empty(), "a queued record was never sent");
            assert!(recipient.final_records.is_empty(), "a final record was never sent");
            let listed: Set<_> = recipient.backlogs.actors().chain(queue.new_actors()).collect();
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
                let is_listed = || listed.contains(&actor) || booked.contains(&(actor, index));
                assert!(!is_waiting || is_listed(), "a pair waits in no queue");
                assert!(!is_waiting || !pair.is_in_step(), "a pair that waits is in step");
                awaited_receipts += usize::from(pair.has(PairFlags::AWAITS_RECEIPT));
            }
            assert_eq!(awaited_receipts, recipient.large.len(), "a large record has no pair");
        }
        let pair_count: usize = self.pairs.iter().map(|pairs| pairs.list.len()).sum();
        assert_eq!(pair_count, slots_in_use, "a pair has no slot");
    }
}
