//! Which datagrams have arrived. An acknowledgement never names one that has not.
//!
//! Sequence numbers are kept as runs. An acknowledgement lists them from the newest down, each as
//! its length and the gap below it, in Elias gamma code. If 0 to 9 were sent and 3, 7 and 8 were lost:
//!
//! ```text
//! runs   0..3, 4..7, 9..10
//! sent   top 10, 3 runs:  length 1, gap 2;  length 3, gap 1;  length 3
//! ```

use std::collections::VecDeque;
use std::ops::Range;

use super::bits::{BitReader, BitWriter};
use super::packet::read_counter;
use super::{Decoded, Fault};

/// This many runs fit one datagram. Older ones are forgotten, and what they held counts as lost.
pub(crate) const MAX_RUNS: usize = 96;

/// An acknowledgement reaches no further back. A server has far fewer packets unresolved.
const MAX_SPAN: u64 = 1 << 20;
/// The oldest run that is named goes back this far at least, if it is so long.
const LEAST_NAMED: u64 = 31;
const OUT_OF_RANGE: Fault = Fault::Invalid("an acknowledgement is out of range");

/// Runs of sequence numbers, oldest first. None is empty, and no two touch.
#[derive(Debug, Default)]
pub(crate) struct Received {
    runs: VecDeque<Range<u64>>,
}

impl Received {
    /// Adds a number. False if it was there, or is too old to tell.
    pub(crate) fn insert(&mut self, seq: u64) -> bool {
        // The run before this index starts at or below `seq`, and the one at it starts above.
        let next = self.runs.partition_point(|run| run.start <= seq);
        let previous_end = next.checked_sub(1).map(|previous| self.runs[previous].end);
        let is_full = self.runs.len() == MAX_RUNS;
        let is_repeat = previous_end.is_some_and(|end| seq < end);
        let may_be_forgotten = is_full && next == 0;
        if is_repeat || may_be_forgotten {
            return false;
        }

        let joins_previous = previous_end == Some(seq);
        let joins_next = self.runs.get(next).is_some_and(|run| run.start == seq + 1);
        if joins_previous && joins_next {
            self.runs[next - 1].end = self.runs[next].end;
            self.runs.remove(next);
        } else if joins_previous {
            self.runs[next - 1].end += 1;
        } else if joins_next {
            self.runs[next].start = seq;
        } else {
            self.runs.insert(next, seq..seq + 1);
            if is_full {
                self.runs.pop_front();
            }
        }
        debug_assert!(self.runs.len() <= MAX_RUNS);
        true
    }

    /// Writes the runs that end after `since`, newest first.
    pub(crate) fn write(&self, out: &mut BitWriter, since: u64) {
        let recent = self.runs.iter().rev().take_while(|run| run.end > since);
        let newest = self.runs.back().map_or(0, |run| run.end);
        let recent = recent.take_while(|run| newest - run.end < MAX_SPAN);
        out.number(newest);
        write_gamma(out, recent.clone().count() as u64 + 1);
        let mut top = newest;
        for (position, run) in recent.enumerate() {
            if position > 0 {
                write_gamma(out, top - run.end);
            }
            // The oldest run may go back to the start, all of which has long been resolved.
            top = run.start.max(since.min(run.end.saturating_sub(LEAST_NAMED)));
            write_gamma(out, (run.end - top).min(MAX_SPAN));
        }
    }
}

/// Writes a number from 1 to [`MAX_SPAN`]: as many zeros as it has bits after its first, and then it.
fn write_gamma(out: &mut BitWriter, value: u64) {
    let low_bits = value.ilog2();
    out.put(1 << low_bits, low_bits + 1);
    out.put(value - (1 << low_bits), low_bits);
}

fn read_gamma(reader: &mut BitReader<'_>) -> Decoded<u64> {
    let low_bits = reader.peek().trailing_zeros();
    if low_bits > MAX_SPAN.ilog2() {
        return Err(OUT_OF_RANGE);
    }
    reader.skip(low_bits as usize + 1)?;
    Ok(1 << low_bits | reader.take(low_bits)?)
}

/// Replaces `runs` with those that [`Received::write`] wrote, newest first.
pub(crate) fn read_runs(reader: &mut BitReader<'_>, runs: &mut Vec<Range<u64>>) -> Decoded<()> {
    runs.clear();
    let mut top = read_counter(reader)?;
    let run_count = read_gamma(reader)? - 1;
    if run_count > MAX_RUNS as u64 {
        return Err(OUT_OF_RANGE);
    }
    for position in 0..run_count {
        let gap = if position > 0 { read_gamma(reader)? } else { 0 };
        let end = top.checked_sub(gap).ok_or(OUT_OF_RANGE)?;
        top = end.checked_sub(read_gamma(reader)?).ok_or(OUT_OF_RANGE)?;
        runs.push(top..end);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn received(seqs: impl IntoIterator<Item = u64>) -> Received {
        let mut received = Received::default();
        for seq in seqs {
            assert!(received.insert(seq), "{seq} is new");
        }
        received
    }

    fn acknowledged(received: &Received, since: u64) -> Vec<Range<u64>> {
        let mut out = BitWriter::default();
        received.write(&mut out, since);
        let mut runs = Vec::new();
        read_runs(&mut BitReader::new(out.bytes()), &mut runs).unwrap();
        runs
    }

    #[test]
    fn an_acknowledgement_names_the_recent_runs_in_whatever_order_they_arrived() {
        let received = received([9, 0, 2, 1, 5, 4, 6]);
        assert_eq!(acknowledged(&received, 0), [9..10, 4..7, 0..3]);
        assert_eq!(acknowledged(&received, 3), [9..10, 4..7]);
    }

    #[test]
    fn a_repeat_is_noticed() {
        let mut received = received([1, 2, 3]);
        assert_eq!([1, 2, 3].map(|seq| received.insert(seq)), [false; 3]);
    }

    #[test]
    fn a_forgotten_number_is_neither_acknowledged_nor_taken_for_new() {
        let mut received = received((0..=MAX_RUNS as u64).map(|run| 2 * run));
        assert_eq!(acknowledged(&received, 0).last(), Some(&(2..3)));
        assert!(!received.insert(0));
    }

    #[test]
    fn a_run_that_reaches_below_zero_is_a_fault() {
        let mut out = BitWriter::default();
        out.number(2);
        for runs_plus_one_and_length in [2, 3] {
            write_gamma(&mut out, runs_plus_one_and_length);
        }
        assert!(read_runs(&mut BitReader::new(out.bytes()), &mut Vec::new()).is_err());
    }
}
