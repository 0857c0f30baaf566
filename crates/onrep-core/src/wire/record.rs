//! Reading records. `changes/record.rs` writes them.
//!
//! A record is the update of one actor: `Full` gives its whole state, and `Delta` what changed.
//! `Exact` is a delta whose vectors start from a named state. A record can be read to its end without
//! knowing the receiver's state, so one that is out of date can be skipped.

use bitvec::vec::BitVec;

use super::bits::{BitReader, BitWriter};
use super::exact::{AGE_BITS, GAP_BITS, Origin};
use super::number::read_change;
use super::patch::{PatchReader, sent_fields};
use super::whole::Decoder;
use super::{Decoded, Fault};
use crate::ids::{ActorId, Tick, TypeIndex};
use crate::row::draft::Draft;
use crate::row::{Changes, RowMut, Rows};
use crate::schema::{ActorSchema, Cell, Field, Kind, Limits, List, Node, Schema, View};

/// A delta of a struct with more fields than this may list those that changed, in place of a bit for
/// each. Then it costs what it holds, in bits and in time.
const MAX_NARROW: u32 = 16;

/// The bits of a field's position in such a list, if the struct is wide enough to have one.
#[inline(always)]
pub(crate) fn position_bits(fields: &[Field]) -> Option<u32> {
    let count = fields.last()?.sent_so_far();
    (count > MAX_NARROW).then(|| (count - 1).ilog2() + 1)
}

/// What starts a `Full` record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FullHeader {
    pub(crate) type_index: TypeIndex,
    pub(crate) view: View,
    pub(crate) id: ActorId,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum RecordKind {
    Delta,
    Full(FullHeader),
    Exact(Origin),
}

/// What starts any record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub(crate) kind: RecordKind,
    /// Whether later records may start from the state that it gives. Always so for an `Exact` one.
    pub(crate) is_kept: bool,
}

impl Header {
    pub(crate) const PLAIN_DELTA: Self = Self { kind: RecordKind::Delta, is_kept: false };
}

/// The two control bits that start a kept record, and a `Full` one that is not kept. A `Delta` that
/// is not kept is by far the most common, and starts with a single zero.
const KEPT: u64 = 0b11;
const FULL: u64 = 0b01;

/// Starts a `Full` record or a `Delta`.
#[inline]
pub(crate) fn write_kind(out: &mut BitWriter, is_full: bool, is_kept: bool) {
    if is_kept {
        out.control(KEPT, 2);
        // No exact record has this age.
        out.control(0, AGE_BITS);
        out.control(is_full.into(), 1);
    } else if is_full {
        out.control(FULL, 2);
    } else {
        out.control(0, 1);
    }
}

/// Starts an `Exact` record.
#[inline]
pub(crate) fn write_origin(out: &mut BitWriter, origin: Origin) {
    out.control(KEPT, 2);
    out.control(origin.age.into(), AGE_BITS);
    out.control(origin.gap.into(), GAP_BITS);
}

/// Reads a record's first bit. If this is true, its header is [`Header::PLAIN_DELTA`] and has been read.
#[inline(always)]
pub(crate) fn read_is_plain_delta(reader: &mut BitReader<'_>) -> Decoded<bool> {
    Ok(reader.control(1)? == 0)
}

/// Reads the rest of any other header.
#[inline]
pub(crate) fn read_other_header(schema: &Schema, reader: &mut BitReader<'_>) -> Decoded<Header> {
    let is_kept = reader.control(1)? == 1;
    let age = if is_kept { reader.control(AGE_BITS)? as u8 } else { 0 };
    let kind = if age != 0 {
        RecordKind::Exact(Origin { age, gap: reader.control(GAP_BITS)? as u8 })
    } else if !is_kept || reader.control(1)? == 1 {
        RecordKind::Full(read_full_header(schema, reader)?)
    } else {
        RecordKind::Delta
    };
    Ok(Header { kind, is_kept })
}

fn read_full_header(schema: &Schema, reader: &mut BitReader<'_>) -> Decoded<FullHeader> {
    let type_index = TypeIndex(reader.control(schema.type_bits())? as u16);
    let actor =
        schema.shared_actors().get(type_index).ok_or(Fault::Invalid("unknown actor type"))?;
    let view = View::from_bits_retain(reader.control(actor.layout.view_bits())? as u8);
    let id = ActorId(reader.number()?);
    if id.0 == 0 || id.is_client_made() {
        return Err(Fault::Invalid("an actor's id is out of range"));
    }
    Ok(FullHeader { type_index, view, id })
}

pub(crate) struct RecordReader<'a, 'b> {
    pub(crate) decoder: Decoder<'a, 'b>,
    /// Told of each list before it changes.
    pub(crate) changes: &'a mut Changes,
    /// Reused memory for patching lists.
    pub(crate) draft: &'a mut Draft,
    /// The record's tick.
    pub(crate) tick: Tick,
    /// The tick of what the row holds. Edits up to it are skipped.
    pub(crate) held: Tick,
    /// For a level actor, a bit for each leaf, which is set when that leaf is read.
    pub(crate) read_leaves: Option<&'a mut BitVec>,
}

impl RecordReader<'_, '_> {
    /// Reads a `Full` body. What the view does not see takes its default.
    pub(crate) fn full(
        &mut self,
        actor: &ActorSchema,
        view: View,
        row: &mut RowMut<'_>,
    ) -> Decoded<()> {
        self.full_node(actor, &actor.layout.root, view, row)
    }

