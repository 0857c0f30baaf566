//! A row as one line of JSON. Equal values give equal text.

use serde::Serialize;

use super::number::{write_cell, write_f32, write_wide};
use super::{MAX_DEPTH, Unknown, WITHHELD, foreign, is_nullable, order, text_entry};
use crate::row::quantise::unpack_rotation;
use crate::row::{Mode, Row, Rows};
use crate::schema::{Cell, Field, Form, Kind, List, Node, Number, Schema, Style};

/// Appends a finite number, a `bool` or text.
#[inline]
pub(crate) fn write_plain(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("scalars serialise, and a `Vec` takes any bytes");
}

pub(crate) struct Writer<'a> {
    schema: &'a Schema,
    out: &'a mut Vec<u8>,
    mode: Mode,
    filter: Option<&'a dyn Fn(&Field) -> bool>,
    depth: usize,
    problem: Option<&'static str>,
}

impl<'a> Writer<'a> {
    /// Appends rows that were stored in `mode`.
    pub(crate) fn new(schema: &'a Schema, mode: Mode, out: &'a mut Vec<u8>) -> Self {
        Self { schema, out, mode, filter: None, depth: 0, problem: None }
    }

    /// Leaves out the struct fields, at any depth, for which `filter` is false.
    pub(crate) fn filter(self, filter: &'a dyn Fn(&Field) -> bool) -> Self {
        Self { filter: Some(filter), ..self }
    }

