//! What each scope's readers have to look at, in order of change number.
//!
//! A scope has every note that was ever filed in it with a number above its floor.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::sight::{Scope, Sight};
use crate::collections::Map;
use crate::ids::{ActorId, ActorIndex, ClientId, Group};
use crate::wire::messages::DespawnReason;

/// Unused things are swept out once there are this many in all, and twice as many as last time.
pub(super) const SWEEP_FROM: usize = 4096;

/// Says that how some readers see an actor changed, though its fields may not have.
#[derive(Clone, Debug)]
pub(super) struct Note {
    pub(super) index: ActorIndex,
    pub(super) id: ActorId,
    /// What to tell a reader that lost the actor.
    pub(super) reason: DespawnReason,
    pub(super) readers: Readers,
}

#[derive(Clone, Debug)]
pub(super) enum Readers {
    /// The client in whose scope the note is.
    One(Effect),
    /// Those whose view differs between the old sight and the new.
    Between(Arc<Sight>, Option<Arc<Sight>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Lost,
    /// The actor was gained, or is seen in another way.
    Seen,
}

impl Effect {
    pub(super) fn between<V: PartialEq>(before: Option<V>, after: Option<V>) -> Option<Self> {
        (before != after).then_some(if after.is_some() { Self::Seen } else { Self::Lost })
    }
}

impl Note {
    /// What the note means to a reader, given the groups that it has been in since before it.
    pub(super) fn effect(
        &self,
        client: Option<ClientId>,
        was_in: impl Fn(Group) -> bool,
    ) -> Option<Effect> {
        match &self.readers {
            Readers::One(effect) => Some(*effect),
            Readers::Between(before, after) => Effect::between(
                before.view(client, &was_in),
                after.as_ref().and_then(|after| after.view(client, &was_in)),
            ),
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Shelf {
    /// Actor indices, by the number of the last change to one of their classes.
    pub(super) actors: BTreeMap<u64, ActorIndex>,
    /// For a group, the actors that it matters to although their home is another scope.
    pub(super) guests: BTreeSet<ActorIndex>,
    pub(super) notes: BTreeMap<u64, Note>,
    pub(super) floor: u64,
}

#[derive(Debug)]
pub(super) struct Shelves {
    by_scope: Map<Scope, Shelf>,
    /// Every note, oldest first.
    filed: VecDeque<(Scope, u64)>,
    max_notes: usize,
    /// The floor of each scope that has no shelf.
    floor: u64,
    sweep_at: usize,
}

impl Shelves {
    pub(super) fn new(max_notes: usize) -> Self {
        let (by_scope, filed) = Default::default();
        Self { by_scope, filed, max_notes, floor: 0, sweep_at: SWEEP_FROM }
    }

    pub(super) fn get(&self, scope: Scope) -> Option<&Shelf> {
        self.by_scope.get(&scope)
    }

    pub(super) fn open(&mut self, scope: Scope) -> &mut Shelf {
        self.by_scope
            .entry(scope)
            .or_insert_with(|| Shelf { floor: self.floor, ..Shelf::default() })
    }

    pub(super) fn floor(&self, scope: Scope) -> u64 {
        self.get(scope).map_or(self.floor, |shelf| shelf.floor)
    }

    pub(super) fn raise_floor(&mut self, scope: Scope, to: u64) {
        let shelf = self.open(scope);
        shelf.floor = shelf.floor.max(to);
    }

    /// Adds a note, and drops the oldest if there are too many.
    pub(super) fn file(&mut self, scope: Scope, number: u64, note: Note) {
        if self.open(scope).notes.insert(number, note).is_none() {
            self.filed.push_back((scope, number));
        }
        if self.filed.len() > self.max_notes
            && let Some((scope, number)) = self.filed.pop_front()
        {
            self.open(scope).notes.remove(&number);
            self.raise_floor(scope, number);
        }
    }

    /// Drops empty shelves if many have gathered, as when groups are made and left behind.
    pub(super) fn sweep(&mut self) {
        if self.by_scope.len() >= self.sweep_at {
            self.by_scope.retain(|_, shelf| {
                let empty =
                    shelf.actors.is_empty() && shelf.guests.is_empty() && shelf.notes.is_empty();
                self.floor = self.floor.max(if empty { shelf.floor } else { 0 });
                !empty
            });
            self.sweep_at = SWEEP_FROM.max(2 * self.by_scope.len());
        }
    }
}
