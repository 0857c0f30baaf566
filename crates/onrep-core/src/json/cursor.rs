//! The tokens of a JSON text. The cursor always rests on a character boundary.
//!
//! serde's data model hides three things that loading needs: the digits of a number, for exact
//! `f32`s and times; the offset of any value, for errors found later; and a way back to a value
//! that came before the key that explains it.

use std::borrow::Cow;

use super::{Fault, MAX_DEPTH, Parsed};

/// Leaves room for the brackets of options and the document around the deepest value.
const MAX_SKIPPED_DEPTH: usize = 2 * MAX_DEPTH;

/// A place in a text. Copy it to come back.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'t> {
    text: &'t str,
    at: usize,
}

impl<'t> Cursor<'t> {
    pub(crate) fn new(text: &'t str) -> Self {
        Self { text, at: 0 }
    }

    /// The first byte of the next token, or zero at the end.
    #[inline]
    pub(crate) fn peek(&mut self) -> u8 {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                other => return other.copied().unwrap_or(0),
            }
        }
    }

    /// The offset of the next token.
    #[inline]
    pub(crate) fn offset(&mut self) -> usize {
        self.peek();
        self.at
    }

    /// Takes `token` if it is next.
    #[inline]
    pub(crate) fn eat(&mut self, token: &str) -> bool {
        let at = self.offset();
        let found = self.text.as_bytes()[at..].starts_with(token.as_bytes());
        if found {
            self.at += token.len();
        }
        found
    }

    /// Takes a bracket or a separator.
    #[inline]
    pub(crate) fn expect(&mut self, token: u8, wanted: &str) -> Parsed<()> {
        if self.peek() != token {
            return Err(self.expected(wanted));
        }
        self.at += 1;
        Ok(())
    }

    /// Says that the next token is not what was `wanted`.
    #[cold]
    pub(crate) fn expected(mut self, wanted: &str) -> Box<Fault> {
        let rest = &self.text[self.offset()..];
        let found = match rest.chars().next() {
            None => "the end of the text, which may have been cut short".into(),
            Some('{') => "an object".into(),
            Some('[') => "a list".into(),
            Some('/' | '#') => "a comment, which JSON does not have".into(),
            Some(first @ (',' | ':' | ']' | '}')) => format!("`{first}`"),
            Some(first) if first.is_control() || first.is_whitespace() => format!("{first:?}"),
            Some(_) => {
                let token = rest.chars().take(40).take_while(|c| !",:]}\r\n".contains(*c));
                format!("`{}`", token.collect::<String>().trim_end())
            }
        };
        Fault::new(self.at, format!("expected {wanted}, found {found}"))
    }

    /// Whether another member follows the `count` that were read; if not, takes `close`.
    #[inline]
    fn more(&mut self, count: usize, close: u8, wanted: &str) -> Parsed<bool> {
        if self.peek() == close {
            self.at += 1;
            return Ok(false);
        }
        if count > 0 {
            let comma = self.at;
            self.expect(b',', wanted)?;
            if self.peek() == close {
                return Err(Fault::new(comma, "nothing follows this comma; remove it"));
            }
        }
        Ok(true)
    }

    /// Reads a list, giving `item` each index, and gives its length.
    #[inline]
    pub(crate) fn list(
        &mut self,
        mut item: impl FnMut(&mut Self, usize) -> Parsed<()>,
    ) -> Parsed<usize> {
        self.expect(b'[', "a list in `[ ]`")?;
        let mut count = 0;
        while self.more(count, b']', "`,` or `]`")? {
            item(self, count).map_err(|fault| fault.in_item(count))?;
            count += 1;
        }
        Ok(count)
    }

    /// Reads an object, giving `member` each key.
    #[inline]
    pub(crate) fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, &str) -> Parsed<()>,
    ) -> Parsed<()> {
        self.expect(b'{', "an object in `{ }`")?;
        let mut count = 0;
        while self.more(count, b'}', "`,` or `}`")? {
            let key = self.string()?;
            self.expect(b':', "`:`")?;
            member(self, &key).map_err(|fault| fault.in_field(&key))?;
            count += 1;
        }
        Ok(())
    }

    /// Takes the next value if it is an object whose one key is `tag`, and whose value `read` accepts.
    pub(super) fn try_tagged<T>(
        &mut self,
        tag: &str,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let mut ahead = *self;
        if !ahead.eat("{") || ahead.peek() != b'"' || ahead.string().ok()? != tag || !ahead.eat(":")
        {
            return None;
        }
        let value = read(&mut ahead)?;
        if !ahead.eat("}") {
            return None;
        }
        *self = ahead;
        Some(value)
    }

    #[inline(always)]
    pub(crate) fn string(&mut self) -> Parsed<Cow<'t, str>> {
        self.expect(b'"', "text in double quotes")?;
        let start = self.at;
        let rest = &self.text.as_bytes()[start..];
        // Most strings have no escape, and are borrowed as they stand.
        match rest.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' ')) {
            Some(len) if rest[len] == b'"' => {
                self.at += len + 1;
                Ok(Cow::Borrowed(&self.text[start..start + len]))
            }
            _ => self.escaped(start - 1).map(Cow::Owned),
        }
    }

    /// Has serde_json read the string that opens at the offset `quote`.
    #[cold]
    fn escaped(&mut self, quote: usize) -> Parsed<String> {
        let mut strings = serde_json::Deserializer::from_str(&self.text[quote..]).into_iter();
        let Some(Ok(string)) = strings.next() else {
            return Err(Fault::new(
                quote,
                r#"this text is not closed on its line, or has a bad escape; write `\n` for a line break, `\t` for a tab, `\"` for a quote and `\\` for a backslash"#,
            ));
        };
        self.at = quote + strings.byte_offset();
        Ok(string)
    }

    /// An integer of up to `most` that is only digits, read in one pass. `None` takes nothing.
    #[inline]
    pub(super) fn plain_unsigned(&mut self, most: u64) -> Option<u64> {
        /// Any number of this many digits fits a `u64`.
        const SAFE_DIGITS: usize = 19;
        let rest = &self.text.as_bytes()[self.offset()..];
        let mut value = 0;
        let mut len = 0;
        while len < SAFE_DIGITS
            && let Some(digit @ b'0'..=b'9') = rest.get(len)
        {
            value = value * 10 + u64::from(digit - b'0');
            len += 1;
        }
        let goes_on = matches!(rest.get(len), Some(b'0'..=b'9' | b'.' | b'e' | b'E'));
        let has_leading_zero = len > 1 && rest[0] == b'0';
        if len == 0 || goes_on || has_leading_zero || value > most {
            return None;
        }
        self.at += len;
        Some(value)
    }

    /// The characters of a number.
    #[inline(always)]
    pub(crate) fn number(&mut self, wanted: &str) -> Parsed<&'t str> {
        let start = self.offset();
        self.at =
            end_of_number(self.text.as_bytes(), start).ok_or_else(|| self.expected(wanted))?;
        Ok(&self.text[start..self.at])
    }

    #[inline]
    pub(crate) fn boolean(&mut self) -> Parsed<bool> {
        if self.eat("true") {
            Ok(true)
        } else if self.eat("false") {
            Ok(false)
        } else {
            Err(self.expected("`true` or `false`"))
        }
    }

    /// Checks the next value, and gives its text.
    pub(crate) fn skip(&mut self) -> Parsed<&'t str> {
        let start = self.offset();
        self.pass()?;
        Ok(&self.text[start..self.at])
    }

    /// Checks the next value, and moves past it.
    pub(crate) fn pass(&mut self) -> Parsed<()> {
        self.pass_at(0)
    }

    fn pass_at(&mut self, depth: usize) -> Parsed<()> {
        match self.peek() {
            _ if depth > MAX_SKIPPED_DEPTH => return Err(self.too_deep()),
            b'{' => self.object(|cursor, _| cursor.pass_at(depth + 1))?,
            b'[' => _ = self.list(|cursor, _| cursor.pass_at(depth + 1))?,
            b'"' => _ = self.string()?,
            _ if self.eat("null") || self.eat("true") || self.eat("false") => {}
            _ => _ = self.number("a value")?,
        }
        Ok(())
    }

    #[cold]
    pub(super) fn too_deep(mut self) -> Box<Fault> {
        let message = format!("values nest more than {MAX_DEPTH} levels deep; flatten them");
        Fault::new(self.offset(), message)
    }

    /// Checks that nothing but space is left.
    pub(crate) fn finish(mut self) -> Parsed<()> {
        if self.offset() == self.text.len() { Ok(()) } else { Err(self.expected("nothing more")) }
    }
}

