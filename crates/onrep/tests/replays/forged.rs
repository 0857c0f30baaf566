//! Files that no recording wrote, with right checksums. Each is refused in little memory.

use std::collections::BTreeMap;
use std::time::Duration;

use onrep::prelude::*;
use onrep::replay::{Playback, Replay};
use serde_json::{Value, json};

use crate::chunks;
use crate::game::{SECOND, Screen};

const WORLD_BYTES: usize = 1 << 20;

/// The first number of each kind of entry.
const CLOCK: u64 = 1;
const WHEN: u64 = 3;
const WHOLE: u64 = 5;
const END: u64 = 7;
const CALL: u64 = 9;
const REMOVED: u64 = 11;
const LOADED: u64 = 13;
const UNLOADED: u64 = 15;
const SCALE: u64 = 17;
/// Changes to the slot that was last named.
const CHANGES: u64 = 0;

/// The mask of each field of a `Blob`.
const BYTES: u64 = 1;
const UNITS: u64 = 2;
const SPARSE: u64 = 4;
const TREES: u64 = 8;
const TEXT: u64 = 16;
const BOXED: u64 = 32;
const MAP: u64 = 64;

#[derive(Replicate, Default)]
struct Tree(Vec<Tree>);

#[derive(Actor, Default)]
struct Blob {
    #[rep]
    bytes: Vec<u8>,
    #[rep]
    units: Vec<()>,
    /// An element takes a byte in a file, and over 500 in memory.
    #[rep]
    sparse: Vec<Option<[[u64; 8]; 8]>>,
    #[rep]
    trees: Vec<Tree>,
    #[rep]
    text: String,
    #[rep]
    boxed: Box<char>,
    #[rep(edits = on_map)]
    map: BTreeMap<u8, u8>,
}

#[onrep::rpcs]
impl Blob {
    fn on_map(&mut self, _: &mut Context<Self>, _: &[Edit<u8, u8>]) {}

    #[multicast(reliable)]
    fn burst(&mut self, cx: &mut Context<Self>, units: Vec<()>, trees: Vec<Tree>);

    #[server(reliable, validate = never)]
    fn cheat(&mut self, _: &mut Context<Self>) {
        panic!("a server call ran in a playback");
    }

    fn never(&self, _: &Context<Self>) -> Verdict {
        Verdict::require(false, "never")
    }
}

fn protocol() -> Protocol {
    Protocol::builder("forged").actor::<Blob>().build().unwrap()
}

fn schema() -> Value {
    serde_json::from_str(&protocol().export_schema()).unwrap()
}

fn call(name: &str) -> u64 {
    let calls = schema()["actors"][0]["calls"].take();
    calls.as_array().unwrap().iter().position(|call| call["name"] == name).unwrap() as u64
}

fn head(schema: &str) -> Vec<u8> {
    let payload = [b"\0", schema.as_bytes()].concat();
    [&chunks::PREAMBLE[..], &chunks::write(chunks::HEAD, [0; 2], &payload)].concat()
}

/// A replay whose entries are these numbers, one microsecond in.
fn file(schema: &Value, numbers: &[u64]) -> Vec<u8> {
    let mut payload = Vec::new();
    for mut number in [CLOCK, 1, 0].iter().chain(numbers).copied() {
        while number >= 0x80 {
            payload.push(number as u8 | 0x80);
            number >>= 7;
        }
        payload.push(number as u8);
    }
    [head(&schema.to_string()), chunks::write(chunks::ENTRIES, [0, 1], &payload)].concat()
}

/// The blob with the id 1, in the slot 0, with some fields.
fn blob(mask: u64, values: &[u64]) -> Vec<u64> {
    [&[WHOLE, 0, 1, 0, 0, mask], values].concat()
}

/// Plays a file through, or seeks to its end.
fn play(file: Vec<u8>, is_seek: bool) -> Result<Screen, String> {
    let config = ClientConfig::default().max_world_bytes(WORLD_BYTES);
    let opened = Replay::from_bytes(file).and_then(|it| Playback::new(&protocol(), it, config));
    let mut screen = Screen::of(opened.map_err(|error| error.to_string())?);
    if is_seek {
        screen.playback.seek(Duration::MAX).map_err(|error| error.to_string())?;
    }
    while !screen.playback.is_finished() {
        for event in screen.try_frame(SECOND) {
            if let ClientEvent::Disconnected(reason) = event {
                return Err(reason.text().into());
            }
        }
    }
    Ok(screen)
}

#[track_caller]
fn assert_refused_within(file: &[u8], words: &str, max_bytes: usize) {
    for is_seek in [false, true] {
        let (file, mut error) = (file.to_vec(), None);
        let peak = allocation_counter::measure(|| error = play(file, is_seek).err()).bytes_max;
        let error = error.unwrap_or_else(|| panic!("it played, and was to give `{words}`"));
        assert!(error.contains(words), "{error}");
        assert!(peak <= max_bytes as u64, "{peak} bytes for: {error}");
    }
}

#[track_caller]
fn assert_refused(numbers: &[u64], words: &str) {
    assert_refused_within(&file(&schema(), numbers), words, 8 * WORLD_BYTES);
}

