//! The links workload: one game over the real QUIC transport, on each of a list of bad links.
//!
//! The network and the clock are simulated, so the figures depend on the seed and not on the
//! machine. `docs/links.md` says what each profile is and how it is measured.

mod actors;
mod game;
mod profiles;
mod row;
#[cfg(test)]
mod tests;

use anyhow::Result;
use clap::ValueEnum;
use onrep_quic::simulation;
use onrep_workloads::Report;

use self::profiles::Profile;
use self::row::Row;

#[derive(Clone, clap::Args)]
pub struct Links {
    /// Seed of the losses and the game's data
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Round-trip time, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..=1000))]
    rtt: u64,
    /// The round trip that `rtt-rise` goes to from 20 ms, and that `long-path` has throughout
    #[arg(long, value_name = "MS", default_value_t = 280, value_parser = clap::value_parser!(u64).range(1..=1000))]
    long_rtt: u64,
    /// Share of packets lost each way, in the profiles that have loss
    #[arg(long, value_name = "PERCENT", default_value_t = 1.0, value_parser = percent)]
    loss: f64,
    /// Lengths of the outages, in seconds
    #[arg(long, value_name = "S,..", value_delimiter = ',', default_value = "3,5,9", value_parser = seconds)]
    outages: Vec<f64>,
    /// Play only these profiles
    #[arg(long, value_name = "NAME,..", value_delimiter = ',')]
    only: Vec<Profile>,
    /// The server's congestion controller
    #[arg(long, value_name = "NAME", default_value = "onrep")]
    controller: Controller,
    /// What the clients connect by; the last two play in a simulated browser
    #[arg(long, value_name = "NAME", default_value = "quic")]
    transport: Transport,
    /// End the output with one line of JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
#[value(rename_all = "lower")]
#[expect(clippy::enum_variant_names, reason = "WebTransport is its name")]
enum Transport {
    Quic,
    WebTransport,
    WebSocket,
}

#[derive(Clone, Copy, ValueEnum)]
enum Controller {
    Onrep,
    Cubic,
    NewReno,
    Bbr,
}

impl From<Controller> for simulation::Controller {
    fn from(controller: Controller) -> Self {
        match controller {
            Controller::Onrep => Self::Onrep,
            Controller::Cubic => Self::Cubic,
            Controller::NewReno => Self::NewReno,
            Controller::Bbr => Self::Bbr,
        }
    }
}

fn percent(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=50.0).contains(share)).ok_or("give 0 to 50")
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|time| (0.0..=60.0).contains(time)).ok_or("give 0 to 60")
}

fn play(options: &Links) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for profile in Profile::value_variants() {
        if options.only.is_empty() || options.only.contains(profile) {
            rows.extend(profile.play(options)?);
        }
    }
    Ok(rows)
}

pub fn run(options: &Links) -> Result<Report> {
    let rows = play(options)?;
    println!("{}", row::table(&rows));
    let mut report = Report { verified: rows.iter().all(|row| row.verified), ..Report::default() };
    report.set("seed", options.seed);
    report.set("targets_met", rows.iter().all(|row| row.target_met));
    report.set("profiles", serde_json::to_value(rows)?);
    Ok(report)
}
