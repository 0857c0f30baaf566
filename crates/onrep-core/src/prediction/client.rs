//! The client's side: taking the game's inputs, sending them, and reconciling with the server.
//!
//! A replica is predicted exactly while it is an autonomous proxy. Each input that is accepted
//! stays in a timeline until it is confirmed, or is handed to [`Losses`].

use std::time::Duration;

use super::Predict;
use super::correction::Correction;
use super::handover::Handover;
use super::losses::Losses;
use super::misprediction::Misprediction;
use super::predict::DEFAULT_CATCH_UP;
use super::predicted::{Predicted, Uplink};
use super::proxy::{Proxy, interpolated_leaves};
use super::timeline::{Input, Timeline};
use crate::calls::Rejection;
use crate::collections::Map;
use crate::error::Error;
use crate::ids::{ActorId, ActorIndex, Ref};
use crate::link::Connection;
use crate::row::{Changes, Mode, Row};
use crate::schema::{ActorSchema, InputCells, InputSchema, Schema, View};
use crate::value::replicate::{Replicate, flatten};
use crate::wire::bits::BitWriter;
use crate::wire::messages::{MAX_UNRELIABLE, PossessionEnd};
use crate::wire::whole::write_value;
use crate::world::{World, check_arguments};

/// Far below where input numbers, which wrap at 2^16, would be ambiguous.
const MAX_UNCONFIRMED: usize = 4096;
/// However little an actor may catch up, a tick, a frame, jitter and a few losses can delay an
/// input's confirmation by this much more than a round trip.
const MIN_PATIENCE: Duration = Duration::from_millis(250);
/// What a step costs besides the bytes of its state, in bytes handled.
const STEP_WORK: usize = 256;
/// An actor that this client loses is drawn back at most one part in this many as fast as it came.
const HANDOVER_SLOWNESS: u32 = 2;

/// All that one client predicts.
#[derive(Debug, Default)]
pub(crate) struct Prediction {
    /// While set, inputs are sent and replayed as ever, but the results are not shown.
    disabled: bool,
    correction_time: Duration,
    actors: Map<ActorId, Predicted>,
    /// The actors that it predicted until lately.
    handovers: Map<ActorId, Handover>,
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

/// A received state of a predicted type.
struct Received<'a> {
    id: ActorId,
    input: &'a InputSchema,
    cells: InputCells,
    row: Row<'a>,
    now: Duration,
}

impl Received<'_> {
    fn last_input(&self) -> u16 {
        self.cells.last.get(self.row) as u16
    }

    fn possession(&self) -> u16 {
        self.cells.possession.get(self.row) as u16
    }
}

impl Prediction {
    pub(crate) fn new(correction_time: Duration, reports_corrections: bool) -> Self {
        Self { correction_time, reports_corrections, ..Self::default() }
    }

    /// Whether every input is confirmed, and every correction drawn.
    pub(crate) fn is_settled(&self) -> bool {
        let is_settled = |predicted: &Predicted| {
            predicted.timeline.unconfirmed().is_empty() && predicted.correction.is_none()
        };
        self.handovers.is_empty() && self.actors.values().all(is_settled)
    }

    /// Does the work of `Client::input`. `round_trip` is `None` while the client is not connected.
    pub(crate) fn input<T: Predict>(
        &mut self,
        world: &mut World,
        actor: Ref<T>,
        input: &T::Input,
        round_trip: Option<Duration>,
        now: Duration,
    ) -> Result<(), Error> {
        world.get(actor)?;
        let index = world.find(actor)?;
        let protocol = world.protocol().clone();
        let declared = protocol.actor(world.entry(index).type_index);
        let Some(input_schema) = &declared.input else {
            let name = T::SPEC.name;
            return Err(Error::Protocol(format!(
                "`{name}` is not predicted; register it with `.predicted::<{name}>()`"
            )));
        };
        if world.has_authority(actor) {
            return world.with(actor, |actor, cx| {
                actor.step(input, cx);
                actor.after_step(input, cx);
            });
        }

        let predicted = self.actors.get_mut(&actor.id).ok_or(Error::NotOwner)?;
        let round_trip = round_trip.ok_or(Error::NotConnected(None))?;
        // The server would never make up a longer gap, so the actor would stay that far behind.
        let unconfirmed = predicted.timeline.unconfirmed().len();
        let ahead = T::STEP.saturating_mul(unconfirmed as u32);
        let patience = patience(T::MAX_CATCH_UP, update_period(world, index, &predicted.timeline));
        if ahead > patience.saturating_add(round_trip) || unconfirmed == MAX_UNCONFIRMED {
            return Err(Error::QueueFull);
        }
        let input = encode(protocol.schema(), input_schema, input)?;

        let calls_before = world.outbox().calls().len();
        let layout = &declared.layout;
        let proxy = &mut Proxy { world, index, layout, changes: &mut self.changes };
        predicted.push(proxy, input, calls_before);
        if !self.disabled {
            predicted.show(proxy, now);
        }
        Ok(())
    }

