//! Reading shadows as whole rows, with the same values that a `Full` record would carry.

use super::Shadows;
use crate::row::{Row, RowMut, Rows};
use crate::schema::{ActorLayout, Condition, Kind, Node, View};
use crate::world::Entry;

impl Shadows {
    /// Whether any of these leaves of a replicating actor last changed at `tick`.
    pub(crate) fn any_changed_at(
        &self,
        layout: &ActorLayout,
        entry: Entry,
        leaves: &[usize],
        tick: u64,
    ) -> bool {
        let stamps = &self.tables[usize::from(entry.kind)].stamps;
        leaves.iter().any(|at| stamps[entry.row as usize * layout.leaves.len() + at].tick == tick)
    }

    /// A replicating actor's row, right in each field that `view` sees.
    pub(crate) fn row_for<'a>(
        &'a self,
        layout: &ActorLayout,
        entry: Entry,
        view: View,
        scratch: &'a mut Rows,
    ) -> Row<'a> {
        let row = self.row(layout, entry);
        if !layout.has_initial_or_owner || view.has(View::OWNER) {
            return row;
        }
        let initial = &self.tables[usize::from(entry.kind)].initial;
        scratch.resize(1, layout.size());
        scratch.all_mut().copy_from(row);
        freeze(
            &layout.root,
            initial.row(entry.row as usize, layout.size()),
            &mut scratch.all_mut(),
        );
        scratch.all()
    }
}

fn freeze(node: &Node, initial: Row<'_>, row: &mut RowMut<'_>) {
    let Kind::Struct { fields, .. } = &node.kind else { return };
    for field in fields {
        match field.condition {
            Condition::InitialOrOwner => row.copy_part(initial, field.node.at, field.node.size),
            _ => freeze(&field.node, initial, row),
        }
    }
}
