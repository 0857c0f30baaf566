//! Applying what the server sends, one record or call at a time.
//!
//! A packet is acknowledged only once all its records are applied or known to be out of date.
//! `messages.rs` says what each kind of message does.

use std::time::Duration;

use super::Client;
use super::ends::EndsPlace;
use crate::calls::run_local_call;
use crate::ids::AnyRef;
use crate::link::{Channel, Connection, Disconnect, DisconnectKind};
use crate::replicas::slots::Address;
use crate::replicas::{Applied, ClientEvent};
use crate::wire::Decoded;
use crate::wire::bits::BitReader;
use crate::wire::messages::{UNEXPECTED, split_call};
use crate::wire::packet::Moment;

/// After this much decoding work, a few tenths of a second, the rest waits for the next frame.
const FRAME_WORK: usize = 1 << 30;
/// Effects that have come due may take as much again, so that a flood of records cannot hold them up.
const FRAME_WORK_WITH_EFFECTS: usize = 2 * FRAME_WORK;
/// The memory that is kept for messages between frames, however large the last one was.
const KEPT_MESSAGE_BYTES: usize = 64 << 10;

/// How far the current message has been applied.
#[derive(Clone, Copy, Debug)]
pub(super) enum Reading {
    Nothing,
    Records(PacketPlace),
    Ends(EndsPlace),
    /// The calls of a datagram, from this byte on.
    Calls {
        start: usize,
        is_overtaken: bool,
    },
}

/// A place among the records of a state packet.
#[derive(Clone, Copy, Debug)]
pub(super) struct PacketPlace {
    pub(super) seq: u64,
    pub(super) moment: Moment,
    /// The bit at which the next record starts.
    pub(super) position: usize,
    /// False once a record has been [`Applied::NotKept`].
    pub(super) may_acknowledge: bool,
}

impl Client {
    /// Takes in what has arrived. Follow it with [`next_event`](Self::next_event) until `None`,
    /// which is what applies it.
    ///
    /// ```
    /// # use onrep::{link::Conditions, prelude::*, testing::Harness};
    /// # #[derive(Actor, Default)]
    /// # struct Door { #[rep] open: bool }
    /// # let protocol = Protocol::builder("game").actor::<Door>().build()?;
    /// # let mut server = Server::new(&protocol, ServerConfig::default());
    /// # let mut client = server.connect_local(ClientId::new(1));
    /// # let now = std::time::Duration::ZERO;
    /// let door = server.world_mut().spawn(Door::default())?;
    /// server.send(now);
    ///
    /// client.receive(now);
    /// assert!(!client.world().contains(door));
    /// while client.next_event().is_some() {}
    /// assert!(client.world().contains(door));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn receive(&mut self, now: Duration) {
        self.advance_time(now);
        self.world.advance_timeouts(self.now);
        self.needs_smoothing = true;
        self.replicas.work = 0;
        if !self.replicas.recorders.is_empty() {
            self.record_frame();
        }

