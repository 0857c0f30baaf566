//! The game's struct for one predicted replica, and what prediction does with it.
//!
//! Predicted states are rows of [exact](Mode::EXACT) floats, kept apart from the struct. So the game
//! may write to the struct, and a correction may be drawn in it, without changing what is predicted.

use super::state::{ExactState, differ_in, drop_drawn_versions};
use crate::ids::ActorIndex;
use crate::row::{Changes, Mode, Row, Rows};
use crate::schema::{ActorLayout, Leaf};
use crate::world::{Erased, InputInfo, World};

/// A replica of a predicted type.
pub(super) struct Proxy<'a> {
    pub(super) world: &'a mut World,
    pub(super) index: ActorIndex,
    pub(super) layout: &'a ActorLayout,
    /// Scratch.
    pub(super) changes: &'a mut Changes,
}

impl Proxy<'_> {
    /// Whether the game does the predicting.
    pub(super) fn is_driven(&self) -> bool {
        self.world.type_of(self.index).input.as_ref().is_some_and(|input| input.is_pulled)
    }

    /// The exact state that a received row stands for.
    pub(super) fn exact_state(&self, received: Row<'_>) -> ExactState {
        ExactState::new(self.world.schema(), self.layout, received)
    }

    /// Whether two states differ in any of these leaves even once they are quantised.
    pub(super) fn differ_as_sent<'l>(
        &self,
        states: [&Rows; 2],
        leaves: impl Iterator<Item = &'l Leaf>,
    ) -> bool {
        let differing: Vec<_> =
            leaves.filter(|leaf| differ_in(self.layout, leaf, states)).collect();
        if differing.is_empty() {
            return false;
        }
        let [one, other] = states.map(|state| {
            // The other lists are not needed, and may be large.
            let mut rounded = Rows::single(self.layout.size());
            rounded.bytes.copy_from_slice(&state.bytes);
            for leaf in &differing {
                leaf.copy(state.all(), &mut rounded.all_mut());
            }
            for residual in &self.layout.residuals {
                residual.round(self.world.schema(), &mut rounded.all_mut());
            }
            rounded
        });
        differing.iter().any(|leaf| leaf.of(one.all()) != leaf.of(other.all()))
    }

    /// Whether the server has marked a jump between two states.
    pub(super) fn teleported(&self, from: &Rows, to: Row<'_>) -> bool {
        // The lowest bit says whether the actor moves, and the others count its teleports.
        let motion = self.layout.motion;
        motion.is_some_and(|cell| cell.get(from.all()) >> 1 != cell.get(to) >> 1)
    }

    /// Moves `state` on by one input. `copy` is the actor that steps run on.
    pub(super) fn step(
        &mut self,
        copy: &mut Option<Erased>,
        state: &mut Rows,
        input: (Row<'_>, InputInfo),
    ) {
        let type_index = self.world.entry(self.index).type_index;
        if let Some(code) = &self.world.protocol().code(type_index).input {
            (code.advance)(self.world, self.index, copy, state.all_mut(), input);
            drop_drawn_versions(self.layout, state);
        }
    }

    /// Writes these leaves of `state` to the struct. They have to include all of a `Tracked` field
    /// or none of it, since the field takes the state's version.
    pub(super) fn assign<'l>(&mut self, state: &Rows, leaves: impl Iterator<Item = &'l Leaf>) {
        self.changes.mark(state.all(), leaves.map(Leaf::span));
        // To the next update, this is as a write by the game.
        self.world.touch(self.index);
        self.world.assign(self.index, self.changes.update(state.all()), Mode::PREDICTING);
    }

    /// Sets the struct's interpolated fields to `t` of the way from one state to another.
    pub(super) fn draw_between(&mut self, from: &Rows, to: &Rows, t: f32) {
        // There is nothing between places relative to two parents. `World::pose` eases that jump.
        let has_two_parents =
            self.layout.parent.is_some_and(|it| it.get(from.all()) != it.get(to.all()));
        let (from, t) = if has_two_parents { (to, 0.0) } else { (from, t) };
        self.world.blend_in(Mode::EXACT, self.index, from.all(), to.all(), t);
    }

    /// Sets the struct's interpolated fields to those of `state`.
    pub(super) fn draw(&mut self, state: &Rows) {
        self.draw_between(state, state, 0.0);
    }

    /// Copies the struct's interpolated fields into `state`.
    pub(super) fn read_drawn(&self, state: &mut Rows) {
        let mut whole = Rows::single(self.layout.size());
        self.world.store_drawn(self.index, whole.all_mut(), Mode::EXACT);
        for leaf in interpolated_leaves(self.layout) {
            leaf.copy(whole.all(), &mut state.all_mut());
        }
    }
}

pub(super) fn interpolated_leaves(layout: &ActorLayout) -> impl Iterator<Item = &Leaf> + Clone {
    layout.leaves.iter().filter(|leaf| leaf.interpolated)
}
