//! A row as one line of JSON. Equal values give equal text.

use serde::Serialize;

use super::forms::{TextEntry, WITHHELD, is_nullable, is_signed_wide, is_unit};
use super::number::{write_cell, write_f32, write_wide};
use super::quoting::write_text;
use super::{MAX_DEPTH, Quoting, Unknown, order};
use crate::row::quantise::unpack_rotation;
use crate::row::{Mode, Row, Rows};
use crate::schema::{Field, Form, Kind, List, Node, Schema, SerdeHooks, Style};

/// Appends a finite number, a `bool` or text.
#[inline]
pub(crate) fn write_plain(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("scalars serialise, and a `Vec` takes any bytes");
}

/// Appends `, "key": ` for one of onrep's own keys, which need no escapes.
#[inline]
pub(crate) fn write_key(out: &mut Vec<u8>, key: &'static str) {
    out.extend_from_slice(b", \"");
    out.extend_from_slice(key.as_bytes());
    out.extend_from_slice(b"\": ");
}

pub(crate) struct Writer<'a> {
    schema: &'a Schema,
    out: &'a mut Vec<u8>,
    mode: Mode,
    quoting: Quoting,
    filter: Option<&'a dyn Fn(&Field) -> bool>,
    is_serde_opaque: bool,
    depth: usize,
    /// Why the text could not be read back. Writing goes on regardless, which keeps `Result`s off
    /// the path of every value.
    problem: Option<&'static str>,
}

impl<'a> Writer<'a> {
    /// Appends rows that were stored in `mode`.
    pub(crate) fn new(
        schema: &'a Schema,
        mode: Mode,
        quoting: Quoting,
        out: &'a mut Vec<u8>,
    ) -> Self {
        Self {
            schema,
            out,
            mode,
            quoting,
            filter: None,
            is_serde_opaque: false,
            depth: 0,
            problem: None,
        }
    }

    /// Leaves out the struct fields, at any depth, for which `filter` is false.
    pub(crate) fn filter(self, filter: &'a dyn Fn(&Field) -> bool) -> Self {
        Self { filter: Some(filter), ..self }
    }

