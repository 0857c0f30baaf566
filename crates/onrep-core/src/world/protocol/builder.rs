//! Building a protocol. Whatever the macros cannot check for one type alone is checked here.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::calls::CallTable;
use super::{Actor, ActorCode, ActorSpec, Calls, InputCode, Protocol, Shared};
use crate::collections::Map;
use crate::error::Error;
use crate::row::{Floats, Mode, Rows};
use crate::schema::{
    ActorLayout, ActorSchema, CallSchema, InputSchema, Limits, Node, Options, Schema, names,
};
use crate::value::components::ComponentType;
use crate::value::describe::Describer;
use crate::value::replicate::flatten;
use crate::versions::Dialects;

/// A longer history would only take memory: no client's claim reaches so far back.
const MAX_HISTORY_SECONDS: f32 = 10.0;

/// Collects the types of a [`Protocol`].
#[derive(Debug)]
#[must_use]
pub struct ProtocolBuilder {
    name: String,
    registrations: Vec<Registration>,
    save_version: u32,
    limits: Limits,
    version: u32,
    /// The exported schemas of older builds.
    accepted: Vec<Vec<u8>>,
}

/// Describes a predicted type's input, and gives the code that steps the type.
pub(crate) type DescribeInput = fn(&mut Describer) -> (InputSchema, InputCode);

/// A type that the game has added. It is described only in `build`, once the order is known.
#[derive(Debug)]
struct Registration {
    type_id: TypeId,
    spec: ActorSpec,
    describe: fn(&mut Describer) -> Result<Description, String>,
    describe_input: Option<DescribeInput>,
}

/// A type that is described, and not yet checked against the layouts of the others.
struct Description {
    root: Node,
    default: Rows,
    calls: Vec<CallSchema>,
    input: Option<InputSchema>,
    can_attach: bool,
    code: ActorCode,
}

impl ProtocolBuilder {
    pub(super) fn new(name: String) -> Self {
        Self {
            name,
            registrations: Vec::new(),
            save_version: 0,
            limits: Limits::default(),
            version: 0,
            accepted: Vec::new(),
        }
    }

    /// Adds an actor type, with its calls.
    pub fn actor<T: Actor>(mut self) -> Self {
        self.register::<T>();
        self
    }

    /// Adds an actor type that takes inputs.
    pub(crate) fn actor_with_input<T: Actor>(mut self, describe_input: DescribeInput) -> Self {
        self.register::<T>().describe_input = Some(describe_input);
        self
    }

    /// Replaces the default limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets the version that saves are given, which is 0 at first. Raise it when older saves need
    /// [migrating](crate::save::Load::migrate); a save of a higher version is refused.
    pub fn save_version(self, save_version: u32) -> Self {
        Self { save_version, ..self }
    }

    /// Numbers this release of the game, from 0 at first. Raise it with each release that changes a type.
    ///
    /// A client that cannot play is then told whether it is too old or too new, and the server's game can ask
    /// for a [client's version](crate::World::client_version).
    pub fn version(self, version: u32) -> Self {
        Self { version, ..self }
    }

    /// Lets the clients and feed readers of an older release play on this one. `schema` is the text that its
    /// [`Protocol::export_schema`] gave. Call it once for each release. Only a server needs it.
    ///
    /// Each client is served in its own schema, under this protocol's conditions. [`build`](Self::build) fails
    /// if a change cannot be served, and names the field and the cure.
    pub fn accept(mut self, schema: impl AsRef<[u8]>) -> Self {
        self.accepted.push(schema.as_ref().to_vec());
        self
    }

    /// Adding a type twice is harmless.
    fn register<T: Actor>(&mut self) -> &mut Registration {
        let type_id = TypeId::of::<T>();
        let known = self.registrations.iter().position(|known| known.type_id == type_id);
        match known {
            Some(position) => &mut self.registrations[position],
            None => self.registrations.push_mut(Registration {
                type_id,
                spec: T::SPEC,
                describe: Description::of::<T>,
                describe_input: None,
            }),
        }
    }

