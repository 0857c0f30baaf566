//! A scene depends only on the workload, the number of actors and the seed, and always holds the
//! state that the server should have after the writes handed out so far.

use std::f32::consts::{PI, TAU};

use fastrand::Rng;

use crate::{Actor, HealthChange, Move, Options, TICK_RATE, Workload, Writes};

/// A name has six digits for the index.
const MAX_ACTORS: usize = 1_000_000;
const MAX_HEALTH: u16 = 100;
const TEAMS: u8 = 4;
/// Metres a second. The slowest mover still covers more than a quantisation step each tick.
const SPEEDS: (f32, f32) = (0.5, 6.0);
/// Radians a tick, either way.
const MAX_TURN: f32 = 0.05;

/// More actors were asked for than a workload can hold.
#[derive(Debug, thiserror::Error)]
#[error("{0} actors are too many for a workload; pass --actors {MAX_ACTORS} or fewer")]
pub struct SizeError(usize);

impl SizeError {
    pub(crate) fn check(options: &Options) -> Result<usize, Self> {
        let count = options.actor_count();
        if count > MAX_ACTORS { Err(Self(count)) } else { Ok(count) }
    }
}

#[derive(Clone, Debug)]
struct Mover {
    actor: usize,
    metres_per_tick: f32,
}

/// The world of every workload but the inventory, and the source of its writes.
#[derive(Clone, Debug)]
pub struct Scene {
    workload: Workload,
    rng: Rng,
    actors: Vec<Actor>,
    movers: Vec<Mover>,
    writes: Writes,
}

impl Scene {
    /// Scatters the actors evenly over the world.
    pub fn new(options: &Options) -> Result<Self, SizeError> {
        let workload = options.workload;
        let count = SizeError::check(options)?;
        let mut rng = Rng::with_seed(options.seed);
        let side = workload.side();
        let actors = (0..count).map(|index| new_actor(index, side, &mut rng)).collect();
        let movers = (workload.mover_stride().into_iter())
            .flat_map(|stride| (0..count).step_by(stride))
            .map(|actor| Mover { actor, metres_per_tick: new_speed(&mut rng) })
            .collect();
        Ok(Self { workload, rng, actors, movers, writes: Writes::default() })
    }

    /// The actors as they are now. None is ever spawned later or despawned.
    pub fn actors(&self) -> &[Actor] {
        &self.actors
    }

    /// The index of the mover that `client` views from, or `None` if it sees everything.
    /// Clients share movers once they outnumber them.
    pub fn viewer(&self, client: usize) -> Option<usize> {
        self.workload.view_distance()?;
        Some(self.movers[client % self.movers.len()].actor)
    }

    /// Whether `client` must have a replica of the actor with this index.
    pub fn sees(&self, client: usize, actor: usize) -> bool {
        let Some((viewer, range)) = self.viewer(client).zip(self.workload.view_distance()) else {
            return true;
        };
        let ([x, _, z], [from_x, _, from_z]) = (self.actors[actor].pos, self.actors[viewer].pos);
        (x - from_x) * (x - from_x) + (z - from_z) * (z - from_z) <= range * range
    }

    /// Advances one tick and returns its writes. Only the first call allocates.
    pub fn step(&mut self) -> &Writes {
        self.walk();
        self.change_healths();
        self.writes.apply(&mut self.actors);
        &self.writes
    }

    /// The writes of the latest [`step`](Self::step).
    pub fn writes(&self) -> &Writes {
        &self.writes
    }

    fn walk(&mut self) {
        let side = self.workload.side();
        self.writes.moves.clear();
        for &Mover { actor, metres_per_tick } in &self.movers {
            let (pos, yaw) = walk(&self.actors[actor], metres_per_tick, side, &mut self.rng);
            self.writes.moves.push(Move { actor, pos, yaw });
        }
    }

    fn change_healths(&mut self) {
        let healths = &mut self.writes.healths;
        healths.clear();
        while healths.len() < self.workload.health_changes().min(self.actors.len()) {
            // Not `usize`, whose random stream depends on the platform's word size.
            let actor = self.rng.u32(..self.actors.len() as u32) as usize;
            if healths.iter().all(|change| change.actor != actor) {
                let health = new_health(self.actors[actor].health, &mut self.rng);
                healths.push(HealthChange { actor, health });
            }
        }
    }
}

/// An actor anywhere in a square world with this side.
pub(crate) fn new_actor(index: usize, side: f32, rng: &mut Rng) -> Actor {
    Actor {
        pos: [(rng.f32() - 0.5) * side, 0.0, (rng.f32() - 0.5) * side],
        yaw: wrap(rng.f32() * TAU),
        health: rng.u16(1..=MAX_HEALTH),
        team: rng.u8(..TEAMS),
        name: Actor::name_for(index),
    }
}

/// A mover's metres a tick.
pub(crate) fn new_speed(rng: &mut Rng) -> f32 {
    (SPEEDS.0 + rng.f32() * (SPEEDS.1 - SPEEDS.0)) / TICK_RATE as f32
}

/// Any health but this one.
pub(crate) fn new_health(health: u16, rng: &mut Rng) -> u16 {
    (health + rng.u16(..MAX_HEALTH - 1)) % MAX_HEALTH + 1
}

/// An actor's next position and yaw. It turns a little, and turns back at the world's edge.
pub(crate) fn walk(actor: &Actor, metres: f32, side: f32, rng: &mut Rng) -> ([f32; 3], f32) {
    let edge = side / 2.0;
    let [x, y, z] = actor.pos;
    let ahead = |yaw: f32| [x + yaw.cos() * metres, y, z + yaw.sin() * metres];
    let yaw = wrap(actor.yaw + (rng.f32() * 2.0 - 1.0) * MAX_TURN);
    let pos = ahead(yaw);
    if pos.iter().all(|axis| axis.abs() <= edge) {
        return (pos, yaw);
    }
    let yaw = wrap(yaw + PI);
    (ahead(yaw).map(|axis| axis.clamp(-edge, edge)), yaw)
}

fn wrap(yaw: f32) -> f32 {
    // `rem_euclid` rounds a tiny negative angle up to a full turn.
    yaw.rem_euclid(TAU) % TAU
}
