//! What an update changed in a row, for assigning only those fields and running their
//! notifications.
//!
//! A row is updated in place. Its old bytes are cheap to copy, so [`Changes::begin`] copies them
//! all. A list may be large, so it is copied only when the writer is about to change it:
//!
//! ```text
//!                         row                     old                   changed
//! begin(row)              hp 9, "Al", [1, 2]      hp 9, ?, ?
//! keep_list(1, list)                              hp 9, ?, [1, 2]
//! (the update is read)    hp 7, "Al", [1]
//! end(row)                                                              hp and list 1
//! ```
//!
//! A `?` is left over from some other row. A notification that reads the old value of a whole
//! struct needs [`Changes::complete_old`] to fill those in first.

use parking_lot::Mutex;

use super::{Row, Rows, Size};
use crate::ids::ActorId;

/// What an update changed in a row, and what was there before.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    /// The row before the update. Of its lists, only the changed ones are valid.
    pub(crate) old: Rows,
    /// Not zero for each changed byte.
    pub(crate) bytes: Vec<u8>,
    /// Whether each list changed. Before `end`, whether it has been copied to `old`.
    pub(crate) lists: Vec<bool>,
    /// The offsets of collections that the game had edited on its replica. They are found while
    /// assigning, when `Changes` is shared, hence the mutex.
    pub(crate) edited: Mutex<Vec<Size>>,
    /// Set when nothing changed but references to this actor now resolve.
    pub(crate) resolved: Option<ActorId>,
}

impl Changes {
    /// Starts on a row that is about to change.
    #[inline]
    pub(crate) fn begin(&mut self, row: Row<'_>) {
        self.old.bytes.clear();
        self.old.bytes.extend_from_slice(row.bytes);
        if self.old.lists.len() < row.lists.len() {
            self.old.lists.resize_with(row.lists.len(), Rows::default);
        }
        self.lists.clear();
        self.lists.resize(row.lists.len(), false);
        self.edited.get_mut().clear();
        self.resolved = None;
    }

    /// Remembers a list that is about to change.
    pub(crate) fn keep_list(&mut self, index: usize, list: &Rows) {
        // After a first change, the list is not the old one.
        if !self.lists[index] {
            self.lists[index] = true;
            self.old.lists[index].clone_from(list);
        }
    }

    /// Remembers the lists of the part of `size` at the offset `at`.
    pub(crate) fn keep_lists(&mut self, row: Row<'_>, at: Size, size: Size) {
        for index in at.list_range(size) {
            self.keep_list(index, &row.lists[index]);
        }
    }

    /// Works out what differs now that the row has changed.
    #[inline(always)]
    pub(crate) fn end(&mut self, row: Row<'_>) {
        debug_assert_eq!(row.bytes.len(), self.old.bytes.len(), "`begin` saw another type of row");
        self.bytes.clear();
        self.bytes.extend(row.bytes.iter().zip(&self.old.bytes).map(|(new, old)| new ^ old));
        for (index, is_changed) in self.lists.iter_mut().enumerate() {
            // A list may have been overwritten with the value that it had.
            if *is_changed && row.lists[index] == self.old.lists[index] {
                *is_changed = false;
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
            self.keep_lists(row, at, size);
        }
    }

    /// Copies the unchanged lists of one part into the old row, so that all of the part is valid.
    pub(crate) fn complete_old(&mut self, row: Row<'_>, at: Size, size: Size) {
        for index in at.list_range(size) {
            if !self.lists[index] {
                self.old.lists[index].clone_from(&row.lists[index]);
            }
        }
    }

    /// The update that led to the row `new`.
    #[inline]
    pub(crate) fn update<'a>(&'a self, new: Row<'a>) -> Update<'a> {
        let size = Size { bytes: new.bytes.len(), lists: new.lists.len() };
        Update { changes: self, new, at: Size::ZERO, size }
    }
}

/// The part of an update that concerns one value: a whole actor, or a field inside it.
#[derive(Clone, Copy, Debug)]
pub struct Update<'a> {
    pub(crate) changes: &'a Changes,
    new: Row<'a>,
    pub(crate) at: Size,
    size: Size,
}

impl<'a> Update<'a> {
    /// The part of `size` at the offset `at`.
    #[inline]
    pub fn part(self, at: Size, size: Size) -> Self {
        Self { at: self.at.plus(at), size, ..self }
    }

    /// Whether anything in this part changed.
    #[inline(always)]
    pub fn is_changed(self) -> bool {
        let bytes = &self.changes.bytes[self.at.byte_range(self.size)];
        // With no early exit, a field of known size compiles to one comparison.
        let changed_bits = bytes.iter().fold(0, |bits, byte| bits | byte);
        changed_bits != 0 || self.changes.lists[self.at.list_range(self.size)].contains(&true)
    }

    /// This part before the update.
    #[inline]
    pub fn old_row(self) -> Row<'a> {
        self.changes.old.all().part(self.at, self.size)
    }

    /// This part after the update.
    #[inline]
    pub fn new_row(self) -> Row<'a> {
        self.new.part(self.at, self.size)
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
        changes.complete_old(row.all(), HEALTH, Size::LIST);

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
