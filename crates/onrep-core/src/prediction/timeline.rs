//! One actor's confirmed state, and the unconfirmed inputs that lead from it to the prediction.
//!
//! Inputs are numbered without gaps, so the oldest unconfirmed one is always `confirmed + 1`.

use std::collections::VecDeque;

use super::proxy::{Proxy, differ_in};
use crate::row::Rows;
use crate::schema::{ActorLayout, Leaf};
use crate::wire::bits::BitWriter;

/// An input that the server has not confirmed.
#[derive(Debug)]
pub(super) struct Input {
    /// As the server will read it, so with its quantised floats rounded.
    pub(super) row: Rows,
    pub(super) encoded: BitWriter,
}

#[derive(Debug)]
pub(super) struct Timeline {
    /// The number of the last input that the server is known to have run.
    confirmed: u16,
    /// The server's state after that input.
    confirmed_state: Rows,
    unconfirmed: VecDeque<Input>,
    /// The confirmed state with every unconfirmed input run on it.
    predicted_state: Rows,
    /// For each leaf, whether a step has ever changed it. Only those leaves are predicted; the
    /// others are left to behave as on any replica.
    written: Vec<bool>,
}

impl Timeline {
    pub(super) fn new(layout: &ActorLayout, confirmed: u16, state: Rows) -> Self {
        Self {
            confirmed,
            confirmed_state: state.clone(),
            unconfirmed: VecDeque::new(),
            predicted_state: state,
            written: vec![false; layout.leaves.len()],
        }
    }

    pub(super) fn confirmed(&self) -> u16 {
        self.confirmed
    }

    pub(super) fn confirmed_state(&self) -> &Rows {
        &self.confirmed_state
    }

    pub(super) fn predicted_state(&self) -> &Rows {
        &self.predicted_state
    }

    /// Oldest first.
    pub(super) fn unconfirmed(&self) -> &VecDeque<Input> {
        &self.unconfirmed
    }

    /// The number of the unconfirmed input at this position.
    pub(super) fn number_at(&self, position: usize) -> u16 {
        self.confirmed.wrapping_add(1).wrapping_add(position as u16)
    }

    /// The leaves that a step has ever changed.
    pub(super) fn written_leaves<'a>(
        &'a self,
        layout: &'a ActorLayout,
    ) -> impl Iterator<Item = &'a Leaf> + Clone {
        let leaves = layout.leaves.iter().zip(&self.written);
        leaves.filter_map(|(leaf, written)| written.then_some(leaf))
    }

    /// Runs a new input on the prediction.
    pub(super) fn push(&mut self, proxy: &mut Proxy<'_>, input: Input) {
        self.predicted_state = step(proxy, &self.predicted_state, &input, &mut self.written);
        self.unconfirmed.push_back(input);
    }

    /// Drops the inputs that are unconfirmed, since they will not be sent again.
    pub(super) fn drop_unconfirmed(&mut self) {
        self.unconfirmed.clear();
    }

    /// Takes the server's `state` after the input `confirmed`, and replays the later inputs on it.
    /// Gives the prediction that this replaces.
    pub(super) fn confirm(&mut self, proxy: &mut Proxy<'_>, confirmed: u16, state: Rows) -> Rows {
        let newly_confirmed = usize::from(confirmed.wrapping_sub(self.confirmed));
        self.unconfirmed.drain(..newly_confirmed.min(self.unconfirmed.len()));
        self.confirmed = confirmed;
        self.confirmed_state = state;

        let mut replayed = self.confirmed_state.clone();
        for input in &self.unconfirmed {
            replayed = step(proxy, &replayed, input, &mut self.written);
        }
        std::mem::replace(&mut self.predicted_state, replayed)
    }
}

/// The state after one input. The leaves that it changes are marked in `written`.
fn step(proxy: &mut Proxy<'_>, before: &Rows, input: &Input, written: &mut [bool]) -> Rows {
    let mut after = before.clone();
    proxy.step(&mut after, &input.row);
    for (leaf, written) in proxy.layout.leaves.iter().zip(written) {
        *written = *written || differ_in(leaf, [before, &after]);
    }
    after
}
