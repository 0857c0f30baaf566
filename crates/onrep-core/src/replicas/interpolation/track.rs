//! One actor's recent states, and how far behind the other actors it is drawn.
//!
//! Samples are in order of time, and once a track has one it is never empty. Say that a cart is
//! updated every 200 ms, has stood at 0 m since 1.0 s, and is next heard of at 1 m at 5.0 s:
//!
//! | time | place | |
//! | --- | --- | --- |
//! | 1.0 s | 0 m | at rest |
//! | 4.8 s | 0 m | added here: had it moved by then, that update would have said so |
//! | 5.0 s | 1 m | moving |
//!
//! It is drawn 200 ms behind other actors, so it starts from 0 m just as the update arrives, and at
//! full speed. If the update of 5.2 s is lost, the cart goes on at that speed for a while. When the
//! one of 5.4 s comes, it glides from that guess to its true path.

use std::collections::VecDeque;

use super::SLEW;
use super::delay::Delay;
use super::guess::Guess;
use super::pace::{Inputs, MAX_SKEW, Pace};
use super::sample::{Sample, Segment, SpareRows};
use super::visibility::Visibility;
use crate::ids::ActorIndex;
use crate::row::{Row, Rows};
use crate::schema::ActorLayout;
use crate::world::{Motion, Stamp, World};

/// Bounds memory when the game does not draw, or the server's clock is wild.
const MAX_SAMPLES: usize = 256;
/// The most that one actor runs fast or slow while its own delay has far to go.
const FAST_SLEW: f64 = 0.25;
/// An update that is late by more than this many ticks is not explained by jitter.
const JITTER_TICKS: f64 = 2.0;
/// The most seconds of delay that an actor gains because a full link leaves it waiting.
const MAX_STARVED_DELAY: f64 = 2.0;

/// A state that has just been received.
pub(super) struct State<'a> {
    pub(super) layout: &'a ActorLayout,
    pub(super) row: Row<'a>,
    /// The game time of its tick.
    pub(super) time: f64,
    /// The seconds between the actor's updates, or zero for every tick.
    pub(super) period: f64,
    pub(super) motion: Motion,
    pub(super) visibility: Visibility,
    /// For a predicted type.
    pub(super) inputs: Option<Inputs>,
    /// For a type on the timeline.
    pub(super) stamp: Option<Stamp>,
    pub(super) with_motion: bool,
    pub(super) has_history: bool,
}

/// The frame that is being drawn.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// Our time, and how much of it has passed since the last frame.
    pub(super) now: f64,
    pub(super) elapsed: f64,
    /// The game time to draw, for an actor with no delay of its own.
    pub(super) drawn: f64,
    pub(super) max_extrapolation: f64,
}

#[derive(Debug, Default)]
pub(super) struct Track {
    samples: VecDeque<Sample>,
    /// The seconds that it is drawn behind other actors, and what that is moving towards.
    delay: f64,
    wanted_delay: f64,
    /// The delay that it would have needed for its last update to come in time.
    last_needed_delay: f64,
    guess: Option<Box<Guess>>,
    pace: Pace,
    /// That of the newest state.
    visibility: Visibility,
}

impl Track {
    /// Adds a state. `was_settled` says that the actor is drawn at its newest sample, and still.
    pub(super) fn add(
        &mut self,
        state: &State<'_>,
        was_settled: bool,
        link: &Delay,
        spare: &mut SpareRows,
    ) {
        let waits = state.with_motion && state.visibility.has_same_view(self.visibility);
        if state.visibility != self.visibility && !waits {
            self.jump_revealed_fields(state);
        }
        if let Some(stamp) = state.stamp {
            return self.add_stamped(state, stamp, link, spare);
        }
        let spacing = state.period.max(link.interval());
        let was_waiting = self.pace.is_waiting();
        let Some(time) = self.time_to_draw(state, spacing) else { return };

        let needed_delay = self.needed_delay(link);
        self.choose_delay(state.period, needed_delay, link.interval());
        let is_at_rest = self.samples.back().is_none_or(|newest| !newest.motion.is_moving);
        if is_at_rest && (was_settled || self.samples.is_empty()) {
            // Nobody can see the delay of a still actor change, so it need not be slewed.
            self.delay = state.period + self.pace.longest_wait();
        } else if needed_delay > self.delay
            && let Some(last_frame) = link.last_frame()
        {
            self.guess = self.guess_so_far(state.motion, was_waiting, last_frame.now);
        }

        if is_at_rest {
            self.rest_until(time - spacing, state.layout, spare);
        }
        let row = spare.copy_of(state.layout, state.row);
        self.push(Sample { time, lead: time - state.time, row, motion: state.motion });
    }

