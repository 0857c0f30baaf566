//! The server's count of ticks, by which every version of an actor is known.

use std::ops::{Add, Sub};

/// One call of `Server::send`. It counts up and never wraps; the wire and the pairs carry its low
/// bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Tick(pub(crate) u64);

impl Tick {
    /// Before the first tick. A level actor's placed values count as changed then.
    pub(crate) const ZERO: Self = Self(0);
    /// After every tick.
    pub(crate) const MAX: Self = Self(u64::MAX);

    /// What a pair keeps of a tick.
    #[inline(always)]
    pub(crate) fn low_bits(self) -> u32 {
        self.0 as u32
    }

    /// The latest tick, up to this one, that has these [low bits](Self::low_bits).
    #[inline(always)]
    pub(crate) fn latest_with(self, low_bits: u32) -> Self {
        self - u64::from(self.low_bits().wrapping_sub(low_bits))
    }

    /// How many ticks have passed since `earlier`.
    #[inline(always)]
    pub(crate) fn since(self, earlier: Self) -> u64 {
        self.0 - earlier.0
    }
}

impl Add<u64> for Tick {
    type Output = Self;

    #[inline(always)]
    fn add(self, ticks: u64) -> Self {
        Self(self.0 + ticks)
    }
}

impl Sub<u64> for Tick {
    type Output = Self;

    #[inline(always)]
    fn sub(self, ticks: u64) -> Self {
        Self(self.0 - ticks)
    }
}
