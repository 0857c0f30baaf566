//! The server's levels: unloading one, and the news that the next tick gives clients.

use std::collections::VecDeque;
use std::sync::Arc;

use super::withholding::ClientLevels;
use super::{LevelTag, Levels, Standing};
use crate::collections::Map;
use crate::ids::{ActorId, ActorIndex, ClientId, Era, Level, Placing};
use crate::world::{Entry, World};

/// How many unloadings are remembered by name. A level that is loaded after more counts as unloaded in
/// the newest of those that are forgotten, which clients have long since confirmed.
const REMEMBERED: usize = 256;

/// A loading or an unloading in this tick.
#[derive(Debug)]
pub(crate) struct LevelNews {
    pub(crate) tag: Arc<LevelTag>,
    /// For an unloading: its era, and the replicating actors that have gone with it.
    pub(crate) unloaded: Option<(Era, Vec<ActorIndex>)>,
    /// How many of the tick's calls were made before it.
    pub(crate) calls_before: usize,
}

#[derive(Debug, Default)]
pub(super) struct Authority {
    last_placing: u64,
    /// Of the loaded levels.
    by_placing: Map<Placing, Level>,
    /// Oldest first.
    unloadings: VecDeque<(Level, Era)>,
    forgotten: Era,
    news: Vec<LevelNews>,
    /// The level actors that have been despawned or torn off in this tick.
    destroyed: Vec<(ActorId, Option<Placing>)>,
    /// Those with a session.
    pub(super) clients: Map<ClientId, ClientLevels>,
    /// Those whose first tick this is.
    pub(super) new_clients: Vec<ClientId>,
    /// Each client that has placed or dropped a level in this tick, or with `None` confirmed an era.
    pub(super) changed: Vec<(ClientId, Option<Level>)>,
}

impl Authority {
    /// For a respawn. A new session's list of removed actors has no era of its own, so the respawn could
    /// overtake it and be removed. While such a list is on its way, the end is told again, in a new era.
    pub(super) fn repeat_end_if_listed(&mut self, id: ActorId, placing: Option<Placing>) {
        if self.clients.values().any(|client| client.owes_first_list) {
            self.destroyed.push((id, placing));
        }
    }

    /// Numbers a level that is being loaded. Also gives the era in which it was last unloaded.
    pub(super) fn announce(&mut self, level: Level, calls_before: usize) -> (Arc<LevelTag>, Era) {
        self.last_placing += 1;
        let tag = Arc::new(LevelTag { level, placing: Placing(self.last_placing) });
        self.by_placing.insert(tag.placing, level);
        self.news.push(LevelNews { tag: tag.clone(), unloaded: None, calls_before });
        let last = self.unloadings.iter().rfind(|(unloaded, _)| *unloaded == level);
        (tag, last.map_or(self.forgotten, |(_, era)| *era))
    }
}

impl Levels {
    /// On the server, the level that is loaded with this number.
    pub(crate) fn level_of_placing(&self, placing: Placing) -> Option<Level> {
        self.authority.by_placing.get(&placing).copied()
    }

    /// This tick's loadings and unloadings, in order.
    #[inline]
    pub(crate) fn news(&self) -> &[LevelNews] {
        &self.authority.news
    }

    /// The level actors that were despawned or torn off in this tick, once it is sealed.
    #[inline]
    pub(crate) fn destroyed(&self) -> &[(ActorId, Option<Placing>)] {
        &self.authority.destroyed
    }

    /// Whether the next tick has anything of levels to send, or to judge.
    pub(crate) fn has_news(&self) -> bool {
        !self.authority.news.is_empty() || !self.authority.changed.is_empty()
    }

    /// The era as it will be once this tick is sealed, unless more happens first.
    #[inline]
    pub(crate) fn upcoming_era(&self) -> Era {
        Era(self.era.0 + u64::from(!self.authority.destroyed.is_empty()))
    }

    pub(in crate::world) fn end_tick(&mut self) {
        let Authority { news, destroyed, new_clients, changed, clients, .. } = &mut self.authority;
        news.clear();
        destroyed.clear();
        changed.clear();
        for client in new_clients.drain(..) {
            clients.entry(client).and_modify(|state| state.is_new = false);
        }
    }
}

impl World {
    pub(super) fn unload_for_all(&mut self, level: Level) {
        let Some((tag, actors)) = self.take_loaded(level) else { return };
        let mut ids = self.placed.forget_removed_from(tag.placing);
        for &index in &actors {
            let id = self.entry(index).id;
            ids.insert(id);
            self.placed.living.remove(&id);
            self.placed.unplaced.remove(&id);
            self.set_standing(index, Standing::Unloaded);
        }
        self.discard_unknown_of(level, &ids);

        let Levels { era, authority, .. } = &mut self.levels;
        era.0 += 1;
        authority.by_placing.remove(&tag.placing);
        authority.destroyed.retain(|(_, placing)| *placing != Some(tag.placing));
        for client in authority.clients.values_mut() {
            client.reports.remove(&tag.placing);
        }
        authority.unloadings.push_back((level, *era));
        if authority.unloadings.len() > REMEMBERED
            && let Some((_, oldest)) = authority.unloadings.pop_front()
        {
            authority.forgotten = oldest;
        }
        let replicating = actors.iter().copied().filter(|index| !self.entries[*index].is_local());
        let unloaded = Some((*era, replicating.collect()));
        authority.news.push(LevelNews { tag, unloaded, calls_before: self.outbox.calls().len() });
        for index in actors {
            if self.entry(index).is_alive() {
                self.despawn_at(index);
            }
        }
    }

    /// Notes that a level actor is being despawned or torn off.
    pub(in crate::world) fn note_destroyed(&mut self, index: ActorIndex) {
        let Entry { id, type_index, .. } = self.entry(index);
        let placing = self.levels.tag_of(index).map(|tag| tag.placing);
        self.placed.mark_removed(id, placing);
        self.placed.removed.entry(id).and_modify(|removed| {
            removed.index = Some(index);
            removed.type_index = Some(type_index);
        });
        self.levels.authority.destroyed.push((id, placing));
    }

    /// Gives this tick's destroyed actors their era, which follows those of its unloadings, as their
    /// ends do on the wire. Call it after the last change to the world, and before relevancy.
    #[inline]
    pub(crate) fn seal_levels(&mut self) {
        self.levels.era = self.levels.upcoming_era();
        let Levels { era, latest_after, authority, members, .. } = &mut self.levels;
        for (id, _) in &authority.destroyed {
            if let Some(removed) = self.placed.removed.get_mut(id) {
                removed.era = *era;
            }
            // It has been respawned already.
            if let Some(index) = self.indexes.get(id).filter(|it| !self.entries[**it].is_ending()) {
                members.entry(*index).or_default().after = *era;
                *latest_after = *era;
            }
        }
        let has_list = !self.placed.removed.is_empty();
        for client in &authority.new_clients {
            authority.clients.entry(*client).and_modify(|state| state.begin(*era, has_list));
        }
    }
}
