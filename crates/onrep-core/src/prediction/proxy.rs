//! The game's struct for one predicted replica, and what prediction does with it.
//!
//! Predicted states are rows of [exact](Mode::EXACT) floats, kept apart from the struct. So the game
//! may write to the struct, and a correction may be drawn in it, without changing what is predicted.

use crate::ids::ActorIndex;
use crate::row::{Changes, Mode, Row, Rows};
use crate::schema::{ActorLayout, Leaf};
use crate::world::World;

/// A replica of a predicted type.
pub(super) struct Proxy<'a> {
    pub(super) world: &'a mut World,
    pub(super) index: ActorIndex,
    pub(super) layout: &'a ActorLayout,
    /// Scratch.
    pub(super) changes: &'a mut Changes,
}

impl Proxy<'_> {
    /// The exact state that a received row stands for.
    pub(super) fn exact_state(&self, received: Row<'_>) -> Rows {
        let mut state = Rows::single(self.layout.size());
        state.all_mut().copy_from(received);
        for residual in &self.layout.residuals {
            residual.restore(self.world.schema(), received, &mut state.all_mut());
        }
        state
    }

    /// Whether two states differ in any of these leaves even once they are quantised.
    pub(super) fn differ_as_sent<'l>(
        &self,
        states: [&Rows; 2],
        mut leaves: impl Iterator<Item = &'l Leaf> + Clone,
    ) -> bool {
        if !leaves.clone().any(|leaf| differ_in(leaf, states)) {
            return false;
        }
        let rounded = states.map(|state| {
            let mut state = state.clone();
            for residual in &self.layout.residuals {
                residual.round(self.world.schema(), &mut state.all_mut());
            }
            state
        });
        leaves.any(|leaf| differ_in(leaf, rounded.each_ref()))
    }

    /// Whether the server has marked a jump between two states.
    pub(super) fn teleported(&self, from: &Rows, to: &Rows) -> bool {
        // The lowest bit says whether the actor moves, and the others count its teleports.
        let motion = self.layout.motion;
        motion.is_some_and(|cell| cell.get(from.all()) >> 1 != cell.get(to.all()) >> 1)
    }

    /// Moves `state` on by one input.
    pub(super) fn step(&mut self, state: &mut Rows, input: &Rows) {
        let type_index = self.world.entry(self.index).type_index;
        if let Some(code) = &self.world.protocol().code(type_index).input {
            (code.advance)(self.world, self.index, state.all_mut(), input.all());
        }
    }

    /// Writes these leaves of `state` to the struct.
    pub(super) fn assign<'l>(&mut self, state: &Rows, leaves: impl Iterator<Item = &'l Leaf>) {
        self.changes.mark(state.all(), leaves.map(Leaf::span));
        self.world.assign(self.index, self.changes.update(state.all()), Mode::EXACT);
    }

    /// Sets the struct's interpolated fields to `t` of the way from one state to another.
    pub(super) fn draw_between(&mut self, from: &Rows, to: &Rows, t: f32) {
        self.world.blend_in(Mode::EXACT, self.index, from.all(), to.all(), t);
    }

    /// Sets the struct's interpolated fields to those of `state`.
    pub(super) fn draw(&mut self, state: &Rows) {
        self.draw_between(state, state, 0.0);
    }

    /// Copies the struct's interpolated fields into `state`.
    pub(super) fn read_drawn(&self, state: &mut Rows) {
        let mut whole = Rows::single(self.layout.size());
        self.world.store(self.index, whole.all_mut(), Mode::EXACT);
        for leaf in interpolated_leaves(self.layout) {
            leaf.copy(whole.all(), &mut state.all_mut());
        }
    }
}

pub(super) fn interpolated_leaves(layout: &ActorLayout) -> impl Iterator<Item = &Leaf> + Clone {
    layout.leaves.iter().filter(|leaf| leaf.interpolated)
}

pub(super) fn differ_in(leaf: &Leaf, [one, other]: [&Rows; 2]) -> bool {
    leaf.of(one.all()) != leaf.of(other.all())
}
