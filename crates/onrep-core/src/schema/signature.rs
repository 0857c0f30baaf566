//! A type's layout as text. The manifest holds hashes of these, so the text is part of the wire
//! format, and `docs/wire.md` specifies it.
//!
//! `struct Lamp { level: u16, tags: Vec<u32> }` is `(level/0/0:u16,tags/0/0:list[u32],)`.

use super::manifest::Purpose;
use super::{Cell, Field, Form, Kind, LayoutId, List, Node, Number, Schema};
use crate::row::Floats;

impl Schema {
    /// The [shape](super::SerdeHooks::shape) of a list that is a `Serde`.
    pub(crate) fn serde_shape(&self, list: List) -> Option<String> {
        let Form::Serde(hooks) = list.form else { return None };
        Some(self.serde_shapes.get(&list.item).cloned().unwrap_or_else(hooks.shape))
    }

    /// Text that is equal for two nodes exactly when they are sent alike and mean the same.
    pub(crate) fn signature(&self, node: &Node, purpose: Purpose) -> String {
        let mut writer =
            SignatureWriter { schema: self, purpose, open_lists: Vec::new(), text: String::new() };
        writer.node(node);
        writer.text
    }
}

struct SignatureWriter<'a> {
    schema: &'a Schema,
    purpose: Purpose,
    /// The element types of the lists that are being written, outermost first.
    open_lists: Vec<LayoutId>,
    text: String,
}

impl SignatureWriter<'_> {
    fn node(&mut self, node: &Node) {
        match &node.kind {
            Kind::Number(cell) => self.text += &number_name(*cell),
            Kind::Struct { fields, .. } => self.fields(fields),
            Kind::Enum { variants, .. } => {
                self.text += "enum";
                self.fields(variants);
            }
            Kind::List(list) => self.list(*list),
        }
    }

    fn fields(&mut self, fields: &[Field]) {
        self.text += "(";
        for field in fields.iter().filter(|field| field.is_sent()) {
            self.text += &format!("{}/{}/{}:", field.name, field.need.bits(), field.deny.bits());
            self.node(&field.node);
            self.text += ",";
        }
        self.text += ")";
    }

    fn list(&mut self, list: List) {
        self.text += &form_name(list.form);
        if let Some(shape) =
            self.schema.serde_shape(list).filter(|_| self.purpose == Purpose::Login)
        {
            self.text += &format!(":{shape}");
        }
        self.text += "[";
        if let Some(depth) = self.open_lists.iter().position(|item| *item == list.item) {
            // A type that contains itself would otherwise never end.
            self.text += &format!("^{depth}");
        } else {
            self.open_lists.push(list.item);
            self.node(self.schema.layout(list.item));
            self.open_lists.pop();
        }
        self.text += "]";
    }
}

fn form_name(form: Form) -> String {
    match form {
        Form::Sequence => "list".into(),
        Form::Array(len) => format!("array{len}"),
        Form::Boxed => "box".into(),
        Form::Text => "text".into(),
        Form::Set => "set".into(),
        Form::Map(_) => "map".into(),

        Form::Serde(_) => "serde".into(),
    }
}

fn number_name(cell: Cell) -> String {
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
