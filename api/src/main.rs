//! Lists the public API of `onrep` and `onrep-bevy`, and fails if a line of the last release's listing is gone.
//!
//! A line depends only on what a game can write, never on the private module that holds an item.

mod listing;
mod merge;
mod rustdoc;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Parser;

/// Checks that every item of the last release is still in the public API, unchanged.
#[derive(Parser)]
struct Options {
    /// After a check that passes, make today's API the released one.
    #[arg(long)]
    release: bool,
    /// The checkout to list.
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/.."))]
    workspace: PathBuf,
}

fn main() -> Result<()> {
    let options = Options::parse();
    rustdoc::SUBJECTS.iter().try_for_each(|subject| check(subject, &options))
}

fn check(subject: &rustdoc::Subject, options: &Options) -> Result<()> {
    let suffix = subject.suffix;
    let released_file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("released{suffix}.txt"));
    let workspace = options.workspace.canonicalize().context("cannot find the workspace")?;
    let target = workspace.join("target/api");
    let current_file = target.join(format!("current{suffix}.txt"));

    let crates = rustdoc::document(subject, &workspace, &target)?;
    let current = listing::lines(&merge::into_one_crate(crates)?)?;
    let text: String = current.iter().map(|line| format!("{line}\n")).collect();
    fs::write(&current_file, &text)?;

    let released = fs::read_to_string(&released_file)
        .with_context(|| format!("cannot read {}", released_file.display()))?;
    let released: BTreeSet<String> = released.lines().map(String::from).collect();
    let lost: Vec<&str> = released.difference(&current).map(String::as_str).collect();
    if !lost.is_empty() {
        bail!(
            "these lines of the released API were removed or changed:\n\n{}\n\n\
             Restore them, and add new items beside them. Today's listing is in {}.",
            lost.join("\n"),
            current_file.display(),
        );
    }
    eprintln!(
        "all {} lines of released{suffix}.txt hold, and {} are new",
        released.len(),
        current.len() - released.len(),
    );
    if options.release {
        fs::write(released_file, text)?;
    }
    Ok(())
}
