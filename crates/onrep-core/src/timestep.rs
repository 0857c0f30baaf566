//! Running a game at a fixed rate. Steps are counted in whole nanoseconds, so none is lost.

use std::time::Duration;

/// After a stall, time beyond this is dropped rather than caught up.
const MAX_BACKLOG: Duration = Duration::from_millis(250);

/// Turns the times of irregular frames into a number of equal steps.
#[derive(Clone, Debug)]
pub struct FixedStep {
    step: Duration,
    /// When the next step is due. `None` before the first, which is due at once.
    due: Option<Duration>,
}

impl FixedStep {
    /// Steps of this length, and of at least a microsecond.
    pub fn new(step: Duration) -> Self {
        Self { step: step.max(Duration::from_micros(1)), due: None }
    }

    /// This many steps a second, and at least one.
    pub fn per_second(steps: u32) -> Self {
        Self::new(Duration::from_secs(1) / steps.max(1))
    }

    /// The length of a step.
    pub fn step(&self) -> Duration {
        self.step
    }

    /// Whether a step is due at `now`, counting it as run if so: `while steps.tick(now) { .. }`.
    /// After a stall it catches up by a quarter of a second at most.
    pub fn tick(&mut self, now: Duration) -> bool {
        let oldest_allowed = now.saturating_sub(MAX_BACKLOG);
        let due = self.due.unwrap_or(now).max(oldest_allowed);
        if due > now {
            return false;
        }
        // Counting from `due` rather than `now` keeps a late frame from delaying later steps.
        self.due = Some(due.saturating_add(self.step));
        true
    }

    /// How long to sleep until the next step.
    pub fn until_next(&self, now: Duration) -> Duration {
        self.due.unwrap_or(now).saturating_sub(now)
    }

    /// How far `now` is from the last step to the next, from 0 to 1, for drawing between them.
    pub fn fraction(&self, now: Duration) -> f32 {
        let remaining = self.until_next(now).div_duration_f32(self.step);
        (1.0 - remaining).max(0.0)
    }
}
