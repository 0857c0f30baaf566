//! Copying a value that has no schema: on one line, spaced and escaped as onrep writes it, with its
//! keys in order. The copy does not depend on how an editor or a tool laid the value out.
//!
//! The copy can also change which numbers are quoted. Taking quotes off and putting them back gives
//! the same text.

use super::quoting::{NEGATIVE_ZERO, is_large_integer, is_quoted_number, write_text};
use super::{Cursor, Parsed, Quoting, write_plain};

impl Cursor<'_> {
    /// The next value in canonical form. It is quoted as `from` says, and the copy as `to` does.
    pub(crate) fn canonical(&mut self, from: Quoting, to: Quoting) -> Parsed<String> {
        let mut start = *self;
        // This refuses a value that is too deep, so the copy needs no such check.
        self.pass()?;
        let mut out = Vec::new();
        Copier { from, to }.value(&mut start, &mut out)?;
        Ok(String::from_utf8_lossy(&out).into_owned())
    }
}

#[derive(Clone, Copy)]
struct Copier {
    from: Quoting,
    to: Quoting,
}

impl Copier {
    fn adds_quotes(self) -> bool {
        self.from == Quoting::None && self.to != Quoting::None
    }

    fn removes_quotes(self) -> bool {
        self.from != Quoting::None && self.to == Quoting::None
    }

    fn value(self, cursor: &mut Cursor<'_>, out: &mut Vec<u8>) -> Parsed<()> {
        match cursor.peek() {
            b'{' => self.object(cursor, out)?,
            b'[' => self.list(cursor, out)?,
            b'"' => self.string(&cursor.string()?, out),
            _ => self.literal(cursor.skip()?, out),
        }
        Ok(())
    }

    fn string(self, text: &str, out: &mut Vec<u8>) {
        if self.adds_quotes() {
            write_text(out, text);
        } else if self.removes_quotes() && is_quoted_number(text) {
            out.extend(text.as_bytes());
        } else {
            write_plain(out, text);
        }
    }

    /// A text that quotes may still hold bare numbers that need it, which a person or a tool wrote.
    fn literal(self, text: &str, out: &mut Vec<u8>) {
        if self.to != Quoting::None && is_large_integer(text) {
            write_plain(out, text);
        } else if self.to == Quoting::Lossless && matches!(text, "-0" | NEGATIVE_ZERO) {
            write_plain(out, NEGATIVE_ZERO);
        } else {
            out.extend(text.as_bytes());
        }
    }

    fn list(self, cursor: &mut Cursor<'_>, out: &mut Vec<u8>) -> Parsed<()> {
        out.push(b'[');
        cursor.list(|cursor, index| {
            if index > 0 {
                out.extend(b", ");
            }
            self.value(cursor, out)
        })?;
        out.push(b']');
        Ok(())
    }

    fn object(self, cursor: &mut Cursor<'_>, out: &mut Vec<u8>) -> Parsed<()> {
        if self.removes_quotes()
            && let Some(text) = cursor.marked_text()
        {
            write_plain(out, &text);
            return Ok(());
        }
        let mut members = Vec::new();
        cursor.object(|cursor, key| {
            let mut value = Vec::new();
            self.value(cursor, &mut value)?;
            members.push((key.to_owned(), value));
            Ok(())
        })?;
        members.sort_by(|(a, _), (b, _)| a.cmp(b));
        out.push(b'{');
        for (index, (key, value)) in members.iter().enumerate() {
            if index > 0 {
                out.extend(b", ");
            }
            write_plain(out, key);
            out.extend(b": ");
            out.extend(value);
        }
        out.push(b'}');
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn copy(text: &str, from: Quoting, to: Quoting) -> String {
        Cursor::new(text).canonical(from, to).unwrap()
    }

    #[test]
    fn spacing_escapes_and_the_order_of_keys_make_no_difference() {
        let text = "{\r\n\t\"b\" : [ 1.50,null,{ } ],\"\\u0061\":\"\\u00e9\\/\\n\" }";
        let canonical = copy(text, Quoting::None, Quoting::None);
        assert_eq!(canonical, r#"{"a": "é/\n", "b": [1.50, null, {}]}"#);
    }

    #[test]
    fn quoting_keeps_numbers_and_text_apart() {
        for (plain, quoted) in [
            ("9007199254740991", "9007199254740991"),
            ("9007199254740993", r#""9007199254740993""#),
            ("-0.0", r#""-0.0""#),
            ("1e300", "1e300"),
            (r#""9007199254740993""#, r#"{"$text": "9007199254740993"}"#),
            (r#"{"9007199254740993": "5"}"#, r#"{"9007199254740993": "5"}"#),
            (r#"{"$text": "hello"}"#, r#"{"$text": "hello"}"#),
            (r#"{"$text": "-0.0"}"#, r#"{"$text": {"$text": "-0.0"}}"#),
            (r#"{"$text": -0.0, "b": 1}"#, r#"{"$text": "-0.0", "b": 1}"#),
        ] {
            assert_eq!(copy(plain, Quoting::None, Quoting::Lossless), quoted);
            assert_eq!(copy(quoted, Quoting::Lossless, Quoting::Lossless), quoted);
            assert_eq!(copy(quoted, Quoting::Lossless, Quoting::None), plain);
        }
    }
}
