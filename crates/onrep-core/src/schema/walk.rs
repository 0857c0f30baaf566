//! Questions about a layout, or about a row of one.

use super::{Cell, Field, Form, Kind, List, Name, Node, Number, Schema};
use crate::collections::Set;
use crate::ids::ActorId;
use crate::row::quantise::{unpack_f32, unpack_f64};
use crate::row::{Row, RowMut, Rows};

/// A number or list that a row holds.
enum Held<'a> {
    Number(Cell, u64),
    List(List, &'a Rows),
}

impl Schema {
    /// Whether `test` holds for this node or any below it, list items included.
    pub(crate) fn any_node(&self, node: &Node, test: &mut impl FnMut(&Node) -> bool) -> bool {
        let mut stack = vec![node];
        // A type can contain itself through a list, so each element type is entered once.
        let mut seen = Set::default();
        while let Some(node) = stack.pop() {
            if test(node) {
                return true;
            }
            stack.extend(node.children().iter().map(|field| &field.node));
            if let Kind::List(list) = node.kind
                && seen.insert(list.item)
            {
                stack.push(self.layout(list.item));
            }
        }
        false
    }

    /// The name of a field below `node` that passes `test`, list items included.
    pub(super) fn find_field(&self, node: &Node, test: impl Fn(&Field) -> bool) -> Option<Name> {
        let mut name = None;
        self.any_node(node, &mut |node| {
            name = node.children().iter().find(|field| test(field)).map(|field| field.name.clone());
            name.is_some()
        });
        name
    }

    /// Whether `test` holds for each list, reference and float in what is sent of a row. It may be
    /// given other numbers too.
    fn all_held(&self, node: &Node, row: Row<'_>, test: &mut impl FnMut(Held<'_>) -> bool) -> bool {
        match &node.kind {
            Kind::Number(cell) => test(Held::Number(*cell, cell.get(row))),
            Kind::Struct { fields, .. } => {
                fields.iter().all(|field| !field.is_sent() || self.all_held(&field.node, row, test))
            }
            Kind::Enum { tag, variants, .. } => variants
                .get(tag.get(row) as usize)
                .is_none_or(|variant| self.all_held(&variant.node, row, test)),
            Kind::List(list) => {
                let rows = &row.lists[node.at.lists];
                if !test(Held::List(*list, rows)) {
                    return false;
                }
                let item = self.layout(list.item);
                // This spares a long string or a list of integers a visit to each element.
                if let Kind::Number(cell) = item.kind
                    && !matches!(cell.number, Number::Ref | Number::Float(_))
                {
                    return true;
                }
                rows.iter(item.stride()).all(|row| self.all_held(item, row, test))
            }
        }
    }

    /// Calls `found` with each reference that is not null.
    pub(crate) fn each_ref(&self, node: &Node, row: Row<'_>, found: &mut impl FnMut(ActorId)) {
        self.all_held(node, row, &mut |held| {
            if let Held::Number(cell, id) = held
                && cell.number == Number::Ref
                && id != 0
            {
                found(ActorId(id));
            }
            true
        });
    }

    /// Whether `test` holds for any reference that is not null.
    pub(crate) fn any_ref(
        &self,
        node: &Node,
        row: Row<'_>,
        test: impl Fn(ActorId) -> bool,
    ) -> bool {
        let mut is_found = false;
        self.each_ref(node, row, &mut |id| is_found |= test(id));
        is_found
    }

    /// Replaces each reference in what is sent of a row.
    pub(crate) fn replace_refs(
        &self,
        node: &Node,
        row: &mut RowMut<'_>,
        replace: &impl Fn(ActorId) -> ActorId,
    ) {
        match &node.kind {
            Kind::Number(cell) if cell.number == Number::Ref => {
                let id = replace(ActorId(cell.get(row.as_row())));
                cell.set(row, id.0);
            }
            Kind::Number(_) => {}
            Kind::Struct { fields, .. } => {
                for field in fields.iter().filter(|field| field.is_sent()) {
                    self.replace_refs(&field.node, row, replace);
                }
            }
            Kind::Enum { tag, variants, .. } => {
                if let Some(variant) = variants.get(tag.get(row.as_row()) as usize) {
                    self.replace_refs(&variant.node, row, replace);
                }
            }
            Kind::List(list) => {
                let item = self.layout(list.item);
                if matches!(item.kind, Kind::Number(cell) if cell.number != Number::Ref) {
                    return;
                }
                let rows = &mut row.lists[node.at.lists];
                for position in 0..rows.len {
                    self.replace_refs(item, &mut rows.row_mut(position, item.stride()), replace);
                }
            }
        }
    }

    /// Whether no float in a row is NaN or infinite.
    pub(crate) fn all_finite(&self, node: &Node, row: Row<'_>) -> bool {
        self.all_held(node, row, &mut |held| match held {
            Held::Number(Cell { number: Number::Float(floats), width: 4, .. }, cell) => {
                unpack_f32(cell as u32, floats).is_finite()
            }
            Held::Number(Cell { number: Number::Float(floats), .. }, cell) => {
                unpack_f64(cell, floats).is_finite()
            }
            Held::List(List { form: Form::Serde(hooks), .. }, rows) => {
                (hooks.check)(&rows.bytes) != Some(false)
            }
            _ => true,
        })
    }

    /// Whether a receiver could decode every `Serde` value in a row.
    pub(crate) fn serde_decodes(&self, node: &Node, row: Row<'_>) -> bool {
        self.all_held(node, row, &mut |held| match held {
            Held::List(List { form: Form::Serde(hooks), .. }, rows) => {
                (hooks.check)(&rows.bytes).is_some()
            }
            _ => true,
        })
    }

    /// Whether the type has a `Serde` value anywhere in it.
    pub(crate) fn has_serde(&self, node: &Node) -> bool {
        self.any_node(node, &mut |node| {
            matches!(node.kind, Kind::List(List { form: Form::Serde(_), .. }))
        })
    }
}
