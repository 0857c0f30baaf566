//! A report is one flat JSON object, from which a measure that does not apply is absent.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::table;

/// What one run measured. Bytes are all that the server hands the transport.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Median CPU time of the server's replication work in a tick, without the game's writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tick_ms: Option<f64>,
    /// The 99th percentile of the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tick_p99_ms: Option<f64>,
    /// Median CPU time for one client to decode and apply a tick.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub apply_ms: Option<f64>,
    /// Mean bytes to one client in one tick.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes_per_client_tick: Option<f64>,
    /// Server heap added by the clients, divided by the visible (actor, client) pairs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap_bytes_per_pair: Option<f64>,
    /// Bytes of a tick that changes one item, over those of an idle tick.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_bytes: Option<f64>,
    /// The same for pushing one item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub push_bytes: Option<f64>,
    /// The same for removing the first item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remove_bytes: Option<f64>,
    /// Whether the clients ended with the server's state.
    pub verified: bool,
    /// Any further keys.
    #[serde(flatten)]
    pub extra: BTreeMap<String, Value>,
}

impl Report {
    /// The extra key for the server's CPU time summed over a whole join, in milliseconds.
    pub const JOIN_MS: &str = "join_ms";
    /// The extra key for the bytes of a whole join.
    pub const JOIN_BYTES: &str = "join_bytes";

    /// Sets an extra key.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.extra.insert(key.to_owned(), value.into());
    }

    /// The number under a JSON key, fixed or extra.
    pub fn number(&self, key: &str) -> Option<f64> {
        match self.measures().into_iter().find(|(name, _)| *name == key) {
            Some((_, value)) => value,
            None => self.extra.get(key)?.as_f64(),
        }
    }

    /// Prints the table, and then one line of JSON if `json` is set.
    pub fn print(&self, json: bool) {
        print!("{self}");
        if json {
            println!("{}", serde_json::json!(self));
        }
    }

    fn measures(&self) -> [(&'static str, Option<f64>); 8] {
        [
            ("tick_ms", self.tick_ms),
            ("tick_p99_ms", self.tick_p99_ms),
            ("apply_ms", self.apply_ms),
            ("bytes_per_client_tick", self.bytes_per_client_tick),
            ("heap_bytes_per_pair", self.heap_bytes_per_pair),
            ("change_bytes", self.change_bytes),
            ("push_bytes", self.push_bytes),
            ("remove_bytes", self.remove_bytes),
        ]
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = vec![vec!["measure".to_owned(), "value".to_owned()]];
        for (key, value) in self.measures() {
            rows.extend(value.map(|value| vec![key.to_owned(), figure(value)]));
        }
        for (key, value) in &self.extra {
            let text = match value {
                Value::String(text) => text.clone(),
                // A series is too long for a cell.
                Value::Array(_) => continue,
                other => other.as_f64().map_or_else(|| other.to_string(), figure),
            };
            rows.push(vec![key.clone(), text]);
        }
        rows.push(vec!["verified".to_owned(), self.verified.to_string()]);
        f.write_str(&table(&rows))
    }
}

/// Writes a measurement with three significant digits, or whole with commas if it has more.
pub fn figure(value: f64) -> String {
    if !value.is_finite() {
        return value.to_string();
    }
    if value.abs() < 100.0 && value.fract() != 0.0 {
        let decimals = (2.0 - value.abs().log10().floor()) as usize;
        return format!("{value:.decimals$}");
    }
    let mut text = format!("{value:.0}");
    let sign = usize::from(text.starts_with('-'));
    for at in (sign + 1..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(at, ',');
    }
    text
}
