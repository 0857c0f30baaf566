//! The tokens of a JSON text. The cursor always rests on a character boundary.
//!
//! serde's data model hides three things that loading needs: the digits of a number, for exact
//! `f32`s and times; the offset of any value, for errors found later; and a way back to a value
//! that came before the key that explains it.

use std::borrow::Cow;

use super::{Fault, MAX_DEPTH, Parsed, write_plain};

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
        self.at += if found { token.len() } else { 0 };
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

    #[inline(always)]
    pub(crate) fn string(&mut self) -> Parsed<Cow<'t, str>> {
        self.expect(b'"', "text in double quotes")?;
        let (start, rest) = (self.at, &self.text.as_bytes()[self.at..]);
        match rest.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' ')) {
            Some(len) if rest[len] == b'"' => {
                self.at += len + 1;
                Ok(Cow::Borrowed(&self.text[start..start + len]))
            }
            _ => self.escaped(start - 1).map(Cow::Owned),
        }
    }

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

    /// The usual unsigned integer, read in one pass. `None` takes nothing.
    #[inline]
    pub(super) fn plain_unsigned(&mut self, most: u64) -> Option<u64> {
        const SAFE_DIGITS: usize = 19;
        let rest = &self.text.as_bytes()[self.offset()..];
        let (mut value, mut len) = (0, 0);
        while let Some(digit @ b'0'..=b'9') = rest.get(len).filter(|_| len < SAFE_DIGITS) {
            (value, len) = (value * 10 + u64::from(digit - b'0'), len + 1);
        }
        let ended = !matches!(rest.get(len), Some(b'0'..=b'9' | b'.' | b'e' | b'E'));
        let plain = ended && value <= most && (len == 1 || (len > 1 && rest[0] != b'0'));
        self.at += if plain { len } else { 0 };
        plain.then_some(value)
    }

    /// The characters of a number.
    #[inline(always)]
    pub(crate) fn number(&mut self, wanted: &str) -> Parsed<&'t str> {
        let (start, bytes) = (self.offset(), self.text.as_bytes());
        let digits = |from: usize| {
            let count = bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            (count > 0).then_some(from + count)
        };
        let scan = || {
            let first = start + usize::from(bytes.get(start) == Some(&b'-'));
            let mut end = digits(first).filter(|end| bytes[first] != b'0' || *end == first + 1)?;
            if bytes.get(end) == Some(&b'.') {
                end = digits(end + 1)?;
            }
            if let Some(b'e' | b'E') = bytes.get(end) {
                end = digits(end + 1 + usize::from(matches!(bytes.get(end + 1)?, b'+' | b'-')))?;
            }
            Some(end)
        };
        self.at = scan().ok_or_else(|| self.expected(wanted))?;
        Ok(&self.text[start..self.at])
    }

    #[inline]
    pub(crate) fn boolean(&mut self) -> Parsed<bool> {
        let value = self.eat("true");
        if value || self.eat("false") { Ok(value) } else { Err(self.expected("`true` or `false`")) }
    }

    /// Checks the next value, and gives its text.
    pub(crate) fn skip(&mut self) -> Parsed<&'t str> {
        let start = self.offset();
        self.skip_at(0)?;
        Ok(&self.text[start..self.at])
    }

    fn skip_at(&mut self, depth: usize) -> Parsed<()> {
        match self.peek() {
            _ if depth > MAX_SKIPPED_DEPTH => Err(self.too_deep()),
            b'{' => self.object(|cursor, _| cursor.skip_at(depth + 1)),
            b'[' => self.list(|cursor, _| cursor.skip_at(depth + 1)).map(drop),
            b'"' => self.string().map(drop),
            _ if self.eat("null") || self.eat("true") || self.eat("false") => Ok(()),
            _ => self.number("a value").map(drop),
        }
    }

    /// The next value on one line, spaced and escaped as onrep writes it, with its keys in order.
    pub(crate) fn canonical(&mut self) -> Parsed<String> {
        let (mut start, mut out) = (*self, Vec::new());
        // The depth is known to be safe after this.
        self.skip()?;
        start.copy_to(&mut out)?;
        Ok(String::from_utf8_lossy(&out).into_owned())
    }

    fn copy_to(&mut self, out: &mut Vec<u8>) -> Parsed<()> {
        match self.peek() {
            b'{' => {
                let mut members = Vec::new();
                self.object(|cursor, key| {
                    let mut text = Vec::new();
                    write_plain(&mut text, key);
                    text.extend(b": ");
                    cursor.copy_to(&mut text)?;
                    members.push((key.to_owned(), text));
                    Ok(())
                })?;
                members.sort_by(|a, b| a.0.cmp(&b.0));
                let members: Vec<_> = members.into_iter().map(|member| member.1).collect();
                out.push(b'{');
                out.extend(members.join(&b", "[..]));
                out.push(b'}');
            }
            b'[' => {
                out.push(b'[');
                self.list(|cursor, index| {
                    out.extend(if index > 0 { &b", "[..] } else { b"" });
                    cursor.copy_to(out)
                })?;
                out.push(b']');
            }
            b'"' => write_plain(out, &self.string()?),
            _ => out.extend(self.skip()?.as_bytes()),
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
