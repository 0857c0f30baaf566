//! What Agones says of this server. Anything missing or unknown in that is passed over.

use std::collections::BTreeMap;

use serde_json::Value;

/// This server's GameServer resource, as Agones last described it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GameServer {
    /// Its name, which is also its pod's.
    pub name: String,
    /// Where players reach its node. It is empty until Agones has found that out.
    pub address: String,
    /// The first port that the Fleet lists, as players reach it.
    pub port: Option<u16>,
    /// Its labels, with those that an allocation added.
    pub labels: BTreeMap<String, String>,
    /// Its annotations, with those that an allocation added.
    pub annotations: BTreeMap<String, String>,
    pub(super) state: String,
}

impl GameServer {
    /// Whether a matchmaker has taken it.
    pub fn is_allocated(&self) -> bool {
        self.state == "Allocated"
    }

    /// Whether it has never been Ready.
    pub(super) fn is_starting(&self) -> bool {
        matches!(self.state.as_str(), "PortAllocation" | "Creating" | "Starting" | "Scheduled")
    }

    /// What differs from one allocation to the next, or `None` if it is not allocated.
    pub(super) fn allocation(&self) -> Option<Option<&String>> {
        self.is_allocated().then(|| self.annotations.get("agones.dev/last-allocated"))
    }

    pub(super) fn from_json(json: &Value) -> Option<Self> {
        let meta = &json["object_meta"];
        let status = &json["status"];
        Some(Self {
            name: meta["name"].as_str()?.to_owned(),
            address: status["address"].as_str().unwrap_or_default().to_owned(),
            port: status["ports"][0]["port"].as_u64().and_then(|port| port.try_into().ok()),
            labels: strings(&meta["labels"]),
            annotations: strings(&meta["annotations"]),
            state: status["state"].as_str().unwrap_or_default().to_owned(),
        })
    }
}

fn strings(object: &Value) -> BTreeMap<String, String> {
    let entries = object.as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
}
