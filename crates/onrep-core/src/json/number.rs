//! Numbers as text. Every bit pattern has a form, and a number that does not fit is an error.

use std::fmt::Display;

use super::{Cursor, Fault, Parsed, write_plain};
use crate::row::Floats;
use crate::row::quantise::{pack_f32, pack_f64, unpack_f32, unpack_f64};
use crate::schema::{Cell, Number};

macro_rules! float {
    ($write:ident, $read:ident, $float:ident, $bits:ty, $quiet:expr) => {
        #[inline]
        pub(super) fn $write(out: &mut Vec<u8>, value: $float) {
            match value {
                _ if value.is_finite() => write_plain(out, &value),
                $float::INFINITY => write_plain(out, "Infinity"),
                $float::NEG_INFINITY => write_plain(out, "-Infinity"),
                _ if value.to_bits() == $quiet => write_plain(out, "NaN"),
                _ => write_plain(out, &format!("NaN:{:x}", value.to_bits())),
            }
        }

        impl Cursor<'_> {
            #[inline]
            pub(crate) fn $read(&mut self) -> Parsed<$float> {
                const WANTED: &str = r#"a number, "Infinity", "-Infinity" or "NaN""#;
                let start = *self;
                if self.peek() != b'"' {
                    let value = self.number(WANTED)?.parse().ok();
                    return value.filter(|value: &$float| value.is_finite()).ok_or_else(|| {
                        start.expected(concat!("a number that fits an ", stringify!($float)))
                    });
                }
                match &*self.string()? {
                    "Infinity" => Some($float::INFINITY),
                    "-Infinity" => Some($float::NEG_INFINITY),
                    "NaN" => Some($float::from_bits($quiet)),
                    other => other
                        .strip_prefix("NaN:")
                        .and_then(|bits| <$bits>::from_str_radix(bits, 16).ok())
                        .map($float::from_bits)
                        .filter(|value| value.is_nan()),
                }
                .ok_or_else(|| start.expected(WANTED))
            }
        }
    };
}

float!(write_f32, f32, f32, u32, 0x7fc0_0000);
float!(write_f64, f64, f64, u64, 0x7ff8_0000_0000_0000);

/// Below this, a float that is whole stands for one integer only.
const EXACT_INTEGERS: f64 = (1_u64 << 53) as f64;

impl Cursor<'_> {
    /// An integer, which tools that hold numbers as floats may have quoted or written as `5.0`.
    #[inline]
    fn integer<T>(&mut self, least: T, most: T) -> Parsed<T>
    where
        T: std::str::FromStr + TryFrom<i64> + PartialOrd + Display,
    {
        let start = *self;
        let value = if self.peek() == b'"' {
            self.string()?.parse().ok()
        } else {
            let text = self.number("a whole number")?;
            text.parse().ok().or_else(|| {
                let whole = |float: &f64| float.fract() == 0.0 && float.abs() < EXACT_INTEGERS;
                T::try_from(text.parse().ok().filter(whole)? as i64).ok()
            })
        };
        value
            .filter(|value| least <= *value && *value <= most)
            .ok_or_else(|| start.expected(&format!("a whole number from {least} to {most}")))
    }

    #[inline]
    pub(crate) fn unsigned(&mut self, most: u64) -> Parsed<u64> {
        self.plain_unsigned(most).map_or_else(|| self.integer(0, most), Ok)
    }

    pub(super) fn wide(&mut self, signed: bool) -> Parsed<u128> {
        match signed {
            true => self.integer(i128::MIN, i128::MAX).map(i128::cast_unsigned),
            false => self.integer(0, u128::MAX),
        }
    }

    /// What a cell holds. In an `exact` row nothing is quantised.
    #[inline]
    pub(super) fn cell(&mut self, cell: Cell, exact: bool) -> Parsed<u64> {
        let unused = 64 - u32::from(cell.width) * 8;
        Ok(match cell.number {
            Number::Bool => self.boolean()?.into(),
            Number::Unsigned | Number::Bits(_) | Number::Ref => {
                self.unsigned(u64::MAX >> unused)?
            }
            Number::Signed => self.integer(i64::MIN >> unused, i64::MAX >> unused)? as u64,
            Number::Char => {
                let at = self.offset();
                let char = self.string()?.parse::<char>();
                char.map_err(|_| Fault::new(at, "expected exactly one character"))?.into()
            }
            Number::Float(floats) => match (cell.width, if exact { Floats::Exact } else { floats })
            {
                (4, floats) => pack_f32(self.f32()?, floats).into(),
                (_, floats) => pack_f64(self.f64()?, floats),
            },
        })
    }
}

pub(super) fn sign_extended(cell: Cell, value: u64) -> i64 {
    let unused = 64 - u32::from(cell.width) * 8;
    (value as i64) << unused >> unused
}

#[inline]
pub(super) fn write_cell(out: &mut Vec<u8>, cell: Cell, value: u64, exact: bool) {
    match cell.number {
        Number::Bool => write_plain(out, &(value != 0)),
        Number::Unsigned | Number::Bits(_) | Number::Ref => write_plain(out, &value),
        Number::Signed => write_plain(out, &sign_extended(cell, value)),
        Number::Char => write_plain(out, &char::from_u32(value as u32).unwrap_or_default()),
        Number::Float(floats) => match (cell.width, if exact { Floats::Exact } else { floats }) {
            (4, floats) => write_f32(out, unpack_f32(value as u32, floats)),
            (_, floats) => write_f64(out, unpack_f64(value, floats)),
        },
    }
}

/// Past 64 bits it is quoted, since most readers of JSON would round it.
pub(super) fn write_wide(out: &mut Vec<u8>, value: u128, signed: bool) {
    let (text, fits) = match signed {
        true => (value.cast_signed().to_string(), i64::try_from(value.cast_signed()).is_ok()),
        false => (value.to_string(), u64::try_from(value).is_ok()),
    };
    if fits { out.extend(text.as_bytes()) } else { write_plain(out, &text) }
}