    /// Checks the types. Fails if two share a name, if an attribute cannot apply where it stands, or if an
    /// [accepted](Self::accept) schema cannot be served.
    pub fn build(mut self) -> Result<Protocol, Error> {
        // Local types come last, so that the others have the same numbers with or without them.
        self.registrations.sort_by_key(|Registration { spec, .. }| (spec.is_local, spec.name));
        self.check_names()?;

        let has_predicted_spawns = self.registrations.iter().any(|it| it.spec.is_spawn_predicted);
        let mut describer = Describer::default();
        let mut descriptions = Vec::new();
        for registration in &self.registrations {
            let mut description =
                (registration.describe)(&mut describer).map_err(Error::Protocol)?;
            if let Some(describe_input) = registration.describe_input {
                let (input, code) = describe_input(&mut describer);
                let counts_spawns = has_predicted_spawns && !input.is_pulled;
                description.input = Some(InputSchema { counts_spawns, ..input });
                description.code.input = Some(code);
            }
            descriptions.push(description);
        }

        let mut schema = describer.finish();
        schema.name = self.name;
        schema.limits = self.limits;
        schema.version = self.version;
        let mut shared = Shared {
            schema,
            code: Default::default(),
            save_version: self.save_version,
            dialects: Dialects::default(),
        };
        for description in descriptions {
            let (actor, code) = description.check(&shared.schema).map_err(Error::Protocol)?;
            shared.schema.add_actor(actor);
            shared.code.push(code);
        }
        shared.dialects = Dialects::new(&self.accepted, &shared.schema).map_err(Error::Protocol)?;
        Ok(Protocol(Arc::new(shared)))
    }

    fn check_names(&self) -> Result<(), Error> {
        let mut seen = BTreeSet::new();
        for Registration { spec, .. } in &self.registrations {
            for name in spec.aliases.iter().chain([&spec.name]) {
                if !seen.insert(*name) {
                    return Err(Error::Protocol(format!(
                        "two actor types are named `{name}`; give one `#[actor(name = \"...\")]`"
                    )));
                }
            }
        }
        if self.registrations.len() > usize::from(u16::MAX) {
            return Err(Error::Protocol("a protocol holds at most 65,535 actor types".into()));
        }
        Ok(())
    }
}

/// Adds the calls of an actor's components, and gives the position of the first of each.
fn add_components<T: Actor>(table: &mut CallTable) -> Result<Map<TypeId, Option<u16>>, String> {
    let mut types = Vec::new();
    T::__list_components(&mut types);
    let mut components = Map::default();
    for ComponentType { id, name, add_calls } in types {
        let first_call = add_calls.map(|_| table.schemas.len() as u16);
        if let Some(Some(_)) = components.insert(id, first_call) {
            return Err(format!(
                "{} holds two of the component `{name}`, so a call could not say which it is for; declare the calls on a struct that holds both",
                T::SPEC.name
            ));
        }
        if let Some(add_calls) = add_calls {
            add_calls(table);
        }
    }
    Ok(components)
}

impl Description {
    /// An error says what is wrong, starting with the type's name.
    fn of<T: Actor>(describer: &mut Describer) -> Result<Self, String> {
        let root = T::describe(describer, Floats::Exact);
        let mut table = CallTable { describer: std::mem::take(describer), ..CallTable::default() };
        T::calls(&mut Calls::of_actor(&mut table));
        let components = add_components::<T>(&mut table)?;
        *describer = table.describer;
        let code = ActorCode::of::<T>(table.code, components);
        let blank = T::default();
        let default = flatten(&blank, Mode::WIRE);
        let can_attach = blank.__place().is_some_and(|place| place.__placement().is_some());
        Ok(Self { root, default, calls: table.schemas, input: None, can_attach, code })
    }

    /// An error says what is wrong, starting with the type's name.
    fn check(self, schema: &Schema) -> Result<(ActorSchema, ActorCode), String> {
        let Self { root, mut default, calls, input, can_attach, code } = self;
        let ActorSpec { name, with_motion, history, is_spawn_predicted, is_local, .. } = code.spec;
        if is_local && (is_spawn_predicted || input.is_some()) {
            return Err(format!(
                "{name} is `local`, so nothing of it can be predicted; remove `local`"
            ));
        }
        if history.is_some_and(|seconds| seconds > MAX_HISTORY_SECONDS) {
            return Err(format!(
                "{name}'s `history` is in seconds, and at most {MAX_HISTORY_SECONDS}; 0.5 covers a round trip of 250 ms"
            ));
        }
        let history = history.map(Duration::from_secs_f32);
        let options = Options { with_motion, history, is_spawn_predicted, can_attach };
        let layout = ActorLayout::new(schema, root, input.as_ref(), options)
            .map_err(|problem| format!("{name}{problem}"))?;
        if input.is_some() && layout.written.is_some() {
            return Err(format!(
                "{name} takes inputs and has a `from_owner` field; put that value in its input, or in an actor of its own that is attached to it"
            ));
        }
        for call in &calls {
            schema.check_call(call)?;
        }
        if input.as_ref().is_some_and(|input| input.step.is_zero()) {
            return Err(format!("{name}'s `Predict::STEP` is zero; give the length of a step"));
        }
        // The layout has onrep's own fields after the game's, and they start as zero.
        default.resize(1, layout.size());
        let (name, aliases) = (name.into(), names(code.spec.aliases));
        Ok((ActorSchema { name, aliases, is_local, layout, options, default, calls, input }, code))
    }
}
