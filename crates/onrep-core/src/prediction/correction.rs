//! Drawing a misprediction away gradually.
//!
//! The state that turned out wrong lives on as a ghost, which takes the player's inputs as the
//! prediction does. The actor is drawn ever further from the ghost towards the prediction. Both
//! move, so it keeps answering the controls at full speed, and no field has to support subtraction.

use std::time::Duration;

use super::proxy::Proxy;
use super::timeline::Timeline;
use crate::row::Rows;

#[derive(Debug)]
pub(super) struct Correction {
    ghost: Rows,
    start: Duration,
    length: Duration,
}

impl Correction {
    pub(super) fn new(ghost: Rows, start: Duration, length: Duration) -> Self {
        Self { ghost, start, length }
    }

    pub(super) fn into_ghost(self) -> Rows {
        self.ghost
    }

    pub(super) fn is_over(&self, now: Duration) -> bool {
        now - self.start >= self.length
    }

    /// Gives the ghost the input that the prediction has just had.
    pub(super) fn step(&mut self, proxy: &mut Proxy<'_>, timeline: &mut Timeline) {
        timeline.step_ghost(proxy, &mut self.ghost);
    }

    /// Draws the actor as far on its way to `target` as it has come by `now`.
    pub(super) fn draw(&self, proxy: &mut Proxy<'_>, target: &Rows, now: Duration) {
        if self.is_over(now) {
            proxy.draw(target);
        } else {
            let progress = (now - self.start).div_duration_f32(self.length);
            proxy.draw_between(&self.ghost, target, progress);
        }
    }
}
