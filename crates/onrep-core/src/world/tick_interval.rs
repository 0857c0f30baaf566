//! The smoothed time between the server's ticks. The server stamps states by it and a client delays
//! them by it, so both have to work it out alike.

/// The seconds that are assumed until two ticks have been seen.
const DEFAULT: f64 = 1.0 / 30.0;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TickInterval(Option<f64>);

impl TickInterval {
    pub(crate) fn seconds(self) -> f64 {
        self.0.unwrap_or(DEFAULT)
    }

    pub(crate) fn observe(&mut self, seconds: f64) {
        let measured = seconds.clamp(0.0, 1.0);
        let smoothed = self.0.unwrap_or(measured);
        // One stall of the server says little about its rate, so it counts as two ticks at most.
        // The millisecond lets an interval of zero grow.
        let capped = measured.min(smoothed * 2.0 + 0.001);
        self.0 = Some(smoothed + (capped - smoothed) / 8.0);
    }
}