    /// Writes each `Serde` value as its bytes, which a reader needs no code for.
    pub(crate) fn opaque_serde(self) -> Self {
        Self { is_serde_opaque: true, ..self }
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

    /// Writes a comma, unless this is the first member of its list or object.
    #[inline]
    fn separate(&mut self, is_first: &mut bool) {
        if !*is_first {
            self.put(", ");
        }
        *is_first = false;
    }

    /// Names in the schema are Rust identifiers, which need no escapes.
    #[inline]
    fn key(&mut self, name: &str) {
        self.put("\"");
        self.put(name);
        self.put("\": ");
    }

    #[inline]
    fn shows(&self, field: &Field) -> bool {
        (self.mode.saving || field.is_sent()) && self.filter.is_none_or(|filter| filter(field))
    }

    #[inline]
    fn value(&mut self, node: &Node, row: Row<'_>, unknown: Option<&Unknown>) {
        if let Kind::Number(cell) = node.kind {
            return write_cell(self.out, cell, cell.get(row), self.mode.saving, self.quoting);
        }
        if self.depth == MAX_DEPTH {
            self.problem = Some("its values nest too deeply; flatten them");
            return self.put("null");
        }
        self.depth += 1;
        match &node.kind {
            Kind::Struct { style, fields } => self.structure(*style, fields, row, unknown),
            Kind::Enum { tag, optional, variants } => {
                let index = tag.get(row) as usize;
                match variants.get(index) {
                    Some(variant) if !optional => {
                        self.variant(variant, row, Unknown::inside(unknown, index));
                    }
                    Some(some) if index > 0 => self.some(&some.node, row, unknown),
                    _ => self.put("null"),
                }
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
        match style {
            Style::Named => self.named(fields, row, unknown),
            Style::Tuple if is_unit(fields) => self.named(&[], row, unknown),
            Style::Newtype => self.unnamed(&fields[0], row, unknown),
            Style::Tuple | Style::Array => self.tuple(fields, row, unknown),
            Style::Wide => {
                let half = |index: usize| u128::from(row.get(fields[index].node.at.bytes, 8));
                write_wide(self.out, half(1) << 64 | half(0), is_signed_wide(fields), self.quoting);
            }
            Style::Rotation(bits) => self.rotation(bits, fields, row),
        }
    }

    fn rotation(&mut self, bits: u8, fields: &[Field], row: Row<'_>) {
        let cells = [0, 1, 2, 3].map(|index| row.get(fields[index].node.at.bytes, 4) as u32);
        let xyzw =
            if self.mode.saving { cells.map(f32::from_bits) } else { unpack_rotation(cells, bits) };
        let mut is_first = true;
        self.put("[");
        for component in xyzw {
            self.separate(&mut is_first);
            write_f32(self.out, component, self.quoting);
        }
        self.put("]");
    }

    fn tuple(&mut self, fields: &[Field], row: Row<'_>, unknown: Option<&Unknown>) {
        let mut is_first = true;
        self.put("[");
        for (index, field) in fields.iter().enumerate() {
            self.separate(&mut is_first);
            self.unnamed(field, row, Unknown::inside(unknown, index));
        }
        self.put("]");
    }

    /// A field with no name cannot be left out, since those after it would move up.
    #[inline]
    fn unnamed(&mut self, field: &Field, row: Row<'_>, unknown: Option<&Unknown>) {
        if self.shows(field) { self.value(&field.node, row, unknown) } else { self.put(WITHHELD) }
    }

    fn named(&mut self, fields: &[Field], row: Row<'_>, unknown: Option<&Unknown>) {
        let mut is_first = true;
        self.put("{");
        for (index, field) in fields.iter().enumerate() {
            if !field.is_internal() && self.shows(field) {
                self.separate(&mut is_first);
                self.key(&field.name);
                self.value(&field.node, row, Unknown::inside(unknown, index));
            }
        }
        if let Some(unknown) = unknown {
            for (name, value) in &unknown.fields {
                self.separate(&mut is_first);
                write_plain(self.out, name);
                self.put(": ");
                self.put(value);
            }
        }
        self.put("}");
    }

    fn some(&mut self, node: &Node, row: Row<'_>, unknown: Option<&Unknown>) {
        if !is_nullable(self.schema, node) {
            return self.value(node, row, unknown);
        }
        self.put("[");
        self.value(node, row, unknown);
        self.put("]");
    }

    fn variant(&mut self, variant: &Field, row: Row<'_>, unknown: Option<&Unknown>) {
        if variant.node.children().is_empty() && unknown.is_none() {
            return write_plain(self.out, &variant.name);
        }
        self.put("{");
        self.key(&variant.name);
        self.value(&variant.node, row, unknown);
        self.put("}");
    }

    fn text(&mut self, rows: &Rows) {
        let text = String::from_utf8_lossy(&rows.bytes);
        match self.quoting {
            Quoting::Lossless => write_text(self.out, &text),
            Quoting::None | Quoting::Integers => write_plain(self.out, &text),
        }
    }

    fn list(&mut self, list: List, rows: &Rows, unknown: Option<&Unknown>) {
        let item = self.schema.layout(list.item);
        match list.form {
            Form::Text => self.text(rows),
            Form::Serde(hooks) => {
                let hooks = if self.is_serde_opaque { SerdeHooks::OPAQUE } else { hooks };
                if let Err(problem) =
                    super::serde::write(self.out, hooks, &rows.bytes, self.quoting)
                {
                    self.problem = Some(problem);
                }
            }
            Form::Boxed => match rows.iter(item.stride()).next() {
                Some(row) => self.value(item, row, unknown),
                None => self.put("null"),
            },
            Form::Sequence | Form::Array(_) => self.collection(list, rows, 0..rows.len, unknown),
            Form::Set | Form::Map(_) => {
                let key = identifying(item, list.form);
                let row = |index: usize| rows.row(index, item.stride());
                let mut order: Vec<usize> = (0..rows.len).collect();
                order.sort_by(|a, b| order::natural(self.schema, key, row(*a), row(*b)));
                self.collection(list, rows, order.into_iter(), unknown);
            }
        }
    }

    /// Writes the elements whose indices `order` gives.
    fn collection(
        &mut self,
        list: List,
        rows: &Rows,
        order: impl Iterator<Item = usize>,
        unknown: Option<&Unknown>,
    ) {
        let item = self.schema.layout(list.item);
        let unknown_by_index = unknown.map(|unknown| {
            let identities: Vec<_> =
                rows.iter(item.stride()).map(|row| identity(self.schema, list, row)).collect();
            unknown.match_elements(&identities, list.form.key(item.size).is_some())
        });
        let text_entry = TextEntry::of(item, list.form);
        let mut is_first = true;
        self.put(if text_entry.is_some() { "{" } else { "[" });
        for index in order {
            let row = rows.row(index, item.stride());
            let unknown = unknown_by_index.as_ref().and_then(|by_index| by_index[index]);
            self.separate(&mut is_first);
            if let Some(TextEntry { key, value }) = text_entry {
                write_plain(self.out, &String::from_utf8_lossy(&row.lists[key.at.lists].bytes));
                self.put(": ");
                self.value(value, row, unknown);
            } else {
                self.value(item, row, unknown);
            }
        }
        self.put(if text_entry.is_some() { "}" } else { "]" });
    }
}

/// The key of a map's entry, or all of any other element.
fn identifying(item: &Node, form: Form) -> &Node {
    if let Form::Map(_) = form { &item.children()[0].node } else { item }
}

/// The text by which an element of a saved collection is known.
pub(super) fn identity(schema: &Schema, list: List, row: Row<'_>) -> Vec<u8> {
    let item = schema.layout(list.item);
    let mut text = Vec::new();
    Writer::new(schema, Mode::SAVE, Quoting::None, &mut text).value(
        identifying(item, list.form),
        row,
        None,
    );
    text
}
