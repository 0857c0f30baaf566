//! Reading options and enums. The bytes of every variant but the chosen one stay zero.

use super::defaults::Holds;
use super::{Found, Reader, is_named};
use crate::json::forms::is_nullable;
use crate::json::{Cursor, Fault, Unknown};
use crate::row::RowMut;
use crate::schema::{Cell, Field, Node};

const NONE: usize = 0;
const SOME: usize = 1;
/// An error lists at most this many variants.
const LISTED_VARIANTS: usize = 12;

impl Reader<'_> {
    pub(super) fn option(
        &mut self,
        cursor: &mut Cursor<'_>,
        node: &Node,
        tag: Cell,
        row: &mut RowMut<'_>,
        holds: Holds,
    ) -> Found {
        if cursor.eat("null") {
            choose_variant(node, tag, row, NONE, holds);
            return Ok(None);
        }
        let holds = choose_variant(node, tag, row, SOME, holds);
        let some = &node.children()[SOME].node;
        if !is_nullable(self.schema, some) {
            return self.value(cursor, some, row, holds);
        }
        cursor.expect(b'[', "`null`, or one value in `[ ]`")?;
        let unknown = self.value(cursor, some, row, holds)?;
        cursor.expect(b']', "`]`")?;
        Ok(unknown)
    }

    /// Reads `"Name"` or `{"Name": fields}`.
    pub(super) fn variant(
        &mut self,
        cursor: &mut Cursor<'_>,
        node: &Node,
        tag: Cell,
        row: &mut RowMut<'_>,
        holds: Holds,
    ) -> Found {
        let has_fields = cursor.eat("{");
        let at = cursor.offset();
        if cursor.peek() != b'"' {
            return Err(cursor.expected("the name of a variant in double quotes"));
        }
        let name = cursor.string()?;
        let variants = node.children();
        let Some(index) = variants.iter().position(|variant| is_named(variant, &name)) else {
            return Err(no_variant(at, &name, variants));
        };
        let variant = &variants[index];
        let holds = choose_variant(node, tag, row, index, holds);
        if !has_fields {
            // The variant may have gained fields since the text was written.
            if holds == Holds::Nothing {
                for field in variant.node.children() {
                    self.fill_missing(field, row, at)?;
                }
            }
            return Ok(None);
        }
        cursor.expect(b':', "`:`")?;
        let inner =
            self.value(cursor, &variant.node, row, holds).map_err(|fault| fault.in_field(&name))?;
        cursor.expect(b'}', "`}` after the one variant")?;
        let mut unknown = None;
        Unknown::nest(&mut unknown, index, &variant.name, inner);
        Ok(unknown)
    }
}

/// Sets an enum's variant, and gives what its fields then hold. The defaults of another variant
/// say nothing about this one.
fn choose_variant(
    node: &Node,
    tag: Cell,
    row: &mut RowMut<'_>,
    index: usize,
    holds: Holds,
) -> Holds {
    if tag.get(row.as_row()) == index as u64 {
        return holds;
    }
    row.part(node.at, node.size).clear();
    tag.set(row, index as u64);
    Holds::Nothing
}

#[cold]
fn no_variant(at: usize, name: &str, variants: &[Field]) -> Box<Fault> {
    let mut names: Vec<_> = variants.iter().take(LISTED_VARIANTS).map(|it| &*it.name).collect();
    if variants.len() > LISTED_VARIANTS {
        names.push("...");
    }
    let names = names.join(", ");
    let cure = "or give a renamed variant `#[rep(alias = \"..\")]`";
    Fault::new(at, format!("there is no variant {name:?}; write one of {names}, {cure}"))
}
