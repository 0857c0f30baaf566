//! JSON into a row, with no tree between. Keys may come in any order.
//!
//! The row starts as the actor's defaults, and a field that the text lacks is left as it is. A part
//! that those defaults do not cover, such as a new element, takes its own type's default instead.

mod collections;
mod defaults;
mod enums;
mod structs;

use self::defaults::Holds;
use super::{Cursor, Fault, MAX_DEPTH, Parsed, Quoting, Unknown};
use crate::row::{Mode, RowMut};
use crate::schema::{Field, Kind, Node, Number, Schema};

/// The fields of a value that its type lacks.
type Found = Parsed<Option<Box<Unknown>>>;

/// Where a text is from.
enum Source {
    /// Unknown fields are kept.
    File,
    /// Unknown fields are refused, and collections may take only this many more bytes.
    Peer { budget: usize },
}

pub(crate) struct Reader<'a> {
    schema: &'a Schema,
    mode: Mode,
    /// How the text was written.
    quoting: Quoting,
    source: Source,
    depth: usize,
    /// A stack with an entry for each field of each open struct: whether it has been read.
    seen: Vec<bool>,
    /// The references that the last `read` met, but for null ones.
    pub(crate) refs: Vec<u64>,
}

/// Whether a field or a variant has this name, or once had.
fn is_named(field: &Field, name: &str) -> bool {
    field.is_named(name) && !field.is_internal()
}

fn check_len(at: usize, wanted: usize, found: usize) -> Parsed<()> {
    if wanted == found {
        return Ok(());
    }
    Err(Fault::new(at, format!("expected a list of {wanted} values, found {found}")))
}

impl<'a> Reader<'a> {
    /// Reads rows that are to be loaded in `mode`.
    pub(crate) fn new(schema: &'a Schema, mode: Mode, quoting: Quoting) -> Self {
        Self {
            schema,
            mode,
            quoting,
            source: Source::File,
            depth: 0,
            seen: Vec::new(),
            refs: Vec::new(),
        }
    }

    /// For text from a peer: refuses unknown fields, and collections of more than `bytes` in all.
    pub(crate) fn strict(self, bytes: usize) -> Self {
        Self { source: Source::Peer { budget: bytes }, ..self }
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
        self.value(cursor, node, &mut row, Holds::Defaults)
    }

    /// Most values are numbers, so this part is inlined and `compound` is not.
    #[inline]
    fn value(
        &mut self,
        cursor: &mut Cursor<'_>,
        node: &Node,
        row: &mut RowMut<'_>,
        holds: Holds,
    ) -> Found {
        let Kind::Number(cell) = node.kind else { return self.compound(cursor, node, row, holds) };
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
        holds: Holds,
    ) -> Found {
        if self.depth == MAX_DEPTH {
            return Err(cursor.too_deep());
        }
        self.depth += 1;
        let found = match &node.kind {
            Kind::Struct { style, .. } => self.structure(cursor, *style, node, row, holds),
            Kind::Enum { tag, optional: true, .. } => self.option(cursor, node, *tag, row, holds),
            Kind::Enum { tag, .. } => self.variant(cursor, node, *tag, row, holds),
            Kind::List(list) => self.list(cursor, *list, &mut row.lists[node.at.lists]),
            Kind::Number(_) => Ok(None),
        };
        self.depth -= 1;
        found
    }
}
