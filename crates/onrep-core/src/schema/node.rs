//! The tree that describes a row.
//!
//! A node's offsets count from the start of its row once [`Node::place`] has run. Leaves (numbers,
//! tags and lists) are numbered depth first, so each node covers a range of them.
//!
//! ```text
//! struct Player                 offset              leaves 0..4
//!   health: u16                 byte 0              0
//!   shield: Option<u8>          byte 2, the tag     1..3
//!     None                                          none
//!     Some(u8)                  byte 3              2
//!   name: String                list 0              3
//! ```

use std::ops::Range;

use super::{Cell, Field, List, Number};
use crate::row::quantise::ROTATION;
use crate::row::version::VERSION;
use crate::row::{Row, RowMut, Size};

/// One value in a row.
#[derive(Clone, Debug)]
pub struct Node {
    /// Its offset, which is just after `lead`.
    pub(crate) at: Size,
    /// Its size, without `lead`.
    pub(crate) size: Size,
    /// Bookkeeping bytes just before the value, which are neither sent nor saved.
    pub(crate) lead: Size,
    /// How many versions of `Tracked` values those bytes end with.
    pub(super) versions: usize,
    pub(crate) leaves: Range<usize>,
    pub(crate) kind: Kind,
    /// For an enum in a list: its variants all start at the same offset.
    is_packed: bool,
    /// Stores the type's `Default` as a save holds it, if it has one.
    pub(crate) default: Option<fn(RowMut<'_>)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Number(Cell),
    Struct {
        style: Style,
        fields: Vec<Field>,
    },
    /// The tag, then the variants. An `Option` has the variants `None` and `Some`.
    Enum {
        tag: Cell,
        optional: bool,
        variants: Vec<Field>,
    },
    List(List),
}

/// How a struct reads as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Fields have names.
    Named,
    /// Fields are in order.
    Tuple,
    /// A short array.
    Array,
    /// A derived tuple struct or variant of one field, which stands for that field.
    Newtype,
    /// A 128-bit integer: the low half, then the high half.
    Wide,
    /// A quaternion: four packed cells of these bits, or in a save four `f32`s.
    Rotation(u8),
}

/// The size of fields that lie side by side.
fn total_size(fields: &[Field]) -> Size {
    fields.iter().fold(Size::ZERO, |size, field| size.plus(field.node.stride()))
}

impl Node {
    pub(crate) fn new(size: Size, kind: Kind) -> Self {
        Self {
            at: Size::ZERO,
            size,
            lead: Size::ZERO,
            versions: 0,
            leaves: 0..0,
            kind,
            is_packed: false,
            default: None,
        }
    }

    pub(crate) fn number(number: Number, width: usize) -> Self {
        Self::new(Size::bytes(width), Kind::Number(Cell::new(number, width)))
    }

    /// A struct.
    pub fn structure(style: Style, fields: Vec<Field>) -> Self {
        Self::new(total_size(&fields), Kind::Struct { style, fields })
    }

    /// An enum whose variants lie side by side. Its tag takes one byte, or two past 256 variants.
    pub fn enumeration(variants: Vec<Field>) -> Self {
        Self::tagged(false, variants)
    }

    /// An enum that has room for one variant at a time.
    pub(crate) fn packed_enumeration(variants: Vec<Field>) -> Self {
        let largest = variants.iter().fold(Size::ZERO, |size, it| size.max(it.node.stride()));
        let side_by_side = total_size(&variants);
        let spread = Self::enumeration(variants);
        let tag = Size::bytes(spread.size.bytes - side_by_side.bytes);
        Self { size: tag.plus(largest), is_packed: true, ..spread }
    }

    pub(crate) fn option(some: Self) -> Self {
        let none = Field::new("None", Self::structure(Style::Tuple, Vec::new()));
        Self::tagged(true, vec![none, Field::new("Some", some)])
    }

    fn tagged(optional: bool, variants: Vec<Field>) -> Self {
        let bits = variants.len().max(2).next_power_of_two().ilog2() as u8;
        let width = usize::from(bits.div_ceil(8));
        // The receiver must know the variant to read on, whatever it holds. So a tag goes whole.
        let tag = Cell { drifts: false, ..Cell::new(Number::Bits(bits), width) };
        Self::new(
            Size::bytes(width).plus(total_size(&variants)),
            Kind::Enum { tag, optional, variants },
        )
    }

    /// A `rotation` field.
    pub fn rotation(bits: u8) -> Self {
        // Which component is the largest, then the other three.
        let cells = [2, bits, bits, bits].map(|bits| Self::number(Number::Bits(bits), 4));
        let fields = cells.into_iter().map(|cell| Field::new("", cell)).collect();
        Self::new(ROTATION, Kind::Struct { style: Style::Rotation(bits), fields })
    }

    /// Sets how to store the type's default.
    pub fn with_default(self, default: Option<fn(RowMut<'_>)>) -> Self {
        Self { default, ..self }
    }

    /// Adds bookkeeping bytes before the value.
    pub(crate) fn after(self, lead: Size) -> Self {
        Self { lead: self.lead.plus(lead), ..self }
    }

    /// Puts the version of a `Tracked` before the value.
    pub(crate) fn tracked(self) -> Self {
        Self { versions: self.versions + 1, ..self.after(VERSION) }
    }

    /// The size of a row whose root this is.
    #[inline]
    pub(crate) fn stride(&self) -> Size {
        self.lead.plus(self.size)
    }

    /// The offset of the bookkeeping bytes before the value.
    pub(crate) fn start(&self) -> Size {
        Size { bytes: self.at.bytes - self.lead.bytes, ..self.at }
    }

    /// This value within its row.
    #[inline]
    pub(crate) fn of<'a>(&self, row: Row<'a>) -> Row<'a> {
        row.part(self.at, self.size)
    }

    /// A struct's fields or an enum's variants.
    pub(crate) fn children(&self) -> &[Field] {
        match &self.kind {
            Kind::Struct { fields, .. } | Kind::Enum { variants: fields, .. } => fields,
            Kind::Number(_) | Kind::List(_) => &[],
        }
    }

    /// Gives this node and all below it their offsets and leaves.
    pub(crate) fn place(&mut self, start: Size, first_leaf: usize) {
        self.at = start.plus(self.lead);
        let mut next_offset = self.at;
        let mut next_leaf = first_leaf;
        match &mut self.kind {
            Kind::Number(cell) | Kind::Enum { tag: cell, .. } => {
                cell.at = next_offset.bytes as u32;
                next_offset.bytes += usize::from(cell.width);
                next_leaf += 1;
            }
            Kind::List(_) => next_leaf += 1,
            Kind::Struct { .. } => {}
        }
        let is_packed = self.is_packed;
        for field in self.children_mut() {
            field.node.place(next_offset, next_leaf);
            if !is_packed {
                next_offset = next_offset.plus(field.node.stride());
            }
            next_leaf = field.node.leaves.end;
        }
        self.leaves = first_leaf..next_leaf;
    }

    pub(super) fn children_mut(&mut self) -> &mut [Field] {
        match &mut self.kind {
            Kind::Struct { fields, .. } | Kind::Enum { variants: fields, .. } => fields,
            Kind::Number(_) | Kind::List(_) => &mut [],
        }
    }
}
