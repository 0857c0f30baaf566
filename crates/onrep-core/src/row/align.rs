//! Finding the edits between two lists.
//!
//! The steps always turn the old list into the new one. They are the fewest when few will do, and
//! the work is bounded by a multiple of the lists' length whatever they hold.
//!
//! A few edits are found by an exact search. Past that, the lists are divided at long common runs,
//! and what lies between those is searched a stretch at a time.

mod search;

use std::cmp::Ordering;
use std::ops::Range;

use super::{Row, Rows, Size};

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

/// Comparisons allowed for each row in looking for long common runs.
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

    /// Edits rows that have no match. Where the lengths differ, the surplus goes where it leaves
    /// the most alike rows paired, so that a changed row is not taken for its removed neighbour.
    fn gap(&mut self, old: Range<usize>, new: Range<usize>) {
        let paired = old.len().min(new.len());
        let (mut from_end, mut gain, mut best) = (0, 0, 0);
        if old.len() != new.len() && self.size.weight() > 1 {
            let alike =
                |old, new| likeness(self.old.row(old, self.size), self.new.row(new, self.size));
            for back in 1..=paired {
                gain += alike(old.end - back, new.end - back) as isize;
                gain -= alike(old.start + paired - back, new.start + paired - back) as isize;
                if gain > best {
                    (from_end, best) = (back, gain);
                }
            }
        }
        self.by_position(old.start..old.end - from_end, new.start..new.end - from_end);
        self.by_position(old.end - from_end..old.end, new.end - from_end..new.end);
    }

    /// Trims what matches at both ends, then divides the rest at a common run.
    fn split(&mut self, mut old: Range<usize>, mut new: Range<usize>, depth: u32) {
        let head = self.ahead(old.start, new.start, old.len().min(new.len()));
        (old.start, new.start) = (old.start + head, new.start + head);
        let tail = self.behind(old.end, new.end, old.len().min(new.len()));
        (old.end, new.end) = (old.end - tail, new.end - tail);
        if old.is_empty() || new.is_empty() || old.len() + new.len() == 2 {
            return self.by_position(old, new);
        } else if depth == 0 && self.try_few_edits(&old, &new) {
            return;
        }
        match self.anchor(&old, &new).filter(|_| depth < MAX_SPLITS) {
            Some((at_old, at_new)) if !self.position_is_better(&old, &new, at_old, at_new) => {
                self.split(old.start..at_old, new.start..at_new, depth + 1);
                self.split(at_old..old.end, at_new..new.end, depth + 1);
            }
            _ => self.search_by_stretches(old, new),
        }
    }

    /// Whether fewer rows differ in place than must be added to meet the anchor. Removals cost
    /// next to nothing.
    fn position_is_better(
        &mut self,
        old: &Range<usize>,
        new: &Range<usize>,
        at_old: usize,
        at_new: usize,
    ) -> bool {
        let shifted = (at_new - new.start).saturating_sub(at_old - old.start)
            + (new.end - at_new).saturating_sub(old.end - at_old);
        let (paired, mut done) = (old.len().min(new.len()), 0);
        let mut differing = new.len() - paired;
        while differing < shifted && done < paired {
            done += self.ahead(old.start + done, new.start + done, paired - done);
            differing += usize::from(done < paired);
            done += 1;
        }
        self.work = self.work.saturating_sub(done);
        differing < shifted
    }

    /// A pair of equal rows inside a long common run, if a few probes find one.
    fn anchor(&mut self, old: &Range<usize>, new: &Range<usize>) -> Option<(usize, usize)> {
        // A row of the shorter list is the likelier to have a match.
        let grew = old.len() < new.len();
        let (short, long) = if grew { (old, new) } else { (new, old) };
        let sure = short.len().min(SURE_RUN);
        for sixteenths in PROBES {
            let probe = short.start + short.len() * sixteenths / 16;
            let expected = long.start + long.len() * sixteenths / 16;
            for distance in 0..(expected - long.start + 1).max(long.end - expected) {
                self.work = self.work.checked_sub(2)?;
                let below = expected.checked_sub(distance).filter(|_| distance > 0);
                for at in [Some(expected + distance), below].into_iter().flatten() {
                    let (at_old, at_new) = if grew { (probe, at) } else { (at, probe) };
                    if !long.contains(&at) || !self.same(at_old, at_new, 1) {
                        continue;
                    }
                    let after = (old.end - at_old).min(new.end - at_new).min(sure);
                    let before = (at_old - old.start).min(at_new - new.start).min(sure);
                    let run =
                        self.ahead(at_old, at_new, after) + self.behind(at_old, at_new, before);
                    self.work = self.work.saturating_sub(run);
                    if run >= sure {
                        return Some((at_old, at_new));
                    }
                }
            }
        }
        None
    }
}

/// How many bytes two rows share: in place, and at either end of each of their lists.
fn likeness(old: Row<'_>, new: Row<'_>) -> usize {
    let in_place = old.bytes.iter().zip(new.bytes).filter(|(old, new)| old == new).count();
    let in_lists = old.lists.iter().zip(new.lists).map(|(old, new)| {
        let (old_bytes, new_bytes) = (old.bytes.iter(), new.bytes.iter());
        let head = old_bytes.clone().zip(new_bytes.clone()).take_while(|(a, b)| a == b).count();
        let tail = old_bytes.skip(head).rev().zip(new_bytes.skip(head).rev());
        let inner = old.lists.iter().zip(&new.lists).filter(|(old, new)| old == new);
        head + tail.take_while(|(a, b)| a == b).count()
            + inner.map(|(old, _)| old.weight()).sum::<usize>()
    });
    in_place + in_lists.sum::<usize>()
}
