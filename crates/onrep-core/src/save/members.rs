//! Pieces of an actor's line. Each member is written after another, so it brings its own comma.

use super::QUOTING;
use crate::json::write_plain;
use crate::world::Members;

/// Appends members that a load did not know.
pub(super) fn write_unknown(out: &mut Vec<u8>, members: &Members) {
    for (key, value) in members {
        out.extend_from_slice(b", ");
        write_plain(out, key);
        out.extend_from_slice(b": ");
        out.extend_from_slice(value.as_bytes());
    }
}

/// Appends the number of an actor, a client or a group.
#[inline]
pub(super) fn write_id(out: &mut Vec<u8>, id: u64) {
    write_plain(out, &QUOTING.unsigned(id));
}

pub(super) fn write_ids(out: &mut Vec<u8>, ids: impl Iterator<Item = u64>) {
    out.push(b'[');
    for (index, id) in ids.enumerate() {
        if index > 0 {
            out.extend_from_slice(b", ");
        }
        write_id(out, id);
    }
    out.push(b']');
}
