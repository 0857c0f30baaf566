//! Visiting the numbers of a saved row with their paths, which only rare cases need.

use std::fmt::Write;

use crate::row::RowMut;
use crate::schema::{Cell, Form, Kind, Node, Schema, Style};

/// Calls `visit` with the path and the value of each number, and stores what it leaves there.
pub(super) fn each_cell(
    schema: &Schema,
    node: &Node,
    row: &mut RowMut<'_>,
    path: &mut String,
    visit: &mut dyn FnMut(&str, Cell, &mut u64),
) {
    let len = path.len();
    match &node.kind {
        Kind::Number(cell) => {
            let mut value = cell.get(row.as_row());
            visit(path, *cell, &mut value);
            cell.set(row, value);
        }
        Kind::Struct { style, fields } => {
            for (index, field) in fields.iter().enumerate() {
                match style {
                    Style::Named => path.extend([".", field.name]),
                    Style::Newtype => {}
                    _ => drop(write!(path, "[{index}]")),
                }
                each_cell(schema, &field.node, row, path, visit);
                path.truncate(len);
            }
        }
        Kind::Enum { tag, optional, variants } => {
            let Some(variant) = variants.get(tag.get(row.as_row()) as usize) else { return };
            if !optional {
                path.extend([".", variant.name]);
            }
            each_cell(schema, &variant.node, row, path, visit);
        }
        Kind::List(list) if matches!(list.form, Form::Text | Form::Serde(_)) => {}
        Kind::List(list) => {
            let (item, rows) = (schema.layout(list.item), &mut row.lists[node.at.lists]);
            for index in 0..rows.len {
                if !matches!(list.form, Form::Boxed) {
                    _ = write!(path, "[{index}]");
                }
                each_cell(schema, item, &mut rows.row_mut(index, item.stride()), path, visit);
                path.truncate(len);
            }
        }
    }
    path.truncate(len);
}
