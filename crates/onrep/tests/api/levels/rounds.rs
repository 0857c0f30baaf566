//! Placing a level again, while packets of the last round are still on their way.

use onrep::link::Conditions;
use onrep::prelude::*;

use super::{DOCKS, Door, Walker, door, joined, place, settle, step};
use crate::scene::{ms, reasons, rough};

fn restart(world: &mut World, doors: u32) {
    world.unload_level(DOCKS);
    place(world, DOCKS, doors);
}

#[test]
fn no_state_and_no_call_crosses_from_one_round_to_another() {
    for seed in 0..8 {
        let (mut net, me) = joined(rough(seed).jitter(ms(200)).reordering(0.3));
        let mut client_round = 0;
        for tick in 0..400_u32 {
            let round = tick / 40 + 1;
            if tick % 40 == 0 {
                restart(net.world(), 2);
            }
            net.world()[door(DOCKS, 0)].angle = round * 1000 + tick;
            if round % 2 == 1 {
                net.world().call(door(DOCKS, 1)).creak().unwrap();
            }
            let events = step(&mut net, 2);
            client_round +=
                events.iter().filter(|it| matches!(it, ClientEvent::LevelUnloaded(_))).count()
                    as u32;
            let world = net.client_world(me);
            if let Ok(Door { angle: angle @ 1.., .. }) = world.get(door(DOCKS, 0)) {
                assert_eq!(angle / 1000, client_round + 1, "seed {seed}");
            }
            if client_round % 2 == 1
                && let Ok(quiet) = world.get(door(DOCKS, 1))
            {
                assert_eq!(quiet.knocks, 0, "seed {seed}");
            }
        }
        settle(&mut net, 2);
        assert_eq!(net.client_world(me)[door(DOCKS, 0)].angle, 10_399);
    }
}

#[test]
fn a_call_that_names_the_last_rounds_door_does_not_open_this_ones() {
    let (mut net, me) = joined(Conditions::default().delay(ms(100)));
    let walker = net.world().spawn_with(Walker {}, Spawn::new().owner(me)).unwrap();
    place(net.world(), DOCKS, 1);
    for _ in 0..2 {
        settle(&mut net, 1);
        net.world_of(me).call(walker).open(door(DOCKS, 0)).unwrap();
        restart(net.world(), 1);
        settle(&mut net, 1);
        assert_eq!(reasons(&mut net), [RejectReason::Gone]);
        assert_eq!(net.server_world()[door(DOCKS, 0)].angle, 0);
    }
    net.world_of(me).call(walker).open(door(DOCKS, 0)).unwrap();
    net.run_until_synced();
    assert_eq!(net.client_world(me)[door(DOCKS, 0)].angle, 90);
}

#[test]
fn a_key_may_have_another_type_in_the_next_round() {
    let (mut net, me) = joined(rough(1));
    place(net.world(), DOCKS, 1);
    net.world()[door(DOCKS, 0)].angle = 1;
    settle(&mut net, 1);
    restart(net.world(), 1);
    net.world().unload_level(DOCKS);
    let walker = net.world().spawn_with(Walker {}, super::key(DOCKS, 0).owner(me)).unwrap();
    net.run_until_synced();
    assert!(net.client_world(me).is_mine(walker) && net.client_world(me).contains(walker));
}

#[test]
fn a_client_that_was_away_for_a_change_of_level_follows_it_on_resuming() {
    let (mut net, me) = joined(rough(2));
    place(net.world(), DOCKS, 3);
    net.world()[door(DOCKS, 0)].angle = 1;
    net.world().despawn(door(DOCKS, 1)).unwrap();
    settle(&mut net, 3);
    net.link(me).cut();
    net.run_for(ms(12_000));
    restart(net.world(), 3);
    net.world()[door(DOCKS, 2)].angle = 2;
    net.run_for(ms(1000));
    net.reconnect(me, rough(3));
    let events = settle(&mut net, 3);
    assert!(
        events.iter().any(|it| matches!(it, ClientEvent::Connected { start: Start::Resumed, .. }))
    );
    assert_eq!([0, 1, 2].map(|it| net.client_world(me)[door(DOCKS, it)].angle), [0, 0, 2]);
    assert!(net.server_world().has_placed(me, DOCKS));
}

#[test]
fn a_client_that_joins_in_the_tick_of_a_restart_gets_only_the_new_round() {
    let (mut net, _) = joined(Conditions::default());
    place(net.world(), DOCKS, 1);
    net.world()[door(DOCKS, 0)].angle = 1;
    settle(&mut net, 1);
    let host = net.add_host();
    net.world().call(door(DOCKS, 0)).slam().unwrap();
    restart(net.world(), 1);
    net.world()[door(DOCKS, 0)].paint = 2;
    settle(&mut net, 1);
    let found = &net.client_world(host)[door(DOCKS, 0)];
    assert_eq!((found.angle, found.paint, found.knocks), (0, 2, 0));
}
