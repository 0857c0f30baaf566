//! One input, as it follows the one before, and `SameInputs`, which stands for several that do not
//! differ from it.
//!
//! Inputs run in order and with no gap, so the server always holds the one before the next that it
//! can run. A client therefore encodes each input once, when it is given.

use std::time::Duration;

use super::Kind;
use crate::row::{Row, Rows};
use crate::schema::{InputSchema, Schema};
use crate::wire::Decoded;
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::difference::write_difference;
use crate::wire::packet::read_counter;
use crate::wire::whole::{Decoder, ITEM_WORK, write_value};

const HANDLE_BITS: u32 = 6;
/// How many handles there are. The one after them is never bound.
pub(crate) const HANDLES: u8 = (1 << HANDLE_BITS) - 1;
const IN_FRAME_BITS: u32 = 2;
pub(crate) const MAX_IN_FRAME: u8 = 1 << IN_FRAME_BITS;

/// When an input was given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct InputTimes {
    /// Its game time.
    pub(crate) step: Duration,
    /// The point of the timeline that its step sees. It keeps to whole steps, as `step` does.
    pub(crate) step_view: Duration,
    /// The milliseconds from that to the point which the frame drew.
    pub(crate) view_offset: i8,
}

impl InputTimes {
    /// Those of the next input, unless it says otherwise.
    pub(crate) fn following(self, step: Duration) -> Self {
        Self {
            step: self.step.saturating_add(step),
            step_view: self.step_view.saturating_add(step),
            ..self
        }
    }

    pub(crate) fn view(self) -> Duration {
        let offset = Duration::from_millis(self.view_offset.unsigned_abs().into());
        if self.view_offset < 0 {
            self.step_view.saturating_sub(offset)
        } else {
            self.step_view.saturating_add(offset)
        }
    }
}

/// An input's value, as the server reads it, and its times.
#[derive(Clone, Debug, Default)]
pub(crate) struct TimedInput {
    pub(crate) row: Rows,
    pub(crate) times: InputTimes,
}

/// What reading an input found, besides the input.
pub(crate) struct InputRead {
    /// What `SameInputs` will call this possession.
    pub(crate) handle: Option<u8>,
    pub(crate) work: usize,
}

/// A time that does not follow from the last is a whole number of milliseconds.
fn write_new_time(out: &mut BitWriter, time: Duration, expected: Option<Duration>) {
    out.flag(Some(time) != expected);
    if Some(time) != expected {
        out.number(time.as_millis() as u64);
    }
}

fn read_new_time(reader: &mut BitReader<'_>, time: &mut Duration) -> Decoded<()> {
    if reader.flag()? {
        *time = Duration::from_millis(read_counter(reader)?);
    }
    Ok(())
}

/// Writes an input that is the one before, a step later.
pub(crate) fn write_same_input(schema: &Schema, out: &mut BitWriter, view_offset: i8) {
    write_view_offset(schema, out, view_offset);
    out.flag(false);
}

fn write_view_offset(schema: &Schema, out: &mut BitWriter, view_offset: i8) {
    if schema.has_history() {
        out.put((view_offset as u8).into(), 8);
    }
}

fn read_view_offset(schema: &Schema, reader: &mut BitReader<'_>) -> Decoded<i8> {
    Ok(if schema.has_history() { reader.take(8)? as i8 } else { 0 })
}

