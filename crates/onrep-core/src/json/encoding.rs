//! The text of a file, however an editor encoded it. Nothing is guessed: JSON starts with ASCII,
//! so its first two bytes tell UTF-16 from UTF-8.

use std::borrow::Cow;

/// An error holds the text before the first byte that is wrong.
pub(crate) fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] => utf8(rest),
        // With no byte-order mark, the zero half of the first character gives UTF-16 away.
        [1..=127, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=127, ..] => utf16(bytes, u16::from_be_bytes),
        _ => utf8(bytes),
    }
}

fn utf8(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    match str::from_utf8(bytes) {
        Ok(text) => Ok(Cow::Borrowed(text)),
        Err(error) => Err(String::from_utf8_lossy(&bytes[..error.valid_up_to()]).into_owned()),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'static, str>, String> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for char in char::decode_utf16(pairs.iter().copied().map(unit)) {
        let Ok(char) = char else { return Err(text) };
        text.push(char);
    }
    if odd.is_empty() { Ok(Cow::Owned(text)) } else { Err(text) }
}
