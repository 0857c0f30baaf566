//! Telling a client how a collection changed.
//!
//! The edits lead from the value received before to the new one. If that came whole they are found
//! by comparing the two. They describe the game's copy only if the game left that copy alone. So
//! [`Collection::note`] checks it before it is overwritten, and if it was edited,
//! [`Collection::report`] gives [`Edit::Reset`] instead.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use super::composites::array_item;
use super::replicate::{Replicate, flatten};
use super::tracked::Tracked;
use crate::row::align::{Op, Step, align};
use crate::row::{EditStep, Edits, Mode, Row, Rows, Size, Update};
use crate::schema::INLINE_ARRAY;

/// One change to a collection, as `#[rep(edits = handler)]` reports it.
///
/// Applied in order, the edits turn the previous value into the new one. `K` is an index for a
/// sequence, and the key for a map or set. A `String` reports `char`s by their index, and a set's
/// `V` is `()`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edit<K, V> {
    /// An element was added.
    Insert {
        /// Where.
        at: K,
        /// The element.
        new: V,
    },
    /// An element was removed.
    Remove {
        /// Where it was.
        at: K,
        /// The element.
        old: V,
    },
    /// An element changed in place, or a reference in it now resolves.
    Change {
        /// Where.
        at: K,
        /// The element before.
        old: V,
        /// The element now.
        new: V,
    },
    /// The game had edited this replica's collection, and it was replaced whole.
    Reset,
}

/// A field that can report [`Edit`]s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a collection",
    note = "`edits` takes a `Vec`, `VecDeque`, array, map, set or `String`; for other fields write `notify = method`"
)]
pub trait Collection: Replicate {
    /// An index or key.
    type Key;
    /// An element.
    type Item;

    /// `None` if a row holds no valid value.
    fn edits(update: Update<'_>, mode: Mode) -> Option<Vec<Edit<Self::Key, Self::Item>>>;

    /// Before an update overwrites a collection, notes whether the game had edited it.
    fn note(&self, update: Update<'_>, mode: Mode) {
        note_local_edits(self, update, mode);
    }

    /// The edits to report for a changed collection.
    fn report(update: Update<'_>, mode: Mode) -> Vec<Edit<Self::Key, Self::Item>> {
        edits_of::<Self>(update, mode)
    }
}

fn note_local_edits<C: Collection>(local: &C, update: Update<'_>, mode: Mode) {
    if !update.is_changed() || update.if_intact().is_some() {
        return;
    }
    let local = flatten(local, mode);
    let received = update.old_row();
    if local.all() == received {
        return;
    }
    // Quantising twice can move a rotation, so an untouched copy may differ from the row that it
    // was loaded from. It does equal that row loaded and stored again.
    let untouched = C::load(received, mode).map(|value| flatten(&value, mode));
    if untouched != Some(local) {
        update.changes.edited.lock().push(update.at);
    }
}

fn edits_of<C: Collection>(update: Update<'_>, mode: Mode) -> Vec<Edit<C::Key, C::Item>> {
    let was_edited_locally = update.changes.edited.lock().contains(&update.at);
    if was_edited_locally {
        return vec![Edit::Reset];
    }
    C::edits(update, mode).unwrap_or_else(|| vec![Edit::Reset])
}

/// Collects the edits of a list of `T`. Each method gives `None` if a row holds no valid value.
///
/// Edits apply in order, so all that precedes one is already as in the new list. That makes the
/// index in the new list the one to report, even for a removal.
struct Report<T, K, V> {
    /// The size of the key that a map or set is sorted by.
    key: Option<Size>,
    /// Turns an element and its index into the key and the item that an [`Edit`] reports.
    entry: fn(usize, T) -> (K, V),
    mode: Mode,
    edits: Vec<Edit<K, V>>,
}

impl<T: Replicate, K, V> Report<T, K, V> {
    fn new(key: Option<Size>, mode: Mode, entry: fn(usize, T) -> (K, V)) -> Self {
        Self { key, entry, mode, edits: Vec::new() }
    }

