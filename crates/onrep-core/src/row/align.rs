//! The list diff: finding the edits that turn one list of rows into another.
//!
//! The steps always turn the old list into the new one. They are the fewest when few will do, and
//! the work is bounded by a multiple of the lists' length whatever they hold.
//!
//! # Example
//!
//! ```text
//! old  a b c d e f g       Remove  old 1, new 1, count 2    b and c go
//! new  a d X f g Y         Change  old 4, new 2, count 1    e becomes X
//!                          Insert  old 7, new 5, count 1    Y is added
//! ```
//!
//! Rows that no step names are kept.
//!
//! # Method
//!
//! Maps and sets are sorted by key, so one pass over both lists merges them. For a sequence:
//!
//! 1. Rows that match at the start and at the end are set aside. Usually little is left.
//! 2. [`search`] looks for the fewest edits, and gives up at a small number of them.
//! 3. If it gives up, [`split`] finds a long run that both lists share, and treats what comes
//!    before and after it as two smaller problems.
//! 4. What has no such run is searched one stretch at a time.
//!
//! Between the runs that these find, [`gap`] decides which rows changed and which came or went.

mod gap;
mod search;
mod split;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use super::{Row, Rows, Size};

/// What a [`Step`] does. The numbers are sent in patches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Change = 1,
    Remove = 2,
    Insert = 3,
}

/// One operation on `count` consecutive rows, starting at these indices of the two lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub(crate) op: Op,
    pub(crate) old: usize,
    pub(crate) new: usize,
    pub(crate) count: usize,
}

impl Step {
    /// The index in the old list just after this step.
    pub(crate) fn old_end(&self) -> usize {
        if self.op == Op::Insert { self.old } else { self.old + self.count }
    }

    /// The index in the new list just after this step.
    pub(crate) fn new_end(&self) -> usize {
        if self.op == Op::Remove { self.new } else { self.new + self.count }
    }

    fn end(&self) -> Point {
        Point { old: self.old_end(), new: self.new_end() }
    }
}

/// Comparisons allowed in looking for long common runs: so many for each row, and a few besides.
const WORK_PER_ROW: usize = 24;
const BASE_WORK: usize = 1024;
/// The most rows that are compared at once.
const MAX_STRIDE: usize = 1024;

/// Appends the steps from `old` to `new`, in order. Rows have this `size`. A map or set gives the
/// size of the `key` that each row starts with, and by which both lists are sorted.
pub(crate) fn align(old: &Rows, new: &Rows, size: Size, key: Option<Size>, steps: &mut Vec<Step>) {
    let work_left = WORK_PER_ROW * (old.len + new.len) + BASE_WORK;
    let mut aligner = Aligner { old, new, size, work_left, first_step: steps.len(), steps };
    let whole = Point::default().to(Point { old: old.len, new: new.len });
    match key {
        Some(key) => aligner.merge_by_key(whole, key),
        None => aligner.diff_sequence(whole, 0),
    }
}

/// An index into each list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Point {
    old: usize,
    new: usize,
}

impl Point {
    fn forward(self, rows: usize) -> Self {
        Self { old: self.old + rows, new: self.new + rows }
    }

    fn back(self, rows: usize) -> Self {
        Self { old: self.old - rows, new: self.new - rows }
    }

    fn to(self, end: Self) -> Region {
        debug_assert!(self.old <= end.old && self.new <= end.new);
        Region { start: self, end }
    }
}

/// Some rows of the old list, and the rows of the new list that they have to become.
#[derive(Clone, Copy, Debug)]
struct Region {
    start: Point,
    end: Point,
}

impl Region {
    fn old_len(self) -> usize {
        self.end.old - self.start.old
    }

    fn new_len(self) -> usize {
        self.end.new - self.start.new
    }

    fn shorter_len(self) -> usize {
        self.old_len().min(self.new_len())
    }
}

struct Aligner<'a> {
    old: &'a Rows,
    new: &'a Rows,
    /// The size of one row.
    size: Size,
    /// The comparisons that `split` may still spend.
    work_left: usize,
    /// Earlier steps belong to an enclosing list.
    first_step: usize,
    steps: &'a mut Vec<Step>,
}

