//! Running the inputs of predicted actors: once each, in order, and no faster than the clock.
//!
//! A client sends an input until it sees it confirmed, so one that comes early can be ignored.
//! Possessions begin and end only between ticks, since that is when clients learn of them.

mod messages;
mod older;

use std::collections::BTreeSet;
use std::time::Duration;

pub(crate) use self::messages::{Progress, Pulled, ReceivedInputs};

use super::clock::StepClock;
use super::driven::JitterBuffer;
use super::stand_in::Silence;
use crate::collections::Map;
use crate::ids::{ActorId, ActorIndex, ClientId};
use crate::wire::messages::{InputsHeader, PossessionEnd, PossessionEndReason, TimedInput};
use crate::world::{Owner, Rules, World};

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
    /// A level actor can give up its id before it is forgotten here.
    index: ActorIndex,
    /// The client of its possession, if it is in one.
    possessor: Option<ClientId>,
    /// Whether an input has run in that possession.
    is_used: bool,
    /// It outlasts a possession, or handing an actor back and forth would speed it up.
    clock: StepClock,
    silence: Silence,
    /// The number of the newest input that has arrived in this tick, if it may have stand-ins.
    newest: Option<u16>,
    /// The last input to be taken, as its client gave it, which the next one differs from.
    last: TimedInput,
    /// The game time of the last step. It outlasts a possession, and so never goes back.
    time: Duration,
    /// For a driven actor.
    buffer: JitterBuffer,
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
    /// For each client, the actor and the possession that each of its handles names.
    handles: Map<ClientId, Vec<Option<(ActorId, u16)>>>,
    /// The possessed actors, but for those whose type is known to have no `missing_input`.
    may_stand_in: BTreeSet<ActorId>,
    /// When those were last seen to.
    stood_in_at: Duration,
    /// Scratch.
    input: TimedInput,
}

impl InputRunner {
    /// Begins and ends possessions as this tick's changes require. Call it before the diff, which
    /// gives a new owner the number of its possession.
    pub(crate) fn update_possessions(&mut self, world: &mut World) {
        if world.protocol().types().iter().all(|actor| actor.input.is_none()) {
            return;
        }
        // These go first, to make way for the actors that have their ids.
        for &index in world.journal().ending() {
            if world.levels().has_given_up_id(index) {
                self.end_possession(world, index, PossessionEndReason::Gone);
                self.forget_actor(world, index);
            }
        }
        let changed = world.journal().rules_changed().iter().copied();
        let changed = changed.filter(|index| !world.levels().has_given_up_id(*index));
        let predicted = changed.filter(|index| world.type_of(*index).input.is_some());
        for index in predicted.collect::<Vec<_>>() {
            self.follow_owner(world, index, world.time());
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
            let before = self.actors.get(&actor);
            let controlled = Controlled {
                index,
                possessor: Some(owner),
                is_used: false,
                clock: before.map_or(StepClock::new(now), |before| before.clock),
                silence: Silence::since(now),
                newest: None,
                last: TimedInput::default(),
                time: before.map_or(Duration::ZERO, |before| before.time),
                buffer: JitterBuffer::default(),
            };
            self.actors.insert(actor, controlled);
            self.may_stand_in.insert(actor);
            world.begin_possession(index);
        }
    }

    /// Does nothing for an actor that is in no possession.
    fn end_possession(&mut self, world: &World, index: ActorIndex, reason: PossessionEndReason) {
        let actor = world.entry(index).id;
        let Some(controlled) = self.actors.get_mut(&actor).filter(|it| it.index == index) else {
            return;
        };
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
    pub(crate) fn end_session(&mut self, world: &mut World, client: ClientId) {
        self.handles.remove(&client);
        let owned = world.indexes_owned_by(client);
        let predicted = owned.filter(|index| self.actors.contains_key(&world.entry(*index).id));
        for index in predicted.collect::<Vec<_>>() {
            world.force(index);
            // Until the tick ends, an actor that it has just been given holds another's inputs.
            if let Some(controlled) = self.actors.get_mut(&world.entry(index).id)
                && controlled.possessor == Some(client)
            {
                controlled.buffer = JitterBuffer::default();
                // Its next session may have another schema.
                controlled.last = TimedInput::default();
            }
        }
    }

    /// Drops an actor that has stopped replicating.
    pub(crate) fn forget_actor(&mut self, world: &World, index: ActorIndex) {
        let id = world.entry(index).id;
        if self.actors.get(&id).is_some_and(|controlled| controlled.index == index) {
            self.actors.remove(&id);
        }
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
        if self.may_stand_in.is_empty() || self.stood_in_at == now || world.is_paused() {
            return false;
        }
        self.stood_in_at = now;
        self.may_stand_in.retain(|actor| {
            let Some(controlled) = self.actors.get_mut(actor) else { return false };
            let index = world.index_of(*actor).filter(|index| *index == controlled.index);
            let Some((owner, index)) = controlled.possessor.zip(index) else {
                return false;
            };
            controlled.newest = None;
            let Controlled { silence, clock, time, .. } = controlled;
            silence.stand_in(world, index, owner, (clock, time), now)
        });
        true
    }
}

/// What keeps `client` from possessing an actor, if anything.
fn obstacle(world: &World, index: ActorIndex, client: ClientId) -> Option<PossessionEndReason> {
    // An owner is sent its actor whatever the other rules of relevancy say, unless its level withholds it.
    let overrides = world.audience().overrides_of(index);
    let is_hidden = overrides.is_some_and(|shown| shown.get(&client) == Some(&false))
        || world.withheld(index, client).is_some();
    if world.rules(index).owner != Some(Owner::Client(client)) {
        Some(PossessionEndReason::NotOwner)
    } else {
        is_hidden.then_some(PossessionEndReason::Hidden)
    }
}
