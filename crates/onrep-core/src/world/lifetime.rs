//! Spawning and despawning.
//!
//! A despawned actor is out of the game's reach at once, but the server keeps it until the end of
//! the tick, to send its last state and calls.

use std::any::TypeId;
use std::fmt;
use std::time::Duration;

use super::column::typed_mut;
use super::observers::Marks;
use super::{Actor, Entry, Erased, Rules, Spawn, World};
use crate::error::Error;
use crate::ids::{ActorId, ActorIndex, Ref};
use crate::row::{Mode, Row};

/// A despawned replica, as it last was.
pub struct FinalState(Erased);

impl FinalState {
    /// The actor, if it is a `T`.
    pub fn get<T: Actor>(&self) -> Option<&T> {
        self.0.downcast_ref()
    }

    /// The type of its struct, for a plug-in.
    #[doc(hidden)]
    pub fn __type_id(&self) -> TypeId {
        (*self.0).type_id()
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

impl World {
    /// Adds an actor. On the server it replicates; on a client it is local.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// let door = world.spawn(Door { is_open: false })?;
    /// world[door].is_open = true;
    /// assert!(world[door].is_open);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn spawn<T: Actor>(&mut self, actor: T) -> Result<Ref<T>, Error> {
        self.spawn_with(actor, Spawn::new())
    }

    /// Adds an actor with an owner or other options.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// let client = ClientId::new(1);
    /// let player = world.spawn_with(Player::default(), Spawn::new().owner(client).priority(3.0))?;
    /// assert_eq!(world.owning_client(player), Some(client));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn spawn_with<T: Actor>(&mut self, actor: T, options: Spawn) -> Result<Ref<T>, Error> {
        let type_index = self.protocol.type_index_of::<T>()?;
        if T::SPEC.is_local && options.level_key.is_some() {
            return Err(Error::LocalKey(T::SPEC.name));
        }
        let stays_here = options.local || T::SPEC.is_local;
        if let Some(key) = options.level_key.clone().filter(|_| !stays_here) {
            return self.place(actor, type_index, key, &options);
        }
        let parent = self.parent_for(options.owner)?;
        let id = ActorId(self.unused_ids.next().ok_or(Error::OutOfIds)?);
        let entry = Entry::new(id, type_index).local_if(stays_here || !self.is_server);
        let index = self.add_spawned(actor, entry, &options, parent)?;
        if let Some(level) = options.level {
            self.enter_level(index, level);
        }
        self.run_on_spawn(index);
        Ok(Ref::new(id))
    }

    /// Adds an actor that the game has spawned, and runs no hook. `parent` is the index of its owner.
    #[inline]
    pub(super) fn add_spawned<T: Actor>(
        &mut self,
        actor: T,
        mut entry: Entry,
        options: &Spawn,
        parent: Option<ActorIndex>,
    ) -> Result<ActorIndex, Error> {
        let index = self.next_index();
        let storage = typed_mut(&mut *self.columns[entry.type_index]).ok_or(Error::Gone)?;
        entry.row = storage.insert(index, actor);
        self.add(entry, options.rules(&T::SPEC));
        if options.owner.is_some() && (self.is_server || entry.is_local()) {
            self.attach_to_owner(index, options.owner, parent);
        }
        if let Some((spawner, _)) = self.occasion.input
            && self.type_of(index).layout.stamp.is_some()
        {
            let paced = self.notes(spawner).map_or(Duration::ZERO, |notes| notes.paced);
            self.notes_mut(index).spawned_by = Some((spawner, paced));
        }
        Ok(index)
    }

