//! The client's side: taking the game's inputs, sending them, and reconciling with the server.
//!
//! A replica is predicted exactly while it is an autonomous proxy.

use std::time::Duration;

use super::correction::Correction;
use super::proxy::Proxy;
use super::timeline::{Input, Timeline};
use super::{MAX_CATCH_UP, Predict};
use crate::collections::Map;
use crate::error::Error;
use crate::ids::{ActorId, ActorIndex, Ref};
use crate::link::{Channel, Connection};
use crate::row::{Changes, Mode, Row};
use crate::schema::{ActorLayout, ActorSchema, InputSchema, Leaf, Schema, View};
use crate::value::replicate::{Replicate, flatten};
use crate::wire::bits::BitWriter;
use crate::wire::messages::{InputsHeader, MAX_UNRELIABLE};
use crate::wire::whole::write_value;
use crate::world::{World, check_arguments};

/// Far below where input numbers, which wrap at 2^16, would be ambiguous.
const MAX_UNCONFIRMED: usize = 4096;
/// Unconfirmed inputs are sent again this often when there is no new one.
const RESEND: Duration = Duration::from_millis(30);
/// The most datagrams of one actor's inputs in a frame.
const MAX_DATAGRAMS: usize = 8;
/// What a step costs besides the bytes of its state, in bytes handled.
const STEP_WORK: usize = 256;

/// An actor that this client predicts.
#[derive(Debug)]
struct Predicted {
    timeline: Timeline,
    correction: Option<Correction>,
    /// When its unconfirmed inputs are next sent.
    next_send: Duration,
}

impl Predicted {
    /// Writes the prediction to the game's struct, with what is left of a correction.
    fn show(&mut self, proxy: &mut Proxy<'_>, now: Duration) {
        self.assign_written(proxy, self.timeline.predicted_state().all());
        self.draw_correction(proxy, now);
    }

    fn assign_written(&self, proxy: &mut Proxy<'_>, state: Row<'_>) {
        proxy.assign(state, self.timeline.written_leaves(proxy.layout));
    }

    fn draw_correction(&mut self, proxy: &mut Proxy<'_>, now: Duration) {
        let Some(correction) = &self.correction else { return };
        correction.draw(proxy, self.timeline.predicted_state().all(), now);
        if correction.is_over(now) {
            self.correction = None;
        }
    }

    /// Ends any correction at once, with the actor drawn at `state`.
    fn cancel_correction(correction: &mut Option<Correction>, proxy: &mut Proxy<'_>, at: Row<'_>) {
        if correction.take().is_some() {
            proxy.draw(at);
        }
    }

    /// Sends every unconfirmed input, oldest first, so that no loss leaves a gap.
    fn send(&self, actor: ActorId, link: &mut dyn Connection, out: &mut BitWriter) {
        let unconfirmed = self.timeline.unconfirmed();
        let mut sent = 0;
        for _ in 0..MAX_DATAGRAMS {
            if sent == unconfirmed.len() {
                break;
            }
            let header = InputsHeader { actor, first: self.timeline.number_at(sent) };
            sent += header.write(unconfirmed.range(sent..).map(|input| &input.encoded), out);
            link.send(Channel::Datagram, out.bytes());
        }
    }
}

/// All that one client predicts.
#[derive(Debug, Default)]
pub(crate) struct Prediction {
    /// While set, inputs are sent and replayed as ever, but the results are not shown.
    disabled: bool,
    correction_time: Duration,
    actors: Map<ActorId, Predicted>,
    /// How many received states have changed a prediction.
    pub(crate) corrections: u64,
    /// Scratch.
    changes: Changes,
}

impl Prediction {
    pub(crate) fn new(correction_time: Duration) -> Self {
        Self { correction_time, ..Self::default() }
    }

    /// Whether every input is confirmed, and every correction drawn.
    pub(crate) fn is_settled(&self) -> bool {
        self.actors.values().all(|predicted| {
            predicted.timeline.unconfirmed().is_empty() && predicted.correction.is_none()
        })
    }

    /// About the bytes that one [`reconcile`](Self::reconcile) of an actor handles.
    pub(crate) fn work_of(&self, id: ActorId) -> usize {
        let Some(Predicted { timeline, .. }) = self.actors.get(&id) else { return 0 };
        // One state for each replayed input, the confirmed one, and the one that is shown.
        let states = timeline.unconfirmed().len() + 2;
        states.saturating_mul(timeline.confirmed_state().weight() + STEP_WORK)
    }

