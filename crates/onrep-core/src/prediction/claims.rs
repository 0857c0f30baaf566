//! Bounding what a client claims of time. An honest client's claims pass unchanged.

use std::time::Duration;

use super::inputs::{MAX_STEP_LEAD, MAX_VIEW_LAG};
use crate::schema::InputSchema;
use crate::wire::messages::InputTimes;

/// How far an input's time may be ahead of the server. A client's estimate of that may be ahead too.
const MAX_LEAD: Duration = MAX_STEP_LEAD.saturating_mul(2);
/// How far it may be behind, beyond what the actor may catch up.
const MAX_LAG: Duration = Duration::from_secs(2);

/// The points of the timeline that a client can have drawn when it sent a message.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    pub(crate) oldest: Duration,
    pub(crate) newest: Duration,
}

impl Reach {
    pub(crate) fn clamp(self, view: Duration) -> Duration {
        view.max(self.oldest).min(self.newest)
    }

    /// The view of an input's step, and that of what follows the step.
    pub(super) fn views(self, times: InputTimes) -> [Duration; 2] {
        let for_step = Self { oldest: self.oldest.saturating_sub(MAX_VIEW_LAG), ..self };
        [for_step.clamp(times.step_view), self.clamp(times.view())]
    }
}

/// The game time of a step that claims `claimed`, and follows one of the time `last`.
pub(super) fn step_time(
    claimed: Duration,
    last: Duration,
    declared: &InputSchema,
    now: Duration,
) -> Duration {
    let oldest = now.saturating_sub(declared.max_catch_up.saturating_add(MAX_LAG));
    claimed.clamp(oldest, now + MAX_LEAD).max(last)
}
