//! What an update changed in a row, for assigning only those fields and running their
//! notifications.
//!
//! A row is updated in place. Its old bytes are cheap to copy, so [`Changes::begin`] copies them
//! all. A list may be large, so it is copied only when the writer is about to replace it, and of one
//! that is edited only the [`Edits`] are kept:
//!
//! ```text
//!                         row                     old                   changed
//! begin(row)              hp 9, "Al", [1, 2]      hp 9, ?, ?
//! keep_list(1, list)                              hp 9, ?, [1, 2]
//! (the update is read)    hp 7, "Al", [1]
//! end(row)                                                              hp and list 1
//! ```
//!
//! A `?` is left over from some other row. [`Update::old_row`] fills those in when it has to.

use std::sync::OnceLock;

use parking_lot::Mutex;

use super::draft::Draft;
use super::update::Restored;
use super::{Edits, Row, Rows, Size, Update};

/// What an update did to a list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ListState {
    #[default]
    Same,
    /// Nothing, but it counts as changed.
    Marked,
    /// [`Changes::old`] has its old value.
    Replaced,
    /// [`ListChange::edits`] lead from its old value.
    Edited,
}

/// The part of an update that concerns one list.
#[derive(Debug, Default)]
pub(crate) struct ListChange {
    pub(crate) state: ListState,
    /// The game's copy is known to equal the old value, so edits apply to it too.
    pub(crate) is_intact: bool,
    /// They mean something only while the state is `Edited`.
    pub(super) edits: Option<Box<Edits>>,
    /// The old values of the parts that start at this list, once they have been asked for.
    pub(super) restored: OnceLock<Box<Restored>>,
}

impl ListChange {
    /// Whether it holds anything of the last update.
    #[inline]
    fn is_used(&self) -> bool {
        self.is_changed() || self.edits.is_some() || self.restored.get().is_some()
    }

    #[inline]
    pub(crate) fn is_changed(&self) -> bool {
        self.state != ListState::Same
    }

    pub(crate) fn edits(&self) -> Option<&Edits> {
        self.edits.as_deref().filter(|_| self.state == ListState::Edited)
    }
}

/// An element of one of a row's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Element {
    pub(crate) list: usize,
    pub(crate) index: usize,
}

/// What an update changed in a row, and what was there before.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    /// The row before the update. Of its lists, only the replaced ones are valid.
    pub(crate) old: Rows,
    /// Not zero for each changed byte.
    pub(crate) bytes: Vec<u8>,
    /// One for each list. Before `end`, a list counts as replaced once it is copied to `old`.
    pub(crate) lists: Vec<ListChange>,
    /// The offsets of collections that the game had edited on its replica. They are found while
    /// assigning, when `Changes` is shared, hence the mutex.
    pub(crate) edited: Mutex<Vec<Size>>,
    /// The elements of marked lists in which a reference has come to resolve, in rising order.
    pub(crate) resolved: Vec<Element>,
    /// Kept so that editing a list allocates nothing.
    #[expect(clippy::vec_box, reason = "the boxes are what is reused")]
    spare_edits: Vec<Box<Edits>>,
}

/// Sets `out` to `new ^ old`. All three have one length.
///
/// Rows are too short for the compiler's own vector loop, so this goes by words. The last word overlaps
/// the one before, which spares a loop over the bytes that are left.
#[inline(always)]
fn xor(new: &[u8], old: &[u8], out: &mut [u8]) {
    const WORD: usize = size_of::<u64>();
    let Some(last) = new.len().checked_sub(WORD) else {
        for (changed, (new, old)) in out.iter_mut().zip(new.iter().zip(old)) {
            *changed = new ^ old;
        }
        return;
    };
    let mut xor_word = |at: usize| {
        let word =
            |bytes: &[u8]| u64::from_ne_bytes(std::array::from_fn(|i| bytes[at..][..WORD][i]));
        out[at..][..WORD].copy_from_slice(&(word(new) ^ word(old)).to_ne_bytes());
    };
    (0..last).step_by(WORD).for_each(&mut xor_word);
    xor_word(last);
}

impl Changes {
    /// Starts on a row that is about to change.
    #[inline]
    pub(crate) fn begin(&mut self, row: Row<'_>) {
        self.old.bytes.clear();
        self.old.bytes.extend_from_slice(row.bytes);
        self.resolved.clear();
        // Most updates follow one of the same type that changed no list.
        if self.lists.len() != row.lists.len() || self.lists.iter().any(ListChange::is_used) {
            self.begin_lists(row.lists.len());
        }
        for list in &mut self.lists {
            list.is_intact = false;
        }
        self.edited.get_mut().clear();
    }

    fn begin_lists(&mut self, count: usize) {
        if self.old.lists.len() < count {
            self.old.lists.resize_with(count, Rows::default);
        }
        for list in &mut self.lists {
            list.state = ListState::Same;
            list.restored.take();
            if let Some(edits) = list.edits.take() {
                self.spare_edits.push(edits);
            }
        }
        self.lists.resize_with(count, ListChange::default);
    }

    /// Remembers a list that is about to be overwritten.
    pub(crate) fn keep_list(&mut self, index: usize, list: &Rows) {
        let change = &mut self.lists[index];
        // After a first change, the list is not the old one.
        match change.edits() {
            Some(edits) => self.old.lists[index] = edits.undo(list),
            None if change.state == ListState::Replaced => {}
            None => self.old.lists[index].clone_from(list),
        }
        change.state = ListState::Replaced;
    }

