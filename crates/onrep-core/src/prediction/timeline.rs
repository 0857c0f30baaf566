//! One actor's confirmed state, and the unconfirmed inputs that lead from it to the prediction.
//!
//! Inputs are numbered without gaps, so the oldest unconfirmed one is always `confirmed + 1`.

use std::collections::VecDeque;
use std::ops::Range;

use super::inputs::Input;
use super::proxy::Proxy;
use super::state::{ExactState, copy_state, differ_in};
use crate::ids::ActorIndex;
use crate::row::{Row, Rows};
use crate::schema::{ActorLayout, Leaf};
use crate::world::{Erased, InputInfo, SpawnKey};

#[derive(Debug)]
pub(super) struct Timeline {
    pub(super) possession: u16,
    /// The number of the last input that the server is known to have run.
    confirmed: u16,
    /// The server's state after that input.
    confirmed_state: ExactState,
    unconfirmed: VecDeque<Input>,
    /// The confirmed state with every unconfirmed input run on it.
    predicted_state: Rows,
    /// The prediction that the last confirmation replaced.
    previous_state: Rows,
    /// For each leaf, whether a step has ever changed it. Only those leaves are predicted; the
    /// others are left to behave as on any replica.
    written: Vec<bool>,
    /// The actor that steps run on.
    copy: Option<Erased>,
    /// Scratch: the state before a step.
    before_step: Rows,
}

impl Timeline {
    pub(super) fn new(
        layout: &ActorLayout,
        possession: u16,
        confirmed: u16,
        state: ExactState,
    ) -> Self {
        Self {
            possession,
            confirmed,
            predicted_state: state.get().clone(),
            previous_state: Rows::default(),
            confirmed_state: state,
            unconfirmed: VecDeque::new(),
            copy: None,
            before_step: Rows::default(),
            written: vec![false; layout.leaves.len()],
        }
    }

    pub(super) fn confirmed(&self) -> u16 {
        self.confirmed
    }

    pub(super) fn confirmed_state(&self) -> &Rows {
        self.confirmed_state.get()
    }

    pub(super) fn previous_state(&self) -> &Rows {
        &self.previous_state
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

    /// Whether the input with this number has been given, and still waits.
    pub(super) fn is_unconfirmed(&self, number: u16) -> bool {
        usize::from(number.wrapping_sub(self.number_at(0))) < self.unconfirmed.len()
    }

    /// What a step is told of the unconfirmed input at this position.
    pub(super) fn info_at(&self, position: usize) -> InputInfo {
        let times = self.unconfirmed[position].timed.times;
        InputInfo {
            possession: self.possession,
            number: self.number_at(position),
            time: times.step,
            step_view: times.step_view,
            view: times.view(),
        }
    }

    /// The leaves that a step has ever changed.
    pub(super) fn written_leaves<'a>(
        &'a self,
        layout: &'a ActorLayout,
    ) -> impl Iterator<Item = &'a Leaf> + Clone {
        self.written_leaves_in(layout, 0..layout.leaves.len())
    }

    /// The same among the leaves at these positions.
    pub(super) fn written_leaves_in<'a>(
        &'a self,
        layout: &'a ActorLayout,
        positions: Range<usize>,
    ) -> impl Iterator<Item = &'a Leaf> + Clone {
        let leaves = layout.leaves[positions.clone()].iter().zip(&self.written[positions]);
        leaves.filter_map(|(leaf, written)| written.then_some(leaf))
    }

    /// The leaves that are shown as predicted: the written ones, and the rest of any `Tracked`
    /// field that has one.
    pub(super) fn shown_leaves<'a>(
        &'a self,
        layout: &'a ActorLayout,
    ) -> impl Iterator<Item = &'a Leaf> {
        let is_shown = |leaf: &Leaf, is_written: bool| match layout.tracked_around(leaf) {
            Some(field) => self.written[field.leaves.clone()].contains(&true),
            None => is_written,
        };
        let leaves = layout.leaves.iter().zip(&self.written);
        leaves.filter_map(move |(leaf, written)| is_shown(leaf, *written).then_some(leaf))
    }

    /// Runs a new input on the prediction.
    pub(super) fn push(&mut self, proxy: &mut Proxy<'_>, input: Input) {
        self.unconfirmed.push_back(input);
        self.step(proxy, self.unconfirmed.len() - 1);
    }

    /// Gives a correction's ghost the newest input.
    pub(super) fn step_ghost(&mut self, proxy: &mut Proxy<'_>, ghost: &mut Rows) {
        let Some(position) = self.unconfirmed.len().checked_sub(1) else { return };
        let input = (self.unconfirmed[position].timed.row.all(), self.info_at(position));
        proxy.step(&mut self.copy, ghost, input);
    }

    /// Makes the spawns of the input that has just been [pushed](Self::push).
    pub(super) fn predict_spawns(&self, proxy: &mut Proxy<'_>) -> Vec<(SpawnKey, ActorIndex)> {
        let code = proxy.world.protocol().code(proxy.world.entry(proxy.index).type_index);
        let (Some(code), Some(copy), Some(newest)) =
            (&code.input, &self.copy, self.unconfirmed.back())
        else {
            return Vec::new();
        };
        let input = (newest.timed.row.all(), self.info_at(self.unconfirmed.len() - 1));
        (code.spawn)(proxy.world, proxy.index, copy, input)
    }

    /// Drops the inputs that are unconfirmed, since they will not be sent again.
    pub(super) fn drop_unconfirmed(&mut self) {
        self.unconfirmed.clear();
    }

    /// Takes the server's row after the input `confirmed`, and replays the later inputs on it.
    pub(super) fn confirm(&mut self, proxy: &mut Proxy<'_>, confirmed: u16, received: Row<'_>) {
        let newly_confirmed = usize::from(confirmed.wrapping_sub(self.confirmed));
        self.unconfirmed.drain(..newly_confirmed.min(self.unconfirmed.len()));
        self.confirmed = confirmed;
        self.confirmed_state.follow(proxy.world.schema(), proxy.layout, received);

        std::mem::swap(&mut self.previous_state, &mut self.predicted_state);
        copy_state(proxy.layout, self.confirmed_state.get(), &mut self.predicted_state);
        for position in 0..self.unconfirmed.len() {
            self.step(proxy, position);
        }
    }

    /// Runs one unconfirmed input on the prediction, and notes the leaves that it changes.
    fn step(&mut self, proxy: &mut Proxy<'_>, position: usize) {
        let layout = proxy.layout;
        if proxy.is_driven() {
            return;
        }
        copy_state(layout, &self.predicted_state, &mut self.before_step);
        let input = (self.unconfirmed[position].timed.row.all(), self.info_at(position));
        proxy.step(&mut self.copy, &mut self.predicted_state, input);
        let states = [&self.before_step, &self.predicted_state];
        for (leaf, written) in layout.leaves.iter().zip(&mut self.written) {
            *written = *written || differ_in(layout, leaf, states);
        }
    }
}
