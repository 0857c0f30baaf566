//! How fast one client may make the server work: a leaky bucket. Ten seconds' worth is allowed at
//! once, as an honest client needs after a blackout.

use std::time::Duration;

use crate::wire::{Decoded, Fault};

const BURST_SECONDS: f64 = 10.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct RateLimit {
    pub(super) per_second: f64,
    /// Its setter, for the client that goes past it.
    pub(super) name: &'static str,
}

#[derive(Debug, Default)]
pub(super) struct Rate {
    /// What is in the bucket as of `last`. Below zero after a stall.
    level: f64,
    last: Duration,
}

impl Rate {
    /// Counts `amount` at the time `at`.
    pub(super) fn count(&mut self, amount: usize, at: Duration, limit: RateLimit) -> Decoded<()> {
        let drained = limit.per_second * at.saturating_sub(self.last).as_secs_f64();
        // Draining stops at empty, and leaves the credit of a stall as it is.
        let floor = self.level.min(0.0);
        self.level = (self.level - drained).max(floor) + amount as f64;
        self.last = self.last.max(at);
        if self.level > limit.per_second * BURST_SECONDS {
            return Err(Fault::Limit(limit.name));
        }
        Ok(())
    }

    /// Allows for what the server's own stall held back in the client, which arrives in a rush.
    pub(super) fn credit_stall(&mut self, stall: Duration, limit: RateLimit) {
        let credit = limit.per_second * stall.as_secs_f64();
        // The credits of several stalls do not add up.
        let floor = self.level.min(-credit);
        self.level = (self.level - credit).max(floor);
    }
}
