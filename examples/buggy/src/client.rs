//! A player's prediction of every body: step at once, and rewind and replay at each `Reconcile`.

use onrep::RigidBody;
use onrep::prelude::*;

use crate::actors::{Ball, Buggy, Controls, Input, STEP};
use crate::physics::{Physics, Shape};
use crate::smoothing::Smoothing;

/// A body that has not been sent for more ticks than this is taken to have stood still.
const MAX_TICKS_APART: i64 = 6;

/// One player's physics, which is ahead of the server's by its unconfirmed inputs.
pub struct Predictor {
    buggy: Ref<Buggy>,
    physics: Physics,
    smoothing: Smoothing,
}

impl Predictor {
    /// For the player who owns `buggy`. It has no bodies until it has reconciled.
    pub fn new(buggy: Ref<Buggy>) -> Self {
        Self { buggy, physics: Physics::new(), smoothing: Smoothing::default() }
    }

    /// The buggy that the player drives.
    pub fn buggy(&self) -> Ref<Buggy> {
        self.buggy
    }

    /// Sends an input and steps with it. One that the client refuses must not be stepped, since no
    /// replay would repeat it.
    pub fn drive(&mut self, client: &mut Client, input: Input) -> Result<(), onrep::Error> {
        let controls = input.controls;
        client.drive(self.buggy, input)?;
        self.step(client.world(), controls);
        self.smoothing.fade();
        Ok(())
    }

    /// Goes back to the server's last state, and replays the inputs that it does not include.
    pub fn reconcile(&mut self, client: &Client) {
        let Some(confirmed) = client.confirmed(self.buggy) else { return };
        let world = client.world();
        self.physics.retain(|actor| world.role(actor).is_some());
        let before: Vec<_> = self.physics.bodies().collect();

        self.physics.set(self.buggy.any(), Shape::Buggy, &confirmed.state.body);
        // The structs in the world are interpolated, and so are older than what was received.
        for (actor, _) in world.iter::<Buggy>().filter(|(actor, _)| *actor != self.buggy) {
            if let Some(buggy) = client.received(actor) {
                let body = at_tick(buggy.body, client.received_tick(actor), confirmed.tick);
                self.physics.set(actor.any(), Shape::Buggy, &body);
            }
        }
        for (actor, _) in world.iter::<Ball>() {
            if let Some(ball) = client.received(actor) {
                let body = at_tick(ball.body, client.received_tick(actor), confirmed.tick);
                self.physics.set(actor.any(), Shape::Ball, &body);
            }
        }
        for input in confirmed.inputs {
            self.step(world, input.controls);
        }
        self.smoothing.absorb(&before, &self.physics);
    }

    /// Other players are guessed to hold their controls.
    fn step(&mut self, world: &World, own: Controls) {
        for (actor, buggy) in world.iter::<Buggy>() {
            let controls = if actor == self.buggy { own } else { buggy.controls };
            self.physics.drive(actor.any(), controls);
        }
        self.physics.step();
    }

    /// A body after all the inputs so far. Aim with this.
    pub fn predicted<T>(&self, actor: Ref<T>) -> Option<RigidBody> {
        self.physics.get(actor.any())
    }

    /// The same with what is left of its corrections. Draw this.
    pub fn drawn<T>(&self, actor: Ref<T>) -> Option<RigidBody> {
        Some(self.smoothing.apply(actor.any(), self.predicted(actor)?))
    }
}

/// Moves a body from the tick that it was sent in to the one that the replay starts from. They differ
/// if it came in another packet, or has a lower frequency.
fn at_tick(mut body: RigidBody, sent: Option<u64>, tick: u64) -> RigidBody {
    let ticks = tick as i64 - sent.unwrap_or(tick) as i64;
    if ticks.abs() <= MAX_TICKS_APART {
        for (position, velocity) in body.position.iter_mut().zip(body.velocity) {
            *position += velocity * ticks as f32 * STEP.as_secs_f32();
        }
    }
    body
}
