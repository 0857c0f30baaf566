//! The edits that one update made to a list, with enough of what was there to undo them.
//!
//! They let the game's collection, the weights and the references follow at the cost of the edits.
//! They are net of all the update's patches: a row that changed and changed back is not named. Where
//! rows are both removed and inserted between two that stay, the removal comes first.

mod shift;

use std::ops::Range;

use super::align::{Op, Step};
use super::changes::ListChange;
use super::draft::{Draft, InnerList};
use super::{Changes, ListState, Row, Rows, Size, Update};

/// What turned a list into its new value.
#[derive(Debug, Default)]
pub(crate) struct Edits {
    /// The size of a row.
    size: Size,
    old_len: usize,
    steps: Vec<EditStep>,
    /// Has one row for each that was removed or changed, in order.
    rows: Changes,
    /// How much the list's weight grew.
    pub(super) growth: isize,
}

/// A step, and where its old rows are kept.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EditStep {
    pub(crate) step: Step,
    kept_at: usize,
}

impl Edits {
    pub(crate) fn steps(&self) -> &[EditStep] {
        &self.steps
    }

    pub(crate) fn old_len(&self) -> usize {
        self.old_len
    }

    /// One of the rows that a step removed.
    pub(crate) fn removed(&self, step: EditStep, offset: usize) -> Row<'_> {
        debug_assert_eq!(step.step.op, Op::Remove);
        self.rows.old.row(step.kept_at + offset, self.size)
    }

    /// The update of one of the rows that a step changed. `list` is the new list.
    pub(crate) fn changed<'a>(
        &'a self,
        list: &'a Rows,
        step: EditStep,
        offset: usize,
    ) -> Update<'a> {
        debug_assert_eq!(step.step.op, Op::Change);
        let origin = self.size.times(step.kept_at + offset);
        // Edits are applied only to a collection that is intact, as its elements then are.
        Update::new(&self.rows, origin, list.row(step.step.new + offset, self.size)).known_intact()
    }

    /// The old list, given the new one.
    pub(crate) fn undo(&self, new: &Rows) -> Rows {
        let mut old = Rows::default();
        old.bytes.reserve_exact(self.old_len * self.size.bytes);
        let mut new_at = 0;
        for &edit in &self.steps {
            let step = edit.step;
            old.push(new.span(new_at..step.new, self.size), step.new - new_at);
            new_at = step.new_end();
            for offset in 0..step.old_end() - step.old {
                if step.op == Op::Remove {
                    old.push(self.removed(edit, offset), 1);
                } else {
                    old.push(self.changed(new, edit, offset).old_row(), 1);
                }
            }
        }
        old.push(new.span(new_at..new.len, self.size), new.len - new_at);
        old
    }

    /// Makes `list` what its `draft` says, and becomes the edits that did so. False if the list is
    /// as it was.
    pub(super) fn commit(&mut self, draft: &mut Draft, list: &mut Rows) -> bool {
        self.begin(draft.size, list.len);
        let mut old_at = 0;
        let mut new_at = 0;
        let mut follows_old_row = true;
        for position in 0..draft.runs.len() {
            let run = draft.runs[position];
            if follows_old_row {
                let next_old = draft.runs[position..].iter().find_map(|run| run.old);
                let next_old = next_old.unwrap_or(list.len);
                self.remove(list, old_at..next_old, new_at);
                old_at = next_old;
            }
            follows_old_row = run.old.is_some();
            match (run.old, run.own) {
                (Some(old), Some(own)) => {
                    for offset in 0..run.len {
                        self.change(draft, own + offset, list, old + offset, new_at + offset);
                    }
                }
                (None, Some(own)) => {
                    self.growth += finish_inserted(draft, own..own + run.len) as isize;
                    self.push(Step { op: Op::Insert, old: old_at, new: new_at, count: run.len });
                }
                (_, None) => {}
            }
            old_at += if follows_old_row { run.len } else { 0 };
            new_at += run.len;
        }
        self.remove(list, old_at..list.len, new_at);
        if self.moves_rows() {
            shift::rearrange(list, draft);
        }
        // A sender makes a patch only for a list that changed, but several can cancel out.
        !self.steps.is_empty() && (draft.passes == 1 || self.differs_from_old(list))
    }

    /// Whether any row was inserted or removed.
    pub(crate) fn moves_rows(&self) -> bool {
        self.steps.iter().any(|edit| edit.step.op != Op::Change)
    }

    fn begin(&mut self, size: Size, old_len: usize) {
        self.size = size;
        self.old_len = old_len;
        self.growth = 0;
        self.steps.clear();
        self.rows.old.clear();
        self.rows.bytes.clear();
        self.rows.lists.clear();
        self.rows.edited.get_mut().clear();
    }

    /// Adds a step whose old rows have just been kept, or lengthens the last one.
    fn push(&mut self, step: Step) {
        if let Some(EditStep { step: last, .. }) = self.steps.last_mut()
            && last.op == step.op
            && last.old_end() == step.old
        {
            last.count += step.count;
            return;
        }
        let kept_at = self.rows.old.len - (step.old_end() - step.old);
        self.steps.push(EditStep { step, kept_at });
    }

    /// Keeps some rows that are about to go. Their lists are moved, not copied.
    fn remove(&mut self, list: &mut Rows, rows: Range<usize>, new: usize) {
        if rows.is_empty() {
            return;
        }
        self.growth -= list.weight_of(rows.clone(), self.size) as isize;
        self.rows.old.take_from(list, rows.clone(), self.size);
        self.rows.bytes.resize(self.rows.old.bytes.len(), 0);
        self.rows.lists.resize_with(self.rows.old.lists.len(), ListChange::default);
        self.push(Step { op: Op::Remove, old: rows.start, new, count: rows.len() });
    }

    /// Overwrites the row `old` of the list, which has yet to move, with the draft's row `own`.
    fn change(&mut self, draft: &mut Draft, own: usize, list: &mut Rows, old: usize, new: usize) {
        let size = self.size;
        let row = list.row_mut(old, size);
        let source = draft.own.row_mut(own, size);
        let kept_before = self.rows.old.len;

        let mut has_changed = row.bytes != source.bytes;
        self.rows.old.push(Row { bytes: row.bytes, lists: &[] }, 1);
        self.rows.bytes.extend(row.bytes.iter().zip(&*source.bytes).map(|(old, new)| old ^ new));
        row.bytes.copy_from_slice(source.bytes);

        let inner = &mut draft.inner[size.times(own).list_range(size)];
        for (index, list) in row.lists.iter_mut().enumerate() {
            has_changed |= self.change_inner(&mut inner[index], &mut source.lists[index], list);
        }
        if has_changed {
            self.push(Step { op: Op::Change, old, new, count: 1 });
        } else {
            self.rows.old.resize(kept_before, size);
            self.rows.bytes.truncate(self.rows.old.bytes.len());
            self.rows.lists.truncate(self.rows.old.lists.len());
        }
    }

    /// Brings one `list` of a changed row up to date. `own` is its place in the draft's row.
    fn change_inner(&mut self, inner: &mut InnerList, own: &mut Rows, list: &mut Rows) -> bool {
        let mut change = ListChange::default();
        let mut replaced = Rows::default();
        if inner.is_own {
            finish_own(inner, own);
            if own != list {
                change.state = ListState::Replaced;
                replaced = std::mem::replace(list, std::mem::take(own));
            }
        } else if let Some(draft) = &mut inner.draft {
            let mut edits = Box::<Self>::default();
            if edits.commit(draft, list) {
                change.state = ListState::Edited;
                change.edits = Some(edits);
            }
        }
        let has_changed = change.is_changed();
        self.rows.old.lists.push(replaced);
        self.rows.lists.push(change);
        self.growth += self.rows.growth(self.rows.lists.len() - 1, list);
        has_changed
    }

    /// Whether the steps, of which there are some, add up to a change.
    fn differs_from_old(&self, new: &Rows) -> bool {
        if new.len != self.old_len {
            return true;
        }
        // The first row that a step names nearly always tells.
        let first = self.steps[0];
        let Step { op, old, new: at, count } = first.step;
        let was_there = match op {
            Op::Change => return true,
            Op::Remove => Some(self.removed(first, 0)),
            Op::Insert => {
                let is_kept = self.steps.get(1).is_some_and(|next| next.step.old > old);
                is_kept.then(|| new.row(at + count, self.size))
            }
        };
        was_there.is_some_and(|row| row != new.row(at, self.size)) || self.undo(new) != *new
    }
}

/// Applies to a list of the draft's own the patches that followed it. Nothing has seen it without
/// them, so no edits are kept.
fn finish_own(inner: &mut InnerList, list: &mut Rows) {
    if let Some(draft) = &mut inner.draft {
        Edits::default().commit(draft, list);
    }
}

/// Finishes the lists of some inserted rows, and gives the rows' weight.
fn finish_inserted(draft: &mut Draft, rows: Range<usize>) -> usize {
    for index in draft.size.times(rows.start).list_range(draft.size.times(rows.len())) {
        finish_own(&mut draft.inner[index], &mut draft.own.lists[index]);
    }
    draft.own.weight_of(rows, draft.size)
}
