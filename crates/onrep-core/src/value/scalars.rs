//! Values that are one or two numbers.

use std::ops::Range;
use std::time::Duration;

use super::describe::Describer;
use super::replicate::Replicate;
use crate::ids::{ActorId, ClientId, ComponentRef, Group, Ref};
use crate::row::quantise::{pack_f32, pack_f64, unpack_f32, unpack_f64};
use crate::row::{Floats, Mode, Row, RowMut, Rows, Size};
use crate::schema::{Field, Node, Number, Style};

/// Checks every number before it loads any. For a type whose every value is valid the check
/// compiles to nothing, and the rest to a copy.
#[inline]
fn load_numbers<T: Replicate>(
    list: &Rows,
    items: Range<usize>,
    mode: Mode,
    out: &mut impl Extend<T>,
) -> Option<()> {
    let cells = list.span(items, T::SIZE).bytes.chunks_exact(T::SIZE.bytes);
    let numbers = cells.map(|bytes| T::load(Row { bytes, lists: &[] }, mode));
    if !numbers.clone().all(|number| number.is_some()) {
        return None;
    }
    out.extend(numbers.map(|number| number.expect("just checked")));
    Some(())
}

/// A value that is one number of `width` bytes. `store` turns it into a `u64`, and `load` turns
/// that back or gives `None`.
macro_rules! scalar {
    (
        $type:ty $(where $generic:ident)?,
        width: $width:expr, kind: $kind:expr, store: $store:expr, load: $load:expr $(,)?
    ) => {
        impl$(<$generic: 'static>)? Replicate for $type {
            const SIZE: Size = Size::bytes($width);

            fn describe(_: &mut Describer, _: Floats) -> Node {
                Node::number($kind, $width)
            }

            #[inline]
            fn store(&self, mut out: RowMut<'_>, _: Mode) {
                out.set(0, $width, $store(*self));
            }

            #[inline]
            fn load(row: Row<'_>, _: Mode) -> Option<Self> {
                $load(row.get(0, $width))
            }

            #[inline]
            fn load_items(
                list: &Rows,
                items: Range<usize>,
                mode: Mode,
                out: &mut impl Extend<Self>,
            ) -> Option<()> {
                load_numbers(list, items, mode, out)
            }
        }
    };
}

macro_rules! integers {
    ($kind:expr => $($type:ty),*) => {$(
        scalar! {
            $type, width: size_of::<$type>(), kind: $kind,
            store: |value| value as u64,
            load: |cell| Some(cell as $type),
        }
    )*};
}

integers!(Number::Unsigned => u8, u16, u32, u64);
integers!(Number::Signed => i8, i16, i32, i64);

// These two are 8 bytes everywhere, so that 32-bit and 64-bit machines can play together.
scalar! {
    usize, width: 8, kind: Number::Unsigned,
    store: |value| value as u64,
    load: |cell| usize::try_from(cell).ok(),
}
scalar! {
    isize, width: 8, kind: Number::Signed,
    store: |value| value as u64,
    load: |cell| isize::try_from(cell as i64).ok(),
}

scalar! {
    bool, width: 1, kind: Number::Bool,
    store: u64::from,
    load: |cell| Some(cell != 0),
}
scalar! {
    char, width: 4, kind: Number::Char,
    store: u64::from,
    load: |cell| char::from_u32(cell as u32),
}
scalar! {
    ClientId, width: 8, kind: Number::Unsigned,
    store: ClientId::get,
    load: |cell| Some(ClientId::new(cell)),
}
scalar! {
    Group, width: 8, kind: Number::Unsigned,
    store: Group::get,
    load: |cell| Some(Group::new(cell)),
}
scalar! {
    Ref<T> where T, width: 8, kind: Number::Ref,
    store: |reference: Self| reference.id.0,
    load: |cell| Some(Ref::new(ActorId(cell))),
}

scalar! {
    ComponentRef<C> where C, width: 8, kind: Number::Ref,
    store: |reference: Self| reference.0.id.0,
    load: |cell| Some(ComponentRef(Ref::new(ActorId(cell)))),
}

macro_rules! float {
    ($type:ty, $bits:ty, $pack:ident, $unpack:ident) => {
        impl Replicate for $type {
            const SIZE: Size = Size::bytes(size_of::<$type>());

            fn describe(_: &mut Describer, floats: Floats) -> Node {
                Node::number(Number::Float(floats), size_of::<$type>())
            }

            #[inline]
            fn store(&self, mut out: RowMut<'_>, mode: Mode) {
                let cell = $pack(*self, mode.floats);
                out.set(0, size_of::<$type>(), cell.into());
            }

            #[inline]
            fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
                let cell = row.get(0, size_of::<$type>()) as $bits;
                Some($unpack(cell, mode.floats))
            }
        }
    };
}

float!(f32, u32, pack_f32, unpack_f32);
float!(f64, u64, pack_f64, unpack_f64);

/// A value that travels as a struct of two numbers. `split` gives the two, and `join` is an
/// expression that makes the value from them, or `None`.
macro_rules! pair {
    (
        $type:ty as $style:path { $a:ident: $first:ty, $b:ident: $second:ty },
        split: $split:expr, join: $join:expr $(,)?
    ) => {
        impl Replicate for $type {
            const SIZE: Size = <($first, $second)>::SIZE;

            fn describe(describer: &mut Describer, floats: Floats) -> Node {
                let first = Field::new(stringify!($a), <$first>::describe(describer, floats));
                let second = Field::new(stringify!($b), <$second>::describe(describer, floats));
                Node::structure($style, vec![first, second])
            }

            fn store(&self, out: RowMut<'_>, mode: Mode) {
                <($first, $second)>::store(&$split(*self), out, mode);
            }

            fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
                let ($a, $b) = <($first, $second)>::load(row, mode)?;
                $join
            }
        }
    };
}

pair! {
    u128 as Style::Wide { low: u64, high: u64 },
    split: |value| (value as u64, (value >> 64) as u64),
    join: Some(u128::from(high) << 64 | u128::from(low)),
}
pair! {
    i128 as Style::Wide { low: u64, high: i64 },
    split: |value| (value as u64, (value >> 64) as i64),
    join: Some(i128::from(high) << 64 | i128::from(low)),
}
pair! {
    Duration as Style::Named { secs: u64, nanos: u32 },
    split: |duration: Self| (duration.as_secs(), duration.subsec_nanos()),
    join: (nanos < 1_000_000_000).then(|| Duration::new(secs, nanos)),
}
