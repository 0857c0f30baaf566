//! The order in which a person expects keys: that of a derived `Ord`.

use std::cmp::Ordering;

use super::number::sign_extended;
use crate::row::Row;
use crate::schema::{Field, Form, Kind, Node, Number, Schema, Style};

fn first_difference(mut orders: impl Iterator<Item = Ordering>) -> Ordering {
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

pub(super) fn natural(schema: &Schema, node: &Node, a: Row<'_>, b: Row<'_>) -> Ordering {
    let by = |field: &Field| natural(schema, &field.node, a, b);
    match &node.kind {
        Kind::Number(cell) if cell.number == Number::Signed => {
            sign_extended(*cell, cell.get(a)).cmp(&sign_extended(*cell, cell.get(b)))
        }
        Kind::Number(cell) => cell.get(a).cmp(&cell.get(b)),
        Kind::Struct { style: Style::Wide, fields } => {
            first_difference(fields.iter().rev().map(by))
        }
        Kind::Struct { fields, .. } => first_difference(fields.iter().map(by)),
        Kind::Enum { tag, variants, .. } => {
            let variant = variants.get(tag.get(a) as usize);
            tag.get(a).cmp(&tag.get(b)).then_with(|| variant.map_or(Ordering::Equal, by))
        }
        Kind::List(list) => {
            let (a, b) = (&a.lists[node.at.lists], &b.lists[node.at.lists]);
            if let Form::Text | Form::Serde(_) = list.form {
                return a.bytes.cmp(&b.bytes);
            }
            let item = schema.layout(list.item);
            let pairs = a.iter(item.stride()).zip(b.iter(item.stride()));
            first_difference(pairs.map(|(a, b)| natural(schema, item, a, b)))
                .then(a.len.cmp(&b.len))
        }
    }
}
