//! Counts what passes through connections, from outside onrep, so that no published figure rests
//! on the engine's own accounts. Every byte handed to a connection counts, lost or not.
//!
//! ```
//! use onrep::link::{self, Channel, Connection};
//!
//! let mut meter = onrep_meter::Meter::default();
//! let (near, _far) = link::memory();
//! let mut near = meter.wrap(near);
//! near.send(Channel::Datagram, b"abc");
//! near.send(Channel::Unordered, b"de");
//! assert_eq!((meter.sent().datagrams, meter.sent().bytes()), (1, 5));
//! assert_eq!((meter.unordered_bytes_sent(), meter.received().bytes()), (2, 0));
//! ```

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use onrep::link::{Arrival, Channel, Connection, Disconnect};

/// The messages that went one way.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Flow {
    /// How many were datagrams.
    pub datagrams: u64,
    /// The bytes of the datagrams.
    pub datagram_bytes: u64,
    /// The bytes of the rest, ordered or not.
    pub reliable_bytes: u64,
}

impl Flow {
    /// The bytes on all channels.
    pub fn bytes(self) -> u64 {
        self.datagram_bytes + self.reliable_bytes
    }

    /// What has been added since an `earlier` reading.
    pub fn since(self, earlier: Self) -> Self {
        Self {
            datagrams: self.datagrams - earlier.datagrams,
            datagram_bytes: self.datagram_bytes - earlier.datagram_bytes,
            reliable_bytes: self.reliable_bytes - earlier.reliable_bytes,
        }
    }
}

/// One direction of one connection.
#[derive(Default)]
struct Counts {
    datagrams: AtomicU64,
    datagram_bytes: AtomicU64,
    ordered_bytes: AtomicU64,
    unordered_bytes: AtomicU64,
}

impl Counts {
    fn add(&self, channel: Channel, bytes: usize) {
        // Only the connection's holder writes, so the timed loop is spared a locked addition.
        let add = |count: &AtomicU64, more| count.store(count.load(Relaxed) + more as u64, Relaxed);
        match channel {
            Channel::Datagram => {
                add(&self.datagrams, 1);
                add(&self.datagram_bytes, bytes);
            }
            Channel::Ordered => add(&self.ordered_bytes, bytes),
            Channel::Unordered => add(&self.unordered_bytes, bytes),
        }
    }
}

/// One connection, on a cache line of its own so that sending threads do not share one.
#[derive(Default)]
#[repr(align(64))]
struct Traffic {
    sent: Counts,
    received: Counts,
}

/// The totals of the connections that it has wrapped.
#[derive(Default)]
pub struct Meter(Vec<Arc<Traffic>>);

impl Meter {
    /// Gives a connection to use in place of `inner`.
    pub fn wrap<C: Connection>(&mut self, inner: C) -> Metered<C> {
        let traffic = Arc::<Traffic>::default();
        self.0.push(traffic.clone());
        Metered { inner, traffic }
    }

    /// What was handed to the connections.
    pub fn sent(&self) -> Flow {
        total(self.0.iter().map(|traffic| &traffic.sent))
    }

    /// What was taken from the connections.
    pub fn received(&self) -> Flow {
        total(self.0.iter().map(|traffic| &traffic.received))
    }

    /// The part of [`sent`](Self::sent) that carries records too large for a datagram.
    pub fn unordered_bytes_sent(&self) -> u64 {
        self.0.iter().map(|traffic| traffic.sent.unordered_bytes.load(Relaxed)).sum()
    }
}

fn total<'a>(connections: impl Iterator<Item = &'a Counts>) -> Flow {
    let mut flow = Flow::default();
    for counts in connections {
        flow.datagrams += counts.datagrams.load(Relaxed);
        flow.datagram_bytes += counts.datagram_bytes.load(Relaxed);
        flow.reliable_bytes += counts.ordered_bytes.load(Relaxed);
        flow.reliable_bytes += counts.unordered_bytes.load(Relaxed);
    }
    flow
}

/// A connection from [`Meter::wrap`].
pub struct Metered<C> {
    inner: C,
    traffic: Arc<Traffic>,
}

impl<C: Connection> Connection for Metered<C> {
    fn poll(&mut self, now: Duration) {
        self.inner.poll(now);
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        let arrival = self.inner.recv(message)?;
        self.traffic.received.add(arrival.channel, message.len());
        Some(arrival)
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        self.traffic.sent.add(channel, message.len());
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

    fn peer_addr(&self) -> Option<SocketAddr> {
        self.inner.peer_addr()
    }
}
