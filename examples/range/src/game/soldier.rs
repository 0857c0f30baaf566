//! A soldier, whom a player predicts or the server moves.

use std::time::Duration;

use glam::{Vec2, Vec3};
use onrep::prelude::*;
use onrep::{Placement, Pose, Spawner};

use super::{Car, Platform, Rocket, SEAT, STEP};

pub const RUN_SPEED: f32 = 6.0;
const JUMP_SPEED: f32 = 4.0;
const GRAVITY: f32 = 12.0;
const HEAD_HEIGHT: f32 = 1.7;
const HEAD_RADIUS: f32 = 0.12;
/// Every so many hits are a death. The dead play on, so that there is always someone to shoot.
const HITS_TO_KILL: u32 = 20;
/// How near a soldier has to be to get into a car.
const REACH: f32 = 3.0;

#[derive(Replicate, Clone, Copy, Default)]
pub struct Input {
    /// At most one long.
    #[rep(quantise = 0.01)]
    pub run: [f32; 2],
    pub jump: bool,
    pub rocket: bool,
    pub shot: Option<Ray>,
}

#[derive(Replicate, Clone, Copy)]
pub struct Ray {
    #[rep(quantise = 0.01)]
    pub from: [f32; 3],
    #[rep(quantise = 0.0001)]
    pub direction: [f32; 3],
    /// Whom the player meant to hit.
    pub target: Ref<Soldier>,
}

/// A resource of the server: the soldiers whose heads a ray that was meant for them has hit.
#[derive(Default)]
pub struct Shots(pub Vec<Ref<Soldier>>);

#[derive(Actor, Default)]
#[actor(with_motion, history = 0.6)]
pub struct Soldier {
    #[rep(position, interpolate)]
    pub place: Placement,
    /// Relative to what it stands on.
    #[rep(interpolate, quantise = 0.01)]
    pub velocity: [f32; 3],
    /// The seconds that it has been stepped for, which its animations go by.
    #[rep(interpolate, quantise = 0.001)]
    pub age: f64,
    #[rep(owner_only)]
    pub is_airborne: bool,
    #[rep]
    pub is_seated: bool,
    #[rep]
    pub deaths: u32,
    pub hits: u32,
}

impl Soldier {
    pub fn at(position: [f32; 3]) -> Self {
        Self { place: Placement::at(position), ..Self::default() }
    }

    pub fn head(pose: Pose) -> Vec3 {
        Vec3::from(pose.position) + Vec3::Z * HEAD_HEIGHT
    }

    pub fn advance(&mut self, input: &Input, seconds: f32, world: &World) {
        self.age += f64::from(seconds);
        if self.is_seated {
            return;
        }
        if !self.is_airborne {
            self.velocity = (Vec2::from(input.run) * RUN_SPEED).extend(0.0).into();
            let has_walked_off =
                self.place.parent().is_some() && !Platform::is_under(self.place.position);
            if input.jump || has_walked_off {
                self.take_off(if input.jump { JUMP_SPEED } else { 0.0 }, world);
            }
        }
        if self.is_airborne {
            self.velocity[2] -= GRAVITY * seconds;
        }
        let from = Vec3::from(self.place.position);
        self.place.position = (from + Vec3::from(self.velocity) * seconds).into();
        if self.is_airborne {
            self.land(from.z, world);
        }
    }

    /// It keeps the velocity of the platform that it leaves.
    fn take_off(&mut self, speed: f32, world: &World) {
        let platform = self.place.parent().and_then(|parent| world.cast::<Platform>(parent));
        let carried = platform.and_then(|it| world.as_seen(it)).map(|it| it.movement.velocity);
        self.velocity =
            (Vec3::from(self.velocity) + Vec3::from(carried.unwrap_or_default()) + Vec3::Z * speed)
                .into();
        self.place.detach(world);
        self.is_airborne = true;
    }

