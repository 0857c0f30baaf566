//! A platform that the server drives to and fro, and a flag that a soldier can carry.

use onrep::prelude::*;
use onrep::{Placement, Pose};

/// Where a flag is on its carrier.
pub const CARRIED: Pose = Pose::at([0.0, -0.3, 1.2]);

const PLATFORM_SPEED: f32 = 4.0;
/// Half of its length and width, and how far it goes each way.
const HALF_SIZE: [f32; 2] = [12.0, 2.0];
const TRAVEL: f32 = 6.0;

#[derive(Actor, Default)]
#[actor(history = 0.6)]
pub struct Platform {
    /// The middle of its top.
    #[rep(position, interpolate)]
    pub movement: Movement,
}

impl Platform {
    pub fn new(position: [f32; 3]) -> Self {
        Self {
            movement: Movement { velocity: [PLATFORM_SPEED, 0.0, 0.0], ..Movement::at(position) },
        }
    }

    /// Whether it is under or over a point that is relative to it.
    pub fn is_under([x, y, _]: [f32; 3]) -> bool {
        x.abs() <= HALF_SIZE[0] && y.abs() <= HALF_SIZE[1]
    }

    pub fn advance(&mut self, seconds: f32) {
        let Movement { position: [x, ..], velocity: [speed, ..], .. } = &mut self.movement;
        if x.abs() >= TRAVEL {
            *speed = -PLATFORM_SPEED.copysign(*x);
        }
        *x += *speed * seconds;
    }
}

#[derive(Actor, Default)]
pub struct Flag {
    #[rep(position, interpolate)]
    pub place: Placement,
}
