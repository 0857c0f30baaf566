//! Saves whose levels were edited by hand. Each is refused with its place, or gives a world that works.

use fastrand::Rng;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::save::Load;
use onrep::testing::Harness;
use onrep::{Level, Limits};

use super::scene::*;
use crate::bad_input::seeds::for_each_seed;

const KEYS: [&str; 2] = ["a", "b"];

fn place(world: &mut World, level: Level) {
    for key in KEYS {
        _ = world.spawn_with(Door::default(), Spawn::new().level_key(key).in_level(level));
    }
    world.load_level(level);
}

fn with_docks() -> Harness {
    let mut net = Harness::new(&protocol(Limits::default()));
    place(net.world(), DOCKS);
    net
}

fn save(levels: &str, actors: &str) -> String {
    format!(r#"{{"format": 2, "levels": {levels}, "actors": [{actors}]}}"#)
}

#[test]
fn each_fault_is_named_and_leaves_the_world_as_it_was() {
    let door = |rest: &str| format!(r#"{{"type": "Door", "fields": {{}}, {rest}}}"#);
    let placed = door(r#""level": "docks", "level_key": "a""#);
    let id = DOCKS.actor::<Door>("a").id();
    let deep = format!(r#"[{{"name": "docks", "destroyed": {}"#, "[".repeat(100_000));
    let faults = [
        (save("{}", ""), "levels"),
        (save("[7]", ""), "levels[0]"),
        (save("[{}]", ""), "no `name`"),
        (save(r#"[{"name": 7}]"#, ""), "levels[0].name"),
        (save(r#"[{"name": "a", "name": "b"}]"#, ""), "twice"),
        (save(r#"[{"name": "a", "placing": 1}]"#, ""), "has only"),
        (save(r#"[{"name": "a", "hold_back": 1}]"#, ""), "levels[0].hold_back"),
        (save(r#"[{"name": "a", "destroyed": 7}]"#, ""), "levels[0].destroyed"),
        (save(r#"[{"name": "a", "destroyed": [7]}]"#, ""), "levels[0].destroyed[0]"),
        (save(&deep, ""), "nest"),
        (save(r#"[{"name": "docks", "destroyed": ["a"]}]"#, &placed), "also listed"),
        (save("[]", &format!("{placed}, {placed}")), "actors[1]"),
        (save("[]", &door(r#""id": 1, "level": 7"#)), "actors[0].level"),
        (
            save("[]", &door(&format!(r#""id": "{id}", "level": "x", "level_key": "a""#))),
            "actors[0]",
        ),
    ];
    for (text, naming) in faults {
        let mut net = with_docks();
        let error = net.server().load_json(&text, Load::new()).unwrap_err().to_string();
        assert!(error.contains(naming), "{naming}: {error}");
        assert!(net.world().loaded_levels().eq([DOCKS]) && net.world().len() == KEYS.len());
    }
}

#[test]
fn the_key_of_a_saved_actor_of_an_unknown_type_is_in_use_until_that_is_discarded() {
    let renamed = r#"{"type": "Gate", "level": "docks", "level_key": "a", "fields": {}}"#;
    let mut net = Harness::new(&protocol(Limits::default()));
    net.server().load_json(save("[]", renamed), Load::new()).unwrap();
    let placed = net.world().spawn_with(Door::default(), in_docks("a"));
    assert_eq!(placed, Err(onrep::Error::LevelKeyUsed("a".into())));
    net.world().discard_unknown();
    net.world().spawn_with(Door::default(), in_docks("a")).unwrap();
}

/// Levels and actors that are each well formed, and that repeat and contradict each other.
fn random_save(rng: &mut Rng) -> String {
    let name = |rng: &mut Rng| rng.choice(["docks", "keep"]).unwrap();
    let key = |rng: &mut Rng| rng.choice(KEYS).unwrap();
    let destroyed = |rng: &mut Rng| {
        let one = |_| match rng.bool() {
            true => format!("{:?}", key(rng)),
            false => format!("\"{}\"", Level::new(name(rng)).actor::<Door>(key(rng)).id()),
        };
        (0..2).map(one).collect::<Vec<_>>()[..rng.usize(..3)].join(",")
    };
    let mut levels = Vec::new();
    for _ in 0..rng.u8(..4) {
        let head = format!(r#""name": "{}", "hold_back": {}"#, name(rng), rng.bool());
        levels.push(format!(r#"{{{head}, "destroyed": [{}]}}"#, destroyed(rng)));
    }
    let mut actors = Vec::new();
    for id in 1..rng.u8(1..5) {
        let kind = rng.choice(["Door", "Door", "Door", "Shop", "Unknown"]).unwrap();
        let identity = match rng.bool() {
            true => format!(r#""id": {id}"#),
            false => format!(r#""level_key": "{}""#, key(rng)),
        };
        let rest = format!(r#""level": "{}", "local": {}"#, name(rng), rng.u8(..4) == 0);
        actors.push(format!(r#"{{"type": "{kind}", {identity}, {rest}, "fields": {{}}}}"#));
    }
    let text = save(&format!("[{}]", levels.join(",")), &actors.join(","));
    text.replacen('{', &format!(r#"{{"destroyed": [{}], "#, destroyed(rng)), 1)
}

#[test]
fn a_save_with_any_levels_is_refused_or_can_be_played_saved_and_unloaded() {
    let (mut tried, mut loaded) = (0, 0);
    for_each_seed(0..300, |seed| {
        let mut rng = Rng::with_seed(seed);
        let text = random_save(&mut rng);
        let mut net = with_docks();
        tried += 1;
        if net.server().load_json(&text, Load::new()).is_err() {
            return;
        }
        loaded += 1;
        for level in net.world().unplaced_levels().into_iter().filter(|_| rng.bool()) {
            place(net.world(), level);
        }
        let client = net.add_client(Conditions::default());
        let levels: Vec<_> = net.world().loaded_levels().collect();
        for _ in 0..3 {
            net.run_until_synced();
            assert!(net.client(client).is_connected(), "{text}");
            let saved = net.server().snapshot().to_json().unwrap();
            if let Err(error) =
                Harness::new(&protocol(Limits::default())).server().load_json(&saved, Load::new())
            {
                panic!("{error}\n{text}\n{saved}");
            }
            let Some(&level) = rng.choice(&levels) else { break };
            match rng.u8(..3) {
                0 => net.world().unload_level(level),
                1 => place(net.world(), level),
                _ => {
                    let again = Spawn::new().level_key(KEYS[0]).in_level(level).respawn();
                    _ = net.world().spawn_with(Door::default(), again);
                }
            }
        }
        for level in levels {
            net.world().unload_level(level);
        }
        net.run_until_synced();
        assert!(net.world().is_empty() && net.world_of(client).is_empty(), "{text}");
    });
    assert!(loaded >= tried / 4, "only {loaded} of {tried} saves loaded");
}
