//! The `onrep` command. It reads exported schemas and replays, which describe themselves, so it
//! needs none of a game's code. Its manual is `docs/cli.md`.

mod args;
mod info;
mod json;
mod output;
mod replay_file;
mod report;
mod schema;
mod seconds;
mod state;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use onrep_core::__internal::Escaped;

use self::args::{Command, ReplayCommand, SchemaCommand};

/// The old schema cannot be served. Nothing else gives this status, so a script can rely on it.
const INCOMPATIBLE: u8 = 1;
/// The command could not do its job. clap gives the same status for bad usage.
const FAILED: u8 = 2;

fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok(status) => status,
        Err(error) => {
            // `eprintln!` would panic if standard error were closed.
            _ = writeln!(io::stderr(), "error: {}", Escaped(&error.to_string()));
            ExitCode::from(FAILED)
        }
    }
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Schema(SchemaCommand::Check { old, new }) => {
            if schema::check(&old, &new)? == schema::Outcome::Incompatible {
                return Ok(ExitCode::from(INCOMPATIBLE));
            }
        }
        Command::Replay(ReplayCommand::Info { file, json }) => info::print(&file, json)?,
        Command::Replay(ReplayCommand::State { file, at }) => state::print(&file, at)?,
        Command::Replay(ReplayCommand::Report(options)) => report::write(&options)?,
    }
    Ok(ExitCode::SUCCESS)
}
