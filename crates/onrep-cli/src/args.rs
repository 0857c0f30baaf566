//! The command line. The doc comments here are the text of `--help`.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};

use crate::seconds::Seconds;

/// A browser opens a page of this many megabytes in a few seconds.
const DEFAULT_PAGE_SIZE: u16 = 32;
/// The page's data is one string, and Chromium has none longer than 512 MiB.
const MAX_PAGE_SIZE: i64 = 400;

/// Compare the schemas of an onrep game, and inspect its replays
#[derive(Parser)]
#[command(name = "onrep", version)]
pub(crate) enum Command {
    /// Work with the files that `Protocol::export_schema` gives
    #[command(subcommand)]
    Schema(SchemaCommand),
    /// Work with the files that `Server::record` and `Client::record` write
    #[command(subcommand)]
    Replay(ReplayCommand),
}

#[derive(Subcommand)]
pub(crate) enum SchemaCommand {
    /// List the differences, and say whether NEW can serve clients of OLD
    #[command(after_help = "Exits with 0 if it can, 1 if it cannot, and 2 on an error.")]
    Check {
        /// The schema of the build that players have
        old: PathBuf,
        /// The schema of the build that is to serve them
        new: PathBuf,
    },
}

#[derive(Subcommand)]
pub(crate) enum ReplayCommand {
    /// Read a whole replay, and list what it holds and any damage
    Info {
        /// The replay to read
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print every actor at one moment, as JSON
    State {
        /// The replay to read
        file: PathBuf,
        /// The moment, from the start of the replay
        #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
        at: Seconds,
    },
    /// Write a web page with a timeline, a map, each actor's fields and the calls
    Report(ReportOptions),
}

#[derive(Args)]
pub(crate) struct ReportOptions {
    /// The replay to read
    pub(crate) file: PathBuf,
    /// The page to write
    #[arg(long, value_name = "OUT")]
    pub(crate) html: PathBuf,
    /// Where the page starts [default: 0]
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    pub(crate) from: Option<Seconds>,
    /// Where the page ends [default: the end of the replay]
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    pub(crate) to: Option<Seconds>,
    /// The most megabytes that the page may take; samples and calls are thinned to fit
    #[arg(long, value_name = "MB", default_value_t = DEFAULT_PAGE_SIZE)]
    #[arg(value_parser = value_parser!(u16).range(1..=MAX_PAGE_SIZE))]
    pub(crate) max_size: u16,
}
