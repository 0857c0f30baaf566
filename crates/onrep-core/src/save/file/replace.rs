//! Replacing a file. At every moment its name holds the whole of one save, and an earlier save
//! never replaces a later one.
//!
//! A save goes to a temporary file in the same folder, which is synced and then renamed. If it
//! cannot be renamed it is kept, until a later save is whole.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tempfile::NamedTempFile;

use crate::save::{END, SaveError};

/// The temporary file for `world.json` is named like `.world.json.a1b2c3.saving`.
const SUFFIX: &str = ".saving";

/// The pauses between tries at renaming, in milliseconds. On Windows a virus scanner or an indexer
/// opens a file for a moment, and it cannot be replaced meanwhile. Which error that gives varies,
/// so any error is tried again.
const PAUSES: [u64; 7] = [10, 20, 40, 80, 160, 320, 640];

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
        // What a killed save left goes now, to make room. A whole one may be the newest that there
        // is, so it stays until this one is whole too.
        let (whole, cut_short): (Vec<_>, Vec<_>) =
            leftovers(folder, &prefix).into_iter().partition(|path| is_whole(path).unwrap_or(true));
        remove_all(&cut_short);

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
        remove_all(&whole);
        self.rename_patiently(temporary, std::thread::sleep)?;

        // This makes the new name durable, on the systems that can open a folder.
        if let Ok(folder) = File::open(folder) {
            _ = folder.sync_all();
        }
        Ok(())
    }

    fn rename_patiently(
        &self,
        mut temporary: NamedTempFile,
        mut pause: impl FnMut(Duration),
    ) -> Result<(), SaveError> {
        let mut pauses = PAUSES.into_iter();
        while let Err(failure) = self.rename(temporary) {
            temporary = failure.file;
            let Some(millis) = pauses.next() else {
                temporary.disable_cleanup(true);
                let kept = Some(temporary.path().into());
                return Err(SaveError::Io { file: None, error: failure.error, kept });
            };
            pause(Duration::from_millis(millis));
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

fn is_whole(save: &Path) -> io::Result<bool> {
    let mut file = File::open(save)?;
    let len = file.metadata()?.len();
    file.seek(SeekFrom::Start(len.saturating_sub(END.len() as u64)))?;
    let mut end = Vec::new();
    file.read_to_end(&mut end)?;
    Ok(end == END)
}

/// One that cannot be removed does no harm, and the next save tries again.
fn remove_all(files: &[PathBuf]) {
    for file in files {
        _ = fs::remove_file(file);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No system lets a file replace a folder, which stands here for a file that a scanner holds.
    #[test]
    fn renaming_is_tried_again_until_the_target_is_let_go() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("world.json");
        fs::create_dir(&target).unwrap();
        let temporary = NamedTempFile::new_in(&folder).unwrap();
        fs::write(&temporary, "new").unwrap();
        let mut pauses = 0;
        let let_go_at_the_third = |_| {
            pauses += 1;
            if pauses == 3 {
                fs::remove_dir(&target).unwrap();
            }
        };
        Replacement::of(&target).rename_patiently(temporary, let_go_at_the_third).unwrap();
        assert_eq!(pauses, 3);
        assert_eq!(fs::read_to_string(&target).unwrap(), "new");
    }
}
