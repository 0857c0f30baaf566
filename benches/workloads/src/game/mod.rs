//! The game-shaped workloads: actors come and go, and clients have unequal links and budgets.
//!
//! A [`Game`] depends only on its options. Each actor has a *key*, which counts up from zero and is
//! never reused. The actor with key `n` belongs to client `n` in `battle` and `horde`.

mod battle;
mod body;
mod floor;
mod options;
mod staleness;
mod walkers;
mod wide;

use fastrand::Rng;

use self::battle::Battle;
pub use self::body::{Body, Player, Projectile, WIDE_FIELDS, Wide};
pub use self::floor::pair_floor_ms;
pub use self::options::{GameOptions, GameWorkload, JOIN_TICKS, Link};
pub use self::staleness::Staleness;
use self::walkers::Walkers;

/// One thing that the game does in a tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// The actor with this key begins, as [`Game::body`] has it.
    Spawn(usize),
    /// The actor with this key changes, to what [`Game::body`] has.
    Write(usize),
    /// The actor with this key ends.
    Despawn(usize),
    /// A call on a player goes to every client.
    Multicast {
        /// The player.
        key: usize,
        /// Whether it has to arrive.
        reliable: bool,
        /// Its argument.
        value: u16,
    },
}

/// The actors, and what this tick has done to them.
#[derive(Clone, Debug, Default)]
struct Stage {
    /// By key.
    bodies: Vec<Option<Body>>,
    actions: Vec<Action>,
}

impl Stage {
    fn spawn(&mut self, body: Body) -> usize {
        let key = self.bodies.len();
        self.bodies.push(Some(body));
        self.actions.push(Action::Spawn(key));
        key
    }

    fn write(&mut self, key: usize) -> Option<&mut Body> {
        self.actions.push(Action::Write(key));
        self.bodies[key].as_mut()
    }

    fn despawn(&mut self, key: usize) {
        self.bodies[key] = None;
        self.actions.push(Action::Despawn(key));
    }
}

#[derive(Clone, Debug)]
enum Rules {
    Walkers(Walkers),
    Battle(Battle),
    Wide,
}

/// The world of a game-shaped workload, and the source of its writes.
#[derive(Clone, Debug)]
pub struct Game {
    rng: Rng,
    stage: Stage,
    rules: Rules,
}

impl Game {
    /// A world whose [`actions`](Self::actions) spawn its first actors.
    pub fn new(options: &GameOptions) -> Self {
        let mut rng = Rng::with_seed(options.seed);
        let mut stage = Stage::default();
        let rules = match options.workload {
            GameWorkload::Live | GameWorkload::Churn | GameWorkload::Horde => {
                Rules::Walkers(Walkers::new(options, &mut rng, &mut stage))
            }
            GameWorkload::Battle => {
                Rules::Battle(Battle::new(options.client_count(), &mut rng, &mut stage))
            }
            GameWorkload::Wide => {
                wide::spawn(options.actor_count(), &mut rng, &mut stage);
                Rules::Wide
            }
        };
        Self { rng, stage, rules }
    }

    /// Advances one tick.
    pub fn step(&mut self) {
        self.stage.actions.clear();
        match &mut self.rules {
            Rules::Walkers(walkers) => walkers.step(&mut self.rng, &mut self.stage),
            Rules::Battle(battle) => battle.step(&mut self.rng, &mut self.stage),
            Rules::Wide => wide::step(&mut self.rng, &mut self.stage),
        }
    }

    /// What the latest step did, in order. No actor is despawned after a write in the same step.
    pub fn actions(&self) -> &[Action] {
        &self.stage.actions
    }

    /// An actor as it is now, unless it has been despawned.
    pub fn body(&self, key: usize) -> Option<&Body> {
        self.stage.bodies.get(key)?.as_ref()
    }

    /// The living actors, with their keys.
    pub fn bodies(&self) -> impl Iterator<Item = (usize, &Body)> {
        let bodies = self.stage.bodies.iter().enumerate();
        bodies.filter_map(|(key, body)| Some((key, body.as_ref()?)))
    }
}

/// A position in a list. It is drawn as a `u32`, whose stream is the same on every platform.
fn pick(rng: &mut Rng, len: usize) -> usize {
    rng.u32(..len as u32) as usize
}

/// A number from `-limit` to `limit`.
fn within(rng: &mut Rng, limit: f32) -> f32 {
    (rng.f32() * 2.0 - 1.0) * limit
}
