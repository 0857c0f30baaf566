//! The `Actor` trait, and an actor type's code with its Rust type erased.

use std::any::{Any, TypeId};
use std::time::Duration;

use super::calls::{CallCode, Calls, Outcome, Verdict};
use crate::collections::Map;
use crate::error::Error;
use crate::ids::{ActorIndex, ClientId};
use crate::row::{Mode, Row, RowMut, Rows, Size, Update};
use crate::value::movement::Position;
use crate::value::old_values::OldValues;
use crate::value::placement::Placement;
use crate::value::replicate::{ErasedContext, Replicate, flatten};
use crate::world::as_seen::load_between;
use crate::world::attachment::Place;
use crate::world::column::{Column, Erased, Storage};
use crate::world::history::Between;
use crate::world::{Context, OnLeave, Relevancy, SpawnKey, World};

/// A struct that the server replicates to clients. Derive it; the struct must implement `Default`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an actor",
    note = "add `#[derive(Actor, Default)]` to it",
    note = "if it is a component, declare its calls with `#[onrep::rpcs(component)]`, and reach it with `world.component`",
    note = "an `AnyRef` stands for an actor of any type; `world.cast::<T>(actor)` gives the `Ref<T>` that this needs"
)]
pub trait Actor: Replicate + Default {
    #[doc(hidden)]
    const SPEC: ActorSpec;

