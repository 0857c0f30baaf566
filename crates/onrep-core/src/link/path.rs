//! One direction of a simulated link. A message passes through these stages:
//!
//! ```text
//! entering -> queue -> on_wire -> arriving -> the receiver
//!               ^         |
//!               +-retries-+    a lost reliable piece goes round again; a lost datagram is gone
//! ```
//!
//! The wire carries one part at a time, for as long as the bandwidth says. Loss, delay and jitter
//! are drawn when the part leaves it.
//!
//! Events are played in the order of their own times, so an arrival time does not depend on how
//! often either end polls. Messages that arrive at the same instant keep the order they left in.

mod queue;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use slab::Slab;

use self::queue::{DATAGRAM_SHARE, PIECE, Part, Queue};
use super::{Channel, Conditions, Disconnect, MAX_DATAGRAM, Side};

/// A lost piece is noticed after a round trip and this much, QUIC's default delay of an ack.
const ACK_DELAY: Duration = Duration::from_millis(25);
/// Even on a link with no delay, a reordered packet can be passed by a few later ticks.
const MIN_HOLD: Duration = Duration::from_millis(100);
/// However slow the link, its queue has room for a few datagrams.
const MIN_QUEUE_BYTES: u64 = 4 * MAX_DATAGRAM as u64;

/// A message with the time it left or, once it is through, the time it arrived.
pub(super) struct Message {
    pub channel: Channel,
    pub bytes: Vec<u8>,
    pub at: Duration,
}

/// A message between leaving and arriving. Its `at` is that of its latest piece.
struct Transfer {
    message: Message,
    /// Its place in the order of sending. Ties in time are broken by this, because keys in
    /// `Path::transfers` depend on when the receiver polls.
    serial: u64,
    /// Pieces that have yet to get through.
    missing_pieces: usize,
}

/// When a lost piece is queued again. Sorts by its fields, in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Retry {
    at: Duration,
    serial: u64,
    piece: Part,
}

/// When a whole message reaches the receiver. Sorts by its fields, in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Delivery {
    at: Duration,
    serial: u64,
    transfer: usize,
}

/// The sender's reason for closing, on its way to the receiver.
struct Closing {
    reason: Disconnect,
    sent_at: Duration,
}

/// How busy a wire of limited bandwidth is, as a sender of datagrams sees it.
pub(super) struct Load {
    /// Bytes per second that are left for datagrams.
    pub datagram_rate: u64,
    /// Bytes of datagrams that have yet to leave the wire.
    pub waiting_bytes: usize,
}

pub(super) struct Path {
    conditions: Conditions,
    rng: fastrand::Rng,
    sender: Side,
    /// Flushed messages that the simulation has not looked at.
    pub entering: VecDeque<Message>,
    /// Buffers on their way back to the sender.
    pub spare_buffers: Vec<Vec<u8>>,
    /// Bytes lost, less bytes repeated.
    pub net_lost: i64,
    /// How many of the next datagrams a test has asked to lose.
    pub datagrams_to_drop: usize,
    pub packets_lost: u64,
    /// The messages past `entering`. The stages below name them by key.
    transfers: Slab<Transfer>,
    last_serial: u64,
    queue: Queue,
    /// Bytes of datagrams in `queue` and on the wire.
    datagram_bytes: usize,
    retries: BinaryHeap<Reverse<Retry>>,
    on_wire: Option<Part>,
    /// When the wire is done with what it carries, or was last done.
    wire_free_at: Duration,
    /// Ordered messages that are not yet in `arriving`, oldest first.
    pending_ordered: VecDeque<usize>,
    last_ordered_arrival: Duration,
    arriving: BinaryHeap<Reverse<Delivery>>,
    /// Reliable messages that the receiver has not been given.
    undelivered_reliable: usize,
    closing: Option<Closing>,
}

impl Path {
    pub fn new(conditions: Conditions, sender: Side) -> Self {
        Self {
            rng: seeded_rng(conditions.seed, sender),
            conditions,
            sender,
            entering: VecDeque::new(),
            spare_buffers: Vec::new(),
            net_lost: 0,
            datagrams_to_drop: 0,
            packets_lost: 0,
            transfers: Slab::new(),
            last_serial: 0,
            queue: Queue::default(),
            datagram_bytes: 0,
            retries: BinaryHeap::new(),
            on_wire: None,
            wire_free_at: Duration::ZERO,
            pending_ordered: VecDeque::new(),
            last_ordered_arrival: Duration::ZERO,
            arriving: BinaryHeap::new(),
            undelivered_reliable: 0,
            closing: None,
        }
    }

    /// Changes the conditions for whatever has not left the wire by `now`.
    pub fn set_conditions(&mut self, conditions: Conditions, now: Duration) {
        self.advance(now);
        if conditions.seed != self.conditions.seed {
            self.rng = seeded_rng(conditions.seed, self.sender);
        }
        if self.conditions.is_blackout() {
            // What waited out the blackout must not seem to have left during it.
            self.wire_free_at = self.wire_free_at.max(now);
            if let Some(closing) = &mut self.closing {
                closing.sent_at = now;
            }
        }
        self.conditions = conditions;
        if let Some(part) = self.on_wire {
            // A wire that has become faster does not wait for a part to leave at the old speed.
            let done_at = now.saturating_add(self.wire_time(part.len));
            self.wire_free_at = self.wire_free_at.min(done_at);
        }
    }

