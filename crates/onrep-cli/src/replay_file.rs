//! Opening a replay. Each error names the file, since a script may be going through many.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use onrep_core::replay::{Replay, ReplayError};

pub(crate) fn open(file: &Path) -> Result<Replay> {
    // A replay is read by seeking, which a pipe does not allow.
    if let Ok(metadata) = file.metadata() {
        let kind = if metadata.is_dir() { "a directory" } else { "a pipe or a device" };
        ensure!(
            metadata.is_file(),
            "{} is {kind}; give a file that `record` wrote",
            file.display()
        );
    }
    Replay::open(file).map_err(|error| named(error, file))
}

pub(crate) fn named(error: ReplayError, file: &Path) -> anyhow::Error {
    match error {
        // This has the name already, but no cure.
        ReplayError::Io { .. } => anyhow!("{error}; check the path, and that you may read it"),
        _ => anyhow!("{}: {error}", file.display()),
    }
}
