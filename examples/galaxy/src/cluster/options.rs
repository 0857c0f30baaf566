//! The flags of `galaxy cluster`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};

/// The audit holds every actor of the first and last saves in memory.
const MAX_ACTORS: u64 = 2_000_000;
/// The audit also holds what a player saw after each jump: its cargo, and its whole route so far.
const MAX_SEEN: u64 = 50_000_000;

#[derive(Args)]
pub struct Options {
    /// Server processes
    #[arg(long, default_value_t = 2, value_parser = value_parser!(u32).range(2..=32))]
    pub servers: u32,
    /// Star systems, which are dealt out to the servers
    #[arg(long, default_value_t = 64, value_parser = value_parser!(u32).range(2..))]
    pub systems: u32,
    /// Objects in each system, with its star
    #[arg(long, default_value_t = 50, value_parser = value_parser!(u32).range(1..))]
    pub objects: u32,
    /// Players, each with a connection and a ship
    #[arg(long, default_value_t = 50, value_parser = value_parser!(u32).range(1..=2000))]
    pub players: u32,
    /// Crates in each ship
    #[arg(long, default_value_t = 8, value_parser = value_parser!(u32).range(0..=1000))]
    pub crates: u32,
    /// Jumps that each player makes, each to another server
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u32).range(1..=1000))]
    pub jumps: u32,
    /// How many times a server is killed, and restarted from its save
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(0..=1000))]
    pub kills: u32,
    /// How long a killed server stays down
    #[arg(long, value_name = "MS", default_value_t = 500, value_parser = value_parser!(u64).range(0..=30_000))]
    pub downtime: u64,
    /// The least time between the saves that moves wait for
    #[arg(long, value_name = "MS", default_value_t = 250, value_parser = value_parser!(u64).range(0..=10_000))]
    pub move_interval: u64,
    /// Each server's ticks a second
    #[arg(long, default_value_t = 30, value_parser = value_parser!(u32).range(1..=240))]
    pub tick_rate: u32,
    /// The same seed gives the same galaxy and routes, though not the same timing
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Keep the saves here, as server-N.json [default: a temporary folder]
    #[arg(long)]
    pub folder: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
}

impl Options {
    pub(super) fn total_jumps(&self) -> u64 {
        u64::from(self.players) * u64::from(self.jumps)
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { servers, systems, kills, .. } = self;
        ensure!(
            systems >= servers,
            "{systems} systems leave some of {servers} servers empty; raise --systems or lower --servers"
        );
        let scenery = u64::from(*systems) * u64::from(self.objects);
        let actors = scenery + u64::from(self.players) * u64::from(1 + self.crates);
        ensure!(
            actors <= MAX_ACTORS,
            "{actors} actors is past {MAX_ACTORS}; lower --systems, --objects, --players or --crates"
        );
        let jumps = self.total_jumps();
        ensure!(
            jumps * u64::from(self.crates + self.jumps) <= MAX_SEEN,
            "{jumps} jumps of this size are too many to audit; lower --players, --jumps or --crates"
        );
        ensure!(
            u64::from(*kills) <= jumps,
            "{kills} kills need as many jumps, and there are {jumps}; lower --kills, or raise --players or --jumps"
        );
        Ok(())
    }
}
