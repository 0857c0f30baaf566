//! What the last load held that has no place in the world, and that later saves write back.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::World;
use crate::collections::{Map, Set};
use crate::ids::{ActorId, Level};
use crate::json::Unknown;

/// Keys, and values as canonical JSON.
pub(crate) type Members = BTreeMap<String, String>;

#[derive(Clone, Debug, Default)]
pub(crate) struct UnknownData {
    /// Keys of the document itself.
    pub(crate) members: Members,
    /// The lines of actors of unknown types.
    pub(crate) actors: BTreeMap<ActorId, String>,
    /// Which of those are in each named level.
    pub(crate) in_levels: Map<Level, Vec<ActorId>>,
    pub(crate) parts: Map<ActorId, UnknownParts>,
}

/// Of an actor whose type is known.
#[derive(Clone, Debug, Default)]
pub(crate) struct UnknownParts {
    pub(crate) members: Members,
    pub(crate) fields: Option<Box<Unknown>>,
    /// An owner of an unknown type, which is written back while the actor has no other.
    pub(crate) owner: Option<ActorId>,
}

impl World {
    /// Forgets the unknown fields and types of the last load, so that later saves leave them out.
    pub fn discard_unknown(&mut self) {
        self.unknown = Arc::default();
    }

    /// Forgets what belongs to a level that is being unloaded, whose known actors have these ids.
    pub(super) fn discard_unknown_of(&mut self, level: Level, ids: &Set<ActorId>) {
        let has_parts = || ids.iter().any(|id| self.unknown.parts.contains_key(id));
        if self.unknown.in_levels.contains_key(&level) || has_parts() {
            let UnknownData { actors, in_levels, parts, .. } = Arc::make_mut(&mut self.unknown);
            for id in in_levels.remove(&level).unwrap_or_default() {
                actors.remove(&id);
            }
            for id in ids {
                parts.remove(id);
            }
        }
    }

    /// Sets what an actor from another server has that this build does not know.
    pub(crate) fn set_unknown_parts(&mut self, id: ActorId, parts: Option<UnknownParts>) {
        match parts {
            Some(parts) => _ = Arc::make_mut(&mut self.unknown).parts.insert(id, parts),
            None if self.unknown.parts.contains_key(&id) => {
                Arc::make_mut(&mut self.unknown).parts.remove(&id);
            }
            None => {}
        }
    }

    pub(crate) fn unknown(&self) -> &Arc<UnknownData> {
        &self.unknown
    }

    pub(crate) fn keep_unknown(&mut self, unknown: UnknownData) {
        self.unknown = Arc::new(unknown);
    }
}
