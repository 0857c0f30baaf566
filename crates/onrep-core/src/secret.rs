//! Numbers that no client can guess: epochs, resume tokens and keys.

use std::hash::{BuildHasher, RandomState};

/// 64 bits from the system's generator.
pub(crate) fn secret() -> u64 {
    // The standard hasher's keys come from the system too, through another call.
    getrandom::u64().unwrap_or_else(|_| RandomState::new().hash_one(0))
}
