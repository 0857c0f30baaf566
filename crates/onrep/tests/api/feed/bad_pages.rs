//! A faulty server gets an error, and leaves the replica as it was.

use onrep::Limits;
use onrep::feed::PageError;

use super::*;

fn first_page(protocol: &Protocol) -> String {
    let mut game = Game::with(protocol, FeedConfig::default());
    let ships = game.ships(3, &Spawn::new().owner(ANN));
    game.world()[ships[2]] = Ship { cargo: vec![7], escort: Some(ships[0]), ..Ship::with_hull(99) };
    game.tick();
    String::from_utf8(game.server.feed_page(Some(ANN), None, 10).unwrap()).unwrap()
}

fn refusal(protocol: &Protocol, config: ClientConfig, page: &str) -> String {
    let mut replica = Replica::new(protocol, config);
    let error = replica.apply(page.as_bytes(), Duration::ZERO).unwrap_err();
    assert!(replica.next_event().is_none() && replica.cursor().is_none());
    error.to_string()
}

#[test]
fn each_fault_is_named() {
    let protocol =
        Protocol::builder("feed").actor::<Ship>().limits(Limits::default().actor_bytes(400));
    let protocol = protocol.build().unwrap();
    let page = first_page(&protocol);
    let (long, deep) = (format!("[{}7]", "7,".repeat(200)), "[".repeat(100_000));
    let many = format!(r#""changes": [{}"#, r#"{"id": 9, "removed": "destroyed"},"#.repeat(10_000));
    for (from, to, named) in [
        (r#""hull": 99"#, r#""hull": -1"#, ".changes[2].fields.hull"),
        (r#""hull": 99"#, r#""keel": 99"#, "no such field"),
        ("[7]", &long, "actor_bytes"),
        ("[7]", &deep, "nest"),
        (r#""changes": ["#, &many, "too many changes"),
        (r#""id": 3"#, r#""id": 0"#, "id 0"),
        (r#""id": 3"#, r#""id": 9223372036854775808"#, ".changes[2].id"),
        (r#""id": 3"#, r#""id": 3, "field_groups": 1"#, "field_groups"),
        (r#""id": 3"#, r#""id": 3, "id": 4"#, "twice"),
        ("Ship", "Boat", "actor type"),
        (r#""format": 1"#, r#""format": 2"#, "page format"),
        (r#""time": "#, r#""time": -"#, "game time"),
        (r#""time": 0.05"#, r#""time": 1e300"#, "game time"),
        (r#""cursor": ""#, r#""cursor": "\r\n"#, "a cursor"),
        (r#""more""#, r#""less""#, "`more` is missing"),
        (r#""reset": true"#, r#""reset": false"#, "does not follow"),
        ("{", "<html>", "line 1, column 1"),
    ] {
        let error = refusal(&protocol, ClientConfig::default(), &page.replacen(from, to, 1));
        assert!(error.contains(named), "{named}: {error}");
    }
    let error = refusal(&protocol, ClientConfig::default().max_world_bytes(200), &page);
    assert!(error.contains("max_world_bytes"), "{error}");
    let error = refusal(&super::protocol(), ClientConfig::default(), &page);
    assert!(error.contains("another protocol"), "{error}");
}

#[test]
fn a_damaged_page_is_refused_whole_or_applied() {
    let (protocol, mut rng) = (protocol(), fastrand::Rng::with_seed(5));
    let page = first_page(&protocol);
    for end in 0..page.trim_end().len() {
        refusal(&protocol, ClientConfig::default(), &page[..end]);
    }
    for _ in 0..3000 {
        let (mut bytes, at) = (page.clone().into_bytes(), rng.usize(..page.len()));
        bytes[at] = if rng.bool() { rng.u8(..) } else { bytes[rng.usize(..page.len())] };
        let mut replica = Replica::new(&protocol, ClientConfig::default());
        let applied = replica.apply(&bytes, Duration::ZERO).is_ok();
        while replica.next_event().is_some() {}
        assert_eq!(applied, !replica.world().is_empty());
    }
}

#[test]
fn a_world_that_outgrows_its_limit_is_dropped_with_a_reason() {
    let (mut game, mut reader) = (Game::new(), Reader::new(None));
    reader.replica = Replica::new(&protocol(), ClientConfig::default().max_world_bytes(5000));
    game.ships(100, &Spawn::new());
    game.tick();
    let dropped = (0..100).find_map(|_| {
        reader.pull(&mut game, 1);
        reader.events.pop_if(|event| matches!(event, ClientEvent::Disconnected(_)))
    });
    assert!(format!("{dropped:?}").contains("max_world_bytes"));
    assert!(reader.world().is_empty() && reader.replica.cursor().is_none());
}

#[test]
fn pages_do_not_pile_up_while_events_are_not_taken() {
    let (mut game, mut reader) = (Game::new(), Reader::new(None));
    game.ships(2, &Spawn::new());
    game.tick();
    let first = reader.ask(&mut game, 1);
    reader.replica.apply(&first, game.now).unwrap();
    let second = reader.ask(&mut game, 1);
    assert_eq!(reader.replica.apply(&second, game.now), Err(PageError::Busy));
}
