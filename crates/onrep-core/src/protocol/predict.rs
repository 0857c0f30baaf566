//! The step function that both sides run. Both round its result alike, so they agree exactly.

use std::time::Duration;

use super::Actor;
use super::calls::{Outcome, Verdict};
use crate::schema::{Describer, LayoutId};
use crate::value::floats::Floats;
use crate::value::replicate::{Mode, Replicate, flatten};
use crate::value::rows::{Row, RowMut, Size};
use crate::value::update::Changes;
use crate::world::{ClientId, World};

/// How far the server lets inputs catch up after a gap, and so how long a client predicts blind.
pub(crate) const MAX_CATCH_UP: Duration = Duration::from_secs(1);

/// An actor that its owner moves at once, ahead of the server.
///
/// Register it with [`ProtocolBuilder::predicted`](crate::ProtocolBuilder::predicted), and give
/// [`Client::input`](crate::Client::input) one input for each [`STEP`](Self::STEP) of time.
pub trait Predict: Actor {
    /// What the player does in one step.
    type Input: Replicate;

    /// The time that one input stands for. The server runs inputs no faster than this.
    const STEP: Duration;

    /// Checks an input on the server. Non-finite floats have been refused already.
    fn validate(&self, input: &Self::Input) -> Verdict;

    /// Advances the actor by one [`STEP`](Self::STEP).
    ///
    /// The client runs this again for each unconfirmed input, on a copy built from the replicated
    /// fields. So it should have no other effect, and every field that it reads should be
    /// replicated to the owner.
    fn step(&mut self, input: &Self::Input, world: &World);
}

#[derive(Debug)]
pub(crate) struct Predictor {
    /// `Actor::input`
    pub(crate) name: String,
    pub(crate) input: LayoutId,
    pub(crate) step: Duration,
    /// On the server: validates an input and steps the actor at this index.
    pub(crate) run: fn(&mut World, u32, ClientId, Row<'_>, &mut Changes) -> Outcome,
    /// On the client: steps a state row by an input row.
    pub(crate) advance: fn(&World, RowMut<'_>, Row<'_>),
}

impl Predictor {
    pub(super) fn new<T: Predict>(describer: &mut Describer) -> Self {
        let input = describer.layout::<T::Input>(Floats::Exact);
        Self {
            name: format!("{}::input", T::SPEC.name),
            input,
            step: T::STEP,
            run: run::<T>,
            advance: advance::<T>,
        }
    }
}

fn run<T: Predict>(
    world: &mut World,
    index: u32,
    client: ClientId,
    input: Row<'_>,
    changes: &mut Changes,
) -> Outcome {
    let Some(input) = T::Input::load(input, Mode::WIRE) else { return Outcome::Invalid };
    let outcome = world.lend(index, Some(client), |actor: &mut T, cx| {
        Outcome::unless(actor.validate(&input), || {
            // The client steps from rounded values, so each field that a step writes is rounded
            // here too, even when it moved by less than the wire can show.
            let before = flatten(actor, Mode::SAVE);
            actor.step(&input, cx);
            changes.compare(before.all(), flatten(actor, Mode::SAVE).all());
            actor.assign(changes.update(flatten(actor, Mode::WIRE).all()), Mode::WIRE);
            Outcome::Ran
        })
    });
    outcome.unwrap_or(Outcome::Invalid)
}

fn advance<T: Predict>(world: &World, mut state: RowMut<'_>, input: Row<'_>) {
    let mut state = state.part(Size::ZERO, T::SIZE);
    if let Some(mut actor) = T::load(state.as_row(), Mode::WIRE)
        && let Some(input) = T::Input::load(input, Mode::WIRE)
    {
        actor.step(&input, world);
        actor.store(state.reborrow(), Mode::WIRE);
    }
}
