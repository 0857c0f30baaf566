//! Which levels a client has to place, and when it hears that one is up to date.

use std::time::Duration;

use super::*;

#[test]
fn a_client_that_has_missed_a_whole_round_places_the_level_once() {
    let (mut net, me) = joined(Conditions::default());
    place(net.world(), TOWN, 1);
    place(net.world(), DOCKS, 1);
    net.step();
    net.world().unload_level(TOWN);
    net.world().unload_level(DOCKS);
    place(net.world(), DOCKS, 1);
    net.run_until_synced();
    assert_eq!(net.client_world(me).unplaced_levels(), [DOCKS]);
    net.world_of(me).begin_level(DOCKS);
    assert!(net.client_world(me).unplaced_levels().is_empty());
}

#[test]
fn a_local_effect_in_a_level_does_not_report_it_as_placed() {
    let (mut net, me) = joined(Conditions::default());
    place(net.world(), DOCKS, 1);
    net.run_until_synced();
    net.world_of(me).spawn_with(Door::default(), Spawn::new().in_level(DOCKS)).unwrap();
    net.run_until_synced();
    assert!(!net.server_world().has_placed(me, DOCKS));
    assert_eq!(net.client_world(me).unplaced_levels(), [DOCKS]);
    settle(&mut net, 1);
    assert!(net.server_world().has_placed(me, DOCKS));
}

#[test]
fn a_small_level_is_synced_while_a_large_one_is_on_its_way() {
    let mut net = Harness::with_config(&protocol(), ServerConfig::default().bandwidth(4000));
    let me = net.add_client(Conditions::default().delay(Duration::from_millis(50)));
    for (level, doors) in [(DOCKS, 3000), (TOWN, 1)] {
        net.world().hold_back_level(level);
        place(net.world(), level, doors);
    }
    for number in 0..3000 {
        net.world()[door(DOCKS, number)].angle = number + 1;
    }
    net.run_until_synced();
    place(net.world_of(me), DOCKS, 3000);
    place(net.world_of(me), TOWN, 1);
    let mut synced = Vec::new();
    net.run_until(|net| {
        for event in net.take_events(me) {
            if let ClientEvent::LevelSynced(level) = event {
                let doors = net.client_world(me).iter::<Door>();
                synced.push((level, doors.filter(|(_, door)| door.angle > 0).count()));
            }
        }
        synced.len() == 2
    });
    assert!(matches!(synced[..], [(TOWN, ..1000), (DOCKS, 3000)]), "{synced:?}");
}

#[test]
fn a_key_is_not_respawned_as_another_type() {
    let (mut net, _) = joined(Conditions::default());
    place(net.world(), DOCKS, 1);
    net.world().despawn(door(DOCKS, 0)).unwrap();
    let refused = net.world().spawn_with(Walker {}, key(DOCKS, 0).respawn());
    assert_eq!(refused, Err(Error::LevelKeyUsed("door 0".into())));
    net.world().spawn_with(Door::default(), key(DOCKS, 0).respawn()).unwrap();
}
