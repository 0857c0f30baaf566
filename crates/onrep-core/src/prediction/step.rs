//! The step function that both sides run. Both round its result alike, so they agree exactly.

use std::time::Duration;

use crate::ids::{ActorIndex, ClientId};
use crate::row::{Changes, Floats, Mode, Row, RowMut, Rows, Size};
use crate::schema::{ActorLayout, InputSchema, Leaf, LeafKind};
use crate::value::describe::Describer;
use crate::value::replicate::{Replicate, flatten};
use crate::world::{Actor, Context, InputCode, Outcome, ProtocolBuilder, Verdict, World};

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
    /// replicated to the owner. On both sides, the actor itself is [busy](crate::error::Error::Busy)
    /// in `world`.
    fn step(&mut self, input: &Self::Input, world: &World);

    /// Runs once after each step of the true actor, and never for a prediction. Spawn shots and
    /// change other actors here.
    fn after_step(&mut self, input: &Self::Input, cx: &mut Context<'_, Self>) {
        _ = (input, cx);
    }
}

impl ProtocolBuilder {
    /// Adds an actor type whose owner moves it ahead of the server.
    pub fn predicted<T: Predict>(self) -> Self {
        self.actor_with_input::<T>(describe_input::<T>)
    }
}

fn describe_input<T: Predict>(describer: &mut Describer) -> (InputSchema, InputCode) {
    let schema = InputSchema {
        name: format!("{}::input", T::SPEC.name),
        layout: describer.layout::<T::Input>(Floats::Exact),
        step: T::STEP,
    };
    (schema, InputCode { run: run::<T>, advance: advance::<T> })
}

fn run<T: Predict>(
    world: &mut World,
    index: ActorIndex,
    layout: &ActorLayout,
    client: ClientId,
    input: Row<'_>,
    changes: &mut Changes,
) -> Outcome {
    let Some(input) = T::Input::load(input, Mode::WIRE) else { return Outcome::Invalid };
    let outcome = world.lend(index, Some(client), |actor: &mut T, cx| {
        Outcome::unless(actor.validate(&input), || {
            step_rounded(actor, &input, cx, layout, changes);
            actor.after_step(&input, cx);
            Outcome::Ran
        })
    });
    outcome.unwrap_or(Outcome::Invalid)
}

/// Steps from the rounded values that the client has, and rounds what the step writes as the
/// client will. A field that it leaves alone keeps its exact value.
fn step_rounded<T: Predict>(
    actor: &mut T,
    input: &T::Input,
    world: &World,
    layout: &ActorLayout,
    changes: &mut Changes,
) {
    let own = |leaf: &&Leaf| {
        let (at, size) = leaf.span();
        leaf.is_sent() && at.plus(size).bytes <= layout.own.bytes
    };
    let leaves = || layout.leaves.iter().filter(own);
    let differs = |leaf: &Leaf, a: &Rows, b: &Rows| leaf.of(a.all()) != leaf.of(b.all());
    let mut assign = |actor: &mut T, from: &Rows, mode, wanted: &dyn Fn(&Leaf) -> bool| {
        changes.mark(from.all(), leaves().filter(|leaf| wanted(leaf)).map(Leaf::span));
        actor.assign(changes.update(from.all()), mode);
    };

    let (exact, wire) = (flatten(actor, Mode::SAVE), flatten(actor, Mode::WIRE));
    // Loading a list again would reset what its elements do not send.
    let is_cell = |leaf: &Leaf| matches!(leaf.kind, LeafKind::Cell(_));
    assign(actor, &wire, Mode::WIRE, &|leaf| is_cell(leaf) && differs(leaf, &exact, &wire));
    let before = flatten(actor, Mode::SAVE);
    actor.step(input, world);
    let (after, wire) = (flatten(actor, Mode::SAVE), flatten(actor, Mode::WIRE));

    let written = |leaf: &Leaf| differs(leaf, &before, &after);
    let only_rounded = |leaf: &Leaf| !written(leaf) && differs(leaf, &before, &exact);
    if leaves().any(only_rounded) {
        let mut restored = after.clone();
        for leaf in leaves().filter(|leaf| only_rounded(leaf)) {
            leaf.copy(exact.all(), &mut restored.all_mut());
        }
        assign(actor, &restored, Mode::SAVE, &only_rounded);
    }
    assign(actor, &wire, Mode::WIRE, &|leaf| written(leaf) && differs(leaf, &after, &wire));
}

fn advance<T: Predict>(
    world: &mut World,
    index: ActorIndex,
    mut state: RowMut<'_>,
    input: Row<'_>,
) {
    let mut state = state.part(Size::ZERO, T::SIZE);
    if let Some(mut actor) = T::load(state.as_row(), Mode::WIRE)
        && let Some(input) = T::Input::load(input, Mode::WIRE)
    {
        // Lent as it is on the server, or a step that looks at its own type would meet itself.
        _ = world.lend(index, None, |_: &mut T, cx| actor.step(&input, cx));
        actor.store(state.reborrow(), Mode::WIRE);
    }
}