    /// Remembers the lists of the part of `size` at the offset `at`.
    pub(crate) fn keep_lists(&mut self, row: Row<'_>, at: Size, size: Size) {
        for index in at.list_range(size) {
            self.keep_list(index, &row.lists[index]);
        }
    }

    /// Makes the edits that `draft` holds to a list. Gives how much its weight grew.
    pub(crate) fn edit_list(&mut self, index: usize, list: &mut Rows, draft: &mut Draft) -> isize {
        if self.lists[index].is_changed() {
            // These edits do not start from the old value.
            self.keep_list(index, list);
        }
        let change = &mut self.lists[index];
        let edits = change.edits.get_or_insert_with(|| self.spare_edits.pop().unwrap_or_default());
        let has_changed = edits.commit(draft, list);
        let growth = edits.growth;
        if has_changed && !change.is_changed() {
            change.state = ListState::Edited;
        }
        growth
    }

    /// Works out what differs now that the row has changed.
    #[inline(always)]
    pub(crate) fn end(&mut self, row: Row<'_>) {
        debug_assert_eq!(row.bytes.len(), self.old.bytes.len(), "`begin` saw another type of row");
        self.bytes.resize(row.bytes.len(), 0);
        xor(row.bytes, &self.old.bytes, &mut self.bytes);
        for (index, list) in self.lists.iter_mut().enumerate() {
            // A list may have been overwritten with the value that it had.
            if list.state == ListState::Replaced && row.lists[index] == self.old.lists[index] {
                list.state = ListState::Same;
            }
        }
    }

    /// Compares two whole rows.
    pub(crate) fn compare(&mut self, old: Row<'_>, new: Row<'_>) {
        self.begin(old);
        for (index, (old, new)) in old.lists.iter().zip(new.lists).enumerate() {
            if old != new {
                self.keep_list(index, old);
            }
        }
        self.end(new);
    }

    /// Counts these parts of a row, each an offset and a size, as changed although their old and
    /// new values are equal. That makes `assign` write them and `notify` report them.
    pub(crate) fn mark(&mut self, row: Row<'_>, parts: impl Iterator<Item = (Size, Size)>) {
        self.begin(row);
        self.end(row);
        for (at, size) in parts {
            self.bytes[at.byte_range(size)].fill(1);
            for list in &mut self.lists[at.list_range(size)] {
                list.state = ListState::Marked;
            }
        }
    }

    #[inline]
    pub(crate) fn any_list_changed(&self) -> bool {
        self.lists.iter().any(ListChange::is_changed)
    }

    /// How much the weight of one list grew, now that it is `new`.
    pub(crate) fn growth(&self, index: usize, new: &Rows) -> isize {
        let change = &self.lists[index];
        if change.state == ListState::Replaced {
            return new.weight() as isize - self.old.lists[index].weight() as isize;
        }
        change.edits().map_or(0, |edits| edits.growth)
    }

    /// The update that led to the row `new`.
    #[inline]
    pub(crate) fn update<'a>(&'a self, new: Row<'a>) -> Update<'a> {
        Update::new(self, Size::ZERO, new)
    }
}

#[cfg(test)]
mod tests {
    use super::{Changes, Rows, Size, Update};

    const HEALTH: Size = Size::bytes(1);

    /// A row of one byte and two lists.
    fn player(health: u8, name: &[u8], items: &[u8]) -> Rows {
        let list = |bytes: &[u8]| Rows { len: bytes.len(), bytes: bytes.into(), lists: vec![] };
        Rows { len: 1, bytes: vec![health], lists: vec![list(name), list(items)] }
    }

    fn changed_fields(update: Update<'_>) -> [bool; 3] {
        let health = update.part(Size::ZERO, HEALTH);
        let name = update.part(HEALTH, Size::LIST);
        let items = update.part(HEALTH.plus(Size::LIST), Size::LIST);
        [health, name, items].map(Update::is_changed)
    }

    #[test]
    fn an_update_in_place_keeps_the_value_from_before_its_first_write() {
        let mut row = player(9, b"Al", &[1, 2]);
        let mut changes = Changes::default();
        changes.begin(row.all());
        row.bytes[0] = 7;
        for items in [&[5, 5, 5][..], &[1]] {
            changes.keep_list(1, &row.lists[1]);
            row.lists[1].set_bytes(items);
        }
        changes.end(row.all());

        let update = changes.update(row.all());
        assert_eq!(changed_fields(update), [true, false, true]);
        assert_eq!(update.old_row(), player(9, b"Al", &[1, 2]).all());
    }

    #[test]
    fn a_list_that_is_written_with_its_own_value_has_not_changed() {
        let row = player(9, b"Al", &[1]);
        let mut changes = Changes::default();
        changes.begin(row.all());
        changes.keep_list(0, &row.lists[0]);
        changes.end(row.all());
        assert!(!changes.update(row.all()).is_changed());
    }

    #[test]
    fn nothing_carries_over_from_the_row_before() {
        let mut changes = Changes::default();
        changes.compare(player(1, b"a", &[1]).all(), player(2, b"b", &[2]).all());
        let renamed = player(9, b"Bo", &[]);
        changes.compare(player(9, b"Al", &[]).all(), renamed.all());
        assert_eq!(changed_fields(changes.update(renamed.all())), [false, true, false]);
    }

    #[test]
    fn a_marked_part_counts_as_changed() {
        let row = player(9, b"Al", &[1]);
        let mut changes = Changes::default();
        changes.mark(row.all(), [(Size::ZERO, HEALTH.plus(Size::LIST))].into_iter());
        assert_eq!(changed_fields(changes.update(row.all())), [true, true, false]);
    }
}
