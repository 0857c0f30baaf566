//! Types in words, for the list of differences.

use crate::json::is_signed_wide;
use crate::row::Floats;
use crate::schema::{Form, Kind, Node, Number, Schema, Style};

/// The outermost layer of a type, as `u16` or `a map`.
pub(super) fn describe(schema: &Schema, node: &Node) -> String {
    match &node.kind {
        Kind::Number(cell) => number(cell.number, cell.width * 8),
        Kind::Struct { style: Style::Wide, fields } => {
            number(if is_signed_wide(fields) { Number::Signed } else { Number::Unsigned }, 128)
        }
        Kind::Struct { style: Style::Rotation(bits), .. } => format!("a rotation of {bits} bits"),
        Kind::Struct { style: Style::Array, fields } => format!("an array of {}", fields.len()),
        Kind::Struct { style: Style::Named, .. } => "a struct with named fields".into(),
        Kind::Struct { .. } => "a tuple".into(),
        Kind::Enum { optional: true, .. } => "an `Option`".into(),
        Kind::Enum { .. } => "an enum".into(),
        Kind::List(list) => match list.form {
            Form::Sequence if let Kind::Number(cell) = schema.layout(list.item).kind => {
                format!("a list of {}", number(cell.number, cell.width * 8))
            }
            Form::Sequence => "a list".into(),
            Form::Array(len) => format!("an array of {len}"),
            Form::Boxed => "a `Box`".into(),
            Form::Text => "a `String`".into(),
            Form::Set => "a set".into(),
            Form::Map(_) => "a map".into(),
            Form::Serde(_) => "a `Serde` value".into(),
        },
    }
}

fn number(number: Number, size: u8) -> String {
    match number {
        Number::Bool => "`bool`".into(),
        Number::Char => "`char`".into(),
        Number::Ref => "a reference".into(),
        Number::Unsigned => format!("`u{size}`"),
        Number::Signed => format!("`i{size}`"),
        Number::Bits(bits) => format!("{bits} bits"),
        Number::Float(Floats::Exact) => format!("`f{size}`"),
        Number::Float(Floats::Step(step)) => format!("`f{size}` in steps of {step}"),
        Number::Float(Floats::Angle(bits)) => format!("`f{size}` as an angle of {bits} bits"),
    }
}

/// Says that something is new. If it is `like` something that was removed, an alias may have been forgotten.
pub(super) fn or_renamed(is_new: &str, like: Option<&str>) -> String {
    match like {
        Some(old) => format!("{is_new} (if it is `{old}` renamed, give it `alias = \"{old}\"`)"),
        None => is_new.into(),
    }
}
