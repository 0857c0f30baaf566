//! Running the owner's inputs ahead of the server.
//!
//! The predicted state is always the last received state with the unconfirmed inputs run on it.
//! A correction is drawn as a blend from a ghost, which goes on from the state that was wrong.

use std::collections::VecDeque;
use std::time::Duration;

use super::Predict;
use super::step::MAX_CATCH_UP;
use crate::client::Client;
use crate::collections::Map;
use crate::error::Error;
use crate::ids::{ActorId, ActorIndex, Ref};
use crate::link::{Channel, Connection, MAX_DATAGRAM};
use crate::row::{Changes, Mode, Row, Rows};
use crate::schema::{ActorSchema, View};
use crate::value::replicate::flatten;
use crate::wire::bits::BitWriter;
use crate::wire::messages::{InputsHeader, MAX_UNRELIABLE};
use crate::wire::whole::write_value;
use crate::world::{World, check_arguments};

/// Far below where input numbers would be ambiguous.
const MAX_UNCONFIRMED: usize = 4096;
/// Unconfirmed inputs are sent again this often when there is no new one.
const RESEND: Duration = Duration::from_millis(30);
/// The most datagrams of one actor's inputs in a frame.
const MAX_DATAGRAMS: usize = 8;
/// Room in a datagram for the header of its inputs.
const HEADER_BITS: usize = 128;

#[derive(Debug)]
struct Step {
    input: Rows,
    encoded: BitWriter,
    after: Rows,
}

#[derive(Debug)]
struct Predicted {
    /// The number of the last confirmed input, and the state expected after it.
    confirmed: u16,
    expected: Rows,
    steps: VecDeque<Step>,
    /// Whether a step has ever written each leaf.
    written: Vec<bool>,
    /// With the time of its correction.
    ghost: Option<(Rows, Duration)>,
    next_send: Duration,
}

impl Predicted {
    fn state(&self) -> &Rows {
        self.steps.back().map_or(&self.expected, |step| &step.after)
    }

    /// Writes the leaves that steps write from `row` to the game's struct.
    fn assign(
        &self,
        actor: &ActorSchema,
        world: &mut World,
        index: ActorIndex,
        row: Row<'_>,
        changes: &mut Changes,
    ) {
        let written =
            actor.layout.leaves.iter().zip(&self.written).filter(|(_, written)| **written);
        changes.mark(row, written.map(|(leaf, _)| leaf.span()));
        world.assign(index, changes.update(row), Mode::WIRE);
    }

    /// Ends a correction at once.
    fn drop_ghost(&mut self, world: &mut World, index: ActorIndex) {
        if self.ghost.take().is_some() {
            let state = self.state().all();
            world.blend(index, state, state, 0.0);
        }
    }

    /// Draws what is left of a correction.
    fn blend(&mut self, world: &mut World, index: ActorIndex, now: Duration, time: Duration) {
        let Some((ghost, since)) = &self.ghost else { return };
        let (state, passed) = (self.state().all(), now - *since);
        let (from, t) =
            if passed < time { (ghost.all(), passed.div_duration_f32(time)) } else { (state, 0.0) };
        world.blend(index, from, state, t);
        self.ghost.take_if(|_| passed >= time);
    }
}

#[derive(Debug, Default)]
pub(crate) struct Prediction {
    disabled: bool,
    correction_time: Duration,
    actors: Map<ActorId, Predicted>,
    pub(crate) corrections: u64,
    changes: Changes,
}

impl Prediction {
    pub(crate) fn new(correction_time: Duration) -> Self {
        Self { correction_time, ..Self::default() }
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.actors
            .values()
            .all(|predicted| predicted.steps.is_empty() && predicted.ghost.is_none())
    }

    /// About the bytes that one [`reconcile`](Self::reconcile) of an actor handles.
    pub(crate) fn work_of(&self, id: ActorId) -> usize {
        self.actors.get(&id).map_or(0, |predicted| {
            (predicted.steps.len() + 2).saturating_mul(predicted.expected.weight() + 256)
        })
    }

    pub(crate) fn forget(&mut self, id: ActorId) {
        self.actors.remove(&id);
    }

