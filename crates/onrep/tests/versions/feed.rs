//! A feed reader of an accepted release gets pages in its own schema.

use std::time::Duration;

use onrep::feed::{FeedConfig, PageError, Replica};
use onrep::prelude::*;
use serde_json::{Value, json};

use crate::scene::*;

#[derive(Actor, Default)]
struct Rock {
    #[rep]
    mass: u64,
    #[rep]
    craters: u8,
}

#[derive(Actor, Default)]
#[actor(alias = "Rock")]
struct Moon {
    #[rep]
    name: String,
    #[rep(alias = "mass")]
    tonnes: u128,
}

#[derive(Actor, Default)]
struct Comet;

fn releases() -> Releases {
    Releases::new(game().actor::<Rock>(), game().actor::<Moon>().actor::<Comet>())
}

fn serve(protocol: &Protocol) -> Server {
    let mut server = Server::new(protocol, ServerConfig::default());
    server.enable_feed(FeedConfig::default());
    server
}

/// A server that has ticked, with a comet and one moon.
fn sky(protocol: &Protocol, tonnes: u128) -> (Server, Ref<Moon>) {
    let mut server = serve(protocol);
    server.world_mut().spawn(Comet).unwrap();
    let moon = server.world_mut().spawn(Moon { name: "Io".into(), tonnes }).unwrap();
    server.send(Duration::ZERO);
    (server, moon)
}

fn reader(protocol: &Protocol) -> Replica {
    Replica::new(protocol, ClientConfig::default())
}

fn masses(reader: &Replica) -> Vec<u64> {
    reader.world().iter::<Rock>().map(|(_, rock)| rock.mass).collect()
}

fn page(server: &mut Server, cursor: Option<&str>) -> Value {
    serde_json::from_slice(&server.feed_page(None, cursor, 100).unwrap()).unwrap()
}

#[test]
fn a_fresh_reader_syncs_with_one_more_request_and_then_follows() {
    let releases = releases();
    let (mut server, moon) = sky(&releases.new, 5);
    let mut old = reader(&releases.old);
    assert_eq!(pull(&mut server, None, &mut reader(&releases.new)), 1);
    assert_eq!(pull(&mut server, None, &mut old), 2);
    assert_eq!((masses(&old), old.world().len(), old.is_synced()), (vec![5], 1, true));

    server.world_mut()[moon].tonnes = u128::MAX;
    server.send(ms(50));
    assert_eq!(pull(&mut server, None, &mut old), 1);
    assert_eq!(masses(&old), [u64::MAX]);

    server.world_mut().despawn(moon).unwrap();
    server.send(ms(100));
    pull(&mut server, None, &mut old);
    assert!(old.world().is_empty());
}

#[test]
fn a_reader_follows_a_server_through_an_upgrade_a_restart_and_a_rollback() {
    let releases = releases();
    let first_release = |mass| {
        let mut server = serve(&releases.old);
        server.world_mut().spawn(Rock { mass, craters: 1 }).unwrap();
        server.send(Duration::ZERO);
        server
    };
    let [upgraded, restarted] = [2, 3].map(|tonnes| sky(&releases.new, tonnes).0);
    let mut old = reader(&releases.old);
    for (mass, mut server) in (1..).zip([first_release(1), upgraded, restarted, first_release(4)]) {
        pull(&mut server, None, &mut old);
        assert_eq!(masses(&old), [mass]);
    }
}

#[test]
fn a_reader_that_is_accepted_no_more_is_told_of_the_mismatch() {
    let releases = releases();
    let mut old = reader(&releases.old);
    pull(&mut sky(&releases.new, 1).0, None, &mut old);
    let (mut server, _) =
        sky(&game().version(3).actor::<Moon>().actor::<Comet>().build().unwrap(), 2);
    for mut old in [old, reader(&releases.old)] {
        let page = server.feed_page(None, old.cursor(), 100).unwrap();
        assert!(matches!(old.apply(&page, Duration::ZERO), Err(PageError::Mismatch(_))));
    }
}

#[test]
fn quoted_pages_are_in_the_older_schema_too() {
    let releases = releases();
    let (mut server, _) = sky(&releases.new, 1 << 60);
    let (mut old, mut page) = (reader(&releases.old), Vec::new());
    while old.has_more() {
        page = server.feed_page_quoted(None, old.cursor(), 100).unwrap();
        old.apply(&page, Duration::ZERO).unwrap();
        while old.next_event().is_some() {}
    }
    assert_eq!(masses(&old), [1 << 60]);
    let page: Value = serde_json::from_slice(&page).unwrap();
    assert_eq!(page["changes"][0]["fields"]["mass"], (1_u64 << 60).to_string());
}

#[test]
fn any_reader_can_ask_for_its_schema_by_its_first_cursor() {
    let releases = releases();
    let fingerprint = page(&mut serve(&releases.old), None)["protocol"].clone();
    let (mut server, moon) = sky(&releases.new, 5);
    assert_eq!(page(&mut server, None)["accepts"], json!([fingerprint]));

    let asking = format!("{}.", fingerprint.as_str().unwrap());
    let first = page(&mut server, Some(&asking));
    let rock =
        |mass| json!([{"id": moon.id(), "type": "Rock", "fields": {"mass": mass, "craters": 0}}]);
    assert_eq!((&first["protocol"], &first["after"]), (&fingerprint, &json!(asking)));
    assert_eq!(first["changes"], rock(5));

    server.world_mut()[moon].tonnes = 6;
    server.send(ms(50));
    let next = page(&mut server, first["cursor"].as_str());
    assert_eq!((&next["protocol"], &next["reset"]), (&fingerprint, &json!(false)));
    assert_eq!(next["changes"], rock(6));
}

#[test]
fn an_unknown_fingerprint_gets_the_server_s_schema_and_a_damaged_one_is_refused() {
    let (mut server, _) = sky(&releases().new, 5);
    let own = page(&mut server, None)["protocol"].clone();
    assert_eq!(page(&mut server, Some("0123456789abcdef."))["protocol"], own);
    for cursor in [".", "0123.", "0123456789abcdeg.", "0123456789abcdef.x", "0123456789abcdef.."] {
        assert!(server.feed_page(None, Some(cursor), 100).is_err(), "{cursor}");
    }
}

#[test]
fn a_reader_pages_past_any_number_of_actors_of_a_new_type() {
    let releases = releases();
    let mut server = serve(&releases.new);
    for _ in 0..5000 {
        server.world_mut().spawn(Comet).unwrap();
    }
    server.world_mut().spawn(Moon { tonnes: 5, ..Moon::default() }).unwrap();
    server.send(Duration::ZERO);
    let mut old = reader(&releases.old);
    pull(&mut server, None, &mut old);
    assert_eq!(masses(&old), [5]);
}
