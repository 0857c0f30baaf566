//! A spatial index that reports only crossings.
//!
//! Each actor has two radii: it *enters* a viewer's range at one and *leaves* at a slightly larger
//! one. Whenever an actor or a viewer moves so that the distance between them crosses either, the
//! pair is reported as a [`Candidate`]. Pairs that stay in or out of range cost nothing more.
//!
//! Actors sit in cubic cells, on the *level* whose cells are about as wide as their radius, so
//! that a 2 m pickup and a 2 km tower can share a world. A viewer *watches* each cell, on each
//! level, that an actor in range of it could be in.
//!
//! - When an actor moves, it is tested against the viewers that watch its cell.
//! - When a viewer moves, it would have to test every actor in its cells. So it keeps a short list
//!   of the actors *near the edge*: those that a move of up to its *slack* from its *anchor* could
//!   take across. It scans its cells, and anchors anew, only once it has used up that slack.
//!
//! # Example
//!
//! Actors enter at 100 m and leave at 110 m, so cells are 64 m wide and the slack is 110 / 32, or
//! 3.4 m. A viewer anchors at 0, with actors at 50 m, 101 m and 130 m. Only the one at 101 m is
//! near the edge, which is from 96.6 m to 113.4 m.
//!
//! | the viewer moves to | tested | reported |
//! | --- | --- | --- |
//! | 0.5 m | the actor at 101 m | nothing: it is 100.5 m away |
//! | 2 m | the actor at 101 m | that actor, now 99 m away |
//! | 35 m, past its slack | all three | the actor at 130 m, now 95 m away |

#[cfg(test)]
mod tests;
mod viewer;

use slab::Slab;

use self::viewer::GridViewer;
pub(super) use self::viewer::ViewerKey;
use crate::collections::Map;
use crate::ids::{ActorIndex, SessionIndex};
use crate::prefetch::prefetch_slice;

pub(super) type Point = [f64; 3];

/// Out of range of everything, since no comparison with NaN holds.
pub(super) const NOWHERE: Point = [f64::NAN; 3];

/// A level's reach grows by at least this factor, since each growth anchors every viewer anew.
const REACH_GROWTH: f64 = 1.25;

#[inline]
pub(super) fn distance_squared(a: &Point, b: &Point) -> f64 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2) + (a[2] - b[2]).powi(2)
}

/// The cell that holds `value` on one axis, where `scale` is one over a cell's width.
#[inline]
fn cell_coordinate(value: f64, scale: f64) -> i32 {
    // `floor`, without the library call that it is on plain x86-64. Far places saturate.
    let scaled = value * scale;
    let truncated = scaled as i32;
    truncated.saturating_sub(i32::from(scaled < f64::from(truncated)))
}

/// An actor and a client whose verdict could have changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    pub(super) actor: ActorIndex,
    pub(super) session: SessionIndex,
}

/// An actor in the grid.
#[derive(Clone, Copy, Debug)]
pub(super) struct Occupant {
    pub(super) at: Point,
    /// The distance at which it comes into range.
    pub(super) enter: f64,
    /// The distance at which it goes out of range, which is no less.
    pub(super) leave: f64,
    pub(super) actor: ActorIndex,
}

impl Occupant {
    /// Whether two squared distances are on different sides of either of its radii.
    #[inline]
    fn is_crossed(&self, before: f64, after: f64) -> bool {
        let enter = self.enter.powi(2);
        let leave = self.leave.powi(2);
        // `|` and not `||`, since a branch here would be mispredicted.
        ((before <= enter) != (after <= enter)) | ((before <= leave) != (after <= leave))
    }
}

/// The cells of one width.
#[derive(Clone, Copy, Debug)]
struct Level {
    /// They are two to this power wide.
    exponent: i32,
    /// No actor that was ever put on this level leaves further out than this.
    reach: f64,
}

fn scale_of(exponent: i32) -> f64 {
    0.5_f64.powi(exponent)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct CellAddress {
    exponent: i32,
    coordinates: [i32; 3],
}

/// It exists while it has an occupant or a watcher.
#[derive(Debug)]
struct Cell {
    address: CellAddress,
    /// One over its width.
    scale: f64,
    occupants: Vec<Occupant>,
    watchers: Vec<ViewerKey>,
}

/// Where an occupant is kept.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spot {
    cell: u32,
    position: u32,
}

/// An actor's move to another cell.
pub(super) struct CellChange {
    pub(super) spot: Spot,
    /// The actor that has taken its old spot.
    pub(super) displaced: Option<ActorIndex>,
}

#[derive(Debug, Default)]
pub(super) struct Grid {
    cells: Slab<Cell>,
    by_address: Map<CellAddress, usize>,
    levels: Vec<Level>,
    viewers: Slab<GridViewer>,
}

impl Grid {
    #[inline]
    pub(super) fn occupant(&self, spot: Spot) -> &Occupant {
        &self.cells[spot.cell as usize].occupants[spot.position as usize]
    }

