//! Times are CPU times, so waiting for a core on a busy machine is not counted.

use std::time::Duration;

use cpu_time::{ProcessTime, ThreadTime};

/// Runs `work` and returns the CPU time that all threads of the process used meanwhile.
pub fn process_cpu<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = ProcessTime::now();
    (work(), start.elapsed())
}

/// Runs `work` and returns the CPU time that it used on this thread.
pub fn thread_cpu<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = ThreadTime::now();
    (work(), start.elapsed())
}

/// Repeated timings of one thing. Percentiles are by nearest rank, so each is a real sample.
#[derive(Clone, Debug, Default)]
pub struct Samples(Vec<Duration>);

impl Samples {
    /// Reserves room, so that recording does not disturb a count of allocations.
    pub fn with_capacity(samples: usize) -> Self {
        Self(Vec::with_capacity(samples))
    }

    /// Records one timing.
    pub fn push(&mut self, time: Duration) {
        self.0.push(time);
    }

    /// The median in milliseconds, or `None` without samples.
    pub fn median_ms(&self) -> Option<f64> {
        self.percentile_ms(50)
    }

    /// The 99th percentile in milliseconds, which is the maximum of fewer than 100 samples.
    pub fn p99_ms(&self) -> Option<f64> {
        self.percentile_ms(99)
    }

    fn percentile_ms(&self, percent: usize) -> Option<f64> {
        let rank = (self.0.len() * percent).div_ceil(100).checked_sub(1)?;
        Some(self.0.clone().select_nth_unstable(rank).1.as_nanos() as f64 / 1e6)
    }
}
