//! The client's side: taking the game's inputs, sending them, and reconciling with the server.
//!
//! A replica is predicted exactly while it is an autonomous proxy. Each input that is accepted
//! stays in a timeline until it is confirmed, or is handed to [`Losses`].

mod drawing;
mod reconcile;

use std::collections::BTreeSet;
use std::time::Duration;

use super::handover::Handover;
use super::inputs::Handles;
use super::losses::Losses;
use super::misprediction::Misprediction;
use super::predict::DEFAULT_CATCH_UP;
use super::predicted::{Predicted, Uplink};
use super::proxy::Proxy;
use super::spawns::{Spawns, Takeover};
use super::step::run_local;
use super::timeline::Timeline;
use super::{Driven, Predict};
use crate::calls::Rejection;
use crate::collections::Map;
use crate::error::Error;
use crate::ids::{ActorId, ActorIndex, AnyRef, Ref};
use crate::link::Connection;
use crate::row::{Changes, Row};
use crate::schema::Schema;
use crate::value::replicate::Replicate;
use crate::wire::bits::BitWriter;
use crate::wire::messages::PossessionEnd;
use crate::world::{Actor, World};

/// Far below where input numbers, which wrap at 2^16, would be ambiguous.
const MAX_UNCONFIRMED: usize = 4096;
/// However little an actor may catch up, a tick, a frame, jitter and a few losses can delay an
/// input's confirmation by this much more than a round trip.
const MIN_PATIENCE: Duration = Duration::from_millis(250);
/// What a step costs besides the bytes of its state, in bytes handled.
const STEP_WORK: usize = 256;

/// All that one client predicts.
#[derive(Debug, Default)]
pub(crate) struct Prediction {
    /// While set, inputs are sent and replayed as ever, but the results are not shown.
    disabled: bool,
    correction_time: Duration,
    actors: Map<ActorId, Predicted>,
    /// The actors that it predicted until lately.
    handovers: Map<ActorId, Handover>,
    pub(crate) spawns: Spawns,
    /// The replicas that have lately replaced a predicted spawn.
    takeovers: Map<ActorId, Takeover>,
    /// The driven actors that have had a state, which the game has yet to be told of.
    to_reconcile: BTreeSet<ActorId>,
    handles: Handles,
    losses: Losses,
    /// The reliable calls sent on this connection, and whether any was in this frame.
    calls_sent: u64,
    frame_has_calls: bool,
    /// How many received states have changed a prediction.
    pub(crate) corrections: u64,
    reports_corrections: bool,
    /// That of the last record, until the game is told. It is told before the next is applied.
    misprediction: Option<Misprediction>,
    /// Scratch.
    changes: Changes,
}

/// Whether a frame sends inputs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum InputTraffic {
    None,
    InThisFrame,
    /// Some are unconfirmed, and will be sent again within a few frames.
    Soon,
}

impl Prediction {
    pub(crate) fn new(correction_time: Duration, reports_corrections: bool) -> Self {
        Self { correction_time, reports_corrections, ..Self::default() }
    }

    /// Whether every input that can run is confirmed, and every correction drawn.
    pub(crate) fn is_settled(&self, world: &World) -> bool {
        let is_settled = |predicted: &Predicted| {
            (predicted.timeline.unconfirmed().is_empty() || world.is_paused())
                && predicted.correction.is_none()
        };
        self.handovers.is_empty()
            && (self.takeovers.is_empty() || world.is_paused())
            && self.spawns.is_settled()
            && self.actors.values().all(is_settled)
    }

    /// Does the work of `Client::input`, and gives what the input has spawned. `round_trip` is `None`
    /// while the client is not connected.
    pub(crate) fn input<T: Predict>(
        &mut self,
        world: &mut World,
        actor: Ref<T>,
        input: &T::Input,
        round_trip: Option<Duration>,
        now: Duration,
    ) -> Result<Vec<AnyRef>, Error> {
        let index = find(world, actor, false)?;
        if world.has_authority(actor) {
            return run_local::<T>(world, index, input).map(|()| Vec::new());
        }
        self.push(world, index, input, round_trip, now)
    }

    /// As [`input`](Self::input), for `Client::drive`. A local actor has nobody to tell.
    pub(crate) fn drive<T: Driven>(
        &mut self,
        world: &mut World,
        actor: Ref<T>,
        input: &T::Input,
        round_trip: Option<Duration>,
        now: Duration,
    ) -> Result<(), Error> {
        let index = find(world, actor, true)?;
        if !world.has_authority(actor) {
            self.push(world, index, input, round_trip, now)?;
        }
        Ok(())
    }

