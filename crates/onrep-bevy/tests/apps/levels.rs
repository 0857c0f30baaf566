//! Level actors, which each side places for itself.

use onrep_bevy::OtherClientEvent;
use onrep_bevy::onrep::{ClientEvent, Level};

use crate::prelude::*;

pub const DOCKS: Level = Level::new("docks");
const TOWN: Level = Level::new("town");

pub fn place(commands: &mut Commands, level: Level) {
    for (key, worth) in [("gate", 1), ("chest", 2)] {
        let options = SpawnOptions(onrep::Spawn::new().level_key(key).in_level(level));
        commands.spawn((Coin { polish: 9, ..Coin::of(worth) }, options));
    }
}

pub fn places_levels(app: &mut App) {
    app.add_observer(|event: On<OtherClientEvent>, mut commands: Commands| {
        if let Some(ClientEvent::LevelLoaded(level)) = event.event().get() {
            place(&mut commands, *level);
        }
    });
}

pub fn entity(world: &World, level: Level, key: &str) -> Option<Entity> {
    world.resource::<Actors>().entity(level.actor::<Coin>(key))
}

pub fn seen_worths(world: &mut World) -> Vec<u32> {
    let mut seen = world.query_filtered::<&Coin, With<Seen>>();
    let mut worths: Vec<_> = seen.iter(world).map(|coin| coin.worth).collect();
    worths.sort_unstable();
    worths
}

#[test]
fn a_placed_actor_is_one_entity_that_gets_only_changes() {
    for mut play in Play::both(places_levels) {
        play.server().command(|commands| place(commands, DOCKS));
        play.settle();
        assert_eq!(seen_worths(play.me()), [1, 2]);
        let id = play.id;
        assert!(play.server().run(move |net: NetServer| net.world().has_placed(id, DOCKS)));

        let [gate, chest] = ["gate", "chest"].map(|key| entity(play.server(), DOCKS, key).unwrap());
        play.server().of_mut::<Coin>(gate).worth = 5;
        play.server().despawn(chest);
        let late = play.apps.add_client(lossy(2));
        play.settle();
        let expected = [Coin { polish: 9, ..Coin::of(5) }];
        assert_eq!(play.me().all::<Coin>(), expected);
        assert_eq!(play.apps.clients[late].world_mut().all::<Coin>(), expected);
    }
}

#[test]
fn travel_replaces_the_levels_entities() {
    for mut play in Play::both(places_levels) {
        play.server().command(|commands| place(commands, DOCKS));
        for (from, to) in [(DOCKS, TOWN), (TOWN, TOWN), (TOWN, DOCKS)] {
            play.settle();
            let gate = entity(play.server(), from, "gate").unwrap();
            play.server().of_mut::<Coin>(gate).worth = 5;
            play.settle();
            assert_eq!(seen_worths(play.me()), [2, 5]);
            play.server().on_server(move |server| server.world_mut().unload_level(from));
            play.server().command(|commands| place(commands, to));
            play.settle();
            assert_eq!(seen_worths(play.me()), [1, 2]);
            assert_eq!(play.me().all::<Coin>().len(), 2);
            assert!(entity(play.me(), to, "gate").is_some());
        }
    }
}

#[test]
fn a_client_can_place_an_actor_that_has_already_arrived() {
    let mut play = Play::guest(game);
    play.server().command(|commands| place(commands, DOCKS));
    play.settle();
    let gate = entity(play.server(), DOCKS, "gate").unwrap();
    play.server().of_mut::<Coin>(gate).worth = 5;
    play.until(|play| play.seen(gate).is_some());
    play.me().command(|commands| place(commands, DOCKS));
    play.settle();
    assert_eq!(seen_worths(play.me()), [2, 5]);
    assert!(play.me().all::<Coin>().iter().all(|coin| coin.polish == 9));
    assert_eq!(play.me().all::<Coin>().len(), 2);
}
