//! How fast one client may make the server work.
//!
//! A [`Rate`] is a leaky bucket, past which the client is disconnected. Ten seconds' worth is allowed
//! at once, as an honest client needs after a blackout. A [`TickShare`] spreads such a burst over
//! ticks, so that it does not stall the game.

use std::time::Duration;

use crate::wire::{Decoded, Fault};

const BURST_SECONDS: f64 = 10.0;

/// The work that a client may cause in any tick: a few milliseconds at worst, and far more than
/// ordinary calls ever come to.
const MIN_SHARE: usize = 8 << 20;
/// A share grows with the rate up to this many bytes a second, so that a game that lifts the rate
/// still has a bound on its ticks.
const MAX_SHARE_PER_SECOND: f64 = (512 << 20) as f64;
/// A longer gap between ticks earns no larger a share, or one stall would lead to another.
const MAX_SHARE_TIME: Duration = Duration::from_secs(1);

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

/// The work that one client may still cause in this tick.
///
/// A call's work is known only once it is decoded, so the call that spends the share runs whole.
#[derive(Debug)]
pub(super) struct TickShare {
    left: usize,
    renewed: Option<Duration>,
}

impl Default for TickShare {
    fn default() -> Self {
        Self { left: MIN_SHARE, renewed: None }
    }
}

impl TickShare {
    /// Starts a tick. The share covers what `limit` allows for the time since the last, so that a
    /// client that keeps to its rate does not fall behind on a server that ticks slowly.
    pub(super) fn renew(&mut self, now: Duration, limit: RateLimit) {
        let gap = now.saturating_sub(self.renewed.unwrap_or(now)).min(MAX_SHARE_TIME);
        let earned = limit.per_second.min(MAX_SHARE_PER_SECOND) * gap.as_secs_f64();
        self.left = MIN_SHARE.max(earned as usize);
        self.renewed = Some(now);
    }

    pub(super) fn spend(&mut self, work: usize) {
        self.left = self.left.saturating_sub(work);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.left == 0
    }
}
