//! Keeps Bevy's virtual time at the same speed as onrep's game time, so that `FixedUpdate` follows a pause.

use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Real, Time, Virtual};

/// The `now` of both sides. It is real time, since timeouts and pings go on in a pause.
pub(crate) fn now(world: &World) -> Duration {
    world.resource::<Time<Real>>().elapsed()
}

/// How long ago the running fixed step was due, in real time.
pub(crate) fn step_age(world: &World) -> Duration {
    let speed = world.resource::<Time<Virtual>>().effective_speed_f64();
    let overstep = world.resource::<Time<Fixed>>().overstep();
    Duration::try_from_secs_f64(overstep.as_secs_f64() / speed).unwrap_or_default()
}

fn speed(time: &Time<Virtual>) -> f32 {
    if time.is_paused() { 0.0 } else { time.relative_speed() }
}

fn set_speed(time: &mut Time<Virtual>, scale: f32) {
    if scale == 0.0 {
        time.pause();
    } else {
        time.unpause();
        time.set_relative_speed(scale);
    }
}

/// The scale that the two last agreed on. Whichever has left it leads.
pub(crate) struct SharedScale(f32);

impl Default for SharedScale {
    fn default() -> Self {
        Self(1.0)
    }
}

impl SharedScale {
    pub(crate) fn agree(&mut self, world: &mut World, game: &mut onrep::World) {
        let speed = speed(world.resource());
        if game.time_scale() != self.0 {
            self.0 = game.time_scale();
            set_speed(&mut world.resource_mut(), self.0);
        } else if game.is_server() && speed != self.0 {
            // A speed that onrep refuses is set back, or the two would run apart.
            match game.set_time_scale(speed) {
                Ok(()) => self.0 = speed,
                Err(error) => {
                    tracing::error!("{error}");
                    set_speed(&mut world.resource_mut(), self.0);
                }
            }
        }
    }

    /// A session's pause ends with it.
    pub(crate) fn end(self, world: &mut World) {
        if self.0 != 1.0 {
            set_speed(&mut world.resource_mut(), 1.0);
        }
    }
}
