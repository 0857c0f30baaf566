//! Reading records. `changes/record.rs` writes them.
//!
//! A record can be read to its end without knowing the receiver's state, so one that is out of
//! date can be skipped.

use bitvec::vec::BitVec;

use super::bits::BitReader;
use super::number::read_change;
use super::patch::sent_fields;
use super::whole::Decoder;
use super::{Decoded, Fault};
use crate::ids::{ActorId, Tick, TypeIndex};
use crate::row::{Changes, RowMut, Rows};
use crate::schema::{ActorSchema, Cell, Kind, Limits, List, Node, Schema, View};

/// Each batch of edits passes over its list, so a record's batches for one list may pass over
/// this many bytes in all. The server sends the list whole long before.
pub(crate) const MAX_PATCH_WORK: usize = 1 << 27;

/// What starts a `Full` record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FullHeader {
    pub(crate) type_index: TypeIndex,
    pub(crate) view: View,
    pub(crate) id: ActorId,
}

/// The header of a `Full` record, or `None` for a `Delta`.
#[inline]
pub(crate) fn read_header(
    schema: &Schema,
    reader: &mut BitReader<'_>,
) -> Decoded<Option<FullHeader>> {
    if reader.control(1)? == 0 {
        return Ok(None);
    }
    let type_index = TypeIndex(reader.control(schema.type_bits())? as u16);
    let actor = schema.actors().get(type_index).ok_or(Fault::Invalid("unknown actor type"))?;
    let view = View::from_bits_retain(reader.control(actor.layout.view_bits())? as u8);
    match ActorId(reader.number()?) {
        id if id.0 == 0 || id.is_client_made() => {
            Err(Fault::Invalid("an actor's id is out of range"))
        }
        id => Ok(Some(FullHeader { type_index, view, id })),
    }
}

pub(crate) struct RecordReader<'a, 'b> {
    pub(crate) decoder: Decoder<'a, 'b>,
    /// Told of each list before it changes.
    pub(crate) changes: &'a mut Changes,
    pub(crate) spare: &'a mut Rows,
    /// The record's tick.
    pub(crate) tick: Tick,
    /// The tick of what the row holds. Edits up to it are skipped.
    pub(crate) held: Tick,
    /// For a level actor, gains each leaf that is read.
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
            Kind::Number(cell) => self.number(*cell, row)?,
            Kind::Struct { fields, .. } => {
                let (fields, masked) = sent_fields(fields);
                for field in fields {
                    if masked && self.decoder.reader.control(1)? == 0 {
                        continue;
                    }
                    match field.node.kind {
                        // Most fields are numbers, and this spares them a call.
                        Kind::Number(cell) if self.read_leaves.is_none() => {
                            self.number(cell, row)?
                        }
                        _ => self.delta(&field.node, row)?,
                    }
                }
            }
            Kind::Enum { tag, variants, .. } => {
                let (index, variant) = self.decoder.variant(*tag, variants)?;
                let before = tag.get(row.as_row());
                if let Some(left) = variants.get(before as usize).filter(|_| before != index) {
                    self.changes.keep_lists(row.as_row(), left.node.at, left.node.size);
                    row.part(left.node.at, left.node.size).clear();
                }
                tag.set(row, index);
                if !variant.leaves.is_empty() && self.decoder.reader.control(1)? == 1 {
                    self.delta(variant, row)?;
                }
            }
            Kind::List(list) => {
                let rows = &mut row.lists[node.at.lists];
                self.changes.keep_list(node.at.lists, rows);
                match self.decoder.reader.control(1)? {
                    0 => self.decoder.list(*list, rows)?,
                    _ => self.batches(*list, rows)?,
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn number(&mut self, cell: Cell, row: &mut RowMut<'_>) -> Decoded<()> {
        cell.set(row, read_change(self.decoder.reader, cell, cell.get(row.as_row()))?);
        Ok(())
    }

    fn batches(&mut self, list: List, rows: &mut Rows) -> Decoded<()> {
        let (mut work, budget) = (0, self.decoder.budget);
        loop {
            let tick = Tick(self.tick.0.saturating_sub(self.decoder.reader.count()? as u64));
            let bits = self.decoder.reader.count()?;
            if tick <= self.held {
                self.decoder.reader.skip(bits)?;
            } else {
                // Elements come and go between batches, so each is charged afresh.
                self.decoder.budget = budget;
                self.decoder.patch_list(list, rows, self.spare)?;
                let weight = rows.weight();
                self.decoder.work = self.decoder.work.saturating_add(weight);
                work += weight + (budget.0 - self.decoder.budget.0);
                if weight > self.decoder.limits.actor_bytes {
                    return Err(Fault::Limit(Limits::ACTOR_BYTES));
                } else if work > MAX_PATCH_WORK {
                    return Err(Fault::Invalid("a record has too many edits"));
                }
            }
            if !self.decoder.reader.flag()? {
                return Ok(());
            }
        }
    }
}
