//! Replacing a file. At every moment its name holds the whole of one save, and an earlier save
//! never replaces a later one.
//!
//! A save goes to a temporary file in the same folder, which is synced and then renamed.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tempfile::NamedTempFile;

use crate::save::SaveError;

/// The temporary file for `world.json` is named like `.world.json.a1b2c3.saving`.
const SUFFIX: &str = ".saving";

/// The replacements in this process that have begun, and that no later one has overtaken.
static PENDING: Mutex<Vec<Pending>> = Mutex::new(Vec::new());

struct Pending {
    target: PathBuf,
    serial: u64,
}

/// A claim to replace a file. Claims count in the order in which they were made.
pub(in crate::save) struct Replacement {
    /// As the game named it.
    file: PathBuf,
    target: PathBuf,
    serial: u64,
}

impl Replacement {
    pub(in crate::save) fn of(file: &Path) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let target = resolve(file);
        let serial = SERIALS.fetch_add(1, Ordering::Relaxed);
        PENDING.lock().push(Pending { target: target.clone(), serial });
        Self { file: file.into(), target, serial }
    }

    /// Has `fill` write the new contents, and puts them in place.
    pub(in crate::save) fn write(
        self,
        fill: impl FnOnce(&mut File) -> Result<(), SaveError>,
    ) -> Result<(), SaveError> {
        self.try_write(fill).map_err(|error| error.in_file(&self.file))
    }

    fn try_write(
        &self,
        fill: impl FnOnce(&mut File) -> Result<(), SaveError>,
    ) -> Result<(), SaveError> {
        let previous = fs::metadata(&self.target).ok();
        let is_plain = previous.as_ref().is_none_or(fs::Metadata::is_file);
        let (Some(folder), Some(name), true) =
            (self.target.parent(), self.target.file_name(), is_plain)
        else {
            return Err(SaveError::io(io::Error::other("it is not a plain file; name one")));
        };
        let prefix = OsString::from_iter([".".as_ref(), name, ".".as_ref()]);
        for leftover in leftovers(folder, &prefix) {
            _ = fs::remove_file(leftover);
        }

        let mut temporary = tempfile::Builder::new()
            .prefix(&prefix)
            .suffix(SUFFIX)
            .make_in(folder, |path| File::create_new(path))
            .map_err(SaveError::io)?;
        // Some file systems have neither locks nor permissions, and a save matters more.
        _ = temporary.as_file().try_lock();
        if let Some(previous) = previous {
            _ = temporary.as_file().set_permissions(previous.permissions());
        }
        fill(temporary.as_file_mut())?;
        temporary.as_file().sync_all().map_err(SaveError::io)?;
        self.rename(temporary).map_err(|failure| SaveError::io(failure.error))?;

        // This makes the new name durable, on the systems that can open a folder.
        if let Ok(folder) = File::open(folder) {
            _ = folder.sync_all();
        }
        Ok(())
    }

    /// Gives the temporary file the target's name, or drops it if a later save already has that.
    fn rename(&self, temporary: NamedTempFile) -> Result<(), tempfile::PersistError> {
        // Held to the end, so that no later save can come between the check and the renaming.
        let mut pending = PENDING.lock();
        if pending.iter().any(|claim| claim.serial == self.serial) {
            temporary.persist(&self.target)?;
            pending.retain(|claim| claim.target != self.target || claim.serial > self.serial);
        }
        Ok(())
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        PENDING.lock().retain(|claim| claim.serial != self.serial);
    }
}

/// The path with its links followed, so that they survive the renaming, and so that two names for
/// one file compare equal.
fn resolve(file: &Path) -> PathBuf {
    if let Ok(target) = file.canonicalize() {
        return target;
    }
    // There is no such file yet, so only its folder can be resolved.
    let absolute = std::path::absolute(file).unwrap_or_else(|_| file.into());
    match (absolute.parent().map(Path::canonicalize), absolute.file_name()) {
        (Some(Ok(folder)), Some(name)) => folder.join(name),
        _ => absolute,
    }
}

/// The temporary files that no running save holds.
///
/// A save locks its file before it writes to it. So one that is empty may be about to be locked,
/// and one that is neither empty nor locked was left behind.
fn leftovers(folder: &Path, prefix: &OsStr) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    let is_leftover = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        name.as_encoded_bytes().starts_with(prefix.as_encoded_bytes())
            && name.as_encoded_bytes().ends_with(SUFFIX.as_bytes())
            && entry.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
            && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
    };
    entries.flatten().filter(is_leftover).map(|entry| entry.path()).collect()
}
