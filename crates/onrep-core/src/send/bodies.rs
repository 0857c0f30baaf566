//! This tick's packets, kept so that a client that needs the same records in the same slots gets
//! a copy. A copy is exactly what packing would have written.

use std::ops::Range;

use crate::collections::Map;

/// Shorter lists are packed sooner than looked up.
const MIN_RECORDS: usize = 24;
/// Bounds the memory and time that are spent when clients have little in common.
const MAX_BODIES: usize = 512;
const MAX_PER_START: u32 = 16;

#[derive(Debug)]
struct Body {
    /// What it was packed from: its records, then the one that did not fit, if any.
    entries: Range<usize>,
    count: usize,
    bytes: Range<usize>,
    /// The one before it with the same first record, and how many there are.
    earlier: Option<usize>,
    rank: u32,
}

/// Packets without their headers, which must all be of one length.
#[derive(Debug, Default)]
pub(super) struct Bodies {
    by_start: Map<u64, usize>,
    bodies: Vec<Body>,
    entries: Vec<u64>,
    bytes: Vec<u8>,
}

impl Bodies {
    #[inline]
    pub(super) fn clear(&mut self) {
        if !self.bodies.is_empty() {
            self.by_start.clear();
            self.bodies.clear();
            self.entries.clear();
            self.bytes.clear();
        }
    }

    /// The first packet of `entries`, and its count of records.
    #[inline]
    pub(super) fn find(&self, entries: &[u64]) -> Option<(&[u8], usize)> {
        let latest = entries.get(MIN_RECORDS).and_then(|_| self.by_start.get(&entries[0]));
        let mut bodies = std::iter::successors(latest.map(|at| &self.bodies[*at]), |body| {
            Some(&self.bodies[body.earlier?])
        });
        let body = bodies.find(|body| {
            entries[..entries.len().min(body.count + 1)] == self.entries[body.entries.clone()]
        })?;
        Some((&self.bytes[body.bytes.clone()], body.count))
    }

    /// Keeps the first packet of `entries`, which holds `count` of them.
    #[inline]
    pub(super) fn keep(&mut self, entries: &[u64], count: usize, bytes: &[u8]) {
        if entries.len() <= MIN_RECORDS || self.bodies.len() == MAX_BODIES {
            return;
        }
        let earlier = self.by_start.get(&entries[0]).copied();
        let rank = earlier.map_or(0, |at| self.bodies[at].rank + 1);
        if rank < MAX_PER_START {
            let starts = (self.entries.len(), self.bytes.len());
            self.entries.extend_from_slice(&entries[..entries.len().min(count + 1)]);
            self.bytes.extend_from_slice(bytes);
            self.by_start.insert(entries[0], self.bodies.len());
            let (entries, bytes) = (starts.0..self.entries.len(), starts.1..self.bytes.len());
            self.bodies.push(Body { entries, count, bytes, earlier, rank });
        }
    }
}
