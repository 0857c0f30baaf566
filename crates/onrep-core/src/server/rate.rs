//! How fast one client may make the server work. Ten seconds' worth is allowed at once, as an
//! honest client needs after a blackout.

use std::time::Duration;

use crate::wire::{Decoded, Fault};

const BURST_SECONDS: f64 = 10.0;

#[derive(Debug, Default)]
pub(crate) struct Rate {
    /// What is counted as of `last`. Below zero after a stall.
    level: f64,
    last: Duration,
}

impl Rate {
    /// Counts `amount` at the time `at`, against the limit with this name.
    pub(crate) fn count(
        &mut self,
        amount: usize,
        at: Duration,
        (per_second, name): (f64, &'static str),
    ) -> Decoded<()> {
        let drained = self.level - per_second * at.saturating_sub(self.last).as_secs_f64();
        self.level = drained.max(self.level.min(0.0)) + amount as f64;
        self.last = self.last.max(at);
        if self.level > per_second * BURST_SECONDS { Err(Fault::Limit(name)) } else { Ok(()) }
    }

    /// Allows for what the server's own stall held back in the client, which arrives in a rush.
    pub(crate) fn excuse(&mut self, stall: Duration, (per_second, _): (f64, &str)) {
        let credit = per_second * stall.as_secs_f64();
        self.level = (self.level - credit).max(self.level.min(-credit));
    }
}
