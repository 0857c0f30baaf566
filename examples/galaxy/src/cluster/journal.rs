//! What happened in a run. The audit takes only the sightings, and the rest is for the figures.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::audit::Sighting;
use super::orders::Notice;

/// A player, and the number of one of its jumps.
type Jump = (u32, u32);

/// A player's finding its ship after a jump.
pub struct Landing {
    pub at: SystemTime,
    pub without_ship: Option<Duration>,
    /// Since `Redirected`.
    pub without_world: Option<Duration>,
}

#[derive(Clone, Serialize)]
pub struct Kill {
    pub server: u32,
    /// The jumps to or from it that had begun, and whose players had not found their ships again.
    pub moves_under_way: usize,
}

#[derive(Default)]
pub struct Journal {
    pub sightings: Vec<Sighting>,
    /// A kill can undo a departure. This has the first, since the player has waited from then on.
    pub departures: BTreeMap<Jump, SystemTime>,
    pub landings: BTreeMap<Jump, Landing>,
    /// Of each parcel that was sent, or sent again.
    pub parcel_bytes: Vec<usize>,
    pub drained_servers: u32,
    pub kills: Vec<Kill>,
    pub failed_connections: u64,
    /// Why the run was given up, if it was.
    pub stall: Option<String>,
}

impl Journal {
    pub fn note(&mut self, notices: Vec<Notice>) {
        for notice in notices {
            match notice {
                Notice::Departed { player, jump, at } => {
                    self.departures.entry((player, jump)).or_insert(at);
                }
                Notice::SentParcel { bytes } => self.parcel_bytes.push(bytes),
                Notice::Drained => self.drained_servers += 1,
                Notice::Listening(_) => {}
            }
        }
    }

    /// A player also finds its ship at the start, and after a lost connection. Those are no landings.
    pub fn land(&mut self, player: u32, jump: u32, landing: Landing) {
        if jump > 0 {
            self.landings.entry((player, jump)).or_insert(landing);
        }
    }

    pub fn jumps_under_way(&self) -> impl Iterator<Item = Jump> {
        self.departures.keys().copied().filter(|jump| !self.landings.contains_key(jump))
    }

    /// From each departure to its landing.
    pub fn latencies(&self) -> impl Iterator<Item = Duration> {
        self.landings.iter().filter_map(|(jump, landing)| {
            landing.at.duration_since(*self.departures.get(jump)?).ok()
        })
    }
}
