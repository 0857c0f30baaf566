//! Writing a schema down. Equal protocols give equal text, whatever the order of their registration.

use super::defaults::{Defaults, Source, placed};
use super::document::{self as doc, Document, Type};
use super::plan::named_arguments;
use crate::json::{Quoting, Writer, is_signed_wide};
use crate::row::{Floats, Mode, Rows};
use crate::schema::{
    ActorSchema, CallSchema, Cell, Condition, Field, Form, Kind, LayoutId, List, Name, Node,
    Number, Route, Schema, Style,
};

/// Whether a field of an actor can be in a replay. Of onrep's own, those that drawing needs are.
pub(crate) fn is_recorded(field: &Field) -> bool {
    field.is_sent() && !matches!(&*field.name, "$input" | "$spawn" | "$written")
}

/// The file that a game commits.
pub(crate) fn export(schema: &Schema) -> String {
    let document = Exporter::new(schema).document(false);
    serde_json::to_string_pretty(&document).expect("every key is text") + "\n"
}

/// The schema in a replay's header.
pub(crate) fn export_for_replay(schema: &Schema) -> Vec<u8> {
    serde_json::to_vec(&Exporter::new(schema).document(true)).expect("every key is text")
}

fn texts(names: &[Name]) -> Vec<String> {
    names.iter().map(Name::to_string).collect()
}

struct Exporter<'a> {
    schema: &'a Schema,
    /// The element types of the lists that are being written, outermost first.
    open_lists: Vec<LayoutId>,
}

impl<'a> Exporter<'a> {
    fn new(schema: &'a Schema) -> Self {
        Self { schema, open_lists: Vec::new() }
    }

    fn document(mut self, is_for_replay: bool) -> Document {
        let Schema { name, version, limits, .. } = self.schema;
        let actors = self.schema.shared_actors().iter();
        Document {
            onrep_schema: doc::FORMAT,
            name: name.clone(),
            version: *version,
            limits: doc::Limits {
                actor_bytes: limits.actor_bytes,
                call_bytes: limits.call_bytes,
                depth: limits.depth,
                collection_len: limits.collection_len as u64,
                streams: limits.streams as u64,
            },
            actors: actors.map(|actor| self.actor(actor, is_for_replay)).collect(),
        }
    }

    fn actor(&mut self, actor: &ActorSchema, is_for_replay: bool) -> doc::Actor {
        let root = &actor.layout.root;
        let internal = root.children().iter().filter(|it| it.is_internal() && is_recorded(it));
        doc::Actor {
            name: actor.name.to_string(),
            aliases: texts(&actor.aliases),
            with_motion: actor.options.with_motion,
            history_ms: actor.options.history.map(|history| history.as_millis() as u64),
            predicted_spawn: actor.options.is_spawn_predicted,
            attaches: actor.options.can_attach,
            fields: self.fields(root, &[]),
            internal: internal.filter(|_| is_for_replay).map(|it| self.field(it, &[])).collect(),
            calls: actor.calls.iter().map(|call| self.call(actor, call)).collect(),
            input: actor.input.as_ref().map(|input| doc::Input {
                step_nanos: input.step.as_nanos() as u64,
                driven: input.is_pulled,
                ty: self.ty(self.schema.layout(input.layout), &[]),
            }),
        }
    }

    fn call(&mut self, actor: &ActorSchema, call: &CallSchema) -> doc::Call {
        let (holder, method) = call.holder_and_method();
        doc::Call {
            name: method.into(),
            aliases: texts(&call.aliases),
            component: (holder != actor.name).then(|| holder.into()),
            route: match call.spec.route {
                Route::Server => doc::Route::Server,
                Route::Client => doc::Route::Client,
                Route::Multicast => doc::Route::Multicast,
            },
            reliable: call.spec.reliable,
            arguments: self.fields(&named_arguments(self.schema, call), &[]),
            reply: call.reply.map(|reply| self.ty(self.schema.layout(reply), &[])),
        }
    }

    /// The game's own fields of a struct, which is inside `holders`.
    fn fields(&mut self, node: &Node, holders: &[&Node]) -> Vec<doc::Field> {
        let holders = [holders, &[node]].concat();
        // In a tuple a `save_only` field keeps its place, since the feed's JSON does.
        let shown =
            |field: &&Field| !field.is_internal() && (field.is_sent() || field.name.is_empty());
        node.children().iter().filter(shown).map(|field| self.field(field, &holders)).collect()
    }

    fn field(&mut self, field: &Field, holders: &[&Node]) -> doc::Field {
        let condition = field.condition.attribute().map(String::from);
        if !field.is_sent() {
            return doc::Field { condition, ..doc::Field::default() };
        }
        doc::Field {
            name: field.name.to_string(),
            aliases: texts(&field.aliases),
            ty: self.ty(&field.node, holders),
            default: self.default(field, holders),
            fallback: None,
            condition,
            group: if let Condition::Group(method) = field.condition {
                Some(method.into())
            } else {
                None
            },
            skip_replay: field.skips_replay,
            interpolate: field.interpolated,
            position: field.is_position,
            from_owner: field.from_owner,
        }
    }

