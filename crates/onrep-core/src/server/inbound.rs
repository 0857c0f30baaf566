//! What clients send.
//!
//! Acknowledgements take effect in `receive`. Calls wait in one queue and run as the game takes
//! events. A fault ends that client's session and no other.

use std::ops::Range;
use std::time::Duration;

use super::rate::Rate;
use super::{Server, ServerEvent};
use crate::ids::{AnyRef, ClientId};
use crate::link::{Arrival, Channel, Disconnect, DisconnectKind};
use crate::row::{Changes, Rows};
use crate::wire::acks::{Received, read_runs};
use crate::wire::bits::BitWriter;
use crate::wire::datagram_calls::{fresh_calls, split_call};
use crate::wire::message::{Kind, UNEXPECTED, read_slot, write_time};
use crate::wire::packet::read_counter;
use crate::wire::{Decoded, Fault};
use crate::world::{Delivered, RejectReason};

/// A client is not read while this much of what it sent waits for the game.
const MAX_UNHANDLED: usize = 4 << 20;
/// What a waiting message costs besides its bytes.
const MESSAGE_OVERHEAD: usize = 128;
/// More acknowledgements than this in one tick count as lost. Each may pass over every packet.
const MAX_ACKS: u32 = 256;
/// More pings than this in one tick go unanswered.
const MAX_PONGS: u32 = 4;
/// Message buffers are reused up to this size and number.
const SPARE: (usize, usize) = (2048, 4096);

pub(crate) enum Pending {
    Event(ServerEvent),
    Call {
        seat: u32,
        serial: u64,
        message: Vec<u8>,
    },
    Inputs {
        seat: u32,
        serial: u64,
        message: Vec<u8>,
        at: Duration,
    },
    /// The connection has ended, and so does the session.
    End {
        seat: u32,
        serial: u64,
        reason: Disconnect,
    },
    Left {
        client: ClientId,
        reason: Disconnect,
        owned: Vec<AnyRef>,
    },
}

/// Memory that is reused from tick to tick.
#[derive(Default)]
pub(crate) struct Buffers {
    pub(crate) message: Vec<u8>,
    spare: Vec<Vec<u8>>,
    runs: Vec<Range<u64>>,
    pub(crate) out: BitWriter,
    pub(crate) arguments: Rows,
    pub(crate) changes: Changes,
    pub(crate) seats: Vec<u32>,
}

/// What one client has sent lately.
#[derive(Debug, Default)]
pub(crate) struct Intake {
    unreliable: Received,
    unhandled: usize,
    pub(crate) bytes: u64,
    calls: Rate,
    work: Rate,
    /// It is in this process, so no rate applies.
    pub(crate) trusted: bool,
}

impl Intake {
    pub(crate) fn restart(&mut self) {
        self.unreliable = Received::default();
    }

