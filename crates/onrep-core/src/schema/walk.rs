//! Questions about a layout, or about a row of one.

use super::node::{Cell, Form, Kind, List, Number};
use super::{LayoutId, Leaf, LeafKind, Node, Schema};
use crate::ids::ActorId;
use crate::row::quantise::{unpack_f32, unpack_f64};
use crate::row::{Row, Rows};

/// A number or list that a row holds.
enum Held<'a> {
    Number(Cell, u64),
    List(List, &'a Rows),
}

impl Schema {
    /// Whether `test` holds for this node or any below it, list items included.
    pub(crate) fn any_node(&self, node: &Node, test: &mut impl FnMut(&Node) -> bool) -> bool {
        let (mut stack, mut seen) = (vec![node], Vec::new());
        while let Some(node) = stack.pop() {
            if test(node) {
                return true;
            }
            stack.extend(node.children().iter().map(|field| &field.node));
            if let Kind::List(list) = node.kind
                && !seen.contains(&list.item)
            {
                seen.push(list.item);
                stack.push(self.layout(list.item));
            }
        }
        false
    }

    /// Whether `test` holds for everything sent of a row.
    fn all_held(&self, node: &Node, row: Row<'_>, test: &mut impl FnMut(Held<'_>) -> bool) -> bool {
        match &node.kind {
            Kind::Number(cell) => test(Held::Number(*cell, cell.get(row))),
            Kind::Struct { fields, .. } => {
                fields.iter().all(|field| !field.is_sent() || self.all_held(&field.node, row, test))
            }
            Kind::Enum { tag, variants, .. } => variants
                .get(tag.get(row) as usize)
                .is_none_or(|variant| self.all_held(&variant.node, row, test)),
            Kind::List(list) => {
                let (item, rows) = (self.layout(list.item), &row.lists[node.at.lists]);
                let plain = matches!(&item.kind, Kind::Number(cell)
                    if !matches!(cell.number, Number::Ref | Number::Float(_)));
                test(Held::List(*list, rows))
                    && (plain || rows.iter(item.stride()).all(|row| self.all_held(item, row, test)))
            }
        }
    }

    /// Calls `found` with each reference that is not null.
    pub(crate) fn each_ref(&self, node: &Node, row: Row<'_>, found: &mut impl FnMut(ActorId)) {
        self.all_held(node, row, &mut |held| {
            if let Held::Number(Cell { number: Number::Ref, .. }, id @ 1..) = held {
                found(ActorId(id));
            }
            true
        });
    }

    pub(crate) fn refers_to(&self, node: &Node, row: Row<'_>, target: ActorId) -> bool {
        let mut refers = false;
        self.each_ref(node, row, &mut |id| refers |= id == target);
        refers
    }

    pub(crate) fn leaf_refers_to(&self, leaf: &Leaf, row: Row<'_>, target: ActorId) -> bool {
        match leaf.kind {
            LeafKind::Cell(cell) => cell.number == Number::Ref && cell.get(row) == target.0,
            LeafKind::List(at, list) => {
                let item = self.layout(list.item);
                row.lists[at].iter(item.stride()).any(|row| self.refers_to(item, row, target))
            }
        }
    }

    pub(crate) fn all_finite(&self, node: &Node, row: Row<'_>) -> bool {
        self.all_held(node, row, &mut |held| match held {
            Held::Number(Cell { number: Number::Float(floats), width: 4, .. }, cell) => {
                unpack_f32(cell as u32, floats).is_finite()
            }
            Held::Number(Cell { number: Number::Float(floats), .. }, cell) => {
                unpack_f64(cell, floats).is_finite()
            }
            Held::List(List { form: Form::Serde(hooks), .. }, rows) => {
                (hooks.check)(&rows.bytes) != Some(false)
            }
            _ => true,
        })
    }

    /// Whether a receiver could decode every `Serde` value in a row.
    pub(crate) fn serde_decodes(&self, node: &Node, row: Row<'_>) -> bool {
        self.all_held(node, row, &mut |held| match held {
            Held::List(List { form: Form::Serde(hooks), .. }, rows) => {
                (hooks.check)(&rows.bytes).is_some()
            }
            _ => true,
        })
    }

    pub(crate) fn has_serde(&self, node: &Node) -> bool {
        self.any_node(node, &mut |node| {
            matches!(node.kind, Kind::List(List { form: Form::Serde(_), .. }))
        })
    }

    /// Text that is equal for two nodes exactly when they are sent alike and mean the same.
    pub(crate) fn signature(&self, node: &Node) -> String {
        let mut text = String::new();
        self.sign(node, &mut Vec::new(), &mut text);
        text
    }

    fn sign(&self, node: &Node, open: &mut Vec<LayoutId>, text: &mut String) {
        match &node.kind {
            Kind::Number(cell) => text.push_str(&number_name(*cell)),
            Kind::Struct { fields, .. } | Kind::Enum { variants: fields, .. } => {
                text.push_str(if matches!(node.kind, Kind::Enum { .. }) { "enum(" } else { "(" });
                for field in fields.iter().filter(|field| field.is_sent()) {
                    text.push_str(&format!(
                        "{}/{}/{}:",
                        field.name,
                        field.need.bits(),
                        field.deny.bits()
                    ));
                    self.sign(&field.node, open, text);
                    text.push(',');
                }
                text.push(')');
            }
            Kind::List(list) => {
                text.push_str(&match list.form {
                    Form::Sequence => "list[".into(),
                    Form::Array(len) => format!("array{len}["),
                    Form::Boxed => "box[".into(),
                    Form::Text => "text[".into(),
                    Form::Set => "set[".into(),
                    Form::Map(_) => "map[".into(),
                    Form::Serde(_) => "serde[".into(),
                });
                if let Some(depth) = open.iter().position(|item| *item == list.item) {
                    text.push_str(&format!("^{depth}"));
                } else {
                    open.push(list.item);
                    self.sign(self.layout(list.item), open, text);
                    open.pop();
                }
                text.push(']');
            }
        }
    }
}

fn number_name(cell: Cell) -> String {
    use crate::row::Floats;
    let size = cell.width * 8;
    match cell.number {
        Number::Bool => "bool".into(),
        Number::Unsigned => format!("u{size}"),
        Number::Signed => format!("i{size}"),
        Number::Char => "char".into(),
        Number::Float(Floats::Exact) => format!("f{size}"),
        Number::Float(Floats::Step(step)) => format!("f{size}step{:016x}", step.to_bits()),
        Number::Float(Floats::Angle(bits)) => format!("f{size}angle{bits}"),
        Number::Ref => "ref".into(),
        Number::Bits(bits) => format!("bits{bits}"),
    }
}
