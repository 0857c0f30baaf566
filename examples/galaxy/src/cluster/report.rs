//! What `galaxy cluster` prints, as JSON or as text.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::Options;
use super::audit::Findings;
use super::journal::{Journal, Kill};

/// One fault can touch every ship, and the first few say as much as all.
const PROBLEMS_SHOWN: usize = 20;

#[derive(Serialize)]
pub struct Report {
    servers: u32,
    players: u32,
    actors: usize,
    seed: u64,
    moved: usize,
    lost: usize,
    duplicated: usize,
    pub verified: bool,
    kills: Vec<Kill>,
    /// Each was followed by a new login.
    failed_connections: u64,
    /// From `move_player` until the player has its ship on the other server.
    latency_ms: Option<Spread>,
    /// From the ship's leaving the player's view until then.
    without_ship_ms: Option<Spread>,
    /// From `Redirected` until then. The player has no world for this long.
    pause_ms: Option<Spread>,
    parcels_sent: usize,
    parcel_bytes: Option<Spread>,
    problems: Vec<String>,
}

#[derive(Debug, PartialEq, Serialize)]
struct Spread {
    median: u64,
    p99: u64,
    max: u64,
}

impl Spread {
    /// By nearest rank, so each figure is one that was measured.
    fn of(values: impl Iterator<Item = u64>) -> Option<Self> {
        let mut values: Vec<_> = values.collect();
        values.sort_unstable();
        let max = *values.last()?;
        let percentile = |percent: usize| values[(values.len() * percent).div_ceil(100) - 1];
        Some(Self { median: percentile(50), p99: percentile(99), max })
    }

    fn in_milliseconds(times: impl Iterator<Item = Duration>) -> Option<Self> {
        Self::of(times.map(|time| (time.as_secs_f64() * 1000.0).round() as u64))
    }
}

impl Report {
    pub fn new(options: &Options, findings: Findings, journal: &Journal) -> Self {
        let mut problems: Vec<_> = journal.stall.iter().cloned().chain(findings.problems).collect();
        if problems.len() > PROBLEMS_SHOWN {
            let rest = problems.split_off(PROBLEMS_SHOWN).len();
            problems.push(format!("and {rest} more"));
        }
        let landings = || journal.landings.values();
        Self {
            servers: options.servers,
            players: options.players,
            actors: findings.actors,
            seed: options.seed,
            moved: findings.moved,
            lost: findings.lost,
            duplicated: findings.duplicated,
            verified: problems.is_empty(),
            kills: journal.kills.clone(),
            failed_connections: journal.failed_connections,
            latency_ms: Spread::in_milliseconds(journal.latencies()),
            without_ship_ms: Spread::in_milliseconds(landings().filter_map(|it| it.without_ship)),
            pause_ms: Spread::in_milliseconds(landings().filter_map(|it| it.without_world)),
            parcels_sent: journal.parcel_bytes.len(),
            parcel_bytes: Spread::of(journal.parcel_bytes.iter().map(|bytes| *bytes as u64)),
            problems,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { servers, players, actors, seed, .. } = self;
        writeln!(f, "servers {servers}, players {players}, actors {actors}, seed {seed}")?;
        for Kill { server, moves_under_way } in &self.kills {
            writeln!(f, "killed server {server}; its moves under way: {moves_under_way}")?;
        }
        writeln!(f, "parcels sent: {}", self.parcels_sent)?;
        writeln!(f, "failed connections: {}", self.failed_connections)?;
        writeln!(f, "\n{:24}{:>8}{:>8}{:>8}", "", "median", "p99", "max")?;
        for (name, spread) in [
            ("move latency, ms", &self.latency_ms),
            ("without the ship, ms", &self.without_ship_ms),
            ("pause with no world, ms", &self.pause_ms),
            ("parcel, bytes", &self.parcel_bytes),
        ] {
            if let Some(Spread { median, p99, max }) = spread {
                writeln!(f, "{name:24}{median:8}{p99:8}{max:8}")?;
            }
        }
        writeln!(f)?;
        for problem in &self.problems {
            writeln!(f, "problem: {problem}")?;
        }
        writeln!(f, "moved       {}", self.moved)?;
        writeln!(f, "lost        {}", self.lost)?;
        writeln!(f, "duplicated  {}", self.duplicated)?;
        write!(f, "verified    {}", self.verified)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        assert_eq!(Spread::of((1..=200).rev()), Some(Spread { median: 100, p99: 198, max: 200 }));
        assert_eq!(Spread::of(7..8), Some(Spread { median: 7, p99: 7, max: 7 }));
        assert_eq!(Spread::of(0..0), None);
    }
}
