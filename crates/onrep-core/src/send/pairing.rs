//! Making, changing and ending pairs, and sending records outside the packets.
//!
//! A pair whose client may lack a change is waiting, streaming, or has a record in flight.

use std::time::Duration;

use super::cache::{Cache, Found};
use super::flight::Flight;
use super::pair::{Pair, Pairs};
use super::session::{Session, Sync};
use super::{Seats, Shard, Tick};
use crate::link::{Channel, Connection};
use crate::schema::View;
use crate::wire::bits::BitWriter;
use crate::wire::message::{Gone, Kind};
use crate::world::DespawnReason;

impl Session {
    /// Sends one record as a message of its own. A large one blocks its pair until its receipt.
    pub(super) fn send_record(
        &mut self,
        channel: Channel,
        tick: &Tick<'_>,
        pair: &mut Pair,
        (cache, found): (&mut Cache, Found),
        out: &mut BitWriter,
    ) {
        tick.moment.write(Kind::Record.begin(out));
        out.count(pair.slot().into());
        out.flag(found.is_large());
        cache.write_alone(out, found);
        self.send(channel, out.bytes());
        pair.set(Pair::ANNOUNCED, true);
        if found.is_large() {
            pair.set(Pair::STREAMING, true);
            self.streaming.insert(pair.slot(), (tick.moment.tick, true));
        }
    }
}

impl Seats {
    #[inline]
    pub(crate) fn holds(&self, actor: u32, seat: u32) -> bool {
        let (shard, lane) = self.split(seat);
        self.shards[shard].pairs.get(actor as usize).is_some_and(|pairs| pairs.search(lane).is_ok())
    }

    /// The seats that have an actor.
    pub(crate) fn holders(&self, actor: u32) -> impl Iterator<Item = u32> {
        self.shards.iter().flat_map(move |shard| {
            let pairs = shard.pairs.get(actor as usize).into_iter().flat_map(|pairs| &pairs.list);
            pairs.map(|pair| shard.seat(pair.lane))
        })
    }

    /// Whether a client may have heard of an actor that it holds.
    pub(crate) fn is_announced(&mut self, actor: u32, seat: u32) -> bool {
        let (shard, lane) = self.shard_mut(seat);
        shard.pairs[actor as usize].get_mut(lane).is_some_and(|pair| pair.is(Pair::ANNOUNCED))
    }

    /// Gives a client an actor, or a new view of it.
    #[inline]
    pub(crate) fn show(&mut self, actor: u32, seat: u32, view: View, tick: u64) {
        let (shard, lane) = self.shard_mut(seat);
        let Some(session) = &mut shard.sessions[usize::from(lane)] else { return };
        if shard.pairs.len() <= actor as usize {
            shard.pairs.resize_with(actor as usize + 1, Pairs::default);
        }
        let pairs = &mut shard.pairs[actor as usize];
        let at = match pairs.search(lane) {
            Ok(at) if pairs.list[at].view() == view => return,
            Ok(at) => {
                let pair = &mut pairs.list[at];
                pair.change_view(view);
                session.ordered.remove(&pair.slot());
                session.streaming.entry(pair.slot()).and_modify(|streaming| streaming.1 = false);
                at
            }
            Err(at) => {
                let Some(slot) = session.slots.take(actor) else {
                    return session.out_of_slots = true;
                };
                pairs.insert(at, Pair::new(lane, slot, view));
                at
            }
        };
        shard.lanes[usize::from(lane)].wait(&mut pairs.list[at], tick);
    }

    /// Takes an actor from a client.
    pub(crate) fn withdraw(&mut self, actor: u32, seat: u32, reason: DespawnReason, tick: u64) {
        let (shard, lane) = self.shard_mut(seat);
        if let Some(session) = &mut shard.sessions[usize::from(lane)]
            && let Some(pair) = shard.pairs[actor as usize].remove(lane)
        {
            let slot = pair.slot();
            session.ordered.remove(&slot);
            session.streaming.remove(&slot);
            session.slots.vacate(
                slot,
                pair.is(Pair::ANNOUNCED).then_some(Gone::Slot { slot, tick, reason }),
            );
        }
    }

