//! What the server learns of each client's levels, and what it then sends.

use onrep::Level;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::profile::Relevance;
use onrep::testing::Harness;

use super::{DOCKS, Door, TOWN, door, joined, key, place, settle};
use crate::scene::{ms, rough};

fn placings(net: &mut Harness) -> Vec<(ClientId, Level)> {
    let placing = |event| match event {
        ServerEvent::LevelPlaced { client, level, .. } => Some((client, level)),
        _ => None,
    };
    net.take_server_events().into_iter().filter_map(placing).collect()
}

#[test]
fn a_level_that_is_held_back_sends_nothing_until_it_is_placed() {
    let (mut net, me) = joined(rough(1));
    net.world().hold_back_level(DOCKS);
    place(net.world(), DOCKS, 2);
    net.world()[door(DOCKS, 0)].angle = 1;
    let mine =
        net.world().spawn_with(Door::default(), Spawn::new().in_level(DOCKS).owner(me)).unwrap();
    let loot = net.world().spawn_with(Door::default(), Spawn::new().in_level(DOCKS)).unwrap();
    let handle = Spawn::new().owner(loot).relevancy(Relevancy::WithOwner);
    net.world().spawn_with(Door::default(), handle).unwrap();
    net.run_until_synced();
    assert!(net.client_world(me).is_empty());
    assert_eq!(net.server().explain(me, mine).relevance, Relevance::LevelNotPlaced);
    assert_eq!(placings(&mut net), []);

    settle(&mut net, 2);
    assert_eq!(placings(&mut net), [(me, DOCKS)]);
    assert_eq!(net.client_world(me).len(), 5);
    assert_eq!(net.client_world(me)[door(DOCKS, 0)].angle, 1);
}

#[test]
fn a_level_is_reported_once_it_is_whole_even_if_it_has_no_actors() {
    let (mut net, me) = joined(Conditions::default());
    place(net.world(), DOCKS, 2);
    net.world().load_level(TOWN);
    net.run_until_synced();
    net.world_of(me).begin_level(DOCKS);
    net.world_of(me).load_level(TOWN);
    for number in 0..2 {
        net.world_of(me).spawn_with(Door::default(), key(DOCKS, number)).unwrap();
        net.run_until_synced();
    }
    assert_eq!(placings(&mut net), [(me, TOWN)]);
    net.world_of(me).load_level(DOCKS);
    net.run_until_synced();
    assert_eq!(placings(&mut net), [(me, DOCKS)]);
}

#[test]
fn a_report_of_the_last_round_does_not_count_for_this_one() {
    let (mut net, me) = joined(Conditions::default().delay(ms(100)));
    place(net.world(), DOCKS, 1);
    net.run_until_synced();
    super::step(&mut net, 1);
    net.world().unload_level(DOCKS);
    place(net.world(), DOCKS, 1);
    net.run_until_synced();
    assert!(!net.server_world().has_placed(me, DOCKS));
    assert_eq!(placings(&mut net), []);
}

#[test]
fn a_client_streams_a_level_out_and_in_and_finds_it_as_it_now_is() {
    for (seed, frames_away) in (0..9).zip([0, 2, 60].into_iter().cycle()) {
        let (mut net, me) = joined(rough(seed));
        place(net.world(), DOCKS, 4);
        net.world().spawn_with(Door::default(), Spawn::new().in_level(DOCKS)).unwrap();
        net.world()[door(DOCKS, 0)].angle = 1;
        settle(&mut net, 4);

        net.world_of(me).unload_level(DOCKS);
        assert!(!net.client_world(me).contains(door(DOCKS, 3)));
        net.world()[door(DOCKS, 0)].paint = 2;
        net.world()[door(DOCKS, 1)].angle = 3;
        net.world().despawn(door(DOCKS, 2)).unwrap();
        for _ in 0..frames_away {
            net.step();
        }
        if frames_away == 60 {
            net.run_until_synced();
            assert!(net.client_world(me).is_empty() && !net.server_world().has_placed(me, DOCKS));
        }
        place(net.world_of(me), DOCKS, 4);
        net.run_until_synced();
        let world = net.client_world(me);
        let found =
            [0, 1, 3].map(|it| &world[door(DOCKS, it)]).map(|it| (it.angle, it.paint, it.mesh));
        assert_eq!(found, [(1, 2, "oak"), (3, 7, "oak"), (0, 7, "oak")], "seed {seed}");
        assert_eq!(world.len(), 4);
    }
}

#[test]
fn a_report_that_is_lost_with_its_connection_is_made_again() {
    let (mut net, me) = joined(Conditions::default().delay(ms(50)));
    net.world().hold_back_level(DOCKS);
    net.run_until_synced();
    net.link(me).cut();
    net.world_of(me).load_level(DOCKS);
    net.run_for(ms(500));
    for expected in [&[(me, DOCKS)][..], &[]] {
        net.reconnect(me, Conditions::default());
        net.run_until_synced();
        assert_eq!(placings(&mut net), expected);
    }
}
