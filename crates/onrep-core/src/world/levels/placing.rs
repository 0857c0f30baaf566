//! Spawning an actor with a level key.
//!
//! Placing can race with the two other sources of an actor: the server's records on a client, and
//! a save on the server. In either order the result is the struct that was placed, with the
//! received or saved values laid over it. `replicas/level.rs` does this for records, and
//! `loading.rs` for saves.

use super::Standing;
use super::placed::{LevelWork, Placed, Removed};
use crate::error::Error;
use crate::ids::{ActorId, ActorIndex, Era, Ref, TypeIndex};
use crate::row::{Mode, Rows, Size};
use crate::world::observers::Marks;
use crate::world::{Actor, Entry, Spawn, World};

/// Odd, and far from any small multiple of itself modulo 2^16.
const COUNT_STRIDE: u16 = 40_503;

impl World {
    /// Spawns an actor that has a key, and that is not local.
    pub(in crate::world) fn place<T: Actor>(
        &mut self,
        actor: T,
        type_index: TypeIndex,
        key: String,
        options: &Spawn,
    ) -> Result<Ref<T>, Error> {
        let id = ActorId::of_key_in(options.level, &key);

        // Later saves write that actor back, and one that has an id twice does not load.
        if self.unknown().actors.contains_key(&id) {
            return Err(Error::LevelKeyUsed(key));
        }
        let present = self.index_of(id);
        let is_removed = self.is_server && self.placed.is_removed(id);
        let is_respawn = options.is_respawn && is_removed && present.is_none();
        if !is_respawn && self.placed.awaits_placing(id) {
            self.place_loaded(id, key, type_index, actor)?;
            if let Some(level) = options.level {
                self.note_placing(level);
            }
            return Ok(Ref::new(id));
        }
        // Clients that join later place the type that it had.
        let former_type = self.placed.removed.get(&id).and_then(|it| it.type_index);
        if is_respawn && former_type.is_some_and(|former| former != type_index) {
            return Err(Error::LevelKeyUsed(key));
        }
        let parent = self.parent_for(options.owner)?;
        // A client may already have the actor from the server, and then places over it.
        let is_taken = present.is_some_and(|index| {
            self.is_server || self.entry(index).type_index != type_index || self.is_lent(index)
        });
        if !is_respawn && (is_taken || is_removed || self.placed.is_placed(id)) {
            return Err(Error::LevelKeyUsed(key));
        }

        let row = (!is_respawn).then(|| self.row_as_placed(type_index, &actor));
        self.placed
            .living
            .insert(id, Placed { key, row, is_sent: present.is_some(), is_new: !self.is_server });
        if !self.is_server {
            self.placed.work.push_back(LevelWork::Placed(id));
        }
        let index = match present {
            // The server's differences came first, and made a stand-in. This struct replaces it, so
            // it gets its own `on_spawn`, and the client then lays the differences over it again.
            Some(index) => {
                *self.cell_of(index)? = Some(actor);
                self.note_replaced(index);
                index
            }
            None => self.add_spawned(actor, Entry::new(id, type_index), options, parent)?,
        };
        if let Some(level) = options.level {
            self.enter_level(index, level);
            if !is_respawn {
                self.note_placing(level);
            }
        }
        if is_respawn {
            self.take_over_id(index);
        }
        if self.is_server && self.levels.member(index).is_some() {
            self.begin_counts(index);
        }
        self.run_on_spawn(index);
        Ok(Ref::new(id))
    }

    /// Notes that an actor has been given its placed struct, which makes it a new one to a mirror.
    pub(super) fn note_replaced(&mut self, index: ActorIndex) {
        self.touch(index);
        self.journal.observers.note(index, Marks::FREED);
    }

    pub(super) fn row_as_placed<T: Actor>(&self, type_index: TypeIndex, actor: &T) -> Rows {
        let mut row = Rows::single(self.protocol.actor(type_index).layout.size());
        actor.store(row.all_mut().part(Size::ZERO, T::SIZE), Mode::WIRE);
        row
    }

    /// Has a respawned actor follow the one that last had its id.
    fn take_over_id(&mut self, index: ActorIndex) {
        let id = self.entry(index).id;
        self.placed.unplaced.remove(&id);
        let Removed { era, index: former, placing, .. } =
            self.placed.unmark_removed(id).unwrap_or_default();
        self.levels.authority.repeat_end_if_listed(id, placing);
        if let Some(former) =
            former.filter(|former| *former != index && self.entry(*former).id == id)
        {
            self.set_standing(former, Standing::Replaced);
        }
        // If that ended in this tick, its era is yet to come, and `seal_levels` has the last word on it.
        let era = if former.is_some() && era == Era(0) { self.levels.upcoming_era() } else { era };
        self.levels.require_era(index, era);
    }

    /// Starts an actor's counts of possessions and of overruled writes far from those of any earlier
    /// actor with its id. So a late input or write for that one fits none of this one's.
    fn begin_counts(&mut self, index: ActorIndex) {
        let Era(era) = self.levels.upcoming_era();
        let first = (era as u16).wrapping_mul(COUNT_STRIDE);
        self.rules[index].possession = first;
        if let Some(cells) = &self.type_of(index).layout.written {
            self.notes_mut(index).overruled = vec![first; cells.fields.len()];
        }
    }
}
