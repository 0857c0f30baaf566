//! The actors of about one radius, in cells of a width that suits them.
//!
//! A level's cost follows the actors that it has now, not those that it once had.
//!
//! Cells are at their *finest* when about as wide as the radius. Watching those is dear if the
//! radius is small, since a viewer then passes into new ones all the time. So a level starts with
//! one huge cell, and makes its cells finer only as they get crowded.

use std::collections::BTreeMap;

use super::cells::{CellKey, Cells, Spot, coordinates_of, scale_of};
use super::places::Places;
use super::watchers::Watchers;
use super::{Candidate, NOWHERE, Occupant, Point, Spots};
use crate::ids::{BySession, SessionIndex};

/// A level's reach grows by at least this factor, since each growth anchors every watcher anew.
const REACH_GROWTH: f64 = 1.25;
/// The coarsest cells are the finest doubled this many times: 8,000 km for a radius of 1 m.
const DOUBLINGS: i32 = 24;
/// A cell with more occupants than this is split, unless it is of the finest.
const CROWDED: usize = 16;
/// A split leaves at most this many together, and a level with no more goes back to one cell.
const FEW: usize = CROWDED / 2;
/// A level shrinks once it has been too large for this many ticks. Doing it at once would make an
/// actor that comes and goes rebuild its level each time.
pub(super) const PATIENCE: u32 = 16;

#[derive(Debug)]
pub(super) struct Level {
    /// Its finest cells are two to this power wide.
    exponent: i32,
    cells: Cells,
    watchers: Watchers,
    /// How many occupants have each reach. Positive floats sort as their bits do.
    reaches: BTreeMap<u64, usize>,
    ticks_too_large: u32,
}

impl Level {
    /// The level that an occupant belongs on.
    pub(super) fn exponent_for(occupant: &Occupant) -> i32 {
        occupant.reach().log2().ceil() as i32 - 1
    }

    /// A level that has no reach, and so no watchers, until its first occupant.
    pub(super) fn new(key: usize, exponent: i32) -> Self {
        Self {
            exponent,
            cells: Cells::new(key, exponent + DOUBLINGS),
            watchers: Watchers::new(exponent, 0.0),
            reaches: BTreeMap::new(),
            ticks_too_large: 0,
        }
    }

    pub(super) fn exponent(&self) -> i32 {
        self.exponent
    }

    #[inline]
    pub(super) fn cells(&self) -> &Cells {
        &self.cells
    }

    #[cfg(test)]
    pub(super) fn watchers(&self) -> &Watchers {
        &self.watchers
    }

    pub(super) fn insert(
        &mut self,
        occupant: Occupant,
        spots: &mut Spots,
        viewers: &BySession<Places>,
        candidates: &mut Vec<Candidate>,
    ) {
        *self.reaches.entry(occupant.reach().to_bits()).or_default() += 1;
        if occupant.reach() > self.watchers.reach() {
            let reach = occupant.reach().max(self.watchers.reach() * REACH_GROWTH);
            self.rebuild(self.cells.exponent(), reach, spots, viewers);
        }
        self.enter_cell(occupant, NOWHERE, spots, viewers, candidates);
    }