#[test]
fn a_file_that_is_written_by_the_specification_plays() {
    // Three bytes. Then one step, which keeps two elements and inserts one.
    let entries = [blob(BYTES, &[3, 10, 20, 30]), vec![CHANGES, BYTES, 1, 2 << 2 | 2, 1, 25]];
    let screen = play(file(&schema(), &entries.concat()), false).unwrap();
    assert_eq!(screen.world()[Ref::<Blob>::from_id(1)].bytes, [10, 20, 25, 30]);
}

#[test]
fn a_false_count_is_refused() {
    for count in [1 << 24, 1 << 40, u64::MAX] {
        assert_refused(&blob(BYTES, &[count]), "ends early");
        assert_refused(&blob(UNITS, &[count]), "limit");
        assert_refused(&[blob(UNITS, &[0]), vec![CHANGES, UNITS, 1, 2, count]].concat(), "limit");
        assert_refused(&[blob(UNITS, &[0]), vec![CHANGES, UNITS, count]].concat(), "ends early");
        assert_refused(&[blob(UNITS, &[1]), vec![CHANGES, UNITS, 1, 1, count]].concat(), "not fit");
        assert_refused(&[CALL, 1, 0, call("burst"), 0, count], "limit");
        assert_refused(&[LOADED, 1, count], "ends early");
    }
}

#[test]
fn small_values_that_are_large_in_memory_are_refused() {
    assert_refused(&blob(SPARSE, &[&[100_000], &[0; 100_000][..]].concat()), "max_world_bytes");
    let grow = [&[CHANGES, SPARSE, 1, 2, 100], &[0; 100][..]].concat();
    assert_refused(&[blob(SPARSE, &[0]), grow.repeat(1000)].concat(), "max_world_bytes");
}

#[test]
fn the_limits_that_a_file_claims_do_not_raise_the_readers() {
    let mut schema = schema();
    for limit in ["actor_bytes", "call_bytes", "depth", "collection_len"] {
        schema["limits"][limit] = usize::MAX.into();
    }
    assert_refused_within(&file(&schema, &blob(UNITS, &[1 << 30])), "limit", 8 * WORLD_BYTES);
}

#[test]
fn too_many_actors_slots_or_levels_are_refused() {
    for slot in [1 << 30, 1 << 62, 1] {
        // An odd code is a step back, to before the first slot.
        assert_refused(&[WHOLE, slot, 1, 0, 0, 0], "max_world_bytes");
    }
    let many = |entry: fn(u64) -> Vec<u64>| (1..50_000).flat_map(entry).collect::<Vec<_>>();
    assert_refused(&many(|id| vec![WHOLE, 2, id, 0, 0, 0]), "max_world_bytes");
    assert_refused(&many(|id| vec![REMOVED, 1 << 62 | id, 0]), "max_world_bytes");
}

#[test]
fn actors_that_take_each_others_slot_cannot_fill_the_world() {
    let entries: Vec<_> = (1..100_000).flat_map(|id| [WHOLE, 0, id, 0, 0, 0]).collect();
    assert!(play(file(&schema(), &entries), false).is_err_and(|it| it.contains("max_world_bytes")));
}

#[test]
fn a_deep_value_is_refused_on_an_ordinary_stack() {
    let nested = |depth: usize| [vec![1; depth], vec![0]].concat();
    assert_refused(&blob(TREES, &nested(100_000)), "depth");
    assert_refused(&blob(TREES, &nested(64)), "depth");
    let burst = [blob(0, &[]), vec![CALL, 1, 0, call("burst"), 0, 0], nested(500)].concat();
    assert!(play(file(&schema(), &burst), false).is_err_and(|error| error.contains("depth")));

    // The deepest that any game allows.
    let mut schema = schema();
    schema["limits"]["depth"] = 256.into();
    assert!(play(file(&schema, &blob(TREES, &nested(255))), false).is_ok());
    // With many structs between one list and the next.
    let wrap = |ty, _| json!({ "newtype": { "type": ty } });
    let item = (0..10).fold(json!({ "list": { "enclosing": 0 } }), wrap);
    schema["actors"][0]["fields"] = json!([{ "name": "deep", "type": { "list": item } }]);
    assert_refused_within(&file(&schema, &blob(1, &nested(255))), "1,024 levels", WORLD_BYTES);
}

#[test]
fn an_entry_that_makes_no_sense_is_refused() {
    let cases: [(&[u64], &str); 13] = [
        (&[21], "no known kind"),
        (&[CHANGES, 1], "not there"),
        (&[END, 0, 0], "not there"),
        (&[WHOLE, 0, 0, 0, 0, 0], "id is out of range"),
        (&[WHOLE, 0, 1 << 63, 0, 0, 0], "id is out of range"),
        (&[WHOLE, 0, 1, 1, 0, 0], "no known type"),
        (&blob(128, &[]), "a field that its type lacks"),
        (&blob(SPARSE, &[1, 2]), "no such variant"),
        (&[CALL, 1, 0, 2, 0], "no known kind"),
        (&[UNLOADED, 1], "not loaded"),
        (&[SCALE, 0, 0, f32::NAN.to_bits().into()], "scale is out of range"),
        (&[CLOCK, u64::MAX, 0], "time is out of range"),
        (&[WHEN, 0, 1], "time is out of range"),
    ];
    for (entries, words) in cases {
        assert_refused(entries, words);
    }
}

