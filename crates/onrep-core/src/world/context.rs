//! What a handler is given besides its own actor.

use std::ops::{Deref, DerefMut};

use super::{ComponentRpcs, Rpcs, World};
use crate::ids::{AnyActor, ClientId, ComponentRef, Ref};
use crate::value::replicate::ErasedContext;

/// The world, as a handler on an actor of type `A` sees it. It dereferences to [`World`], in which
/// that actor is [busy](crate::error::Error::Busy). A component's handlers take a plain `Context`.
#[derive(Debug)]
pub struct Context<'w, A = AnyActor> {
    world: &'w mut World,
    this: Ref<A>,
    caller: Option<ClientId>,
}

impl<'w, A> Context<'w, A> {
    pub(super) fn new(world: &'w mut World, this: Ref<A>, caller: Option<ClientId>) -> Self {
        Self { world, this, caller }
    }

    /// The actor whose handler this is.
    pub fn this(&self) -> Ref<A> {
        self.this
    }

    /// In a server call that came from a client, that client.
    pub fn caller(&self) -> Option<ClientId> {
        self.caller
    }

    /// Whether this side holds the true copy of the actor.
    pub fn has_authority(&self) -> bool {
        self.world.is_server || self.world.has_authority(self.this)
    }

    /// Makes a call on this actor, as [`World::call`] does.
    pub fn call_self(&mut self) -> A::Caller<'_>
    where
        A: Rpcs,
    {
        self.world.call(self.this)
    }

    /// As [`World::call_component`]. It is repeated here so that the actor can be `cx.this()`, which the
    /// borrow checker would refuse through `Deref`.
    pub fn call_component<C: ComponentRpcs>(
        &mut self,
        actor: impl Into<ComponentRef<C>>,
    ) -> C::Caller<'_> {
        self.world.call_component(actor)
    }

    /// Has `work` run as soon as this handler, and any that it is inside, has returned. No actor is
    /// [busy](crate::Error::Busy) then, so splash damage reaches the shooter too.
    ///
    /// Work runs in the order in which it was deferred, before the next event. It counts as part of the
    /// call: [`as_seen`](World::as_seen) is still the caller's, and a reply follows what it changes.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// let shooter = world.spawn(Player { health: 100, ..Player::default() })?;
    /// world.with(shooter, |_, cx| {
    ///     cx.defer(|world| world.each::<Player>(|_, player| player.health -= 40));
    /// })?;
    /// assert_eq!(world[shooter].health, 60);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn defer(&mut self, work: impl FnOnce(&mut World) + Send + 'static) {
        self.world.deferred.push(Box::new(work));
    }
}

/// The context for a notification of an actor, or with `A` as `AnyActor` of a component.
pub fn notification_context<'w, A>(erased: &'w mut ErasedContext<'_>) -> Context<'w, A> {
    let world = erased.world.downcast_mut().expect("only a world runs notifications");
    Context::new(world, Ref::new(erased.this), None)
}

impl<A> Deref for Context<'_, A> {
    type Target = World;

    fn deref(&self) -> &World {
        self.world
    }
}

impl<A> DerefMut for Context<'_, A> {
    fn deref_mut(&mut self) -> &mut World {
        self.world
    }
}
