//! Questions about shadows, for the feed and for explanations. Nothing here writes one.

use std::ops::Range;

use super::Shadows;
use crate::ids::{ActorIndex, Tick};
use crate::row::{Row, RowMut, Rows};
use crate::schema::{ActorLayout, Condition, Kind, Node, View};
use crate::world::Entry;

impl Shadows {
    /// Whether an actor index was in use by the last tick.
    pub(crate) fn covers(&self, index: ActorIndex) -> bool {
        index < self.statuses.next_key()
    }

    /// The last tick at which any of these leaves of a replicating actor changed.
    pub(crate) fn changed_at(
        &self,
        layout: &ActorLayout,
        entry: Entry,
        leaves: Range<usize>,
    ) -> Tick {
        let stamps = self.tables[entry.type_index].stamps(layout, entry.row);
        stamps[leaves].iter().map(|stamp| stamp.tick).max().unwrap_or_default()
    }

    /// The last tick at which a view was to be sent a change to one of the game's own leaves, of those
    /// that are not interpolated.
    pub(crate) fn last_change_but_motion(
        &self,
        layout: &ActorLayout,
        entry: Entry,
        view: View,
    ) -> Tick {
        let stamps = self.tables[entry.type_index].stamps(layout, entry.row);
        let own = layout.root.children().iter().filter(|field| !field.is_internal());
        let counts = |leaf: &usize| {
            !layout.leaves[*leaf].interpolated && view.follows(&layout.leaves[*leaf])
        };
        let leaves = own.flat_map(|field| field.node.leaves.clone()).filter(counts);
        leaves.map(|leaf| stamps[leaf].tick).max().unwrap_or_default()
    }

    /// Whether any of these leaves of a replicating actor last changed at `tick`.
    pub(crate) fn any_changed_at(
        &self,
        layout: &ActorLayout,
        entry: Entry,
        leaves: &[usize],
        tick: Tick,
    ) -> bool {
        let stamps = self.tables[entry.type_index].stamps(layout, entry.row);
        leaves.iter().any(|leaf| stamps[*leaf].tick == tick)
    }

    /// A replicating actor's row, with the values that a `Full` record for `view` would carry.
    pub(crate) fn row_for<'a>(
        &'a self,
        layout: &ActorLayout,
        entry: Entry,
        view: View,
        scratch: &'a mut Rows,
    ) -> Row<'a> {
        let row = self.row(layout, entry);
        if !layout.has_initial_or_owner || view.has_owners_fields() {
            return row;
        }
        scratch.resize(1, layout.size());
        scratch.all_mut().copy_from(row);
        let initial = self.tables[entry.type_index].initial(layout, entry.row);
        restore_initial_fields(&layout.root, initial, &mut scratch.all_mut());
        scratch.all()
    }
}

/// Gives each `initial_or_owner` field below `node` the value that it had at the spawn.
fn restore_initial_fields(node: &Node, initial: Row<'_>, row: &mut RowMut<'_>) {
    let Kind::Struct { fields, .. } = &node.kind else { return };
    for field in fields {
        match field.condition {
            Condition::InitialOrOwner => row.copy_part(initial, field.node.at, field.node.size),
            _ => restore_initial_fields(&field.node, initial, row),
        }
    }
}
