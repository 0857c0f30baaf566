//! Spawning and despawning.
//!
//! A despawned actor is out of the game's reach at once, but the server keeps it until the end of
//! the tick, to send its last state and calls.

use std::fmt;

use super::access::typed_mut;
use super::{Entry, Rules, Spawn, World};
use crate::collections::{Map, Set};
use crate::error::Error;
use crate::ids::{ActorId, Ref};
use crate::protocol::Actor;
use crate::protocol::calls::Erased;
use crate::row::{Mode, Row, Rows, Size};

/// Why a replica left a client's world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DespawnReason {
    /// The server despawned the actor.
    Destroyed,
    /// This client may no longer see it. It may come back, under the same reference.
    Irrelevant,
    /// The server stopped replicating it. Spawn its final state to keep it as a local actor.
    TornOff,
    /// The session ended.
    Disconnected,
}

/// A despawned replica, as it last was.
pub struct FinalState(pub(crate) Erased);

impl FinalState {
    /// The actor, if it is a `T`.
    pub fn get<T: Actor>(&self) -> Option<&T> {
        self.0.downcast_ref()
    }

    /// The actor if it is a `T`, or else this again.
    pub fn take<T: Actor>(self) -> Result<T, Self> {
        self.0.downcast().map(|actor| *actor).map_err(Self)
    }
}

impl fmt::Debug for FinalState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FinalState(..)")
    }
}

/// The actors that both sides spawn.
#[derive(Debug, Default)]
pub(crate) struct Level {
    /// The key of each living one, and its row as the game placed it.
    pub(crate) placed: Map<ActorId, (String, Rows)>,
    /// Those that the server has despawned or torn off.
    pub(crate) removed: Set<ActorId>,
}

impl World {
    /// Adds an actor. On the server it replicates; on a client it is local.
    pub fn spawn<T: Actor>(&mut self, actor: T) -> Result<Ref<T>, Error> {
        self.spawn_with(actor, Spawn::new())
    }

    /// Adds an actor with an owner or other options.
    pub fn spawn_with<T: Actor>(&mut self, actor: T, options: Spawn) -> Result<Ref<T>, Error> {
        let kind = self.protocol.kind_of::<T>()?;
        let (rules, parent) = (options.rules(&T::SPEC), self.parent_for(options.owner)?);
        let key = options.level_key.filter(|_| !options.local);
        let local = options.local || (!self.is_server && key.is_none());
        let id = match key {
            Some(key) if self.awaits_placing(&key) => return self.place_loaded(key, kind, actor),
            Some(key) => self.place(key, kind, &actor)?,
            None => {
                self.next_id += 1;
                ActorId(self.next_id - 1)
            }
        };
        if let Some(index) = self.index_of(id) {
            // The server's differences came first. The client lays them over this value again.
            *self.place_of(index)? = Some(actor);
            return Ok(Ref::new(id));
        }
        let index = self.next_index();
        let storage = typed_mut(&mut *self.columns[usize::from(kind)]).ok_or(Error::Gone)?;
        let row = storage.insert(index, actor);
        let flags = if local { Entry::LOCAL } else { 0 };
        self.add(Entry { id, row, kind, flags, ..Entry::default() }, rules);
        if options.owner.is_some() && (self.is_server || local) {
            self.link(index, options.owner, parent);
        }
        (self.protocol.actor(kind).operations.spawned)(self, index);
        Ok(Ref::new(id))
    }

    fn place<T: Actor>(&mut self, key: String, kind: u16, actor: &T) -> Result<ActorId, Error> {
        let id = ActorId::of_level_key(&key);
        let taken = self.index_of(id).is_some_and(|index| {
            let entry = self.entry(index);
            self.is_server
                || entry.kind != kind
                || self.columns[usize::from(kind)].is_lent(entry.row)
        });
        let removed = self.is_server && self.level.removed.contains(&id);
        if taken || removed || self.level.placed.contains_key(&id) {
            return Err(Error::LevelKeyUsed(key));
        }
        let mut row = Rows::single(self.protocol.actor(kind).layout.size());
        actor.store(row.all_mut().part(Size::ZERO, T::SIZE), Mode::WIRE);
        self.level.placed.insert(id, (key, row));
        if !self.is_server {
            self.journal.placed.push(id);
        }
        Ok(id)
    }

