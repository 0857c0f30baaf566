//! Running the inputs of predicted actors: once each, in order, and no faster than the clock.
//!
//! A client sends an input until it sees it confirmed, so one that comes early is simply ignored.

use std::time::Duration;

use super::Server;
use crate::protocol::Protocol;
use crate::protocol::calls::Outcome;
use crate::protocol::predict::MAX_CATCH_UP;
use crate::wire::message::Kind;
use crate::wire::{Decoded, Fault};
use crate::world::{
    ActorId, Attempt, ClientId, Delivered, Entry, Owner, RejectReason, read_arguments,
};

/// The time that an actor's first inputs may make up, for the jitter of their first packets.
const HEAD_START: Duration = Duration::from_millis(100);

impl Server {
    /// Runs the new inputs in a message, up to the first that is rejected.
    pub(super) fn run_inputs(
        &mut self,
        protocol: &Protocol,
        message: &[u8],
        client: ClientId,
        at: Duration,
    ) -> Decoded<Delivered> {
        let (_, mut reader) = Kind::of(message)?;
        let (id, first, count) =
            (ActorId(reader.number()?), reader.take(16)? as u16, reader.take(8)? as u16);
        // Inputs that lose a race with a despawn or a change of owner are no news.
        let Some(index) = self.world.index_of(id) else { return Ok(Delivered::Ran) };
        let entry = self.world.entry(index);
        if self.world.rules[index as usize].owner != Some(Owner::Client(client))
            || entry.is(Entry::LOCAL)
        {
            return Ok(Delivered::Ran);
        }
        let actor = protocol.actor(entry.kind);
        let predictor = actor
            .predictor
            .as_ref()
            .ok_or(Fault::Invalid("inputs for an actor that takes none"))?;
        let (node, input) =
            (protocol.schema().layout(predictor.input), &mut self.buffers.arguments);
        // Offset, so that the clock can start behind a `now` of zero.
        let at = at + MAX_CATCH_UP;
        let clock = self.input_clocks.entry(id).or_insert(at - HEAD_START);
        *clock = (*clock).max(at - MAX_CATCH_UP);
        for number in (0..count).map(|offset| first.wrapping_add(offset)) {
            read_arguments(protocol, node, &mut reader, input)?;
            let last = &mut self.world.rules[index as usize].input;
            if number != last.wrapping_add(1) || *clock > at {
                continue;
            }
            (*last, *clock) = (number, *clock + predictor.step);
            self.world.touch(index);
            let attempt = Attempt {
                actor: self.world.any_ref(index),
                name: &predictor.name,
                client: Some(client),
            };
            if !protocol.schema().all_finite(node, input.all()) {
                return Ok(attempt.reject(RejectReason::NonFinite));
            }
            match (predictor.run)(
                &mut self.world,
                index,
                client,
                input.all(),
                &mut self.buffers.changes,
            ) {
                Outcome::Ran => {}
                outcome => return attempt.conclude(outcome, "input"),
            }
        }
        Ok(Delivered::Ran)
    }
}