    fn of(mut self, update: Update<'_>) -> Option<Vec<Edit<K, V>>> {
        let new = &update.new_row().lists[0];
        if let Some(resolved) = update.resolved() {
            for index in resolved {
                let row = new.row(index, T::PACKED_SIZE);
                self.change(index, row, row)?;
            }
        } else if let Some(edits) = update.edits() {
            self.follow(edits, new)?;
        } else {
            self.compare(&update.old_row().lists[0], new, 0)?;
        }
        Some(self.edits)
    }

    /// Reports the edits that were made to the received list.
    fn follow(&mut self, edits: &Edits, new: &Rows) -> Option<()> {
        let size = T::PACKED_SIZE;
        let mut steps = edits.steps().iter().copied().peekable();
        while let Some(edit) = steps.next() {
            let Step { op, new: first, count, .. } = edit.step;
            let replaces = |next: &EditStep| {
                op == Op::Remove && next.step.op == Op::Insert && next.step.new == first
            };
            if let Some(insertion) = steps.next_if(replaces) {
                // A key may have gone in one tick and come back in the next, which is a change.
                let mut removed = Rows::default();
                for offset in 0..count {
                    removed.push(edits.removed(edit, offset), 1);
                }
                let mut inserted = Rows::default();
                inserted
                    .push(new.span(first..insertion.step.new_end(), size), insertion.step.count);
                self.compare(&removed, &inserted, first)?;
                continue;
            }
            for offset in 0..count {
                match op {
                    // Each removal moves the next row down to the same index.
                    Op::Remove => self.remove(first, edits.removed(edit, offset))?,
                    Op::Insert => self.insert(first + offset, new.row(first + offset, size))?,
                    Op::Change => {
                        let element = edits.changed(new, edit, offset);
                        self.change(first + offset, element.old_row(), element.new_row())?;
                    }
                }
            }
        }
        Some(())
    }

    /// Reports the edits between two lists, which stand at the index `first` of the collection.
    fn compare(&mut self, old: &Rows, new: &Rows, first: usize) -> Option<()> {
        let size = T::PACKED_SIZE;
        let mut steps = Vec::new();
        align(old, new, size, self.key, &mut steps);
        for step in steps {
            for offset in 0..step.count {
                let old_row = || old.row(step.old + offset, size);
                let new_row = || new.row(step.new + offset, size);
                match step.op {
                    Op::Remove => self.remove(first + step.new, old_row())?,
                    Op::Insert => self.insert(first + step.new + offset, new_row())?,
                    Op::Change => self.change(first + step.new + offset, old_row(), new_row())?,
                }
            }
        }
        Some(())
    }

    fn read(&self, index: usize, row: Row<'_>) -> Option<(K, V)> {
        Some((self.entry)(index, T::load(row, self.mode)?))
    }

    fn insert(&mut self, index: usize, row: Row<'_>) -> Option<()> {
        let (at, new) = self.read(index, row)?;
        self.edits.push(Edit::Insert { at, new });
        Some(())
    }

    fn remove(&mut self, index: usize, row: Row<'_>) -> Option<()> {
        let (at, old) = self.read(index, row)?;
        self.edits.push(Edit::Remove { at, old });
        Some(())
    }

