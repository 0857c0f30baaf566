//! Level actors: those that the server and each client spawn alike, under a key.
//!
//! Each side remembers such an actor's row as it was placed, and only differences from that row
//! are sent. Its id comes from its key, so both sides agree on it with no message.
//!
//! Placing can race with the two other sources of an actor: the server's records on a client, and
//! a save on the server. In either order the result is the struct that was placed, with the
//! received or saved values laid over it. `replicas/level.rs` does this for records, and this file
//! for saves.

use super::{Actor, Erased, World};
use crate::collections::{Map, Set};
use crate::error::Error;
use crate::ids::{ActorId, ActorIndex, Ref, TypeIndex};
use crate::row::{Changes, Mode, Row, Rows, Size};

#[derive(Debug)]
struct Placed {
    key: String,
    row: Rows,
}

/// What one side knows of its level actors.
#[derive(Debug, Default)]
pub(crate) struct Level {
    /// The living ones that the game has placed on this side.
    placed: Map<ActorId, Placed>,
    /// Those that the server has despawned or torn off.
    removed: Set<ActorId>,
    /// On a client, those placed since the replicas last looked.
    newly_placed: Vec<ActorId>,
    /// On the server, the keys of those that a load brought and the game has yet to place.
    unplaced: Map<ActorId, String>,
    /// On the server, those that a load lists as destroyed and the game may yet place.
    unplaced_removed: Set<ActorId>,
}

impl Level {
    #[inline]
    pub(crate) fn is_placed(&self, id: ActorId) -> bool {
        id.is_level() && self.placed.contains_key(&id)
    }

    /// An actor's row as the game placed it.
    #[inline]
    pub(crate) fn placed_row(&self, id: ActorId) -> Option<Row<'_>> {
        if !id.is_level() {
            return None;
        }
        Some(self.placed.get(&id)?.row.all())
    }

    /// The key of a living actor, whether it was placed or loaded.
    pub(crate) fn key_of(&self, id: ActorId) -> Option<&str> {
        let placed = self.placed.get(&id).map(|placed| &placed.key);
        placed.or(self.unplaced.get(&id)).map(String::as_str)
    }

    #[inline]
    pub(crate) fn is_removed(&self, id: ActorId) -> bool {
        id.is_level() && self.removed.contains(&id)
    }

    /// The actors that were despawned or torn off, in order of id.
    pub(crate) fn removed(&self) -> Vec<ActorId> {
        let mut removed: Vec<_> = self.removed.iter().copied().collect();
        removed.sort_unstable();
        removed
    }

    /// True if this is news.
    pub(crate) fn mark_removed(&mut self, id: ActorId) -> bool {
        self.removed.insert(id)
    }

    /// On a client whose session has ended. The next server says afresh what is gone.
    pub(crate) fn forget_removed(&mut self) {
        self.removed.clear();
    }

    /// On a client, an actor that the game has placed since this was last asked.
    #[inline]
    pub(crate) fn take_newly_placed(&mut self) -> Option<ActorId> {
        self.newly_placed.pop()
    }

    pub(crate) fn has_newly_placed(&self) -> bool {
        !self.newly_placed.is_empty()
    }

    /// Notes a level actor that a load brings.
    pub(crate) fn add_unplaced(&mut self, id: ActorId, key: String) {
        self.unplaced.insert(id, key);
    }

    /// Whether a load brought this level actor, or its end, before the game placed it.
    pub(super) fn awaits_placing(&self, id: ActorId) -> bool {
        self.unplaced.contains_key(&id) || self.unplaced_removed.contains(&id)
    }

    /// Whether the game placed an actor here that has since been despawned or torn off.
    fn was_placed_and_removed(&self, id: ActorId) -> bool {
        self.removed.contains(&id) && !self.unplaced_removed.contains(&id)
    }

    /// Drops the placed row of an actor that is being freed.
    pub(super) fn forget(&mut self, id: ActorId) {
        self.placed.remove(&id);
    }
}

impl World {
    #[inline]
    pub(crate) fn level(&self) -> &Level {
        &self.level
    }

    #[inline]
    pub(crate) fn level_mut(&mut self) -> &mut Level {
        &mut self.level
    }

    /// The index of a living actor that the game has placed.
    #[inline]
    pub(crate) fn placed_index(&self, id: ActorId) -> Option<ActorIndex> {
        if self.level.is_placed(id) { self.index_of(id) } else { None }
    }