        let Some(connection) = &mut self.connection else {
            self.end_if_expired();
            return;
        };
        connection.link.poll(self.now);
        connection.link.tap.sample(self.now);
        // Pings leave from here, where `now` is the true time. A game may give `send` the same
        // `now` after a whole frame's work.
        if connection.is_accepted
            && let Some(ping) = connection.clock.ping(self.now)
        {
            connection.link.send(Channel::Datagram, ping.write(&mut self.out));
            connection.link.flush(self.now);
        }
    }

    /// Applies what has arrived, up to the next thing that the game should hear of. At the end it
    /// moves interpolated and predicted actors to where they are drawn.
    ///
    /// ```
    /// # use onrep::{link::Conditions, prelude::*, testing::Harness};
    /// # #[derive(Actor, Default)]
    /// # struct Door { #[rep] open: bool }
    /// # let protocol = Protocol::builder("game").actor::<Door>().build()?;
    /// # let mut server = Server::new(&protocol, ServerConfig::default());
    /// # let mut client = server.connect_local(ClientId::new(1));
    /// # let now = std::time::Duration::ZERO;
    /// # server.world_mut().spawn(Door::default())?;
    /// # server.send(now);
    /// let mut sprites = std::collections::HashMap::new();
    /// client.receive(now);
    /// while let Some(event) = client.next_event() {
    ///     match event {
    ///         ClientEvent::Spawned(actor) => _ = sprites.insert(actor, "door.png"),
    ///         ClientEvent::Despawned { actor, .. } => _ = sprites.remove(&actor),
    ///         ClientEvent::Disconnected(reason) => println!("{reason}"),
    ///         _ => {}
    ///     }
    /// }
    /// assert_eq!(sprites.len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn next_event(&mut self) -> Option<ClientEvent> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Some(event);
            }
            let applied = if let Some(applied) = self.apply_first() {
                applied
            } else {
                match self.reading {
                    // Most events are these. Each is built where it is returned, since copying an event that has
                    // just been written stalls the processor.
                    Reading::Records(place) => match self.apply_next_record(place) {
                        Ok(Some(actor)) => return Some(ClientEvent::Changed(actor)),
                        Ok(None) => continue,
                        Err(fault) => Err(fault),
                    },
                    Reading::Ends(place) => self.apply_next_end(place).map(Some),
                    Reading::Calls { start, is_overtaken } => {
                        self.run_next_unreliable_call(start, is_overtaken).map(Some)
                    }
                    Reading::Nothing => self.apply_message_or_finish(),
                }
            };
            match applied {
                Ok(Some(Applied::Event(event))) => return Some(event),
                Ok(Some(Applied::Nothing | Applied::Unreadable | Applied::NotKept)) => {}
                Ok(None) => {
                    self.world.expire_timeouts();
                    return None;
                }
                Err(fault) => self.end(fault.into()),
            }
        }
    }

    /// Draws the frame once all that has arrived is applied, and then applies one effect that the
    /// drawn motion has reached.
    fn draw_frame(&mut self) -> Decoded<Option<Applied>> {
        if std::mem::take(&mut self.needs_smoothing) {
            self.replicas.smooth(&mut self.world);
        }
        if !self.protocol.schema().has_action_types() {
            return Ok(None);
        }
        let drawn = self.world.drawn_at().unwrap_or(Duration::MAX);
        let has_time = self.replicas.work <= FRAME_WORK_WITH_EFFECTS;
        let applied = if has_time { self.apply_due(drawn)? } else { None };
        match applied {
            Some(_) => self.has_shown_effects = true,
            None if std::mem::take(&mut self.has_shown_effects) => {
                self.replicas.follow_parents(&mut self.world)
            }
            None => {}
        }
        Ok(applied)
    }

    fn apply_due(&mut self, drawn: Duration) -> Decoded<Option<Applied>> {
        let due = self.replicas.next_due(&self.protocol, &mut self.world, drawn)?;
        due.map(|due| self.finish_due(due)).transpose()
    }

    /// Does one thing that goes before any more is read, if there is one. Its result is `None` if nothing
    /// more is to be applied in this frame.
    ///
    /// What the last thing set off comes first, so that the game sees effects next to their causes.
    #[inline(always)]
    pub(super) fn apply_first(&mut self) -> Option<Decoded<Option<Applied>>> {
        if let Some(delivered) = run_local_call(&mut self.world) {
            return Some(Ok(Some(self.report_call(delivered))));
        }
        if self.replicas.work > FRAME_WORK {
            return Some(self.draw_frame());
        }
        if let Some(due) = self.replicas.next_urgent(&self.protocol, &mut self.world).transpose() {
            return Some(due.and_then(|due| self.finish_due(due)).map(Some));
        }
        let applied = self.replicas.follow_up(&self.protocol, &mut self.world).transpose()?;
        Some(applied.map(Some))
    }

    /// Starts the next message, or with none left does one thing that ends the frame.
    pub(super) fn apply_message_or_finish(&mut self) -> Decoded<Option<Applied>> {
        let applied = self.apply_next_message()?;
        match applied.or_else(|| self.replicas.finish_frame(&self.protocol, &mut self.world)) {
            None => self.draw_frame(),
            applied => Ok(applied),
        }
    }

    /// Gives the actor that the record has changed. Any other event is queued.
    #[inline]
    fn apply_next_record(&mut self, place: PacketPlace) -> Decoded<Option<AnyRef>> {
        let session = self.session.as_mut().ok_or(UNEXPECTED)?;
        let connection = self.connection.as_mut().ok_or(UNEXPECTED)?;
        let mut reader = BitReader::new(&self.message);
        reader.position = place.position;
        self.reading = Reading::Nothing;

        let Some(slot) = connection.cursor.next(&mut reader)? else {
            if place.may_acknowledge {
                connection.acks.note_applied(place.seq);
            }
            connection.link.tap.note_applied(place.seq);
            return Ok(None);
        };
        let address = Address { slot, moment: place.moment };
        let applied = session.slots.apply(
            &self.protocol,
            &mut self.world,
            &mut self.replicas,
            address,
            &mut reader,
        );
        let (changed, is_kept) = match applied {
            Ok(Applied::Event(ClientEvent::Changed(actor))) => (Some(actor), true),
            Ok(Applied::Event(event)) => {
                self.events.push_back(event);
                (None, true)
            }
            Ok(Applied::Nothing) => (None, true),
            Ok(Applied::NotKept) => (None, false),
            // A packet that cannot be read to its end is not acknowledged, so it counts as lost, and
            // the server sends what it held again.
            Ok(Applied::Unreadable) => return Ok(None),
            Err(fault) => return Err(fault),
        };
        let may_acknowledge = place.may_acknowledge && is_kept;
        self.reading =
            Reading::Records(PacketPlace { position: reader.position, may_acknowledge, ..place });
        Ok(changed)
    }

    fn run_next_unreliable_call(&mut self, start: usize, is_overtaken: bool) -> Decoded<Applied> {
        let (call, rest) = split_call(&self.message[start..])?;
        let end = self.message.len() - rest.len();
        let call = end - call.len()..end;
        self.reading = if rest.is_empty() {
            Reading::Nothing
        } else {
            Reading::Calls { start: end, is_overtaken }
        };
        self.run_call(call, is_overtaken)
    }

    fn apply_next_message(&mut self) -> Decoded<Option<Applied>> {
        let Some(connection) = &mut self.connection else { return Ok(None) };
        if let Some(arrival) = connection.next_message(&mut self.message)? {
            self.needs_smoothing = true;
            return self.apply_message(arrival).map(Some);
        }
        let closed = connection.link.closed();
        if closed.is_some() || connection.redirect.is_some() {
            // A server's last calls come before its reason or its redirect.
            if let Some(applied) = self.apply_due(Duration::MAX)? {
                return Ok(Some(applied));
            }
            if let Some(redirect) = self.connection.as_mut().and_then(|it| it.redirect.take()) {
                self.follow(redirect);
            } else if let Some(reason) = closed {
                self.lose_connection(reason);
            }
            return Ok(Some(Applied::Nothing));
        }
        // Only now, with all that has arrived read, so that a stall of our own is no timeout.
        if connection.login.is_longer_than(self.config.login_timeout) {
            let text = "the server is not responding to logins; try again later";
            self.lose_connection(Disconnect::new(DisconnectKind::TimedOut, text));
            return Ok(Some(Applied::Nothing));
        }
        self.message.clear();
        self.message.shrink_to(KEPT_MESSAGE_BYTES);
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use onrep_derive::Actor;

    use super::*;
    use crate::testing::Harness;
    use crate::world::Protocol;

    #[derive(Actor, Default)]
    #[actor(with_motion)]
    struct Lamp {
        #[rep]
        is_lit: bool,
    }

    #[test]
    fn effects_wait_for_the_next_frame_once_this_one_has_done_its_work() {
        let mut net = Harness::new(&Protocol::builder("lamps").actor::<Lamp>().build().unwrap());
        let player = net.add_host();
        let lamp = net.world().spawn(Lamp::default()).unwrap();
        net.run_until_synced();
        net.world()[lamp].is_lit = true;
        net.run_until(|net| net.client(player).received(lamp).unwrap().is_lit);

        let later = net.now() + Duration::from_secs(1);
        let client = net.client(player);
        for (work, is_shown) in [(FRAME_WORK_WITH_EFFECTS + 1, false), (FRAME_WORK + 1, true)] {
            client.receive(later);
            client.replicas.work = work;
            while client.next_event().is_some() {}
            assert_eq!(client.world()[lamp].is_lit, is_shown);
        }
    }
}
