//! The text of a file, however an editor encoded it. Nothing is guessed: a save starts with ASCII,
//! so its first two bytes tell UTF-16 from UTF-8.

use std::borrow::Cow;

/// An error holds the text before the first byte that is wrong.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    match bytes {
        [0xff, 0xfe, rest @ ..] | rest @ [1..=127, 0, ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] | rest @ [0, 1..=127, ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest)
            .map(Cow::Borrowed)
            .map_err(|error| String::from_utf8_lossy(&rest[..error.valid_up_to()]).into_owned()),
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
