//! JSON into a row, with no tree between. Keys may come in any order.
//!
//! The row starts as the defaults, and a field that the text lacks is left as it is. A part that
//! the defaults do not cover, such as a new element, is *blank*, and takes its own type's default.

use super::write::identity;
use super::{
    Cursor, Fault, MAX_DEPTH, Parsed, Unknown, WITHHELD, foreign, is_nullable, text_entry,
};
use crate::row::quantise::pack_rotation;
use crate::row::{Mode, RowMut, Rows, Size};
use crate::schema::{Cell, Field, Form, Kind, List, Node, Number, Schema, Style};

/// The fields of a value that its type lacks.
type Found = Parsed<Option<Box<Unknown>>>;

pub(crate) struct Reader<'a> {
    schema: &'a Schema,
    mode: Mode,
    depth: usize,
    /// For a peer's text, the bytes that collections may still take.
    budget: Option<usize>,
    /// For each field of each open struct, whether it has been read.
    seen: Vec<bool>,
    /// The references that the last `read` met, but for null ones.
    pub(crate) refs: Vec<u64>,
}

fn is_named(field: &Field, name: &str) -> bool {
    (field.name == name || field.aliases.contains(&name)) && !field.is_internal()
}

impl<'a> Reader<'a> {
    /// Reads rows that are to be loaded in `mode`.
    pub(crate) fn new(schema: &'a Schema, mode: Mode) -> Self {
        Self { schema, mode, depth: 0, budget: None, seen: Vec::new(), refs: Vec::new() }
    }

    /// For text from a peer: refuses unknown fields, and collections of more than `bytes` in all.
    pub(crate) fn strict(self, bytes: usize) -> Self {
        Self { budget: Some(bytes), ..self }
    }

    #[inline]
    fn spend(&mut self, cursor: &mut Cursor<'_>, bytes: usize) -> Parsed<()> {
        if let Some(budget) = &mut self.budget {
            let over = || Fault::new(cursor.offset(), "this is past `Limits::actor_bytes`");
            *budget = budget.checked_sub(bytes).ok_or_else(over)?;
        }
        Ok(())
    }

    /// Lays the next value over `node` of a whole row, which holds the defaults.
    pub(crate) fn read(
        &mut self,
        cursor: &mut Cursor<'_>,
        node: &Node,
        mut row: RowMut<'_>,
    ) -> Found {
        self.depth = 0;
        self.seen.clear();
        self.refs.clear();
        self.value(cursor, node, &mut row, false)
    }

    #[inline]
    fn value(
        &mut self,
        cursor: &mut Cursor<'_>,
        node: &Node,
        row: &mut RowMut<'_>,
        blank: bool,
    ) -> Found {
        let Kind::Number(cell) = node.kind else { return self.compound(cursor, node, row, blank) };
        let value = cursor.cell(cell, self.mode.saving)?;
        if cell.number == Number::Ref && value != 0 {
            self.refs.push(value);
        }
        cell.set(row, value);
        Ok(None)
    }

    fn compound(
        &mut self,
        cursor: &mut Cursor<'_>,
        node: &Node,
        row: &mut RowMut<'_>,
        blank: bool,
    ) -> Found {
        self.depth += 1;
        let found = match &node.kind {
            _ if self.depth > MAX_DEPTH => Err(cursor.too_deep()),
            Kind::Struct { style, .. } => {
                let blank = blank && !self.store_default(node, row);
                self.structure(cursor, *style, node, row, blank)
            }
            Kind::Enum { tag, optional: true, .. } => self.option(cursor, node, *tag, row, blank),
            Kind::Enum { tag, .. } => self.variant(cursor, node, *tag, row, blank),
            Kind::List(list) => self.list(cursor, *list, &mut row.lists[node.at.lists]),
            Kind::Number(_) => Ok(None),
        };
        self.depth -= 1;
        found
    }

