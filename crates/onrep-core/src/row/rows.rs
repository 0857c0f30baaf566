//! The flat form of values.
//!
//! A row holds each number little-endian at a fixed offset, and each collection as a list of rows.
//! Two values replicate alike exactly when their rows are equal, so unused parts are always zero.

use std::cmp::Ordering;
use std::ops::Range;

/// The size of a row, or an offset within one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub(crate) bytes: usize,
    pub(crate) lists: usize,
}

impl Size {
    /// Nothing.
    pub const ZERO: Self = Self::bytes(0);
    pub(crate) const LIST: Self = Self { bytes: 0, lists: 1 };

    /// Only bytes.
    pub const fn bytes(bytes: usize) -> Self {
        Self { bytes, lists: 0 }
    }

    /// One after the other.
    pub const fn plus(self, other: Self) -> Self {
        Self { bytes: self.bytes + other.bytes, lists: self.lists + other.lists }
    }

    pub(crate) const fn times(self, count: usize) -> Self {
        Self { bytes: self.bytes * count, lists: self.lists * count }
    }

    /// The memory that limits charge for a row, without the contents of its lists.
    pub(crate) const fn weight(self) -> usize {
        let weight = self.bytes + self.lists * LIST_WEIGHT;
        if weight == 0 { 1 } else { weight }
    }

    #[inline]
    pub(crate) fn byte_range(self, size: Self) -> Range<usize> {
        self.bytes..self.bytes + size.bytes
    }

    #[inline]
    pub(crate) fn list_range(self, size: Self) -> Range<usize> {
        self.lists..self.lists + size.lists
    }
}

/// The size of an empty [`Rows`] on a 64-bit machine, fixed so that both sides agree on weights.
const LIST_WEIGHT: usize = 56;

/// Any number of rows of one size.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Rows {
    pub(crate) len: usize,
    pub(crate) bytes: Vec<u8>,
    pub(crate) lists: Vec<Rows>,
}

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

    /// Moves some rows of `source` to the end of this list.
    pub(crate) fn take_from(&mut self, source: &mut Self, rows: Range<usize>, size: Size) {
        let (at, span) = (size.times(rows.start), size.times(rows.len()));
        self.len += rows.len();
        self.bytes.extend_from_slice(&source.bytes[at.byte_range(span)]);
        self.lists.extend(source.lists[at.list_range(span)].iter_mut().map(std::mem::take));
    }

    /// The memory that limits charge for the contents.
    pub(crate) fn weight(&self) -> usize {
        let own = (self.bytes.len() + self.lists.len() * LIST_WEIGHT).max(self.len);
        own + self.lists.iter().map(Self::weight).sum::<usize>()
    }

    fn order(&self, other: &Self) -> Ordering {
        self.bytes.cmp(&other.bytes).then_with(|| order_lists(&self.lists, &other.lists))
    }

    /// Puts the entries of a map or set in the one order that both sides use.
    pub(crate) fn sort(&mut self, size: Size, key: Size) {
        let key_of = |index: usize| self.row(index, size).part(Size::ZERO, key);
        if (1..self.len).all(|index| key_of(index - 1).order(key_of(index)).is_le()) {
            return;
        }
        SORTING.with_borrow_mut(|(order, sorted)| {
            let key_of = |index: usize| self.row(index, size).part(Size::ZERO, key);
            order.clear();
            order.extend((0..self.len).map(|index| (key_of(index).sort_prefix(), index)));
            order.sort_unstable_by(|a, b| {
                a.0.cmp(&b.0).then_with(|| key_of(a.1).order(key_of(b.1)))
            });
            sorted.clear();
            for &(_, index) in order.iter() {
                sorted.take_from(self, index..index + 1, size);
            }
            self.bytes.copy_from_slice(&sorted.bytes);
            self.lists.swap_with_slice(&mut sorted.lists);
        });
    }
}

thread_local! {
    /// Kept so that a touched hash map is sorted without allocating.
    static SORTING: std::cell::RefCell<(Vec<(u64, usize)>, Rows)> = Default::default();
}

fn order_lists(a: &[Rows], b: &[Rows]) -> Ordering {
    let differing = a.iter().zip(b).map(|(a, b)| a.order(b)).find(|order| order.is_ne());
    differing.unwrap_or_else(|| a.len().cmp(&b.len()))
}

/// One value to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) lists: &'a [Rows],
}

impl<'a> Row<'a> {
    /// The value of `size` at the offset `at`.
    #[inline(always)]
    pub fn part(self, at: Size, size: Size) -> Self {
        Self { bytes: &self.bytes[at.byte_range(size)], lists: &self.lists[at.list_range(size)] }
    }

    /// The number of `width` bytes at the byte offset `at`.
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

    /// The order of map keys: the bytes as one little-endian number, then the lists.
    pub(crate) fn order(self, other: Self) -> Ordering {
        let bytes = self.bytes.iter().rev().cmp(other.bytes.iter().rev());
        bytes.then_with(|| order_lists(self.lists, other.lists))
    }

    /// A number that sorts as [`order`](Self::order) does, but for ties.
    fn sort_prefix(self) -> u64 {
        let push = |prefix: u64, byte: &u8| prefix << 8 | u64::from(*byte);
        match self.lists.first() {
            Some(text) if self.bytes.is_empty() => {
                text.bytes.iter().chain(&[0; 8]).take(8).fold(0, push)
            }
            _ => self.bytes.iter().rev().take(8).fold(0, push),
        }
    }
}

/// One value to write.
#[derive(Debug)]
pub struct RowMut<'a> {
    pub(crate) bytes: &'a mut [u8],
    pub(crate) lists: &'a mut [Rows],
}

impl RowMut<'_> {
    /// The value of `size` at the offset `at`.
    #[inline]
    pub fn part(&mut self, at: Size, size: Size) -> RowMut<'_> {
        RowMut {
            bytes: &mut self.bytes[at.byte_range(size)],
            lists: &mut self.lists[at.list_range(size)],
        }
    }

    /// Sets the number of `width` bytes at the byte offset `at`.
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
        self.lists.iter_mut().for_each(Rows::clear);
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
