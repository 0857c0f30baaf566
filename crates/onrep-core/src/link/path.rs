//! One direction of a simulated link: a queue, a wire of some bandwidth, then a lossy flight.
//!
//! Events are played in the order of their own times, so an arrival time does not depend on how
//! often either end polls. Messages that arrive at the same instant keep the order they left in.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use super::{Channel, Conditions, Disconnect, MAX_DATAGRAM};

/// Reliable messages are lost and sent again in pieces of this size.
const PIECE: usize = 1200;
/// Bytes of datagrams that may pass for each byte of waiting reliable data.
const DATAGRAM_SHARE: usize = 3;
/// A lost piece is noticed after a round trip and this much, QUIC's default delay of an ack.
const ACK_DELAY: Duration = Duration::from_millis(25);
/// Even on a link with no delay, a reordered packet can be passed by a few later ticks.
const MIN_HOLD: Duration = Duration::from_millis(100);

/// A message with the time it left or, once it is through, the time it arrived.
pub(super) struct Message {
    pub channel: Channel,
    pub bytes: Vec<u8>,
    pub at: Duration,
}

/// A message between leaving and arriving. Its `at` is that of its latest piece.
struct Transfer {
    message: Message,
    serial: u64,
    /// Pieces that have yet to get through.
    missing: usize,
}

/// Some bytes of the transfer in a slot.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Part {
    slot: usize,
    len: usize,
}

pub(super) struct Path {
    conditions: Conditions,
    rng: fastrand::Rng,
    direction: u64,
    /// Flushed messages that the simulation has not looked at.
    pub entering: VecDeque<Message>,
    /// Buffers on their way back to the sender.
    pub spare: Vec<Vec<u8>>,
    /// Bytes lost, less bytes repeated.
    pub vanished: i64,
    /// How many of the next datagrams a script has doomed.
    pub doomed: usize,
    slots: Vec<Option<Transfer>>,
    free: Vec<usize>,
    serial: u64,
    datagrams: VecDeque<Part>,
    /// Bytes in `datagrams` and on the wire.
    datagram_bytes: usize,
    /// Reliable data for the wire. Ordered messages go one after another, the rest take turns.
    lanes: [VecDeque<Part>; 2],
    lane: usize,
    /// Bytes of datagrams that have passed waiting reliable data.
    passed: usize,
    /// Lost pieces by time, then by serial, because slot numbers depend on polling.
    retries: BinaryHeap<Reverse<(Duration, u64, Part)>>,
    on_wire: Option<Part>,
    /// When the wire is done with what it carries, or was last done.
    wire_free: Duration,
    /// Ordered messages that are not yet in `flights`, oldest first.
    ordered: VecDeque<usize>,
    last_ordered: Duration,
    flights: BinaryHeap<Reverse<(Duration, u64, usize)>>,
    /// Reliable messages that the receiver has not been given.
    reliable: usize,
    /// The sender's reason, and when it left.
    end: Option<(Disconnect, Duration)>,
}

impl Path {
    pub fn new(conditions: Conditions, direction: u64) -> Self {
        Self {
            rng: rng(conditions.seed, direction),
            conditions,
            direction,
            entering: VecDeque::new(),
            spare: Vec::new(),
            vanished: 0,
            doomed: 0,
            slots: Vec::new(),
            free: Vec::new(),
            serial: 0,
            datagrams: VecDeque::new(),
            datagram_bytes: 0,
            lanes: Default::default(),
            lane: 0,
            passed: 0,
            retries: BinaryHeap::new(),
            on_wire: None,
            wire_free: Duration::ZERO,
            ordered: VecDeque::new(),
            last_ordered: Duration::ZERO,
            flights: BinaryHeap::new(),
            reliable: 0,
            end: None,
        }
    }

    /// Changes the conditions for whatever has not left the wire by `now`.
    pub fn set(&mut self, conditions: Conditions, now: Duration) {
        self.advance(now);
        if conditions.seed != self.conditions.seed {
            self.rng = rng(conditions.seed, self.direction);
        }
        if self.conditions.is_blackout() {
            self.wire_free = self.wire_free.max(now);
            if let Some((_, left)) = &mut self.end {
                *left = now;
            }
        }
        self.conditions = conditions;
        if let Some(part) = self.on_wire {
            self.wire_free = self.wire_free.min(now.saturating_add(self.wire_time(part.len)));
        }
    }

