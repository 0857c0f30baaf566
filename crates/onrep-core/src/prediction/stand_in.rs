//! Stepping an actor with [`Predict::missing_input`](super::Predict::missing_input) while its owner
//! is silent. [`clock`](super::clock) says how such a *stand-in* counts against the owner's inputs.

use std::time::Duration;

use super::claims::step_time;
use super::clock::StepClock;
use crate::ids::{ActorIndex, ClientId};
use crate::schema::InputSchema;
use crate::world::{InputInfo, StandIn, World};

/// After a stall of the server, no more than this is made up for.
const MAX_STALL: Duration = Duration::from_secs(1);
/// About the longest that an input takes to arrive. A stand-in that starts this far behind the game
/// time leaves the owner's next inputs their own times.
const INPUT_AGE: Duration = Duration::from_millis(250);

/// The time of the input that is missing `at` this time, after a step of the time `last`.
fn missing_time(last: Duration, input: &InputSchema, at: Duration) -> Duration {
    let next = last.saturating_add(input.step);
    let has_rested = at.saturating_sub(next) > input.max_catch_up.saturating_add(INPUT_AGE);
    if has_rested { at.saturating_sub(INPUT_AGE) } else { next }
}

/// How long an actor has had no input.
#[derive(Clone, Copy, Debug)]
pub(super) struct Silence {
    since: Duration,
    /// The game has been asked about each step up to this time.
    asked_until: Duration,
}

impl Silence {
    pub(super) fn since(since: Duration) -> Self {
        Self { since, asked_until: since }
    }

    /// Starts over, since an input arrived `at` this time.
    pub(super) fn restart(&mut self, at: Duration) {
        *self = Self { since: self.since.max(at), asked_until: self.asked_until.max(at) };
    }

    /// Asks the game about each whole step that has passed, and takes those that it gives an input
    /// for. False if the actor's type never gives one. `last_time` is that of its last step.
    pub(super) fn stand_in(
        &mut self,
        world: &mut World,
        index: ActorIndex,
        owner: ClientId,
        (clock, last_time): (&mut StepClock, &mut Duration),
        now: Duration,
    ) -> bool {
        let protocol = world.protocol().clone();
        let entry = world.entry(index);
        let input = &protocol.actor(entry.type_index).input;
        let (Some(input), Some(code)) = (input, &protocol.code(entry.type_index).input) else {
            return false;
        };
        self.asked_until = self.asked_until.max(now.saturating_sub(MAX_STALL.max(input.step)));
        // A step can itself despawn the actor or give it away.
        while now.saturating_sub(self.asked_until) >= input.step
            && world.index_of(entry.id).is_some_and(|index| world.is_controlled_by(index, owner))
        {
            self.asked_until += input.step;
            if !clock.has_room(input, self.asked_until) {
                continue;
            }
            // It takes the time of the input that is missing, and sees all that its owner may.
            let missing = missing_time(*last_time, input, self.asked_until);
            let time = step_time(missing, *last_time, input, now);
            let view = world.steady_time();
            let info = InputInfo { possession: 0, number: 0, time, step_view: view, view };
            match (code.stand_in)(world, index, owner, (self.asked_until - self.since, info)) {
                StandIn::Never => return false,
                StandIn::Declined => {}
                StandIn::Stepped => {
                    clock.take_stand_in(input, self.asked_until, self.since);
                    world.count_extra_steps(index, 1);
                    world.note_paced(index, input.step);
                    *last_time = time;
                }
            }
        }
        true
    }
}
