//! Numbers as text. Every bit pattern has a form, and a number that does not fit is an error.

use std::fmt::Display;
use std::str::FromStr;

use super::quoting::{EXACT_INTEGERS, NEGATIVE_ZERO, is_quoted_number};
use super::{Cursor, Fault, Parsed, Quoting, write_plain};
use crate::row::Floats;
use crate::row::quantise::{pack_f32, pack_f64, unpack_f32, unpack_f64};
use crate::schema::{Cell, Number};

/// Defines the writer and the reader of one float type. `$usual_nan` is the NaN that is written
/// without its bits.
macro_rules! float {
    ($write:ident, $read:ident, $float:ident, $bits:ty, $usual_nan:expr) => {
        #[inline]
        pub(super) fn $write(out: &mut Vec<u8>, value: $float, quoting: Quoting) {
            match value {
                0.0 if value.is_sign_negative() && quoting == Quoting::Lossless => {
                    write_plain(out, NEGATIVE_ZERO);
                }
                _ if value.is_finite() => write_plain(out, &value),
                $float::INFINITY => write_plain(out, "Infinity"),
                $float::NEG_INFINITY => write_plain(out, "-Infinity"),
                _ if value.to_bits() == $usual_nan => write_plain(out, "NaN"),
                _ => write_plain(out, &format!("NaN:{:x}", value.to_bits())),
            }
        }

        impl Cursor<'_> {
            #[inline]
            pub(crate) fn $read(&mut self) -> Parsed<$float> {
                const WANTED: &str = r#"a number, "Infinity", "-Infinity" or "NaN""#;
                const IN_RANGE: &str = concat!("a number that fits an ", stringify!($float));

                fn quoted(text: &str) -> Option<$float> {
                    match text {
                        "Infinity" => Some($float::INFINITY),
                        "-Infinity" => Some($float::NEG_INFINITY),
                        "NaN" => Some($float::from_bits($usual_nan)),
                        // JavaScript spells a large float as an integer, which a later save of
                        // it as an unknown field then quotes.
                        _ if is_quoted_number(text) => text.parse().ok(),
                        _ => {
                            let digits = text.strip_prefix("NaN:")?;
                            let value =
                                $float::from_bits(<$bits>::from_str_radix(digits, 16).ok()?);
                            value.is_nan().then_some(value)
                        }
                    }
                }

                let start = *self;
                if self.peek() == b'"' {
                    return quoted(&self.string()?).ok_or_else(|| start.expected(WANTED));
                }
                match self.number(WANTED)?.parse::<$float>() {
                    Ok(value) if value.is_finite() => Ok(value),
                    _ => Err(start.expected(IN_RANGE)),
                }
            }
        }
    };
}

float!(write_f32, f32, f32, u32, 0x7fc0_0000);
float!(write_f64, f64, f64, u64, 0x7ff8_0000_0000_0000);

/// The integer that a number such as `5.0` or `1e3` stands for, if it stands for one only.
pub(super) fn whole_number(float: f64) -> Option<i64> {
    let is_exact = float.fract() == 0.0 && float.abs() < EXACT_INTEGERS as f64;
    is_exact.then_some(float as i64)
}

/// How many of the high bits of a `u64` a cell does not have.
fn unused_bits(cell: Cell) -> u32 {
    64 - u32::from(cell.width) * 8
}

/// How a cell holds its float. In an `exact` row, as of a save, nothing is quantised.
fn held_as(floats: Floats, exact: bool) -> Floats {
    if exact { Floats::Exact } else { floats }
}

