//! Packing a client's records into datagrams. `wire/packet.rs` has the layout.

use std::hint::select_unpredictable;

use super::cache::Cache;
use super::{Shard, Tick};
use crate::link::{Channel, MAX_DATAGRAM};
use crate::wire::bits::MAX_BITS;
use crate::wire::packer::Packer;
use crate::wire::packet::{MAX_SHAPES, gap_code, index_bits, write_header};

/// A shape remembers its packet above this many bits, and its index below.
const INDEX_BITS: u32 = 6;

/// [`index_bits`] for each count of shapes. Counting leading zeros is slow on some processors.
const INDEX_WIDTHS: [u8; 256] = {
    let (mut widths, mut shapes) = ([0; 256], 0);
    while shapes < 256 {
        widths[shapes] = index_bits(shapes as u32) as u8;
        shapes += 1;
    }
    widths
};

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
    #[inline(never)]
    fn pack(&mut self, packer: &mut Packer<'_>, serial: u64, entries: &[u64]) -> usize {
        let (records, known_shapes) = (&self.records[..], &mut self.shapes[..]);
        let (mut out, serial) = (packer.resume(), serial << INDEX_BITS);
        let (mut end, mut shapes, mut count) = (0, 0_u8, 0);
        // Whether a shape is new, and whether a record has a second word, are too random to branch on.
        for &entry in entries {
            let (slot, record) = ((entry >> 32) as u32, &records[entry as u32 as usize]);
            let last_use = &mut known_shapes[record.shape as usize].1;
            let new = *last_use < serial;
            let index = select_unpredictable(new, shapes.into(), last_use.wrapping_sub(serial));
            let (head, (gap, gap_bits)) =
                (&record.heads[usize::from(new)], gap_code(slot + 1 - end));
            let lead_bits = gap_bits + u32::from(INDEX_WIDTHS[usize::from(shapes)]);
            if out.len() + (lead_bits + head.bits) as usize > MAX_DATAGRAM * 8 {
                break;
            }
            let kept = index < MAX_SHAPES.into();
            *last_use = select_unpredictable(kept, serial + index, 0);
            shapes += u8::from(new & kept);
            out.put(gap | index << gap_bits, lead_bits);
            out.put(head.words[0], head.word_bits[0].into());
            out.put(head.words[1], head.word_bits[1].into());
            if head.bits > 2 * MAX_BITS {
                let bits = record.heads[0].bits as usize;
                out.append(
                    &self.arena.padded()[record.start..],
                    bits - (head.bits - 2 * MAX_BITS) as usize..bits,
                );
            }
            (end, count) = (slot + 1, count + 1);
        }
        let place = out.place();
        packer.move_to(place);
        count
    }
}

impl Shard {
    pub(super) fn write_packets(&mut self, tick: &Tick<'_>, lane: usize) {
        let Self { sessions, lanes, cache, out, packet, packets, bodies, merging, slots, .. } =
            self;
        let (Some(session), records) = (&mut sessions[lane], &mut lanes[lane].records) else {
            return;
        };
        if records.is_empty() {
            return;
        }
        let slot_of = |record: &u64| (record >> 32) as u32;
        slots.clear();
        slots.extend(records.iter().map(slot_of));
        // With no early exit, this check runs on vectors.
        if slots
            .iter()
            .zip(&slots[1..])
            .fold(false, |unsorted, (a, b)| unsorted | (*a as i32 > *b as i32))
        {
            sort(records, merging);
            slots.iter_mut().zip(&*records).for_each(|(slot, record)| *slot = slot_of(record));
        }
        if let Some(tally) = &mut cache.tally {
            tally.sent_in_packets(records.iter().map(|record| *record as u32));
        }
        session.flight.slots.extend(&slots[..]);
        session.peak.records = session.peak.records.max(records.len());
        session.peak.in_flight = session.peak.in_flight.max(session.flight.slots.len());
        let mut rest = &records[..];
        while !rest.is_empty() {
            let short = session.flight.is_near(tick.moment.tick);
            out.clear();
            write_header(out, session.flight.next_seq(), tick.moment, short);
            let (bytes, count) = if let Some((body, count)) = bodies.find(rest).filter(|_| short) {
                out.append(body, body.len() * 8);
                (out.bytes(), count)
            } else {
                *packets += 1;
                let mut packer = packet.begin();
                packer.append(out.padded(), 0..out.len());
                let count = cache.pack(&mut packer, *packets, rest);
                let bytes = packer.finish();
                if short {
                    bodies.keep(rest, count, &bytes[out.len() / 8..]);
                }
                (bytes, count)
            };
            rest = &rest[count..];
            session.flight.push(tick.moment.tick, tick.now, count as u32);
            session.allowance = session.allowance.saturating_sub(bytes.len());
            session.send(Channel::Datagram, bytes);
        }
        records.clear();
    }
}