    fn push(
        &mut self,
        world: &mut World,
        index: ActorIndex,
        input: &impl Replicate,
        round_trip: Option<Duration>,
        now: Duration,
    ) -> Result<Vec<AnyRef>, Error> {
        let protocol = world.protocol().clone();
        let entry = world.entry(index);
        let actor = protocol.actor(entry.type_index);
        let (predicted, declared) =
            self.actors.get_mut(&entry.id).zip(actor.input.as_ref()).ok_or(Error::NotOwner)?;
        let round_trip = round_trip.ok_or(Error::NotConnected(None))?;
        // The server would never make up a longer gap, so the actor would stay that far behind.
        let unconfirmed = predicted.timeline.unconfirmed().len();
        let ahead = declared.step.saturating_mul(unconfirmed as u32);
        let patience =
            patience(declared.max_catch_up, update_period(world, index, &predicted.timeline));
        // In fast motion, a round trip holds more steps.
        let round_trip = round_trip.mul_f32(world.time_scale().max(1.0));
        if ahead > patience.saturating_add(round_trip) || unconfirmed == MAX_UNCONFIRMED {
            return Err(Error::QueueFull);
        }
        let input = predicted.encoder.encode(world, declared, input)?;

        let calls_before = world.outbox().calls().len();
        let proxy = &mut Proxy { world, index, layout: &actor.layout, changes: &mut self.changes };
        let spawned =
            predicted.push(proxy, input, calls_before, declared.counts_spawns && !self.disabled);
        if !self.disabled && !declared.is_pulled {
            predicted.show(proxy, now);
        }
        for &(key, index) in &spawned {
            self.spawns.add(world, key, index);
        }
        Ok(spawned.into_iter().map(|(_, index)| world.any_ref(index)).collect())
    }

    pub(crate) fn traffic(&self, now: Duration, is_paused: bool) -> InputTraffic {
        if is_paused || self.actors.values().all(|it| it.timeline.unconfirmed().is_empty()) {
            InputTraffic::None
        } else if self.actors.values().any(|predicted| predicted.is_due(now)) {
            InputTraffic::InThisFrame
        } else {
            InputTraffic::Soon
        }
    }

    /// Call it just before sending the reliable call at this position in the outbox.
    pub(crate) fn send_before_call(
        &mut self,
        position: usize,
        schema: &Schema,
        link: &mut dyn Connection,
        out: &mut BitWriter,
    ) {
        let uplink = &mut Uplink { schema, link, out, calls_sent: self.calls_sent };
        for predicted in self.actors.values_mut() {
            predicted.send_in_order(uplink, position);
        }
        self.calls_sent += 1;
        self.frame_has_calls = true;
    }

    /// Sends the unconfirmed inputs. Call it after sending the frame's reliable calls.
    pub(crate) fn send(
        &mut self,
        schema: &Schema,
        link: &mut dyn Connection,
        out: &mut BitWriter,
        now: Duration,
        is_paused: bool,
    ) {
        let uplink = &mut Uplink { schema, link, out, calls_sent: self.calls_sent };
        let frame_has_calls = std::mem::take(&mut self.frame_has_calls);
        for predicted in self.actors.values_mut() {
            if frame_has_calls {
                // The datagram is ignored if it overtakes the calls, which would cost a frame.
                predicted.send_in_order(uplink, usize::MAX);
            }
            predicted.end_frame();
            if is_paused {
                // The server drops the copies that went in order, so the next call needs its own.
                predicted.restart_sending();
            }
            // In a pause too, so that the server has inputs to run before this client hears of its end.
            predicted.send_datagrams(uplink, now);
        }
    }

    /// For a connection that has ended. Unconfirmed inputs are kept for the next.
    pub(crate) fn restart_sending(&mut self) {
        self.calls_sent = 0;
        for predicted in self.actors.values_mut() {
            predicted.restart_sending();
        }
    }

    /// About the most bytes that one [`reconcile`](Self::reconcile) of an actor handles. `weight`
    /// is what its replica is charged for.
    pub(crate) fn work_of(&self, id: ActorId, weight: usize) -> usize {
        let Some(Predicted { timeline, .. }) = self.actors.get(&id) else { return 0 };
        // One state for each replayed input, the confirmed one, and the one that is shown.
        let states = timeline.unconfirmed().len() + 2;
        states.saturating_mul(weight + STEP_WORK)
    }

