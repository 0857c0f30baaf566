//! The levels of a client or a feed reader: which rounds it has heard of, and how it places them.

use fastrand::Rng;
use onrep::Level;
use onrep::prelude::*;

use super::actors::Core;
use super::cases::{Case, reach, reach_if};
use super::model::{CLIENTS, LEVELS, Model, Side, level_number};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// It is placed at some later frame.
    Late,
    Never,
    /// So many keys are placed.
    Partly(usize),
    Placed,
    Dropped,
}

#[derive(Default)]
pub struct Stage {
    /// `None` for a feed reader.
    pub session: Option<usize>,
    /// How many of its session's rounds it has heard of.
    pub heard: usize,
    /// The round of each level that it has been told is loaded.
    pub levels: [Option<(usize, Progress)>; LEVELS.len()],
}

/// A core, with no more than the end of its log.
pub fn brief(core: &Core) -> String {
    let Core { name, left, right, log, secret } = core;
    format!("({name}: {left} {right} {:?}/{} secret {secret})", log.last(), log.len())
}

impl Model {
    /// The round to which a side's actors of a level belong. A record can overtake its level's loading.
    pub fn round_at(&self, Side(side): Side, level: usize) -> Option<usize> {
        let stage = &self.stages[side];
        if let Some((round, _)) = stage.levels[level] {
            return Some(round);
        }
        let coming = &self.sessions[stage.session?].rounds.as_ref()?[stage.heard..];
        coming.iter().copied().find(|round| self.rounds[*round].level == level)
    }

    pub fn progress(&self, Side(side): Side, round: usize) -> Option<Progress> {
        let (heard, progress) = self.stages[side].levels[self.rounds[round].level]?;
        (heard == round).then_some(progress)
    }

    pub fn has_placed_key(&self, side: Side, life: usize) -> bool {
        let life = &self.lives[life];
        life.round.zip(life.key).is_some_and(|(round, key)| match self.progress(side, round) {
            Some(Progress::Partly(count)) => key < count,
            progress => progress == Some(Progress::Placed),
        })
    }

    pub fn hear_loaded(&mut self, side: Side, level: Level, world: &mut World, rng: &mut Rng) {
        let level = level_number(level);
        let stage = &mut self.stages[side.0];
        let round = match stage.session {
            Some(session) => self.sessions[session].rounds.as_ref().unwrap()[stage.heard],
            None => self.loaded[level].unwrap(),
        };
        assert_eq!(self.rounds[round].level, level, "{side:?} hears of levels out of order");
        stage.heard += 1;
        let progress = if rng.u8(..6) == 0 { Progress::Never } else { Progress::Late };
        assert_eq!(stage.levels[level].replace((round, progress)), None);
        trace!("{side:?} hears of round {round}: {progress:?}");
        if progress == Progress::Late && rng.bool() {
            self.place(side, level, self.keys, world);
        }
    }

    pub fn hear_unloaded(&mut self, side: Side, level: Level, world: &World) {
        self.stages[side.0].levels[level_number(level)].take().expect("it was never loaded");
        assert!(world.loaded_levels().all(|it| it != level));
        reach_if(side.0 >= CLIENTS, Case::ReaderSawUnload);
    }

    /// One frame's placing and unloading.
    pub fn tend_levels(&mut self, side: Side, world: &mut World, rng: &mut Rng) {
        for level in 0..LEVELS.len() {
            let Some((_, progress)) = self.stages[side.0].levels[level] else { continue };
            let roll = if self.is_playing { rng.u8(..120) } else { 0 };
            let some = rng.usize(1..=self.keys.div_ceil(2));
            match (progress, roll) {
                (Progress::Late, 0..10) | (Progress::Dropped, 1..10) => {
                    reach_if(progress == Progress::Dropped, Case::PlacedAgain);
                    self.place(side, level, if rng.bool() { self.keys } else { some }, world);
                }
                (Progress::Partly(_), 0..60) => self.place(side, level, some, world),
                // The feed is not told of a reader's unloading.
                (Progress::Partly(_) | Progress::Placed, 117..) if side.0 < CLIENTS => {
                    self.drop_level(side, level, world);
                    if roll == 119 {
                        self.place(side, level, self.keys, world);
                    }
                }
                _ => {}
            }
        }
    }

    /// Places up to `count` more keys.
    fn place(&mut self, side: Side, level: usize, count: usize, world: &mut World) {
        let stage = &mut self.stages[side.0];
        let (index, progress) = stage.levels[level].as_mut().unwrap();
        let round = &self.rounds[*index];
        let first = if let Progress::Partly(done) = *progress { done } else { 0 };
        let end = self.keys.min(first + count);
        trace!("{side:?} places keys {first}..{end} of round {index}");
        if first == 0 && end < self.keys {
            reach(Case::PlacedInParts);
            world.begin_level(LEVELS[level]);
        }
        for key in first..end {
            let id = self.lives[round.placed[key]].id;
            reach_if(world.contains(id), Case::PlacedOverReplica);
            assert_eq!(round.as_placed(key).spawn(world, round.spawn_options(key)), id);
        }
        *progress = if end < self.keys { Progress::Partly(end) } else { Progress::Placed };
        if end == self.keys {
            if first > 0 {
                world.load_level(LEVELS[level]);
            }
            match stage.session {
                Some(session) => *self.sessions[session].placings.entry(*index).or_default() += 1,
                None => reach(Case::ReaderPlaced),
            }
        }
    }

    fn drop_level(&mut self, side: Side, level: usize, world: &mut World) {
        let stage = &mut self.stages[side.0];
        let (round, progress) = stage.levels[level].as_mut().unwrap();
        trace!("{side:?} unloads round {round}");
        world.unload_level(LEVELS[level]);
        *progress = Progress::Dropped;
        self.sessions[stage.session.unwrap()].dropped.insert(*round);
    }
}