    /// Drops what is kept for a replica that is being removed.
    pub(crate) fn forget(&mut self, id: ActorId) {
        self.actors.remove(&id);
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
        if ahead > MAX_CATCH_UP + round_trip || unconfirmed == MAX_UNCONFIRMED {
            return Err(Error::QueueFull);
        }
        let input = encode(protocol.schema(), input_schema, input)?;

        let proxy =
            &mut Proxy { world, index, layout: &declared.layout, changes: &mut self.changes };
        if let Some(correction) = &mut predicted.correction {
            correction.step(proxy, &input.row);
        }
        predicted.timeline.push(proxy, input);
        predicted.next_send = Duration::ZERO;
        if !self.disabled {
            predicted.show(proxy, now);
        }
        Ok(())
    }

    /// Sends the unconfirmed inputs of each actor that has a new one, or is due to repeat them.
    pub(crate) fn send(&mut self, link: &mut dyn Connection, out: &mut BitWriter, now: Duration) {
        for (id, predicted) in &mut self.actors {
            if now >= predicted.next_send {
                predicted.next_send = now + RESEND;
                predicted.send(*id, link, out);
            }
        }
    }

    /// Takes a predicted type's received state, after it was copied to the game's struct.
    pub(crate) fn reconcile(
        &mut self,
        actor: &ActorSchema,
        world: &mut World,
        index: ActorIndex,
        received: Row<'_>,
        now: Duration,
    ) {
        let entry = world.entry(index);
        let layout = &actor.layout;
        let Some(input_cell) = layout.input else { return };
        let proxy = &mut Proxy { world, index, layout, changes: &mut self.changes };
        if !entry.view.contains(View::AUTONOMOUS) {
            if let Some(mut former) = self.actors.remove(&entry.id) {
                // The update wrote only what the server changed, and the rest is still predicted.
                Predicted::cancel_correction(&mut former.correction, proxy, received);
                former.assign_written(proxy, received);
            }
            return;
        }

        let confirmed = input_cell.get(received) as u16;
        let predicted = self.actors.entry(entry.id).or_insert_with(|| Predicted {
            timeline: Timeline::new(layout, confirmed, received),
            correction: None,
            next_send: Duration::ZERO,
        });
        let teleported = teleports(layout, received)
            != teleports(layout, predicted.timeline.confirmed_state().all());
        let mut previous = predicted.timeline.confirm(proxy, confirmed, received);
        let current = predicted.timeline.predicted_state().all();

        // A change to a field that steps never write is news from the server, not a misprediction.
        let differs = |leaf: &Leaf| leaf.of(previous.all()) != leaf.of(current);
        if predicted.timeline.written_leaves(layout).any(differs) {
            self.corrections += 1;
        }
        if self.disabled {
            return;
        }
        if teleported {
            Predicted::cancel_correction(&mut predicted.correction, proxy, current);
        } else if layout.leaves.iter().any(|leaf| leaf.interpolated && differs(leaf)) {
            if let Some(unfinished) = &predicted.correction {
                // The new correction starts from where that one has brought the actor.
                unfinished.draw(proxy, previous.all(), now);
                proxy.read_drawn(&mut previous);
            }
            predicted.correction = Some(Correction::new(previous, now, self.correction_time));
        }
        predicted.show(proxy, now);
    }

    /// Draws the corrections as they stand at `now`.
    pub(crate) fn advance(&mut self, world: &mut World, now: Duration) {
        self.for_each_actor(world, |predicted, proxy| predicted.draw_correction(proxy, now));
    }

    /// Shows each actor as predicted, or else as the server last sent it.
    pub(crate) fn set_enabled(&mut self, world: &mut World, on: bool) {
        self.disabled = !on;
        self.for_each_actor(world, |predicted, proxy| {
            let timeline = &predicted.timeline;
            let ahead = timeline.predicted_state().all();
            let shown = if on { ahead } else { timeline.confirmed_state().all() };
            Predicted::cancel_correction(&mut predicted.correction, proxy, ahead);
            predicted.assign_written(proxy, shown);
        });
    }

    fn for_each_actor(
        &mut self,
        world: &mut World,
        mut visit: impl FnMut(&mut Predicted, &mut Proxy<'_>),
    ) {
        if self.actors.is_empty() {
            return;
        }
        let protocol = world.protocol().clone();
        for (id, predicted) in &mut self.actors {
            let Some(index) = world.index_of(*id) else { continue };
            let layout = &protocol.actor(world.entry(index).type_index).layout;
            visit(predicted, &mut Proxy { world, index, layout, changes: &mut self.changes });
        }
    }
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

/// The count of teleports in a state of an interpolated type.
fn teleports(layout: &ActorLayout, state: Row<'_>) -> Option<u64> {
    layout.motion.map(|motion| motion.get(state) >> 1)
}
