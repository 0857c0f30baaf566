//! What the game hears of calls.

use std::any::TypeId;
use std::fmt;

use crate::error::RejectReason;
use crate::ids::{AnyRef, ClientId, ComponentRef, Ref};
use crate::world::{Actor, ComponentRpcs, Erased, Rpcs, Sight, World};

/// A call with no body, for the game to handle. It has passed its validator.
pub struct Call {
    actor: AnyRef,
    caller: Option<ClientId>,
    name: &'static str,
    variant: Erased,
    /// What its caller had drawn.
    pub(super) sight: Option<Sight>,
}

impl Call {
    pub(super) fn new(
        actor: AnyRef,
        caller: Option<ClientId>,
        name: &'static str,
        variant: Erased,
    ) -> Self {
        Self { actor, caller, name, variant, sight: None }
    }

    /// The actor that the call was made on.
    pub fn actor(&self) -> AnyRef {
        self.actor
    }

    /// The client that made a server call.
    pub fn caller(&self) -> Option<ClientId> {
        self.caller
    }

    /// An actor as the caller drew it, as [`World::as_seen`] gives in a call that has a body.
    pub fn as_seen<T: Actor>(&self, world: &World, actor: Ref<T>) -> Option<T> {
        world.as_seen_by(self.sight, actor)
    }

    /// Each actor of a type as the caller drew it, the caller's own too. See [`World::all_as_seen`].
    pub fn all_as_seen<'w, T: Actor>(
        &self,
        world: &'w World,
    ) -> impl Iterator<Item = (Ref<T>, T)> + use<'w, T> {
        world.all_as_seen_by(self.sight)
    }

    /// The type of its enum, by which a plug-in tells the calls of components apart.
    #[doc(hidden)]
    pub fn __enum_type(&self) -> TypeId {
        (*self.variant).type_id()
    }

    /// The actor and the call, if the actor is a `T`.
    pub fn get<T: Rpcs>(&self) -> Option<(Ref<T>, &T::Call)> {
        Some((Ref::new(self.actor.id), self.variant.downcast_ref()?))
    }

    /// The actor and the call if the actor is a `T`, or else this again. A call with a reply has
    /// to be taken, since answering uses up its [`Responder`](crate::Responder).
    pub fn take<T: Rpcs>(self) -> Result<(Ref<T>, T::Call), Self> {
        match self.variant.downcast() {
            Ok(call) => Ok((Ref::new(self.actor.id), *call)),
            Err(variant) => Err(Self { variant, ..self }),
        }
    }

    /// The component and the call, if the call is one of a `C`'s, whichever actor holds it.
    pub fn get_component<C: ComponentRpcs>(&self) -> Option<(ComponentRef<C>, &C::Call)> {
        Some((self.actor.into(), self.variant.downcast_ref()?))
    }

    /// The component and the call if the call is one of a `C`'s, or else this again.
    pub fn take_component<C: ComponentRpcs>(self) -> Result<(ComponentRef<C>, C::Call), Self> {
        match self.variant.downcast() {
            Ok(call) => Ok((self.actor.into(), *call)),
            Err(variant) => Err(Self { variant, ..self }),
        }
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Call({} on {:?})", self.name, self.actor)
    }
}

/// A call or input that did not run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rejection {
    /// The actor that it was made on.
    pub actor: AnyRef,
    /// The call, as `Player::loot`.
    pub call: String,
    /// The client that made it, or that it was meant for.
    pub client: Option<ClientId>,
    /// Why it did not run.
    pub reason: RejectReason,
    /// Whether the call has a reply, which tells its caller why.
    pub has_reply: bool,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {:?} was rejected: {}", self.call, self.actor, self.reason)
    }
}
