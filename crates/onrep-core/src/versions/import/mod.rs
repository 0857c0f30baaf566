//! Reading an exported schema back. It has the manifest of the protocol that wrote it, and no code.

mod values;

use std::time::Duration;

use self::values::{Imported, Importer, aliases};
use super::defaults::{Defaults, Source};
use super::document::{self as doc, Document};
use crate::collections::Map;
use crate::row::Rows;
use crate::schema::{
    ActorLayout, ActorSchema, CallSchema, CallSpec, Field, InputSchema, Limits, Name, Node, Number,
    Options, Route, Schema, SerdeHooks, Style,
};
use crate::text::Escaped;

/// Where the fields that onrep adds to an actor come from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Internals {
    /// They follow from its attributes, as on the wire.
    Derived,
    /// The file lists them, as a replay does.
    Listed,
}

/// A schema that a game has committed. An error is the end of a sentence about the file.
pub(super) fn import(
    bytes: &[u8],
    serde_hooks: &Map<String, SerdeHooks>,
) -> Result<Schema, String> {
    read(bytes, serde_hooks, Internals::Derived)
}

/// The schema in a replay's header. Its actors have zeros for defaults.
pub(crate) fn import_recorded(bytes: &[u8]) -> Result<Schema, String> {
    read(bytes, &Map::default(), Internals::Listed)
}

fn read(
    bytes: &[u8],
    serde_hooks: &Map<String, SerdeHooks>,
    internals: Internals,
) -> Result<Schema, String> {
    let document = Document::parse(bytes)?;
    schema(&document, serde_hooks, internals)
        .map_err(|problem| format!("is malformed: it has {}", Escaped(&problem)))
}

fn schema(
    document: &Document,
    serde_hooks: &Map<String, SerdeHooks>,
    internals: Internals,
) -> Imported<Schema> {
    let is_sorted = document.actors.is_sorted_by(|one, next| one.name < next.name);
    if !is_sorted || document.actors.len() > usize::from(u16::MAX) {
        return Err("actor types that are not in order of name, or too many".into());
    }
    let mut schema = Schema::default();
    schema.name.clone_from(&document.name);
    schema.version = document.version;
    schema.limits = limits(&document.limits);
    let mut importer = Importer::new(schema, serde_hooks);
    let has_predicted_spawns = document.actors.iter().any(|actor| actor.predicted_spawn);
    for actor in &document.actors {
        let imported = importer.actor(actor, internals, has_predicted_spawns);
        let imported = imported.map_err(|problem| format!("{problem}, in `{}`", actor.name))?;
        importer.schema.add_actor(imported);
    }
    Ok(importer.schema)
}

fn limits(limits: &doc::Limits) -> Limits {
    let count = |count: u64| usize::try_from(count).unwrap_or(usize::MAX);
    Limits::default()
        .actor_bytes(limits.actor_bytes)
        .call_bytes(limits.call_bytes)
        .depth(limits.depth)
        .collection_len(count(limits.collection_len))
        .streams(count(limits.streams))
}

impl<'a> Importer<'a> {
    fn actor(
        &mut self,
        actor: &'a doc::Actor,
        internals: Internals,
        has_predicted_spawns: bool,
    ) -> Imported<ActorSchema> {
        let options = Options {
            with_motion: actor.with_motion,
            history: actor.history_ms.map(Duration::from_millis),
            is_spawn_predicted: actor.predicted_spawn,
            can_attach: actor.attaches,
        };
        if actor.calls.len() > usize::from(u16::MAX) {
            return Err("too many calls".into());
        }
        let calls =
            actor.calls.iter().map(|call| self.call(actor, call)).collect::<Imported<_>>()?;
        let input = actor.input.as_ref().map(|it| self.input(actor, it, has_predicted_spawns));
        let input = input.transpose()?;

        let mut fields = self.fields(&actor.fields, false)?;
        let style = match &fields[..] {
            [only] if only.name.is_empty() => Style::Newtype,
            [first, ..] if first.name.is_empty() => Style::Tuple,
            _ => Style::Named,
        };
        let own = Node::structure(style, fields.clone());
        let misplaced = |problem| format!("an attribute out of place: the field {problem}");
        let (layout, default) = if internals == Internals::Listed {
            fields.extend(self.fields(&actor.internal, true)?);
            let whole = (Node::structure(style, fields), own.size);
            let layout = ActorLayout::of_whole(&self.schema, whole, None, Options::default());
            let layout = layout.map_err(misplaced)?;
            let zeros = Rows::single(layout.size());
            (layout, zeros)
        } else {
            let layout = ActorLayout::new(&self.schema, own, input.as_ref(), options);
            let layout = layout.map_err(misplaced)?;
            let default =
                Defaults { schema: &self.schema, source: Source::Any }.of_node(&layout.root);
            (layout, default.ok_or("a default that is missing or does not fit its type")?)
        };
        Ok(ActorSchema {
            name: actor.name.clone().into(),
            aliases: aliases(&actor.aliases),
            is_local: false,
            layout,
            options,
            default,
            calls,
            input,
        })
    }

    fn call(&mut self, actor: &doc::Actor, call: &'a doc::Call) -> Imported<CallSchema> {
        let mut argument_names = Vec::new();
        let mut arguments = Vec::new();
        for argument in self.fields(&call.arguments, false)? {
            let names = [std::slice::from_ref(&argument.name), &argument.aliases].concat();
            argument_names.push(names.into());
            arguments.push(Field { name: Name::default(), aliases: Box::default(), ..argument });
        }
        let route = match call.route {
            doc::Route::Server => Route::Server,
            doc::Route::Client => Route::Client,
            doc::Route::Multicast => Route::Multicast,
        };
        let reply = call.reply.as_ref().map(|reply| self.node(reply)).transpose()?;
        Ok(CallSchema {
            // What is left empty here serves only to run a call.
            spec: CallSpec {
                name: "",
                aliases: &[],
                route,
                reliable: call.reliable,
                non_finite: true,
                arguments: &[],
            },
            name: format!("{}::{}", call.component.as_ref().unwrap_or(&actor.name), call.name),
            aliases: aliases(&call.aliases),
            argument_names,
            arguments: self.add_layout(Node::structure(Style::Tuple, arguments)),
            reply: reply.map(|reply| self.add_layout(reply)),
        })
    }

    fn input(
        &mut self,
        actor: &doc::Actor,
        input: &'a doc::Input,
        has_predicted_spawns: bool,
    ) -> Imported<InputSchema> {
        let node = self.node(&input.ty)?;
        Ok(InputSchema {
            name: format!("{}::input", actor.name),
            layout: self.add_layout(node),
            step: Duration::from_nanos(input.step_nanos),
            max_catch_up: Duration::ZERO,
            is_pulled: input.driven,
            counts_spawns: has_predicted_spawns && !input.driven,
            residual_word: self.add_layout(Node::number(Number::Signed, size_of::<i32>())),
        })
    }
}