    /// Takes a predicted type's received state, after it was copied to the game's struct.
    pub(crate) fn reconcile(
        &mut self,
        actor: &ActorSchema,
        world: &mut World,
        index: ActorIndex,
        row: Row<'_>,
        now: Duration,
    ) {
        let (entry, layout) = (world.entry(index), &actor.layout);
        let (Some(code), Some(input)) =
            (&world.protocol().code(entry.type_index).input, layout.input)
        else {
            return;
        };
        let advance = code.advance;
        if !entry.view.contains(View::AUTONOMOUS) {
            if let Some(mut predicted) = self.actors.remove(&entry.id) {
                predicted.steps.clear();
                predicted.expected.all_mut().copy_from(row);
                predicted.drop_ghost(world, index);
                predicted.assign(actor, world, index, row, &mut self.changes);
            }
            return;
        }
        let confirmed = input.get(row) as u16;
        let predicted = self.actors.entry(entry.id).or_insert_with(|| Predicted {
            confirmed,
            expected: Rows { len: 1, bytes: row.bytes.to_vec(), lists: row.lists.to_vec() },
            steps: VecDeque::new(),
            written: vec![false; layout.leaves.len()],
            ghost: None,
            next_send: Duration::ZERO,
        });
        let was = predicted.state().clone();
        let done =
            usize::from(confirmed.wrapping_sub(predicted.confirmed)).min(predicted.steps.len());
        let teleports = |row: Row<'_>| layout.motion.map(|motion| motion.get(row) >> 1);
        let jumped = teleports(row) != teleports(predicted.expected.all());
        predicted.steps.drain(..done);
        predicted.confirmed = confirmed;
        predicted.expected.all_mut().copy_from(row);
        let mut before = row;
        for step in &mut predicted.steps {
            step.after.all_mut().copy_from(before);
            advance(world, index, step.after.all_mut(), step.input.all());
            note_written(actor, &mut predicted.written, before, step.after.all());
            before = step.after.all();
        }

        let (mut wrong, mut moved) = (false, false);
        for (leaf, written) in layout.leaves.iter().zip(&predicted.written) {
            if leaf.of(was.all()) != leaf.of(predicted.state().all()) {
                (wrong, moved) = (wrong || *written, moved || leaf.interpolated);
            }
        }
        self.corrections += u64::from(wrong);
        if self.disabled {
            return;
        } else if jumped {
            predicted.drop_ghost(world, index);
        } else if moved {
            let mut ghost = was;
            if let Some((old, since)) = &predicted.ghost {
                // Start from where the last correction had got to.
                let t = (now - *since).div_duration_f32(self.correction_time).min(1.0);
                world.blend(index, old.all(), ghost.all(), t);
                let mut shown = ghost.clone();
                world.store(index, shown.all_mut(), Mode::WIRE);
                let interpolated = layout.leaves.iter().filter(|leaf| leaf.interpolated);
                interpolated.for_each(|leaf| leaf.copy(shown.all(), &mut ghost.all_mut()));
            }
            predicted.ghost = Some((ghost, now));
        }
        predicted.assign(actor, world, index, predicted.state().all(), &mut self.changes);
        predicted.blend(world, index, now, self.correction_time);
    }

    pub(crate) fn advance(&mut self, world: &mut World, now: Duration) {
        for (id, predicted) in &mut self.actors {
            if let Some(index) = world.index_of(*id) {
                predicted.blend(world, index, now, self.correction_time);
            }
        }
    }

    /// Sends every unconfirmed input, oldest first, so that no loss leaves a gap.
    pub(crate) fn send(&mut self, link: &mut dyn Connection, out: &mut BitWriter, now: Duration) {
        for (id, predicted) in
            self.actors.iter_mut().filter(|(_, predicted)| now >= predicted.next_send)
        {
            predicted.next_send = now + RESEND;
            let mut rest = &predicted.steps.make_contiguous()[..];
            let mut number = predicted.confirmed.wrapping_add(1);
            for _ in 0..MAX_DATAGRAMS {
                let mut bits = HEADER_BITS;
                let fitting = rest.iter().take(255).take_while(|step| {
                    bits += step.encoded.len();
                    bits <= MAX_DATAGRAM * 8
                });
                let count @ 1.. = fitting.count() else { break };
                InputsHeader { actor: *id, first: number, count: count as u8 }.write(out);
                rest[..count]
                    .iter()
                    .for_each(|step| out.append(step.encoded.bytes(), step.encoded.len()));
                link.send(Channel::Datagram, out.bytes());
                (rest, number) = (&rest[count..], number.wrapping_add(count as u16));
            }
        }
    }
}

