//! Runs one workload on onrep, checks the clients against the server, and prints what it measured.

// The standard macros panic when a reader such as `head` closes the pipe.
#[macro_use(println, eprintln)]
extern crate anstream;

mod actors;
mod bevy;
mod check;
mod crowd;
mod floor;
mod galaxy;
mod game;
mod growth;
mod inventory;
mod links;
mod load;
mod rig;
mod soak;
mod staged;
mod versions;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, ValueEnum};
use onrep_workloads::{GameOptions, GameWorkload, Options, Report, Workload};

use crate::actors::{Exact, Quantised};

/// The workloads that only onrep runs, which take options of their own.
#[derive(Parser)]
#[command(name = "onrep-bench")]
enum Own {
    /// Plays live through the Bevy plug-in beside the plain library, and counts what idle entities cost
    Bevy(bevy::Bevy),
    Galaxy(galaxy::Galaxy),
    /// Plays inputs whose cost could outgrow them, each at two sizes
    Growth(growth::Growth),
    /// Plays a game over QUIC on bad links, in simulated time
    Links(links::Links),
    /// Records battle, and seeks in a long recording of it
    Replay(game::replay::Replays),
    /// Churns clients and actors over QUIC with loss, checks every client, and tracks memory
    Soak(soak::Soak),
    /// Serves clients of two schemas, beside a server that has one
    Versions(versions::Versions),
    /// The second process of `load`
    #[command(hide = true)]
    LoadPeer(load::Peer),
}

fn run() -> anyhow::Result<(Report, bool)> {
    let own = Own::command();
    let first = std::env::args_os().nth(1).unwrap_or_default();
    if GameWorkload::from_str(&first.to_string_lossy(), false).is_ok() {
        let options = GameOptions::parse();
        return Ok((game::run(&options)?, options.json));
    }
    if own.find_subcommand(first).is_some() {
        return match Own::parse() {
            Own::Bevy(options) => Ok((bevy::run(&options)?, options.json)),
            Own::Galaxy(options) => Ok((galaxy::run(&options)?, options.json)),
            Own::Growth(growth) => Ok((growth::run(&growth)?, growth.json)),
            Own::Links(links) => Ok((links::run(&links)?, links.json)),
            Own::Replay(replays) => Ok((game::replay::run(&replays)?, replays.json)),
            Own::Soak(soak) => Ok((soak::run(&soak)?, soak.json)),
            Own::Versions(options) => Ok((versions::run(&options)?, options.json)),
            Own::LoadPeer(peer) => Ok((load::peer(&peer)?, true)),
        };
    }
    let others = own.get_subcommands().filter(|other| !other.is_hide_set());
    let games = GameWorkload::value_variants().iter().filter_map(ValueEnum::to_possible_value);
    let others: Vec<_> = (games.map(|game| game.get_name().to_owned()))
        .chain(others.map(|other| other.get_name().to_owned()))
        .collect();
    let help = format!("Workloads with options of their own: {}", others.join(", "));
    let matches = Options::command().name("onrep-bench").after_help(help).get_matches();
    let options: Options = clap::FromArgMatches::from_arg_matches(&matches)?;
    let report = match (options.workload, options.quantised) {
        (Workload::Inventory, _) => inventory::run(&options),
        (Workload::Load, false) => load::run::<Exact>(&options),
        (Workload::Load, true) => load::run::<Quantised>(&options),
        (Workload::Join, false) => crowd::join::<Exact>(&options),
        (Workload::Join, true) => crowd::join::<Quantised>(&options),
        (_, false) => crowd::run::<Exact>(&options),
        (_, true) => crowd::run::<Quantised>(&options),
    };
    Ok((report?, options.json))
}

fn main() -> ExitCode {
    match run() {
        Ok((report, json)) => {
            report.print(json);
            if report.verified {
                return ExitCode::SUCCESS;
            }
            eprintln!("error: the clients' state differs from the server's, or was too stale");
        }
        Err(error) => eprintln!("error: {error:#}"),
    }
    ExitCode::FAILURE
}
