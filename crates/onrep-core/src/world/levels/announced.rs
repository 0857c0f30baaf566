//! A client's levels: those that the server has announced, and what to report of each.
//!
//! A report says how a level stands, and not what has happened to it. So after a resume it is enough to
//! send each again.

use std::collections::{BTreeMap, BTreeSet};

use super::placed::LevelWork;
use super::{Stage, Standing};
use crate::collections::Map;
use crate::ids::{ActorIndex, Era, Level, Placing};
use crate::wire::messages::{LevelReport, LevelSynced};
use crate::world::World;

#[derive(Debug)]
struct Announced {
    placing: Placing,
    /// The game has unloaded it here at some time.
    was_dropped: bool,
    /// How many reports have been sent of it.
    reports: u64,
    /// The server has said that it is up to date, since the game last placed it.
    is_synced: bool,
}

#[derive(Debug, Default)]
pub(super) struct Announcements {
    by_level: BTreeMap<Level, Announced>,
    by_placing: Map<Placing, Level>,
    /// Those whose report may be out of date.
    changed: BTreeSet<Level>,
}

impl Announcements {
    pub(super) fn note_changed(&mut self, level: Level) {
        if self.by_level.contains_key(&level) {
            self.changed.insert(level);
        }
    }
}

impl World {
    /// Notes that the server has loaded a level. False if that level or that number is in use.
    pub(crate) fn note_announced(&mut self, level: Level, placing: Placing) -> bool {
        let Announcements { by_level, by_placing, changed } = &mut self.levels.announcements;
        if by_level.contains_key(&level) || by_placing.contains_key(&placing) {
            return false;
        }
        by_level
            .insert(level, Announced { placing, was_dropped: false, reports: 0, is_synced: false });
        by_placing.insert(placing, level);
        changed.insert(level);
        true
    }

    /// The levels that the server has loaded, in order of name.
    pub(crate) fn announced(&self) -> impl Iterator<Item = (Level, Placing)> {
        self.levels.announcements.by_level.iter().map(|(level, it)| (*level, it.placing))
    }

    pub(crate) fn is_announced(&self, placing: Placing) -> bool {
        self.levels.announcements.by_placing.contains_key(&placing)
    }

    pub(crate) fn announced_placing(&self, level: Level) -> Option<Placing> {
        Some(self.levels.announcements.by_level.get(&level)?.placing)
    }

    /// Forgets that the server had a level, and gives that level.
    pub(crate) fn withdraw(&mut self, placing: Placing) -> Option<Level> {
        let Announcements { by_level, by_placing, changed } = &mut self.levels.announcements;
        let level = by_placing.remove(&placing)?;
        by_level.remove(&level);
        changed.remove(&level);
        Some(level)
    }

    /// Unloads a level here, and gives the replicas that were placed in it, for the caller to remove.
    pub(crate) fn clear_level(&mut self, level: Level) -> Vec<ActorIndex> {
        let Some((_, mut actors)) = self.take_loaded(level) else { return Vec::new() };
        actors.retain(|&index| {
            let entry = self.entry(index);
            if entry.is_local() && entry.is_alive() {
                self.despawn_at(index);
            }
            !entry.is_local()
        });
        actors
    }

    /// The game's own unloading. The replicas are not in reach, so they follow in the next frame.
    pub(super) fn unload_here(&mut self, level: Level) {
        if let Some(announced) = self.levels.announcements.by_level.get_mut(&level) {
            announced.was_dropped = true;
            announced.is_synced = false;
            self.levels.announcements.changed.insert(level);
        }
        for index in self.clear_level(level) {
            let id = self.entry(index).id;
            // The server builds on what it has sent, so that stays until the server ends it.
            if self.placed.living.remove(&id).is_some_and(|placed| placed.is_sent) {
                self.levels.leave(index);
                self.placed.work.push_back(LevelWork::Unplaced(id));
            } else {
                self.set_standing(index, Standing::Unloaded);
                self.set_concealed(index, true);
                self.placed.work.push_back(LevelWork::Dropped(index));
            }
        }
    }

    pub(crate) fn has_reports(&self) -> bool {
        !self.levels.announcements.changed.is_empty()
    }

    /// The next report to send.
    #[inline]
    pub(crate) fn next_report(&mut self) -> Option<LevelReport> {
        while let Some(level) = self.levels.announcements.changed.pop_first() {
            let announced = self.levels.announcements.by_level.get_mut(&level)?;
            let is_placed =
                self.levels.loaded.get(&level).is_some_and(|it| it.stage == Stage::Placed);
            if is_placed || announced.was_dropped {
                let number = announced.reports;
                announced.reports += 1;
                return Some(LevelReport { placing: announced.placing, is_placed, number });
            }
        }
        None
    }

    /// The level that the game should hear is up to date, if this answers the newest word on it.
    pub(crate) fn note_synced(
        &mut self,
        LevelSynced { placing, number }: LevelSynced,
    ) -> Option<Level> {
        let Announcements { by_level, by_placing, changed } = &mut self.levels.announcements;
        let level = *by_placing.get(&placing).filter(|level| !changed.contains(level))?;
        let announced = by_level.get_mut(&level)?;
        let is_newest = announced.reports.checked_sub(1) == Some(number);
        (is_newest && !std::mem::replace(&mut announced.is_synced, true)).then_some(level)
    }

    pub(crate) fn is_synced(&self, level: Level) -> bool {
        self.levels.announcements.by_level.get(&level).is_some_and(|it| it.is_synced)
    }

    /// Whether an actor is as the game placed it only because the server's word on its level is yet to come.
    pub(crate) fn awaits_sync(&self, index: ActorIndex) -> bool {
        self.levels.tag_of(index).is_some_and(|tag| {
            let announced = self.levels.announcements.by_level.get(&tag.level);
            announced.is_some_and(|it| !it.is_synced)
                && self.placed.living.get(&self.entry(index).id).is_some_and(|it| !it.is_sent)
        })
    }

    /// For a new connection. What was sent on the last may be lost.
    pub(crate) fn report_levels_again(&mut self) {
        let Announcements { by_level, changed, .. } = &mut self.levels.announcements;
        changed.extend(by_level.keys());
    }

    pub(crate) fn hear_of_era(&mut self, era: Era) {
        self.levels.era = era;
    }
}
