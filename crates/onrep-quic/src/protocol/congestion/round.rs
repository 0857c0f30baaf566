//! What one round trip's acknowledgements say about the path.

use std::time::{Duration, Instant};

/// With fewer acknowledgements than this, jitter passes for a queue.
const MIN_SAMPLES: u32 = 4;
/// On a fast network a round lasts this long, so that it outlasts a thread's wait for a core.
const MIN_LENGTH: Duration = Duration::from_millis(20);

/// One packet's round trip. The peer may have held its acknowledgement back, so there are two
/// figures. Each errs on the side of finding no queue.
#[derive(Clone, Copy)]
pub struct Sample {
    /// From sending to the acknowledgement. It is never too short, so it is the one for a base.
    pub elapsed: Duration,
    /// The same, less what the peer is likely to have added.
    pub rtt: Duration,
}

#[derive(Clone)]
pub struct Round {
    start: Instant,
    /// A packet that was sent in this round has been acknowledged.
    has_returned: bool,
    pub samples: u32,
    elapsed_sum: Duration,
    /// The least of each kind, which may come from different packets.
    pub least: Sample,
    pub acked: u64,
    pub lost: u64,
    /// A router marked a packet as having met congestion (ECN).
    pub marked: bool,
    pub peak_flight: u64,
}

impl Round {
    pub fn new(start: Instant) -> Self {
        Self {
            start,
            has_returned: false,
            samples: 0,
            elapsed_sum: Duration::ZERO,
            least: Sample { elapsed: Duration::MAX, rtt: Duration::MAX },
            acked: 0,
            lost: 0,
            marked: false,
            peak_flight: 0,
        }
    }

    pub fn add_sample(&mut self, sent: Instant, sample: Sample) {
        self.has_returned |= sent >= self.start;
        self.samples += 1;
        self.elapsed_sum += sample.elapsed;
        self.least.elapsed = self.least.elapsed.min(sample.elapsed);
        self.least.rtt = self.least.rtt.min(sample.rtt);
    }

    /// A round does not wait out a long queue, since that is when the window has to act soonest.
    pub fn is_over(&self, now: Instant, base: Duration) -> bool {
        let length = now.saturating_duration_since(self.start);
        let is_long_enough = self.has_returned || length / 3 > base;
        is_long_enough && self.samples >= MIN_SAMPLES && length >= MIN_LENGTH
    }

    /// How far the mean round trip is above the least.
    pub fn jitter(&self) -> Duration {
        (self.elapsed_sum / self.samples).saturating_sub(self.least.elapsed)
    }

    /// Bytes a second that got through.
    pub fn delivery_rate(&self, now: Instant) -> f64 {
        self.acked as f64 / (now - self.start).as_secs_f64()
    }
}