    /// A struct has none of its own, since each of its fields has one.
    fn default(&self, field: &Field, holders: &[&Node]) -> Option<serde_json::Value> {
        if let Kind::Struct { style: Style::Named | Style::Tuple | Style::Newtype, .. } =
            field.node.kind
        {
            return None;
        }
        let json_from = |source| {
            self.json(
                &field.node,
                &Defaults { schema: self.schema, source }.of_field(holders, field)?,
            )
        };
        json_from(Source::Declared)
            .filter(|json| Some(json) != json_from(Source::Implicit).as_ref())
    }

    fn json(&self, node: &Node, value: &Rows) -> Option<serde_json::Value> {
        let mut text = Vec::new();
        let writer = Writer::new(self.schema, Mode::WIRE, Quoting::None, &mut text).opaque_serde();
        writer.write(node, placed(node, Some(value.all())).all(), None).ok()?;
        serde_json::from_slice(&text).ok()
    }

    fn ty(&mut self, node: &Node, holders: &[&Node]) -> Type {
        match &node.kind {
            Kind::Number(cell) => number(*cell),
            Kind::Struct { style, fields } => self.structure(node, (*style, fields), holders),
            Kind::Enum { optional: true, variants, .. } => {
                Type::Option(Box::new(self.ty(&variants[1].node, &[])))
            }
            Kind::Enum { variants, .. } => {
                Type::Enum(variants.iter().map(|variant| self.variant(variant)).collect())
            }
            Kind::List(list) => self.list(*list),
        }
    }

    fn structure(
        &mut self,
        node: &Node,
        (style, fields): (Style, &[Field]),
        holders: &[&Node],
    ) -> Type {
        match style {
            Style::Rotation(bits) => Type::Rotation(bits),
            Style::Wide if is_signed_wide(fields) => Type::I128,
            Style::Wide => Type::U128,
            Style::Array => {
                let item = fields.first().map_or(Type::Unit, |first| self.ty(&first.node, &[]));
                Type::Array { len: fields.len(), of: Box::new(item) }
            }
            Style::Named => Type::Struct(self.fields(node, holders)),
            Style::Tuple if fields.is_empty() => Type::Unit,
            Style::Tuple => Type::Tuple(self.fields(node, holders)),
            Style::Newtype => Type::Newtype(Box::new(self.fields(node, holders).remove(0))),
        }
    }

    fn variant(&mut self, variant: &Field) -> doc::Field {
        doc::Field {
            name: variant.name.to_string(),
            aliases: texts(&variant.aliases),
            ty: self.ty(&variant.node, &[]),
            fallback: variant.fallback.as_deref().map(String::from),
            ..doc::Field::default()
        }
    }

    fn list(&mut self, list: List) -> Type {
        match list.form {
            Form::Text => Type::Text,
            Form::Serde(_) => Type::Serde(self.schema.serde_shape(list).unwrap_or_default()),
            Form::Sequence => Type::List(self.item(list.item)),
            Form::Array(len) => Type::Array { len, of: self.item(list.item) },
            Form::Boxed => Type::Box(self.item(list.item)),
            Form::Set => Type::Set(self.item(list.item)),
            Form::Map(_) => Type::Map(self.item(list.item)),
        }
    }

    /// A type that contains itself ends where its signature does, so it reads back with the same one.
    fn item(&mut self, item: LayoutId) -> Box<Type> {
        if let Some(depth) = self.open_lists.iter().position(|open| *open == item) {
            return Box::new(Type::Enclosing(depth));
        }
        self.open_lists.push(item);
        let ty = self.ty(self.schema.layout(item), &[]);
        self.open_lists.pop();
        Box::new(ty)
    }
}

fn number(cell: Cell) -> Type {
    let float = if cell.width == 4 { doc::Float::F32 } else { doc::Float::F64 };
    match (cell.number, cell.width) {
        (Number::Bool, _) => Type::Bool,
        (Number::Char, _) => Type::Char,
        (Number::Ref, _) => Type::Ref,
        (Number::Bits(bits), _) => Type::Bits(bits),
        (Number::Unsigned, 1) => Type::U8,
        (Number::Unsigned, 2) => Type::U16,
        (Number::Unsigned, 4) => Type::U32,
        (Number::Unsigned, _) => Type::U64,
        (Number::Signed, 1) => Type::I8,
        (Number::Signed, 2) => Type::I16,
        (Number::Signed, 4) => Type::I32,
        (Number::Signed, _) => Type::I64,
        (Number::Float(Floats::Exact), 4) => Type::F32,
        (Number::Float(Floats::Exact), _) => Type::F64,
        (Number::Float(Floats::Step(step)), _) => Type::Quantised { float, step },
        (Number::Float(Floats::Angle(bits)), _) => Type::Angle { float, bits },
    }
}
