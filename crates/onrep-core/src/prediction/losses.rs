//! Telling the game of the inputs that will never run.
//!
//! When a replica stops being predicted, some of its unconfirmed inputs have run and the rest never
//! will. Only the server's `PossessionEnd` says which, and that may come before or after. An input
//! is reported when both are known, or as unconfirmed if the session ends first.

use std::collections::{BTreeMap, VecDeque};

use crate::calls::{Attempt, RejectReason, Rejection};
use crate::ids::{ActorId, Ref};
use crate::wire::messages::{PossessionEnd, PossessionEndReason};

/// The inputs of one possession that were unconfirmed when the client stopped predicting.
#[derive(Debug)]
pub(super) struct Abandoned {
    pub(super) actor: ActorId,
    pub(super) possession: u16,
    /// As `Player::input`.
    pub(super) name: String,
    /// The number of the input before the first of them.
    pub(super) confirmed: u16,
    pub(super) count: usize,
}

#[derive(Debug, Default)]
pub(super) struct Losses {
    /// By actor and possession, those whose end has yet to arrive.
    undecided: BTreeMap<(ActorId, u16), Abandoned>,
    /// One for each lost input.
    reports: VecDeque<Rejection>,
}

impl Losses {
    pub(super) fn abandon(&mut self, inputs: Abandoned) {
        if inputs.count > 0 {
            self.undecided.insert((inputs.actor, inputs.possession), inputs);
        }
    }

    /// Reports the abandoned inputs that came after the last to run.
    pub(super) fn decide(&mut self, end: PossessionEnd) {
        let Some(inputs) = self.undecided.remove(&(end.actor, end.possession)) else { return };
        let ran = usize::from(end.last_input.wrapping_sub(inputs.confirmed));
        let reason = match end.reason {
            PossessionEndReason::Gone => RejectReason::Gone,
            PossessionEndReason::NotOwner => RejectReason::NotOwner,
            PossessionEndReason::Hidden => RejectReason::Unreachable,
        };
        self.report(&inputs, inputs.count.saturating_sub(ran), reason);
    }

    /// Reports every input whose fate the server can no longer tell.
    pub(super) fn end_session(&mut self) {
        for inputs in std::mem::take(&mut self.undecided).into_values() {
            self.report(&inputs, inputs.count, RejectReason::Unconfirmed);
        }
    }

    #[inline]
    pub(super) fn next_report(&mut self) -> Option<Rejection> {
        self.reports.pop_front()
    }

    fn report(&mut self, inputs: &Abandoned, count: usize, reason: RejectReason) {
        let attempt = Attempt { actor: Ref::new(inputs.actor), name: &inputs.name, client: None };
        self.reports.extend(std::iter::repeat_n(attempt.rejection(reason), count));
    }
}
