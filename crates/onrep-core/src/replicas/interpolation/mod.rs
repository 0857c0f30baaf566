//! Drawing simulated proxies a little in the past, between two received states.
//!
//! Three things decide the game time at which an actor is drawn:
//!
//! | file | what it allows for |
//! | --- | --- |
//! | `delay.rs` | The link. Every actor is drawn far enough back for its next state to have come. |
//! | `track.rs` | The actor. One whose updates are far apart is drawn further back still. |
//! | `pace.rs` | Its owner. A predicted actor's states are spaced as its inputs were made. |
//!
//! A type on the timeline needs only the first. The server has stamped each of its states with the
//! time to draw it at (`changes/retimer.rs`), so every client draws it alike.
//!
//! The server says when an actor comes to rest, so only a true gap is extrapolated. An actor at rest
//! costs nothing in a frame. Times in this folder are seconds, as `f64`, since many are differences
//! of either sign.

mod delay;
mod guess;
mod pace;
mod sample;
mod track;
mod visibility;

use std::time::Duration;

use self::delay::Delay;
use self::sample::SpareRows;
use self::track::{Frame, State, Track};
use self::visibility::Visibility;
use crate::collections::Map;
use crate::ids::ActorIndex;
use crate::row::{Row, Rows};
use crate::schema::ActorSchema;
use crate::wire::packet::Moment;
use crate::world::{Motion, Stamp, TickInterval, World};

/// The most that drawn time runs fast or slow while a delay adapts. The eye does not notice this much.
const SLEW: f64 = 0.1;
/// The most seconds that a player is drawn further back for slow motion.
const MAX_STRETCH: f64 = 1.0;

#[derive(Debug, Default)]
struct Tracked {
    track: Track,
    /// Its position in [`Interpolation::active`].
    active_at: Option<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Interpolation {
    disabled: bool,
    max_extrapolation: f64,
    delay: Delay,
    tracks: Map<ActorIndex, Tracked>,
    /// The actors that a later frame would draw differently.
    active: Vec<ActorIndex>,
    spare: SpareRows,
    /// Scratch for [`Track::draw`].
    paths: [Rows; 2],
}

impl Interpolation {
    pub(crate) fn new(max_extrapolation: Duration) -> Self {
        Self { max_extrapolation: max_extrapolation.as_secs_f64(), ..Self::default() }
    }

    /// Forgets all but the settings, for a new session.
    pub(crate) fn restart(&mut self) {
        *self = Self {
            disabled: self.disabled,
            max_extrapolation: self.max_extrapolation,
            ..Self::default()
        };
    }

    /// Whether every actor is drawn where it will stay.
    pub(crate) fn is_settled(&self) -> bool {
        self.active.is_empty()
    }

    pub(crate) fn set_max_extrapolation(&mut self, time: Duration) {
        self.max_extrapolation = time.as_secs_f64();
    }

    /// For a session whose ticks are known beforehand, so that its first frames are drawn far enough back.
    pub(crate) fn set_interval(&mut self, interval: TickInterval) {
        self.delay.set_interval(interval);
    }

    pub(crate) fn is_enabled(&self) -> bool {
        !self.disabled
    }

    /// A player's own actor is never held back.
    #[inline]
    pub(crate) fn is_drawn_behind(&self, world: &World, index: ActorIndex) -> bool {
        !self.disabled && !world.entry(index).view.is_autonomous()
    }

    /// Whether a later frame would draw a replica elsewhere.
    pub(crate) fn is_moving(&self, index: ActorIndex) -> bool {
        self.tracks.get(&index).is_some_and(|tracked| tracked.active_at.is_some())
    }

    /// How far a replica is drawn behind the others.
    pub(crate) fn own_delay(&self, index: ActorIndex) -> Duration {
        let delay = self.tracks.get(&index).map_or(0.0, |tracked| tracked.track.delay());
        Duration::try_from_secs_f64(delay).unwrap_or_default()
    }

    /// The steady time at which the server had a replica as the last frame drew it.
    pub(crate) fn drawn_time_of(&self, index: ActorIndex) -> Option<Duration> {
        let time = self.tracks.get(&index)?.track.true_time(self.delay.last_frame()?.drawn());
        Duration::try_from_secs_f64(time.max(0.0)).ok()
    }

    /// The count of teleports of the state that the last frame drew.
    pub(crate) fn drawn_teleports(&self, index: ActorIndex) -> Option<u64> {
        self.tracks.get(&index)?.track.teleports_at(self.delay.last_frame()?.drawn())
    }

    /// Draws a replica again as the last frame did, after its struct has been written.
    pub(crate) fn redraw(&mut self, world: &mut World, index: ActorIndex) {
        if let Some((tracked, frame)) =
            self.last_frame().and_then(|frame| Some((self.tracks.get_mut(&index)?, frame)))
        {
            tracked.track.draw(world, index, frame, &mut self.spare, &mut self.paths);
        }
    }

    fn last_frame(&self) -> Option<Frame> {
        let last = self.delay.last_frame()?;
        let max_extrapolation = self.max_extrapolation;
        Some(Frame { now: last.now, elapsed: 0.0, drawn: last.drawn(), max_extrapolation })
    }

    pub(crate) fn set_enabled(&mut self, world: &mut World, on: bool) {
        self.disabled = !on;
        if self.disabled {
            let tracked: Vec<_> = self.tracks.keys().copied().collect();
            for index in tracked {
                self.stop(world, index);
            }
        }
    }

