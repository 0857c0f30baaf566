//! An exported schema, to `accept` and to the tool that compares two. A server that accepts one can serve it.
//!
//! No client has the types of a mutated schema, so a reader of the feed asks for the world in it.
#![no_main]

use std::sync::LazyLock;

use fastrand::Rng;
use onrep::ProtocolBuilder;
use onrep::feed::FeedConfig;
use onrep::prelude::*;
use onrep_core::__internal::ExportedSchema;
use onrep_fuzz::{action_zoo, zoo};
use serde_json::{Value, json};

const READER: ClientId = ClientId::new(1);

static TEXT: LazyLock<String> = LazyLock::new(|| types().build().unwrap().export_schema());
static NEWEST: LazyLock<ExportedSchema> =
    LazyLock::new(|| ExportedSchema::parse(TEXT.as_bytes()).unwrap());

fn types() -> ProtocolBuilder {
    action_zoo::with_types(zoo::types()).version(2)
}

/// Drops, moves and narrows a few parts of a schema, as if it were of an earlier release.
fn age(value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Array(parts) => {
            match rng.u8(..24) {
                0 if parts.len() > 2 => _ = parts.remove(rng.usize(..parts.len())),
                1 if parts.iter().all(|part| part["name"].is_string()) => parts.reverse(),
                _ => {}
            }
            parts.iter_mut().for_each(|part| age(part, rng));
        }
        Value::Object(members) => members.values_mut().for_each(|member| age(member, rng)),
        Value::String(word) if rng.u8(..4) == 0 => match word.as_str() {
            "u16" | "u32" | "u128" => *value = json!("u8"),
            "i32" | "i64" => *value = json!("i16"),
            "f32" | "f64" => *value = json!({ "quantised": { "float": "f32", "step": 0.5 } }),
            _ => {}
        },
        _ => {}
    }
}

/// Each has one or two actor types, so that it is short.
fn honest(seed: u8) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed.into());
    let mut schema: Value = serde_json::from_str(&TEXT).unwrap();
    schema["version"] = 1.into();
    let actors = schema["actors"].as_array_mut().unwrap();
    while actors.len() > 1 + usize::from(seed % 2) {
        actors.remove(rng.usize(..actors.len()));
    }
    actors.iter_mut().for_each(|actor| age(actor, &mut rng));
    serde_json::to_vec(&schema).unwrap()
}

fn serve(protocol: &Protocol, seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let mut server = Server::new(protocol, ServerConfig::default());
    server.enable_feed(FeedConfig::default());
    let world = server.world_mut();
    zoo::set_up(world);
    zoo::join(world, READER, &mut rng);
    action_zoo::set_up(world);
    action_zoo::join(world, READER);
    for _ in 0..3 {
        zoo::serve(&mut server, READER, &mut rng);
    }
    server.send(zoo::TICK);
    let mut page = |cursor: Option<&str>, limit| -> Value {
        serde_json::from_slice(&server.feed_page(Some(READER), cursor, limit).unwrap()).unwrap()
    };
    if let Some(older) = page(None, 1)["accepts"][0].as_str() {
        assert_eq!(page(Some(&format!("{older}.")), 100)["protocol"], older);
    }
}

libfuzzer_sys::fuzz_target!(init: onrep_fuzz::seed("schema", honest), |text: &[u8]| {
    let built = types().accept(text).build();
    match ExportedSchema::parse(text) {
        Ok(schema) => {
            let is_refused = NEWEST.differences_from(&schema).iter().any(|it| it.cure.is_some());
            assert!(!is_refused || built.is_err(), "the tool refuses what a server accepts");
            schema.differences_from(&NEWEST);
        }
        Err(error) => assert!(built.is_err() && !error.contains(char::is_control)),
    }
    if let Ok(protocol) = built {
        serve(&protocol, text.len() as u64);
    }
});
