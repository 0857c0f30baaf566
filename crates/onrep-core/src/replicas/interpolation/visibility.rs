//! Which of an actor's fields a client may see.
//!
//! A field that it may not see holds its default, which is no place that the field has ever been.
//! So when the right is given or taken, the field is not drawn between the two: it jumps at once,
//! while the actor's other fields keep moving. With `with_motion`, a `when` makes it jump as its
//! state is drawn.

use crate::row::Row;
use crate::schema::{ActorLayout, Leaf, View};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Visibility {
    view: View,
    /// The field [`ActorLayout::shown`].
    shown: u64,
}

impl Visibility {
    pub(super) fn of(layout: &ActorLayout, view: View, row: Row<'_>) -> Self {
        Self { view, shown: layout.shown.map_or(0, |cell| cell.get(row)) }
    }

    /// The interpolated leaves that were revealed or withdrawn since `before`.
    pub(super) fn changed_since(self, before: Self, layout: &ActorLayout) -> Vec<Leaf> {
        let by_view = layout.leaves.iter();
        let by_view = by_view.filter(|leaf| self.view.follows(leaf) != before.view.follows(leaf));
        let by_switch = layout.switched_leaves(self.shown ^ before.shown);
        by_view.filter(|leaf| leaf.interpolated).chain(by_switch).copied().collect()
    }

    pub(super) fn has_same_view(self, other: Self) -> bool {
        self.view == other.view
    }
}
