//! [`Predict::step`] as each side runs it, behind functions that do not name the actor's type.
//!
//! Neither side rounds the state, so the actor takes the path that the step gives a plain struct.
//! Both step with the input as it was sent, which is rounded if it is quantised.

use std::any::TypeId;
use std::cell::Cell;
use std::time::Duration;

use super::{Predict, Spawner};
use crate::error::Error;
use crate::ids::{ActorIndex, ClientId, Ref};
use crate::row::{Mode, Row, RowMut, Size};
use crate::value::replicate::Replicate;
use crate::world::{
    Context, Erased, InputInfo, Occasion, Outcome, Sight, SpawnKey, StandIn, World,
};

thread_local! {
    /// The last type whose `missing_input` turned out to be the trait's own.
    static NO_MISSING_INPUT: Cell<Option<TypeId>> = const { Cell::new(None) };
}

/// Rust cannot ask whether a type has overridden a method, so the default one says so itself. A game
/// with no `missing_input` is then not asked about each of its silent actors in every tick.
pub(super) fn note_no_missing_input<T: 'static>() {
    NO_MISSING_INPUT.set(Some(TypeId::of::<T>()));
}

/// The occasion of all that an input runs, but for its step. `client` is `None` on that client.
pub(super) fn input_occasion(
    index: ActorIndex,
    client: Option<ClientId>,
    info: InputInfo,
) -> Occasion {
    let sight = Some(Sight { client, time: info.view });
    Occasion { sight, input: Some((index, info.time)), is_step: false }
}

fn step_occasion(index: ActorIndex, client: Option<ClientId>, info: InputInfo) -> Occasion {
    let sight = Some(Sight { client, time: info.step_view });
    Occasion { sight, input: Some((index, info.time)), is_step: true }
}

fn first_key(world: &World, index: ActorIndex, info: InputInfo) -> SpawnKey {
    let InputInfo { possession, number, .. } = info;
    SpawnKey { pawn: world.entry(index).id, possession, input: number, ordinal: 0 }
}

/// On a client: moves an exact `state` on by one input. The game's struct is left as it is.
///
/// The step runs on `copy`, which is kept between steps only for its `Tracked` fields.
pub(super) fn advance<T: Predict>(
    world: &mut World,
    index: ActorIndex,
    copy: &mut Option<Erased>,
    mut state: RowMut<'_>,
    (input, info): (Row<'_>, InputInfo),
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
    _ = world.during(step_occasion(index, None, info), |world| {
        world.lend(index, None, |_: &mut T, cx| copy.step(&input, cx))
    });
    copy.store(state, Mode::PREDICTING);
}

/// On a client: makes the spawns of the input that `copy` has just been stepped by.
pub(super) fn spawn<T: Predict>(
    world: &mut World,
    index: ActorIndex,
    copy: &Erased,
    (input, info): (Row<'_>, InputInfo),
) -> Vec<(SpawnKey, ActorIndex)> {
    let Some((copy, input)) = copy.downcast_ref::<T>().zip(T::Input::load(input, Mode::WIRE))
    else {
        return Vec::new();
    };
    let key = first_key(world, index, info);
    let made = world.during(input_occasion(index, None, info), |world| {
        world.lend(index, None, |_: &mut T, cx| {
            let mut spawner = Spawner::new(cx, index, Some(key));
            copy.predict_spawns(&input, &mut spawner);
            spawner.finish()
        })
    });
    made.unwrap_or_default()
}

/// All that an input does to the true actor. It starts on the occasion of the step.
fn step_true_actor<T: Predict>(
    (actor, index): (&mut T, ActorIndex),
    input: &T::Input,
    cx: &mut Context<'_, T>,
    after_step: Occasion,
    first_key: Option<SpawnKey>,
) {
    actor.step(input, cx);
    cx.change_occasion(after_step);
    actor.predict_spawns(input, &mut Spawner::new(cx, index, first_key));
    actor.after_step(input, cx);
}

/// On a client: steps a local actor, which nothing has to predict.
pub(super) fn run_local<T: Predict>(
    world: &mut World,
    index: ActorIndex,
    input: &T::Input,
) -> Result<(), Error> {
    world.during(Occasion::default(), |world| {
        world.lend(index, None, |actor: &mut T, cx| {
            step_true_actor((actor, index), input, cx, Occasion::default(), None);
        })
    })
}

/// On the server: validates an input from `client`, and steps the true actor.
pub(super) fn run<T: Predict>(
    world: &mut World,
    index: ActorIndex,
    client: ClientId,
    (input, info): (Row<'_>, InputInfo),
) -> Outcome {
    let Some(input) = T::Input::load(input, Mode::WIRE) else { return Outcome::Invalid };
    let key = first_key(world, index, info);
    let after_step = input_occasion(index, Some(client), info);
    let outcome = world.during(step_occasion(index, Some(client), info), |world| {
        world.lend(index, Some(client), |actor: &mut T, cx| {
            Outcome::unless(actor.validate(&input), || {
                step_true_actor((actor, index), &input, cx, after_step, Some(key));
                Outcome::Ran
            })
        })
    });
    outcome.unwrap_or(Outcome::Invalid)
}

/// On the server: steps the true actor with the game's own input, if it gives one.
pub(super) fn stand_in<T: Predict>(
    world: &mut World,
    index: ActorIndex,
    owner: ClientId,
    (silent_for, info): (Duration, InputInfo),
) -> StandIn {
    let actor = world.get(Ref::<T>::new(world.entry(index).id));
    let Some(input) = actor.ok().and_then(|actor| actor.missing_input(silent_for)) else {
        let is_default = NO_MISSING_INPUT.get() == Some(TypeId::of::<T>());
        return if is_default { StandIn::Never } else { StandIn::Declined };
    };
    let after_step = input_occasion(index, Some(owner), info);
    _ = world.during(step_occasion(index, Some(owner), info), |world| {
        world.lend(index, Some(owner), |actor: &mut T, cx| {
            step_true_actor((actor, index), &input, cx, after_step, None);
        })
    });
    StandIn::Stepped
}
