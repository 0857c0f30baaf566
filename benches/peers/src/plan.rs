//! The runs of a comparison. Contenders differ in how many ticks they play, never in the world.

use anyhow::{Result, ensure};
use onrep_workloads::Workload;
use serde::Serialize;

/// A row of the comparison: a library and the way it is run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Contender {
    Onrep,
    OnrepQuantised,
    OnrepLossy,
    OnrepQuantisedLossy,
    OnrepSmallWorld,
    Replicon,
    RepliconByHand,
    Naia,
}

impl Contender {
    pub fn label(self) -> &'static str {
        match self {
            Self::Onrep => "onrep",
            Self::OnrepQuantised => "onrep, quantised",
            Self::OnrepLossy => "onrep, 100 ms, 2% loss",
            Self::OnrepQuantisedLossy => "onrep, quantised, 100 ms, 2% loss",
            Self::OnrepSmallWorld => "onrep, 10,000 actors",
            Self::Replicon => "bevy_replicon",
            Self::RepliconByHand => "bevy_replicon + hand-written layer",
            Self::Naia => "naia",
        }
    }

    /// The name that the `one` command takes, or `None` for onrep.
    pub fn peer(self) -> Option<&'static str> {
        match self {
            Self::Replicon => Some("replicon"),
            Self::RepliconByHand => Some("replicon-by-hand"),
            Self::Naia => Some("naia"),
            _ => None,
        }
    }

    pub fn flags(self, workload: Workload) -> &'static [&'static str] {
        match (self, workload) {
            (Self::OnrepQuantised, _) => &["--quantised"],
            (Self::OnrepLossy, _) => &["--rtt", "100", "--loss", "2"],
            (Self::OnrepQuantisedLossy, _) => &["--quantised", "--rtt", "100", "--loss", "2"],
            (Self::OnrepSmallWorld, _) => &["--actors", "10000"],
            // These take from tens of milliseconds to over a second a tick.
            (Self::Replicon, Workload::Idle) => &["--ticks", "3"],
            (Self::Replicon | Self::Naia, Workload::Swarm) => &["--ticks", "10"],
            (Self::Replicon, Workload::Royale) => &["--ticks", "10"],
            (Self::RepliconByHand, Workload::Swarm | Workload::Royale) => &["--ticks", "30"],
            _ => &[],
        }
    }
}

/// Lists the runs for `chosen`, or for every workload if it is empty.
pub fn runs(chosen: &[Workload]) -> Result<Vec<(Workload, Contender)>> {
    use Contender::*;
    ensure!(!chosen.contains(&Workload::Load), "only onrep runs load; use onrep-bench");
    let ours: [(Workload, &[Contender]); 5] = [
        (Workload::Swarm, &[Onrep, OnrepQuantised, OnrepLossy, OnrepQuantisedLossy]),
        (Workload::Idle, &[Onrep, OnrepQuantised, OnrepSmallWorld]),
        (Workload::Royale, &[Onrep, OnrepQuantised]),
        (Workload::Join, &[Onrep, OnrepQuantised]),
        (Workload::Inventory, &[Onrep]),
    ];
    let mut runs = Vec::new();
    for (workload, ours) in ours {
        if chosen.is_empty() || chosen.contains(&workload) {
            let all = ours.iter().chain(&[Replicon, RepliconByHand, Naia]);
            runs.extend(all.map(|&contender| (workload, contender)));
        }
    }
    Ok(runs)
}
