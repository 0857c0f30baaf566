//! The world as a replay has it at one time, and the codes of the entries that change it. The encoder and the
//! decoder each keep one, and a keyframe is the entries that build it from nothing.

use std::collections::BTreeMap;

use super::bytes::Mask;
use super::chunk::Micros;
use crate::ids::{ActorId, Level, Placing, TypeIndex};
use crate::row::Rows;
use crate::schema::View;
use crate::wire::messages::{DespawnReason, TimeScale};

/// An entry starts with a number. An even one starts an actor's changes, and an odd one is twice one of these,
/// plus one.
pub(super) mod code {
    pub(in crate::recording) const CLOCK: u64 = 0;
    pub(in crate::recording) const WHEN: u64 = 1;
    pub(in crate::recording) const WHOLE: u64 = 2;
    pub(in crate::recording) const END: u64 = 3;
    pub(in crate::recording) const CALL: u64 = 4;
    pub(in crate::recording) const REMOVED: u64 = 5;
    pub(in crate::recording) const LOADED: u64 = 6;
    pub(in crate::recording) const UNLOADED: u64 = 7;
    pub(in crate::recording) const SCALE: u64 = 8;
    pub(in crate::recording) const RESET: u64 = 9;
}

/// Why an actor ends, by its code.
pub(super) const REASONS: [DespawnReason; 4] = [
    DespawnReason::Destroyed,
    DespawnReason::Irrelevant,
    DespawnReason::TornOff,
    DespawnReason::Unloaded,
];

/// What a replay keeps of a view. Nothing in it is predicted, so no actor is an autonomous proxy.
pub(super) const KEPT_VIEW: View = View::OWNER.union(View::GROUPS);

/// A point of the recording, and the server's steady time then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Clock {
    pub(super) at: Micros,
    pub(super) steady: Micros,
}

impl Clock {
    pub(super) fn steady_at(self, at: Micros) -> Micros {
        self.steady + at.saturating_sub(self.at)
    }
}

/// The server's tick that a state is from, and its steady time in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct When {
    pub(crate) tick: u64,
    pub(crate) millis: u64,
}

#[derive(Debug)]
pub(crate) struct Actor {
    pub(crate) id: ActorId,
    pub(crate) type_index: TypeIndex,
    pub(crate) view: View,
    /// The leaves that the recording holds.
    pub(crate) held: Mask,
    pub(crate) row: Rows,
    pub(crate) when: When,
    /// That of its lists.
    pub(super) weight: usize,
}

#[derive(Debug, Default)]
pub(crate) struct State {
    /// By slot, the small number by which entries name an actor.
    pub(crate) actors: Vec<Option<Actor>>,
    pub(crate) levels: BTreeMap<Placing, Level>,
    /// The level actors that are destroyed, each with the placing of its level.
    pub(crate) removed: BTreeMap<ActorId, Option<Placing>>,
    pub(crate) scale: TimeScale,
    pub(super) clock: Clock,
    /// That of the entries which follow.
    pub(crate) when: When,
    /// The clock when that was set, which is when its tick arrived. Calls and drift move the clock on from there.
    pub(super) arrival: Clock,
}

impl State {
    /// Puts an actor in a slot, and gives the one that was there.
    pub(super) fn put(&mut self, slot: usize, actor: Actor) -> Option<Actor> {
        if self.actors.len() <= slot {
            self.actors.resize_with(slot + 1, || None);
        }
        if actor.id.is_level() {
            self.removed.remove(&actor.id);
        }
        self.actors[slot].replace(actor)
    }

    pub(super) fn unload(&mut self, placing: Placing) -> Option<Level> {
        self.removed.retain(|_, of| *of != Some(placing));
        self.levels.remove(&placing)
    }

    /// Forgets all but the time.
    pub(super) fn reset(&mut self, scale: TimeScale) {
        *self = Self {
            scale,
            clock: self.clock,
            when: self.when,
            arrival: self.arrival,
            ..Self::default()
        };
    }
}