    fn full_node(
        &mut self,
        actor: &ActorSchema,
        node: &Node,
        view: View,
        row: &mut RowMut<'_>,
    ) -> Decoded<()> {
        let Kind::Struct { fields, .. } = &node.kind else {
            self.changes.keep_lists(row.as_row(), node.at, node.size);
            return self.decoder.value(node, row);
        };
        for field in fields.iter().filter(|field| field.is_sent()) {
            if view.sees(field) {
                self.full_node(actor, &field.node, view, row)?;
            } else {
                self.changes.keep_lists(row.as_row(), field.node.at, field.node.size);
                row.copy_part(actor.default.all(), field.node.at, field.node.size);
            }
        }
        Ok(())
    }

    /// Reads the changes within `node`.
    pub(crate) fn delta(&mut self, node: &Node, row: &mut RowMut<'_>) -> Decoded<()> {
        if let Some(read) = &mut self.read_leaves
            && !matches!(node.kind, Kind::Struct { .. })
        {
            read[node.leaves.clone()].fill(true);
        }
        match &node.kind {
            Kind::Number(cell) => self.number(*cell, row),
            Kind::Struct { fields, .. } => self.struct_delta(fields, row),
            Kind::Enum { tag, variants, .. } => self.enum_delta(*tag, variants, row),
            Kind::List(list) => {
                let rows = &mut row.lists[node.at.lists];
                let is_patched = self.control_flag()?;
                if is_patched {
                    return self.batches(*list, node.at.lists, rows);
                }
                self.changes.keep_list(node.at.lists, rows);
                self.decoder.list(*list, rows)
            }
        }
    }

    #[inline(always)]
    fn control_flag(&mut self) -> Decoded<bool> {
        Ok(self.decoder.reader.control(1)? == 1)
    }

    #[inline(always)]
    fn number(&mut self, cell: Cell, row: &mut RowMut<'_>) -> Decoded<()> {
        let held = cell.get(row.as_row());
        let value = read_change(self.decoder.reader, cell, held)?;
        cell.set(row, value);
        Ok(())
    }

    #[inline(always)]
    fn struct_delta(&mut self, fields: &[Field], row: &mut RowMut<'_>) -> Decoded<()> {
        if let Some(bits) = position_bits(fields)
            && self.control_flag()?
        {
            return self.listed_fields(fields, bits, row);
        }
        let (fields, has_flags) = sent_fields(fields);
        for field in fields {
            let is_changed = !has_flags || self.control_flag()?;
            if !is_changed {
                continue;
            }
            match field.node.kind {
                // Most fields are numbers, and this spares them a call.
                Kind::Number(cell) if self.read_leaves.is_none() => self.number(cell, row)?,
                _ => self.delta(&field.node, row)?,
            }
        }
        Ok(())
    }

    /// Reads the changes to a wide struct that lists its changed fields.
    fn listed_fields(&mut self, fields: &[Field], bits: u32, row: &mut RowMut<'_>) -> Decoded<()> {
        let mut later = fields;
        loop {
            let position = self.decoder.reader.control(bits)? as u32;
            later = &later[later.partition_point(|field| field.sent_so_far() <= position)..];
            // Positions have to rise, so that no field is read twice.
            let field =
                later.split_off_first().filter(|it| it.is_sent() && it.sent_before == position);
            self.delta(
                &field.ok_or(Fault::Invalid("a field's position is out of range"))?.node,
                row,
            )?;
            let has_another = self.control_flag()?;
            if !has_another {
                return Ok(());
            }
        }
    }

    #[inline]
    fn enum_delta(&mut self, tag: Cell, variants: &[Field], row: &mut RowMut<'_>) -> Decoded<()> {
        let (index, variant) = self.decoder.variant(tag, variants)?;
        let old_index = tag.get(row.as_row());
        if old_index != index
            && let Some(old) = variants.get(old_index as usize)
        {
            // Variants that are not in use are always zero. The new one's changes start from that.
            self.changes.keep_lists(row.as_row(), old.node.at, old.node.size);
            row.part(old.node.at, old.node.size).clear();
        }
        tag.set(row, index);
        let has_contents = !variant.leaves.is_empty();
        if has_contents && self.control_flag()? {
            self.delta(variant, row)?;
        }
        Ok(())
    }

    /// Reads a list's batches of edits, oldest first. A batch is the patch of one tick.
    ///
    /// The server sends every batch that is not acknowledged, so the row may have some already.
    fn batches(&mut self, list: List, index: usize, rows: &mut Rows) -> Decoded<()> {
        self.draft.begin(rows, self.decoder.schema.layout(list.item).stride());
        let mut patches = PatchReader::new(&mut self.decoder);
        let mut has_another = true;
        while has_another {
            let reader = &mut patches.decoder().reader;
            let age = reader.count()? as u64;
            let patch_bits = reader.count()?;
            let batch_tick = Tick(self.tick.0.saturating_sub(age));
            if batch_tick <= self.held {
                reader.skip(patch_bits)?;
            } else {
                patches.read(list, self.draft, rows)?;
            }
            has_another = patches.decoder().reader.flag()?;
        }
        if !self.draft.has_passes() {
            return Ok(());
        }
        let growth = self.changes.edit_list(index, rows, self.draft);
        self.draft.trim();
        let left = self.decoder.budget.checked_sub(growth.max(0).unsigned_abs());
        self.decoder.budget = left.ok_or(Fault::Limit(Limits::ACTOR_BYTES))?;
        Ok(())
    }
}