    /// Adds a state that the server has said when to draw. `world/history.rs` has the same rule.
    fn add_stamped(
        &mut self,
        state: &State<'_>,
        stamp: Stamp,
        link: &Delay,
        spare: &mut SpareRows,
    ) {
        let time = stamp.time.as_secs_f64();
        let mut lead = (time - state.time).max(0.0);
        if let Some(newest) = self.samples.back_mut() {
            if newest.time >= time && newest.motion == state.motion {
                // Only what some clients get has changed, if anything.
                newest.row = spare.copy_of(state.layout, state.row);
                return self.jump_revealed_fields(state);
            }
            // A stop that follows a wait has the stamp of the last move.
            lead = if newest.time >= time { newest.lead } else { lead };
        }
        let needed_delay = self.needed_delay(link);
        // The server could not know of a delay, so hits would miss by it.
        if !state.has_history {
            self.choose_delay(0.0, needed_delay, link.interval());
        }
        if let Some((last_frame, newest)) = link.last_frame().zip(self.samples.back()) {
            // The news of a start can come too late as well. It was then guessed to stand still.
            let was_still = !newest.motion.is_moving;
            let known_until =
                if was_still { stamp.start.as_secs_f64().max(newest.time) } else { newest.time };
            let has_moved = !was_still || !newest.looks_like(state.layout, state.row);
            if has_moved && last_frame.drawn() - self.delay > known_until {
                let guess = self.guess_so_far(state.motion, was_still, last_frame.now);
                let drawn = last_frame.drawn() - self.delay;
                self.guess = guess.map(|guess| guess.stopped_at(drawn, self.guess.take()));
            }
        }
        if stamp.start <= stamp.time {
            self.rest_until(stamp.start.as_secs_f64(), state.layout, spare);
        }
        let before = std::mem::replace(&mut self.visibility, state.visibility);
        if let Some(newest) = self.samples.back().filter(|_| before != state.visibility) {
            // The fields that jump hold until this time, while the others move.
            let mut row = spare.copy_of(state.layout, state.row);
            for leaf in state.visibility.changed_since(before, state.layout) {
                leaf.copy(newest.row.all(), &mut row.all_mut());
            }
            self.push(Sample { time, lead, row, motion: state.motion });
        }
        let row = spare.copy_of(state.layout, state.row);
        self.push(Sample { time, lead, row, motion: state.motion });
    }

    /// The seconds that it is drawn behind other actors.
    pub(super) fn delay(&self) -> f64 {
        self.delay
    }

    /// The last sample that a frame of the time `drawn` has reached, or else the first, and the next.
    fn samples_at(&self, drawn: f64) -> Option<(&Sample, Option<&Sample>)> {
        let passed = self.samples.partition_point(|sample| sample.time <= drawn - self.delay);
        Some((self.samples.get(passed.saturating_sub(1))?, self.samples.get(passed)))
    }

    pub(super) fn teleports_at(&self, drawn: f64) -> Option<u64> {
        Some(self.samples_at(drawn)?.0.motion.teleports)
    }

    /// When the server had the actor as a frame of the time `drawn` shows it.
    pub(super) fn true_time(&self, drawn: f64) -> f64 {
        let time = drawn - self.delay;
        let lead = match self.samples_at(drawn) {
            Some((from, Some(to))) if to.time > from.time => {
                from.lead + (to.lead - from.lead) * (time - from.time) / (to.time - from.time)
            }
            Some((sample, _)) => sample.lead,
            None => 0.0,
        };
        time - lead
    }

    /// Gives each field that was revealed or withdrawn its new value in every earlier sample too.
    #[cold]
    fn jump_revealed_fields(&mut self, state: &State<'_>) {
        if state.visibility == self.visibility {
            return;
        }
        let leaves = state.visibility.changed_since(self.visibility, state.layout);
        self.visibility = state.visibility;
        let guessed = self.guess.iter_mut().flat_map(|guess| guess.rows_mut());
        for row in self.samples.iter_mut().map(|sample| &mut sample.row).chain(guessed) {
            for leaf in &leaves {
                leaf.copy(state.row, &mut row.all_mut());
            }
        }
    }

    /// The game time that a state stands for. `None` if it only says that the actor had no input.
    fn time_to_draw(&mut self, state: &State<'_>, spacing: f64) -> Option<f64> {
        let Some(inputs) = state.inputs else { return Some(state.time) };
        if let Some(newest) = self.samples.back_mut()
            && self.pace.inputs_since(inputs) == 0
            && state.motion == (Motion { is_moving: false, ..newest.motion })
            && newest.looks_like(state.layout, state.row)
        {
            self.pace.wait_at(newest);
            return None;
        }
        Some(self.pace.retime(self.samples.back_mut(), state.time, inputs, spacing))
    }

