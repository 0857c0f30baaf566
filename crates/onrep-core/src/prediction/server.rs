//! Running the inputs of predicted actors: once each, in order, and no faster than the clock.
//!
//! A client sends an input until it sees it confirmed, so one that comes early can be ignored.
//! Possessions begin and end only between ticks, since that is when clients learn of them.

use std::collections::BTreeSet;
use std::time::Duration;

use super::clock::{StepClock, Timing};
use super::order::MAX_HOLD;
use super::stand_in::Silence;
use crate::calls::{Attempt, Delivered, RejectReason, Rejection};
use crate::collections::Map;
use crate::ids::{ActorId, ActorIndex, ClientId};
use crate::row::Rows;
use crate::wire::messages::{
    InputsHeader, Kind, PossessionEnd, PossessionEndReason, read_arguments,
};
use crate::wire::{Decoded, Fault};
use crate::world::{Owner, Rules, World};

/// An `Inputs` message.
#[derive(Clone, Copy)]
pub(crate) struct ReceivedInputs<'a> {
    pub(crate) message: &'a [u8],
    pub(crate) client: ClientId,
    /// The time at which it counts as arriving.
    pub(crate) at: Duration,
}

/// How far a message of inputs got.
pub(crate) enum Progress {
    /// Each input has run, has been refused, or cannot run.
    Done,
    /// One came before its time. It is worth holding, for at most this long.
    Early { patience: Duration },
    /// A validator ends the session.
    Kicked(Rejection),
}

/// A possession that has ended in this tick, which its client has to be told.
#[derive(Debug)]
pub(crate) struct EndedPossession {
    pub(crate) index: ActorIndex,
    pub(crate) client: ClientId,
    pub(crate) message: PossessionEnd,
}

/// A predicted actor that has had an owner.
#[derive(Debug)]
struct Controlled {
    /// The client of its possession, if it is in one.
    possessor: Option<ClientId>,
    /// Whether an input has run in that possession.
    is_used: bool,
    /// It outlasts a possession, or handing an actor back and forth would speed it up.
    clock: StepClock,
    silence: Silence,
    /// The number of the newest input that has arrived in this tick, if it may have stand-ins.
    newest: Option<u16>,
}

/// How many inputs follow the number `last`, up to and including `newest`. Numbers wrap.
fn count_after(last: u16, newest: u16) -> u16 {
    (newest.wrapping_sub(last) as i16).max(0) as u16
}

/// The server's side of prediction.
#[derive(Debug, Default)]
pub(crate) struct InputRunner {
    actors: Map<ActorId, Controlled>,
    ended: Vec<EndedPossession>,
    /// The possessed actors, but for those whose type is known to have no `missing_input`.
    may_stand_in: BTreeSet<ActorId>,
    /// When those were last seen to.
    stood_in_at: Duration,
    /// Scratch.
    input: Rows,
}

impl InputRunner {
    /// Begins and ends possessions as this tick's changes require. Call it before the diff, which
    /// gives a new owner the number of its possession.
    pub(crate) fn update_possessions(&mut self, world: &mut World, now: Duration) {
        if world.protocol().types().iter().all(|actor| actor.input.is_none()) {
            return;
        }
        let changed = world.journal().rules_changed().iter().copied();
        let predicted = changed.filter(|index| world.type_of(*index).input.is_some());
        for index in predicted.collect::<Vec<_>>() {
            self.follow_owner(world, index, now);
        }
        // This comes second, because an actor that changes owner in the tick of its end still
        // reaches the new owner as its own, for a moment in which that client can give inputs.
        for &index in world.journal().ending() {
            self.end_possession(world, index, PossessionEndReason::Gone);
        }
    }

    fn follow_owner(&mut self, world: &mut World, index: ActorIndex, now: Duration) {
        let actor = world.entry(index).id;
        if let Some(client) = self.actors.get(&actor).and_then(|controlled| controlled.possessor) {
            let Some(reason) = obstacle(world, index, client) else { return };
            self.end_possession(world, index, reason);
        }
        if let Some(Owner::Client(owner)) = world.rules(index).owner
            && obstacle(world, index, owner).is_none()
        {
            // The clock starts here, so that first inputs can make up for a bad start as later
            // ones do.
            let clock = self.actors.get(&actor).map_or(StepClock::new(now), |it| it.clock);
            let (possessor, silence) = (Some(owner), Silence::since(now));
            self.actors.insert(
                actor,
                Controlled { possessor, is_used: false, clock, silence, newest: None },
            );
            self.may_stand_in.insert(actor);
            world.begin_possession(index);
        }
    }

    /// Does nothing for an actor that is in no possession.
    fn end_possession(&mut self, world: &World, index: ActorIndex, reason: PossessionEndReason) {
        let actor = world.entry(index).id;
        let Some(controlled) = self.actors.get_mut(&actor) else { return };
        let Some(client) = controlled.possessor.take() else { return };
        self.may_stand_in.remove(&actor);
        let &Rules { possession, last_input, .. } = world.rules(index);
        let message = PossessionEnd { actor, possession, last_input, reason };
        self.ended.push(EndedPossession { index, client, message });
    }

    pub(crate) fn take_ended(&mut self) -> impl Iterator<Item = EndedPossession> {
        self.ended.drain(..)
    }

    /// For a client whose session has ended. Its next one numbers inputs from the state that it is
    /// sent, which therefore must not be one that a frequency has held back.
    pub(crate) fn end_session(&self, world: &mut World, client: ClientId) {
        let owned = world.indexes_owned_by(client);
        let predicted = owned.filter(|index| self.actors.contains_key(&world.entry(*index).id));
        for index in predicted.collect::<Vec<_>>() {
            world.force(index);
        }
    }

