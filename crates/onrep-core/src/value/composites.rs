//! Values of a fixed shape: options, boxes, tuples and arrays.

use super::collections::store_items;
use super::describe::Describer;
use super::in_place::edit_fixed;
use super::packing::Packing;
use super::replicate::{ErasedContext, Replicate};
use crate::row::{Floats, Mode, Row, RowMut, Size, Update};
use crate::schema::{Field, Form, INLINE_ARRAY, Node, Style};

/// The byte before the value of an `Option`: 0 for `None` and 1 for `Some`.
const TAG: Size = Size::bytes(1);

impl<T: Replicate> Replicate for Option<T> {
    const SIZE: Size = TAG.plus(T::SIZE);
    const PACKED_SIZE: Size = TAG.plus(T::PACKED_SIZE);

    fn describe(describer: &mut Describer, floats: Floats) -> Node {
        Node::option(T::describe_part(describer, floats))
    }

    #[inline]
    fn store(&self, mut out: RowMut<'_>, mode: Mode) {
        match self {
            None => out.clear(),
            Some(value) => {
                out.set(0, TAG.bytes, 1);
                let size = T::size_in(Packing::of::<Self>(out.size()));
                value.store(out.part(TAG, size), mode.untracked());
            }
        }
    }

    #[inline]
    fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
        if row.get(0, TAG.bytes) == 0 {
            return Some(None);
        }
        let size = T::size_in(Packing::of::<Self>(row.size()));
        let value = T::load(row.part(TAG, size), mode)?;
        Some(Some(value))
    }

    #[inline]
    fn assign(&mut self, update: Update<'_>, mode: Mode) -> Option<()> {
        if !update.is_changed() {
            return Some(());
        }
        if let Some(intact) = update.if_intact()
            && let Some(value) = self
            && !update.part(Size::ZERO, TAG).is_changed()
        {
            let size = T::size_in(Packing::of::<Self>(update.size()));
            return value.assign(intact.part(TAG, size), mode);
        }
        *self = Self::load(update.new_row(), mode)?;
        Some(())
    }
}

/// A list of one, so that a type can contain itself.
impl<T: Replicate> Replicate for Box<T> {
    const SIZE: Size = Size::LIST;

    fn describe(describer: &mut Describer, floats: Floats) -> Node {
        describer.list::<T>(Form::Boxed, floats)
    }

    fn store(&self, out: RowMut<'_>, mode: Mode) {
        store_items(std::iter::once(self.as_ref()), &mut out.lists[0], mode);
    }

    fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
        let only_row = row.lists[0].iter(T::PACKED_SIZE).next()?;
        T::load(only_row, mode).map(Box::new)
    }

    fn assign(&mut self, update: Update<'_>, mode: Mode) -> Option<()> {
        let only = std::slice::from_mut(self.as_mut());
        if update.is_changed() && edit_fixed(only, update, mode).is_none() {
            *self = Self::load(update.new_row(), mode)?;
        }
        Some(())
    }
}

/// The row of an array's element.
pub(super) fn array_item<T: Replicate, const N: usize>(row: Row<'_>, index: usize) -> Row<'_> {
    if N > INLINE_ARRAY {
        return row.lists[0].row(index, T::PACKED_SIZE);
    }
    let size = T::size_in(Packing::of::<[T; N]>(row.size()));
    row.part(size.times(index), size)
}

impl<T: Replicate, const N: usize> Replicate for [T; N] {
    const SIZE: Size = if N <= INLINE_ARRAY { T::SIZE.times(N) } else { Size::LIST };
    const PACKED_SIZE: Size = if N <= INLINE_ARRAY { T::PACKED_SIZE.times(N) } else { Size::LIST };

    fn describe(describer: &mut Describer, floats: Floats) -> Node {
        if N > INLINE_ARRAY {
            return describer.list::<T>(Form::Array(N), floats);
        }
        let items = (0..N).map(|_| Field::new("", T::describe_part(describer, floats)));
        Node::structure(Style::Array, items.collect())
    }

    #[inline]
    fn store(&self, mut out: RowMut<'_>, mode: Mode) {
        if N > INLINE_ARRAY {
            store_items(self.iter(), &mut out.lists[0], mode);
            return;
        }
        let size = T::size_in(Packing::of::<Self>(out.size()));
        for (index, item) in self.iter().enumerate() {
            item.store(out.part(size.times(index), size), mode.untracked());
        }
    }

    #[inline(always)]
    fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
        if N > INLINE_ARRAY {
            return Vec::<T>::load(row, mode)?.try_into().ok();
        }
        // `array::try_from_fn` is not stable, and going through a `Vec` would allocate.
        let items: [Option<T>; N] =
            std::array::from_fn(|index| T::load(array_item::<T, N>(row, index), mode));
        if !items.iter().all(Option::is_some) {
            return None;
        }
        Some(items.map(|item| item.expect("just checked")))
    }

    #[inline(always)]
    fn assign(&mut self, update: Update<'_>, mode: Mode) -> Option<()> {
        if !update.is_changed() {
            return Some(());
        }
        if N > INLINE_ARRAY {
            if edit_fixed(self, update, mode).is_some() {
                return Some(());
            }
        } else if let Some(intact) = update.if_intact() {
            let size = T::size_in(Packing::of::<Self>(update.size()));
            for (index, item) in self.iter_mut().enumerate() {
                item.assign(intact.part(size.times(index), size), mode)?;
            }
            return Some(());
        }
        *self = Self::load(update.new_row(), mode)?;
        Some(())
    }

    fn blend(&mut self, from: Row<'_>, to: Row<'_>, t: f32, mode: Mode) {
        // A protocol with an interpolated field inside a longer array is refused when it is built.
        if N > INLINE_ARRAY {
            return;
        }
        for (index, item) in self.iter_mut().enumerate() {
            item.blend(array_item::<T, N>(from, index), array_item::<T, N>(to, index), t, mode);
        }
    }
}