    /// Removes an actor, even from within its own handler. Clients get its final state first.
    /// Actors that it owned stay, without an owner.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// let door = world.spawn(Door::default())?;
    /// world.despawn(door)?;
    /// assert!(!world.contains(door));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn despawn<T>(&mut self, actor: Ref<T>) -> Result<(), Error> {
        let index = self.find_with_authority(actor)?;
        self.despawn_at(index);
        Ok(())
    }

    /// Stops replicating an actor. It stays on the server as a local actor, and the clients that
    /// have it get its final state with [`DespawnReason::TornOff`](crate::DespawnReason::TornOff).
    pub fn tear_off<T>(&mut self, actor: Ref<T>) -> Result<(), Error> {
        let index = self.find_with_authority(actor)?;
        self.note_torn_off(index);
        Ok(())
    }

    /// The id that the next spawned actor gets.
    pub(crate) fn next_id(&self) -> u64 {
        self.unused_ids.start
    }

    /// Gives no new actor an id below `id`. An id from another server's range has no effect.
    pub(crate) fn raise_next_id(&mut self, id: u64) {
        if id <= self.unused_ids.end {
            self.unused_ids.start = self.unused_ids.start.max(id);
        }
    }

    /// The index that [`add`](Self::add) will use.
    fn next_index(&self) -> ActorIndex {
        self.vacant.next().unwrap_or(self.entries.next_key())
    }

    fn add(&mut self, entry: Entry, rules: Rules) {
        let index = self.next_index();
        if self.vacant.take().is_some() {
            self.entries[index] = entry;
            self.rules[index] = rules;
        } else {
            self.entries.push(entry);
            self.rules.push(rules);
        }
        self.indexes.insert(entry.id, index);
        self.touch(index);
        self.note_rules_changed(index);
    }

    /// Adds the actor that a row holds, under an unused id and with no owner, running no hook.
    /// `None` if the row holds no valid value.
    pub(crate) fn add_from_row(
        &mut self,
        mut entry: Entry,
        source: Row<'_>,
        mode: Mode,
        rules: Rules,
    ) -> Option<ActorIndex> {
        let index = self.next_index();
        entry.row = self.columns[entry.type_index].load(index, source, mode)?;
        self.add(entry, rules.without_owner());
        Some(index)
    }

    /// Adds a loaded actor to a new world, where no id finds it until
    /// [`index_appended`](Self::index_appended). `None` if the row holds no valid value.
    #[inline]
    pub(crate) fn append(
        &mut self,
        mut entry: Entry,
        source: Row<'_>,
        rules: Rules,
    ) -> Option<ActorIndex> {
        let index = self.entries.next_key();
        entry.row = self.columns[entry.type_index].load(index, source, Mode::SAVE)?;
        self.entries.push(entry);
        self.rules.push(rules);
        self.touch(index);
        self.note_rules_changed(index);
        Some(index)
    }

    /// Lets ids find what was appended. It is one loop so that its cache misses overlap. An error
    /// gives the first two actors that share an id.
    pub(crate) fn index_appended(&mut self) -> Result<(), [ActorIndex; 2]> {
        self.indexes.reserve(self.entries.len());
        for (index, entry) in self.entries.iter_enumerated() {
            if let Some(first) = self.indexes.insert(entry.id, index) {
                return Err([first, index]);
            }
        }
        Ok(())
    }

    pub(super) fn despawn_at(&mut self, index: ActorIndex) {
        self.detach_children(self.entries[index].id);
        self.indexes.remove(&self.entries[index].id);
        self.note_despawned(index);
        // A handler that has the actor frees it when it gives it back.
        if !self.is_lent(index) {
            self.free_if_local(index);
        }
    }

    /// Frees a despawned actor that no client needs to hear of.
    pub(super) fn free_if_local(&mut self, index: ActorIndex) {
        let entry = self.entry(index);
        if entry.is_dying() && entry.is_local() {
            self.free(index);
        }
    }

    /// Frees an actor's index and row. Its struct is dropped last, in case that panics.
    pub(super) fn free(&mut self, index: ActorIndex) {
        let entry = self.vacate(index);
        self.vacant.add(index);
        self.columns[entry.type_index].remove(entry.row);
    }

    /// As [`free`](Self::free), during a tick, which a panic must not cut short.
    pub(super) fn free_guarded(&mut self, index: ActorIndex) {
        let entry = self.vacate(index);
        self.vacant.add_after_rest(index, self.entries.len());
        self.panics.guard(entry.id, || self.columns[entry.type_index].remove(entry.row));
    }

    /// Forgets all of an actor but its struct, and gives its entry.
    fn vacate(&mut self, index: ActorIndex) -> Entry {
        self.journal.observers.note(index, Marks::FREED);
        self.forget_ownership(index);
        self.audience.forget_actor(index);
        if self.schema().has_action_types() {
            self.notes.remove(&index);
            self.forget_history(index);
            self.sightings.remove(&index);
            self.forget_attachment(index);
        }
        self.forget_in_levels(index);
        std::mem::take(&mut self.entries[index])
    }

    /// On a client, ends a local actor, and puts its struct in place of a replica's of the same type.
    pub(crate) fn move_struct(&mut self, local: ActorIndex, replica: ActorIndex) {
        if let Some(FinalState(actor)) = self.remove_replica(local) {
            let entry = self.entry(replica);
            self.columns[entry.type_index].replace(entry.row, actor);
        }
    }

    /// On a client, removes a replica and gives it as it last was.
    pub(crate) fn remove_replica(&mut self, index: ActorIndex) -> Option<FinalState> {
        let entry = self.entry(index);
        let state = self.columns[entry.type_index].extract(entry.row).map(FinalState);
        if !self.levels.has_given_up_id(index) {
            self.indexes.remove(&entry.id);
        }
        self.free(index);
        state
    }
}
