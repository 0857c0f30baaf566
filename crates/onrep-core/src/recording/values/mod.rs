//! Values in a replay, whole or as changes. They go by a type's fields and not by its offsets, so they are
//! written from the game's schema and read into the one that the replay holds.

mod read;
mod write;

pub(super) use read::ValueReader;
pub(super) use write::ValueWriter;

use crate::row::Size;
use crate::schema::{Cell, Field, Kind, Node, Number};

/// The two low bits of a step of a list's changes.
const CHANGE: u64 = 0;
const REMOVE: u64 = 1;
const INSERT: u64 = 2;

fn sent(fields: &[Field]) -> impl Iterator<Item = &Node> {
    fields.iter().filter(|field| field.is_sent()).map(|field| &field.node)
}

fn is_byte(node: &Node) -> bool {
    matches!(node.kind, Kind::Number(Cell { number: Number::Unsigned, width: 1, .. }))
}

/// Whether the elements lie in a list just as they are written.
fn is_plain_bytes(item: &Node) -> bool {
    is_byte(item) && item.stride() == Size::bytes(1)
}
