//! The tree that describes a row.
//!
//! A node's offsets count from the start of its row once [`Node::place`] has run. Leaves (numbers,
//! tags and lists) are numbered depth first, so each node covers a range of them.

use std::ops::Range;

use super::{LayoutId, View};
use crate::row::quantise::ROTATION;
use crate::row::{Floats, Row, RowMut, Size};

/// One value in a row.
#[derive(Clone, Debug)]
pub struct Node {
    pub(crate) at: Size,
    pub(crate) size: Size,
    /// Bookkeeping bytes just before the value, which are neither sent nor saved.
    pub(crate) lead: Size,
    pub(crate) leaves: Range<usize>,
    pub(crate) kind: Kind,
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
    /// The tag, then every variant side by side. An `Option` has the variants `None` and `Some`.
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

/// What a number means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Bool,
    Unsigned,
    Signed,
    Char,
    /// In a save the cell holds the exact float, however it is sent.
    Float(Floats),
    Ref,
    /// This many raw bits.
    Bits(u8),
}

/// How a number is sent when the receiver holds nothing to start from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Whole {
    Raw,
    Unsigned,
    Signed,
}

/// A number and its place in a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell {
    pub(crate) number: Number,
    pub(crate) at: u32,
    pub(crate) width: u8,
    /// How many of the low bits are used. Differences wrap at this size.
    pub(crate) bits: u8,
    pub(crate) whole: Whole,
    /// Whether a change can be sent as low bits.
    pub(crate) drifts: bool,
}

impl Cell {
    fn new(number: Number, width: usize) -> Self {
        let all = width as u8 * 8;
        let (bits, whole) = match number {
            Number::Bool => (1, Whole::Raw),
            Number::Bits(bits) | Number::Float(Floats::Angle(bits)) => (bits, Whole::Raw),
            Number::Float(Floats::Exact) => (all, Whole::Raw),
            _ if width == 1 => (all, Whole::Raw),
            Number::Signed | Number::Float(Floats::Step(_)) => (all, Whole::Signed),
            Number::Unsigned | Number::Char | Number::Ref => (all, Whole::Unsigned),
        };
        let drifts = bits > 4 && !matches!(number, Number::Ref | Number::Char);
        Self { number, at: 0, width: width as u8, bits, whole, drifts }
    }

    #[inline]
    pub(crate) fn get(self, row: Row<'_>) -> u64 {
        row.get(self.at as usize, self.width.into())
    }

    #[inline]
    pub(crate) fn set(self, row: &mut RowMut<'_>, value: u64) {
        row.set(self.at as usize, self.width.into(), value);
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct List {
    pub(crate) item: LayoutId,
    pub(crate) form: Form,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Form {
    Sequence,
    Array(usize),
    Boxed,
    /// UTF-8.
    Text,
    Set,
    /// Each row is a key of this size, then its value.
    Map(Size),
    /// bincode.
    Serde(SerdeHooks),
}

impl Form {
    pub(crate) fn fixed_len(self) -> Option<usize> {
        match self {
            Self::Array(len) => Some(len),
            Self::Boxed => Some(1),
            _ => None,
        }
    }

    /// The part of each row that the list is sorted by.
    pub(crate) fn key(self, item: Size) -> Option<Size> {
        match self {
            Self::Set => Some(item),
            Self::Map(key) => Some(key),
            _ => None,
        }
    }
}

/// What untyped code can do with the bytes of a `Serde<T>`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SerdeHooks {
    /// `None` if the bytes do not decode, else whether every float in them is finite.
    pub(crate) check: fn(&[u8]) -> Option<bool>,
    /// Loses non-finite floats, and fails on maps whose keys are not text or numbers.
    pub(crate) to_json: fn(&[u8]) -> Option<serde_json::Value>,
    pub(crate) from_json: fn(&serde_json::Value) -> Result<Vec<u8>, String>,
}

/// Who receives a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// Everyone.
    Always,
    /// `owner_only`
    OwnerOnly,
    /// `skip_owner`
    SkipOwner,
    /// `initial_only`
    InitialOnly,
    /// `initial_or_owner`
    InitialOrOwner,
    /// `simulated_only`
    SimulatedOnly,
    /// `autonomous_only`
    AutonomousOnly,
    /// `save_only`
    SaveOnly,
    /// `when = method`. The byte before the field holds the answer.
    When,
    /// `group = method`, by the method's name. The eight bytes before the field hold the group.
    Group(&'static str),
}

impl Condition {
    /// The bytes before the field in which the condition keeps its state.
    pub const fn lead(self) -> Size {
        match self {
            Self::When => Size::bytes(1),
            Self::Group(_) => Size::bytes(8),
            _ => Size::ZERO,
        }
    }
}

/// A field of a struct, or a variant of an enum.
#[derive(Clone, Debug)]
pub struct Field {
    /// Empty in a tuple or array. The names of onrep's own fields start with `$`.
    pub(crate) name: &'static str,
    pub(crate) aliases: &'static [&'static str],
    pub(crate) condition: Condition,
    pub(crate) watched: bool,
    pub(crate) interpolated: bool,
    pub(crate) quantised: bool,
    /// The bits that a view must have, and must not have, to receive the field.
    pub(crate) need: View,
    pub(crate) deny: View,
    pub(crate) node: Node,
}

impl Field {
    /// A field that everyone receives.
    pub fn new(name: &'static str, node: Node) -> Self {
        Self {
            name,
            aliases: &[],
            condition: Condition::Always,
            watched: false,
            interpolated: false,
            quantised: false,
            need: View::empty(),
            deny: View::empty(),
            node,
        }
    }

