//! What a cluster adds to a save.

use std::time::Duration;

use onrep::prelude::*;
use onrep::save::{Autosave, Load};
use serde_json::Value;

use crate::game::{Crate, Ship, add_ship, is_whole, protocol};
use crate::stage::{A, ANN, B, BOB, Stage, cluster};

/// `A` has received Bob's ship, and has Ann's in a parcel for `B`, which is down.
fn in_mid_move() -> (Stage, Ref<Ship>, String) {
    let (mut stage, ship) = Stage::with_ann();
    add_ship(stage.world(B), BOB);
    stage.server(B).move_player(BOB, A).unwrap();
    stage.next_move(B);
    stage.kill(B);
    stage.server(A).move_player(ANN, B).unwrap();
    stage.save(A);
    let text = stage.machine(A).disk.clone().unwrap();
    (stage, ship, text)
}

fn plain_server() -> Server {
    Server::new(&protocol(), ServerConfig::default())
}

fn error_of(text: &str) -> String {
    let mut server = plain_server();
    server.join_cluster(cluster(A)).unwrap();
    server.load_json(text, Load::new()).unwrap_err().to_string()
}

#[test]
fn a_save_that_a_tool_has_laid_out_and_sorted_still_delivers() {
    let (mut stage, ship, text) = in_mid_move();
    let sorted = serde_json::to_string_pretty(&serde_json::from_str::<Value>(&text).unwrap());
    stage.machine(A).disk = Some(format!("\u{feff}{}", sorted.unwrap().replace('\n', "\r\n")));
    [A, B].into_iter().for_each(|id| stage.start(id));
    stage.until(|stage| stage.plays_at(ANN, ship, B));
}

#[test]
fn a_server_outside_the_cluster_keeps_all_of_it() {
    let (_, _, text) = in_mid_move();
    let mut tool = plain_server();
    tool.load_json(&text, Load::new()).unwrap();
    assert_eq!(tool.snapshot().to_json().unwrap(), text);
    assert_eq!(tool.world_mut().spawn(Crate::default()).unwrap().id(), (1 << 40) + 2);
}

#[test]
fn a_save_from_before_the_cluster_keeps_its_ids_and_they_can_move() {
    let mut alone = plain_server();
    let ship = add_ship(alone.world_mut(), ANN);
    let text = alone.snapshot().to_json().unwrap();
    assert!(!text.contains("cluster") && !text.contains("parcels"));
    let mut stage = Stage::new(2);
    stage.machine(A).disk = Some(text);
    stage.start(A);
    assert_eq!(stage.world(A).spawn(Crate::default()).unwrap().id(), 1 << 40);
    stage.server(A).move_player(ANN, B).unwrap();
    stage.until(|stage| is_whole(stage.world(B), ship));
}

#[test]
fn a_parcel_that_is_readdressed_to_its_sender_is_taken_back() {
    let (mut stage, ship, text) = in_mid_move();
    stage.machine(A).disk = Some(text.replace(r#"{"to": 2, "series""#, r#"{"to": 1, "series""#));
    stage.machine(A).events.clear();
    stage.start(A);
    assert!(matches!(stage.next_move(A), ServerEvent::Returned { .. }));
    stage.until(|stage| stage.plays_at(ANN, ship, A));
}

#[test]
fn a_bad_edit_is_refused_with_its_place() {
    let (_, _, text) = in_mid_move();
    let moved = r#"{"player": 1, "to": 2}"#;
    for (from, to, words) in [
        (r#""server": 1"#, r#""server": 2"#, "load each server's own save"),
        (r#""id_bits": 40"#, r#""id_bits": 4"#, "from 16 to 48"),
        (r#""number": 1, "#, "", "parcels[0]: this has no `number`"),
        (r#""last": 1"#, r#""last": 0"#, "received[0]: `last` is before `first`"),
        (moved, &format!("{moved}, {moved}"), "moved[1]: this player is listed twice"),
        (moved, r#"{"player": 1, "too": 2}"#, "expected one of player, to"),
    ] {
        assert!(text.contains(from), "{text}");
        let error = error_of(&text.replace(from, to));
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_parcel_that_was_damaged_in_the_save_is_never_dropped() {
    let (mut stage, ship, text) = in_mid_move();
    let (head, parcels) = text.split_at(text.find(r#""parcels""#).unwrap());
    let damaged = parcels.replacen("100", "-100", 1);
    assert!(damaged.contains(r#""gold": -100"#) || damaged.contains(r#""gold":-100"#), "{damaged}");
    stage.machine(A).disk = Some(format!("{head}{damaged}"));
    [A, B].into_iter().for_each(|id| stage.start(id));
    stage.run(100);
    assert_eq!((stage.places_of(ship), stage.undelivered()), (vec![], 1));

    stage.save(A);
    stage.machine(A).disk = stage.machine(A).disk.take().map(|text| text.replace("-100", "100"));
    stage.start(A);
    stage.until(|stage| stage.plays_at(ANN, ship, A));
}

#[test]
fn autosave_saves_for_a_move_and_holds_it_back_while_the_save_fails() {
    let (mut stage, ship) = Stage::with_ann();
    stage.machine(A).saves = false;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("missing").join("a.json");
    let mut autosave = Autosave::new(&file, Duration::from_secs(3600));
    let mut run = |stage: &mut Stage| {
        let mut failures = 0;
        for _ in 0..40 {
            stage.step();
            assert!(autosave.update(stage.server(A)).is_none());
            failures += usize::from(autosave.wait().is_err());
        }
        failures
    };
    assert_eq!(run(&mut stage), 0, "nothing is saved while nothing moves");
    stage.server(A).move_player(ANN, B).unwrap();
    assert!(run(&mut stage) > 1);
    assert_eq!(stage.places_of(ship), []);

    std::fs::create_dir(file.parent().unwrap()).unwrap();
    assert_eq!(run(&mut stage), 0);
    assert!(stage.plays_at(ANN, ship, B));
    assert!(std::fs::read_to_string(&file).unwrap().contains(r#""parcels""#));
}

#[test]
fn a_running_server_can_load_its_own_latest_save_in_mid_move() {
    let (mut stage, ship) = Stage::with_ann();
    stage.server(A).move_player(ANN, B).unwrap();
    for _ in 0..12 {
        stage.step();
        for id in [A, B] {
            stage.save(id);
            let text = stage.machine(id).disk.clone().unwrap();
            stage.server(id).load_json(text, Load::new()).unwrap();
            stage.run(4);
        }
    }
    stage.until(|stage| stage.plays_at(ANN, ship, B) && stage.undelivered() == 0);
    assert_eq!(stage.places_of(ship), [B]);
}
