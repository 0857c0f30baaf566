//! Reading structs, tuples and short arrays. No field is read twice, even under an alias.

use super::defaults::Holds;
use super::{Found, Reader, Source, check_len, is_named};
use crate::json::forms::{eat_withheld, is_signed_wide, is_unit};
use crate::json::{Cursor, Fault, Parsed, Quoting, Unknown};
use crate::row::RowMut;
use crate::row::quantise::pack_rotation;
use crate::schema::{Field, Node, Style};

impl Reader<'_> {
    pub(super) fn structure(
        &mut self,
        cursor: &mut Cursor<'_>,
        style: Style,
        node: &Node,
        row: &mut RowMut<'_>,
        mut holds: Holds,
    ) -> Found {
        if holds == Holds::Nothing && self.store_default(node, row) {
            holds = Holds::Defaults;
        }
        let fields = node.children();
        match style {
            Style::Named => self.named(cursor, fields, row, holds),
            Style::Tuple if is_unit(fields) => self.named(cursor, fields, row, holds),
            Style::Newtype => self.unnamed(cursor, &fields[0], row, holds),
            Style::Tuple | Style::Array => self.tuple(cursor, style, fields, row, holds),
            Style::Wide => {
                let bits = cursor.wide(is_signed_wide(fields))?;
                row.part(node.at, node.size).bytes.copy_from_slice(&bits.to_le_bytes());
                Ok(None)
            }
            Style::Rotation(bits) => {
                self.rotation(cursor, bits, fields, row)?;
                Ok(None)
            }
        }
    }

    fn rotation(
        &self,
        cursor: &mut Cursor<'_>,
        bits: u8,
        fields: &[Field],
        row: &mut RowMut<'_>,
    ) -> Parsed<()> {
        let at = cursor.offset();
        let mut xyzw = [0.0; 4];
        let len = cursor.list(|cursor, index| {
            let value = cursor.f32()?;
            if let Some(component) = xyzw.get_mut(index) {
                *component = value;
            }
            Ok(())
        })?;
        check_len(at, xyzw.len(), len)?;
        let cells =
            if self.mode.saving { xyzw.map(f32::to_bits) } else { pack_rotation(xyzw, bits) };
        for (field, cell) in fields.iter().zip(cells) {
            row.set(field.node.at.bytes, 4, cell.into());
        }
        Ok(())
    }

    #[inline]
    fn unnamed(
        &mut self,
        cursor: &mut Cursor<'_>,
        field: &Field,
        row: &mut RowMut<'_>,
        holds: Holds,
    ) -> Found {
        if !self.mode.saving && eat_withheld(cursor) {
            return Ok(None);
        }
        self.value(cursor, &field.node, row, holds)
    }

    fn tuple(
        &mut self,
        cursor: &mut Cursor<'_>,
        style: Style,
        fields: &[Field],
        row: &mut RowMut<'_>,
        holds: Holds,
    ) -> Found {
        let at = cursor.offset();
        let mut unknown = None;
        let len = cursor.list(|cursor, index| {
            // Values past the end are only counted, for the error.
            let Some(field) = fields.get(index) else { return cursor.pass() };
            let inner = self.unnamed(cursor, field, row, holds)?;
            Unknown::nest(&mut unknown, index, "", inner);
            Ok(())
        })?;
        // A tuple may be short, since the game may have added a field at its end.
        if style == Style::Array || len > fields.len() {
            check_len(at, fields.len(), len)?;
        }
        if holds == Holds::Nothing {
            for field in &fields[len..] {
                self.fill_missing(field, row, at)?;
            }
        }
        Ok(unknown)
    }

    fn named(
        &mut self,
        cursor: &mut Cursor<'_>,
        fields: &[Field],
        row: &mut RowMut<'_>,
        holds: Holds,
    ) -> Found {
        let at = cursor.offset();
        let seen_from = self.seen.len();
        self.seen.resize(seen_from + fields.len(), false);
        let mut expected = 0;
        let mut unknown = None;
        cursor.object(|cursor, name| {
            let Some(index) = find_field(fields, name, expected) else {
                return self.keep_unknown(cursor, name, &mut unknown);
            };
            if self.seen[seen_from + index] {
                return Err(given_twice(cursor.offset()));
            }
            self.seen[seen_from + index] = true;
            expected = index + 1;
            let inner = self.value(cursor, &fields[index].node, row, holds)?;
            Unknown::nest(&mut unknown, index, &fields[index].name, inner);
            Ok(())
        })?;
        if holds == Holds::Nothing {
            for (field, seen) in fields.iter().zip(&self.seen[seen_from..]) {
                if !seen {
                    self.fill_missing(field, row, at)?;
                }
            }
        }
        self.seen.truncate(seen_from);
        Ok(unknown)
    }

    #[cold]
    fn keep_unknown(
        &self,
        cursor: &mut Cursor<'_>,
        name: &str,
        unknown: &mut Option<Box<Unknown>>,
    ) -> Parsed<()> {
        let at = cursor.offset();
        if let Source::Peer { .. } = self.source {
            return Err(Fault::new(at, "the type has no such field"));
        }
        let value = cursor.canonical(self.quoting, Quoting::Lossless)?;
        match unknown.get_or_insert_default().fields.insert(name.into(), value) {
            None => Ok(()),
            Some(_) => Err(given_twice(at)),
        }
    }
}

/// onrep writes fields in their order, so the one that is `expected` next is tried first.
#[inline]
fn find_field(fields: &[Field], name: &str, expected: usize) -> Option<usize> {
    if fields.get(expected).is_some_and(|field| is_named(field, name)) {
        return Some(expected);
    }
    fields.iter().position(|field| is_named(field, name))
}

fn given_twice(at: usize) -> Box<Fault> {
    Fault::new(at, "this field is given twice, perhaps under an alias; remove one")
}
