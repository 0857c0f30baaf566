//! Saves that went through a tool that holds every number as a double.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use onrep::Serde;
use onrep::prelude::*;
use onrep::save::{Load, LoadError, LoadReport, Value, json};
use serde::{Deserialize, Serialize};

use crate::json_tools::Tool;
use crate::saves::{FORMAT_2, loaded, text_of};

const STEAM_ID: u64 = 76_561_198_012_345_677;

#[derive(Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
struct Foreign {
    unsigned: u64,
    signed: i64,
    double: f64,
    single: f32,
    text: String,
    by_id: BTreeMap<u64, u64>,
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Account {
    #[rep]
    unsigned: u64,
    #[rep]
    signed: i64,
    #[rep]
    wide: (u128, i128),
    #[rep]
    double: f64,
    #[rep]
    single: f32,
    #[rep]
    text: String,
    #[rep]
    friends: BTreeSet<ClientId>,
    #[rep]
    by_id: BTreeMap<i64, Option<String>>,
    #[rep]
    by_name: BTreeMap<String, u64>,
    #[rep]
    foreign: Serde<Foreign>,
    /// With an infinity in it, this is saved as hex.
    #[rep]
    opaque: Serde<(f32, [u8; 4])>,
}

/// The same type in a version of the game that has none of its fields.
mod emptied {
    #[derive(onrep::Actor, Default)]
    pub struct Account {}
}

#[derive(Actor, Default)]
struct Door {
    #[rep]
    leads_to: AnyRef,
}

fn server_at(version: u32) -> Server {
    let protocol = Protocol::builder("tools").actor::<Account>().actor::<Door>();
    Server::new(&protocol.save_version(version).build().unwrap(), ServerConfig::default())
}

/// Mostly near a power of two or of ten, where spellings change.
fn unsigned(rng: &mut Rng) -> u64 {
    let edge = match rng.u8(..4) {
        0 => 1 << 53,
        1 => 10_u64.pow(rng.u32(..20)),
        2 => 1 << rng.u32(..64),
        _ => rng.u64(..) >> rng.u32(..16),
    };
    edge.wrapping_add_signed(rng.i64(-2..=2))
}

fn signed(rng: &mut Rng) -> i64 {
    let value = unsigned(rng).cast_signed();
    if rng.bool() { value } else { value.wrapping_neg() }
}

fn double(rng: &mut Rng) -> f64 {
    match rng.u8(..5) {
        0 => -0.0,
        1 => signed(rng) as f64,
        2 => 10_f64.powi(rng.i32(-30..30)),
        _ => signed(rng) as f64 * 2_f64.powi(rng.i32(-90..60)),
    }
}

fn text(rng: &mut Rng) -> String {
    match rng.u8(..4) {
        0 => rng.choice(["-0.0", "NaN", "7", "10", "__proto__", "$hex"]).unwrap().into(),
        1 => signed(rng).to_string(),
        _ => unsigned(rng).to_string(),
    }
}

fn account(rng: &mut Rng) -> Account {
    let foreign = Foreign {
        unsigned: unsigned(rng),
        signed: signed(rng),
        double: double(rng),
        single: double(rng) as f32,
        text: text(rng),
        by_id: (0..2).map(|_| (unsigned(rng), unsigned(rng))).collect(),
    };
    let opaque = (if rng.bool() { f32::INFINITY } else { 1.0 }, [rng.u8(..); 4]);
    Account {
        unsigned: unsigned(rng),
        signed: signed(rng),
        wide: (u128::from(unsigned(rng)) << rng.u32(..3), i128::from(signed(rng)) << rng.u32(..3)),
        double: double(rng),
        single: double(rng) as f32,
        text: text(rng),
        friends: (0..3).map(|_| ClientId::new(unsigned(rng))).collect(),
        by_id: (0..2).map(|_| (signed(rng), Some(text(rng)))).collect(),
        by_name: (0..rng.u8(..4)).map(|_| (text(rng), unsigned(rng))).collect(),
        foreign: Serde(foreign),
        opaque: Serde(opaque),
    }
}

fn random_world(seed: u64) -> Server {
    let mut rng = Rng::with_seed(seed);
    let mut server = server_at(0);
    for _ in 0..40 {
        let world = server.world_mut();
        let [owner, shown, hidden] = [(); 3].map(|()| ClientId::new(unsigned(&mut rng)));
        let group = Group::new(unsigned(&mut rng));
        let options = Spawn::new().owner(owner).group(group);
        let actor = world.spawn_with(account(&mut rng), options).unwrap();
        world.join_group(shown, group);
        world.show(actor, shown).unwrap();
        world.hide(actor, hidden).unwrap();
    }
    server.send(Duration::ZERO);
    server.send(Duration::new(rng.u64(..4_000_000_000) >> rng.u32(..32), rng.u32(..1_000_000_000)));
    server
}

/// As text, since `==` takes -0 for 0.
fn accounts(server: &Server) -> String {
    format!("{:?}", server.world().iter::<Account>().collect::<BTreeMap<_, _>>())
}

#[track_caller]
fn assert_same_world(loaded: &Server, original: &Server) {
    assert_eq!(text_of(loaded), text_of(original));
    assert_eq!(accounts(loaded), accounts(original));
    assert_eq!(loaded.world().time(), original.world().time());
}

#[test]
fn the_sample_comes_back_from_a_tool_byte_for_byte() {
    for tool in Tool::ALL {
        assert_eq!(text_of(&loaded(tool.rewrite(FORMAT_2))), FORMAT_2, "{tool:?}");
    }
}

#[test]
fn random_worlds_come_back_from_a_tool_the_same() {
    for seed in 0..6 {
        let original = random_world(seed);
        for tool in Tool::ALL {
            let mut copy = server_at(0);
            let report = copy.load_json(tool.rewrite(text_of(&original)), Load::new()).unwrap();
            assert!(report.is_clean(), "{report}");
            assert_same_world(&copy, &original);
        }
    }
}

#[test]
fn a_serde_value_stays_readable_with_large_integers_in_it() {
    let mut server = server_at(0);
    let foreign = Foreign { unsigned: STEAM_ID, text: STEAM_ID.to_string(), ..Foreign::default() };
    server.world_mut().spawn(Account { foreign: Serde(foreign), ..Account::default() }).unwrap();
    let save: Value = text_of(&server).parse().unwrap();
    let foreign = &save["actors"][0]["fields"]["foreign"];
    assert_eq!(foreign["unsigned"], "76561198012345677");
    assert_eq!(foreign["text"], json!({"$text": "76561198012345677"}));
}

#[test]
fn hex_that_looks_like_a_large_integer_is_still_hex() {
    /// JSON has no map with such keys, so it is saved as hex.
    type Marks = BTreeMap<(u8, u8), u8>;

    #[derive(Actor, Default)]
    struct Chart {
        #[rep]
        marks: Serde<([u8; 4], Marks)>,
    }
    let protocol = Protocol::builder("charts").actor::<Chart>().build().unwrap();
    let mut server = Server::new(&protocol, ServerConfig::default());
    let marks = Serde(([0x99; 4], [((1, 2), 3)].into()));
    let chart = server.world_mut().spawn(Chart { marks: marks.clone() }).unwrap();
    let text = text_of(&server);
    assert!(text.contains("9999999901010203"), "{text}");
    server.load_json(Tool::JavaScript.rewrite(text), Load::new()).unwrap();
    assert_eq!(server.world()[chart].marks, marks);
}

#[test]
fn unknown_fields_and_types_survive_a_tool_on_both_sides_of_a_build_that_lacks_them() {
    let without_fields = Protocol::builder("tools").actor::<emptied::Account>().build().unwrap();
    let without_type = Protocol::builder("tools").build().unwrap();
    let original = random_world(7);
    for protocol in [without_fields, without_type] {
        for tool in Tool::ALL {
            let mut lacking = Server::new(&protocol, ServerConfig::default());
            lacking.load_json(tool.rewrite(text_of(&original)), Load::new()).unwrap();
            let mut copy = server_at(0);
            copy.load_json(tool.rewrite(text_of(&lacking)), Load::new()).unwrap();
            assert_same_world(&copy, &original);
        }
    }
}

/// An account in format 1, with text and numbers that format 2 would spell alike.
fn account_in_format_1() -> String {
    let values = format!(r#""unsigned": {STEAM_ID}, "double": -0.0, "text": "{STEAM_ID}""#);
    let foreign = format!(r#"{{{values}, "signed": -{STEAM_ID}, "single": 1.0, "by_id": {{}}}}"#);
    let fields =
        format!(r#"{{{values}, "wide": [{STEAM_ID}, "-{STEAM_ID}000"], "foreign": {foreign}}}"#);
    let actor = format!(
        r#"{{"id": 1, "type": "Account", "owner": {{"client": {STEAM_ID}}}, "fields": {fields}}}"#
    );
    format!(r#"{{"format": 1, "actors": [{actor}]}}"#)
}

#[test]
fn unknown_data_from_format_1_is_written_back_safe_from_a_tool() {
    let mut original = server_at(0);
    original.load_json(account_in_format_1(), Load::new()).unwrap();
    let without_fields = Protocol::builder("tools").actor::<emptied::Account>().build().unwrap();
    for protocol in [without_fields, Protocol::builder("tools").build().unwrap()] {
        let mut lacking = Server::new(&protocol, ServerConfig::default());
        lacking.load_json(account_in_format_1(), Load::new()).unwrap();
        let mut copy = server_at(0);
        copy.load_json(Tool::JavaScript.rewrite(text_of(&lacking)), Load::new()).unwrap();
        assert_same_world(&copy, &original);
    }
}

#[test]
fn a_hook_sees_numbers_as_numbers_and_text_as_text_in_either_format() {
    let mut original = server_at(0);
    original.load_json(account_in_format_1(), Load::new()).unwrap();
    let format_2 = text_of(&original);
    for text in [account_in_format_1(), Tool::JavaScript.rewrite(&format_2), format_2] {
        let hook = Load::new().migrate(|actor| {
            let fields = Value::Object(actor.fields.clone());
            for values in [&fields, &fields["foreign"]] {
                assert_eq!(values["unsigned"].as_u64(), Some(STEAM_ID));
                assert_eq!(values["text"].as_str(), Some("76561198012345677"));
                assert_eq!(values["double"].as_f64().map(f64::to_bits), Some(1 << 63));
            }
            assert_eq!(fields["foreign"]["signed"].as_i64(), Some(-76_561_198_012_345_677));
            assert_eq!(fields["wide"], json!([STEAM_ID, "-76561198012345677000"]));
            actor.fields.insert("unsigned".into(), json!(STEAM_ID + 1));
            // Format 1 let a hook quote an integer.
            actor.fields.insert("signed".into(), json!("76561198012345679"));
            actor.fields["foreign"]["text"] = json!("76561198012345680");
            Ok(())
        });
        let mut server = server_at(1);
        server.load_json(text, hook).unwrap();
        let account = &server.world()[Ref::<Account>::from_id(1)];
        assert_eq!((account.unsigned, account.signed), (STEAM_ID + 1, 76_561_198_012_345_679));
        assert_eq!(
            (&*account.foreign.text, account.foreign.unsigned),
            ("76561198012345680", STEAM_ID)
        );
    }
}

#[test]
fn a_hook_that_changes_nothing_loses_nothing() {
    let mut original = random_world(8);
    // The one map whose text is that of marked text.
    let by_name = [("$text".to_owned(), STEAM_ID)].into();
    original.world_mut().spawn(Account { by_name, ..Account::default() }).unwrap();
    let mut copy = server_at(1);
    let text = Tool::JavaScript.rewrite(text_of(&original));
    copy.load_json(text, Load::new().migrate(|_| Ok(()))).unwrap();
    assert_eq!(accounts(&copy), accounts(&original));
}

fn door(key: &str) -> Ref<Door> {
    Ref::of_level_key(key)
}

fn place_doors(server: &mut Server) {
    for key in ["gate", "hatch"] {
        server.world_mut().spawn_with(Door::default(), Spawn::new().level_key(key)).unwrap();
    }
}

#[test]
fn the_level_comes_back_from_a_tool_in_either_order_of_placing() {
    let mut original = server_at(0);
    place_doors(&mut original);
    original.world_mut().despawn(door("hatch")).unwrap();
    let options = Spawn::new().owner(door("gate"));
    let key =
        original.world_mut().spawn_with(Door { leads_to: door("gate").any() }, options).unwrap();
    for tool in Tool::ALL {
        for place_first in [true, false] {
            let mut copy = server_at(0);
            if place_first {
                place_doors(&mut copy);
            }
            assert!(
                copy.load_json(tool.rewrite(text_of(&original)), Load::new()).unwrap().is_clean()
            );
            if !place_first {
                place_doors(&mut copy);
            }
            let world = copy.world();
            assert!(world.contains(door("gate")) && !world.contains(door("hatch")));
            assert_eq!(world[key].leads_to, door("gate"));
            assert_eq!(world.owner(key), Some(door("gate").into()));
        }
    }
}

#[test]
fn a_level_key_made_of_digits_can_be_listed_as_destroyed() {
    let key = "5402482758612912880";
    for (format, entry) in [(1, json!(key)), (2, json!({"$text": key}))] {
        let mut server = server_at(0);
        let placed = server.world_mut().spawn_with(Door::default(), Spawn::new().level_key(key));
        let save = json!({"format": format, "destroyed": [entry], "actors": []});
        server.load_json(save.to_string(), Load::new()).unwrap();
        assert!(!server.world().contains(placed.unwrap()));
    }
}

/// A save of format 1 in which the hatch is destroyed, as a tool leaves it.
fn damaged(tool: Tool) -> Value {
    let gate = json!({"id": door("gate").id(), "type": "Door", "level_key": "gate"});
    let account = json!({"id": 1, "type": "Account", "owner": {"client": STEAM_ID}});
    let save = json!({"format": 1, "destroyed": [door("hatch").id()], "actors": [account, gate]});
    tool.rewrite(save.to_string()).parse().unwrap()
}

fn load_over_level(save: &Value) -> Result<(Server, LoadReport), LoadError> {
    let mut server = server_at(0);
    place_doors(&mut server);
    let report = server.load_json(save.to_string(), Load::new())?;
    Ok((server, report))
}

#[test]
fn a_rounded_save_of_format_1_is_refused_until_its_destroyed_actors_stay_destroyed() {
    for tool in Tool::ALL {
        let mut save = damaged(tool);
        let error = load_over_level(&save).unwrap_err().to_string();
        assert!(error.contains("actors[1].id") && error.contains("rounded"), "{error}");
        assert!(error.contains("replace each id in `destroyed` with its level key"), "{error}");

        save["actors"][1].as_object_mut().unwrap().remove("id");
        let error = load_over_level(&save).unwrap_err().to_string();
        assert!(
            error.contains(r#"destroyed[0]: this is the id of the level key "hatch""#),
            "{error}"
        );

        save["destroyed"][0] = json!("hatch");
        let (server, report) = load_over_level(&save).unwrap();
        assert!(server.world().contains(door("gate")) && !server.world().contains(door("hatch")));
        assert_eq!(report.maybe_rounded, ["actors[0].owner.client"]);

        save["actors"][0]["owner"]["client"] = json!(STEAM_ID);
        assert!(load_over_level(&save).unwrap().1.is_clean());
    }
}

#[test]
fn with_no_level_to_prove_the_rounding_the_report_warns_of_it() {
    let mut save = damaged(Tool::Jq);
    save["actors"][1]["id"] = json!(door("gate").id());
    let report = server_at(0).load_json(save.to_string(), Load::new()).unwrap();
    assert_eq!(report.maybe_rounded, ["destroyed[0]", "actors[0].owner.client"]);
    assert!(!report.is_clean() && report.to_string().contains("or those actors come back"));
}

#[test]
fn an_error_that_rounding_caused_says_so() {
    for fields in [
        json!({"unsigned": u64::MAX}),
        json!({"unsigned": 100_000_000_000_000_001_u64, "signed": i64::MIN}),
        json!({"friends": [STEAM_ID, STEAM_ID + 1]}),
    ] {
        let save = json!({"format": 1, "actors": [{"id": 1, "type": "Account", "fields": fields}]});
        assert!(load_over_level(&save).unwrap().1.is_clean());
        let error = server_at(0).load_json(Tool::Jq.rewrite(save.to_string()), Load::new());
        assert!(error.unwrap_err().to_string().contains("may be rounding"), "{fields}");
    }
}

#[test]
fn a_save_of_format_1_as_onrep_laid_it_out_is_never_suspected() {
    let actor = r#"{"id": 1, "type": "Door", "owner": {"client": 76561198012345680}}"#;
    let text = format!("{{\n  \"format\": 1,\n  \"actors\": [\n    {actor}\n  ]\n}}\n");
    assert!(server_at(0).load_json(text, Load::new()).unwrap().is_clean());
}
