//! A value as its difference from one that the receiver is sure to hold: an input, from the one before.
//!
//! Each field of a struct has a bit that says whether it changed. A number that is near its old value
//! is sent as the distance, and anything else whole. How many bits a difference takes never depends
//! on the old value, so one can be read past without it.

use super::Decoded;
use super::bits::{BitWriter, low_mask, sign_extend};
use super::whole::{Decoder, write_value};
use crate::row::{Row, RowMut};
use crate::schema::{Cell, Kind, Node, Schema};

/// The bits of a distance. A fast turn of the mouse is within this in one step, at 12 bits a turn.
const NEAR_BITS: u32 = 8;

fn may_be_near(cell: Cell) -> bool {
    cell.drifts && u32::from(cell.bits) > NEAR_BITS
}

pub(crate) fn write_difference(
    schema: &Schema,
    out: &mut BitWriter,
    node: &Node,
    [old, new]: [Row<'_>; 2],
) {
    let has_changed = node.of(old) != node.of(new);
    out.flag(has_changed);
    if !has_changed {
        return;
    }
    match &node.kind {
        Kind::Struct { fields, .. } => {
            for field in fields.iter().filter(|field| field.is_sent()) {
                write_difference(schema, out, &field.node, [old, new]);
            }
        }
        Kind::Number(cell) if may_be_near(*cell) => {
            let distance = sign_extend(cell.get(new).wrapping_sub(cell.get(old)), cell.bits.into());
            let is_near = i8::try_from(distance).is_ok();
            out.flag(is_near);
            if is_near {
                out.put(distance as u64 & low_mask(NEAR_BITS), NEAR_BITS);
            } else {
                write_value(schema, out, node, new);
            }
        }
        _ => write_value(schema, out, node, new),
    }
}

impl Decoder<'_, '_> {
    /// Changes the node's part of `row` by a difference.
    pub(crate) fn difference(&mut self, node: &Node, row: &mut RowMut<'_>) -> Decoded<()> {
        if !self.reader.flag()? {
            return Ok(());
        }
        match &node.kind {
            Kind::Struct { fields, .. } => {
                for field in fields.iter().filter(|field| field.is_sent()) {
                    self.difference(&field.node, row)?;
                }
            }
            Kind::Number(cell) if may_be_near(*cell) && self.reader.flag()? => {
                let distance = sign_extend(self.reader.take(NEAR_BITS)?, NEAR_BITS);
                let value = cell.get(row.as_row()).wrapping_add_signed(distance);
                cell.set(row, value & low_mask(cell.bits.into()));
            }
            _ => self.value(node, row)?,
        }
        Ok(())
    }
}
