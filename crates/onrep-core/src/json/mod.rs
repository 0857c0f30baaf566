//! Rows as JSON, for saves and the feed. Reading what was written gives the same values.
//!
//! Rows of a save hold exact floats and `save_only` fields. Rows of the wire hold quantised cells,
//! which are written as the floats that they stand for. `docs/saves.md` lists the forms.
//!
//! [`Writer`] and [`Reader`] walk a schema's nodes beside a row. [`Cursor`] gives the reader its
//! tokens, and [`Unknown`] holds the fields that it met and the schema lacks.

mod canonical;
mod cursor;
mod encoding;
mod fault;
mod forms;
mod number;
mod order;
mod quoting;
mod read;
mod serde;
mod unknown;
mod write;

pub(crate) use cursor::Cursor;
pub(crate) use encoding::decode_text;
pub(crate) use fault::{Fault, Parsed};
pub(crate) use forms::is_signed_wide;
pub(crate) use quoting::{EXACT_INTEGERS, Integer, Quoting};
pub(crate) use read::Reader;
pub(crate) use unknown::Unknown;
pub(crate) use write::{Writer, write_key, write_plain};

/// The most structs, enums and collections that a value may nest, which bounds the stack.
const MAX_DEPTH: usize = 400;
