//! What a client's game does at random, and what it checks in each frame.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use onrep::prelude::*;

use super::actors::{Cart, Head, Input, Pawn, Prop, Rocket, STEP};
use super::authority::{all, any, placed};

pub struct Player {
    pub is_connected: bool,
    /// The actors that its events have told it of.
    mirror: BTreeSet<AnyRef>,
    last_time: Duration,
    steps: FixedStep,
    input: Input,
}

impl Player {
    pub fn new() -> Self {
        let (mirror, last_time, input) = Default::default();
        Self { is_connected: true, mirror, last_time, steps: FixedStep::new(STEP), input }
    }

    /// Checks a frame whose events have been applied.
    pub fn check(&mut self, world: &World, events: Vec<ClientEvent>) {
        for event in events {
            trace!("  {event:?}");
            match event {
                ClientEvent::Spawned(actor) => assert!(self.mirror.insert(actor), "spawned twice"),
                ClientEvent::Despawned { actor, .. } => {
                    assert!(self.mirror.remove(&actor), "unknown")
                }
                ClientEvent::Replaced { predicted, actor, .. } => {
                    assert!(self.mirror.remove(&predicted) && self.mirror.insert(actor));
                }
                ClientEvent::Changed(actor) | ClientEvent::Reconcile(actor) => {
                    assert!(self.mirror.contains(&actor), "news of {actor:?} before its spawn");
                }
                ClientEvent::Call(call) => assert!(self.mirror.contains(&call.actor())),
                // The time goes back in a new world, and after a pause that the client missed.
                ClientEvent::Connected { .. } => {
                    self.last_time = Duration::ZERO;
                    self.steps = FixedStep::new(STEP);
                }
                ClientEvent::Interrupted(reason) | ClientEvent::Disconnected(reason) => {
                    crate::player::check_reason(&reason);
                    self.is_connected = false;
                }
                _ => {}
            }
        }
        let there: BTreeSet<_> = placed(world).into_iter().chain(any::<Rocket>(world)).collect();
        assert_eq!(there, self.mirror, "the events and the world disagree");
        assert_eq!(there.len(), world.len());
        assert!(world.time() >= std::mem::replace(&mut self.last_time, world.time()));
        assert!(world.iter::<Prop>().all(|(_, prop)| prop.is_whole()), "guarantee 2");
        for actor in placed(world) {
            assert!(world.pose(actor).unwrap().position.iter().all(|part| part.is_finite()));
        }
    }

    pub fn act(&mut self, client: &mut Client, rng: &mut Rng) {
        while self.steps.tick(client.world().time()) {
            self.change_input(client.world(), rng);
            // Most of these are for actors that are not its own, and fail.
            for pawn in all::<Pawn>(client.world()) {
                _ = client.input(pawn, self.input.clone());
            }
            for cart in all::<Cart>(client.world()) {
                _ = client.drive(cart, self.input.clone());
            }
        }
        let world = client.world_mut();
        for rocket in all::<Rocket>(world) {
            if world.has_authority(rocket) {
                world[rocket].x += 0.5;
            }
        }
        for head in all::<Head>(world) {
            match rng.u8(..30) {
                _ if world.role(head) != Some(Role::AutonomousProxy) => {}
                0..15 => world[head].place.position[0] += rng.f32() * 2.0 - 1.0,
                15 => world[head].words = vec![1; rng.usize(..5)],
                16 => _ = world.call(head).look(),
                _ => {}
            }
        }
    }

    /// It often stays as it is for long, since such inputs travel in a form of their own.
    fn change_input(&mut self, world: &World, rng: &mut Rng) {
        let input = &mut self.input;
        input.rockets = 0;
        match rng.u8(..80) {
            0 => input.run = rng.i8(-1..=1),
            1 => input.parent = rng.choice(placed(world)).filter(|_| rng.bool()),
            2 => input.rockets = rng.u8(1..=3),
            3 => input.words = (0..rng.u8(..3)).map(|_| rng.i64(-300..300)).collect(),
            _ => {}
        }
        input.sum = input.true_sum();
    }
}
