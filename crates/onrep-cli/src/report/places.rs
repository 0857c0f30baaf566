//! Where an actor is in the world, from the JSON of its position field.

use std::collections::BTreeMap;

use onrep_core::Pose;
use serde_json::Value;

/// The fields that are tried, in this order, where none is marked `#[rep(position)]`.
pub(super) const USUAL_NAMES: [&str; 2] = ["position", "pos"];
/// The engine's limit on the actors above one. It also ends a walk round a cycle.
const MAX_DEPTH: usize = 64;

/// The value of a position field.
pub(super) struct Place {
    local: Transform,
    parent: Option<u64>,
    /// Where the server last said that an attached actor is, for a view that lacks the parent.
    last_known: Option<Transform>,
}

/// As a `Pose`, but exact for a game whose positions are `f64`.
#[derive(Clone, Copy)]
struct Transform {
    position: [f64; 3],
    rotation: [f32; 4],
}

impl Place {
    /// Gives `None` for a value that holds no finite position in a known form.
    pub(super) fn parse(json: &str) -> Option<Self> {
        let value: Value = serde_json::from_str(json).ok()?;
        let local = Transform::read(&value)?;
        // A game's own struct may have a `parent` that means something else.
        let Some(report) = value.get("last_known") else {
            return Some(Self { local, parent: None, last_known: None });
        };
        let parent = match &value["parent"] {
            Value::String(large) => large.parse().ok(),
            small => small.as_u64().filter(|id| *id != 0),
        };
        Some(Self { local, parent, last_known: Transform::read(&report["pose"]) })
    }

    pub(super) fn is_attached(&self) -> bool {
        self.parent.is_some()
    }

    /// Its position in the world, through its parents among `places`.
    pub(super) fn resolve(&self, places: &BTreeMap<u64, Self>) -> Option<[f64; 3]> {
        let position = self.in_world(places, MAX_DEPTH)?.position;
        position.iter().all(|part| part.is_finite()).then_some(position)
    }

    fn in_world(&self, places: &BTreeMap<u64, Self>, depth_left: usize) -> Option<Transform> {
        let Some(parent) = self.parent else { return Some(self.local) };
        match places.get(&parent) {
            Some(parent) if depth_left > 0 => {
                Some(parent.in_world(places, depth_left - 1)?.to_world(self.local))
            }
            _ => self.last_known,
        }
    }
}

impl Transform {
    fn read(value: &Value) -> Option<Self> {
        let rotation = serde_json::from_value(value["rotation"].clone());
        Some(Self {
            position: point(value)?,
            rotation: rotation.unwrap_or(Pose::default().rotation),
        })
    }

    fn to_world(self, local: Self) -> Self {
        let turn = Pose { position: [0.0; 3], rotation: self.rotation };
        let offset = local.position.map(|part| part as f32);
        let turned = turn.to_world(Pose { position: offset, rotation: local.rotation });
        let position = std::array::from_fn(|axis| {
            // To the millimetre, since further digits are noise that would fill the page.
            let exact = self.position[axis] + f64::from(turned.position[axis]);
            (exact * 1000.0).round() / 1000.0
        });
        Self { position, rotation: turned.rotation }
    }
}

/// Reads `[x, y]`, `[x, y, z]`, a struct of those names, or a struct that holds one of these.
fn point(value: &Value) -> Option<[f64; 3]> {
    let (x, y, z) = match value {
        Value::Array(parts) if matches!(parts.len(), 2 | 3) => (&parts[0], &parts[1], parts.get(2)),
        Value::Object(fields) => match USUAL_NAMES.iter().find_map(|name| fields.get(*name)) {
            Some(inner) => return point(inner),
            None => (fields.get("x")?, fields.get("y")?, fields.get("z")),
        },
        _ => return None,
    };
    Some([x.as_f64()?, y.as_f64()?, z.map_or(Some(0.0), Value::as_f64)?])
}
