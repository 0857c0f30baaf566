//! Visiting the numbers of a saved row with their paths, which only rare cases need.

use std::fmt::Write;

use crate::row::{RowMut, Rows};
use crate::schema::{ActorSchema, Cell, Form, Kind, Node, Schema, Style};

/// Calls `visit` with the path of each number, such as `.cargo[2].count`, and its value. What it
/// leaves in the value is stored.
pub(super) fn each_cell(
    schema: &Schema,
    actor: &ActorSchema,
    row: &mut Rows,
    mut visit: impl FnMut(&str, Cell, &mut u64),
) {
    let mut walk = Walk { schema, path: String::new(), visit: &mut visit };
    walk.node(&actor.layout.root, &mut row.all_mut());
}

struct Walk<'a> {
    schema: &'a Schema,
    path: String,
    visit: &'a mut dyn FnMut(&str, Cell, &mut u64),
}

enum Step<'a> {
    Name(&'a str),
    Index(usize),
    /// Into an option, a box or a newtype, which a path does not show.
    Through,
}

impl Walk<'_> {
    fn node(&mut self, node: &Node, row: &mut RowMut<'_>) {
        match &node.kind {
            Kind::Number(cell) => {
                let mut value = cell.get(row.as_row());
                (self.visit)(&self.path, *cell, &mut value);
                cell.set(row, value);
            }
            Kind::Struct { style, fields } => {
                for (index, field) in fields.iter().enumerate() {
                    let step = match style {
                        Style::Named => Step::Name(&field.name),
                        Style::Newtype => Step::Through,
                        _ => Step::Index(index),
                    };
                    self.descend(step, &field.node, row);
                }
            }
            Kind::Enum { tag, optional, variants } => {
                if let Some(variant) = variants.get(tag.get(row.as_row()) as usize) {
                    let step = if *optional { Step::Through } else { Step::Name(&variant.name) };
                    self.descend(step, &variant.node, row);
                }
            }
            Kind::List(list) if matches!(list.form, Form::Text | Form::Serde(_)) => {}
            Kind::List(list) => {
                let item = self.schema.layout(list.item);
                let rows = &mut row.lists[node.at.lists];
                for index in 0..rows.len {
                    let is_box = matches!(list.form, Form::Boxed);
                    let step = if is_box { Step::Through } else { Step::Index(index) };
                    self.descend(step, item, &mut rows.row_mut(index, item.stride()));
                }
            }
        }
    }

    fn descend(&mut self, step: Step<'_>, node: &Node, row: &mut RowMut<'_>) {
        let len = self.path.len();
        match step {
            Step::Name(name) => self.path.extend([".", name]),
            Step::Index(index) => _ = write!(self.path, "[{index}]"),
            Step::Through => {}
        }
        self.node(node, row);
        self.path.truncate(len);
    }
}