    fn count_call(&mut self, at: Duration, rate: (f64, &'static str)) -> Decoded<()> {
        if self.trusted { Ok(()) } else { self.calls.count(1, at, rate) }
    }

    pub(crate) fn count_work(
        &mut self,
        work: usize,
        now: Duration,
        rate: (f64, &'static str),
    ) -> Decoded<()> {
        if self.trusted { Ok(()) } else { self.work.count(work, now, rate) }
    }

    fn keep(&mut self, spare: &mut Vec<Vec<u8>>, message: &[u8]) -> Vec<u8> {
        self.unhandled += message.len() + MESSAGE_OVERHEAD;
        let mut kept = spare.pop().unwrap_or_default();
        kept.extend_from_slice(message);
        kept
    }
}

impl Server {
    /// Takes in what has arrived. Follow it with [`next_event`](Self::next_event) until `None`.
    pub fn receive(&mut self, now: Duration) {
        let first = self.now.is_none();
        let now = self.advance(now);
        let away = now - std::mem::replace(&mut self.received, now);
        let stall = (!first && away > Duration::from_secs(1)).then_some(away);
        self.observe_tick(now);
        self.receive_applicants(now);
        let mut message = std::mem::take(&mut self.buffers.message);
        for seat in 0..self.seats.end() {
            if let Err(fault) = self.receive_from(seat, now, stall, &mut message) {
                self.end_session(seat, fault.into());
            }
        }
        message.clear();
        message.shrink_to(64 << 10);
        self.buffers.message = message;
    }

    fn receive_from(
        &mut self,
        seat: u32,
        now: Duration,
        stall: Option<Duration>,
        message: &mut Vec<u8>,
    ) -> Decoded<()> {
        let Some(session) = self.seats.session_mut(seat) else { return Ok(()) };
        if let Some(stall) = stall {
            session.intake.calls.excuse(stall, self.config.call_rate());
            session.intake.work.excuse(stall, self.config.work_rate());
        }
        let Some(link) = &mut session.link else {
            if session.expires.take_if(|expires| now >= *expires).is_some() {
                let reason = Disconnect::new(
                    DisconnectKind::TimedOut,
                    "did not resume within the grace period",
                );
                self.tokens.remove(&session.token);
                self.pending.push_back(Pending::End { seat, serial: session.serial, reason });
            }
            return Ok(());
        };
        link.poll(now);
        let (mut acks, mut pongs) = (0, 0);
        while let Some(session) =
            self.seats.session_mut(seat).filter(|session| session.intake.unhandled < MAX_UNHANDLED)
            && let Some(link) = &mut session.link
        {
            if let Some(arrival) = link.recv(message) {
                session.intake.bytes += message.len() as u64;
                self.take_in(seat, arrival, message, (&mut acks, &mut pongs))?;
            } else if let Some(reason) = link.closed() {
                self.lose_link(seat, reason);
            } else {
                break;
            }
        }
        self.seats.detect_losses(seat, now, self.interval, self.tick);
        Ok(())
    }

    fn take_in(
        &mut self,
        seat: u32,
        arrival: Arrival,
        message: &[u8],
        (acks, pongs): (&mut u32, &mut u32),
    ) -> Decoded<()> {
        const UNSENT: Fault = Fault::Invalid("an acknowledgement of something that was not sent");
        let (now, rate) = (self.now(), self.config.call_rate());
        let Some(session) = self.seats.session_mut(seat) else { return Ok(()) };
        let (Buffers { spare, runs, out, .. }, serial) = (&mut self.buffers, session.serial);
        let (kind, mut reader) = Kind::of(message)?;
        match (kind, arrival.channel) {
            (Kind::Ack, Channel::Datagram) if *acks == MAX_ACKS => {}
            (Kind::Ack, Channel::Datagram) => {
                *acks += 1;
                read_runs(&mut reader, runs)?;
                session.flight.acknowledge(runs, arrival.at).then_some(()).ok_or(UNSENT)?;
            }
            (Kind::Ping, Channel::Datagram) => {
                let (id, held) = (reader.take(8)?, now.saturating_sub(arrival.at));
                *pongs += 1;
                if *pongs <= MAX_PONGS {
                    Kind::Pong.begin(out).put(id, 8);
                    write_time(out, self.world.time);
                    write_time(out, held);
                    session.send(Channel::Datagram, out.bytes());
                    // Waiting for `send` would add the length of the game's tick to one way only.
                    session.link.iter_mut().for_each(|link| link.flush(now));
                }
            }
            (Kind::Call, Channel::Ordered) => {
                session.intake.count_call(arrival.at, rate)?;
                self.pending.push_back(Pending::Call {
                    seat,
                    serial,
                    message: session.intake.keep(spare, message),
                });
            }
            (Kind::UnreliableCalls, Channel::Datagram) => {
                let mut calls = fresh_calls(&mut reader, &mut session.intake.unreliable)?;
                while !calls.is_empty() {
                    let call;
                    (call, calls) = split_call(calls)?;
                    session.intake.count_call(arrival.at, rate)?;
                    self.pending.push_back(Pending::Call {
                        seat,
                        serial,
                        message: session.intake.keep(spare, call),
                    });
                }
            }
            (Kind::Inputs, Channel::Datagram) => {
                let message = session.intake.keep(spare, message);
                self.pending.push_back(Pending::Inputs { seat, serial, message, at: arrival.at });
            }
            (Kind::GoneAck, Channel::Ordered) => {
                session.acknowledge_gone(read_counter(&mut reader)?).then_some(()).ok_or(UNSENT)?;
            }
            (Kind::Receipt, Channel::Ordered) => {
                self.seats.receipt(
                    seat,
                    read_slot(&mut reader)?,
                    read_counter(&mut reader)?,
                    self.tick,
                );
            }
            (Kind::Stream, Channel::Ordered | Channel::Unordered) => {
                if let Some(reader) =
                    session.streams.receive(&mut reader, self.world.protocol.limits())?
                {
                    session.intake.count_call(arrival.at, rate)?;
                    self.pending.push_back(Pending::Event(ServerEvent::Stream {
                        client: session.client,
                        reader,
                    }));
                }
            }
            _ => return Err(UNEXPECTED),
        }
        Ok(())
    }

    /// Runs the calls that are waiting, up to the next thing that the game should hear of.
    pub fn next_event(&mut self) -> Option<ServerEvent> {
        loop {
            self.part_with_departed();
            let event = match self.world.run_local_call() {
                Some(delivered) => delivered.into(),
                None => {
                    let pending = self.pending.pop_front()?;
                    self.apply(pending)
                }
            };
            if event.is_some() {
                return event;
            }
        }
    }

    pub(crate) fn part_with_departed(&mut self) {
        if let Some((client, owned)) = self.departed.take() {
            self.world.part_with(client, &owned);
        }
    }

    fn apply(&mut self, pending: Pending) -> Option<ServerEvent> {
        let (seat, serial, mut message, inputs_at) = match pending {
            Pending::Event(event) => return Some(event),
            Pending::Left { client, reason, owned } => {
                self.departed = Some((client, owned));
                return Some(ServerEvent::Left { client, reason });
            }
            Pending::End { seat, serial, reason } => {
                self.seats.session(seat).filter(|session| session.serial == serial)?;
                let left = self.remove_session(seat, reason)?;
                return self.apply(left);
            }
            Pending::Call { seat, serial, message } => (seat, serial, message, None),
            Pending::Inputs { seat, serial, message, at } => (seat, serial, message, Some(at)),
        };
        let session = self.seats.session_mut(seat).filter(|session| session.serial == serial)?;
        session.intake.unhandled -= message.len() + MESSAGE_OVERHEAD;
        let (client, protocol) = (session.client, self.world.protocol.clone());
        let mut work = 0;
        let delivered = match inputs_at {
            Some(at) => self.run_inputs(&protocol, &message, (seat, client), at),
            None => self.world.run_received_call(
                &protocol,
                &message,
                Some(client),
                (&mut self.buffers.arguments, &mut work),
            ),
        };
        if message.capacity() <= SPARE.0 && self.buffers.spare.len() < SPARE.1 {
            message.clear();
            self.buffers.spare.push(message);
        }
        let (now, rate) = (self.now(), self.config.work_rate());
        if let Some(session) = self.seats.session_mut(seat)
            && let Err(fault) = session.intake.count_work(work, now, rate)
        {
            self.end_session(seat, fault.into());
        }
        let delivered =
            delivered.inspect_err(|fault| self.end_session(seat, (*fault).into())).ok()?;
        if let Delivered::Rejected(rejection) = &delivered {
            tracing::debug!(%client, %rejection);
            if let RejectReason::Kicked(why) = &rejection.reason {
                self.end_session(seat, Disconnect::new(DisconnectKind::Kicked, why));
            }
        }
        delivered.into()
    }
}

impl From<Delivered> for Option<ServerEvent> {
    fn from(delivered: Delivered) -> Self {
        match delivered {
            Delivered::Ran => None,
            Delivered::Event(call) => Some(ServerEvent::Call(call)),
            Delivered::Rejected(rejection) => Some(ServerEvent::Rejected(rejection)),
        }
    }
}
