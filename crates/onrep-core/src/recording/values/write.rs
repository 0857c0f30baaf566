//! Writing values.

use std::ops::Range;

use super::{CHANGE, INSERT, REMOVE, is_byte, is_plain_bytes, sent};
use crate::recording::bytes::{Writer, zigzag};
use crate::row::align::{Op, align};
use crate::row::{Row, Rows};
use crate::schema::{Cell, Kind, List, Node, Schema};

pub(in crate::recording) struct ValueWriter<'a> {
    pub(in crate::recording) schema: &'a Schema,
    pub(in crate::recording) out: &'a mut Writer,
}

impl ValueWriter<'_> {
    /// Writes the shortest way from one value to another, wrapping at the cell's bits.
    #[inline]
    pub(in crate::recording) fn cell(&mut self, cell: Cell, old: u64, new: u64) {
        let unused = u64::BITS - u32::from(cell.bits);
        self.out.number(zigzag(((new.wrapping_sub(old) << unused) as i64) >> unused));
    }

    pub(in crate::recording) fn whole(&mut self, node: &Node, row: Row<'_>) {
        match &node.kind {
            Kind::Number(cell) => self.cell(*cell, 0, cell.get(row)),
            Kind::Struct { fields, .. } => sent(fields).for_each(|field| self.whole(field, row)),
            Kind::Enum { tag, variants, .. } => {
                self.out.number(tag.get(row));
                self.whole(&variants[tag.get(row) as usize].node, row);
            }
            Kind::List(list) => self.whole_list(*list, &row.lists[node.at.lists]),
        }
    }

    pub(in crate::recording) fn whole_list(&mut self, list: List, rows: &Rows) {
        self.out.number(rows.len as u64);
        self.items(self.schema.layout(list.item), rows, 0..rows.len);
    }

    fn items(&mut self, item: &Node, rows: &Rows, range: Range<usize>) {
        if is_plain_bytes(item) {
            return self.out.0.extend(&rows.bytes[range]);
        }
        for row in range.map(|index| rows.row(index, item.stride())) {
            if is_byte(item) {
                self.out.0.push(item.of(row).bytes[0])
            } else {
                self.whole(item, row)
            }
        }
    }

    pub(in crate::recording) fn list_changes(&mut self, list: List, old: &Rows, new: &Rows) {
        let item = self.schema.layout(list.item);
        let size = item.stride();
        let mut steps = Vec::new();
        align(old, new, size, list.form.key(size), &mut steps);
        self.out.number(steps.len() as u64);
        let mut old_at = 0;
        for step in steps {
            let op = match step.op {
                Op::Change => CHANGE,
                Op::Remove => REMOVE,
                Op::Insert => INSERT,
            };
            self.out.number(((step.old - old_at) as u64) << 2 | op);
            self.out.number(step.count as u64);
            old_at = step.old_end();
            match step.op {
                Op::Remove => {}
                Op::Insert => self.items(item, new, step.new..step.new_end()),
                Op::Change => (0..step.count).for_each(|offset| {
                    self.change(
                        item,
                        old.row(step.old + offset, size),
                        new.row(step.new + offset, size),
                    );
                }),
            }
        }
    }

    fn change(&mut self, node: &Node, old: Row<'_>, new: Row<'_>) {
        match &node.kind {
            Kind::Number(cell) => self.cell(*cell, cell.get(old), cell.get(new)),
            Kind::Struct { fields, .. } => {
                let changed =
                    || sent(fields).enumerate().filter(|(_, field)| field.of(old) != field.of(new));
                self.out.mask(&changed().map(|(position, _)| position).collect());
                changed().for_each(|(_, field)| self.change(field, old, new));
            }
            Kind::Enum { tag, variants, .. } if tag.get(old) == tag.get(new) => {
                self.out.number(tag.get(new));
                self.change(&variants[tag.get(new) as usize].node, old, new);
            }
            Kind::Enum { .. } => self.whole(node, new),
            Kind::List(list) => {
                self.list_changes(*list, &old.lists[node.at.lists], &new.lists[node.at.lists])
            }
        }
    }
}
