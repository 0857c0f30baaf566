//! Turning what happens during an exchange into events, which are triggered at its end.

use bevy_ecs::prelude::*;
use onrep::{AnyRef, Call, DespawnReason, FinalState};

use super::Exchange;
use crate::actors::Home;
use crate::events::Failed;
use crate::handlers::{Effect, Effects};
use crate::transforms::transform_of;

/// A replica that has just ended.
type Ended<'a> = Option<(AnyRef, &'a FinalState)>;

impl Exchange<'_> {
    pub(crate) fn trigger(&mut self, event: impl for<'a> Event<Trigger<'a>: Default>) {
        self.events.push(Box::new(move |world| world.trigger(event)));
    }

    pub(crate) fn fail(&mut self, entity: Option<Entity>, error: BevyError) {
        self.events.push(Box::new(move |world| Failed::report(world, entity, error)));
    }

    /// Takes what the handlers of one world have asked for.
    pub(crate) fn collect_effects(&mut self, home: Home, ended: Ended<'_>) {
        let effects = self.sides.world_mut(home).and_then(|it| it.resource_mut::<Effects>().ok());
        for effect in effects.map(|effects| std::mem::take(&mut effects.0)).unwrap_or_default() {
            match effect {
                Effect::Trigger(actor, trigger) => self.trigger_on(actor, home, ended, trigger),
                Effect::Write(write) => self.events.push(write),
            }
        }
    }

    pub(crate) fn deliver_call(&mut self, call: Call, home: Home) {
        let actor_type = self.sides.world(home).and_then(|world| world.actor_type(call.actor()));
        let type_id = actor_type.map(onrep::ActorType::id);
        let of_actor = type_id.and_then(|type_id| self.kinds.get(type_id)?.call_trigger());
        let of_component = self.kinds.component_calls.get(&call.__enum_type()).copied();
        let own = of_actor.filter(|(enumeration, _)| *enumeration == call.__enum_type());
        match of_component.or(own.map(|(_, trigger)| trigger)) {
            Some(trigger) => {
                let actor = call.actor();
                self.trigger_on(actor, home, None, move |world, entity| trigger(world, entity, call));
            }
            None => self.fail(
                self.actors.entity(call.actor()),
                format!("nothing hears {call:?}; give its component to `add_component_calls`, or its actor to `add_actor`").into(),
            ),
        }
    }

    pub(crate) fn deliver_despawn(
        &mut self,
        actor: AnyRef,
        state: FinalState,
        reason: DespawnReason,
    ) {
        let Some(kind) = self.kinds.get(state.__type_id()) else { return };
        let trigger = kind.despawn_trigger();
        // The calls that came just before its end find the component as the actor last was.
        if let Some(link) = self.actors.link(actor).filter(|link| link.home == Home::Player)
            && let Some((insertion, pose)) = kind.last_insertion(&state)
        {
            let entity = link.entity;
            let transform = pose.filter(|_| !self.is_filled(actor)).map(transform_of);
            self.changes.push(Box::new(move |world| {
                if let Ok(mut entity) = world.get_entity_mut(entity) {
                    insertion(&mut entity, None, transform);
                }
            }));
        }
        self.events.push(Box::new(move |world| trigger(world, actor, state, reason)));
    }

    /// Has `trigger` run with an actor's entity, or with a stand-in if it has none.
    pub(crate) fn trigger_on(
        &mut self,
        actor: AnyRef,
        home: Home,
        ended: Ended<'_>,
        trigger: impl FnOnce(&mut World, Entity) + Send + Sync + 'static,
    ) {
        if self.actors.link(actor).is_none() {
            self.note_touches(None);
        }
        if let Some(entity) = self.actors.entity(actor) {
            self.events.push(Box::new(move |world| trigger(world, entity)));
            return;
        }
        let copy = match ended.filter(|(ended, _)| *ended == actor) {
            Some((_, state)) => {
                self.kinds.get(state.__type_id()).and_then(|kind| kind.last_insertion(state))
            }
            None => self.sides.world(home).and_then(|world| {
                let kind = self.kinds.get(world.actor_type(actor)?.id())?;
                Some((kind.insertion(world, actor)?, world.pose(actor)))
            }),
        };
        self.events.push(Box::new(move |world| {
            let mut stand_in = world.spawn_empty();
            let entity = stand_in.id();
            if let Some((insertion, pose)) = copy {
                insertion(&mut stand_in, None, pose.map(transform_of));
            }
            trigger(world, entity);
            world.flush();
            _ = world.try_despawn(entity);
        }));
    }
}
