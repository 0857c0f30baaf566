//! `onrep replay state`.

use std::time::Duration;

use serde_json::{Value, json};

use crate::game::{self, DOCKS, Door, Player, Rocket, UNRULY, is_plain};

fn types(state: &Value) -> Vec<&str> {
    let actors = state["actors"].as_array().unwrap();
    actors.iter().map(|actor| actor["type"].as_str().unwrap()).collect()
}

#[test]
fn state_is_that_of_the_last_tick_at_or_before_the_time() {
    let folder = game::short_match();
    let at = |time: &str| folder.json(&format!("replay state game.replay --at {time}"));
    let first_tick = at("0")["tick"].as_u64().unwrap();
    for (time, ticks, expected) in [
        ("0", 0, &["Player"][..]),
        ("0.999", 9, &["Player"]),
        ("1", 10, &["Player", "Rocket"]),
        ("3", 30, &["Player", "Door"]),
    ] {
        let state = at(time);
        assert_eq!(state["time"].as_f64(), time.parse().ok());
        assert_eq!(state["tick"], first_tick + ticks);
        assert_eq!(types(&state), expected);
        assert_eq!(state["actors"][0]["fields"]["movement"]["position"][0], ticks as f64);
    }
    assert_eq!(
        at("1")["actors"][1],
        json!({"id": 2, "type": "Rocket", "fields": {"pos": [4.0, 5.0]}})
    );
    assert_eq!(at("1")["levels"], json!([]));
    assert_eq!(at("2")["levels"], json!(["docks"]));
}

#[test]
fn integers_that_javascript_would_round_are_strings() {
    let state = game::short_match().json("replay state game.replay --at 3");
    assert_eq!(state["actors"][0]["fields"]["account"], u64::MAX.to_string());
    assert_eq!(state["actors"][1]["id"], DOCKS.actor::<Door>("gate").id().to_string());
}

#[test]
fn text_is_harmless_on_a_terminal_and_reads_back_exactly() {
    let folder = game::unruly_match();
    assert!(is_plain(&folder.text("replay state game.replay --at 0")));
    let state = folder.json("replay state game.replay --at 0");
    assert_eq!(state["actors"][0]["fields"]["name"], UNRULY);
    assert_eq!(state["actors"][0]["fields"]["bag"], json!({UNRULY: i64::MIN.to_string()}));
}

#[test]
fn start_has_its_levels_though_the_first_tick_has_a_call() {
    let folder = game::record(1, |net, _| {
        net.world().load_level(DOCKS);
        let player = net.world().spawn(Player::default()).unwrap();
        net.world().call(player).scored(1).unwrap();
        None
    });
    assert_eq!(folder.json("replay state game.replay --at 0")["levels"], json!(["docks"]));
}

#[test]
fn destroyed_level_actor_is_listed() {
    let gate = DOCKS.actor::<Door>("gate");
    let folder = game::record(10, |net, tick| {
        if tick == 0 {
            let placed = onrep::Spawn::new().level_key("gate").in_level(DOCKS);
            net.world().spawn_with(Door::default(), placed).unwrap();
        } else if net.world().contains(gate) {
            net.world().despawn(gate).unwrap();
        }
        None
    });
    let destroyed =
        |at| folder.json(&format!("replay state game.replay --at {at}"))["destroyed"].clone();
    assert_eq!([destroyed(0), destroyed(1)], [json!([]), json!([gate.id().to_string()])]);
}

#[test]
fn empty_world_is_valid_json() {
    let state = game::record(1, |_, _| None).json("replay state game.replay --at 0");
    assert_eq!(state["actors"], json!([]));
}

#[test]
fn length_as_it_is_printed_reaches_the_last_tick() {
    let folder = game::record(1, |net, tick| {
        net.set_tick(Duration::from_secs(1) / 30);
        if tick == 1 {
            net.world().spawn(Rocket::default()).unwrap();
        }
        None
    });
    assert!(folder.text("replay info game.replay").contains("length   0.034 s"));
    assert_eq!(types(&folder.json("replay state game.replay --at 0.034")), ["Rocket"]);
}
