//! How fast the server lets one predicted actor step.
//!
//! Each step uses up its length of the actor's time. Time that passes unused is *banked*, up to the
//! type's `MAX_CATCH_UP`, so inputs that were held up on the way can make it good.
//!
//! A *stand-in* is a step that the server takes itself while the owner is silent. It uses up time
//! too, or falling silent would be a way to move faster. If more inputs then arrive than there is time
//! for, the oldest are dropped, at most one for each stand-in. To run them late would leave the actor
//! that far behind for good.
//!
//! # Example
//!
//! A step is 20 ms. The link fails for 400 ms, and the game stands in for the last 200. Then 20 inputs
//! arrive together. The newest 12 run: 10 for the time that is banked, one for the step that has just
//! begun, and one that may be early. The other 8 are dropped.

use std::time::Duration;

use crate::schema::InputSchema;

/// Inputs may run faster by one part in this many. Otherwise a client whose clock gains would fall
/// ever further behind.
const DRIFT: u32 = 4096;
/// Inputs that were held up have all arrived this long after the last stand-in.
const LATE_WINDOW: Duration = Duration::from_secs(1);

/// What becomes of the next input.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Timing {
    Run,
    /// It came before its time, and has to come again.
    Early,
    /// A stand-in has had its time.
    Late,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct StepClock {
    /// The time up to which steps have run.
    used_until: Duration,
    /// The recent stand-ins that no input has been dropped for, and the time of the last.
    stand_ins: u32,
    last_stand_in: Duration,
}

/// The time that one step uses up, allowing for drift.
fn length(input: &InputSchema) -> Duration {
    input.step - input.step / DRIFT
}

impl StepClock {
    pub(super) fn new(now: Duration) -> Self {
        Self { used_until: now, stand_ins: 0, last_stand_in: now }
    }

    /// Whether a step fits `at` this time. It may come at the start of its time, or a step before.
    pub(super) fn has_room(&self, input: &InputSchema, at: Duration) -> bool {
        self.used_until <= at.saturating_add(input.step)
    }

    /// Where the time that is banked `at` this time starts.
    fn bank_start(&self, input: &InputSchema, at: Duration) -> Duration {
        self.used_until.max(at.saturating_sub(input.max_catch_up))
    }

    /// How many steps fit `at` this time.
    fn room(&self, input: &InputSchema, at: Duration) -> u128 {
        let banked = at.saturating_add(input.step).checked_sub(self.bank_start(input, at));
        banked.map_or(0, |banked| banked.as_nanos() / length(input).as_nanos() + 1)
    }

    fn forget_old_stand_ins(&mut self, input: &InputSchema, at: Duration) {
        if at.saturating_sub(self.last_stand_in) > LATE_WINDOW.saturating_add(input.step) {
            self.stand_ins = 0;
        }
    }

    /// For a pause `at` this time. The inputs that it holds then run at their own pace, and last until
    /// their client has heard of its end.
    pub(super) fn drop_bank(&mut self, at: Duration) {
        self.used_until = self.used_until.max(at);
    }

    /// Judges an input that arrived `at` this time, and is the oldest of `waiting` that have.
    pub(super) fn take_input(&mut self, input: &InputSchema, at: Duration, waiting: u16) -> Timing {
        self.forget_old_stand_ins(input, at);
        if self.stand_ins > 0 && self.room(input, at) < waiting.into() {
            self.stand_ins -= 1;
            return Timing::Late;
        }
        if !self.has_room(input, at) {
            return Timing::Early;
        }
        self.used_until = self.bank_start(input, at).saturating_add(length(input));
        Timing::Run
    }

    /// Uses up a step `at` this time, in a silence that began at `silent_since`.
    pub(super) fn take_stand_in(
        &mut self,
        input: &InputSchema,
        at: Duration,
        silent_since: Duration,
    ) {
        self.forget_old_stand_ins(input, at);
        // What was banked before the silence is lost, or it would let this time be stepped twice.
        let start = self.bank_start(input, at).max(silent_since);
        self.used_until = start.saturating_add(length(input));
        self.stand_ins = self.stand_ins.saturating_add(1);
        self.last_stand_in = at;
    }
}