impl Aligner<'_> {
    fn old_row(&self, at: Point) -> Row<'_> {
        self.old.row(at.old, self.size)
    }

    fn new_row(&self, at: Point) -> Row<'_> {
        self.new.row(at.new, self.size)
    }

    /// Whether `count` rows from `at` are the same in both lists.
    #[inline]
    fn rows_match(&self, at: Point, count: usize) -> bool {
        let span = self.size.times(count);
        let old = self.old.all().part(self.size.times(at.old), span);
        let new = self.new.all().part(self.size.times(at.new), span);
        // Most rows that differ do so in their first byte, which saves a call to `memcmp`.
        old.bytes.first() == new.bytes.first() && old == new
    }

    /// How many rows match from `at` onwards, up to `most`.
    #[inline]
    fn matching_after(&self, at: Point, most: usize) -> usize {
        run_length(most, |done, count| self.rows_match(at.forward(done), count))
    }

    /// How many rows match just before `at`, up to `most`.
    fn matching_before(&self, at: Point, most: usize) -> usize {
        run_length(most, |done, count| self.rows_match(at.back(done + count), count))
    }

    /// Adds a step, or lengthens the last one if this continues it.
    fn push(&mut self, op: Op, at: Point, count: usize) {
        if let Some(last) = self.steps[self.first_step..].last_mut() {
            debug_assert!(
                last.old_end() <= at.old && last.new_end() <= at.new,
                "steps are in order"
            );
            if last.op == op && last.end() == at {
                last.count += count;
                return;
            }
        }
        if count > 0 {
            self.steps.push(Step { op, old: at.old, new: at.new, count });
        }
    }

    /// Diffs two lists that are sorted by a `key` at the start of each row.
    fn merge_by_key(&mut self, region: Region, key: Size) {
        let mut at = region.start;
        loop {
            at = at.forward(self.matching_after(at, at.to(region.end).shorter_len()));
            let rest = at.to(region.end);
            if rest.shorter_len() == 0 {
                self.diff_by_position(rest);
                return;
            }
            let old_key = self.old_row(at).part(Size::ZERO, key);
            let new_key = self.new_row(at).part(Size::ZERO, key);
            match old_key.order(new_key) {
                Ordering::Less => {
                    self.push(Op::Remove, at, 1);
                    at.old += 1;
                }
                Ordering::Equal => {
                    self.push(Op::Change, at, 1);
                    at = at.forward(1);
                }
                Ordering::Greater => {
                    self.push(Op::Insert, at, 1);
                    at.new += 1;
                }
            }
        }
    }

    /// Pairs the first old row with the first new one and so on, and changes those that differ.
    /// What is left of the longer side is removed or inserted.
    fn diff_by_position(&mut self, region: Region) {
        let paired = region.shorter_len();
        let mut done = 0;
        loop {
            done += self.matching_after(region.start.forward(done), paired - done);
            if done == paired {
                break;
            }
            self.push(Op::Change, region.start.forward(done), 1);
            done += 1;
        }
        let surplus = region.start.forward(paired).to(region.end);
        if surplus.old_len() > 0 {
            self.push(Op::Remove, surplus.start, surplus.old_len());
        } else {
            self.push(Op::Insert, surplus.start, surplus.new_len());
        }
    }
}

/// How many rows match, up to `most`, where `matches(done, count)` tests the `count` rows that
/// follow the first `done`.
///
/// Comparing many rows at once is far faster than one by one. So the stride doubles while rows
/// match, and shrinks to close in on the first that does not.
fn run_length(most: usize, matches: impl Fn(usize, usize) -> bool) -> usize {
    let mut done = 0;
    let mut stride = 1;
    while done < most {
        stride = stride.min(most - done);
        if matches(done, stride) {
            done += stride;
            stride = (stride * 2).min(MAX_STRIDE);
        } else if stride == 1 {
            break;
        } else {
            stride = stride.div_ceil(8);
        }
    }
    done
}
