//! Telling a client how a collection changed.
//!
//! The edits are found between the last two received values, so they are right however the new
//! value travelled. They describe the game's copy only if the game left that copy alone. So
//! [`Collection::note`] checks it before it is overwritten, and if it was edited,
//! [`Collection::report`] gives [`Edit::Reset`] instead.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use super::composites::array_item;
use super::describe::Describer;
use super::replicate::{Replicate, flatten};
use super::tracked::Tracked;
use crate::ids::ActorId;
use crate::row::align::{Op, align};
use crate::row::{Mode, Row, Rows, Size, Update};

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
    fn edits(values: OldAndNew<'_>) -> Option<Vec<Edit<Self::Key, Self::Item>>>;

    /// Before an update overwrites a collection, notes whether the game had edited it.
    fn note(&self, update: Update<'_>, mode: Mode) {
        note_local_edits(self, update, mode);
    }

    /// The edits to report for a changed collection.
    fn report(update: Update<'_>, mode: Mode) -> Vec<Edit<Self::Key, Self::Item>> {
        edits_of::<Self>(update, mode)
    }
}

/// A collection before and after an update.
#[derive(Clone, Copy, Debug)]
pub struct OldAndNew<'a> {
    old: Row<'a>,
    new: Row<'a>,
    mode: Mode,
    /// Set when the value is unchanged, but references to this actor have come to resolve.
    resolved: Option<ActorId>,
}

fn note_local_edits<C: Collection>(local: &C, update: Update<'_>, mode: Mode) {
    if !update.is_changed() {
        return;
    }
    let local = flatten(local, mode);
    let received = previously_received(update);
    if local == received {
        return;
    }
    // Quantising twice can move a rotation, so an untouched copy may differ from the row that it
    // was loaded from. It does equal that row loaded and stored again.
    let untouched = C::load(received.all(), mode).map(|value| flatten(&value, mode));
    if untouched != Some(local) {
        update.changes.edited.lock().push(update.at);
    }
}

/// The whole value before an update. Of the lists in a short array, the old row holds only those
/// that changed, so the others are taken from the new row.
fn previously_received(update: Update<'_>) -> Rows {
    let old = update.old_row();
    let new = update.new_row();
    let list = |index: usize| {
        let is_changed = update.changes.lists[update.at.lists + index];
        if is_changed { old.lists[index].clone() } else { new.lists[index].clone() }
    };
    Rows { len: 1, bytes: old.bytes.to_vec(), lists: (0..old.lists.len()).map(list).collect() }
}

fn edits_of<C: Collection>(update: Update<'_>, mode: Mode) -> Vec<Edit<C::Key, C::Item>> {
    let was_edited_locally = update.changes.edited.lock().contains(&update.at);
    if was_edited_locally {
        return vec![Edit::Reset];
    }
    let resolved = update.changes.resolved;
    let values = OldAndNew { old: update.old_row(), new: update.new_row(), mode, resolved };
    C::edits(values).unwrap_or_else(|| vec![Edit::Reset])
}

