//! This tick's records. Each is encoded once for all the clients with the same view and base.

use super::Tick;
use super::pair::Pairs;
use super::tally::Tally;
use crate::changes::RecordScratch;
use crate::collections::Map;
use crate::link::MAX_DATAGRAM;
use crate::schema::View;
use crate::wire::bits::{BitWriter, MAX_BITS, Shape, low_mask};

/// A record of more bits may not fit a datagram with the longest headers.
const MAX_SMALL: u32 = (MAX_DATAGRAM as u32 - 36) * 8;
/// Bases at least this old are rounded down to a multiple of it.
const SHARED_BASES: u64 = 4;
/// The base of a `Full` record.
const NO_BASE: u64 = u64::MAX;
const END: u32 = u32::MAX;

/// Bits ready to pack: the first two words, which are all of most records, and the length.
#[derive(Clone, Copy, Debug)]
pub(super) struct Head {
    pub(super) words: [u64; 2],
    pub(super) word_bits: [u8; 2],
    pub(super) bits: u32,
}

impl Head {
    /// `prefix`, then `bits` of data that start with `data`.
    #[inline]
    fn new((prefix, prefix_bits): (u64, u32), data: u128, bits: u32) -> Self {
        let (all, bits) = (u128::from(prefix) | data << prefix_bits, prefix_bits + bits);
        let word_bits = [bits, bits.saturating_sub(MAX_BITS)].map(|bits| bits.min(MAX_BITS));
        let words = [0, 1]
            .map(|word| (all >> (word * MAX_BITS)) as u64 & low_mask(word_bits[word as usize]));
        Self { words, word_bits: word_bits.map(|bits| bits as u8), bits }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Encoded {
    /// Its data alone, and after its shape spelled out.
    pub(super) heads: [Head; 2],
    /// The byte at which its data starts in the arena.
    pub(super) start: usize,
    /// Its place in [`Cache::shapes`].
    pub(super) shape: u32,
}

/// What a lookup finds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Found {
    /// Its place in [`Cache::records`].
    pub(super) record: u32,
    pub(super) bits: u32,
    /// Whether it carries a change of this tick.
    pub(super) fresh: bool,
}

impl Found {
    #[inline]
    pub(super) fn is_large(self) -> bool {
        self.bits > MAX_SMALL
    }

    /// Its bits in a packet, with a guess for its slot and shape.
    #[inline]
    pub(super) fn cost(self) -> i64 {
        i64::from(self.bits) + 12
    }
}

#[derive(Clone, Copy, Debug)]
struct Key {
    base: u64,
    actor: u32,
    /// The actor's next key.
    next: u32,
    view: View,
    found: Option<Found>,
}

#[derive(Debug, Default)]
pub(super) struct Cache {
    keys: Vec<Key>,
    pub(super) records: Vec<Encoded>,
    /// Each shape, with the packet that last used it and its index there.
    pub(super) shapes: Vec<(Shape, u64)>,
    shape_places: Map<Shape, u32>,
    pub(super) arena: BitWriter,
    scratch: RecordScratch,
    pub(super) tally: Option<Box<Tally>>,
}

impl Cache {
    pub(super) fn clear(&mut self) {
        self.tally.iter_mut().for_each(|tally| tally.post());
        self.keys.clear();
        self.records.clear();
        self.shapes.clear();
        self.shape_places.clear();
        self.arena.clear();
    }

    /// Gives back the memory of a burst, if ticks now need much less. The cache must be clear.
    pub(super) fn trim(&mut self, records: usize, bytes: usize) {
        super::trim(&mut self.keys, records);
        super::trim(&mut self.records, records);
        if self.arena.capacity() > 8 * bytes + (64 << 10) {
            self.arena.shrink_to(2 * bytes);
        }
    }

    pub(super) fn len(&self) -> usize {
        self.keys.len()
    }

    /// The record that brings a client from `base` to now, or `None` if it needs none.
    #[inline(always)]
    pub(super) fn get(
        &mut self,
        tick: &Tick<'_>,
        actor: u32,
        cached: &mut u32,
        view: View,
        base: Option<u64>,
    ) -> Option<Found> {
        let status = tick.shadows.status(actor);
        let base = match base {
            None => NO_BASE,
            Some(base) if base >= status.last => return None,
            // The actor was the same at every tick between its last two changes.
            Some(base) if base >= status.previous => status.last - 1,
            // Loss leaves clients at neighbouring bases. An older base is as right, and for numbers
            // costs a fraction of a bit, so they share one.
            Some(base) if tick.moment.tick - base >= SHARED_BASES => {
                (base - base % SHARED_BASES).max(status.numbers_since.min(base))
            }
            Some(base) => base,
        };
        let first = if self.keys.get(*cached as usize).is_some_and(|key| key.actor == actor) {
            *cached
        } else {
            END
        };
        let mut at = first;
        while let Some(key) = self.keys.get(at as usize) {
            if key.base == base && key.view == view {
                return key.found;
            }
            at = key.next;
        }
        let found = self.encode(tick, actor, view, Some(base).filter(|base| *base != NO_BASE));
        *cached = self.keys.len() as u32;
        self.keys.push(Key { base, actor, next: first, view, found });
        found
    }

    /// As [`get`](Self::get), for the pair at `at`.
    #[inline]
    pub(super) fn for_pair(
        &mut self,
        tick: &Tick<'_>,
        actor: u32,
        pairs: &mut Pairs,
        at: usize,
    ) -> Option<Found> {
        let pair = &pairs.list[at];
        self.get(tick, actor, &mut pairs.cached, pair.view(), pair.base(tick.moment.tick))
    }

    #[inline(never)]
    fn encode(
        &mut self,
        tick: &Tick<'_>,
        actor: u32,
        view: View,
        base: Option<u64>,
    ) -> Option<Found> {
        let (start, now) = (self.arena.len() / 8, tick.moment.tick);
        self.arena.begin_shape();
        let (protocol, entry) = (&tick.world.protocol, tick.world.entry(actor));
        let newest = tick.shadows.write_record(
            protocol,
            entry,
            (view, base),
            now,
            (&mut self.arena, &mut self.scratch),
        );
        let (shape, bits) = (self.arena.end_shape(), (self.arena.len() - start * 8) as u32);
        self.arena.align();
        let fresh = newest? == now;
        if let (Some(tally), Some(marks)) = (&mut self.tally, &mut self.arena.marks) {
            tally.encoded(entry.kind, start * 8..start * 8 + bits as usize, marks);
        }
        let data =
            self.arena.padded()[start..].first_chunk().map_or(0, |data| u128::from_le_bytes(*data));
        let heads = [(0, 0), shape.literal()].map(|prefix| Head::new(prefix, data, bits));
        let shape = *self.shape_places.entry(shape).or_insert_with(|| {
            self.shapes.push((shape, 0));
            self.shapes.len() as u32 - 1
        });
        self.records.push(Encoded { heads, start, shape });
        Some(Found { record: self.records.len() as u32 - 1, bits, fresh })
    }

    /// Writes a record with its shape spelled out.
    pub(super) fn write_alone(&mut self, out: &mut BitWriter, found: Found) {
        self.tally.iter_mut().for_each(|tally| tally.sent_alone(found.record));
        let record = self.records[found.record as usize];
        let (shape, bits) = self.shapes[record.shape as usize].0.literal();
        out.put(shape, bits);
        out.append(&self.arena.padded()[record.start..], found.bits as usize);
    }
}
