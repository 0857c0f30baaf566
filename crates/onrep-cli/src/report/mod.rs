//! `onrep replay report`: a replay as one web page of bounded size.
//!
//! The replay is read once. Whenever what has been gathered outgrows the page, it is thinned, so
//! memory depends on the size of the page and of the world, and not on the length of the replay.
//!
//! | file | job |
//! | --- | --- |
//! | `gather.rs` | Reads a stretch of the replay, and shares out the page's bytes. |
//! | `sampler.rs` | Finds what has changed since the last sample. |
//! | `places.rs` | Finds an actor's place in the world from its fields. |
//! | `samples.rs` | Holds the samples, and thins them. |
//! | `log.rs` | Holds calls or markers, and thins them. |
//! | `notes.rs` | Says what the page leaves out. |
//! | `text.rs` | Makes a game's text safe for the page. |
//! | `page/` | Writes the page, and holds its HTML, CSS and JavaScript. |

mod gather;
mod log;
mod notes;
mod page;
mod places;
mod sampler;
mod samples;
mod text;

use std::fs;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use onrep_core::__internal::{Escaped, Inspector};
use onrep_core::replay::ReplayError;

use self::gather::Report;
use crate::args::ReportOptions;
use crate::replay_file;
use crate::seconds::Seconds;

const MEGABYTE: usize = 1_000_000;

pub(crate) fn write(options: &ReportOptions) -> Result<()> {
    let replay = replay_file::open(&options.file)?;
    let stretch = stretch(options, replay.duration())?;
    check_destination(&options.html, &options.file)?;

    let max_size = usize::from(options.max_size) * MEGABYTE;
    let mut inspector = Inspector::new(replay);
    let report = Report::gather(&mut inspector, stretch, max_size - page::SHELL_SIZE)
        .map_err(|error| explain(error, &options.file))?;
    let notes = notes::of(&report);
    let page = page::render(inspector.replay(), &report, &notes);
    ensure!(
        page.len() <= max_size,
        "even its first and last moments make a page of {} MB; raise --max-size",
        page.len().div_ceil(MEGABYTE)
    );

    let name = options.html.display();
    fs::write(&options.html, &page)
        .map_err(|error| anyhow!("cannot write {name}: {error}; give --html another path"))?;

    // This goes to standard error, since the page itself may be going to standard output.
    let megabytes = page.len() as f64 / MEGABYTE as f64;
    _ = writeln!(io::stderr(), "wrote {} ({megabytes:.2} MB)", Escaped(&name.to_string()));
    for note in &notes {
        _ = writeln!(io::stderr(), "note: {}", Escaped(note));
    }
    Ok(())
}

fn explain(error: anyhow::Error, file: &Path) -> anyhow::Error {
    match error.downcast() {
        Ok(damage @ ReplayError::Damaged { .. }) => anyhow!(
            "{}, or give --to a time before the one that `onrep replay info` reports",
            replay_file::named(damage, file)
        ),
        Ok(error) => replay_file::named(error, file),
        Err(other) => other,
    }
}

fn stretch(options: &ReportOptions, length: Duration) -> Result<RangeInclusive<Duration>> {
    let from = options.from.map_or(Ok(Duration::ZERO), |from| from.within(length, "--from"))?;
    let to = options.to.map_or(Ok(length), |to| to.within(length, "--to"))?;
    ensure!(from <= to, "--from {} is after --to {}; swap them", Seconds(from), Seconds(to));
    Ok(from..=to)
}

/// Refuses a path that would destroy the replay, or fail only after all of it had been read.
fn check_destination(page: &Path, replay: &Path) -> Result<()> {
    let name = page.display();
    ensure!(!page.is_dir(), "{name} is a directory; give --html a file, such as report.html");
    if let Some(folder) = page.parent().filter(|folder| !folder.as_os_str().is_empty()) {
        ensure!(
            folder.is_dir(),
            "there is no directory {}; create it, or give --html another path",
            folder.display()
        );
    }
    // Comparing opens the file, which would wait for ever on a named pipe.
    let is_replay = page.is_file() && same_file::is_same_file(page, replay).unwrap_or(false);
    ensure!(
        !is_replay,
        "{name} is the replay itself, which would be lost; give --html another path"
    );
    Ok(())
}