    #[doc(hidden)]
    fn calls(calls: &mut Calls<'_, Self>);

    #[doc(hidden)]
    fn position(&self) -> Option<[f64; 3]> {
        None
    }

    /// Its `position` field.
    #[doc(hidden)]
    fn __place(&self) -> Option<&dyn Position> {
        None
    }

    #[doc(hidden)]
    fn __placement_mut(&mut self) -> Option<&mut Placement> {
        None
    }

    /// Runs the validator of the `from_owner` field with this name, on its value in `row`. `None` if
    /// that is no valid value.
    #[doc(hidden)]
    fn __check_write(
        &self,
        _cx: &Context<'_, Self>,
        _name: &str,
        _row: Row<'_>,
        _mode: Mode,
    ) -> Option<Verdict> {
        None
    }

    #[doc(hidden)]
    fn spawned(&mut self, _cx: &mut Context<'_, Self>) {}
}

/// An actor's default, asked for in a way that does not repeat the error of a missing `Default`.
#[inline]
pub fn blank<T: Actor>() -> T {
    T::default()
}

/// What `#[actor(..)]` says.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct ActorSpec {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub relevancy: Relevancy,
    pub cull_distance: Option<f32>,
    pub stays_relevant: bool,
    pub priority: f32,
    pub frequency: Option<f32>,
    pub on_leave: OnLeave,
    pub has_position: bool,
    pub has_on_spawn: bool,
    pub with_motion: bool,
    /// In seconds.
    pub history: Option<f32>,
    pub is_spawn_predicted: bool,
    pub is_local: bool,
}

/// What needs to know an actor's Rust type, as functions that do not.
pub(crate) struct ActorCode {
    pub(crate) type_id: TypeId,
    pub(crate) spec: ActorSpec,
    /// In the order of the type's calls.
    pub(crate) calls: Vec<CallCode>,
    /// The types of its components, each with the position of its first call if it has calls.
    pub(in crate::world) components: Map<TypeId, Option<u16>>,
    pub(in crate::world) lend_erased: LendErased,
    /// Set for a predicted type.
    pub(crate) input: Option<InputCode>,
    /// The row of `Default::default()`, as a save holds it.
    pub(crate) saved_default: fn() -> Rows,
    pub(in crate::world) new_column: fn() -> Box<dyn Column>,
    notify: fn(&mut World, ActorIndex, Update<'_>, Option<&mut OldValues>),
    on_spawn: fn(&mut World, ActorIndex),
    /// Reads the `position` field of a past state.
    pub(in crate::world) place_between: fn(Between<'_>) -> Option<Place>,
    /// Validates a client's write to the field with this name.
    pub(crate) check_write: fn(&mut World, ActorIndex, ClientId, &str, Row<'_>) -> Outcome,
}

/// As [`World::lend`], but gives the component with a type, which the actor has to hold.
type LendErased = fn(
    &mut World,
    ActorIndex,
    Option<ClientId>,
    TypeId,
    &mut dyn FnMut(&mut dyn Any, &mut Context<'_>),
) -> Result<(), Error>;

/// An input as the server reads it, and what is known of it.
type Input<'a> = (Row<'a>, InputInfo);

/// Which input this is, and when it was given.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InputInfo {
    pub(crate) possession: u16,
    pub(crate) number: u16,
    /// Its game time.
    pub(crate) time: Duration,
    /// The points of the timeline that its step sees, and that its frame drew.
    pub(crate) step_view: Duration,
    pub(crate) view: Duration,
}

/// The code that steps a predicted type. `prediction/step.rs` makes it.
#[derive(Debug)]
pub(crate) struct InputCode {
    /// On the server: validates an input and steps the actor.
    pub(crate) run: fn(&mut World, ActorIndex, ClientId, Input<'_>) -> Outcome,
    /// On the server: steps an actor whose owner has been silent for this long, if the game says how.
    pub(crate) stand_in: fn(&mut World, ActorIndex, ClientId, (Duration, InputInfo)) -> StandIn,
    /// On a client: steps an exact state row of the actor by an input.
    pub(crate) advance: Advance,
    /// On a client: makes the spawns of the input that the copy has just been stepped by.
    pub(crate) spawn: PredictSpawns,
}

type PredictSpawns = fn(&mut World, ActorIndex, &Erased, Input<'_>) -> Vec<(SpawnKey, ActorIndex)>;

/// What the game did about a missing input.
pub(crate) enum StandIn {
    Stepped,
    Declined,
    /// Its type has no `missing_input`, so there is no need to ask again.
    Never,
}

/// Its third argument is a copy of the actor, which it makes and which the caller keeps for it.
type Advance = fn(&mut World, ActorIndex, &mut Option<Erased>, RowMut<'_>, Input<'_>);

impl ActorCode {
    pub(super) fn of<T: Actor>(calls: Vec<CallCode>, components: Map<TypeId, Option<u16>>) -> Self {
        Self {
            type_id: TypeId::of::<T>(),
            spec: T::SPEC,
            calls,
            components,
            lend_erased: lend_erased::<T>,
            input: None,
            saved_default: || flatten(&T::default(), Mode::SAVE),
            new_column: || Box::new(Storage::<T>::default()),
            notify: notify::<T>,
            on_spawn: on_spawn::<T>,
            place_between: |state| Some(Place::of(load_between::<T>(state)?.__place()?)),
            check_write: check_write::<T>,
        }
    }
}

fn lend_erased<T: Actor>(
    world: &mut World,
    index: ActorIndex,
    caller: Option<ClientId>,
    component: TypeId,
    change: &mut dyn FnMut(&mut dyn Any, &mut Context<'_>),
) -> Result<(), Error> {
    world.lend(index, caller, |actor: &mut T, cx| {
        if let Some(component) = actor.__component_mut(component) {
            let this = cx.this().any();
            change(component, &mut Context::new(cx, this, caller));
        }
    })
}

// Lending fails only inside one of the actor's own handlers, where neither of these is called.

fn notify<T: Actor>(
    world: &mut World,
    index: ActorIndex,
    update: Update<'_>,
    old_values: Option<&mut OldValues>,
) {
    let update = update.part(Size::ZERO, T::SIZE);
    _ = world.lend(index, None, |actor: &mut T, cx| {
        let this = cx.this().id;
        let world: &mut World = cx;
        actor.notify(&mut ErasedContext { world, this, old_values }, update, Mode::WIRE);
    });
}

fn on_spawn<T: Actor>(world: &mut World, index: ActorIndex) {
    if T::SPEC.has_on_spawn {
        _ = world.lend(index, None, T::spawned);
    }
}

fn check_write<T: Actor>(
    world: &mut World,
    index: ActorIndex,
    client: ClientId,
    name: &str,
    row: Row<'_>,
) -> Outcome {
    let row = row.part(Size::ZERO, T::SIZE);
    let verdict = world.lend(index, Some(client), |actor: &mut T, cx| {
        actor.__check_write(cx, name, row, Mode::WIRE)
    });
    verdict.ok().flatten().map_or(Outcome::Invalid, |it| Outcome::unless(it, || Outcome::Ran))
}

impl World {
    /// Runs the notifications of the fields that `update` changes.
    pub(crate) fn run_notifications(
        &mut self,
        index: ActorIndex,
        update: Update<'_>,
        old_values: Option<&mut OldValues>,
    ) {
        let notify = self.protocol.code(self.entry(index).type_index).notify;
        notify(self, index, update, old_values);
    }

    /// Runs an actor's `on_spawn`, if it has one.
    pub(crate) fn run_on_spawn(&mut self, index: ActorIndex) {
        let on_spawn = self.protocol.code(self.entry(index).type_index).on_spawn;
        on_spawn(self, index);
    }
}
