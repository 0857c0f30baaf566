//! A headless 3D shooter in simulated time. `game/` is the game, as a studio would write it, and the
//! rest plays it over bad links and measures what the players draw. `recorder.rs` writes a replay.

// The standard macros panic when a reader such as `head` closes the pipe.
#[macro_use(println, eprintln)]
extern crate anstream;

mod game;
mod measure;
mod player;
mod recorder;
mod report;
mod scene;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};

/// Plays a 3D shooter under lag, and measures hits, effects, platforms and seats.
#[derive(Parser)]
struct Options {
    /// Decides the strafing, the losses, and who has the bad link and the slow frames
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// Play this many seeds from that one on, and report the worst of each figure
    #[arg(long, value_name = "N", default_value = "1", value_parser = value_parser!(u64).range(1..=10_000))]
    seeds: u64,
    /// The server's ticks a second
    #[arg(long, value_name = "N", default_value = "30", value_parser = value_parser!(u32).range(10..=240))]
    hz: u32,
    /// The simulated seconds of each match
    #[arg(long, value_name = "N", default_value = "120", value_parser = value_parser!(u64).range(10..=3600))]
    seconds: u64,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    /// Write a replay of everything in the first match, with markers for the flag and the car
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

fn main() -> ExitCode {
    let Err(error) = run(&Options::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(options: &Options) -> Result<()> {
    let length = Duration::from_secs(options.seconds);
    let play = |offset, record| {
        measure::play(options.seed.wrapping_add(offset), options.hz, length, record)
    };
    let mut figures = play(0, options.record.as_deref())?;
    for offset in 1..options.seeds {
        figures = figures.worst(play(offset, None)?);
    }
    if options.json {
        let mut object = serde_json::to_value(&figures)?;
        object["targets_met"] = figures.are_targets_met().into();
        println!("{object}");
    } else {
        println!("{figures}");
    }
    ensure!(figures.verified, "a client did not have the server's world at the end");
    Ok(())
}
