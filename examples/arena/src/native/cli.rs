//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use onrep::quic;

use super::{dedicated, web};

pub const LOCAL: &str = "127.0.0.1:7777";

/// A small top-down shooter. With no command, it hosts a game with three bots.
///
/// When you die, a kill-cam shows how, and Enter skips it. The window lists the other keys.
#[derive(Parser)]
pub struct Cli {
    #[command(subcommand)]
    pub mode: Option<Mode>,
    /// How many bots to add [default: 3 with no command and with `web`, otherwise 0]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(..=256))]
    pub bots: Option<u16>,
    /// On exit, write where the server's bytes went to this page
    #[arg(long, global = true, value_name = "FILE.html")]
    pub profile: Option<PathBuf>,
    /// Write a replay, with a marker for each kill: of everything on a server, and with `join` of
    /// what you are sent
    #[arg(long, global = true, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// What others see you as [default: the name of your colour]
    #[arg(long, global = true)]
    pub name: Option<String>,
}

#[derive(Subcommand)]
pub enum Mode {
    /// Run a server, and play on it
    Host {
        /// Where to listen; 0.0.0.0:7777 lets other machines in
        #[arg(default_value = LOCAL)]
        addr: String,
    },
    /// Run a server with no window
    ///
    /// On SIGTERM or Ctrl-C it takes no more players, and ends when the last has left. In an Agones
    /// pod it reports to the sidecar.
    Dedicated(dedicated::Options),
    /// Run a server with no window, and serve a page that plays on it
    ///
    /// Build the page first, with `cargo run -p onrep-page -- arena`.
    Web(web::Options),
    /// Play on a server
    Join {
        /// The server, such as 127.0.0.1:7777
        addr: String,
        /// What the server printed when it started; not needed on the same machine
        #[arg(long)]
        fingerprint: Option<quic::Fingerprint>,
        /// What a matchmaker issued, for a server that asks for tickets; it carries your name
        #[arg(long, value_name = "JWT", conflicts_with_all = ["name", "bots"])]
        ticket: Option<String>,
    },
    /// Watch a replay
    ///
    /// Space pauses, Up and Down change the speed, Left and Right seek by 5 s, Home restarts, P and
    /// N go to the previous and the next kill, F chooses whom to follow, and a click on the
    /// timeline seeks.
    Replay {
        /// A file that --record wrote
        file: PathBuf,
    },
}
