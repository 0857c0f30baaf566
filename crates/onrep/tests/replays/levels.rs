//! Levels in a replay. The game places them on the same events as it does live.

use std::collections::BTreeMap;

use onrep::Level;
use onrep::prelude::*;

use crate::game::{Kind, Screen, TICK, Unit, all, names, protocol};

const DOCKS: Level = Level::new("docks");
const TOWN: Level = Level::new("town");
/// Long enough for a client to place a level and be synced.
const SCENE: u32 = 8;

fn place(world: &mut World, level: Level) {
    for key in ["gate", "barrel", "wall"] {
        let unit = Unit { health: 100, load: b"as placed".into() };
        world.spawn_with(unit, Spawn::new().level_key(key).in_level(level)).unwrap();
    }
}

fn respawn(world: &mut World, health: u32) {
    let again = Spawn::new().level_key("barrel").in_level(DOCKS).respawn();
    world.spawn_with(Unit::with(health), again).unwrap();
}

type State = (BTreeMap<Ref<Unit>, Unit>, Vec<Level>);

fn state(world: &World) -> State {
    let mut levels: Vec<_> = world.loaded_levels().collect();
    levels.sort_by_key(|level| level.name().to_owned());
    (all(world), levels)
}

const SCENES: [fn(&mut World); 11] = [
    |world| place(world, DOCKS),
    |world| world[DOCKS.actor::<Unit>("gate")].health = 50,
    |world| world.despawn(DOCKS.actor::<Unit>("barrel")).unwrap(),
    |world| respawn(world, 7),
    |world| {
        world.despawn(DOCKS.actor::<Unit>("barrel")).unwrap();
        respawn(world, 8);
    },
    |world| _ = world.spawn_with(Unit::with(1), Spawn::new().in_level(DOCKS)).unwrap(),
    |world| {
        place(world, TOWN);
        world.despawn(TOWN.actor::<Unit>("wall")).unwrap();
    },
    |world| {
        world.unload_level(DOCKS);
        place(world, DOCKS);
        world[DOCKS.actor::<Unit>("wall")].health = 3;
    },
    |world| world[DOCKS.actor::<Unit>("wall")].health = 100,
    |world| world.unload_level(TOWN),
    |world| world.unload_level(DOCKS),
];

/// A replay that starts before the scene `first`, and the server's state after each scene in it.
fn record(kind: Kind, first: usize) -> (Screen, Vec<State>) {
    let (mut net, player) = kind.game(&protocol());
    let mut take = None;
    let mut states = Vec::new();
    for (index, scene) in SCENES.iter().enumerate() {
        if index == first {
            take = Some(kind.record(&mut net, player));
        }
        scene(net.world());
        for _ in 0..SCENE {
            net.step();
            for level in net.world_of(player).unplaced_levels() {
                place(net.world_of(player), level);
            }
        }
        states.push(state(net.world()));
    }
    let mut screen = Screen::new(&protocol(), &take.unwrap().finish());
    screen.place = place;
    (screen, states.split_off(first))
}

#[test]
fn levels_play_and_seek_as_they_were_from_any_start() {
    for kind in Kind::ALL {
        for first in 0..SCENES.len() {
            let (mut screen, states) = record(kind, first);
            screen.frame(TICK);
            for (scene, expected) in states.iter().enumerate() {
                for _ in 0..SCENE {
                    screen.frame(TICK);
                }
                assert_eq!(state(screen.world()), *expected, "scene {scene} from {first}");
            }
            for (scene, expected) in states.iter().enumerate().rev() {
                screen.seek(TICK * SCENE * (scene as u32 + 1));
                screen.frame(<_>::default());
                assert_eq!(state(screen.world()), *expected, "seek to {scene} from {first}");
            }
        }
    }
}

#[test]
fn a_seek_unloads_the_levels_and_announces_them_again() {
    let (mut screen, _) = record(Kind::Everything, 0);
    screen.seek(TICK * SCENE);
    assert_eq!(names(&screen.frame(<_>::default())), ["LevelSynced"]);
    let mut events = names(&screen.seek(TICK * SCENE));
    events.dedup();
    assert_eq!(events, ["Despawned", "LevelUnloaded", "Connected", "LevelLoaded", "Synced"]);
}

#[test]
fn an_actor_that_is_as_it_was_placed_is_not_in_the_file() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        place(net.world(), DOCKS);
        let take = kind.record(&mut net, player);
        net.run_for(TICK * SCENE);
        assert!(!take.finish().windows(9).any(|part| part == b"as placed"));
    }
}

#[test]
fn actors_with_a_key_and_no_level_come_back_on_a_seek() {
    let keys = ["changed", "destroyed", "untouched"];
    let [changed, destroyed, _] = keys.map(Ref::<Unit>::of_level_key);
    let place = |world: &mut World| {
        for key in keys {
            // It fails for one that is still there, or is known to be destroyed.
            _ = world.spawn_with(Unit::with(100), Spawn::new().level_key(key));
        }
    };
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        place(net.world());
        place(net.world_of(player));
        let take = kind.record(&mut net, player);
        let before = all::<Unit>(net.world());
        net.world()[changed].health = 1;
        net.world().despawn(destroyed).unwrap();
        net.run_for(TICK * SCENE);
        let after = all::<Unit>(net.world());

        let mut screen = Screen::started(&protocol(), &take.finish());
        place(screen.playback.world_mut());
        screen.play_to_end();
        assert_eq!(all(screen.world()), after);
        for (tick, expected) in [(0, &before), (SCENE, &after), (0, &before)] {
            screen.seek(TICK * tick);
            place(screen.playback.world_mut());
            screen.frame(<_>::default());
            assert_eq!(all(screen.world()), *expected, "tick {tick}");
        }
    }
}

#[test]
fn a_call_in_the_first_tick_does_not_put_off_the_news_of_destroyed_actors() {
    #[derive(Actor, Default)]
    struct Horn;

    #[onrep::rpcs]
    impl Horn {
        #[multicast(reliable)]
        fn blow(&mut self, cx: &mut Context<Self>);
    }

    let protocol = Protocol::builder("port").actor::<Unit>().actor::<Horn>().build().unwrap();
    let (mut net, player) = Kind::Everything.game(&protocol);
    let [gate, barrel] = ["gate", "barrel"].map(|key| DOCKS.actor::<Unit>(key));
    place(net.world(), DOCKS);
    net.world().despawn(barrel).unwrap();
    net.step();
    let horn = net.world().spawn(Horn).unwrap();
    net.world().call(horn).blow().unwrap();
    net.world()[gate].health = 0;
    net.world().despawn(gate).unwrap();
    let take = Kind::Everything.record(&mut net, player);
    net.step();

    let mut screen = Screen::new(&protocol, &take.finish());
    screen.place = place;
    screen.frame(<_>::default());
    screen.frame(<_>::default());
    assert!(!screen.world().contains(barrel));
    assert!(names(&screen.frame(TICK)).contains(&"Call".into()));
    assert_eq!(screen.world().iter::<Unit>().count(), 1);
}
