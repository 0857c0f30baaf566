//! How an actor stands against its shadow, for explanations. It writes nothing.

use std::ops::Range;

use super::{Shadows, Status};
use crate::schema::ActorLayout;
use crate::world::Entry;

impl Status {
    /// Whether the actor has ever been found fit to send.
    pub(crate) fn is_shadowed(&self) -> bool {
        self.shadowed
    }

    /// Whether its frequency has put off a diff.
    pub(crate) fn is_deferred(&self) -> bool {
        self.waiting
    }
}

impl Shadows {
    /// Whether an actor index was in use by the last tick.
    pub(crate) fn covers(&self, index: u32) -> bool {
        (index as usize) < self.statuses.len()
    }

    /// The last tick at which any of these leaves of a replicating actor changed.
    pub(crate) fn changed_at(
        &self,
        layout: &ActorLayout,
        entry: Entry,
        leaves: Range<usize>,
    ) -> u64 {
        let stamps = &self.tables[usize::from(entry.kind)].stamps;
        let stamps = &stamps[entry.row as usize * layout.leaves.len()..][leaves];
        stamps.iter().map(|stamp| stamp.tick).max().unwrap_or(0)
    }
}
