//! Keeping a predicted actor's [residuals](crate::schema::Residual) in step with its floats.
//!
//! They are ordinary leaves of the shadow, so a record never has a value of one tick and its
//! residual of another. An actor that no client owns directly has none, and pays nothing for them.

use super::diff::NOT_STORED;
use super::table::Table;
use crate::ids::{ActorIndex, RowIndex};
use crate::row::{Mode, Size};
use crate::schema::ActorLayout;
use crate::world::{Owner, World};

impl Table {
    /// Sets the residuals of the fresh row.
    pub(super) fn store_residuals(
        &mut self,
        layout: &ActorLayout,
        world: &World,
        index: ActorIndex,
        row: RowIndex,
    ) {
        let rules = world.rules(index);
        let fresh = &mut self.fresh.all_mut();
        if !matches!(rules.owner, Some(Owner::Client(_))) {
            for residual in &layout.residuals {
                fresh.part(residual.residual.at, residual.residual.size).clear();
            }
            return;
        }

        // An unchanged `Tracked` field stores nothing, so the row has to start with what it last
        // stored. The shadow tells that, unless it is from before this owner and lacks residuals.
        let shadow = self.shadows.row(row.as_usize(), layout.size());
        let possession = layout.input.map(|cells| cells.possession.get(shadow));
        let is_tracking = possession == Some(rules.possession.into());
        self.exact.resize(1, layout.own);
        let exact = &mut self.exact.all_mut();
        exact.bytes.copy_from_slice(shadow.part(Size::ZERO, layout.own).bytes);
        for residual in layout.residuals.iter().filter(|residual| !residual.is_list()) {
            residual.restore(world.schema(), shadow, exact);
        }
        for list in exact.lists.iter_mut() {
            list.len = NOT_STORED;
        }
        world.store(index, exact.reborrow(), Mode { tracking: is_tracking, ..Mode::EXACT });

        for residual in &layout.residuals {
            let lists = residual.value.of(exact.as_row()).lists;
            if lists.iter().all(|list| list.len != NOT_STORED) {
                residual.store(world.schema(), exact, fresh);
            }
        }
    }

    /// Empties the fresh row's lists of residuals, so that they alone never put an actor past a
    /// limit. Its owner then predicts those lists from their rounded values.
    pub(super) fn drop_residual_lists(&mut self, layout: &ActorLayout) {
        for list in &mut self.fresh.lists[layout.own.lists..] {
            list.clear();
        }
    }
}
