//! Level actors: those that the server and each client spawn alike, under a key.
//!
//! Each side remembers such an actor's row as it was placed, and only differences from that row
//! are sent.

use std::collections::VecDeque;

use crate::collections::{Map, Set, remove_member};
use crate::ids::{ActorId, ActorIndex, Era, Placing, TypeIndex};
use crate::row::{Row, Rows};
use crate::world::World;

#[derive(Debug)]
pub(super) struct Placed {
    pub(super) key: String,
    /// `None` for one that the server has respawned. Clients have lost theirs, so it is sent whole.
    pub(super) row: Option<Rows>,
    /// On a client: the server is sending it.
    pub(super) is_sent: bool,
    /// On a client: the replicas have yet to follow its placing.
    pub(super) is_new: bool,
}

/// A level actor that the server has despawned or torn off.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Removed {
    /// That of its level, if it is in a named one.
    pub(super) placing: Option<Placing>,
    /// On the server: when it ended, and at which index.
    pub(super) era: Era,
    pub(super) index: Option<ActorIndex>,
    /// On the server, unless it is known only from a save.
    pub(super) type_index: Option<TypeIndex>,
}

/// What has happened to a level actor on a client, which the replicas have yet to follow.
#[derive(Clone, Copy, Debug)]
pub(crate) enum LevelWork {
    Placed(ActorId),
    /// Its references are to be watched. This waits behind the actors that were placed along with it, so
    /// that those do not count as arrivals.
    WatchReferences(ActorId),
    /// Its level was unloaded here. It stays for as long as the server sends it.
    Unplaced(ActorId),
    /// Its level was unloaded here, and it is already out of the game's reach.
    Dropped(ActorIndex),
    /// It has left this client's sight, and is to be as it was placed once its waiting calls have run.
    OutOfSight(ActorId),
}

/// What one side knows of its level actors.
#[derive(Debug, Default)]
pub(crate) struct PlacedActors {
    /// The living ones that the game has placed on this side.
    pub(super) living: Map<ActorId, Placed>,
    pub(super) removed: Map<ActorId, Removed>,
    pub(super) removed_from: Map<Placing, Set<ActorId>>,
    /// On a client, oldest first.
    pub(super) work: VecDeque<LevelWork>,
    /// On the server, the keys of those that a load brought and the game has yet to place.
    pub(super) unplaced: Map<ActorId, String>,
    /// On the server, those that a load lists as destroyed and the game may yet place.
    pub(super) unplaced_removed: Set<ActorId>,
}

impl PlacedActors {
    #[inline]
    pub(crate) fn is_placed(&self, id: ActorId) -> bool {
        id.is_level() && self.living.contains_key(&id)
    }