    /// The living actors that the game has placed, in index order.
    pub(crate) fn placed_indexes(&self) -> Vec<ActorIndex> {
        let placed = self.level.placed.keys();
        let mut indexes: Vec<_> = placed.filter_map(|id| self.index_of(*id)).collect();
        indexes.sort_unstable();
        indexes
    }

    /// Claims a level key for an actor that is about to be spawned, and gives its id.
    pub(super) fn place<T: Actor>(
        &mut self,
        key: String,
        type_index: TypeIndex,
        actor: &T,
    ) -> Result<ActorId, Error> {
        let id = ActorId::of_level_key(&key);
        // A client may already have the actor from the server, and then places over it.
        let is_taken = self.index_of(id).is_some_and(|index| {
            self.is_server || self.entry(index).type_index != type_index || self.is_lent(index)
        });
        let is_removed = self.is_server && self.level.is_removed(id);
        if is_taken || is_removed || self.level.is_placed(id) {
            return Err(Error::LevelKeyUsed(key));
        }
        self.remember_placed(key, type_index, actor);
        if !self.is_server {
            self.level.newly_placed.push(id);
        }
        Ok(id)
    }

    fn remember_placed<T: Actor>(&mut self, key: String, type_index: TypeIndex, actor: &T) {
        let mut row = Rows::single(self.protocol.actor(type_index).layout.size());
        actor.store(row.all_mut().part(Size::ZERO, T::SIZE), Mode::WIRE);
        self.level.placed.insert(ActorId::of_level_key(&key), Placed { key, row });
    }

    /// Places an actor for which [`Level::awaits_placing`] holds.
    pub(super) fn place_loaded<T: Actor>(
        &mut self,
        key: String,
        type_index: TypeIndex,
        actor: T,
    ) -> Result<Ref<T>, Error> {
        let id = ActorId::of_level_key(&key);
        // With no index, the save lists it as destroyed, and it stays so.
        if let Some(index) = self.index_of(id) {
            if self.entry(index).type_index != type_index {
                return Err(Error::LevelKeyUsed(key));
            }
            if self.is_lent(index) {
                return Err(Error::Busy);
            }
            self.remember_placed(key, type_index, &actor);
            self.lay_saved_fields_over(index, Box::new(actor));
        }
        self.level.unplaced.remove(&id);
        self.level.unplaced_removed.remove(&id);
        Ok(Ref::new(id))
    }

    /// Ends a load: moves the placed level here from the world that this one replaces.
    pub(crate) fn take_level_from(&mut self, old: &mut World) {
        for from in old.placed_indexes() {
            let entry = old.entry(from);
            // An actor that this world lacks was destroyed in the save.
            if let Some(index) = self.index_of(entry.id)
                && let Some(actor) = old.columns[entry.type_index].extract(entry.row)
            {
                self.level.placed.extend(old.level.placed.remove_entry(&entry.id));
                self.level.unplaced.remove(&entry.id);
                self.lay_saved_fields_over(index, actor);
            }
        }
        // The struct of an actor that the game placed and then destroyed is gone, so unless the save
        // has it, it stays destroyed. Clients place it all the same, and have to be told.
        for &id in &old.level.removed {
            if old.level.was_placed_and_removed(id) && self.index_of(id).is_none() {
                self.level.removed.insert(id);
            }
        }
        let was_placed = |id| old.level.is_placed(id) || old.level.was_placed_and_removed(id);
        let unplaced = self.level.removed.iter().copied().filter(|id| !was_placed(*id));
        self.level.unplaced_removed = unplaced.collect();
    }

    /// Replaces a loaded actor with `placed`, but for its saved fields. So fields that are not
    /// saved, such as a handle to a mesh, keep what the level gave them.
    fn lay_saved_fields_over(&mut self, index: ActorIndex, placed: Erased) {
        let size = self.type_of(index).layout.size();
        let mut saved = Rows::single(size);
        self.store(index, saved.all_mut(), Mode::SAVE);

        let entry = self.entry(index);
        self.columns[entry.type_index].replace(entry.row, placed);
        let mut as_placed = Rows::single(size);
        self.store(index, as_placed.all_mut(), Mode::SAVE);

        let mut changes = Changes::default();
        changes.compare(as_placed.all(), saved.all());
        self.assign(index, changes.update(saved.all()), Mode::SAVE);
    }
}
