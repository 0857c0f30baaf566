//! What the server and its clients share.

use std::time::Duration;

use onrep::prelude::*;
use onrep::{Driven, RigidBody};

/// One step of the physics, and one tick of the server.
pub const STEP: Duration = Duration::from_nanos(1_000_000_000 / 60);

/// What a player does in one step. Integers reach the server as they are, so the client can step
/// with the very value that it sends.
#[derive(Replicate, Clone, Copy, Default, PartialEq)]
pub struct Controls {
    /// From -100 to 100, forwards.
    pub throttle: i8,
    /// From -100 to 100, to the left.
    pub steer: i8,
}

/// What a player sends for one step.
#[derive(Replicate)]
pub struct Input {
    /// What the step runs on.
    pub controls: Controls,
    /// Only for measuring: it pairs a prediction with the server's result. A game needs none.
    pub serial: u32,
}

/// A player's vehicle.
#[derive(Actor, Default)]
pub struct Buggy {
    /// Its owner gets this exactly, and others to the centimetre.
    #[rep(interpolate)]
    pub body: RigidBody,
    /// The last that the server took. It steps with them when an input is late, and other players
    /// predict with them.
    #[rep]
    pub controls: Controls,
    /// On the server, how many steps in a row have had no input.
    pub silent_steps: u32,
}

impl Driven for Buggy {
    type Input = Input;
    const STEP: Duration = STEP;

    fn validate(&self, input: &Input) -> Verdict {
        let Controls { throttle, steer } = input.controls;
        Verdict::require(throttle.unsigned_abs().max(steer.unsigned_abs()) <= 100, "out of range")
    }
}

/// What the buggies push. Nobody owns it.
#[derive(Actor, Default)]
pub struct Ball {
    /// Everyone gets this to the centimetre.
    #[rep(interpolate)]
    pub body: RigidBody,
}

/// The game's actor types.
pub fn protocol() -> Result<Protocol, onrep::Error> {
    Protocol::builder("buggy").driven::<Buggy>().actor::<Ball>().build()
}
