//! Choosing this tick's records.
//!
//! While a client has room, changes go straight to its list. Once it runs out, they wait, and go in
//! order of urgency times waiting time. A waiting pair holds no bytes, so what goes out is current.

use std::time::Duration;

use super::pair::{Pair, SWEEP_TICKS};
use super::session::{Peak, Session, Sync};
use super::{Notice, Shard, Tick, trim};
use crate::link::{Channel, Disconnect, DisconnectKind, MAX_DATAGRAM};
use crate::wire::Fault;
use crate::wire::message::Kind;

/// Large records wait while this much reliable data does.
const MAX_BULK_BACKLOG: usize = 1 << 20;
/// With this many bits of room for each waiting pair, ranking them is not worth its time.
const AMPLE_BITS: i64 = 2048;
/// How often the memory of a burst is given back.
const TRIM_TICKS: u64 = 16;
/// Room is judged over one tick, taken to be within these bounds.
const HORIZON: (Duration, Duration) = (Duration::from_millis(4), Duration::from_millis(250));
const NEEDS_STREAM: f32 = -1.0;

impl Shard {
    pub(super) fn send(&mut self, tick: &Tick<'_>) {
        self.open_lanes(tick);
        self.offer_changes(tick);
        for lane in 0..self.sessions.len() {
            if self.sessions[lane].is_some() {
                self.offer_waiting(tick, lane as u16);
                self.write_packets(tick, lane);
                self.finish(tick, lane as u16);
            }
        }
        self.peak =
            (self.peak.0.max(self.cache.len()), self.peak.1.max(self.cache.arena.len() / 8));
        self.cache.clear();
        self.bodies.clear();
        if tick.moment.tick.is_multiple_of(TRIM_TICKS) {
            self.trim();
        }
        if tick.moment.tick.is_multiple_of(SWEEP_TICKS) {
            for pair in self.pairs.iter_mut().flat_map(|pairs| &mut pairs.list) {
                pair.sweep(self.lanes[usize::from(pair.lane)].resolved, tick.moment.tick);
            }
        }
    }

    fn open_lanes(&mut self, tick: &Tick<'_>) {
        let horizon = tick.elapsed.clamp(HORIZON.0, HORIZON.1);
        for (session, lane) in self.sessions.iter_mut().zip(&mut self.lanes) {
            let Some(session) = session else { continue };
            let room = session.link.as_ref().map_or(0, |link| link.room(horizon));
            let room = room.min(session.flight.room_in_packets() * MAX_DATAGRAM);
            session.allowance = session.budget.earn(tick.elapsed.min(HORIZON.1 * 4)).min(room);
            let bits = session.state_bits();
            session.constrained |= bits < lane.waiting.len() as i64 * AMPLE_BITS;
            lane.direct = if session.constrained { 0 } else { bits };
            lane.resolved = session.flight.resolved(tick.moment.tick) as u32;
        }
    }

    fn offer_waiting(&mut self, tick: &Tick<'_>, at: u16) {
        let seat = self.seat(at);
        let Self { sessions, lanes, pairs, cache, out, .. } = self;
        let (Some(session), lane) = (&mut sessions[usize::from(at)], &mut lanes[usize::from(at)])
        else {
            return;
        };
        let mut room = if session.constrained { session.state_bits() } else { lane.direct };
        let ranked = std::mem::take(&mut session.constrained)
            || room < lane.waiting.len() as i64 * AMPLE_BITS;
        if lane.waiting.is_empty() {
            return;
        }
        session.peak.waiting = session.peak.waiting.max(lane.waiting.len());
        if lane.waiting.len() > 2 * session.slots.len() + 64 {
            // Actors that came and went while nothing could be sent have left stale entries.
            lane.waiting.sort_unstable_by_key(|waiting| (waiting.slot, waiting.since));
            lane.waiting.dedup_by_key(|waiting| waiting.slot);
        }
        let Some(queued) = session.link.as_ref().map(|link| link.queued()).filter(|_| room > 0)
        else {
            return session.constrained = true;
        };
        let now = tick.moment.tick;
        if ranked {
            for waiting in &mut lane.waiting {
                let urgency = session
                    .slots
                    .actor(waiting.slot)
                    .map_or(f32::MAX, |actor| tick.interest.urgency(tick.world, actor, seat));
                let waited = (now as u32).wrapping_sub(waiting.since) as f32;
                waiting.score = (urgency * (waited + 1.0)).copysign(waiting.score);
            }
            let first = |a: &super::session::Waiting, b: &super::session::Waiting| {
                b.score.abs().total_cmp(&a.score.abs()).then(a.slot.cmp(&b.slot))
            };
            // No record is shorter than a byte and a half, so only this many can go.
            let most = (room as usize / 12 + 1).min(lane.waiting.len() - 1);
            lane.waiting.select_nth_unstable_by(most, first);
            lane.waiting[..most].sort_unstable_by(first);
        }
        let mut bulk = MAX_BULK_BACKLOG.saturating_sub(queued).min(session.budget.bulk_room());
        lane.waiting.retain_mut(|waiting| {
            if session.constrained {
                return true;
            }
            let Some(actor) = session.slots.actor(waiting.slot) else { return false };
            let pairs = &mut pairs[actor as usize];
            let Some(place) =
                pairs.search(at).ok().filter(|place| pairs.list[*place].is(Pair::WAITING))
            else {
                return false;
            };
            if waiting.score.is_sign_negative() && bulk == 0 {
                return true;
            }
            pairs.list[place].settle(lane.resolved);
            let streaming = pairs.list[place].is(Pair::STREAMING);
            let found = if streaming { None } else { cache.for_pair(tick, actor, pairs, place) };
            let pair = &mut pairs.list[place];
            match found {
                Some(found) if found.is_large() && bulk == 0 => {
                    waiting.score = NEEDS_STREAM;
                    return true;
                }
                Some(found) if found.is_large() => {
                    bulk = bulk.saturating_sub(found.bits as usize / 8);
                    session.send_record(Channel::Unordered, tick, pair, (cache, found), out);
                }
                // The last record may overdraw, or a thin link would never pass a long one.
                Some(_) if room <= 0 => {
                    session.constrained = true;
                    return true;
                }
                Some(found) => {
                    room -= found.cost();
                    lane.records.push(u64::from(waiting.slot) << 32 | u64::from(found.record));
                    pair.note_sent(now as u32);
                }
                None => {}
            }
            pair.set(Pair::WAITING, false);
            false
        });
    }

