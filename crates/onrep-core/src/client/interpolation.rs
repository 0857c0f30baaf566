//! Drawing simulated proxies a little in the past, between two received states.
//!
//! The delay is what nearly all recent packets needed, plus two ticks, so that one may be lost. The
//! server says when an actor comes to rest, so only a true gap is extrapolated.

use std::collections::VecDeque;
use std::time::Duration;

use super::Client;
use crate::collections::Map;
use crate::schema::{ActorLayout, View};
use crate::value::rows::{Row, Rows};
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

#[derive(Debug)]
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
    /// Seconds between its updates, or zero for every tick.
    period: f64,
    /// In `Interpolation::active`.
    active: bool,
}

#[derive(Debug, Default)]
pub(super) struct Interpolation {
    disabled: bool,
    max_extrapolation: f64,
    /// By actor index.
    tracks: Map<u32, Track>,
    active: Vec<u32>,
    spare: Vec<Rows>,
    /// For recent ticks, the time of arrival, and that minus the game time of sending.
    lateness: VecDeque<(f64, f64)>,
    /// The newest tick and its game time.
    newest: Option<(u64, f64)>,
    /// Seconds between ticks.
    interval: Option<f64>,
    /// Our time minus the game time that is drawn, and when it was last moved.
    lag: Option<(f64, f64)>,
}

impl Interpolation {
    pub(super) fn new(max_extrapolation: Duration) -> Self {
        Self { max_extrapolation: max_extrapolation.as_secs_f64(), ..Self::default() }
    }

    pub(super) fn restart(&mut self) {
        *self = Self {
            disabled: self.disabled,
            max_extrapolation: self.max_extrapolation,
            ..Self::default()
        };
    }

    pub(super) fn is_settled(&self) -> bool {
        self.active.is_empty()
    }

    fn interval(&self) -> f64 {
        self.interval.unwrap_or(1.0 / 30.0)
    }

    /// The game time that is drawn for actors that update every tick.
    pub(super) fn drawn_time(&self) -> Option<Duration> {
        self.lag.and_then(|(lag, now)| Duration::try_from_secs_f64(now - lag).ok())
    }

    /// Notes when a packet arrived.
    pub(super) fn observe(&mut self, moment: Moment, at: Duration) {
        let Some(time) = moment.time.map(|time| time.as_secs_f64()) else { return };
        match self.newest {
            Some((tick, _)) if tick == moment.tick => return,
            Some((tick, _)) if tick > moment.tick => {}
            before => {
                if let Some((tick, earlier)) = before {
                    let sample = ((time - earlier) / (moment.tick - tick) as f64).clamp(0.0, 1.0);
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
    pub(super) fn record(
        &mut self,
        layout: &ActorLayout,
        world: &mut World,
        index: u32,
        row: Row<'_>,
        time: Option<Duration>,
    ) {
        let entry = world.entry(index);
        let smooth = !self.disabled && !entry.view.has(View::AUTONOMOUS);
        let (Some(time), Some(motion), Some(period), true) =
            (time, layout.motion, layout.period, smooth)
        else {
            if self.forget(index).is_some() {
                world.columns[usize::from(entry.kind)].blend(entry.row, row, row, 0.0);
            }
            return;
        };
        let (time, interval) = (time.as_secs_f64(), self.interval());
        let track = self.tracks.entry(index).or_default();
        track.period = period.get(row) as f64 / 1000.0;
        if let Some(rest) = track.samples.back_mut().filter(|last| !last.moving) {
            // It stood still until the update before this one.
            let (until, moving, teleports) =
                (time - track.period.max(interval), false, rest.teleports);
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
        let motion = motion.get(row);
        track.samples.push_back(Sample {
            time,
            row: kept,
            moving: motion & 1 == 1,
            teleports: motion >> 1,
        });
        track.samples.drain(..track.samples.len().saturating_sub(MAX_SAMPLES));
        if !std::mem::replace(&mut track.active, true) {
            self.active.push(index);
        }
    }

    fn forget(&mut self, index: u32) -> Option<Track> {
        let track = self.tracks.remove(&index)?;
        if track.active {
            self.active.retain(|other| *other != index);
        }
        Some(track)
    }

    /// Leaves a replica at its newest state.
    pub(super) fn stop(&mut self, world: &mut World, index: u32) {
        if let Some(last) = self.forget(index).and_then(|mut track| track.samples.pop_back()) {
            let entry = world.entry(index);
            world.columns[usize::from(entry.kind)].blend(
                entry.row,
                last.row.all(),
                last.row.all(),
                0.0,
            );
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

    pub(super) fn advance(&mut self, world: &mut World, now: Duration) {
        let drawn = self.adapt(now.as_secs_f64()).unwrap_or(f64::MAX);
        self.active.retain(|index| {
            let Some(track) = self.tracks.get_mut(index) else { return false };
            let (time, samples) = (drawn - track.period, &mut track.samples);
            // The sample before the newest stays, to extrapolate from.
            while samples.len() > 2 && samples[1].time <= time {
                self.spare.extend(samples.pop_front().map(|old| old.row));
            }
            let (from, to) = (&samples[0], samples.get(1).unwrap_or(&samples[0]));
            let (past, joined) =
                (time >= to.time, from.teleports == to.teleports && to.time > from.time);
            let (from, t) = if past && !(joined && to.moving) {
                (to, 0.0)
            } else if joined {
                (
                    from,
                    ((time.min(to.time + self.max_extrapolation) - from.time)
                        / (to.time - from.time))
                        .max(0.0),
                )
            } else {
                (from, 0.0)
            };
            let entry = world.entry(*index);
            world.columns[usize::from(entry.kind)].blend(
                entry.row,
                from.row.all(),
                to.row.all(),
                t as f32,
            );
            track.active = !past || (t > 0.0 && time < to.time + self.max_extrapolation);
            track.active
        });
    }
}

impl Client {
    /// Turns interpolation off or on. While it is off, fields hold the newest value received.
    pub fn set_interpolation(&mut self, on: bool) {
        let interpolation = &mut self.replicas.interpolation;
        interpolation.disabled = !on;
        if !on {
            interpolation.active.clear();
            for index in interpolation.tracks.keys().copied().collect::<Vec<_>>() {
                interpolation.stop(&mut self.world, index);
            }
        }
    }
}
