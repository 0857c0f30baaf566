//! The time for a game's loop, on any platform.

use std::time::Duration;

use web_time::Instant;

/// Gives the `now` that [`Server`](crate::Server) and [`Client`](crate::Client) take.
///
/// It does what `Instant::elapsed` does, and in a browser too, where the standard `Instant` panics.
/// A game whose engine has a clock can use that instead.
///
/// ```
/// let clock = onrep::Clock::start();
/// let earlier = clock.now();
/// assert!(clock.now() >= earlier);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Clock(Instant);

impl Clock {
    /// A clock at zero.
    pub fn start() -> Self {
        Self(Instant::now())
    }

    /// The time since the start. It never goes back.
    pub fn now(&self) -> Duration {
        self.0.elapsed()
    }
}
