//! What is wrong with a text, and where. The path is put together only as a fault travels up.

use std::fmt;

pub(crate) type Parsed<T> = Result<T, Box<Fault>>;

#[derive(Debug)]
pub(crate) struct Fault {
    /// A byte offset in the text.
    pub(crate) at: usize,
    /// Such as `.cargo[2].count`.
    pub(crate) path: String,
    pub(crate) message: String,
}

/// A longer path loses its inner end.
const MAX_PATH: usize = 200;

impl Fault {
    #[cold]
    pub(crate) fn new(at: usize, message: impl Into<String>) -> Box<Self> {
        Box::new(Self { at, path: String::new(), message: message.into() })
    }

    #[cold]
    pub(crate) fn in_field(self: Box<Self>, name: &str) -> Box<Self> {
        self.within(&format!(".{name}"))
    }

    #[cold]
    pub(crate) fn in_item(self: Box<Self>, place: impl fmt::Debug) -> Box<Self> {
        self.within(&format!("[{place:?}]"))
    }

    fn within(mut self: Box<Self>, step: &str) -> Box<Self> {
        self.path.insert_str(0, step);
        if self.path.len() > MAX_PATH {
            self.path.truncate(self.path.floor_char_boundary(MAX_PATH - 3));
            self.path.push_str("...");
        }
        self
    }

    /// The line and the column, counted from one.
    pub(crate) fn place(&self, text: &str) -> (usize, usize) {
        let before = &text[..text.floor_char_boundary(self.at)];
        // A line ends with either of the two characters, or with the pair.
        let line_ends = before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        let last_line = before.rsplit(['\n', '\r']).next().unwrap_or_default();
        (line_ends + 1, last_line.chars().count() + 1)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.trim_start_matches('.') {
            "" => f.write_str(&self.message),
            path => write!(f, "{path}: {}", self.message),
        }
    }
}
