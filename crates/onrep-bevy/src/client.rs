//! The frame of this app's player, who may be a client, a host, or watching a replay.

use bevy_ecs::prelude::*;
use onrep::ClientEvent;
use onrep::link::{Disconnect, DisconnectKind};

use crate::actors::Home;
use crate::events::{Disconnected, OtherClientEvent, Reconcile};
use crate::exchange::{Exchange, exchange};
use crate::kinds::Kinds;
use crate::queue::Queue;
use crate::sides::{ClientSide, ReplaySide};

pub(crate) fn receive(world: &mut World) {
    if world.contains_resource::<ClientSide>() || world.contains_resource::<ReplaySide>() {
        exchange(world, take_events);
        // A driven actor now has the server's state, and observers of `Reconcile` have replayed from there. That
        // has to reach its `Transform` before the next step, or it would be drawn as that step's motion.
        if !world.resource::<Kinds>().driven.is_empty() {
            exchange(world, |_| ());
        }
    }
}

/// Also runs what `Update` has queued, which on a dedicated server is all that there is to do.
pub(crate) fn send(world: &mut World) {
    if world.contains_resource::<ClientSide>() || !world.resource::<Queue>().requests.is_empty() {
        exchange(world, |exchange| {
            if let Some(side) = &mut exchange.sides.client {
                side.client.send(exchange.now);
            }
        });
    }
}

pub(crate) fn take_events(exchange: &mut Exchange<'_>) {
    if let Some(side) = &mut exchange.sides.client {
        side.client.receive(exchange.now);
    } else if let Some(side) = &mut exchange.sides.replay {
        side.0.receive(exchange.now);
    }
    apply_events(exchange);
    if let Some((server, host)) = exchange.sides.server.as_ref().zip(exchange.sides.client.as_mut())
        && host.client.is_connected()
        && exchange.records.host_level.place(host.client.world_mut(), server.server.world())
    {
        // What the server had sent of those actors is laid over them.
        apply_events(exchange);
    }
}

fn apply_events(exchange: &mut Exchange<'_>) {
    loop {
        let event = match (&mut exchange.sides.client, &mut exchange.sides.replay) {
            (Some(side), _) => side.client.next_event(),
            (None, Some(side)) => side.0.next_event(),
            (None, None) => None,
        };
        let ended = match &event {
            Some(ClientEvent::Despawned { actor, state, .. }) => Some((*actor, state)),
            _ => None,
        };
        exchange.collect_effects(Home::Player, ended);
        match event {
            Some(event) => apply(exchange, event),
            None => return,
        }
    }
}

fn apply(exchange: &mut Exchange<'_>, event: ClientEvent) {
    let is_host = exchange.sides.server.is_some();
    match event {
        ClientEvent::Spawned(_) | ClientEvent::Changed(_) => {}
        ClientEvent::Despawned { actor, state, reason, .. } => {
            exchange.deliver_despawn(actor, state, reason);
        }
        ClientEvent::Replaced { .. } | ClientEvent::Reconcile(_) if is_host => {}
        ClientEvent::Replaced { predicted, actor, .. } => exchange.replace(predicted, actor),
        ClientEvent::Reconcile(actor) => {
            exchange.trigger_on(actor, Home::Player, None, |world, entity| {
                world.trigger(Reconcile { entity });
            });
        }
        ClientEvent::Call(call) => exchange.deliver_call(call, Home::Player),
        ClientEvent::LevelLoaded(level) if is_host => {
            exchange.records.host_level.note_loaded(level)
        }
        ClientEvent::LevelUnloaded(level) if is_host => {
            // The end of a session unloads every level too, and those are placed again.
            if exchange.sides.client.as_ref().is_some_and(|side| side.client.is_connected()) {
                exchange.records.host_level.note_unloaded(level);
            }
        }
        ClientEvent::Disconnected(reason) => disconnect(exchange, reason),
        other => {
            if let Some(side) = &mut exchange.sides.client {
                match other {
                    ClientEvent::Interrupted(_) => side.is_interrupted = true,
                    ClientEvent::Connected { .. } | ClientEvent::Redirected => {
                        side.is_interrupted = false
                    }
                    _ => {}
                }
            }
            exchange.trigger(OtherClientEvent(Some(other)));
        }
    }
}

fn disconnect(exchange: &mut Exchange<'_>, reason: Disconnect) {
    let Some(side) = &mut exchange.sides.server else {
        exchange.trigger(Disconnected { reason });
        exchange.end_session();
        return;
    };
    // A load ends every session. The host has nowhere else to go, so it joins again.
    if let Some((id, host)) = side.host.zip(exchange.sides.client.as_mut())
        && reason.kind() == DisconnectKind::Reloaded
    {
        side.server.__reconnect_local(id, &mut host.client);
        exchange.records.host_level.restart();
        return;
    }
    exchange.trigger(Disconnected { reason });
    exchange.drop_host();
}
