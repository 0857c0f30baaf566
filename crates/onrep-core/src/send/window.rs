//! The recent ticks at which one pair was sent, in 16 bits and a starting tick.
//!
//! A window has to span a round trip, which is 3 ticks on one link and 60 on another. It starts
//! with a bit for each tick. When a send falls past its end, it doubles its *scale*: each bit then
//! stands for a block of 2, 4 or 8 ticks, and says that the pair was sent within that block and
//! that no later send of the block was lost. So it lasts as long as the link needs, at any tick rate.
//!
//! A block that has arrived gives its first tick as the base. The client may hold a later version,
//! which a delta allows for anyway. Blocks start at multiples of their length, so clients agree on
//! them and still share records.

/// The low bits of [`SendWindow::bits`] are the blocks, and the two above them the scale.
const BLOCKS: u32 = 14;
const BLOCKS_MASK: u32 = (1 << BLOCKS) - 1;
/// A block is two to the power of the scale long, so a window spans at most 112 ticks.
const MAX_SCALE: u32 = 3;
/// A coarse window with no more blocks than this in flight would do at a finer scale.
const FEW_BLOCKS: u32 = 3;

/// Ticks are their low 32 bits here, and wrap.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SendWindow {
    /// The first tick of the first block.
    pub(super) start: u32,
    pub(super) bits: u16,
}

impl SendWindow {
    /// Bits that no window has, since one with no blocks has the finest scale.
    pub(super) const NO_WINDOW: u16 = (MAX_SCALE << BLOCKS) as u16;

    /// A bit for each send: the highest for the tick `last`, the next for the tick before, and so on.
    /// None if the window is too coarse to tell.
    #[inline]
    pub(super) fn sends_up_to(self, last: u32) -> u64 {
        let block = last.wrapping_sub(self.start);
        if self.scale() > 0 || block >= BLOCKS {
            0
        } else {
            u64::from(self.blocks()) << (63 - block)
        }
    }

    #[inline]
    fn new(start: u32, scale: u32, blocks: u32) -> Self {
        // An empty window is always the same, so that pairs with nothing in flight are alike.
        let scale = if blocks == 0 { 0 } else { scale };
        Self { start, bits: (scale << BLOCKS | blocks) as u16 }
    }

    #[inline]
    pub(super) fn scale(self) -> u32 {
        u32::from(self.bits) >> BLOCKS
    }

    #[inline]
    fn blocks(self) -> u32 {
        u32::from(self.bits) & BLOCKS_MASK
    }

    #[inline]
    pub(super) fn is_empty(self) -> bool {
        self.bits == 0
    }

    /// The block that a tick is in, which is negative for one before the window.
    #[inline]
    fn block_of(self, tick: u32) -> i32 {
        tick.wrapping_sub(self.start) as i32 >> self.scale()
    }

    /// Notes a send. One that the window cannot hold goes unnoted, which only delays the base.
    #[inline]
    pub(super) fn note_sent(&mut self, tick: u32, may_coarsen: bool) {
        // Blocks cannot be split again, so after a slow spell the window starts afresh.
        let is_too_coarse = self.scale() > 0 && self.block_of(tick) < FEW_BLOCKS as i32;
        if self.is_empty() || is_too_coarse {
            *self = Self::new(tick, 0, 1);
            return;
        }
        while self.block_of(tick) >= BLOCKS as i32 && self.scale() < MAX_SCALE && may_coarsen {
            self.coarsen();
        }
        let block = self.block_of(tick) as u32;
        if block < BLOCKS {
            self.bits |= 1 << block;
        }
    }

    /// Doubles the length of the blocks.
    #[cold]
    fn coarsen(&mut self) {
        let scale = self.scale() + 1;
        let start = self.start >> scale << scale;
        // The old first block is either half of the new one.
        let halves = self.blocks() << u32::from(start != self.start);
        let mut blocks = 0;
        for block in 0..=BLOCKS / 2 {
            if (halves >> (2 * block)) & 0b11 != 0 {
                blocks |= 1 << block;
            }
        }
        *self = Self::new(start, scale, blocks);
    }

    /// Strikes out the block of a lost send. True if no later send is known to be on its way.
    pub(super) fn note_lost(&mut self, tick: u32) -> bool {
        let block = self.block_of(tick);
        if block < 0 {
            return self.is_empty();
        }
        if block >= BLOCKS as i32 {
            return true;
        }
        let blocks = self.blocks() & !(1 << block);
        *self = Self::new(self.start, self.scale(), blocks);
        blocks >> block == 0
    }

    /// Drops the blocks that end by the tick `resolved`, and gives the start of the last one of
    /// them that was not struck out.
    #[inline]
    pub(super) fn take_resolved(&mut self, resolved: u32) -> Option<u32> {
        let scale = self.scale();
        let count = self.block_of(resolved.wrapping_add(1)).clamp(0, BLOCKS as i32) as u32;
        let arrived = self.blocks() & ((1 << count) - 1);
        let newest = arrived.checked_ilog2().map(|block| self.start.wrapping_add(block << scale));
        *self = Self::new(self.start.wrapping_add(count << scale), scale, self.blocks() >> count);
        newest
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Sends at each of `ticks`, with each resolved `delay` ticks later. Gives the oldest base.
    fn worst_base_age(window: &mut SendWindow, ticks: std::ops::Range<u32>, delay: u32) -> u32 {
        let mut base = ticks.start;
        let mut worst = 0;
        for tick in ticks.clone() {
            base = window.take_resolved(tick - delay).unwrap_or(base);
            window.note_sent(tick, true);
            if tick > ticks.start + 3 * delay + 20 {
                worst = worst.max(tick - base);
            }
        }
        worst
    }

    #[test]
    fn base_keeps_up_with_any_round_trip() {
        for delay in 1..100 {
            let age = worst_base_age(&mut SendWindow::default(), 1000..2000, delay);
            let allowed = if delay <= BLOCKS { delay } else { delay + delay / 3 };
            assert!(age <= allowed, "a round trip of {delay} ticks has bases {age} old");
        }
    }

    #[test]
    fn window_is_exact_again_after_a_slow_spell() {
        let mut window = SendWindow::default();
        worst_base_age(&mut window, 1000..2000, 90);
        assert_eq!(worst_base_age(&mut window, 2000..3000, 3), 3);
    }

    /// A base is safe if the client has that version or a later one.
    #[test]
    fn base_is_never_ahead_of_what_arrived_and_no_last_loss_is_missed() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let offset = [0, u32::MAX - 500][seed as usize % 2];
            let mut window = SendWindow::default();
            let mut in_flight = BTreeSet::new();
            let mut newest_arrived = 0;
            let mut delay = 1;
            let mut resolved = 0;
            let send_share = random.f32();
            for tick in 200_u32..1200 {
                if random.u32(..100) == 0 {
                    delay = random.u32(1..150);
                }
                resolved = resolved.max(tick - delay);
                while let Some(&sent) = in_flight.first().filter(|sent| **sent <= resolved) {
                    in_flight.remove(&sent);
                    if random.u32(..4) > 0 {
                        newest_arrived = sent;
                    } else {
                        let must_resend = window.note_lost(sent.wrapping_add(offset));
                        assert!(must_resend || !in_flight.is_empty(), "seed {seed}");
                    }
                }
                if let Some(base) = window.take_resolved(resolved.wrapping_add(offset)) {
                    assert!(base.wrapping_sub(offset) <= newest_arrived, "seed {seed}");
                }
                if random.f32() < send_share {
                    window.note_sent(tick.wrapping_add(offset), true);
                    in_flight.insert(tick);
                }
            }
        }
    }
}
