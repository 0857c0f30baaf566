//! Order, bounds, cursors and resets.

use onrep::Start;
use onrep::feed::{MAX_LIMIT, PageError, RequestError};

use super::*;

#[test]
fn lost_and_repeated_pages_leave_no_hole() {
    const SIZES: [usize; 3] = [234, 567, 89];
    // For each page, bits say whether it is lost, repeated, or followed by changes to the world.
    for plan in (0..1 << 9).filter(|plan| plan % 7 == 0) {
        let (mut game, mut reader) = (Game::new(), Reader::new(None));
        let ships = game.ships(890, &Spawn::new());
        game.tick();
        for (at, size) in SIZES.into_iter().enumerate() {
            let happens = |what: usize| plan >> (3 * at + what) & 1 == 1;
            if happens(0) {
                let lost = json(&reader.ask(&mut game, size));
                let next = game.server.feed_page(None, lost["cursor"].as_str(), size).unwrap();
                assert_eq!(reader.replica.apply(&next, game.now), Err(PageError::OutOfOrder));
            }
            let page = reader.ask(&mut game, size);
            assert_eq!(ids(&reader.take(&page, game.now)).len(), size);
            if happens(1) {
                assert_eq!(reader.replica.apply(&page, game.now), Err(PageError::OutOfOrder));
            }
            if happens(2) {
                game.world()[ships[at]].hull += 1000;
                game.world()[ships[880 + at]].hull += 1000;
                game.world().despawn(ships[10 + at]).unwrap();
                game.world().despawn(ships[870 + at]).unwrap();
                game.ships(2, &Spawn::new());
                game.tick();
            }
        }
        reader.catch_up(&mut game);
        assert_eq!(hulls(reader.world()), hulls(game.world()), "plan {plan}");
    }
}

#[test]
fn changes_and_removals_come_in_the_order_that_they_happened() {
    let (mut game, mut reader) = (Game::new(), Reader::new(None));
    let ships = game.ships(5, &Spawn::new());
    reader.catch_up(&mut game);
    game.world()[ships[0]].hull = 70;
    game.tick();
    game.world()[ships[4]].hull = 71;
    game.tick();
    game.world().despawn(ships[2]).unwrap();
    game.tick();
    game.world()[ships[0]].hull = 72;
    assert_eq!(reader.catch_up(&mut game), [4, 2, 0].map(|at| ships[at].id()));
    assert_eq!(reader.catch_up(&mut game), [0; 0]);
}

#[test]
fn a_page_has_the_documented_form() {
    let (mut game, mut reader) = (Game::new(), Reader::new(ANN));
    let gone = game.ships(1, &Spawn::new())[0];
    reader.catch_up(&mut game);
    let ship = Ship { cargo: vec![3], orders: "hold".into(), karma: 9, ..Ship::with_hull(80) };
    game.world().spawn_with(ship, Spawn::new().owner(ANN)).unwrap();
    game.world().despawn(gone).unwrap();
    game.tick();
    let (after, page) = (reader.replica.cursor().map(String::from), reader.pull(&mut game, 10));
    let fields = serde_json::json!({"hull": 80, "cargo": [3], "escort": null, "orders": "hold"});
    let expected = serde_json::json!({
        "format": 1, "protocol": page["protocol"], "epoch": page["epoch"], "client": 1, "time": 0.1,
        "after": after, "reset": false, "cursor": reader.replica.cursor(), "more": false,
        "changes": [
            {"id": 1, "removed": "destroyed"},
            {"id": 2, "type": "Ship", "owned": "directly", "fields": fields},
        ],
    });
    assert_eq!(page, expected);
}

#[test]
fn a_page_is_bounded_in_bytes_but_holds_at_least_one_actor() {
    let mut game = Game::with(&protocol(), FeedConfig::default().page_bytes(2000));
    let ships = game.ships(100, &Spawn::new());
    game.world()[ships[50]].cargo = vec![1_000_000; 1000];
    game.tick();
    let mut reader = Reader::new(None);
    while reader.replica.has_more() {
        let page = reader.ask(&mut game, MAX_LIMIT);
        let ids = ids(&reader.take(&page, game.now));
        assert!(page.len() < 2200 || ids == [ships[50].id()], "{} bytes", page.len());
    }
    assert_eq!(hulls(reader.world()), hulls(game.world()));
}

#[test]
fn actors_of_other_groups_do_not_use_up_a_page() {
    let (mut game, mut reader) = (Game::new(), Reader::new(ANN));
    game.world().join_group(ANN, SOL);
    game.ships(5000, &Spawn::new().group(VEGA));
    game.ships(5000, &Spawn::new().only_for(BOB));
    let ours = game.ships(1, &Spawn::new().group(SOL))[0];
    game.tick();
    let page = reader.pull(&mut game, 1);
    assert_eq!((ids(&page), &page["more"]), (vec![ours.id()], &false.into()));
}