    fn store_default(&self, node: &Node, row: &mut RowMut<'_>) -> bool {
        let default = node.default.filter(|_| self.mode.saving);
        default.map(|store| store(row.part(node.at, node.size))).is_some()
    }

    /// Gives a blank value its type's default, or else zero or empty. False if it has none.
    fn fill(&self, node: &Node, row: &mut RowMut<'_>, depth: usize) -> bool {
        if !self.mode.saving || self.store_default(node, row) {
            return true;
        }
        match &node.kind {
            Kind::Number(_) => true,
            Kind::Struct { style: Style::Rotation(_), fields } => {
                row.set(fields[3].node.at.bytes, 4, 1_f32.to_bits().into());
                true
            }
            Kind::Struct { fields, .. } => fields.iter().all(|it| self.fill(&it.node, row, depth)),
            Kind::Enum { optional, .. } => *optional,
            Kind::List(List { form: Form::Serde(_), .. }) => false,
            Kind::List(list) => {
                let (item, rows) = (self.schema.layout(list.item), &mut row.lists[node.at.lists]);
                rows.resize(list.form.fixed_len().unwrap_or(0), item.stride());
                let mut fill =
                    |at| self.fill(item, &mut rows.row_mut(at, item.stride()), depth + 1);
                depth < MAX_DEPTH && (0..list.form.fixed_len().unwrap_or(0)).all(&mut fill)
            }
        }
    }

    fn fill_missing(&self, field: &Field, row: &mut RowMut<'_>, at: usize) -> Parsed<()> {
        if self.fill(&field.node, row, 0) {
            return Ok(());
        }
        let name = if field.name.is_empty() { "a field" } else { &format!("`{}`", field.name) };
        let cure = "add it, or implement `Default` for its type or the struct that holds it";
        Err(Fault::new(at, format!("{name} is missing and has no default; {cure}")))
    }

    fn structure(
        &mut self,
        cursor: &mut Cursor<'_>,
        style: Style,
        node: &Node,
        row: &mut RowMut<'_>,
        blank: bool,
    ) -> Found {
        let fields = node.children();
        match style {
            Style::Named => self.named(cursor, fields, row, blank),
            Style::Tuple if fields.iter().all(Field::is_internal) => {
                self.named(cursor, fields, row, blank)
            }
            Style::Newtype => self.unnamed(cursor, &fields[0], row, blank),
            Style::Tuple | Style::Array => self.tuple(cursor, style, node, row, blank),
            Style::Wide => {
                let signed = matches!(
                    fields[1].node.kind,
                    Kind::Number(Cell { number: Number::Signed, .. })
                );
                let value = cursor.wide(signed)?;
                row.part(node.at, node.size).bytes.copy_from_slice(&value.to_le_bytes());
                Ok(None)
            }
            Style::Rotation(bits) => {
                let (at, mut xyzw) = (cursor.offset(), [0.0; 4]);
                let len = cursor.list(|cursor, at| cursor.f32().map(|part| xyzw[at % 4] = part))?;
                check_len(at, 4, len)?;
                let exact = xyzw.map(f32::to_bits);
                let cells = if self.mode.saving { exact } else { pack_rotation(xyzw, bits) };
                for (field, cell) in fields.iter().zip(cells) {
                    row.set(field.node.at.bytes, 4, cell.into());
                }
                Ok(None)
            }
        }
    }

    #[inline]
    fn unnamed(
        &mut self,
        cursor: &mut Cursor<'_>,
        field: &Field,
        row: &mut RowMut<'_>,
        blank: bool,
    ) -> Found {
        if !self.mode.saving && cursor.eat(WITHHELD) {
            return Ok(None);
        }
        self.value(cursor, &field.node, row, blank)
    }

