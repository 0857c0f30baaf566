//! Schema files as editors save them, and files that are no schema.

use fastrand::Rng;
use onrep::prelude::*;
use serde_json::{Value, json};

use crate::export::COMMITTED;
use crate::seeds::for_each_seed;
use crate::zoo;

#[test]
fn a_file_is_read_however_an_editor_has_saved_it() {
    let marked = format!("\u{feff}{}", COMMITTED.replace('\n', "\r\n"));
    // A `Value` sorts its keys.
    let sorted: Value = serde_json::from_str(COMMITTED).unwrap();
    let files: [(&str, Vec<u8>); 8] = [
        ("CRLF", COMMITTED.replace('\n', "\r\n").into()),
        ("a BOM", marked.clone().into()),
        ("UTF-16 LE", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16 BE", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("tabs", COMMITTED.replace("  ", "\t").into()),
        ("blank lines", format!("\n\n{COMMITTED}\n \n").into()),
        ("sorted keys", format!("{sorted:#}").into()),
        ("one line", sorted.to_string().into()),
    ];
    for (form, file) in files {
        assert!(zoo::is_served_by(file), "{form}");
    }
}

#[track_caller]
fn assert_refused(file: impl AsRef<[u8]>, cause: &str) {
    let error = zoo::next().accept(COMMITTED).accept(file).build().unwrap_err().to_string();
    for words in ["`accept` number 2", cause, "`Protocol::export_schema`"] {
        assert!(error.contains(words), "no {words:?} in: {error}");
    }
    assert!(error.len() < 1000, "{error}");
}

/// The committed file, with another type for the one field of `Single`.
fn with_type(ty: Value) -> String {
    let mut file: Value = serde_json::from_str(COMMITTED).unwrap();
    file["actors"][4]["fields"][0]["type"] = ty;
    file.to_string()
}

#[test]
fn a_file_that_is_no_schema_is_refused_with_the_cause() {
    assert_refused("", "is empty");
    assert_refused("\u{feff}\r\n", "is empty");
    assert_refused(&COMMITTED[..COMMITTED.len() / 2], "EOF");
    assert_refused("schemas/1.json", "may be a path");
    assert_refused(COMMITTED.replace("\"actors\"", "<<<<<<< HEAD\n\"actors\""), "at line");
    assert_refused([0xc3, 0x28, 0xff], "is not text");
    assert_refused(include_bytes!("../api/saves_format_2.json"), "is not a schema");
    assert_refused(vec![b' '; 17 << 20], "16 MiB");
}

#[test]
fn a_later_format_asks_for_a_newer_onrep() {
    assert_refused(r#"{"onrep_schema": 2, "types": []}"#, "needs a newer onrep");
}

#[test]
fn a_type_that_no_build_could_have_is_refused() {
    let nest = |len: u64, depth| {
        (0..depth).fold(json!("u8"), |of, _| json!({"array": {"len": len, "of": of}}))
    };
    assert_refused(with_type(nest(4, 30)), "more than 262,144 fields");
    assert_refused(with_type(nest(1 << 40, 3)), "Single");
    assert_refused(with_type(nest(1000, 20)), "Single");
    assert_refused(with_type(nest(1, 200)), "recursion limit");
    assert_refused(with_type(json!("u7")), "u7");
    assert_refused(with_type(json!({"list": {"enclosing": 3}})), "enclosing");
    assert_refused(with_type(json!({"box": {"box": {"enclosing": 0}}})), "Single");
    assert_refused(with_type(json!({"enum": []})), "no variants");
    assert_refused(with_type(json!({"quantised": {"float": "f32", "step": 0}})), "out of range");
    assert_refused("[".repeat(100_000), "malformed");
}

/// The JSON pointer of every value in a file.
fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        pointers(inner, format!("{at}/{key}"), all);
    }
    for (index, inner) in value.as_array().into_iter().flatten().enumerate() {
        pointers(inner, format!("{at}/{index}"), all);
    }
    all.push(at);
}

#[test]
fn a_file_with_parts_exchanged_is_accepted_or_refused_and_never_panics() {
    let whole: Value = serde_json::from_str(COMMITTED).unwrap();
    let mut all = Vec::new();
    pointers(&whole, String::new(), &mut all);
    let last_key =
        |pointer: &str| pointer.rsplit('/').next().unwrap().replace(char::is_numeric, "");
    let (mut accepted, mut refused) = (0, 0);
    for_each_seed(0..200, |seed| {
        let mut rng = Rng::with_seed(seed);
        let target = rng.choice(&all).unwrap();
        let alike: Vec<_> = all.iter().filter(|it| last_key(it) == last_key(target)).collect();
        let mut file = whole.clone();
        *file.pointer_mut(target).unwrap() = match whole.pointer(target).unwrap() {
            Value::Number(_) => json!(rng.choice([0, 1, 33, 1 << 31, u64::MAX]).unwrap()),
            _ => whole.pointer(rng.choice(alike).unwrap()).unwrap().clone(),
        };
        match zoo::next().accept(file.to_string()).build() {
            Ok(protocol) => {
                Server::new(&protocol, ServerConfig::default()).send(Default::default());
                accepted += 1;
            }
            Err(_) => refused += 1,
        }
    });
    assert!(accepted > 20 && refused > 20, "{accepted} were accepted and {refused} refused");
}