#[test]
fn a_value_that_its_type_cannot_hold_is_refused() {
    // The byte 200 is written as two, the last of which is the next mask.
    assert_refused(&blob(TEXT | BOXED, &[1, 200, 2]), "");
    assert_refused(&blob(BOXED, &[1, 2 * 0xd800]), "");
    assert_refused(&blob(BOXED, &[2, 2, 2]), "not fit");
    assert_refused(&blob(BOXED, &[0]), "");
}

#[test]
fn a_map_with_one_key_twice_does_no_harm() {
    let entries = [blob(MAP, &[3, 4, 2, 2, 2, 4, 6]), vec![CHANGES, MAP, 1, 1, 1]].concat();
    if let Ok(screen) = play(file(&schema(), &entries), false) {
        assert!(screen.world()[Ref::<Blob>::from_id(1)].map.len() <= 2);
    }
}

#[test]
fn a_server_call_in_a_file_never_runs() {
    let entries = [blob(0, &[]), vec![CALL, 1, 0, call("cheat"), 0]].concat();
    if let Ok(screen) = play(file(&schema(), &entries), false) {
        assert_eq!(screen.world().len(), 1);
    }
}

#[test]
fn chunks_that_make_no_sense_are_refused() {
    let chunk = |kind, times| chunks::write(kind, times, &[]);
    let cases = [
        (chunks::header(chunks::ENTRIES, u32::MAX, [0; 2], 0), "256 MiB"),
        (chunk(7, [0; 2]), "no known kind"),
        (chunk(chunks::HEAD, [0; 2]), "second schema"),
        (chunk(chunks::ENTRIES, [2, 1]), "out of range"),
        (chunk(chunks::END, [u64::MAX; 2]), "out of range"),
        ([[5, 9], [8, 9]].map(|times| chunk(chunks::ENTRIES, times)).concat(), "out of order"),
        (
            [chunks::KEYFRAME_PART, chunks::END].map(|kind| chunk(kind, [0; 2])).concat(),
            "unfinished",
        ),
        (chunks::write(chunks::MARKER, [0; 2], &[b'a'; 257]), "markers"),
        (chunks::write(chunks::MARKER, [0; 2], &[255]), "UTF-8"),
    ];
    for (chunks, words) in cases {
        assert_refused_within(&[head(&schema().to_string()), chunks].concat(), words, WORLD_BYTES);
    }
}

#[test]
fn a_chunk_larger_than_the_readers_limit_is_not_read_into_memory() {
    let chunk = chunks::write(chunks::ENTRIES, [0; 2], &vec![21; 32 << 20]);
    let file = [head(&schema().to_string()), chunk].concat();
    assert_refused_within(&file, "max_world_bytes", 8 * WORLD_BYTES);
}

#[test]
fn a_schema_bomb_is_refused() {
    let with_type = |ty: Value| {
        let mut schema = schema();
        schema["actors"][0]["fields"] = json!([{ "name": "bomb", "type": ty }]);
        file(&schema, &blob(1, &[1 << 40]))
    };
    let nest =
        |depth, inner: Value, wrap: fn(Value) -> Value| (0..depth).fold(inner, |ty, _| wrap(ty));
    let array = |of| json!({ "array": { "len": 8, "of": of } });
    let keyed = |key| json!({ "map": { "tuple": [{ "type": key }, {}] } });
    let bombs = [
        (nest(30, json!("u64"), array), "262,144 fields"),
        (nest(30, json!("unit"), array), "262,144 fields"),
        (nest(200, json!("u8"), |of| json!({ "option": of })), "recursion limit"),
        (nest(25, json!("u8"), keyed), "ends early"),
        (json!({ "array": { "len": 1_u64 << 40, "of": "unit" } }), "limit"),
        (json!({ "list": { "enclosing": 1 } }), "enclosing"),
        (json!({ "enum": [] }), "no variants"),
    ];
    for (ty, words) in bombs {
        // A schema is bounded by its own limits, and not by the world's.
        assert_refused_within(&with_type(ty), words, 128 << 20);
    }
    let mut schema = schema();
    schema["actors"][0]["fields"] = json!("fields");
    let fields = format!(":[{}{{}}]", "{},".repeat(300_000));
    let crowded = head(&schema.to_string().replace(r#":"fields""#, &fields));
    assert_refused_within(&crowded, "262,144 objects", 8 * WORLD_BYTES);
    assert_refused_within(&head(&" ".repeat(17 << 20)), "schema", WORLD_BYTES);
}

#[test]
fn repairing_a_sound_file_changes_nothing() {
    let file = file(&schema(), &blob(0, &[]));
    let mut damaged = file.clone();
    damaged[chunks::PREAMBLE.len() + chunks::HEADER_BYTES - 1] ^= 1;
    assert_eq!(chunks::repair(&damaged), file);
}