    /// Drops what is kept for a replica that is being removed.
    pub(crate) fn forget(&mut self, id: ActorId, now: Duration) {
        self.handovers.remove(&id);
        self.takeovers.remove(&id);
        if let Some(mut predicted) = self.actors.remove(&id) {
            self.abandon(&mut predicted, now);
        }
    }

    /// Gives up all of a possession that has ended.
    fn abandon(&mut self, predicted: &mut Predicted, now: Duration) {
        predicted.abandon_inputs(&mut self.losses);
        self.handles.give_back(predicted.encoder.handle, now);
        self.spawns.abandon(predicted.actor, now);
    }

    /// Takes the server's word on which inputs of a possession ran.
    pub(crate) fn end_possession(&mut self, end: PossessionEnd) {
        match self.actors.get_mut(&end.actor) {
            Some(predicted) if predicted.timeline.possession == end.possession => {
                predicted.end = Some(end)
            }
            _ => self.losses.decide(end),
        }
    }

    /// For a session that has ended, once its replicas are removed.
    pub(crate) fn end_session(&mut self) {
        self.losses.end_session();
        self.spawns.end_session();
        self.to_reconcile.clear();
        self.misprediction = None;
    }

    #[inline]
    pub(crate) fn take_misprediction(&mut self) -> Option<Misprediction> {
        self.misprediction.take()
    }

    /// An actor's state after all of its inputs, in exact floats.
    pub(crate) fn predicted_state(&self, id: ActorId) -> Option<Row<'_>> {
        Some(self.actors.get(&id)?.timeline.predicted_state().all())
    }

    /// An actor's confirmed state in exact floats, and its unconfirmed inputs.
    pub(crate) fn confirmed(
        &self,
        id: ActorId,
    ) -> Option<(Row<'_>, impl Iterator<Item = Row<'_>>)> {
        let timeline = &self.actors.get(&id)?.timeline;
        let inputs = timeline.unconfirmed().iter().map(|input| input.timed.row.all());
        Some((timeline.confirmed_state().all(), inputs))
    }

    /// The game time of the last input that an actor was given.
    pub(crate) fn step_time(&self, id: ActorId) -> Option<Duration> {
        self.actors.get(&id)?.encoder.last_time()
    }

    /// The next driven actor that the game has to rewind and replay.
    #[inline]
    pub(crate) fn next_to_reconcile(&mut self) -> Option<AnyRef> {
        while let Some(id) = self.to_reconcile.pop_last() {
            if self.actors.contains_key(&id) {
                return Some(Ref::new(id));
            }
        }
        None
    }

    /// The next input that was accepted, and that the game has yet to hear is lost.
    #[inline]
    pub(crate) fn next_lost_input(&mut self) -> Option<Rejection> {
        self.losses.next_report()
    }
}

/// The index of an actor that can be given an input of this kind now.
fn find<T: Actor>(world: &World, actor: Ref<T>, is_pulled: bool) -> Result<ActorIndex, Error> {
    world.get(actor)?;
    let index = world.find(actor)?;
    if world.type_of(index).input.as_ref().is_none_or(|input| input.is_pulled != is_pulled) {
        let (name, kind) = (T::SPEC.name, if is_pulled { "driven" } else { "predicted" });
        return Err(Error::Protocol(format!(
            "`{name}` is not {kind}; register it with `.{kind}::<{name}>()`"
        )));
    }
    if world.is_paused() { Err(Error::Paused) } else { Ok(index) }
}

/// How long beyond a round trip an actor is predicted with no confirmation, if its updates are `period`
/// apart.
fn patience(max_catch_up: Duration, period: Duration) -> Duration {
    max_catch_up.max(MIN_PATIENCE.saturating_add(period).min(DEFAULT_CATCH_UP))
}

/// The least time between an actor's updates. Only an interpolated one is told of `set_frequency`.
fn update_period(world: &World, index: ActorIndex, timeline: &Timeline) -> Duration {
    match world.type_of(index).layout.period {
        Some(cell) => Duration::from_millis(cell.get(timeline.confirmed_state().all())),
        None => world.rules(index).period().unwrap_or_default(),
    }
}
