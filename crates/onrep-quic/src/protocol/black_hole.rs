//! Noticing a path that drops packets for their size.
//!
//! quinn falls back to packets of 1,200 bytes and no further. On a path that carries less, small
//! packets keep the connection alive while state and messages never arrive. The sign is losses
//! that go on for a while, with no packet as large ever getting through.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use quinn_proto::PathStats;

/// The UDP payload that every QUIC path has to carry.
const MIN_PACKET: u64 = 1200;
/// Every IPv4 path carries this much.
pub const ALWAYS_FITS: u64 = 548;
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
    /// quinn's totals at the last loss.
    lost_packets: u64,
    lost_bytes: u64,
}

pub enum Finding {
    /// Packets of the least size may still get through. quinn looks for this too, but misses it if
    /// a small packet is lost along with each run of large ones.
    MtuFell,
    /// Packets of this size do not get through, and QUIC needs them to.
    TooSmall { size: u64 },
}

/// Packets that were found to be lost at one time.
struct Loss {
    at: Instant,
    packets: u64,
    mean_size: u64,
}

impl BlackHole {
    pub fn new(timeout: Duration) -> Self {
        Self { patience: timeout / 2, losses: VecDeque::new(), lost_packets: 0, lost_bytes: 0 }
    }

    pub fn on_acked(&mut self, size: u64) {
        self.losses.retain(|loss| loss.mean_size > size);
    }

    /// Takes the totals of all that was ever lost.
    pub fn on_lost(&mut self, totals: &PathStats, now: Instant) -> Option<Finding> {
        let packets = totals.lost_packets - self.lost_packets;
        let mean_size = (totals.lost_bytes - self.lost_bytes).checked_div(packets)?;
        self.lost_packets = totals.lost_packets;
        self.lost_bytes = totals.lost_bytes;
        // What is over the MTU is a probe for a higher one, which is expected to fail.
        let mtu = u64::from(totals.current_mtu);
        if mean_size <= ALWAYS_FITS || (mean_size > mtu && packets == 1) {
            return None;
        }
        self.losses.retain(|loss| now < loss.at + 2 * self.patience + MEMORY);
        if self.losses.len() == MAX_LOSSES {
            self.losses.pop_back();
        }
        self.losses.push_back(Loss { at: now, packets, mean_size: mean_size.min(mtu) });

        // The worst loss is left out, so that one outage and two mishaps do not count.
        let counts = self.losses.iter().map(|loss| loss.packets);
        let lost = counts.clone().sum::<u64>() - counts.max()?;
        if self.losses.len() < MIN_LOSSES || lost < MIN_LOST_PACKETS {
            return None;
        }
        let size = self.losses.iter().map(|loss| loss.mean_size).max()?;
        if size > MIN_PACKET {
            self.losses.retain(|loss| loss.mean_size <= MIN_PACKET);
            return Some(Finding::MtuFell);
        }
        (now >= self.losses[0].at + self.patience).then_some(Finding::TooSmall { size })
    }
}
