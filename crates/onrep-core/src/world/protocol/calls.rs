//! The calls of an actor type, with their argument types erased.
//!
//! A call from the network runs only after its validator has accepted it.

use std::borrow::Cow;
use std::marker::PhantomData;

use super::Actor;
use crate::ids::{ActorIndex, ClientId};
use crate::row::{Floats, Mode, Row};
use crate::schema::{CallSchema, CallSpec};
use crate::value::describe::Describer;
use crate::value::replicate::Replicate;
use crate::world::{CallSender, Context, Erased, World};

/// An actor with calls. `#[onrep::rpcs]` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no calls",
    note = "declare them in an `impl {Self}` block marked `#[onrep::rpcs]`",
    note = "an `AnyRef` stands for an actor of any type; `world.cast::<T>(actor)` gives the `Ref<T>` that this needs"
)]
pub trait Rpcs: Actor {
    /// The enum of the calls that have no body, named after the actor: `PlayerCall`.
    type Call: Send + Sync + 'static;
    /// What [`World::call`] returns, with a method for each call: `PlayerCaller`.
    type Caller<'w>;

    #[doc(hidden)]
    fn caller(sender: CallSender<'_, Self>) -> Self::Caller<'_>;
}

/// A validator's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub enum Verdict {
    /// Run the call.
    Accept,
    /// Skip the call and report why. For what an honest client can get wrong through lag.
    Drop(Cow<'static, str>),
    /// Skip the call and end the connection, telling the peer why.
    Kick(Cow<'static, str>),
}

impl Verdict {
    /// [`Verdict::Drop`].
    pub fn drop(reason: impl Into<Cow<'static, str>>) -> Self {
        Self::Drop(reason.into())
    }

    /// [`Verdict::Kick`].
    pub fn kick(reason: impl Into<Cow<'static, str>>) -> Self {
        Self::Kick(reason.into())
    }

    /// Accepts if `allowed`, and otherwise drops the call for `reason`.
    pub fn require(allowed: bool, reason: impl Into<Cow<'static, str>>) -> Self {
        if allowed { Self::Accept } else { Self::drop(reason) }
    }
}

pub(crate) enum Arguments<'a> {
    /// From the network, so not yet validated.
    Received(Row<'a>),
    /// From this world: the tuple itself.
    Local(Erased),
}

/// What the game's code did with a call or an input.
pub(crate) enum Outcome {
    Ran,
    /// The call has no body; this is its variant of the actor's enum.
    Event(Erased),
    Dropped(Cow<'static, str>),
    Kicked(Cow<'static, str>),
    /// The arguments hold no valid value.
    Invalid,
}

impl Outcome {
    /// Runs `run`, unless the verdict refuses.
    pub(crate) fn unless(verdict: Verdict, run: impl FnOnce() -> Self) -> Self {
        match verdict {
            Verdict::Accept => run(),
            Verdict::Drop(reason) => Self::Dropped(reason),
            Verdict::Kick(reason) => Self::Kicked(reason),
        }
    }
}

/// Validates and runs one call on the actor at an index, for the client that made it.
pub(crate) type CallCode =
    Box<dyn Fn(&mut World, ActorIndex, Option<ClientId>, Arguments<'_>) -> Outcome + Send + Sync>;

/// Checks a call's arguments.
pub type Validator<T, A> = fn(&T, &Context<'_, T>, &A) -> Verdict;
/// Runs a call's body, or gives its variant of the actor's enum.
pub type Handler<T, A> = fn(&mut T, &mut Context<'_, T>, A) -> Option<<T as Rpcs>::Call>;

/// Collects an actor's calls.
pub struct Calls<'a, T> {
    describer: &'a mut Describer,
    schemas: Vec<CallSchema>,
    code: Vec<CallCode>,
    actor: PhantomData<T>,
}

impl<'a, T: Actor> Calls<'a, T> {
    pub(crate) fn new(describer: &'a mut Describer) -> Self {
        Self { describer, schemas: Vec::new(), code: Vec::new(), actor: PhantomData }
    }

    pub(crate) fn finish(self) -> (Vec<CallSchema>, Vec<CallCode>) {
        (self.schemas, self.code)
    }

    /// Adds the next call.
    pub fn add<A: Replicate>(
        &mut self,
        spec: CallSpec,
        validate: Validator<T, A>,
        handle: Handler<T, A>,
    ) where
        T: Rpcs,
    {
        let run = move |world: &mut World, index, caller, arguments: Arguments<'_>| {
            let is_trusted = matches!(arguments, Arguments::Local(_));
            let arguments = match arguments {
                Arguments::Received(row) => A::load(row, Mode::WIRE),
                Arguments::Local(tuple) => tuple.downcast().ok().map(|tuple| *tuple),
            };
            let Some(arguments) = arguments else { return Outcome::Invalid };
            let outcome = world.lend(index, caller, |actor: &mut T, cx| {
                let verdict =
                    if is_trusted { Verdict::Accept } else { validate(actor, cx, &arguments) };
                Outcome::unless(verdict, || match handle(actor, cx, arguments) {
                    Some(variant) => Outcome::Event(Box::new(variant)),
                    None => Outcome::Ran,
                })
            });
            outcome.unwrap_or(Outcome::Invalid)
        };
        self.code.push(Box::new(run));
        self.schemas.push(CallSchema {
            spec,
            name: format!("{}::{}", T::SPEC.name, spec.name),
            arguments: self.describer.layout::<A>(Floats::Exact),
        });
    }
}

/// Stands in for the inherent function that `#[onrep::rpcs]` adds, on an actor with no calls.
pub trait NoCalls: Sized {
    /// Adds nothing. The name is what the compiler shows a game that has two blocks.
    fn __onrep_calls_go_in_one_block(_calls: &mut Calls<'_, Self>) {}
}

impl<T> NoCalls for T {}
