//! The two ways in which the variants of an enum lie in a row.
//!
//! ```text
//! enum Shape { Dot(u8), Line(u8, u8) }      spread   tag | Dot.0 | Line.0 Line.1
//!                                           packed   tag | Dot.0
//!                                                        | Line.0 Line.1
//! ```
//!
//! An actor's own row is spread, because each of its leaves has a stamp and a history. The elements
//! of a list have neither, and are packed, so each costs only its largest variant.
//!
//! Whoever holds a value gives it a row of exactly one of its two sizes, and that is how the value
//! knows which is meant. A type with only one size is always spread, with all that is inside it.

use super::replicate::Replicate;
use crate::row::Size;

/// How the variants of the enums in one value lie in its row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Packing {
    /// Side by side.
    #[default]
    Spread,
    /// In the same place.
    Packed,
}

impl Packing {
    /// That of a `T` in a row of this size. For a type with no enum it is a constant.
    #[inline(always)]
    pub fn of<T: Replicate>(row: Size) -> Self {
        if row == T::PACKED_SIZE { Self::Packed.inside::<T>() } else { Self::Spread }
    }

    /// That of a `T` which is part of a value with this packing.
    #[inline(always)]
    pub(super) fn inside<T: Replicate>(self) -> Self {
        if T::PACKED_SIZE == T::SIZE { Self::Spread } else { self }
    }

    /// One of two sizes or offsets.
    #[inline(always)]
    pub fn choose(self, spread: Size, packed: Size) -> Size {
        match self {
            Self::Spread => spread,
            Self::Packed => packed,
        }
    }
}
