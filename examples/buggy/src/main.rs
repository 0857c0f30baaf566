//! A buggy pushes a ball, with rapier as the game's own physics, and its driver predicts both.
//!
//! A game would copy `actors`, `physics`, `server`, `client` and `smoothing`, and the frame in
//! `player`. The rest plays a match in simulated time and measures it.

// The standard macros panic when a reader such as `head` closes the pipe.
#[macro_use(println, eprintln)]
extern crate anstream;

mod actors;
mod bot;
mod client;
mod game;
mod measure;
mod physics;
mod player;
mod server;
mod smoothing;
#[cfg(test)]
mod tests;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::game::{Game, internet};
use crate::measure::{Report, Spread};

/// Drives a predicted rapier buggy at a ball, over a simulated link with a round trip of 100 ms,
/// 10 ms of jitter and 2% loss, and prints how far the prediction was from the server.
#[derive(Parser)]
struct Cli {
    /// Seeds the link and the driver
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    /// How long to drive, in simulated seconds
    #[arg(long, default_value_t = 60, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=600))]
    seconds: u64,
    /// Print the result as one JSON object, with distances in metres
    #[arg(long)]
    json: bool,
}

fn main() -> ExitCode {
    let Err(error) = run(Cli::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(Cli { seed, seconds, json }: Cli) -> Result<()> {
    let mut game = Game::new(internet(!seed))?;
    game.join(Some(internet(seed)), seed)?;
    game.play(Duration::from_secs(seconds));
    // Before the end of the match, which no client could predict.
    let report = game.players[0].measured.report();
    let verified = game.finish();

    if json {
        let mut object = serde_json::to_value(report)?;
        object["verified"] = verified.into();
        println!("{object}");
    } else {
        print_report(&report);
        println!("{}", if verified { "verified" } else { "NOT verified" });
    }
    ensure!(verified, "a client ended with a body elsewhere than the server has it");
    Ok(())
}

fn print_report(report: &Report) {
    let row = |name: &str, Spread { median, p99 }| {
        println!("{name:<24}{:>8.2}{:>8.2}", median * 100.0, p99 * 100.0);
    };
    println!("The ball was pushed {:.0} m.\n", report.ball_travelled);
    println!("{:<24}{:>8}{:>8}", "error, in cm", "median", "99%");
    row("buggy, predicted", report.buggy_error);
    row("buggy, not predicted", report.buggy_error_unpredicted);
    row("ball, predicted", report.ball_error);
    row("ball, not predicted", report.ball_error_unpredicted);
    println!("\nsteps with no input: {} of {}", report.steps_without_input, report.steps);
    println!("inputs dropped: {}", report.inputs_dropped);
}