    /// Writes `node` of a whole row. An error says why the text could not be read back.
    pub(crate) fn write(
        mut self,
        node: &Node,
        row: Row<'_>,
        unknown: Option<&Unknown>,
    ) -> Result<(), &'static str> {
        self.value(node, row, unknown);
        self.problem.map_or(Ok(()), Err)
    }

    #[inline]
    fn put(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn separate(&mut self, first: &mut bool) {
        if !std::mem::take(first) {
            self.put(", ");
        }
    }

    /// Names in the schema are Rust identifiers, which need no escapes.
    #[inline]
    fn name(&mut self, name: &str, after: &str) {
        self.put("\"");
        self.put(name);
        self.put(after);
    }

    #[inline]
    fn shows(&self, field: &Field) -> bool {
        (self.mode.saving || field.is_sent()) && self.filter.is_none_or(|filter| filter(field))
    }

    #[inline]
    fn value(&mut self, node: &Node, row: Row<'_>, unknown: Option<&Unknown>) {
        if let Kind::Number(cell) = node.kind {
            return write_cell(self.out, cell, cell.get(row), self.mode.saving);
        }
        self.depth += 1;
        match &node.kind {
            _ if self.depth > MAX_DEPTH => {
                self.problem = Some("its values nest too deeply; flatten them");
                self.put("null");
            }
            Kind::Struct { style, fields } => self.structure(*style, fields, row, unknown),
            Kind::Enum { tag, optional, variants } => {
                self.variant(*tag, *optional, variants, row, unknown);
            }
            Kind::List(list) => self.list(*list, &row.lists[node.at.lists], unknown),
            Kind::Number(_) => {}
        }
        self.depth -= 1;
    }

    fn structure(
        &mut self,
        style: Style,
        fields: &[Field],
        row: Row<'_>,
        unknown: Option<&Unknown>,
    ) {
        let word = |index: usize, width| row.get(fields[index].node.at.bytes, width);
        match style {
            Style::Named => self.named(fields, row, unknown),
            Style::Tuple if fields.iter().all(Field::is_internal) => self.named(&[], row, unknown),
            Style::Newtype => self.unnamed(&fields[0], row, unknown),
            Style::Tuple | Style::Array => {
                let mut first = true;
                self.put("[");
                for (index, field) in fields.iter().enumerate() {
                    self.separate(&mut first);
                    self.unnamed(field, row, unknown.and_then(|unknown| unknown.at(index)));
                }
                self.put("]");
            }
            Style::Wide => {
                let signed = matches!(
                    fields[1].node.kind,
                    Kind::Number(Cell { number: Number::Signed, .. })
                );
                write_wide(self.out, u128::from(word(1, 8)) << 64 | u128::from(word(0, 8)), signed);
            }
            Style::Rotation(bits) => {
                let cells = [0, 1, 2, 3].map(|index| word(index, 4) as u32);
                let exact = cells.map(f32::from_bits);
                let xyzw = if self.mode.saving { exact } else { unpack_rotation(cells, bits) };
                for (before, part) in ["[", ", ", ", ", ", "].into_iter().zip(xyzw) {
                    self.put(before);
                    write_f32(self.out, part);
                }
                self.put("]");
            }
        }
    }

    #[inline]
    fn unnamed(&mut self, field: &Field, row: Row<'_>, unknown: Option<&Unknown>) {
        if self.shows(field) { self.value(&field.node, row, unknown) } else { self.put(WITHHELD) }
    }

    fn named(&mut self, fields: &[Field], row: Row<'_>, unknown: Option<&Unknown>) {
        let mut first = true;
        self.put("{");
        for (index, field) in fields.iter().enumerate() {
            if !field.is_internal() && self.shows(field) {
                self.separate(&mut first);
                self.name(field.name, "\": ");
                self.value(&field.node, row, unknown.and_then(|unknown| unknown.at(index)));
            }
        }
        for (name, value) in unknown.iter().flat_map(|unknown| &unknown.fields) {
            self.separate(&mut first);
            write_plain(self.out, name);
            self.put(": ");
            self.put(value);
        }
        self.put("}");
    }

    fn variant(
        &mut self,
        tag: Cell,
        optional: bool,
        variants: &[Field],
        row: Row<'_>,
        unknown: Option<&Unknown>,
    ) {
        let index = tag.get(row) as usize;
        let Some(Field { name, node, .. }) = variants.get(index).filter(|_| !optional || index > 0)
        else {
            return self.put("null");
        };
        if optional {
            let brackets = if is_nullable(self.schema, node) { ["[", "]"] } else { ["", ""] };
            self.put(brackets[0]);
            self.value(node, row, unknown);
            return self.put(brackets[1]);
        }
        let unknown = unknown.and_then(|unknown| unknown.at(index));
        if node.children().is_empty() && unknown.is_none() {
            return self.name(name, "\"");
        }
        self.put("{");
        self.name(name, "\": ");
        self.value(node, row, unknown);
        self.put("}");
    }

    fn text(&mut self, rows: &Rows) {
        write_plain(self.out, &String::from_utf8_lossy(&rows.bytes));
    }

    fn list(&mut self, list: List, rows: &Rows, unknown: Option<&Unknown>) {
        let (schema, item) = (self.schema, self.schema.layout(list.item));
        match list.form {
            Form::Text => self.text(rows),
            Form::Serde(hooks) => {
                if !foreign::write(self.out, hooks, &rows.bytes) {
                    self.problem = Some(
                        "a `Serde` value in it does not survive bincode; avoid serde's `flatten`, `tag`, `untagged` and `skip_serializing_if`",
                    );
                }
            }
            Form::Boxed => match rows.iter(item.stride()).next() {
                Some(row) => self.value(item, row, unknown),
                None => self.put("null"),
            },
            Form::Sequence | Form::Array(_) => self.items(list, rows, 0..rows.len, unknown),
            Form::Set | Form::Map(_) => {
                let (key, row) = (identifying(item, list.form), |at| rows.row(at, item.stride()));
                let mut order: Vec<usize> = (0..rows.len).collect();
                order.sort_by(|a, b| order::natural(schema, key, row(*a), row(*b)));
                self.items(list, rows, order.into_iter(), unknown);
            }
        }
    }

    fn items(
        &mut self,
        list: List,
        rows: &Rows,
        order: impl Iterator<Item = usize>,
        unknown: Option<&Unknown>,
    ) {
        let item = self.schema.layout(list.item);
        let shares = unknown.map(|unknown| {
            let identities = rows.iter(item.stride()).map(|row| identity(self.schema, list, row));
            unknown.share_out(&identities.collect::<Vec<_>>(), list.form.key(item.size).is_some())
        });
        let (entry, mut first) = (text_entry(item, list.form), true);
        self.put(if entry.is_some() { "{" } else { "[" });
        for index in order {
            let row = rows.row(index, item.stride());
            let unknown = shares.as_ref().and_then(|shares| shares[index]);
            self.separate(&mut first);
            if let Some((key, value)) = entry {
                self.text(&row.lists[key.at.lists]);
                self.put(": ");
                self.value(value, row, unknown);
            } else {
                self.value(item, row, unknown);
            }
        }
        self.put(if entry.is_some() { "}" } else { "]" });
    }
}

/// The key of a map's entry, or all of any other element.
fn identifying(item: &Node, form: Form) -> &Node {
    if let Form::Map(_) = form { &item.children()[0].node } else { item }
}

/// The text by which an element of a saved collection is known.
pub(super) fn identity(schema: &Schema, list: List, row: Row<'_>) -> Vec<u8> {
    let (mut text, item) = (Vec::new(), schema.layout(list.item));
    Writer::new(schema, Mode::SAVE, &mut text).value(identifying(item, list.form), row, None);
    text
}
