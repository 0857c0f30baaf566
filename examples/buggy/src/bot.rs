//! Stands in for a player, who chases the ball with an unsteady hand.

use onrep::World;
use rapier3d::prelude::{Rotation, Vector};

use crate::actors::{Ball, Controls};
use crate::client::Predictor;

/// A seeded driver.
pub struct Bot {
    random: fastrand::Rng,
    /// How far off its aim is, in radians.
    error: f32,
}

impl Bot {
    /// The same seed drives the same way.
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), error: 0.0 }
    }

    /// Its controls for one step, from what is drawn. `None` if it sees no ball.
    pub fn chase(&mut self, predictor: &Predictor, world: &World) -> Option<Controls> {
        let buggy = predictor.drawn(predictor.buggy())?;
        let ball = predictor.drawn(world.iter::<Ball>().next()?.0)?;
        if self.random.u8(..20) == 0 {
            self.error = self.random.f32() * 0.4 - 0.2;
        }
        let to_ball = Vector::from(ball.position) - Vector::from(buggy.position);
        let ahead = Rotation::from_array(buggy.rotation).inverse() * to_ball;
        let bearing = ahead.y.atan2(ahead.x) + self.error;
        Some(Controls {
            throttle: if bearing.abs() < 0.5 { 100 } else { 20 },
            steer: (bearing * 200.0).clamp(-100.0, 100.0) as i8,
        })
    }
}