    fn change(&mut self, index: usize, old: Row<'_>, new: Row<'_>) -> Option<()> {
        let (at, new) = self.read(index, new)?;
        let (_, old) = self.read(index, old)?;
        self.edits.push(Edit::Change { at, old, new });
        Some(())
    }
}

fn sequence_edits<T: Replicate>(update: Update<'_>, mode: Mode) -> Option<Vec<Edit<usize, T>>> {
    Report::new(None, mode, |index, item: T| (index, item)).of(update)
}

fn set_edits<K: Replicate>(update: Update<'_>, mode: Mode) -> Option<Vec<Edit<K, ()>>> {
    Report::new(Some(K::PACKED_SIZE), mode, |_, key: K| (key, ())).of(update)
}

fn map_edits<K: Replicate, V: Replicate>(
    update: Update<'_>,
    mode: Mode,
) -> Option<Vec<Edit<K, V>>> {
    Report::new(Some(K::PACKED_SIZE), mode, |_, entry: (K, V)| entry).of(update)
}

macro_rules! collection {
    ([$($generics:tt)*] $type:ty, Edit<$key:ty, $item:ty>, $edits:ident) => {
        impl<$($generics)*> Collection for $type where Self: Replicate {
            type Key = $key;
            type Item = $item;

            fn edits(update: Update<'_>, mode: Mode) -> Option<Vec<Edit<$key, $item>>> {
                $edits(update, mode)
            }
        }
    };
}

collection!([T: Replicate] Vec<T>, Edit<usize, T>, sequence_edits);
collection!([T: Replicate] VecDeque<T>, Edit<usize, T>, sequence_edits);
collection!([K: Replicate] BTreeSet<K>, Edit<K, ()>, set_edits);
collection!([K: Replicate, S] HashSet<K, S>, Edit<K, ()>, set_edits);
collection!([K: Replicate, V: Replicate] BTreeMap<K, V>, Edit<K, V>, map_edits);
collection!([K: Replicate, V: Replicate, S] HashMap<K, V, S>, Edit<K, V>, map_edits);

impl Collection for String {
    type Key = usize;
    type Item = char;

    fn edits(update: Update<'_>, mode: Mode) -> Option<Vec<Edit<usize, char>>> {
        // A string's rows are its bytes, and an edit must not split a character.
        let as_chars = |row: Row<'_>| -> Option<Rows> {
            let text = str::from_utf8(&row.lists[0].bytes).ok()?;
            let chars: Vec<char> = text.chars().collect();
            Some(flatten(&chars, mode))
        };
        let old = as_chars(update.old_row())?;
        let new = as_chars(update.new_row())?;
        let mut report = Report::new(None, mode, |index, letter: char| (index, letter));
        report.compare(&old.lists[0], &new.lists[0], 0)?;
        Some(report.edits)
    }
}

/// The elements of an array stay in place, so its only edits are changes.
impl<T: Replicate, const N: usize> Collection for [T; N] {
    type Key = usize;
    type Item = T;

    fn edits(update: Update<'_>, mode: Mode) -> Option<Vec<Edit<usize, T>>> {
        let is_list = N > INLINE_ARRAY;
        let is_in_place = |edits: &Edits| !edits.moves_rows();
        if is_list && (update.resolved().is_some() || update.edits().is_some_and(is_in_place)) {
            return sequence_edits(update, mode);
        }
        let old = update.old_row();
        let mut edits = Vec::new();
        for at in 0..N {
            let old_row = array_item::<T, N>(old, at);
            let new_row = array_item::<T, N>(update.new_row(), at);
            let is_changed = if is_list {
                old_row != new_row
            } else {
                // This also finds an element in which a reference has come to resolve.
                update.part(T::SIZE.times(at), T::SIZE).is_changed()
            };
            if is_changed {
                let old = T::load(old_row, mode)?;
                let new = T::load(new_row, mode)?;
                edits.push(Edit::Change { at, old, new });
            }
        }
        Some(edits)
    }
}

impl<C: Collection> Collection for Tracked<C> {
    type Key = C::Key;
    type Item = C::Item;

    fn edits(update: Update<'_>, mode: Mode) -> Option<Vec<Edit<C::Key, C::Item>>> {
        C::edits(Self::inner_update(update), mode)
    }

    fn note(&self, update: Update<'_>, mode: Mode) {
        if !self.is_intact(update, mode) {
            C::note(self, Self::inner_update(update), mode);
        }
    }

    fn report(update: Update<'_>, mode: Mode) -> Vec<Edit<C::Key, C::Item>> {
        C::report(Self::inner_update(update), mode)
    }
}
