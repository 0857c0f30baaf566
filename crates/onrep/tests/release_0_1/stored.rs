//! What the release wrote opens whole.

use std::time::Duration;

use onrep::Owner;
use onrep::feed::{FeedConfig, Replica};
use onrep::prelude::*;
use onrep::save::Load;

use crate::game::{Door, Player};
use crate::museum::{self, CURATOR, Exhibit, STAFF, TIME, VISITOR};

const SAVE: &str = include_str!("save.json");

const EXHIBIT: Ref<Exhibit> = Ref::from_id(1);
const PLAYER: Ref<Player> = Ref::from_id(2);

fn door(key: &str) -> Ref<Door> {
    Ref::of_level_key(key)
}

fn with_level(protocol: &Protocol) -> Server {
    let mut server = Server::new(protocol, ServerConfig::default());
    museum::place_level(server.world_mut());
    server
}

fn loaded() -> Server {
    let mut server = with_level(&museum::protocol());
    let report = server.load_json(SAVE, Load::new()).unwrap();
    assert!(report.is_clean() && report.version == 3, "{report}");
    server
}

fn assert_exhibit(world: &World) {
    let mut expected = museum::exhibit();
    let mut found = world[EXHIBIT].clone();
    // `==` takes the two zeros for one, and no NaN for itself.
    assert_eq!(found.floats.map(f32::to_bits), expected.floats.map(f32::to_bits));
    assert_eq!(found.nans.map(f32::to_bits), expected.nans.map(f32::to_bits));
    found.nans = [0.0; 2];
    expected.nans = [0.0; 2];
    assert_eq!(found, expected);
}

fn assert_whole(server: &mut Server) {
    // Both texts are written today. They cover the rules, which have no getters.
    let rebuilt = museum::build().snapshot().to_json().unwrap();
    assert_eq!(server.snapshot().to_json().unwrap(), rebuilt);

    let world = server.world_mut();
    assert_exhibit(world);
    assert_eq!(world[PLAYER], museum::curator());
    assert_eq!((world.len(), world.time()), (9, TIME));
    assert_eq!(world.owner(PLAYER), Some(Owner::Client(CURATOR)));
    assert_eq!(world.owning_client(Ref::<Player>::from_id(3)), Some(CURATOR));
    assert_eq!(world.group(Ref::<Door>::from_id(4)), Some(STAFF));
    assert_eq!(world.owner(Ref::<Door>::from_id(6)), Some(Owner::Actor(door("gate").any())));
    assert!(world.is_in_group(CURATOR, STAFF) && world.is_in_group(CURATOR, Group::new(u64::MAX)));
    assert_eq!(world[door("gate")].opened_by, Some(VISITOR));
    assert!(world.contains(door("hatch")) && !world.contains(door("portcullis")));
    assert!(world.spawn(Door::default()).unwrap().id() > 8);
}

#[test]
fn the_save_loads_whole() {
    assert_whole(&mut loaded());
}

#[test]
fn the_save_loads_before_its_level_is_placed() {
    let mut server = Server::new(&museum::protocol(), ServerConfig::default());
    server.load_json(SAVE, Load::new()).unwrap();
    museum::place_level(server.world_mut());
    assert_whole(&mut server);
}

#[test]
fn the_save_stays_whole_through_a_game_that_lacks_one_of_its_types() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("world.json");
    std::fs::write(&file, SAVE).unwrap();
    let mut smaller = with_level(&museum::builder().build().unwrap());
    assert_eq!(smaller.load(&file).unwrap().unknown_types["Exhibit"], 1);
    smaller.snapshot().save_in_background(&file).wait().unwrap();

    let mut server = with_level(&museum::protocol());
    server.load(&file).unwrap();
    assert_whole(&mut server);
}

#[test]
fn a_migration_reads_the_saves_numbers_as_numbers() {
    let protocol = museum::builder().actor::<Exhibit>().save_version(4).build().unwrap();
    let mut server = with_level(&protocol);
    let migrate = Load::new().migrate(|actor| {
        if actor.type_name == "Door" && actor.fields["opened_by"].as_u64() == Some(u64::MAX) {
            actor.fields.insert("opened_by".into(), onrep::save::json!(5));
        }
        Ok(())
    });
    server.load_json(SAVE, migrate).unwrap();
    assert_eq!(server.world()[door("gate")].opened_by, Some(ClientId::new(5)));
    assert_exhibit(server.world());
}

fn ids(world: &World) -> Vec<u64> {
    (1..=8).filter(|id| world.contains(AnyRef::from_id(*id))).collect()
}

#[test]
fn the_saved_rules_decide_what_the_feed_shows() {
    let mut server = loaded();
    server.enable_feed(FeedConfig::default());
    server.send(Duration::ZERO);
    for (reader, expected) in [(CURATOR, &[1, 2, 3, 4, 5, 6][..]), (VISITOR, &[1, 2, 3, 5])] {
        let mut replica = Replica::new(&museum::protocol(), ClientConfig::default());
        while replica.has_more() {
            let page = server.feed_page(Some(reader), replica.cursor(), 2).unwrap();
            replica.apply(&page, Duration::ZERO).unwrap();
            while replica.next_event().is_some() {}
        }
        assert_eq!(ids(replica.world()), expected);
        assert_exhibit(replica.world());
    }
}

/// A reader may be rebuilt before its server is.
#[test]
fn a_page_from_a_released_server_applies() {
    let mut replica = Replica::new(&museum::protocol(), ClientConfig::default());
    replica.apply(include_bytes!("page.json"), Duration::ZERO).unwrap();
    while replica.next_event().is_some() {}
    assert_eq!((replica.id(), ids(replica.world())), (Some(CURATOR), vec![1, 2, 3, 4, 5, 6]));
    assert_exhibit(replica.world());
}

#[cfg(feature = "http")]
#[test]
fn the_saved_world_is_pulled_over_http() {
    let mut server = loaded();
    server.enable_feed(FeedConfig::default());
    let tokens = |token: &str| (token == "secret").then_some(CURATOR);
    let mut feed = http::Feed::new(http::ServerConfig::default().tokens(tokens));
    let listener = feed.bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr());
    let config = http::ClientConfig::default().token("secret").limit(3);
    let mut client = http::Client::new(&museum::protocol(), &url, config).unwrap();

    let start = std::time::Instant::now();
    while !client.is_synced() {
        assert!(start.elapsed() < Duration::from_secs(60), "the feed never synced");
        server.send(start.elapsed());
        feed.answer(&mut server);
        _ = client.receive(start.elapsed());
        while client.next_event().is_some() {}
        client.wait(Duration::from_millis(5));
    }
    assert_eq!(client.world()[PLAYER].ammo, 2);
    assert_exhibit(client.world());
}