    /// Forgets every message, and the reason if one is on its way.
    pub fn clear(&mut self) {
        *self = Self::new(self.conditions.clone(), self.direction);
    }

    /// Sends a reason that follows the reliable messages.
    pub fn finish(&mut self, reason: Disconnect, now: Duration) {
        self.end = Some((reason, now));
    }

    /// The reason, if it has arrived. Call it when `arrived` has no more.
    pub fn ended(&mut self, now: Duration) -> Option<Disconnect> {
        let through = self.reliable == 0 && !self.conditions.is_blackout();
        let delay = self.conditions.delay;
        self.end.take_if(|end| through && end.1.saturating_add(delay) <= now).map(|end| end.0)
    }

    /// The next message that has arrived by `now`. Call `advance` first.
    pub fn arrived(&mut self, now: Duration) -> Option<Message> {
        let &Reverse((at, _, slot)) = self.flights.peek().filter(|flight| flight.0.0 <= now)?;
        self.flights.pop();
        let message = self.remove(slot);
        self.reliable -= usize::from(message.channel != Channel::Datagram);
        Some(Message { at, ..message })
    }

    /// The bandwidth left for datagrams and the bytes of them waiting, if the wire is a limit.
    pub fn load(&mut self, now: Duration) -> Option<(u64, usize)> {
        let bandwidth = self.conditions.bandwidth?;
        self.advance(now);
        let reserved = bandwidth / (DATAGRAM_SHARE as u64 + 1);
        let shared = self.lanes.iter().any(|lane| !lane.is_empty());
        Some((bandwidth - if shared { reserved } else { 0 }, self.datagram_bytes))
    }

    /// Plays every event up to `now`.
    pub fn advance(&mut self, now: Duration) {
        loop {
            let entry = self.entering.front().map(|message| message.at);
            let retry = self.retries.peek().map(|retry| retry.0.0);
            let input = entry.into_iter().chain(retry).min().filter(|at| *at <= now);
            let wire_is_next = self.wire_free <= now && input.is_none_or(|at| self.wire_free < at);
            if wire_is_next && self.turn_wire() {
                continue;
            }
            let Some(at) = input else { return };
            if self.on_wire.is_none() {
                self.wire_free = self.wire_free.max(at);
            }
            if let Some(message) = self.entering.pop_front_if(|message| message.at == at) {
                self.enqueue(message);
            } else if let Some(Reverse((_, _, part))) = self.retries.pop() {
                self.lanes[1].push_front(part);
            }
        }
    }

    fn enqueue(&mut self, message: Message) {
        let (channel, len) = (message.channel, message.bytes.len());
        self.serial += 1;
        let part = Part { slot: self.insert(message, self.serial), len };
        if channel != Channel::Datagram {
            self.reliable += 1;
            self.lanes[usize::from(channel == Channel::Unordered)].push_back(part);
            if channel == Channel::Ordered {
                self.ordered.push_back(part.slot);
            }
            return;
        }
        // Like a router, the queue holds a second of traffic.
        let limit = self.conditions.bandwidth.map(|rate| rate.max(4 * MAX_DATAGRAM as u64));
        let full = limit.is_some_and(|limit| (self.datagram_bytes + len) as u64 > limit);
        if full || self.doomed > 0 {
            self.doomed = self.doomed.saturating_sub(1);
            self.lose(part);
        } else {
            self.datagram_bytes += len;
            self.datagrams.push_back(part);
        }
    }

    /// Launches what is on the wire or else loads the wire. False if there is nothing to do.
    fn turn_wire(&mut self) -> bool {
        if let Some(part) = self.on_wire.take() {
            self.launch(part);
            return true;
        }
        let Some(part) = self.next_part() else { return false };
        self.wire_free = self.wire_free.saturating_add(self.wire_time(part.len));
        self.on_wire = Some(part);
        true
    }

