//! Long gaps between a client's frames.
//!
//! After one, the client cannot tell whether the server's time passed too, as when it loaded a
//! level, or only its own, as when its clock jumped. The game time may jump forwards and never back.
//! So only the start of a gap is believed, and the next pong says whether the rest was real.

use std::time::Duration;

/// A gap is believed up to this long. A lead of this much is lost again in two seconds.
const BELIEVED: Duration = Duration::from_secs(1);
/// `receive` and `send` each read the clock, so a few readings part two slow frames.
const READINGS_REMEMBERED: u8 = 4;

#[derive(Debug, Default)]
pub(super) struct Gaps {
    last_gap: Duration,
    /// How many more readings it counts for.
    remembered: u8,
}

impl Gaps {
    /// How much of the time since the last reading has surely passed for the server too.
    pub(super) fn believe(&mut self, elapsed: Duration) -> Duration {
        // A game whose every frame is slow, such as one played by turns, is believed.
        let usual = if self.remembered > 0 { self.last_gap.saturating_mul(2) } else { BELIEVED };
        self.remembered = self.remembered.saturating_sub(1);
        if elapsed > BELIEVED {
            self.last_gap = elapsed;
            self.remembered = READINGS_REMEMBERED;
        }
        elapsed.min(usual)
    }
}
