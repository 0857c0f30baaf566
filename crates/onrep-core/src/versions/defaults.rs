//! The value of a field that the sender lacks. As in a save, it comes from the outermost `Default`
//! around the field, or else from the field's own type.
//!
//! A value here is a row of its node's size, as the wire has it.

use crate::json::{Cursor, Quoting, Reader};
use crate::row::{Mode, Row, RowMut, Rows, Size};
use crate::schema::{Field, Form, Kind, List, Node, Schema};

/// A type that holds a box of itself has no finite value, which this depth finds out.
const MAX_DEPTH: usize = 64;

/// What counts as a default.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// Only zero, empty and `None`, which an exported schema need not spell out.
    Implicit,
    /// Those, and what the game has declared.
    Declared,
    /// Also an enum's first variant. An older build can no longer be given a `Default`.
    Any,
}

#[derive(Clone, Copy)]
pub(super) struct Defaults<'a> {
    pub(super) schema: &'a Schema,
    pub(super) source: Source,
}

/// A whole row that has `value` as its `node`, for code that goes by the node's offsets.
pub(super) fn placed(node: &Node, value: Option<Row<'_>>) -> Rows {
    let mut row = Rows::single(node.at.plus(node.size));
    if let Some(value) = value {
        row.all_mut().part(node.at, node.size).copy_from(value);
    }
    row
}

impl Defaults<'_> {
    /// `holders` are the structs around the field, outermost first.
    pub(super) fn of_field(self, holders: &[&Node], field: &Field) -> Option<Rows> {
        let node = &field.node;
        let mut row = placed(holders.first().copied().unwrap_or(node), None);
        let is_held = holders.iter().any(|holder| self.store_declared(holder, &mut row.all_mut()));
        if !is_held {
            self.store_field(field, &mut row.all_mut(), 0)?;
        }
        Some(Rows::copy_of(node.of(row.all())))
    }

    pub(super) fn of_node(self, node: &Node) -> Option<Rows> {
        let mut row = placed(node, None);
        self.store(node, &mut row.all_mut(), 0)?;
        Some(Rows::copy_of(node.of(row.all())))
    }

    /// Stores the `Default` of a node's type. False if it has none.
    fn store_declared(self, node: &Node, row: &mut RowMut<'_>) -> bool {
        let Some(store) = node.default.filter(|_| self.source != Source::Implicit) else {
            return false;
        };
        store(row.part(node.at, node.size));
        self.schema.quantise(node, row);
        true
    }

    fn store_field(self, field: &Field, row: &mut RowMut<'_>, depth: usize) -> Option<()> {
        let Some(json) = field.exported_default.as_deref() else {
            return self.store(&field.node, row, depth);
        };
        let mut reader = Reader::new(self.schema, Mode::WIRE, Quoting::None)
            .strict(self.schema.limits.actor_bytes);
        reader.read(&mut Cursor::new(json), &field.node, row.reborrow()).ok().map(drop)
    }

    fn store(self, node: &Node, row: &mut RowMut<'_>, depth: usize) -> Option<()> {
        if self.store_declared(node, row) {
            return Some(());
        }
        match &node.kind {
            Kind::Number(_) | Kind::Enum { optional: true, .. } => Some(()),
            Kind::Struct { fields, .. } => {
                let mut sent = fields.iter().filter(|field| field.is_sent());
                sent.try_for_each(|field| self.store_field(field, row, depth))
            }
            Kind::Enum { variants, .. } if self.source == Source::Any => {
                self.store(&variants[0].node, row, depth)
            }
            Kind::Enum { .. } | Kind::List(List { form: Form::Serde(_), .. }) => None,
            Kind::List(list) => self.store_list(*list, &mut row.lists[node.at.lists], depth),
        }
    }

    fn store_list(self, list: List, rows: &mut Rows, depth: usize) -> Option<()> {
        let Some(len) = list.form.fixed_len() else { return Some(()) };
        let item = self.schema.layout(list.item);
        let size: Size = item.stride();
        let mut element = Rows::single(size);
        (depth < MAX_DEPTH).then(|| self.store(item, &mut element.all_mut(), depth + 1))??;
        if element.weight().saturating_mul(len) > self.schema.limits.actor_bytes {
            return None;
        }
        (0..len).for_each(|_| rows.push(element.all(), 1));
        Some(())
    }
}