    /// The point of the timeline that the last frame drew.
    pub(crate) fn drawn_time(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.delay.last_frame()?.drawn()).ok()
    }

    /// The time of the newest tick that has arrived.
    pub(crate) fn newest_time(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.delay.newest_time()?).ok()
    }

    /// Notes when a state packet arrived.
    pub(crate) fn observe(&mut self, moment: Moment, at: Duration) {
        if let Some(time) = moment.time {
            self.delay.observe(moment.tick, time.as_secs_f64(), at.as_secs_f64());
        }
    }

    /// Notes when a reliable record arrived. It may have been sent again, and so be later than any
    /// datagram would be. It counts only if no datagram of its tick has come sooner.
    pub(crate) fn observe_reliable(&mut self, moment: Moment, at: Duration) {
        if self.delay.is_newest(moment.tick) {
            self.observe(moment, at);
        }
    }

    /// Takes a replica's new row, which is the state at `time`. Without a time it is shown as it is.
    pub(crate) fn record(
        &mut self,
        actor: &ActorSchema,
        world: &mut World,
        index: ActorIndex,
        row: Row<'_>,
        time: Option<Duration>,
    ) {
        let is_delayed = self.is_drawn_behind(world, index);
        let state =
            time.filter(|_| is_delayed).and_then(|time| read_state(actor, world, index, row, time));
        let Some(state) = state else {
            // The update wrote only the fields that changed. The others are as they were last drawn.
            if self.forget(index).is_some() {
                world.blend(index, row, row, 0.0);
            }
            return;
        };

        let tracked = self.tracks.entry(index).or_default();
        let was_settled = tracked.active_at.is_none();
        if was_settled {
            tracked.active_at = Some(self.active.len());
            self.active.push(index);
        }
        tracked.track.add(&state, was_settled, &self.delay, &mut self.spare);
    }

    /// For a replica that `row` has made this client's own: leaves it as the last frame drew it, for
    /// prediction to go on from. After a teleport it is left at `row`.
    pub(crate) fn hand_over(
        &mut self,
        actor: &ActorSchema,
        world: &mut World,
        index: ActorIndex,
        row: Row<'_>,
    ) {
        let Some(mut track) = self.forget(index) else { return };
        let motion = actor.layout.motion.map(|cell| Motion::from_bits(cell.get(row)));
        match self.last_frame() {
            Some(frame) if motion.is_some_and(|motion| track.leads_to(motion)) => {
                track.draw(world, index, frame, &mut self.spare, &mut self.paths);
            }
            _ => world.blend(index, row, row, 0.0),
        }
    }

    /// Leaves a replica at its newest state.
    pub(crate) fn stop(&mut self, world: &mut World, index: ActorIndex) {
        if let Some(track) = self.forget(index) {
            track.draw_newest(world, index);
        }
    }

    /// Draws every actor that moves as of `now`.
    pub(crate) fn advance(&mut self, world: &mut World, now: Duration) {
        let now = now.as_secs_f64();
        let elapsed = self.delay.last_frame().map_or(0.0, |last| now - last.now);
        let Some(drawn) = self.delay.advance(now) else {
            // Nothing says how late updates are, so there is no time to draw them at.
            while let Some(&index) = self.active.last() {
                self.stop(world, index);
            }
            return;
        };
        let frame = Frame { now, elapsed, drawn, max_extrapolation: self.max_extrapolation };
        // Backwards, so that a removal moves only an actor that has been drawn.
        for position in (0..self.active.len()).rev() {
            let index = self.active[position];
            let Some(tracked) = self.tracks.get_mut(&index) else { continue };
            let goes_on = tracked.track.draw(world, index, frame, &mut self.spare, &mut self.paths);
            if !goes_on {
                tracked.active_at = None;
                self.deactivate(position);
            }
        }
    }

    fn forget(&mut self, index: ActorIndex) -> Option<Track> {
        let tracked = self.tracks.remove(&index)?;
        if let Some(position) = tracked.active_at {
            self.deactivate(position);
        }
        Some(tracked.track)
    }

    fn deactivate(&mut self, position: usize) {
        self.active.swap_remove(position);
        if let Some(moved) = self.active.get(position)
            && let Some(tracked) = self.tracks.get_mut(moved)
        {
            tracked.active_at = Some(position);
        }
    }
}

/// Reads onrep's own fields of a row. `None` if the type is not interpolated.
fn read_state<'a>(
    actor: &'a ActorSchema,
    world: &World,
    index: ActorIndex,
    row: Row<'a>,
    time: Duration,
) -> Option<State<'a>> {
    let layout = &actor.layout;
    let inputs = layout.steps.zip(actor.input.as_ref()).map(|(count, input)| pace::Inputs {
        count: count.get(row) as u8,
        step: world.steady_length(input.step).as_secs_f64(),
        stretch: world.steady_length(input.step).saturating_sub(input.step).as_secs_f64(),
    });
    // In slow motion a player's states are as far apart as those of an actor with a frequency.
    let least_period = inputs.map_or(0.0, |inputs| inputs.stretch.min(MAX_STRETCH));
    Some(State {
        layout,
        row,
        time: time.as_secs_f64(),
        period: (layout.period?.get(row) as f64 / 1000.0).max(least_period),
        motion: Motion::from_bits(layout.motion?.get(row)),
        visibility: Visibility::of(layout, world.entry(index).view, row),
        inputs,
        stamp: layout.stamp.map(|cells| Stamp::read(cells, row)),
        with_motion: actor.options.with_motion,
        has_history: actor.options.history.is_some(),
    })
}
