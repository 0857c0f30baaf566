//! The choices of form that depend on the schema. The reader and the writer both ask here.

use super::{Cursor, MAX_DEPTH};
use crate::schema::{Cell, Field, Form, Kind, List, Node, Number, Schema, Style};

/// Stands in a tuple for a field that the reader may not see.
pub(super) const WITHHELD: &str = r#"{"$withheld": true}"#;

/// Takes the next value if it is [`WITHHELD`], however that is spaced.
#[inline]
pub(super) fn eat_withheld(cursor: &mut Cursor<'_>) -> bool {
    cursor.peek() == b'{'
        && cursor.try_tagged("$withheld", |cursor| cursor.eat("true").then_some(())).is_some()
}

/// Whether a value can be written as `null`, so that `Some` of it needs brackets.
pub(super) fn is_nullable<'a>(schema: &'a Schema, mut node: &'a Node) -> bool {
    // Bounded, since a newtype can hold a box of itself.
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

/// Whether a tuple struct has no fields of the game's. It is written as an empty object.
pub(super) fn is_unit(fields: &[Field]) -> bool {
    fields.iter().all(Field::is_internal)
}

/// Whether the two halves of a 128-bit integer make an `i128`.
pub(crate) fn is_signed_wide(halves: &[Field]) -> bool {
    matches!(halves[1].node.kind, Kind::Number(Cell { number: Number::Signed, .. }))
}

/// An entry of a map whose keys are text. Such a map is written as an object.
#[derive(Clone, Copy)]
pub(super) struct TextEntry<'a> {
    pub(super) key: &'a Node,
    pub(super) value: &'a Node,
}

impl<'a> TextEntry<'a> {
    pub(super) fn of(item: &'a Node, form: Form) -> Option<Self> {
        let (Form::Map(_), [key, value]) = (form, item.children()) else { return None };
        let is_text = matches!(key.node.kind, Kind::List(List { form: Form::Text, .. }));
        is_text.then_some(Self { key: &key.node, value: &value.node })
    }
}
