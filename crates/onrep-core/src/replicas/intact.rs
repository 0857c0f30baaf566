//! Knowing which of a replica's collections the game has left alone.
//!
//! When the server changes a field, the game's own edits to it have to go. So a list's edits may be
//! made in place only to a collection that is *intact*: known to equal the received list. Any other
//! is built again, which makes it intact. There are two ways to know, and neither looks at the
//! contents:
//!
//! - The replica has not been borrowed mutably since the collection was last written.
//! - The collection is in a `Tracked` field whose version is that in the received row.

use crate::row::version::{VERSION, next_version};
use crate::row::{Changes, RowMut};
use crate::schema::{ActorLayout, TrackedField};

/// The lists of one replica that have been written since it was last borrowed. It has a bit for
/// each of the first 64; any others are built again at each change.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct IntactLists(u64);

impl IntactLists {
    /// For a struct that has just been made from its row.
    pub(super) fn all(layout: &ActorLayout) -> Self {
        Self(layout.undrawn_lists)
    }

    /// Tells `changes` which lists are intact, and counts those that it will write as intact from
    /// now on. True if one of those may have to be built again.
    pub(super) fn prepare(&mut self, layout: &ActorLayout, changes: &mut Changes) -> bool {
        let mut may_rebuild = false;
        for (index, list) in changes.lists.iter_mut().enumerate() {
            let bit = if index < 64 { 1 << index } else { 0 };
            list.is_intact = self.0 & bit != 0;
            if list.is_changed() {
                may_rebuild |= !list.is_intact;
                self.0 |= bit & layout.undrawn_lists;
            }
        }
        may_rebuild
    }
}

fn new_version(field: &TrackedField) -> u64 {
    // Drawing would change such a list behind its version's back.
    if field.has_interpolated_list { 0 } else { next_version() }
}

/// Gives a version to each `Tracked` field of a new replica's row.
pub(super) fn begin_versions(layout: &ActorLayout, row: &mut RowMut<'_>) {
    for field in &layout.tracked {
        field.set_version(row, new_version(field));
    }
}

/// Gives a new version to each `Tracked` field that changed, and its old one to each other.
#[inline]
pub(super) fn update_versions(layout: &ActorLayout, row: &mut RowMut<'_>, changes: &mut Changes) {
    // Innermost first, since a record may have overwritten a version, which is no change.
    for field in layout.tracked.iter().rev() {
        changes.bytes[field.version_at..][..VERSION.bytes].fill(0);
        let old = field.version(changes.old.all());
        let is_changed = changes.update(row.as_row()).part(field.at, field.size).is_changed();
        field.set_version(row, if is_changed || old == 0 { new_version(field) } else { old });
    }
}