    /// Sets the former names.
    pub fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// Sets who receives it.
    pub fn condition(self, condition: Condition) -> Self {
        Self { condition, node: self.node.after(condition.lead()), ..self }
    }

    /// Says which other attributes it has.
    pub fn flags(self, watched: bool, interpolated: bool, quantised: bool) -> Self {
        Self { watched, interpolated, quantised, ..self }
    }

    /// Whether it has a place in the wire format.
    #[inline]
    pub(crate) fn is_sent(&self) -> bool {
        !matches!(self.condition, Condition::SaveOnly)
    }

    /// Whether onrep added it, in which case it is not saved or shown.
    pub(crate) fn is_internal(&self) -> bool {
        self.name.starts_with('$')
    }
}

fn total(fields: &[Field]) -> Size {
    fields.iter().fold(Size::ZERO, |size, field| size.plus(field.node.lead).plus(field.node.size))
}

impl Node {
    pub(crate) fn new(size: Size, kind: Kind) -> Self {
        Self { at: Size::ZERO, size, lead: Size::ZERO, leaves: 0..0, kind, default: None }
    }

    pub(crate) fn number(number: Number, width: usize) -> Self {
        Self::new(Size::bytes(width), Kind::Number(Cell::new(number, width)))
    }

    /// A struct.
    pub fn structure(style: Style, fields: Vec<Field>) -> Self {
        Self::new(total(&fields), Kind::Struct { style, fields })
    }

    /// An enum, whose tag takes one byte, or two past 256 variants.
    pub fn enumeration(variants: Vec<Field>) -> Self {
        Self::tagged(false, variants)
    }

    pub(crate) fn option(some: Self) -> Self {
        let none = Field::new("None", Self::structure(Style::Tuple, Vec::new()));
        Self::tagged(true, vec![none, Field::new("Some", some)])
    }

    fn tagged(optional: bool, variants: Vec<Field>) -> Self {
        let bits = variants.len().max(2).next_power_of_two().ilog2() as u8;
        let width = usize::from(bits.div_ceil(8));
        let tag = Cell { drifts: false, ..Cell::new(Number::Bits(bits), width) };
        Self::new(Size::bytes(width).plus(total(&variants)), Kind::Enum { tag, optional, variants })
    }

    /// A `rotation` field.
    pub fn rotation(bits: u8) -> Self {
        let cells = [2, bits, bits, bits].map(|bits| Self::number(Number::Bits(bits), 4));
        let fields = cells.into_iter().map(|cell| Field::new("", cell)).collect();
        Self::new(ROTATION, Kind::Struct { style: Style::Rotation(bits), fields })
    }

    /// Sets how to store the type's default.
    pub fn with_default(self, default: Option<fn(RowMut<'_>)>) -> Self {
        Self { default, ..self }
    }

    pub(crate) fn after(self, lead: Size) -> Self {
        Self { lead: self.lead.plus(lead), ..self }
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

    pub(crate) fn children(&self) -> &[Field] {
        match &self.kind {
            Kind::Struct { fields, .. } | Kind::Enum { variants: fields, .. } => fields,
            Kind::Number(_) | Kind::List(_) => &[],
        }
    }

    /// Gives this node and all below it their offsets and leaves.
    pub(crate) fn place(&mut self, start: Size, first_leaf: usize) {
        self.at = start.plus(self.lead);
        let (mut at, mut leaf) = (self.at, first_leaf);
        if let Kind::Number(cell) | Kind::Enum { tag: cell, .. } = &mut self.kind {
            cell.at = at.bytes as u32;
            at.bytes += usize::from(cell.width);
        }
        leaf += usize::from(!matches!(self.kind, Kind::Struct { .. }));
        if let Kind::Struct { fields, .. } | Kind::Enum { variants: fields, .. } = &mut self.kind {
            for field in fields {
                field.node.place(at, leaf);
                (at, leaf) = (at.plus(field.node.stride()), field.node.leaves.end);
            }
        }
        self.leaves = first_leaf..leaf;
    }
}
