//! Making, copying and comparing predicted states, at no cost for an unchanged `Tracked` field.
//!
//! A state is a row of exact floats, with versions of its own: the received row's stand for rounded
//! values. Each state has its own copy of every list, but states are written over and never made
//! afresh, so a list whose field has the same version is already there. A field with an
//! interpolated leaf has no version in a state, since drawing writes such leaves alone.

use crate::row::version::next_version;
use crate::row::{Row, Rows};
use crate::schema::{ActorLayout, Leaf, LeafKind, Schema, TrackedField};

/// The exact state that a replica's received row stands for.
#[derive(Debug)]
pub(super) struct ExactState {
    state: Rows,
    /// The bytes and the lists of residuals of the row that it was last made from.
    source: Rows,
    /// Scratch: for each leaf, whether it is in a `Tracked` field that has not changed.
    is_current: Vec<bool>,
}

impl ExactState {
    pub(super) fn new(schema: &Schema, layout: &ActorLayout, received: Row<'_>) -> Self {
        let state = Rows::single(layout.size());
        let is_current = vec![false; layout.leaves.len()];
        let mut exact = Self { source: state.clone(), state, is_current };
        exact.follow(schema, layout, received);
        exact
    }

    pub(super) fn get(&self) -> &Rows {
        &self.state
    }

    pub(super) fn into_rows(self) -> Rows {
        self.state
    }

    /// Takes a newer received row.
    pub(super) fn follow(&mut self, schema: &Schema, layout: &ActorLayout, received: Row<'_>) {
        for field in layout.tracked.iter().filter(|field| !field.has_interpolated).rev() {
            // The outermost field comes last, and so decides.
            let is_current = self.is_unchanged(layout, field, received);
            self.is_current[field.leaves.clone()].fill(is_current);
            if !is_current {
                field.set_version(&mut self.state.all_mut(), next_version());
            }
        }

        let state = &mut self.state.all_mut();
        for (leaf, is_current) in layout.leaves.iter().zip(&self.is_current) {
            if is_residual_list(layout, leaf) {
                leaf.copy(received, &mut self.source.all_mut());
            } else if !is_current {
                leaf.copy(received, state);
            }
        }
        for residual in &layout.residuals {
            if !self.is_current[residual.value.leaves.start] {
                residual.restore(schema, received, state);
            }
        }
        self.source.bytes.copy_from_slice(received.bytes);
    }

    /// A float can change by less than its precision, which changes only its residual.
    fn is_unchanged(&self, layout: &ActorLayout, field: &TrackedField, received: Row<'_>) -> bool {
        let source = self.source.all();
        let residuals = layout.residuals.iter();
        let mut inside = residuals.filter(|it| field.leaves.contains(&it.value.leaves.start));
        field.is_same_in(source, received)
            && inside.all(|it| it.residual.of(source) == it.residual.of(received))
    }
}

/// These stay empty in a state.
fn is_residual_list(layout: &ActorLayout, leaf: &Leaf) -> bool {
    matches!(leaf.kind, LeafKind::List(at, _) if at >= layout.own.lists)
}

/// Whether versions show that a leaf is the same in two states.
fn is_known_same(layout: &ActorLayout, leaf: &Leaf, [one, other]: [&Rows; 2]) -> bool {
    layout.tracked_around(leaf).is_some_and(|field| field.is_same_in(one.all(), other.all()))
}

pub(super) fn differ_in(layout: &ActorLayout, leaf: &Leaf, states: [&Rows; 2]) -> bool {
    let [one, other] = states;
    !is_known_same(layout, leaf, states) && leaf.of(one.all()) != leaf.of(other.all())
}

/// Writes a state over another of the same actor, or over no rows.
pub(super) fn copy_state(layout: &ActorLayout, from: &Rows, to: &mut Rows) {
    to.resize(1, layout.size());
    if layout.own.lists > 0 {
        for leaf in &layout.leaves {
            if let LeafKind::List(at, _) = leaf.kind
                && !is_known_same(layout, leaf, [from, to])
            {
                to.lists[at].clone_from(&from.lists[at]);
            }
        }
    }
    to.bytes.copy_from_slice(&from.bytes);
}

/// Takes from a state that has just been stored the versions that it may not have.
pub(super) fn drop_drawn_versions(layout: &ActorLayout, state: &mut Rows) {
    for field in layout.tracked.iter().filter(|field| field.has_interpolated) {
        field.set_version(&mut state.all_mut(), 0);
    }
}
