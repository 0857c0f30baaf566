//! The server's game: what it does to predicted actors, and a plain copy of each to compare with.

use std::time::Duration;

use fastrand::Rng;
use onrep::prelude::*;

use super::actors::{Input, Pawn};
use super::client_id;

/// The most that inputs may catch up by.
const MAX_CATCH_UP: Duration = Duration::from_secs(1);

pub struct Modelled {
    pub actor: Ref<Pawn>,
    /// Has had the same inputs and writes, with no network.
    pub offline: Pawn,
    spawned_at: Duration,
    steps: u32,
    steps_this_tick: u32,
}

#[derive(Default)]
pub struct Authority {
    pub pawns: Vec<Modelled>,
}

impl Authority {
    pub fn spawn(&mut self, world: &mut World, owner: ClientId, now: Duration) {
        let offline = Pawn { x: 0.123, ..Pawn::default() };
        let spawn = Spawn::new().owner(owner).on_leave(OnLeave::Keep);
        let actor = world.spawn_with(offline.clone(), spawn).unwrap();
        self.pawns.push(Modelled { actor, offline, spawned_at: now, steps: 0, steps_this_tick: 0 });
    }

    pub fn disturb(&mut self, world: &mut World, clients: usize, now: Duration, rng: &mut Rng) {
        let position = rng.usize(..self.pawns.len());
        let Modelled { actor, offline, .. } = &mut self.pawns[position];
        let actor = *actor;
        let client = client_id(rng.usize(..clients));
        let roll = rng.u8(..20);
        trace!("server: move {roll} on {actor:?} with {client}");
        match roll {
            0..8 => world.set_owner(actor, client).unwrap(),
            8 => world.clear_owner(actor).unwrap(),
            9 => world.hide(actor, client).unwrap(),
            10..13 => world.reset_visibility(actor, client).unwrap(),
            13 => world.set_frequency(actor, rng.choice([1.0, f32::INFINITY]).unwrap()).unwrap(),
            14..17 => {
                offline.heading += rng.f32() / 100.0;
                world[actor].heading = offline.heading;
            }
            17..19 => {
                offline.x = rng.f32() * 100.0;
                world[actor].x = offline.x;
                world.teleport(actor).unwrap();
            }
            _ => {
                world.despawn(actor).unwrap();
                self.pawns.swap_remove(position);
                self.spawn(world, client, now);
            }
        }
    }

    /// Gives the plain copy an input that the server has run.
    pub fn follow(&mut self, actor: Ref<Pawn>, input: &Input) -> &Pawn {
        let pawn = self.pawns.iter_mut().find(|pawn| pawn.actor == actor).unwrap();
        pawn.steps_this_tick += 1;
        if input.is_valid {
            pawn.offline.advance(input);
        }
        &pawn.offline
    }

    /// Checks each actor's path and pace, after the inputs of a tick that took `elapsed`.
    pub fn check(&mut self, world: &World, now: Duration, elapsed: Duration) {
        // One step may be early, and one is the step that has just begun.
        let allowed = |time: Duration| (time.div_duration_f64(Pawn::STEP) * 1.001) as u32 + 2;
        for pawn in &mut self.pawns {
            assert_eq!(world[pawn.actor], pawn.offline, "guarantee 9: not the offline path");
            let burst = std::mem::take(&mut pawn.steps_this_tick);
            pawn.steps += burst;
            assert!(burst <= allowed(MAX_CATCH_UP + elapsed), "guarantee 9: {burst} steps at once");
            assert!(pawn.steps <= allowed(now - pawn.spawned_at), "guarantee 9: too many steps");
        }
    }
}
