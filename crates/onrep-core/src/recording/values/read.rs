//! Reading values. A few bytes can claim a great many elements, so their memory is charged before it is taken.

use super::{CHANGE, INSERT, REMOVE, is_byte, sent};
use crate::recording::bytes::{Mask, Reader};
use crate::recording::error::{Flaw, Parsed};
use crate::row::{RowMut, Rows};
use crate::schema::{Cell, Field, Kind, List, Node, Schema};

/// Values are read by recursion, and this many structs, enums and lists fit a thread's stack.
const MAX_DEPTH: usize = 1024;
const TOO_DEEP: Flaw =
    Flaw::Limit("its own `Limits::depth`, which no recording passes; use another copy");
const MISFIT: Flaw = Flaw::Invalid("an edit does not fit its collection");

pub(in crate::recording) struct ValueReader<'a, 'b> {
    schema: &'a Schema,
    reader: &'a mut Reader<'b>,
    /// The bytes that lists may still grow by, and the limit that this comes from.
    pub(in crate::recording) room: usize,
    limit: &'static str,
    depth: usize,
    /// How many lists the value being read is inside.
    open_lists: usize,
}

impl<'a, 'b> ValueReader<'a, 'b> {
    #[inline]
    pub(in crate::recording) fn new(
        schema: &'a Schema,
        reader: &'a mut Reader<'b>,
        (room, limit): (usize, &'static str),
    ) -> Self {
        Self { schema, reader, room, limit, depth: 0, open_lists: 0 }
    }

    /// Adds a difference to a cell.
    #[inline(always)]
    pub(in crate::recording) fn cell(&mut self, cell: Cell, row: &mut RowMut<'_>) -> Parsed<()> {
        let value = self.reader.difference(cell.get(row.as_row()))?;
        cell.set(row, value & u64::MAX >> (u64::BITS - u32::from(cell.bits)));
        Ok(())
    }

    #[inline(always)]
    fn deeper(&mut self, read: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<()> {
        if self.depth == MAX_DEPTH {
            return Err(Flaw::Limit("1,024 levels for a value; flatten the game's types"));
        }
        self.depth += 1;
        read(self)?;
        self.depth -= 1;
        Ok(())
    }

    /// All else that walks a value recurses through its lists too, and counts on the limit of their depth.
    fn enter_list(&mut self) -> Parsed<()> {
        self.open_lists += 1;
        if self.open_lists <= self.schema.limits.depth { Ok(()) } else { Err(TOO_DEEP) }
    }

    fn variant<'n>(&mut self, variants: &'n [Field]) -> Parsed<(u64, &'n Node)> {
        let index = self.reader.count()?;
        let variant = variants.get(index).ok_or(Flaw::Invalid("an enum has no such variant"))?;
        Ok((index as u64, &variant.node))
    }

    /// Reads into a part of a row that is zeros.
    #[inline]
    pub(in crate::recording) fn whole(&mut self, node: &Node, row: &mut RowMut<'_>) -> Parsed<()> {
        match node.kind {
            // Most values are numbers, and this spares them a call.
            Kind::Number(cell) => self.cell(cell, row),
            _ => self.whole_compound(node, row),
        }
    }

    fn whole_compound(&mut self, node: &Node, row: &mut RowMut<'_>) -> Parsed<()> {
        self.deeper(|this| match &node.kind {
            Kind::Enum { tag, variants, .. } => {
                let (index, variant) = this.variant(variants)?;
                tag.set(row, index);
                this.whole(variant, row)
            }
            Kind::List(list) => this.whole_list(*list, &mut row.lists[node.at.lists]),
            // Loops take far less stack than `try_for_each` does in a debug build.
            _ => {
                for field in sent(node.children()) {
                    this.whole(field, row)?;
                }
                Ok(())
            }
        })
    }

    /// Reads into an empty list.
    pub(in crate::recording) fn whole_list(&mut self, list: List, rows: &mut Rows) -> Parsed<()> {
        let len = self.reader.count()?;
        self.enter_list()?;
        self.push_items(self.schema.layout(list.item), rows, len)?;
        self.open_lists -= 1;
        check_len(list, rows)
    }

    fn push_items(&mut self, item: &Node, rows: &mut Rows, count: usize) -> Parsed<()> {
        let (size, first) = (item.stride(), rows.len);
        if !item.leaves.is_empty() {
            // Each takes a byte at least, so a false count costs no memory.
            { *self.reader }.bytes(count)?;
        }
        self.room = self
            .room
            .checked_sub(count.saturating_mul(size.weight()))
            .ok_or(Flaw::Limit(self.limit))?;
        rows.resize(first + count, size);
        if is_byte(item) {
            rows.bytes[first..].copy_from_slice(self.reader.bytes(count)?);
        } else if !item.leaves.is_empty() {
            for index in first..rows.len {
                self.whole(item, &mut rows.row_mut(index, size))?;
            }
        }
        Ok(())
    }

    /// Changes a list in place, until a step moves its elements. From then on they are moved into it once,
    /// from `rest`.
    pub(in crate::recording) fn list_changes(&mut self, list: List, rows: &mut Rows) -> Parsed<()> {
        let item = self.schema.layout(list.item);
        let (size, old_len) = (item.stride(), rows.len);
        let mut rest: Option<Rows> = None;
        let mut old_at = 0_usize;
        let advance = |at: usize, count: usize| {
            at.checked_add(count).filter(|end| *end <= old_len).ok_or(MISFIT)
        };
        self.enter_list()?;
        for _ in 0..self.reader.number()? {
            let (code, count) = (self.reader.number()?, self.reader.count()?);
            let start = advance(old_at, (code >> 2).try_into().unwrap_or(usize::MAX))?;
            let op = code & 3;
            let end = advance(start, if op == INSERT { 0 } else { count })?;
            if op != CHANGE && rest.is_none() {
                rest = Some(std::mem::take(rows));
                old_at = 0;
            }
            if let Some(rest) = &mut rest {
                rows.take_from(rest, old_at..if op == CHANGE { end } else { start }, size);
            }
            match (op, &rest) {
                (CHANGE, _) => {
                    let first = if rest.is_some() { rows.len - count } else { start };
                    for index in first..first + count {
                        self.change(item, &mut rows.row_mut(index, size))?;
                    }
                }
                (REMOVE, Some(rest)) => self.room += rest.weight_of(start..end, size),
                (INSERT, _) => self.push_items(item, rows, count)?,
                _ => return Err(MISFIT),
            }
            old_at = end;
        }
        self.open_lists -= 1;
        if let Some(rest) = &mut rest {
            rows.take_from(rest, old_at..old_len, size);
        }
        check_len(list, rows)
    }

    fn change(&mut self, node: &Node, row: &mut RowMut<'_>) -> Parsed<()> {
        self.deeper(|this| match &node.kind {
            Kind::Number(cell) => this.cell(*cell, row),
            Kind::Struct { fields, .. } => {
                let mut changed = Mask::default();
                this.reader.mask(sent(fields).count(), &mut changed)?;
                for (position, field) in sent(fields).enumerate() {
                    if changed.contains(position) {
                        this.change(field, row)?;
                    }
                }
                Ok(())
            }
            Kind::Enum { tag, variants, .. } => {
                let (index, variant) = this.variant(variants)?;
                if index == tag.get(row.as_row()) {
                    return this.change(variant, row);
                }
                let old = row.part(node.at, node.size);
                old.bytes.fill(0);
                this.room +=
                    old.lists.iter_mut().map(|list| std::mem::take(list).weight()).sum::<usize>();
                tag.set(row, index);
                this.whole(variant, row)
            }
            Kind::List(list) => this.list_changes(*list, &mut row.lists[node.at.lists]),
        })
    }
}

/// A list of fixed length is empty while its enum is another variant.
fn check_len(list: List, rows: &Rows) -> Parsed<()> {
    let fits = list.form.fixed_len().is_none_or(|len| rows.len == len || rows.len == 0);
    if fits { Ok(()) } else { Err(MISFIT) }
}
