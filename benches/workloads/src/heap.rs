//! Counts every allocation of the process, on all threads, for two atomic additions each.
//!
//! The allocator is installed here so that no contender can be measured without it.

use std::alloc::System;

use stats_alloc::StatsAlloc;

#[global_allocator]
static ALLOCATOR: StatsAlloc<System> = StatsAlloc::system();

/// Bytes requested and not yet freed. The system allocator's own overhead is not included.
pub fn live_bytes() -> usize {
    let stats = ALLOCATOR.stats();
    // Another thread may allocate and free between the readings of the two counters.
    stats.bytes_allocated.saturating_sub(stats.bytes_deallocated)
}

/// Allocations and reallocations since the process began.
pub fn allocations() -> usize {
    let stats = ALLOCATOR.stats();
    stats.allocations + stats.reallocations
}