    /// The delay with which the last frame would just have reached the newest sample. An actor at
    /// rest needs none, since it is right wherever it is drawn.
    fn needed_delay(&self, link: &Delay) -> f64 {
        match self.samples.back().zip(link.last_frame()) {
            Some((newest, frame)) if newest.motion.is_moving => frame.drawn() - newest.time,
            _ => 0.0,
        }
    }

    fn choose_delay(&mut self, period: f64, needed_delay: f64, interval: f64) {
        // One late update is a loss, and slight lateness is jitter. Two in a row that are very late
        // mean that the link is full, and that the next will be as late.
        let starved_for = needed_delay.min(self.last_needed_delay);
        self.last_needed_delay = needed_delay;
        self.wanted_delay = period + self.pace.longest_wait();
        if starved_for > JITTER_TICKS * interval {
            let starved_delay = (starved_for + interval).min(MAX_STARVED_DELAY);
            self.wanted_delay = self.wanted_delay.max(starved_delay);
        }
    }

    /// The path that the actor has been drawn along since it passed its newest sample. `None` if it
    /// has teleported, since then it should jump.
    fn guess_so_far(&self, next: Motion, was_waiting: bool, now: f64) -> Option<Box<Guess>> {
        let newest = self.samples.back()?;
        if newest.motion.teleports != next.teleports {
            return None;
        }
        let from = self.samples[self.samples.len().saturating_sub(2)].clone();
        let mut to = newest.clone();
        // While it waited for an input it was drawn still, though it counts as moving by now.
        to.motion.is_moving = !was_waiting;
        Some(Box::new(Guess::new([from, to], now)))
    }

    /// Holds an actor at its newest sample until `time`. Otherwise it would be drawn as creeping
    /// towards its next state all through its rest.
    fn rest_until(&mut self, time: f64, layout: &ActorLayout, spare: &mut SpareRows) {
        if let Some(newest) = self.samples.back()
            && time > newest.time
        {
            let row = spare.copy_of(layout, newest.row.all());
            self.push(Sample { time, lead: newest.lead, row, motion: newest.motion });
        }
    }

    fn push(&mut self, mut sample: Sample) {
        if let Some(newest) = self.samples.back() {
            sample.time = sample.time.max(newest.time);
        }
        if self.samples.len() == MAX_SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back(sample);
    }

    /// Whether no teleport lies between where the actor is drawn and a state with this motion.
    pub(super) fn leads_to(&self, motion: Motion) -> bool {
        // Of two samples the first may be long past, and kept only to extrapolate from.
        let newest = self.samples.len().saturating_sub(1);
        let current = self.samples.get(if newest <= 1 { newest } else { 0 });
        current.is_some_and(|sample| sample.motion.teleports == motion.teleports)
    }

    pub(super) fn draw_newest(&self, world: &mut World, index: ActorIndex) {
        if let Some(newest) = self.samples.back() {
            world.blend(index, newest.row.all(), newest.row.all(), 0.0);
        }
    }

    /// Sets the actor's interpolated fields for a frame. False once a later frame would change
    /// nothing. `paths` is scratch.
    pub(super) fn draw(
        &mut self,
        world: &mut World,
        index: ActorIndex,
        frame: Frame,
        spare: &mut SpareRows,
        paths: &mut [Rows; 2],
    ) -> bool {
        self.slew_delay(frame.elapsed);
        let time = frame.drawn - self.delay;
        if let Some(guess) = &mut self.guess {
            guess.measure_error(world, index, &self.samples, frame);
        }
        self.drop_samples_before(time, spare);
        let from = &self.samples[0];
        let segment = Segment { from, to: self.samples.get(1).unwrap_or(from) };

        self.guess.take_if(|guess| guess.is_over(segment, frame));
        let Some(guess) = &self.guess else {
            return segment.draw(world, index, time, frame.max_extrapolation);
        };
        guess.draw(world, index, (segment, time), frame, paths);
        true
    }

    fn slew_delay(&mut self, elapsed: f64) {
        let error = self.wanted_delay - self.delay;
        let rate = if error.abs() > MAX_SKEW { FAST_SLEW } else { SLEW };
        self.delay += error.clamp(-elapsed * rate, elapsed * rate);
    }

    /// Leaves first the two samples around `time`, or else the newest two, to extrapolate from.
    fn drop_samples_before(&mut self, time: f64, spare: &mut SpareRows) {
        while self.samples.len() > 2 && self.samples[1].time <= time {
            if let Some(passed) = self.samples.pop_front() {
                spare.recycle(passed);
            }
        }
    }
}
