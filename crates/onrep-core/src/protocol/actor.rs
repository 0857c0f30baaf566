//! An actor type, with its Rust type erased.

use std::any::TypeId;

use super::calls::{CallType, Calls};
use crate::prediction::step::Predictor;
use crate::row::{Floats, Mode, Rows, Size, Update};
use crate::schema::{ActorLayout, Describer, Node, Schema};
use crate::value::replicate::Replicate;
use crate::world::{Column, Context, OnLeave, Relevancy, Storage, World};

/// A struct that the server replicates to clients. Derive it; the struct must implement `Default`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an actor",
    note = "add `#[derive(Actor, Default)]` to it"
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
}

/// The typed operations on an actor, by its index in a world.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operations {
    pub(crate) column: fn() -> Box<dyn Column>,
    pub(crate) notify: fn(&mut World, u32, Update<'_>),
    pub(crate) spawned: fn(&mut World, u32),
    /// The row of `Default::default()`, as a save holds it.
    pub(crate) saved_default: fn() -> Rows,
}

pub(crate) struct ActorType {
    pub(crate) id: TypeId,
    pub(crate) spec: ActorSpec,
    pub(crate) layout: ActorLayout,
    /// The row of `Default::default()`.
    pub(crate) default: Rows,
    pub(crate) calls: Vec<CallType>,
    pub(crate) predictor: Option<Predictor>,
    pub(crate) operations: Operations,
}

impl ActorType {
    pub(crate) fn call_bits(&self) -> u32 {
        self.calls.len().next_power_of_two().ilog2()
    }
}

#[derive(Debug)]
pub(super) struct Registration {
    pub(super) id: TypeId,
    pub(super) spec: ActorSpec,
    pub(super) predictor: Option<fn(&mut Describer) -> Predictor>,
    describe: fn(&mut Describer) -> (Node, Rows, Vec<CallType>),
    operations: Operations,
}

pub(super) struct Described {
    registration: Registration,
    root: Node,
    default: Rows,
    calls: Vec<CallType>,
    predictor: Option<Predictor>,
}

impl Registration {
    pub(super) fn new<T: Actor>() -> Self {
        let operations = Operations {
            column: || Box::new(Storage::<T>::default()),
            notify: |world, index, update| {
                let update = update.part(Size::ZERO, T::SIZE);
                let _ = world.lend(index, None, |actor: &mut T, cx| {
                    actor.notify(&mut cx.retype(), update, Mode::WIRE);
                });
            },
            saved_default: || crate::value::replicate::flatten(&T::default(), Mode::SAVE),
            spawned: |world, index| {
                if T::SPEC.has_on_spawn {
                    let _ = world.lend(index, None, T::spawned);
                }
            },
        };
        let describe = |describer: &mut Describer| {
            let root = T::describe(describer, Floats::Exact);
            let mut calls = Calls::new(describer);
            T::calls(&mut calls);
            (root, crate::value::replicate::flatten(&T::default(), Mode::WIRE), calls.finish())
        };
        Self { id: TypeId::of::<T>(), spec: T::SPEC, predictor: None, describe, operations }
    }

    pub(super) fn describe(self, describer: &mut Describer) -> Described {
        let (root, default, calls) = (self.describe)(describer);
        let predictor = self.predictor.map(|new| new(describer));
        Described { registration: self, root, default, calls, predictor }
    }
}

impl Described {
    pub(super) fn check(self, schema: &Schema) -> Result<ActorType, String> {
        let Self { registration, root, mut default, calls, predictor } = self;
        let Registration { id, spec, operations, .. } = registration;
        let layout = ActorLayout::new(schema, root, predictor.is_some())
            .map_err(|problem| format!("{}{problem}", spec.name))?;
        for call in &calls {
            let checked = schema.check_plain(schema.layout(call.arguments));
            checked.map_err(|problem| format!("an argument of {}{problem}", call.name))?;
        }
        if predictor.as_ref().is_some_and(|predictor| predictor.step.is_zero()) {
            return Err(format!(
                "{}'s `Predict::STEP` is zero; give the length of a step",
                spec.name
            ));
        }
        default.resize(1, layout.size());
        Ok(ActorType { id, spec, layout, default, calls, predictor, operations })
    }
}
