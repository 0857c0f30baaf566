//! What quantising takes from a predicted actor's floats, so that its owner can put it back.
//!
//! The owner replays inputs from the server's state. From a rounded state it would end up somewhere
//! else, and rounding the server's state too would swallow every change of under half a step. So
//! each quantised value has a hidden *residual*, which only the autonomous proxy receives: the
//! float's bits, minus the bits of the float that it is sent as.
//!
//! ```text
//! x = 1.234 in steps of 0.01    everyone gets 123, which is 1.23    bits 0x3f9d70a4
//!                               the owner also gets 33,554          bits 0x3f9df3b6
//! ```
//!
//! Near floats have near bits, so a residual is short. Zero adds nothing, which is what a view that
//! lacks the field reads. A list has one list of residuals, for all its floats in order.

use super::actor::Switch;
use super::{
    ActorLayout, Cell, Field, Form, Kind, LayoutId, List, Node, Number, Schema, Style, View,
};
use crate::row::quantise::{
    pack_f32, pack_f64, pack_rotation, unpack_f32, unpack_f64, unpack_rotation,
};
use crate::row::{Floats, Row, RowMut};

/// The bytes of an `f32`, of a rotation's cell, and of an element of a list of residuals.
const WORD: usize = 4;

/// A quantised number, a rotation or a list that holds either, and where its residual is.
#[derive(Debug)]
pub(crate) struct Residual {
    pub(crate) value: Node,
    pub(crate) residual: Node,
}

/// How one value is quantised.
#[derive(Clone, Copy)]
enum Quantiser {
    F32(Floats),
    F64(Floats),
    Rotation(u8),
}

/// The cells of one quantised value, or its floats as bits. Only a rotation uses more than one.
type Cells = [u64; 4];

impl Quantiser {
    fn of(node: &Node) -> Option<Self> {
        match node.kind {
            Kind::Number(Cell { number: Number::Float(Floats::Exact), .. }) => None,
            Kind::Number(Cell { number: Number::Float(floats), width: 4, .. }) => {
                Some(Self::F32(floats))
            }
            Kind::Number(Cell { number: Number::Float(floats), .. }) => Some(Self::F64(floats)),
            Kind::Struct { style: Style::Rotation(bits), .. } => Some(Self::Rotation(bits)),
            _ => None,
        }
    }

    /// The bytes of each cell.
    fn width(self) -> usize {
        if matches!(self, Self::F64(_)) { 2 * WORD } else { WORD }
    }

    fn read(self, bytes: &[u8]) -> Cells {
        let mut cells = [0; 4];
        for (cell, bytes) in cells.iter_mut().zip(bytes.chunks_exact(self.width())) {
            *cell = Row { bytes, lists: &[] }.get(0, self.width());
        }
        cells
    }

    /// Cuts each cell to its width, so sums and differences of cells wrap there.
    fn write(self, cells: Cells, bytes: &mut [u8]) {
        for (cell, bytes) in cells.into_iter().zip(bytes.chunks_exact_mut(self.width())) {
            bytes.copy_from_slice(&cell.to_le_bytes()[..self.width()]);
        }
    }

    fn pack(self, exact: Cells) -> Cells {
        let float = |bits: u64| f32::from_bits(bits as u32);
        match self {
            Self::F32(floats) => [pack_f32(float(exact[0]), floats).into(), 0, 0, 0],
            Self::F64(floats) => [pack_f64(f64::from_bits(exact[0]), floats), 0, 0, 0],
            Self::Rotation(bits) => pack_rotation(exact.map(float), bits).map(u64::from),
        }
    }

    fn unpack(self, sent: Cells) -> Cells {
        match self {
            Self::F32(floats) => [unpack_f32(sent[0] as u32, floats).to_bits().into(), 0, 0, 0],
            Self::F64(floats) => [unpack_f64(sent[0], floats).to_bits(), 0, 0, 0],
            Self::Rotation(bits) => unpack_rotation(sent.map(|cell| cell as u32), bits)
                .map(|component| component.to_bits().into()),
        }
    }

    fn residual_of(self, exact: Cells) -> Cells {
        let rounded = self.unpack(self.pack(exact));
        std::array::from_fn(|at| exact[at].wrapping_sub(rounded[at]))
    }

