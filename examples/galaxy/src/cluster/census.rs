//! Every actor in a cluster's saves. They are read as plain JSON, so the audit does not rest on the
//! code that it checks.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Save {
    actors: Vec<Record>,
    #[serde(default)]
    parcels: Vec<Parcel>,
}

#[derive(Deserialize)]
struct Parcel {
    contents: Save,
}

/// One actor in one save.
#[derive(Deserialize)]
pub struct Record {
    id: u64,
    /// The server whose save it is in.
    #[serde(skip)]
    pub server: u32,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub owner: Value,
    #[serde(default)]
    pub group: Option<u64>,
    /// Left as text, which takes a fraction of the memory.
    fields: Box<RawValue>,
}

impl Record {
    pub fn fields(&self) -> Value {
        serde_json::from_str(self.fields.get()).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Census {
    /// By id, each copy that is in a world.
    pub actors: BTreeMap<u64, Vec<Record>>,
    /// The actors of unconfirmed parcels, each with the server that holds the parcel.
    pub in_parcels: BTreeMap<u64, u32>,
}

impl Census {
    pub fn read(saves: &[PathBuf]) -> Result<Self> {
        let mut census = Self::default();
        for (server, save) in (1..).zip(saves) {
            let context = || format!("cannot audit {}", save.display());
            let text = fs::read_to_string(save).with_context(context)?;
            census.add(server, &text).with_context(context)?;
        }
        Ok(census)
    }

    pub fn add(&mut self, server: u32, text: &str) -> Result<()> {
        let save: Save = serde_json::from_str(text)?;
        for record in save.actors {
            let copies = self.actors.entry(record.id).or_insert_with(|| Vec::with_capacity(1));
            copies.push(Record { server, ..record });
        }
        for record in save.parcels.iter().flat_map(|parcel| &parcel.contents.actors) {
            self.in_parcels.insert(record.id, server);
        }
        Ok(())
    }

    pub fn first_copy(&self, id: u64) -> Option<&Record> {
        self.actors.get(&id)?.first()
    }
}
