//! Values in a save, and the text that holds them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use onrep::prelude::*;
use onrep::save::{Load, LoadError, SaveError};
use onrep::{Owner, Serde};

/// Every later release must load these files. Never change them.
const FORMAT_1: &str = include_str!("saves_format_1.json");
pub const FORMAT_2: &str = include_str!("saves_format_2.json");

/// The first sample in format 2, which differs only by quotes.
fn upgraded() -> String {
    let mut text = FORMAT_1.replace(r#""format": 1"#, r#""format": 2"#);
    for number in [
        "18446744073709551615",
        "-9223372036854775808",
        "6806842249374995988",
        "5402482758612912880",
        "-0.0",
    ] {
        text = text.replace(number, &format!("\"{number}\""));
    }
    text
}

#[derive(Replicate, Debug, PartialEq)]
enum Order {
    Wait,
    Go(i8, i8),
    Follow(AnyRef),
    Trade { good: String, price: u16 },
}

#[derive(Replicate, Debug, Default, PartialEq)]
struct Tree {
    branches: Vec<Tree>,
    next: Option<Box<Tree>>,
}

#[derive(Actor, Debug, Default)]
struct Sundry {
    #[rep]
    integers: (u64, i64, i128, u128),
    #[rep(quantise = 1.0)]
    floats: Vec<f32>,
    #[rep]
    double: f64,
    #[rep]
    text: String,
    #[rep]
    letter: char,
    #[rep]
    maybe: Option<Option<u8>>,
    #[rep]
    orders: Vec<Order>,
    #[rep]
    by_name: HashMap<String, bool>,
    #[rep]
    by_place: HashMap<(i32, i32), u8>,
    #[rep]
    set: HashSet<i16>,
    #[rep]
    long: [u8; 9],
    #[rep]
    tree: onrep::Tracked<Tree>,
    #[rep]
    wait: Duration,
    #[rep(interpolate)]
    movement: Movement,
    #[rep]
    readable: Serde<BTreeMap<String, Vec<u8>>>,
    #[rep]
    opaque: Serde<f32>,
    #[rep(save_only)]
    karma: i32,
}

#[derive(Actor, Default)]
pub struct Marker {
    #[rep]
    pub count: u32,
}

pub fn server() -> Server {
    let protocol = Protocol::builder("saves").actor::<Sundry>().actor::<Marker>().build();
    Server::new(&protocol.unwrap(), ServerConfig::default())
}

pub fn text_of(server: &Server) -> String {
    server.snapshot().to_json().unwrap()
}

#[track_caller]
pub fn loaded(text: impl AsRef<[u8]>) -> Server {
    let mut server = server();
    let report = server.load_json(text, Load::new()).unwrap_or_else(|error| panic!("{error}"));
    assert!(report.is_clean(), "{report}");
    server
}

#[test]
fn the_format_1_sample_loads() {
    let mut server = loaded(FORMAT_1);
    let (world, client) = (server.world_mut(), ClientId::new(7));
    let (first, second) = (Ref::<Sundry>::from_id(1), Ref::<Marker>::from_id(2));
    let it = &world[first];
    assert_eq!(it.integers, (u64::MAX, i64::MIN, i128::MIN, 5));
    let floats = [0.1, -0.0, f32::INFINITY, f32::NEG_INFINITY].map(f32::to_bits);
    let bits: Vec<_> = it.floats.iter().map(|float| float.to_bits()).collect();
    assert_eq!(bits, [&floats[..], &[0x7fc0_0000, 0xffc0_0001]].concat());
    assert_eq!((it.double.to_bits(), &*it.text, it.letter), (1, "Zoë \"☄\"\n", '🚀'));
    assert_eq!((it.maybe, it.karma, it.wait), (Some(None), -4, Duration::new(1, 5)));
    let trade = Order::Trade { good: "ore".into(), price: 9 };
    assert_eq!(it.orders, [Order::Wait, Order::Go(1, -2), Order::Follow(second.any()), trade]);
    assert_eq!(it.by_name, [("a".into(), true), ("b".into(), false)].into());
    assert_eq!(it.by_place, [((-1, 9), 1), ((0, -5), 2)].into());
    assert_eq!((&it.set, it.long), (&[-3, 2, 300].into(), [1, 2, 3, 4, 5, 6, 7, 8, 9]));
    assert_eq!(*it.tree, Tree { branches: vec![Tree::default()], next: Some(Box::default()) });
    assert_eq!(
        it.movement,
        Movement { rotation: [0.0, 0.6, 0.0, 0.8], ..Movement::at([0.001, 2.0, 3.0]) }
    );
    assert_eq!((&it.readable["x"], *it.opaque), (&vec![1], f32::INFINITY));

    assert_eq!(world.time(), Duration::new(86_400, 1));
    assert_eq!(
        (world.group(first), world.owner(second)),
        (Some(Group::new(3)), Some(Owner::from(first)))
    );
    assert_eq!(world.owning_client(second), Some(client));
    assert!(world.is_in_group(client, Group::new(u64::MAX)));
    assert_eq!(world[Ref::<Marker>::of_level_key("gate")].count, 3);
    assert_eq!(world.spawn(Marker::default()).unwrap().id(), 12);
}

#[test]
fn the_format_2_sample_loads() {
    let mut server = loaded(FORMAT_2);
    let world = server.world_mut();
    let sundry = Ref::<Sundry>::from_id(1);
    let gate = Ref::<Marker>::of_level_key("gate");
    let past_doubles = (1 << 53) + 1;
    let it = &world[sundry];
    assert_eq!(it.integers, (u64::MAX, -past_doubles, i128::MIN, past_doubles as u128));
    let bits: Vec<_> = it.floats.iter().map(|float| float.to_bits()).collect();
    let floats = [0.1, -0.0, 1.0, 1e21, f32::INFINITY, f32::NEG_INFINITY].map(f32::to_bits);
    assert_eq!(bits, [&floats[..], &[0x7fc0_0000, 0xffc0_0001]].concat());
    assert_eq!((it.double, &*it.text), (1e19, "76561198012345677"));
    assert_eq!(it.orders[2], Order::Follow(gate.any()));
    assert!(it.by_name["76561198012345677"] && it.by_name["10"] && !it.by_name["9"]);
    assert_eq!(it.wait, Duration::new(u64::MAX, 5));
    assert!(it.movement.rotation[0].is_sign_negative() && it.opaque.is_sign_negative());

    let client = ClientId::new(76_561_198_012_345_677);
    assert_eq!(world.time(), Duration::new(31_536_000, 1));
    assert_eq!(world.owning_client(sundry), Some(client));
    assert_eq!(world.group(sundry), Some(Group::new(u64::MAX)));
    assert!(world.is_in_group(client, Group::new(1 << 53)));
    assert_eq!(world.owner(Ref::<Marker>::from_id(past_doubles as u64)), Some(Owner::from(gate)));
    assert_eq!(world.spawn(Marker::default()).unwrap().id(), (1 << 53) + 3);
}

#[test]
fn a_loaded_save_is_written_again_byte_for_byte() {
    assert_eq!(text_of(&loaded(FORMAT_2)), FORMAT_2);
    assert_eq!(text_of(&loaded(FORMAT_1)), upgraded());
}

#[test]
fn random_values_round_trip_exactly() {
    let (mut rng, mut server) = (fastrand::Rng::with_seed(5), server());
    for _ in 0..300 {
        let sundry = Sundry {
            integers: (rng.u64(..), rng.i64(..), rng.i128(..) >> rng.u8(..128), rng.u128(..)),
            floats: (0..300).map(|_| f32::from_bits(rng.u32(..))).collect(),
            double: f64::from_bits(rng.u64(..)),
            text: (0..9).flat_map(|_| [rng.char(..), rng.char(..'0')]).collect(),
            letter: rng.char(..),
            maybe: [None, Some(None), Some(Some(0))][rng.usize(..3)],
            opaque: Serde(f32::from_bits(rng.u32(..))),
            ..Sundry::default()
        };
        server.world_mut().spawn(sundry).unwrap();
    }
    let exact = |server: &Server| -> Vec<_> {
        let exact = |it: &Sundry| {
            let floats: Vec<_> =
                it.floats.iter().chain([&*it.opaque]).map(|x| x.to_bits()).collect();
            (it.integers, floats, it.double.to_bits(), it.text.clone(), it.letter, it.maybe)
        };
        server.world().iter::<Sundry>().map(|(actor, it)| (actor, exact(it))).collect()
    };
    assert!(exact(&loaded(text_of(&server))) == exact(&server));
}

#[test]
fn a_file_saved_by_an_editor_loads_the_same() {
    let crlf = FORMAT_1.replace('\n', "\r\n");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let marked = format!("\u{feff}{crlf}");
    // Keys in alphabetical order put the actors before the format, and fields before the type.
    let sorted = format!("{:#}", FORMAT_1.parse::<onrep::save::Value>().unwrap());
    let files: [Vec<u8>; _] = [
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&crlf, u16::to_le_bytes),
        utf16(&crlf, u16::to_be_bytes),
        marked.into(),
        sorted.into(),
        FORMAT_1.replace('ë', "\\u00eb").replace('🚀', "\\ud83d\\ude80").into(),
        FORMAT_1
            .replace(r#""count": 1"#, r#""count": 1.0"#)
            .replace(r#"{"x": [1]}"#, r#"{"x": [1.0]}"#)
            .replace("[-3, 2, 300]", "[300, -3, 2]")
            .into(),
    ];
    for file in files {
        assert_eq!(text_of(&loaded(file)), upgraded());
    }
}

#[test]
fn a_mistake_gives_its_line_and_path_and_changes_nothing() {
    let mut server = loaded(FORMAT_1);
    let deep = format!(r#""tree": {}"#, r#"{"next": "#.repeat(100_000));
    let deep_unknown = format!(r#""new": {}"#, "[".repeat(100_000));
    for (from, to, wanted_line, wanted_path, cause) in [
        (
            r#""price": 9"#,
            r#""price": 65536"#,
            13,
            "actors[0].fields.orders[3].Trade.price",
            "0 to 65535",
        ),
        (r#""count": 2"#, r#""count": 2.5"#, 15, "actors[2].fields.count", "whole number"),
        (r#""count": 2"#, r#""count": 2,"#, 15, "actors[2].fields", "comma"),
        (r#""count": 2"#, r#""count": 2, "count": 3"#, 15, "actors[2].fields.count", "twice"),
        (r#""Wait""#, r#""Nap""#, 13, "actors[0].fields.orders[0]", "one of Wait, Go"),
        ("[0.1,", "[1e39,", 13, "actors[0].fields.floats[0]", "fits an f32"),
        ("[-3, 2,", "[2, 2,", 13, "actors[0].fields.set", "key 2 is given twice"),
        (", 8, 9]", ", 8]", 13, "actors[0].fields.long", "9 values, found 8"),
        (r#""nanos": 5"#, r#""nanos": 1000000000"#, 13, "actors[0].fields.wait.nanos", "less than"),
        ("0000807f", "00", 13, "actors[0].fields.opaque", "no value"),
        (r#""id": 9"#, r#""id": 2"#, 15, "actors[2].id", "duplicate id 2, first used on line 14"),
        (r#"9, "type": "Marker""#, r#"1, "type": "New""#, 15, "actors[2].id", "line 13"),
        (r#""id": 9"#, r#""id": 0"#, 15, "actors[2].id", "from 1 to"),
        (r#"{"client": 7}"#, r#"{"actor": 2}"#, 13, "actors[0].owner", "owns itself"),
        (r#""keep""#, r#""stay""#, 14, "actors[1].on_leave", "despawn, release, keep"),
        (r#""gate""#, r#""door""#, 16, "actors[3].id", "level key"),
        (r#""destroyed": ["#, r#""destroyed": ["gate","#, 16, "actors[3].level_key", "destroyed"),
        ("86400.000000001", "-1", 4, "time", "seconds"),
        (r#""format": 1,"#, "", 1, "", "not a save"),
        (r#""tree": "#, &deep, 13, "actors[0].fields.tree.next", "levels deep"),
        (r#""tree": "#, &deep_unknown, 13, "actors[0].fields.new[0]", "levels deep"),
    ] {
        let error = server.load_json(FORMAT_1.replacen(from, to, 1), Load::new()).unwrap_err();
        let LoadError::Invalid { line, path, message, .. } = &error else { panic!("{error}") };
        let placed =
            path == wanted_path || (cause == "levels deep" && path.starts_with(wanted_path));
        assert!(*line == wanted_line && placed && message.contains(cause), "{error}");
        assert_eq!(text_of(&server), upgraded());
    }
}

#[test]
fn a_legacy_encoding_is_refused_at_its_line() {
    let mut bytes = FORMAT_1.as_bytes().to_vec();
    bytes[FORMAT_1.find('ë').unwrap()] = 0xeb;
    let error = server().load_json(bytes, Load::new()).unwrap_err().to_string();
    assert!(error.contains("line 13") && error.contains("UTF-8"), "{error}");
}

#[test]
fn a_newer_format_is_refused_whatever_it_holds() {
    let error = server().load_json(r#"{"actors": 3, "format": 3}"#, Load::new()).unwrap_err();
    assert!(matches!(error, LoadError::NewerFormat { found: 3, supported: 2, .. }), "{error}");
}

#[test]
fn a_save_cut_short_anywhere_is_refused() {
    let mut server = server();
    for sample in [FORMAT_1, FORMAT_2] {
        for end in 0..sample.trim_end().len() {
            assert!(server.load_json(&sample.as_bytes()[..end], Load::new()).is_err(), "{end}");
        }
    }
}

#[test]
fn a_damaged_save_is_refused_or_loads_to_a_stable_world() {
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    let (mut first, mut second) = (server(), server());
    for sample in [[FORMAT_1; 1500], [FORMAT_2; 1500]].as_flattened() {
        let mut bytes = sample.as_bytes().to_vec();
        let (at, from) = (rng.usize(..bytes.len()), rng.usize(..bytes.len() - 20));
        let patch = bytes[from..from + rng.usize(..4)].to_vec();
        bytes.splice(at..bytes.len().min(at + rng.usize(..4)), patch);
        if first.load_json(&bytes, Load::new()).is_ok() {
            let text = text_of(&first);
            second.load_json(&text, Load::new()).unwrap_or_else(|error| panic!("{error}\n{text}"));
            assert_eq!(text_of(&second), text);
            first.send(Duration::ZERO);
            (first, second, accepted) = (server(), server(), accepted + 1);
        }
    }
    assert!(accepted > 80, "{accepted}");
}

#[test]
fn a_value_too_deep_to_load_is_not_saved() {
    let mut server = server();
    let actor = server.world_mut().spawn(Sundry::default()).unwrap();
    let mut deepen = |levels| {
        let tree = &mut *server.world_mut()[actor].tree;
        (0..levels).for_each(|_| *tree = Tree { branches: vec![std::mem::take(tree)], next: None });
        server.snapshot().to_json()
    };
    loaded(deepen(198).unwrap());
    assert!(matches!(deepen(1), Err(SaveError::Unsavable { name: "Sundry", .. })));
}