/// If references have come to resolve, a test for the rows of `T` that hold one of them.
fn resolved_test<T: Replicate>(values: OldAndNew<'_>) -> Option<impl Fn(Row<'_>) -> bool> {
    let target = values.resolved?;
    let mut describer = Describer::default();
    let layout = describer.item_layout::<T>(values.mode.floats);
    let schema = describer.finish();
    Some(move |row: Row<'_>| schema.refers_to(schema.layout(layout), row, target))
}

/// The edits of a list of `T`. `key` is the size of the key that a map or set is sorted by.
/// `entry` turns an element and its index into the key and the item that an [`Edit`] reports.
fn list_edits<T: Replicate, K, V>(
    values: OldAndNew<'_>,
    key: Option<Size>,
    entry: impl Fn(usize, T) -> (K, V),
) -> Option<Vec<Edit<K, V>>> {
    let old_list = &values.old.lists[0];
    let new_list = &values.new.lists[0];
    // Edits apply in order, so all that precedes an edit is already as in the new list. That makes
    // `new_index` the index to report, even for a removal.
    let edit = |op: Op, old_index: usize, new_index: usize| {
        let read = |list: &Rows, index: usize| {
            let element = T::load(list.row(index, T::PACKED_SIZE), values.mode)?;
            Some(entry(new_index, element))
        };
        match op {
            Op::Insert => {
                let (at, new) = read(new_list, new_index)?;
                Some(Edit::Insert { at, new })
            }
            Op::Remove => {
                let (at, old) = read(old_list, old_index)?;
                Some(Edit::Remove { at, old })
            }
            Op::Change => {
                let (at, new) = read(new_list, new_index)?;
                let (_, old) = read(old_list, old_index)?;
                Some(Edit::Change { at, old, new })
            }
        }
    };

    let mut edits = Vec::new();
    if let Some(has_resolved) = resolved_test::<T>(values) {
        for (index, row) in new_list.iter(T::PACKED_SIZE).enumerate() {
            if has_resolved(row) {
                edits.push(edit(Op::Change, index, index)?);
            }
        }
        return Some(edits);
    }
    let mut steps = Vec::new();
    align(old_list, new_list, T::PACKED_SIZE, key, &mut steps);
    for step in steps {
        for offset in 0..step.count {
            // Each removal moves the next row down to the same index.
            let new_index = if step.op == Op::Remove { step.new } else { step.new + offset };
            edits.push(edit(step.op, step.old + offset, new_index)?);
        }
    }
    Some(edits)
}

fn sequence_edits<T: Replicate>(values: OldAndNew<'_>) -> Option<Vec<Edit<usize, T>>> {
    list_edits(values, None, |index, item: T| (index, item))
}

fn set_edits<K: Replicate>(values: OldAndNew<'_>) -> Option<Vec<Edit<K, ()>>> {
    list_edits(values, Some(K::PACKED_SIZE), |_, key: K| (key, ()))
}

fn map_edits<K: Replicate, V: Replicate>(values: OldAndNew<'_>) -> Option<Vec<Edit<K, V>>> {
    list_edits(values, Some(K::PACKED_SIZE), |_, entry: (K, V)| entry)
}

macro_rules! collection {
    ([$($generics:tt)*] $type:ty, Edit<$key:ty, $item:ty>, $edits:ident) => {
        impl<$($generics)*> Collection for $type where Self: Replicate {
            type Key = $key;
            type Item = $item;

            fn edits(values: OldAndNew<'_>) -> Option<Vec<Edit<$key, $item>>> {
                $edits(values)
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

    fn edits(values: OldAndNew<'_>) -> Option<Vec<Edit<usize, char>>> {
        // A string's rows are its bytes, and an edit must not split a character.
        let as_chars = |row: Row<'_>| -> Option<Rows> {
            let text = str::from_utf8(&row.lists[0].bytes).ok()?;
            let chars: Vec<char> = text.chars().collect();
            Some(flatten(&chars, values.mode))
        };
        let old = as_chars(values.old)?;
        let new = as_chars(values.new)?;
        sequence_edits(OldAndNew { old: old.all(), new: new.all(), ..values })
    }
}

/// The elements of an array stay in place, so its only edits are changes.
impl<T: Replicate, const N: usize> Collection for [T; N] {
    type Key = usize;
    type Item = T;

    fn edits(values: OldAndNew<'_>) -> Option<Vec<Edit<usize, T>>> {
        let has_resolved = resolved_test::<T>(values);
        let mut edits = Vec::new();
        for at in 0..N {
            let old_row = array_item::<T, N>(values.old, at);
            let new_row = array_item::<T, N>(values.new, at);
            if old_row != new_row || has_resolved.as_ref().is_some_and(|test| test(new_row)) {
                let old = T::load(old_row, values.mode)?;
                let new = T::load(new_row, values.mode)?;
                edits.push(Edit::Change { at, old, new });
            }
        }
        Some(edits)
    }
}

impl<C: Collection> Collection for Tracked<C> {
    type Key = C::Key;
    type Item = C::Item;

    fn edits(values: OldAndNew<'_>) -> Option<Vec<Edit<C::Key, C::Item>>> {
        C::edits(OldAndNew { old: Self::inner(values.old), new: Self::inner(values.new), ..values })
    }
}
