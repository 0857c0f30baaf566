//! A small game of bags, a chest and blocks.
//!
//! Read `game.rs` and `calls.rs` first, then `server.rs` and `client.rs`. After those, in any order:
//!
//! | file | shows |
//! | --- | --- |
//! | `shop.rs`, `answers.rs` | Calls with replies, from the server's end and from the client's |
//! | `health.rs` | A component that players and blocks share |
//! | `maps.rs` | Levels, and travel between them |
//!
//! The rest only drives the game: `commands.rs` reads what is typed and `text.rs` words what is shown,
//! for a script in `scene.rs` and `stage.rs`, or for the keyboard in `terminal.rs`.

// The standard macros panic when a reader such as `head` closes the pipe.
#[macro_use(println, eprintln)]
extern crate anstream;

mod answers;
mod calls;
mod client;
mod commands;
mod game;
mod health;
mod maps;
mod scene;
mod server;
mod shop;
mod stage;
mod terminal;
mod text;

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use clap::{Parser, Subcommand};
use onrep::prelude::*;

use crate::client::GameClient;
use crate::server::{GameServer, check_name};

const GAME: &str = "inventory";
const TICK: Duration = Duration::from_millis(33);

/// A small game of bags, a chest and blocks. With no command, it plays and checks a scene.
#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    mode: Option<Mode>,
    /// On exit, write a page that shows where the server's bytes went
    #[arg(long, global = true, value_name = "FILE.html")]
    profile: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Mode {
    /// Run a server with no player of its own
    Dedicated {
        /// Where to listen, such as 127.0.0.1:7777
        addr: String,
    },
    /// Run a server, and play on it
    Listen {
        /// Where to listen, such as 127.0.0.1:7777
        addr: String,
        /// What other players call you
        #[arg(long, default_value = "Host", value_parser = check_name)]
        name: String,
    },
    /// Play on a server
    Join {
        /// The server, such as 127.0.0.1:7777
        addr: String,
        /// What other players call you [default: Guest and a number]
        #[arg(long, value_parser = check_name)]
        name: Option<String>,
        /// What the server printed when it started; not needed on the same machine
        #[arg(long)]
        fingerprint: Option<quic::Fingerprint>,
    },
}

fn main() -> ExitCode {
    let Err(error) = run(Cli::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(Cli { mode, profile }: Cli) -> Result<()> {
    if let (Some(Mode::Join { .. }), Some(_)) = (&mode, &profile) {
        bail!("a profile is taken on the server; pass --profile to `dedicated` or `listen`");
    }
    // Before the game, so that a bad path does not cost a whole session's profile.
    let create = |path: PathBuf| {
        File::create(&path).with_context(|| format!("cannot write {}", path.display()))
    };
    let page = profile.map(create).transpose()?;
    let serve = |listener| GameServer::new(listener, page.is_some());

    let game = match mode {
        None => Some(scene::play(serve)?),
        Some(Mode::Dedicated { addr }) => {
            terminal::play(Some(serve(pinned::listen(GAME, &addr)?)?), None)?
        }
        Some(Mode::Listen { addr, name }) => {
            let mut game = serve(pinned::listen(GAME, &addr)?)?;
            let host = GameClient::new(game.add_host(&name))?;
            terminal::play(Some(game), Some(host))?
        }
        Some(Mode::Join { addr, name, fingerprint }) => {
            let connection = pinned::connect(GAME, &addr, fingerprint)?;
            let name = name.unwrap_or_else(|| format!("Guest{}", std::process::id() % 1000));
            let client =
                Client::new(&game::protocol()?, connection, ClientConfig::default().token(name));
            terminal::play(None, Some(GameClient::new(client)?))?
        }
    };
    if let (Some(mut page), Some(profile)) = (page, game.and_then(|game| game.server.profile())) {
        println!("\n{profile}");
        page.write_all(profile.to_html().as_bytes()).context("cannot write the profile")?;
    }
    Ok(())
}