    pub(super) fn remove(&mut self, spot: Spot, spots: &mut Spots) {
        let reach = self.cells.remove(spot, spots).reach().to_bits();
        match self.reaches.get_mut(&reach) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = self.reaches.remove(&reach),
        }
    }

    #[inline]
    pub(super) fn move_actor(
        &mut self,
        spot: Spot,
        to: Point,
        spots: &mut Spots,
        viewers: &BySession<Places>,
        candidates: &mut Vec<Candidate>,
    ) {
        let stored = self.cells.occupant_mut(spot);
        let from = std::mem::replace(&mut stored.at, to);
        let occupant = *stored;
        // The clients that lose it watch its old cell, and those that gain it watch its new one.
        self.watchers.note_move(&self.cells[spot.cell], &occupant, &from, candidates);
        if !self.cells.is_in(&to, spot.cell) {
            self.cells.remove(spot, spots);
            self.enter_cell(occupant, from, spots, viewers, candidates);
        }
    }

    fn enter_cell(
        &mut self,
        occupant: Occupant,
        from: Point,
        spots: &mut Spots,
        viewers: &BySession<Places>,
        candidates: &mut Vec<Candidate>,
    ) {
        let cell = self.cells.insert(occupant, spots);
        self.watchers.note_move(&self.cells[cell], &occupant, &from, candidates);
        if self.cells[cell].occupants.len() > CROWDED && self.cells.exponent() > self.exponent {
            let exponent = self.exponent_that_splits(cell, &occupant.at);
            self.rebuild(exponent, self.watchers.reach(), spots, viewers);
        }
    }

    /// The widest cells in which few of a cell's occupants would be together with the one `at`.
    fn exponent_that_splits(&self, cell: CellKey, at: &Point) -> i32 {
        let splits = |exponent: &i32| {
            let scale = scale_of(*exponent);
            let occupants = self.cells[cell].occupants.iter();
            let cells = occupants.map(|occupant| coordinates_of(&occupant.at, scale));
            cells.filter(|cell| *cell == coordinates_of(at, scale)).count() <= FEW
        };
        (self.exponent..self.cells.exponent()).rev().find(splits).unwrap_or(self.exponent)
    }

    pub(super) fn move_viewers(
        &mut self,
        session: SessionIndex,
        places: &[Point],
        candidates: &mut Vec<Candidate>,
    ) {
        self.watchers.move_viewers(&mut self.cells, session, places, candidates);
    }

    pub(super) fn discard_viewers(&mut self, session: SessionIndex) {
        self.watchers.discard_viewers(&mut self.cells, session);
    }

    /// Shrinks a level whose occupants have long needed less. False if it has long been empty.
    pub(super) fn tidy(&mut self, spots: &mut Spots, viewers: &BySession<Places>) -> bool {
        let needed_reach = self.reaches.keys().next_back().map(|bits| f64::from_bits(*bits));
        let needed_exponent =
            if self.cells.len() <= FEW { self.exponent + DOUBLINGS } else { self.cells.exponent() };
        let is_too_large = needed_exponent != self.cells.exponent()
            || needed_reach.is_none_or(|reach| reach * REACH_GROWTH <= self.watchers.reach());
        self.ticks_too_large = if is_too_large { self.ticks_too_large + 1 } else { 0 };
        if self.ticks_too_large < PATIENCE {
            return true;
        }
        let Some(reach) = needed_reach else { return false };
        self.ticks_too_large = 0;
        self.rebuild(needed_exponent, reach, spots, viewers);
        true
    }

    /// Changes the width of the cells or the reach, and makes every watcher anew.
    fn rebuild(
        &mut self,
        cell_exponent: i32,
        reach: f64,
        spots: &mut Spots,
        viewers: &BySession<Places>,
    ) {
        for session in viewers.keys() {
            self.discard_viewers(session);
        }
        if cell_exponent != self.cells.exponent() {
            self.cells.resize(cell_exponent, spots);
        }
        self.watchers = Watchers::new(self.exponent, reach);
        // A new watcher reports all that is in its range, but nothing has moved, so none is news.
        let mut known = Vec::new();
        for (session, places) in viewers.iter_enumerated() {
            self.move_viewers(session, places.points(), &mut known);
            known.clear();
        }
    }

    pub(super) fn check_invariants(&self, viewers: &BySession<Places>) {
        self.cells.check_invariants();
        self.watchers.check_invariants(&self.cells, viewers);
        assert_eq!(self.reaches.values().sum::<usize>(), self.cells.len(), "a reach is miscounted");
        for occupant in self.cells.iter().flat_map(|cell| &cell.occupants) {
            assert!(occupant.reach() <= self.watchers.reach(), "an occupant is out of reach");
        }
    }
}
