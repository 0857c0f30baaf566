//! What is still to happen to replicas with `with_motion`, until their drawn motion gets there.
//!
//! A record is applied to the received row at once, as for any replica. But the game's struct follows
//! a third copy, the *shown* row, which takes each state when it is due. Each replica's effects are
//! in order of time, so its spawn comes first, a call follows the state of its tick, and its end
//! comes last. `in_step.rs` adds and applies them.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use super::update::Since;
use crate::collections::Map;
use crate::ids::{ActorId, ActorIndex};
use crate::row::{Row, Rows};
use crate::wire::messages::DespawnReason;

/// Past this many bytes of effects, the oldest happen early. So no server can fill a client's memory.
const MAX_WEIGHT: usize = 64 << 20;
/// What an effect costs besides its contents.
const OVERHEAD: usize = 192;

#[derive(Debug)]
pub(super) enum Effect {
    Spawn,
    State(State),
    /// A whole `Call` message.
    Call(Vec<u8>),
    /// One whose replica was removed first. It does not run, but any reply is still owed.
    Missed(Vec<u8>),
    End(DespawnReason),
}

#[derive(Debug)]
pub(super) struct State {
    pub(super) bytes: Vec<u8>,
    /// The lists that changed, each after its position in the row.
    pub(super) lists: Vec<(usize, Rows)>,
    /// Its stamp, and whether it changes a field that is not interpolated.
    pub(super) stamp: Duration,
    pub(super) has_event: bool,
    pub(super) has_new_role: bool,
}

impl Effect {
    fn weight(&self) -> usize {
        OVERHEAD
            + match self {
                Self::State(State { bytes, lists, .. }) => {
                    bytes.len() + lists.iter().map(|(_, list)| list.weight()).sum::<usize>()
                }
                Self::Call(message) | Self::Missed(message) => message.len(),
                Self::Spawn | Self::End(_) => 0,
            }
    }
}

/// One replica whose effects wait.
#[derive(Debug)]
pub(super) struct Trailing {
    pub(super) shown: Rows,
    /// What the next state that is shown starts from.
    pub(super) since: Since,
    queue: VecDeque<(Duration, Effect)>,
}

impl Trailing {
    pub(super) fn is_ending(&self) -> bool {
        matches!(self.queue.back(), Some((_, Effect::End(_))))
    }

    /// When an effect that belongs at `time` can happen, and its position in the queue.
    fn place_for(&self, time: Duration, effect: &Effect) -> (Duration, usize) {
        let last = self.queue.back().map_or(Duration::ZERO, |(last, _)| *last);
        if !matches!(effect, Effect::Call(_)) {
            // A call may have overtaken this state. It goes first all the same, but not before a
            // state that is older.
            let is_later_call =
                |(at, it): &&(Duration, Effect)| *at >= time && matches!(it, Effect::Call(_));
            return match self.queue.iter().rev().take_while(is_later_call).count() {
                calls @ 1.. if matches!(effect, Effect::State(_)) => {
                    let position = self.queue.len() - calls;
                    let before = position.checked_sub(1).map(|before| self.queue[before].0);
                    (time.max(before.unwrap_or_default()), position)
                }
                _ => (time.max(last), self.queue.len()),
            };
        }
        // The record of the call's own tick may have been passed over for a later one.
        let mut time = time;
        for (at, effect) in &self.queue {
            match effect {
                Effect::Spawn => time = time.max(*at),
                Effect::State(state) if state.stamp >= time => {
                    time = if state.has_event { time.max(*at) } else { time };
                    break;
                }
                _ => {}
            }
        }
        let before_end = self.queue.len() - usize::from(self.is_ending());
        let position = self.queue.partition_point(|(at, _)| *at <= time).min(before_end);
        (if self.is_ending() { time.min(last) } else { time }, position)
    }
}

#[derive(Debug, Default)]
pub(super) struct Effects {
    replicas: Map<ActorIndex, Trailing>,
    /// The replicas whose spawn waits, and which the game cannot find.
    pub(super) concealed: Map<ActorId, ActorIndex>,
    /// An entry for each effect, soonest first: when it is due, its place in the order of arrival,
    /// its replica, and its time in that one's queue. It may outlive an effect that has been dropped.
    agenda: BinaryHeap<Reverse<(Duration, u64, ActorIndex, Duration)>>,
    arrivals: u64,
    weight: usize,
    /// The entries that have been passed over since [`take_work`](Self::take_work).
    visited: usize,
    /// The effects that have stopped waiting.
    overdue: VecDeque<(ActorIndex, Effect)>,
    /// Until `Synced`, a spawn does not wait: the game is about to be told that all has arrived.
    pub(super) may_conceal: bool,
}

impl Effects {
    pub(super) fn is_empty(&self) -> bool {
        self.agenda.is_empty() && self.overdue.is_empty()
    }

    /// Whether an effect has to happen before anything else is applied.
    #[inline]
    pub(super) fn is_urgent(&self) -> bool {
        !self.overdue.is_empty() || self.weight + self.agenda.len() * OVERHEAD > MAX_WEIGHT
    }

