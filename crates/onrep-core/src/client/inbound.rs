//! What the server sends.
//!
//! A packet is acknowledged only once all its records are applied or known to be out of date.

use std::time::Duration;

use super::Client;
use crate::calls::{Delivered, RejectReason, run_local_call, run_received_call};
use crate::link::{Arrival, Channel, Connection, Disconnect, DisconnectKind};
use crate::replicas::ClientEvent;
use crate::replicas::slots::Applied;
use crate::wire::bits::{BitReader, Shape};
use crate::wire::messages::{
    Gone, Kind, Pong, Receipt, RecordHeader, UNEXPECTED, UnreliableCalls, Welcome, split_call,
};
use crate::wire::packet::{Moment, SHORT_REACH, read_header};
use crate::wire::{Decoded, Fault};

/// What may overtake the `Welcome`, beyond one message of the largest size.
const MAX_EARLY: usize = 32 << 20;

/// After this much decoding work, a few tenths of a second, the rest waits for the next frame.
const FRAME_WORK: usize = 1 << 30;

/// How far the current message has been applied.
#[derive(Clone, Copy, Debug)]
pub(super) enum Reading {
    Nothing,
    /// The bit at which the next record starts.
    Records {
        at: usize,
        seq: u64,
        moment: Moment,
    },
    /// The bytes of calls that are left.
    Calls(usize),
}

impl Client {
    /// Takes in what has arrived. Follow it with [`next_event`](Self::next_event) until `None`,
    /// which is what applies it.
    pub fn receive(&mut self, now: Duration) {
        let now = self.advance(now);
        (self.smoothed, self.replicas.work) = (false, 0);
        if let Some(line) = &mut self.line {
            line.link.poll(now);
            line.link.tap.sample(now);
            // Sent from here, where `now` is the true time of sending.
            if line.accepted
                && let Some(ping) = line.clock.ping(now)
            {
                line.link.send(Channel::Datagram, ping.write(&mut self.out));
                line.link.flush(now);
            }
        } else if let Some((_, reason)) = self
            .session
            .as_mut()
            .and_then(|session| session.expires.take_if(|expires| now >= expires.0))
        {
            self.end(reason);
        }
    }

    pub(super) fn advance(&mut self, now: Duration) -> Duration {
        let elapsed = now.saturating_sub(self.now);
        self.now += elapsed;
        let time = self.world.time();
        self.world.set_time(match self.line.as_mut().filter(|line| line.accepted) {
            Some(line) => line.clock.advance(self.now, elapsed).max(time),
            None if self.session.is_some() => time + elapsed,
            None => time,
        });
        self.replicas.now = self.now;
        self.now
    }

