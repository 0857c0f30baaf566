//! Numbers, whole or as low bits.
//!
//! Low bits name the one value nearest to whatever the receiver holds, so they are right for every
//! held value within the spread that the sender measured.

use super::bits::{BitReader, BitWriter, low_mask};
use super::{Decoded, Fault};
use crate::ids::ActorId;
use crate::schema::{Cell, Number, Whole};

/// The first three take two control bits. The rest take an escape and three more, whose last
/// value means "whole".
const WIDTHS: [u32; 10] = [2, 4, 6, 8, 10, 12, 14, 16, 20, 24];
const ESCAPE: u64 = 3;

#[inline]
fn sign_extend(value: u64, bits: u32) -> i64 {
    ((value << (64 - bits)) as i64) >> (64 - bits)
}

/// Or this over every value that the receiver may hold, to get the spread.
#[inline]
pub(crate) fn distance(cell: Cell, value: u64, held: u64) -> u64 {
    let difference = sign_extend(value.wrapping_sub(held), cell.bits.into());
    (difference ^ (difference >> 63)) as u64
}

#[inline]
pub(crate) fn write_whole(out: &mut BitWriter, cell: Cell, value: u64) {
    match cell.whole {
        Whole::Raw => out.wide(value, cell.bits.into()),
        Whole::Unsigned => out.sized(value, cell.width.into()),
        Whole::Signed => {
            let signed = sign_extend(value, cell.bits.into());
            out.sized(((signed << 1) ^ (signed >> 63)) as u64, cell.width.into());
        }
    }
}

#[inline]
pub(crate) fn read_whole(reader: &mut BitReader<'_>, cell: Cell) -> Decoded<u64> {
    match cell.whole {
        Whole::Raw => reader.wide(cell.bits.into()),
        Whole::Signed => {
            let zigzag = reader.sized(cell.width.into())?;
            Ok((zigzag >> 1 ^ (zigzag & 1).wrapping_neg()) & low_mask(cell.bits.into()))
        }
        Whole::Unsigned => match (cell.number, reader.sized(cell.width.into())?) {
            // Such an id would name a different actor on every machine.
            (Number::Ref, id) if ActorId(id).is_client_made() => Ok(0),
            (Number::Char, code) if char::from_u32(code as u32).is_none() => {
                Err(Fault::Invalid("a `char` is not a Unicode scalar value"))
            }
            (_, value) => Ok(value),
        },
    }
}

/// Writes a changed number. A spread of `u64::MAX` sends it whole.
#[inline(always)]
pub(crate) fn write_change(out: &mut BitWriter, cell: Cell, value: u64, spread: u64) {
    if !cell.drifts {
        return write_whole(out, cell, value);
    }
    let needed = 65 - spread.leading_zeros();
    let class = if needed <= 16 { (needed - 1) / 2 } else { (needed - 1) / 4 + 4 } as usize;
    let width = WIDTHS.get(class).copied().filter(|width| *width < cell.bits.into());
    let class = if width.is_some() { class } else { WIDTHS.len() } as u64;
    out.control(class.min(ESCAPE), 2);
    if class >= ESCAPE {
        out.control(class - ESCAPE, 3);
    }
    match width {
        Some(width) => out.put(value & low_mask(width), width),
        None => write_whole(out, cell, value),
    }
}

#[inline(always)]
pub(crate) fn read_change(reader: &mut BitReader<'_>, cell: Cell, held: u64) -> Decoded<u64> {
    if !cell.drifts {
        return read_whole(reader, cell);
    }
    let class = match reader.control(2)? {
        ESCAPE => ESCAPE + reader.control(3)?,
        class => class,
    };
    let Some(&width) = WIDTHS.get(class as usize) else { return read_whole(reader, cell) };
    let difference = sign_extend(reader.take(width)?.wrapping_sub(held), width);
    Ok(held.wrapping_add(difference as u64) & low_mask(cell.bits.into()))
}
