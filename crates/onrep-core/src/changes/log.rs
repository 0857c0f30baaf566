//! The recent edits of each changing collection, found once and shared by all clients.
//!
//! A log holds one *batch* for each tick at which its list changed: the patch from the value
//! before. A record carries every batch after its base, each with its tick, and the client skips
//! those that it already has. A log keeps about as many bytes as its list at most, since beyond
//! that the list is cheaper to send whole.
//!
//! While a client's schema has other elements in a list, that list has a second log, in that dialect.

use std::collections::VecDeque;

use slab::Slab;

use super::table::Stamp;
use crate::ids::{Tick, TypeIndex};
use crate::row::Rows;
use crate::row::align::{Step as ListStep, align};
use crate::schema::{LeafKind, List, Schema};
use crate::versions::{Dialect, DialectIndex, Op, Step};
use crate::wire::bits::BitWriter;
use crate::wire::patch::{MAX_PATCH_WORK, PatchCost, PatchWriter};

/// A list no heavier than this is as cheap to send whole as to patch.
const TINY: usize = 8;
/// Any log may hold this many bytes.
const MIN_BYTES: usize = 256;
/// What a batch counts for in its log besides its patch, and about what it adds to a record.
const BATCH_BYTES_KEPT: usize = 4;
const BATCH_BYTES_SENT: usize = 2;

/// The edits of one tick.
#[derive(Clone, Copy, Debug)]
struct Batch {
    tick: Tick,
    bits: usize,
    cost: PatchCost,
}

impl Batch {
    fn bytes(self) -> usize {
        self.bits.div_ceil(8)
    }
}

#[derive(Debug, Default)]
struct Log {
    /// The log serves any base from this tick on.
    oldest_base: Tick,
    batches: VecDeque<Batch>,
    /// The batches' patches, each padded to a byte, after `dropped` bytes that are no longer used.
    bytes: Vec<u8>,
    dropped: usize,
    /// The list's present weight.
    weight: usize,
    /// The tick of its last batch.
    newest: Tick,
    /// The keys of the same list's logs in older schemas.
    older: Vec<(DialectIndex, usize)>,
}

impl Log {
    fn push(&mut self, patch: &BitWriter, cost: PatchCost, weight: usize, tick: Tick) {
        self.weight = weight;
        self.newest = tick;
        self.batches.push_back(Batch { tick, bits: patch.len(), cost });
        self.bytes.extend_from_slice(patch.bytes());
        while self.size() > weight.max(MIN_BYTES)
            && let Some(oldest) = self.batches.pop_front()
        {
            self.oldest_base = oldest.tick;
            self.dropped += oldest.bytes();
        }
        // Moving the rest down only now and then keeps the cost for each byte constant.
        if self.dropped > self.bytes.len() / 2 {
            self.bytes.drain(..self.dropped);
            self.dropped = 0;
        }
    }

    fn size(&self) -> usize {
        self.bytes.len() - self.dropped + self.batches.len() * BATCH_BYTES_KEPT
    }
}

/// One list's change in one tick.
#[derive(Clone, Copy)]
pub(super) struct Edit<'a> {
    pub(super) list: List,
    pub(super) old: &'a Rows,
    pub(super) new: &'a Rows,
    pub(super) tick: Tick,
}

/// The batches of a log that bring a base up to date.
#[derive(Clone, Copy)]
pub(super) struct Serving<'a> {
    log: &'a Log,
    first: usize,
    bytes: usize,
}

#[derive(Debug, Default)]
pub(super) struct Logs {
    logs: Slab<Log>,
    /// Scratch.
    patch: BitWriter,
    steps: Vec<ListStep>,
}

/// The key of a list's log. A stamp's link is one more, so that zero can mean none.
fn key_of(stamp: Stamp) -> Option<usize> {
    (stamp.link as usize).checked_sub(1)
}

