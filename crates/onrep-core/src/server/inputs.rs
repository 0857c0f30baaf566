//! Running the inputs of predicted actors: once each, in order, and no faster than the clock.
//!
//! A client sends an input until it sees it confirmed, so one that comes early is simply ignored.

use std::time::Duration;

use super::inbound::Pending;
use super::{Server, ServerEvent};
use crate::ids::{ActorId, ClientId};
use crate::prediction::step::MAX_CATCH_UP;
use crate::protocol::Protocol;
use crate::wire::message::Kind;
use crate::wire::{Decoded, Fault};
use crate::world::{Attempt, Delivered, Entry, Owner, RejectReason, read_arguments};

/// Inputs may run faster by one part in this many. Otherwise a client whose clock gains would fall
/// ever further behind.
const DRIFT: u32 = 4096;

impl Server {
    /// Starts the clock of each predicted actor that has just gained an owner, so that its first
    /// inputs can make up for a bad start as later ones do.
    pub(super) fn start_input_clocks(&mut self, now: Duration) {
        let world = &self.world;
        if world.protocol.types().iter().all(|actor| actor.predictor.is_none()) {
            return;
        }
        for &index in &world.journal.ruled {
            let entry = world.entry(index);
            if entry.is_alive()
                && !entry.is(Entry::LOCAL)
                && world.protocol.actor(entry.kind).predictor.is_some()
                && matches!(world.rules[index as usize].owner, Some(Owner::Client(_)))
            {
                self.input_clocks.entry(entry.id).or_insert(now);
            }
        }
    }

    /// Runs the new inputs in a message. Only a kick stops it early.
    pub(super) fn run_inputs(
        &mut self,
        protocol: &Protocol,
        message: &[u8],
        (seat, client): (u32, ClientId),
        at: Duration,
    ) -> Decoded<Delivered> {
        let (now, rate) = (self.now(), self.config.work_rate());
        let (_, mut reader) = Kind::of(message)?;
        let (id, first, count) =
            (ActorId(reader.number()?), reader.take(16)? as u16, reader.take(8)? as u16);
        for number in (0..count).map(|offset| first.wrapping_add(offset)) {
            // Inputs that lose a race with a despawn or a change of owner are no news.
            let Some(index) = self.world.index_of(id) else { break };
            let (entry, rules) = (self.world.entry(index), &mut self.world.rules[index as usize]);
            if rules.owner != Some(Owner::Client(client)) || entry.is(Entry::LOCAL) {
                break;
            }
            let actor = protocol.actor(entry.kind);
            let predictor = actor
                .predictor
                .as_ref()
                .ok_or(Fault::Invalid("inputs for an actor that takes none"))?;
            let (node, input) =
                (protocol.schema().layout(predictor.input), &mut self.buffers.arguments);
            let work = read_arguments(protocol, node, &mut reader, input)?;
            if let Some(session) = self.seats.session_mut(seat) {
                session.intake.count_work(work, now, rate)?;
            }
            if number != rules.input.wrapping_add(1) {
                continue;
            }
            let clock = self.input_clocks.entry(id).or_insert(at);
            // An input may come at the start of the time that it stands for, or a step before.
            if *clock > at.saturating_add(predictor.step) {
                break;
            }
            let step = predictor.step - predictor.step / DRIFT;
            *clock = (*clock).max(at.saturating_sub(MAX_CATCH_UP)).saturating_add(step);
            rules.input = number;
            self.world.touch(index);
            let attempt = Attempt {
                actor: self.world.any_ref(index),
                name: &predictor.name,
                client: Some(client),
            };
            let delivered = if protocol.schema().all_finite(node, input.all()) {
                let (world, changes) = (&mut self.world, &mut self.buffers.changes);
                let outcome =
                    (predictor.run)(world, index, &actor.layout, client, input.all(), changes);
                attempt.conclude(outcome, "input")?
            } else {
                attempt.reject(RejectReason::NonFinite)
            };
            match delivered {
                Delivered::Rejected(rejection)
                    if !matches!(rejection.reason, RejectReason::Kicked(_)) =>
                {
                    self.pending.push_back(Pending::Event(ServerEvent::Rejected(rejection)));
                }
                Delivered::Ran => {}
                kick => return Ok(kick),
            }
        }
        Ok(Delivered::Ran)
    }
}