    /// Call it just before sending the reliable call at this position in the outbox.
    pub(crate) fn send_before_call(
        &mut self,
        position: usize,
        link: &mut dyn Connection,
        out: &mut BitWriter,
    ) {
        let uplink = &mut Uplink { link, out, calls_sent: self.calls_sent };
        for predicted in self.actors.values_mut() {
            predicted.send_in_order(uplink, position);
        }
        self.calls_sent += 1;
        self.frame_has_calls = true;
    }

    /// Sends the unconfirmed inputs. Call it after sending the frame's reliable calls.
    pub(crate) fn send(&mut self, link: &mut dyn Connection, out: &mut BitWriter, now: Duration) {
        let uplink = &mut Uplink { link, out, calls_sent: self.calls_sent };
        let frame_has_calls = std::mem::take(&mut self.frame_has_calls);
        for predicted in self.actors.values_mut() {
            if frame_has_calls {
                // The datagram is ignored if it overtakes the calls, which would cost a frame.
                predicted.send_in_order(uplink, usize::MAX);
            }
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

    /// Takes a predicted type's received row, after it was copied to the game's struct.
    pub(crate) fn reconcile(
        &mut self,
        actor: &ActorSchema,
        world: &mut World,
        index: ActorIndex,
        row: Row<'_>,
        now: Duration,
    ) {
        let (Some(input), Some(cells)) = (&actor.input, actor.layout.input) else { return };
        let entry = world.entry(index);
        let id = entry.id;
        let is_autonomous = entry.view.contains(View::AUTONOMOUS);
        let is_predicted = self.actors.contains_key(&id);
        if !is_autonomous && !is_predicted && !self.handovers.contains_key(&id) {
            return;
        }

        let mut changes = std::mem::take(&mut self.changes);
        let proxy = &mut Proxy { world, index, layout: &actor.layout, changes: &mut changes };
        let received = Received { id, input, cells, row, now };
        match (is_predicted, is_autonomous) {
            (false, true) => self.start_predicting(proxy, received),
            (true, true) => self.replay(proxy, received),
            (true, false) => self.stop_predicting(proxy, received),
            (false, false) => self.follow_handover(proxy, received),
        }
        self.changes = changes;
    }

    /// The struct holds the actor as it was last drawn, which for an onlooker is in the past.
    fn start_predicting(&mut self, proxy: &mut Proxy<'_>, received: Received<'_>) {
        let exact = proxy.exact_state(received.row);
        if let Some(mut handover) = self.handovers.remove(&received.id)
            && handover.follow(proxy, exact.get().clone())
        {
            handover.draw(proxy, received.now);
        }
        let mut drawn = exact.get().clone();
        proxy.read_drawn(&mut drawn);

        let possession = received.possession();
        let timeline = Timeline::new(proxy.layout, received.last_input(), exact);
        let mut predicted =
            Predicted::new(received.id, received.input.name.clone(), possession, timeline);
        let state = predicted.timeline.predicted_state();
        let is_elsewhere = proxy.differ_as_sent([&drawn, state], interpolated_leaves(proxy.layout));
        if is_elsewhere && !self.disabled {
            predicted.correction = Some(Correction::new(drawn, received.now, self.correction_time));
        } else {
            proxy.draw(state);
        }
        self.actors.insert(received.id, predicted);
    }

    fn replay(&mut self, proxy: &mut Proxy<'_>, received: Received<'_>) {
        let Some(predicted) = self.actors.get_mut(&received.id) else { return };
        let mut length = self.correction_time;
        if predicted.possession != received.possession() {
            // The client lost the actor and regained it, and saw no state from in between.
            length = handover_time(predicted, received.input, self.correction_time);
            predicted.abandon_inputs(&mut self.losses);
            predicted.possession = received.possession();
        }
        let timeline = &mut predicted.timeline;
        let teleported = proxy.teleported(timeline.confirmed_state(), received.row);
        timeline.confirm(proxy, received.last_input(), received.row);

        // A change to a field that steps never write is news, not a misprediction. Nor is one
        // below a field's precision, such as the last bit of a sine on another platform.
        let written = timeline.written_leaves(proxy.layout);
        if proxy.differ_as_sent([timeline.previous_state(), timeline.predicted_state()], written) {
            self.corrections += 1;
            if self.reports_corrections {
                self.misprediction = Some(Misprediction::find(proxy, timeline));
            }
        }
        if self.disabled {
            return;
        }
        if teleported {
            predicted.drop_correction();
            proxy.draw(predicted.timeline.predicted_state());
        } else {
            predicted.correct_from(proxy, received.now, length);
        }
        predicted.show(proxy, received.now);
    }

    fn stop_predicting(&mut self, proxy: &mut Proxy<'_>, received: Received<'_>) {
        let Some(mut predicted) = self.actors.remove(&received.id) else { return };
        let length = handover_time(&predicted, received.input, self.correction_time);
        predicted.abandon_inputs(&mut self.losses);

        let timeline = &predicted.timeline;
        let drawn = predicted.as_drawn(proxy, timeline.predicted_state().clone(), received.now);
        // The update wrote only what the server changed, and the rest is still as predicted.
        let state = proxy.exact_state(received.row).into_rows();
        predicted.assign_written(proxy, &state);
        proxy.draw(&state);

        let is_smoothed = !self.disabled && proxy.layout.motion.is_some();
        if is_smoothed && !proxy.teleported(timeline.confirmed_state(), received.row) {
            let correction = Correction::new(drawn, received.now, length);
            self.handovers.insert(received.id, Handover::new(correction, state));
        }
    }

    fn follow_handover(&mut self, proxy: &mut Proxy<'_>, received: Received<'_>) {
        let state = proxy.exact_state(received.row).into_rows();
        if let Some(handover) = self.handovers.get_mut(&received.id)
            && !handover.follow(proxy, state)
        {
            self.handovers.remove(&received.id);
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
    pub(crate) fn forget(&mut self, id: ActorId) {
        self.handovers.remove(&id);
        if let Some(mut predicted) = self.actors.remove(&id) {
            predicted.abandon_inputs(&mut self.losses);
        }
    }

    /// Takes the server's word on which inputs of a possession ran.
    pub(crate) fn end_possession(&mut self, end: PossessionEnd) {
        match self.actors.get_mut(&end.actor) {
            Some(predicted) if predicted.possession == end.possession => predicted.end = Some(end),
            _ => self.losses.decide(end),
        }
    }

    /// For a session that has ended, once its replicas are removed.
    pub(crate) fn end_session(&mut self) {
        self.losses.end_session();
        self.misprediction = None;
    }

    #[inline]
    pub(crate) fn take_misprediction(&mut self) -> Option<Misprediction> {
        self.misprediction.take()
    }

    /// An actor's state after all of its inputs, in [exact](Mode::EXACT) floats.
    pub(crate) fn predicted_state(&self, id: ActorId) -> Option<Row<'_>> {
        Some(self.actors.get(&id)?.timeline.predicted_state().all())
    }

    /// The next input that was accepted, and that the game has yet to hear is lost.
    #[inline]
    pub(crate) fn next_lost_input(&mut self) -> Option<Rejection> {
        self.losses.next_report()
    }

    /// Call it before interpolation draws a frame, and [`advance`](Self::advance) after.
    pub(crate) fn undraw_handovers(&mut self, world: &mut World) {
        for_each_proxy(&mut self.handovers, world, &mut self.changes, |handover, proxy| {
            handover.undraw(proxy);
        });
    }

    /// Draws the corrections as they stand at `now`.
    pub(crate) fn advance(&mut self, world: &mut World, now: Duration) {
        for_each_proxy(&mut self.actors, world, &mut self.changes, |predicted, proxy| {
            predicted.draw_correction(proxy, now);
        });
        for_each_proxy(&mut self.handovers, world, &mut self.changes, |handover, proxy| {
            handover.draw(proxy, now);
        });
        self.handovers.retain(|_, handover| !handover.is_over(now));
    }

    /// Shows each actor as predicted, or else as the server last sent it.
    pub(crate) fn set_enabled(&mut self, world: &mut World, on: bool) {
        self.disabled = !on;
        for_each_proxy(&mut self.actors, world, &mut self.changes, |predicted, proxy| {
            predicted.cancel_correction(proxy);
            let timeline = &predicted.timeline;
            let shown = if on { timeline.predicted_state() } else { timeline.confirmed_state() };
            predicted.assign_written(proxy, shown);
        });
    }
}

fn for_each_proxy<T>(
    actors: &mut Map<ActorId, T>,
    world: &mut World,
    changes: &mut Changes,
    mut visit: impl FnMut(&mut T, &mut Proxy<'_>),
) {
    for (id, kept) in actors {
        let Some(index) = world.index_of(*id) else { continue };
        let protocol = world.protocol().clone();
        let layout = &protocol.actor(world.entry(index).type_index).layout;
        visit(kept, &mut Proxy { world, index, layout, changes });
    }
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

/// How long to take over undoing all of an actor's unconfirmed inputs. On a slow link they have
/// taken it too far for the time of an ordinary correction.
fn handover_time(predicted: &Predicted, input: &InputSchema, correction: Duration) -> Duration {
    if correction.is_zero() {
        return Duration::ZERO;
    }
    let steps = predicted.timeline.unconfirmed().len() as u32;
    correction.max(input.step.saturating_mul(steps * HANDOVER_SLOWNESS))
}

/// Encodes an input, unless the server would refuse it or it could not be sent.
fn encode(schema: &Schema, declared: &InputSchema, input: &impl Replicate) -> Result<Input, Error> {
    let node = schema.layout(declared.layout);
    let row = flatten(input, Mode::WIRE);
    check_arguments(schema, &declared.name, node, row.all(), false)?;
    let mut encoded = BitWriter::default();
    write_value(schema, &mut encoded, node, row.all());
    let bytes = encoded.bytes().len();
    if bytes >= MAX_UNRELIABLE {
        return Err(Error::TooLargeForDatagram { name: declared.name.clone(), bytes });
    }
    Ok(Input { row, encoded })
}
