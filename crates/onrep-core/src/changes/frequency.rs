//! Holding an actor to its frequency. The diff itself is put off, so a slow actor costs less CPU
//! as well as fewer bytes, and what is sent when it is due is its newest state.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use super::{Revisit, Shadows};
use crate::ids::ActorIndex;
use crate::world::{Rules, World};

/// A tick this much early is on time. Otherwise, at 10 Hz on a 30 Hz server, rounding would make
/// some updates wait for a fourth tick.
const TOLERANCE: Duration = Duration::from_millis(1);

/// When one actor may next be diffed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pace {
    /// In nanoseconds of steady time. A `Duration` would take a `Status` past one cache line.
    due: u64,
    /// It is in [`Deferred`].
    pub(super) is_deferred: bool,
    /// A copy of what its rules say, so that most diffs need not read them.
    has_frequency: bool,
}

impl Pace {
    #[inline]
    fn due(self) -> Duration {
        Duration::from_nanos(self.due)
    }

    #[inline]
    fn set_due(&mut self, time: Duration) {
        self.due = time.as_nanos().try_into().unwrap_or(u64::MAX);
    }

    #[inline]
    pub(super) fn is_early(self, time: Duration) -> bool {
        self.due != 0 && self.due() > time + TOLERANCE
    }

    /// Takes in rules that may be new. Setting a frequency forces a diff, which calls this.
    #[inline]
    pub(super) fn follow_rules(&mut self, rules: &Rules, time: Duration) {
        self.has_frequency = rules.frequency.is_some();
        // If the frequency has gone up, the wait that the old one set is void.
        let latest = time + rules.period().unwrap_or_default();
        if self.is_early(latest) {
            self.set_due(latest);
            self.is_deferred = false;
        }
    }

    /// Notes that a change goes out at `time`.
    #[inline]
    pub(super) fn note_update(&mut self, rules: &Rules, time: Duration) {
        if self.has_frequency
            && let Some(period) = rules.period()
        {
            // Counting from when it was due keeps the average rate right. A forced update, or one
            // after a rest, counts from now, or each forced one would put off the next further.
            let is_on_schedule = !self.is_early(time) && time < self.due() + period;
            self.set_due(if is_on_schedule { self.due() } else { time } + period);
        }
    }
}

/// The actors whose diff has been put off, soonest first.
#[derive(Debug, Default)]
pub(super) struct Deferred(BinaryHeap<Reverse<(Duration, Revisit)>>);

impl Deferred {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn defer(&mut self, actor: Revisit, pace: &mut Pace) {
        if !pace.is_deferred {
            pace.is_deferred = true;
            self.0.push(Reverse((pace.due(), actor)));
        }
    }

    pub(super) fn pop_due(&mut self, time: Duration) -> Option<Revisit> {
        let &Reverse((due, actor)) = self.0.peek()?;
        if due > time + TOLERANCE {
            return None;
        }
        self.0.pop();
        Some(actor)
    }
}

impl Shadows {
    /// Whether an actor may have changes that its frequency will not let through this tick.
    pub(crate) fn may_hold_back(&self, world: &World, index: ActorIndex) -> bool {
        let Some(status) = self.statuses.get(index) else { return false };
        let may_have_changed = status.pace.is_deferred || world.entry(index).is_touched();
        may_have_changed && status.pace.is_early(world.steady_time())
    }
}
