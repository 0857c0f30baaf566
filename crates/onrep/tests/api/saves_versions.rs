//! Saves that another version of the game wrote.

use std::collections::BTreeMap;

use onrep::prelude::*;
use onrep::save::{Load, LoadError, LoadReport, Migration};

use crate::saves::text_of;

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Crate {
    good: String,
    count: u32,
}

impl Default for Crate {
    fn default() -> Self {
        Self { good: "ore".into(), count: 1 }
    }
}

#[derive(Replicate, Debug, PartialEq)]
enum State {
    #[rep(alias = "Parked")]
    Docked,
    Bound {
        to: AnyRef,
        speed: u8,
    },
}

#[derive(Replicate, Debug, PartialEq)]
struct Log {
    state: State,
    day: u32,
}

#[derive(Actor)]
#[actor(alias = "Boat")]
struct Ship {
    #[rep(alias = "hp")]
    hull: u32,
    #[rep]
    lifeboat: Crate,
    #[rep]
    cargo: Vec<Crate>,
    #[rep]
    holds: BTreeMap<u8, Crate>,
    #[rep]
    state: State,
    #[rep]
    log: Vec<Log>,
}

impl Default for Ship {
    fn default() -> Self {
        let (lifeboat, state) = (Crate { good: "food".into(), count: 40 }, State::Docked);
        Self {
            hull: 100,
            lifeboat,
            cargo: Vec::new(),
            holds: BTreeMap::new(),
            state,
            log: Vec::new(),
        }
    }
}

const SHIP: Ref<Ship> = Ref::from_id(1);

fn try_load(
    version: u32,
    actors: &str,
    options: Load<'_>,
) -> Result<(Server, LoadReport), LoadError> {
    let protocol = Protocol::builder("fleet").actor::<Ship>().save_version(2).build().unwrap();
    let mut server = Server::new(&protocol, ServerConfig::default());
    let text = format!("{{\"format\": 1, \"version\": {version}, \"actors\": [\n{actors}]}}");
    server.load_json(text, options).map(|report| (server, report))
}