    /// Drops an actor that has stopped replicating.
    pub(crate) fn forget_actor(&mut self, id: ActorId) {
        self.actors.remove(&id);
    }

    /// Notes a message of `count` inputs as it arrives. So a client is not silent while its inputs
    /// wait for a call or for their turn, and the oldest of a tick's can be told from the newest.
    pub(crate) fn note_arrival(
        &mut self,
        world: &World,
        client: ClientId,
        (header, count): (InputsHeader, u8),
        at: Duration,
    ) {
        if !self.may_stand_in.contains(&header.actor) {
            return;
        }
        let Some(controlled) = self.actors.get_mut(&header.actor) else { return };
        let Some(index) = world.index_of(header.actor) else { return };
        let &Rules { possession, last_input, .. } = world.rules(index);
        let newest = header.first.wrapping_add(count.into()).wrapping_sub(1);
        let is_possessor = controlled.possessor == Some(client) && possession == header.possession;
        if is_possessor && count_after(last_input, newest) > 0 {
            controlled.silence.restart(at);
            if controlled.newest.is_none_or(|known| count_after(known, newest) > 0) {
                controlled.newest = Some(newest);
            }
        }
    }

    /// Steps the actors whose owners are silent. Call it once the tick's inputs have run. False if
    /// there was nothing to see to.
    pub(crate) fn stand_in(&mut self, world: &mut World, now: Duration) -> bool {
        if self.may_stand_in.is_empty() || self.stood_in_at == now {
            return false;
        }
        self.stood_in_at = now;
        self.may_stand_in.retain(|actor| {
            let Some(controlled) = self.actors.get_mut(actor) else { return false };
            let Some((owner, index)) = controlled.possessor.zip(world.index_of(*actor)) else {
                return false;
            };
            controlled.newest = None;
            controlled.silence.stand_in(world, index, owner, &mut controlled.clock, now)
        });
        true
    }

    /// Runs the new inputs in a message.
    ///
    /// `count_work` is told what each input cost to decode, and `dropped` of each that is refused.
    pub(crate) fn run(
        &mut self,
        world: &mut World,
        ReceivedInputs { message, client, at }: ReceivedInputs<'_>,
        mut count_work: impl FnMut(usize) -> Decoded<()>,
        mut dropped: impl FnMut(Rejection),
    ) -> Decoded<Progress> {
        let protocol = world.protocol().clone();
        let schema = protocol.schema();
        let (_, mut reader) = Kind::of(message)?;
        let (header, count) = InputsHeader::read(&mut reader)?;
        for offset in 0..count {
            // The client is told of inputs that lose a race with a despawn or a change of owner.
            // An input can itself cause either, so this is asked for each.
            let Some(index) = world.index_of(header.actor) else { break };
            let entry = world.entry(index);
            let rules = world.rules(index);
            if !world.is_controlled_by(index, client) {
                break;
            }
            let actor = schema.actor(entry.type_index);
            let (Some(input), Some(code)) = (&actor.input, &protocol.code(entry.type_index).input)
            else {
                return Err(Fault::Invalid("inputs for an actor that takes none"));
            };
            let Some(controlled) = self.actors.get_mut(&header.actor) else { break };
            if controlled.possessor != Some(client) || rules.possession != header.possession {
                break;
            }

            let node = schema.layout(input.layout);
            count_work(read_arguments(schema, node, &mut reader, &mut self.input)?)?;
            let number = header.first.wrapping_add(offset.into());
            if number != rules.last_input.wrapping_add(1) {
                continue;
            }
            controlled.silence.restart(at);
            let in_this_message = u16::from(count - offset);
            let in_this_tick =
                controlled.newest.map_or(0, |newest| count_after(rules.last_input, newest));
            let timing = controlled.clock.take_input(input, at, in_this_message.max(in_this_tick));
            if timing == Timing::Early {
                return Ok(Progress::Early { patience: MAX_HOLD.saturating_add(input.step) });
            }
            if !controlled.is_used {
                controlled.is_used = true;
                world.note_first_input(index);
            }
            // Even a refused input counts, or it would hold up all that follow.
            world.set_last_input(index, number);

            let attempt =
                Attempt { actor: world.any_ref(index), name: &input.name, client: Some(client) };
            let row = self.input.all();
            let delivered = if timing == Timing::Late {
                world.count_extra_steps(index, -1);
                attempt.reject(RejectReason::Late)
            } else if schema.all_finite(node, row) {
                attempt.conclude((code.run)(world, index, client, row), "input")?
            } else {
                attempt.reject(RejectReason::NonFinite)
            };
            if let Delivered::Rejected(rejection) = delivered {
                if matches!(rejection.reason, RejectReason::Kicked(_)) {
                    return Ok(Progress::Kicked(rejection));
                }
                dropped(rejection);
            }
        }
        Ok(Progress::Done)
    }
}

/// What keeps `client` from possessing an actor, if anything.
fn obstacle(world: &World, index: ActorIndex, client: ClientId) -> Option<PossessionEndReason> {
    // An owner is sent its actor whatever the other rules of relevancy say.
    let overrides = world.audience().overrides_of(index);
    let is_hidden = overrides.is_some_and(|shown| shown.get(&client) == Some(&false));
    if world.rules(index).owner != Some(Owner::Client(client)) {
        Some(PossessionEndReason::NotOwner)
    } else {
        is_hidden.then_some(PossessionEndReason::Hidden)
    }
}
