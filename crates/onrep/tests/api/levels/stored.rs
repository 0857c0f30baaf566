//! Levels in saves and in the feed.

use std::time::Duration;

use onrep::feed::{FeedConfig, Replica};
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::save::Load;
use onrep::testing::Harness;

use super::{DOCKS, Door, TOWN, door, joined, key, place, protocol, settle, story};

fn server() -> Server {
    Server::new(&protocol(), ServerConfig::default())
}

fn text_of(server: &Server) -> String {
    server.snapshot().to_json().unwrap()
}

/// The docks, held back, with one door open, one destroyed and one actor with no key.
fn saved_docks() -> String {
    let mut server = server();
    let world = server.world_mut();
    world.hold_back_level(DOCKS);
    place(world, DOCKS, 3);
    world[door(DOCKS, 0)].angle = 5;
    world.despawn(door(DOCKS, 1)).unwrap();
    world.spawn_with(Door::default(), Spawn::new().in_level(DOCKS)).unwrap();
    text_of(&server)
}

#[test]
fn a_save_decides_which_levels_are_loaded_and_they_are_placed_before_or_after() {
    let text = saved_docks();
    for is_placed_first in [true, false] {
        let mut net = Harness::new(&protocol());
        place(net.world(), TOWN, 3);
        if is_placed_first {
            place(net.world(), DOCKS, 3);
        }
        net.server().load_json(&text, Load::new()).unwrap();
        assert_eq!(net.world().unplaced_levels().is_empty(), is_placed_first);
        for level in net.world().unplaced_levels() {
            place(net.world(), level, 3);
        }
        assert_eq!(text_of(net.server()), text);
        assert_eq!(net.server_world()[door(DOCKS, 0)].mesh, "oak");

        let me = net.add_client(Conditions::default());
        net.run_until_synced();
        assert!(net.client_world(me).is_empty());
        settle(&mut net, 3);
        assert_eq!(net.client_world(me).len(), 3);
        assert_eq!(net.client_world(me)[door(DOCKS, 0)].angle, 5);

        net.world().unload_level(DOCKS);
        assert!(!text_of(net.server()).contains("level"));
        place(net.world(), DOCKS, 3);
        settle(&mut net, 3);
        assert!((0..3).all(|it| net.client_world(me)[door(DOCKS, it)].angle == 0));
    }
}

#[test]
fn a_level_can_be_written_by_hand() {
    let text = r#"{"format": 2, "actors": [{"fields": {"angle": 3}, "type": "Door", "level_key": "door 0", "level": "town"}],
        "levels": [{"destroyed": ["door 1"], "name": "docks"}]}"#;
    let mut server = server();
    place(server.world_mut(), DOCKS, 2);
    server.load_json(text, Load::new()).unwrap();
    assert_eq!(server.world().unplaced_levels(), [TOWN]);
    assert!(!server.world().contains(door(DOCKS, 1)) && server.world().contains(door(DOCKS, 0)));
    assert_eq!(server.world()[door(TOWN, 0)].angle, 3);

    let error =
        server.load_json(text.replace("name", "title"), Load::new()).unwrap_err().to_string();
    assert!(error.contains("levels[0]") && error.contains("a level has only"), "{error}");
}

