//! The trait that a game implements, and how a type that has it joins a protocol.

use std::time::Duration;

use super::step;
use crate::row::Floats;
use crate::schema::InputSchema;
use crate::value::describe::Describer;
use crate::value::replicate::Replicate;
use crate::world::{Actor, Context, InputCode, ProtocolBuilder, Verdict, World};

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
    /// replicated to the owner, who gets quantised fields exactly. On both sides, the actor itself is [busy](crate::error::Error::Busy)
    /// in `world`. Data that is no actor's, such as level geometry, is a [resource](World::resource).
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
        residual_word: describer.layout::<i32>(Floats::Exact),
    };
    let code = InputCode { run: step::run::<T>, advance: step::advance::<T> };
    (schema, code)
}
