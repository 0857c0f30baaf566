//! Calls that return a value.

use std::fmt;

use bevy_ecs::prelude::*;
use onrep::{Replicate, Reply, ReplyError, Responder};

use crate::kinds::Deferred;

/// Waits for a reply. Spawn an entity with it and observe [`Replied`] there. The entity is then despawned.
///
/// ```
/// # use onrep_bevy::{bevy_ecs::{self, prelude::*}, prelude::*};
/// # #[derive(Actor, Component, Default)]
/// # struct Player;
/// #[rpcs]
/// impl Player {
///     #[server(reliable, validate = is_open)]
///     fn price(&mut self, cx: &mut Context<Self>, item: u32) -> u32;
/// #   fn is_open(&self, _: &Context<Self>, _: &u32) -> Verdict { Verdict::Accept }
/// }
///
/// fn ask(me: Single<Entity, With<Autonomous>>, mut net: NetClient, mut commands: Commands) -> Result {
///     let reply = net.call::<Player>(*me).price(7)?;
///     commands.spawn(Awaiting::new(reply)).observe(|replied: On<Replied<u32>>| {
///         println!("it costs {:?}", replied.result);
///     });
///     Ok(())
/// }
///
/// fn answer(called: On<Called<Player>>) {
///     let PlayerCall::Price { item, responder } = called.call();
///     responder.answer(item * 10);
/// }
/// ```
#[derive(Component)]
pub struct Awaiting(Box<dyn FnMut(Entity) -> Option<Deferred> + Send + Sync>);

impl Awaiting {
    /// Waits for this reply.
    pub fn new<T: Replicate>(mut reply: Reply<T>) -> Self {
        Self(Box::new(move |entity| {
            let result = reply.try_take()?;
            Some(Box::new(move |world| world.trigger(Replied { entity, result })))
        }))
    }
}

impl fmt::Debug for Awaiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Awaiting(..)")
    }
}

/// The reply that an [`Awaiting`] entity waited for. `T` is what the call returns.
#[derive(EntityEvent, Debug)]
#[non_exhaustive]
pub struct Replied<T: Replicate> {
    /// The entity that waited.
    pub entity: Entity,
    /// The value, or why there is none.
    pub result: Result<T, ReplyError>,
}

pub(crate) fn deliver_replies(
    mut waiting: Query<'_, '_, (Entity, &mut Awaiting)>,
    mut commands: Commands<'_, '_>,
) {
    for (entity, mut awaiting) in &mut waiting {
        if let Some(trigger) = (awaiting.bypass_change_detection().0)(entity) {
            commands.queue(trigger);
            commands.entity(entity).try_despawn();
        }
    }
}

/// Answers a call from an observer, which only borrows the call's [`Responder`].
pub trait Answer<T>: sealed::Sealed {
    /// Sends the value. Only the first answer counts.
    fn answer(&self, value: T);

    /// Takes the responder out of the event, to answer frames later.
    fn keep(&self) -> Responder<T>;
}

mod sealed {
    pub trait Sealed {}

    impl<T> Sealed for onrep::Responder<T> {}
}

impl<T: Replicate> Answer<T> for Responder<T> {
    fn answer(&self, value: T) {
        self.keep().send(value);
    }

    fn keep(&self) -> Responder<T> {
        self.__take()
    }
}
