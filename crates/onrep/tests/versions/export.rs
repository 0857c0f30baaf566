//! An exported schema is stored data: the same protocol always gives the same text.

use serde_json::{Value, json};

use crate::scene::game;
use crate::zoo::{self, TYPES};

pub const COMMITTED: &str = include_str!("schema.json");

#[test]
fn the_export_is_the_committed_file() {
    let exported = zoo::released().build().unwrap().export_schema();
    let difference = exported.lines().zip(COMMITTED.lines()).enumerate().find(|(_, (a, b))| a != b);
    assert!(exported == COMMITTED, "games have committed this format: {difference:?}");
}

#[test]
fn the_committed_file_is_accepted() {
    assert!(zoo::is_served_by(COMMITTED));
}

#[test]
fn the_order_of_registration_does_not_show() {
    for seed in 0..4 {
        let mut types = TYPES;
        fastrand::Rng::with_seed(seed).shuffle(&mut types);
        let builder = types.iter().fold(game(), |builder, add| add(builder));
        assert!(builder.version(1).build().unwrap().export_schema() == COMMITTED, "seed {seed}");
    }
}

#[test]
fn what_a_protocol_accepts_does_not_show() {
    let [plain, accepting] = [zoo::next(), zoo::next().accept(COMMITTED)];
    assert!(plain.build().unwrap().export_schema() == accepting.build().unwrap().export_schema());
}

#[test]
fn the_file_has_the_documented_keys_and_no_local_type() {
    let file: Value = serde_json::from_str(COMMITTED).unwrap();
    assert_eq!(json!([file["onrep_schema"], file["name"], file["version"]]), json!([1, "game", 1]));
    let actors = file["actors"].as_array().unwrap();
    let names: Vec<_> = actors.iter().map(|actor| actor["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["Car", "Conditional", "Marker", "Rocket", "Single", "Walker", "Zoo"]);

    let keys = "limits aliases fields calls input with_motion history_ms predicted_spawn attaches \
        type default fallback condition group interpolate position from_owner skip_replay quantised \
        angle rotation struct tuple newtype array option enum list set map box serde enclosing";
    for key in keys.split(' ') {
        assert!(COMMITTED.contains(&format!("\"{key}\":")), "{key}");
    }
    for word in "bool u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64 char ref text unit".split(' ')
    {
        assert!(COMMITTED.contains(&format!(": \"{word}\"")), "{word}");
    }
}
