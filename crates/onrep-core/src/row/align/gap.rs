//! Pairing up the rows that lie between two common runs.
//!
//! Suppose `[sword x1, potion x5]` becomes `[potion x4]`. No row is equal, and pairing by position
//! would change the sword into a potion and remove the real one. Here the removal goes where it
//! leaves the most similar rows paired: the sword is removed and the potion changes.

use super::{Aligner, Point, Region};
use crate::row::{Row, Rows};

impl Aligner<'_> {
    /// Diffs a region with no common run, removing or inserting rows at one place in it.
    pub(super) fn diff_gap(&mut self, gap: Region) {
        let divide = gap.end.back(self.rows_to_pair_from_end(gap));
        self.diff_by_position(gap.start.to(divide));
        self.diff_by_position(divide.to(gap.end));
    }

    /// How many pairs of rows belong after the place where rows are removed or inserted.
    fn rows_to_pair_from_end(&self, gap: Region) -> usize {
        // Rows of a single byte are equal or not; there is no being similar.
        if gap.old_len() == gap.new_len() || self.size.weight() <= 1 {
            return 0;
        }
        let similarity = |at: Point| shared_bytes(self.old_row(at), self.new_row(at)) as isize;
        let paired = gap.shorter_len();
        let mut gain = 0;
        let mut best_gain = 0;
        let mut best_count = 0;
        // Each turn moves the place up by one, which swaps the last pair that is counted from the
        // start for one more that is counted from the end.
        for count in 1..=paired {
            gain += similarity(gap.end.back(count));
            gain -= similarity(gap.start.forward(paired - count));
            if gain > best_gain {
                best_gain = gain;
                best_count = count;
            }
        }
        best_count
    }
}

/// Roughly how many bytes two rows have in common.
fn shared_bytes(old: Row<'_>, new: Row<'_>) -> usize {
    let mut shared = old.bytes.iter().zip(new.bytes).filter(|(old, new)| old == new).count();
    for (old_list, new_list) in old.lists.iter().zip(new.lists) {
        shared += shared_list_bytes(old_list, new_list);
    }
    shared
}

/// The bytes that two lists share at either end, and the weight of the equal lists inside them.
fn shared_list_bytes(old: &Rows, new: &Rows) -> usize {
    let is_equal = |(old, new): &(&u8, &u8)| old == new;
    let prefix = old.bytes.iter().zip(&new.bytes).take_while(is_equal).count();
    let old_backwards = old.bytes[prefix..].iter().rev();
    let new_backwards = new.bytes[prefix..].iter().rev();
    let suffix = old_backwards.zip(new_backwards).take_while(is_equal).count();

    let mut shared = prefix + suffix;
    for (old_inner, new_inner) in old.lists.iter().zip(&new.lists) {
        if old_inner == new_inner {
            shared += old_inner.weight();
        }
    }
    shared
}
