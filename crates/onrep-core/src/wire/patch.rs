//! Patches: the edits from one known value to the next, down to fields inside elements.
//!
//! A list's patch is the steps of the list diff. Each has an operation, the number of old elements
//! to keep before it, and the number that it applies to. From `[1, 2, 3, 4]` to `[1, 3, 4, 9]`:
//!
//! ```text
//! Remove   keep 1, count 1        [1]
//! Insert   keep 2, count 1: 9     [1, 3, 4, 9]
//! End      keeps the rest
//! ```
//!
//! An inserted element follows whole, and a changed one as a patch of its own. Unlike a record's
//! low bits, a patch is right for one old value only.

use std::ops::Range;

use super::bits::BitWriter;
use super::number::write_whole;
use super::whole::{Decoder, write_items, write_value};
use super::{Decoded, Fault};
use crate::row::align::{Op, Step, align};
use crate::row::{Row, RowMut, Rows};
use crate::schema::{Field, Kind, List, Node, Schema};

const OP_BITS: u32 = 2;
/// In place of an [`Op`], the end of a patch.
const END: u64 = 0;
const MISFIT: Fault = Fault::Invalid("an edit does not fit its collection");

/// The fields of a struct that are sent, and whether each needs a bit to say that it changed.
/// A lone field does not: if the struct changed, so did it.
pub(crate) fn sent_fields(fields: &[Field]) -> (impl Iterator<Item = &Field>, bool) {
    let sent = || fields.iter().filter(|field| field.is_sent());
    let has_several = sent().nth(1).is_some();
    (sent(), has_several)
}

pub(crate) struct PatchWriter<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) out: &'a mut BitWriter,
    /// Reused memory. A list puts its steps after those of the lists that it is inside.
    pub(crate) steps: &'a mut Vec<Step>,
}

impl PatchWriter<'_> {
    /// Writes the patch from `old` to `new`.
    pub(crate) fn list(&mut self, list: List, old: &Rows, new: &Rows) {
        let item = self.schema.layout(list.item);
        let size = item.stride();
        let first_step = self.steps.len();
        align(old, new, size, list.form.key(size), self.steps);

        let mut old_at = 0;
        // By index, because a changed element's own lists push their steps here too.
        for index in first_step..self.steps.len() {
            let step = self.steps[index];
            self.out.put(step.op as u64, OP_BITS);
            self.out.count((step.old - old_at) as u64);
            // No step is empty, so one less is sent.
            self.out.count(step.count as u64 - 1);
            old_at = step.old_end();
            match step.op {
                Op::Remove => {}
                Op::Insert => {
                    write_items(self.schema, self.out, item, new, step.new..step.new + step.count);
                }
                Op::Change => {
                    for offset in 0..step.count {
                        let old_row = old.row(step.old + offset, size);
                        let new_row = new.row(step.new + offset, size);
                        self.value(item, old_row, new_row);
                    }
                }
            }
        }
        self.out.put(END, OP_BITS);
        self.steps.truncate(first_step);
    }

    /// Writes the change to one part of an element.
    fn value(&mut self, node: &Node, old: Row<'_>, new: Row<'_>) {
        match &node.kind {
            Kind::Number(cell) => write_whole(self.out, *cell, cell.get(new)),
            Kind::Struct { fields, .. } => {
                let (fields, has_flags) = sent_fields(fields);
                for field in fields {
                    let is_changed = field.node.of(old) != field.node.of(new);
                    if has_flags {
                        self.out.flag(is_changed);
                    }
                    if is_changed || !has_flags {
                        self.value(&field.node, old, new);
                    }
                }
            }
            Kind::Enum { tag, variants, .. } => {
                let is_other_variant = tag.get(old) != tag.get(new);
                self.out.flag(is_other_variant);
                if is_other_variant {
                    write_value(self.schema, self.out, node, new);
                } else {
                    self.value(&variants[tag.get(new) as usize].node, old, new);
                }
            }
            Kind::List(list) => {
                self.list(*list, &old.lists[node.at.lists], &new.lists[node.at.lists]);
            }
        }
    }
}

/// The `count` indices of `rows` from `start`, if it has that many.
fn span(rows: &Rows, start: usize, count: usize) -> Decoded<Range<usize>> {
    match start.checked_add(count) {
        Some(end) if end <= rows.len => Ok(start..end),
        _ => Err(MISFIT),
    }
}

impl Decoder<'_, '_> {
    /// Applies a patch to `rows`. `spare` lends its memory, and ends up with the old list's.
    pub(super) fn patch_list(
        &mut self,
        list: List,
        rows: &mut Rows,
        spare: &mut Rows,
    ) -> Decoded<()> {
        // Building a new list takes one pass. Editing in place would shift the rest at each step.
        std::mem::swap(rows, spare);
        rows.clear();
        let item = self.schema.layout(list.item);
        self.nested(|decoder| decoder.apply_steps(item, spare, rows))?;
        if list.form.fixed_len().is_some_and(|len| len != rows.len) {
            return Err(MISFIT);
        }
        Ok(())
    }

