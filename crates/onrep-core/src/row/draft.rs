//! Gathering any number of patches to a list, before the list is touched.
//!
//! An insertion moves all that follows it, and a client that catches up has hundreds of patches to
//! apply at once. So they are applied to a *draft*, which describes the new list as runs of the old
//! one's rows and of its own. [`Edits::commit`](super::Edits::commit) then moves each row once.
//!
//! ```text
//!                      runs                                           own rows
//! a b c d e            old 0..5
//! insert X after b     old 0..2, own 0, old 2..5                      X
//! d becomes D          old 0..2, own 0, old 2, own 1 for 3, old 4     X D
//! remove a             old 1, own 0, old 2, own 1 for 3, old 4        X D
//! ```
//!
//! Only the bytes of a changed row are copied. Each list inside it gets a draft of its own.

use super::{Row, RowMut, Rows, Size};

/// Consecutive rows of the new list. Kept rows have `old`, inserted ones `own`, and changed ones both.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    /// Where they start in the old list.
    pub(super) old: Option<usize>,
    /// Where they start among the draft's own rows.
    pub(super) own: Option<usize>,
    pub(crate) len: usize,
}

impl Run {
    fn after(self, rows: usize) -> Self {
        let forward = |start: usize| start + rows;
        Self { old: self.old.map(forward), own: self.own.map(forward), len: self.len - rows }
    }
}

/// A list inside one of the draft's own rows.
#[derive(Debug, Default)]
pub(super) struct InnerList {
    /// It starts from the list in that row. Otherwise it starts from the one in the old row.
    pub(super) is_own: bool,
    pub(super) draft: Option<Box<Draft>>,
}

/// A list as it will be. Each patch is one *pass* over it, from its first row to its last.
#[derive(Debug, Default)]
pub(crate) struct Draft {
    /// The size of a row.
    pub(super) size: Size,
    /// The runs that this pass has been through, and so between passes all of them.
    pub(super) runs: Vec<Run>,
    /// The runs that it has yet to reach, the last first.
    ahead: Vec<Run>,
    pub(super) own: Rows,
    /// One for each list of `own`.
    pub(super) inner: Vec<InnerList>,
    len: usize,
    pub(super) passes: usize,
    /// Scratch: where rows are put for [`insert_incoming`](Self::insert_incoming).
    pub(crate) incoming: Rows,
}

/// A row of a draft, to change.
pub(crate) struct DraftRow<'a> {
    /// Its bytes can be written at will, and its lists after [`replace_lists`](Self::replace_lists).
    pub(crate) row: RowMut<'a>,
    inner: &'a mut [InnerList],
    /// Empty for a row that was inserted.
    old_lists: &'a [Rows],
}

impl Draft {
    /// Starts as `old`, whose rows have this size.
    pub(crate) fn begin(&mut self, old: &Rows, size: Size) {
        self.size = size;
        self.runs.clear();
        self.ahead.clear();
        self.own.clear();
        self.inner.clear();
        self.len = old.len;
        self.passes = 0;
        if old.len > 0 {
            self.runs.push(Run { old: Some(0), own: None, len: old.len });
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn has_passes(&self) -> bool {
        self.passes > 0
    }

    /// Goes back to the first row. Gives the number of runs, which is what a pass costs.
    pub(crate) fn begin_pass(&mut self) -> usize {
        self.passes += 1;
        self.ahead.extend(self.runs.drain(..).rev());
        self.ahead.len()
    }

    /// Keeps the rest.
    pub(crate) fn end_pass(&mut self) {
        self.runs.extend(self.ahead.drain(..).rev());
    }

    /// Takes out the next run, or its first `most` rows. `None` at the end of the list.
    fn take(&mut self, most: usize) -> Option<Run> {
        let next = self.ahead.pop()?;
        if next.len <= most {
            return Some(next);
        }
        self.ahead.push(next.after(most));
        Some(Run { len: most, ..next })
    }

    /// Passes over rows. `None` if there are not that many.
    pub(crate) fn keep(&mut self, mut count: usize) -> Option<()> {
        while count > 0 {
            let run = self.take(count)?;
            count -= run.len;
            self.runs.push(run);
        }
        Some(())
    }

    /// Removes rows. `None` if there are not that many.
    pub(crate) fn remove(&mut self, mut count: usize) -> Option<()> {
        while count > 0 {
            let run = self.take(count)?;
            count -= run.len;
            self.len -= run.len;
        }
        Some(())
    }

    /// Inserts the rows of `incoming`, and leaves that empty.
    pub(crate) fn insert_incoming(&mut self) {
        let count = self.incoming.len;
        self.runs.push(Run { old: None, own: Some(self.own.len), len: count });
        self.len += count;
        self.own.take_from(&mut self.incoming, 0..count, self.size);
        self.incoming.clear();
        self.inner.resize_with(self.own.lists.len(), || InnerList { is_own: true, draft: None });
    }

    /// Passes over at least one row and at most `most`, and gives them for [`row`](Self::row).
    pub(crate) fn change(&mut self, old: &Rows, most: usize) -> Option<Run> {
        let mut run = self.take(most)?;
        if let (Some(start), None) = (run.old, run.own) {
            run.own = Some(self.own.len);
            let bytes = old.span(start..start + run.len, self.size).bytes;
            self.own.push(Row { bytes, lists: &[] }, run.len);
            self.own.resize(self.own.len, self.size);
            self.inner.resize_with(self.own.lists.len(), InnerList::default);
        }
        self.runs.push(run);
        Some(run)
    }

    /// One row of a run that [`change`](Self::change) gave.
    #[inline]
    pub(crate) fn row<'a>(&'a mut self, old: &'a Rows, run: Run, offset: usize) -> DraftRow<'a> {
        let size = self.size;
        let own = run.own.expect("`change` makes its rows the draft's own") + offset;
        DraftRow {
            row: self.own.row_mut(own, size),
            inner: &mut self.inner[size.times(own).list_range(size)],
            old_lists: run.old.map_or(&[], |start| old.row(start + offset, size).lists),
        }
    }

    /// Frees the memory of an unusually large draft, once it is committed.
    pub(crate) fn trim(&mut self) {
        const KEPT_BYTES: usize = 64 << 10;
        let runs = self.runs.len() * size_of::<Run>();
        if runs + self.own.len * self.size.weight() > KEPT_BYTES {
            *self = Self::default();
        }
    }
}

impl DraftRow<'_> {
    /// Says that the lists of a part are about to be overwritten in `row`.
    pub(crate) fn replace_lists(&mut self, at: Size, size: Size) {
        self.inner[at.list_range(size)].fill_with(|| InnerList { is_own: true, draft: None });
    }

    /// The draft of a list in this row, and the list that it started from. `size` is that of the
    /// list's rows.
    pub(crate) fn list(&mut self, index: usize, size: Size) -> (&mut Draft, &Rows) {
        let inner = &mut self.inner[index];
        let old = if inner.is_own { &self.row.lists[index] } else { &self.old_lists[index] };
        let draft = inner.draft.get_or_insert_with(|| {
            let mut draft = Box::<Draft>::default();
            draft.begin(old, size);
            draft
        });
        (draft, old)
    }
}
