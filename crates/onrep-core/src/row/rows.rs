//! Storage for rows, and views of one row.
//!
//! Two values replicate alike exactly when their rows are equal, so unused parts are always zero.

use std::ops::Range;

use super::Size;
use super::size::LIST_WEIGHT;

/// Any number of rows of one size. It does not know that size, so callers pass it in.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Rows {
    /// The number of rows.
    pub(crate) len: usize,
    /// The bytes of the first row, then of the second, and so on.
    pub(crate) bytes: Vec<u8>,
    /// The lists of the first row, then of the second, and so on.
    pub(crate) lists: Vec<Rows>,
}

// A derived `clone_from` would not reuse the buffers.
impl Clone for Rows {
    fn clone(&self) -> Self {
        Self { len: self.len, bytes: self.bytes.clone(), lists: self.lists.clone() }
    }

    fn clone_from(&mut self, source: &Self) {
        self.len = source.len;
        self.bytes.clone_from(&source.bytes);
        self.lists.clone_from(&source.lists);
    }
}

impl Rows {
    /// One row of zeros.
    pub(crate) fn single(size: Size) -> Self {
        let mut rows = Self::default();
        rows.resize(1, size);
        rows
    }

    /// One row, a copy of `row`.
    pub(crate) fn copy_of(row: Row<'_>) -> Self {
        let mut rows = Self::default();
        rows.push(row, 1);
        rows
    }

    /// Drops rows from the end, or adds rows of zeros.
    #[inline]
    pub(crate) fn resize(&mut self, len: usize, size: Size) {
        self.len = len;
        self.bytes.resize(len * size.bytes, 0);
        if size.lists > 0 || !self.lists.is_empty() {
            self.lists.resize_with(len * size.lists, Self::default);
        }
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.resize(0, Size::ZERO);
    }

    /// Gives back memory, if most of it is unused.
    pub(crate) fn trim(&mut self) {
        if self.bytes.capacity() > 4 * self.bytes.len() + 1024 {
            self.bytes.shrink_to(2 * self.bytes.len());
        }
        if self.lists.capacity() > 4 * self.lists.len() + 16 {
            self.lists.shrink_to(2 * self.lists.len());
        }
    }

    /// Makes this a list of one-byte rows.
    #[inline]
    pub(crate) fn set_bytes(&mut self, bytes: &[u8]) {
        self.len = bytes.len();
        self.bytes.clear();
        self.bytes.extend_from_slice(bytes);
    }

    /// All the rows as one; for a single row, that row.
    #[inline]
    pub(crate) fn all(&self) -> Row<'_> {
        Row { bytes: &self.bytes, lists: &self.lists }
    }

    #[inline]
    pub(crate) fn all_mut(&mut self) -> RowMut<'_> {
        RowMut { bytes: &mut self.bytes, lists: &mut self.lists }
    }

    #[inline]
    pub(crate) fn row(&self, index: usize, size: Size) -> Row<'_> {
        self.all().part(size.times(index), size)
    }

    #[inline]
    pub(crate) fn row_mut(&mut self, index: usize, size: Size) -> RowMut<'_> {
        let at = size.times(index);
        RowMut {
            bytes: &mut self.bytes[at.byte_range(size)],
            lists: &mut self.lists[at.list_range(size)],
        }
    }

    /// The row at `index`, after adding rows of zeros up to it.
    #[inline]
    pub(crate) fn ensure_row(&mut self, index: usize, size: Size) -> RowMut<'_> {
        if index >= self.len {
            self.resize(index + 1, size);
        }
        self.row_mut(index, size)
    }

    pub(crate) fn iter(&self, size: Size) -> impl ExactSizeIterator<Item = Row<'_>> {
        (0..self.len).map(move |index| self.row(index, size))
    }

    /// Moves some rows of `source` to the end of this list. In `source` their lists become empty.
    pub(crate) fn take_from(&mut self, source: &mut Self, rows: Range<usize>, size: Size) {
        let at = size.times(rows.start);
        let span = size.times(rows.len());
        self.len += rows.len();
        self.bytes.extend_from_slice(&source.bytes[at.byte_range(span)]);
        self.lists.extend(source.lists[at.list_range(span)].iter_mut().map(std::mem::take));
    }

    /// Adds copies of `count` rows, which lie one after another in `source`.
    pub(crate) fn push(&mut self, source: Row<'_>, count: usize) {
        self.len += count;
        self.bytes.extend_from_slice(source.bytes);
        self.lists.extend_from_slice(source.lists);
    }

    /// Some consecutive rows as one.
    pub(crate) fn span(&self, rows: Range<usize>, size: Size) -> Row<'_> {
        self.all().part(size.times(rows.start), size.times(rows.len()))
    }

    /// The memory that limits charge for some of the rows.
    pub(crate) fn weight_of(&self, rows: Range<usize>, size: Size) -> usize {
        let own = rows.len() * size.weight();
        own + self.span(rows, size).lists.iter().map(Self::weight).sum::<usize>()
    }

    /// The memory that limits charge for the contents.
    pub(crate) fn weight(&self) -> usize {
        let own = self.bytes.len() + self.lists.len() * LIST_WEIGHT;
        let nested: usize = self.lists.iter().map(Self::weight).sum();
        // Each row weighs at least one, as in `Size::weight`.
        own.max(self.len) + nested
    }
}

