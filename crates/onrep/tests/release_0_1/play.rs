//! The game, played on simulated links.

use std::io::{Read, Write};
use std::time::Duration;

use onrep::link::{Conditions, DisconnectKind};
use onrep::prelude::*;
use onrep::profile::{Delivery, Relevance};
use onrep::testing::Harness;
use onrep::{Error, Owner, Viewer};

use crate::game::*;

fn link(seed: u64) -> Conditions {
    Conditions::default().delay(Duration::from_millis(40)).loss(0.1).seed(seed)
}

/// A game in which Ada owns a player, and Bob watches it from near by.
struct Match {
    net: Harness,
    ada: ClientId,
    bob: ClientId,
    player: Ref<Player>,
}

fn start(player: Player) -> Match {
    let config = ServerConfig::default().resume_grace(Duration::from_secs(60));
    let mut net = Harness::with_config(&protocol(), config);
    let ada = net.add_client(link(1));
    let bob = net.add_client(link(2));
    net.world().set_viewers(bob, [Viewer::at(Rail(10.0))]);
    let player = net.world().spawn_with(player, Spawn::new().owner(ada)).unwrap();
    net.run_until_synced();
    Match { net, ada, bob, player }
}

#[test]
fn each_client_holds_the_fields_that_it_may_see() {
    let Match { mut net, ada, bob, player } =
        start(Player { health: 9, birthmark: 1, loadout: 1, ..Player::default() });
    let it = &mut net.world()[player];
    *it = Player { ammo: 2, noise: 2, stamina: 2, gait: 2, loot: 2, orders: 2, ..it.clone() };
    *it = Player { birthmark: 2, loadout: 2, kills: 2, ..it.clone() };
    net.world().join_group(bob, RED);
    net.run_until_synced();
    let seen = |it: &Player| {
        [it.ammo, it.noise, it.stamina, it.gait, it.birthmark, it.loadout, it.loot, it.orders]
    };
    assert_eq!(seen(&net.world_of(ada)[player]), [2, 0, 2, 0, 1, 2, 0, 0]);
    assert_eq!(seen(&net.world_of(bob)[player]), [0, 2, 0, 2, 1, 1, 0, 2]);
    assert_eq!(net.world_of(ada)[player].kills, 0);
    assert_eq!(net.world_of(ada).role(player), Some(Role::AutonomousProxy));
    assert_eq!(net.world_of(bob).role(player), Some(Role::SimulatedProxy));
    let explanation = net.server().explain(bob, player);
    assert!(matches!(explanation.relevance, Relevance::Near(_)));
    assert!(matches!(explanation.field("ammo"), Some(Delivery::Withheld(_))));

    net.world()[player].health = 0;
    net.run_until_synced();
    let replica = &net.world_of(bob)[player];
    assert!(replica.has_appeared && replica.was_hurt && replica.loot == 2);
}

#[test]
fn encodings_keep_their_precision() {
    let home = Some([10, 0, 0, 7].into());
    let tilt = [0.0, 0.6, 0.0, 0.8];
    let Match { mut net, bob, player, .. } =
        start(Player { aim: 1.0, warmth: 3.3, tilt, home, ..Player::default() });
    let replica = net.client(bob).received(player).unwrap();
    assert_eq!((replica.warmth, replica.home), (3.5, home));
    assert!((replica.aim - 1.0).abs() < 0.002);
    assert!(replica.tilt.iter().zip(tilt).all(|(got, sent)| (got - sent).abs() < 0.002));
}

#[test]
fn calls_run_on_the_other_side_or_come_as_events() {
    let bag = Bag { gold: 5, items: vec!["key".into(), "rope".into()], heard: Vec::new() };
    let Match { mut net, ada, bob, player } = start(Player { bag, ..Player::default() });
    let door = net.world().spawn(Door::default()).unwrap();
    net.run_until_synced();
    assert_eq!(net.world_of(bob).call(player).open(door, "key".into()), Err(Error::NotOwner));
    net.world_of(ada).call(player).open(door, "spoon".into()).unwrap();
    net.world_of(ada).call(player).open(door, "key".into()).unwrap();
    let caller: PlayerCaller<'_> = net.world().call(player);
    caller.wave().unwrap();
    net.run_for(Duration::from_secs(3));

    assert_eq!(net.world_of(bob)[door].opened_by, Some(ada));
    assert_eq!(net.world_of(bob)[player].waves, 1);
    let heard = &net.world_of(ada)[player].bag.heard;
    assert_eq!((&*heard[0], &*heard[heard.len() - 1]), ("gold 0 to 5", "remove key at 0"));
    assert!(net.take_server_events().iter().any(|event| matches!(
        event,
        ServerEvent::Rejected(it) if it.reason == RejectReason::Dropped("no such key".into())
    )));
    let told = net.take_events(ada).into_iter().find_map(|event| match event {
        ClientEvent::Call(call) => match call.take::<Player>().ok()?.1 {
            PlayerCall::Tell { text, range } => Some((text, range)),
            PlayerCall::Shout { text: _ } => None,
        },
        _ => None,
    });
    assert_eq!(told, Some(("the key turns".into(), f32::INFINITY)));
}

