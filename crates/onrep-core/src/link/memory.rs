//! A perfect link inside one process.
//!
//! Each direction has three buffers (being written, flushed, being read) that change places, so
//! a message is copied only on its way in and out unless the reader falls behind.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fmt, mem};

use parking_lot::Mutex;

use super::backlog::{Sent, Taken};
use super::peak::Peak;
use super::{Arrival, Channel, Connection, Disconnect, Side};

/// Makes the two ends of a link that loses and delays nothing.
///
/// Messages of all channels arrive in the order sent, at the peer's first poll after the flush.
/// Datagrams are dropped only while the peer has left 32 MiB untaken.
///
/// ```
/// # use onrep_core::link::{Channel, Connection, memory};
/// # use std::time::Duration;
/// let (mut server, mut client) = memory();
/// server.send(Channel::Ordered, b"hello");
/// server.flush(Duration::ZERO);
///
/// let mut message = Vec::new();
/// client.poll(Duration::ZERO);
/// assert!(client.recv(&mut message).is_some());
/// assert_eq!(message, b"hello");
/// ```
pub fn memory() -> (MemoryConnection, MemoryConnection) {
    let pipes = Arc::new([Pipe::default(), Pipe::default()]);
    let first = MemoryConnection::new(pipes.clone(), Side::First);
    let second = MemoryConnection::new(pipes, Side::Second);
    (first, second)
}

/// One direction of the link.
#[derive(Default)]
struct Pipe {
    /// Whether `flushed` holds anything new. An idle poll reads only this, and takes no lock.
    has_news: AtomicBool,
    taken: Taken,
    flushed: Mutex<Flushed>,
}

/// What the sender has flushed and the receiver has not polled.
#[derive(Default)]
struct Flushed {
    bytes: Vec<u8>,
    close_reason: Option<Disconnect>,
}

/// What comes before each message in a buffer.
struct Header {
    channel: Channel,
    len: usize,
}

impl Header {
    const SIZE: usize = size_of::<u64>();
    const CHANNEL_BITS: u32 = 2;

    fn to_bytes(&self) -> [u8; Self::SIZE] {
        let packed = (self.len as u64) << Self::CHANNEL_BITS | self.channel as u64;
        packed.to_le_bytes()
    }

    fn from_bytes(bytes: [u8; Self::SIZE]) -> Self {
        let packed = u64::from_le_bytes(bytes);
        let channel = match packed % (1 << Self::CHANNEL_BITS) {
            0 => Channel::Datagram,
            1 => Channel::Ordered,
            _ => Channel::Unordered,
        };
        Self { channel, len: (packed >> Self::CHANNEL_BITS) as usize }
    }
}

/// The messages that one poll took in, which all arrived at the time of that poll.
struct Batch {
    unread_bytes: usize,
    polled_at: Duration,
}

/// One end of a [`memory`] link.
pub struct MemoryConnection {
    /// One for each direction; see [`Side::outgoing`].
    pipes: Arc<[Pipe; 2]>,
    side: Side,
    /// Messages sent since the last flush.
    outbox: Vec<u8>,
    outbox_peak: Peak,
    sent: Sent,
    inbox: Vec<u8>,
    inbox_peak: Peak,
    /// Where in `inbox` the next message starts.
    read_at: usize,
    /// When the latest batch in `inbox` was polled.
    polled_at: Duration,
    /// The earlier batches in `inbox`, oldest first. Empty unless the reader has fallen behind.
    earlier_batches: VecDeque<Batch>,
    max_message: usize,
    close_reason: Option<Disconnect>,
}

impl MemoryConnection {
    fn new(pipes: Arc<[Pipe; 2]>, side: Side) -> Self {
        Self {
            pipes,
            side,
            outbox: Vec::new(),
            outbox_peak: Peak::default(),
            sent: Sent::default(),
            inbox: Vec::new(),
            inbox_peak: Peak::default(),
            read_at: 0,
            polled_at: Duration::ZERO,
            earlier_batches: VecDeque::new(),
            max_message: usize::MAX,
            close_reason: None,
        }
    }

    fn outgoing(&self) -> &Pipe {
        &self.pipes[self.side.outgoing()]
    }

    fn incoming(&self) -> &Pipe {
        &self.pipes[self.side.incoming()]
    }

    fn has_read_all(&self) -> bool {
        self.read_at == self.inbox.len()
    }

    /// Moves the outbox to where the peer's next poll finds it.
    fn hand_over(&mut self) {
        let pipe = &self.pipes[self.side.outgoing()];
        let mut flushed = pipe.flushed.lock();
        move_bytes(&mut self.outbox, &mut flushed.bytes);
        self.outbox_peak.note(flushed.bytes.len());
        pipe.has_news.store(true, Ordering::Release);
    }