/// One value to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) lists: &'a [Rows],
}

impl<'a> Row<'a> {
    /// Its bytes and lists.
    #[inline(always)]
    pub fn size(self) -> Size {
        Size { bytes: self.bytes.len(), lists: self.lists.len() }
    }

    /// The value of `size` at the offset `at`.
    #[inline(always)]
    pub fn part(self, at: Size, size: Size) -> Self {
        Self { bytes: &self.bytes[at.byte_range(size)], lists: &self.lists[at.list_range(size)] }
    }

    /// The number at the byte offset `at`, which is 1, 2, 4 or 8 bytes wide.
    #[inline(always)]
    pub fn get(self, at: usize, width: usize) -> u64 {
        match width {
            1 => u64::from(self.bytes[at]),
            2 => u64::from(u16::from_le_bytes(self.array(at))),
            4 => u64::from(u32::from_le_bytes(self.array(at))),
            _ => u64::from_le_bytes(self.array(at)),
        }
    }

    #[inline]
    pub(crate) fn array<const N: usize>(self, at: usize) -> [u8; N] {
        let mut array = [0; N];
        array.copy_from_slice(&self.bytes[at..at + N]);
        array
    }
}

/// One value to write.
#[derive(Debug)]
pub struct RowMut<'a> {
    pub(crate) bytes: &'a mut [u8],
    pub(crate) lists: &'a mut [Rows],
}

impl RowMut<'_> {
    /// Its bytes and lists.
    #[inline(always)]
    pub fn size(&self) -> Size {
        Size { bytes: self.bytes.len(), lists: self.lists.len() }
    }

    /// The value of `size` at the offset `at`.
    #[inline]
    pub fn part(&mut self, at: Size, size: Size) -> RowMut<'_> {
        RowMut {
            bytes: &mut self.bytes[at.byte_range(size)],
            lists: &mut self.lists[at.list_range(size)],
        }
    }

    /// Sets the number at the byte offset `at`, which is 1, 2, 4 or 8 bytes wide.
    #[inline(always)]
    pub fn set(&mut self, at: usize, width: usize, value: u64) {
        let bytes = value.to_le_bytes();
        match width {
            1 => self.bytes[at] = bytes[0],
            2 => self.bytes[at..at + 2].copy_from_slice(&bytes[..2]),
            4 => self.bytes[at..at + 4].copy_from_slice(&bytes[..4]),
            _ => self.bytes[at..at + 8].copy_from_slice(&bytes),
        }
    }

    /// Zeroes the numbers and empties the lists.
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.fill(0);
        for list in self.lists.iter_mut() {
            list.clear();
        }
    }

    #[inline]
    pub(crate) fn reborrow(&mut self) -> RowMut<'_> {
        RowMut { bytes: self.bytes, lists: self.lists }
    }

    #[inline]
    pub(crate) fn as_row(&self) -> Row<'_> {
        Row { bytes: self.bytes, lists: self.lists }
    }

    #[inline]
    pub(crate) fn copy_from(&mut self, source: Row<'_>) {
        self.bytes.copy_from_slice(source.bytes);
        self.lists.clone_from_slice(source.lists);
    }

    /// Copies one part of a row of the same size.
    pub(crate) fn copy_part(&mut self, source: Row<'_>, at: Size, size: Size) {
        self.part(at, size).copy_from(source.part(at, size));
    }
}
