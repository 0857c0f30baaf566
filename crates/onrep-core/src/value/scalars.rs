//! Values that are one or two numbers.

use std::time::Duration;

use super::replicate::Replicate;
use crate::ids::{ActorId, ClientId, Group, Ref};
use crate::row::quantise::{pack_f32, pack_f64, unpack_f32, unpack_f64};
use crate::row::{Floats, Mode, Row, RowMut, Size};
use crate::schema::{Describer, Field, Node, Number, Style};

macro_rules! scalar {
    ($(<$generic:ident>)? => $type:ty, $width:expr, $number:expr, $store:expr, $load:expr) => {
        impl$(<$generic: 'static>)? Replicate for $type {
            const SIZE: Size = Size::bytes($width);

            fn describe(_: &mut Describer, _: Floats) -> Node {
                Node::number($number, $width)
            }

            #[inline]
            fn store(&self, mut out: RowMut<'_>, _: Mode) {
                out.set(0, $width, $store(*self));
            }

            #[inline]
            fn load(row: Row<'_>, _: Mode) -> Option<Self> {
                $load(row.get(0, $width))
            }
        }
    };
}

macro_rules! integers {
    ($number:expr => $($type:ty),*) => {$(
        scalar!(=> $type, size_of::<$type>(), $number, |v| v as u64, |v| Some(v as $type));
    )*};
}

integers!(Number::Unsigned => u8, u16, u32, u64);
integers!(Number::Signed => i8, i16, i32, i64);
scalar!(=> usize, 8, Number::Unsigned, |v| v as u64, |v| usize::try_from(v).ok());
scalar!(=> isize, 8, Number::Signed, |v| v as u64, |v| isize::try_from(v as i64).ok());
scalar!(=> bool, 1, Number::Bool, u64::from, |v| Some(v != 0));
scalar!(=> char, 4, Number::Char, u64::from, |v| char::from_u32(v as u32));
scalar!(=> ClientId, 8, Number::Unsigned, ClientId::get, |v| Some(ClientId::new(v)));
scalar!(=> Group, 8, Number::Unsigned, Group::get, |v| Some(Group::new(v)));
scalar!(<T> => Ref<T>, 8, Number::Ref, |v: Self| v.id.0, |v| Some(Ref::new(ActorId(v))));

macro_rules! float {
    ($type:ty, $bits:ty, $pack:ident, $unpack:ident) => {
        impl Replicate for $type {
            const SIZE: Size = Size::bytes(size_of::<$type>());

            fn describe(_: &mut Describer, floats: Floats) -> Node {
                Node::number(Number::Float(floats), size_of::<$type>())
            }

            #[inline]
            fn store(&self, mut out: RowMut<'_>, mode: Mode) {
                out.set(0, size_of::<$type>(), $pack(*self, mode.floats).into());
            }

            #[inline]
            fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
                Some($unpack(row.get(0, size_of::<$type>()) as $bits, mode.floats))
            }
        }
    };
}

float!(f32, u32, pack_f32, unpack_f32);
float!(f64, u64, pack_f64, unpack_f64);

/// A value that travels as a pair of numbers.
macro_rules! pair {
    ($type:ty, $style:expr, $a:ident: $first:ty, $b:ident: $second:ty, $split:expr, $join:expr) => {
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

pair!(u128, Style::Wide, low: u64, high: u64, |v| (v as u64, (v >> 64) as u64),
    Some(u128::from(high) << 64 | u128::from(low)));
pair!(i128, Style::Wide, low: u64, high: i64, |v| (v as u64, (v >> 64) as i64),
    Some(i128::from(high) << 64 | i128::from(low)));
pair!(Duration, Style::Named, secs: u64, nanos: u32, |v: Self| (v.as_secs(), v.subsec_nanos()),
    (nanos < 1_000_000_000).then(|| Duration::new(secs, nanos)));
