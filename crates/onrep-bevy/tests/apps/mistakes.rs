//! A game's mistake gets a message with its cure, and the game goes on.

use crate::prelude::*;

fn forgiving(app: &mut App) {
    app.insert_resource(ExpectsFailure);
}

#[track_caller]
fn assert_failed(world: &World, text: &str) {
    assert!(matches!(world.log(), [one] if one.contains(text)), "{:?}", world.log());
}

#[test]
fn two_actors_on_one_entity() {
    let mut play = Play::guest(game_with(forgiving));
    let (entity, seen) = play.spawn(Coin::of(1));
    play.server().entity_mut(entity).insert(Barrel::at(1.0));
    play.settle();
    assert_failed(play.server(), "both `Coin` and `Barrel`");
    play.server().of_mut::<Barrel>(entity).place.position[0] = 2.0;
    play.server().entity_mut(entity).remove::<Barrel>();
    play.server().of_mut::<Coin>(entity).worth = 2;
    play.settle();
    assert_eq!(play.me().of::<Coin>(seen).worth, 2);
}

#[test]
fn an_owner_that_is_no_actor() {
    let mut play = Play::guest(game_with(forgiving));
    let (coin, _) = play.spawn_mine(Coin::of(1));
    let nothing = play.server().spawn_empty().id();
    play.server().entity_mut(coin).insert(OwnedBy::Actor(nothing));
    play.settle();
    assert_failed(play.server(), "no actor");
    assert_eq!(play.server().get(coin), Some(&OwnedBy::Client(ClientId::new(1))));
}

#[test]
fn two_new_actors_that_own_each_other() {
    let mut play = Play::guest(game_with(forgiving));
    let [first, second] = [(); 2].map(|()| play.server().spawn(Coin::of(1)).id());
    play.server().entity_mut(first).insert(OwnedBy::Actor(second));
    play.server().entity_mut(second).insert(OwnedBy::Actor(first));
    play.settle();
    assert_failed(play.server(), "own");
    assert_eq!(play.me().all::<Coin>().len(), 2);
}

#[test]
fn a_client_that_despawns_a_replica() {
    let mut play = Play::guest(game_with(forgiving));
    let (coin, seen) = play.spawn(Coin::of(1));
    play.me().despawn(seen);
    play.server().of_mut::<Coin>(coin).worth = 2;
    play.settle();
    assert_failed(play.me(), "With<Authority>");
    play.server().despawn(coin);
    play.spawn(Coin::of(3));
    assert_eq!(play.me().all::<Coin>(), [Coin::of(3)]);
}

#[test]
fn a_client_that_gives_itself_an_actor() {
    let mut play = Play::guest(game_with(forgiving));
    let (_, seen) = play.spawn(Coin::of(1));
    let owner = OwnedBy::Client(play.id);
    play.me().entity_mut(seen).insert(owner);
    play.settle();
    assert_failed(play.me(), "server");
    assert!(!play.me().has::<OwnedBy>(seen) && !play.me().has::<Mine>(seen));
}

#[test]
fn an_input_for_another_type() {
    let mut play = Play::guest(game_with(forgiving));
    let (_, coin) = play.spawn_mine(Coin::of(1));
    play.me().command(|commands| commands.input::<Runner>(coin, Run::default()));
    play.settle();
    assert_failed(play.me(), "`Runner`");
}

#[test]
fn a_level_key_that_is_in_use() {
    let mut play = Play::host(game_with(forgiving));
    for worth in [1, 2] {
        play.server().spawn((Coin::of(worth), SpawnOptions(onrep::Spawn::new().level_key("gate"))));
    }
    play.settle();
    assert_failed(play.server(), "gate");
    assert_eq!(crate::levels::seen_worths(play.me()), [1]);
}

#[test]
fn an_error_in_queued_work() {
    let mut play = Play::host(game_with(forgiving));
    play.server().command(|commands| commands.with_server(|_, _| Err("out of luck".into())));
    play.settle();
    assert_failed(play.server(), "out of luck");
}

#[test]
fn a_session_in_an_app_with_no_plugin() {
    let mut app = App::new();
    app.init_resource::<Log>().add_observer(
        |failed: On<onrep_bevy::Failed>, mut log: ResMut<Log>| {
            log.0.push(failed.error.to_string());
        },
    );
    app.world_mut().command(|commands| commands.start_session(Session::standalone()));
    assert_failed(app.world(), "`OnrepPlugin`");
}
