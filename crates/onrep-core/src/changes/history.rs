//! The recent values of every number, in one ring that all clients share.
//!
//! A value that has left the ring is never guessed at: the number is then sent whole.

use super::Stamp;
use crate::prefetch::{AHEAD, prefetch};
use crate::schema::Cell;
use crate::wire::number::distance;

/// The ring grows until it covers this many ticks, which is a round trip on any playable link.
const WANTED_TICKS: u64 = 24;
const FIRST_LEN: usize = 1 << 10;
/// 32 MiB.
const MAX_LEN: usize = 1 << 20;
/// Past this many changes the low bits would save little.
const MAX_STEPS: usize = 64;

#[derive(Clone, Copy, Debug, Default)]
struct Past {
    value: u64,
    /// The number's stamp while it had this value.
    stamp: Stamp,
    replaced: u64,
}

#[derive(Debug)]
pub(super) struct History {
    ring: Vec<Past>,
    /// The link of the next entry. Each sits at its link modulo the ring's length.
    next: u64,
    /// The oldest link still in the ring.
    oldest: u64,
}

impl Default for History {
    fn default() -> Self {
        Self { ring: vec![Past::default(); FIRST_LEN], next: 1, oldest: 1 }
    }
}

impl History {
    #[inline]
    fn place(&self, link: u64) -> usize {
        link as usize & (self.ring.len() - 1)
    }

    /// Notes that the number with this stamp held `value` until `tick`.
    #[inline]
    pub(super) fn record(&mut self, stamp: &mut Stamp, value: u64, tick: u64) {
        // A client may not have the level that a placed value came from.
        if stamp.tick == 0 {
            return;
        }
        if self.next - self.oldest == self.ring.len() as u64 {
            let age = tick - self.ring[self.place(self.oldest)].replaced;
            if age < WANTED_TICKS && self.ring.len() < MAX_LEN {
                // Each entry is now at both places that its link could mean.
                self.ring.extend_from_within(..);
            } else {
                self.oldest += 1;
            }
        }
        let place = self.place(self.next);
        self.ring[place] = Past { value, stamp: *stamp, replaced: tick };
        stamp.link = self.next;
        self.next += 1;
    }

    /// How far `value` is from any that the number has had since `base`.
    #[inline]
    pub(super) fn spread(&self, cell: Cell, value: u64, mut stamp: Stamp, base: u64) -> u64 {
        let mut spread = 0;
        for _ in 0..MAX_STEPS {
            if stamp.tick <= base {
                return spread;
            } else if stamp.link < self.oldest {
                break;
            }
            // Actors are encoded in the order in which they were diffed, so later entries are next.
            prefetch(&self.ring[self.place(stamp.link + AHEAD as u64)]);
            let past = &self.ring[self.place(stamp.link)];
            spread |= distance(cell, value, past.value);
            stamp = past.stamp;
        }
        u64::MAX
    }
}