    /// Forgets every message, and the reason for closing if one is on its way.
    pub fn clear(&mut self) {
        *self = Self {
            packets_lost: self.packets_lost,
            ..Self::new(self.conditions.clone(), self.sender)
        };
    }

    /// Sends a reason for closing, which follows the reliable messages.
    pub fn send_close(&mut self, reason: Disconnect, now: Duration) {
        self.closing = Some(Closing { reason, sent_at: now });
    }

    /// The reason for closing, if it has arrived. Call it when `take_arrived` has no more.
    pub fn take_close(&mut self, now: Duration) -> Option<Disconnect> {
        if self.undelivered_reliable > 0 || self.conditions.is_blackout() {
            return None;
        }
        let delay = self.conditions.delay;
        let closing =
            self.closing.take_if(|closing| closing.sent_at.saturating_add(delay) <= now)?;
        Some(closing.reason)
    }

    /// The next message that has arrived by `now`. Call `advance` first.
    pub fn take_arrived(&mut self, now: Duration) -> Option<Message> {
        let Reverse(next) = self.arriving.peek()?;
        if next.at > now {
            return None;
        }
        let Reverse(delivery) = self.arriving.pop()?;
        let message = self.transfers.remove(delivery.transfer).message;
        if message.channel != Channel::Datagram {
            self.undelivered_reliable -= 1;
        }
        Some(Message { at: delivery.at, ..message })
    }

    /// How busy the wire is at `now`, or `None` if its bandwidth is unlimited.
    pub fn load(&mut self, now: Duration) -> Option<Load> {
        let bandwidth = self.conditions.bandwidth?;
        self.advance(now);
        let reliable_rate =
            if self.queue.has_reliable() { bandwidth / (DATAGRAM_SHARE as u64 + 1) } else { 0 };
        Some(Load { datagram_rate: bandwidth - reliable_rate, waiting_bytes: self.datagram_bytes })
    }

    /// Plays every event up to `now`.
    pub fn advance(&mut self, now: Duration) {
        loop {
            let next_input = self.next_input_time().filter(|at| *at <= now);
            // An input wins a tie, so that the wire chooses among all that one flush sent.
            let wire_is_next =
                self.wire_free_at <= now && next_input.is_none_or(|at| self.wire_free_at < at);
            if wire_is_next && self.step_wire() {
                continue;
            }
            let Some(at) = next_input else { return };
            self.queue_input(at);
        }
    }

    /// When a new message or a retry next joins the queue.
    fn next_input_time(&self) -> Option<Duration> {
        let message = self.entering.front().map(|message| message.at);
        let retry = self.retries.peek().map(|Reverse(retry)| retry.at);
        message.into_iter().chain(retry).min()
    }

    /// Queues the new message or the retry that is due `at` this time.
    fn queue_input(&mut self, at: Duration) {
        if self.on_wire.is_none() {
            // An idle wire cannot save up time and send faster later.
            self.wire_free_at = self.wire_free_at.max(at);
        }
        if let Some(message) = self.entering.pop_front_if(|message| message.at == at) {
            self.queue_message(message);
        } else if let Some(Reverse(retry)) = self.retries.pop() {
            debug_assert_eq!(retry.at, at);
            self.queue.unordered.push_front(retry.piece);
        }
    }

    fn queue_message(&mut self, message: Message) {
        let channel = message.channel;
        let len = message.bytes.len();
        self.last_serial += 1;
        let whole = Part { transfer: self.start_transfer(message, self.last_serial), len };
        match channel {
            Channel::Datagram => self.queue_datagram(whole),
            Channel::Ordered => {
                self.undelivered_reliable += 1;
                self.queue.ordered.push_back(whole);
                self.pending_ordered.push_back(whole.transfer);
            }
            Channel::Unordered => {
                self.undelivered_reliable += 1;
                self.queue.unordered.push_back(whole);
            }
        }
    }

    fn queue_datagram(&mut self, datagram: Part) {
        // Like a router, the queue holds a second of traffic.
        let capacity = self.conditions.bandwidth.map(|rate| rate.max(MIN_QUEUE_BYTES));
        let needed = (self.datagram_bytes + datagram.len) as u64;
        let is_full = capacity.is_some_and(|capacity| needed > capacity);
        if is_full || self.datagrams_to_drop > 0 {
            self.datagrams_to_drop = self.datagrams_to_drop.saturating_sub(1);
            self.lose_datagram(datagram);
        } else {
            self.datagram_bytes += datagram.len;
            self.queue.datagrams.push_back(datagram);
        }
    }