    /// Moves what the peer has flushed to the end of the inbox.
    fn take_in(&mut self, now: Duration) {
        let unread = self.inbox.len() - self.read_at;
        if unread > 0 {
            let earlier: usize = self.earlier_batches.iter().map(|batch| batch.unread_bytes).sum();
            let latest = Batch { unread_bytes: unread - earlier, polled_at: self.polled_at };
            self.earlier_batches.push_back(latest);
        }
        // Moving the unread bytes down then costs no more than reading the rest did.
        if self.read_at >= unread {
            self.inbox.drain(..self.read_at);
            self.read_at = 0;
        }
        let pipe = &self.pipes[self.side.incoming()];
        let mut flushed = pipe.flushed.lock();
        pipe.has_news.store(false, Ordering::Relaxed);
        self.inbox_peak.trim(&mut self.inbox);
        move_bytes(&mut flushed.bytes, &mut self.inbox);
        self.inbox_peak.note(self.inbox.len());
        self.close_reason = flushed.close_reason.take();
        self.polled_at = now;
    }

    fn send_close(&self, reason: Disconnect, unpolled: Unpolled) {
        let pipe = self.outgoing();
        let mut flushed = pipe.flushed.lock();
        if unpolled == Unpolled::Discard {
            flushed.bytes = Vec::new();
        }
        flushed.close_reason = Some(reason);
        pipe.has_news.store(true, Ordering::Release);
    }

    /// Moves past the next `bytes` of the inbox, and returns when they arrived.
    fn consume(&mut self, bytes: usize) -> Duration {
        self.read_at += bytes;
        let Some(oldest) = self.earlier_batches.front_mut() else { return self.polled_at };
        let polled_at = oldest.polled_at;
        oldest.unread_bytes -= bytes;
        while self.earlier_batches.front().is_some_and(|batch| batch.unread_bytes == 0) {
            self.earlier_batches.pop_front();
        }
        polled_at
    }
}

/// What closing does with messages that are flushed but that the peer has not polled.
#[derive(PartialEq)]
enum Unpolled {
    Deliver,
    Discard,
}

/// Appends `from` to `to` and leaves it empty, without copying if `to` was empty.
fn move_bytes(from: &mut Vec<u8>, to: &mut Vec<u8>) {
    if to.is_empty() {
        mem::swap(from, to);
    } else {
        to.append(from);
    }
}

impl Connection for MemoryConnection {
    fn poll(&mut self, now: Duration) {
        if self.incoming().has_news.load(Ordering::Acquire) && self.close_reason.is_none() {
            self.take_in(now);
        }
        // A link that has gone quiet never takes anything in, so its memory is given back here.
        let is_trim_due = self.inbox_peak.tick();
        if is_trim_due && self.has_read_all() {
            self.inbox.clear();
            self.read_at = 0;
            self.inbox_peak.trim(&mut self.inbox);
        }
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        let (header, rest) = self.inbox[self.read_at..].split_first_chunk()?;
        let Header { channel, len } = Header::from_bytes(*header);
        if let Some(reason) = Disconnect::if_oversized(channel, len, self.max_message) {
            // This message came before any reason that the peer has sent, so it is the cause.
            self.close_reason = None;
            self.close(reason);
            return None;
        }
        message.clear();
        message.extend_from_slice(&rest[..len]);
        self.incoming().taken.add(channel, len);
        let at = self.consume(Header::SIZE + len);
        Some(Arrival::new(channel, at))
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        let taken = &self.pipes[self.side.outgoing()].taken;
        if self.close_reason.is_some() || !self.sent.admit(channel, message.len(), taken) {
            return;
        }
        let header = Header { channel, len: message.len() };
        self.outbox.reserve(Header::SIZE + message.len());
        self.outbox.extend_from_slice(&header.to_bytes());
        self.outbox.extend_from_slice(message);
    }

    fn flush(&mut self, _now: Duration) {
        if !self.outbox.is_empty() {
            self.hand_over();
            self.outbox_peak.trim(&mut self.outbox);
        }
        let is_trim_due = self.outbox_peak.tick();
        if is_trim_due {
            self.outbox_peak.trim(&mut self.outbox);
            self.outbox_peak.trim(&mut self.outgoing().flushed.lock().bytes);
        }
    }

    fn room(&self, _horizon: Duration) -> usize {
        self.sent.room(&self.outgoing().taken)
    }

    fn queued(&self) -> usize {
        self.sent.queued(&self.outgoing().taken)
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.max_message = bytes;
    }

    fn close(&mut self, reason: Disconnect) {
        if self.close_reason.is_none() {
            if reason.is_graceful() {
                self.hand_over();
                self.send_close(reason.clone(), Unpolled::Deliver);
            } else {
                self.send_close(reason.clone(), Unpolled::Discard);
            }
            self.close_reason = Some(reason);
        }
        self.outbox = Vec::new();
        self.inbox = Vec::new();
        self.read_at = 0;
        self.earlier_batches.clear();
    }

    fn closed(&self) -> Option<Disconnect> {
        if self.has_read_all() { self.close_reason.clone() } else { None }
    }
}

impl Drop for MemoryConnection {
    fn drop(&mut self) {
        if self.close_reason.is_none() {
            self.send_close(Disconnect::abandoned(), Unpolled::Deliver);
        }
    }
}

impl fmt::Debug for MemoryConnection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryConnection").field("end", &self.close_reason).finish_non_exhaustive()
    }
}
