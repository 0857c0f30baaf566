//! The trait that a game implements, and how a type that has it joins a protocol.

use std::time::Duration;

use super::{Spawner, step};
use crate::row::Floats;
use crate::schema::InputSchema;
use crate::value::describe::Describer;
use crate::value::replicate::Replicate;
use crate::world::{Actor, Context, InputCode, ProtocolBuilder, Verdict, World};

pub(super) const DEFAULT_CATCH_UP: Duration = Duration::from_secs(1);

/// An actor that its owner moves at once, ahead of the server.
///
/// Register it with [`ProtocolBuilder::predicted`](crate::ProtocolBuilder::predicted), and give
/// [`Client::input`](crate::Client::input) one input for each [`STEP`](Self::STEP) of time.
pub trait Predict: Actor {
    /// What the player does in one step.
    type Input: Replicate;

    /// The time that one input stands for. The server runs inputs no faster than this.
    const STEP: Duration;

    /// The most time that inputs may make good at once, after a gap in which none ran. It bounds how
    /// far a player can jump by holding inputs back.
    ///
    /// Keep it above the server's tick, the slowest frame and the jitter together. Inputs that it
    /// keeps back still run, but late. The actor then stays behind by up to a quarter of a second and
    /// the time between its updates.
    const MAX_CATCH_UP: Duration = DEFAULT_CATCH_UP;

    /// Checks an input on the server. Non-finite floats have been refused already.
    fn validate(&self, input: &Self::Input) -> Verdict;

    /// Advances the actor by one [`STEP`](Self::STEP).
    ///
    /// The client runs this again for each unconfirmed input, on a copy built from the replicated
    /// fields. So it should have no other effect, and every field that it reads should be
    /// replicated to the owner, who gets quantised fields exactly. On both sides, the actor itself is [busy](crate::error::Error::Busy)
    /// in `world`. Data that is no actor's, such as level geometry, is a [resource](World::resource).
    /// For the time, use [`step_time`](World::step_time), and for an actor that the server moves,
    /// [`as_seen`](World::as_seen).
    fn step(&mut self, input: &Self::Input, world: &World);

    /// Spawns what the step just taken gives rise to, such as a rocket. It runs once for each input
    /// on each side: on the owner at once, and on the server just before
    /// [`after_step`](Self::after_step). So spawn the same actors in the same order on both.
    ///
    /// On the owner each is a local actor, which the game moves until the server's replaces it with
    /// [`ClientEvent::Replaced`](crate::ClientEvent::Replaced). If the server spawns none, it is
    /// despawned as [`Refused`](crate::DespawnReason::Refused).
    fn predict_spawns(&self, input: &Self::Input, spawner: &mut Spawner<'_>) {
        _ = (input, spawner);
    }

    /// Runs once after each step of the true actor, and never for a prediction. Change other actors
    /// here, and test hits against [`as_seen`](World::as_seen).
    fn after_step(&mut self, input: &Self::Input, cx: &mut Context<'_, Self>) {
        _ = (input, cx);
    }

    /// The input that the server steps with in place of one that has not come, so that a player who
    /// jumps and falls silent still lands. With `None`, as by default, the actor waits.
    ///
    /// It is asked for each [`STEP`](Self::STEP) in which no input comes from the client that owns the
    /// actor directly, connected or not, unless the actor is hidden from it. The input is not
    /// validated, and `after_step` runs as usual. Such a step uses up its time, so inputs that then
    /// arrive with no time left for them are dropped as [`Late`](crate::RejectReason::Late), and the
    /// owner is corrected. So give `None` until `silent_for` is longer than jitter and loss explain.
    fn missing_input(&self, silent_for: Duration) -> Option<Self::Input> {
        _ = silent_for;
        step::note_no_missing_input::<Self>();
        None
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
        max_catch_up: T::MAX_CATCH_UP,
        is_pulled: false,
        counts_spawns: false,
        residual_word: describer.layout::<i32>(Floats::Exact),
    };
    let code = InputCode {
        run: step::run::<T>,
        stand_in: step::stand_in::<T>,
        advance: step::advance::<T>,
        spawn: step::spawn::<T>,
    };
    (schema, code)
}
