//! The order of the entries of maps and sets.
//!
//! It is defined on rows, not by the key type's `Ord`. So a hash map has one too, equal maps have
//! equal rows, and both sides of a connection agree on the index of each entry.

use std::cell::RefCell;
use std::cmp::Ordering;

use super::{Row, Rows, Size};

impl Row<'_> {
    /// The order of map keys: the bytes as one little-endian number, then the lists.
    pub(crate) fn order(self, other: Self) -> Ordering {
        let by_bytes = self.bytes.iter().rev().cmp(other.bytes.iter().rev());
        by_bytes.then_with(|| order_lists(self.lists, other.lists))
    }

    /// The first eight bytes that [`order`](Self::order) looks at, as one number. Keys with
    /// different prefixes sort as their prefixes do.
    fn sort_prefix(self) -> u64 {
        let append = |prefix: u64, byte: &u8| prefix << 8 | u64::from(*byte);
        match self.lists.first() {
            // A key such as a `String`. Short ones are padded, so that "b" comes after "ab".
            Some(list) if self.bytes.is_empty() => {
                list.bytes.iter().chain(&[0; 8]).take(8).fold(0, append)
            }
            _ => self.bytes.iter().rev().take(8).fold(0, append),
        }
    }
}

/// Lists are ordered as words in a dictionary are: by their bytes, then by the lists inside them.
fn order_lists(left: &[Rows], right: &[Rows]) -> Ordering {
    for (left, right) in left.iter().zip(right) {
        let by_bytes = left.bytes.cmp(&right.bytes);
        let order = by_bytes.then_with(|| order_lists(&left.lists, &right.lists));
        if order.is_ne() {
            return order;
        }
    }
    left.len().cmp(&right.len())
}

/// Stands for a row while sorting, so that most comparisons are of two numbers.
struct SortEntry {
    prefix: u64,
    index: usize,
}

#[derive(Default)]
struct SortBuffers {
    entries: Vec<SortEntry>,
    sorted: Rows,
}

thread_local! {
    /// Kept so that a touched hash map is sorted without allocating.
    static BUFFERS: RefCell<SortBuffers> = RefCell::default();
}

impl Rows {
    /// Sorts rows of `size` by the `key` that each starts with.
    pub(crate) fn sort(&mut self, size: Size, key: Size) {
        let key_of = |index: usize| self.row(index, size).part(Size::ZERO, key);
        let is_sorted = (1..self.len).all(|index| key_of(index - 1).order(key_of(index)).is_le());
        if !is_sorted {
            BUFFERS.with_borrow_mut(|buffers| self.sort_using(buffers, size, key));
        }
    }

    fn sort_using(&mut self, buffers: &mut SortBuffers, size: Size, key: Size) {
        let SortBuffers { entries, sorted } = buffers;
        let key_of = |index: usize| self.row(index, size).part(Size::ZERO, key);
        let entry_of = |index: usize| SortEntry { prefix: key_of(index).sort_prefix(), index };
        entries.clear();
        entries.extend((0..self.len).map(entry_of));
        entries.sort_unstable_by(|left, right| {
            let by_prefix = left.prefix.cmp(&right.prefix);
            by_prefix.then_with(|| key_of(left.index).order(key_of(right.index)))
        });

        sorted.clear();
        for entry in entries.iter() {
            sorted.take_from(self, entry.index..entry.index + 1, size);
        }
        // The rows go back rather than the buffers changing places, so that a small map does not
        // end up holding the memory of the largest.
        self.bytes.copy_from_slice(&sorted.bytes);
        self.lists.swap_with_slice(&mut sorted.lists);
    }
}

#[cfg(test)]
mod tests {
    use crate::row::{Rows, Size};

    #[test]
    fn numbers_sort_by_value_and_keep_what_follows_the_key() {
        let mut rows =
            Rows { len: 3, bytes: vec![0, 1, b'c', 9, 0, b'b', 2, 0, b'a'], lists: vec![] };
        rows.sort(Size::bytes(3), Size::bytes(2));
        assert_eq!(rows.bytes, [2, 0, b'a', 9, 0, b'b', 0, 1, b'c']);
    }

    #[test]
    fn strings_sort_as_in_a_dictionary_even_past_their_prefix() {
        let strings = |texts: [&str; 4]| {
            let list = |text: &str| Rows { len: text.len(), bytes: text.into(), lists: vec![] };
            Rows { len: 4, bytes: vec![], lists: texts.map(list).into() }
        };
        let mut rows = strings(["b", "longsword +2", "ab", "longsword +1"]);
        rows.sort(Size::LIST, Size::LIST);
        assert_eq!(rows, strings(["ab", "b", "longsword +1", "longsword +2"]));
    }
}
