//! Patches: the edits from one known value to the next, down to fields inside elements.

use super::bits::BitWriter;
use super::number::write_whole;
use super::whole::{Decoder, write_items, write_value};
use super::{Decoded, Fault};
use crate::row::align::{Op, Step, align};
use crate::row::{Row, RowMut, Rows};
use crate::schema::{Field, Kind, List, Node, Schema};

const END: u64 = 0;
const MISFIT: Fault = Fault::Invalid("an edit does not fit its collection");

/// The fields of a struct that are sent, and whether each needs a bit to say that it changed.
pub(crate) fn sent_fields(fields: &[Field]) -> (impl Iterator<Item = &Field>, bool) {
    let sent = || fields.iter().filter(|field| field.is_sent());
    (sent(), sent().nth(1).is_some())
}

pub(crate) struct PatchWriter<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) out: &'a mut BitWriter,
    /// Scratch, shared by nested lists as a stack.
    pub(crate) steps: &'a mut Vec<Step>,
}

impl PatchWriter<'_> {
    pub(crate) fn list(&mut self, list: List, old: &Rows, new: &Rows) {
        let item = self.schema.layout(list.item);
        let (size, first) = (item.stride(), self.steps.len());
        align(old, new, size, list.form.key(size), self.steps);
        let mut cursor = 0;
        for index in first..self.steps.len() {
            let step = self.steps[index];
            self.out.put(step.op as u64, 2);
            self.out.count((step.old - cursor) as u64);
            self.out.count(step.count as u64 - 1);
            cursor = step.old + if step.op == Op::Insert { 0 } else { step.count };
            match step.op {
                Op::Remove => {}
                Op::Insert => {
                    write_items(self.schema, self.out, item, new, step.new..step.new + step.count);
                }
                Op::Change => (0..step.count).for_each(|offset| {
                    self.value(
                        item,
                        old.row(step.old + offset, size),
                        new.row(step.new + offset, size),
                    );
                }),
            }
        }
        self.out.put(END, 2);
        self.steps.truncate(first);
    }

    fn value(&mut self, node: &Node, old: Row<'_>, new: Row<'_>) {
        match &node.kind {
            Kind::Number(cell) => write_whole(self.out, *cell, cell.get(new)),
            Kind::Struct { fields, .. } => {
                let (fields, masked) = sent_fields(fields);
                for field in fields {
                    let changed = field.node.of(old) != field.node.of(new);
                    if masked {
                        self.out.flag(changed);
                    }
                    if changed || !masked {
                        self.value(&field.node, old, new);
                    }
                }
            }
            Kind::Enum { tag, variants, .. } => {
                let switched = tag.get(old) != tag.get(new);
                self.out.flag(switched);
                match switched {
                    true => write_value(self.schema, self.out, node, new),
                    false => self.value(&variants[tag.get(new) as usize].node, old, new),
                }
            }
            Kind::List(list) => {
                self.list(*list, &old.lists[node.at.lists], &new.lists[node.at.lists])
            }
        }
    }
}

impl Decoder<'_, '_> {
    /// Applies a patch in one pass. `spare` lends its memory, and ends up with the old list's.
    pub(super) fn patch_list(
        &mut self,
        list: List,
        rows: &mut Rows,
        spare: &mut Rows,
    ) -> Decoded<()> {
        std::mem::swap(rows, spare);
        rows.clear();
        let (old, item) = (spare, self.schema.layout(list.item));
        let (size, mut cursor) = (item.stride(), 0_usize);
        self.nested(|decoder| {
            loop {
                let op = decoder.reader.take(2)?;
                let kept = if op == END { old.len - cursor } else { decoder.reader.count()? };
                let start =
                    cursor.checked_add(kept).filter(|start| *start <= old.len).ok_or(MISFIT)?;
                rows.take_from(old, cursor..start, size);
                cursor = start;
                if op == END {
                    return Ok(());
                }
                let count = decoder.reader.count()?.saturating_add(1);
                if op == Op::Insert as u64 {
                    decoder.push_items(item, rows, count)?;
                    continue;
                }
                cursor = start.checked_add(count).filter(|end| *end <= old.len).ok_or(MISFIT)?;
                if op == Op::Change as u64 {
                    rows.take_from(old, start..cursor, size);
                    for index in rows.len - count..rows.len {
                        decoder.patch_value(item, &mut rows.row_mut(index, size))?;
                    }
                }
            }
        })?;
        if list.form.fixed_len().is_some_and(|len| len != rows.len) { Err(MISFIT) } else { Ok(()) }
    }

    fn patch_value(&mut self, node: &Node, row: &mut RowMut<'_>) -> Decoded<()> {
        match &node.kind {
            Kind::Number(_) => self.value(node, row),
            Kind::Struct { fields, .. } => {
                let (fields, masked) = sent_fields(fields);
                for field in fields {
                    if !masked || self.reader.flag()? {
                        self.patch_value(&field.node, row)?;
                    }
                }
                Ok(())
            }
            Kind::Enum { .. } if self.reader.flag()? => self.value(node, row),
            Kind::Enum { tag, variants, .. } => self.patch_value(
                &variants.get(tag.get(row.as_row()) as usize).ok_or(MISFIT)?.node,
                row,
            ),
            Kind::List(list) => {
                self.patch_list(*list, &mut row.lists[node.at.lists], &mut Rows::default())
            }
        }
    }
}
