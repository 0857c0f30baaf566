//! Packing a client's records into datagrams. `wire/packet.rs` has the layout.

use super::{Shard, Tick};
use crate::link::{Channel, MAX_DATAGRAM};
use crate::wire::bits::MAX_BITS;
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

impl Shard {
    pub(super) fn write_packets(&mut self, tick: &Tick<'_>, lane: usize) {
        let Self { sessions, lanes, cache, out, packets, merging, .. } = self;
        let (Some(session), records) = (&mut sessions[lane], &mut lanes[lane].records) else {
            return;
        };
        if records.is_empty() {
            return;
        }
        sort(records, merging);
        session.flight.slots.extend(records.iter().map(|record| (record >> 32) as u32));
        session.peak =
            (session.peak.0.max(records.len()), session.peak.1.max(session.flight.slots.len()));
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
            let (mut end, mut shapes, mut count) = (0, 0, 0);
            for &entry in rest {
                let (slot, record) = ((entry >> 32) as u32, &cache.records[entry as u32 as usize]);
                let (shape, last_use) = &mut cache.shapes[record.shape as usize];
                let known = *last_use >> INDEX_BITS == *packets;
                let index = if known { *last_use & ((1 << INDEX_BITS) - 1) } else { shapes.into() };
                let (gap, gap_bits) = gap_code(slot + 1 - end);
                let lead_bits = gap_bits + index_bits(shapes);
                let (literal, literal_bits) = if known { (0, 0) } else { shape.literal() };
                if out.len() + (lead_bits + literal_bits + record.bits) as usize > MAX_DATAGRAM * 8
                {
                    break;
                }
                out.put(gap | index << gap_bits, lead_bits);
                if !known {
                    out.put(literal, literal_bits);
                    if shapes < MAX_SHAPES {
                        *last_use = *packets << INDEX_BITS | index;
                        shapes += 1;
                    }
                }
                out.put(record.head, record.bits.min(MAX_BITS));
                if record.bits > MAX_BITS {
                    let data = &cache.arena.padded()[record.start + MAX_BITS as usize / 8..];
                    out.append(data, (record.bits - MAX_BITS) as usize);
                }
                (end, count) = (slot + 1, count + 1);
            }
            rest = &rest[count..];
            session.flight.push(tick.moment.tick, tick.now, count as u32);
            session.allowance = session.allowance.saturating_sub(out.bytes().len());
            session.send(Channel::Datagram, out.bytes());
        }
        records.clear();
    }
}