fn load_ship(fields: &str) -> (Server, LoadReport) {
    try_load(2, &format!(r#"{{"id": 1, "type": "Ship", "fields": {fields}}}"#), Load::new())
        .unwrap()
}

#[test]
fn a_new_field_takes_the_nearest_default() {
    let (server, report) = load_ship(
        r#"{"lifeboat": {"count": 3}, "cargo": [{"count": 9}], "log": [{"state": {"Bound": {}}}]}"#,
    );
    let ship = &server.world()[SHIP];
    assert_eq!((ship.hull, &*ship.lifeboat.good, ship.lifeboat.count), (100, "food", 3));
    assert_eq!(ship.cargo, [Crate { good: "ore".into(), count: 9 }]);
    assert_eq!(ship.log, [Log { state: State::Bound { to: Ref::default(), speed: 0 }, day: 0 }]);
    assert!(report.is_clean());
}

#[test]
fn a_missing_field_with_no_default_is_an_error() {
    let actor = r#"{"id": 1, "type": "Ship", "fields": {"log": [{"day": 1}]}}"#;
    let error = try_load(2, actor, Load::new()).unwrap_err().to_string();
    assert!(error.contains("fields.log[0]: `state` is missing"), "{error}");
}

#[test]
fn renamed_types_fields_and_variants_load_by_alias() {
    let actor = r#"{"id": 1, "type": "Boat", "fields": {"hp": 7, "state": "Parked"}}"#;
    let (server, report) = try_load(2, actor, Load::new()).unwrap();
    assert!(report.is_clean() && server.world()[SHIP].hull == 7);
    assert!(text_of(&server).contains(r#""type": "Ship", "fields": {"hull": 7,"#));
}

#[test]
fn the_hook_migrates_older_saves_only() {
    let actors =
        r#"{"id": 1, "type": "Raft", "fields": {"health": 0.5}}, {"id": 8, "type": "Buoy"}"#;
    let hook = || {
        Load::new().migrate(|old: &mut Migration| {
            assert_eq!(old.version(), 1);
            let Some(health) = old.fields.remove("health") else {
                old.discard();
                return Ok(());
            };
            old.type_name = "Ship".into();
            let hull = health.as_f64().ok_or("health is no number")? * 100.0;
            old.fields.insert("hull".into(), hull.into());
            Ok(())
        })
    };
    let (mut server, report) = try_load(1, actors, hook()).unwrap();
    assert!(report.is_clean() && report.version == 1 && server.world()[SHIP].hull == 50);
    assert!(text_of(&server).contains(r#""version": 2"#) && !text_of(&server).contains("Buoy"));
    assert_eq!(server.world_mut().spawn(Ship::default()).unwrap().id(), 9);

    assert_eq!(try_load(2, actors, hook()).unwrap().1.unknown_types.len(), 2);
    assert!(matches!(try_load(3, actors, hook()), Err(LoadError::NewerVersion { found: 3, .. })));
    for (health, cause) in [("true", "health is no number"), ("-1", "hull: after migration")] {
        let error = try_load(1, &actors.replace("0.5", health), hook()).unwrap_err().to_string();
        assert!(error.contains("line 2") && error.contains(cause), "{error}");
    }
}

#[test]
fn unknown_data_is_reported_and_written_back_until_discarded() {
    let actors = r#"{"fields": {"b": 1e400, "a": [18446744073709551616]}, "type": "Comet", "id": 40, "group": 2},
        {"id": 1, "type": "Ship", "owner": {"actor": 40}, "note": "mine", "fields": {"flag": {"z": 1},
            "lifeboat": {"oars": 2}, "state": {"Docked": {"bay": 4}}, "holds": [[5, {"cold": true}]]}}"#;
    let (mut server, report) = try_load(2, actors, Load::new()).unwrap();
    assert_eq!(report.unknown_types, [("Comet".into(), 1)].into());
    let fields = [
        "Ship.flag",
        "Ship.holds[][].cold",
        "Ship.lifeboat.oars",
        "Ship.state.Docked.bay",
        "actors[].note",
    ];
    assert_eq!(report.unknown_fields.keys().collect::<Vec<_>>(), fields);

    let holds = &mut server.world_mut()[SHIP].holds;
    holds.extend([1, 5].map(|hold| (hold, Crate { good: "ice".into(), count: hold.into() })));
    assert_eq!(server.world_mut().spawn(Ship::default()).unwrap().id(), 41);
    let kept = [
        r#"{"id": 40, "type": "Comet", "group": 2, "fields": {"a": [18446744073709551616], "b": 1e400}}"#,
        r#""owner": {"actor": 40}, "note": "mine""#,
        r#""flag": {"z": 1}"#,
        r#""count": 40, "oars": 2}"#,
        r#"{"Docked": {"bay": 4}}"#,
        r#""count": 1}], [5, {"good": "ice", "count": 5, "cold": true}]"#,
    ];
    for _ in 0..2 {
        let text = text_of(&server);
        assert!(kept.iter().all(|part| text.contains(part)), "{text}");
        assert_eq!(
            server.load_json(text, Load::new()).unwrap().unknown_fields,
            report.unknown_fields
        );
    }
    server.world_mut().discard_unknown();
    assert!(server.load_json(text_of(&server), Load::new()).unwrap().is_clean());
}

#[test]
fn unknown_fields_follow_their_element() {
    let after = |change: fn(&mut Vec<Crate>)| {
        let (mut server, _) =
            load_ship(r#"{"cargo": [{"count": 1, "x": 1}, {"count": 2, "x": 2}]}"#);
        change(&mut server.world_mut()[SHIP].cargo);
        let json: onrep::save::Value = text_of(&server).parse().unwrap();
        let cargo = json["actors"][0]["fields"]["cargo"].as_array().unwrap().iter();
        cargo.map(|item| item["x"].as_u64()).collect::<Vec<_>>()
    };
    assert_eq!(after(|cargo| cargo.swap(0, 1)), [Some(2), Some(1)]);
    assert_eq!(after(|cargo| drop(cargo.remove(0))), [Some(2)]);
    assert_eq!(after(|cargo| cargo[1].count = 7), [Some(1), Some(2)]);
    assert_eq!(
        after(|cargo| *cargo = vec![cargo[1].clone(), Crate { count: 9, ..Crate::default() }]),
        [Some(2), None]
    );
}

#[test]
fn a_dangling_reference_is_reported_and_never_comes_to_resolve() {
    let (mut server, report) = load_ship(r#"{"log": [{"state": {"Bound": {"to": 2}}}]}"#);
    let [dangling] = &report.dangling[..] else { panic!("{report}") };
    assert_eq!((dangling.actor, &*dangling.path), (SHIP.any(), "Ship.log[0].state.Bound.to"));
    server.world_mut().spawn(Ship::default()).unwrap();
    assert!(dangling.target.id() == 2 && !server.world().contains(dangling.target));
}
