//! What one edit to a large collection costs a client.

use std::collections::HashMap;

use anyhow::Result;
use fastrand::Rng;
use onrep::prelude::*;

use super::case::{Case, FLAT, LINEAR, Measured, Trial, median_ms};
use super::stage::Stage;

const TICKS: usize = 41;
const COST: &str = "the client's median frame";

pub const BYTE_EDIT: Case = Case {
    name: "byte-edit",
    input: "A Vec of N bytes, one changed a tick",
    cost: COST,
    size: 1_000_000,
    max_ratio: Some(FLAT),
    measure: |trial| {
        let store = Store { bytes: vec![0; trial.size], ..Store::default() };
        measure(trial, store, |store, at| store.bytes[at] ^= 1)
    },
};

pub const MAP_EDIT: Case = Case {
    name: "map-edit",
    input: "A HashMap of N numbers, one changed a tick",
    cost: COST,
    size: 100_000,
    max_ratio: Some(FLAT),
    measure: |trial| {
        measure(trial, even_keys(trial.size), |store, at| {
            *store.map.entry(2 * at as u32).or_default() += 1
        })
    },
};

pub const MAP_INSERT: Case = Case {
    name: "map-insert",
    input: "A HashMap of N numbers, one added a tick",
    cost: "the client's median frame, which moves the received entries that follow",
    size: 100_000,
    max_ratio: Some(LINEAR),
    measure: |trial| {
        measure(trial, even_keys(trial.size), |store, at| {
            *store.map.entry(2 * at as u32 + 1).or_default() += 1
        })
    },
};

#[derive(Actor, Default, PartialEq)]
struct Store {
    #[rep]
    bytes: Vec<u8>,
    #[rep]
    map: HashMap<u32, u32>,
}

fn even_keys(count: usize) -> Store {
    Store { map: (0..count as u32).map(|key| (2 * key, key)).collect(), ..Store::default() }
}

/// `edit` is given a random number below the size.
fn measure(trial: Trial, store: Store, edit: fn(&mut Store, usize)) -> Result<Measured> {
    let protocol = Protocol::builder("growth").actor::<Store>().build()?;
    let mut stage = Stage::new(&protocol, ServerConfig::default());
    stage.connect();
    let store = stage.world().spawn(store)?;
    stage.wait_for_joins()?;

    let mut rng = Rng::with_seed(trial.seed);
    let cost_ms = median_ms(TICKS, || {
        edit(&mut stage.world()[store], rng.usize(..trial.size));
        Ok(stage.tick()?.clients)
    })?;
    // Without a further tick, so that the frames that were timed are those that made the edits.
    let truth = &stage.server.world()[store];
    let verified = stage.clients().all(|(_, client)| client.world().get(store) == Ok(truth));
    Ok(Measured { cost_ms, comparisons: Vec::new(), verified })
}
