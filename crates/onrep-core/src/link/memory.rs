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

use super::ledger::{Sent, Taken, abandoned, oversized};
use super::peak::Peak;
use super::{Arrival, Channel, Connection, Disconnect};

/// Before each message in a buffer: its length, shifted left over two bits for its channel.
const HEADER: usize = size_of::<u64>();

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
    (MemoryConnection::new(pipes.clone(), 0), MemoryConnection::new(pipes, 1))
}

#[derive(Default)]
struct Pipe {
    /// Whether `flushed` holds news. An idle poll reads only this.
    ready: AtomicBool,
    taken: Taken,
    flushed: Mutex<Flushed>,
}

#[derive(Default)]
struct Flushed {
    bytes: Vec<u8>,
    end: Option<Disconnect>,
}

/// One end of a [`memory`] link.
pub struct MemoryConnection {
    pipes: Arc<[Pipe; 2]>,
    /// The pipe that this end writes.
    side: usize,
    outbox: Vec<u8>,
    outbox_peak: Peak,
    sent: Sent,
    inbox: Vec<u8>,
    inbox_peak: Peak,
    read: usize,
    /// When the last part of `inbox` was polled.
    polled: Duration,
    /// The length and poll time of each earlier part that is still unread.
    backlog: VecDeque<(usize, Duration)>,
    max_message: usize,
    end: Option<Disconnect>,
}

impl MemoryConnection {
    fn new(pipes: Arc<[Pipe; 2]>, side: usize) -> Self {
        Self {
            pipes,
            side,
            outbox: Vec::new(),
            outbox_peak: Peak::default(),
            sent: Sent::default(),
            inbox: Vec::new(),
            inbox_peak: Peak::default(),
            read: 0,
            polled: Duration::ZERO,
            backlog: VecDeque::new(),
            max_message: usize::MAX,
            end: None,
        }
    }

    fn hand_over(&mut self) {
        let pipe = &self.pipes[self.side];
        let mut flushed = pipe.flushed.lock();
        move_bytes(&mut self.outbox, &mut flushed.bytes);
        self.outbox_peak.note(flushed.bytes.len());
        pipe.ready.store(true, Ordering::Release);
    }

    fn take_in(&mut self, now: Duration) {
        let unread = self.inbox.len() - self.read;
        if unread > 0 {
            let earlier: usize = self.backlog.iter().map(|part| part.0).sum();
            self.backlog.push_back((unread - earlier, self.polled));
        }
        // Moving the unread bytes down costs no more than reading the rest did.
        if self.read >= unread {
            self.inbox.drain(..mem::take(&mut self.read));
        }
        let pipe = &self.pipes[1 - self.side];
        let mut flushed = pipe.flushed.lock();
        pipe.ready.store(false, Ordering::Relaxed);
        self.inbox_peak.trim(&mut self.inbox);
        move_bytes(&mut flushed.bytes, &mut self.inbox);
        self.inbox_peak.note(self.inbox.len());
        self.end = flushed.end.take();
        self.polled = now;
    }

    fn tell_peer(&self, reason: Disconnect, overtake: bool) {
        let pipe = &self.pipes[self.side];
        let mut flushed = pipe.flushed.lock();
        if overtake {
            flushed.bytes = Vec::new();
        }
        flushed.end = Some(reason);
        pipe.ready.store(true, Ordering::Release);
    }

    fn arrival_time(&mut self, bytes: usize) -> Duration {
        let Some((left, at)) = self.backlog.front_mut() else { return self.polled };
        let at = *at;
        *left -= bytes;
        while self.backlog.pop_front_if(|part| part.0 == 0).is_some() {}
        at
    }
}

fn move_bytes(from: &mut Vec<u8>, to: &mut Vec<u8>) {
    if to.is_empty() { mem::swap(from, to) } else { to.append(from) }
}

impl Connection for MemoryConnection {
    fn poll(&mut self, now: Duration) {
        if self.pipes[1 - self.side].ready.load(Ordering::Acquire) && self.end.is_none() {
            self.take_in(now);
        }
        if self.inbox_peak.tick() && self.read == self.inbox.len() {
            self.inbox.clear();
            self.read = 0;
            self.inbox_peak.trim(&mut self.inbox);
        }
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        let (header, rest) = self.inbox[self.read..].split_first_chunk::<HEADER>()?;
        let header = u64::from_le_bytes(*header);
        let len = (header >> 2) as usize;
        let channel = match header & 3 {
            0 => Channel::Datagram,
            1 => Channel::Ordered,
            _ => Channel::Unordered,
        };
        if let Some(reason) = oversized(channel, len, self.max_message) {
            self.end = None;
            self.close(reason);
            return None;
        }
        message.clear();
        message.extend_from_slice(&rest[..len]);
        self.read += HEADER + len;
        self.pipes[1 - self.side].taken.add(channel, len);
        Some(Arrival::new(channel, self.arrival_time(HEADER + len)))
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        let taken = &self.pipes[self.side].taken;
        if self.end.is_none() && self.sent.admit(channel, message.len(), taken) {
            let header = (message.len() as u64) << 2 | channel as u64;
            self.outbox.reserve(HEADER + message.len());
            self.outbox.extend_from_slice(&header.to_le_bytes());
            self.outbox.extend_from_slice(message);
        }
    }

    fn flush(&mut self, _now: Duration) {
        if !self.outbox.is_empty() {
            self.hand_over();
            self.outbox_peak.trim(&mut self.outbox);
        }
        if self.outbox_peak.tick() {
            self.outbox_peak.trim(&mut self.outbox);
            self.outbox_peak.trim(&mut self.pipes[self.side].flushed.lock().bytes);
        }
    }

    fn room(&self, _horizon: Duration) -> usize {
        self.sent.room(&self.pipes[self.side].taken)
    }

    fn queued(&self) -> usize {
        self.sent.queued(&self.pipes[self.side].taken)
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.max_message = bytes;
    }

    fn close(&mut self, reason: Disconnect) {
        if self.end.is_none() {
            if reason.is_graceful() {
                self.hand_over();
            }
            self.tell_peer(reason.clone(), !reason.is_graceful());
            self.end = Some(reason);
        }
        (self.outbox, self.inbox, self.read) = (Vec::new(), Vec::new(), 0);
        self.backlog.clear();
    }

    fn closed(&self) -> Option<Disconnect> {
        self.end.as_ref().filter(|_| self.read == self.inbox.len()).cloned()
    }
}

impl Drop for MemoryConnection {
    fn drop(&mut self) {
        if self.end.is_none() {
            self.tell_peer(abandoned(), false);
        }
    }
}

impl fmt::Debug for MemoryConnection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryConnection").field("end", &self.end).finish_non_exhaustive()
    }
}
