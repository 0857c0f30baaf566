//! JSON that is safe to show and to read from JavaScript.
//!
//! A game's values stay as the text that the engine wrote. Parsing them would reorder their fields
//! and fail on those that nest deeply.

use std::fmt::{self, Write};

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// From here up, a double cannot tell each integer from the next.
const FIRST_INEXACT: u64 = 1 << 53;

/// An integer as a save has it: a number, or a string if JavaScript would round it.
pub(crate) fn integer(number: u64) -> Value {
    if number < FIRST_INEXACT { number.into() } else { number.to_string().into() }
}

/// Displays JSON with `\u` escapes for the characters that cannot be seen. It reads back the same.
///
/// JSON itself demands escapes only below U+0020, but a terminal also obeys U+009B, and U+202E
/// reverses the rest of a line.
pub(crate) struct Visible<'a>(pub(crate) &'a str);

impl fmt::Display for Visible<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for character in self.0.chars() {
            if character <= '~' || character.escape_debug().len() == 1 {
                f.write_char(character)?;
            } else {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    write!(f, "\\u{unit:04x}")?;
                }
            }
        }
        Ok(())
    }
}

/// The keys of an object in their order, each with the text of its value.
pub(crate) fn members(object: &str) -> serde_json::Result<Vec<(String, &str)>> {
    serde_json::Deserializer::from_str(object).deserialize_map(Members)
}

struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(String, &'a str)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            members.push((key, value.get()));
        }
        Ok(members)
    }
}
