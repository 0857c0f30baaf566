//! Values that are lists of rows. Maps and sets are stored in [`Row::order`] of their keys.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};

use super::describe::Describer;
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

fn load_items<T: Replicate, C: FromIterator<T>>(rows: &Rows, mode: Mode) -> Option<C> {
    rows.iter(T::PACKED_SIZE).map(|row| T::load(row, mode)).collect()
}

/// Whether a sequence of `T` has so much unused memory that it should give some back.
fn is_oversized<T>(len: usize, capacity: usize) -> bool {
    let items_in_a_kilobyte = 1024 / size_of::<T>().max(1);
    capacity > 4 * len + items_in_a_kilobyte
}

macro_rules! sequence {
    ($type:ident, $push:ident) => {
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
                let mut items = Self::with_capacity(row.lists[0].len);
                for row in row.lists[0].iter(T::PACKED_SIZE) {
                    items.$push(T::load(row, mode)?);
                }
                Some(items)
            }

            // Unlike the default, this reuses the memory that the sequence has.
            fn assign(&mut self, update: Update<'_>, mode: Mode) -> Option<()> {
                if update.is_changed() {
                    self.clear();
                    for row in update.new_row().lists[0].iter(T::PACKED_SIZE) {
                        self.$push(T::load(row, mode)?);
                    }
                    if is_oversized::<T>(self.len(), self.capacity()) {
                        self.shrink_to(2 * self.len());
                    }
                }
                Some(())
            }
        }
    };
}

sequence!(Vec, push);
sequence!(VecDeque, push_back);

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
}

macro_rules! set {
    ([$($generics:tt)*] $type:ty) => {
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
                load_items::<K, _>(&row.lists[0], mode)
            }
        }
    };
}

set!([K: Replicate + Ord] BTreeSet<K>);
set!([K: Replicate + Eq + Hash, S: BuildHasher + Default + Send + Sync + 'static] HashSet<K, S>);

macro_rules! map {
    ([$($generics:tt)*] $type:ty) => {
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
                load_items::<(K, V), _>(&row.lists[0], mode)
            }
        }
    };
}

map!([K: Replicate + Ord] BTreeMap<K, V>);
map!([K: Replicate + Eq + Hash, S: BuildHasher + Default + Send + Sync + 'static] HashMap<K, V, S>);
