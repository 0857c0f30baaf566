//! Level actors and a load. In whichever order the game places and loads, a level actor is the
//! struct that was placed, with the saved values laid over it.

use super::{Entry, Rules, World};
use crate::error::Error;
use crate::ids::{ActorId, Ref};
use crate::protocol::Actor;
use crate::protocol::calls::Erased;
use crate::row::{Changes, Mode, Row, Rows, Size};

impl World {
    /// Adds a loaded actor to a new world, where no id finds it until [`index_all`](Self::index_all).
    /// `None` if the row holds no valid value.
    #[inline]
    pub(crate) fn append(&mut self, entry: Entry, source: Row<'_>, rules: Rules) -> Option<u32> {
        let index = self.entries.len() as u32;
        let row = self.columns[usize::from(entry.kind)].load(index, source, Mode::SAVE)?;
        self.entries.push(Entry { row, ..entry });
        self.rules.push(rules);
        self.touch(index);
        self.mark_ruled(index);
        Some(index)
    }

    /// Indexes what was appended, in one loop so that its cache misses overlap. An error gives the
    /// first two actors that share an id.
    pub(crate) fn index_all(&mut self) -> Result<(), [u32; 2]> {
        self.indices.reserve(self.entries.len());
        (0..).zip(&self.entries).try_for_each(|(index, entry)| {
            self.indices.insert(entry.id, index).map_or(Ok(()), |first| Err([first, index]))
        })
    }

    /// The index of a living actor that the game has placed.
    #[inline]
    pub(crate) fn placed_index(&self, id: ActorId) -> Option<u32> {
        (id.is_level() && self.level.placed.contains_key(&id)).then(|| self.index_of(id))?
    }

    /// Whether a load brought this level actor, or its end, before the game placed it.
    pub(super) fn awaits_placing(&self, key: &str) -> bool {
        let id = ActorId::of_level_key(key);
        self.kept.unplaced.contains_key(&id) || self.kept.unplaced_removed.contains(&id)
    }

    /// Places an actor for which [`awaits_placing`](Self::awaits_placing) holds.
    pub(super) fn place_loaded<T: Actor>(
        &mut self,
        key: String,
        kind: u16,
        actor: T,
    ) -> Result<Ref<T>, Error> {
        let id = ActorId::of_level_key(&key);
        if let Some(index) = self.index_of(id) {
            if self.entry(index).kind != kind {
                return Err(Error::LevelKeyUsed(key));
            }
            self.place_of::<T>(index)?.as_ref().ok_or(Error::Busy)?;
            let mut row = Rows::single(self.protocol.actor(kind).layout.size());
            actor.store(row.all_mut().part(Size::ZERO, T::SIZE), Mode::WIRE);
            self.level.placed.insert(id, (key, row));
            self.slide_under(index, Box::new(actor));
        }
        self.kept.unplaced.remove(&id);
        self.kept.unplaced_removed.remove(&id);
        Ok(Ref::new(id))
    }

    /// Moves a placed actor here from the world that this one replaces, unless it was destroyed.
    pub(crate) fn take_placed(&mut self, old: &mut World, from: u32) {
        let Entry { id, kind, row, .. } = old.entry(from);
        if let Some(index) = self.index_of(id)
            && let Some(actor) = old.columns[usize::from(kind)].extract(row)
        {
            self.level.placed.extend(old.level.placed.remove_entry(&id));
            self.kept.unplaced.remove(&id);
            self.slide_under(index, actor);
        }
    }

    /// Swaps an actor for `placed`, but for its saved fields.
    fn slide_under(&mut self, index: u32, placed: Erased) {
        let Entry { kind, row, .. } = self.entry(index);
        let size = self.protocol.actor(kind).layout.size();
        let (mut saved, mut under) = (Rows::single(size), Rows::single(size));
        let (column, mut changes) = (&mut self.columns[usize::from(kind)], Changes::default());
        column.store(row, saved.all_mut(), Mode::SAVE);
        column.replace(row, placed);
        column.store(row, under.all_mut(), Mode::SAVE);
        changes.compare(under.all(), saved.all());
        column.assign(row, changes.update(saved.all()), Mode::SAVE);
    }
}