#[test]
fn what_the_game_does_not_know_of_a_level_goes_with_it() {
    let text = saved_docks()
        .replacen(r#""type": "Door""#, r#""type": "Ghost""#, 1)
        .replace("paint", "rust");
    let mut server = server();
    server.load_json(text, Load::new()).unwrap();
    assert!(["Ghost", "rust"].iter().all(|it| text_of(&server).contains(it)));
    server.world_mut().unload_level(DOCKS);
    place(server.world_mut(), DOCKS, 3);
    assert!(!["Ghost", "rust"].iter().any(|it| text_of(&server).contains(it)));
}

#[test]
fn in_the_first_format_members_with_these_names_are_a_tools_own() {
    let text = r#"{"format": 1, "levels": 3, "actors": [{"id": 1, "type": "Door", "level": 9}, {"id": 2, "type": "Ghost", "level": 8}]}"#;
    let mut server = server();
    server.load_json(text, Load::new()).unwrap();
    let again = text_of(&server);
    for kept in
        [r#""levels_of_format_1": 3"#, r#""level_of_format_1": 9"#, r#""level_of_format_1": 8"#]
    {
        assert!(again.contains(kept), "{again}");
    }
    server.load_json(again, Load::new()).unwrap();
    assert_eq!(server.world().loaded_levels().count(), 0);
}

/// Reads the feed to its end in pages of `limit`, and places each level that it names.
fn pull(net: &mut Harness, replica: &mut Replica, limit: usize) -> Vec<String> {
    net.step();
    let mut events = Vec::new();
    loop {
        let page = net.server().feed_page(None, replica.cursor(), limit).unwrap();
        replica.apply(&page, Duration::ZERO).unwrap();
        while let Some(event) = replica.next_event() {
            if let ClientEvent::LevelLoaded(level) = event {
                place(replica.world_mut(), level, 3);
            }
            events.push(event);
        }
        if !replica.has_more() {
            return story(events);
        }
    }
}

#[test]
fn a_reader_of_the_feed_follows_unloadings_and_respawns_that_it_did_not_see() {
    for limit in [1, 100] {
        let (mut net, _) = joined(Conditions::default());
        net.server().enable_feed(FeedConfig::default());
        let mut replica = Replica::new(&protocol(), ClientConfig::default());
        let angles = |replica: &Replica| {
            [0, 1, 2].map(|it| replica.world().get(door(DOCKS, it)).ok().map(|it| it.angle))
        };
        place(net.world(), DOCKS, 3);
        net.world().spawn_with(Door::default(), Spawn::new().in_level(DOCKS)).unwrap();
        net.world()[door(DOCKS, 0)].angle = 1;
        net.world().despawn(door(DOCKS, 1)).unwrap();
        assert_eq!(pull(&mut net, &mut replica, limit), ["load docks", "Destroyed"]);
        assert_eq!(angles(&replica), [Some(1), None, Some(0)]);

        net.world()
            .spawn_with(
                Door { angle: 2, maker: "Ada".into(), ..Door::default() },
                key(DOCKS, 1).respawn(),
            )
            .unwrap();
        assert!(pull(&mut net, &mut replica, limit).is_empty());
        assert_eq!(angles(&replica), [Some(1), Some(2), Some(0)]);
        assert_eq!(replica.world()[door(DOCKS, 1)].maker, "Ada");
        let mut late = Replica::new(&protocol(), ClientConfig::default());
        pull(&mut net, &mut late, limit);
        assert_eq!(angles(&late), angles(&replica));

        for _ in 0..3 {
            net.world().unload_level(DOCKS);
            place(net.world(), DOCKS, 3);
            net.world()[door(DOCKS, 2)].angle = 3;
            net.step();
        }
        let told = pull(&mut net, &mut replica, limit);
        assert_eq!(told[3..5], ["unload docks", "load docks"]);
        assert_eq!(angles(&replica), [Some(0), Some(0), Some(3)]);
        assert_eq!(replica.world().len(), 3);
        let quiet = net.server().feed_page(None, replica.cursor(), limit).unwrap();
        assert!(!String::from_utf8(quiet).unwrap().contains("docks"));

        net.world().unload_level(DOCKS);
        pull(&mut net, &mut replica, limit);
        assert!(replica.world().is_empty());
    }
}

#[test]
fn a_key_whose_successor_was_hidden_from_a_reader_is_back_in_the_next_round() {
    for is_respawn in [false, true] {
        // After some ticks the successor is stored where the first door was.
        for ticks_between in [0, 1, 2, 30] {
            let (mut net, _) = joined(Conditions::default());
            net.server().enable_feed(FeedConfig::default());
            let mut replica = Replica::new(&protocol(), ClientConfig::default());
            place(net.world(), DOCKS, 1);
            net.world()[door(DOCKS, 0)].angle = 1;
            pull(&mut net, &mut replica, 100);

            let mut hidden = key(DOCKS, 0).group(Group::new(1));
            if is_respawn {
                net.world().despawn(door(DOCKS, 0)).unwrap();
                hidden = hidden.respawn();
            } else {
                net.world().unload_level(DOCKS);
            }
            for _ in 0..ticks_between {
                net.step();
            }
            net.world().spawn_with(Door::default(), hidden).unwrap();
            net.world()[door(DOCKS, 0)].angle = 2;
            pull(&mut net, &mut replica, 100);

            net.world().unload_level(DOCKS);
            place(net.world(), DOCKS, 1);
            pull(&mut net, &mut replica, 100);
            let angle = replica.world().get(door(DOCKS, 0)).map(|it| it.angle);
            assert_eq!(angle, Ok(0), "{is_respawn}, after {ticks_between} ticks");
        }
    }
}

#[test]
fn a_load_that_revives_an_actor_asks_for_its_level_again() {
    let mut server = server();
    place(server.world_mut(), DOCKS, 3);
    place(server.world_mut(), TOWN, 1);
    server.world_mut()[door(DOCKS, 0)].angle = 5;
    server.world_mut().despawn(door(DOCKS, 2)).unwrap();
    let text = text_of(&server);
    server.world_mut().despawn(door(DOCKS, 1)).unwrap();
    server.load_json(&text, Load::new()).unwrap();
    assert_eq!(server.world()[door(DOCKS, 0)].mesh, "oak");
    assert_eq!(server.world().unplaced_levels(), [DOCKS]);
    place(server.world_mut(), DOCKS, 3);
    assert!(server.world().unplaced_levels().is_empty());
    assert_eq!(server.world()[door(DOCKS, 1)].mesh, "oak");
    assert_eq!(text_of(&server), text);
}

#[test]
fn placing_after_a_load_allows_for_an_owner_that_was_destroyed() {
    let place_owned = |world: &mut World| {
        let owner = world.spawn_with(Door::default(), key(DOCKS, 0)).unwrap();
        world.spawn_with(Door::default(), key(DOCKS, 1).owner(owner)).unwrap();
    };
    let (mut first, mut second) = (server(), server());
    place_owned(first.world_mut());
    first.world_mut().despawn(door(DOCKS, 0)).unwrap();
    second.load_json(text_of(&first), Load::new()).unwrap();
    place_owned(second.world_mut());
    assert!(second.world().actors().eq([door(DOCKS, 1).any()]));
}
