//! The replay workload: what recording `battle` adds to its tick, and what a seek costs beside a join.

mod recording;
mod seeking;

use std::num::NonZeroUsize;

use anyhow::Result;
use clap::Parser as _;
use onrep_workloads::{GameOptions, Report};

#[derive(Clone, clap::Args)]
pub struct Replays {
    /// Number of players (default: 100)
    #[arg(long, value_name = "N")]
    clients: Option<NonZeroUsize>,
    /// Ticks to measure with each kind of recording (default: 300)
    #[arg(long, value_name = "N")]
    ticks: Option<NonZeroUsize>,
    /// Length of the recording to seek in
    #[arg(long, value_name = "SECONDS", default_value_t = 1800, value_parser = clap::value_parser!(u32).range(20..=14_400))]
    length: u32,
    /// End the output with one line of JSON
    #[arg(long)]
    pub json: bool,
}

pub fn run(replays: &Replays) -> Result<Report> {
    let mut battle = GameOptions::parse_from(["onrep-bench", "battle"]);
    (battle.clients, battle.ticks) = (replays.clients, replays.ticks);
    let folder = tempfile::tempdir()?;

    let mut report = Report::default();
    let is_recorded = recording::measure(&battle, folder.path(), &mut report)?;
    let is_found = seeking::measure(&battle, replays.length, folder.path(), &mut report)?;
    report.verified = is_recorded && is_found;
    Ok(report)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_recording_and_seek_gives_the_servers_state() {
        let (clients, ticks) = (NonZeroUsize::new(4), NonZeroUsize::new(20));
        let report = run(&Replays { clients, ticks, length: 20, json: false }).unwrap();
        assert!(report.verified, "{report}");
        assert!(report.number("replay_bytes").unwrap() > 0.0);
    }
}
