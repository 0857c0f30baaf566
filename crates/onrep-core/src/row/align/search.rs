//! Finding the fewest changes, removals and insertions, by Ukkonen's edit distance algorithm.
//!
//! The *shift* at some point of a diff is the number of new rows passed less the number of old
//! ones. An insertion raises it by one, a removal lowers it, and a change or a matching row leaves
//! it. For 0 edits, then 1, and so on, the search records how many old rows can be passed at each
//! shift: it makes one more edit, then passes all the matching rows that follow.
//!
//! From `abcde` to `acXe`:
//!
//! ```text
//! shift     -2  -1   0  +1
//! 0 edits            1        a matches
//! 1 edit         3   2   1    at -1, b is removed and c matches
//! 2 edits    4   5            at -1, d becomes X and e matches: both lists are done
//! ```
//!
//! A search makes a bounded number of edits, so it needs no heap and its work is bounded by a
//! multiple of how far it gets.

use super::{Aligner, Point, Region};

/// The edits that one search may make. Its table grows with the square of this.
const MAX_EDITS: usize = 24;
/// A stretch that matches fewer rows than this has found only accidents.
const MIN_MATCHED: usize = MAX_EDITS / 4;
/// Among more than `MANY_EDITS`, a common run of fewer bytes costs more to step over than to send.
const MIN_RUN_BYTES: usize = 3;
const MANY_EDITS: usize = 4;

/// Rows that the two lists share.
#[derive(Clone, Copy, Default)]
struct Run {
    start: Point,
    count: usize,
}

/// The way through a region that got furthest.
struct Path {
    /// The common run that follows each number of edits. It may be empty.
    runs: [Run; MAX_EDITS + 1],
    edits: usize,
    /// Whether it reaches the end of both lists.
    is_complete: bool,
}

/// A place in the [`Table`].
#[derive(Clone, Copy, Default)]
struct Cell {
    edits: usize,
    shift: isize,
}

impl Cell {
    /// The table's line for `n` edits has the shifts `-n..=n`, so `n * n` cells come before it.
    fn index(self) -> usize {
        (self.edits * self.edits + self.edits).wrapping_add_signed(self.shift)
    }
}

/// The best last edit by which to reach a cell.
#[derive(Clone, Copy)]
struct LastEdit {
    /// The cell that it is made from.
    from: Cell,
    /// The old rows passed just after it.
    old_passed: usize,
}

/// How many old rows of a region can be passed, for each number of edits and each shift.
struct Table {
    region: Region,
    /// One more than the number, so that zero can mean that the cell cannot be reached.
    cells: [u32; (MAX_EDITS + 1) * (MAX_EDITS + 1)],
}

impl Table {
    fn get(&self, cell: Cell) -> Option<usize> {
        if cell.shift.unsigned_abs() > cell.edits {
            return None;
        }
        (self.cells[cell.index()] as usize).checked_sub(1)
    }

    fn set(&mut self, cell: Cell, old_passed: usize) {
        self.cells[cell.index()] = (old_passed + 1) as u32;
    }

    /// Where in the lists a diff is, at the shift of `cell`, once it has passed so many old rows.
    fn point(&self, cell: Cell, old_passed: usize) -> Point {
        let start = self.region.start;
        let new_passed = old_passed.wrapping_add_signed(cell.shift);
        Point { old: start.old + old_passed, new: start.new + new_passed }
    }

    /// Of the edits that lead to `cell`, the one that gets furthest. A change wins a tie, so that
    /// the slots of an inventory, which stay in place, are reported in place.
    #[inline(always)]
    fn last_edit(&self, cell: Cell) -> Option<LastEdit> {
        let Some(edits) = cell.edits.checked_sub(1) else {
            return Some(LastEdit { from: cell, old_passed: 0 });
        };
        let edit_from = |shift: isize, old_rows_used: usize| {
            let from = Cell { edits, shift };
            let old_passed = self.get(from)? + old_rows_used;
            let at = self.point(cell, old_passed);
            let is_inside = at.old <= self.region.end.old && at.new <= self.region.end.new;
            is_inside.then_some(LastEdit { from, old_passed })
        };
        let insert = edit_from(cell.shift - 1, 0);
        let remove = edit_from(cell.shift + 1, 1);
        let change = edit_from(cell.shift, 1);
        // `max_by_key` takes the last of equals.
        [insert, remove, change].into_iter().flatten().max_by_key(|edit| edit.old_passed)
    }

