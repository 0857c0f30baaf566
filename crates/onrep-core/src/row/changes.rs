//! The difference between two rows, as typed code sees it.
//!
//! The old row is whole wherever a notification is about to read it, and may be stale elsewhere.

use parking_lot::Mutex;

use super::{Row, Rows, Size};
use crate::ids::ActorId;

/// What an update changed in a row, and what was there before.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    pub(crate) old: Rows,
    /// Not zero for each changed byte.
    pub(crate) bytes: Vec<u8>,
    pub(crate) lists: Vec<bool>,
    /// The offsets of collections that the game had edited on its replica.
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
        if !std::mem::replace(&mut self.lists[index], true) {
            self.old.lists[index].clone_from(list);
        }
    }

    pub(crate) fn keep_lists(&mut self, row: Row<'_>, at: Size, size: Size) {
        at.list_range(size).for_each(|index| self.keep_list(index, &row.lists[index]));
    }

    /// Works out what differs now that the row has changed.
    #[inline(always)]
    pub(crate) fn end(&mut self, row: Row<'_>) {
        self.bytes.clear();
        self.bytes.extend(row.bytes.iter().zip(&self.old.bytes).map(|(new, old)| new ^ old));
        for (index, changed) in self.lists.iter_mut().enumerate() {
            *changed = *changed && row.lists[index] != self.old.lists[index];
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

    /// Counts these parts of a row as changed, from the values that they have now.
    pub(crate) fn mark(&mut self, row: Row<'_>, parts: impl Iterator<Item = (Size, Size)>) {
        self.begin(row);
        self.end(row);
        for (at, size) in parts {
            self.bytes[at.byte_range(size)].fill(1);
            self.keep_lists(row, at, size);
        }
    }

    /// Makes the old row whole within one part.
    pub(crate) fn complete_old(&mut self, row: Row<'_>, at: Size, size: Size) {
        for index in at.list_range(size).filter(|index| !self.lists[*index]) {
            self.old.lists[index].clone_from(&row.lists[index]);
        }
    }

    #[inline]
    pub(crate) fn update<'a>(&'a self, new: Row<'a>) -> Update<'a> {
        let size = Size { bytes: new.bytes.len(), lists: new.lists.len() };
        Update { changes: self, new, at: Size::ZERO, size }
    }
}

/// One part of an update.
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
        bytes.iter().fold(0, |any, byte| any | byte) != 0
            || self.changes.lists[self.at.list_range(self.size)].contains(&true)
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
