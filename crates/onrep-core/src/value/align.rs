//! Finding the edits between two lists.
//!
//! The steps always turn the old list into the new one. They are the fewest for the usual edits,
//! and the work is bounded by a multiple of the lists' length whatever they hold.

use std::cmp::Ordering;
use std::ops::Range;

use super::rows::{Rows, Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Change = 1,
    Remove,
    Insert,
}

/// One operation on `count` rows in a row, starting at these indices of the two lists.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub(crate) op: Op,
    pub(crate) old: usize,
    pub(crate) new: usize,
    pub(crate) count: usize,
}

/// Comparisons allowed for each row, before what is left is compared by position.
const WORK_PER_ROW: usize = 24;
/// A common run this long is taken to be no accident.
const SURE_RUN: usize = 24;
/// Where in the new list to look for a common run, in sixteenths.
const PROBES: [usize; 7] = [8, 4, 12, 2, 14, 0, 15];
/// Bounds the stack.
const MAX_SPLITS: u32 = 48;

/// Appends the steps from `old` to `new`, in order. With a `key`, both are sorted by it.
pub(crate) fn align(old: &Rows, new: &Rows, size: Size, key: Option<Size>, steps: &mut Vec<Step>) {
    let work = WORK_PER_ROW * (old.len + new.len) + 1024;
    let mut aligner = Aligner { old, new, size, work, first: steps.len(), steps };
    match key {
        Some(key) => aligner.merge(key),
        None => aligner.split(0..old.len, 0..new.len, 0),
    }
}

struct Aligner<'a> {
    old: &'a Rows,
    new: &'a Rows,
    size: Size,
    work: usize,
    /// Earlier steps belong to an enclosing list.
    first: usize,
    steps: &'a mut Vec<Step>,
}