    /// Ignores a residual that belongs to another value, as it does beside an `initial_only` field
    /// that has changed since, or in a level actor that the client has yet to place.
    fn restore(self, sent: Cells, residual: Cells) -> Cells {
        let rounded = self.unpack(sent);
        let exact = std::array::from_fn(|at| rounded[at].wrapping_add(residual[at]));
        if self.pack(exact) == sent { exact } else { rounded }
    }
}

/// Visits the bytes of each quantised value that `node` holds in `row`.
fn visit_quantised(
    schema: &Schema,
    node: &Node,
    row: &mut RowMut<'_>,
    visit: &mut impl FnMut(Quantiser, &mut [u8]),
) {
    if let Some(quantiser) = Quantiser::of(node) {
        return visit(quantiser, row.part(node.at, node.size).bytes);
    }
    match &node.kind {
        Kind::Number(_) | Kind::List(List { form: Form::Text | Form::Serde(_), .. }) => {}
        Kind::Struct { fields, .. } => {
            for field in fields.iter().filter(|field| field.is_sent()) {
                visit_quantised(schema, &field.node, row, visit);
            }
        }
        Kind::Enum { tag, variants, .. } => {
            if let Some(variant) = variants.get(tag.get(row.as_row()) as usize) {
                visit_quantised(schema, &variant.node, row, visit);
            }
        }
        Kind::List(list) => {
            let item = schema.layout(list.item);
            let items = &mut row.lists[node.at.lists];
            for index in 0..items.len {
                visit_quantised(schema, item, &mut items.row_mut(index, item.stride()), visit);
            }
        }
    }
}

impl Schema {
    /// Quantises the exact floats that `node` holds in `row`.
    pub(crate) fn quantise(&self, node: &Node, row: &mut RowMut<'_>) {
        visit_quantised(self, node, row, &mut |quantiser, value| {
            quantiser.write(quantiser.pack(quantiser.read(value)), value);
        });
    }
}

impl Residual {
    pub(crate) fn is_list(&self) -> bool {
        matches!(self.value.kind, Kind::List(_))
    }

    /// Works out the residual of the value in `exact`, and writes it to `sent`.
    pub(crate) fn store(&self, schema: &Schema, exact: &mut RowMut<'_>, sent: &mut RowMut<'_>) {
        let out = sent.part(self.residual.at, self.residual.size);
        let Some(list) = out.lists.first_mut() else {
            return visit_quantised(schema, &self.value, exact, &mut |quantiser, value| {
                quantiser.write(quantiser.residual_of(quantiser.read(value)), out.bytes);
            });
        };
        list.clear();
        visit_quantised(schema, &self.value, exact, &mut |quantiser, value| {
            let start = list.bytes.len();
            list.bytes.resize(start + value.len(), 0);
            quantiser.write(quantiser.residual_of(quantiser.read(value)), &mut list.bytes[start..]);
        });
        list.len = list.bytes.len() / WORD;
    }

    /// Makes the value in `row`, a copy of the one in `sent`, exact. Missing residuals are zero.
    pub(crate) fn restore(&self, schema: &Schema, sent: Row<'_>, row: &mut RowMut<'_>) {
        let own = self.residual.of(sent);
        let mut residuals = own.lists.first().map_or(own.bytes, |list| &list.bytes);
        visit_quantised(schema, &self.value, row, &mut |quantiser, value| {
            let residual = quantiser.read(residuals.split_off(..value.len()).unwrap_or_default());
            quantiser.write(quantiser.restore(quantiser.read(value), residual), value);
        });
    }

    /// Quantises the exact value in `row`.
    pub(crate) fn round(&self, schema: &Schema, row: &mut RowMut<'_>) {
        schema.quantise(&self.value, row);
    }
}

/// The parts of a placed node that each need a residual, in order.
fn quantised_parts<'a>(schema: &Schema, node: &'a Node) -> Vec<&'a Node> {
    let is_part = match node.kind {
        Kind::List(_) => schema.any_node(node, &mut |inner| Quantiser::of(inner).is_some()),
        _ => Quantiser::of(node).is_some(),
    };
    if is_part {
        return vec![node];
    }
    let sent = node.children().iter().filter(|field| field.is_sent());
    sent.flat_map(|field| quantised_parts(schema, &field.node)).collect()
}