    /// Reads steps up to the end of a patch, and builds `new` from them and the elements of `old`.
    fn apply_steps(&mut self, item: &Node, old: &mut Rows, new: &mut Rows) -> Decoded<()> {
        let size = item.stride();
        let mut old_at = 0;
        loop {
            let op = self.reader.take(OP_BITS)?;
            if op == END {
                new.take_from(old, old_at..old.len, size);
                return Ok(());
            }
            let kept = span(old, old_at, self.reader.count()?)?;
            old_at = kept.end;
            new.take_from(old, kept, size);

            let count = self.reader.count()?.saturating_add(1);
            if op == Op::Insert as u64 {
                self.push_items(item, new, count)?;
                continue;
            }
            // Removing elements is just not copying them.
            let edited = span(old, old_at, count)?;
            old_at = edited.end;
            if op == Op::Change as u64 {
                new.take_from(old, edited, size);
                for index in new.len - count..new.len {
                    self.patch_value(item, &mut new.row_mut(index, size))?;
                }
            }
        }
    }

    /// Reads what `PatchWriter::value` wrote.
    fn patch_value(&mut self, node: &Node, row: &mut RowMut<'_>) -> Decoded<()> {
        match &node.kind {
            Kind::Number(_) => self.value(node, row),
            Kind::Struct { fields, .. } => {
                let (fields, has_flags) = sent_fields(fields);
                for field in fields {
                    if !has_flags || self.reader.flag()? {
                        self.patch_value(&field.node, row)?;
                    }
                }
                Ok(())
            }
            Kind::Enum { tag, variants, .. } => {
                let is_other_variant = self.reader.flag()?;
                if is_other_variant {
                    return self.value(node, row);
                }
                let variant = variants.get(tag.get(row.as_row()) as usize).ok_or(MISFIT)?;
                self.patch_value(&variant.node, row)
            }
            Kind::List(list) => {
                self.patch_list(*list, &mut row.lists[node.at.lists], &mut Rows::default())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::row::Size;
    use crate::schema::{Form, Number};
    use crate::wire::bits::BitReader;

    /// A schema with a list of bytes, or a list of such lists and so on.
    fn nested_lists(depth: usize) -> (Schema, List) {
        let mut schema = Schema::default();
        let mut item = schema.add_layout(Node::number(Number::Unsigned, 1));
        for _ in 1..depth {
            let inner = List { item, form: Form::Sequence };
            item = schema.add_layout(Node::new(Size::LIST, Kind::List(inner)));
        }
        (schema, List { item, form: Form::Sequence })
    }

    fn bytes(items: &[u8]) -> Rows {
        Rows { len: items.len(), bytes: items.into(), lists: Vec::new() }
    }

    fn write(schema: &Schema, list: List, old: &Rows, new: &Rows) -> BitWriter {
        let mut out = BitWriter::default();
        PatchWriter { schema, out: &mut out, steps: &mut Vec::new() }.list(list, old, new);
        out
    }

    fn apply(schema: &Schema, list: List, mut rows: Rows, patch: &BitWriter) -> Decoded<Rows> {
        let mut reader = BitReader::new(patch.bytes());
        let limits = &schema.limits;
        let mut decoder = Decoder::new(schema, limits, limits.actor_budget(), &mut reader);
        decoder.patch_list(list, &mut rows, &mut Rows::default())?;
        Ok(rows)
    }

    #[test]
    fn a_patch_holds_only_its_steps_and_the_new_elements() {
        let (schema, list) = nested_lists(1);
        let old = bytes(&[1, 2, 3, 4]);
        let new = bytes(&[1, 3, 4, 9]);
        let patch = write(&schema, list, &old, &new);
        let step_bits = 2 + 4 + 4;
        assert_eq!(patch.len(), 2 * step_bits + 8 + 2);
        assert_eq!(apply(&schema, list, old, &patch), Ok(new));
    }

    #[test]
    fn a_changed_element_is_patched_rather_than_sent_again() {
        let (schema, list) = nested_lists(2);
        let lines =
            |texts: [&[u8]; 2]| Rows { len: 2, bytes: vec![], lists: texts.map(bytes).into() };
        let old = lines([b"the first long line", b"the second long line"]);
        let new = lines([b"the first long line!", b"The second long line"]);
        let patch = write(&schema, list, &old, &new);
        assert!(patch.bytes().len() <= 8);
        assert_eq!(apply(&schema, list, old, &patch), Ok(new));
    }

    #[test]
    fn a_patch_that_does_not_fit_its_list_is_a_fault() {
        let (schema, list) = nested_lists(1);
        let old = bytes(&[1, 2, 3]);
        let removal = write(&schema, list, &old, &bytes(&[1, 2]));
        assert_eq!(apply(&schema, list, bytes(&[1, 2]), &removal), Err(MISFIT));
        let array = List { form: Form::Array(3), ..list };
        assert_eq!(apply(&schema, array, old, &removal), Err(MISFIT));
    }
}
