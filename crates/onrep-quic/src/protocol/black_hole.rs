//! Noticing a path that drops packets for their size.
//!
//! quinn falls back to packets of 1,200 bytes and no further. On a path that carries less, small
//! packets keep the connection alive while state and messages never arrive. The sign is losses
//! that go on for a while, with no packet as large ever getting through.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use quinn_proto::{PathStats, Transmit};

use super::congestion::News;

/// The UDP payload that every QUIC path has to carry.
const MIN_PACKET: u64 = 1200;
/// Every IPv4 path carries this much.
pub const ALWAYS_FITS: u64 = 548;
/// Falling back to the least size costs little, so this many larger packets lost in a row will do.
const LARGE_RUN: u32 = 3;
/// How much later than a round trip a run's acknowledgement may come.
const OVERDUE_AFTER: Duration = Duration::from_millis(100);
/// A longer round trip is likely to be left over from a queue. It cannot fall while the packets that
/// would measure it are too large to arrive.
const MAX_TRUSTED_RTT: Duration = Duration::from_secs(1);
/// Random loss, even of half of all packets, hardly ever takes this many in a row.
const MIN_LOST_PACKETS: u64 = 16;
/// An outage takes any number of packets, but is found out all at once.
const MIN_LOSSES: usize = 3;
/// Losses are forgotten, or rare large packets, each lost by chance, would add up over a session.
const MEMORY: Duration = Duration::from_secs(60);
/// Enough to span the evidence on a busy connection, which finds a loss each tick.
const MAX_LOSSES: usize = 64;

pub struct BlackHole {
    /// How long the losses have to go on.
    patience: Duration,
    /// Losses since which no packet of their size has been acknowledged, oldest first.
    losses: VecDeque<Loss>,
    /// Since when those have been enough.
    suspected_at: Option<Instant>,
    /// quinn's totals at the last loss.
    lost_packets: u64,
    lost_bytes: u64,
    /// Packets over the least size that were sent since one was acknowledged, up to [`LARGE_RUN`].
    large_sent: u32,
    /// When that count was reached.
    run_sent_at: Option<Instant>,
}

/// Packets that were found to be lost at one time.
struct Loss {
    at: Instant,
    packets: u64,
    mean_size: u64,
}

impl BlackHole {
    pub fn new(timeout: Duration) -> Self {
        Self {
            patience: timeout / 2,
            losses: VecDeque::new(),
            suspected_at: None,
            lost_packets: 0,
            lost_bytes: 0,
            large_sent: 0,
            run_sent_at: None,
        }
    }

    pub fn on_sent(&mut self, transmit: &Transmit, mtu: u16, now: Instant) {
        let size = transmit.segment_size.unwrap_or(transmit.size) as u64;
        // What is over the MTU is a probe for a higher one, which is expected to fail.
        if size > MIN_PACKET && size <= mtu.into() && self.large_sent < LARGE_RUN {
            let packets = transmit.size as u64 / size;
            self.large_sent = LARGE_RUN.min(self.large_sent + packets as u32);
            self.run_sent_at = (self.large_sent == LARGE_RUN).then_some(now);
        }
    }

    /// True if the MTU seems to have fallen: a small packet has arrived, and none of a run of large
    /// ones before it. quinn looks for this too, but misses it when small packets are lost as well.
    #[must_use]
    pub fn on_acked(&mut self, news: &News) -> bool {
        self.losses.retain(|loss| loss.mean_size > news.largest_acked);
        if self.losses.len() < MIN_LOSSES {
            self.suspected_at = None;
        }
        let large_arrived = news.largest_acked > MIN_PACKET;
        let is_overtaken = self.run_sent_at.is_some_and(|at| news.newest_acked > Some(at));
        if large_arrived || is_overtaken {
            self.large_sent = 0;
            self.run_sent_at = None;
        }
        is_overtaken && !large_arrived
    }

    /// True if the MTU seems to have fallen, though no small packet has shown it: a run of large ones
    /// is long unanswered, and the peer was `heard` after it could have answered. quinn fills every
    /// packet while it has data to send again, so there may be no small one to overtake them.
    #[must_use]
    pub fn is_overdue(&mut self, heard: Instant, rtt: Duration) -> bool {
        let patience = rtt.min(MAX_TRUSTED_RTT) * 5 / 4 + OVERDUE_AFTER;
        let is_overdue = self.run_sent_at.is_some_and(|at| heard >= at + patience);
        if is_overdue {
            self.large_sent = 0;
            self.run_sent_at = None;
        }
        is_overdue
    }

    /// Takes the totals of all that was ever lost. Returns a size of packet that QUIC needs and
    /// the path does not carry, once that is certain.
    pub fn on_lost(&mut self, totals: &PathStats, now: Instant) -> Option<u64> {
        let packets = totals.lost_packets - self.lost_packets;
        let mean_size = (totals.lost_bytes - self.lost_bytes).checked_div(packets)?;
        self.lost_packets = totals.lost_packets;
        self.lost_bytes = totals.lost_bytes;
        // Larger packets are given up on first. One may still be among the lost, as a probe for a
        // higher MTU, and raise the mean.
        let may_shrink = u64::from(totals.current_mtu) > MIN_PACKET;
        if mean_size <= ALWAYS_FITS || (mean_size > MIN_PACKET && (may_shrink || packets == 1)) {
            return None;
        }
        self.losses.retain(|loss| now < loss.at + 2 * self.patience + MEMORY);
        if self.losses.len() == MAX_LOSSES {
            self.losses.pop_back();
        }
        self.losses.push_back(Loss { at: now, packets, mean_size: mean_size.min(MIN_PACKET) });

        // The worst loss is left out, so that one outage and two mishaps do not count.
        let counts = self.losses.iter().map(|loss| loss.packets);
        let lost = counts.clone().sum::<u64>() - counts.max()?;
        if self.losses.len() < MIN_LOSSES || lost < MIN_LOST_PACKETS {
            return None;
        }
        let size = self.losses.iter().map(|loss| loss.mean_size).max()?;
        if now < self.losses[0].at + self.patience {
            return None;
        }
        // An overloaded link that has also been out leaves the same signs, and the last of them come
        // just as it clears. So the packets that are sent next get the chance to disprove them.
        let suspected_at = *self.suspected_at.get_or_insert(now);
        (now >= suspected_at + self.patience / 4).then_some(size)
    }
}
