//! Keeps the simulation of a link out of the server's timed work.
//!
//! The server gets a [`Staged`] connection, which only copies messages to and from buffers, as one on
//! a socket would. Between the timed parts, its [`Carrier`] moves them over the simulated link.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use onrep::link::{Arrival, Channel, Connection, Disconnect};
use onrep_workloads::TICK;

/// Messages side by side, each with a note and its end.
struct Batch<T> {
    bytes: Vec<u8>,
    ends: Vec<(T, usize)>,
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self { bytes: Vec::new(), ends: Vec::new() }
    }
}

impl<T: Copy> Batch<T> {
    fn push(&mut self, note: T, message: &[u8]) {
        self.bytes.extend_from_slice(message);
        self.ends.push((note, self.bytes.len()));
    }

    fn get(&self, position: usize) -> Option<(T, &[u8])> {
        let &(note, end) = self.ends.get(position)?;
        let start = position.checked_sub(1).map_or(0, |before| self.ends[before].1);
        Some((note, &self.bytes[start..end]))
    }

    /// Empties it, and gives back the memory of a burst.
    fn clear(&mut self) {
        self.bytes.shrink_to(2 * self.bytes.len() + 1024);
        self.bytes.clear();
        self.ends.clear();
    }
}

#[derive(Default)]
struct Buffers {
    outgoing: Batch<Channel>,
    incoming: Batch<Arrival>,
    /// How many of those the server has taken.
    taken: usize,
    room: usize,
    queued: usize,
    max_message: Option<usize>,
    closing: Option<Disconnect>,
    closed: Option<Disconnect>,
}

/// The server's end.
#[derive(Clone, Default)]
pub struct Staged(Arc<Mutex<Buffers>>);

impl Staged {
    fn lock(&self) -> MutexGuard<'_, Buffers> {
        self.0.lock().expect("nothing panics with the lock held")
    }
}

impl Connection for Staged {
    fn poll(&mut self, _now: Duration) {}

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        let buffers = &mut *self.lock();
        let (arrival, bytes) = buffers.incoming.get(buffers.taken)?;
        buffers.taken += 1;
        bytes.clone_into(message);
        Some(arrival)
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        self.lock().outgoing.push(channel, message);
    }

    fn flush(&mut self, _now: Duration) {}

    fn room(&self, _horizon: Duration) -> usize {
        self.lock().room
    }

    fn queued(&self) -> usize {
        self.lock().queued
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.lock().max_message = Some(bytes);
    }

    fn close(&mut self, reason: Disconnect) {
        self.lock().closing = Some(reason);
    }

    fn closed(&self) -> Option<Disconnect> {
        let buffers = self.lock();
        buffers.closed.clone().filter(|_| buffers.taken == buffers.incoming.ends.len())
    }
}

/// Joins a [`Staged`] to the link that it stands for.
pub struct Carrier {
    staged: Staged,
    link: Box<dyn Connection>,
}

impl Carrier {
    pub fn new(link: impl Connection) -> (Self, Staged) {
        let staged = Staged::default();
        (Self { staged: staged.clone(), link: Box::new(link) }, staged)
    }

    /// Call it before the server's `receive`.
    pub fn bring(&mut self, now: Duration, scratch: &mut Vec<u8>) {
        let buffers = &mut *self.staged.lock();
        if buffers.taken == buffers.incoming.ends.len() {
            buffers.incoming.clear();
            buffers.taken = 0;
        }
        self.link.poll(now);
        while let Some(arrival) = self.link.recv(scratch) {
            buffers.incoming.push(arrival, scratch);
        }
        buffers.room = self.link.room(TICK);
        buffers.queued = self.link.queued();
        buffers.closed = self.link.closed();
    }

    /// Call it after the server's `send`.
    pub fn take_away(&mut self, now: Duration) {
        let buffers = &mut *self.staged.lock();
        if let Some(bytes) = buffers.max_message.take() {
            self.link.set_max_message(bytes);
        }
        for (channel, message) in (0..).map_while(|position| buffers.outgoing.get(position)) {
            self.link.send(channel, message);
        }
        buffers.outgoing.clear();
        self.link.flush(now);
        if let Some(reason) = buffers.closing.take() {
            self.link.close(reason);
        }
    }
}