impl Cursor<'_> {
    /// An integer, which tools that hold numbers as floats may have quoted or written as `5.0`.
    #[inline]
    fn integer<T>(&mut self, least: T, most: T) -> Parsed<T>
    where
        T: FromStr + TryFrom<i64> + PartialOrd + Display,
    {
        let start = *self;
        let parse = |text: &str| {
            text.parse().ok().or_else(|| T::try_from(whole_number(text.parse().ok()?)?).ok())
        };
        let value = match self.peek() {
            b'"' => parse(&self.string()?),
            // A person or a hook may have quoted it in format 1, where that made it look like text.
            b'{' => self.marked_text().and_then(|text| parse(&text)),
            _ => parse(self.number("a whole number")?),
        };
        match value {
            Some(value) if least <= value && value <= most => Ok(value),
            _ => Err(start.expected(&format!("a whole number from {least} to {most}"))),
        }
    }

    #[inline]
    pub(crate) fn unsigned(&mut self, most: u64) -> Parsed<u64> {
        match self.plain_unsigned(most) {
            Some(value) => Ok(value),
            None => self.integer(0, most),
        }
    }

    /// The bits of an `i128` or a `u128`.
    pub(super) fn wide(&mut self, signed: bool) -> Parsed<u128> {
        if signed {
            Ok(self.integer(i128::MIN, i128::MAX)?.cast_unsigned())
        } else {
            self.integer(0, u128::MAX)
        }
    }

    fn char(&mut self) -> Parsed<char> {
        let at = self.offset();
        self.string()?.parse().map_err(|_| Fault::new(at, "expected exactly one character"))
    }

    /// The bits that a cell is to hold.
    #[inline]
    pub(super) fn cell(&mut self, cell: Cell, exact: bool) -> Parsed<u64> {
        let unused = unused_bits(cell);
        Ok(match cell.number {
            Number::Bool => self.boolean()?.into(),
            Number::Unsigned | Number::Bits(_) | Number::Ref => {
                self.unsigned(u64::MAX >> unused)?
            }
            Number::Signed => self.integer(i64::MIN >> unused, i64::MAX >> unused)?.cast_unsigned(),
            Number::Char => self.char()?.into(),
            Number::Float(floats) if cell.width == 4 => {
                pack_f32(self.f32()?, held_as(floats, exact)).into()
            }
            Number::Float(floats) => pack_f64(self.f64()?, held_as(floats, exact)),
        })
    }
}

pub(super) fn sign_extended(cell: Cell, value: u64) -> i64 {
    let unused = unused_bits(cell);
    value.cast_signed() << unused >> unused
}

#[inline]
pub(super) fn write_cell(out: &mut Vec<u8>, cell: Cell, value: u64, exact: bool, quoting: Quoting) {
    match cell.number {
        Number::Bool => write_plain(out, &(value != 0)),
        Number::Unsigned | Number::Bits(_) | Number::Ref => {
            write_plain(out, &quoting.unsigned(value))
        }
        Number::Signed => write_plain(out, &quoting.signed(sign_extended(cell, value))),
        Number::Char => write_plain(out, &char::from_u32(value as u32).unwrap_or_default()),
        Number::Float(floats) if cell.width == 4 => {
            write_f32(out, unpack_f32(value as u32, held_as(floats, exact)), quoting);
        }
        Number::Float(floats) => write_f64(out, unpack_f64(value, held_as(floats, exact)), quoting),
    }
}

/// Past 64 bits it is always quoted, since few readers of JSON have such numbers.
pub(super) fn write_wide(out: &mut Vec<u8>, bits: u128, signed: bool, quoting: Quoting) {
    if signed {
        match i64::try_from(bits.cast_signed()) {
            Ok(value) => write_plain(out, &quoting.signed(value)),
            Err(_) => write_plain(out, &bits.cast_signed().to_string()),
        }
    } else {
        match u64::try_from(bits) {
            Ok(value) => write_plain(out, &quoting.unsigned(value)),
            Err(_) => write_plain(out, &bits.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unsigned(text: &str) -> Option<u64> {
        Cursor::new(text).unsigned(u64::MAX).ok()
    }

    #[test]
    fn an_integer_is_read_in_any_spelling_that_is_exact() {
        for text in ["5000", "\"5000\"", "5000.0", "5e3", "5.0E+03", "50000e-1"] {
            assert_eq!(unsigned(text), Some(5000), "{text}");
        }
        assert_eq!(unsigned("-0"), Some(0));
        assert_eq!(unsigned("18446744073709551615"), Some(u64::MAX));
    }

    #[test]
    fn an_integer_that_is_inexact_or_out_of_range_is_refused() {
        for text in ["5.5", "-1", "05", "1e17", "9007199254740993.0", "18446744073709551616"] {
            assert_eq!(unsigned(text), None, "{text}");
        }
    }
}
