//! Replacing a file. At every moment its name holds the whole of one save, and an earlier save
//! never replaces a later one.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::SaveError;

const SUFFIX: &str = ".saving";

/// The replacements that have begun and are not outdated, by target and serial.
static OPEN: Mutex<Vec<(PathBuf, u64)>> = Mutex::new(Vec::new());

pub(super) struct Replacement {
    /// As the game named it.
    file: PathBuf,
    /// With links followed, so that they survive the renaming.
    target: PathBuf,
    serial: u64,
}

impl Replacement {
    pub(super) fn of(file: &Path) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let absolute = std::path::absolute(file).unwrap_or_else(|_| file.into());
        let in_folder =
            || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
        let target = file.canonicalize().ok().or_else(in_folder).unwrap_or(absolute);
        let serial = SERIALS.fetch_add(1, Ordering::Relaxed);
        OPEN.lock().push((target.clone(), serial));
        Self { file: file.into(), target, serial }
    }

    pub(super) fn write(
        self,
        fill: impl FnOnce(&mut File) -> Result<(), SaveError>,
    ) -> Result<(), SaveError> {
        let written = self.begin().map_err(SaveError::io).and_then(|mut temporary| {
            fill(temporary.as_file_mut())?;
            self.commit(temporary).map_err(SaveError::io)
        });
        written.map_err(|error| match error {
            SaveError::Io { error, .. } => SaveError::Io { file: Some(self.file.clone()), error },
            other => other,
        })
    }

    fn begin(&self) -> io::Result<tempfile::NamedTempFile> {
        let old = fs::metadata(&self.target).ok();
        let parts = self.target.parent().zip(self.target.file_name());
        let Some((folder, name)) = parts.filter(|_| old.as_ref().is_none_or(fs::Metadata::is_file))
        else {
            return Err(io::Error::other("it is not a plain file; name one"));
        };
        let prefix = OsString::from_iter([".".as_ref(), name, ".".as_ref()]);
        remove_leftovers(folder, &prefix);
        let temporary = tempfile::Builder::new()
            .prefix(&prefix)
            .suffix(SUFFIX)
            .make_in(folder, |path| File::create_new(path))?;
        // Some file systems have neither locks nor permissions, and a save matters more.
        _ = temporary.as_file().try_lock();
        _ = old.map(|old| temporary.as_file().set_permissions(old.permissions()));
        Ok(temporary)
    }

    fn commit(&self, temporary: tempfile::NamedTempFile) -> io::Result<()> {
        temporary.as_file().sync_all()?;
        {
            let mut open = OPEN.lock();
            if !open.iter().any(|(_, serial)| *serial == self.serial) {
                return Ok(());
            }
            temporary.persist(&self.target).map_err(|error| error.error)?;
            open.retain(|(target, serial)| *target != self.target || *serial > self.serial);
        }
        // Makes the new name durable, on the systems that can open a folder.
        _ = self.target.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(())
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        OPEN.lock().retain(|(_, serial)| *serial != self.serial);
    }
}

/// Removes what killed saves left. A running one locks its file before it writes to it.
fn remove_leftovers(folder: &Path, prefix: &OsString) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let name = name.as_encoded_bytes();
        if name.starts_with(prefix.as_encoded_bytes())
            && name.ends_with(SUFFIX.as_bytes())
            && entry.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
            && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            _ = fs::remove_file(entry.path());
        }
    }
}
