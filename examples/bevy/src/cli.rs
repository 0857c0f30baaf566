//! The command line.

use clap::{Args, Parser, Subcommand, value_parser};
use onrep_bevy::prelude::*;
use shooter::bots::NAMES;
use shooter::player::{MAX_NAME, is_valid_name};

const LOOPBACK: &str = "127.0.0.1:7777";

/// A small 3D shooter. With no command, it hosts a game and plays in it.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    mode: Option<Mode>,
    #[command(flatten)]
    host: Host,
}

#[derive(Subcommand)]
pub enum Mode {
    /// Hosts a game and plays in it.
    Host(Host),
    /// Serves a game with no window, until Ctrl-C.
    Dedicated(Serve),
    /// Plays on a server.
    Join(Join),
}

impl Mode {
    /// Exits with a message if the arguments are wrong.
    pub fn from_args() -> Self {
        let cli = Cli::parse();
        cli.mode.unwrap_or(Self::Host(cli.host))
    }
}

#[derive(Args)]
pub struct Host {
    #[command(flatten)]
    pub serve: Serve,
    /// Your name on the scoreboard.
    #[arg(long, value_parser = parse_name)]
    pub name: Option<String>,
}

#[derive(Args)]
pub struct Serve {
    /// Where to listen. 0.0.0.0:7777 lets other machines in.
    #[arg(long, default_value = LOOPBACK)]
    pub bind: String,
    /// How many bots to add.
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u8).range(..=NAMES.len() as i64))]
    pub bots: u8,
}

#[derive(Args)]
pub struct Join {
    /// The server's address.
    #[arg(default_value = LOOPBACK)]
    pub addr: String,
    /// What the server printed when it started. One that you run on this machine needs none.
    #[arg(long)]
    pub fingerprint: Option<quic::Fingerprint>,
    /// Your name on the scoreboard.
    #[arg(long, value_parser = parse_name)]
    pub name: Option<String>,
    /// Milliseconds to add to the round trip.
    #[arg(long, default_value_t = 0, value_parser = value_parser!(u64).range(..=2000))]
    pub lag: u64,
    /// The percentage of packets to lose.
    #[arg(long, default_value_t = 0, value_parser = value_parser!(u8).range(..=90))]
    pub loss: u8,
}

fn parse_name(name: &str) -> Result<String, String> {
    if is_valid_name(name) {
        Ok(name.to_owned())
    } else {
        Err(format!("use 1 to {MAX_NAME} printable ASCII characters"))
    }
}
