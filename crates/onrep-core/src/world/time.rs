//! A world's two clocks.
//!
//! The *steady* clock is the server's, and is never scaled. Packets, frequencies, interpolation and
//! autosaves go by it, so they carry on through a pause. The *game time* is an anchor and a scale on
//! top of it. Until a game sets a scale, the two are equal.

use std::collections::VecDeque;
use std::time::Duration;

use super::World;
use crate::error::Error;
use crate::wire::messages::TimeScale;

/// Earlier scales are kept only to date what is drawn or has just arrived. This many cover a
/// second of a game that sets one in each tick.
const MAX_SCALES: usize = 128;
/// A client that connects again keeps a lead of up to this, and loses it gradually.
const MAX_KEPT_LEAD: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(super) struct Clocks {
    steady: Duration,
    game: Duration,
    scale: TimeScale,
    /// Oldest first.
    earlier_scales: VecDeque<TimeScale>,
    /// On a client: the steady time that the last frame drew.
    drawn: Option<Duration>,
    /// On the server: the scale has been set since clients were last told.
    is_scale_new: bool,
}

impl World {
    /// The server's game time, as of the last `receive` or `send`. It starts at zero, carries on
    /// across a save, and follows [`set_time_scale`](Self::set_time_scale). A client's estimate
    /// never runs backwards within a connection.
    #[inline]
    pub fn time(&self) -> Duration {
        self.clocks.game
    }

    /// How fast the game time runs: 1 at first, and 0 in a pause.
    #[inline]
    pub fn time_scale(&self) -> f32 {
        self.clocks.scale.scale
    }

    /// On the server, sets how fast [`time`](Self::time) runs on every side, from 0 to 1,000. Zero
    /// is a pause, in which no input runs. State, calls, timeouts and autosaves go on at their pace.
    ///
    /// Step the game, and give inputs, by `world.time()`, and both follow. The scale is saved.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// server.receive(Duration::ZERO);
    /// server.world_mut().set_time_scale(0.25)?;
    /// server.receive(Duration::from_secs(4));
    /// assert_eq!(server.world().time(), Duration::from_secs(1));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn set_time_scale(&mut self, scale: f32) -> Result<(), Error> {
        if !self.is_server {
            return Err(Error::NotAuthority);
        }
        if !TimeScale::RANGE.contains(&scale) {
            return Err(Error::TimeScale);
        }
        if scale != self.time_scale() {
            // `abs` is for -0.
            let Clocks { steady, game, .. } = self.clocks;
            self.follow_scale(TimeScale { steady, game, scale: scale.abs() });
            self.clocks.is_scale_new = true;
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn is_paused(&self) -> bool {
        self.time_scale() == 0.0
    }

    #[inline]
    pub(crate) fn steady_time(&self) -> Duration {
        self.clocks.steady
    }

    /// On a client: the point of the timeline that the last frame drew.
    #[inline]
    pub(crate) fn drawn_at(&self) -> Option<Duration> {
        self.clocks.drawn
    }

    pub(crate) fn set_drawn_at(&mut self, drawn: Option<Duration>) {
        self.clocks.drawn = drawn;
    }

    /// Moves both clocks on. A client hears of a slower scale late, and is then ahead. It loses that
    /// lead at half speed, since waiting would freeze its player.
    pub(crate) fn set_steady_time(&mut self, steady: Duration) {
        let Clocks { steady: before, game, scale, .. } = self.clocks;
        let due = scale.game_time(steady);
        let was_due = scale.game_time(before.max(scale.steady));
        let mut least = game;
        if game > was_due {
            least = game.saturating_add(due.saturating_sub(was_due) / 2);
        }
        self.clocks.steady = steady;
        self.clocks.game = due.max(least);
    }

    /// Sets both clocks, forwards or back, and keeps only the scale. For a save, a page or a new world.
    pub(crate) fn set_time(&mut self, time: Duration) {
        let scale = TimeScale { steady: time, game: time, scale: self.time_scale() };
        self.clocks = Clocks { steady: time, game: time, scale, ..Clocks::default() };
    }

    /// For a save or a page, whose time is set separately.
    pub(crate) fn restore_time_scale(&mut self, scale: f32) {
        self.clocks.scale.scale = scale;
    }

    pub(crate) fn anchored_scale(&self) -> TimeScale {
        self.clocks.scale
    }

    /// Takes a new scale.
    pub(crate) fn follow_scale(&mut self, scale: TimeScale) {
        let clocks = &mut self.clocks;
        if clocks.earlier_scales.len() == MAX_SCALES {
            clocks.earlier_scales.pop_front();
        }
        clocks.earlier_scales.push_back(std::mem::replace(&mut clocks.scale, scale));
    }

    /// Takes the scale of a new connection, and the steady time then. A long pause that the client
    /// missed sets its game time back, since to lose that lead would take twice as long as the pause.
    pub(crate) fn rejoin(&mut self, scale: TimeScale, steady: Duration) {
        let due = scale.game_time(steady);
        if scale != self.clocks.scale && self.clocks.game > due.saturating_add(MAX_KEPT_LEAD) {
            self.clocks.game = due;
        }
        self.follow_scale(scale);
        self.clocks.steady = steady;
        self.set_steady_time(steady);
    }

    /// Takes a replay's scale. The game time is what that gives, but no less than `floor`: a client's recording
    /// has each scale as late as that client did.
    pub(crate) fn restart_clocks(&mut self, scale: TimeScale, steady: Duration, floor: Duration) {
        self.follow_scale(scale);
        self.clocks.steady = steady;
        self.clocks.game = scale.game_time(steady).max(floor);
    }

    /// The scale, if clients have yet to be told of it.
    #[inline]
    pub(crate) fn take_new_scale(&mut self) -> Option<TimeScale> {
        std::mem::take(&mut self.clocks.is_scale_new).then_some(self.clocks.scale)
    }

    /// What the game time was at a recent steady time.
    #[inline]
    pub(crate) fn game_time_at(&self, steady: Duration) -> Duration {
        let mut scale = self.clocks.scale;
        for &earlier in self.clocks.earlier_scales.iter().rev() {
            if scale.steady <= steady {
                break;
            }
            scale = earlier;
        }
        scale.game_time(steady)
    }

    /// The steady time that is `length` before `end`, not counting pauses. A shot that a pause has
    /// held is no older for it.
    #[inline]
    pub(crate) fn unpaused_before(&self, mut end: Duration, mut length: Duration) -> Duration {
        let Clocks { scale, earlier_scales, .. } = &self.clocks;
        for scale in std::iter::once(scale).chain(earlier_scales.iter().rev()) {
            let stretch = end.saturating_sub(scale.steady);
            if scale.scale != 0.0 {
                if length <= stretch {
                    break;
                }
                length -= stretch;
            }
            end -= stretch;
        }
        end.saturating_sub(length)
    }

    /// How long a stretch of game time takes. In a pause, as long as at full speed.
    pub(crate) fn steady_length(&self, game: Duration) -> Duration {
        if self.is_paused() || self.time_scale() == 1.0 {
            return game;
        }
        // Past an hour nothing is being smoothed, and the cap keeps sums from overflowing.
        Duration::from_secs_f64((game.as_secs_f64() / f64::from(self.time_scale())).min(3600.0))
    }
}
