//! [`Predict::step`] as each side runs it, behind functions that do not name the actor's type.
//!
//! A client steps rows, which hold floats as they are sent. The server rounds the true actor alike
//! around each step, so the two agree exactly.

use super::Predict;
use crate::ids::{ActorIndex, ClientId};
use crate::row::{Changes, Mode, Row, RowMut, Rows, Size};
use crate::schema::{ActorLayout, Leaf, LeafKind};
use crate::value::replicate::{Replicate, flatten};
use crate::world::{Outcome, World};

/// On a client: moves `state` on by one input. The game's struct is left as it is.
pub(super) fn advance<T: Predict>(
    world: &mut World,
    index: ActorIndex,
    mut state: RowMut<'_>,
    input: Row<'_>,
) {
    let mut state = state.part(Size::ZERO, T::SIZE);
    let Some(mut copy) = T::load(state.as_row(), Mode::WIRE) else { return };
    let Some(input) = T::Input::load(input, Mode::WIRE) else { return };
    // The replica is lent as the true actor is on the server. Otherwise a step that looks at the
    // actors of its own type would meet itself.
    _ = world.lend(index, None, |_: &mut T, cx| copy.step(&input, cx));
    copy.store(state.reborrow(), Mode::WIRE);
}

/// On the server: validates an input from `client`, and steps the true actor.
pub(super) fn run<T: Predict>(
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
/// client will. A field that the step leaves alone keeps its exact value.
fn step_rounded<T: Predict>(
    actor: &mut T,
    input: &T::Input,
    world: &World,
    layout: &ActorLayout,
    changes: &mut Changes,
) {
    let original = flatten(actor, Mode::SAVE);
    let rounded = flatten(actor, Mode::WIRE);
    // Lists stay as they are: loading one again would reset what its elements do not send.
    let numbers = differing_leaves(layout, &original, &rounded)
        .filter(|leaf| matches!(leaf.kind, LeafKind::Cell(_)));
    assign_leaves(actor, numbers, &rounded, Mode::WIRE, changes);

    let before = flatten(actor, Mode::SAVE);
    actor.step(input, world);
    let after = flatten(actor, Mode::SAVE);
    let after_rounded = flatten(actor, Mode::WIRE);
    let was_written = |leaf: &&Leaf| leaf.of(before.all()) != leaf.of(after.all());

    let only_read: Vec<_> =
        differing_leaves(layout, &original, &before).filter(|leaf| !was_written(leaf)).collect();
    if !only_read.is_empty() {
        // An array or an enum is assigned whole, so the row has to hold its written parts too.
        let mut restored = after.clone();
        for leaf in &only_read {
            leaf.copy(original.all(), &mut restored.all_mut());
        }
        assign_leaves(actor, only_read.into_iter(), &restored, Mode::SAVE, changes);
    }

    let written = differing_leaves(layout, &after, &after_rounded).filter(was_written);
    assign_leaves(actor, written, &after_rounded, Mode::WIRE, changes);
}

/// The leaves of the game's sent fields in which two rows differ.
fn differing_leaves<'a>(
    layout: &'a ActorLayout,
    one: &'a Rows,
    other: &'a Rows,
) -> impl Iterator<Item = &'a Leaf> {
    layout.leaves.iter().filter(|leaf| {
        let (at, size) = leaf.span();
        let is_the_games = at.plus(size).bytes <= layout.own.bytes;
        is_the_games && leaf.is_sent() && leaf.of(one.all()) != leaf.of(other.all())
    })
}

fn assign_leaves<'a, T: Predict>(
    actor: &mut T,
    leaves: impl Iterator<Item = &'a Leaf>,
    source: &Rows,
    mode: Mode,
    changes: &mut Changes,
) {
    changes.mark(source.all(), leaves.map(Leaf::span));
    actor.assign(changes.update(source.all()), mode);
}
