//! A link through a simulated network, on the clock that its holders pass in.
//!
//! A sender only hands buffers over; the receiver's poll runs the simulation and hands them back.

mod network;

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use self::network::Link;
pub use self::network::LinkControl;
use super::backlog::{Sent, Taken};
use super::path::Message;
use super::peak::Peak;
use super::{
    Arrival, Channel, Conditions, Connection, Disconnect, DisconnectKind, MAX_DATAGRAM, Side,
};
use crate::prefetch::prefetch_slice;

/// Deliveries bunch up, so the buffers of this many flushes may come back at once.
const SPARE_FLUSHES: usize = 16;
/// The cache lines that a full datagram covers.
const DATAGRAM_LINES: usize = MAX_DATAGRAM.div_ceil(64);

/// Makes the two ends of a link with the given conditions, and a handle that changes them.
///
/// Both ends must be given the same clock. A message leaves at the time of its flush, and
/// [`Arrival::at`] is exactly when it arrived. With default conditions all messages arrive at
/// once and in order.
///
/// ```
/// # use onrep_core::link::{Channel, Conditions, Connection, simulated};
/// # use std::time::Duration;
/// let delay = Duration::from_millis(50);
/// let (mut server, mut client, _control) = simulated(Conditions::default().delay(delay));
/// server.send(Channel::Datagram, b"state");
/// server.flush(Duration::ZERO);
///
/// client.poll(Duration::from_secs(1));
/// assert_eq!(client.recv(&mut Vec::new()).unwrap().at, delay);
/// ```
pub fn simulated(
    conditions: Conditions,
) -> (SimulatedConnection, SimulatedConnection, LinkControl) {
    let link = Arc::new(Link::new(conditions));
    let first = SimulatedConnection::new(link.clone(), Side::First);
    let second = SimulatedConnection::new(link.clone(), Side::Second);
    (first, second, LinkControl { link })
}

/// One end of a [`simulated`] link.
pub struct SimulatedConnection {
    link: Arc<Link>,
    side: Side,
    /// Messages sent since the last flush.
    outbox: Vec<Message>,
    sent: Sent,
    /// Buffers for `send` to reuse.
    spare_buffers: Vec<Vec<u8>>,
    /// The most messages in a recent flush, which bounds the number of spare buffers.
    count_peak: Peak,
    /// The largest recent message, which bounds the size of spare buffers.
    size_peak: Peak,
    /// The bytes per second left for datagrams as of the last poll, if bandwidth is limited.
    datagram_rate: Option<u64>,
    /// Bytes of datagrams that were waiting at the last poll or have been sent since.
    waiting_bytes: usize,
    /// Messages that `poll` has taken in and `recv` has not returned.
    inbox: VecDeque<Message>,
    /// Buffers that `recv` is done with. The next poll returns them to the peer.
    used_buffers: Vec<Vec<u8>>,
    max_message: usize,
    close_reason: Option<Disconnect>,
}

impl SimulatedConnection {
    fn new(link: Arc<Link>, side: Side) -> Self {
        let datagram_rate = link.network.lock().conditions.bandwidth;
        Self {
            link,
            side,
            outbox: Vec::new(),
            sent: Sent::default(),
            spare_buffers: Vec::new(),
            count_peak: Peak::default(),
            size_peak: Peak::default(),
            datagram_rate,
            waiting_bytes: 0,
            inbox: VecDeque::new(),
            used_buffers: Vec::new(),
            max_message: usize::MAX,
            close_reason: None,
        }
    }

    /// Takes in all that is on its way here without waiting for it, except in a blackout.
    pub(super) fn take_in_without_delay(&mut self) {
        let mut network = self.link.network.lock();
        if network.conditions.is_blackout() {
            return;
        }
        let now = network.now();
        let incoming = &mut network.paths[self.side.incoming()];
        incoming.set_conditions(Conditions::default(), now);
        incoming.advance(Duration::MAX);
        while let Some(message) = incoming.take_arrived(Duration::MAX) {
            self.inbox.push_back(message);
        }
    }

    /// Flushes, then sends a reason that follows the reliable messages even if it is not graceful.
    pub(super) fn close_after_messages(&mut self, reason: Disconnect) {
        if self.close_reason.is_some() {
            return;
        }
        let now = self.link.network.lock().now();
        self.flush(now);
        self.link.network.lock().paths[self.side.outgoing()].send_close(reason.clone(), now);
        self.close_reason = Some(reason);
    }

    fn trim_spare_buffers(&mut self) {
        self.spare_buffers.truncate(SPARE_FLUSHES * (self.count_peak.get() + 1));
        for buffer in &mut self.spare_buffers {
            buffer.clear();
            self.size_peak.trim(buffer);
        }
    }

    fn taken_by_peer(&self) -> &Taken {
        &self.link.taken[self.side.outgoing()]
    }
}

