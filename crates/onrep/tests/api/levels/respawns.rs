//! Putting back a placed actor that was destroyed.

use onrep::Error;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::save::Load;
use onrep::testing::Harness;

use super::{DOCKS, Door, door, joined, key, place, settle, story};
use crate::scene::rough;

fn fresh() -> Door {
    Door { angle: 4, maker: "Ada".into(), ..Door::default() }
}

#[test]
fn a_respawn_has_to_be_asked_for_and_needs_its_key_to_be_free() {
    let (mut net, _) = joined(Conditions::default());
    place(net.world(), DOCKS, 2);
    let used = Err(Error::LevelKeyUsed("door 0".into()));
    assert_eq!(net.world().spawn_with(fresh(), key(DOCKS, 0).respawn()), used);
    net.world().despawn(door(DOCKS, 0)).unwrap();
    assert_eq!(net.world().spawn_with(fresh(), key(DOCKS, 0)), used);
    assert_eq!(net.world().spawn_with(fresh(), key(DOCKS, 0).respawn()), Ok(door(DOCKS, 0)));
    // One that is torn off is still there, as a local actor.
    net.world().tear_off(door(DOCKS, 0)).unwrap();
    assert_eq!(net.world().spawn_with(fresh(), key(DOCKS, 0).respawn()), used);
}

#[test]
fn it_comes_back_for_those_who_saw_it_go_and_for_those_who_join() {
    for (seed, ticks_between) in (0..9).zip([0, 1, 60].into_iter().cycle()) {
        let (mut net, me) = joined(rough(seed));
        place(net.world(), DOCKS, 1);
        net.world()[door(DOCKS, 0)].angle = 9;
        settle(&mut net, 1);
        net.take_events(me);
        net.world().despawn(door(DOCKS, 0)).unwrap();
        for _ in 0..ticks_between {
            net.step();
        }
        net.world().spawn_with(fresh(), key(DOCKS, 0).respawn()).unwrap();
        let late = net.add_client(rough(seed + 100));
        net.run_until_synced();
        let events = net.take_events(me);
        assert!(matches!(events.last(), Some(ClientEvent::Spawned(_))));
        assert_eq!(story(events), ["Destroyed"]);
        settle(&mut net, 1);
        for client in [me, late] {
            let found = &net.client_world(client)[door(DOCKS, 0)];
            assert_eq!((found.angle, found.paint, &*found.maker), (4, 0, "Ada"), "seed {seed}");
        }
    }
}

#[test]
fn a_key_with_no_level_comes_back_again_and_again_and_is_saved() {
    let (mut net, me) = joined(rough(1));
    let options = Spawn::new().level_key("gate");
    let gate = net.world().spawn_with(Door::default(), options.clone()).unwrap();
    net.world_of(me).spawn_with(Door::default(), options.clone()).unwrap();
    for angle in 1..=40 {
        net.world().despawn(gate).unwrap();
        net.world()
            .spawn_with(Door { angle, ..Door::default() }, options.clone().respawn())
            .unwrap();
        net.run_for(crate::scene::ms(u64::from(angle % 5) * 100));
    }
    net.run_until_synced();
    assert_eq!(net.client_world(me)[gate].angle, 40);

    let text = net.server().snapshot().to_json().unwrap();
    let mut server = Server::new(&super::protocol(), ServerConfig::default());
    server.world_mut().spawn_with(Door::default(), options).unwrap();
    server.load_json(text, Load::new()).unwrap();
    assert_eq!(server.world()[gate].angle, 40);
}

#[test]
fn it_does_not_overtake_a_new_sessions_list_of_destroyed_actors() {
    for (seed, ticks_between) in (0..36).zip([1, 2, 3].into_iter().cycle()) {
        let mut net = Harness::new(&super::protocol());
        place(net.world(), DOCKS, 1);
        net.step();
        net.world().despawn(door(DOCKS, 0)).unwrap();
        net.step();
        let me = net.add_client(rough(seed).loss(0.4));
        net.run_until(|net| {
            net.take_server_events().iter().any(|it| matches!(it, ServerEvent::Joined { .. }))
        });
        for _ in 0..ticks_between {
            net.step();
        }
        net.world().spawn_with(fresh(), key(DOCKS, 0).respawn()).unwrap();
        settle(&mut net, 1);
        let angle = net.client_world(me).get(door(DOCKS, 0)).map(|it| it.angle);
        assert_eq!(angle, Ok(4), "seed {seed}");
    }
}
