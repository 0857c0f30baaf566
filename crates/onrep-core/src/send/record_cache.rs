//! This tick's records. Each is encoded once for all the clients with the same view, schema and base.

use typed_index_collections::TiVec;

use super::tally::Tally;
use super::{TickContext, trim};
use crate::changes::{Acked, RecordRequest, RecordScratch, Status};
use crate::collections::Map;
use crate::ids::{ActorIndex, Tick, index_type};
use crate::link::MAX_DATAGRAM;
use crate::schema::View;
use crate::versions::DialectIndex;
use crate::wire::bits::{BitWriter, MAX_BITS, Shape, low_mask};
use crate::wire::exact::Origin;

/// The most bytes that a packet's header, a slot and a shape can take.
const MAX_FRAMING: u32 = 36;
/// A record of more bits may not fit a datagram.
const MAX_SMALL: u32 = (MAX_DATAGRAM as u32 - MAX_FRAMING) * 8;
/// About how many bits a record's slot and shape take in a packet.
const FRAMING_BITS: i64 = 12;
/// A base is taken back to the first of these ages that is no less than its own. An older one is
/// taken back to a multiple of [`OLD_BASES`].
const SHARED_AGES: [u64; 4] = [3, 6, 12, 24];
const OLD_BASES: u64 = 4;
/// Stands for the base of a `Full` record in a key.
const NO_BASE: Tick = Tick::MAX;
/// Ends an actor's chain of keys.
const NO_KEY: u32 = u32::MAX;

index_type! {
    /// A record's position among those that one shard has encoded this tick.
    RecordIndex(u32)
}

/// A record, ready to pack. It takes half a cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
pub(super) struct Encoded {
    /// The start of its data, which is all of most records.
    pub(super) words: [u64; 2],
    pub(super) bits: u32,
    /// The byte at which its data starts in [`RecordCache::data`].
    pub(super) start: usize,
    /// Its position in [`RecordCache::shapes`].
    pub(super) shape: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct KnownShape {
    /// The shape, spelled out.
    pub(super) literal: u64,
    pub(super) literal_bits: u32,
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

/// All that a record depends on, of the client that it is for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Audience {
    pub(super) view: View,
    pub(super) dialect: DialectIndex,
}

/// One lookup that has been answered. An actor's keys form a chain, since it has only a few.
#[derive(Clone, Copy, Debug)]
struct Key {
    base: Tick,
    actor: ActorIndex,
    next: u32,
    audience: Audience,
    origin: Option<Origin>,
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
        return status.last_change - 1;
    }
    // Twice the age costs a number about a bit, and spares encoding it once more. It would cost a
    // list a whole batch of edits, so a base never goes back past one.
    let base = status.last_tick_like(base);
    let rounded = match SHARED_AGES.into_iter().find(|age| *age >= tick.since(base)) {
        Some(age) => Tick(tick.0.saturating_sub(age)),
        None => base - base.0 % OLD_BASES,
    };
    status.last_tick_like(rounded.max(status.last_list_change.min(base)))
}

impl RecordCache {
    /// Makes room for this many records in all. Growing to a join's worth by doubling would touch
    /// twice the memory, and much of a join's cost is page faults.
    pub(super) fn reserve_in_all(&mut self, records: usize) {
        self.keys.reserve(records.saturating_sub(self.keys.len()));
        self.encoded.reserve(records.saturating_sub(self.encoded.len()));
    }

    /// The record that brings a client from `base` to now, or `None` if it needs none.
    ///
    /// `hint` is kept with the actor's pairs, and leads to its keys with no hashing. It is never
    /// cleared: one from an earlier tick leads nowhere, or to another actor's key. `acked` says
    /// whether the base is exact, which makes the record shorter if the actor has few clients.
    #[inline(always)]
    pub(super) fn get(
        &mut self,
        context: &TickContext<'_>,
        actor: ActorIndex,
        hint: &mut u32,
        audience: Audience,
        base: Option<Tick>,
        acked: Acked,
    ) -> Option<CachedRecord> {
        debug_assert!(acked.base.is_none() || acked.base == base);
        let status = context.shadows.status(actor);
        let origin = status.origin(acked, context.tick());
        let base = match base {
            None => NO_BASE,
            Some(base) if base >= status.last_change => return None,
            Some(base) if origin.is_some() => base,
            Some(base) => shared_base(base, status, context.tick()),
        };
        let is_hint_good = self.keys.get(*hint as usize).is_some_and(|key| key.actor == actor);
        let first = if is_hint_good { *hint } else { NO_KEY };
        let mut position = first;
        while let Some(key) = self.keys.get(position as usize) {
            if key.base == base && key.audience == audience && key.origin == origin {
                return key.record;
            }
            position = key.next;
        }
        let record =
            self.encode(context, actor, audience, (base != NO_BASE).then_some(base), origin);
        *hint = self.keys.len() as u32;
        self.keys.push(Key { base, actor, next: first, audience, origin, record });
        record
    }

    #[inline(never)]
    fn encode(
        &mut self,
        context: &TickContext<'_>,
        actor: ActorIndex,
        Audience { view, dialect }: Audience,
        base: Option<Tick>,
        origin: Option<Origin>,
    ) -> Option<CachedRecord> {
        let entry = context.world.entry(actor);
        let is_kept = context.shadows.status(actor).is_kept(context.tick());
        let is_respawned = base.is_none() && context.world.placed().is_respawned(entry.id);
        let request = RecordRequest {
            entry,
            view,
            base,
            origin,
            is_kept,
            is_respawned,
            tick: context.tick(),
        };
        let schema = context.world.schema();
        let first_bit = self.data.len();
        self.data.begin_shape();
        let (out, scratch) = (&mut self.data, &mut self.scratch);
        let newest = match context.world.protocol().dialects().get(dialect) {
            None => context.shadows.write_record(schema, request, out, scratch),
            Some(dialect) => {
                context.shadows.write_older_record((schema, dialect), request, out, scratch)
            }
        };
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
        let first_bits = bits.min(MAX_BITS);
        let second_bits = (bits - first_bits).min(MAX_BITS);
        let shape = *self.shape_positions.entry(shape).or_insert_with(|| {
            let (literal, literal_bits) = shape.literal();
            self.shapes.push(KnownShape { literal, literal_bits, last_use: 0 });
            self.shapes.len() as u32 - 1
        });
        let index = self.encoded.push_and_get_key(Encoded {
            words: [
                data as u64 & low_mask(first_bits),
                (data >> MAX_BITS) as u64 & low_mask(second_bits),
            ],
            bits,
            start,
            shape,
        });
        Some(CachedRecord { index, bits, has_new_change })
    }

    /// Writes a record with its shape spelled out.
    pub(super) fn write_alone(&mut self, out: &mut BitWriter, record: CachedRecord) {
        if let Some(tally) = &mut self.tally {
            tally.note_sent_alone(record.index);
        }
        self.write_with_shape(out, record);
    }

    /// Writes an actor's last record into its `Gone`.
    pub(super) fn write_final(&mut self, out: &mut BitWriter, record: CachedRecord) {
        if let Some(tally) = &mut self.tally {
            tally.note_sent_with_despawn(record.index);
        }
        let shape = &self.shapes[self.encoded[record.index].shape as usize];
        out.count((shape.literal_bits + record.bits).into());
        self.write_with_shape(out, record);
    }

    #[inline]
    fn write_with_shape(&self, out: &mut BitWriter, record: CachedRecord) {
        let encoded = &self.encoded[record.index];
        let KnownShape { literal, literal_bits, .. } = self.shapes[encoded.shape as usize];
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
