//! Running the inputs in a message, or keeping them until the game takes them.

use std::time::Duration;

use super::older::OlderInput;
use super::{InputRunner, count_after};
use crate::calls::{Attempt, Delivered, REJECTION_WORK, RejectReason, Rejection};
use crate::ids::{ActorId, ActorIndex, ClientId};
use crate::prediction::claims::{Reach, step_time};
use crate::prediction::clock::Timing;
use crate::prediction::driven::InputRate;
use crate::prediction::order::MAX_HOLD;
use crate::row::{Row, Rows};
use crate::schema::InputSchema;
use crate::wire::bits::BitWriter;
use crate::wire::messages::{InputsHeader, Kind, SameInputs, write_same_input};
use crate::wire::{Decoded, Fault};
use crate::world::{InputInfo, World};

/// An `Inputs` message.
#[derive(Clone, Copy)]
pub(crate) struct ReceivedInputs<'a> {
    pub(crate) message: &'a [u8],
    pub(crate) client: ClientId,
    /// The game time at which it counts as arriving.
    pub(crate) at: Duration,
    pub(crate) reach: Reach,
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

/// The next input of a driven actor, which the game has asked for.
pub(crate) struct Pulled {
    pub(crate) client: ClientId,
    pub(crate) input: Rows,
    pub(crate) delivered: Decoded<Delivered>,
}

fn attempt<'a>(
    world: &World,
    index: ActorIndex,
    input: &'a InputSchema,
    client: ClientId,
) -> Attempt<'a> {
    Attempt { actor: world.any_ref(index), name: &input.name, client: Some(client) }
}