impl Logs {
    /// Drops the log of the list with this stamp, if it has one.
    pub(super) fn discard(&mut self, stamp: &mut Stamp) {
        if let Some(key) = key_of(*stamp) {
            for (_, older) in self.logs.remove(key).older {
                self.logs.remove(older);
            }
            stamp.link = 0;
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
        tick: Tick,
    ) {
        let weight = new.weight();
        // A list of fixed length is empty while its enum is another variant, which no patch can say.
        let changes_variant = list.form.fixed_len().is_some() && old.len != new.len;
        let is_tiny = weight <= TINY && key_of(*stamp).is_none();
        if stamp.is_as_placed() || changes_variant || is_tiny {
            return self.discard(stamp);
        }
        let key = key_of(*stamp)
            .unwrap_or_else(|| self.logs.insert(Log { oldest_base: stamp.tick, ..Log::default() }));
        stamp.link = key as u64 + 1;
        self.patch.clear();
        let cost = PatchCost::default();
        let mut writer = PatchWriter { schema, out: &mut self.patch, steps: &mut self.steps, cost };
        writer.list(list, old, new);
        let cost = writer.cost;
        self.logs[key].push(&self.patch, cost, weight, tick);
    }

    /// Logs in a dialect too what [`record`](Self::record) just has, if its elements differ there. `stamp` still
    /// has the tick of the change before. Only the elements that were edited are converted.
    #[cold]
    pub(super) fn record_older(
        &mut self,
        (schema, dialect): (&Schema, &Dialect),
        (type_index, leaf): (TypeIndex, usize),
        stamp: Stamp,
        edit: Edit<'_>,
    ) {
        let Some((key, plan)) = key_of(stamp).zip(dialect.plan(type_index)) else { return };
        let step = plan.steps.iter().find(|step| step.from.start == leaf && step.alike.is_empty());
        // With other keys, its elements are at other positions too.
        let Some(Step { op: Op::List { items, new_key: None, .. }, to, .. }) = step else { return };
        let LeafKind::List(_, list) = dialect.schema.actor(plan.old).layout.leaves[to.start].kind
        else {
            return;
        };

        let size = schema.layout(edit.list.item).stride();
        let mut edits = Vec::new();
        align(edit.old, edit.new, size, edit.list.form.key(size), &mut edits);
        self.patch.clear();
        let mut writer = PatchWriter {
            schema: &dialect.schema,
            out: &mut self.patch,
            steps: &mut self.steps,
            cost: PatchCost::default(),
        };
        writer.converted_list(list, &edits, [edit.old, edit.new], |rows, range| {
            let mut converted = Rows::default();
            _ = dialect.translation.converter.push_items(
                *items,
                rows,
                range,
                &mut converted,
                &mut { usize::MAX },
            );
            converted
        });
        let cost = writer.cost;

        let older = self.logs[key]
            .older
            .iter()
            .find(|(index, _)| *index == dialect.index)
            .map(|(_, older)| *older);
        let older = older.unwrap_or_else(|| {
            let older = self.logs.insert(Log::default());
            self.logs[key].older.push((dialect.index, older));
            older
        });
        let weight = self.logs[key].weight;
        let log = &mut self.logs[older];
        // It is new, or has missed a change while no client spoke the dialect.
        if log.newest != stamp.tick {
            *log = Log { oldest_base: stamp.tick, ..Log::default() };
        }
        log.push(&self.patch, cost, weight, edit.tick);
    }

    /// The link to a list's log in a dialect, or zero unless that is up to date.
    pub(super) fn link_in(&self, dialect: DialectIndex, stamp: Stamp) -> u64 {
        let older = key_of(stamp)
            .and_then(|key| self.logs[key].older.iter().find(|(index, _)| *index == dialect));
        older
            .filter(|(_, key)| self.logs[*key].newest == stamp.tick)
            .map_or(0, |(_, key)| *key as u64 + 1)
    }

    /// The batches after `base`, if the log has them and they are worth it.
    #[inline]
    pub(super) fn serving(&self, stamp: Stamp, base: Tick) -> Option<Serving<'_>> {
        let log = Some(&self.logs[key_of(stamp)?]).filter(|log| base >= log.oldest_base)?;
        let first = log.batches.partition_point(|batch| batch.tick <= base);
        let batches = log.batches.range(first..);
        let bytes: usize = batches.clone().map(|batch| batch.bytes()).sum();
        let cost = batches.clone().fold(PatchCost::default(), |cost, batch| cost.then(batch.cost));
        let is_larger_than_whole = bytes + BATCH_BYTES_SENT * batches.len() >= log.weight;
        let is_worth_it = batches.len() > 0 && !is_larger_than_whole && cost.work <= MAX_PATCH_WORK;
        is_worth_it.then_some(Serving { log, first, bytes })
    }

    /// Writes the batches that are [`serving`](Self::serving). False if none are.
    pub(super) fn write(&self, out: &mut BitWriter, stamp: Stamp, base: Tick, tick: Tick) -> bool {
        let Some(Serving { log, first, bytes }) = self.serving(stamp, base) else { return false };
        out.control(1, 1);
        let mut start = log.bytes.len() - bytes;
        for batch in log.batches.range(first..) {
            out.count(tick.since(batch.tick));
            out.count(batch.bits as u64);
            out.append(&log.bytes[start..], batch.bits);
            start += batch.bytes();
            let more_follow = start < log.bytes.len();
            out.flag(more_follow);
        }
        true
    }
}
