//! Reading what clients send.
//!
//! Acknowledgements take effect here. Calls and inputs wait in one queue, and `dispatch.rs` runs
//! them as the game takes events. A fault ends that client's session and no other.

use std::time::Duration;

use super::dispatch::{Pending, PendingInputs};
use super::{Server, ServerEvent};
use crate::ids::SessionIndex;
use crate::link::{Arrival, Channel};
use crate::wire::messages::{
    CallTime, GoneAck, InputsHeader, Kind, LevelReport, Ping, Pong, Receipt, SameInputs,
    UNEXPECTED, UnreliableCalls, split_call,
};
use crate::wire::{Decoded, Fault};

/// More acknowledgements than this in one tick count as lost. Each may pass over every packet.
const MAX_ACKS: u32 = 256;
/// More pings than this in one tick go unanswered.
const MAX_PINGS: u32 = 4;
/// The buffer for a message keeps this much memory between ticks.
const KEPT_MESSAGE_BYTES: usize = 64 << 10;

const UNSENT: Fault = Fault::Invalid("an acknowledgement of something that was not sent");

/// What one client has sent in this tick.
#[derive(Default)]
struct Counts {
    acks: u32,
    pings: u32,
}

impl Server {
    /// Takes in what has arrived. Follow it with [`next_event`](Self::next_event) until `None`.
    ///
    /// A burst of very large calls from one client is spread over the next ticks, in order.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// let mut steps = FixedStep::per_second(30);
    /// for frame in 0..=100 {
    ///     let now = Duration::from_millis(10) * frame; // in a game, `start.elapsed()`
    ///     while steps.tick(now) {
    ///         server.receive(now);
    ///         while let Some(event) = server.next_event() {
    ///             // Answer logins, and spawn players.
    ///         }
    ///         // Run the game.
    ///         server.send(now);
    ///     }
    /// }
    /// assert_eq!(server.world().time(), Duration::from_secs(1));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn receive(&mut self, now: Duration) {
        self.__receive_late(now, Duration::ZERO);
    }

    /// As [`receive`](Self::receive), for a tick that was due `step_age` ago.
    ///
    /// An engine runs its fixed steps at frames, so one frame has none and the next has two. Their states
    /// must still stand for even times, or steady motion wobbles. Pings need the true `now`.
    #[doc(hidden)]
    pub fn __receive_late(&mut self, now: Duration, step_age: Duration) {
        self.clock.set_step_age(step_age);
        let stall = self.clock.note_receive(now, &mut self.world);
        self.world.advance_timeouts(self.clock.now());
        self.observe_tick();
        self.receive_logins();
        self.sender.prefetch_clients();
        let mut message = std::mem::take(&mut self.scratch.message);
        for index in self.sessions.indexes() {
            if let Err(fault) = self.receive_from(index, stall, &mut message) {
                self.end_session(index, fault.into());
            }
        }
        message.clear();
        message.shrink_to(KEPT_MESSAGE_BYTES);
        self.scratch.message = message;
        self.receive_from_cluster();
    }

    fn receive_from(
        &mut self,
        index: SessionIndex,
        stall: Option<Duration>,
        message: &mut Vec<u8>,
    ) -> Decoded<()> {
        let now = self.clock.now();
        let Some(session) = self.sessions.get_mut(index) else { return Ok(()) };
        session.intake.begin_tick(now, &self.config);
        session.held.retry(&mut self.pending, now);
        if let Some(stall) = stall {
            session.intake.credit_stall(stall, &self.config);
        }
        let Some(connection) = &mut session.downlink.connection else {
            self.expire_if_due(index);
            return Ok(());
        };
        connection.poll(now);

        let mut counts = Counts::default();
        while let Some(session) = self.sessions.get_mut(index)
            && session.intake.has_room()
            && let Some(connection) = &mut session.downlink.connection
        {
            if let Some(arrival) = connection.recv(message) {
                session.intake.bytes_received += message.len() as u64;
                self.handle_message(index, arrival, message, &mut counts)?;
            } else if let Some(reason) = connection.closed() {
                self.lose_connection(index, reason);
            } else {
                break;
            }
        }
        self.sender.detect_losses(index, &self.shadows, now, self.clock.interval(), self.tick);
        Ok(())
    }

    /// Every message that a client with a session may send, each on its own channel.
    fn handle_message(
        &mut self,
        index: SessionIndex,
        Arrival { channel, at, .. }: Arrival,
        message: &[u8],
        counts: &mut Counts,
    ) -> Decoded<()> {
        let Some(session) = self.sessions.get_mut(index) else { return Ok(()) };
        let (kind, mut reader) = Kind::of(message)?;
        match (kind, channel) {
            (Kind::Ack, Channel::Datagram) if counts.acks == MAX_ACKS => {}
            (Kind::Ack, Channel::Datagram) => {
                counts.acks += 1;
                self.scratch.ack.read(&mut reader)?;
                if !self.sender.acknowledge(index, &self.scratch.ack, at) {
                    return Err(UNSENT);
                }
            }
            (Kind::GoneAck, Channel::Ordered) => {
                let total = GoneAck::read(&mut reader)?.total;
                if !self.sender.acknowledge_gone(index, total, |era| {
                    self.world.confirm_era(session.client, era)
                }) {
                    return Err(UNSENT);
                }
            }
            (Kind::Receipt, Channel::Ordered) => {
                self.sender.take_receipt(index, Receipt::read(&mut reader)?);
            }
            (Kind::Ping, Channel::Datagram) => {
                let ping = Ping::read(&mut reader)?;
                if counts.pings < MAX_PINGS {
                    counts.pings += 1;
                    self.answer_ping(index, ping, at);
                }
            }
            (Kind::LevelReport, Channel::Ordered) => {
                let report = LevelReport::read(&mut reader)?;
                session.intake.count_call(at, &self.config)?;
                self.pending.push_back(Pending::LevelReport { session: session.id, report });
            }
            (Kind::Call | Kind::CallInEra, Channel::Ordered) => {
                session.intake.call_gate.count_call();
                self.queue_call(index, message, channel, at)?;
            }
            (Kind::Reply, Channel::Ordered) => {
                session.intake.count_reply(at, &self.config)?;
                let message = session.intake.hold(message, &mut self.scratch.spare);
                self.pending.push_back(Pending::Reply { session: session.id, message });
            }
            (Kind::UnreliableCalls, Channel::Datagram) => {
                let UnreliableCalls { seq, mut calls } = UnreliableCalls::read(&mut reader)?;
                let is_new = session.intake.unreliable_calls.insert(seq);
                while is_new && !calls.is_empty() {
                    let (call, rest) = split_call(calls)?;
                    self.queue_call(index, call, channel, at)?;
                    calls = rest;
                }
            }
            (Kind::Inputs, Channel::Datagram | Channel::Ordered) => {
                self.queue_inputs(index, message, channel, at)?;
            }
            (Kind::SameInputs, Channel::Datagram) => {
                let same = SameInputs::read(self.world.schema_of(session.client), &mut reader)?;
                let mut out = std::mem::take(&mut self.scratch.out);
                if self.inputs.spell_out(&self.world, session.client, same, &mut out) {
                    self.queue_inputs(index, out.bytes(), channel, at)?;
                }
                self.scratch.out = out;
            }
            (Kind::Writes, Channel::Datagram) => {
                let message = session.intake.hold(message, &mut self.scratch.spare);
                self.pending.push_back(Pending::Writes { session: session.id, message });
            }
            (Kind::Stream, Channel::Ordered | Channel::Unordered) => {
                let limits = self.world.protocol().limits();
                if let Some(reader) = session.downlink.streams.receive(&mut reader, limits)? {
                    session.intake.count_call(at, &self.config)?;
                    let event = ServerEvent::Stream { client: session.client, reader };
                    self.pending.push_back(Pending::Stream { session: session.id, event });
                }
            }
            _ => return Err(UNEXPECTED),
        }
        Ok(())
    }

    fn queue_call(
        &mut self,
        index: SessionIndex,
        call: &[u8],
        channel: Channel,
        at: Duration,
    ) -> Decoded<()> {
        let now = self.world.steady_time();
        let has_view = self.world.schema().has_history()
            && self
                .sessions
                .get(index)
                .is_some_and(|it| self.world.schema_of(it.client).has_history());
        let view = match has_view {
            true => self.reach(index, channel, at).clamp(CallTime::read(call, now)),
            false => now,
        };
        let Some(session) = self.sessions.get_mut(index) else { return Ok(()) };
        session.intake.count_call(at, &self.config)?;
        let message = session.intake.hold(call, &mut self.scratch.spare);
        self.pending.push_back(Pending::Call { session: session.id, message, view });
        Ok(())
    }

    fn queue_inputs(
        &mut self,
        index: SessionIndex,
        message: &[u8],
        channel: Channel,
        at: Duration,
    ) -> Decoded<()> {
        let (_, mut reader) = Kind::of(message)?;
        let (header, count) = InputsHeader::read(&mut reader)?;
        let reach = self.reach(index, channel, at);
        let Some(session) = self.sessions.get_mut(index) else { return Ok(()) };
        let time = self.clock.game_time_at(at, &self.world);
        self.inputs.note_arrival(&self.world, session.client, (header, count), time);
        if session.intake.call_gate.admits(header.calls_before, at) {
            let message = session.intake.hold(message, &mut self.scratch.spare);
            let inputs = PendingInputs { session: session.id, message, channel, at, reach };
            self.pending.push_back(Pending::Inputs(inputs));
        }
        Ok(())
    }

    fn answer_ping(&mut self, index: SessionIndex, ping: Ping, at: Duration) {
        let Some(session) = self.sessions.get_mut(index) else { return };
        let now = self.clock.now();
        let pong =
            Pong { id: ping.id, time: self.world.steady_time(), held: now.saturating_sub(at) };
        session.downlink.send(Channel::Datagram, pong.write(&mut self.scratch.out));
        // Waiting for `send` would add the length of the game's tick to one way only.
        if let Some(connection) = &mut session.downlink.connection {
            connection.flush(now);
        }
    }
}
