//! Numbers that are written as strings, for readers that hold every number as a double.
//!
//! JavaScript and jq 1.6 round an integer from 2^53 on, and JavaScript writes -0 as 0. A string
//! passes through both unchanged.
//!
//! Some values are read with no schema: by a migration hook, or by serde. They are given their
//! numbers back, so a quoted number has to be told from text that looks the same. Such text is
//! *marked*, as `{"$text": "76561198012345677"}`.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use super::{Cursor, Parsed, write_plain};

/// Below this, a double that is whole stands for one integer only.
pub(crate) const EXACT_INTEGERS: u64 = 1 << 53;
pub(super) const NEGATIVE_ZERO: &str = "-0.0";
const TEXT: &str = "$text";

/// Which numbers a text quotes. Every text quotes non-finite floats, and integers past 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quoting {
    /// No others: a save of format 1, and the usual page.
    None,
    /// Integers from 2^53 on: a page for JavaScript to read. Text is marked only inside a `Serde`
    /// value, since the rest of a page is always read with its schema.
    Integers,
    /// Those and -0: a save of format 2, which a tool may also write. All text is marked that
    /// needs it.
    Lossless,
}

impl Quoting {
    #[inline]
    pub(crate) fn unsigned(self, value: u64) -> Integer<u64> {
        Integer { value, is_quoted: value >= EXACT_INTEGERS && self != Self::None }
    }

    #[inline]
    pub(super) fn signed(self, value: i64) -> Integer<i64> {
        Integer { value, is_quoted: value.unsigned_abs() >= EXACT_INTEGERS && self != Self::None }
    }
}

/// An integer that serialises as a number or as a string.
#[derive(Clone, Copy)]
pub(crate) struct Integer<T> {
    value: T,
    is_quoted: bool,
}

impl<T: Serialize + std::fmt::Display> Serialize for Integer<T> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.is_quoted {
            serializer.collect_str(&self.value)
        } else {
            self.value.serialize(serializer)
        }
    }
}

/// Whether this is an integer that fits 64 bits and not a double, spelt as onrep spells it.
#[inline]
pub(super) fn is_large_integer(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    // This turns nearly all text away, and with it a `+` or a leading zero.
    if !matches!(digits.as_bytes().first(), Some(b'1'..=b'9')) {
        return false;
    }
    match text.parse::<i64>() {
        Ok(value) => value.unsigned_abs() >= EXACT_INTEGERS,
        Err(_) => text.parse::<u64>().is_ok(),
    }
}

/// Whether a string, unless it is marked, stands for a number.
#[inline]
pub(super) fn is_quoted_number(text: &str) -> bool {
    text == NEGATIVE_ZERO || is_large_integer(text)
}

/// Appends text, which is marked if it would pass for a number.
#[inline]
pub(super) fn write_text(out: &mut Vec<u8>, text: &str) {
    if is_quoted_number(text) {
        out.extend(format!(r#"{{"{TEXT}": "{text}"}}"#).bytes());
    } else {
        write_plain(out, text);
    }
}

impl<'t> Cursor<'t> {
    /// A string, marked or not.
    #[inline]
    pub(crate) fn text(&mut self) -> Parsed<Cow<'t, str>> {
        if self.peek() == b'{'
            && let Some(text) = self.marked_text()
        {
            return Ok(text);
        }
        self.string()
    }

    /// Takes the next value if it is marked text.
    #[cold]
    pub(super) fn marked_text(&mut self) -> Option<Cow<'t, str>> {
        self.try_tagged(TEXT, |cursor| {
            if cursor.peek() != b'"' {
                return None;
            }
            cursor.string().ok().filter(|text| is_quoted_number(text))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn just_the_strings_that_quoting_makes_pass_for_numbers() {
        for text in [
            "9007199254740992",
            "-9007199254740992",
            "18446744073709551615",
            "-9223372036854775808",
        ] {
            assert!(is_quoted_number(text), "{text}");
        }
        for text in [
            "",
            "-",
            "-0",
            "9007199254740991",
            "-9007199254740991",
            "18446744073709551616",
            "-9223372036854775809",
            "+9007199254740992",
            "09007199254740992",
            "9007199254740992.0",
        ] {
            assert!(!is_quoted_number(text), "{text}");
        }
    }
}
