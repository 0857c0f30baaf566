//! Everything in the core that touches a disk or starts a thread. The rest works on bytes in
//! memory, and so runs where there is neither.

mod replace;
mod thread;

use std::path::Path;

pub(super) use self::replace::Replacement;
pub use self::thread::Saving;
use super::LoadError;

pub(super) fn read(file: &Path) -> Result<Vec<u8>, LoadError> {
    std::fs::read(file).map_err(|error| LoadError::Io { file: file.into(), error })
}
