//! What the last load held that has no place in the world, and that later saves write back.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::collections::{Map, Set};
use crate::ids::ActorId;
use crate::json::Unknown;
use crate::world::World;

/// Keys, and values as canonical JSON.
pub(super) type Members = BTreeMap<String, String>;

#[derive(Debug, Default)]
pub(crate) struct Kept {
    /// Shared with snapshots, and never changed.
    pub(super) unknown: Arc<UnknownData>,
    /// The keys of loaded level actors that the game has yet to place.
    pub(crate) unplaced: Map<ActorId, String>,
    /// Destroyed level actors that the game may yet place.
    pub(crate) unplaced_removed: Set<ActorId>,
}

#[derive(Debug, Default)]
pub(super) struct UnknownData {
    /// Keys of the document itself.
    pub(super) members: Members,
    /// The lines of actors of unknown types.
    pub(super) actors: BTreeMap<ActorId, String>,
    pub(super) parts: Map<ActorId, UnknownParts>,
}

/// Of an actor whose type is known.
#[derive(Debug, Default)]
pub(super) struct UnknownParts {
    pub(super) members: Members,
    pub(super) fields: Option<Box<Unknown>>,
    /// An owner of an unknown type, which is written back while the actor has no other.
    pub(super) owner: Option<ActorId>,
}

impl World {
    /// Forgets the unknown fields and types of the last load, so that later saves leave them out.
    pub fn discard_unknown(&mut self) {
        self.kept.unknown = Arc::default();
    }
}