#[test]
fn a_kicked_clients_actors_meet_their_fates() {
    let Match { mut net, ada, bob, player } = start(Player::default());
    let sword = net.world().spawn_with(Sword, Spawn::new().owner(player)).unwrap();
    let diary = net.world().spawn_with(Diary {}, Spawn::new().owner(ada)).unwrap();
    net.run_until_synced();
    assert!(net.world_of(bob).contains(sword) && !net.world_of(bob).contains(diary));
    net.run_until(|net| {
        _ = net.world_of(ada).call(player).shout("rude".into());
        !net.client(ada).is_connected()
    });
    assert!(net.take_events(ada).iter().any(|event| matches!(
        event,
        ClientEvent::Disconnected(reason) if reason.kind() == DisconnectKind::Kicked
    )));
    assert_eq!(net.world().get(player).err(), Some(Error::Gone));
    assert!(net.world().contains(sword) && net.world().owner(sword).is_none());
    assert_eq!(net.world().owner(diary), Some(Owner::Client(ada)));
}

#[test]
fn an_actor_leaves_sight_and_is_torn_off() {
    let Match { mut net, ada, bob, player } = start(Player { health: 3, ..Player::default() });
    net.world().with(player, |it, _| it.movement = Movement::at([500.0, 0.0, 0.0])).unwrap();
    net.run_until_synced();
    net.world().tear_off(player).unwrap();
    net.run_until_synced();
    for (client, expected) in [(bob, DespawnReason::Irrelevant), (ada, DespawnReason::TornOff)] {
        let end = net.take_events(client).into_iter().find_map(|event| match event {
            ClientEvent::Despawned { reason, state, .. } => {
                Some((reason, state.get::<Player>()?.health))
            }
            _ => None,
        });
        assert_eq!(end, Some((expected, 3)));
    }
}

#[test]
fn the_owner_predicts_and_others_interpolate() {
    let Match { mut net, ada, bob, .. } = start(Player::default());
    let cart = net.world().spawn_with(Cart::default(), Spawn::new().owner(ada)).unwrap();
    net.set_tick(Cart::STEP);
    net.run_for(Duration::from_secs(2));
    let mut was_between_steps = false;
    for step in 1..=60 {
        net.client(ada).input(cart, 1).unwrap();
        assert_eq!(net.world_of(ada)[cart].rail, Rail(step as f32));
        net.step();
        was_between_steps |= net.world_of(bob)[cart].rail.0.fract() != 0.0;
    }
    net.run_for(Duration::from_secs(3));
    assert!(was_between_steps);
    assert_eq!(net.world()[cart].steps_on_server, 60);
    assert_eq!(net.world_of(bob)[cart].rail, Rail(60.0));
    assert_eq!(net.client(ada).stats().corrections, 0);
}

#[test]
fn a_session_resumes_and_carries_a_stream() {
    let Match { mut net, ada, player, .. } = start(Player::default());
    net.server().start_profiling();
    net.link(ada).cut();
    net.world()[player].ammo = 7;
    net.run_for(Duration::from_secs(15));
    net.reconnect(ada, link(3));
    net.run_until(|net| net.world_of(ada)[player].ammo == 7);
    assert!(
        net.take_events(ada)
            .iter()
            .any(|event| { matches!(event, ClientEvent::Connected { start: Start::Resumed, .. }) })
    );

    let mut writer = net.server().open_stream(ada, "map").unwrap();
    writer.write_all(b"north, then east").unwrap();
    writer.finish();
    net.run_for(Duration::from_secs(3));
    let mut map = String::new();
    for event in net.take_events(ada) {
        if let ClientEvent::Stream(mut reader) = event {
            reader.read_to_string(&mut map).unwrap();
        }
    }
    assert_eq!(map, "north, then east");
    assert!(net.server().stop_profiling().unwrap().bytes_sent() > 0);
}
