//! The recent states of actors with `history`, in order of their stamps.
//!
//! The server records each state that it sends, and a client each that it receives. Both then find
//! the state at a time by the rule that interpolation draws by, so all three agree wherever the
//! client has had the states on each side of that time.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::World;
use super::attachment::MAX_SLIP_TIME;
use crate::ids::{ActorId, ActorIndex};
use crate::row::{Row, Rows};
use crate::schema::{ActorLayout, StampCells};

/// Past either of these, an actor's history is shorter than its type asks for.
const MAX_STATES: usize = 4096;
const MAX_WEIGHT: usize = 4 << 20;
/// As `ClientConfig::max_extrapolation` by default. It applies where a client lacks the next state.
const MAX_EXTRAPOLATION: Duration = Duration::from_millis(200);

/// What a state's [`StampCells`] say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) time: Duration,
    pub(crate) start: Duration,
}

impl Stamp {
    pub(crate) fn read(cells: StampCells, row: Row<'_>) -> Self {
        Self {
            time: Duration::from_millis(cells.time.cell.get(row)),
            start: Duration::from_millis(cells.start.cell.get(row)),
        }
    }
}

/// What the server says of how an actor got to a state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Motion {
    /// An interpolated field changed in this update. If so, another update follows, if only to say
    /// that the actor has stopped.
    pub(crate) is_moving: bool,
    /// The low bits of a count. Nothing is drawn between two states whose counts differ.
    pub(crate) teleports: u64,
}

impl Motion {
    /// Reads the field [`ActorLayout::motion`].
    #[inline]
    pub(crate) fn from_bits(bits: u64) -> Self {
        Self { is_moving: bits & 1 == 1, teleports: bits >> 1 }
    }

    /// A type that is not interpolated never moves.
    pub(crate) fn of(layout: &ActorLayout, row: Row<'_>) -> Self {
        layout.motion.map_or_else(Self::default, |cell| Self::from_bits(cell.get(row)))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Past {
    pub(super) time: Duration,
    /// The steady time of its tick.
    sent: Duration,
    pub(super) motion: Motion,
    /// What it is attached to, or zero.
    pub(super) parent: ActorId,
    bytes: Vec<u8>,
    /// Shared with the state before, unless a list has changed.
    lists: Arc<[Rows]>,
    /// Of what it does not share.
    weight: usize,
}

impl Past {
    pub(super) fn row(&self) -> Row<'_> {
        Row { bytes: &self.bytes, lists: &self.lists }
    }
}

/// A state between two that were recorded.
#[derive(Clone, Copy)]
pub(crate) struct Between<'a> {
    /// The one whose fields hold, but for the interpolated ones.
    pub(super) current: Row<'a>,
    pub(super) from: Row<'a>,
    pub(super) to: Row<'a>,
    pub(super) fraction: f32,
}

impl<'a> Between<'a> {
    pub(super) fn at(row: Row<'a>) -> Self {
        Self { current: row, from: row, to: row, fraction: 0.0 }
    }
}

/// One actor's history. It is never empty.
#[derive(Debug, Default)]
pub(super) struct History {
    states: VecDeque<Past>,
    weight: usize,
}

impl History {
    /// The memory that it holds.
    fn total_weight(&self) -> usize {
        self.weight + self.states.len() * size_of::<Past>()
    }

    fn add(&mut self, mut state: Past, start: Duration, layout: &ActorLayout) {
        match self.states.back() {
            // Only some clients get what has changed, so it has no stamp of its own.
            Some(newest) if newest.time >= state.time && newest.motion == state.motion => {
                state.time = newest.time;
                // It may have been the one that was charged for the lists.
                state.weight = state.weight.max(newest.weight);
                self.weight -= newest.weight;
                self.states.pop_back();
            }
            Some(newest) if start > newest.time && start <= state.time => {
                let weight = newest.bytes.len();
                self.push(Past { time: start, weight, ..newest.clone() });
            }
            Some(newest) => state.time = state.time.max(newest.time),
            None => {}
        }
        // A field that its `when` reveals or withdraws holds until this time, and then jumps.
        if let Some(newest) = self.states.back() {
            let leaves = layout.switched_between(newest.row(), state.row());
            if !leaves.is_empty() {
                let mut held = Rows::copy_of(state.row());
                leaves.iter().for_each(|leaf| leaf.copy(newest.row(), &mut held.all_mut()));
                self.push(Past { weight: held.bytes.len(), bytes: held.bytes, ..state.clone() });
            }
        }
        self.push(state);
    }

    fn push(&mut self, state: Past) {
        self.weight += state.weight;
        self.states.push_back(state);
    }

    /// Keeps what is needed for each time from `oldest` on, and two states to extrapolate from.
    fn trim(&mut self, oldest: Duration) {
        while self.states.len() > 2
            && (self.states[1].time <= oldest
                || self.states.len() > MAX_STATES
                || self.weight > MAX_WEIGHT)
        {
            self.weight -= self.states.pop_front().map_or(0, |state| state.weight);
        }
    }

