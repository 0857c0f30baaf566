//! Telling an app of the game's types.

use std::any::TypeId;
use std::time::Duration;

use bevy_app::App;
use bevy_time::{Fixed, Time};
use onrep::{ComponentRpcs, Driven, Error, Predict, Protocol, ProtocolBuilder};

use crate::actors::Actors;
use crate::events::ComponentCalled;
use crate::kinds::{ActorComponent, Kinds};
use crate::queue::{self, Queue};
use crate::server;
use crate::session::{self, NextSession, Session};

/// Builds the game's protocol, from any of its plug-ins and in any order. The server and its clients add the same types.
pub trait OnrepApp: sealed::Sealed {
    /// Adds an actor type. An entity that gains this component becomes an actor, and its calls trigger
    /// [`Called`](crate::Called).
    fn add_actor<T: ActorComponent>(&mut self) -> &mut Self;

    /// Adds one that its owner moves ahead of the server, and sets `Time<Fixed>` to its `STEP`.
    fn add_predicted<T: ActorComponent + Predict>(&mut self) -> &mut Self;

    /// Adds one that takes inputs and that the game steps itself, and sets `Time<Fixed>` to its `STEP`.
    fn add_driven<T: ActorComponent + Driven>(&mut self) -> &mut Self;

    /// Has the calls of an onrep component, which is a field of actors, trigger [`ComponentCalled`].
    fn add_component_calls<C: ComponentRpcs>(&mut self) -> &mut Self;

    /// Sets anything else of the protocol, such as its version or its limits.
    fn configure_protocol(
        &mut self,
        configure: impl Fn(ProtocolBuilder) -> ProtocolBuilder + Send + Sync + 'static,
    ) -> &mut Self;

    /// Starts a session in `PreStartup`, or in the next frame's `First` if the app has begun. A system uses
    /// [the command](crate::OnrepCommands::start_session) of this name.
    fn start_session(&mut self, session: Session) -> &mut Self;

    /// The protocol so far: to export its schema, or for a bot or a tool that has no app.
    fn protocol(&self) -> Result<Protocol, Error>;
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for bevy_app::App {}
}

fn set_step(app: &mut App, step: Duration) {
    // Bevy panics at zero, which building the protocol refuses with the type's name.
    if !step.is_zero() {
        app.world_mut().get_resource_or_init::<Time<Fixed>>().set_timestep(step);
    }
}

impl OnrepApp for App {
    fn add_actor<T: ActorComponent>(&mut self) -> &mut Self {
        if Kinds::add::<T>(self.world_mut()) {
            self.init_resource::<Actors>().init_resource::<Queue>();
            self.add_observer(queue::on_insert::<T>).add_observer(queue::on_remove::<T>);
            self.configure_protocol(ProtocolBuilder::actor::<T>);
        }
        self
    }

    fn add_predicted<T: ActorComponent + Predict>(&mut self) -> &mut Self {
        set_step(self, T::STEP);
        self.add_actor::<T>().configure_protocol(ProtocolBuilder::predicted::<T>);
        self.world_mut().resource_mut::<Kinds>().predicted.insert(TypeId::of::<T>());
        self
    }

    fn add_driven<T: ActorComponent + Driven>(&mut self) -> &mut Self {
        set_step(self, T::STEP);
        self.add_actor::<T>().configure_protocol(ProtocolBuilder::driven::<T>);
        let driven = &mut self.world_mut().resource_mut::<Kinds>().into_inner().driven;
        if driven.iter().all(|(type_id, _)| *type_id != TypeId::of::<T>()) {
            driven.push((TypeId::of::<T>(), server::take_inputs::<T>));
        }
        self
    }

    fn add_component_calls<C: ComponentRpcs>(&mut self) -> &mut Self {
        let mut kinds = self.world_mut().get_resource_or_init::<Kinds>();
        kinds.component_calls.insert(TypeId::of::<C::Call>(), ComponentCalled::<C>::trigger);
        self
    }

    fn configure_protocol(
        &mut self,
        configure: impl Fn(ProtocolBuilder) -> ProtocolBuilder + Send + Sync + 'static,
    ) -> &mut Self {
        self.world_mut().get_resource_or_init::<Kinds>().protocol_steps.push(Box::new(configure));
        self
    }

    fn start_session(&mut self, session: Session) -> &mut Self {
        self.insert_resource(NextSession(session))
    }

    fn protocol(&self) -> Result<Protocol, Error> {
        session::protocol(self.world())
    }
}
