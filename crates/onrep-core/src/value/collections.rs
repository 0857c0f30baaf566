//! Values that are lists of rows. Maps and sets are stored in [`Row::order`] of their keys.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};

use super::describe::Describer;
use super::in_place::{Keyed, edit_keyed, edit_sequence, edit_text};
use super::replicate::Replicate;
use crate::row::{Floats, Mode, Row, RowMut, Rows, Size, Update};
use crate::schema::{Form, Node};

/// Overwrites a list with a row for each item.
#[inline]
pub(super) fn store_items<'a, T: Replicate>(
    items: impl ExactSizeIterator<Item = &'a T>,
    rows: &mut Rows,
    mode: Mode,
) {
    let mode = mode.untracked();
    rows.resize(items.len(), T::PACKED_SIZE);
    if T::PACKED_SIZE.lists == 0 && T::PACKED_SIZE.bytes > 0 {
        // Without index checks, a list of numbers compiles to a copy.
        for (item, bytes) in items.zip(rows.bytes.chunks_exact_mut(T::PACKED_SIZE.bytes)) {
            item.store(RowMut { bytes, lists: &mut [] }, mode);
        }
    } else {
        for (index, item) in items.enumerate() {
            item.store(rows.row_mut(index, T::PACKED_SIZE), mode);
        }
    }
}

/// Whether a collection of `T` has so much unused memory that it should give some back.
fn is_oversized<T>(len: usize, capacity: usize) -> bool {
    let items_in_a_kilobyte = 1024 / size_of::<T>().max(1);
    capacity > 4 * len + items_in_a_kilobyte
}

macro_rules! sequence {
    ($type:ident) => {
        impl<T: Replicate> Replicate for $type<T> {
            const SIZE: Size = Size::LIST;

            fn describe(describer: &mut Describer, floats: Floats) -> Node {
                describer.list::<T>(Form::Sequence, floats)
            }

            #[inline]
            fn store(&self, out: RowMut<'_>, mode: Mode) {
                store_items(self.iter(), &mut out.lists[0], mode);
            }

            fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
                let list = &row.lists[0];
                let mut items = Self::with_capacity(list.len);
                T::load_items(list, 0..list.len, mode, &mut items)?;
                Some(items)
            }

            fn assign(&mut self, update: Update<'_>, mode: Mode) -> Option<()> {
                if !update.is_changed() {
                    return Some(());
                }
                if edit_sequence(self, update, mode).is_none() {
                    // This reuses the memory that the sequence has.
                    let list = &update.new_row().lists[0];
                    self.clear();
                    T::load_items(list, 0..list.len, mode, self)?;
                }
                if is_oversized::<T>(self.len(), self.capacity()) {
                    self.shrink_to(2 * self.len());
                }
                Some(())
            }
        }
    };
}

sequence!(Vec);
sequence!(VecDeque);

impl Replicate for String {
    const SIZE: Size = Size::LIST;

    fn describe(describer: &mut Describer, _: Floats) -> Node {
        describer.list::<u8>(Form::Text, Floats::Exact)
    }

    #[inline]
    fn store(&self, out: RowMut<'_>, _: Mode) {
        out.lists[0].set_bytes(self.as_bytes());
    }

    fn load(row: Row<'_>, _: Mode) -> Option<Self> {
        str::from_utf8(&row.lists[0].bytes).ok().map(str::to_owned)
    }

    #[inline]
    fn assign(&mut self, update: Update<'_>, mode: Mode) -> Option<()> {
        if update.is_changed() { assign_text(self, update, mode) } else { Some(()) }
    }
}

/// Apart from `assign`, so that the check for an unchanged string is small enough to inline.
fn assign_text(text: &mut String, update: Update<'_>, mode: Mode) -> Option<()> {
    if edit_text(text, update).is_none() {
        *text = String::load(update.new_row(), mode)?;
    }
    if is_oversized::<u8>(text.len(), text.capacity()) {
        text.shrink_to(2 * text.len());
    }
    Some(())
}

/// Gives back the memory of a hash table that edits have left mostly empty.
macro_rules! trim_table {
    ($table:expr) => {
        if is_oversized::<K>($table.len(), $table.capacity()) {
            $table.shrink_to(2 * $table.len());
        }
    };
}

