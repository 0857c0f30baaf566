//! This tick's records. Each is encoded once for all the clients with the same view and base.

use typed_index_collections::TiVec;

use super::tally::Tally;
use super::{TickContext, trim};
use crate::changes::{RecordRequest, RecordScratch, Status};
use crate::collections::Map;
use crate::ids::{ActorIndex, Tick, index_type};
use crate::link::MAX_DATAGRAM;
use crate::schema::View;
use crate::wire::bits::{BitWriter, MAX_BITS, Shape, low_mask};

/// The most bytes that a packet's header, a slot and a shape can take.
const MAX_FRAMING: u32 = 36;
/// A record of more bits may not fit a datagram.
const MAX_SMALL: u32 = (MAX_DATAGRAM as u32 - MAX_FRAMING) * 8;
/// About how many bits a record's slot and shape take in a packet.
const FRAMING_BITS: i64 = 12;
/// Bases at least this old are rounded down to a multiple of it.
const SHARED_BASES: u64 = 4;
/// Stands for the base of a `Full` record in a key.
const NO_BASE: Tick = Tick::MAX;
/// Ends an actor's chain of keys.
const NO_KEY: u32 = u32::MAX;

index_type! {
    /// A record's position among those that one shard has encoded this tick.
    RecordIndex(u32)
}

/// The start of a record, ready to pack: its first two words, which are all of most records.
#[derive(Clone, Copy, Debug)]
pub(super) struct Head {
    pub(super) words: [u64; 2],
    pub(super) word_bits: [u8; 2],
    /// The length of the whole record.
    pub(super) bits: u32,
}