    fn tuple(
        &mut self,
        cursor: &mut Cursor<'_>,
        style: Style,
        node: &Node,
        row: &mut RowMut<'_>,
        blank: bool,
    ) -> Found {
        let (at, fields, mut unknown) = (cursor.offset(), node.children(), None);
        let len = cursor.list(|cursor, index| {
            let Some(field) = fields.get(index) else { return cursor.skip().map(drop) };
            Unknown::nest(&mut unknown, index, "", self.unnamed(cursor, field, row, blank)?);
            Ok(())
        })?;
        check_len(
            at,
            fields.len(),
            if style == Style::Tuple { len.max(fields.len()) } else { len },
        )?;
        for field in fields[len..].iter().filter(|_| blank) {
            self.fill_missing(field, row, at)?;
        }
        Ok(unknown)
    }

    fn named(
        &mut self,
        cursor: &mut Cursor<'_>,
        fields: &[Field],
        row: &mut RowMut<'_>,
        blank: bool,
    ) -> Found {
        let (at, base, mut next) = (cursor.offset(), self.seen.len(), 0);
        let mut unknown: Option<Box<Unknown>> = None;
        self.seen.resize(base + fields.len(), false);
        cursor.object(|cursor, name| {
            let at = cursor.offset();
            let twice =
                || Fault::new(at, "this field is given twice, perhaps under an alias; remove one");
            let expected = fields.get(next).is_some_and(|field| is_named(field, name));
            let index = expected.then_some(next);
            let Some(index) = index.or_else(|| fields.iter().position(|it| is_named(it, name)))
            else {
                if self.budget.is_some() {
                    return Err(Fault::new(at, "the type has no such field"));
                }
                let kept = &mut unknown.get_or_insert_default().fields;
                return kept
                    .insert(name.into(), cursor.canonical()?)
                    .map_or(Ok(()), |_| Err(twice()));
            };
            if std::mem::replace(&mut self.seen[base + index], true) {
                return Err(twice());
            }
            let inner = self.value(cursor, &fields[index].node, row, blank)?;
            Unknown::nest(&mut unknown, index, fields[index].name, inner);
            next = index + 1;
            Ok(())
        })?;
        for (field, _) in fields.iter().zip(&self.seen[base..]).filter(|(_, seen)| blank && !**seen)
        {
            self.fill_missing(field, row, at)?;
        }
        self.seen.truncate(base);
        Ok(unknown)
    }

    fn option(
        &mut self,
        cursor: &mut Cursor<'_>,
        node: &Node,
        tag: Cell,
        row: &mut RowMut<'_>,
        blank: bool,
    ) -> Found {
        if cursor.eat("null") {
            choose(node, tag, row, 0);
            return Ok(None);
        }
        let (blank, some) = (choose(node, tag, row, 1) || blank, &node.children()[1].node);
        if !is_nullable(self.schema, some) {
            return self.value(cursor, some, row, blank);
        }
        cursor.expect(b'[', "`null`, or one value in `[ ]`")?;
        let found = self.value(cursor, some, row, blank)?;
        cursor.expect(b']', "`]`").map(|()| found)
    }

    fn variant(
        &mut self,
        cursor: &mut Cursor<'_>,
        node: &Node,
        tag: Cell,
        row: &mut RowMut<'_>,
        blank: bool,
    ) -> Found {
        let (has_fields, variants) = (cursor.eat("{"), node.children());
        let at = cursor.offset();
        if cursor.peek() != b'"' {
            return Err(cursor.expected("the name of a variant in double quotes"));
        }
        let name = cursor.string()?;
        let index = variants.iter().position(|variant| is_named(variant, &name));
        let index = index.ok_or_else(|| no_variant(at, &name, variants))?;
        let (blank, variant) = (choose(node, tag, row, index) || blank, &variants[index]);
        if !has_fields {
            let mut missing = variant.node.children().iter().filter(|_| blank);
            return missing.try_for_each(|field| self.fill_missing(field, row, at)).map(|()| None);
        }
        cursor.expect(b':', "`:`")?;
        let (inner, mut unknown) = (self.value(cursor, &variant.node, row, blank), None);
        Unknown::nest(&mut unknown, index, variant.name, inner.map_err(|it| it.in_field(&name))?);
        cursor.expect(b'}', "`}` after the one variant").map(|()| unknown)
    }

