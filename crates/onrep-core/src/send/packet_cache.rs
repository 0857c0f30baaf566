//! This tick's packets, kept so that a client that needs the same records in the same slots gets
//! a copy. A copy is exactly what packing would have written.

use std::ops::Range;

use super::queue::QueuedRecord;
use crate::collections::Map;

/// A list no longer than this is packed sooner than it is looked up.
const MIN_RECORDS: usize = 24;
/// These bound the memory and time that are spent when clients have little in common.
const MAX_PACKETS: usize = 512;
const MAX_WITH_SAME_START: u32 = 16;

#[derive(Debug)]
struct Packet {
    /// In [`PacketCache::records`]: those that it holds, then the one that did not fit, if any.
    /// That one matters too, since a shorter one in its place might have fitted.
    records: Range<usize>,
    count: usize,
    /// In [`PacketCache::bytes`].
    bytes: Range<usize>,
    /// The packet before it with the same first record, and how many of those there are.
    earlier: Option<usize>,
    earlier_count: u32,
}

/// Packets without their headers, which must all be of one length.
#[derive(Debug, Default)]
pub(super) struct PacketCache {
    /// The latest packet that starts with each record.
    by_start: Map<QueuedRecord, usize>,
    packets: Vec<Packet>,
    records: Vec<QueuedRecord>,
    bytes: Vec<u8>,
}

/// All that decides a packet that holds the first `count` of `records`.
#[inline]
fn deciding(records: &[QueuedRecord], count: usize) -> &[QueuedRecord] {
    &records[..records.len().min(count + 1)]
}

impl PacketCache {
    #[inline]
    pub(super) fn clear(&mut self) {
        if !self.packets.is_empty() {
            self.by_start.clear();
            self.packets.clear();
            self.records.clear();
            self.bytes.clear();
        }
    }

    /// The first packet of `records`, and how many of them it holds.
    #[inline]
    pub(super) fn find(&self, records: &[QueuedRecord]) -> Option<(&[u8], usize)> {
        if records.len() <= MIN_RECORDS {
            return None;
        }
        let mut packet = &self.packets[*self.by_start.get(&records[0])?];
        while *deciding(records, packet.count) != self.records[packet.records.clone()] {
            packet = &self.packets[packet.earlier?];
        }
        Some((&self.bytes[packet.bytes.clone()], packet.count))
    }

    /// Keeps the first packet of `records`, which holds `count` of them.
    #[inline]
    pub(super) fn keep(&mut self, records: &[QueuedRecord], count: usize, bytes: &[u8]) {
        if records.len() <= MIN_RECORDS || self.packets.len() == MAX_PACKETS {
            return;
        }
        let earlier = self.by_start.get(&records[0]).copied();
        let earlier_count = earlier.map_or(0, |earlier| self.packets[earlier].earlier_count + 1);
        if earlier_count == MAX_WITH_SAME_START {
            return;
        }
        let records_start = self.records.len();
        self.records.extend_from_slice(deciding(records, count));
        let bytes_start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.by_start.insert(records[0], self.packets.len());
        self.packets.push(Packet {
            records: records_start..self.records.len(),
            count,
            bytes: bytes_start..self.bytes.len(),
            earlier,
            earlier_count,
        });
    }
}