    /// Sends what follows the state, and flushes.
    fn finish(&mut self, tick: &Tick<'_>, at: u16) {
        let (seat, synced) = (self.seat(at), self.advance_sync(tick, at));
        let Self { sessions, out, notices, .. } = self;
        let Some(session) = &mut sessions[usize::from(at)] else { return };
        if session.link.is_none() {
            return;
        }
        while let Some(gone) = session.slots.next_unsent() {
            gone.write(out);
            session.send(Channel::Ordered, out.bytes());
        }
        if synced {
            session.send(Channel::Ordered, Kind::Synced.begin(out).bytes());
            notices.push((seat, Notice::Synced));
        }
        let Some(link) = &mut session.link else { return };
        if session.unreliable.len() > 0 {
            let room = session.allowance.max(session.unreliable.len().min(session.reserved));
            let sent = session.unreliable.send(&mut **link, out, room);
            session.budget.spend(sent);
            session.bytes_sent += sent as u64;
        }
        if !session.streams.is_idle() {
            let sent = session.streams.send(&mut **link, out, session.budget.bulk_room());
            session.budget.borrow(sent);
            session.bytes_sent += sent as u64;
        }
        link.flush(tick.now);
        if link.queued() > tick.max_queued {
            notices.push((seat, Notice::Overflowed(Disconnect::new(
                DisconnectKind::LimitExceeded,
                "reliable data is not being read as fast as it is sent; send less, or raise `ServerConfig::max_queued_bytes`",
            ))));
        } else if session.out_of_slots {
            notices
                .push((seat, Notice::Overflowed(Fault::Limit("4,194,304 visible actors").into())));
        }
    }

    /// True once, when all that the client could see at its first tick has arrived.
    #[inline]
    fn advance_sync(&mut self, tick: &Tick<'_>, at: u16) -> bool {
        let Some(session) =
            self.sessions[usize::from(at)].as_mut().filter(|session| session.link.is_some())
        else {
            return false;
        };
        let (mut below, start) = match session.sync {
            Sync::Done => return false,
            Sync::Starting => (session.slots.len() as u32, tick.moment.tick),
            Sync::Below(below, start) => (below, start),
        };
        while let Some(slot) = below.checked_sub(1) {
            if let Some(actor) = session.slots.actor(slot)
                && let Some(pair) = self.pairs[actor as usize].get_mut(at)
            {
                pair.settle(self.lanes[usize::from(at)].resolved);
                // After a resume, a base from before it will do only if there was nothing to send.
                let base = pair.base(tick.moment.tick);
                if base.is_none_or(|base| base < start && !pair.is_quiet()) {
                    break;
                }
            }
            below = slot;
        }
        session.sync = if below == 0 { Sync::Done } else { Sync::Below(below, start) };
        below == 0
    }

    fn trim(&mut self) {
        let (records, bytes) = std::mem::take(&mut self.peak);
        self.cache.trim(records, bytes);
        trim(&mut self.merging, records);
        trim(&mut self.slots, records);
        if self.out.capacity() > 2 * bytes + (64 << 10) {
            self.out = Default::default();
        }
        for (session, lane) in self.sessions.iter_mut().zip(&mut self.lanes) {
            let Some(session) = session else { continue };
            let Peak { records, waiting, in_flight } = std::mem::take(&mut session.peak);
            trim(&mut lane.records, records);
            trim(&mut lane.waiting, waiting);
            if session.flight.slots.capacity() > 4 * in_flight + 1024 {
                session.flight.slots.shrink_to(2 * in_flight);
            }
        }
    }
}

impl Session {
    /// The bits that records may take, after up to half is set aside for unreliable calls.
    #[inline]
    fn state_bits(&mut self) -> i64 {
        self.reserved = self.allowance / 2;
        ((self.allowance - self.unreliable.len().min(self.reserved)) * 8) as i64
    }
}