    /// Lands if it has just fallen through a platform or the ground, from the height `from`.
    fn land(&mut self, from: f32, world: &World) {
        let here = Vec3::from(self.place.position);
        let has_met = |(_, platform): &(Ref<Platform>, Platform)| {
            let top = Vec3::from(platform.movement.position);
            from >= top.z && here.z < top.z && Platform::is_under((here - top).into())
        };
        let platform = world.all_as_seen::<Platform>().find(has_met);
        let is_on_platform = platform.is_some_and(|(it, _)| self.place.attach(it, world).is_ok());
        if is_on_platform || here.z < 0.0 {
            self.place.position[2] = 0.0;
            self.velocity[2] = 0.0;
            self.is_airborne = false;
        }
    }

    fn shoot(ray: Ray, cx: &mut Context<Self>) {
        let (from, direction) =
            (Vec3::from(ray.from), Vec3::from(ray.direction).normalize_or_zero());
        let is_hit = |(_, seen): &(Ref<Soldier>, Soldier)| {
            let to_head = Self::head(seen.place.pose(cx)) - from;
            to_head.dot(direction) > 0.0 && to_head.cross(direction).length() <= HEAD_RADIUS
        };
        // The bullet goes through all that it meets.
        for victim in cx.all_as_seen().filter(is_hit).map(|(it, _)| it).collect::<Vec<_>>() {
            if victim == ray.target
                && let Ok(Shots(hit)) = cx.resource_mut()
            {
                hit.push(victim);
            }
            cx[victim].hits += 1;
            if cx[victim].hits.is_multiple_of(HITS_TO_KILL) {
                cx[victim].deaths += 1;
                let death = cx[victim].deaths;
                _ = cx.call(victim).cry_out(death);
            }
        }
    }
}

impl Predict for Soldier {
    type Input = Input;
    const STEP: Duration = STEP;
    const MAX_CATCH_UP: Duration = Duration::from_millis(400);

    fn validate(&self, input: &Input) -> Verdict {
        Verdict::require(Vec2::from(input.run).length() < 1.02, "runs too fast")
    }

    fn step(&mut self, input: &Input, world: &World) {
        self.advance(input, STEP.as_secs_f32(), world);
    }

    fn predict_spawns(&self, input: &Input, spawner: &mut Spawner) {
        if input.rocket {
            let rocket = Rocket::from(Self::head(self.place.pose(spawner)));
            spawner.spawn(rocket).expect("rockets are in the protocol");
        }
    }

    fn after_step(&mut self, input: &Input, cx: &mut Context<Self>) {
        if let Some(ray) = input.shot {
            Self::shoot(ray, cx);
        }
    }
}

#[onrep::rpcs]
impl Soldier {
    #[multicast(reliable)]
    fn cry_out(&mut self, cx: &mut Context<Self>, death: u32);

    #[server(reliable, validate = can_get_in)]
    fn get_in(&mut self, cx: &mut Context<Self>, car: Ref<Car>) {
        let Some(player) = cx.caller() else { return };
        if self.place.attach(car, cx).is_ok() && cx.set_owner(car, player).is_ok() {
            Pose { position: self.place.position, rotation: self.place.rotation } = SEAT;
            (self.velocity, self.is_seated) = ([0.0; 3], true);
        }
    }

    fn can_get_in(&self, cx: &Context<Self>, car: &Ref<Car>) -> Verdict {
        let here = Vec3::from(self.place.pose(cx).position);
        let is_near =
            cx.get(*car).is_ok_and(|it| here.distance(it.movement.position.into()) < REACH);
        Verdict::require(is_near && cx.owner(*car).is_none() && !self.is_airborne, "out of reach")
    }

    /// Jumps out, at whatever speed the car has.
    #[server(reliable, validate = can_get_out)]
    fn get_out(&mut self, cx: &mut Context<Self>) {
        let Some(car) = self.place.parent().and_then(|parent| cx.cast::<Car>(parent)) else {
            return;
        };
        self.velocity = (Vec3::from(cx[car].movement.velocity) + Vec3::Z * JUMP_SPEED).into();
        self.place.detach(cx);
        self.place.rotation = Pose::default().rotation;
        (self.is_seated, self.is_airborne) = (false, true);
        _ = cx.clear_owner(car);
    }

    fn can_get_out(&self, _: &Context<Self>) -> Verdict {
        Verdict::require(self.is_seated, "not in a car")
    }
}
