//! Running the inputs of predicted actors: once each, in order, and no faster than the clock.
//!
//! A client sends an input until it sees it confirmed, so one that comes early is simply ignored.

use std::time::Duration;

use super::MAX_CATCH_UP;
use crate::calls::{Attempt, Delivered, RejectReason, Rejection};
use crate::collections::Map;
use crate::ids::{ActorId, ClientId};
use crate::row::{Changes, Rows};
use crate::wire::messages::{InputsHeader, Kind, read_arguments};
use crate::wire::{Decoded, Fault};
use crate::world::{Owner, World};

/// Inputs may run faster by one part in this many. Otherwise a client whose clock gains would fall
/// ever further behind.
const DRIFT: u32 = 4096;

/// An `Inputs` message.
#[derive(Clone, Copy)]
pub(crate) struct ReceivedInputs<'a> {
    pub(crate) message: &'a [u8],
    pub(crate) client: ClientId,
    /// When it arrived.
    pub(crate) at: Duration,
}

/// The server's side of prediction.
#[derive(Debug, Default)]
pub(crate) struct InputRunner {
    /// For each predicted actor, the time up to which its inputs have run.
    clocks: Map<ActorId, Duration>,
    /// Scratch.
    input: Rows,
    changes: Changes,
}

impl InputRunner {
    /// Starts the clock of each predicted actor that has just gained an owner, so that its first
    /// inputs can make up for a bad start as later ones do.
    pub(crate) fn start_clocks(&mut self, world: &World, now: Duration) {
        if world.protocol().types().iter().all(|actor| actor.input.is_none()) {
            return;
        }
        for &index in world.journal().rules_changed() {
            let entry = world.entry(index);
            if entry.is_alive()
                && world.type_of(index).input.is_some()
                && matches!(world.rules(index).owner, Some(Owner::Client(_)))
            {
                self.clocks.entry(entry.id).or_insert(now);
            }
        }
    }

    /// Drops an actor that has stopped replicating.
    pub(crate) fn forget_actor(&mut self, id: ActorId) {
        self.clocks.remove(&id);
    }

    /// Runs the new inputs in a message. A kick stops it early, and is its result.
    ///
    /// `count_work` is told what each input cost to decode, and `dropped` of each that is refused.
    pub(crate) fn run(
        &mut self,
        world: &mut World,
        ReceivedInputs { message, client, at }: ReceivedInputs<'_>,
        mut count_work: impl FnMut(usize) -> Decoded<()>,
        mut dropped: impl FnMut(Rejection),
    ) -> Decoded<Delivered> {
        let protocol = world.protocol().clone();
        let schema = protocol.schema();
        let (_, mut reader) = Kind::of(message)?;
        let (header, count) = InputsHeader::read(&mut reader)?;
        for offset in 0..count {
            // Inputs that lose a race with a despawn or a change of owner are no news. An input
            // can itself cause either, so this is asked for each.
            let Some(index) = world.index_of(header.actor) else { break };
            let entry = world.entry(index);
            if world.rules(index).owner != Some(Owner::Client(client)) || entry.is_local() {
                break;
            }
            let actor = schema.actor(entry.type_index);
            let (Some(input), Some(code)) = (&actor.input, &protocol.code(entry.type_index).input)
            else {
                return Err(Fault::Invalid("inputs for an actor that takes none"));
            };
            let node = schema.layout(input.layout);
            count_work(read_arguments(schema, node, &mut reader, &mut self.input)?)?;
            let number = header.first.wrapping_add(offset.into());
            if number != world.rules(index).last_input.wrapping_add(1) {
                continue;
            }
            if !self.take_turn(header.actor, input.step, at) {
                break;
            }
            world.set_last_input(index, number);

            let attempt =
                Attempt { actor: world.any_ref(index), name: &input.name, client: Some(client) };
            let row = self.input.all();
            let delivered = if schema.all_finite(node, row) {
                let outcome =
                    (code.run)(world, index, &actor.layout, client, row, &mut self.changes);
                attempt.conclude(outcome, "input")?
            } else {
                attempt.reject(RejectReason::NonFinite)
            };
            match delivered {
                Delivered::Rejected(rejection)
                    if !matches!(rejection.reason, RejectReason::Kicked(_)) =>
                {
                    dropped(rejection);
                }
                Delivered::Ran => {}
                kick => return Ok(kick),
            }
        }
        Ok(Delivered::Ran)
    }

    /// Moves an actor's clock on by a step, unless an input that arrived `at` this time is early.
    fn take_turn(&mut self, actor: ActorId, step: Duration, at: Duration) -> bool {
        let clock = self.clocks.entry(actor).or_insert(at);
        // An input may come at the start of the time that it stands for, or a step before.
        if *clock > at.saturating_add(step) {
            return false;
        }
        let start = (*clock).max(at.saturating_sub(MAX_CATCH_UP));
        *clock = start.saturating_add(step - step / DRIFT);
        true
    }
}
