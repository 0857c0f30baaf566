//! Joining a save with the levels that the game places, before the load or after.
//!
//! The save decides which named levels are loaded. Those that were placed and that it lacks go with the
//! old world.

use std::collections::BTreeSet;

use super::Stage;
use super::placed::Placed;
use crate::collections::members;
use crate::error::Error;
use crate::ids::{ActorId, ActorIndex, Level, Placing, TypeIndex};
use crate::row::{Changes, Mode, Rows};
use crate::world::{Actor, Erased, World};

impl World {
    /// Loads a level that a save names, and gives its placing.
    pub(crate) fn add_saved_level(&mut self, level: Level) -> Placing {
        let loaded = self.ensure_loaded(level);
        loaded.stage = Stage::Unplaced;
        loaded.tag.placing
    }

    pub(crate) fn has_level(&self, level: Level) -> bool {
        self.levels.loaded.contains_key(&level)
    }

    /// Places an actor that a load has brought, or lists as destroyed.
    pub(super) fn place_loaded<T: Actor>(
        &mut self,
        id: ActorId,
        key: String,
        type_index: TypeIndex,
        actor: T,
    ) -> Result<(), Error> {
        // With no index, the save lists it as destroyed, and it stays so.
        if let Some(index) = self.index_of(id) {
            if self.entry(index).type_index != type_index {
                return Err(Error::LevelKeyUsed(key));
            }
            if self.is_lent(index) {
                return Err(Error::Busy);
            }
            let row = Some(self.row_as_placed(type_index, &actor));
            self.placed.living.insert(id, Placed { key, row, is_sent: false, is_new: false });
            self.lay_saved_fields_over(index, Box::new(actor));
            self.note_replaced(index);
        }
        self.placed.unplaced.remove(&id);
        self.placed.unplaced_removed.remove(&id);
        Ok(())
    }

    /// Ends a load: moves what was placed here from the world that this one replaces.
    pub(crate) fn take_levels_from(&mut self, old: &mut World) {
        for (level, loaded) in &mut self.levels.loaded {
            if let Some(before) = old.levels.loaded.get(level) {
                loaded.stage = before.stage;
                loaded.holds_back |= before.holds_back;
            }
        }
        for from in old.placed_indexes() {
            let entry = old.entry(from);
            // An actor that this world lacks was destroyed in the save, or its level is not loaded.
            if let Some(index) = self.index_of(entry.id)
                && let Some(actor) = old.columns[entry.type_index].extract(entry.row)
            {
                self.placed.living.extend(old.placed.living.remove_entry(&entry.id));
                self.placed.unplaced.remove(&entry.id);
                self.lay_saved_fields_over(index, actor);
            }
        }

        // The struct of an actor that the game placed and then destroyed is gone, so unless the save
        // has it, it stays destroyed. Clients place it all the same, and have to be told.
        let was_placed_and_removed =
            |id| old.placed.is_removed(id) && !old.placed.unplaced_removed.contains(&id);
        for (id, placing) in old.placed.removed() {
            let level = placing.and_then(|placing| old.levels.level_of_placing(placing));
            let here = level.map(|level| self.levels.loaded.get(&level).map(|it| it.tag.placing));
            if was_placed_and_removed(id) && self.index_of(id).is_none() && here != Some(None) {
                self.placed.mark_removed(id, here.flatten());
            }
        }
        let was_placed = |id| old.placed.is_placed(id) || was_placed_and_removed(id);
        let unplaced = self.placed.removed.keys().copied().filter(|id| !was_placed(*id));
        self.placed.unplaced_removed = unplaced.collect();

        // One that the save revives lacks what the level gives it, until its level is placed again.
        let revived = self.placed.unplaced.keys().filter(|id| was_placed_and_removed(**id));
        let levels = revived.filter_map(|id| Some(self.levels.tag_of(self.index_of(*id)?)?.level));
        for level in levels.collect::<BTreeSet<_>>() {
            self.allow_placing_again(level);
        }
    }

    fn allow_placing_again(&mut self, level: Level) {
        let placing = self.add_saved_level(level);
        for index in self.levels.actors_in(level) {
            let id = self.entries[index].id;
            self.placed.unplaced.extend(self.placed.living.get(&id).map(|it| (id, it.key.clone())));
        }
        self.placed.unplaced_removed.extend(members(&self.placed.removed_from, placing));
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
