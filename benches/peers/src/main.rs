//! Runs the benchmark workloads on onrep, bevy_replicon and naia, and compares them.
//!
//! Every run is a process of its own, one at a time, so no contender inherits another's heap and
//! a panic costs one cell of the table.

// The standard macros panic when a reader such as `head` closes the pipe.
#[macro_use(print, println, eprint, eprintln)]
extern crate anstream;

mod chart;
mod comparison;
mod game;
mod interest;
mod measure;
mod naia;
mod peer;
mod plan;
mod replicon;
mod targets;

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand};
use onrep_workloads::{GameOptions, Options, Report};

use crate::{comparison::Comparison, peer::PeerName, plan::Compared};

/// Runs workloads on onrep and its peers, and prints them side by side with onrep's targets.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    /// The workloads to compare (default: all)
    workloads: Vec<Compared>,
    /// End the output with one line of JSON
    #[arg(long)]
    json: bool,
    /// Draw tick times and bytes as a bar chart
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run one workload on one peer, in this process
    One {
        /// The peer to run
        peer: PeerName,
        #[command(flatten)]
        options: Options,
    },
    /// Run live or battle on bevy_replicon, in this process
    Game(GameOptions),
}

fn main() -> Result<()> {
    let cli = Cli::parse();
    match &cli.command {
        Some(Command::One { peer, options }) => show(&measure::run(*peer, options)?, options.json),
        Some(Command::Game(options)) => show(&game::run(options)?, options.json),
        None => compare(&cli),
    }
}

fn show(report: &Report, json: bool) -> Result<()> {
    report.print(json);
    ensure!(report.verified, "the clients' final state differs from the server's");
    Ok(())
}

fn compare(cli: &Cli) -> Result<()> {
    ensure!(!cfg!(debug_assertions), "a debug build is unfair to the peers; pass --release");
    let runs = plan::runs(&cli.workloads);
    let comparison = Comparison::measure(runs);
    let verdicts = targets::judge(&comparison);
    print!("{comparison}\n{}", targets::table(&verdicts));
    if cli.json {
        println!("{}", serde_json::json!({ "runs": comparison, "targets": verdicts }));
    }
    if let Some(path) = &cli.chart {
        fs::write(path, chart::draw(&comparison))
            .with_context(|| format!("cannot write the chart to {}", path.display()))?;
    }
    Ok(())
}
