//! How bad a simulated network is. Every setter leaves a value that the simulation can use.

use std::time::Duration;

/// Longer delays are cut to this, which keeps sums of times far from overflow.
const MAX_DELAY: Duration = Duration::from_secs(3600);

/// The quality of a link, the same in both directions. The default is a perfect link.
///
/// Probabilities are clamped to `0.0..=1.0`, and NaN counts as zero.
///
/// ```
/// # use onrep_core::link::Conditions;
/// # use std::time::Duration;
/// let mobile = Conditions::default().delay(Duration::from_millis(50)).loss(0.02).seed(7);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Conditions {
    pub(super) delay: Duration,
    pub(super) jitter: Duration,
    pub(super) loss: f64,
    pub(super) duplication: f64,
    pub(super) reordering: f64,
    pub(super) bandwidth: Option<u64>,
    pub(super) timeout: Duration,
    pub(super) seed: u64,
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            delay: Duration::ZERO,
            jitter: Duration::ZERO,
            loss: 0.0,
            duplication: 0.0,
            reordering: 0.0,
            bandwidth: None,
            timeout: Duration::from_secs(10),
            seed: 0,
        }
    }
}

impl Conditions {
    /// The delay one way, which is half the round trip. At most an hour.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay: delay.min(MAX_DELAY), ..self }
    }

    /// Each packet's delay is uniform within this much either side of [`delay`](Self::delay),
    /// and never negative.
    pub fn jitter(self, jitter: Duration) -> Self {
        Self { jitter: jitter.min(MAX_DELAY), ..self }
    }

    /// The chance that a packet is lost. A lost piece of a reliable message is sent again about
    /// a round trip later. `1.0` is a blackout.
    pub fn loss(self, chance: f64) -> Self {
        Self { loss: probability(chance), ..self }
    }

    /// The chance that a datagram arrives twice.
    pub fn duplication(self, chance: f64) -> Self {
        Self { duplication: probability(chance), ..self }
    }

    /// The chance that a packet is held back, for up to the delay or 100 ms, whichever is longer.
    pub fn reordering(self, chance: f64) -> Self {
        Self { reordering: probability(chance), ..self }
    }

    /// Bytes of messages per second in each direction, at least 1. Unlimited by default.
    /// Datagrams go first but leave waiting reliable messages a quarter.
    pub fn bandwidth(self, bytes_per_second: u64) -> Self {
        Self { bandwidth: Some(bytes_per_second.max(1)), ..self }
    }

    /// A blackout longer than this ends the link. The default is 10 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The same seed and the same calls give the same arrivals.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    pub(super) fn is_blackout(&self) -> bool {
        self.loss >= 1.0
    }
}

fn probability(chance: f64) -> f64 {
    if chance.is_nan() { 0.0 } else { chance.clamp(0.0, 1.0) }
}
