//! Every workload's sizes are stated here and nowhere else.

use std::{fmt, time::Duration};

/// Ticks a second.
pub const TICK_RATE: u32 = 30;

/// The time between two ticks.
pub const TICK: Duration = Duration::from_nanos(1_000_000_000 / TICK_RATE as u64);

/// Ticks of writes to play unmeasured once the clients have joined, so that buffers have grown.
pub const WARM_UP_TICKS: usize = 30;

/// A synthetic workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Workload {
    /// 10,000 actors; every tenth moves and 100 change health; 100 clients see everything
    Swarm,
    /// 100,000 actors; 10 change health; 100 clients see everything
    Idle,
    /// 50,000 actors; 2,000 move; 100 clients each see 150 m around a mover
    Royale,
    /// One client joins the swarm's world, standing still, until it has everything
    Join,
    /// One list of 1,000 items: change one, push one, or remove the first
    Inventory,
    /// The royale over QUIC on loopback, with a call from each client every tick
    Load,
}

impl Workload {
    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Swarm => "swarm",
            Self::Idle => "idle",
            Self::Royale => "royale",
            Self::Join => "join",
            Self::Inventory => "inventory",
            Self::Load => "load",
        }
    }

    /// The default number of actors, or of items for [`Self::Inventory`].
    pub fn actors(self) -> usize {
        match self {
            Self::Swarm | Self::Join => 10_000,
            Self::Idle => 100_000,
            Self::Royale | Self::Load => 50_000,
            Self::Inventory => 1_000,
        }
    }

    /// The default number of clients.
    pub fn clients(self) -> usize {
        match self {
            Self::Swarm | Self::Idle | Self::Royale => 100,
            Self::Join | Self::Inventory => 1,
            Self::Load => 500,
        }
    }

    /// The side in metres of the square world, which is centred on the origin of the x-z plane.
    pub fn side(self) -> f32 {
        match self {
            Self::Royale | Self::Load => 4_000.0,
            _ => 2_000.0,
        }
    }

    /// How many metres a client sees, or `None` if it sees everything.
    pub fn view_distance(self) -> Option<f32> {
        matches!(self, Self::Royale | Self::Load).then_some(150.0)
    }

    /// One actor in this many moves.
    pub(crate) fn mover_stride(self) -> Option<usize> {
        match self {
            Self::Swarm => Some(10),
            Self::Royale | Self::Load => Some(25),
            Self::Idle | Self::Join | Self::Inventory => None,
        }
    }

    pub(crate) fn health_changes(self) -> usize {
        match self {
            Self::Swarm => 100,
            Self::Idle => 10,
            _ => 0,
        }
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
