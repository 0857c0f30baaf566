//! The game's struct for one predicted replica, and what prediction does with it.
//!
//! Predicted states are rows, kept apart from the struct. So the game may write to the struct, and
//! a correction may be drawn in it, without changing what is predicted.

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
    /// Moves `state` on by one input.
    pub(super) fn step(&mut self, state: &mut Rows, input: &Rows) {
        let type_index = self.world.entry(self.index).type_index;
        if let Some(code) = &self.world.protocol().code(type_index).input {
            (code.advance)(self.world, self.index, state.all_mut(), input.all());
        }
    }

    /// Writes these leaves of `state` to the struct.
    pub(super) fn assign<'l>(&mut self, state: Row<'_>, leaves: impl Iterator<Item = &'l Leaf>) {
        self.changes.mark(state, leaves.map(Leaf::span));
        self.world.assign(self.index, self.changes.update(state), Mode::WIRE);
    }

    /// Sets the struct's interpolated fields to `t` of the way from one state to another.
    pub(super) fn draw_between(&mut self, from: Row<'_>, to: Row<'_>, t: f32) {
        self.world.blend(self.index, from, to, t);
    }

    /// Sets the struct's interpolated fields to those of `state`.
    pub(super) fn draw(&mut self, state: Row<'_>) {
        self.draw_between(state, state, 0.0);
    }

    /// Copies the struct's interpolated fields into `state`.
    pub(super) fn read_drawn(&self, state: &mut Rows) {
        let mut whole = state.clone();
        self.world.store(self.index, whole.all_mut(), Mode::WIRE);
        for leaf in self.layout.leaves.iter().filter(|leaf| leaf.interpolated) {
            leaf.copy(whole.all(), &mut state.all_mut());
        }
    }
}
