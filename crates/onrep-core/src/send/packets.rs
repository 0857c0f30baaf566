//! Packing a client's records into datagrams. `wire/packet.rs` has the layout.

use std::hint::select_unpredictable;

use super::downlink::Downlink;
use super::packet_cache::PacketCache;
use super::queue::QueuedRecord;
use super::recipient::RecipientIndex;
use super::record_cache::RecordCache;
use super::shard::Shard;
use super::{TickContext, trim};
use crate::ids::Slot;
use crate::link::{Channel, MAX_DATAGRAM};
use crate::wire::bits::{BitWriter, MAX_BITS};
use crate::wire::packer::{Packer, PacketBuffer};
use crate::wire::packet::{MAX_SHAPES, gap_code, index_bits, write_header};

/// A shape's last use is its packet's serial number above this many bits, and its index there below.
/// So no table has to be cleared between packets: a use below this packet's serial is another's.
const SHAPE_INDEX_BITS: u32 = 6;

/// [`index_bits`] for each count of shapes. Counting leading zeros is slow on some processors.
const SHAPE_INDEX_WIDTHS: [u8; 256] = {
    let mut widths = [0; 256];
    let mut shapes = 0;
    while shapes < 256 {
        widths[shapes] = index_bits(shapes as u32) as u8;
        shapes += 1;
    }
    widths
};

/// What one shard packs with.
#[derive(Default)]
pub(super) struct PacketWriter {
    buffer: PacketBuffer,
    cache: PacketCache,
    /// Counts the packets that were packed.
    serial: u64,
    /// Scratch, for one client: the slots of its records, and those records that are out of order.
    slots: Vec<Slot>,
    unsorted: Vec<QueuedRecord>,
}

impl PacketWriter {
    pub(super) fn end_tick(&mut self) {
        self.cache.clear();
    }

    pub(super) fn trim(&mut self, records: usize) {
        trim(&mut self.slots, records);
        trim(&mut self.unsorted, records);
    }

    /// Sorts a client's records by slot, and lists their slots.
    #[inline]
    fn sort(&mut self, records: &mut [QueuedRecord]) {
        self.slots.clear();
        self.slots.extend(records.iter().map(|record| record.slot()));
        // With no early exit, and as signed numbers, this check compiles to vector instructions.
        let neighbours = self.slots.iter().zip(&self.slots[1..]);
        let is_unsorted = neighbours.fold(false, |any, (a, b)| any | (a.0 as i32 > b.0 as i32));
        if is_unsorted {
            merge_tail(records, &mut self.unsorted);
            for (slot, record) in self.slots.iter_mut().zip(records) {
                *slot = record.slot();
            }
        }
    }
}

/// Sorts a list that has a long sorted start, as one does that ends with a few resent records.
fn merge_tail(records: &mut [QueuedRecord], tail: &mut Vec<QueuedRecord>) {
    let Some(last) = records.windows(2).position(|pair| pair[0] > pair[1]) else { return };
    let mut sorted = last + 1;
    tail.clear();
    tail.extend_from_slice(&records[sorted..]);
    tail.sort_unstable();
    // From the highest down, so that each sorted record moves once, straight to its final place.
    while let Some(record) = tail.pop() {
        let lower = records[..sorted].partition_point(|other| *other < record);
        records.copy_within(lower..sorted, lower + tail.len() + 1);
        records[lower + tail.len()] = record;
        sorted = lower;
    }
}

