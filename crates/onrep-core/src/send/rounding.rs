//! Rounding a period on a full link to the tick of an actor's next turn.
//!
//! Turns are *aligned* alike for all clients: to every second tick from a period of 4, and to every
//! fourth from 12. Clients that are far from an actor then get it in the same ticks and from the same
//! bases, and so share its records. With a coarser alignment, shares would stray by over 5%.
//!
//! *Jitter* moves a turn a little either way. Actors that began together would otherwise stay
//! together, and go in bursts. Its width is a multiple of the alignment, which keeps the mean period.
//!
//! # Example
//!
//! A period of 5.5 has an alignment of 2, and a jitter of 2. So three turns in four come 6 ticks after the
//! last, and the others 4.

use crate::ids::{ActorIndex, Tick};

/// With its jitter and alignment, a period up to this has a delay that the calendar can hold.
pub(super) const MAX_PERIOD: f32 = 26.0;
/// The coarsest alignment, in ticks.
const MAX_ALIGNMENT: u32 = 4;
/// About the width of the jitter in a period, as a share of it.
const JITTER: f32 = 0.4;

/// What decides the rounding of one actor's turns in one tick, for every client alike.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rounding {
    /// From 0 to 1. It looks random, since a pattern would send actors in bursts.
    dither: f32,
    /// The ticks since the last one that has the coarsest alignment. Each actor's starts at random.
    phase: u32,
}

impl Rounding {
    #[inline(always)]
    pub(super) fn new(actor: ActorIndex, tick: Tick) -> Self {
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        let mix = |bits: u32| (bits ^ bits >> 15).wrapping_mul(GOLDEN_RATIO);
        let own = mix(mix(actor.0));
        Self {
            dither: (mix(mix(own ^ tick.low_bits())) >> 8) as f32 / (1 << 24) as f32,
            phase: (own >> 24).wrapping_add(tick.low_bits()) % MAX_ALIGNMENT,
        }
    }

    /// The ticks until the next turn of an actor that last went in the tick before this one.
    ///
    /// It means nothing for a period over [`MAX_PERIOD`].
    #[inline(always)]
    pub(super) fn delay(self, period: f32) -> u8 {
        let alignment = power_of_two_below((period / 4.0 + 1.0).min(MAX_ALIGNMENT as f32));
        let jitter = power_of_two_below(period * JITTER + 1.0) * (self.dither - 0.5);
        // The mask rounds down, so adding half the alignment gives the nearest aligned tick.
        let unrounded = self.phase + u32::from((period - 1.0 + jitter + alignment / 2.0) as u8);
        (unrounded & (alignment as u32).wrapping_neg()).wrapping_sub(self.phase) as u8
    }
}

/// Rounds a positive number down to a power of two, by clearing its fraction.
#[inline(always)]
fn power_of_two_below(number: f32) -> f32 {
    f32::from_bits(number.to_bits() & f32::INFINITY.to_bits())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::send::calendar::MAX_DELAY;

    /// The ticks in which an actor that always changes is sent with this period.
    fn turns(actor: usize, period: f32) -> impl Iterator<Item = u64> {
        let next = move |sent: &u64| {
            let delay = Rounding::new(actor.into(), Tick(sent + 1)).delay(period);
            assert!(usize::from(delay) <= MAX_DELAY, "a delay of {delay} for {period}");
            Some(sent + 1 + u64::from(delay))
        };
        std::iter::successors(Some(0), next).skip(1)
    }

    #[test]
    fn rounding_keeps_the_mean_period() {
        for period in (10..=260).map(|tenths| tenths as f32 / 10.0) {
            let mean = turns(7, period).nth(3999).unwrap() as f32 / 4000.0;
            assert!((mean / period - 1.0).abs() < 0.02, "{mean} against {period}");
        }
    }

    #[test]
    fn clients_with_different_periods_have_their_turns_aligned_alike() {
        for (periods, alignment) in [([4.0, 11.9], 2), ([12.0, MAX_PERIOD], 4)] {
            let mut phases = std::collections::BTreeSet::new();
            for actor in 0..100 {
                let phase = turns(actor, periods[0]).next().unwrap() % alignment;
                for period in periods {
                    assert!(turns(actor, period).take(50).all(|tick| tick % alignment == phase));
                }
                phases.insert(phase);
            }
            assert_eq!(phases.len() as u64, alignment, "actors are spread over the ticks");
        }
    }
}