impl Aligner<'_> {
    #[inline]
    fn same(&self, old: usize, new: usize, count: usize) -> bool {
        let span = self.size.times(count);
        let old = self.old.all().part(self.size.times(old), span);
        let new = self.new.all().part(self.size.times(new), span);
        old.bytes.first() == new.bytes.first() && old == new
    }

    /// How many rows match, up to `most`, where `same(done, count)` tests the next `count`.
    fn run(most: usize, same: impl Fn(usize, usize) -> bool) -> usize {
        let (mut done, mut stride) = (0, 1);
        while done < most {
            stride = stride.min(most - done);
            if same(done, stride) {
                done += stride;
                stride = (stride * 2).min(1024);
            } else if stride == 1 {
                break;
            } else {
                stride = stride.div_ceil(8);
            }
        }
        done
    }

    fn ahead(&self, old: usize, new: usize, most: usize) -> usize {
        Self::run(most, |done, count| self.same(old + done, new + done, count))
    }

    fn behind(&self, old: usize, new: usize, most: usize) -> usize {
        Self::run(most, |done, count| self.same(old - done - count, new - done - count, count))
    }

    fn push(&mut self, op: Op, old: usize, new: usize, count: usize) {
        if let Some(last) = self.steps[self.first..].last_mut() {
            let old_end = last.old + if op == Op::Insert { 0 } else { last.count };
            let new_end = last.new + if op == Op::Remove { 0 } else { last.count };
            if last.op == op && (old_end, new_end) == (old, new) {
                last.count += count;
                return;
            }
        }
        if count > 0 {
            self.steps.push(Step { op, old, new, count });
        }
    }

    fn merge(&mut self, key: Size) {
        let (mut old, mut new) = (0, 0);
        loop {
            let equal = self.ahead(old, new, (self.old.len - old).min(self.new.len - new));
            (old, new) = (old + equal, new + equal);
            if old == self.old.len || new == self.new.len {
                return self.by_position(old..self.old.len, new..self.new.len);
            }
            let old_key = self.old.row(old, self.size).part(Size::ZERO, key);
            let op = match old_key.order(self.new.row(new, self.size).part(Size::ZERO, key)) {
                Ordering::Less => Op::Remove,
                Ordering::Equal => Op::Change,
                Ordering::Greater => Op::Insert,
            };
            self.push(op, old, new, 1);
            old += usize::from(op != Op::Insert);
            new += usize::from(op != Op::Remove);
        }
    }

    fn by_position(&mut self, old: Range<usize>, new: Range<usize>) {
        let (paired, mut done) = (old.len().min(new.len()), 0);
        loop {
            done += self.ahead(old.start + done, new.start + done, paired - done);
            if done == paired {
                break;
            }
            self.push(Op::Change, old.start + done, new.start + done, 1);
            done += 1;
        }
        self.push(Op::Remove, old.start + paired, new.start + paired, old.len() - paired);
        self.push(Op::Insert, old.end, new.start + paired, new.len() - paired);
    }

    /// Trims what matches at both ends, then divides the rest at a common run.
    fn split(&mut self, mut old: Range<usize>, mut new: Range<usize>, depth: u32) {
        let head = self.ahead(old.start, new.start, old.len().min(new.len()));
        (old.start, new.start) = (old.start + head, new.start + head);
        let tail = self.behind(old.end, new.end, old.len().min(new.len()));
        (old.end, new.end) = (old.end - tail, new.end - tail);
        match self.anchor(&old, &new).filter(|_| depth < MAX_SPLITS) {
            Some((at_old, at_new)) if !self.position_is_better(&old, &new, at_old, at_new) => {
                self.split(old.start..at_old, new.start..at_new, depth + 1);
                self.split(at_old..old.end, at_new..new.end, depth + 1);
            }
            _ => self.by_position(old, new),
        }
    }

    /// Whether fewer rows differ in place than must be added and removed to meet the anchor.
    fn position_is_better(
        &mut self,
        old: &Range<usize>,
        new: &Range<usize>,
        at_old: usize,
        at_new: usize,
    ) -> bool {
        let shifted = (at_old - old.start).abs_diff(at_new - new.start)
            + (old.end - at_old).abs_diff(new.end - at_new);
        let (paired, mut done) = (old.len().min(new.len()), 0);
        let mut differing = old.len().abs_diff(new.len());
        while differing < shifted && done < paired {
            done += self.ahead(old.start + done, new.start + done, paired - done);
            differing += usize::from(done < paired);
            done += 1;
        }
        self.work = self.work.saturating_sub(done);
        differing < shifted
    }

    /// A pair of equal rows inside the longest common run that a few probes find.
    fn anchor(&mut self, old: &Range<usize>, new: &Range<usize>) -> Option<(usize, usize)> {
        let shorter = old.len().min(new.len());
        if shorter == 0 {
            return None;
        }
        let sure = shorter.div_ceil(2).min(SURE_RUN);
        // A short run in a long list is an accident, and following it would cost more edits.
        let (mut longest, mut best) = (sure / 4, None);
        for sixteenths in PROBES {
            let at_new = new.start + new.len() * sixteenths / 16;
            let expected = old.start + old.len() * sixteenths / 16;
            for distance in 0..(expected - old.start + 1).max(old.end - expected) {
                self.work = self.work.checked_sub(2)?;
                let below = expected.checked_sub(distance).filter(|_| distance > 0);
                for at_old in [Some(expected + distance), below].into_iter().flatten() {
                    if !old.contains(&at_old) || !self.same(at_old, at_new, 1) {
                        continue;
                    }
                    let after = (old.end - at_old).min(new.end - at_new).min(sure);
                    let before = (at_old - old.start).min(at_new - new.start).min(sure);
                    let run =
                        self.ahead(at_old, at_new, after) + self.behind(at_old, at_new, before);
                    self.work = self.work.saturating_sub(run);
                    if run >= sure {
                        return Some((at_old, at_new));
                    } else if run > longest {
                        (longest, best) = (run, Some((at_old, at_new)));
                    }
                }
            }
        }
        best
    }
}