impl Connection for SimulatedConnection {
    fn poll(&mut self, now: Duration) {
        if self.close_reason.is_some() {
            return;
        }
        let mut network = self.link.network.lock();
        network.advance_clock(now);

        // What `room` needs is copied here, so that it takes no lock.
        let outgoing = &mut network.paths[self.side.outgoing()];
        let load = outgoing.load(now);
        self.datagram_rate = load.as_ref().map(|load| load.datagram_rate);
        self.waiting_bytes = load.map_or(0, |load| load.waiting_bytes);
        self.sent.net_lost = outgoing.net_lost;

        let incoming = &mut network.paths[self.side.incoming()];
        incoming.spare_buffers.append(&mut self.used_buffers);
        incoming.advance(now);
        while let Some(message) = incoming.take_arrived(now) {
            self.inbox.push_back(message);
        }
        self.close_reason = incoming.take_close(now);

        if network.has_timed_out {
            let text = format!("nothing arrived for {:?}", network.conditions.timeout);
            self.close_reason = Some(Disconnect::new(DisconnectKind::TimedOut, text));
        }
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        let Message { channel, bytes, at } = self.inbox.pop_front()?;
        if let Some(reason) = Disconnect::if_oversized(channel, bytes.len(), self.max_message) {
            // This message came before any reason that the peer has sent, so it is the cause.
            self.close_reason = None;
            self.close(reason);
            return None;
        }
        message.clone_from(&bytes);
        self.link.taken[self.side.incoming()].add(channel, bytes.len());
        self.used_buffers.push(bytes);
        Some(Arrival::new(channel, at))
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        let taken = &self.link.taken[self.side.outgoing()];
        if self.close_reason.is_some() || !self.sent.admit(channel, message.len(), taken) {
            return;
        }
        let mut bytes = self.spare_buffers.pop().unwrap_or_default();
        if let Some(next_buffer) = self.spare_buffers.last() {
            prefetch_slice(next_buffer, DATAGRAM_LINES);
        }
        bytes.clear();
        if channel == Channel::Datagram {
            // Then the buffer never has to grow when it is reused for another datagram.
            bytes.reserve_exact(MAX_DATAGRAM);
            self.waiting_bytes += message.len();
        }
        bytes.extend_from_slice(message);
        self.size_peak.note(message.len());
        // The flush sets the time.
        self.outbox.push(Message { channel, bytes, at: Duration::ZERO });
    }

    fn flush(&mut self, now: Duration) {
        self.count_peak.note(self.outbox.len());
        self.count_peak.tick();
        let is_trim_due = self.size_peak.tick();
        if self.outbox.is_empty() && !is_trim_due {
            return;
        }
        let mut network = self.link.network.lock();
        network.advance_clock(now);
        network.flushed_bytes[self.side.outgoing()] = self.sent.total();
        let outgoing = &mut network.paths[self.side.outgoing()];
        let stamped = self.outbox.drain(..).map(|message| Message { at: now, ..message });
        outgoing.entering.extend(stamped);
        self.spare_buffers.append(&mut outgoing.spare_buffers);
        drop(network);
        if is_trim_due {
            self.trim_spare_buffers();
        }
    }

    fn room(&self, horizon: Duration) -> usize {
        let room_at_peer = self.sent.room(self.taken_by_peer());
        let Some(rate) = self.datagram_rate else { return room_at_peer };
        // The path's queue holds no more than a second.
        let seconds = horizon.as_secs_f64().min(1.0);
        let budget = (rate as f64 * seconds) as usize;
        let room_on_wire = if self.waiting_bytes == 0 {
            // An idle wire takes one datagram however slow it is, or nothing would ever be sent.
            budget.max(MAX_DATAGRAM)
        } else {
            budget.saturating_sub(self.waiting_bytes)
        };
        room_on_wire.min(room_at_peer)
    }

    fn queued(&self) -> usize {
        self.sent.queued(self.taken_by_peer())
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.max_message = bytes;
    }

    fn close(&mut self, reason: Disconnect) {
        if self.close_reason.is_none() && !reason.is_graceful() {
            self.outbox.clear();
            self.link.network.lock().paths[self.side.outgoing()].clear();
        }
        self.close_after_messages(reason);
        self.inbox = VecDeque::new();
    }

    fn closed(&self) -> Option<Disconnect> {
        if self.inbox.is_empty() { self.close_reason.clone() } else { None }
    }
}

impl Drop for SimulatedConnection {
    fn drop(&mut self) {
        self.outbox.clear();
        self.close_after_messages(Disconnect::abandoned());
    }
}

impl fmt::Debug for SimulatedConnection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SimulatedConnection")
            .field("end", &self.close_reason)
            .finish_non_exhaustive()
    }
}
