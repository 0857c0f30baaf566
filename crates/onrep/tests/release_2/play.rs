//! The game plays as it did.

use std::num::Wrapping;
use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::{Harness, Turn};
use onrep::{Reply, ReplyError};

use crate::game::{self, Dart, Health, HealthCall, Input, Refusal, Rules, Thief, ThiefCall, Torch};
use crate::game::{SHAFT, TOWN, VAULT, Van, assert_at, chests, lift};

/// Ann's thief in the vault, and a host who looks on.
struct Heist {
    net: Harness,
    ann: ClientId,
    host: ClientId,
    thief: Ref<Thief>,
}

fn slow() -> Conditions {
    Conditions::default().delay(Duration::from_millis(100))
}

fn lossy() -> Conditions {
    slow().loss(0.2).seed(7)
}

/// Waits for the levels, places them, and waits for their actors.
pub fn settle(net: &mut Harness, clients: &[ClientId]) {
    net.run_until_synced();
    clients.iter().for_each(|client| game::place_new_levels(net.world_of(*client)));
    net.run_until_synced();
}

pub fn outcome<T: Replicate>(net: &mut Harness, mut reply: Reply<T>) -> Result<T, ReplyError> {
    let mut outcome = None;
    net.run_until(|_| {
        outcome = reply.try_take();
        outcome.is_some()
    });
    outcome.unwrap()
}

fn heist(link: Conditions) -> Heist {
    let mut net = Harness::new(&game::protocol());
    net.set_tick(Thief::STEP);
    let ann = net.add_client_of(&game::client_protocol(), link, ClientConfig::default());
    let host = net.add_host();
    net.run_until_synced();
    game::place(net.world(), VAULT);
    let thief = net.world().spawn_with(game::thief(), Spawn::new().owner(ann)).unwrap();
    settle(&mut net, &[ann, host]);
    // The clock settles.
    net.run_for(Duration::from_secs(5));
    Heist { net, ann, host, thief }
}

#[test]
fn a_thief_rides_the_lift_and_carries_loot_to_town() {
    let Heist { mut net, ann, host, thief } = heist(lossy());
    let reply = net.world_of(ann).call(thief).rob(chests(VAULT)[0]).unwrap();
    let loot = outcome(&mut net, reply).unwrap().unwrap();
    assert_eq!(net.client_world(ann)[loot].worth, 50);
    assert_eq!(net.client_world(ann)[chests(VAULT)[0]].gems, 1);

    for step in 0..8 {
        net.client(ann).input(thief, Input { walk: 1, throw: false }).unwrap();
        if step == 0 {
            assert_eq!(net.client(ann).predicted(thief).unwrap().place.position[0], 0.5);
            assert_at(net.server_world(), thief, [0.0; 3]);
        }
        net.run_until_synced();
    }
    assert_eq!(net.server_world()[thief].place.parent(), Some(lift().any()));
    net.world()[lift()].movement.position[2] = 3.0;
    net.run_for(Duration::from_secs(5));
    net.run_until_synced();
    for world in [net.server_world(), net.client_world(ann), net.client_world(host)] {
        assert_at(world, loot, [SHAFT, 0.0, 4.0]);
    }

    game::travel(net.world(), VAULT, TOWN);
    net.world()[chests(TOWN)[0]].gems = 9;
    net.run_until_synced();
    assert!(!net.server_world().has_placed(ann, TOWN));
    assert!(!net.client_world(ann).contains(chests(TOWN)[0]));
    settle(&mut net, &[ann, host]);
    net.run_for(Duration::from_secs(5));
    assert!(net.server_world().has_placed(ann, TOWN));
    for world in [net.server_world(), net.client_world(ann), net.client_world(host)] {
        assert!(world.loaded_levels().eq([TOWN]) && !world.contains(lift()));
        assert_eq!((world[chests(TOWN)[0]].gems, world[thief].place.parent()), (9, None));
        assert_at(world, loot, [SHAFT, 0.0, 4.0]);
    }
    let events = net.take_events(ann);
    assert!(events.iter().any(|it| matches!(it, ClientEvent::LevelUnloaded(it) if *it == VAULT)));
    assert!(events.iter().any(|it| matches!(it, ClientEvent::LevelSynced(it) if *it == TOWN)));
}

