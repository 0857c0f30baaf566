//! Runs one workload on onrep, checks the clients against the server, and prints what it measured.

// The standard macros panic when a reader such as `head` closes the pipe.
#[macro_use(println, eprintln)]
extern crate anstream;

mod actors;
mod check;
mod crowd;
mod floor;
mod galaxy;
mod inventory;
mod links;
mod load;
mod rig;
mod soak;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use onrep_workloads::{Options, Report, Workload};

use crate::actors::{Exact, Quantised};

/// The workloads that only onrep runs, which take options of their own.
#[derive(Parser)]
#[command(name = "onrep-bench")]
enum Own {
    Galaxy(galaxy::Galaxy),
    /// Plays a game over QUIC on bad links, in simulated time
    Links(links::Links),
    /// Churns clients and actors over QUIC with loss, checks every client, and tracks memory
    Soak(soak::Soak),
    /// The second process of `load`
    #[command(hide = true)]
    LoadPeer(load::Peer),
}

fn run() -> anyhow::Result<(Report, bool)> {
    let own = Own::command();
    if std::env::args().nth(1).is_some_and(|first| own.find_subcommand(first).is_some()) {
        return match Own::parse() {
            Own::Galaxy(options) => Ok((galaxy::run(&options)?, options.json)),
            Own::Links(links) => Ok((links::run(&links)?, links.json)),
            Own::Soak(soak) => Ok((soak::run(&soak)?, soak.json)),
            Own::LoadPeer(peer) => Ok((load::peer(&peer)?, true)),
        };
    }
    let others = own.get_subcommands().filter(|other| !other.is_hide_set());
    let others: Vec<_> = others.map(clap::Command::get_name).collect();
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
            eprintln!("error: the clients' state differs from the server's");
        }
        Err(error) => eprintln!("error: {error:#}"),
    }
    ExitCode::FAILURE
}