/// The field that holds the residuals of an actor's own struct, if it needs any. `word` is the
/// layout of an `i32`.
pub(super) fn residuals_field(schema: &Schema, actor: &Node, word: LayoutId) -> Option<Field> {
    let signed = |width| Node::number(Number::Signed, width);
    let residual_of = |part: &Node| match Quantiser::of(part) {
        Some(Quantiser::Rotation(_)) => {
            Node::structure(Style::Array, vec![Field::new("", signed(WORD)); 4])
        }
        Some(quantiser) => signed(quantiser.width()),
        None => Node::new(part.size, Kind::List(List { item: word, form: Form::Sequence })),
    };
    let parts = quantised_parts(schema, actor);
    let fields: Vec<_> = parts.into_iter().map(|part| Field::new("", residual_of(part))).collect();
    (!fields.is_empty()).then(|| Field::new("exact", Node::structure(Style::Tuple, fields)))
}

impl ActorLayout {
    /// Pairs each residual with its value, and puts it under that value's conditions too: it gives
    /// away much of a secret. The [`residuals_field`] is the last field of the root's last field.
    pub(super) fn link_residuals(&mut self, schema: &Schema) {
        let values: Vec<Node> = quantised_parts(schema, &self.root).into_iter().cloned().collect();
        if values.is_empty() {
            return;
        }
        let input = fields_of(&mut self.root).last_mut();
        let exact = input.and_then(|input| fields_of(&mut input.node).last_mut());
        let Some(exact) = exact else { return };
        for (value, field) in values.into_iter().zip(fields_of(&mut exact.node)) {
            let source = self.leaves[value.leaves.start];
            field.need = source.need | View::AUTONOMOUS;
            field.deny = source.deny;
            let residual = field.node.clone();
            for leaf in &mut self.leaves[residual.leaves.clone()] {
                leaf.need = field.need;
                leaf.deny = field.deny;
            }
            let around = |switch: &&Switch| switch.leaves.contains(&value.leaves.start);
            let flags: Vec<_> = self.switches.iter().filter(around).map(|it| it.flag).collect();
            for flag in flags {
                let leaves = residual.leaves.clone();
                self.switches.push(Switch { flag, at: residual.at, size: residual.size, leaves });
            }
            self.residuals.push(Residual { value, residual });
        }
    }
}

fn fields_of(node: &mut Node) -> &mut [Field] {
    match &mut node.kind {
        Kind::Struct { fields, .. } => fields,
        _ => &mut [],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CENTIMETRES: Quantiser = Quantiser::F32(Floats::Step(0.01));

    fn cells(value: f32) -> Cells {
        [value.to_bits().into(), 0, 0, 0]
    }

    #[test]
    fn the_example_in_the_modules_doc_holds() {
        assert_eq!(CENTIMETRES.pack(cells(1.234))[0], 123);
        assert_eq!(CENTIMETRES.residual_of(cells(1.234))[0], 33_554);
    }

    #[test]
    fn any_bits_come_back_from_their_cells_and_residual() {
        let mut random = fastrand::Rng::with_seed(1);
        let quantisers = [
            (CENTIMETRES, 4),
            (Quantiser::F32(Floats::Angle(10)), 4),
            (Quantiser::F64(Floats::Step(0.5)), 8),
            (Quantiser::Rotation(12), 16),
        ];
        for (quantiser, size) in quantisers {
            for _ in 0..10_000 {
                let value: Vec<u8> = (0..size).map(|_| random.u8(..)).collect();
                let exact = quantiser.read(&value);
                let mut bytes = vec![0; size];
                quantiser.write(quantiser.residual_of(exact), &mut bytes);
                let restored = quantiser.restore(quantiser.pack(exact), quantiser.read(&bytes));
                quantiser.write(restored, &mut bytes);
                assert_eq!(bytes, value);
            }
        }
    }

    #[test]
    fn the_residual_of_another_value_is_ignored() {
        let residual = CENTIMETRES.residual_of(cells(0.004));
        assert_eq!(CENTIMETRES.restore(CENTIMETRES.pack(cells(5.0)), residual), cells(5.0));
    }
}
