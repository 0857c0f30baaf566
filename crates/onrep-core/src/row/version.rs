//! The versions by which a `Tracked` value is known without looking at it.
//!
//! Its part of a row starts with the version of the value there, or 0 if that is unknown. Two rows
//! or values with the same version hold the same contents, even across actors and worlds. The schema
//! does not describe these bytes, so they are neither sent nor saved.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Size;

pub(crate) const VERSION: Size = Size::bytes(8);

/// In place of a version, in a row that is about to be stored in: the value is to be left out.
pub(crate) const NOT_WANTED: u64 = u64::MAX;

/// A version that nothing has had.
pub(crate) fn next_version() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