impl TimedInput {
    /// Writes it as it follows `before`, and gives whether it is the same. `whole` is its value as
    /// [`write_value`] has it. The first input of a possession has nothing before it.
    pub(crate) fn write(
        &self,
        schema: &Schema,
        declared: &InputSchema,
        before: Option<&Self>,
        (whole, handle): (&BitWriter, u8),
        out: &mut BitWriter,
    ) -> bool {
        let InputTimes { step, step_view, view_offset } = self.times;
        let expected = before.map(|before| before.times.following(declared.step));
        let follows_on = expected.is_some_and(|expected| {
            expected.step == step && (expected.step_view == step_view || !schema.has_history())
        });
        if follows_on && before.is_some_and(|before| before.row == self.row) {
            write_same_input(schema, out, view_offset);
            return true;
        }
        write_view_offset(schema, out, view_offset);
        out.flag(true);
        write_new_time(out, step, expected.map(|times| times.step));
        if schema.has_history() {
            write_new_time(out, step_view, expected.map(|times| times.step_view));
        }

        let mut difference = BitWriter::default();
        if let Some(before) = before {
            let rows = [before.row.all(), self.row.all()];
            write_difference(schema, &mut difference, schema.layout(declared.layout), rows);
        }
        let is_whole = before.is_none() || whole.len() + (HANDLE_BITS as usize) < difference.len();
        out.flag(is_whole);
        if is_whole {
            out.put(handle.into(), HANDLE_BITS);
        }
        let value = if is_whole { whole } else { &difference };
        out.append(value.bytes(), value.len());
        false
    }

    /// Becomes the input that follows it.
    pub(crate) fn read_next(
        &mut self,
        schema: &Schema,
        declared: &InputSchema,
        reader: &mut BitReader<'_>,
    ) -> Decoded<InputRead> {
        let node = schema.layout(declared.layout);
        self.row.resize(1, node.stride());
        self.times = self.times.following(declared.step);
        self.times.view_offset = read_view_offset(schema, reader)?;
        let mut read = InputRead { handle: None, work: node.stride().weight() + ITEM_WORK };
        if !reader.flag()? {
            return Ok(read);
        }
        read_new_time(reader, &mut self.times.step)?;
        if schema.has_history() {
            read_new_time(reader, &mut self.times.step_view)?;
        }
        let is_whole = reader.flag()?;
        if is_whole {
            read.handle = Some(reader.take(HANDLE_BITS)? as u8).filter(|handle| *handle < HANDLES);
        }
        let mut decoder = Decoder::new(schema, &schema.limits, schema.limits.call_budget(), reader);
        if is_whole {
            decoder.value(node, &mut self.row.all_mut())?;
        } else {
            decoder.difference(node, &mut self.row.all_mut())?;
        }
        read.work = read.work.saturating_add(decoder.work);
        Ok(read)
    }
}

/// An input's value alone, for a receiver that holds nothing to start from.
pub(crate) fn whole_input(schema: &Schema, declared: &InputSchema, row: Row<'_>) -> BitWriter {
    let mut whole = BitWriter::default();
    write_value(schema, &mut whole, schema.layout(declared.layout), row);
    whole
}

/// From a client: each input of a possession, up to `newest`, is the same as the last that the
/// server has. It is four bytes, or five with a view.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SameInputs {
    /// A whole input of the possession has bound it.
    pub(crate) handle: u8,
    pub(crate) newest: u16,
    /// How many of the newest inputs were given in one frame, and so share its view. At least one.
    pub(crate) in_frame: u8,
    pub(crate) view_offset: i8,
}

impl SameInputs {
    pub(crate) fn write<'o>(self, schema: &Schema, out: &'o mut BitWriter) -> &'o [u8] {
        Kind::SameInputs.begin(out);
        out.put(self.handle.into(), HANDLE_BITS);
        out.put((self.in_frame - 1).into(), IN_FRAME_BITS);
        out.put(self.newest.into(), 16);
        write_view_offset(schema, out, self.view_offset);
        out.bytes()
    }

    pub(crate) fn read(schema: &Schema, reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self {
            handle: reader.take(HANDLE_BITS)? as u8,
            in_frame: reader.take(IN_FRAME_BITS)? as u8 + 1,
            newest: reader.take(16)? as u16,
            view_offset: read_view_offset(schema, reader)?,
        })
    }

    /// The view offset of the input this many before the newest. For one of an earlier frame, whose
    /// own datagram was lost, it is a guess.
    pub(crate) fn view_offset_before(self, inputs: u16, step: Duration) -> i8 {
        let in_frame = u32::from(self.in_frame);
        let steps_from_its_frames_last = u32::from(inputs) % in_frame;
        let later = step.saturating_mul(steps_from_its_frames_last).as_secs_f32() * 1000.0;
        (f32::from(self.view_offset) + later).round() as i8
    }
}
