//! Why a save or a load failed. Either way, the file and the world are as they were.

use std::io;
use std::path::{Path, PathBuf};

use crate::ids::AnyRef;

/// Why a world was not saved. A previous file is still whole.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SaveError {
    /// The system refused the write.
    #[error("cannot write {}: {error}{}", name(file.as_ref()), cure_for_write(error, kept.as_deref()))]
    #[non_exhaustive]
    Io {
        /// The file, if the save went to one.
        file: Option<PathBuf>,
        /// What the system said.
        error: io::Error,
        /// Where the new save is, if it was written whole but could not take the file's name. It
        /// stays until a later save is whole.
        kept: Option<PathBuf>,
    },
    /// An actor holds a value that could not be loaded again.
    #[error("{name} {actor:?} cannot be saved: {reason}")]
    #[non_exhaustive]
    Unsavable {
        /// The actor.
        actor: AnyRef,
        /// Its type.
        name: &'static str,
        /// What is wrong, and the cure.
        reason: &'static str,
    },
}

impl SaveError {
    pub(super) fn io(error: io::Error) -> Self {
        Self::Io { file: None, error, kept: None }
    }

    /// Names the file that was being written.
    pub(super) fn in_file(mut self, path: &Path) -> Self {
        if let Self::Io { file, .. } = &mut self {
            *file = Some(path.into());
        }
        self
    }
}

/// Why a save was not loaded. The world and its sessions are as they were.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The file could not be read.
    #[error("cannot read {}: {error}{}", file.display(), cure(error))]
    #[non_exhaustive]
    Io {
        /// The file.
        file: PathBuf,
        /// What the system said.
        error: io::Error,
    },
    /// The text is not a valid save, or the migration hook refused it.
    #[error("{}, line {line}, column {column}{}{path}: {message}", name(file.as_ref()), if path.is_empty() { "" } else { ", at " })]
    #[non_exhaustive]
    Invalid {
        /// The file, if the save came from one.
        file: Option<PathBuf>,
        /// Counted from one.
        line: usize,
        /// Counted from one, in characters.
        column: usize,
        /// The way to the value, such as `actors[3].fields.cargo[0].count`.
        path: String,
        /// What is wrong, and the cure.
        message: String,
    },
    /// A later release of onrep wrote it.
    #[error(
        "{} has format {found}, and this build reads up to format {supported}; load it with a newer build",
        name(file.as_ref())
    )]
    #[non_exhaustive]
    NewerFormat {
        /// The file, if the save came from one.
        file: Option<PathBuf>,
        /// The save's format.
        found: u64,
        /// The newest that this build reads.
        supported: u64,
    },
    /// Its [version](crate::ProtocolBuilder::save_version) is past this game's.
    #[error(
        "{} has version {found}, and this game saves version {supported}; load it with a newer build of the game",
        name(file.as_ref())
    )]
    #[non_exhaustive]
    NewerVersion {
        /// The file, if the save came from one.
        file: Option<PathBuf>,
        /// The save's version.
        found: u32,
        /// This game's.
        supported: u32,
    },
}

impl LoadError {
    /// Whether there is no such file, as on a game's first run.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { error, .. } if error.kind() == io::ErrorKind::NotFound)
    }
}

fn name(file: Option<&PathBuf>) -> String {
    file.map_or("the save".into(), |file| file.display().to_string())
}

fn cure_for_write(error: &io::Error, kept: Option<&Path>) -> String {
    match kept {
        Some(kept) => format!(
            "; the new save is kept as {}. Close any program that holds either file, and save again or rename it",
            kept.display()
        ),
        None => cure(error).into(),
    }
}

fn cure(error: &io::Error) -> &'static str {
    use io::ErrorKind::*;
    match error.kind() {
        NotFound | NotADirectory => "; check the path, and that its folder exists",
        PermissionDenied | ReadOnlyFilesystem => "; check the permissions of it and its folder",
        StorageFull | QuotaExceeded | FileTooLarge => "; make room for a second copy of the save",
        IsADirectory => "; name a file",
        _ => "",
    }
}
