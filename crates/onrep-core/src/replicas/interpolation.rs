//! Drawing simulated proxies a little in the past, between two received states.
//!
//! The delay is what nearly all recent packets needed, plus two ticks, so that one may be lost. The
//! server says when an actor comes to rest, so only a true gap is extrapolated. An actor whose
//! updates are far apart is drawn further back still.

use std::collections::VecDeque;
use std::time::Duration;

use crate::collections::Map;
use crate::ids::{ActorIndex, Tick};
use crate::row::{Mode, Row, Rows};
use crate::schema::{ActorLayout, View};
use crate::wire::packet::Moment;
use crate::world::World;

/// The ticks whose lateness sets the delay, and the seconds after which one no longer counts.
const WINDOW: (usize, f64) = (64, 5.0);
/// This fraction of them may be later still.
const OUTLIERS: usize = 24;
/// The most that drawn time runs fast or slow while the delay adapts.
const SLEW: f64 = 0.1;
/// Past this many seconds of difference, the delay jumps.
const JUMP: f64 = 0.5;
/// Bounds memory when the game does not draw, or the server's clock is wild.
const MAX_SAMPLES: usize = 256;
/// The most that one actor runs fast or slow while its own delay has far to go.
const TRACK_SLEW: f64 = 0.25;
/// The most seconds of delay that an actor gains because a full link leaves it waiting.
const MAX_STARVED: f64 = 2.0;
/// The seconds over which an actor moves from an extrapolated path to the true one.
const REJOIN: f64 = 0.15;
/// The most seconds by which a state is drawn away from its tick, to even out its owner's inputs.
const MAX_SKEW: f64 = 0.1;
/// The part of that skew that each update passes on to the next.
const SKEW_KEPT: f64 = 0.95;
/// The same for the delay that late inputs have added.
const SPREAD_KEPT: f64 = 0.998;

#[derive(Clone, Debug)]
struct Sample {
    /// Game time, in seconds.
    time: f64,
    /// Only the interpolated leaves are kept up.
    row: Rows,
    moving: bool,
    teleports: u64,
}

#[derive(Debug, Default)]
struct Track {
    samples: VecDeque<Sample>,
    /// The seconds that it is drawn behind other actors, and what that is moving towards.
    delay: f64,
    wanted: f64,
    /// The delay that it needed for its last update to come in time.
    needed: f64,
    /// The two samples that it was extrapolated from when a gap ended, and our time then.
    guess: Option<Box<([Sample; 2], f64)>>,
    /// Its place in `Interpolation::active`.
    active: Option<usize>,
    /// For a predicted type, the game time and the count of inputs of its newest sample.
    stepped: (f64, u8),
    /// Whether it stopped in a tick in which no input ran, and so may only be waiting for one.
    waiting: bool,
    /// The longest that its inputs have lately kept it waiting, in seconds.
    spread: f64,
}

impl Track {
    /// The time that a predicted actor's state stands for. Its inputs were made at a steady pace
    /// but reach the server in bunches, so drawing it by ticks would make it stutter.
    fn retime(&mut self, time: f64, steps: u8, step: f64, expected: f64) -> f64 {
        let (then, before) = std::mem::replace(&mut self.stepped, (time, steps));
        let waited = std::mem::take(&mut self.waiting);
        let Some(last) = self.samples.back_mut() else { return time };
        let ran = steps.wrapping_sub(before);
        last.moving |= waited && ran > 0 && time - then < 2.0 * MAX_SKEW;
        if !last.moving {
            return time;
        }
        let passed = if ran == 0 { time - then } else { f64::from(ran) * step };
        let skew = (last.time + passed - time) * SKEW_KEPT;
        let late = if ran == 0 { 0.0 } else { (time - last.time - expected).min(MAX_SKEW) };
        self.spread = late.max(self.spread * SPREAD_KEPT);
        time + skew.clamp(-MAX_SKEW, MAX_SKEW)
    }
}

/// Sets an actor to where two samples put it at `time`. False once a later time changes nothing.
fn draw(
    world: &mut World,
    index: ActorIndex,
    [from, to]: [&Sample; 2],
    time: f64,
    reach: f64,
) -> bool {
    let (past, joined) = (time >= to.time, from.teleports == to.teleports && to.time > from.time);
    let (from, t) = if past && !(joined && to.moving) {
        (to, 0.0)
    } else if joined {
        (from, ((time.min(to.time + reach) - from.time) / (to.time - from.time)).max(0.0))
    } else {
        (from, 0.0)
    };
    world.blend(index, from.row.all(), to.row.all(), t as f32);
    !past || (t > 0.0 && time < to.time + reach)
}

