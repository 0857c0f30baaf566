//! One galaxy on several processes, one of which is killed. `server.rs` and `player.rs` are what a
//! game would write. The other files start them, and check the outcome.

mod audit;
mod census;
mod fleet;
mod game;
mod journal;
mod meter;
mod options;
mod orders;
mod plan;
mod player;
mod process;
mod report;
mod server;
mod traffic;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use anyhow::{Context as _, Result, ensure};

use self::census::Census;
pub use self::options::Options;
use self::plan::Plan;
use self::report::Report;
pub use self::server::serve;
use crate::say;

pub fn run(options: &Options, stop: &AtomicBool) -> Result<()> {
    options.check()?;
    let temporary;
    let folder = match &options.folder {
        Some(folder) => folder,
        None => {
            temporary = tempfile::Builder::new()
                .prefix("galaxy-")
                .tempdir()
                .context("cannot make a temporary folder; give a --folder")?;
            temporary.path()
        }
    };
    let saves = name_saves(folder, options.servers)?;
    let plan = Plan::new(options);
    plan::write_first_saves(options, &plan, &saves, stop)?;
    let before = Census::read(&saves)?;
    let journal = traffic::run(options, &plan, &saves, stop)?;
    let after = Census::read(&saves)?;

    let findings = audit::audit(&plan, &before, &after, &journal.sightings);
    let report = Report::new(options, findings, &journal);
    if options.json {
        say!("{}", serde_json::to_string_pretty(&report)?);
    } else {
        say!("{report}");
    }
    ensure!(report.verified, "the audit failed; to look at the saves, run it with a --folder");
    Ok(())
}

/// The save of each server, in order. None of them exists yet.
fn name_saves(folder: &Path, servers: u32) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(folder)
        .with_context(|| format!("cannot make {}; give another --folder", folder.display()))?;
    let saves: Vec<_> = (1..=servers).map(|it| folder.join(format!("server-{it}.json"))).collect();
    for save in &saves {
        ensure!(
            !save.exists(),
            "{} would be overwritten; remove it, or give another --folder",
            save.display()
        );
    }
    Ok(saves)
}
