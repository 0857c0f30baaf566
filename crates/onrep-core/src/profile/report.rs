//! A profile as the game reads it. Each bit that was sent is in exactly one cost.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::Stats;
use super::timeline::Interval;
use crate::ids::ClientId;

/// What a server's bytes were spent on, from [`Server::profile`](crate::Server::profile).
/// It prints as a table.
#[derive(Clone, Debug)]
pub struct Profile {
    /// The protocol's name.
    pub(super) name: String,
    pub(super) duration: Duration,
    pub(super) sent: Vec<Cost>,
    pub(super) received: Vec<Cost>,
    pub(super) connections: Vec<(ClientId, Stats)>,
    /// The names of the actor types.
    pub(super) types: Vec<String>,
    pub(super) timeline: Vec<Interval>,
}

/// The bits spent on one thing, summed over all clients.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// What sort of thing it is.
    pub kind: CostKind,
    /// The actor type, unless this is overhead.
    pub actor: Option<String>,
    /// The property's path, as `movement.position`; or the name of the call or overhead.
    pub name: String,
    /// The bits, repeats included.
    pub bits: u64,
    /// How many times it travelled.
    pub count: u64,
}

/// What a [`Cost`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CostKind {
    /// A field's values, at spawn and as it changes.
    Property,
    /// The ids that introduce actors to a client.
    Spawn,
    /// A call with its arguments.
    Call,
    /// What belongs to no actor type.
    Overhead,
}

impl CostKind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Property => "property",
            Self::Spawn => "spawn",
            Self::Call => "call",
            Self::Overhead => "overhead",
        }
    }
}

impl Cost {
    /// As `Player.health`, `Player::loot` or `Player (actor ids)`.
    pub(super) fn label(&self) -> String {
        let name = &self.name;
        let Some(actor) = &self.actor else { return name.clone() };
        match self.kind {
            CostKind::Property => format!("{actor}.{name}"),
            CostKind::Call => format!("{actor}::{name}"),
            CostKind::Spawn | CostKind::Overhead => format!("{actor} ({name})"),
        }
    }

    fn to_value(&self) -> Value {
        json!({
            "kind": self.kind.name(),
            "actor": self.actor,
            "name": self.name,
            "bits": self.bits,
            "count": self.count,
        })
    }
}

pub(super) fn total_bits(costs: &[Cost]) -> u64 {
    costs.iter().map(|cost| cost.bits).sum()
}

impl Profile {
    /// How long it covers, on the server's clock.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// All that the server handed its connections.
    pub fn bytes_sent(&self) -> u64 {
        total_bits(&self.sent) / 8
    }

    pub(super) fn bytes_received(&self) -> u64 {
        total_bits(&self.received) / 8
    }

    /// What the server sent, largest first. The bits add up to [`bytes_sent`](Self::bytes_sent).
    pub fn sent(&self) -> &[Cost] {
        &self.sent
    }

    /// What clients sent after logging in, largest first.
    pub fn received(&self) -> &[Cost] {
        &self.received
    }

    /// The bits sent for each actor type, its calls included, largest first. `None` is overhead.
    pub fn by_actor(&self) -> Vec<(Option<&str>, u64)> {
        let mut types = BTreeMap::new();
        for cost in &self.sent {
            *types.entry(cost.actor.as_deref()).or_default() += cost.bits;
        }
        let mut types: Vec<(_, u64)> = types.into_iter().collect();
        types.sort_by_key(|(_, bits)| std::cmp::Reverse(*bits));
        types
    }

    /// Each client's statistics, in order of id. For one that has left, as they were then.
    pub fn connections(&self) -> &[(ClientId, Stats)] {
        &self.connections
    }

    /// All of it as one JSON object, with the bits sent over time too.
    pub fn to_json(&self) -> String {
        let actors = self
            .by_actor()
            .into_iter()
            .map(|(actor, bits)| json!({ "actor": actor, "bits": bits }));
        let connections = self.connections.iter().map(|(client, stats)| {
            let mut value = stats.to_value();
            value["client"] = client.get().into();
            value
        });
        let timeline = self.timeline.iter().map(|Interval { start, end, bits }| {
            let actors =
                self.types.iter().zip(bits).map(|(name, bits)| (name.clone(), json!(bits)));
            json!({
                "start": start.as_secs_f64(),
                "end": end.as_secs_f64(),
                "actor_bits": Value::Object(actors.collect()),
                "overhead_bits": bits.last(),
            })
        });
        json!({
            "protocol": self.name,
            "seconds": self.duration.as_secs_f64(),
            "bytes_sent": self.bytes_sent(),
            "bytes_received": self.bytes_received(),
            "actors": Value::from_iter(actors),
            "sent": Value::from_iter(self.sent.iter().map(Cost::to_value)),
            "received": Value::from_iter(self.received.iter().map(Cost::to_value)),
            "connections": Value::from_iter(connections),
            "timeline": Value::from_iter(timeline),
        })
        .to_string()
    }
}
