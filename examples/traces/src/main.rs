//! Replays a recording from a server to one client, checks what arrives, and counts the bytes.

// The standard macros panic when a reader such as `head` closes the pipe.
#[macro_use(println, eprintln)]
extern crate anstream;

mod bodies;
mod crowd;
mod edits;
mod forms;
mod history;
mod lockstep;
mod matches;
mod replay;
mod source;
mod trajectories;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Args, Parser, Subcommand};

use crate::forms::{GameBody, GamePose, ReadyBody, UnrealBody, UnrealPose};
use crate::trajectories::Unit;

/// Replays a recording through onrep, checks what the client receives, and counts the bytes.
#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    trace: Trace,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Trace {
    /// People walking, one frame a tick
    Crowd {
        /// Rows of `id frame x y z`
        file: PathBuf,
        /// The unit of x, y and z [default: what the header says, or else m]
        #[arg(long, ignore_case = true)]
        unit: Option<Unit>,
        /// Frames a second [default: what the header says, or else 30]
        #[arg(long, value_name = "N", value_parser = trajectories::rate)]
        hz: Option<f64>,
    },
    /// People editing text, one transaction a tick
    Edits {
        /// JSON, plain or gzipped, with `startContent`, `endContent` and `txns`
        file: PathBuf,
    },
    /// Cars and balls, one frame a tick, at Unreal's precision unless told otherwise
    Match {
        /// CSV, plain or gzipped, with a header that names the columns `frame`, `actor`, `event`,
        /// `sleeping`, `x,y,z`, `qx,qy,qz,qw`, `vx,vy,vz`, `wx,wy,wz` and `unreal_bits`
        file: PathBuf,
        /// Send hundredths and 10-bit rotations, in place of ten-thousandths and 18 bits
        #[arg(long)]
        game: bool,
        /// Send only position and rotation
        #[arg(long)]
        pose: bool,
        /// Send a `RigidBody`, which has the precision of --game, in place of plain fields
        #[arg(long, conflicts_with = "pose")]
        rigid_body: bool,
    },
}

#[derive(Args)]
struct Options {
    /// The link's round trip, up to 5000
    #[arg(long, global = true, value_name = "MS", default_value = "0", value_parser = round_trip)]
    rtt: f64,
    /// The packets lost each way, below 100
    #[arg(long, global = true, value_name = "PERCENT", default_value = "0", value_parser = loss)]
    loss: f64,
    /// Decides which packets are lost
    #[arg(long, global = true, value_name = "N", default_value = "0")]
    seed: u64,
    /// Go over real QUIC on loopback
    #[arg(long, global = true)]
    quic: bool,
    /// Write what the client has: its people or bodies after each frame in metres, or its final text
    #[arg(long, global = true, value_name = "OUT")]
    dump: Option<PathBuf>,
    /// Write a page that shows where the bytes went
    #[arg(long, global = true, value_name = "FILE.html")]
    profile: Option<PathBuf>,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    json: bool,
}

fn round_trip(text: &str) -> Result<f64, &'static str> {
    let ms = text.parse().ok().filter(|ms| (0.0..=5000.0).contains(ms));
    ms.ok_or("give milliseconds from 0 to 5000")
}

fn loss(text: &str) -> Result<f64, &'static str> {
    let percent = text.parse().ok().filter(|percent| (0.0..100.0).contains(percent));
    percent.ok_or("give a percentage from 0 to below 100")
}

/// What a replay found.
struct Outcome {
    /// All that the server handed its connection, from the login on.
    bytes: u64,
    /// What else is reported, by JSON key.
    figures: Vec<(&'static str, serde_json::Value)>,
    summary: String,
    /// The first way in which the client was wrong.
    fault: Option<String>,
}

fn main() -> ExitCode {
    let Err(error) = run(Cli::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(Cli { trace, options }: Cli) -> Result<()> {
    let (Trace::Crowd { file, .. } | Trace::Edits { file } | Trace::Match { file, .. }) = &trace;
    for output in [&options.dump, &options.profile].into_iter().flatten() {
        if output.canonicalize().is_ok_and(|output| file.canonicalize().ok() == Some(output)) {
            bail!("{} is the recording; give another path to write to", output.display());
        }
    }
    let outcome = match trace {
        Trace::Crowd { file, unit, hz } => {
            crowd::play(&trajectories::read(&file, unit, hz)?, &options)?
        }
        Trace::Edits { file } => edits::play(&history::read(&file)?, &options)?,
        Trace::Match { file, game, pose, rigid_body } => {
            let play = match (game, pose) {
                _ if rigid_body => matches::play::<ReadyBody>,
                (true, true) => matches::play::<GamePose>,
                (true, false) => matches::play::<GameBody>,
                (false, true) => matches::play::<UnrealPose>,
                (false, false) => matches::play::<UnrealBody>,
            };
            play(&bodies::read(&file)?, &options)?
        }
    };
    let verified = outcome.fault.is_none();
    if options.json {
        let mut object = serde_json::json!({ "bytes": outcome.bytes, "verified": verified });
        for (key, figure) in outcome.figures {
            object[key] = figure;
        }
        println!("{object}");
    } else {
        println!("{}\n{}", outcome.summary, if verified { "verified" } else { "NOT verified" });
    }
    outcome.fault.map_or(Ok(()), |fault| bail!(fault))
}
