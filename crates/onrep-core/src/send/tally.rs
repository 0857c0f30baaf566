//! While profiling, what each of this tick's records holds and how often it was sent.
//!
//! A shard counts by itself, and takes the ledger's lock once a tick.

use std::fmt;
use std::ops::Range;

use typed_index_collections::TiVec;

use super::Sender;
use super::queue::QueuedRecord;
use super::record_cache::RecordIndex;
use crate::ids::TypeIndex;
use crate::profile::ledger::{Overhead, SharedLedger};

struct Record {
    type_index: TypeIndex,
    /// In [`Tally::parts`].
    parts: Range<usize>,
    /// How many times it was sent in each way.
    in_packets: u64,
    alone: u64,
    with_despawns: u64,
}

pub(super) struct Tally {
    ledger: SharedLedger,
    records: TiVec<RecordIndex, Record>,
    /// The leaf that starts a field, or none for a record's header, and the bits that it took.
    parts: Vec<(Option<usize>, u64)>,
}

impl fmt::Debug for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tally").finish_non_exhaustive()
    }
}

impl Tally {
    /// Adds the cache's next record, which took these `bits` of a writer, and uses up its `marks`.
    /// Each mark is a leaf and the bit at which its field starts.
    #[cold]
    pub(super) fn note_encoded(
        &mut self,
        type_index: TypeIndex,
        bits: Range<usize>,
        marks: &mut Vec<(usize, usize)>,
    ) {
        let first_part = self.parts.len();
        let start_of = |mark: usize| marks.get(mark).map_or(bits.end, |(_, start)| *start);
        let header_bits = start_of(0) - bits.start;
        if header_bits > 0 {
            self.parts.push((None, header_bits as u64));
        }
        for (mark, &(leaf, start)) in marks.iter().enumerate() {
            self.parts.push((Some(leaf), (start_of(mark + 1) - start) as u64));
        }
        marks.clear();
        let parts = first_part..self.parts.len();
        self.records.push(Record { type_index, parts, in_packets: 0, alone: 0, with_despawns: 0 });
    }

    #[cold]
    pub(super) fn note_sent_in_packets(&mut self, records: &[QueuedRecord]) {
        for queued in records {
            self.records[queued.record()].in_packets += 1;
        }
    }

    #[cold]
    pub(super) fn note_sent_alone(&mut self, record: RecordIndex) {
        self.records[record].alone += 1;
    }

    #[cold]
    pub(super) fn note_sent_with_despawn(&mut self, record: RecordIndex) {
        self.records[record].with_despawns += 1;
    }

    /// Enters the tick's records in the ledger.
    #[cold]
    pub(super) fn end_tick(&mut self) {
        if let Some(ledger) = &mut *self.ledger.lock() {
            for record in &self.records {
                let parts = &self.parts[record.parts.clone()];
                for (carrier, times) in [
                    (Overhead::Packets, record.in_packets),
                    (Overhead::LoneRecords, record.alone),
                    (Overhead::Despawns, record.with_despawns),
                ] {
                    if times > 0 {
                        ledger.record(record.type_index, parts, carrier, times);
                    }
                }
            }
        }
        self.records.clear();
        self.parts.clear();
    }
}

impl Sender {
    /// Starts or stops the tally. Call it between ticks, when the caches are empty.
    pub(crate) fn tally_records(&mut self, ledger: Option<&SharedLedger>) {
        for shard in &mut self.shards {
            shard.records.data.marks = ledger.map(|_| Vec::new());
            shard.records.tally = ledger.map(|ledger| {
                Box::new(Tally { ledger: ledger.clone(), records: TiVec::new(), parts: Vec::new() })
            });
        }
    }
}