    /// What searching has cost since this was last asked. A server can make a queue very long.
    pub(super) fn take_work(&mut self) -> usize {
        std::mem::take(&mut self.visited).saturating_mul(OVERHEAD)
    }

    #[inline]
    pub(super) fn get(&self, index: ActorIndex) -> Option<&Trailing> {
        if self.replicas.is_empty() { None } else { self.replicas.get(&index) }
    }

    /// The state that a replica's struct follows, which is `received` unless its effects wait.
    #[inline]
    pub(super) fn shown_row<'a>(&'a self, index: ActorIndex, received: Row<'a>) -> Row<'a> {
        self.get(index).map_or(received, |trailing| trailing.shown.all())
    }

    /// The replicas whose end waits, in no set order.
    pub(super) fn ending(&self) -> impl Iterator<Item = ActorIndex> {
        self.replicas.iter().filter(|(_, trailing)| trailing.is_ending()).map(|(index, _)| *index)
    }

    pub(super) fn get_mut(&mut self, index: ActorIndex) -> Option<&mut Trailing> {
        self.replicas.get_mut(&index)
    }

    /// Has a replica's effects wait from now on.
    pub(super) fn begin(&mut self, index: ActorIndex, shown: Rows, since: Since) {
        self.replicas.insert(index, Trailing { shown, since, queue: VecDeque::new() });
    }

    /// Ends that. Its calls are due at once, and its other effects are dropped.
    pub(super) fn end(&mut self, index: ActorIndex) -> Option<Trailing> {
        let mut trailing = self.replicas.remove(&index)?;
        for (_, effect) in trailing.queue.drain(..) {
            self.weight -= effect.weight();
            if matches!(effect, Effect::Call(_)) {
                self.overdue.push_back((index, effect));
            }
        }
        Some(trailing)
    }

    /// If any call on a replica waits, makes all its effects due at once, in their order.
    pub(super) fn hurry_calls(&mut self, index: ActorIndex) -> bool {
        let Some(Trailing { queue, .. }) = self.replicas.get_mut(&index) else { return false };
        let has_calls = queue.iter().any(|(_, effect)| matches!(effect, Effect::Call(_)));
        if has_calls {
            for (_, effect) in queue.drain(..) {
                self.weight -= effect.weight();
                self.overdue.push_back((index, effect));
            }
        }
        has_calls
    }

    /// For a replica that is being removed. A call that ran later could find a successor under its id.
    pub(super) fn discard(&mut self, index: ActorIndex) {
        let earlier = self.overdue.len();
        self.end(index);
        for (_, effect) in self.overdue.range_mut(earlier..) {
            if let Effect::Call(message) = effect {
                *effect = Effect::Missed(std::mem::take(message));
            }
        }
    }

    /// Adds an effect of the time `time`, for a replica that is drawn `delay` behind the others.
    pub(super) fn push(
        &mut self,
        index: ActorIndex,
        time: Duration,
        delay: Duration,
        effect: Effect,
    ) {
        let Some(trailing) = self.replicas.get_mut(&index) else { return };
        let (time, position) = trailing.place_for(time, &effect);
        self.visited += trailing.queue.len();
        self.weight += effect.weight();
        trailing.queue.insert(position, (time, effect));
        self.arrivals += 1;
        self.agenda.push(Reverse((time.saturating_add(delay), self.arrivals, index, time)));
    }

    /// Takes a replica's first effect if it is its spawn, or its last if it is its end.
    pub(super) fn cancel(&mut self, index: ActorIndex, is_it: impl Fn(&Effect) -> bool) {
        let Some(Trailing { queue, .. }) = self.replicas.get_mut(&index) else { return };
        let cancelled = queue
            .pop_front_if(|(_, it)| is_it(it))
            .or_else(|| queue.pop_back_if(|(_, it)| is_it(it)));
        self.weight -= cancelled.map_or(0, |(_, effect)| effect.weight());
    }

    /// The next effect that is due when `drawn` is.
    pub(super) fn pop(&mut self, drawn: Duration) -> Option<(ActorIndex, Effect)> {
        if let Some(overdue) = self.overdue.pop_front() {
            return Some(overdue);
        }
        while let Some(&Reverse((due, arrival, index, time))) = self.agenda.peek()
            && due <= drawn
        {
            self.agenda.pop();
            self.visited += 1;
            let Some(Trailing { queue, .. }) = self.replicas.get_mut(&index) else { continue };
            if let Some((_, effect)) = queue.pop_front_if(|(at, _)| *at <= time) {
                self.weight -= effect.weight();
                return Some((index, effect));
            }
            // Its effect has gone by another entry, as when the replica's delay has fallen since. So
            // it stands for the next.
            if let Some(&(next, _)) = queue.front() {
                self.agenda.push(Reverse((due.saturating_add(next - time), arrival, index, next)));
            }
        }
        None
    }
}
