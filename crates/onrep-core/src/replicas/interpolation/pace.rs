//! Spacing another player's states as that player's inputs were made.
//!
//! Inputs are made at a steady pace, but reach the server in bunches. With a step of 20 ms and a
//! tick of 30 ms, the server may run 1, 3, 0 and 2 of them in four ticks. Drawn at the times of
//! those ticks, a steady walk would stutter. So each state is drawn as long after the last as its
//! inputs took:
//!
//! | the tick's time | inputs run | drawn at about |
//! | --- | --- | --- |
//! | 30 ms | 1 | 20 ms |
//! | 60 ms | 3 | 80 ms |
//! | 90 ms | 0 | not drawn: it only waited |
//! | 120 ms | 2 | 120 ms |
//!
//! The difference from the tick's time is the *skew*. It is bounded, and fades.

use super::sample::Sample;
use crate::schema::NEW_POSSESSION;

/// The most seconds by which a state is drawn away from its tick.
pub(super) const MAX_SKEW: f64 = 0.1;
/// The part of the skew that each state passes on to the next. Without the fading, a player whose
/// clock drifts would end up at the bound, where nothing is evened out.
const SKEW_KEPT: f64 = 0.95;
/// The same for [`Pace::longest_wait`].
const WAIT_KEPT: f64 = 0.998;
/// An actor that has had no input for this many seconds was at rest, not waiting.
const MAX_WAIT: f64 = 2.0 * MAX_SKEW;

/// What a predicted actor's state says of its inputs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Inputs {
    /// The low bits of the number of inputs that had run when it last moved or stopped. The first
    /// input of each possession adds [`NEW_POSSESSION`] more.
    pub(super) count: u8,
    /// The seconds that one input stands for.
    pub(super) step: f64,
    /// How many of those are due to slow motion.
    pub(super) stretch: f64,
}

/// For an actor that is not predicted, this stays at its default.
#[derive(Debug, Default)]
pub(super) struct Pace {
    /// The time of the newest sample's tick, and its count of inputs.
    tick_time: f64,
    count: u8,
    /// It stopped in a tick in which no input ran, so it may only be waiting for one.
    is_waiting: bool,
    /// The most seconds by which inputs have lately made a state late. The actor is drawn that
    /// much further back.
    longest_wait: f64,
}

impl Pace {
    pub(super) fn is_waiting(&self) -> bool {
        self.is_waiting
    }

    pub(super) fn longest_wait(&self) -> f64 {
        self.longest_wait
    }

    /// How many inputs have run since the newest sample.
    pub(super) fn inputs_since(&self, inputs: Inputs) -> u8 {
        inputs.count.wrapping_sub(self.count)
    }

    /// Notes that the actor stayed at its newest sample through a tick with no input. Until the next
    /// state shows why, it is drawn as stopping there, so that it never overshoots.
    pub(super) fn wait_at(&mut self, newest: &mut Sample) {
        self.is_waiting |= newest.motion.is_moving;
        newest.motion.is_moving = false;
    }

    /// The time at which to draw a state whose tick was at `tick_time`. It follows `newest`, and
    /// updates are `spacing` seconds apart when nothing is late.
    pub(super) fn retime(
        &mut self,
        newest: Option<&mut Sample>,
        tick_time: f64,
        inputs: Inputs,
        spacing: f64,
    ) -> f64 {
        let inputs_run = self.inputs_since(inputs) % NEW_POSSESSION;
        // Between two owners the actor truly stood still, and no late inputs will make up for it.
        let has_new_owner = self.inputs_since(inputs) >= NEW_POSSESSION;
        let since_newest = tick_time - self.tick_time;
        let was_waiting = std::mem::take(&mut self.is_waiting);
        self.tick_time = tick_time;
        self.count = inputs.count;

        let Some(newest) = newest else { return tick_time };
        let was_brief = since_newest < MAX_WAIT + inputs.stretch;
        if was_waiting && inputs_run > 0 && was_brief && !has_new_owner {
            // The inputs were only late, so the player never stopped.
            newest.motion.is_moving = true;
        }
        if !newest.motion.is_moving {
            // A start from rest has no pace to keep to.
            return tick_time;
        }

        self.longest_wait *= WAIT_KEPT;
        let duration = if inputs_run == 0 {
            // The server moved it, as by a push, and that happens at the pace of ticks.
            since_newest
        } else {
            let wait = (tick_time - newest.time - spacing).min(MAX_SKEW);
            self.longest_wait = self.longest_wait.max(wait);
            f64::from(inputs_run) * inputs.step
        };
        let skew = (newest.time + duration - tick_time) * SKEW_KEPT;
        tick_time + skew.clamp(-MAX_SKEW, MAX_SKEW)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::row::Rows;
    use crate::world::Motion;

    const TICK: f64 = 0.03;

    /// The times at which states are drawn, for ticks that each run this many inputs of 20 ms.
    fn drawn_times(inputs_per_tick: &[u8]) -> Vec<f64> {
        let motion = Motion { is_moving: true, teleports: 0 };
        let mut newest = Sample { time: 0.0, lead: 0.0, row: Rows::default(), motion };
        let mut pace = Pace::default();
        let mut inputs = Inputs { count: 0, step: 0.02, stretch: 0.0 };
        let mut times = Vec::new();
        for (tick, &run) in (1..).zip(inputs_per_tick) {
            if run == 0 {
                pace.wait_at(&mut newest);
                continue;
            }
            inputs.count = inputs.count.wrapping_add(run);
            newest.time = pace.retime(Some(&mut newest), f64::from(tick) * TICK, inputs, TICK);
            newest.motion = motion;
            times.push(newest.time);
        }
        times
    }

    #[test]
    fn bunched_inputs_are_drawn_at_the_pace_they_were_made() {
        let times = drawn_times(&[1, 3, 0, 2]);
        assert_eq!(times.len(), 3);
        for (time, expected) in times.iter().zip([0.02, 0.08, 0.12]) {
            assert!((time - expected).abs() < 0.001, "{times:?}");
        }
    }

    #[test]
    fn a_start_after_a_long_wait_is_drawn_at_its_tick() {
        assert_eq!(drawn_times(&[1, 0, 0, 0, 0, 0, 0, 0, 0, 1])[1], 10.0 * TICK);
    }

    #[test]
    fn the_skew_is_bounded_however_fast_inputs_run_and_their_count_wraps() {
        let times = drawn_times(&[9; 100]);
        assert!((times[99] - (100.0 * TICK + MAX_SKEW)).abs() < 1e-9);
    }
}
