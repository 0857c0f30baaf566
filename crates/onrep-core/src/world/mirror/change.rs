//! What the game is told has changed.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::ids::AnyRef;
use crate::world::ActorType;

/// What has happened to one actor since the last [`World::drain_changes`](crate::World::drain_changes).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Change {
    /// It is new here: spawned, placed, loaded, or come into sight. Placing over an actor that was
    /// already here removes that and adds this.
    Added(AnyRef),
    /// Some of its `#[rep]` fields have other values, or on a client its role has changed.
    #[non_exhaustive]
    Changed {
        /// Which.
        actor: AnyRef,
        /// Empty if only the role has changed.
        fields: Fields,
    },
    /// Smoothing has changed its interpolated fields, or its [pose](crate::World::pose) has changed
    /// along with a parent's.
    Moved(AnyRef),
    /// It is no longer here.
    #[non_exhaustive]
    Removed {
        /// Its reference.
        actor: AnyRef,
        /// The type that it had.
        actor_type: ActorType,
    },
}

/// Some of an actor's fields, each by its path, as `movement.position`. A collection, option or enum is
/// one field.
#[derive(Clone)]
pub struct Fields {
    /// Of all the type's fields.
    pub(super) paths: Arc<[String]>,
    pub(super) positions: SmallVec<[u32; 4]>,
}

impl Fields {
    /// The paths, in the order of the struct.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.positions.iter().map(|position| self.paths[*position as usize].as_str())
    }

    /// Whether it has this field, or any field of the component with this path.
    pub fn contains(&self, path: &str) -> bool {
        let mut rests = self.iter().filter_map(|field| field.strip_prefix(path));
        rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }
}

impl fmt::Debug for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
