//! Rows as JSON, for saves and the feed. Reading what was written gives the same values.
//!
//! Rows of a save hold exact floats and `save_only` fields. Rows of the wire hold quantised cells,
//! which are written as the floats that they stand for. `docs/saves.md` lists the forms.

mod cursor;
mod fault;
mod foreign;
mod number;
mod order;
mod read;
mod unknown;
mod write;

pub(crate) use cursor::Cursor;
pub(crate) use fault::{Fault, Parsed};
pub(crate) use read::Reader;
pub(crate) use unknown::Unknown;
pub(crate) use write::{Writer, write_plain};

use crate::schema::{Form, Kind, List, Node, Schema, Style};

/// The most structs, enums and collections that a value may nest, which bounds the stack.
const MAX_DEPTH: usize = 400;

/// Stands in a tuple for a field that the reader may not see.
const WITHHELD: &str = r#"{"$withheld": true}"#;

/// Whether a value can be written as `null`, so that `Some` of it needs brackets.
fn is_nullable<'a>(schema: &'a Schema, mut node: &'a Node) -> bool {
    for _ in 0..MAX_DEPTH {
        node = match &node.kind {
            Kind::Enum { optional, .. } => return *optional,
            Kind::Struct { style: Style::Newtype, fields } => &fields[0].node,
            Kind::List(List { item, form: Form::Boxed }) => schema.layout(*item),
            Kind::List(list) => return matches!(list.form, Form::Serde(_)),
            _ => return false,
        };
    }
    false
}

/// The key and the value of a map's entry, if the key is text.
fn text_entry(item: &Node, form: Form) -> Option<(&Node, &Node)> {
    let (Form::Map(_), [key, value]) = (form, item.children()) else { return None };
    let is_text = matches!(key.node.kind, Kind::List(List { form: Form::Text, .. }));
    is_text.then_some((&key.node, &value.node))
}
