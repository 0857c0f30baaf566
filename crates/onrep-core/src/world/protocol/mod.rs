//! The actor types of a game: their [`Schema`], and the game code that a world runs for each.
//!
//! Types are numbered by name, so the order of registration does not matter.

mod actor;
mod builder;
mod calls;

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;

pub use actor::{Actor, ActorSpec, blank};
pub(crate) use actor::{ActorCode, InputCode, InputInfo, StandIn};
pub use builder::ProtocolBuilder;
pub(crate) use calls::{Arguments, Invocation, Outcome};
pub use calls::{Calls, ComponentRpcs, NoCalls, Rpcs, Verdict};

use crate::error::Error;
use crate::ids::{ByType, TypeIndex};
use crate::schema::{ActorSchema, Limits, Schema};
use crate::versions::{Dialects, export};

/// The actor types of a game. Build the same one on the server and on clients; cloning is cheap.
#[derive(Clone)]
pub struct Protocol(Arc<Shared>);

struct Shared {
    schema: Schema,
    code: ByType<ActorCode>,
    save_version: u32,
    dialects: Dialects,
}

impl Protocol {
    /// Starts a protocol. A client whose `name` differs from the server's is refused.
    pub fn builder(name: impl Into<String>) -> ProtocolBuilder {
        ProtocolBuilder::new(name.into())
    }

    /// The schema as JSON: every type, field and call that travels. Commit it with each release, for later ones
    /// to [accept](ProtocolBuilder::accept). The same protocol always gives the same text.
    pub fn export_schema(&self) -> String {
        export(self.schema())
    }

    /// The older schemas that it accepts.
    #[inline]
    pub(crate) fn dialects(&self) -> &Dialects {
        &self.0.dialects
    }

    #[inline]
    pub(crate) fn name(&self) -> &str {
        &self.0.schema.name
    }

    #[inline]
    pub(crate) fn schema(&self) -> &Schema {
        &self.0.schema
    }

    #[inline]
    pub(crate) fn limits(&self) -> &Limits {
        &self.0.schema.limits
    }

    #[inline]
    pub(crate) fn types(&self) -> &ByType<ActorSchema> {
        self.0.schema.actors()
    }

    #[inline]
    pub(crate) fn actor(&self, type_index: TypeIndex) -> &ActorSchema {
        self.0.schema.actor(type_index)
    }

    #[inline]
    pub(crate) fn code(&self, type_index: TypeIndex) -> &ActorCode {
        &self.0.code[type_index]
    }

    /// What the type's `#[actor(..)]` says.
    #[inline]
    pub(crate) fn spec(&self, type_index: TypeIndex) -> &ActorSpec {
        &self.code(type_index).spec
    }

    pub(crate) fn save_version(&self) -> u32 {
        self.0.save_version
    }

    pub(crate) fn type_index_of<T: Actor>(&self) -> Result<TypeIndex, Error> {
        let found = self.0.code.position(|code| code.type_id == TypeId::of::<T>());
        found.ok_or(Error::Unregistered(T::SPEC.name))
    }
}

impl fmt::Debug for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let actors: Vec<_> = self.types().iter().map(|actor| &actor.name).collect();
        f.debug_struct("Protocol").field("name", &self.name()).field("actors", &actors).finish()
    }
}