    /// The state at a time. Before the first state, that is the first.
    pub(super) fn at(&self, time: Duration) -> Between<'_> {
        self.among_first(self.states.len(), time)
    }

    /// The same for a client that was sent nothing from the tick of the time `lost` on.
    pub(super) fn at_before_loss(&self, time: Duration, lost: Duration) -> Option<Between<'_>> {
        let known = self.states.partition_point(|state| state.sent < lost);
        (known > 0).then(|| self.among_first(known, time))
    }

    fn among_first(&self, known: usize, time: Duration) -> Between<'_> {
        let passed = self.states.partition_point(|state| state.time <= time).min(known);
        let current = &self.states[passed.saturating_sub(1)];
        let is_past_newest = passed == known;
        let (from, to) = match passed {
            0 => return Between::at(current.row()),
            _ if !is_past_newest => (current, &self.states[passed]),
            2.. if current.motion.is_moving => (&self.states[passed - 2], current),
            _ => return Between::at(current.row()),
        };
        if from.motion.teleports != to.motion.teleports || from.time == to.time {
            return Between::at(current.row());
        }
        let time = time.min(to.time + MAX_EXTRAPOLATION);
        let fraction = (time - from.time).div_duration_f32(to.time - from.time);
        Between { current: current.row(), from: from.row(), to: to.row(), fraction }
    }

    /// The last change of parent, if that is being eased at `time`: when it is drawn, and the states
    /// on each side.
    pub(super) fn change_of_parent(&self, time: Duration) -> Option<(Duration, [&Past; 2])> {
        let passed = self.states.partition_point(|state| state.time <= time);
        for next in (1..(passed + 1).min(self.states.len())).rev() {
            let [before, after] = [&self.states[next - 1], &self.states[next]];
            let has_jumped = before.motion.teleports != after.motion.teleports;
            if after.time + MAX_SLIP_TIME <= time || (has_jumped && after.time <= time) {
                break;
            }
            // As `Placement` is interpolated.
            let is_free = before.parent.0 == 0;
            let (start, has_begun) = if is_free {
                (before.time, before.time < time)
            } else {
                (after.time, after.time <= time)
            };
            if before.parent != after.parent && has_begun && !has_jumped {
                return Some((start, [before, after]));
            }
        }
        None
    }
}

impl World {
    /// The bytes that all histories hold.
    pub(crate) fn history_weight(&self) -> usize {
        self.history_weight
    }

    pub(super) fn forget_history(&mut self, index: ActorIndex) {
        if let Some(history) = self.histories.remove(&index) {
            self.history_weight -= history.total_weight();
            self.keep_departed(index, history);
        }
    }

    /// The stamp and the motion of the newest state in an actor's history.
    pub(crate) fn newest_past(&self, index: ActorIndex) -> Option<(Duration, Motion)> {
        let newest = self.histories.get(&index)?.states.back()?;
        Some((newest.time, newest.motion))
    }

    /// Adds a state that was sent `now` to an actor's history, if its type keeps one.
    pub(crate) fn record_past(
        &mut self,
        index: ActorIndex,
        row: Row<'_>,
        have_lists_changed: bool,
        now: Duration,
    ) {
        let actor = self.protocol.actor(self.entries[index].type_index);
        let Some(cells) = actor.options.history.and(actor.layout.stamp) else { return };
        let oldest = self.unpaused_before(now, self.kept_history(index));
        let Stamp { time, start } = Stamp::read(cells, row);
        let history = self.histories.entry(index).or_default();
        self.history_weight -= history.total_weight();
        let mut weight = row.bytes.len();
        let lists = match history.states.back() {
            Some(newest) if !have_lists_changed => newest.lists.clone(),
            _ => {
                weight += row.lists.iter().map(Rows::weight).sum::<usize>();
                row.lists.into()
            }
        };
        let parent = ActorId(actor.layout.parent.map_or(0, |cell| cell.get(row)));
        let motion = Motion::of(&actor.layout, row);
        let bytes = row.bytes.to_vec();
        let state = Past { time, sent: now, motion, parent, bytes, lists, weight };
        history.add(state, start, &actor.layout);
        history.trim(oldest);
        self.history_weight += history.total_weight();
    }

    /// How much of an actor's history is kept.
    pub(super) fn kept_history(&self, index: ActorIndex) -> Duration {
        // The oldest time may be in the middle of a slip, which began in the middle of another. A slip
        // starts from where the child and its parents were.
        let has_attachments = self.schema().has_attachments();
        let margin = if has_attachments { MAX_SLIP_TIME * 3 / 2 } else { Duration::ZERO };
        self.type_of(index).options.history.unwrap_or_default() + margin
    }
}