    fn next_part(&mut self) -> Option<Part> {
        if self.conditions.is_blackout() || self.lanes.iter().all(VecDeque::is_empty) {
            self.passed = 0;
            return self.datagrams.pop_front();
        }
        if self.passed < DATAGRAM_SHARE * PIECE
            && let Some(part) = self.datagrams.pop_front()
        {
            self.passed += part.len;
            return Some(part);
        }
        if !self.lanes[1 - self.lane].is_empty() {
            self.lane = 1 - self.lane;
        }
        let lane = &mut self.lanes[self.lane];
        let Part { slot, len } = lane.pop_front()?;
        if len > PIECE {
            let rest = Part { slot, len: len - PIECE };
            if self.lane == 0 { lane.push_front(rest) } else { lane.push_back(rest) }
        }
        let len = len.min(PIECE);
        self.passed = self.passed.saturating_sub(DATAGRAM_SHARE * len);
        Some(Part { slot, len })
    }

    fn launch(&mut self, part: Part) {
        let lost = self.chance(self.conditions.loss);
        let channel = self.transfer(part.slot).message.channel;
        if channel == Channel::Datagram {
            self.datagram_bytes -= part.len;
            if lost {
                return self.lose(part);
            }
            if self.chance(self.conditions.duplication) {
                let mut bytes = self.spare.pop().unwrap_or_default();
                let original = self.transfer(part.slot);
                bytes.clone_from(&original.message.bytes);
                let (at, serial) = (original.message.at, original.serial);
                let copy = self.insert(Message { channel, bytes, at }, serial);
                self.vanished -= part.len as i64;
                self.fly(copy);
            }
        } else if lost {
            let wait = 2 * self.conditions.delay + self.conditions.jitter + ACK_DELAY;
            let retry =
                (self.wire_free.saturating_add(wait), self.transfer(part.slot).serial, part);
            return self.retries.push(Reverse(retry));
        }
        self.fly(part.slot);
    }

    /// Gets one piece through, and schedules the arrivals that it completes.
    fn fly(&mut self, slot: usize) {
        let at = self.wire_free.saturating_add(self.flight_time());
        let transfer = self.transfer(slot);
        transfer.message.at = transfer.message.at.max(at);
        transfer.missing -= 1;
        if transfer.missing > 0 {
            return;
        }
        if transfer.message.channel != Channel::Ordered {
            let flight = (transfer.message.at, transfer.serial, slot);
            return self.flights.push(Reverse(flight));
        }
        while let Some(&slot) = self.ordered.front() {
            let &mut Transfer { message: Message { at, .. }, serial, missing: 0 } =
                self.transfer(slot)
            else {
                break;
            };
            self.ordered.pop_front();
            self.last_ordered = self.last_ordered.max(at);
            self.flights.push(Reverse((self.last_ordered, serial, slot)));
        }
    }

    fn flight_time(&mut self) -> Duration {
        let Conditions { delay, jitter, reordering, .. } = self.conditions;
        let mut time = delay;
        if !jitter.is_zero() {
            time = (delay + jitter.mul_f64(2.0 * self.rng.f64())).saturating_sub(jitter);
        }
        if self.chance(reordering) {
            time += delay.max(MIN_HOLD).mul_f64(self.rng.f64());
        }
        time
    }

    fn wire_time(&self, bytes: usize) -> Duration {
        let nanos = self.conditions.bandwidth.map(|rate| bytes as u64 * 1_000_000_000 / rate);
        Duration::from_nanos(nanos.unwrap_or(0))
    }

    fn chance(&mut self, probability: f64) -> bool {
        probability > 0.0 && self.rng.f64() < probability
    }

    fn lose(&mut self, part: Part) {
        let message = self.remove(part.slot);
        self.vanished += part.len as i64;
        self.spare.push(message.bytes);
    }

    fn insert(&mut self, message: Message, serial: u64) -> usize {
        let missing = message.bytes.len().div_ceil(PIECE).max(1);
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.slots[slot] = Some(Transfer { message, serial, missing });
        slot
    }

    fn transfer(&mut self, slot: usize) -> &mut Transfer {
        self.slots[slot].as_mut().expect("a slot is freed only when no queue names it")
    }

    fn remove(&mut self, slot: usize) -> Message {
        self.free.push(slot);
        self.slots[slot].take().expect("a slot is freed once").message
    }
}

/// Each direction draws from its own sequence, so traffic one way does not change the other.
fn rng(seed: u64, direction: u64) -> fastrand::Rng {
    let mut root = fastrand::Rng::with_seed(seed);
    let first = root.fork();
    if direction == 0 { first } else { root.fork() }
}
