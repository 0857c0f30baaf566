//! Overlapping the cache misses of a batch of actors.
//!
//! The actors that change in a tick are scattered over several tables, so an exchange waits on memory more than it
//! computes. The work for one actor is too long for the processor to see the next actor's lookups. A short loop that
//! only looks them up has many under way at once.

/// How many actors are taken together. Their cache lines fit in the processor's first two levels.
pub(crate) const BATCH: usize = 256;

/// Runs `look_up` on each item, only to bring what it reads into the cache.
#[inline]
pub(crate) fn warm<T, R>(batch: &[T], mut look_up: impl FnMut(&T) -> R) {
    for item in batch {
        std::hint::black_box(look_up(item));
    }
}
