//! The types of an exported schema, as nodes. Nothing in a file is trusted: a node that this gives
//! keeps every invariant that one from the macros does.

use crate::collections::Map;
use crate::row::{Floats, Size};
use crate::schema::{
    Condition, Field, Form, INLINE_ARRAY, Kind, LayoutId, List, Name, Node, Number, Schema,
    SerdeHooks, Style,
};
use crate::text::Escaped;
use crate::versions::document::{self as doc, Type};

/// A few bytes of nested arrays can stand for any number of nodes.
const MAX_NODES: usize = 1 << 18;
const MAX_NAME_BYTES: usize = 256;
/// Only the difference between the group methods of one struct matters, so these stand for their names.
const GROUP_METHODS: [&str; 4] = ["0", "1", "2", "3"];
const PLAIN_CONDITIONS: [Condition; 10] = [
    Condition::OwnerOnly,
    Condition::SkipOwner,
    Condition::InitialOnly,
    Condition::InitialOrOwner,
    Condition::SimulatedOnly,
    Condition::AutonomousOnly,
    Condition::ReplayOnly,
    Condition::ReplayOrOwner,
    Condition::SaveOnly,
    Condition::When,
];

/// An error says what the schema has that none may.
pub(super) type Imported<T> = Result<T, String>;

/// Names go into JSON and errors as they are, as Rust's identifiers can.
fn identifier(text: &str) -> Imported<Name> {
    let is_plain = |letter: char| {
        letter.is_ascii_alphanumeric() || matches!(letter, '_' | '$') || !letter.is_ascii()
    };
    let is_shown_as_it_is = || Escaped(text).to_string() == text;
    if text.len() <= MAX_NAME_BYTES && text.chars().all(is_plain) && is_shown_as_it_is() {
        return Ok(text.to_owned().into());
    }
    Err(format!("the name `{}`", Escaped::truncated(text, MAX_NAME_BYTES)))
}

/// An alias may be any text.
pub(super) fn aliases(texts: &[String]) -> Box<[Name]> {
    texts.iter().cloned().map(Name::from).collect()
}

fn require(is_met: bool, otherwise: &str) -> Imported<()> {
    if is_met { Ok(()) } else { Err(otherwise.into()) }
}

pub(super) struct Importer<'a> {
    pub(super) schema: Schema,
    /// The code for each shape of `Serde` value that this build has.
    serde_hooks: &'a Map<String, SerdeHooks>,
    /// The element types of the lists that are being read, outermost first.
    open_lists: Vec<(LayoutId, &'a Type)>,
    nodes: usize,
    /// Lists are given no element, since only a size is wanted.
    is_measuring: bool,
}

impl<'a> Importer<'a> {
    pub(super) fn new(schema: Schema, serde_hooks: &'a Map<String, SerdeHooks>) -> Self {
        Self { schema, serde_hooks, open_lists: Vec::new(), nodes: 0, is_measuring: false }
    }

    /// Adds a value that is a row by itself.
    pub(super) fn add_layout(&mut self, mut node: Node) -> LayoutId {
        node.place(Size::ZERO, 0);
        self.schema.add_layout(node)
    }

    /// The fields of a struct. Those in `internal` are onrep's own, and no others are.
    pub(super) fn fields(
        &mut self,
        fields: &'a [doc::Field],
        are_internal: bool,
    ) -> Imported<Vec<Field>> {
        let mut methods = Vec::new();
        let mut imported = Vec::new();
        for field in fields {
            let condition = condition(field, &mut methods)?;
            let mut field = self.field(field)?.condition(condition);
            require(field.is_internal() == are_internal, "a name with a `$` out of place")?;
            field.from_owner &= field.is_sent();
            imported.push(field);
        }
        Ok(imported)
    }

    fn field(&mut self, field: &'a doc::Field) -> Imported<Field> {
        Ok(Field {
            aliases: aliases(&field.aliases),
            fallback: field.fallback.as_deref().map(Box::from),
            exported_default: field.default.as_ref().map(|json| json.to_string().into()),
            interpolated: field.interpolate,
            from_owner: field.from_owner,
            is_position: field.position,
            skips_replay: field.skip_replay,
            ..Field::new(identifier(&field.name)?, self.node(&field.ty)?)
        })
    }

