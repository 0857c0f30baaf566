//! What a row of the growth workload is, and what one trial of it gives.

use std::time::Duration;

use anyhow::Result;
use onrep_workloads::Samples;

/// The most that a linear cost rises at ten times the size. Past ten, for the caches that the
/// larger size outgrows; a quadratic cost rises a hundredfold.
pub const LINEAR: f64 = 20.0;
/// The same for a cost that should not depend on the size.
pub const FLAT: f64 = 3.0;

pub struct Case {
    pub name: &'static str,
    /// What is played, with N for the size.
    pub input: &'static str,
    /// What is timed.
    pub cost: &'static str,
    pub size: usize,
    /// The most that the cost may rise at ten times the size, if the row is judged by that.
    pub max_ratio: Option<f64>,
    pub measure: fn(Trial) -> Result<Measured>,
}

#[derive(Clone, Copy)]
pub struct Trial {
    /// At least 1.
    pub size: usize,
    pub seed: u64,
}

pub struct Measured {
    pub cost_ms: f64,
    /// The same ones, in the same order, at every size.
    pub comparisons: Vec<Comparison>,
    /// Whether the clients ended with the server's state, and nothing was lost on the way.
    pub verified: bool,
}

/// A figure that a trial is judged by, such as its cost over that of an easier input.
pub struct Comparison {
    pub what: &'static str,
    pub value: f64,
    pub at_most: f64,
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// The median of `count` timings, in milliseconds.
pub fn median_ms(count: usize, mut time: impl FnMut() -> Result<Duration>) -> Result<f64> {
    let mut samples = Samples::with_capacity(count);
    for _ in 0..count {
        samples.push(time()?);
    }
    Ok(samples.median_ms().unwrap_or(0.0))
}
