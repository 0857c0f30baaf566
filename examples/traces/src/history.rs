//! Reading an editing history. Every patch of one that is read lies within the text it applies to.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(
    rename_all = "camelCase",
    expecting = "an object with `startContent`, `endContent` and `txns`"
)]
pub struct History {
    #[serde(default)]
    pub start_content: String,
    pub end_content: String,
    pub txns: Vec<Transaction>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `patches`")]
pub struct Transaction {
    pub patches: Vec<Patch>,
}

/// Positions and counts are in code points.
#[derive(Deserialize)]
#[serde(expecting = "[position, deleted count, inserted text]")]
pub struct Patch(pub usize, pub usize, pub String);

pub fn read(path: &Path) -> Result<History> {
    parse(&crate::source::read(path)?).map_err(|error| anyhow!("{}: {error}", path.display()))
}

fn parse(json: &[u8]) -> Result<History> {
    let mut reader = serde_json::Deserializer::from_slice(json);
    let history: History = serde_path_to_error::deserialize(&mut reader)?;
    reader.end()?;
    let mut length = history.start_content.chars().count();
    for (txn, transaction) in history.txns.iter().enumerate() {
        for (patch, Patch(at, deleted, inserted)) in transaction.patches.iter().enumerate() {
            ensure!(
                at.saturating_add(*deleted) <= length,
                "txns[{txn}].patches[{patch}]: position {at} with {deleted} deleted is past the \
                 end of the text, which has {length} characters; count in Unicode code points"
            );
            length = length - deleted + inserted.chars().count();
        }
    }
    Ok(history)
}
