//! `live`, `churn` and `horde`, which are made of the swarm's actors.

use fastrand::Rng;

use super::{Body, GameOptions, GameWorkload, Stage, pick};
use crate::scene::{new_actor, new_health, new_speed, walk};

/// In `live`, this many movers stop in each tick, and as many start. `churn` replaces as many.
const TURNOVER: usize = 10;
const HEALTH_CHANGES: usize = 100;

#[derive(Clone, Copy, Debug)]
struct Walker {
    key: usize,
    metres_per_tick: f32,
}

#[derive(Clone, Debug)]
pub(super) struct Walkers {
    workload: GameWorkload,
    /// The side of the square world, in metres.
    side: f32,
    /// Those that move come first.
    all: Vec<Walker>,
    moving: usize,
}

impl Walkers {
    pub(super) fn new(options: &GameOptions, rng: &mut Rng, stage: &mut Stage) -> Self {
        let count = options.actor_count();
        let is_horde = options.workload == GameWorkload::Horde;
        let side = if is_horde { 100.0 } else { 2_000.0 };
        let mut all: Vec<_> = (0..count).map(|_| spawn(side, rng, stage)).collect();
        for position in 1..count {
            all.swap(position, pick(rng, position + 1));
        }
        let moving = if is_horde { count } else { count.div_ceil(10) };
        Self { workload: options.workload, side, all, moving }
    }

    pub(super) fn step(&mut self, rng: &mut Rng, stage: &mut Stage) {
        if self.workload == GameWorkload::Churn {
            self.replace_some(rng, stage);
        }
        if self.moving < self.all.len() {
            for _ in 0..TURNOVER {
                let resting = self.moving + pick(rng, self.all.len() - self.moving);
                self.all.swap(pick(rng, self.moving), resting);
            }
        }
        for walker in &self.all[..self.moving] {
            if let Some(Body::Walker(actor)) = stage.write(walker.key) {
                (actor.pos, actor.yaw) = walk(actor, walker.metres_per_tick, self.side, rng);
            }
        }
        if self.workload != GameWorkload::Horde {
            for _ in 0..HEALTH_CHANGES.min(self.all.len()) {
                let key = self.all[pick(rng, self.all.len())].key;
                if let Some(Body::Walker(actor)) = stage.write(key) {
                    actor.health = new_health(actor.health, rng);
                }
            }
        }
    }

    fn replace_some(&mut self, rng: &mut Rng, stage: &mut Stage) {
        let first_new_key = stage.bodies.len();
        for _ in 0..TURNOVER {
            let position = pick(rng, self.all.len());
            if self.all[position].key < first_new_key {
                stage.despawn(self.all[position].key);
                self.all[position] = spawn(self.side, rng, stage);
            }
        }
    }
}

fn spawn(side: f32, rng: &mut Rng, stage: &mut Stage) -> Walker {
    // The name stays twelve characters long, however many actors a long run spawns.
    let actor = new_actor(stage.bodies.len() % 1_000_000, side, rng);
    Walker { key: stage.spawn(Body::Walker(actor)), metres_per_tick: new_speed(rng) }
}
