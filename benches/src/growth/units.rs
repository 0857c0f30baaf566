//! The actor of the rows about the server, a crowd of them that walks, and the check of a client.

use std::f32::consts::TAU;

use anyhow::Result;
use onrep::prelude::*;
use onrep_workloads::{POSITION_STEP, TICK};

use super::case::median_ms;
use super::stage::Stage;

/// In metres a second.
const SPEED: f32 = 5.0;
/// An actor may stay this many times its cull distance away, by the server's default margin.
const MARGIN: f32 = 1.1001;
/// The ticks before a steady cost is measured, and those that it is the median of.
const WARM_UP_TICKS: usize = 10;
const MEASURED_TICKS: usize = 40;

#[derive(Actor, Default)]
pub struct Unit {
    #[rep(position, quantise = POSITION_STEP)]
    pub at: [f32; 2],
    /// How many it has taken, so that a replica shows its age.
    #[rep]
    pub steps: u32,
}

impl Unit {
    fn matches(&self, replica: &Self) -> bool {
        // A decoded value is rounded once more, to the nearest `f32`.
        let is_near = |a: f32, b: f32| (a - b).abs() <= POSITION_STEP / 2.0 + a.abs() * 1e-6;
        self.steps == replica.steps && self.at.iter().zip(replica.at).all(|(a, b)| is_near(*a, b))
    }
}

pub fn stage(config: ServerConfig) -> Result<Stage> {
    Ok(Stage::new(&Protocol::builder("growth").actor::<Unit>().build()?, config))
}

/// Units on a square about the origin.
pub struct Crowd {
    width: f32,
    random: fastrand::Rng,
    /// Each with its heading.
    walkers: Vec<(Ref<Unit>, f32)>,
}

impl Crowd {
    pub fn new(width: f32, seed: u64) -> Self {
        Self { width, random: fastrand::Rng::with_seed(seed), walkers: Vec::new() }
    }

    pub fn spawn_still(&mut self, world: &mut World, options: Spawn) -> Result<Ref<Unit>> {
        let at = [(); 2].map(|()| (self.random.f32() - 0.5) * self.width);
        Ok(world.spawn_with(Unit { at, steps: 0 }, options)?)
    }

    pub fn spawn_walker(&mut self, world: &mut World, options: Spawn) -> Result<Ref<Unit>> {
        let unit = self.spawn_still(world, options)?;
        self.walkers.push((unit, self.random.f32() * TAU));
        Ok(unit)
    }

    /// Moves each walker by a tick's travel. It turns back at the edge of the square.
    pub fn walk(&mut self, world: &mut World) {
        let stride = SPEED * TICK.as_secs_f32();
        for (unit, heading) in &mut self.walkers {
            *heading += (self.random.f32() - 0.5) * 0.2;
            let unit = &mut world[*unit];
            let to = [unit.at[0] + heading.cos() * stride, unit.at[1] + heading.sin() * stride];
            if to.iter().all(|value| value.abs() <= self.width / 2.0) {
                unit.at = to;
            } else {
                *heading += TAU / 2.0;
            }
            unit.steps += 1;
        }
    }

    /// The server's median tick while the crowd walks, in milliseconds.
    pub fn steady_ms(&mut self, stage: &mut Stage) -> Result<f64> {
        let mut tick = || {
            self.walk(stage.world());
            Ok(stage.tick()?.server)
        };
        median_ms(WARM_UP_TICKS, &mut tick)?;
        median_ms(MEASURED_TICKS, &mut tick)
    }
}

/// Whether each unit that a client holds is as the server has it.
pub fn holds_only_truth(server: &World, client: &World) -> bool {
    let mut replicas = client.iter::<Unit>();
    replicas.all(|(unit, replica)| server.get(unit).is_ok_and(|truth| truth.matches(replica)))
}

/// Whether a client has every unit, as the server has it.
pub fn holds_all(server: &World, client: &World) -> bool {
    client.len() == server.len() && holds_only_truth(server, client)
}

pub fn all_hold_all(stage: &Stage) -> bool {
    stage.clients().all(|(_, client)| holds_all(stage.server.world(), client.world()))
}

/// What one client should see, where every unit has the same cull distance.
pub struct Sight<'a> {
    pub client: ClientId,
    pub viewers: &'a [Ref<Unit>],
    pub cull_distance: f32,
}

impl Sight<'_> {
    /// Whether the client has each unit that it should, none that it should not, and all right.
    pub fn is_right(&self, server: &World, client: &World) -> bool {
        let places: Vec<_> = self.viewers.iter().map(|viewer| server[*viewer].at).collect();
        let is_within = |unit: &Unit, range: f32| {
            places.iter().any(|at| (at[0] - unit.at[0]).hypot(at[1] - unit.at[1]) <= range)
        };
        let is_rightly_held = |(id, unit): (Ref<Unit>, &Unit)| {
            if server.owning_client(id) == Some(self.client) {
                client.contains(id)
            } else if client.contains(id) {
                is_within(unit, self.cull_distance * MARGIN)
            } else {
                // A little short, since the server measures in `f64`.
                !is_within(unit, self.cull_distance * 0.9999)
            }
        };
        holds_only_truth(server, client) && server.iter::<Unit>().all(is_rightly_held)
    }
}
