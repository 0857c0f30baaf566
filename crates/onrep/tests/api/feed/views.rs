//! Who sees what, and what a reader cannot find out.

use super::*;

#[test]
fn a_change_of_owner_moves_the_secret() {
    let mut game = Game::new();
    let ship = game.ships(1, &Spawn::new().owner(ANN))[0];
    game.world()[ship].orders = "attack".into();
    let mut readers = [Reader::new(ANN), Reader::new(BOB), Reader::new(None)];
    readers.iter_mut().for_each(|reader| _ = reader.catch_up(&mut game));
    assert_eq!(readers.each_ref().map(|it| &*it.world()[ship].orders), ["attack", "", ""]);
    game.world().set_owner(ship, BOB).unwrap();
    assert_eq!(readers.each_mut().map(|it| it.catch_up(&mut game).len()), [1, 1, 0]);
    assert_eq!(readers.each_ref().map(|it| &*it.world()[ship].orders), ["", "attack", ""]);
    assert_eq!(readers[1].world().role(ship), Some(Role::AutonomousProxy));
}

#[test]
fn leaving_a_group_removes_even_what_ended_since_the_last_page() {
    let (mut game, mut reader) = (Game::new(), Reader::new(ANN));
    let sol = game.ships(3, &Spawn::new().group(SOL));
    let vega = game.ships(3, &Spawn::new().group(VEGA));
    game.world().join_group(ANN, SOL);
    reader.catch_up(&mut game);
    game.world().despawn(sol[1]).unwrap();
    game.world().despawn(vega[0]).unwrap();
    game.tick();
    game.world().leave_group(ANN, SOL);
    game.world().join_group(ANN, VEGA);
    game.ships(1, &Spawn::new().group(SOL));
    assert_eq!(reader.catch_up(&mut game), [sol[1], sol[0], sol[2], vega[1], vega[2]].map(Ref::id));
    assert_eq!(reader.world().len(), 2);
}

#[test]
fn rules_changed_since_the_tick_do_not_meet_its_values() {
    let (mut game, mut reader) = (Game::new(), Reader::new(ANN));
    let ship = game.ships(1, &Spawn::new().group(SOL))[0];
    game.world()[ship].orders = "secret".into();
    game.tick();
    game.world()[ship].orders.clear();
    game.world().set_owner(ship, ANN).unwrap();
    game.world().join_group(ANN, SOL);
    assert_eq!(ids(&reader.pull(&mut game, 10)), [0; 0]);
}

#[test]
fn a_cursor_of_another_view_gets_a_reset() {
    let (mut game, mut reader) = (Game::new(), Reader::new(ANN));
    let anns = game.ships(1, &Spawn::new().only_for(ANN))[0];
    let bobs = game.ships(1, &Spawn::new().only_for(BOB))[0];
    reader.catch_up(&mut game);
    for (client, sees) in [(Some(BOB), &[bobs.id()][..]), (None, &[]), (Some(ANN), &[anns.id()])] {
        reader.client = client;
        assert_eq!(reader.pull(&mut game, 10)["reset"], true);
        assert_eq!(hulls(reader.world()).into_keys().collect::<Vec<_>>(), sees);
        assert_eq!(reader.replica.id(), client);
    }
}

#[test]
fn a_cursor_changes_each_tick_whether_or_not_hidden_actors_do() {
    let (mut game, mut reader) = (Game::new(), Reader::new(None));
    let mut cursors = std::collections::BTreeSet::new();
    for tick in 0..20 {
        game.ships(tick % 2, &Spawn::new().group(SOL));
        assert_eq!(reader.catch_up(&mut game), [0; 0]);
        let cursor = reader.replica.cursor().unwrap();
        assert!((0..4).all(|word| cursors.insert(cursor[16 * word..][..16].to_owned())));
    }
}

#[test]
fn distance_does_not_apply() {
    #[derive(Actor, Default)]
    #[actor(cull_distance = 10.0)]
    struct Rock {
        #[rep(position, interpolate)]
        at: [f32; 3],
    }
    let protocol = Protocol::builder("rocks").actor::<Rock>().build().unwrap();
    let (mut game, mut reader) =
        (Game::with(&protocol, FeedConfig::default()), Reader::of(&protocol, None));
    let rock = game.world().spawn(Rock { at: [1e6; 3] }).unwrap();
    reader.catch_up(&mut game);
    game.world()[rock].at = [2e6; 3];
    assert_eq!(reader.catch_up(&mut game), [rock.id()]);
    assert_eq!(reader.world()[rock].at, [2e6; 3]);
    assert_eq!(reader.catch_up(&mut game), [0; 0], "coming to rest is no change");
}

#[test]
fn the_level_ends_up_right_whether_it_is_placed_before_the_pages_or_after() {
    let place = |world: &mut World| {
        ["same", "changed", "destroyed"].map(|key| {
            let ship = Ship { orders: "as placed".into(), ..Ship::with_hull(9) };
            world.spawn_with(ship, Spawn::new().level_key(key)).unwrap()
        })
    };
    let mut game = Game::with(&protocol(), FeedConfig::default().max_notes(0));
    let [_, changed, destroyed] = place(game.world());
    game.tick();
    game.world()[changed].hull = 0;
    game.world().despawn(destroyed).unwrap();
    let (mut before, mut after) = (Reader::new(None), Reader::new(None));
    place(before.replica.world_mut());
    while before.replica.next_event().is_some() {}
    assert_eq!(before.catch_up(&mut game).len(), 2);
    after.catch_up(&mut game);
    place(after.replica.world_mut());
    while after.replica.next_event().is_some() {}
    for reader in [before, after] {
        assert_eq!(hulls(reader.world()), hulls(game.world()));
        assert_eq!(reader.world()[changed].orders, "as placed");
    }
}