    fn next_index(&self) -> u32 {
        self.free.last().copied().unwrap_or(self.entries.len() as u32)
    }

    fn add(&mut self, entry: Entry, rules: Rules) {
        let index = self.next_index();
        if self.free.pop().is_some() {
            (self.entries[index as usize], self.rules[index as usize]) = (entry, rules);
        } else {
            self.entries.push(entry);
            self.rules.push(rules);
        }
        self.indices.insert(entry.id, index);
        self.touch(index);
        self.mark_ruled(index);
    }

    /// Adds the actor that a row holds under an unused id, running no hook. `None` if the row
    /// holds no valid value.
    pub(crate) fn adopt(&mut self, entry: Entry, source: Row<'_>, mode: Mode) -> Option<u32> {
        let index = self.next_index();
        let row = self.columns[usize::from(entry.kind)].load(index, source, mode)?;
        let spec = &self.protocol.actor(entry.kind).spec;
        let stays_relevant = spec.stays_relevant || entry.id.is_level();
        self.add(Entry { row, ..entry }, Rules { stays_relevant, ..Rules::of_type(spec) });
        Some(index)
    }

    /// Removes an actor, even from within its own handler. Clients get its final state first.
    /// Actors that it owned stay, without an owner.
    pub fn despawn<T>(&mut self, actor: Ref<T>) -> Result<(), Error> {
        self.find_ours(actor).map(|index| self.end(index))
    }

    /// Stops replicating an actor. It stays on the server as a local actor, and the clients that
    /// have it get its final state with [`DespawnReason::TornOff`].
    pub fn tear_off<T>(&mut self, actor: Ref<T>) -> Result<(), Error> {
        self.find_ours(actor).map(|index| self.stop_replicating(index, Entry::TORN))
    }

    fn stop_replicating(&mut self, index: u32, how: u8) {
        let entry = self.entry(index);
        if !entry.is(Entry::LOCAL | Entry::TORN | Entry::DYING) {
            self.journal.ending.push(index);
            self.force(index);
            if entry.id.is_level() {
                self.level.removed.insert(entry.id);
            }
        }
        if how == Entry::DYING || !entry.is(Entry::LOCAL) {
            self.entries[index as usize].flags |= how;
        }
    }

    pub(crate) fn end(&mut self, index: u32) {
        let entry = self.entry(index);
        self.indices.remove(&entry.id);
        self.stop_replicating(index, Entry::DYING);
        if !self.columns[usize::from(entry.kind)].is_lent(entry.row) {
            self.release_if_local(index);
        }
    }

    /// Frees a despawned actor that no client needs to hear of.
    pub(super) fn release_if_local(&mut self, index: u32) {
        let entry = self.entry(index);
        if entry.is(Entry::DYING) && entry.is(Entry::LOCAL) {
            self.release(index);
        }
    }

    pub(crate) fn release(&mut self, index: u32) {
        self.unlink(index);
        self.audience.forget_actor(index);
        let Entry { id, row, kind, .. } = std::mem::take(&mut self.entries[index as usize]);
        self.columns[usize::from(kind)].remove(row);
        if id.is_level() {
            self.level.placed.remove(&id);
        }
        self.free.push(index);
    }

    /// On a client, removes a replica.
    pub(crate) fn evict(&mut self, index: u32) -> Option<FinalState> {
        let Entry { id, row, kind, .. } = self.entry(index);
        let state = self.columns[usize::from(kind)].extract(row).map(FinalState);
        self.indices.remove(&id);
        self.release(index);
        state
    }
}