/// A tree frees its memory as it shrinks.
macro_rules! trim_tree {
    ($tree:expr) => {};
}

/// Loads a map or set. Given all its entries at once, a table is sized once and a tree is built
/// without searches.
fn load_entries<T: Replicate, C: FromIterator<T>>(row: Row<'_>, mode: Mode) -> Option<C> {
    Some(Vec::<T>::load(row, mode)?.into_iter().collect())
}

macro_rules! set {
    ([$($generics:tt)*] $type:ty, $trim:ident) => {
        impl<$($generics)*> Replicate for $type {
            const SIZE: Size = Size::LIST;

            fn describe(describer: &mut Describer, floats: Floats) -> Node {
                describer.list::<K>(Form::Set, floats)
            }

            fn store(&self, out: RowMut<'_>, mode: Mode) {
                store_items(self.iter(), &mut out.lists[0], mode);
                out.lists[0].sort(K::PACKED_SIZE, K::PACKED_SIZE);
            }

            fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
                load_entries::<K, _>(row, mode)
            }

            fn assign(&mut self, update: Update<'_>, mode: Mode) -> Option<()> {
                if !update.is_changed() {
                    return Some(());
                }
                if edit_keyed(self, update, mode).is_none() {
                    *self = Self::load(update.new_row(), mode)?;
                }
                $trim!(self);
                Some(())
            }
        }

        impl<$($generics)*> Keyed<K, ()> for $type {
            fn count(&self) -> usize {
                self.len()
            }

            fn add(&mut self, key: K, (): ()) {
                self.insert(key);
            }

            fn discard(&mut self, key: &K) {
                self.remove(key);
            }

            fn value_mut(&mut self, _: &K) -> Option<&mut ()> {
                None
            }
        }
    };
}

set!([K: Replicate + Ord] BTreeSet<K>, trim_tree);
set!([K: Replicate + Eq + Hash, S: BuildHasher + Default + Send + Sync + 'static] HashSet<K, S>, trim_table);

macro_rules! map {
    ([$($generics:tt)*] $type:ty, $trim:ident) => {
        impl<V: Replicate, $($generics)*> Replicate for $type {
            const SIZE: Size = Size::LIST;

            fn describe(describer: &mut Describer, floats: Floats) -> Node {
                describer.list::<(K, V)>(Form::Map(K::PACKED_SIZE), floats)
            }

            fn store(&self, out: RowMut<'_>, mode: Mode) {
                let rows = &mut out.lists[0];
                let size = <(K, V)>::PACKED_SIZE;
                let mode = mode.untracked();
                rows.resize(self.len(), size);
                for (index, (key, value)) in self.iter().enumerate() {
                    let mut entry = rows.row_mut(index, size);
                    key.store(entry.part(Size::ZERO, K::PACKED_SIZE), mode);
                    value.store(entry.part(K::PACKED_SIZE, V::PACKED_SIZE), mode);
                }
                rows.sort(size, K::PACKED_SIZE);
            }

            fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
                load_entries::<(K, V), _>(row, mode)
            }

            fn assign(&mut self, update: Update<'_>, mode: Mode) -> Option<()> {
                if !update.is_changed() {
                    return Some(());
                }
                if edit_keyed(self, update, mode).is_none() {
                    *self = Self::load(update.new_row(), mode)?;
                }
                $trim!(self);
                Some(())
            }
        }

        impl<V, $($generics)*> Keyed<K, V> for $type {
            fn count(&self) -> usize {
                self.len()
            }

            fn add(&mut self, key: K, value: V) {
                self.insert(key, value);
            }

            fn discard(&mut self, key: &K) {
                self.remove(key);
            }

            fn value_mut(&mut self, key: &K) -> Option<&mut V> {
                self.get_mut(key)
            }
        }
    };
}

map!([K: Replicate + Ord] BTreeMap<K, V>, trim_tree);
map!([K: Replicate + Eq + Hash, S: BuildHasher + Default + Send + Sync + 'static] HashMap<K, V, S>, trim_table);