/// The end of the number at `start`, by JSON's grammar: `-? (0 | [1-9][0-9]*) (. [0-9]+)?
/// ([eE] [+-]? [0-9]+)?`.
#[inline(always)]
fn end_of_number(bytes: &[u8], start: usize) -> Option<usize> {
    let end_of_digits = |from: usize| {
        let count = bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(from + count)
    };
    let first_digit = if bytes.get(start) == Some(&b'-') { start + 1 } else { start };
    let mut end = end_of_digits(first_digit)?;
    if bytes[first_digit] == b'0' && end > first_digit + 1 {
        return None;
    }
    if bytes.get(end) == Some(&b'.') {
        end = end_of_digits(end + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(end) {
        let has_sign = matches!(bytes.get(end + 1)?, b'+' | b'-');
        end = end_of_digits(if has_sign { end + 2 } else { end + 1 })?;
    }
    Some(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_json(text: &str) -> bool {
        let mut cursor = Cursor::new(text);
        cursor.pass().and_then(|()| cursor.finish()).is_ok()
    }

    #[test]
    fn every_short_text_is_judged_as_serde_json_judges_it() {
        for alphabet in ["-01.e+ ", "[]{},:\"1"] {
            let mut texts = vec![String::new()];
            for _ in 0..5 {
                let longer = |text: &String| -> Vec<String> {
                    alphabet.chars().map(|next| format!("{text}{next}")).collect()
                };
                texts = texts.iter().flat_map(longer).collect();
                for text in &texts {
                    let wanted = serde_json::from_str::<::serde::de::IgnoredAny>(text).is_ok();
                    assert_eq!(is_json(text), wanted, "{text}");
                }
            }
        }
    }

    #[test]
    fn a_fault_has_its_path_line_and_column() {
        let text = "{\"é\": [1,\r\n 2,\r {\"b\": tru}]}";
        let fault = Cursor::new(text).pass().unwrap_err();
        assert_eq!(fault.to_string(), "é[2].b: expected a value, found `tru`");
        assert_eq!(fault.place(text), (3, 8));
    }
}
