//! Whole values, for a receiver that holds nothing to start from.
//!
//! A few bits can claim a great many elements, so the reader charges their memory to a budget
//! before it allocates any.

use super::bits::{BitReader, BitWriter};
use super::number::{read_whole, write_whole};
use super::{Decoded, Fault};
use crate::row::{Row, RowMut, Rows};
use crate::schema::{Cell, Field, Kind, Limits, List, Node, Schema, Whole};

/// Writes the node's part of `row`.
pub(crate) fn write_value(schema: &Schema, out: &mut BitWriter, node: &Node, row: Row<'_>) {
    match &node.kind {
        Kind::Number(cell) => write_whole(out, *cell, cell.get(row)),
        Kind::Struct { fields, .. } => {
            for field in fields.iter().filter(|field| field.is_sent()) {
                write_value(schema, out, &field.node, row);
            }
        }
        Kind::Enum { tag, variants, .. } => {
            write_whole(out, *tag, tag.get(row));
            write_value(schema, out, &variants[tag.get(row) as usize].node, row);
        }
        Kind::List(list) => write_list(schema, out, *list, &row.lists[node.at.lists]),
    }
}

pub(crate) fn write_list(schema: &Schema, out: &mut BitWriter, list: List, rows: &Rows) {
    if list.form.fixed_len().is_none() {
        out.count(rows.len as u64);
    }
    write_items(schema, out, schema.layout(list.item), rows, 0..rows.len);
}

/// Whether rows of this layout travel as the bytes they are.
fn is_raw(item: &Node) -> bool {
    let Kind::Number(cell) = item.kind else { return false };
    let fills_its_row = usize::from(cell.bits) == item.stride().bytes * 8;
    cell.whole == Whole::Raw && fills_its_row
}

/// Writes some elements of a list, without their number.
pub(super) fn write_items(
    schema: &Schema,
    out: &mut BitWriter,
    item: &Node,
    rows: &Rows,
    range: std::ops::Range<usize>,
) {
    let size = item.stride();
    if is_raw(item) {
        out.append(&rows.bytes[range.start * size.bytes..], range.len() * size.bytes * 8);
    } else {
        for index in range {
            write_value(schema, out, item, rows.row(index, size));
        }
    }
}

/// What an element that is read by itself adds to [`Decoder::work`], however small it is.
pub(crate) const ITEM_WORK: usize = 32;

/// The state of decoding one record or one call.
pub(crate) struct Decoder<'a, 'b> {
    pub(crate) schema: &'a Schema,
    pub(crate) reader: &'a mut BitReader<'b>,
    pub(super) limits: &'a Limits,
    /// The bytes that may still be allocated.
    pub(super) budget: usize,
    /// The name of the limit that set the budget.
    budget_name: &'static str,
    /// How many lists the value being read is inside.
    depth: usize,
    /// A measure of the time spent, in bytes handled. Callers use it to limit a peer whose short
    /// messages take long to decode.
    pub(crate) work: usize,
}

impl<'a, 'b> Decoder<'a, 'b> {
    pub(crate) fn new(
        schema: &'a Schema,
        limits: &'a Limits,
        budget: (usize, &'static str),
        reader: &'a mut BitReader<'b>,
    ) -> Self {
        let (budget, budget_name) = budget;
        Self { schema, reader, limits, budget, budget_name, depth: 0, work: 0 }
    }

    /// Overwrites the node's part of `row`.
    pub(crate) fn value(&mut self, node: &Node, row: &mut RowMut<'_>) -> Decoded<()> {
        match &node.kind {
            Kind::Number(cell) => cell.set(row, read_whole(self.reader, *cell)?),
            Kind::Struct { fields, .. } => {
                for field in fields.iter().filter(|field| field.is_sent()) {
                    self.value(&field.node, row)?;
                }
            }
            Kind::Enum { tag, variants, .. } => {
                let (index, variant) = self.variant(*tag, variants)?;
                // The other variants must be zero, or equal values would have unequal rows.
                row.part(node.at, node.size).clear();
                tag.set(row, index);
                self.value(variant, row)?;
            }
            Kind::List(list) => self.list(*list, &mut row.lists[node.at.lists])?,
        }
        Ok(())
    }

    /// Reads an enum's tag, and returns it with the variant that it names.
    pub(super) fn variant<'n>(
        &mut self,
        tag: Cell,
        variants: &'n [Field],
    ) -> Decoded<(u64, &'n Node)> {
        let index = read_whole(self.reader, tag)?;
        let variant = variants.get(index as usize).ok_or(Fault::Invalid("unknown enum variant"))?;
        Ok((index, &variant.node))
    }

    /// Overwrites a list.
    pub(super) fn list(&mut self, list: List, rows: &mut Rows) -> Decoded<()> {
        let len = match list.form.fixed_len() {
            Some(len) => len,
            None => self.reader.count()?,
        };
        let item = self.schema.layout(list.item);
        rows.clear();
        self.enter_list()?;
        self.push_items(item, rows, len)?;
        self.leave_list();
        Ok(())
    }

    /// Goes one list deeper, which bounds the recursion that a peer can cause.
    pub(super) fn enter_list(&mut self) -> Decoded<()> {
        if self.depth == self.limits.depth {
            return Err(Fault::Limit(Limits::DEPTH));
        }
        self.depth += 1;
        Ok(())
    }

    pub(super) fn leave_list(&mut self) {
        self.depth -= 1;
    }

    /// Reads `count` elements onto the end of a list.
    pub(super) fn push_items(&mut self, item: &Node, rows: &mut Rows, count: usize) -> Decoded<()> {
        let size = item.stride();
        let first = rows.len;
        if count.saturating_add(first) > self.limits.collection_len {
            return Err(Fault::Limit(Limits::COLLECTION_LEN));
        }
        let cost = count.saturating_mul(size.weight());
        self.budget = self.budget.checked_sub(cost).ok_or(Fault::Limit(self.budget_name))?;
        self.work = self.work.saturating_add(cost);

        if is_raw(item) {
            // Skipping on a copy checks that the bytes are there before memory is set aside.
            self.reader.clone().skip(count * size.bytes * 8)?;
            rows.resize(first + count, size);
            return self.reader.fill(&mut rows.bytes[first * size.bytes..]);
        }
        self.work = self.work.saturating_add(count.saturating_mul(ITEM_WORK));
        for index in first..first + count {
            // Growing as items arrive keeps a false count from costing memory.
            self.value(item, &mut rows.ensure_row(index, size))?;
        }
        Ok(())
    }
}
