//! Sizes of rows, and offsets within them.
//!
//! A row keeps its bytes and its lists apart, so both are measured in two numbers.

use std::ops::Range;

/// The size of an empty `Rows` on a 64-bit machine, fixed so that both sides agree on weights.
pub(super) const LIST_WEIGHT: usize = 56;

/// The size of a row, or an offset within one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub(crate) bytes: usize,
    pub(crate) lists: usize,
}

impl Size {
    /// Nothing.
    pub const ZERO: Self = Self::bytes(0);
    /// One list, and no bytes.
    pub(crate) const LIST: Self = Self { bytes: 0, lists: 1 };

    /// So many bytes, and no lists.
    pub const fn bytes(bytes: usize) -> Self {
        Self { bytes, lists: 0 }
    }

    /// The size of this followed by `other`.
    pub const fn plus(self, other: Self) -> Self {
        Self { bytes: self.bytes + other.bytes, lists: self.lists + other.lists }
    }

    /// The least size that has room for either.
    pub const fn max(self, other: Self) -> Self {
        Self {
            bytes: if self.bytes > other.bytes { self.bytes } else { other.bytes },
            lists: if self.lists > other.lists { self.lists } else { other.lists },
        }
    }

    pub(crate) const fn times(self, count: usize) -> Self {
        Self { bytes: self.bytes * count, lists: self.lists * count }
    }

    /// The memory that limits charge for a row, without the contents of its lists. It is at least
    /// one, so that a limit also bounds a list of empty rows.
    pub(crate) const fn weight(self) -> usize {
        let weight = self.bytes + self.lists * LIST_WEIGHT;
        if weight == 0 { 1 } else { weight }
    }

    /// The bytes of a value of `size` at this offset.
    #[inline]
    pub(crate) fn byte_range(self, size: Self) -> Range<usize> {
        self.bytes..self.bytes + size.bytes
    }

    /// The lists of a value of `size` at this offset.
    #[inline]
    pub(crate) fn list_range(self, size: Self) -> Range<usize> {
        self.lists..self.lists + size.lists
    }
}
