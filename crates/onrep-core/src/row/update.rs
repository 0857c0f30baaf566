//! A view of [`Changes`] for one value, which is what a game's types are given.
//!
//! Nothing here costs more than the change did, but for [`Update::old_row`].

use std::sync::OnceLock;

use super::changes::ListChange;
use super::{Changes, Edits, ListState, Row, Rows, Size};

/// The part of an update that concerns one value: a whole actor, a field inside it, or an element
/// of a list.
#[derive(Clone, Copy, Debug)]
pub struct Update<'a> {
    pub(crate) changes: &'a Changes,
    /// The row that holds the value, and its offset in `changes`.
    new: Row<'a>,
    origin: Size,
    /// The value's place in that row.
    pub(crate) at: Size,
    size: Size,
    /// Something around the value is known to be intact, and so the value is.
    is_inside_intact: bool,
}

/// The old value of a part. Several parts can start at one list, so these form a chain.
#[derive(Debug)]
pub(super) struct Restored {
    at: Size,
    row: Rows,
    next: OnceLock<Box<Restored>>,
}

impl<'a> Update<'a> {
    #[inline]
    pub(super) fn new(changes: &'a Changes, origin: Size, new: Row<'a>) -> Self {
        Self { changes, new, origin, at: Size::ZERO, size: new.size(), is_inside_intact: false }
    }

    /// The part of `size` at the offset `at`.
    #[inline]
    pub fn part(self, at: Size, size: Size) -> Self {
        Self { at: self.at.plus(at), size, ..self }
    }

    /// The size of this part.
    #[inline(always)]
    pub fn size(self) -> Size {
        self.size
    }

    #[inline(always)]
    fn offset(self) -> Size {
        self.origin.plus(self.at)
    }

    #[inline(always)]
    fn lists(self) -> &'a [ListChange] {
        if self.size.lists == 0 {
            return &[];
        }
        &self.changes.lists[self.offset().list_range(self.size)]
    }

    /// Whether anything in this part changed.
    #[inline(always)]
    pub fn is_changed(self) -> bool {
        let bytes = &self.changes.bytes[self.offset().byte_range(self.size)];
        // With no early exit, a field of known size compiles to one comparison.
        let (words, rest) = bytes.as_chunks();
        let changed_bits = words.iter().fold(0, |bits, word| bits | u64::from_ne_bytes(*word))
            | u64::from(rest.iter().fold(0, |bits, byte| bits | byte));
        changed_bits != 0 || self.lists().iter().any(ListChange::is_changed)
    }

    /// For a value that replaces any local edit whole when it changes: this update, if the game's
    /// copy is known to have none. Then assigning only the changed parts gives the same result.
    ///
    /// One intact list is proof, since the write that made it so replaced all of the value.
    #[inline]
    pub fn if_intact(self) -> Option<Self> {
        let lists = self.lists();
        // A value with no list is as quick to replace.
        let is_intact = lists.iter().any(|list| self.is_inside_intact || list.is_intact);
        is_intact.then_some(self.known_intact())
    }

    /// For a value whose copy in the game is known to equal the old one.
    #[inline]
    pub(crate) fn known_intact(self) -> Self {
        Self { is_inside_intact: true, ..self }
    }

    /// For a value that is one list: its edits, unless it was replaced whole or is unchanged.
    #[inline]
    pub(crate) fn edits(self) -> Option<&'a Edits> {
        self.lists()[0].edits()
    }

    /// The [edits](Self::edits), if they apply to the game's copy.
    #[inline]
    pub(crate) fn edits_in_place(self) -> Option<&'a Edits> {
        self.if_intact()?.edits()
    }

    /// For a value that is one list, and unchanged but for references that have come to resolve:
    /// the indices of the elements that hold those.
    pub(crate) fn resolved(self) -> Option<impl Iterator<Item = usize>> {
        let list = self.offset().lists;
        let elements = self.changes.resolved.iter().filter(move |element| element.list == list);
        let is_marked = self.lists()[0].state == ListState::Marked;
        is_marked.then_some(elements.map(|element| element.index))
    }

    /// This part after the update.
    #[inline]
    pub fn new_row(self) -> Row<'a> {
        self.new.part(self.at, self.size)
    }

    /// This part before the update. That may take a copy of its lists.
    #[inline]
    pub fn old_row(self) -> Row<'a> {
        let kept = self.changes.old.all().part(self.offset(), self.size);
        if self.lists().iter().all(|list| list.state == ListState::Replaced) {
            return kept;
        }
        self.old_row_with_lists(kept)
    }

    /// `kept` has the old bytes, and the lists that were replaced.
    fn old_row_with_lists(self, kept: Row<'a>) -> Row<'a> {
        let is_as_before =
            |list: &ListChange| matches!(list.state, ListState::Same | ListState::Marked);
        if self.lists().iter().all(is_as_before) {
            return Row { bytes: kept.bytes, lists: self.new_row().lists };
        }
        let mut link = &self.lists()[0].restored;
        loop {
            let restored = link.get_or_init(|| self.restore(kept));
            if restored.at == self.at && restored.row.all().size() == self.size {
                return restored.row.all();
            }
            link = &restored.next;
        }
    }

    fn restore(self, kept: Row<'_>) -> Box<Restored> {
        let mut row = Rows { len: 1, bytes: kept.bytes.to_vec(), lists: Vec::new() };
        for (index, change) in self.lists().iter().enumerate() {
            let new = &self.new_row().lists[index];
            row.lists.push(match change.edits() {
                Some(edits) => edits.undo(new),
                None if change.state == ListState::Replaced => kept.lists[index].clone(),
                None => new.clone(),
            });
        }
        Box::new(Restored { at: self.at, row, next: OnceLock::new() })
    }
}
