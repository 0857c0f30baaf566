//! Numbers, sent whole or as their low bits.
//!
//! The server does not know which of its unacknowledged packets arrived, so it cannot send the
//! difference from one known value. It sends the new value's low bits, and the client takes the
//! number with those bits that is nearest to what it holds. The server sends enough bits for that
//! to be right whichever value the client holds.
//!
//! Suppose the client has acknowledged 1000, a packet with 1003 may or may not have arrived, and
//! the value is 1005:
//!
//! ```text
//! distances   5 from 1000, and 2 from 1003
//! spread      5 | 2 = 0b111: three bits, and one more for the sign
//! sent        the low four bits of 1005, which are 13
//! received    1000 ends in 8, so add 13 - 8 = 5; or 1003 ends in 11, so add 2
//! ```

use super::bits::{BitReader, BitWriter, low_mask, sign_extend};
use super::{Decoded, Fault};
use crate::ids::ActorId;
use crate::schema::{Cell, Number, Whole};

/// How many low bits each class sends.
const WIDTHS: [u32; 10] = [2, 4, 6, 8, 10, 12, 14, 16, 20, 24];
/// The class that sends the number whole.
const WHOLE: usize = WIDTHS.len();
/// A class below this takes two control bits. Any other is this, and then the rest in three more.
const ESCAPE: u64 = 3;

/// How far `value` is from `held`, without its sign. OR the results for every value the client
/// might hold to get the *spread*: its highest set bit says how many low bits to send.
#[inline]
pub(crate) fn distance(cell: Cell, value: u64, held: u64) -> u64 {
    let difference = sign_extend(value.wrapping_sub(held), cell.bits.into());
    // Inverting a negative number gives one less than its size: -8 fits the same bits as 7.
    (difference ^ (difference >> 63)) as u64
}

/// Maps 0, -1, 1, -2 and so on to 0, 1, 2, 3, so that small negative numbers are short too.
#[inline]
pub(super) fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline]
pub(super) fn unzigzag(code: u64) -> u64 {
    (code >> 1) ^ (code & 1).wrapping_neg()
}

/// Writes a number for a receiver that holds nothing to start from.
#[inline]
pub(crate) fn write_whole(out: &mut BitWriter, cell: Cell, value: u64) {
    match cell.whole {
        Whole::Raw => out.wide(value, cell.bits.into()),
        Whole::Unsigned => out.sized(value, cell.width.into()),
        Whole::Signed => {
            let signed = sign_extend(value, cell.bits.into());
            out.sized(zigzag(signed), cell.width.into());
        }
    }
}

#[inline]
pub(crate) fn read_whole(reader: &mut BitReader<'_>, cell: Cell) -> Decoded<u64> {
    match cell.whole {
        Whole::Raw => reader.wide(cell.bits.into()),
        Whole::Signed => {
            let code = reader.sized(cell.width.into())?;
            Ok(unzigzag(code) & low_mask(cell.bits.into()))
        }
        Whole::Unsigned => {
            let value = reader.sized(cell.width.into())?;
            match cell.number {
                // Such an id would name a different actor on every machine, so it reads as null.
                Number::Ref if ActorId(value).is_client_made() => Ok(0),
                Number::Char if char::from_u32(value as u32).is_none() => {
                    Err(Fault::Invalid("a `char` is not a Unicode scalar value"))
                }
                _ => Ok(value),
            }
        }
    }
}

/// The index of the first of [`WIDTHS`] that holds `spread` and a sign, or an index past them.
#[inline(always)]
fn narrowest_class(spread: u64) -> usize {
    let spread_bits = (u64::BITS - spread.leading_zeros()) as usize;
    // The widths rise by 2 up to 16, and then by 4.
    if spread_bits < 16 { spread_bits / 2 } else { spread_bits / 4 + 4 }
}

#[inline(always)]
fn write_class(out: &mut BitWriter, class: usize) {
    let class = class as u64;
    out.control(class.min(ESCAPE), 2);
    if class >= ESCAPE {
        out.control(class - ESCAPE, 3);
    }
}