#[derive(Debug, Default)]
pub(crate) struct Interpolation {
    disabled: bool,
    max_extrapolation: f64,
    /// By actor index.
    tracks: Map<ActorIndex, Track>,
    active: Vec<ActorIndex>,
    spare: Vec<Rows>,
    /// For recent ticks, the time of arrival, and that minus the game time of sending.
    lateness: VecDeque<(f64, f64)>,
    /// The newest tick and its game time.
    newest: Option<(Tick, f64)>,
    /// Seconds between ticks.
    interval: Option<f64>,
    /// Our time minus the game time that is drawn, and when it was last moved.
    lag: Option<(f64, f64)>,
    /// Scratch: an actor on its guessed path and on its true one.
    paths: [Rows; 2],
}

impl Interpolation {
    pub(crate) fn new(max_extrapolation: Duration) -> Self {
        Self { max_extrapolation: max_extrapolation.as_secs_f64(), ..Self::default() }
    }

    pub(crate) fn restart(&mut self) {
        *self = Self {
            disabled: self.disabled,
            max_extrapolation: self.max_extrapolation,
            ..Self::default()
        };
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.active.is_empty()
    }

    pub(crate) fn set_enabled(&mut self, world: &mut World, on: bool) {
        self.disabled = !on;
        if !on {
            for index in self.tracks.keys().copied().collect::<Vec<_>>() {
                self.stop(world, index);
            }
        }
    }

    fn interval(&self) -> f64 {
        self.interval.unwrap_or(1.0 / 30.0)
    }

    /// The game time that is drawn for actors that update every tick.
    pub(crate) fn drawn_time(&self) -> Option<Duration> {
        self.lag.and_then(|(lag, now)| Duration::try_from_secs_f64(now - lag).ok())
    }

    /// Notes when a reliable record arrived. It may have been sent again, so it counts only if no
    /// datagram has come sooner.
    pub(crate) fn observe_reliable(&mut self, moment: Moment, at: Duration) {
        if self.newest.is_none_or(|(tick, _)| tick < moment.tick) {
            self.observe(moment, at);
        }
    }

    /// Notes when a packet arrived.
    pub(crate) fn observe(&mut self, moment: Moment, at: Duration) {
        let Some(time) = moment.time.map(|time| time.as_secs_f64()) else { return };
        match self.newest {
            Some((tick, _)) if tick == moment.tick => return,
            Some((tick, _)) if tick > moment.tick => {}
            before => {
                if let Some((tick, earlier)) = before {
                    let sample =
                        ((time - earlier) / moment.tick.since(tick) as f64).clamp(0.0, 1.0);
                    // One stall of the server says little about its rate.
                    let blend =
                        |smooth: f64| smooth + (sample.min(smooth * 2.0 + 0.001) - smooth) / 8.0;
                    self.interval = Some(self.interval.map_or(sample, blend));
                }
                self.newest = Some((moment.tick, time));
            }
        }
        let at = at.as_secs_f64();
        while self.lateness.len() >= WINDOW.0
            || self.lateness.front().is_some_and(|old| old.0 + WINDOW.1 < at)
        {
            self.lateness.pop_front();
        }
        self.lateness.push_back((at, at - time));
    }

    /// Takes a replica's new state. Without a time it is shown as it is.
    pub(crate) fn record(
        &mut self,
        layout: &ActorLayout,
        world: &mut World,
        index: ActorIndex,
        row: Row<'_>,
        time: Option<Duration>,
    ) {
        let entry = world.entry(index);
        let smooth = !self.disabled && !entry.view.contains(View::AUTONOMOUS);
        let (Some(time), Some(motion), Some(period), true) =
            (time, layout.motion, layout.period, smooth)
        else {
            if self.forget(index).is_some() {
                world.blend(index, row, row, 0.0);
            }
            return;
        };
        let (time, interval) = (time.as_secs_f64(), self.interval());
        let (period, motion) = (period.get(row) as f64 / 1000.0, motion.get(row));
        let track = self.tracks.entry(index).or_default();
        let settled = track.active.is_none();
        if settled {
            track.active = Some(self.active.len());
            self.active.push(index);
        }
        let (mut time, held) = (time, track.waiting);
        if let Some((steps, predictor)) =
            layout.steps.zip(world.protocol().actor(entry.type_index).input.as_ref())
        {
            let steps = steps.get(row) as u8;
            let mut leaves = layout.leaves.iter().filter(|leaf| leaf.interpolated);
            if let Some(last) = track.samples.back_mut()
                && (steps, motion) == (track.stepped.1, last.teleports << 1)
                && leaves.all(|leaf| leaf.of(row) == leaf.of(last.row.all()))
            {
                track.waiting |= std::mem::take(&mut last.moving);
                return;
            }
            time = track.retime(time, steps, predictor.step.as_secs_f64(), period.max(interval));
        }
        let (last, len) = (track.samples.back(), track.samples.len());
        let moving = last.filter(|last| last.moving).zip(self.lag);
        let needed = moving.map_or(0.0, |(last, (lag, then))| then - lag - last.time);
        // One late update is a loss, and slight lateness is jitter. The rest is a full link.
        let starved = needed.min(std::mem::replace(&mut track.needed, needed));
        track.wanted = (period + track.spread).max(if starved > 2.0 * interval {
            (starved + interval).min(MAX_STARVED)
        } else {
            0.0
        });
        if last.is_none_or(|last| !last.moving && settled) {
            track.delay = period + track.spread;
        } else if let Some((last, (_, then))) = moving
            && needed > track.delay
        {
            let guessed = || {
                [
                    track.samples[len.saturating_sub(2)].clone(),
                    Sample { moving: !held, ..last.clone() },
                ]
            };
            track.guess = (last.teleports == motion >> 1).then(|| Box::new((guessed(), then)));
        }
        if let Some(rest) = track.samples.back_mut().filter(|last| !last.moving) {
            // It stood still until the update before this one.
            let (until, moving, teleports) = (time - period.max(interval), false, rest.teleports);
            if until > rest.time {
                let mut row = self.spare.pop().unwrap_or_default();
                row.clone_from(&rest.row);
                track.samples.push_back(Sample { time: until, row, moving, teleports });
            }
        }
        let mut kept = self.spare.pop().unwrap_or_default();
        kept.resize(1, layout.size());
        layout
            .leaves
            .iter()
            .filter(|leaf| leaf.interpolated)
            .for_each(|leaf| leaf.copy(row, &mut kept.all_mut()));
        let time = track.samples.back().map_or(time, |last| time.max(last.time));
        track.samples.push_back(Sample {
            time,
            row: kept,
            moving: motion & 1 == 1,
            teleports: motion >> 1,
        });
        track.samples.drain(..track.samples.len().saturating_sub(MAX_SAMPLES));
    }

