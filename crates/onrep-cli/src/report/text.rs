//! A game's text, as the page's data holds it.
//!
//! Every name and value enters the page as a JSON string made here. Values are strings too, holding
//! their JSON, so JavaScript never parses a game's number and cannot round it.

use onrep_core::__internal::Escaped;
use serde_json::Value;

/// The most characters that are shown of one value. More would not be read, and a large collection
/// that changes each tick would crowd everything else out of the page.
pub(super) const MAX_CHARS: usize = 4000;

/// Whether [`quote`] shows only the start of `text`.
pub(super) fn is_cut(text: &str) -> bool {
    text.len() > MAX_CHARS && text.chars().nth(MAX_CHARS).is_some()
}

/// A JSON string that can stand inside a `<script>`, with unseen characters spelled out.
pub(super) fn quote(text: &str) -> Box<str> {
    let mut shown = Escaped::truncated(text, MAX_CHARS).to_string();
    if is_cut(text) {
        shown.push('…');
    }
    // Only `</script` and `<!--` mean anything in a script, and both start with `<`.
    Value::from(shown).to_string().replace('<', r"\u003c").into()
}

/// How many characters a number takes in the page.
pub(super) fn digits(number: impl Into<u128>) -> usize {
    number.into().checked_ilog10().unwrap_or(0) as usize + 1
}
