//! What one end of an in-process link has sent and the other has not yet taken.
//!
//! Each total only grows and has one writer, so neither end needs a lock to read the difference.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Channel, Disconnect, DisconnectKind, MAX_DATAGRAM};

/// Datagrams are dropped once a peer has left this many bytes untaken.
const CAPACITY: u64 = 32 << 20;

/// The receiver's totals.
#[derive(Default)]
pub(super) struct Taken {
    all: AtomicU64,
    reliable: AtomicU64,
}

impl Taken {
    pub fn add(&self, channel: Channel, bytes: usize) {
        self.all.store(self.all.load(Relaxed) + bytes as u64, Relaxed);
        if channel != Channel::Datagram {
            self.reliable.store(self.reliable.load(Relaxed) + bytes as u64, Relaxed);
        }
    }
}

/// The sender's totals.
#[derive(Default)]
pub(super) struct Sent {
    all: u64,
    reliable: u64,
    /// Bytes that the link lost, less those that it repeated.
    pub vanished: i64,
}

impl Sent {
    /// Counts a message, unless it is a datagram that has to be dropped.
    pub fn admit(&mut self, channel: Channel, bytes: usize, taken: &Taken) -> bool {
        if channel != Channel::Datagram {
            self.reliable += bytes as u64;
        } else if bytes > MAX_DATAGRAM {
            tracing::warn!(bytes, "dropped a datagram over {MAX_DATAGRAM} bytes; send it reliably");
            return false;
        } else if bytes.max(1) > self.room(taken) {
            return false;
        }
        self.all += bytes as u64;
        true
    }

    pub fn total(&self) -> u64 {
        self.all
    }

    pub fn room(&self, taken: &Taken) -> usize {
        let gone = taken.all.load(Relaxed).saturating_add_signed(self.vanished);
        CAPACITY.saturating_sub(self.all.saturating_sub(gone)) as usize
    }

    pub fn queued(&self, taken: &Taken) -> usize {
        (self.reliable - taken.reliable.load(Relaxed)) as usize
    }
}

/// The reason to close with, if a message is past the receiver's limit.
pub(super) fn oversized(channel: Channel, bytes: usize, limit: usize) -> Option<Disconnect> {
    (bytes > limit && channel != Channel::Datagram).then(|| {
        let text = format!("a message of {bytes} bytes is over the message size limit of {limit}");
        Disconnect::new(DisconnectKind::LimitExceeded, text)
    })
}

/// What a peer learns when an end is dropped while open.
pub(super) fn abandoned() -> Disconnect {
    Disconnect::new(DisconnectKind::Transport, "the peer dropped the connection without closing it")
}
