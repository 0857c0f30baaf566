//! The order in which a person expects keys: that of a derived `Ord`.
//!
//! Rows keep maps and sets in the order of their bytes, which would put 256 before 1.

use std::cmp::Ordering;

use super::number::sign_extended;
use crate::row::{Row, Rows};
use crate::schema::{Field, Form, Kind, List, Node, Number, Schema, Style};

fn first_difference(mut orders: impl Iterator<Item = Ordering>) -> Ordering {
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

pub(super) fn natural(schema: &Schema, node: &Node, a: Row<'_>, b: Row<'_>) -> Ordering {
    let by_field = |field: &Field| natural(schema, &field.node, a, b);
    match &node.kind {
        Kind::Number(cell) if cell.number == Number::Signed => {
            sign_extended(*cell, cell.get(a)).cmp(&sign_extended(*cell, cell.get(b)))
        }
        Kind::Number(cell) => cell.get(a).cmp(&cell.get(b)),
        // The high half of a 128-bit integer is its second field.
        Kind::Struct { style: Style::Wide, fields } => {
            first_difference(fields.iter().rev().map(by_field))
        }
        Kind::Struct { fields, .. } => first_difference(fields.iter().map(by_field)),
        Kind::Enum { tag, variants, .. } => {
            let variant = variants.get(tag.get(a) as usize);
            tag.get(a).cmp(&tag.get(b)).then_with(|| variant.map_or(Ordering::Equal, by_field))
        }
        Kind::List(list) => lists(schema, *list, &a.lists[node.at.lists], &b.lists[node.at.lists]),
    }
}

fn lists(schema: &Schema, list: List, a: &Rows, b: &Rows) -> Ordering {
    if let Form::Text | Form::Serde(_) = list.form {
        return a.bytes.cmp(&b.bytes);
    }
    let item = schema.layout(list.item);
    let pairs = a.iter(item.stride()).zip(b.iter(item.stride()));
    first_difference(pairs.map(|(a, b)| natural(schema, item, a, b))).then(a.len.cmp(&b.len))
}
