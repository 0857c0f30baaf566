//! What a client keeps for one connection. A resume starts all of it afresh.

use std::collections::VecDeque;
use std::time::Duration;

use super::acks::Acks;
use super::clock::Clock;
use super::gate::OrderedGate;
use super::stats::Meter;
use crate::ids::Tick;
use crate::link::tapped::Tapped;
use crate::link::{Arrival, Channel, Connection, Redirect};
use crate::stream::Streams;
use crate::wire::acks::Received;
use crate::wire::messages::CallPacker;
use crate::wire::packet::{RecordCursor, SHORT_REACH};
use crate::wire::{Decoded, Fault};

/// The bytes that may overtake the `Welcome`, beyond one message of the largest size.
const MAX_EARLY_BYTES: usize = 32 << 20;
/// What keeping a message costs besides its bytes, so that empty ones are bounded too.
const EARLY_OVERHEAD: usize = 64;

/// Where the server is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Peer {
    Remote,
    /// Its messages take no time to arrive.
    InProcess,
}

/// The wait for a sign that the server's loop runs. A transport answers from a thread of its own,
/// so a live connection says nothing of that.
#[derive(Clone, Copy, Debug)]
pub(super) enum LoginWait {
    /// No frame has run. The game's clock may start anywhere.
    NotBegun,
    Unread(Duration),
    /// The server has read the `Hello`, and its game may take its time.
    Read,
}

impl LoginWait {
    pub(super) fn note_wait(&mut self, elapsed: Duration) {
        match self {
            Self::NotBegun => *self = Self::Unread(Duration::ZERO),
            Self::Unread(waited) => *waited = waited.saturating_add(elapsed),
            Self::Read => {}
        }
    }

    pub(super) fn is_longer_than(self, timeout: Duration) -> bool {
        matches!(self, Self::Unread(waited) if waited > timeout)
    }
}

pub(super) struct ConnectionState {
    pub(super) link: Box<Tapped<Meter>>,
    pub(super) login: LoginWait,
    /// The `Welcome` has come.
    pub(super) is_accepted: bool,
    /// `Synced` has come.
    pub(super) is_synced: bool,
    /// It is followed once all that came before it has been applied.
    pub(super) redirect: Option<Redirect>,
    pub(super) early: EarlyMessages,
    pub(super) gate: OrderedGate,
    pub(super) packets: PacketWindow,
    /// The place in the state packet that is being applied.
    pub(super) cursor: RecordCursor,
    pub(super) acks: Acks,
    pub(super) clock: Clock,
    pub(super) streams: Streams,
    /// The datagrams of unreliable calls that have come, so that a duplicate does not run.
    pub(super) calls_in: Received,
    /// The number of the first of those datagrams that was sent after the last end of a level actor.
    pub(super) first_call_of_era: u64,
    pub(super) calls_out: CallPacker,
}

impl ConnectionState {
    pub(super) fn new(link: Box<dyn Connection>, peer: Peer) -> Self {
        Self {
            link: Box::new(Tapped { link, tap: Meter::default() }),
            login: LoginWait::NotBegun,
            is_accepted: false,
            is_synced: false,
            redirect: None,
            early: EarlyMessages::default(),
            gate: OrderedGate::default(),
            packets: PacketWindow::default(),
            cursor: RecordCursor::default(),
            acks: Acks::default(),
            clock: Clock::new(peer),
            streams: Streams::default(),
            calls_in: Received::default(),
            first_call_of_era: 0,
            calls_out: CallPacker::default(),
        }
    }

    /// Puts the next message that can be applied in `message`.
    pub(super) fn next_message(&mut self, message: &mut Vec<u8>) -> Decoded<Option<Arrival>> {
        if let Some(arrival) = self.gate.release(message) {
            return Ok(Some(arrival));
        }
        while let Some(arrival) = self.next_arrival(message) {
            if !self.gate.hold(arrival, message)? {
                return Ok(Some(arrival));
            }
        }
        Ok(None)
    }

    /// Puts the next message in `message`. Those that overtook the `Welcome` come right after it.
    fn next_arrival(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        if self.is_accepted
            && let Some(early) = self.early.messages.pop_front()
        {
            *message = early.bytes;
            return Some(early.arrival);
        }
        self.link.recv(message)
    }
}

struct EarlyMessage {
    arrival: Arrival,
    bytes: Vec<u8>,
}

/// Messages that overtook the `Welcome`. The server starts to send state without waiting for it to
/// arrive, and they cannot be read without it.
#[derive(Default)]
pub(super) struct EarlyMessages {
    messages: VecDeque<EarlyMessage>,
    bytes: usize,
}

impl EarlyMessages {
    pub(super) fn keep(&mut self, arrival: Arrival, message: &[u8]) -> Decoded<()> {
        if self.bytes < MAX_EARLY_BYTES {
            self.bytes += message.len() + EARLY_OVERHEAD;
            self.messages.push_back(EarlyMessage { arrival, bytes: message.to_vec() });
        } else if arrival.channel != Channel::Datagram {
            // A datagram can count as lost, but a reliable message is never sent again.
            return Err(Fault::Invalid("too much was sent before the welcome"));
        }
        Ok(())
    }
}

/// A state packet's sequence number and tick.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PacketNumbers {
    pub(super) seq: u64,
    pub(super) tick: Tick,
}

/// Which state packets are recent enough to be read.
///
/// A short header has only the low bits of the tick, which are taken to mean the tick nearest to the
/// newest. A packet that is very late would so be given a tick in the future, and its actors would
/// then ignore their true updates. When few ticks send anything, its sequence number is still near
/// enough to be read, and gives it away.
#[derive(Debug, Default)]
pub(super) struct PacketWindow {
    /// The greatest of each number so far.
    newest: PacketNumbers,
    /// What `newest` was a bounded number of ticks ago. Earlier packets are dropped.
    horizon: PacketNumbers,
}

impl PacketWindow {
    pub(super) fn starting_at(first: PacketNumbers) -> Self {
        Self { newest: first, horizon: first }
    }

    pub(super) fn newest(&self) -> PacketNumbers {
        self.newest
    }

    /// Notes a packet. False if it is too old for its tick to be trusted.
    pub(super) fn admit(&mut self, packet: PacketNumbers) -> bool {
        if packet.seq < self.horizon.seq {
            return false;
        }
        self.newest.seq = self.newest.seq.max(packet.seq);
        self.newest.tick = self.newest.tick.max(packet.tick);
        if self.newest.tick.since(self.horizon.tick) > 2 * SHORT_REACH {
            self.horizon = self.newest;
        }
        true
    }
}
