//! The server's step: take an input for each buggy, step the physics, and copy the result out.

use onrep::prelude::*;

use crate::actors::{Ball, Buggy, Controls, Input, STEP};
use crate::physics::{Physics, Shape};

/// A buggy whose player is silent for longer than this lets go of its controls.
const MAX_SILENT_STEPS: u32 = 15;

/// The server's physics. The actors hold the state, so after a load a new one carries on.
pub struct Simulation {
    physics: Physics,
    steps: FixedStep,
}

impl Simulation {
    /// One with no bodies, which it makes from the actors in its first step.
    pub fn new() -> Self {
        Self { physics: Physics::new(), steps: FixedStep::new(STEP) }
    }

    /// Runs the steps that are due. Call it between the tick's events and `send`.
    ///
    /// After each step `stepped` is given each buggy, with the serial of its input if one had come.
    pub fn tick(
        &mut self,
        server: &mut Server,
        mut stepped: impl FnMut(&World, Ref<Buggy>, Option<u32>),
    ) {
        while self.steps.tick(server.world().time()) {
            let buggies: Vec<_> = server.world().iter::<Buggy>().map(|(buggy, _)| buggy).collect();
            let mut serials = Vec::new();
            for &buggy in &buggies {
                let input = server.take_input(buggy);
                steer(&mut server.world_mut()[buggy], input.as_ref());
                serials.push(input.map(|input| input.serial));
            }
            self.step(server.world_mut());
            for (buggy, serial) in buggies.into_iter().zip(serials) {
                stepped(server.world(), buggy, serial);
            }
        }
    }

    /// It starts from the actors, so the rest of the game can spawn, move and despawn them freely.
    fn step(&mut self, world: &mut World) {
        let physics = &mut self.physics;
        physics.retain(|actor| world.role(actor).is_some());
        for (actor, buggy) in world.iter::<Buggy>() {
            physics.set(actor.any(), Shape::Buggy, &buggy.body);
            physics.drive(actor.any(), buggy.controls);
        }
        for (actor, ball) in world.iter::<Ball>() {
            physics.set(actor.any(), Shape::Ball, &ball.body);
        }
        physics.step();
        world.each::<Buggy>(|actor, it| it.body = physics.get(actor.any()).unwrap_or(it.body));
        world.each::<Ball>(|actor, it| it.body = physics.get(actor.any()).unwrap_or(it.body));
    }
}

/// A late input is most likely the same as the last.
fn steer(buggy: &mut Buggy, input: Option<&Input>) {
    if let Some(input) = input {
        buggy.controls = input.controls;
        buggy.silent_steps = 0;
    } else if buggy.silent_steps < MAX_SILENT_STEPS {
        buggy.silent_steps += 1;
    } else {
        buggy.controls = Controls::default();
    }
}
