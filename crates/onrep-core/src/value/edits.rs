//! Telling a client how a collection changed.
//!
//! The edits are found between the last two received values, so they are right however the new
//! value travelled.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use super::composites::array_item;
use super::replicate::{Replicate, flatten};
use super::tracked::Tracked;
use crate::ids::ActorId;
use crate::row::align::{Op, align};
use crate::row::{Mode, Row, Rows, Size, Update};
use crate::schema::Describer;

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
    fn edits(pair: Pair<'_>) -> Option<Vec<Edit<Self::Key, Self::Item>>>;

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
pub struct Pair<'a> {
    old: Row<'a>,
    new: Row<'a>,
    mode: Mode,
    resolved: Option<ActorId>,
}

fn note_local_edits<C: Collection>(local: &C, update: Update<'_>, mode: Mode) {
    if !update.is_changed() {
        return;
    }
    // A small array is not a list, so only its changed elements are in the old row.
    let mut received = flatten(local, mode);
    let local = received.clone();
    received.bytes.copy_from_slice(update.old_row().bytes);
    for (index, list) in received.lists.iter_mut().enumerate() {
        let changed = update.changes.lists[update.at.lists + index];
        list.clone_from(&if changed { update.old_row() } else { update.new_row() }.lists[index]);
    }
    // Quantising twice can move a rotation, so a difference is confirmed after a round trip.
    let untouched = || C::load(received.all(), mode).map(|value| flatten(&value, mode));
    if local != received && untouched().as_ref() != Some(&local) {
        update.changes.edited.lock().push(update.at);
    }
}

fn edits_of<C: Collection>(update: Update<'_>, mode: Mode) -> Vec<Edit<C::Key, C::Item>> {
    let (old, new, resolved) = (update.old_row(), update.new_row(), update.changes.resolved);
    let edited = update.changes.edited.lock().contains(&update.at);
    let edits = if edited { None } else { C::edits(Pair { old, new, mode, resolved }) };
    edits.unwrap_or_else(|| vec![Edit::Reset])
}

/// A test for rows of `T` that refer to the actor that has just arrived.
fn refers<T: Replicate>(pair: Pair<'_>) -> Option<impl Fn(Row<'_>) -> bool> {
    let target = pair.resolved?;
    let mut describer = Describer::default();
    let layout = describer.layout::<T>(pair.mode.floats);
    let schema = describer.finish();
    Some(move |row: Row<'_>| schema.refers_to(schema.layout(layout), row, target))
}

/// The edits of a list of `T`, where `read` gives the key and item of the row at an index.
fn list_edits<T: Replicate, K, V>(
    pair: Pair<'_>,
    key: Option<Size>,
    read: impl Fn(usize, Row<'_>) -> Option<(K, V)>,
) -> Option<Vec<Edit<K, V>>> {
    let (old, new) = (&pair.old.lists[0], &pair.new.lists[0]);
    let mut edits = Vec::new();
    let mut report = |op, index: usize, old_index: usize| {
        let was = || read(index, old.row(old_index, T::SIZE));
        let now = || read(index, new.row(index, T::SIZE));
        edits.push(match op {
            Op::Insert => now().map(|(at, new)| Edit::Insert { at, new })?,
            Op::Remove => was().map(|(at, old)| Edit::Remove { at, old })?,
            Op::Change => {
                now().zip(was()).map(|((at, new), (_, old))| Edit::Change { at, old, new })?
            }
        });
        Some(())
    };
    if let Some(refers) = refers::<T>(pair) {
        let mut found = (0..new.len).filter(|index| refers(new.row(*index, T::SIZE)));
        found.try_for_each(|index| report(Op::Change, index, index))?;
    } else {
        let mut steps = Vec::new();
        align(old, new, T::SIZE, key, &mut steps);
        for step in steps {
            for offset in 0..step.count {
                let index = step.new + if step.op == Op::Remove { 0 } else { offset };
                report(step.op, index, step.old + offset)?;
            }
        }
    }
    Some(edits)
}

macro_rules! collection {
    ([$($generics:tt)*] $type:ty, $row:ty, $K:ty, $V:ty, $key:expr, |$index:pat_param, $item:ident| $entry:expr) => {
        impl<$($generics)*> Collection for $type where Self: Replicate {
            type Key = $K;
            type Item = $V;

            fn edits(pair: Pair<'_>) -> Option<Vec<Edit<$K, $V>>> {
                list_edits::<$row, _, _>(pair, $key, |$index, row| {
                    let $item = <$row>::load(row, pair.mode)?;
                    Some($entry)
                })
            }
        }
    };
}

collection!([T: Replicate] Vec<T>, T, usize, T, None, |index, item| (index, item));
collection!([T: Replicate] VecDeque<T>, T, usize, T, None, |index, item| (index, item));
collection!([K: Replicate] BTreeSet<K>, K, K, (), Some(K::SIZE), |_, key| (key, ()));
collection!([K: Replicate, S] HashSet<K, S>, K, K, (), Some(K::SIZE), |_, key| (key, ()));
collection!([K: Replicate, V: Replicate] BTreeMap<K, V>, (K, V), K, V, Some(K::SIZE), |_, entry| entry);
collection!([K: Replicate, V: Replicate, S] HashMap<K, V, S>, (K, V), K, V, Some(K::SIZE), |_, entry| entry);

impl Collection for String {
    type Key = usize;
    type Item = char;

    fn edits(pair: Pair<'_>) -> Option<Vec<Edit<usize, char>>> {
        let chars = |row: Row<'_>| -> Option<Rows> {
            let text = str::from_utf8(&row.lists[0].bytes).ok()?;
            Some(flatten(&text.chars().collect::<Vec<_>>(), pair.mode))
        };
        let (old, new) = (chars(pair.old)?, chars(pair.new)?);
        Vec::<char>::edits(Pair { old: old.all(), new: new.all(), ..pair })
    }
}

impl<T: Replicate, const N: usize> Collection for [T; N] {
    type Key = usize;
    type Item = T;

    fn edits(pair: Pair<'_>) -> Option<Vec<Edit<usize, T>>> {
        let refers = refers::<T>(pair);
        let mut edits = Vec::new();
        for at in 0..N {
            let (old, new) = (array_item::<T, N>(pair.old, at), array_item::<T, N>(pair.new, at));
            if old != new || refers.as_ref().is_some_and(|refers| refers(new)) {
                let (old, new) = (T::load(old, pair.mode)?, T::load(new, pair.mode)?);
                edits.push(Edit::Change { at, old, new });
            }
        }
        Some(edits)
    }
}

impl<C: Collection> Collection for Tracked<C> {
    type Key = C::Key;
    type Item = C::Item;

    fn edits(pair: Pair<'_>) -> Option<Vec<Edit<C::Key, C::Item>>> {
        C::edits(Pair { old: Self::inner(pair.old), new: Self::inner(pair.new), ..pair })
    }
}