    /// Takes the part off the wire, or else puts the next one on. False if there is nothing to do.
    fn step_wire(&mut self) -> bool {
        if let Some(part) = self.on_wire.take() {
            match self.transfers[part.transfer].message.channel {
                Channel::Datagram => self.transmit_datagram(part),
                Channel::Ordered | Channel::Unordered => self.transmit_reliable_piece(part),
            }
            return true;
        }
        // In a blackout reliable data waits, rather than being lost and retried without end.
        let next = if self.conditions.is_blackout() {
            self.queue.pop_datagram_only()
        } else {
            self.queue.pop()
        };
        let Some(part) = next else { return false };
        self.wire_free_at = self.wire_free_at.saturating_add(self.wire_time(part.len));
        self.on_wire = Some(part);
        true
    }

    /// Loses a datagram that has left the wire, or gets it through once or twice.
    fn transmit_datagram(&mut self, datagram: Part) {
        self.datagram_bytes -= datagram.len;
        if self.happens(self.conditions.loss) {
            self.lose_datagram(datagram);
            return;
        }
        if self.happens(self.conditions.duplication) {
            let original = &self.transfers[datagram.transfer];
            let mut bytes = self.spare_buffers.pop().unwrap_or_default();
            bytes.clone_from(&original.message.bytes);
            let copy = self.start_transfer(Message { bytes, ..original.message }, original.serial);
            self.net_lost -= datagram.len as i64;
            self.get_piece_through(copy);
        }
        self.get_piece_through(datagram.transfer);
    }

    /// Gets a reliable piece that has left the wire through, or loses it and plans its retry.
    fn transmit_reliable_piece(&mut self, piece: Part) {
        if self.happens(self.conditions.loss) {
            self.packets_lost += 1;
            let time_to_notice = 2 * self.conditions.delay + self.conditions.jitter + ACK_DELAY;
            let at = self.wire_free_at.saturating_add(time_to_notice);
            let serial = self.transfers[piece.transfer].serial;
            self.retries.push(Reverse(Retry { at, serial, piece }));
        } else {
            self.get_piece_through(piece.transfer);
        }
    }

    /// Draws when one piece of a transfer arrives, and plans the deliveries that it completes.
    fn get_piece_through(&mut self, key: usize) {
        let piece_arrival = self.wire_free_at.saturating_add(self.draw_flight_time());
        let transfer = &mut self.transfers[key];
        transfer.message.at = transfer.message.at.max(piece_arrival);
        transfer.missing_pieces -= 1;
        if transfer.missing_pieces > 0 {
            return;
        }
        if transfer.message.channel == Channel::Ordered {
            self.release_ordered();
        } else {
            let at = transfer.message.at;
            self.arriving.push(Reverse(Delivery { at, serial: transfer.serial, transfer: key }));
        }
    }

    /// Plans the delivery of each whole ordered message that no earlier one is holding up.
    fn release_ordered(&mut self) {
        while let Some(key) =
            self.pending_ordered.pop_front_if(|key| self.transfers[*key].missing_pieces == 0)
        {
            let transfer = &self.transfers[key];
            let at = self.last_ordered_arrival.max(transfer.message.at);
            self.last_ordered_arrival = at;
            self.arriving.push(Reverse(Delivery { at, serial: transfer.serial, transfer: key }));
        }
    }

    fn draw_flight_time(&mut self) -> Duration {
        let Conditions { delay, jitter, reordering, .. } = self.conditions;
        let mut time = delay;
        if !jitter.is_zero() {
            // The jitter is subtracted last, because a `Duration` cannot be negative.
            time = (delay + jitter.mul_f64(2.0 * self.rng.f64())).saturating_sub(jitter);
        }
        if self.happens(reordering) {
            time += delay.max(MIN_HOLD).mul_f64(self.rng.f64());
        }
        time
    }

    /// How long `bytes` occupy the wire.
    fn wire_time(&self, bytes: usize) -> Duration {
        match self.conditions.bandwidth {
            Some(rate) => Duration::from_nanos(bytes as u64 * 1_000_000_000 / rate),
            None => Duration::ZERO,
        }
    }

    fn happens(&mut self, probability: f64) -> bool {
        probability > 0.0 && self.rng.f64() < probability
    }

    fn lose_datagram(&mut self, datagram: Part) {
        let message = self.transfers.remove(datagram.transfer).message;
        debug_assert_eq!(message.channel, Channel::Datagram, "reliable data is retried");
        self.net_lost += datagram.len as i64;
        self.packets_lost += 1;
        self.spare_buffers.push(message.bytes);
    }

    /// Returns the transfer's key.
    fn start_transfer(&mut self, message: Message, serial: u64) -> usize {
        let missing_pieces = message.bytes.len().div_ceil(PIECE).max(1);
        self.transfers.insert(Transfer { message, serial, missing_pieces })
    }
}

/// Each direction draws from its own sequence, so traffic one way does not change the other.
fn seeded_rng(seed: u64, sender: Side) -> fastrand::Rng {
    let mut root = fastrand::Rng::with_seed(seed);
    let first = root.fork();
    let second = root.fork();
    match sender {
        Side::First => first,
        Side::Second => second,
    }
}
