//! The fewest changes, removals and insertions, found by following each diagonal of the edit
//! table as far as its rows match.
//!
//! A search spends a bounded number of edits, so it needs no heap and its work is bounded by a
//! multiple of how far it gets.

use std::ops::Range;

use super::Aligner;

/// The edits that one search may spend. Its table grows with the square of this.
const EDITS: usize = 24;
/// A stretch that matches fewer rows than this has found only accidents.
const MIN_MATCHED: usize = EDITS / 4;
/// Among many edits, a common run of fewer bytes costs more to step over than to send.
const MIN_RUN_BYTES: usize = 3;
const MANY_EDITS: usize = 4;

/// Rows that the two lists share.
#[derive(Clone, Copy, Default)]
struct Run {
    old: usize,
    new: usize,
    count: usize,
}

/// The best way found: the common run after each number of edits.
struct Path {
    runs: [Run; EDITS + 1],
    edits: usize,
    /// Whether it reaches the end of both lists.
    complete: bool,
}

/// For each number of edits and each shift within it, one more than the old rows that are passed,
/// or zero if there is no such way. A shift is the new rows passed less the old.
struct Reach([u32; (EDITS + 1) * (EDITS + 1)]);

impl Reach {
    fn index(edits: usize, shift: isize) -> usize {
        (edits * edits + edits).wrapping_add_signed(shift)
    }

    fn get(&self, edits: usize, shift: isize) -> Option<usize> {
        let within = shift.unsigned_abs() <= edits;
        within.then(|| self.0[Self::index(edits, shift)] as usize)?.checked_sub(1)
    }

    /// The old rows passed just after the last of `edits`, and the shift before it. A change wins
    /// a tie, so that slots which stay in place are reported in place.
    fn arrival(&self, edits: usize, shift: isize, lens: (usize, usize)) -> Option<(usize, isize)> {
        let Some(earlier) = edits.checked_sub(1) else { return Some((0, 0)) };
        let ways = [(shift - 1, 0), (shift + 1, 1), (shift, 1)].into_iter();
        ways.filter_map(|(from, step)| Some((self.get(earlier, from)? + step, from)))
            .filter(|(old, _)| *old <= lens.0 && old.wrapping_add_signed(shift) <= lens.1)
            .max_by_key(|(old, _)| *old)
    }
}

impl Aligner<'_> {
    fn search(&self, old: &Range<usize>, new: &Range<usize>) -> Path {
        let (lens, mut reach) = ((old.len(), new.len()), Reach([0; _]));
        let (mut furthest, mut end) = (0, (0, 0));
        'search: for edits in 0..=EDITS {
            for shift in -(edits as isize)..=edits as isize {
                let Some((x, _)) = reach.arrival(edits, shift, lens) else { continue };
                let y = x.wrapping_add_signed(shift);
                let run = self.ahead(old.start + x, new.start + y, (lens.0 - x).min(lens.1 - y));
                reach.0[Reach::index(edits, shift)] = (x + run + 1) as u32;
                if x + y + 2 * run > furthest {
                    (furthest, end) = (x + y + 2 * run, (edits, shift));
                }
                if furthest == lens.0 + lens.1 {
                    break 'search;
                }
            }
        }
        let (last, mut shift) = end;
        let mut path =
            Path { runs: [Run::default(); _], edits: last, complete: furthest == lens.0 + lens.1 };
        for edits in (0..=last).rev() {
            let Some(((x, from), to)) =
                reach.arrival(edits, shift, lens).zip(reach.get(edits, shift))
            else {
                break;
            };
            let y = x.wrapping_add_signed(shift);
            path.runs[edits] = Run { old: old.start + x, new: new.start + y, count: to - x };
            shift = from;
        }
        path
    }

    /// The runs of a path that are worth keeping.
    fn kept<'p>(&self, path: &'p Path) -> impl Iterator<Item = &'p Run> + use<'p> {
        let least =
            if path.edits > MANY_EDITS { MIN_RUN_BYTES.div_ceil(self.size.weight()) } else { 1 };
        path.runs.iter().filter(move |run| run.count >= least)
    }

    /// Edits up to the end of a path's last run, and moves the starts of the ranges there.
    fn follow(&mut self, path: &Path, old: &mut Range<usize>, new: &mut Range<usize>) {
        for run in self.kept(path) {
            self.gap(old.start..run.old, new.start..run.new);
            (old.start, new.start) = (run.old + run.count, run.new + run.count);
        }
    }

    /// Edits the whole of the ranges, if one search is enough.
    pub(super) fn try_few_edits(&mut self, old: &Range<usize>, new: &Range<usize>) -> bool {
        if old.len().abs_diff(new.len()) > EDITS {
            return false;
        }
        let (path, mut old, mut new) = (self.search(old, new), old.clone(), new.clone());
        if path.complete {
            self.follow(&path, &mut old, &mut new);
            self.gap(old, new);
        }
        path.complete
    }

    /// Follows one search after another. Where they find nothing, ever longer stretches are
    /// compared by position, so lists with nothing in common take few searches.
    pub(super) fn search_by_stretches(&mut self, mut old: Range<usize>, mut new: Range<usize>) {
        let mut stride = EDITS;
        loop {
            let path = self.search(&old, &new);
            let matched: usize = self.kept(&path).map(|run| run.count).sum();
            if path.complete {
                self.follow(&path, &mut old, &mut new);
                break;
            } else if matched >= MIN_MATCHED {
                self.follow(&path, &mut old, &mut new);
                stride = EDITS;
            } else if stride < old.len().min(new.len()) {
                self.by_position(old.start..old.start + stride, new.start..new.start + stride);
                (old.start, new.start) = (old.start + stride, new.start + stride);
                stride *= 4;
            } else {
                break;
            }
        }
        self.gap(old, new);
    }
}