    fn forget(&mut self, index: ActorIndex) -> Option<Track> {
        let track = self.tracks.remove(&index)?;
        if let Some(at) = track.active {
            self.deactivate(at);
        }
        Some(track)
    }

    fn deactivate(&mut self, at: usize) {
        self.active.swap_remove(at);
        if let Some(moved) = self.active.get(at).and_then(|index| self.tracks.get_mut(index)) {
            moved.active = Some(at);
        }
    }

    /// Leaves a replica at its newest state.
    pub(crate) fn stop(&mut self, world: &mut World, index: ActorIndex) {
        if let Some(last) = self.forget(index).and_then(|mut track| track.samples.pop_back()) {
            world.blend(index, last.row.all(), last.row.all(), 0.0);
        }
    }

    /// Moves the delay towards what the link now needs, and gives the game time to draw.
    fn adapt(&mut self, now: f64) -> Option<f64> {
        let mut late = [f64::MIN; WINDOW.0];
        late.iter_mut().zip(&self.lateness).for_each(|(late, sample)| *late = sample.1);
        let rank = self.lateness.front().map(|_| self.lateness.len() / OUTLIERS)?;
        let wanted =
            *late.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1 + 2.0 * self.interval();
        let lag = match self.lag {
            Some((lag, then)) if (wanted - lag).abs() < JUMP => {
                lag + (wanted - lag).clamp(-SLEW * (now - then), SLEW * (now - then))
            }
            _ => wanted,
        };
        self.lag = Some((lag, now));
        Some(now - lag)
    }

    pub(crate) fn advance(&mut self, world: &mut World, now: Duration) {
        let (now, reach) = (now.as_secs_f64(), self.max_extrapolation);
        let elapsed = self.lag.map_or(0.0, |(_, then)| now - then);
        let Some(drawn) = self.adapt(now) else {
            // Nothing says how late updates are, so there is no time to draw them at.
            while let Some(&index) = self.active.last() {
                self.stop(world, index);
            }
            return;
        };
        for at in (0..self.active.len()).rev() {
            let index = self.active[at];
            let Some(track) = self.tracks.get_mut(&index) else { continue };
            let error = track.wanted - track.delay;
            let slew = elapsed * if error.abs() > MAX_SKEW { TRACK_SLEW } else { SLEW };
            track.delay += error.clamp(-slew, slew);
            let (time, samples) = (drawn - track.delay, &mut track.samples);
            // The sample before the newest stays, to extrapolate from.
            while samples.len() > 2 && samples[1].time <= time {
                self.spare.extend(samples.pop_front().map(|old| old.row));
            }
            let pair = [&samples[0], samples.get(1).unwrap_or(&samples[0])];
            let going = draw(world, index, pair, time, reach);
            track.guess.take_if(|guess| {
                now >= guess.1 + REJOIN || guess.0[1].teleports != pair[1].teleports
            });
            if let Some((guess, since)) = track.guess.as_deref() {
                let entry = world.entry(index);
                let size = world.protocol().actor(entry.type_index).layout.size();
                for (path, pair) in self.paths.iter_mut().zip([guess.each_ref(), pair]) {
                    draw(world, index, pair, time, reach);
                    path.resize(1, size);
                    world.store(index, path.all_mut(), Mode::WIRE);
                }
                let ([from, to], t) = (&self.paths, ((now - since) / REJOIN) as f32);
                world.blend(index, from.all(), to.all(), t);
            } else if !going {
                track.active = None;
                self.deactivate(at);
            }
        }
    }
}
