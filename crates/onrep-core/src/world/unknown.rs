//! What the last load held that has no place in the world, and that later saves write back.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::World;
use crate::collections::Map;
use crate::ids::ActorId;
use crate::json::Unknown;

/// Keys, and values as canonical JSON.
pub(crate) type Members = BTreeMap<String, String>;

#[derive(Debug, Default)]
pub(crate) struct UnknownData {
    /// Keys of the document itself.
    pub(crate) members: Members,
    /// The lines of actors of unknown types.
    pub(crate) actors: BTreeMap<ActorId, String>,
    pub(crate) parts: Map<ActorId, UnknownParts>,
}

/// Of an actor whose type is known.
#[derive(Debug, Default)]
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

    pub(crate) fn unknown(&self) -> &Arc<UnknownData> {
        &self.unknown
    }

    pub(crate) fn keep_unknown(&mut self, unknown: UnknownData) {
        self.unknown = Arc::new(unknown);
    }
}
