//! What one end of an in-process link has sent and the other has not yet taken.
//!
//! Each total only grows and has one writer, so neither end needs a lock to read the difference.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Channel, MAX_DATAGRAM};

/// Datagrams are dropped once a peer has left this many bytes untaken.
const CAPACITY: u64 = 32 << 20;

/// The bytes that the receiver has taken with `recv`. Both ends share it.
#[derive(Default)]
pub(super) struct Taken {
    all: AtomicU64,
    reliable: AtomicU64,
}

impl Taken {
    pub fn add(&self, channel: Channel, bytes: usize) {
        // Only the receiver writes, so a load and a store do the job of a slower `fetch_add`.
        self.all.store(self.all.load(Relaxed) + bytes as u64, Relaxed);
        if channel != Channel::Datagram {
            self.reliable.store(self.reliable.load(Relaxed) + bytes as u64, Relaxed);
        }
    }
}

/// The bytes that the sender has sent.
#[derive(Default)]
pub(super) struct Sent {
    all: u64,
    reliable: u64,
    /// Bytes that the link lost, less those that it repeated. The receiver never takes the first
    /// and takes the second twice.
    pub net_lost: i64,
}

impl Sent {
    /// Counts a message and returns true, unless it is a datagram that has to be dropped.
    pub fn admit(&mut self, channel: Channel, bytes: usize, taken: &Taken) -> bool {
        if channel == Channel::Datagram {
            if bytes > MAX_DATAGRAM {
                tracing::warn!(
                    bytes,
                    "dropped a datagram over {MAX_DATAGRAM} bytes; send it reliably"
                );
                return false;
            }
            // Even an empty datagram is refused when there is no room.
            if bytes.max(1) > self.room(taken) {
                return false;
            }
        } else {
            self.reliable += bytes as u64;
        }
        self.all += bytes as u64;
        true
    }

    pub fn total(&self) -> u64 {
        self.all
    }

    /// How many more bytes may be sent before datagrams are dropped.
    pub fn room(&self, taken: &Taken) -> usize {
        let taken_or_lost = taken.all.load(Relaxed).saturating_add_signed(self.net_lost);
        let backlog = self.all.saturating_sub(taken_or_lost);
        CAPACITY.saturating_sub(backlog) as usize
    }

    /// The bytes of reliable messages that the receiver has not taken.
    pub fn queued(&self, taken: &Taken) -> usize {
        (self.reliable - taken.reliable.load(Relaxed)) as usize
    }
}