    /// Applies what has arrived, up to the next thing that the game should hear of. At the end it
    /// moves interpolated and predicted actors to where they are drawn.
    pub fn next_event(&mut self) -> Option<ClientEvent> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Some(event);
            }
            match self.step() {
                Ok(Some(Applied::Event(event))) => return Some(event),
                Ok(Some(_)) => {}
                Ok(None) => break,
                Err(fault) => self.end(fault.into()),
            }
        }
        if !std::mem::replace(&mut self.smoothed, true) {
            self.replicas.smooth(&mut self.world);
        }
        None
    }

    /// Applies one thing, or gives `None` if nothing is waiting.
    #[inline]
    fn step(&mut self) -> Decoded<Option<Applied>> {
        if let Some(delivered) = run_local_call(&mut self.world) {
            return Ok(Some(self.delivered(delivered)));
        } else if self.replicas.work > FRAME_WORK {
            return Ok(None);
        } else if let Some(applied) = self.replicas.follow_up(&self.protocol, &mut self.world)? {
            return Ok(Some(applied));
        }
        match self.reading {
            Reading::Records { at, seq, moment } => self.next_record(at, seq, moment).map(Some),
            Reading::Calls(left) => {
                let (call, rest) = split_call(&self.message[self.message.len() - left..])?;
                self.reading =
                    if rest.is_empty() { Reading::Nothing } else { Reading::Calls(rest.len()) };
                let delivered = run_received_call(
                    &mut self.world,
                    &self.protocol,
                    call,
                    None,
                    &mut self.arguments,
                    &mut self.replicas.work,
                )?;
                Ok(Some(self.delivered(delivered)))
            }
            Reading::Nothing => self.next_message(),
        }
    }

    #[inline]
    fn next_record(&mut self, at: usize, seq: u64, moment: Moment) -> Decoded<Applied> {
        let (Some(session), Some(line)) = (&mut self.session, &mut self.line) else {
            return Err(UNEXPECTED);
        };
        let mut reader = BitReader::new(&self.message);
        reader.position = at;
        self.reading = Reading::Nothing;
        let Some(slot) = session.slots.cursor.next(&mut reader)? else {
            line.acks.applied(seq);
            line.link.tap.applied(seq);
            return Ok(Applied::Nothing);
        };
        let applied = session.slots.apply(
            &self.protocol,
            &mut self.world,
            &mut self.replicas,
            slot,
            moment,
            &mut reader,
        )?;
        if !matches!(applied, Applied::Unreadable) {
            self.reading = Reading::Records { at: reader.position, seq, moment };
        }
        Ok(applied)
    }

    fn next_message(&mut self) -> Decoded<Option<Applied>> {
        let Some(line) = &mut self.line else { return Ok(None) };
        let arrival = if let Some((arrival, early)) = line.early.pop_front_if(|_| line.accepted) {
            self.message = early;
            arrival
        } else if let Some(arrival) = line.link.recv(&mut self.message) {
            arrival
        } else if let Some(reason) = line.link.closed() {
            self.lose_link(reason);
            return Ok(Some(Applied::Nothing));
        } else {
            self.message.clear();
            self.message.shrink_to(64 << 10);
            return Ok(None);
        };
        self.smoothed = false;
        if line.accepted {
            return self.take_in(arrival).map(Some);
        } else if arrival.channel == Channel::Ordered {
            let (Kind::Welcome, mut reader) = Kind::of(&self.message)? else {
                return Err(UNEXPECTED);
            };
            let welcome = Welcome::read(&mut reader)?;
            self.welcomed(welcome, arrival.at);
        } else if line.early_bytes < MAX_EARLY {
            line.early_bytes += self.message.len() + 64;
            line.early.push_back((arrival, self.message.clone()));
        } else if arrival.channel == Channel::Unordered {
            return Err(Fault::Invalid("too much was sent before the welcome"));
        }
        Ok(Some(Applied::Nothing))
    }

    fn take_in(&mut self, arrival: Arrival) -> Decoded<Applied> {
        let (Some(session), Some(line)) = (&mut self.session, &mut self.line) else {
            return Err(UNEXPECTED);
        };
        let (protocol, world, replicas) = (&self.protocol, &mut self.world, &mut self.replicas);
        let near = Moment {
            tick: line.newest.1,
            time: protocol.schema().is_timed().then_some(world.time()),
        };
        let (kind, mut reader) = Kind::of(&self.message)?;
        match (kind, arrival.channel) {
            (Kind::State, Channel::Datagram) => {
                reader.position = 0;
                let (seq, moment) = read_header(&mut reader, line.newest.0, near)?;
                if seq < line.horizon.0 {
                    return Ok(Applied::Nothing);
                }
                line.newest = (line.newest.0.max(seq), line.newest.1.max(moment.tick));
                if line.newest.1.since(line.horizon.1) > 2 * SHORT_REACH {
                    line.horizon = line.newest;
                }
                replicas.interpolation.observe(moment, arrival.at);
                session.slots.cursor.restart();
                self.reading = Reading::Records { at: reader.position, seq, moment };
            }
            (Kind::Record, Channel::Ordered | Channel::Unordered) => {
                let RecordHeader { moment, slot, wants_receipt } =
                    RecordHeader::read(&mut reader, near)?;
                replicas.interpolation.observe_reliable(moment, arrival.at);
                if wants_receipt {
                    line.link.send(
                        Channel::Ordered,
                        Receipt { slot, tick: moment.tick }.write(&mut self.out),
                    );
                }
                let shape = Shape::read(&mut reader)?;
                reader.set_shape(shape);
                return session.slots.apply(protocol, world, replicas, slot, moment, &mut reader);
            }
            (Kind::Gone, Channel::Ordered) => {
                session.gone.0 += 1;
                return match Gone::read(&mut reader)? {
                    Gone::Slot { slot, tick, reason } => {
                        session.slots.end(protocol, world, replicas, slot, tick, reason)
                    }
                    Gone::Level(id) => replicas.remove_from_level(world, id),
                };
            }
            (Kind::Call, Channel::Ordered) => {
                let delivered = run_received_call(
                    world,
                    protocol,
                    &self.message,
                    None,
                    &mut self.arguments,
                    &mut replicas.work,
                )?;
                return Ok(self.delivered(delivered));
            }
            (Kind::UnreliableCalls, Channel::Datagram) => {
                let UnreliableCalls { seq, calls } = UnreliableCalls::read(&mut reader)?;
                if line.calls_in.insert(seq) && !calls.is_empty() {
                    self.reading = Reading::Calls(calls.len());
                }
            }
            (Kind::Pong, Channel::Datagram) => {
                line.clock.pong(Pong::read(&mut reader)?, arrival.at);
                self.advance(self.now);
            }
            (Kind::Synced, Channel::Ordered) => {
                line.synced = true;
                return Ok(Applied::Event(ClientEvent::Synced));
            }
            (Kind::Stream, Channel::Ordered | Channel::Unordered) => {
                let opened = line.streams.receive(&mut reader, protocol.limits())?;
                return Ok(opened.map_or(Applied::Nothing, |reader| {
                    Applied::Event(ClientEvent::Stream(reader))
                }));
            }
            _ => return Err(UNEXPECTED),
        }
        Ok(Applied::Nothing)
    }

    fn delivered(&mut self, delivered: Delivered) -> Applied {
        match delivered {
            Delivered::Ran => Applied::Nothing,
            Delivered::Event(call) => Applied::Event(ClientEvent::Call(call)),
            Delivered::Rejected(rejection) => {
                if let RejectReason::Kicked(why) = &rejection.reason {
                    self.end(Disconnect::new(DisconnectKind::Kicked, why));
                }
                Applied::Event(ClientEvent::Rejected(rejection))
            }
        }
    }
}
