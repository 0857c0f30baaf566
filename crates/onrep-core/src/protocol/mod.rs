//! What both sides must agree on: the actor types, their calls, and the limits.
//!
//! Types are numbered by name, so the order of registration does not matter.

pub(crate) mod actor;
pub(crate) mod calls;
pub(crate) mod debug;
pub(crate) mod manifest;
pub(crate) mod signatures;

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;

pub use actor::Actor;
pub(crate) use actor::ActorType;

use self::actor::Registration;
use crate::error::Error;
use crate::prediction::Predict;
use crate::prediction::step::Predictor;
use crate::schema::{Describer, Limits, Schema};

/// The actor types of a game. Build the same one on the server and on clients; cloning is cheap.
#[derive(Clone)]
pub struct Protocol(Arc<Shared>);

struct Shared {
    name: String,
    schema: Schema,
    types: Vec<ActorType>,
    limits: Limits,
    timed: bool,
    save_version: u32,
}

impl Protocol {
    /// Starts a protocol. A client whose `name` differs from the server's is refused, so put a
    /// version in it to turn away old builds.
    pub fn builder(name: impl Into<String>) -> ProtocolBuilder {
        ProtocolBuilder {
            name: name.into(),
            registrations: Vec::new(),
            limits: Limits::default(),
            save_version: 0,
        }
    }

    #[inline]
    pub(crate) fn name(&self) -> &str {
        &self.0.name
    }

    #[inline]
    pub(crate) fn schema(&self) -> &Schema {
        &self.0.schema
    }

    #[inline]
    pub(crate) fn types(&self) -> &[ActorType] {
        &self.0.types
    }

    #[inline]
    pub(crate) fn actor(&self, kind: u16) -> &ActorType {
        &self.0.types[usize::from(kind)]
    }

    #[inline]
    pub(crate) fn limits(&self) -> &Limits {
        &self.0.limits
    }

    pub(crate) fn save_version(&self) -> u32 {
        self.0.save_version
    }

    /// Whether records say when they were made, which interpolation needs.
    #[inline]
    pub(crate) fn is_timed(&self) -> bool {
        self.0.timed
    }

    #[inline]
    pub(crate) fn kind_bits(&self) -> u32 {
        self.0.types.len().next_power_of_two().ilog2()
    }

    pub(crate) fn kind_of<T: Actor>(&self) -> Result<u16, Error> {
        let kind = self.types().iter().position(|actor| actor.id == TypeId::of::<T>());
        kind.map(|kind| kind as u16).ok_or(Error::Unregistered(T::SPEC.name))
    }
}

impl fmt::Debug for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let actors: Vec<_> = self.types().iter().map(|actor| actor.spec.name).collect();
        f.debug_struct("Protocol").field("name", &self.name()).field("actors", &actors).finish()
    }
}

/// Collects the types of a [`Protocol`].
#[derive(Debug)]
#[must_use]
pub struct ProtocolBuilder {
    name: String,
    registrations: Vec<Registration>,
    save_version: u32,
    limits: Limits,
}

impl ProtocolBuilder {
    /// Adds an actor type, with its calls.
    pub fn actor<T: Actor>(mut self) -> Self {
        self.register::<T>();
        self
    }

    /// Adds an actor type whose owner moves it ahead of the server.
    pub fn predicted<T: Predict>(mut self) -> Self {
        self.register::<T>().predictor = Some(Predictor::new::<T>);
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

    fn register<T: Actor>(&mut self) -> &mut Registration {
        let known = self.registrations.iter().position(|known| known.id == TypeId::of::<T>());
        let index = known.unwrap_or_else(|| {
            self.registrations.push(Registration::new::<T>());
            self.registrations.len() - 1
        });
        &mut self.registrations[index]
    }

    /// Checks the types. Fails if two share a name, or an attribute cannot apply where it stands.
    pub fn build(mut self) -> Result<Protocol, Error> {
        self.registrations.sort_by_key(|registration| registration.spec.name);
        let names = self.registrations.iter().flat_map(|registration| {
            registration.spec.aliases.iter().chain([&registration.spec.name])
        });
        let mut seen = std::collections::BTreeSet::new();
        if let Some(name) = names.into_iter().find(|name| !seen.insert(**name)) {
            return Err(Error::Protocol(format!(
                "two actor types are named `{name}`; give one `#[actor(name = \"...\")]`"
            )));
        }
        if self.registrations.len() > usize::from(u16::MAX) {
            return Err(Error::Protocol("a protocol holds at most 65,535 actor types".into()));
        }
        let mut describer = Describer::default();
        let described: Vec<_> =
            self.registrations.into_iter().map(|actor| actor.describe(&mut describer)).collect();
        let schema = describer.finish();
        let types = described.into_iter().map(|actor| actor.check(&schema));
        let types: Vec<ActorType> = types.collect::<Result<_, _>>().map_err(Error::Protocol)?;
        let timed = types.iter().any(|actor| actor.layout.motion.is_some());
        Ok(Protocol(Arc::new(Shared {
            name: self.name,
            schema,
            types,
            limits: self.limits,
            timed,
            save_version: self.save_version,
        })))
    }
}