#[test]
fn replies_come_from_handlers_responders_and_clients() {
    let Heist { mut net, ann, thief, .. } = heist(lossy());
    let reply = net.world_of(ann).call(thief).rob(chests(VAULT)[1]).unwrap();
    assert_eq!(outcome(&mut net, reply).unwrap(), Err(Refusal::Empty));

    let reply = net.world_of(ann).call(thief).rob(chests(TOWN)[0]).unwrap();
    let error = outcome(&mut net, reply).unwrap_err();
    assert!(
        matches!(&error, ReplyError::Rejected(RejectReason::Dropped(it)) if it == "cannot rob")
    );
    assert!(!error.may_have_run());

    let reply = net.world_of(ann).call(thief).ask_price().unwrap();
    net.run_until(|net| {
        for event in net.take_server_events() {
            if let ServerEvent::Call(call) = event
                && let Ok((_, ThiefCall::AskPrice { responder })) = call.take::<Thief>()
            {
                responder.send(30);
                return true;
            }
        }
        false
    });
    assert_eq!(outcome(&mut net, reply).unwrap(), 30);

    let reply = net.world_of(ann).call(thief).hush().unwrap();
    outcome(&mut net, reply).unwrap();
    assert_eq!(net.client_world(ann)[thief].chat, "");

    let reply = net.world().call(thief).vote("flee".into()).unwrap();
    assert!(outcome(&mut net, reply).unwrap());
    let reply = net.world().call(thief).vote("stay and fight".into()).unwrap();
    assert!(matches!(outcome(&mut net, reply), Err(ReplyError::Rejected(_))));
}

#[test]
fn a_component_works_on_each_actor_that_holds_it() {
    let Heist { mut net, ann, host, thief } = heist(lossy());
    let chest = chests(VAULT)[0];
    let reply = net.world_of(ann).call(thief).rob(chest).unwrap();
    outcome(&mut net, reply).unwrap().unwrap();
    net.run_until_synced();
    for client in [ann, host] {
        let mut hurt = Vec::new();
        for event in net.take_events(client) {
            if let ClientEvent::Call(call) = event
                && let Some((on, HealthCall::Ouch { amount: 10 })) = call.get_component::<Health>()
            {
                hurt.push(on.actor());
            }
        }
        assert!(hurt.len() == 2 && hurt.contains(&thief.any()) && hurt.contains(&chest.any()));
        let world = net.client_world(client);
        assert_eq!((world[thief].health.points, world[world[thief].target].points), (90, 30));
        assert!(world[thief].health.has_flinched);
        assert_eq!(world.components::<Health>().count(), 3);
    }

    let reply = net.world_of(ann).call_component::<Health>(thief).bandage().unwrap();
    assert_eq!(outcome(&mut net, reply).unwrap(), 95);
    let reply = net.world_of(ann).call_component::<Health>(thief).bandage().unwrap();
    assert!(matches!(outcome(&mut net, reply), Err(ReplyError::Rejected(_))));
    assert!(net.world_of(ann).call_component::<Health>(chest).bandage().is_err());
}

#[test]
fn arguments_take_encodings() {
    let Heist { mut net, ann, thief, .. } = heist(slow());
    let turn = std::f32::consts::TAU;
    net.world().call(thief).point(1.3, turn + 1.0, [0.0, 0.0, 0.0, 2.0], Wrapping(3)).unwrap();
    net.run_for(Duration::from_secs(1));
    let mut arguments = None;
    for event in net.take_events(ann) {
        if let ClientEvent::Call(call) = event
            && let Ok((_, ThiefCall::Point { range, bearing, wrist, bell })) = call.take::<Thief>()
        {
            arguments = Some((range, bearing, wrist, bell));
        }
    }
    let (range, bearing, wrist, bell) = arguments.unwrap();
    assert_eq!((range, bell), (1.25, Wrapping(3)));
    assert!((bearing - 1.0).abs() < 0.01 && (wrist[3].abs() - 1.0).abs() < 0.01);
}

#[test]
fn replay_conditions_and_local_types_hold_for_live_clients() {
    let Heist { mut net, ann, host, thief } = heist(lossy());
    let rules = net.world().spawn(Rules { alarms: 1 }).unwrap();
    net.run_until_synced();
    let seen = |client| {
        let thief = &net.client_world(client)[thief];
        (thief.pulse, thief.plan.as_str(), thief.chat.as_str(), thief.password)
    };
    assert_eq!(seen(ann), (0, "go left", "hello", 1234));
    assert_eq!(seen(host), (0, "", "hello", 0));
    assert!(net.server_world().contains(rules) && !net.client_world(host).contains(rules));
}