impl Head {
    /// `prefix_bits` of `prefix`, then `data_bits` of data that starts with `data`.
    #[inline]
    fn new(prefix: u64, prefix_bits: u32, data: u128, data_bits: u32) -> Self {
        let all = u128::from(prefix) | data << prefix_bits;
        let bits = prefix_bits + data_bits;
        let first_bits = bits.min(MAX_BITS);
        let second_bits = (bits - first_bits).min(MAX_BITS);
        Self {
            words: [
                all as u64 & low_mask(first_bits),
                (all >> MAX_BITS) as u64 & low_mask(second_bits),
            ],
            word_bits: [first_bits as u8, second_bits as u8],
            bits,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Encoded {
    /// For a packet that already has its shape; and with its shape spelled out first.
    pub(super) heads: [Head; 2],
    /// The byte at which its data starts in [`RecordCache::data`].
    pub(super) start: usize,
    /// Its position in [`RecordCache::shapes`].
    pub(super) shape: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct KnownShape {
    shape: Shape,
    /// The packer's note of the last packet that had this shape, and of its index there.
    pub(super) last_use: u64,
}

/// What a lookup finds.
#[derive(Clone, Copy, Debug)]
pub(super) struct CachedRecord {
    pub(super) index: RecordIndex,
    pub(super) bits: u32,
    /// Whether it carries a change of this tick.
    pub(super) has_new_change: bool,
}

impl CachedRecord {
    #[inline]
    pub(super) fn is_large(self) -> bool {
        self.bits > MAX_SMALL
    }

    /// About its bits in a packet.
    #[inline]
    pub(super) fn cost(self) -> i64 {
        i64::from(self.bits) + FRAMING_BITS
    }
}

/// One lookup that has been answered. An actor's keys form a chain, since it has only a few.
#[derive(Clone, Copy, Debug)]
struct Key {
    base: Tick,
    actor: ActorIndex,
    next: u32,
    view: View,
    record: Option<CachedRecord>,
}

/// The most that the cache has held in recent ticks.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CachePeak {
    pub(super) records: usize,
    pub(super) bytes: usize,
}

#[derive(Debug, Default)]
pub(super) struct RecordCache {
    keys: Vec<Key>,
    pub(super) encoded: TiVec<RecordIndex, Encoded>,
    pub(super) shapes: Vec<KnownShape>,
    shape_positions: Map<Shape, u32>,
    /// The data of every record, each padded to a byte.
    pub(super) data: BitWriter,
    scratch: RecordScratch,
    peak: CachePeak,
    /// Set while profiling.
    pub(super) tally: Option<Box<Tally>>,
}

/// A base that gives as right a record as `base` does, and that more clients have in common.
/// The actor has changed since `base`.
#[inline(always)]
fn shared_base(base: Tick, status: &Status, tick: Tick) -> Tick {
    if base >= status.previous_change {
        // The actor was the same at every tick between its last two changes.
        status.last_change - 1
    } else if tick.since(base) >= SHARED_BASES {
        // Loss leaves clients at neighbouring bases. An older base costs a number a fraction of a
        // bit, but would cost a list a whole batch of edits, so it never goes back past one.
        let rounded = base - base.0 % SHARED_BASES;
        rounded.max(status.last_list_change.min(base))
    } else {
        base
    }
}

impl RecordCache {
    /// The record that brings a client from `base` to now, or `None` if it needs none.
    ///
    /// `hint` is kept with the actor's pairs, and leads to its keys with no hashing. It is never
    /// cleared: one from an earlier tick leads nowhere, or to another actor's key.
    #[inline(always)]
    pub(super) fn get(
        &mut self,
        context: &TickContext<'_>,
        actor: ActorIndex,
        hint: &mut u32,
        view: View,
        base: Option<Tick>,
    ) -> Option<CachedRecord> {
        let status = context.shadows.status(actor);
        let base = match base {
            None => NO_BASE,
            Some(base) if base >= status.last_change => return None,
            Some(base) => shared_base(base, status, context.tick()),
        };
        let is_hint_good = self.keys.get(*hint as usize).is_some_and(|key| key.actor == actor);
        let first = if is_hint_good { *hint } else { NO_KEY };
        let mut position = first;
        while let Some(key) = self.keys.get(position as usize) {
            if key.base == base && key.view == view {
                return key.record;
            }
            position = key.next;
        }
        let record = self.encode(context, actor, view, (base != NO_BASE).then_some(base));
        *hint = self.keys.len() as u32;
        self.keys.push(Key { base, actor, next: first, view, record });
        record
    }

    #[inline(never)]
    fn encode(
        &mut self,
        context: &TickContext<'_>,
        actor: ActorIndex,
        view: View,
        base: Option<Tick>,
    ) -> Option<CachedRecord> {
        let entry = context.world.entry(actor);
        let request = RecordRequest { entry, view, base, tick: context.tick() };
        let schema = context.world.schema();
        let first_bit = self.data.len();
        self.data.begin_shape();
        let newest =
            context.shadows.write_record(schema, request, &mut self.data, &mut self.scratch);
        let shape = self.data.end_shape();
        let bit_range = first_bit..self.data.len();
        self.data.align();
        let has_new_change = newest? == context.tick();

        let bits = bit_range.len() as u32;
        if let Some(tally) = &mut self.tally
            && let Some(marks) = &mut self.data.marks
        {
            tally.note_encoded(entry.type_index, bit_range, marks);
        }
        let start = first_bit / 8;
        let first_bytes = self.data.padded()[start..].first_chunk();
        let data = first_bytes.map_or(0, |bytes| u128::from_le_bytes(*bytes));
        let (literal, literal_bits) = shape.literal();
        let heads = [Head::new(0, 0, data, bits), Head::new(literal, literal_bits, data, bits)];
        let shape = *self.shape_positions.entry(shape).or_insert_with(|| {
            self.shapes.push(KnownShape { shape, last_use: 0 });
            self.shapes.len() as u32 - 1
        });
        let index = self.encoded.push_and_get_key(Encoded { heads, start, shape });
        Some(CachedRecord { index, bits, has_new_change })
    }

    /// Writes a record with its shape spelled out.
    pub(super) fn write_alone(&mut self, out: &mut BitWriter, record: CachedRecord) {
        if let Some(tally) = &mut self.tally {
            tally.note_sent_alone(record.index);
        }
        let encoded = self.encoded[record.index];
        let (literal, literal_bits) = self.shapes[encoded.shape as usize].shape.literal();
        out.put(literal, literal_bits);
        out.append(&self.data.padded()[encoded.start..], record.bits as usize);
    }

    pub(super) fn end_tick(&mut self) {
        if let Some(tally) = &mut self.tally {
            tally.end_tick();
        }
        self.peak.records = self.peak.records.max(self.keys.len());
        self.peak.bytes = self.peak.bytes.max(self.data.len() / 8);
        self.keys.clear();
        self.encoded.clear();
        self.shapes.clear();
        self.shape_positions.clear();
        self.data.clear();
    }

    /// Between ticks, gives back what recent ones have not needed. Gives what they did need.
    pub(super) fn trim(&mut self) -> CachePeak {
        let peak = std::mem::take(&mut self.peak);
        trim(&mut self.keys, peak.records);
        trim(&mut self.encoded.raw, peak.records);
        if self.data.capacity() > 8 * peak.bytes + (64 << 10) {
            self.data.shrink_to(2 * peak.bytes);
        }
        peak
    }
}
