//! Packing a client's records into datagrams. `wire/packet.rs` has the layout.

use super::cache::Cache;
use super::{Shard, Tick};
use crate::link::{Channel, MAX_DATAGRAM};
use crate::wire::bits::MAX_BITS;
use crate::wire::packer::Packer;
use crate::wire::packet::{MAX_SHAPES, gap_code, index_bits, write_header};

/// A shape remembers its packet above this many bits, and its index below.
const INDEX_BITS: u32 = 6;

/// Sorts a list that usually has a long sorted start, without allocating.
fn sort(records: &mut [u64], tail: &mut Vec<u64>) {
    let Some(last) = records.windows(2).position(|pair| pair[0] > pair[1]) else { return };
    let mut sorted = last + 1;
    tail.clear();
    tail.extend_from_slice(&records[sorted..]);
    tail.sort_unstable();
    while let Some(record) = tail.pop() {
        let at = records[..sorted].partition_point(|other| *other < record);
        records.copy_within(at..sorted, at + tail.len() + 1);
        records[at + tail.len()] = record;
        sorted = at;
    }
}

impl Cache {
    /// Writes as many records as fit, and gives their count. `serial` is new for each packet.
    #[inline]
    fn pack(&mut self, out: &mut Packer<'_>, serial: u64, entries: &[u64]) -> usize {
        let (records, known_shapes) = (&self.records[..], &mut self.shapes[..]);
        let (mut end, mut shapes, mut shape_bits) = (0, 0, 0);
        for (count, &entry) in entries.iter().enumerate() {
            let (slot, record) = ((entry >> 32) as u32, &records[entry as u32 as usize]);
            let (shape, last_use) = &mut known_shapes[record.shape as usize];
            let (gap, gap_bits) = gap_code(slot + 1 - end);
            let (lead_bits, index) = (gap_bits + shape_bits, *last_use ^ serial << INDEX_BITS);
            let bits = out.len() + (lead_bits + record.bits) as usize;
            if index >> INDEX_BITS == 0 && bits <= MAX_DATAGRAM * 8 {
                out.put(gap | index << gap_bits, lead_bits);
            } else {
                let (literal, literal_bits) = shape.literal();
                if bits + literal_bits as usize > MAX_DATAGRAM * 8 {
                    return count;
                }
                out.put(gap | u64::from(shapes) << gap_bits, lead_bits);
                out.put(literal, literal_bits);
                if shapes < MAX_SHAPES {
                    *last_use = serial << INDEX_BITS | u64::from(shapes);
                    shapes += 1;
                    shape_bits = index_bits(shapes);
                }
            }
            // Both words always: whether the second is needed is too random to branch on.
            out.put(record.head[0], record.head_bits[0].into());
            out.put(record.head[1], record.head_bits[1].into());
            if let rest @ 1.. = record.bits.saturating_sub(2 * MAX_BITS) {
                out.append(
                    &self.arena.padded()[record.start + MAX_BITS as usize / 4..],
                    rest as usize,
                );
            }
            end = slot + 1;
        }
        entries.len()
    }
}

impl Shard {
    pub(super) fn write_packets(&mut self, tick: &Tick<'_>, lane: usize) {
        let Self { sessions, lanes, cache, out, packet, packets, merging, .. } = self;
        let (Some(session), records) = (&mut sessions[lane], &mut lanes[lane].records) else {
            return;
        };
        if records.is_empty() {
            return;
        }
        sort(records, merging);
        if let Some(tally) = &mut cache.tally {
            tally.sent_in_packets(records.iter().map(|record| *record as u32));
        }
        session.flight.slots.extend(records.iter().map(|record| (record >> 32) as u32));
        session.peak.records = session.peak.records.max(records.len());
        session.peak.in_flight = session.peak.in_flight.max(session.flight.slots.len());
        let mut rest = &records[..];
        while !rest.is_empty() {
            *packets += 1;
            out.clear();
            write_header(
                out,
                session.flight.next_seq(),
                tick.moment,
                session.flight.is_near(tick.moment.tick),
            );
            let mut packer = packet.begin();
            packer.append(out.padded(), out.len());
            let count = cache.pack(&mut packer, *packets, rest);
            let bytes = packer.finish();
            rest = &rest[count..];
            session.flight.push(tick.moment.tick, tick.now, count as u32);
            session.allowance = session.allowance.saturating_sub(bytes.len());
            session.send(Channel::Datagram, bytes);
        }
        records.clear();
    }
}
