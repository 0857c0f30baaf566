//! One tick of replication.
//!
//! On the ordered channel each call follows the records that it needs, and an actor's end follows
//! its last call.

use std::time::Duration;

use super::inbound::Pending;
use super::{Server, ServerEvent};
use crate::link::Channel;
use crate::protocol::calls::Route;
use crate::send::{Notice, Seats, Tick};
use crate::wire::message::Gone;
use crate::wire::packet::Moment;
use crate::world::{Attempt, DespawnReason, Entry, Outgoing, RejectReason, Rejection};

impl Server {
    /// Ends the tick: finds what changed, and sends each client its part and its calls.
    pub fn send(&mut self, now: Duration) {
        let now = self.advance(now);
        self.interval = now - self.sent.replace(now).unwrap_or(now);
        self.tick += 1;
        self.part_with_departed();
        self.prepare_world();
        self.start_input_clocks(now);
        self.interest.freshen_revealed(&mut self.world, &self.shadows);
        self.shadows.update(&mut self.world, self.tick, |actor, error| {
            tracing::warn!(?actor, %error, "an actor cannot be sent");
            self.pending.push_back(Pending::Event(ServerEvent::Unsendable { actor, error }));
        });
        self.interest.update(&self.world, &self.shadows, &mut self.seats, self.tick);
        self.update_feed();

        let time = self.world.protocol.is_timed().then_some(self.world.time);
        let tick = Tick {
            world: &self.world,
            shadows: &self.shadows,
            interest: &self.interest,
            moment: Moment { tick: self.tick, time },
            now,
            elapsed: self.interval,
            max_queued: self.config.max_queued_bytes,
        };
        for call in &self.world.outbox.calls {
            if let Err(rejection) = send_call(&tick, &mut self.seats, call, &mut self.buffers.seats)
            {
                self.pending.push_back(Pending::Event(ServerEvent::Rejected(rejection)));
            }
        }
        for &index in &self.world.journal.ending {
            send_end(&tick, &mut self.seats, index, &mut self.buffers.seats);
        }
        self.seats.send(&tick, &mut self.notices);

        self.clear_journal();
        for (seat, notice) in std::mem::take(&mut self.notices) {
            match notice {
                Notice::Synced => self
                    .pending
                    .push_back(Pending::Event(ServerEvent::Synced(self.seats.client(seat)))),
                Notice::Overflowed(reason) => self.end_session(seat, reason),
            }
        }
    }

    fn prepare_world(&mut self) {
        let world = &mut self.world;
        for at in 0..world.journal.ending.len() {
            let index = world.journal.ending[at];
            if world.entry(index).is(Entry::DYING) {
                world.orphan_children(index);
            }
        }
        // A reliable call promises the state of its tick, whatever the actors' frequencies.
        for at in 0..world.outbox.calls.len() {
            let Outgoing { index, reliable, mentioned, .. } = world.outbox.calls[at].clone();
            if reliable || world.entry(index).id.is_level() {
                world.force(index);
                mentioned.for_each(|at| world.force(world.outbox.mentioned[at]));
            }
        }
    }

    fn clear_journal(&mut self) {
        let world = &mut self.world;
        world.outbox.clear();
        world.journal.touched.clear();
        world.journal.regrouped.clear();
        for index in world.journal.ruled.drain(..) {
            world.entries[index as usize].flags &= !Entry::RULED;
        }
        for at in 0..world.journal.ending.len() {
            let index = world.journal.ending[at];
            self.shadows.forget(world, index);
            self.interest.unlist(index);
            self.input_clocks.remove(&world.entry(index).id);
            if world.entry(index).is(Entry::DYING) {
                world.release(index);
            } else {
                world.entries[index as usize].flags = Entry::LOCAL;
                // What was relevant with it no longer is.
                let children: Vec<_> =
                    crate::collections::members(&world.children, index).collect();
                children.into_iter().for_each(|child| world.mark_ruled(child));
            }
        }
        world.journal.ending.clear();
    }
}

fn send_call(
    tick: &Tick<'_>,
    seats: &mut Seats,
    call: &Outgoing,
    recipients: &mut Vec<u32>,
) -> Result<(), Rejection> {
    let (world, entry) = (tick.world, tick.world.entry(call.index));
    let connected = |seat: &u32| seats.session(*seat).is_some_and(|session| session.link.is_some());
    recipients.clear();
    if call.route == Route::Multicast {
        recipients.extend(seats.holders(call.index).filter(connected));
    } else {
        let name = &world.protocol.actor(entry.kind).calls[usize::from(call.call)].name;
        let attempt = Attempt { actor: world.any_ref(call.index), name, client: call.owner };
        if world.rules[call.index as usize].client != call.owner {
            return Err(attempt.rejection(RejectReason::NotOwner));
        }
        let seat = call.owner.and_then(|owner| seats.seat_of(owner)).filter(connected);
        let seat = seat.filter(|seat| seats.holds(call.index, *seat));
        recipients.push(seat.ok_or_else(|| attempt.rejection(RejectReason::Unreachable))?);
    }
    // A datagram would lose the race with the actor's end.
    let ordered = call.reliable || entry.is(Entry::DYING | Entry::TORN);
    let message = &world.outbox.messages[call.message.clone()];
    for &seat in &*recipients {
        if ordered {
            for &index in [call.index].iter().chain(&world.outbox.mentioned[call.mentioned.clone()])
            {
                seats.send_in_order(tick, index, seat);
            }
        }
        match seats.session_mut(seat) {
            Some(session) if ordered => session.send(Channel::Ordered, message),
            Some(session) => session.unreliable.push(message),
            None => {}
        }
    }
    Ok(())
}

/// Sends an actor's final state and its end.
fn send_end(tick: &Tick<'_>, seats: &mut Seats, index: u32, holders: &mut Vec<u32>) {
    let entry = tick.world.entry(index);
    let torn = entry.is(Entry::TORN);
    let reason = if torn { DespawnReason::TornOff } else { DespawnReason::Destroyed };
    holders.clear();
    holders.extend(seats.holders(index));
    // From the back, so that no pair has to move.
    for &seat in holders.iter().rev() {
        if torn || entry.id.is_level() || seats.is_announced(index, seat) {
            seats.send_in_order(tick, index, seat);
        }
        seats.withdraw(index, seat, reason, tick.moment.tick);
    }
    if entry.id.is_level() {
        (0..seats.end()).for_each(|seat| seats.push_gone(seat, Gone::Level(entry.id)));
    }
}
