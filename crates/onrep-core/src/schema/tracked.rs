//! Where an actor type's `Tracked` fields are, and so which parts of a row a version stands for.

use std::ops::Range;

use super::{ActorLayout, Kind, Leaf, LeafKind, Node};
use crate::row::version::VERSION;
use crate::row::{Row, RowMut, Size};

/// A `Tracked` field that is sent, and that is not inside an enum or a list.
#[derive(Clone, Debug)]
pub(crate) struct TrackedField {
    /// The offset of its version, and the offset and size of what follows that.
    pub(crate) version_at: usize,
    pub(crate) at: Size,
    pub(crate) size: Size,
    pub(crate) leaves: Range<usize>,
    /// Drawing writes interpolated leaves without giving the field a new version.
    pub(crate) has_interpolated: bool,
    pub(crate) has_interpolated_list: bool,
}

impl TrackedField {
    #[inline]
    pub(crate) fn version(&self, row: Row<'_>) -> u64 {
        row.get(self.version_at, VERSION.bytes)
    }

    #[inline]
    pub(crate) fn set_version(&self, row: &mut RowMut<'_>, version: u64) {
        row.set(self.version_at, VERSION.bytes, version);
    }

    /// Whether its versions show that two rows hold the same value of it.
    #[inline]
    pub(crate) fn is_same_in(&self, one: Row<'_>, other: Row<'_>) -> bool {
        self.version(one) != 0 && self.version(one) == self.version(other)
    }
}

impl ActorLayout {
    /// The outermost `Tracked` field around a leaf, of those with nothing interpolated in them.
    #[inline]
    pub(crate) fn tracked_around(&self, leaf: &Leaf) -> Option<&TrackedField> {
        leaf.tracked.map(|position| &self.tracked[usize::from(position)])
    }

    /// Lists the `Tracked` fields in a node, outermost first. The leaves have to be in place.
    pub(super) fn find_tracked(&mut self, node: &Node) {
        // A `Tracked` directly inside another shares its node.
        for layer in (0..node.versions).rev() {
            self.add_tracked(node, VERSION.times(layer));
        }
        if let Kind::Struct { fields, .. } = &node.kind {
            for field in fields.iter().filter(|field| field.is_sent()) {
                self.find_tracked(&field.node);
            }
        }
    }

    /// `inner_versions` lie between the field's own version and the node.
    fn add_tracked(&mut self, node: &Node, inner_versions: Size) {
        let leaves = &mut self.leaves[node.leaves.clone()];
        let is_list = |leaf: &Leaf| matches!(leaf.kind, LeafKind::List(..));
        let has_interpolated = leaves.iter().any(|leaf| leaf.interpolated);
        let has_interpolated_list = leaves.iter().any(|leaf| leaf.interpolated && is_list(leaf));
        if !has_interpolated {
            let position = u16::try_from(self.tracked.len()).ok();
            for leaf in leaves {
                leaf.tracked = leaf.tracked.or(position);
            }
        }
        let at = Size { bytes: node.at.bytes - inner_versions.bytes, ..node.at };
        self.tracked.push(TrackedField {
            version_at: at.bytes - VERSION.bytes,
            at,
            size: inner_versions.plus(node.size),
            leaves: node.leaves.clone(),
            has_interpolated,
            has_interpolated_list,
        });
    }
}
