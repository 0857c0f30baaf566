//! Bits sent over time, in a bounded amount of memory however long a profile runs.
//!
//! It keeps running totals rather than the bits of each interval, so dropping every other sample
//! merges neighbouring intervals and loses no bit.

use std::time::Duration;

const FIRST_PERIOD: Duration = Duration::from_millis(100);
/// Past this many samples the timeline halves its resolution.
const MAX_SAMPLES: usize = 160;

/// The bits that had been sent by some time.
#[derive(Clone)]
pub(super) struct Sample {
    /// Since the profile began.
    pub elapsed: Duration,
    /// For each actor type, and last for overhead.
    pub bits: Vec<u64>,
}

/// The bits sent between two samples.
#[derive(Clone, Debug)]
pub(super) struct Interval {
    pub start: Duration,
    pub end: Duration,
    /// For each actor type, and last for overhead.
    pub bits: Vec<u64>,
}

pub(super) struct Timeline {
    /// The least time between two samples.
    period: Duration,
    /// Never empty: the first is all zeros.
    samples: Vec<Sample>,
}

impl Timeline {
    pub fn new(actor_types: usize) -> Self {
        let start = Sample { elapsed: Duration::ZERO, bits: vec![0; actor_types + 1] };
        Self { period: FIRST_PERIOD, samples: vec![start] }
    }

    pub fn is_sample_due(&self, elapsed: Duration) -> bool {
        self.samples.last().is_some_and(|last| elapsed >= last.elapsed + self.period)
    }

    pub fn push(&mut self, sample: Sample) {
        self.samples.push(sample);
        if self.samples.len() > MAX_SAMPLES {
            self.samples = self.samples.drain(..).step_by(2).collect();
            self.period *= 2;
        }
    }

    /// The intervals from the start up to `latest`.
    pub fn intervals(&self, latest: Sample) -> Vec<Interval> {
        let mut samples = self.samples.clone();
        // A very short last interval would chart as a spike, so it joins the one before.
        samples.pop_if(|last| {
            !last.elapsed.is_zero() && latest.elapsed < last.elapsed + self.period / 2
        });
        samples.push(latest);

        let between = |[from, to]: &[Sample; 2]| {
            let bits = to.bits.iter().zip(&from.bits).map(|(to, from)| to.saturating_sub(*from));
            Interval { start: from.elapsed, end: to.elapsed, bits: bits.collect() }
        };
        samples.array_windows().map(between).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{Duration, MAX_SAMPLES, Sample, Timeline};

    #[test]
    fn a_long_timeline_stays_short_and_keeps_every_bit() {
        let sample =
            |tick: u64| Sample { elapsed: Duration::from_millis(33 * tick), bits: vec![7 * tick] };
        let mut timeline = Timeline::new(0);
        for sample in (0..10_000).map(sample) {
            if timeline.is_sample_due(sample.elapsed) {
                timeline.push(sample);
            }
        }
        let intervals = timeline.intervals(sample(10_000));
        assert!((MAX_SAMPLES / 2..=MAX_SAMPLES).contains(&intervals.len()));
        assert_eq!(intervals.iter().map(|interval| interval.bits[0]).sum::<u64>(), 70_000);
    }
}
