//! The shadows and stamps of one actor type, side by side in row order.

use std::ops::Range;

use crate::ids::{RowIndex, Tick};
use crate::row::{Row, Rows};
use crate::schema::ActorLayout;

/// When one leaf of one actor last changed, and the way to its earlier values.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stamp {
    /// [`Tick::ZERO`] for a level actor's leaf that is as it was placed.
    pub(super) tick: Tick,
    /// A number's last entry in the history, or a list's log. Zero is none.
    pub(super) link: u64,
}

impl Stamp {
    /// Whether the leaf is as the level placed it. A client that has not placed the level lacks
    /// that value, so no change can be sent relative to it.
    #[inline]
    pub(super) fn is_as_placed(self) -> bool {
        self.tick == Tick::ZERO
    }
}

#[derive(Debug)]
pub(super) struct Table {
    pub(super) shadows: Rows,
    /// For each row, one for each leaf.
    pub(super) stamps: Vec<Stamp>,
    /// The weight of each list of each shadow, if the type has a `Tracked` field. Checking the
    /// limits then need not walk one that is unchanged.
    pub(super) weights: Vec<usize>,
    /// The rows at spawn, if the type has an `initial_or_owner` field.
    initial: Rows,
    /// Scratch: the actor that is being compared, as the game has it.
    pub(super) fresh: Rows,
    /// Scratch: the same without quantising, if it has residuals.
    pub(super) exact: Rows,
}

/// Where a row's stamps are in [`Table::stamps`].
#[inline(always)]
pub(super) fn stamps_of(layout: &ActorLayout, row: RowIndex) -> Range<usize> {
    let first = row.as_usize() * layout.leaves.len();
    first..first + layout.leaves.len()
}

impl Table {
    pub(super) fn new(layout: &ActorLayout) -> Self {
        Self {
            shadows: Rows::default(),
            stamps: Vec::new(),
            weights: Vec::new(),
            initial: Rows::default(),
            fresh: Rows::single(layout.size()),
            exact: Rows::default(),
        }
    }

    #[inline]
    pub(super) fn shadow(&self, layout: &ActorLayout, row: RowIndex) -> Row<'_> {
        self.shadows.row(row.as_usize(), layout.size())
    }

    #[inline]
    pub(super) fn initial(&self, layout: &ActorLayout, row: RowIndex) -> Row<'_> {
        self.initial.row(row.as_usize(), layout.size())
    }

    #[inline]
    pub(super) fn stamps(&self, layout: &ActorLayout, row: RowIndex) -> &[Stamp] {
        &self.stamps[stamps_of(layout, row)]
    }

    #[inline]
    pub(super) fn stamps_mut(&mut self, layout: &ActorLayout, row: RowIndex) -> &mut [Stamp] {
        &mut self.stamps[stamps_of(layout, row)]
    }

    /// A shadow and its stamps, if the table has grown to this row.
    #[inline(always)]
    pub(super) fn get(&self, layout: &ActorLayout, row: RowIndex) -> Option<(Row<'_>, &[Stamp])> {
        let stamps = self.stamps.get(stamps_of(layout, row))?;
        (row.as_usize() < self.shadows.len).then(|| (self.shadow(layout, row), stamps))
    }

    /// Makes an actor's first shadow, from what the level placed or else from the fresh row.
    /// Every leaf counts as changed at `born`.
    pub(super) fn begin(
        &mut self,
        layout: &ActorLayout,
        row: RowIndex,
        placed: Option<Row<'_>>,
        born: Tick,
    ) {
        let source = placed.unwrap_or(self.fresh.all());
        self.shadows.row_mut(row.as_usize(), layout.size()).copy_from(source);
        if !layout.tracked.is_empty() {
            self.weights.resize(self.shadows.lists.len(), 0);
            let first = row.as_usize() * layout.size().lists;
            for (weight, list) in self.weights[first..].iter_mut().zip(source.lists) {
                *weight = list.weight();
            }
        }
        if layout.has_initial_or_owner {
            self.initial.ensure_row(row.as_usize(), layout.size()).copy_from(source);
        }
        let stamps = stamps_of(layout, row);
        if self.stamps.len() < stamps.end {
            self.stamps.resize(stamps.end, Stamp::default());
        }
        self.stamps[stamps].fill(Stamp { tick: born, link: 0 });
    }

    /// Zeroes a row for its next actor, and frees its lists.
    pub(super) fn clear(&mut self, layout: &ActorLayout, row: RowIndex) {
        for rows in [&mut self.shadows, &mut self.initial] {
            if row.as_usize() < rows.len {
                let row = rows.row_mut(row.as_usize(), layout.size());
                row.bytes.fill(0);
                row.lists.fill_with(Rows::default);
            }
        }
    }
}