    /// Adds an actor, and reports it for the viewers that it is in range of.
    pub(super) fn insert(&mut self, occupant: Occupant, candidates: &mut Vec<Candidate>) -> Spot {
        // A little over, for rounding, and never zero, whose logarithm is no level.
        let reach = occupant.leave.max(1e-9) * (1.0 + 1e-9);
        let exponent = reach.log2().ceil() as i32 - 1;
        if self.widen_level(exponent, reach) {
            self.anchor_all();
        }
        self.enter_cell(exponent, occupant, NOWHERE, candidates)
    }

    /// Makes a level exist and have this reach. True if it did not.
    fn widen_level(&mut self, exponent: i32, reach: f64) -> bool {
        match self.levels.iter_mut().find(|level| level.exponent == exponent) {
            Some(level) if level.reach >= reach => return false,
            Some(level) => level.reach = reach.max(level.reach * REACH_GROWTH),
            None => self.levels.push(Level { exponent, reach }),
        }
        true
    }

    /// Removes an actor, and gives the one that has taken its spot.
    pub(super) fn remove(&mut self, spot: Spot) -> Option<ActorIndex> {
        let occupants = &mut self.cells[spot.cell as usize].occupants;
        occupants.swap_remove(spot.position as usize);
        let displaced = occupants.get(spot.position as usize).map(|moved| moved.actor);
        self.drop_cell_if_unused(spot.cell as usize);
        displaced
    }

    /// Moves an actor, and reports it for the viewers whose range it crossed.
    #[inline]
    pub(super) fn move_actor(
        &mut self,
        spot: Spot,
        to: Point,
        candidates: &mut Vec<Candidate>,
    ) -> Option<CellChange> {
        let cell = &mut self.cells[spot.cell as usize];
        let address = cell.address;
        let stays = to.map(|value| cell_coordinate(value, cell.scale)) == address.coordinates;
        let stored = &mut cell.occupants[spot.position as usize];
        let from = std::mem::replace(&mut stored.at, to);
        let occupant = *stored;
        // The viewers that lose it watch its old cell, and those that gain it watch its new one.
        for watcher in &cell.watchers {
            self.viewers[watcher.as_usize()].note_move(&occupant, from, candidates);
        }
        if stays {
            return None;
        }
        let displaced = self.remove(spot);
        let spot = self.enter_cell(address.exponent, occupant, from, candidates);
        Some(CellChange { spot, displaced })
    }

    fn enter_cell(
        &mut self,
        exponent: i32,
        occupant: Occupant,
        from: Point,
        candidates: &mut Vec<Candidate>,
    ) -> Spot {
        let scale = scale_of(exponent);
        let coordinates = occupant.at.map(|value| cell_coordinate(value, scale));
        let key = self.open_cell(CellAddress { exponent, coordinates });
        let cell = &mut self.cells[key];
        for watcher in &cell.watchers {
            self.viewers[watcher.as_usize()].note_move(&occupant, from, candidates);
        }
        cell.occupants.push(occupant);
        Spot { cell: key as u32, position: cell.occupants.len() as u32 - 1 }
    }

    /// The key of the cell at an address, which is made if need be.
    fn open_cell(&mut self, address: CellAddress) -> usize {
        *self.by_address.entry(address).or_insert_with(|| {
            let scale = scale_of(address.exponent);
            self.cells.insert(Cell { address, scale, occupants: Vec::new(), watchers: Vec::new() })
        })
    }

    fn drop_cell_if_unused(&mut self, key: usize) {
        let cell = &self.cells[key];
        if cell.occupants.is_empty() && cell.watchers.is_empty() {
            self.by_address.remove(&cell.address);
            self.cells.remove(key);
        }
    }

    #[inline]
    pub(super) fn prefetch_cell(&self, spot: Spot) {
        prefetch_slice(std::slice::from_ref(&self.cells[spot.cell as usize]), 2);
    }

    #[inline]
    pub(super) fn prefetch_occupant(&self, spot: Spot) {
        prefetch_slice(std::slice::from_ref(self.occupant(spot)), 2);
        prefetch_slice(&self.cells[spot.cell as usize].watchers, 1);
    }

    pub(super) fn occupant_count(&self) -> usize {
        self.cells.iter().map(|(_, cell)| cell.occupants.len()).sum()
    }

    /// Panics unless each occupant is in its right cell, and cells and viewers list each other.
    pub(super) fn check_invariants(&self, viewer_count: usize) {
        assert_eq!(self.viewers.len(), viewer_count, "a viewer has no client");
        assert_eq!(self.by_address.len(), self.cells.len(), "a cell has no address");
        let mut watched = 0;
        for (_, cell) in &self.cells {
            assert!(!cell.occupants.is_empty() || !cell.watchers.is_empty(), "a cell is unused");
            for Occupant { at, actor, .. } in &cell.occupants {
                let coordinates = at.map(|value| cell_coordinate(value, cell.scale));
                assert_eq!(coordinates, cell.address.coordinates, "{actor:?} is in the wrong cell");
            }
            watched += cell.watchers.len();
        }
        let watching: usize = self.viewers.iter().map(|(_, viewer)| viewer.cell_count()).sum();
        assert_eq!(watched, watching, "cells and viewers list each other differently");
    }
}
