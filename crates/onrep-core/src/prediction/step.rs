//! [`Predict::step`] as each side runs it, behind functions that do not name the actor's type.
//!
//! Neither side rounds the state, so the actor takes the path that the step gives a plain struct.
//! Both step with the input as it was sent, which is rounded if it is quantised.

use std::any::TypeId;
use std::cell::Cell;
use std::time::Duration;

use super::Predict;
use crate::ids::{ActorIndex, ClientId, Ref};
use crate::row::{Mode, Row, RowMut, Size};
use crate::value::replicate::Replicate;
use crate::world::{Erased, Outcome, StandIn, World};

thread_local! {
    /// The last type whose `missing_input` turned out to be the trait's own.
    static NO_MISSING_INPUT: Cell<Option<TypeId>> = const { Cell::new(None) };
}

/// Rust cannot ask whether a type has overridden a method, so the default one says so itself. A game
/// with no `missing_input` is then not asked about each of its silent actors in every tick.
pub(super) fn note_no_missing_input<T: 'static>() {
    NO_MISSING_INPUT.set(Some(TypeId::of::<T>()));
}

/// On a client: moves an exact `state` on by one input. The game's struct is left as it is.
///
/// The step runs on `copy`, which is kept between steps only for its `Tracked` fields.
pub(super) fn advance<T: Predict>(
    world: &mut World,
    index: ActorIndex,
    copy: &mut Option<Erased>,
    mut state: RowMut<'_>,
    input: Row<'_>,
) {
    let state = state.part(Size::ZERO, T::SIZE);
    let copy = copy.get_or_insert_with(|| Box::new(T::default()));
    let Some(copy) = copy.downcast_mut::<T>() else { return };
    if copy.reload(state.as_row(), Mode::PREDICTING).is_none() {
        return;
    }
    let Some(input) = T::Input::load(input, Mode::WIRE) else { return };
    // The replica is lent as the true actor is on the server. Otherwise a step that looks at the
    // actors of its own type would meet itself.
    _ = world.lend(index, None, |_: &mut T, cx| copy.step(&input, cx));
    copy.store(state, Mode::PREDICTING);
}

/// On the server: validates an input from `client`, and steps the true actor.
pub(super) fn run<T: Predict>(
    world: &mut World,
    index: ActorIndex,
    client: ClientId,
    input: Row<'_>,
) -> Outcome {
    let Some(input) = T::Input::load(input, Mode::WIRE) else { return Outcome::Invalid };
    let outcome = world.lend(index, Some(client), |actor: &mut T, cx| {
        Outcome::unless(actor.validate(&input), || {
            actor.step(&input, cx);
            actor.after_step(&input, cx);
            Outcome::Ran
        })
    });
    outcome.unwrap_or(Outcome::Invalid)
}

/// On the server: steps the true actor with the game's own input, if it gives one.
pub(super) fn stand_in<T: Predict>(
    world: &mut World,
    index: ActorIndex,
    owner: ClientId,
    silent_for: Duration,
) -> StandIn {
    let actor = world.get(Ref::<T>::new(world.entry(index).id));
    let Some(input) = actor.ok().and_then(|actor| actor.missing_input(silent_for)) else {
        let is_default = NO_MISSING_INPUT.get() == Some(TypeId::of::<T>());
        return if is_default { StandIn::Never } else { StandIn::Declined };
    };
    _ = world.lend(index, Some(owner), |actor: &mut T, cx| {
        actor.step(&input, cx);
        actor.after_step(&input, cx);
    });
    StandIn::Stepped
}
