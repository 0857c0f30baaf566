//! Counting at the transport: every byte handed to the connection counts, lost or not.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use onrep::link::{Arrival, Channel, Connection, Disconnect};

pub struct Metered {
    pub link: Box<dyn Connection>,
    pub meter: Arc<Meter>,
}

#[derive(Default)]
pub struct Meter {
    pub bytes: AtomicU64,
    /// Set by a record that was too large for a datagram.
    pub streamed: AtomicBool,
}

impl Connection for Metered {
    fn send(&mut self, channel: Channel, message: &[u8]) {
        self.meter.bytes.fetch_add(message.len() as u64, Ordering::Relaxed);
        self.meter.streamed.fetch_or(channel == Channel::Unordered, Ordering::Relaxed);
        self.link.send(channel, message);
    }

    fn poll(&mut self, now: Duration) {
        self.link.poll(now);
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        self.link.recv(message)
    }

    fn flush(&mut self, now: Duration) {
        self.link.flush(now);
    }

    fn room(&self, horizon: Duration) -> usize {
        self.link.room(horizon)
    }

    fn queued(&self) -> usize {
        self.link.queued()
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.link.set_max_message(bytes);
    }

    fn close(&mut self, reason: Disconnect) {
        self.link.close(reason);
    }

    fn closed(&self) -> Option<Disconnect> {
        self.link.closed()
    }
}
