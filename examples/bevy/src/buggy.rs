//! A vehicle. Its driver owns it, and so predicts it as it does its own character.

use std::time::Duration;

use bevy::prelude::*;
use onrep_bevy::prelude::*;

use crate::STEP;
use crate::level::Level;
use crate::player::Player;

/// Where it stands at first.
pub const GARAGE: Vec3 = vec3(-4.0, 0.0, 8.0);
/// How near it comes to a wall.
const RADIUS: f32 = 1.4;
/// How near a player has to be to get in.
const REACH: f32 = 3.5;
const ACCELERATION: f32 = 16.0;
/// The share of its speed that it loses in a second, which also sets its top speed.
const DRAG: f32 = 1.2;
/// Below this speed it stops, and then nothing is sent for it.
const CRAWL: f32 = 0.1;
const TURNING_RADIUS: f32 = 5.0;

pub(crate) fn plugin(app: &mut App) {
    app.add_predicted::<Buggy>()
        .add_systems(OnEnter(NetState::Online), spawn_buggy.run_if(is_server))
        .add_systems(FixedUpdate, coast.run_if(is_server));
}

/// It has one seat.
// Without `on_leave`, it would be despawned with a driver who disconnects.
#[derive(Actor, Component, Default)]
#[actor(history = 0.6, with_motion, on_leave = release)]
pub struct Buggy {
    /// The ground under its middle, and its heading.
    #[rep(position, interpolate)]
    pub pose: Pose,
    /// Its speed forwards.
    #[rep(quantise = 0.01)]
    pub speed: f32,
    /// Who is in it.
    #[rep]
    pub driver: Option<ActorRef<Player>>,
}

/// What a driver does in one step.
#[derive(Replicate, Clone, Copy, Debug, Default)]
pub struct BuggyInput {
    /// From -1 for reverse to 1.
    #[rep(quantise = 0.01)]
    pub throttle: f32,
    /// From -1 for left to 1.
    #[rep(quantise = 0.01)]
    pub steer: f32,
}

impl Buggy {
    /// Whether a player who stands at `feet` is near enough to get in.
    pub fn is_in_reach(&self, feet: Vec3) -> bool {
        feet.distance(self.pose.position.into()) < REACH
    }
}

impl Predict for Buggy {
    type Input = BuggyInput;
    const STEP: Duration = STEP;
    const MAX_CATCH_UP: Duration = Player::MAX_CATCH_UP;

    fn validate(&self, input: &BuggyInput) -> Verdict {
        let is_in_range = input.throttle.abs() < 1.01 && input.steer.abs() < 1.01;
        Verdict::require(is_in_range, "too much throttle or steering")
    }

    fn step(&mut self, input: &BuggyInput, world: &ActorWorld) {
        let seconds = STEP.as_secs_f32();
        self.speed += (input.throttle * ACCELERATION - self.speed * DRAG) * seconds;
        if input.throttle == 0.0 && self.speed.abs() < CRAWL {
            self.speed = 0.0;
            return;
        }
        let turn = Quat::from_rotation_y(-input.steer * self.speed / TURNING_RADIUS * seconds);
        let heading = (turn * Quat::from_array(self.pose.rotation)).normalize();
        let motion = heading * Vec3::NEG_Z * self.speed * seconds;
        let start = Vec3::from(self.pose.position);
        let end = Level::of(world).slide(start, motion, RADIUS, 0.0);
        if end != start + motion.with_y(0.0) {
            // A wall leaves it the speed that it has along that wall.
            self.speed = (start.distance(end) / seconds).copysign(self.speed);
        }
        self.pose = Pose { position: end.into(), rotation: heading.into() };
    }

    // It rolls to a stop if its driver's link stalls.
    fn missing_input(&self, silent_for: Duration) -> Option<BuggyInput> {
        (silent_for > Self::MAX_CATCH_UP && self.speed != 0.0).then(BuggyInput::default)
    }
}

fn spawn_buggy(mut commands: Commands) {
    commands.spawn(Buggy { pose: Pose::at(GARAGE.into()), ..default() });
}

/// No inputs come for an empty one, so the server steps it.
fn coast(mut buggies: Query<&mut Buggy, Without<OwnedBy>>, net: NetServer) {
    for mut buggy in &mut buggies {
        if buggy.speed != 0.0 {
            buggy.step(&BuggyInput::default(), net.world());
        }
    }
}
