//! Inputs for a game that steps its actors itself, as one with a physics engine does.
//!
//! They travel as any others do. On the server they wait in a jitter buffer until the game takes
//! one, and on the client the game does the replaying.

use std::collections::VecDeque;
use std::time::Duration;

use super::predict::DEFAULT_CATCH_UP;
use super::step::input_occasion;
use crate::ids::{ActorIndex, ClientId};
use crate::row::{Floats, Mode, Row, Rows};
use crate::schema::InputSchema;
use crate::value::describe::Describer;
use crate::value::replicate::Replicate;
use crate::world::{
    Actor, Context, InputCode, InputInfo, Outcome, ProtocolBuilder, StandIn, Verdict, World,
};

/// The most inputs that wait, in real time. Any more would be felt as lag until they had been shed.
const MAX_BUFFERED: Duration = Duration::from_millis(250);
/// Inputs that were never needed in this much real time are shed.
const WINDOW: Duration = Duration::from_secs(2);
/// But for this many, since the next gap may be a little longer than any in the window.
const SPARE: usize = 1;
/// For this long after a new time scale, a client may still be giving inputs at the old one.
const SLOWING: Duration = Duration::from_millis(600);

/// An actor whose owner's inputs the game applies itself, as with a physics engine that steps all
/// bodies at once. For one that a function can step, [`Predict`](crate::Predict) is less work.
///
/// Register it with [`ProtocolBuilder::driven`]. In each step, the owner gives
/// [`Client::drive`](crate::Client::drive) an input, and the server takes one with
/// [`Server::take_input`](crate::Server::take_input). At each
/// [`ClientEvent::Reconcile`](crate::ClientEvent::Reconcile), the owner goes back to the
/// [`Client::confirmed`](crate::Client::confirmed) state and replays.
pub trait Driven: Actor {
    /// What the player does in one step.
    type Input: Replicate;

    /// The time that one input stands for.
    const STEP: Duration;

    /// Checks an input as the server's game takes it. Non-finite floats have been refused already.
    fn validate(&self, input: &Self::Input) -> Verdict;

    /// Runs on the server for each valid input, as it is taken. Here
    /// [`as_seen`](crate::World::as_seen) gives what the player had drawn.
    fn on_input(&mut self, input: &Self::Input, cx: &mut Context<'_, Self>) {
        _ = (input, cx);
    }
}

/// The last state of a [`Driven`] actor that the server has sent, and the inputs that follow it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Confirmed<T, I> {
    /// With its quantised floats exactly as the server has them.
    pub state: T,
    /// The server's tick that it is from, to compare with
    /// [`Client::received_tick`](crate::Client::received_tick).
    pub tick: u64,
    /// Those that it does not include, oldest first, and quantised as the server gets them.
    pub inputs: Vec<I>,
}

impl ProtocolBuilder {
    /// Adds an actor type whose owner's inputs the game applies itself.
    pub fn driven<T: Driven>(self) -> Self {
        self.actor_with_input::<T>(describe_input::<T>)
    }
}

fn describe_input<T: Driven>(describer: &mut Describer) -> (InputSchema, InputCode) {
    let schema = InputSchema {
        name: format!("{}::input", T::SPEC.name),
        layout: describer.layout::<T::Input>(Floats::Exact),
        step: T::STEP,
        max_catch_up: DEFAULT_CATCH_UP,
        is_pulled: true,
        counts_spawns: false,
        residual_word: describer.layout::<i32>(Floats::Exact),
    };
    let code = InputCode {
        run: run::<T>,
        stand_in: |_, _, _, _| StandIn::Never,
        advance: |_, _, _, _, _| {},
        spawn: |_, _, _, _| Vec::new(),
    };
    (schema, code)
}

fn run<T: Driven>(
    world: &mut World,
    index: ActorIndex,
    client: ClientId,
    (input, info): (Row<'_>, InputInfo),
) -> Outcome {
    let Some(input) = T::Input::load(input, Mode::WIRE) else { return Outcome::Invalid };
    let outcome = world.during(input_occasion(index, Some(client), info), |world| {
        world.lend(index, Some(client), |actor: &mut T, cx| {
            Outcome::unless(actor.validate(&input), || {
                actor.on_input(&input, cx);
                Outcome::Ran
            })
        })
    });
    outcome.unwrap_or(Outcome::Invalid)
}

/// How many inputs a game takes in a real second. Jitter and lag do not follow the time scale.
#[derive(Clone, Copy)]
pub(super) struct InputRate(f32);

impl InputRate {
    pub(super) fn of(input: &InputSchema, world: &World) -> Self {
        Self(world.time_scale() / input.step.as_secs_f32())
    }

    /// How fast they may come.
    pub(super) fn arriving(input: &InputSchema, world: &World) -> Self {
        let is_settled = world.steady_time() >= world.anchored_scale().steady + SLOWING;
        let scale = if is_settled { world.time_scale() } else { world.time_scale().max(1.0) };
        Self(scale / input.step.as_secs_f32())
    }

    fn inputs_in(self, time: Duration) -> f32 {
        self.0 * time.as_secs_f32()
    }
}

/// The inputs of one driven actor that have arrived, and that the game has not taken.
///
/// It is as deep as the link needs with no setting. When it runs dry the game steps without an input,
/// which leaves it one deeper once the late ones come.
#[derive(Debug, Default)]
pub(super) struct JitterBuffer {
    inputs: VecDeque<(Rows, InputInfo)>,
    /// The fewest that a take has left in this window, and how many takes that has had.
    least_left: usize,
    takes: u32,
}

impl JitterBuffer {
    pub(super) fn len(&self) -> usize {
        self.inputs.len()
    }

    /// Adds an input. If that is one too many, the oldest is dropped, and its number given.
    pub(super) fn push(&mut self, input: (Rows, InputInfo), rate: InputRate) -> Option<u16> {
        self.inputs.push_back(input);
        let most = rate.inputs_in(MAX_BUFFERED).clamp(4.0, 256.0) as usize;
        if self.inputs.len() > most { self.drop_oldest() } else { None }
    }

    fn drop_oldest(&mut self) -> Option<u16> {
        self.least_left = self.least_left.saturating_sub(1);
        Some(self.inputs.pop_front()?.1.number)
    }

    /// Drops an input that is only adding lag, and gives its number. Call it until `None` before
    /// each [`take`](Self::take).
    pub(super) fn shed(&mut self, rate: InputRate) -> Option<u16> {
        if (self.takes as f32) < rate.inputs_in(WINDOW) {
            return None;
        }
        if self.least_left > SPARE {
            return self.drop_oldest();
        }
        self.takes = 0;
        None
    }

    pub(super) fn take(&mut self) -> Option<(Rows, InputInfo)> {
        let input = self.inputs.pop_front();
        let left = self.inputs.len();
        self.least_left = if self.takes == 0 { left } else { self.least_left.min(left) };
        self.takes = self.takes.saturating_add(1);
        input
    }
}
