//! A parsed command line is within range, so no contender checks it again.

use std::num::NonZeroUsize;

use crate::Workload;

pub(crate) const DEFAULT_SEED: u64 = 1;

/// Ten seconds of play: enough ticks for a 99th percentile.
pub(crate) const DEFAULT_TICKS: usize = 300;

/// Runs one workload, checks the clients against the server, and prints what was measured.
#[derive(Clone, Debug, PartialEq, clap::Parser)]
pub struct Options {
    /// The workload to run
    pub workload: Workload,
    /// Number of clients (default: the workload's)
    #[arg(long, value_name = "N")]
    pub clients: Option<NonZeroUsize>,
    /// Number of actors, or of items in the inventory (default: the workload's)
    #[arg(long, value_name = "N")]
    pub actors: Option<NonZeroUsize>,
    /// Ticks to measure after the warm-up (default: 300)
    #[arg(long, value_name = "N")]
    pub ticks: Option<NonZeroUsize>,
    /// Send positions to 1 cm and yaw in 10 bits, not as exact floats
    #[arg(long)]
    pub quantised: bool,
    /// Round-trip time of the link, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 0)]
    pub rtt: u32,
    /// Share of packets that the link loses
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = loss)]
    pub loss: f64,
    /// Threads for the server's per-client work
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::MIN)]
    pub threads: NonZeroUsize,
    /// Seed of the world, its writes and the link
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    pub seed: u64,
    /// End the output with one line of JSON
    #[arg(long)]
    pub json: bool,
}

impl Options {
    /// The options of a command line that gives only the workload.
    pub fn new(workload: Workload) -> Self {
        clap::Parser::parse_from(["", workload.name()])
    }

    /// The number of clients, given or default.
    pub fn client_count(&self) -> usize {
        self.clients.map_or(self.workload.clients(), NonZeroUsize::get)
    }

    /// The number of actors or items, given or default.
    pub fn actor_count(&self) -> usize {
        self.actors.map_or(self.workload.actors(), NonZeroUsize::get)
    }

    /// The number of measured ticks, given or default.
    pub fn tick_count(&self) -> usize {
        self.ticks.map_or(DEFAULT_TICKS, NonZeroUsize::get)
    }
}

pub(crate) fn loss(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|percent| (0.0..100.0).contains(percent))
        .ok_or("give a percentage of at least 0 and under 100, such as 2")
}
