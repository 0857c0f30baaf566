//! The recent edits of each changing collection, found once and shared by all clients.
//!
//! A log holds every batch after some tick, and about as many bytes as its collection at most.

use std::collections::VecDeque;

use super::Stamp;
use crate::row::Rows;
use crate::row::align::Step;
use crate::schema::{List, Schema};
use crate::wire::bits::BitWriter;
use crate::wire::patch::PatchWriter;
use crate::wire::record::MAX_PATCH_WORK;

/// A list no heavier than this is as cheap to send whole as to patch.
const TINY: usize = 8;
/// Any log may hold this many bytes.
const MIN_BYTES: usize = 256;

/// The edits of one tick.
#[derive(Clone, Copy, Debug)]
struct Batch {
    tick: u64,
    bits: usize,
    /// What applying it costs a client.
    work: usize,
}

#[derive(Debug, Default)]
struct Log {
    /// The log serves any base from this tick on.
    since: u64,
    batches: VecDeque<Batch>,
    /// The batches, each padded to a byte, after `dropped` bytes that are no longer used.
    bytes: Vec<u8>,
    dropped: usize,
    weight: usize,
}

#[derive(Debug, Default)]
pub(super) struct Logs {
    /// A stamp's link is one more than its index here.
    logs: Vec<Log>,
    free: Vec<u64>,
    patch: BitWriter,
    steps: Vec<Step>,
}

impl Logs {
    pub(super) fn discard(&mut self, stamp: &mut Stamp) {
        if let link @ 1.. = std::mem::take(&mut stamp.link) {
            self.logs[link as usize - 1] = Log::default();
            self.free.push(link);
        }
    }

    /// Logs the change at `tick` of the list with this stamp.
    pub(super) fn record(
        &mut self,
        schema: &Schema,
        stamp: &mut Stamp,
        list: List,
        old: &Rows,
        new: &Rows,
        tick: u64,
    ) {
        let weight = new.weight();
        // A client may not have the level that a placed list came from. A list of fixed length is
        // empty while its enum is another variant, which no patch can say.
        let unpatchable =
            stamp.tick == 0 || (list.form.fixed_len().is_some() && old.len != new.len);
        if unpatchable || (weight <= TINY && stamp.link == 0) {
            return self.discard(stamp);
        }
        if stamp.link == 0 {
            stamp.link = self.free.pop().unwrap_or_else(|| {
                self.logs.push(Log::default());
                self.logs.len() as u64
            });
            self.logs[stamp.link as usize - 1].since = stamp.tick;
        }
        self.patch.clear();
        PatchWriter { schema, out: &mut self.patch, steps: &mut self.steps }.list(list, old, new);
        let log = &mut self.logs[stamp.link as usize - 1];
        log.weight = weight;
        log.batches.push_back(Batch { tick, bits: self.patch.len(), work: 2 * weight });
        log.bytes.extend_from_slice(self.patch.bytes());
        while log.bytes.len() - log.dropped + log.batches.len() * 4 > weight.max(MIN_BYTES)
            && let Some(oldest) = log.batches.pop_front()
        {
            log.since = oldest.tick;
            log.dropped += oldest.bits.div_ceil(8);
        }
        if log.dropped > log.bytes.len() / 2 {
            log.bytes.drain(..std::mem::take(&mut log.dropped));
        }
    }

    /// Writes the batches after `base` and gives true, if the log has them and they are worth it.
    pub(super) fn write(&self, out: &mut BitWriter, stamp: Stamp, base: u64, tick: u64) -> bool {
        let log = stamp.link.checked_sub(1).map(|index| &self.logs[index as usize]);
        let Some(log) = log.filter(|log| log.since <= base) else { return false };
        let batches = log.batches.range(log.batches.partition_point(|batch| batch.tick <= base)..);
        let (count, bytes, work) =
            batches.clone().fold((0, 0, 0), |(count, bytes, work), batch| {
                (count + 1, bytes + batch.bits.div_ceil(8), work + batch.work as u64)
            });
        if count == 0 || bytes + 2 * count >= log.weight || work > MAX_PATCH_WORK as u64 {
            return false;
        }
        out.control(1, 1);
        let mut start = log.bytes.len() - bytes;
        for batch in batches {
            out.count(tick - batch.tick);
            out.count(batch.bits as u64);
            out.append(&log.bytes[start..], batch.bits);
            start += batch.bits.div_ceil(8);
            out.flag(start < log.bytes.len());
        }
        true
    }
}
