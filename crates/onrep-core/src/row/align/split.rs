//! Dividing two sequences at an anchor: a point inside a long run of rows that both have.
//!
//! This finds what a search for a few edits cannot, such as a log that lost a hundred lines at the
//! front and gained a hundred at the back. All looking for anchors is paid from
//! `Aligner::work_left`, so lists with nothing in common cannot make it slow.

use super::{Aligner, Point, Region};

/// A common run this long is taken to be no accident.
const ANCHOR_RUN: usize = 24;
/// Where in the shorter list to pick a row to look for, in sixteenths of its length. The middle
/// comes first because it divides the work most evenly.
const PROBES: [usize; 7] = [8, 4, 12, 2, 14, 0, 15];
/// Bounds the stack.
const MAX_DEPTH: u32 = 48;

impl Aligner<'_> {
    /// Diffs a region of two sequences. `depth` counts the divisions that led to it.
    pub(super) fn diff_sequence(&mut self, region: Region, depth: u32) {
        let region = self.without_matching_ends(region);
        let is_one_changed_row = region.old_len() == 1 && region.new_len() == 1;
        if region.shorter_len() == 0 || is_one_changed_row {
            self.diff_by_position(region);
            return;
        }
        if depth == 0 && self.try_few_edits(region) {
            return;
        }
        if let Some(anchor) = self.find_anchor(region)
            && depth < MAX_DEPTH
            && !self.is_cheaper_by_position(region, anchor)
        {
            self.diff_sequence(region.start.to(anchor), depth + 1);
            self.diff_sequence(anchor.to(region.end), depth + 1);
        } else {
            self.search_by_stretches(region);
        }
    }

    fn without_matching_ends(&self, mut region: Region) -> Region {
        let prefix = self.matching_after(region.start, region.shorter_len());
        region.start = region.start.forward(prefix);
        let suffix = self.matching_before(region.end, region.shorter_len());
        region.end = region.end.back(suffix);
        region
    }

    /// Whether leaving the rows in place sends fewer of them than shifting them to meet `anchor`.
    ///
    /// A list that repeats itself, such as a tile map, has long common runs at any shift. Removed
    /// rows are not counted, since they cost next to nothing to send.
    fn is_cheaper_by_position(&mut self, region: Region, anchor: Point) -> bool {
        let inserted_in = |side: Region| side.new_len().saturating_sub(side.old_len());
        let sent_if_shifted =
            inserted_in(region.start.to(anchor)) + inserted_in(anchor.to(region.end));

        let paired = region.shorter_len();
        let mut sent_in_place = inserted_in(region);
        let mut done = 0;
        while sent_in_place < sent_if_shifted && done < paired {
            done += self.matching_after(region.start.forward(done), paired - done);
            if done < paired {
                sent_in_place += 1;
            }
            done += 1;
        }
        self.work_left = self.work_left.saturating_sub(done);
        sent_in_place < sent_if_shifted
    }

    /// Picks a few rows of the shorter side, which are the likelier to have a match, and looks for
    /// each in the longer side. `None` if none is an anchor, or the allowed work runs out.
    fn find_anchor(&mut self, region: Region) -> Option<Point> {
        let old = region.start.old..region.end.old;
        let new = region.start.new..region.end.new;
        let has_grown = old.len() < new.len();
        let shorter = if has_grown { &old } else { &new };
        let longer = if has_grown { &new } else { &old };

        for sixteenths in PROBES {
            let probe = shorter.start + shorter.len() * sixteenths / 16;
            // The match is likeliest as far through the longer side, so look outwards from there.
            let expected = longer.start + longer.len() * sixteenths / 16;
            let furthest = (expected - longer.start).max(longer.end - 1 - expected);
            for distance in 0..=furthest {
                self.work_left = self.work_left.checked_sub(2)?;
                let above = Some(expected + distance);
                let below = if distance > 0 { expected.checked_sub(distance) } else { None };
                for index in [above, below].into_iter().flatten() {
                    let candidate = if has_grown {
                        Point { old: probe, new: index }
                    } else {
                        Point { old: index, new: probe }
                    };
                    if longer.contains(&index) && self.is_anchor(region, candidate) {
                        return Some(candidate);
                    }
                }
            }
        }
        None
    }

    #[inline]
    fn is_anchor(&mut self, region: Region, at: Point) -> bool {
        if !self.rows_match(at, 1) {
            return false;
        }
        let needed = region.shorter_len().min(ANCHOR_RUN);
        let most_after = at.to(region.end).shorter_len().min(needed);
        let most_before = region.start.to(at).shorter_len().min(needed);
        let run = self.matching_after(at, most_after) + self.matching_before(at, most_before);
        self.work_left = self.work_left.saturating_sub(run);
        run >= needed
    }
}
