//! The server's time. It has no clock of its own: it follows the `now` that the game gives it.
//!
//! A tick stands for the moment of its `receive`, which is the time that the game saw while it ran.
//! If it stood for the moment of `send`, a step whose cost varies would make steady motion wobble
//! on clients, and put actors off their frequency.

use std::time::Duration;

use crate::world::World;

/// A longer gap between two calls of `receive` is a stall of the server.
const STALL: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(super) struct Clock {
    /// The latest `now`. Unset until the game gives one, and again after a load.
    latest: Option<Duration>,
    /// How far the game time is behind that: during a `send`, and by `step_age`.
    lag: Duration,
    /// How long before its `receive` the tick was due, if an engine runs ticks only at its frames.
    step_age: Duration,
    last_receive: Duration,
    has_received_since_send: bool,
    last_send: Option<Duration>,
    /// The steady time of the last tick.
    last_tick_time: Duration,
    /// Between the last two ticks.
    interval: Duration,
}

impl Clock {
    pub(super) fn now(&self) -> Duration {
        self.latest.unwrap_or_default()
    }

    pub(super) fn latest(&self) -> Option<Duration> {
        self.latest
    }

    pub(super) fn last_receive(&self) -> Duration {
        self.last_receive
    }

    pub(super) fn last_tick_time(&self) -> Duration {
        self.last_tick_time
    }

    pub(super) fn interval(&self) -> Duration {
        self.interval
    }

    pub(super) fn set_step_age(&mut self, age: Duration) {
        self.step_age = age;
    }

    /// Notes a `receive`, and gives how long the server was away if that was a stall.
    pub(super) fn note_receive(&mut self, now: Duration, world: &mut World) -> Option<Duration> {
        let is_first = self.latest.is_none();
        self.advance(now);
        self.catch_up(world);
        let away = self.now() - self.last_receive;
        self.last_receive = self.now();
        self.has_received_since_send = true;
        (!is_first && away > STALL).then_some(away)
    }

    /// Notes a `send`. The game time stays that of the tick until [`catch_up`](Self::catch_up).
    pub(super) fn begin_send(&mut self, now: Duration, world: &mut World) {
        self.advance(now);
        if !std::mem::take(&mut self.has_received_since_send) {
            self.catch_up(world);
        }
        let now = self.now();
        self.interval = now - self.last_send.unwrap_or(now);
        self.last_send = Some(now);
        self.last_tick_time = world.steady_time();
    }

    /// Brings the game time up to the latest `now`, less the step's age.
    pub(super) fn catch_up(&mut self, world: &mut World) {
        let gain = self.lag.saturating_sub(self.step_age);
        self.lag -= gain;
        world.set_steady_time(world.steady_time() + gain);
    }

    /// The world's steady time at a recent `now`.
    pub(super) fn steady_time_at(&self, at: Duration, world: &World) -> Duration {
        (world.steady_time() + self.lag).saturating_sub(self.now().saturating_sub(at))
    }

    /// The game time at a recent `now`.
    pub(super) fn game_time_at(&self, at: Duration, world: &World) -> Duration {
        world.game_time_at(self.steady_time_at(at, world))
    }

    /// After a load. The time that it took is not game time.
    pub(super) fn restart(&mut self) {
        *self = Self { interval: self.interval, ..Self::default() };
    }

    /// A `now` that has gone back counts as standing still.
    fn advance(&mut self, now: Duration) {
        let before = self.latest.unwrap_or(now);
        self.lag += now.saturating_sub(before);
        self.latest = Some(now.max(before));
    }
}
