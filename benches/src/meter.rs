//! Counting what passes through a connection, from outside onrep.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use onrep::link::{Arrival, Channel, Connection, Disconnect};

/// Messages one way.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Flow {
    pub datagrams: u64,
    pub datagram_bytes: u64,
    pub reliable_bytes: u64,
}

impl Flow {
    pub fn bytes(self) -> u64 {
        self.datagram_bytes + self.reliable_bytes
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            datagrams: self.datagrams - earlier.datagrams,
            datagram_bytes: self.datagram_bytes - earlier.datagram_bytes,
            reliable_bytes: self.reliable_bytes - earlier.reliable_bytes,
        }
    }
}

/// One connection's counts, sent and then received. Only its holder writes them.
#[derive(Default)]
#[repr(align(64))]
struct Counts([[AtomicU64; 3]; 2]);

/// The counts of many connections.
#[derive(Default)]
pub struct Meter(Vec<Arc<Counts>>);

impl Meter {
    pub fn wrap<C: Connection>(&mut self, inner: C) -> Metered<C> {
        let counts = Arc::<Counts>::default();
        self.0.push(counts.clone());
        Metered { inner, counts }
    }

    fn total(&self, way: usize) -> Flow {
        let sum = |at: usize| self.0.iter().map(|counts| counts.0[way][at].load(Relaxed)).sum();
        Flow { datagrams: sum(0), datagram_bytes: sum(1), reliable_bytes: sum(2) }
    }

    pub fn sent(&self) -> Flow {
        self.total(0)
    }

    pub fn received(&self) -> Flow {
        self.total(1)
    }
}

pub struct Metered<C> {
    inner: C,
    counts: Arc<Counts>,
}

impl<C> Metered<C> {
    fn count(&self, way: usize, channel: Channel, bytes: usize) {
        let add = |count: &AtomicU64, more: usize| {
            count.store(count.load(Relaxed) + more as u64, Relaxed)
        };
        let counts = &self.counts.0[way];
        add(&counts[0], usize::from(channel == Channel::Datagram));
        add(&counts[if channel == Channel::Datagram { 1 } else { 2 }], bytes);
    }
}

impl<C: Connection> Connection for Metered<C> {
    fn poll(&mut self, now: Duration) {
        self.inner.poll(now);
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        self.inner.recv(message).inspect(|arrival| self.count(1, arrival.channel, message.len()))
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        self.count(0, channel, message.len());
        self.inner.send(channel, message);
    }

    fn flush(&mut self, now: Duration) {
        self.inner.flush(now);
    }

    fn room(&self, horizon: Duration) -> usize {
        self.inner.room(horizon)
    }

    fn queued(&self) -> usize {
        self.inner.queued()
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.inner.set_max_message(bytes);
    }

    fn close(&mut self, reason: Disconnect) {
        self.inner.close(reason);
    }

    fn closed(&self) -> Option<Disconnect> {
        self.inner.closed()
    }
}
