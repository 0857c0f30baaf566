//! Packing a client's records into datagrams. `wire/packet.rs` has the layout.

use super::TickContext;
use super::downlink::Downlink;
use super::packet_cache::PacketCache;
use super::queue::{QueuedRecord, SendQueue};
use super::recipient::RecipientIndex;
use super::record_cache::RecordCache;
use super::shard::Shard;
use super::sorting::Sorter;
use crate::link::{Channel, MAX_DATAGRAM};
use crate::prefetch::{AHEAD, prefetch_at};
use crate::wire::bits::{BitWriter, MAX_BITS};
use crate::wire::packer::{Packer, PacketBuffer};
use crate::wire::packet::{MAX_SHAPES, gap_code, index_bits, write_header};

/// A shape's last use is its packet's serial number above this many bits, and its index there below.
/// So no table has to be cleared between packets: a use below this packet's serial is another's.
const SHAPE_INDEX_BITS: u32 = 6;

/// What one shard packs with.
#[derive(Default)]
pub(super) struct PacketWriter {
    buffer: PacketBuffer,
    cache: PacketCache,
    /// Counts the packets that were packed.
    serial: u64,
    sorter: Sorter,
}

impl PacketWriter {
    pub(super) fn end_tick(&mut self) {
        self.cache.clear();
    }

    pub(super) fn trim(&mut self, records: usize) {
        self.sorter.trim(records);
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
        let mut shape_count = 0;
        let mut index_width = index_bits(0);
        let mut count = 0;
        for &queued in records {
            if let Some(later) = records.get(count + AHEAD) {
                prefetch_at(&encoded.raw, later.record().as_usize());
            }
            let slot = queued.slot().0;
            let record = &encoded[queued.record()];
            let shape = &mut known_shapes[record.shape as usize];
            let (gap, gap_bits) = gap_code(slot + 1 - next_slot);
            let lead_bits = gap_bits + index_width;
            let end = out.len() + (lead_bits + record.bits) as usize;
            if shape.last_use >= this_packet {
                if end > MAX_DATAGRAM * 8 {
                    break;
                }
                let lead = gap | (shape.last_use - this_packet) << gap_bits;
                if lead_bits + record.bits <= MAX_BITS {
                    out.put(lead | record.words[0] << lead_bits, lead_bits + record.bits);
                    next_slot = slot + 1;
                    count += 1;
                    continue;
                }
                out.put(lead, lead_bits);
            } else {
                if end + shape.literal_bits as usize > MAX_DATAGRAM * 8 {
                    break;
                }
                out.put(gap | u64::from(shape_count) << gap_bits, lead_bits);
                out.put(shape.literal, shape.literal_bits);
                // Past `MAX_SHAPES`, a shape is spelled out each time.
                if shape_count < MAX_SHAPES {
                    shape.last_use = this_packet + u64::from(shape_count);
                    shape_count += 1;
                    index_width = index_bits(shape_count);
                }
            }

            let first_bits = record.bits.min(MAX_BITS);
            out.put(record.words[0], first_bits);
            out.put(record.words[1], (record.bits - first_bits).min(MAX_BITS));
            if record.bits > 2 * MAX_BITS {
                let rest = 2 * MAX_BITS as usize..record.bits as usize;
                out.append(&self.data.padded()[record.start..], rest);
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
        let SendQueue { records, share, .. } = &mut self.queues[index];
        if records.is_empty() {
            return;
        }
        let PacketWriter { buffer, cache, serial, sorter } = &mut self.packets;
        let slots = sorter.sort(records, recipient.slots.len());
        if let Some(tally) = &mut self.records.tally {
            tally.note_sent_in_packets(records);
        }

        let moment = context.moment_in(downlink.dialect);
        let mut sent = 0;
        let mut sent_bytes = 0;
        while sent < records.len() {
            let is_short = recipient.flight.allows_short_header(context.tick());
            self.out.clear();
            write_header(&mut self.out, recipient.flight.next_seq(), moment, is_short);
            // Only short headers are all of one length, which a shared body needs.
            let cache = is_short.then_some(&mut *cache);
            let rest = &records[sent..];
            let (bytes, count) =
                next_packet(&mut self.out, rest, &mut self.records, cache, buffer, serial);
            recipient.flight.push(context.tick(), context.now, &slots[sent..sent + count]);
            recipient.allowance = recipient.allowance.saturating_sub(bytes.len());
            downlink.send(Channel::Datagram, bytes);
            sent += count;
            sent_bytes += bytes.len();
        }
        share.note_packed(sent_bytes);
        recipient.peak.records = recipient.peak.records.max(records.len());
        recipient.peak.in_flight = recipient.peak.in_flight.max(recipient.flight.slots().len());
        records.clear();
    }
}
