//! The server's time. It has no clock of its own: it follows the `now` that the game gives it.

use std::time::Duration;

use crate::world::World;

/// A longer gap between two calls of `receive` is a stall of the server.
const STALL: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(super) struct Clock {
    /// The latest `now`. Unset until the game gives one, and again after a load.
    latest: Option<Duration>,
    last_receive: Duration,
    last_send: Option<Duration>,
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

    pub(super) fn interval(&self) -> Duration {
        self.interval
    }

    /// Notes a `receive`, and gives how long the server was away if that was a stall.
    pub(super) fn note_receive(&mut self, now: Duration, world: &mut World) -> Option<Duration> {
        let is_first = self.latest.is_none();
        self.advance(now, world);
        let away = self.now() - self.last_receive;
        self.last_receive = self.now();
        (!is_first && away > STALL).then_some(away)
    }

    pub(super) fn note_send(&mut self, now: Duration, world: &mut World) {
        self.advance(now, world);
        let now = self.now();
        self.interval = now - self.last_send.unwrap_or(now);
        self.last_send = Some(now);
    }

    /// After a load. The time that it took is not game time.
    pub(super) fn restart(&mut self) {
        *self = Self { interval: self.interval, ..Self::default() };
    }

    /// Moves the game time on. A `now` that has gone back counts as standing still.
    fn advance(&mut self, now: Duration, world: &mut World) {
        let before = self.latest.unwrap_or(now);
        world.set_time(world.time() + now.saturating_sub(before));
        self.latest = Some(now.max(before));
    }
}
