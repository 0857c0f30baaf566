//! The workloads' actor, as a game would declare it, exact and quantised.

use anyhow::Result;
use onrep::prelude::*;
use onrep_workloads::{self as workloads, POSITION_STEP, Scene, Workload, Writes};

/// What the workloads need of either form.
pub trait Unit: Actor {
    const QUANTISED: bool;
    fn from_plain(plain: &workloads::Actor) -> Self;
    fn to_plain(&self) -> workloads::Actor;
    fn place(&mut self, pos: [f32; 3], yaw: f32);
    fn set_health(&mut self, health: u16);
}

macro_rules! unit {
    ($name:ident, $quantised:literal, [$($pos:tt)*], [$($yaw:tt)*]) => {
        #[derive(Actor, Default)]
        pub struct $name {
            #[rep(position, $($pos)*)]
            pos: [f32; 3],
            #[rep($($yaw)*)]
            yaw: f32,
            #[rep]
            health: u16,
            #[rep]
            team: u8,
            #[rep]
            name: String,
        }

        impl Unit for $name {
            const QUANTISED: bool = $quantised;

            fn from_plain(plain: &workloads::Actor) -> Self {
                let workloads::Actor { pos, yaw, health, team, name } = plain.clone();
                Self { pos, yaw, health, team, name }
            }

            fn to_plain(&self) -> workloads::Actor {
                let Self { pos, yaw, health, team, .. } = *self;
                workloads::Actor { pos, yaw, health, team, name: self.name.clone() }
            }

            fn place(&mut self, pos: [f32; 3], yaw: f32) {
                (self.pos, self.yaw) = (pos, yaw);
            }

            fn set_health(&mut self, health: u16) {
                self.health = health;
            }
        }
    };
}

unit!(Exact, false, [], []);
unit!(Quantised, true, [quantise = POSITION_STEP], [angle = 10]);
const _: () = assert!(workloads::YAW_BITS == 10);

/// Spawns a scene, and gives each actor's reference by its index.
pub fn spawn<U: Unit>(world: &mut World, scene: &Scene, workload: Workload) -> Result<Vec<Ref<U>>> {
    let options = Spawn::new().cull_distance(workload.view_distance().unwrap_or(f32::INFINITY));
    let spawned =
        scene.actors().iter().map(|actor| world.spawn_with(U::from_plain(actor), options.clone()));
    Ok(spawned.collect::<Result<_, _>>()?)
}

/// Makes a tick's writes.
pub fn write<U: Unit>(world: &mut World, units: &[Ref<U>], writes: &Writes) {
    writes.moves.iter().for_each(|step| world[units[step.actor]].place(step.pos, step.yaw));
    writes.healths.iter().for_each(|change| world[units[change.actor]].set_health(change.health));
}
