//! Which leaves of each actor type a replay numbers, and which of those one recording holds.

use super::bytes::Mask;
use crate::ids::ByType;
use crate::schema::{ActorLayout, Condition, Field, Kind, LeafKind, Schema, View};
use crate::versions::is_recorded;

/// Whose eyes a recording has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// The server's, with every field.
    Everything,
    /// One player's, on the server, which adds the fields that are for replays.
    Player,
    /// A client's, which has only what it is sent.
    Client,
}

/// What the fields around a leaf say of replays.
#[derive(Clone, Copy, Debug, Default)]
struct Marks {
    is_skipped: bool,
    /// It is `owner_only`, and not merely `replay_or_owner`.
    is_owner_only: bool,
}

/// A leaf, at the position that a replay's masks give it.
#[derive(Clone, Copy, Debug)]
pub(super) struct NumberedLeaf {
    /// Its position in the game's layout.
    pub(super) leaf: usize,
    pub(super) kind: LeafKind,
    need: View,
    deny: View,
    marks: Marks,
}

impl NumberedLeaf {
    fn is_held(&self, scope: Scope, view: View) -> bool {
        let waived =
            if self.marks.is_owner_only { View::REPLAY } else { View::REPLAY | View::OWNER };
        let is_seen = match scope {
            Scope::Everything => true,
            Scope::Player => view.meets(self.need - waived, self.deny),
            Scope::Client => view.meets(self.need, self.deny),
        };
        is_seen && !self.marks.is_skipped
    }
}

#[derive(Debug)]
pub(super) struct Leaves {
    pub(super) all: Vec<NumberedLeaf>,
    /// The positions of the lists among those.
    pub(super) lists: Vec<usize>,
}

impl Leaves {
    pub(super) fn of_each_type(schema: &Schema) -> ByType<Self> {
        schema.shared_actors().iter().map(|actor| Self::of(&actor.layout)).collect()
    }

    fn of(layout: &ActorLayout) -> Self {
        let fields = layout.root.children();
        let skips_position = fields.iter().any(|field| field.is_position && field.skips_replay);
        let mut all = Vec::new();
        for field in fields.iter().filter(|field| is_recorded(field)) {
            // This field holds copies of the position.
            let is_skipped = skips_position && field.name == "$switch";
            add(layout, field, Marks { is_skipped, is_owner_only: false }, &mut all);
        }
        let lists =
            (0..all.len()).filter(|at| matches!(all[*at].kind, LeafKind::List(..))).collect();
        Self { all, lists }
    }

    /// Those that a recording holds of an actor, among the leaves for which `has` is true.
    pub(super) fn held(&self, scope: Scope, view: View, has: impl Fn(usize) -> bool) -> Mask {
        let is_held = |leaf: &NumberedLeaf| leaf.is_held(scope, view) && has(leaf.leaf);
        (0..self.all.len()).filter(|position| is_held(&self.all[*position])).collect()
    }
}

fn add(layout: &ActorLayout, field: &Field, mut marks: Marks, all: &mut Vec<NumberedLeaf>) {
    marks.is_skipped |= field.skips_replay;
    marks.is_owner_only |= field.condition == Condition::OwnerOnly;
    if !matches!(field.node.kind, Kind::Struct { .. }) {
        let leaf = field.node.leaves.start;
        all.push(NumberedLeaf {
            leaf,
            kind: layout.leaves[leaf].kind,
            need: field.need,
            deny: field.deny,
            marks,
        });
    }
    for inner in field.node.children().iter().filter(|inner| inner.is_sent()) {
        add(layout, inner, marks, all);
    }
}
