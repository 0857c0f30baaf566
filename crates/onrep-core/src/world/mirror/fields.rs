//! Finding which fields of one actor differ from the mirror's copy of it.

use std::ops::Range;
use std::sync::Arc;

use super::Fields;
use crate::ids::ActorIndex;
use crate::row::{Mode, Rows};
use crate::schema::{ActorLayout, LeafKind};
use crate::world::World;

/// Every `#[rep]` field, unquantised. A `Tracked` one that has the row's version is left out.
const MODE: Mode = Mode { tracking: true, ..Mode::SAVE };

/// The length of a list that was left out.
const NOT_STORED: usize = usize::MAX;

/// What differs.
pub(super) struct Differences {
    pub(super) fields: Fields,
    /// Smoothing has changed a field, which is not among those.
    pub(super) is_drawn_anew: bool,
    /// Its `position` field differs, by either cause.
    pub(super) has_new_place: bool,
}

/// The copies of the actors of one type.
pub(super) struct Copies {
    paths: Arc<[String]>,
    /// The leaves of each path.
    leaves: Vec<Range<usize>>,
    position_leaves: Range<usize>,
    /// By the row index of the actor.
    rows: Rows,
    fresh: Rows,
}

impl Copies {
    pub(super) fn new(layout: &ActorLayout) -> Self {
        let mut properties = layout.properties();
        properties.retain(|it| !it.holders.first().unwrap_or(&it.field).is_internal());
        let position = layout.root.children().iter().find(|field| field.is_position);
        Self {
            leaves: properties.iter().map(|it| it.field.node.leaves.clone()).collect(),
            paths: properties.into_iter().map(|it| it.path).collect(),
            position_leaves: position.map_or(0..0, |field| field.node.leaves.clone()),
            rows: Rows::default(),
            fresh: Rows::single(layout.size()),
        }
    }

    pub(super) fn add(&mut self, world: &World, index: ActorIndex) {
        let size = world.type_of(index).layout.size();
        let mut copy = self.rows.ensure_row(world.entry(index).row.as_usize(), size);
        copy.clear();
        world.store(index, copy, MODE);
    }

    /// Frees the memory of a copy's lists.
    pub(super) fn remove(&mut self, layout: &ActorLayout, row: usize) {
        self.rows.row_mut(row, layout.size()).lists.fill_with(Rows::default);
    }

    /// Brings an actor's copy up to date. If it `was_drawn`, its interpolated leaves are put down to that.
    pub(super) fn update(
        &mut self,
        world: &World,
        index: ActorIndex,
        was_drawn: bool,
    ) -> Differences {
        let layout = &world.type_of(index).layout;
        let mut copy = self.rows.row_mut(world.entry(index).row.as_usize(), layout.size());
        self.fresh.bytes.copy_from_slice(copy.bytes);
        for field in layout.tracked.iter().filter(|field| was_drawn && field.has_interpolated) {
            // Drawing gives it no new version.
            field.set_version(&mut self.fresh.all_mut(), 0);
        }
        for list in &mut self.fresh.lists {
            list.len = NOT_STORED;
        }
        world.store(index, self.fresh.all_mut(), MODE);

        let fields = Fields { paths: self.paths.clone(), positions: Default::default() };
        let mut found = Differences { fields, is_drawn_anew: false, has_new_place: false };
        for (position, leaves) in (0..).zip(&self.leaves) {
            let mut has_changed = false;
            for at in leaves.clone() {
                let leaf = &layout.leaves[at];
                let is_left_out = matches!(leaf.kind, LeafKind::List(list, _) if self.fresh.lists[list].len == NOT_STORED);
                if is_left_out || leaf.of(self.fresh.all()) == leaf.of(copy.as_row()) {
                    continue;
                }
                leaf.copy(self.fresh.all(), &mut copy);
                found.has_new_place |= self.position_leaves.contains(&at);
                if was_drawn && leaf.interpolated {
                    found.is_drawn_anew = true;
                } else {
                    has_changed = true;
                }
            }
            if has_changed {
                found.fields.positions.push(position);
            }
        }
        // For the versions.
        copy.bytes.copy_from_slice(&self.fresh.bytes);
        found
    }
}
