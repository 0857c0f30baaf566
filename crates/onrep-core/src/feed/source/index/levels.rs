//! The index's record of levels: which are loaded, and which of their actors are destroyed.
//!
//! A page lists the loaded levels whenever they have changed since its cursor. A reader drops all that it
//! has of a placing that the list lacks, so an unloading leaves no entry behind.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Index;
use crate::collections::{Map, Set, remove_member};
use crate::feed::source::cursor::ChangeNumber;
use crate::ids::{ActorId, Placing};
use crate::wire::messages::DespawnReason;
use crate::world::{LevelTag, World};

/// A level actor that was despawned or torn off. Each reader places it, so every sync has to hear of its
/// end. This is dropped only with its level, or for a later end under the same id.
#[derive(Clone, Debug)]
pub(super) struct LevelEnd {
    pub(super) id: ActorId,
    pub(super) reason: DespawnReason,
    pub(super) tag: Option<Arc<LevelTag>>,
}

#[derive(Debug, Default)]
pub(super) struct LevelIndex {
    pub(super) ends: BTreeMap<ChangeNumber, LevelEnd>,
    numbers: Map<ActorId, ChangeNumber>,
    ended_in: Map<Placing, Set<ActorId>>,
    /// As of the last tick.
    loaded: BTreeMap<Placing, Arc<LevelTag>>,
    /// When those last changed, if they ever have.
    changed: Option<ChangeNumber>,
}

impl LevelIndex {
    fn forget_end(&mut self, id: ActorId) {
        let end = self.numbers.remove(&id).and_then(|number| self.ends.remove(&number));
        if let Some(tag) = end.and_then(|end| end.tag) {
            remove_member(&mut self.ended_in, tag.placing, id);
        }
    }
}

impl Index {
    /// The loaded levels, unless a reader that has read up to `position` knows them.
    pub(in crate::feed::source) fn levels_after(
        &self,
        position: ChangeNumber,
    ) -> Option<impl Iterator<Item = &LevelTag>> {
        self.levels.changed.filter(|changed| *changed > position)?;
        Some(self.levels.loaded.values().map(Arc::as_ref))
    }

    pub(super) fn fill_levels(&mut self, world: &World) {
        for tag in world.levels().tags() {
            self.levels.loaded.insert(tag.placing, tag.clone());
            self.levels.changed = Some(self.head.advance());
        }
        for (id, placing) in world.placed().removed() {
            let tag = placing.and_then(|placing| self.levels.loaded.get(&placing).cloned());
            self.add_end(LevelEnd { id, reason: DespawnReason::Destroyed, tag });
        }
    }

    /// Takes in this tick's loadings and unloadings. It comes before the tick's other changes, so a reader
    /// whose page ends among those has had the list.
    pub(super) fn update_levels(&mut self, world: &World) {
        for news in world.levels().news() {
            self.levels.changed = Some(self.head.advance());
            let placing = news.tag.placing;
            if news.unloaded.is_none() {
                self.levels.loaded.insert(placing, news.tag.clone());
                continue;
            }
            self.levels.loaded.remove(&placing);
            for id in self.levels.ended_in.remove(&placing).unwrap_or_default() {
                self.levels.forget_end(id);
            }
        }
    }

    /// Takes in the level actors that were despawned or torn off in this tick.
    pub(super) fn update_level_ends(&mut self, world: &World) {
        for &actor in world.journal().ending() {
            let entry = world.entry(actor);
            if entry.id.is_level() && !world.levels().is_unloaded(actor) {
                let tag = world.levels().tag_of(actor).cloned();
                self.add_end(LevelEnd { id: entry.id, reason: entry.reason_for_loss(), tag });
            }
        }
    }

    fn add_end(&mut self, end: LevelEnd) {
        let number = self.head.advance();
        self.levels.forget_end(end.id);
        self.levels.numbers.insert(end.id, number);
        if let Some(tag) = &end.tag {
            self.levels.ended_in.entry(tag.placing).or_default().insert(end.id);
        }
        self.levels.ends.insert(number, end);
    }
}
