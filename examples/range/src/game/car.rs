//! A car, which its driver predicts, and which the server brakes when it is empty.

use std::time::Duration;

use glam::{Quat, Vec3};
use onrep::Pose;
use onrep::prelude::*;

use super::STEP;

pub const SEAT: Pose = Pose::at([0.4, 0.5, 0.6]);
const TOP_SPEED: f32 = 20.0;
const ACCELERATION: f32 = 15.0;
const TURNING_RADIUS: f32 = 15.0;

#[derive(Replicate, Clone, Copy)]
pub struct CarInput {
    /// Both are from -1 to 1.
    pub throttle: i8,
    pub steer: i8,
}

impl CarInput {
    pub const BRAKE: Self = Self { throttle: -1, steer: 0 };
}

#[derive(Actor, Default)]
#[actor(with_motion, history = 0.6, on_leave = release)]
pub struct Car {
    #[rep(position, interpolate)]
    pub movement: Movement,
    /// On the server: an input has moved it in this tick.
    pub was_driven: bool,
}

impl Car {
    pub fn advance(&mut self, input: &CarInput, seconds: f32) {
        let Movement { position, rotation, velocity } = &mut self.movement;
        let gained = f32::from(input.throttle) * ACCELERATION * seconds;
        let speed = (Vec3::from(*velocity).length() + gained).clamp(0.0, TOP_SPEED);
        let turn = f32::from(input.steer) * speed / TURNING_RADIUS * seconds;
        let facing = (Quat::from_rotation_z(turn) * Quat::from_array(*rotation)).normalize();
        *rotation = facing.into();
        *velocity = (facing * Vec3::X * speed).into();
        *position = (Vec3::from(*position) + Vec3::from(*velocity) * seconds).into();
    }
}

impl Predict for Car {
    type Input = CarInput;
    const STEP: Duration = STEP;

    fn validate(&self, input: &CarInput) -> Verdict {
        let is_in_range = |value: i8| (-1..=1).contains(&value);
        Verdict::require(is_in_range(input.throttle) && is_in_range(input.steer), "out of range")
    }

    fn step(&mut self, input: &CarInput, _: &World) {
        self.advance(input, STEP.as_secs_f32());
    }

    fn after_step(&mut self, _: &CarInput, _: &mut Context<Self>) {
        self.was_driven = true;
    }
}
