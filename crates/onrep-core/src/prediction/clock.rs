//! How fast the server lets one predicted actor step.
//!
//! Each step uses up its length of the actor's time. Time that passes unused is *banked*, up to the
//! type's `MAX_CATCH_UP`, so inputs that were held up on the way can make it good.
//!
//! A *stand-in* is a step that the server takes itself while the owner is silent. It uses up time
//! too, or falling silent would be a way to move faster. If the inputs that it stood in for then
//! arrive after all, they are dropped. To run them late would leave the actor that far behind for good.
//!
//! # Example
//!
//! A step is 20 ms. The link fails for 400 ms, and the game stands in for the last 200.
//!
//! | when the link is back | inputs |
//! | --- | --- |
//! | Arrive together, and fit the 400 ms that passed | 20 |
//! | Fit the 200 ms that no step has used, and run | The last 10 or so |
//! | Are dropped | The first 10 or so |

use std::time::Duration;

use crate::schema::InputSchema;

/// Inputs may run faster by one part in this many. Otherwise a client whose clock gains would fall
/// ever further behind.
const DRIFT: u32 = 4096;

/// What becomes of the next input.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Turn {
    Run,
    /// It came before its time, and has to come again.
    Early,
    /// A stand-in has had its time.
    Late,
}

/// The time up to which something has been used.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Used(Duration);

impl Used {
    fn start(self, input: &InputSchema, at: Duration) -> Duration {
        self.0.max(at.saturating_sub(input.max_catch_up))
    }

    /// How many steps fit `at` this time. One may come at the start of its time, or a step before.
    fn room(self, input: &InputSchema, at: Duration) -> u128 {
        let banked = at.saturating_add(input.step).checked_sub(self.start(input, at));
        banked.map_or(0, |banked| banked.as_nanos() / length(input).as_nanos() + 1)
    }

    /// Uses up one step, if it fits.
    fn take(&mut self, input: &InputSchema, at: Duration) -> bool {
        let fits = self.0 <= at.saturating_add(input.step);
        if fits {
            self.0 = self.start(input, at).saturating_add(length(input));
        }
        fits
    }
}

fn length(input: &InputSchema) -> Duration {
    input.step - input.step / DRIFT
}

/// The two are equal for an actor that has never had a stand-in.
#[derive(Clone, Copy, Debug)]
pub(super) struct StepClock {
    /// By the owner's inputs, whether they ran or were dropped.
    by_inputs: Used,
    /// By steps, whether of inputs or of stand-ins.
    by_steps: Used,
}

impl StepClock {
    pub(super) fn new(now: Duration) -> Self {
        Self { by_inputs: Used(now), by_steps: Used(now) }
    }

    /// Judges the first of `count` inputs that arrived together `at` this time.
    pub(super) fn take_input(&mut self, input: &InputSchema, at: Duration, count: u8) -> Turn {
        // Where not all can run, the newest do, since they are what the player wants now.
        let is_late = self.by_steps != self.by_inputs
            && self.by_steps.room(input, at) < self.by_inputs.room(input, at).min(count.into());
        if !self.by_inputs.take(input, at) {
            Turn::Early
        } else if !is_late && self.by_steps.take(input, at) {
            Turn::Run
        } else {
            Turn::Late
        }
    }

    pub(super) fn has_room_for_stand_in(self, input: &InputSchema, at: Duration) -> bool {
        self.by_steps.room(input, at) > 0
    }

    pub(super) fn take_stand_in(&mut self, input: &InputSchema, at: Duration) {
        self.by_steps.take(input, at);
    }
}