impl RecordCache {
    /// Writes as many records as fit, and gives their count. `serial` is higher for each packet.
    #[inline(never)]
    fn pack(&mut self, packer: &mut Packer<'_>, serial: u64, records: &[QueuedRecord]) -> usize {
        let encoded = self.encoded.as_slice();
        let known_shapes = &mut self.shapes[..];
        let this_packet = serial << SHAPE_INDEX_BITS;
        let mut out = packer.resume();
        let mut next_slot = 0;
        let mut shape_count = 0_u8;
        let mut count = 0;
        // Whether a shape is new, and whether a record has a second word, are too random to branch on.
        for &queued in records {
            let slot = queued.slot().0;
            let record = &encoded[queued.record()];
            let last_use = &mut known_shapes[record.shape as usize].last_use;
            let is_new = *last_use < this_packet;
            let known_index = last_use.wrapping_sub(this_packet);
            let shape_index = select_unpredictable(is_new, shape_count.into(), known_index);
            let head = &record.heads[usize::from(is_new)];
            let (gap, gap_bits) = gap_code(slot + 1 - next_slot);
            let lead_bits = gap_bits + u32::from(SHAPE_INDEX_WIDTHS[usize::from(shape_count)]);
            if out.len() + (lead_bits + head.bits) as usize > MAX_DATAGRAM * 8 {
                break;
            }

            // Past `MAX_SHAPES`, a shape is spelled out each time.
            let is_remembered = shape_index < MAX_SHAPES.into();
            *last_use = select_unpredictable(is_remembered, this_packet + shape_index, 0);
            shape_count += u8::from(is_new & is_remembered);
            out.put(gap | shape_index << gap_bits, lead_bits);
            out.put(head.words[0], head.word_bits[0].into());
            out.put(head.words[1], head.word_bits[1].into());
            if head.bits > 2 * MAX_BITS {
                let data_bits = record.heads[0].bits as usize;
                let unwritten = (head.bits - 2 * MAX_BITS) as usize;
                out.append(&self.data.padded()[record.start..], data_bits - unwritten..data_bits);
            }
            next_slot = slot + 1;
            count += 1;
        }
        let place = out.place();
        packer.move_to(place);
        count
    }
}

/// The next datagram of a client, whose `header` is written, and how many of `records` it holds.
#[inline]
fn next_packet<'a>(
    header: &'a mut BitWriter,
    records: &[QueuedRecord],
    record_cache: &mut RecordCache,
    mut packet_cache: Option<&mut PacketCache>,
    buffer: &'a mut PacketBuffer,
    serial: &mut u64,
) -> (&'a [u8], usize) {
    if let Some((body, count)) = packet_cache.as_ref().and_then(|cache| cache.find(records)) {
        header.append(body, body.len() * 8);
        return (header.bytes(), count);
    }
    *serial += 1;
    let mut packer = buffer.begin();
    packer.append(header.padded(), 0..header.len());
    let count = record_cache.pack(&mut packer, *serial, records);
    let bytes = packer.finish();
    if let Some(cache) = &mut packet_cache {
        cache.keep(records, count, &bytes[header.len() / 8..]);
    }
    (bytes, count)
}

impl Shard {
    /// Sends all of a client's queued records.
    pub(super) fn send_packets(
        &mut self,
        context: &TickContext<'_>,
        index: RecipientIndex,
        downlink: &mut Downlink,
    ) {
        let recipient = &mut self.recipients[index];
        let records = &mut self.queues[index].records;
        if records.is_empty() {
            return;
        }
        self.packets.sort(records);
        if let Some(tally) = &mut self.records.tally {
            tally.note_sent_in_packets(records);
        }

        let PacketWriter { buffer, cache, serial, slots, .. } = &mut self.packets;
        let mut sent = 0;
        while sent < records.len() {
            let is_short = recipient.flight.allows_short_header(context.tick());
            self.out.clear();
            write_header(&mut self.out, recipient.flight.next_seq(), context.moment, is_short);
            // Only short headers are all of one length, which a shared body needs.
            let cache = is_short.then_some(&mut *cache);
            let rest = &records[sent..];
            let (bytes, count) =
                next_packet(&mut self.out, rest, &mut self.records, cache, buffer, serial);
            recipient.flight.push(context.tick(), context.now, &slots[sent..sent + count]);
            recipient.allowance = recipient.allowance.saturating_sub(bytes.len());
            downlink.send(Channel::Datagram, bytes);
            sent += count;
        }
        recipient.peak.records = recipient.peak.records.max(records.len());
        recipient.peak.in_flight = recipient.peak.in_flight.max(recipient.flight.slots().len());
        records.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::send::record_cache::RecordIndex;

    #[test]
    fn records_are_sorted_by_slot_whatever_their_order() {
        let mut random = fastrand::Rng::with_seed(1);
        for sorted_start in 0..=20 {
            let mut slots: Vec<_> = (0..20).map(Slot).collect();
            random.shuffle(&mut slots);
            slots[..sorted_start].sort_unstable();
            let mut records: Vec<_> = slots
                .iter()
                .map(|slot| QueuedRecord::new(*slot, RecordIndex(99 - slot.0)))
                .collect();
            let mut writer = PacketWriter::default();
            writer.sort(&mut records);
            assert!(writer.slots.iter().map(|slot| slot.0).eq(0..20));
            assert!(records.iter().map(|record| 99 - record.record().0).eq(0..20));
        }
    }
}
