//! The sizes of the game-shaped workloads, and the links of their clients.

use std::num::NonZeroUsize;
use std::time::Duration;

use clap::ValueEnum;
use fastrand::Rng;

use crate::TICK;
use crate::options::{DEFAULT_SEED, DEFAULT_TICKS, loss};

/// The clients join evenly over this many ticks.
pub const JOIN_TICKS: usize = 50;
/// An actor's name has six digits for its key.
const MAX_ACTORS: i64 = 500_000;

/// A game-shaped workload. All are quantised, and every client sees every actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum GameWorkload {
    /// The swarm, but a random tenth moves, and each tick 10 movers stop and 10 others start
    Live,
    /// Live, and 10 actors are replaced each tick
    Churn,
    /// 100 players at 64 kB/s, with inputs, 200 projectiles a second and multicasts
    Battle,
    /// 1,000 players at 32 kB/s walk in one square
    Horde,
    /// 2,000 actors of 60 fields; each tick a quarter of them change three
    Wide,
}

/// Runs one game-shaped workload, checks the clients against the server, and prints the measures.
#[derive(Clone, Debug, PartialEq, clap::Parser)]
pub struct GameOptions {
    /// The workload to run
    pub workload: GameWorkload,
    /// Number of clients (default: the workload's)
    #[arg(long, value_name = "N")]
    pub clients: Option<NonZeroUsize>,
    /// Number of actors (default: the workload's). Battle and horde have one for each client
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_ACTORS))]
    pub actors: Option<u32>,
    /// Ticks to measure after the warm-up (default: 300)
    #[arg(long, value_name = "N")]
    pub ticks: Option<NonZeroUsize>,
    /// Bytes a second for each client, or 0 for no budget (default: the workload's)
    #[arg(long, value_name = "BYTES")]
    pub bandwidth: Option<u32>,
    /// One round trip for every client, with no jitter (default: 20 to 200, with jitter)
    #[arg(long, value_name = "MS")]
    pub rtt: Option<u32>,
    /// One share of lost packets for every client (default: 0 to 3)
    #[arg(long, value_name = "PERCENT", value_parser = loss)]
    pub loss: Option<f64>,
    /// In battle, players are predicted by their owners, and all that moves is interpolated
    #[arg(long)]
    pub predicted: bool,
    /// Changes nothing, since these workloads are always quantised
    #[arg(long)]
    pub quantised: bool,
    /// Threads for the server's per-client work
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::MIN)]
    pub threads: NonZeroUsize,
    /// Seed of the world, its writes and the links
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    pub seed: u64,
    /// End the output with one line of JSON
    #[arg(long)]
    pub json: bool,
}

/// One client's link, which is the same both ways.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// One way.
    pub delay: Duration,
    /// A packet's delay is uniform within this much either side.
    pub jitter: Duration,
    /// The chance that a packet is lost.
    pub loss: f64,
    /// For its losses and jitter.
    pub seed: u64,
}

impl Link {
    /// The mean number of ticks from a write until a client that runs at each tick could hold it.
    pub fn ticks(self) -> f64 {
        const STEPS: u32 = 1000;
        let delays = (0..STEPS).map(|step| {
            let offset = (f64::from(step) + 0.5) / f64::from(STEPS) * 2.0 - 1.0;
            (self.delay.as_secs_f64() + offset * self.jitter.as_secs_f64()).max(0.0)
        });
        delays.map(|delay| (delay / TICK.as_secs_f64()).ceil()).sum::<f64>() / f64::from(STEPS)
    }
}

impl GameOptions {
    /// The number of clients, given or default.
    pub fn client_count(&self) -> usize {
        let default = if self.workload == GameWorkload::Horde { 1_000 } else { 100 };
        self.clients.map_or(default, NonZeroUsize::get)
    }

    /// The number of actors at the start.
    pub fn actor_count(&self) -> usize {
        match self.workload {
            GameWorkload::Live | GameWorkload::Churn => self.actors.unwrap_or(10_000) as usize,
            GameWorkload::Wide => self.actors.unwrap_or(2_000) as usize,
            GameWorkload::Battle | GameWorkload::Horde => self.client_count(),
        }
    }

    /// The number of measured ticks, given or default.
    pub fn tick_count(&self) -> usize {
        self.ticks.map_or(DEFAULT_TICKS, NonZeroUsize::get)
    }

    /// Each client's budget in bytes a second, if it has one.
    pub fn budget(&self) -> Option<u32> {
        let default = match self.workload {
            GameWorkload::Battle => 64_000,
            GameWorkload::Horde => 32_000,
            GameWorkload::Live | GameWorkload::Churn | GameWorkload::Wide => 0,
        };
        Some(self.bandwidth.unwrap_or(default)).filter(|rate| *rate > 0)
    }

    /// The client that owns the actor with this key.
    pub fn owner(&self, key: usize) -> Option<usize> {
        let has_players = matches!(self.workload, GameWorkload::Battle | GameWorkload::Horde);
        (has_players && key < self.client_count()).then_some(key)
    }

    /// The tick, from zero to [`JOIN_TICKS`], at which a client connects.
    pub fn join_tick(&self, client: usize) -> usize {
        client * JOIN_TICKS / self.client_count()
    }

    /// A client's link: a round trip of 20 to 200 ms, jitter of up to a fifth of the delay, and up
    /// to 3% loss, unless the options fix them.
    pub fn link(&self, client: usize) -> Link {
        let mut rng = Rng::with_seed(self.seed.wrapping_mul(1 << 20) ^ client as u64).fork();
        let mixed_delay = Duration::from_micros(rng.u64(10_000..=100_000));
        let mixed_jitter = mixed_delay.mul_f64(rng.f64() / 5.0);
        let mixed_loss = rng.f64() * 3.0;
        let fixed_delay = self.rtt.map(|rtt| Duration::from_millis(rtt.into()) / 2);
        Link {
            delay: fixed_delay.unwrap_or(mixed_delay),
            jitter: if fixed_delay.is_some() { Duration::ZERO } else { mixed_jitter },
            loss: self.loss.unwrap_or(mixed_loss) / 100.0,
            seed: rng.u64(..),
        }
    }
}
