//! Values for the fields that a save lacks. Each comes from the nearest `Default` around it, or
//! else from its own type, and a field with neither is an error.

use super::Reader;
use crate::json::{Fault, MAX_DEPTH, Parsed};
use crate::row::RowMut;
use crate::schema::{Field, Form, Kind, List, Node, Style};

/// What a part of a row holds before its text is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    /// The values of some `Default` around it, which stand for whatever the text lacks.
    Defaults,
    /// Zeros, as in a new element or another variant. Whatever the text lacks has to be filled.
    Nothing,
}

impl Reader<'_> {
    /// Stores the `Default` of a node's type. False if it has none.
    ///
    /// A page needs none: a field that it lacks is one that its reader may not see.
    pub(super) fn store_default(&self, node: &Node, row: &mut RowMut<'_>) -> bool {
        match node.default {
            Some(store) if self.mode.saving => {
                store(row.part(node.at, node.size));
                true
            }
            _ => false,
        }
    }

    /// Fills a field that holds nothing, and that the value at the offset `at` lacks.
    pub(super) fn fill_missing(
        &self,
        field: &Field,
        row: &mut RowMut<'_>,
        at: usize,
    ) -> Parsed<()> {
        if !self.mode.saving || self.try_fill(&field.node, row, 0) {
            return Ok(());
        }
        let name = if field.name.is_empty() { "a field" } else { &format!("`{}`", field.name) };
        let cure = "add it, or implement `Default` for its type or the struct that holds it";
        Err(Fault::new(at, format!("{name} is missing and has no default; {cure}")))
    }

    /// Gives a value its type's default, or else zero or empty. False if it has no such value.
    fn try_fill(&self, node: &Node, row: &mut RowMut<'_>, depth: usize) -> bool {
        if self.store_default(node, row) {
            return true;
        }
        match &node.kind {
            Kind::Number(_) => true,
            // Zeros are no rotation. The identity has a `w` of one.
            Kind::Struct { style: Style::Rotation(_), fields } => {
                row.set(fields[3].node.at.bytes, 4, 1_f32.to_bits().into());
                true
            }
            Kind::Struct { fields, .. } => {
                fields.iter().all(|field| self.try_fill(&field.node, row, depth))
            }
            // Zeros are `None`, but nothing says that an enum's first variant is its default.
            Kind::Enum { optional, .. } => *optional,
            Kind::List(List { form: Form::Serde(_), .. }) => false,
            // A type that holds a box of itself has no finite value.
            Kind::List(_) if depth == MAX_DEPTH => false,
            Kind::List(list) => {
                let item = self.schema.layout(list.item);
                let len = list.form.fixed_len().unwrap_or(0);
                let rows = &mut row.lists[node.at.lists];
                rows.resize(len, item.stride());
                (0..len)
                    .all(|at| self.try_fill(item, &mut rows.row_mut(at, item.stride()), depth + 1))
            }
        }
    }
}