    /// Walks back from `last` to the start, noting the common run after each edit.
    fn runs_to(&self, last: Cell) -> [Run; MAX_EDITS + 1] {
        let mut runs = [Run::default(); _];
        let mut cell = last;
        while let Some(edit) = self.last_edit(cell)
            && let Some(old_passed) = self.get(cell)
        {
            let start = self.point(cell, edit.old_passed);
            runs[cell.edits] = Run { start, count: old_passed - edit.old_passed };
            if cell.edits == 0 {
                break;
            }
            cell = edit.from;
        }
        runs
    }
}

impl Aligner<'_> {
    /// Gets as far through `region` as `MAX_EDITS` edits allow.
    fn search(&self, region: Region) -> Path {
        let mut table = Table { region, cells: [0; _] };
        // Progress is the rows passed in both lists together.
        let full_progress = region.old_len() + region.new_len();
        let mut best_progress = 0;
        let mut best = Cell::default();
        'search: for edits in 0..=MAX_EDITS {
            for shift in -(edits as isize)..=edits as isize {
                let cell = Cell { edits, shift };
                let Some(edit) = table.last_edit(cell) else { continue };
                let at = table.point(cell, edit.old_passed);
                let run = self.matching_after(at, at.to(region.end).shorter_len());
                let passed = region.start.to(at.forward(run));
                table.set(cell, passed.old_len());

                let progress = passed.old_len() + passed.new_len();
                if progress > best_progress {
                    best_progress = progress;
                    best = cell;
                }
                if best_progress == full_progress {
                    break 'search;
                }
            }
        }
        let is_complete = best_progress == full_progress;
        Path { runs: table.runs_to(best), edits: best.edits, is_complete }
    }

    fn runs_worth_keeping<'p>(&self, path: &'p Path) -> impl Iterator<Item = &'p Run> + use<'p> {
        let min_rows =
            if path.edits > MANY_EDITS { MIN_RUN_BYTES.div_ceil(self.size.weight()) } else { 1 };
        path.runs.iter().filter(move |run| run.count >= min_rows)
    }

    /// Adds the steps up to the end of the path's last run, and returns what is left of `region`.
    fn follow(&mut self, path: &Path, mut region: Region) -> Region {
        for run in self.runs_worth_keeping(path) {
            self.diff_gap(region.start.to(run.start));
            region.start = run.start.forward(run.count);
        }
        region
    }

    /// Diffs the whole of `region` and returns true, if one search is enough for that.
    pub(super) fn try_few_edits(&mut self, region: Region) -> bool {
        if region.old_len().abs_diff(region.new_len()) > MAX_EDITS {
            return false;
        }
        let path = self.search(region);
        if path.is_complete {
            let rest = self.follow(&path, region);
            self.diff_gap(rest);
        }
        path.is_complete
    }

    /// Follows one search after another. Where they find nothing, ever longer stretches are
    /// compared by position, so lists with nothing in common take few searches.
    pub(super) fn search_by_stretches(&mut self, region: Region) {
        let mut rest = region;
        let mut stretch = MAX_EDITS;
        loop {
            let path = self.search(rest);
            if path.is_complete {
                rest = self.follow(&path, rest);
                break;
            }
            let matched: usize = self.runs_worth_keeping(&path).map(|run| run.count).sum();
            if matched >= MIN_MATCHED {
                rest = self.follow(&path, rest);
                stretch = MAX_EDITS;
            } else if stretch < rest.shorter_len() {
                let stretch_end = rest.start.forward(stretch);
                self.diff_by_position(rest.start.to(stretch_end));
                rest.start = stretch_end;
                stretch *= 4;
            } else {
                break;
            }
        }
        self.diff_gap(rest);
    }
}
