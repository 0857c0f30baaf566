//! While profiling, what each of this tick's records holds and how often it was sent.
//!
//! A shard counts by itself, and takes the ledger's lock once a tick.

use std::ops::Range;
use std::sync::Arc;

use super::Seats;
use crate::profile::ledger::Overhead;
use crate::server::observe::SharedLedger;

struct Record {
    kind: u16,
    parts: Range<usize>,
    in_packets: u64,
    alone: u64,
}

pub(super) struct Tally {
    ledger: SharedLedger,
    /// In the order of the cache's records.
    records: Vec<Record>,
    parts: Vec<(Option<usize>, u64)>,
}

impl std::fmt::Debug for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tally").finish_non_exhaustive()
    }
}

impl Tally {
    /// Adds the cache's next record, which took these `bits` of a writer, and uses up its `marks`.
    #[cold]
    pub(super) fn encoded(
        &mut self,
        kind: u16,
        bits: Range<usize>,
        marks: &mut Vec<(usize, usize)>,
    ) {
        let first = self.parts.len();
        let (mut leaf, mut from) = (None, bits.start);
        for (next, at) in
            marks.drain(..).map(|(leaf, at)| (Some(leaf), at)).chain([(None, bits.end)])
        {
            if leaf.is_some() || at > from {
                self.parts.push((leaf, (at - from) as u64));
            }
            (leaf, from) = (next, at);
        }
        self.records.push(Record { kind, parts: first..self.parts.len(), in_packets: 0, alone: 0 });
    }

    #[cold]
    pub(super) fn sent_in_packets(&mut self, records: impl Iterator<Item = u32>) {
        records.for_each(|record| self.records[record as usize].in_packets += 1);
    }

    #[cold]
    pub(super) fn sent_alone(&mut self, record: u32) {
        self.records[record as usize].alone += 1;
    }

    /// Ends the tick.
    #[cold]
    pub(super) fn post(&mut self) {
        if let Some(ledger) = &mut *self.ledger.lock() {
            for Record { kind, parts, in_packets, alone } in &self.records {
                let uses = [(Overhead::Packets, *in_packets), (Overhead::LoneRecords, *alone)];
                for uses in uses.into_iter().filter(|uses| uses.1 > 0) {
                    ledger.record(*kind, &self.parts[parts.clone()], uses);
                }
            }
        }
        self.records.clear();
        self.parts.clear();
    }
}

impl Seats {
    /// Call it between ticks, when the caches are empty.
    pub(crate) fn tally_records(&mut self, ledger: Option<&SharedLedger>) {
        for shard in &mut self.shards {
            shard.cache.arena.marks = ledger.map(|_| Vec::new());
            shard.cache.tally = ledger.map(|ledger| {
                Box::new(Tally {
                    ledger: Arc::clone(ledger),
                    records: Vec::new(),
                    parts: Vec::new(),
                })
            });
        }
    }
}
