//! Which datagrams have arrived. An acknowledgement never names one that has not.

use std::collections::VecDeque;
use std::ops::Range;

use super::bits::{BitReader, BitWriter};
use super::packet::read_counter;
use super::{Decoded, Fault};

/// Older runs are forgotten, and what they held counts as lost. They fit one datagram.
pub(crate) const MAX_RUNS: usize = 96;

/// Runs of sequence numbers, oldest first.
#[derive(Debug, Default)]
pub(crate) struct Received {
    runs: VecDeque<Range<u64>>,
}

impl Received {
    /// Adds a number. False if it was there, or is too old to tell.
    pub(crate) fn insert(&mut self, seq: u64) -> bool {
        let after = self.runs.partition_point(|run| run.start <= seq);
        let joins_next = self.runs.get(after).is_some_and(|run| run.start == seq + 1);
        let full = self.runs.len() == MAX_RUNS;
        match after.checked_sub(1).map(|before| self.runs[before].end) {
            Some(end) if seq < end => return false,
            None if full => return false,
            Some(end) if seq == end && joins_next => {
                self.runs[after - 1].end = self.runs[after].end;
                self.runs.remove(after);
            }
            Some(end) if seq == end => self.runs[after - 1].end += 1,
            _ if joins_next => self.runs[after].start = seq,
            _ => {
                self.runs.insert(after, seq..seq + 1);
                if full {
                    self.runs.pop_front();
                }
            }
        }
        true
    }

    /// Writes the runs that end after `since`, newest first.
    pub(crate) fn write(&self, out: &mut BitWriter, since: u64) {
        let runs = || self.runs.iter().rev().take_while(|run| run.end > since);
        let mut top = self.runs.back().map_or(0, |run| run.end);
        out.number(top);
        out.count(runs().count() as u64);
        for run in runs() {
            let fit = |count: u64| count.min(u32::MAX.into());
            out.count(fit(top - run.end));
            out.count(fit(run.end - run.start));
            top = run.start;
        }
    }
}

/// Reads runs, newest first.
pub(crate) fn read_runs(reader: &mut BitReader<'_>, runs: &mut Vec<Range<u64>>) -> Decoded<()> {
    const BAD: Fault = Fault::Invalid("an acknowledgement is out of range");
    runs.clear();
    let mut top = read_counter(reader)?;
    for _ in 0..Some(reader.count()?).filter(|count| *count <= MAX_RUNS).ok_or(BAD)? {
        let end = top.checked_sub(reader.count()? as u64).ok_or(BAD)?;
        top = end.checked_sub(reader.count()? as u64).ok_or(BAD)?;
        runs.push(top..end);
    }
    Ok(())
}
