//! `onrep replay info`.

use onrep::link::Conditions;
use onrep::replay::Sink;
use serde_json::{Value, json};

use crate::folder::Folder;
use crate::game::{self, Player, Rocket, UNRULY, UNRULY_SHOWN, is_plain};

#[test]
fn text_lists_what_the_replay_holds() {
    let expected = "\
game     arena
version  3
view     everything
length   3.000 s
file     complete

markers  1
     1.500 s  goal

actors   3
           1  Door
           1  Player
           1  Rocket

calls    1
           1  Player::scored
";
    assert_eq!(game::short_match().text("replay info game.replay"), expected);
}

#[test]
fn json_lists_the_same() {
    let expected = json!({
        "game": "arena", "version": 3, "viewer": null, "length": 3.0,
        "complete": true, "damage": null,
        "markers": [{"at": 1.5, "name": "goal"}],
        "actors": {"Door": 1, "Player": 1, "Rocket": 1},
        "calls": {"Player::scored": 1},
    });
    assert_eq!(game::short_match().json("replay info game.replay --json"), expected);
}

#[test]
fn view_of_a_client_names_it_on_either_side() {
    let folder = Folder::new();
    let mut net = game::harness();
    let client = net.add_client(Conditions::default());
    net.world().spawn(Rocket::default()).unwrap();
    net.run_until_synced();
    let sink = |name| Sink::file(folder.path(name)).unwrap();
    let on_server = net.server().record_view(client, sink("server.replay"));
    let on_client = net.client(client).record(sink("client.replay"));
    net.run_for(10 * game::TICK);
    on_server.finish().unwrap();
    on_client.finish().unwrap();

    for file in ["server.replay", "client.replay"] {
        assert!(folder.text(&format!("replay info {file}")).contains("view     client 1\n"));
        let info = folder.json(&format!("replay info {file} --json"));
        assert_eq!(info["viewer"], 1);
        assert_eq!(info["actors"], json!({"Rocket": 1}));
    }
}

#[test]
fn marker_cannot_command_the_terminal() {
    let folder = game::unruly_match();
    let text = folder.text("replay info game.replay");
    assert!(text.contains(UNRULY_SHOWN) && is_plain(&text), "{text:?}");

    assert!(is_plain(&folder.text("replay info game.replay --json")));
    assert_eq!(folder.json("replay info game.replay --json")["markers"][0]["name"], UNRULY);
}

/// Changes a byte of the last `text` in the replay.
fn damage(folder: &Folder, text: &str) {
    let mut bytes = folder.read("game.replay");
    let offset = bytes.windows(text.len()).rposition(|window| window == text.as_bytes()).unwrap();
    bytes[offset] ^= 1;
    folder.write("game.replay", bytes);
}

/// A minute in which a rocket is spawned each second.
fn long_match() -> Folder {
    game::record(600, |net, tick| {
        let world = net.world();
        if tick == 0 {
            world.spawn(Player::default()).unwrap();
        } else if tick % 10 == 0 {
            world.spawn(Rocket::default()).unwrap();
        }
        let words = if tick == 300 { "half time" } else { "hello" };
        world.call(onrep::Ref::<Player>::from_id(1)).said(words.into()).unwrap();
        None
    })
}

#[test]
fn replay_that_is_cut_off_is_read_to_the_cut() {
    let folder = long_match();
    let whole = folder.read("game.replay");
    folder.write("game.replay", &whole[..whole.len() / 2]);

    assert!(folder.text("replay info game.replay").contains("file     cut off"));
    let info = folder.json("replay info game.replay --json");
    let length = info["length"].as_f64().unwrap();
    assert_eq!(info["complete"], false);
    assert!((10.0..60.0).contains(&length), "{info}");
    assert_eq!(info["actors"]["Rocket"], length as u64);
}

#[test]
fn damage_in_the_middle_is_found_and_what_precedes_it_can_be_read() {
    let folder = long_match();
    damage(&folder, "half time");

    let run = folder.refuses("replay info game.replay", &["damaged"]);
    assert!(run.stdout.contains("file     damaged at"), "{run:?}");
    let run = folder.refuses("replay info game.replay --json", &["damaged"]);
    let info: Value = serde_json::from_str(&run.stdout).unwrap();
    let at = info["damage"]["at"].as_f64().unwrap();
    assert!((29.0..30.0).contains(&at), "{info}");

    folder.refuses("replay report game.replay --html page.html", &["damaged", "--to"]);
    assert!(!folder.path("page.html").exists());
    folder.text(&format!("replay report game.replay --html page.html --to {}", at - 0.001));
}

#[test]
fn damage_in_a_keyframe_is_found_though_playing_passes_over_it() {
    let folder = game::record(200, |net, tick| {
        let world = net.world();
        if tick == 0 {
            world.spawn(Player { name: "in each keyframe".into(), ..Player::default() }).unwrap();
            world.spawn(Player::default()).unwrap();
        }
        // Enough changes for a keyframe to be worth writing.
        world[onrep::Ref::<Player>::from_id(2)].name = (tick % 10).to_string().repeat(5000);
        None
    });
    damage(&folder, "in each keyframe");

    let run = folder.refuses("replay info game.replay", &["game.replay", "damaged"]);
    assert!(run.stdout.contains("in a keyframe"), "{run:?}");
    folder.refuses("replay state game.replay --at 20", &["game.replay", "damaged"]);
}

#[test]
fn clip_counts_the_actors_that_it_starts_with_and_only_its_own_calls() {
    let mut net = game::harness();
    let ring = net.server().record(Sink::ring(10 * game::TICK));
    let player = net.world().spawn(Player::default()).unwrap();
    net.world().spawn(Rocket::default()).unwrap();
    for tick in 0..300 {
        net.world()[player].name = (tick % 10).to_string().repeat(5000);
        net.world().call(player).scored(tick).unwrap();
        net.step();
        if tick >= 10 && tick % 7 == 0 {
            let mut bytes = Vec::new();
            ring.clip().unwrap().write_to(&mut bytes).unwrap();
            let folder = Folder::new();
            folder.write("clip.replay", bytes);
            let info = folder.json("replay info clip.replay --json");
            assert_eq!(info["actors"], json!({"Player": 1, "Rocket": 1}), "tick {tick}");
            assert_eq!(info["calls"], json!({"Player::scored": 11}), "tick {tick}");
        }
    }
}
