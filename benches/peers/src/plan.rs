//! The runs of a comparison. Contenders differ in how many ticks they play, never in the world.

use clap::{ValueEnum, builder::PossibleValue};
use onrep_workloads::Workload;
use serde::Serialize;

/// A workload that a peer runs too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compared {
    Live,
    Battle,
    /// One whose clients join together, on equal links.
    Uniform(Workload),
}

impl Compared {
    pub fn name(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Battle => "battle",
            Self::Uniform(workload) => workload.name(),
        }
    }
}

impl ValueEnum for Compared {
    fn value_variants<'a>() -> &'a [Self] {
        // The game-shaped ones lead, since they are what a game will see.
        &[
            Self::Live,
            Self::Battle,
            Self::Uniform(Workload::Swarm),
            Self::Uniform(Workload::Idle),
            Self::Uniform(Workload::Royale),
            Self::Uniform(Workload::Join),
            Self::Uniform(Workload::Inventory),
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()))
    }
}

/// A row of the comparison: a library and the way it is run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Contender {
    Onrep,
    OnrepQuantised,
    OnrepLossy,
    OnrepQuantisedLossy,
    OnrepSmallWorld,
    OnrepNoBudget,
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
            Self::OnrepNoBudget => "onrep, no budget",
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

    pub fn flags(self, workload: Compared) -> &'static [&'static str] {
        use Compared::Uniform;
        match (self, workload) {
            (Self::OnrepQuantised, _) => &["--quantised"],
            (Self::OnrepLossy, _) => &["--rtt", "100", "--loss", "2"],
            (Self::OnrepQuantisedLossy, _) => &["--quantised", "--rtt", "100", "--loss", "2"],
            (Self::OnrepSmallWorld, _) => &["--actors", "10000"],
            (Self::OnrepNoBudget, _) => &["--bandwidth", "0"],
            // These take from tens of milliseconds to over a second a tick.
            (Self::Replicon, Compared::Live) => &["--ticks", "30"],
            (Self::Replicon, Uniform(Workload::Idle)) => &["--ticks", "3"],
            (Self::Replicon | Self::Naia, Uniform(Workload::Swarm)) => &["--ticks", "10"],
            (Self::Replicon, Uniform(Workload::Royale)) => &["--ticks", "10"],
            (Self::RepliconByHand, Uniform(Workload::Swarm | Workload::Royale)) => {
                &["--ticks", "30"]
            }
            _ => &[],
        }
    }
}

/// Lists the runs for `chosen`, or for every workload if it is empty.
pub fn runs(chosen: &[Compared]) -> Vec<(Compared, Contender)> {
    let mut runs = Vec::new();
    for &workload in Compared::value_variants() {
        if chosen.is_empty() || chosen.contains(&workload) {
            runs.extend(contenders(workload).into_iter().map(|contender| (workload, contender)));
        }
    }
    runs
}

fn contenders(workload: Compared) -> Vec<Contender> {
    use Contender::*;
    let ours: &[Contender] = match workload {
        // The hand-written layer loses changes on a lossy link, so it cannot run these.
        Compared::Live => return vec![Onrep, Replicon],
        // bevy_replicon has no budget, so onrep also runs without one.
        Compared::Battle => return vec![Onrep, OnrepNoBudget, Replicon],
        Compared::Uniform(Workload::Swarm) => {
            &[Onrep, OnrepQuantised, OnrepLossy, OnrepQuantisedLossy]
        }
        Compared::Uniform(Workload::Idle) => &[Onrep, OnrepQuantised, OnrepSmallWorld],
        Compared::Uniform(Workload::Royale | Workload::Join) => &[Onrep, OnrepQuantised],
        Compared::Uniform(Workload::Inventory | Workload::Load) => &[Onrep],
    };
    [ours, &[Replicon, RepliconByHand, Naia]].concat()
}
