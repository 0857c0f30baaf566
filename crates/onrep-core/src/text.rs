//! Showing text that a peer chose.
//!
//! Such text reaches logs and terminals, where a line break could forge an entry and an escape
//! sequence could clear the screen. Whatever shows it does so through [`Escaped`].

use std::fmt;

/// Rust escapes these only so that a string can stand between quotes. They do no harm on a screen.
const HARMLESS: [char; 3] = ['"', '\'', '\\'];

/// Displays text on one line, with each character that cannot be seen written as Rust would write
/// it: `\n`, `\u{1b}`. That covers control characters and those that reorder text.
///
/// Backslashes are left alone, so text that is escaped twice reads the same as text escaped once.
#[derive(Clone, Copy, Debug)]
pub struct Escaped<'a>(pub &'a str);

impl<'a> Escaped<'a> {
    /// Shows only the first `max_chars` characters of `text`, counted before they are escaped.
    pub fn truncated(text: &'a str, max_chars: usize) -> Self {
        match text.char_indices().nth(max_chars) {
            Some((end, _)) => Self(&text[..end]),
            None => Self(text),
        }
    }
}

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Whole pieces are escaped, because `char::escape_debug` would also escape the combining
        // marks with which many scripts write their vowels.
        for piece in self.0.split_inclusive(HARMLESS) {
            let body = piece.trim_end_matches(HARMLESS);
            let harmless_end = &piece[body.len()..];
            write!(f, "{}{harmless_end}", body.escape_debug())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Escaped;

    fn escaped(text: &str) -> String {
        Escaped(text).to_string()
    }

    #[test]
    fn line_breaks_and_terminal_commands_are_spelled_out() {
        assert_eq!(escaped("bye\r\nERROR \u{1b}[2J"), r"bye\r\nERROR \u{1b}[2J");
        assert_eq!(escaped("a\u{2028}b\u{9b}"), r"a\u{2028}b\u{9b}");
    }

    #[test]
    fn characters_that_reorder_or_hide_are_spelled_out() {
        assert_eq!(escaped("a\u{202e}b\u{2066}c\u{200b}"), r"a\u{202e}b\u{2066}c\u{200b}");
    }

    #[test]
    fn ordinary_text_is_unchanged_in_any_script() {
        for text in ["", r#"it's "C:\saves\""#, "cafe\u{301}", "नमस्ते", "プレイヤー 🎮"]
        {
            assert_eq!(escaped(text), text);
        }
    }

    #[test]
    fn no_control_character_survives_and_escaping_twice_changes_nothing() {
        let every_character: String = ('\0'..='\u{2fff}').collect();
        let once = escaped(&every_character);
        assert!(!once.contains(char::is_control));
        assert_eq!(escaped(&once), once);
    }

    #[test]
    fn truncation_counts_characters_before_they_are_escaped() {
        assert_eq!(Escaped::truncated("é\nabc", 3).to_string(), r"é\na");
        assert_eq!(Escaped::truncated("abc", 3).to_string(), "abc");
    }
}