#[inline(always)]
fn read_class(reader: &mut BitReader<'_>) -> Decoded<usize> {
    let mut class = reader.control(2)?;
    if class == ESCAPE {
        class += reader.control(3)?;
    }
    Ok(class as usize)
}

/// Writes a changed number. `spread` is made with [`distance`]; `u64::MAX` sends the number whole.
#[inline(always)]
pub(crate) fn write_change(out: &mut BitWriter, cell: Cell, value: u64, spread: u64) {
    if !cell.drifts {
        write_whole(out, cell, value);
        return;
    }
    let class = narrowest_class(spread);
    if let Some(&width) = WIDTHS.get(class)
        && width < cell.bits.into()
    {
        write_class(out, class);
        out.put(value & low_mask(width), width);
    } else {
        write_class(out, WHOLE);
        write_whole(out, cell, value);
    }
}

/// Reads a changed number, whose old value was `held`.
#[inline(always)]
pub(crate) fn read_change(reader: &mut BitReader<'_>, cell: Cell, held: u64) -> Decoded<u64> {
    if !cell.drifts {
        return read_whole(reader, cell);
    }
    let Some(&width) = WIDTHS.get(read_class(reader)?) else { return read_whole(reader, cell) };
    let low_bits = reader.take(width)?;
    let difference = sign_extend(low_bits.wrapping_sub(held), width);
    Ok(held.wrapping_add_signed(difference) & low_mask(cell.bits.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that a client holding any of `held` reads `value`, and returns the bits sent.
    fn send(cell: Cell, value: u64, held: &[u64]) -> usize {
        let spread = held.iter().fold(0, |spread, held| spread | distance(cell, value, *held));
        let mut out = BitWriter::default();
        write_change(&mut out, cell, value, spread);
        for old in held {
            let read = read_change(&mut BitReader::new(out.bytes()), cell, *old);
            assert_eq!(read, Ok(value), "{cell:?}, holding {old} of {held:?}");
        }
        out.len()
    }

    #[test]
    fn a_small_change_takes_its_class_and_a_few_low_bits() {
        let cell = Cell::new(Number::Unsigned, 4);
        assert_eq!(send(cell, 1005, &[1000, 1003]), 2 + 4);
        assert_eq!(send(cell, 992, &[1000]), 2 + 4);
        assert_eq!(send(cell, 1008, &[1000]), 2 + 6);
    }

    #[test]
    fn a_number_that_wraps_around_has_changed_little() {
        assert_eq!(send(Cell::new(Number::Unsigned, 2), 0, &[65_535]), 2 + 2);
    }

    #[test]
    fn the_class_is_the_narrowest_that_fits() {
        for spread_bits in 0..=64 {
            let expected = WIDTHS.iter().position(|width| *width > spread_bits).unwrap_or(WHOLE);
            assert_eq!(narrowest_class(low_mask(spread_bits)).min(WHOLE), expected);
        }
    }

    #[test]
    fn a_change_is_right_for_every_value_that_the_client_may_hold() {
        let mut rng = fastrand::Rng::with_seed(1);
        for number in [Number::Unsigned, Number::Signed] {
            for width in [1, 2, 4, 8] {
                let cell = Cell::new(number, width);
                let mask = low_mask(cell.bits.into());
                for step_bits in 1..=64 {
                    let value = rng.u64(..) & mask;
                    let mut nearby =
                        || value.wrapping_add_signed(sign_extend(rng.u64(..), step_bits));
                    send(cell, value, &[nearby() & mask, nearby() & mask]);
                }
            }
        }
    }

    #[test]
    fn a_surrogate_is_not_a_char() {
        let cell = Cell::new(Number::Char, 4);
        let mut out = BitWriter::default();
        write_whole(&mut out, cell, 0xd800);
        assert!(read_whole(&mut BitReader::new(out.bytes()), cell).is_err());
    }
}