fn note_written(actor: &ActorSchema, written: &mut [bool], before: Row<'_>, after: Row<'_>) {
    for (leaf, written) in actor.layout.leaves.iter().zip(written) {
        *written |= leaf.of(before) != leaf.of(after);
    }
}

impl Client {
    /// Moves this client's own actor by one [step](Predict::step) at once, and sends the input.
    ///
    /// Fails with [`Error::QueueFull`] when a second's worth is unconfirmed, beyond the round
    /// trip; the actor then waits for the server.
    pub fn input<T: Predict>(&mut self, actor: Ref<T>, input: T::Input) -> Result<(), Error> {
        let (world, prediction) = (&mut self.world, &mut self.replicas.prediction);
        let index = world.get(actor).and(world.find(actor))?;
        let declared = self.protocol.actor(world.entry(index).type_index);
        let code = self.protocol.code(world.entry(index).type_index).input.as_ref();
        let (predictor, advance) =
            declared.input.as_ref().zip(code.map(|code| code.advance)).ok_or_else(|| {
                Error::Protocol(format!(
                    "`{0}` is not predicted; register it with `.predicted::<{0}>()`",
                    T::SPEC.name
                ))
            })?;
        if world.has_authority(actor) {
            return world.with(actor, |actor, cx| {
                actor.step(&input, cx);
                actor.after_step(&input, cx);
            });
        }
        let predicted = prediction.actors.get_mut(&actor.id).ok_or(Error::NotOwner)?;
        let line =
            self.line.as_ref().filter(|line| line.accepted).ok_or(Error::NotConnected(None))?;
        let blind = MAX_CATCH_UP + line.clock.round_trip.unwrap_or_default();
        if predicted.steps.len() == MAX_UNCONFIRMED
            || T::STEP.saturating_mul(predicted.steps.len() as u32) > blind
        {
            return Err(Error::QueueFull);
        }
        let (input, node) =
            (flatten(&input, Mode::WIRE), self.protocol.schema().layout(predictor.layout));
        check_arguments(self.protocol.schema(), &predictor.name, node, input.all(), false)?;
        let mut encoded = BitWriter::default();
        write_value(self.protocol.schema(), &mut encoded, node, input.all());
        if let bytes @ MAX_UNRELIABLE.. = encoded.bytes().len() {
            return Err(Error::TooLargeForDatagram { name: predictor.name.clone(), bytes });
        }
        let (before, mut written) = (predicted.state(), predicted.written.clone());
        let mut after = before.clone();
        advance(world, index, after.all_mut(), input.all());
        note_written(declared, &mut written, before.all(), after.all());
        if let Some((ghost, _)) = &mut predicted.ghost {
            advance(world, index, ghost.all_mut(), input.all());
        }
        predicted.steps.push_back(Step { input, encoded, after });
        (predicted.written, predicted.next_send) = (written, Duration::ZERO);
        if !prediction.disabled {
            predicted.assign(
                declared,
                world,
                index,
                predicted.state().all(),
                &mut prediction.changes,
            );
            predicted.blend(world, index, self.now, prediction.correction_time);
        }
        Ok(())
    }

    /// Turns prediction off or on. While it is off, inputs are sent and the actor waits for the server.
    pub fn set_prediction(&mut self, on: bool) {
        let prediction = &mut self.replicas.prediction;
        prediction.disabled = !on;
        for (id, predicted) in &mut prediction.actors {
            let Some(index) = self.world.index_of(*id) else { continue };
            predicted.drop_ghost(&mut self.world, index);
            let row = if on { predicted.state() } else { &predicted.expected }.all();
            let actor = self.protocol.actor(self.world.entry(index).type_index);
            predicted.assign(actor, &mut self.world, index, row, &mut prediction.changes);
        }
    }
}
