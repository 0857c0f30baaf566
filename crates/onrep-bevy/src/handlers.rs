//! Reaching Bevy from onrep's handlers, which have only onrep's world.

use bevy_ecs::prelude::*;
use onrep::{AnyRef, Context};

use crate::kinds::Deferred;

type TriggerOn = Box<dyn FnOnce(&mut World, Entity) + Send + Sync>;

/// Something that a handler has asked for.
pub(crate) enum Effect {
    Trigger(AnyRef, TriggerOn),
    Write(Deferred),
}

/// A resource of each of onrep's worlds, in a session.
#[derive(Default)]
pub(crate) struct Effects(pub(crate) Vec<Effect>);

/// Lets a notification, a call with a body, `on_spawn` or `after_step` tell Bevy's systems of something.
///
/// A host runs a client's handlers on its player's own copy of the actor, so what they write to `self` never
/// reaches its component. What they trigger arrives alike on a host and on a client.
///
/// ```
/// # use onrep_bevy::{bevy_ecs::{self, prelude::*}, prelude::*};
/// #[derive(Actor, Component, Default)]
/// struct Player {
///     #[rep(notify = on_health)]
///     health: u8,
/// }
///
/// #[derive(EntityEvent)]
/// struct Hurt {
///     entity: Entity,
///     by: u8,
/// }
///
/// impl Player {
///     fn on_health(&mut self, cx: &mut Context<Self>, old: &u8) {
///         if let Some(by) = old.checked_sub(self.health) {
///             cx.trigger(move |entity| Hurt { entity, by });
///         }
///     }
/// }
/// ```
pub trait TriggerFromHandler: sealed::Sealed {
    /// Triggers the event that `make` gives for this actor's entity, in order with the plug-in's own events.
    /// The entity may be a [stand-in](crate::Called).
    fn trigger<E>(&mut self, make: impl FnOnce(Entity) -> E + Send + Sync + 'static)
    where
        E: for<'a> Event<Trigger<'a>: Default>;

    /// Writes a message, whose type the app has to have added.
    fn write_message(&mut self, message: impl Message);
}

mod sealed {
    pub trait Sealed {}

    impl<A> Sealed for onrep::Context<'_, A> {}
}

impl<A> TriggerFromHandler for Context<'_, A> {
    fn trigger<E>(&mut self, make: impl FnOnce(Entity) -> E + Send + Sync + 'static)
    where
        E: for<'a> Event<Trigger<'a>: Default>,
    {
        let trigger = move |world: &mut World, entity| world.trigger(make(entity));
        let effect = Effect::Trigger(self.this().any(), Box::new(trigger));
        add(self, effect);
    }

    fn write_message(&mut self, message: impl Message) {
        add(self, Effect::Write(Box::new(move |world| _ = world.write_message(message))));
    }
}

/// In a world that no app has, such as a tool's, nobody listens.
fn add(world: &mut onrep::World, effect: Effect) {
    if let Ok(effects) = world.resource_mut::<Effects>() {
        effects.0.push(effect);
    }
}