#[test]
fn a_long_run_of_hidden_actors_is_spread_over_pages() {
    let (mut game, mut reader) = (Game::new(), Reader::new(ANN));
    for ship in game.ships(3000, &Spawn::new()) {
        game.world().hide(ship, ANN).unwrap();
    }
    let seen = game.ships(1, &Spawn::new())[0];
    game.tick();
    let page = reader.pull(&mut game, 1);
    assert_eq!((ids(&page), &page["more"]), (vec![], &true.into()));
    assert_eq!(reader.catch_up(&mut game), [seen.id()]);
}

#[test]
fn a_cursor_older_than_the_notes_gets_a_reset() {
    let mut game = Game::with(&protocol(), FeedConfig::default().max_notes(3));
    let ships = game.ships(10, &Spawn::new());
    let (mut prompt, mut late) = (Reader::new(None), Reader::new(None));
    prompt.catch_up(&mut game);
    late.catch_up(&mut game);
    for ship in &ships[..4] {
        game.world().despawn(*ship).unwrap();
        assert_eq!(prompt.catch_up(&mut game), [ship.id()]);
    }
    late.events.clear();
    assert_eq!(late.pull(&mut game, 100)["reset"], true);
    assert_eq!(hulls(late.world()), hulls(game.world()));
    assert!(matches!(late.events[10], ClientEvent::FeedStarted(Start::Fresh)));
    assert!(matches!(late.events.last(), Some(ClientEvent::Synced)));
}

#[test]
fn removals_in_other_groups_cause_no_reset() {
    let mut game = Game::with(&protocol(), FeedConfig::default().max_notes(3));
    let (mut reader, theirs) = (Reader::new(ANN), game.ships(50, &Spawn::new().group(VEGA)));
    reader.catch_up(&mut game);
    theirs.into_iter().for_each(|ship| game.world().despawn(ship).unwrap());
    game.tick();
    assert_eq!(reader.pull(&mut game, 10)["reset"], false);
}

#[test]
fn sweeping_out_thousands_of_dead_groups_leaves_no_ghost() {
    let mut game = Game::with(&protocol(), FeedConfig::default().max_notes(3));
    game.world().join_group(ANN, SOL);
    let (mut reader, ours) = (Reader::new(ANN), game.ships(1, &Spawn::new().group(SOL))[0]);
    reader.catch_up(&mut game);
    game.world().despawn(ours).unwrap();
    for room in 10..10_000 {
        let ship = game.ships(1, &Spawn::new().group(Group::new(room)))[0];
        game.tick();
        game.world().despawn(ship).unwrap();
    }
    reader.catch_up(&mut game);
    assert!(reader.world().is_empty());
}

#[test]
fn another_server_resets_the_world_and_the_clock() {
    let (mut old, mut reader) = (Game::new(), Reader::new(None));
    old.ships(3, &Spawn::new());
    old.now += Duration::from_secs(3600);
    reader.catch_up(&mut old);
    let mut new = Game::new();
    new.world().spawn(Ship::with_hull(77)).unwrap();
    reader.events.clear();
    reader.catch_up(&mut new);
    assert!(matches!(reader.events[3], ClientEvent::FeedStarted(Start::NewWorld)));
    assert_eq!(hulls(reader.world()), hulls(new.world()));
    assert_eq!(reader.world().time(), new.world().time());
}

#[test]
fn a_cursor_from_the_release_or_an_earlier_run_gets_a_reset() {
    let released = json(include_bytes!("../../release_0_1/page.json"));
    let earlier = Reader::new(None).pull(&mut Game::new(), 1);
    let mut game = Game::new();
    for old in [released, earlier] {
        let page = json(&game.server.feed_page(None, old["cursor"].as_str(), 10).unwrap());
        assert_eq!((&page["reset"], &page["after"]), (&true.into(), &old["cursor"]));
    }
}

#[test]
fn loading_a_save_resets_every_cursor() {
    let (mut game, mut reader) = (Game::new(), Reader::new(ANN));
    let ships = game.ships(3, &Spawn::new().group(SOL));
    game.world().join_group(ANN, SOL);
    let save = game.server.snapshot().to_json().unwrap();
    game.world().despawn(ships[0]).unwrap();
    game.ships(4, &Spawn::new());
    reader.catch_up(&mut game);
    game.server.load_json(save, Default::default()).unwrap();
    let page = reader.pull(&mut game, 10);
    assert_eq!((&page["reset"], &page["more"]), (&true.into(), &true.into()));
    assert!(matches!(reader.events.last(), Some(ClientEvent::FeedStarted(Start::NewWorld))));
    assert_eq!(reader.catch_up(&mut game), [0, 1, 2].map(|at| ships[at].id()));
    assert_eq!(hulls(reader.world()), hulls(game.world()));
}