    fn list(&mut self, cursor: &mut Cursor<'_>, list: List, rows: &mut Rows) -> Found {
        rows.clear();
        match list.form {
            Form::Text => rows.set_bytes(cursor.string()?.as_bytes()),
            Form::Serde(hooks) => rows.set_bytes(&foreign::read(cursor, hooks)?),
            Form::Boxed => {
                let item = self.schema.layout(list.item);
                self.spend(cursor, item.stride().weight())?;
                return self.value(cursor, item, &mut rows.ensure_row(0, item.stride()), true);
            }
            _ => return self.items(cursor, list, rows),
        }
        self.spend(cursor, rows.len).map(|()| None)
    }

    fn items(&mut self, cursor: &mut Cursor<'_>, list: List, rows: &mut Rows) -> Found {
        let (at, item, mut unknown) = (cursor.offset(), self.schema.layout(list.item), None);
        let size = item.stride();
        if let Some((key, value)) = text_entry(item, list.form) {
            cursor.object(|cursor, name| {
                self.spend(cursor, size.weight() + name.len())?;
                let index = rows.len;
                let mut row = rows.ensure_row(index, size);
                row.lists[key.at.lists].set_bytes(name.as_bytes());
                Unknown::nest(&mut unknown, index, "", self.value(cursor, value, &mut row, true)?);
                Ok(())
            })?;
        } else {
            cursor.list(|cursor, index| {
                self.spend(cursor, size.weight())?;
                let inner = self.value(cursor, item, &mut rows.ensure_row(index, size), true)?;
                Unknown::nest(&mut unknown, index, "", inner);
                Ok(())
            })?;
        }
        check_len(at, list.form.fixed_len().unwrap_or(rows.len), rows.len)?;
        if let Some(unknown) = &mut unknown {
            unknown.len = rows.len;
            for below in &mut unknown.below {
                below.identity = identity(self.schema, list, rows.row(below.index, size));
            }
        }
        if let Some(key) = list.form.key(size) {
            rows.sort(size, key);
            let key_of = |index| rows.row(index, size).part(Size::ZERO, key);
            let twice = (1..rows.len).find(|index| key_of(index - 1) == key_of(*index));
            if let Some(index) = twice.filter(|_| self.mode.saving) {
                let key = identity(self.schema, list, rows.row(index, size));
                let key = String::from_utf8_lossy(&key);
                return Err(Fault::new(at, format!("the key {key} is given twice; remove one")));
            }
        }
        Ok(unknown)
    }
}

/// Sets an enum's variant. True if it was another, whose fields are then cleared.
fn choose(node: &Node, tag: Cell, row: &mut RowMut<'_>, index: usize) -> bool {
    let other = tag.get(row.as_row()) != index as u64;
    if other {
        row.part(node.at, node.size).clear();
        tag.set(row, index as u64);
    }
    other
}

fn check_len(at: usize, wanted: usize, found: usize) -> Parsed<()> {
    let wrong = || Fault::new(at, format!("expected a list of {wanted} values, found {found}"));
    if wanted == found { Ok(()) } else { Err(wrong()) }
}

#[cold]
fn no_variant(at: usize, name: &str, variants: &[Field]) -> Box<Fault> {
    let mut names: Vec<_> = variants.iter().take(12).map(|variant| variant.name).collect();
    names.extend((variants.len() > names.len()).then_some("..."));
    let (names, cure) = (names.join(", "), "or give a renamed variant `#[rep(alias = \"..\")]`");
    Fault::new(at, format!("there is no variant {name:?}; write one of {names}, {cure}"))
}
