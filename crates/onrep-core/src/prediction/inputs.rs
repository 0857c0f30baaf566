//! Giving each of a client's inputs its times, and encoding it against the one before.

use std::time::Duration;

use crate::error::Error;
use crate::row::{Mode, Rows};
use crate::schema::InputSchema;
use crate::value::replicate::{Replicate, flatten};
use crate::wire::bits::BitWriter;
use crate::wire::messages::{HANDLES, InputTimes, MAX_UNRELIABLE, TimedInput, whole_input};
use crate::world::{World, check_arguments};

/// Inputs keep to whole steps while they are no further than this behind the game time. A slow frame
/// gives several at once, and the first of those is that late.
const MAX_STEP_LAG: Duration = Duration::from_millis(100);
/// Inputs that come faster than the clock share a time from this far ahead of it.
pub(super) const MAX_STEP_LEAD: Duration = Duration::from_millis(250);
/// The same two bounds for the view of a step, against what was drawn. It leads by a step at most.
pub(super) const MAX_VIEW_LAG: Duration = Duration::from_millis(60);
const MAX_VIEW_LEAD: Duration = Duration::from_millis(35);
/// No datagram outlives this, so a handle that has been free so long can name another possession.
const HANDLE_REST: Duration = Duration::from_secs(60);

/// An input that the server has not confirmed.
#[derive(Debug)]
pub(super) struct Input {
    /// As the server will read it, so with its quantised floats rounded.
    pub(super) timed: TimedInput,
    pub(super) encoded: BitWriter,
    /// It is the one before, a step later.
    pub(super) is_same: bool,
}

/// Encodes the inputs of one possession.
#[derive(Debug)]
pub(super) struct Encoder {
    /// What `SameInputs` calls the possession, unless all handles were taken.
    pub(super) handle: Option<u8>,
    last: Option<TimedInput>,
}

impl Encoder {
    pub(super) fn new(handle: Option<u8>) -> Self {
        Self { handle, last: None }
    }

    pub(super) fn last_time(&self) -> Option<Duration> {
        Some(self.last.as_ref()?.times.step)
    }

    /// Encodes an input, unless the server would refuse it or it could not be sent.
    pub(super) fn encode(
        &mut self,
        world: &World,
        declared: &InputSchema,
        input: &impl Replicate,
    ) -> Result<Input, Error> {
        let schema = world.schema();
        let row: Rows = flatten(input, Mode::WIRE);
        check_arguments(schema, &declared.name, schema.layout(declared.layout), row.all(), false)?;
        let whole = whole_input(schema, declared, row.all());
        let bytes = whole.bytes().len();
        if bytes >= MAX_UNRELIABLE {
            return Err(Error::TooLargeForDatagram { name: declared.name.clone(), bytes });
        }

        let timed = TimedInput { row, times: self.next_times(world, declared.step) };
        let mut encoded = BitWriter::default();
        let start = (&whole, self.handle.unwrap_or(HANDLES));
        let is_same = timed.write(schema, declared, self.last.as_ref(), start, &mut encoded);
        self.last = Some(timed.clone());
        Ok(Input { timed, encoded, is_same })
    }

    fn next_times(&self, world: &World, length: Duration) -> InputTimes {
        // A client that has heard very late of a slower scale is further ahead than it may claim.
        let servers_time = world.game_time_at(world.steady_time());
        let now = world.time().min(servers_time.saturating_add(MAX_STEP_LEAD));
        let view = world.drawn_at().unwrap_or(world.steady_time());
        let last = self.last.as_ref().map(|last| last.times);
        let following = last.map(|last| last.following(length));

        let step = match last.zip(following) {
            Some((last, next)) if next.step > now + MAX_STEP_LEAD => round_up(last.step),
            Some((_, next)) if next.step + MAX_STEP_LAG >= now => next.step,
            _ => round_up(now),
        };
        let is_near = |next: &Duration| {
            *next <= view + MAX_VIEW_LEAD.min(length) && *next + MAX_VIEW_LAG >= view
        };
        let step_view = following.map(|next| next.step_view).filter(is_near);
        let step_view = step_view.unwrap_or(round_up(view));
        let offset = (view.as_secs_f64() - step_view.as_secs_f64()) * 1000.0;
        InputTimes { step, step_view, view_offset: offset.round() as i8 }
    }
}

/// To the milliseconds that a new time is sent in.
fn round_up(time: Duration) -> Duration {
    Duration::from_millis(time.as_nanos().div_ceil(1_000_000) as u64)
}

/// The handles that a client has given its possessions.
#[derive(Debug, Default)]
pub(super) struct Handles {
    /// For each that has been used, when it is free again. `None` while it is in use.
    free_from: Vec<Option<Duration>>,
}

impl Handles {
    pub(super) fn take(&mut self, now: Duration) -> Option<u8> {
        let is_free = |from: &Option<Duration>| from.is_some_and(|from| from <= now);
        let handle = self.free_from.iter().position(is_free).unwrap_or(self.free_from.len());
        if handle == usize::from(HANDLES) {
            return None;
        }
        self.free_from.resize(self.free_from.len().max(handle + 1), None);
        self.free_from[handle] = None;
        Some(handle as u8)
    }

    pub(super) fn give_back(&mut self, handle: Option<u8>, now: Duration) {
        if let Some(free_from) = handle.and_then(|it| self.free_from.get_mut(usize::from(it))) {
            *free_from = Some(now + HANDLE_REST);
        }
    }
}
