//! The calls of an actor type and of its components, with their argument types erased.
//!
//! A call from the network runs only after its validator has accepted it.

use std::any::Any;
use std::borrow::Cow;

use super::Actor;
use crate::ids::{ActorIndex, AnyActor, ClientId};
use crate::row::{Floats, Mode, Row};
use crate::schema::{CallSchema, CallSpec, LayoutId, names};
use crate::value::describe::Describer;
use crate::value::replicate::Replicate;
use crate::world::{CallSender, Context, Erased, ReplyTo, Responder, World};

/// An actor with calls. `#[onrep::rpcs]` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no calls",
    note = "declare them in an `impl {Self}` block marked `#[onrep::rpcs]`",
    note = "for the calls of a component, use `world.call_component::<C>(actor)`",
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

/// A component with calls. `#[onrep::rpcs(component)]` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a component with calls",
    note = "declare them in an `impl {Self}` block marked `#[onrep::rpcs(component)]`"
)]
pub trait ComponentRpcs: Replicate {
    /// The enum of the calls that have no body, named after the component: `HealthCall`.
    type Call: Send + Sync + 'static;
    /// What [`World::call_component`] returns, with a method for each call: `HealthCaller`.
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

/// One call that is to run.
pub(crate) struct Invocation<'a> {
    pub(crate) actor: ActorIndex,
    pub(crate) caller: Option<ClientId>,
    pub(crate) arguments: Arguments<'a>,
    /// For a call with a reply. It is taken if the call runs.
    pub(crate) reply_to: &'a mut Option<ReplyTo>,
}

/// Validates and runs one call.
pub(crate) type CallCode = Box<dyn Fn(&mut World, Invocation<'_>) -> Outcome + Send + Sync>;

/// Checks the arguments `P` of a call that `S` declares, in a `Context<A>`.
type Validator<S, A, P> = fn(&S, &Context<'_, A>, &P) -> Verdict;

/// Runs a call's body, or gives its variant of the enum `E`. `R` is its responder, or `()`.
type Handler<S, A, P, R, E> = fn(&mut S, &mut Context<'_, A>, P, R) -> Option<E>;

/// Runs something with the actor at an index, or with its component.
type Lend<S, A> =
    fn(&mut World, ActorIndex, Option<ClientId>, &mut dyn FnMut(&mut S, &mut Context<'_, A>));

/// The calls of one actor type, so far.
#[derive(Default)]
pub(super) struct CallTable {
    pub(super) describer: Describer,
    pub(super) schemas: Vec<CallSchema>,
    pub(super) code: Vec<CallCode>,
}

/// Collects the calls that `S` declares. It is an actor, or with `A` as `AnyActor` a component.
pub struct Calls<'a, S, A = S> {
    table: &'a mut CallTable,
    name: &'static str,
    lend: Lend<S, A>,
}

impl<'a, T: Actor> Calls<'a, T> {
    pub(super) fn of_actor(table: &'a mut CallTable) -> Self {
        Self {
            table,
            name: T::SPEC.name,
            lend: |world, index, caller, run| _ = world.lend(index, caller, run),
        }
    }
}

impl<'a, C: Replicate> Calls<'a, C, AnyActor> {
    /// For the component with this name.
    pub fn of_component(table: &'a mut dyn Any, name: &'static str) -> Self {
        let table = table.downcast_mut().expect("only a protocol's builder adds calls");
        Self {
            table,
            name,
            lend: |world, index, caller, run| _ = world.lend_component(index, caller, run),
        }
    }
}

impl<S: 'static, A: 'static> Calls<'_, S, A> {
    /// Adds the next call, which has no reply.
    pub fn add<P: Replicate, E: Send + Sync + 'static>(
        &mut self,
        spec: CallSpec,
        validate: Validator<S, A, P>,
        handle: Handler<S, A, P, (), E>,
    ) {
        self.add_code(validate, handle, |_| Some(()));
        self.add_schema::<P>(spec, None);
    }

    /// Adds the next call, which returns an `R`.
    pub fn add_with_reply<P: Replicate, R: Replicate, E: Send + Sync + 'static>(
        &mut self,
        spec: CallSpec,
        validate: Validator<S, A, P>,
        handle: Handler<S, A, P, Responder<R>, E>,
    ) {
        self.add_code(validate, handle, |reply_to| reply_to.take().map(Responder::new));
        let reply = self.table.describer.layout::<R>(Floats::Exact);
        self.add_schema::<P>(spec, Some(reply));
    }

    fn add_schema<P: Replicate>(&mut self, spec: CallSpec, reply: Option<LayoutId>) {
        let name = format!("{}::{}", self.name, spec.name);
        let arguments = self.table.describer.layout::<P>(Floats::Exact);
        let argument_names =
            spec.arguments.iter().map(|it| names(&[&[it.name], it.aliases].concat())).collect();
        let aliases = names(spec.aliases);
        self.table.schemas.push(CallSchema {
            spec,
            name,
            aliases,
            argument_names,
            arguments,
            reply,
        });
    }

    fn add_code<P: Replicate, R: 'static, E: Send + Sync + 'static>(
        &mut self,
        validate: Validator<S, A, P>,
        handle: Handler<S, A, P, R, E>,
        take_responder: fn(&mut Option<ReplyTo>) -> Option<R>,
    ) {
        let lend = self.lend;
        self.table.code.push(Box::new(
            move |world, Invocation { actor, caller, arguments, reply_to }| {
                let is_trusted = matches!(arguments, Arguments::Local(_));
                let mut arguments = match arguments {
                    Arguments::Received(row) => P::load(row, Mode::WIRE),
                    Arguments::Local(tuple) => tuple.downcast().ok().map(|tuple| *tuple),
                };
                let mut outcome = Outcome::Invalid;
                lend(world, actor, caller, &mut |this, cx| {
                    let Some(arguments) = arguments.take() else { return };
                    let verdict =
                        if is_trusted { Verdict::Accept } else { validate(this, cx, &arguments) };
                    outcome = Outcome::unless(verdict, || {
                        let Some(responder) = take_responder(reply_to) else {
                            return Outcome::Invalid;
                        };
                        match handle(this, cx, arguments, responder) {
                            Some(variant) => Outcome::Event(Box::new(variant)),
                            None => Outcome::Ran,
                        }
                    });
                });
                outcome
            },
        ));
    }
}

/// Stands in for the inherent function that `#[onrep::rpcs]` adds, on an actor with no calls.
pub trait NoCalls: Sized {
    /// Adds nothing. The name is what the compiler shows a game that has two blocks.
    fn __onrep_calls_go_in_one_block(_calls: &mut Calls<'_, Self>) {}
}

impl<T> NoCalls for T {}
