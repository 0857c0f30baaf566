//! Numbers in a row. Everything that is not a list comes down to these cells.

use crate::row::{Floats, Row, RowMut};

/// What a number means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Bool,
    Unsigned,
    Signed,
    Char,
    /// In a save the cell holds the exact float, however it is sent.
    Float(Floats),
    Ref,
    /// This many raw bits.
    Bits(u8),
}

/// How a number is sent when the receiver holds nothing to start from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Whole {
    /// All of its bits.
    Raw,
    /// As few bytes as it needs.
    Unsigned,
    /// As few bytes as it needs, with the sign moved to the lowest bit.
    Signed,
}

/// A number and its place in a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell {
    pub(crate) number: Number,
    /// The offset of its first byte.
    pub(crate) at: u32,
    /// Its bytes in the row: 1, 2, 4 or 8.
    pub(crate) width: u8,
    /// How many of the low bits are used. Differences wrap at this size.
    pub(crate) bits: u8,
    pub(crate) whole: Whole,
    /// Whether it tends to change by small amounts, so that a change is sent as its low bits.
    pub(crate) drifts: bool,
}

impl Cell {
    /// A cell at offset zero, until `Node::place` moves it.
    pub(crate) fn new(number: Number, width: usize) -> Self {
        debug_assert!(matches!(width, 1 | 2 | 4 | 8));
        let bits = match number {
            Number::Bool => 1,
            Number::Bits(bits) | Number::Float(Floats::Angle(bits)) => bits,
            _ => width as u8 * 8,
        };
        let whole = match number {
            // A single byte cannot be made shorter.
            _ if width == 1 => Whole::Raw,
            Number::Bool | Number::Bits(_) => Whole::Raw,
            Number::Float(Floats::Exact | Floats::Angle(_)) => Whole::Raw,
            Number::Signed | Number::Float(Floats::Step(_)) => Whole::Signed,
            Number::Unsigned | Number::Char | Number::Ref => Whole::Unsigned,
        };
        // The shortest change takes four bits. References and characters are checked as they are
        // read whole, and a new one is not usually near the old.
        let drifts = bits > 4 && !matches!(number, Number::Ref | Number::Char);
        Self { number, at: 0, width: width as u8, bits, whole, drifts }
    }

    /// Whether a change may be sent relative to its past values. Besides the numbers that drift,
    /// that is the cell of a rotation that says which part is largest.
    #[inline]
    pub(crate) fn has_history(self) -> bool {
        self.drifts || (self.bits == 2 && self.width == 4)
    }

    #[inline]
    pub(crate) fn get(self, row: Row<'_>) -> u64 {
        row.get(self.at as usize, self.width.into())
    }

    /// As [`get`](Self::get), for cells whose widths are too random to branch on.
    #[inline(always)]
    pub(crate) fn get_unpredictable(self, row: Row<'_>) -> u64 {
        match row.bytes.get(self.at as usize..).and_then(<[u8]>::first_chunk) {
            Some(bytes) => {
                u64::from_le_bytes(*bytes) & u64::MAX >> (64 - 8 * u32::from(self.width))
            }
            None => self.get(row),
        }
    }

    #[inline]
    pub(crate) fn set(self, row: &mut RowMut<'_>, value: u64) {
        row.set(self.at as usize, self.width.into(), value);
    }
}
