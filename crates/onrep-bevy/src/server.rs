//! The server's tick, which is one of Bevy's fixed steps.

use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time};
use onrep::{Driven, Server, ServerEvent};

use crate::actors::{Actors, Home};
use crate::components::DrivenInput;
use crate::events::{Joined, Left, LoginRequested, OtherServerEvent};
use crate::exchange::{Exchange, exchange};
use crate::kinds::Deferred;
use crate::sides::ServerSide;
use crate::time;

/// Without fixed steps, as in a pause, the server ticks this often, or at every second step's length.
const SLOWEST_TICK: Duration = Duration::from_millis(50);

/// Whether the server's events have all been taken.
#[derive(PartialEq)]
enum Progress {
    Done,
    /// The game's observers have to run first.
    More,
}

/// The start of a fixed step.
pub(crate) fn begin_step(world: &mut World) {
    if world.contains_resource::<ServerSide>() {
        receive(world, time::step_age(world), true);
    }
}

/// Ticks the server if no fixed step has lately, so that state, calls and timeouts go on in a pause.
pub(crate) fn tick_if_stalled(world: &mut World) {
    let Some(last_tick) = world.get_resource::<ServerSide>().map(|side| side.last_tick) else {
        return;
    };
    let longest = SLOWEST_TICK.max(2 * world.resource::<Time<Fixed>>().timestep());
    if time::now(world).saturating_sub(last_tick) >= longest {
        receive(world, Duration::ZERO, false);
        exchange(world, send);
    }
}

fn receive(world: &mut World, step_age: Duration, is_step: bool) {
    let mut has_received = false;
    let mut round = |exchange: &mut Exchange<'_>| {
        let server = &mut exchange.sides.server.as_mut()?.server;
        if !std::mem::replace(&mut has_received, true) {
            server.__receive_late(exchange.now, step_age);
        }
        let progress = take_events(exchange)?;
        if progress == Progress::Done && is_step && !exchange.kinds.driven.is_empty() {
            exchange.note_touches(None);
            let server = &mut exchange.sides.server.as_mut()?.server;
            for (_, take_inputs) in &exchange.kinds.driven {
                exchange.changes.extend(take_inputs(server, &exchange.actors, exchange.world));
            }
        }
        Some(progress)
    };
    while exchange(world, &mut round).flatten() == Some(Progress::More) {}
}

/// Triggers the `Left` of each session that a shutdown has ended.
pub(crate) fn take_last_events(world: &mut World) {
    while exchange(world, take_events).flatten() == Some(Progress::More) {}
}

fn take_events(exchange: &mut Exchange<'_>) -> Option<Progress> {
    // A client that is let in joins in the same tick.
    let mut progress = Progress::Done;
    loop {
        let event = exchange.sides.server.as_mut()?.server.next_event();
        exchange.collect_effects(Home::Server, None);
        let Some(event) = event else { return Some(progress) };
        let logins = &mut exchange.sides.server.as_mut()?.logins;
        match event {
            ServerEvent::Login(login) => {
                let (id, version, addr) = (login.id(), login.version(), login.addr());
                let token = login.token().to_owned();
                logins.insert(id, login);
                exchange.trigger(LoginRequested { id, token, version, addr });
                progress = Progress::More;
            }
            ServerEvent::Joined(client) => {
                exchange.trigger(Joined { client });
                progress = Progress::More;
            }
            ServerEvent::Left { client, reason, .. } => {
                exchange.trigger(Left { client, reason });
                // Its actors meet their `on_leave` when the next event is taken.
                return Some(Progress::More);
            }
            ServerEvent::Call(call) => exchange.deliver_call(call, Home::Server),
            other => {
                if let ServerEvent::LoginAbandoned { login, .. } = &other {
                    logins.remove(login);
                }
                exchange.trigger(OtherServerEvent(Some(other)));
            }
        }
    }
}

/// Takes the next input of each `T`, for its [`DrivenInput`].
pub(crate) fn take_inputs<T: Driven>(
    server: &mut Server,
    actors: &Actors,
    world: &mut World,
) -> Vec<Deferred> {
    let driven: Vec<_> = server.world().iter::<T>().map(|(actor, _)| actor).collect();
    let mut insertions = Vec::<Deferred>::new();
    for actor in driven {
        let input = server.take_input(actor);
        let Some(entity) = actors.entity(actor) else { continue };
        match world.get_mut::<DrivenInput<T>>(entity) {
            Some(held) if held.0.is_none() && input.is_none() => {}
            Some(mut held) => held.0 = input,
            None => insertions.push(Box::new(move |world| {
                if let Ok(mut entity) = world.get_entity_mut(entity) {
                    entity.insert(DrivenInput::<T>(input));
                }
            })),
        }
    }
    insertions
}

pub(crate) fn send(exchange: &mut Exchange<'_>) {
    if let Some(side) = &mut exchange.sides.server {
        side.server.send(exchange.now);
        side.last_tick = exchange.now;
        exchange.records.host_level.note_tick();
    }
}
