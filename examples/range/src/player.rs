//! The players. Each sees only what its client draws, and acts only through inputs and calls.

use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use glam::{Vec2, Vec3};
use onrep::Error;
use onrep::prelude::*;

use crate::game::{self, Car, CarInput, Input, Platform, Ray, STEP, Soldier};

/// A player shoots with every so many inputs, and fires a rocket with every so many.
const SHOT_INPUTS: u32 = 2;
const ROCKET_INPUTS: u32 = 45;
/// How far from the middle of the platform's track a rider waits to hop on.
pub const KERB: f32 = 3.0;
/// The inputs that a rider stands on the platform for, and that a driver drives for.
const RIDE_INPUTS: u32 = 40;
const DRIVE_INPUTS: u32 = 240;

/// What a player does besides shooting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Strafer,
    /// Its soldier has a `frequency` of 20.
    SlowStrafer,
    /// It strafes, fires rockets, and is given the flag.
    Carrier,
    Rider,
    Driver,
    /// Its input never changes.
    Idler,
}

impl Part {
    pub const ALL: [Self; 6] =
        [Self::Strafer, Self::SlowStrafer, Self::Carrier, Self::Rider, Self::Driver, Self::Idler];
}

/// Runs from side to side at full speed, and turns every 0.25 to 0.75 s.
pub struct Strafe {
    random: Rng,
    way: f32,
    seconds_left: f32,
}

impl Strafe {
    pub fn new(random: Rng) -> Self {
        Self { random, way: 1.0, seconds_left: 0.0 }
    }

    pub fn input(&mut self, seconds: f32) -> Input {
        self.seconds_left -= seconds;
        if self.seconds_left <= 0.0 {
            self.way = -self.way;
            self.seconds_left = 0.25 + 0.5 * self.random.f32();
        }
        Input { run: [self.way, 0.0], ..Input::default() }
    }
}

pub struct Player {
    pub client: ClientId,
    pub part: Part,
    pub soldier: Ref<Soldier>,
    /// It holds its fire until this is set.
    pub is_armed: bool,
    /// The soldier that each of its accepted shots was aimed at.
    pub aimed_at: Vec<Ref<Soldier>>,
    /// How many inputs its last frame gave.
    pub inputs_in_frame: u32,
    strafe: Strafe,
    steps: FixedStep,
    last_frame: Option<Duration>,
    inputs: u32,
    /// The inputs since it got on its platform or into its car, or last asked to get in.
    ridden: u32,
}

impl Player {
    pub fn new(client: ClientId, part: Part, soldier: Ref<Soldier>, random: Rng) -> Self {
        Self {
            client,
            part,
            soldier,
            is_armed: false,
            aimed_at: Vec::new(),
            inputs_in_frame: 0,
            strafe: Strafe::new(random),
            steps: FixedStep::new(STEP),
            last_frame: None,
            inputs: 0,
            ridden: 0,
        }
    }

    pub fn frame(&mut self, client: &mut Client) -> Result<()> {
        let now = client.world().time();
        let elapsed = now - self.last_frame.replace(now).unwrap_or(now);
        game::fly_rockets(client.world_mut(), elapsed.as_secs_f32())?;
        self.inputs_in_frame = 0;
        while self.steps.tick(now) {
            let Some(me) = client.predicted(self.soldier) else { continue };
            self.inputs += 1;
            self.inputs_in_frame += 1;
            let mut input = match self.part {
                Part::Idler => Input::default(),
                Part::Rider => self.ride(&me, client.world()),
                Part::Driver => self.drive(&me, client)?,
                Part::Strafer | Part::SlowStrafer | Part::Carrier => {
                    self.strafe.input(STEP.as_secs_f32())
                }
            };
            input.rocket = self.part == Part::Carrier && self.inputs.is_multiple_of(ROCKET_INPUTS);
            if self.is_armed && self.inputs.is_multiple_of(SHOT_INPUTS) {
                input.shot = self.aim(client.world());
            }
            if is_accepted(client.input(self.soldier, input))? {
                self.aimed_at.extend(input.shot.map(|ray| ray.target));
            }
        }
        Ok(())
    }

    /// A ray through the middle of the next soldier's head, as it is drawn.
    fn aim(&self, world: &World) -> Option<Ray> {
        let others: Vec<_> =
            world.iter().map(|(it, _)| it).filter(|it| *it != self.soldier).collect();
        let target = *others.get((self.inputs / SHOT_INPUTS) as usize % others.len().max(1))?;
        let from = Soldier::head(world.pose(self.soldier)?);
        let direction = (Soldier::head(world.pose(target)?) - from).normalize_or_zero();
        Some(Ray { from: from.into(), direction: direction.into(), target })
    }

    /// Hops on the platform, stands for a while, hops off, and walks back to its kerb.
    fn ride(&mut self, me: &Soldier, world: &World) -> Input {
        let hop = |y| Input { run: [0.0, y], jump: true, ..Input::default() };
        if me.place.parent().is_some() {
            self.ridden += 1;
            return if self.ridden > RIDE_INPUTS { hop(-1.0) } else { Input::default() };
        }
        self.ridden = 0;
        let track = world.iter::<Platform>().map(|(_, it)| it.movement.position[1]).next();
        let kerb = Vec2::new(0.0, track.unwrap_or_default() - KERB);
        walk_towards(me, kerb, 0.2).unwrap_or(hop(1.0))
    }

    /// Runs to the car, drives it round at full speed, and jumps out.
    fn drive(&mut self, me: &Soldier, client: &mut Client) -> Result<Input> {
        let Some((car, _)) = client.world().iter::<Car>().next() else {
            return Ok(Input::default());
        };
        self.ridden += 1;
        if client.world().is_mine(car) {
            is_accepted(client.input(car, CarInput { throttle: 1, steer: 1 }))?;
            if self.ridden == DRIVE_INPUTS {
                client.world_mut().call(self.soldier).get_out()?;
            }
            return Ok(Input::default());
        }
        let Movement { position, velocity, .. } = client.world()[car].movement;
        let walk = walk_towards(me, Vec3::from(position).truncate(), 2.0);
        // It asks again only once the last answer has had time to come.
        if walk.is_none() && velocity == [0.0; 3] && !me.is_seated && self.ridden > 60 {
            self.ridden = 0;
            client.world_mut().call(self.soldier).get_in(car)?;
        }
        Ok(walk.unwrap_or_default())
    }
}

/// `None` once it is within `reach`.
fn walk_towards(me: &Soldier, goal: Vec2, reach: f32) -> Option<Input> {
    let way = goal - Vec3::from(me.place.position).truncate();
    (way.length() > reach).then(|| Input { run: way.normalize().into(), ..Input::default() })
}

/// After a long silence from the server, an actor waits for it.
fn is_accepted(given: Result<(), Error>) -> Result<bool> {
    match given {
        Err(Error::QueueFull) => Ok(false),
        given => Ok(given.map(|()| true)?),
    }
}