    pub(crate) fn push_gone(&mut self, seat: u32, gone: Gone) {
        if let Some(session) = self.session_mut(seat) {
            session.slots.push_gone(gone);
        }
    }

    /// Puts on the ordered channel whatever a client may lack of an actor, so that what follows
    /// there need not wait for it.
    pub(crate) fn send_in_order(&mut self, tick: &Tick<'_>, actor: u32, seat: u32) {
        let (Shard { sessions, pairs, cache, out, .. }, lane) = self.shard_mut(seat);
        let session = sessions[usize::from(lane)].as_mut().filter(|session| session.link.is_some());
        let (Some(session), Some(pairs)) = (session, pairs.get_mut(actor as usize)) else { return };
        let Ok(at) = pairs.search(lane) else { return };
        let (pair, now) = (&mut pairs.list[at], tick.moment.tick);
        pair.settle(session.flight.resolved(now) as u32);
        let base = pair.base(now).max(session.ordered.get(&pair.slot()).copied());
        if let Some(found) = cache.get(tick, actor, &mut pairs.cached, pair.view(), base) {
            session.ordered.insert(pair.slot(), now);
            session.send_record(Channel::Ordered, tick, pair, (cache, found), out);
        }
    }

    /// Takes in the receipt for a large record.
    pub(crate) fn receipt(&mut self, seat: u32, slot: u32, sent: u64, tick: u64) {
        let (shard, lane) = self.shard_mut(seat);
        if let Some(session) = &mut shard.sessions[usize::from(lane)]
            && let Some(&(_, valid)) =
                session.streaming.get(&slot).filter(|streaming| streaming.0 == sent)
            && let Some(pair) = session
                .slots
                .actor(slot)
                .and_then(|actor| shard.pairs[actor as usize].get_mut(lane))
        {
            session.streaming.remove(&slot);
            pair.set(Pair::STREAMING, false);
            if valid {
                pair.rebase(Some(sent));
            }
            shard.lanes[usize::from(lane)].wait(pair, tick);
        }
    }

    /// Queues again what a client's acknowledgements, or their absence, show to be lost.
    #[inline]
    pub(crate) fn detect_losses(
        &mut self,
        seat: u32,
        now: Duration,
        interval: Duration,
        tick: u64,
    ) {
        let (Shard { sessions, pairs, lanes, .. }, lane) = self.shard_mut(seat);
        let Some(Session { flight, slots, .. }) = &mut sessions[usize::from(lane)] else { return };
        flight.resolve(now, interval, |sent, slot| {
            if let Some(pair) =
                slots.actor(slot).and_then(|actor| pairs[actor as usize].get_mut(lane))
                && pair.note_lost(sent as u32)
            {
                lanes[usize::from(lane)].wait(pair, tick);
            }
        });
    }

    /// Gives a session a connection. Whatever was in flight on an earlier one counts as lost.
    pub(crate) fn attach(&mut self, seat: u32, link: Box<dyn Connection>, tick: u64) {
        let (Shard { sessions, pairs, lanes, .. }, lane) = self.shard_mut(seat);
        let Some(session) = &mut sessions[usize::from(lane)] else { return };
        let resolved = session.flight.resolved(tick + 1) as u32;
        lanes[usize::from(lane)].waiting.clear();
        for (_, actor) in session.slots.iter() {
            if let Some(pair) = pairs[actor as usize].get_mut(lane) {
                pair.settle(resolved);
                pair.rebase(pair.base(tick));
                pair.set(Pair::STREAMING | Pair::WAITING, false);
                lanes[usize::from(lane)].wait(pair, tick);
            }
        }
        session.flight = Flight::new(session.flight.next_seq(), tick);
        session.ordered.clear();
        session.streaming.clear();
        session.slots.resend_gone();
        (session.link, session.expires, session.sync) = (Some(link), None, Sync::Starting);
    }
}

impl Shard {
    #[inline]
    pub(super) fn seat(&self, lane: u16) -> u32 {
        u32::from(lane) * self.place.1 + self.place.0
    }
}