    /// An actor's row as the game placed it.
    #[inline]
    pub(crate) fn placed_row(&self, id: ActorId) -> Option<Row<'_>> {
        if !id.is_level() {
            return None;
        }
        Some(self.living.get(&id)?.row.as_ref()?.all())
    }

    /// On the server, whether a living actor has taken the place of one that was destroyed.
    #[inline]
    pub(crate) fn is_respawned(&self, id: ActorId) -> bool {
        id.is_level() && self.living.get(&id).is_some_and(|placed| placed.row.is_none())
    }

    /// The key of a living actor, whether it was placed or loaded.
    pub(crate) fn key_of(&self, id: ActorId) -> Option<&str> {
        let placed = self.living.get(&id).map(|placed| &placed.key);
        placed.or(self.unplaced.get(&id)).map(String::as_str)
    }

    #[inline]
    pub(crate) fn is_removed(&self, id: ActorId) -> bool {
        id.is_level() && self.removed.contains_key(&id)
    }

    /// The actors that were despawned or torn off, in order of id, each with the placing of its level.
    pub(crate) fn removed(&self) -> Vec<(ActorId, Option<Placing>)> {
        let mut removed: Vec<_> = self.removed.iter().map(|(id, it)| (*id, it.placing)).collect();
        removed.sort_unstable();
        removed
    }

    /// True if this is news.
    pub(crate) fn mark_removed(&mut self, id: ActorId, placing: Option<Placing>) -> bool {
        let was_removed = self.unmark_removed(id).is_some();
        self.removed.insert(id, Removed { placing, ..Removed::default() });
        if let Some(placing) = placing {
            self.removed_from.entry(placing).or_default().insert(id);
        }
        !was_removed
    }

    pub(super) fn unmark_removed(&mut self, id: ActorId) -> Option<Removed> {
        let removed = self.removed.remove(&id)?;
        if let Some(placing) = removed.placing {
            remove_member(&mut self.removed_from, placing, id);
        }
        self.unplaced_removed.remove(&id);
        Some(removed)
    }

    /// On a client, for an actor that the server sends after its end. True if it was removed.
    pub(crate) fn note_respawned(&mut self, id: ActorId) -> bool {
        self.unmark_removed(id).is_some()
    }

    /// Forgets which actors of a level were removed, and gives them.
    pub(crate) fn forget_removed_from(&mut self, placing: Placing) -> Set<ActorId> {
        let ids = self.removed_from.remove(&placing).unwrap_or_default();
        for id in &ids {
            self.removed.remove(id);
            self.unplaced_removed.remove(id);
            self.unplaced.remove(id);
        }
        ids
    }

    /// On a client whose session has ended. The next server says afresh what is gone.
    pub(crate) fn forget_removed(&mut self) {
        self.removed.clear();
        self.removed_from.clear();
    }

    /// On a client, notes whether the server is sending an actor.
    pub(crate) fn set_sent(&mut self, id: ActorId, is_sent: bool) {
        if let Some(placed) = self.living.get_mut(&id) {
            placed.is_sent = is_sent;
        }
    }

    #[inline]
    pub(crate) fn take_work(&mut self) -> Option<LevelWork> {
        let work = self.work.pop_front()?;
        if let LevelWork::Placed(id) = work {
            self.living.entry(id).and_modify(|placed| placed.is_new = false);
        }
        Some(work)
    }

    pub(crate) fn put_work_first(&mut self, work: LevelWork) {
        self.work.push_front(work);
    }

    /// On a client, whether the game has placed an actor since the replicas last followed it.
    pub(crate) fn is_newly_placed(&self, id: ActorId) -> bool {
        id.is_level() && self.living.get(&id).is_some_and(|placed| placed.is_new)
    }

    pub(crate) fn add_work(&mut self, work: LevelWork) {
        self.work.push_back(work);
    }

    pub(crate) fn has_work(&self) -> bool {
        !self.work.is_empty()
    }

    /// Notes a level actor that a load brings.
    pub(crate) fn add_unplaced(&mut self, id: ActorId, key: String) {
        self.unplaced.insert(id, key);
    }

    /// Whether a load brought this level actor, or its end, before the game placed it.
    pub(super) fn awaits_placing(&self, id: ActorId) -> bool {
        self.unplaced.contains_key(&id) || self.unplaced_removed.contains(&id)
    }

    /// Drops the placed row of an actor that is being freed.
    pub(super) fn forget(&mut self, id: ActorId) {
        self.living.remove(&id);
    }
}

impl World {
    #[inline]
    pub(crate) fn placed(&self) -> &PlacedActors {
        &self.placed
    }

    #[inline]
    pub(crate) fn placed_mut(&mut self) -> &mut PlacedActors {
        &mut self.placed
    }

    /// The index of a living actor that the game has placed.
    #[inline]
    pub(crate) fn placed_index(&self, id: ActorId) -> Option<ActorIndex> {
        if self.placed.is_placed(id) { self.index_of(id) } else { None }
    }

    /// The living actors that the game has placed, in index order.
    pub(crate) fn placed_indexes(&self) -> Vec<ActorIndex> {
        let placed = self.placed.living.keys();
        let mut indexes: Vec<_> = placed.filter_map(|id| self.index_of(*id)).collect();
        indexes.sort_unstable();
        indexes
    }
}