/// Validates and runs an input whose turn it is.
fn deliver(
    world: &mut World,
    index: ActorIndex,
    client: ClientId,
    (row, info): (Row<'_>, InputInfo),
) -> Decoded<Delivered> {
    let protocol = world.protocol().clone();
    let type_index = world.entry(index).type_index;
    let declared = protocol.actor(type_index).input.as_ref();
    let (input, code) = declared.zip(protocol.code(type_index).input.as_ref()).ok_or(NO_INPUTS)?;
    let attempt = attempt(world, index, input, client);
    if !protocol.schema().all_finite(protocol.schema().layout(input.layout), row) {
        return Ok(attempt.reject(RejectReason::NonFinite));
    }
    attempt.conclude((code.run)(world, index, client, (row, info)), "input")
}

const NO_INPUTS: Fault = Fault::Invalid("inputs for an actor that takes none");

impl InputRunner {
    /// Writes the `Inputs` message that a `SameInputs` stands for. False if it has nothing new.
    pub(crate) fn spell_out(
        &self,
        world: &World,
        client: ClientId,
        same: SameInputs,
        out: &mut BitWriter,
    ) -> bool {
        let bound = self.handles.get(&client).and_then(|all| *all.get(usize::from(same.handle))?);
        let Some((actor, possession)) = bound else { return false };
        let Some((index, controlled)) = world.index_of(actor).zip(self.actors.get(&actor)) else {
            return false;
        };
        let Some(input) = &world.type_of(index).input else { return false };
        let last = world.rules(index).last_input.wrapping_add(controlled.buffer.len() as u16);
        let Ok(count @ 1..) = u8::try_from(count_after(last, same.newest)) else { return false };

        // A client sends this only once its calls are known to have arrived.
        let header =
            InputsHeader { actor, possession, first: last.wrapping_add(1), calls_before: 0 };
        header.begin(count, out);
        for before_newest in (0..count).rev() {
            let offset = same.view_offset_before(before_newest.into(), input.step);
            write_same_input(world.schema_of(client), out, offset);
        }
        true
    }

    fn bind(&mut self, client: ClientId, handle: u8, actor: ActorId, possession: u16) {
        let handles = self.handles.entry(client).or_default();
        handles.resize(handles.len().max(usize::from(handle) + 1), None);
        handles[usize::from(handle)] = Some((actor, possession));
    }

    /// Runs the new inputs in a message.
    ///
    /// `count_work` is told what each input cost to decode, and `dropped` of each that is refused.
    pub(crate) fn run(
        &mut self,
        world: &mut World,
        ReceivedInputs { message, client, at, reach }: ReceivedInputs<'_>,
        mut count_work: impl FnMut(usize) -> Decoded<()>,
        mut dropped: impl FnMut(Rejection),
    ) -> Decoded<Progress> {
        let protocol = world.protocol().clone();
        let schema = protocol.schema();
        let (_, mut reader) = Kind::of(message)?;
        let (header, count) = InputsHeader::read(&mut reader)?;
        let dialect = world.dialect_of(client).cloned();
        for offset in 0..count {
            // The client is told of inputs that lose a race with a despawn or a change of owner.
            // An input can itself cause either, so this is asked for each.
            let Some(index) = world.index_of(header.actor) else { break };
            if !world.is_controlled_by(index, client) {
                break;
            }
            let input = match &schema.actor(world.entry(index).type_index).input {
                Some(input) => input,
                // The last actor with this key may have been of a type that takes them.
                None if header.actor.is_level() => break,
                None => return Err(NO_INPUTS),
            };
            let Some(controlled) = self.actors.get_mut(&header.actor) else { break };
            let (possession, last_input) =
                (world.rules(index).possession, world.rules(index).last_input);
            if controlled.possessor != Some(client) || possession != header.possession {
                break;
            }

            // It is read aside, since it may be old or early. An old one is read onto anything.
            let number = header.first.wrapping_add(offset.into());
            let is_next =
                number == last_input.wrapping_add(controlled.buffer.len() as u16).wrapping_add(1);
            if is_next {
                self.input.row.clone_from(&controlled.last.row);
                self.input.times = controlled.last.times;
                count_work(self.input.row.lists.iter().map(Rows::weight).sum())?;
            }
            let type_index = world.entry(index).type_index;
            let older = dialect.as_deref().and_then(|dialect| OlderInput::of(dialect, type_index));
            let read = match older {
                Some(older) => {
                    self.input.read_next(&older.dialect.schema, older.declared, &mut reader)?
                }
                // Its client's build takes no inputs for the type.
                None if dialect.is_some() => break,
                None => self.input.read_next(schema, input, &mut reader)?,
            };
            count_work(read.work)?;
            if !is_next {
                continue;
            }
            controlled.silence.restart(at);
            if world.is_paused() {
                controlled.clock.drop_bank(at);
                // Calls do not wait for it, or a pause would hold up chat.
                return Ok(Progress::Early { patience: Duration::ZERO });
            }
            let in_this_tick =
                controlled.newest.map_or(0, |newest| count_after(last_input, newest));
            let waiting = u16::from(count - offset).max(in_this_tick);
            let timing = match input.is_pulled {
                true => Timing::Run,
                false => controlled.clock.take_input(input, at, waiting),
            };
            if timing == Timing::Early {
                return Ok(Progress::Early { patience: MAX_HOLD.saturating_add(input.step) });
            }

            std::mem::swap(&mut controlled.last, &mut self.input);
            let mut times = controlled.last.times;
            let converted = older
                .map(|it| {
                    it.convert(&controlled.last.row, schema.layout(input.layout), &mut count_work)
                })
                .transpose()?;
            let row = converted.as_ref().unwrap_or(&controlled.last.row);
            if dialect.as_ref().is_some_and(|dialect| !dialect.schema.has_history()) {
                // Its client does not say what it has drawn, so nothing is rewound for it.
                times.step_view = reach.newest;
            }
            controlled.time = step_time(times.step, controlled.time, input, world.time());
            let [step_view, view] = reach.views(times);
            let info = InputInfo { number, possession, time: controlled.time, step_view, view };
            if !std::mem::replace(&mut controlled.is_used, true) {
                world.note_first_input(index);
            }

            let late = || attempt(world, index, input, client).reject(RejectReason::Late);
            let delivered = if input.is_pulled {
                let rate = InputRate::arriving(input, world);
                let overflow = controlled.buffer.push((row.clone(), info), rate);
                let delivered = overflow.map_or(Delivered::Ran, |_| late());
                if let Some(number) = overflow {
                    skip_input(world, index, number);
                }
                delivered
            } else if timing == Timing::Late {
                let delivered = late();
                skip_input(world, index, number);
                delivered
            } else {
                // Even a refused input counts, or it would hold up all that follow.
                world.set_last_input(index, number);
                world.note_paced(index, input.step);
                deliver(world, index, client, (row.all(), info))?
            };
            if let Some(handle) = read.handle {
                self.bind(client, handle, header.actor, possession);
            }
            if let Delivered::Rejected(rejection) = delivered {
                if matches!(rejection.reason, RejectReason::Kicked(_)) {
                    return Ok(Progress::Kicked(rejection));
                }
                dropped(rejection);
                count_work(REJECTION_WORK)?;
            }
        }
        Ok(Progress::Done)
    }

    /// Takes and validates a driven actor's next input, if one has come. `dropped` is told of those
    /// that are shed first.
    pub(crate) fn pull(
        &mut self,
        world: &mut World,
        index: ActorIndex,
        mut dropped: impl FnMut(Rejection),
    ) -> Option<Pulled> {
        let protocol = world.protocol().clone();
        let entry = world.entry(index);
        let declared = protocol.actor(entry.type_index).input.as_ref()?;
        let controlled = self.actors.get_mut(&entry.id).filter(|it| it.index == index)?;
        let client =
            controlled.possessor.filter(|client| world.is_controlled_by(index, *client))?;
        if world.is_paused() {
            return None;
        }
        while let Some(number) = controlled.buffer.shed(InputRate::of(declared, world)) {
            dropped(attempt(world, index, declared, client).rejection(RejectReason::Late));
            skip_input(world, index, number);
        }
        let Some((input, info)) = controlled.buffer.take() else {
            // The game steps it all the same.
            world.count_extra_steps(index, 1);
            return None;
        };
        world.set_last_input(index, info.number);
        let delivered = deliver(world, index, client, (input.all(), info));
        Some(Pulled { client, input, delivered })
    }
}

/// Confirms an input that takes no step.
fn skip_input(world: &mut World, index: ActorIndex, number: u16) {
    world.set_last_input(index, number);
    world.count_extra_steps(index, -1);
}