#[test]
fn the_owner_writes_a_field_that_the_server_validates() {
    let Heist { mut net, ann, host, .. } = heist(lossy());
    let torch = net.world().spawn_with(Torch::default(), Spawn::new().owner(ann)).unwrap();
    net.run_until_synced();
    for written in [7, 200] {
        net.world_of(ann)[torch].brightness = written;
        net.run_for(Duration::from_secs(5));
        for world in [net.server_world(), net.client_world(ann), net.client_world(host)] {
            assert_eq!(world[torch].brightness, 7);
        }
    }
}

#[test]
fn the_game_applies_the_inputs_of_a_driven_actor() {
    let Heist { mut net, ann, .. } = heist(slow());
    let van = net.world().spawn_with(Van::default(), Spawn::new().owner(ann)).unwrap();
    net.run_until_synced();
    for tick in 0..60 {
        net.step_with(|net, turn| match turn {
            Turn::Server => {
                let throttle = net.server().take_input(van).unwrap_or(0);
                net.world()[van].body.position[0] += f32::from(throttle);
            }
            Turn::Client(client) if client == ann => {
                net.client(ann).drive(van, if tick == 30 { 3 } else { 0 }).unwrap();
            }
            _ => {}
        });
    }
    assert_eq!(net.client(ann).confirmed(van).unwrap().state.body.position[0], 3.0);
    assert!(net.take_events(ann).iter().any(|it| matches!(it, ClientEvent::Reconcile(_))));
}

#[test]
fn a_history_gives_what_the_player_drew() {
    let Heist { mut net, ann, thief, .. } = heist(slow());
    let mut asked = None;
    for tick in 0..80 {
        net.step_with(|net, turn| match turn {
            Turn::Server => net.world()[lift()].movement.position[2] += 1.0,
            Turn::Client(client) if client == ann && tick == 60 => {
                let world = net.world_of(ann);
                asked = Some((world[lift()].movement.position[2], world.call(thief).spot()));
            }
            _ => {}
        });
    }
    let (drawn, reply) = asked.unwrap();
    let (seen, present) = outcome(&mut net, reply.unwrap()).unwrap();
    assert!((seen - drawn).abs() < 1.0 && present - seen > 2.0, "{drawn}, {seen}, {present}");
}

#[test]
fn a_predicted_spawn_appears_at_once_and_is_replaced() {
    let Heist { mut net, ann, thief, .. } = heist(slow());
    net.client(ann).input(thief, Input { walk: 0, throw: true }).unwrap();
    let local = net.client_world(ann).iter::<Dart>().next().unwrap().0;
    net.world_of(ann)[local].is_marked = true;
    net.run_for(Duration::from_secs(3));

    let dart = net.server_world().iter::<Dart>().next().unwrap().0;
    assert_eq!(net.client_world(ann).iter::<Dart>().count(), 1);
    assert!(net.client_world(ann)[dart].is_marked);
    assert!(net.take_events(ann).iter().any(|event| {
        matches!(event, ClientEvent::Replaced { predicted, actor, .. }
            if (*predicted, *actor) == (local.any(), dart.any()))
    }));
}

#[test]
fn a_call_waits_for_the_motion_of_its_actor() {
    let Heist { mut net, ann, .. } = heist(slow());
    net.set_frame(ann, Duration::from_millis(10));
    let dart = net.world().spawn(Dart::default()).unwrap();
    let mut drawn_at_whistle = None;
    for tick in 0..80 {
        net.step_with(|net, turn| match turn {
            Turn::Server => {
                net.world()[dart].x = tick as f32;
                if tick == 60 {
                    net.world().call(dart).whistle().unwrap();
                }
            }
            Turn::Client(client) if client == ann && drawn_at_whistle.is_none() => {
                let dart = net.client_world(ann).get(dart).ok();
                drawn_at_whistle = dart.filter(|it| it.has_whistled).map(|it| it.x);
            }
            _ => {}
        });
    }
    let x = drawn_at_whistle.unwrap();
    assert!((x - 60.0).abs() < 1.0, "{x}");
}
