//! What observers hear of.
//!
//! Events are triggered in the order in which they happened, once all that has arrived is in the
//! components. An actor that has ended meanwhile keeps its entity until the last of them.

use std::fmt;
use std::marker::PhantomData;
use std::net::SocketAddr;
use std::ops::Deref;

use bevy_ecs::prelude::*;
use onrep::link::Disconnect;
use onrep::{Call, ClientEvent, ClientId, ComponentRpcs, DespawnReason, Rpcs, ServerEvent};

/// On the server: a client asks to join. Answer with [`NetServer::accept`](crate::NetServer::accept) or
/// [`refuse`](crate::NetServer::refuse), now or frames later.
#[derive(Event, Clone)]
#[non_exhaustive]
pub struct LoginRequested {
    /// A number that no other login to this server has.
    pub id: u64,
    /// What the client gave to [`ClientConfig::token`](onrep::ClientConfig::token).
    pub token: String,
    /// The [version](onrep::ProtocolBuilder::version) that it says it has.
    pub version: u32,
    /// Its address, on a transport that has addresses.
    pub addr: Option<SocketAddr>,
}

/// Leaves out the token, which is a secret.
impl fmt::Debug for LoginRequested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoginRequested").field("id", &self.id).finish_non_exhaustive()
    }
}

/// On the server: a client, or the host, has a new session. Spawn its actors now.
#[derive(Event, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Joined {
    /// Who.
    pub client: ClientId,
}

/// On the server: a session has ended. The client's actors are still here, to be read or given away.
#[derive(Event, Clone, Debug)]
#[non_exhaustive]
pub struct Left {
    /// Who.
    pub client: ClientId,
    /// Why.
    pub reason: Disconnect,
}

/// On a client: the server or the link has ended the session, or it never began. Every actor goes with it.
#[derive(Event, Clone, Debug)]
#[non_exhaustive]
pub struct Disconnected {
    /// Why.
    pub reason: Disconnect,
}

/// This app's player has lost a `T`, which it had [`Seen`](crate::Seen).
///
/// It has no entity, since a host's is despawned with the server's actor, a little earlier.
#[derive(Event, Debug)]
#[non_exhaustive]
pub struct Despawned<T: onrep::Actor> {
    /// Its reference, which no longer resolves.
    pub actor: onrep::Ref<T>,
    /// The actor as it last was.
    pub state: T,
    /// Why.
    pub reason: DespawnReason,
}

/// On a client: a state of its own [`Driven`](onrep::Driven) actor has arrived. Rewind to
/// [`NetClient::confirmed`](crate::NetClient::confirmed), and replay. A host gets none, as its entity is
/// the server's.
#[derive(EntityEvent, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Reconcile {
    /// The actor.
    pub entity: Entity,
}

/// Something that the game asked for could not be done, such as a spawn with a level key that is in use.
/// The plug-in logs it too.
#[derive(Event, Debug)]
#[non_exhaustive]
pub struct Failed {
    /// The entity that it was about, if any.
    pub entity: Option<Entity>,
    /// The cause.
    pub error: BevyError,
}

impl Failed {
    pub(crate) fn report(world: &mut World, entity: Option<Entity>, error: BevyError) {
        tracing::error!(?entity, "{}", error.to_string().trim_end());
        world.trigger(Self { entity, error });
    }
}

/// Declares the event of a call with no body. `$get` is the method of `Call` that finds its enum.
macro_rules! call_event {
    ($(#[$doc:meta])* $name:ident, $bound:ident, $get:ident) => {
        $(#[$doc])*
        #[derive(EntityEvent)]
        pub struct $name<T: $bound> {
            /// The actor that the call was made on.
            pub entity: Entity,
            call: Call,
            of: PhantomData<T>,
        }

        impl<T: $bound> $name<T> {
            /// Triggers it, if the call is one of a `T`'s.
            pub(crate) fn trigger(world: &mut World, entity: Entity, call: Call) {
                if call.$get::<T>().is_some() {
                    world.trigger(Self { entity, call, of: PhantomData });
                }
            }

            /// Which call it is, with its arguments.
            pub fn call(&self) -> &T::Call {
                self.call.$get::<T>().expect("`trigger` has checked the type").1
            }
        }

        /// For [`caller`](Call::caller), and for [`all_as_seen`](Call::all_as_seen) to test a shot.
        impl<T: $bound> Deref for $name<T> {
            type Target = Call;

            fn deref(&self) -> &Call {
                &self.call
            }
        }

        impl<T: $bound> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:?}, which is {}", self.call, self.entity)
            }
        }
    };
}

call_event! {
    /// A call with no body has arrived for a `T`, and has passed its validator.
    ///
    /// If the actor no longer has an entity, as on a host whose server has despawned it, `entity` is a
    /// stand-in that lasts for the event. That has the `T` and its `Transform`, and no marker.
    Called, Rpcs, get
}

call_event! {
    /// As [`Called`], for a call of an onrep component that was given to
    /// [`add_component_calls`](crate::OnrepApp::add_component_calls).
    ComponentCalled, ComponentRpcs, get_component
}

/// Declares the event that carries whichever of a side's events have no type of their own.
macro_rules! other_event {
    ($(#[$doc:meta])* $name:ident, $event:ident) => {
        $(#[$doc])*
        #[derive(Event, Debug)]
        pub struct $name(pub(crate) Option<$event>);

        impl $name {
            /// The event, unless an earlier observer has taken it.
            pub fn get(&self) -> Option<&$event> {
                self.0.as_ref()
            }

            /// The same by value, as is needed to keep a stream.
            pub fn take(&mut self) -> Option<$event> {
                self.0.take()
            }
        }
    };
}

other_event! {
    /// A server's event that has no type of its own here: any but `Login`, `Joined`, `Left` and `Call`.
    OtherServerEvent, ServerEvent
}

other_event! {
    /// A client's or a replay's event that has no type of its own here, and that the entities do not show.
    ///
    /// A host gets no `LevelLoaded` or `LevelUnloaded`, since its levels are the server's.
    OtherClientEvent, ClientEvent
}

/// This app has started a server, which has no clients yet. Spawn the level or load a save now.
#[derive(Event, Debug)]
#[non_exhaustive]
pub struct ServerStarted {}