#[test]
fn a_feed_enabled_late_has_the_whole_world() {
    let mut game =
        Game { server: Server::new(&protocol(), ServerConfig::default()), now: Duration::ZERO };
    game.ships(5, &Spawn::new().group(SOL));
    game.world().join_group(ANN, SOL);
    game.tick();
    assert_eq!(game.server.feed_page(None, None, 1), Err(RequestError::Disabled));
    game.server.enable_feed(FeedConfig::default());
    let mut reader = Reader::new(ANN);
    reader.pull(&mut game, 10);
    assert!(!reader.replica.is_synced());
    assert_eq!(reader.catch_up(&mut game).len(), 5);
}

#[test]
fn bad_cursors_and_limits_are_named() {
    let (mut game, mut reader) = (Game::new(), Reader::new(None));
    reader.catch_up(&mut game);
    let good = reader.replica.cursor().unwrap();
    let altered = format!("{}{}", if good.starts_with('0') { 1 } else { 0 }, &good[1..]);
    for bad in ["", "17", &good[1..], &altered, &"é".repeat(36), &format!("+{}", &good[1..])] {
        let error = game.server.feed_page(None, Some(bad), 10).unwrap_err();
        assert!(matches!(error, RequestError::BadCursor(_)), "{bad}");
    }
    for limit in [0, MAX_LIMIT + 1] {
        assert_eq!(game.server.feed_page(None, None, limit), Err(RequestError::BadLimit));
    }
}

#[test]
fn the_game_time_runs_between_pages_and_never_backwards() {
    let (mut game, mut reader) = (Game::new(), Reader::new(None));
    game.now += Duration::from_secs(500);
    reader.catch_up(&mut game);
    let (start, second) = (game.world().time(), Duration::from_secs(1));
    assert_eq!(reader.world().time(), start);
    let slow = reader.ask(&mut game, 10);
    reader.take(&slow, game.now + second);
    assert_eq!(reader.world().time(), start + second);
    reader.replica.advance(game.now + 10 * second);
    assert_eq!(reader.world().time(), start + 9 * second);
}

#[test]
fn notifications_edits_and_references_work_as_on_a_client() {
    let (mut game, mut reader) = (Game::new(), Reader::new(None));
    let ships = game.ships(2, &Spawn::new());
    game.world()[ships[0]] = Ship { escort: Some(ships[1]), ..Ship::with_hull(5) };
    reader.catch_up(&mut game);
    reader.replica.world_mut()[ships[0]].orders = "a local edit".into();
    game.world()[ships[0]].cargo.push(8);
    reader.catch_up(&mut game);
    let ship = &reader.world()[ships[0]];
    let heard =
        ["hull 0 to 5", "escort here: false", "escort here: true", "Insert { at: 0, new: 8 }"];
    assert_eq!(ship.heard, heard);
    assert_eq!(ship.orders, "a local edit");

    game.world().tear_off(ships[1]).unwrap();
    reader.catch_up(&mut game);
    let Some(ClientEvent::Despawned { state, reason, .. }) = reader.events.last() else { panic!() };
    assert_eq!((state.get::<Ship>().unwrap().hull, *reason), (1, DespawnReason::TornOff));
}

/// Prints what a page and a tick cost: `cargo test --release --test api page_cost -- --ignored --nocapture`.
#[test]
#[ignore = "a measurement"]
fn page_cost() {
    let median = |mut run: Box<dyn FnMut() -> Duration + '_>| {
        let mut times: Vec<_> = (0..201).map(|_| run()).collect();
        times.sort();
        times[100]
    };
    for systems in [20, 200, 2000] {
        let (mut game, mut reader, mut rng) =
            (Game::new(), Reader::new(ANN), fastrand::Rng::with_seed(1));
        let groups = (0..systems).map(|system| Spawn::new().group(Group::new(system)));
        let ships: Vec<_> = groups.flat_map(|options| game.ships(500, &options)).collect();
        (0..4).for_each(|system| game.world().join_group(ANN, Group::new(system)));
        reader.catch_up(&mut game);
        let first = median(Box::new(|| {
            let start = std::time::Instant::now();
            let page = game.server.feed_page(Some(ANN), None, 1000).unwrap();
            let time = start.elapsed();
            assert_eq!(page.iter().filter(|byte| **byte == b'\n').count(), 1002);
            time
        }));
        let later = median(Box::new(|| {
            (0..100).for_each(|at| game.world()[ships[at * 20 + rng.usize(..20)]].hull += 1);
            (0..100).for_each(|_| game.world()[ships[rng.usize(2000..ships.len())]].hull += 1);
            game.tick();
            let start = std::time::Instant::now();
            let page = reader.ask(&mut game, 1000);
            let time = start.elapsed();
            assert_eq!(ids(&reader.take(&page, game.now)).len(), 100);
            time
        }));
        println!("{} actors: 1,000 of a sync {first:?}, 100 changes {later:?}", ships.len());
    }
}