    pub(super) fn node(&mut self, ty: &'a Type) -> Imported<Node> {
        self.nodes += 1;
        require(self.nodes <= MAX_NODES, "more than 262,144 fields")?;
        let unsigned = |width| Node::number(Number::Unsigned, width);
        let signed = |width| Node::number(Number::Signed, width);
        let float = |float, floats| {
            Node::number(Number::Float(floats), if let doc::Float::F32 = float { 4 } else { 8 })
        };
        let wide = |high| {
            Node::structure(
                Style::Wide,
                vec![Field::new("low", unsigned(8)), Field::new("high", high)],
            )
        };
        Ok(match ty {
            Type::Unit => Node::structure(Style::Tuple, Vec::new()),
            Type::Bool => Node::number(Number::Bool, 1),
            Type::U8 => unsigned(1),
            Type::U16 => unsigned(2),
            Type::U32 => unsigned(4),
            Type::U64 => unsigned(8),
            Type::U128 => wide(unsigned(8)),
            Type::I8 => signed(1),
            Type::I16 => signed(2),
            Type::I32 => signed(4),
            Type::I64 => signed(8),
            Type::I128 => wide(signed(8)),
            Type::F32 => float(doc::Float::F32, Floats::Exact),
            Type::F64 => float(doc::Float::F64, Floats::Exact),
            Type::Char => Node::number(Number::Char, 4),
            Type::Ref => Node::number(Number::Ref, 8),
            Type::Quantised { float: kind, step } if (1e-30..=1e30).contains(&(*step as f32)) => {
                float(*kind, Floats::Step(*step))
            }
            Type::Angle { float: kind, bits: bits @ 2..=24 } => float(*kind, Floats::Angle(*bits)),
            Type::Rotation(bits @ 4..=24) => Node::rotation(*bits),
            Type::Bits(bits @ 1..=32) => Node::number(Number::Bits(*bits), 4),
            Type::Quantised { .. } | Type::Angle { .. } | Type::Rotation(_) | Type::Bits(_) => {
                return Err("a step or a number of bits that is out of range".into());
            }
            Type::Struct(fields) => Node::structure(Style::Named, self.fields(fields, false)?),
            Type::Tuple(fields) => Node::structure(Style::Tuple, self.fields(fields, false)?),
            Type::Newtype(field) => {
                Node::structure(Style::Newtype, self.fields(std::slice::from_ref(field), false)?)
            }
            Type::Array { len: len @ ..=INLINE_ARRAY, of } => {
                let items = (0..*len).map(|_| Ok(Field::new("", self.node(of)?)));
                Node::structure(Style::Array, items.collect::<Imported<_>>()?)
            }
            Type::Option(some) => Node::option(self.node(some)?),
            Type::Enum(variants) => self.enumeration(variants)?,
            Type::Text => self.list(Form::Text, &Type::U8)?,
            Type::Serde(shape) => self.serde(shape)?,
            Type::Array { len, of } => self.list(Form::Array(*len), of)?,
            Type::List(item) => self.list(Form::Sequence, item)?,
            Type::Set(item) => self.list(Form::Set, item)?,
            Type::Box(item) => self.list(Form::Boxed, item)?,
            Type::Map(entry) => {
                let key = self.key_size(entry)?;
                self.list(Form::Map(key), entry)?
            }
            Type::Enclosing(_) => {
                return Err("an `enclosing` that is no collection's element".into());
            }
        })
    }

    fn enumeration(&mut self, variants: &'a [doc::Field]) -> Imported<Node> {
        let count = 1..=usize::from(u16::MAX);
        require(count.contains(&variants.len()), "an enum with no variants, or too many")?;
        let variants: Vec<_> = variants.iter().map(|it| self.field(it)).collect::<Imported<_>>()?;
        let is_struct = |it: &Field| matches!(it.node.kind, Kind::Struct { .. });
        require(variants.iter().all(is_struct), "a variant that is no struct")?;
        let is_in_list = self.is_measuring || !self.open_lists.is_empty();
        Ok(if is_in_list {
            Node::packed_enumeration(variants)
        } else {
            Node::enumeration(variants)
        })
    }

    fn serde(&mut self, shape: &str) -> Imported<Node> {
        let hooks = self.serde_hooks.get(shape).copied().unwrap_or(SerdeHooks::OPAQUE);
        let node = self.list(Form::Serde(hooks), &Type::U8)?;
        if let Kind::List(list) = node.kind {
            self.schema.serde_shapes.insert(list.item, shape.into());
        }
        Ok(node)
    }

    fn enclosing(&self, depth: usize) -> Imported<(LayoutId, &'a Type)> {
        self.open_lists
            .get(depth)
            .copied()
            .ok_or("an `enclosing` with no collection around it".into())
    }

    /// The entry may be that of a map which is still being read, so its key is measured by itself.
    fn key_size(&mut self, entry: &'a Type) -> Imported<Size> {
        if self.is_measuring {
            return Ok(Size::ZERO);
        }
        let entry =
            if let Type::Enclosing(depth) = entry { self.enclosing(*depth)?.1 } else { entry };
        let Type::Tuple(parts) = entry else { return Err("a map of no tuple".into()) };
        let is_pair = parts.len() == 2 && parts.iter().all(|part| part.condition.is_none());
        require(is_pair, "a map whose entry is not a key and a value")?;
        self.is_measuring = true;
        let key = self.node(&parts[0].ty);
        self.is_measuring = false;
        Ok(key?.stride())
    }

    fn list(&mut self, form: Form, item: &'a Type) -> Imported<Node> {
        let unit = || Node::structure(Style::Tuple, Vec::new());
        let id = match item {
            _ if self.is_measuring => self.schema.add_layout(unit()),
            Type::Enclosing(depth) => self.enclosing(*depth)?.0,
            _ => {
                let id = self.schema.add_layout(unit());
                self.open_lists.push((id, item));
                let mut node = self.node(item)?;
                self.open_lists.pop();
                node.place(Size::ZERO, 0);
                self.schema.replace_layout(id, node);
                id
            }
        };
        Ok(Node::new(Size::LIST, Kind::List(List { item: id, form })))
    }
}

/// `methods` are the group methods that the field's struct has named so far.
fn condition<'a>(field: &'a doc::Field, methods: &mut Vec<&'a str>) -> Imported<Condition> {
    let Some(word) = field.condition.as_deref() else { return Ok(Condition::Always) };
    if let ("group", Some(method)) = (word, field.group.as_deref()) {
        if !methods.contains(&method) {
            methods.push(method);
        }
        let position = methods.iter().position(|known| *known == method);
        let name = position.and_then(|position| GROUP_METHODS.get(position));
        return name.map(|name| Condition::Group(name)).ok_or("too many `group` methods".into());
    }
    let known = PLAIN_CONDITIONS.into_iter().find(|it| it.attribute() == Some(word));
    known.ok_or_else(|| {
        format!("the unknown condition `{}`", Escaped::truncated(word, MAX_NAME_BYTES))
    })
}