impl<T: ?Sized + 'static> Replicate for std::marker::PhantomData<T>
where
    Self: Send + Sync,
{
    const SIZE: Size = Size::ZERO;

    fn describe(describer: &mut Describer, floats: Floats) -> Node {
        <()>::describe(describer, floats)
    }

    fn store(&self, _: RowMut<'_>, _: Mode) {}

    fn load(_: Row<'_>, _: Mode) -> Option<Self> {
        Some(Self)
    }
}

impl Replicate for () {
    const SIZE: Size = Size::ZERO;

    fn describe(_: &mut Describer, _: Floats) -> Node {
        Node::structure(Style::Tuple, Vec::new())
    }

    fn store(&self, _: RowMut<'_>, _: Mode) {}

    fn load(_: Row<'_>, _: Mode) -> Option<Self> {
        Some(())
    }
}

/// Returns the offset `next`, and moves it past a part of `size`.
#[inline]
fn advance(next: &mut Size, size: Size) -> Size {
    let at = *next;
    *next = at.plus(size);
    at
}

/// A tuple's parts lie one after another in its row. Takes each part's type and index.
macro_rules! tuple {
    ($($T:ident $index:tt)+) => {
        impl<$($T: Replicate),+> Replicate for ($($T,)+) {
            const SIZE: Size = Size::ZERO$(.plus($T::SIZE))+;
            const PACKED_SIZE: Size = Size::ZERO$(.plus($T::PACKED_SIZE))+;

            fn describe(describer: &mut Describer, floats: Floats) -> Node {
                let fields = vec![$(Field::new("", $T::describe_part(describer, floats))),+];
                Node::structure(Style::Tuple, fields)
            }

            #[inline]
            fn store(&self, mut out: RowMut<'_>, mode: Mode) {
                let packing = Packing::of::<Self>(out.size());
                let mut at = Size::ZERO;
                $(let size = $T::size_in(packing);
                self.$index.store(out.part(advance(&mut at, size), size), mode);)+
            }

            #[inline]
            fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
                let packing = Packing::of::<Self>(row.size());
                let mut at = Size::ZERO;
                Some(($({
                    let size = $T::size_in(packing);
                    $T::load(row.part(advance(&mut at, size), size), mode)?
                },)+))
            }

            #[inline]
            fn reload(&mut self, row: Row<'_>, mode: Mode) -> Option<()> {
                let mut at = Size::ZERO;
                $(self.$index.reload(row.part(advance(&mut at, $T::SIZE), $T::SIZE), mode)?;)+
                Some(())
            }

            #[inline]
            fn assign(&mut self, update: Update<'_>, mode: Mode) -> Option<()> {
                let packing = Packing::of::<Self>(update.size());
                let mut at = Size::ZERO;
                $(let size = $T::size_in(packing);
                self.$index.assign(update.part(advance(&mut at, size), size), mode)?;)+
                Some(())
            }

            fn notify(&mut self, cx: &mut ErasedContext<'_>, update: Update<'_>, mode: Mode) {
                let mut at = Size::ZERO;
                $(self.$index.notify(cx, update.part(advance(&mut at, $T::SIZE), $T::SIZE), mode);)+
            }

            fn blend(&mut self, from: Row<'_>, to: Row<'_>, t: f32, mode: Mode) {
                let mut next = Size::ZERO;
                $(let at = advance(&mut next, $T::SIZE);
                self.$index.blend(from.part(at, $T::SIZE), to.part(at, $T::SIZE), t, mode);)+
            }
        }
    };
}

/// Calls `tuple!` for `A 0`, then for `A 0 B 1`, and so on.
macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $T:ident $index:tt $($rest:tt)*) => {
        tuple!($($done)* $T $index);
        tuples!([$($done)* $T $index] $($rest)*);
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
