//! The cells of one level. A cell exists while it has an occupant or a watcher.

use std::ops::RangeInclusive;

use slab::Slab;

use super::places::Bounds;
use super::{Occupant, Point, Spots};
use crate::collections::Map;
use crate::prefetch::prefetch_slice;

pub(super) type Coordinates = [i32; 3];

/// A block of cells, along each axis.
pub(super) type Span = [RangeInclusive<i32>; 3];

/// The cell that holds `value` on one axis, where `scale` is one over a cell's width.
///
/// Zero is in the middle of a cell, so that a flat world takes as few layers as it can.
#[inline]
pub(super) fn cell_coordinate(value: f64, scale: f64) -> i32 {
    // `floor`, without the library call that it is on plain x86-64. Far places saturate.
    let scaled = value * scale + 0.5;
    let truncated = scaled as i32;
    truncated.saturating_sub(i32::from(scaled < f64::from(truncated)))
}

#[inline]
pub(super) fn coordinates_of(at: &Point, scale: f64) -> Coordinates {
    at.map(|value| cell_coordinate(value, scale))
}

/// One over a width of two to this power.
pub(super) fn scale_of(exponent: i32) -> f64 {
    0.5_f64.powi(exponent)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CellKey(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct WatcherKey(pub(super) u32);

/// Where an occupant is kept.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spot {
    level: u32,
    pub(super) cell: CellKey,
    position: u32,
}

impl Spot {
    #[inline]
    pub(super) fn level(self) -> usize {
        self.level as usize
    }
}

#[derive(Debug, Default)]
pub(super) struct Cell {
    coordinates: Coordinates,
    pub(super) occupants: Vec<Occupant>,
    pub(super) watchers: Vec<WatcherKey>,
}

#[derive(Debug)]
pub(super) struct Cells {
    /// The level's key in the grid.
    level: u32,
    /// Cells are two to this power wide.
    exponent: i32,
    scale: f64,
    cells: Slab<Cell>,
    by_coordinates: Map<Coordinates, CellKey>,
    /// How many occupants they have.
    len: usize,
}

impl std::ops::Index<CellKey> for Cells {
    type Output = Cell;

    #[inline]
    fn index(&self, key: CellKey) -> &Cell {
        &self.cells[key.0 as usize]
    }
}

impl std::ops::IndexMut<CellKey> for Cells {
    #[inline]
    fn index_mut(&mut self, key: CellKey) -> &mut Cell {
        &mut self.cells[key.0 as usize]
    }
}

impl Cells {
    pub(super) fn new(level: usize, exponent: i32) -> Self {
        Self {
            level: level as u32,
            exponent,
            scale: scale_of(exponent),
            cells: Slab::new(),
            by_coordinates: Map::default(),
            len: 0,
        }
    }

    pub(super) fn exponent(&self) -> i32 {
        self.exponent
    }

    /// How many occupants there are.
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().map(|(_, cell)| cell)
    }

    #[inline]
    pub(super) fn occupant(&self, spot: Spot) -> &Occupant {
        &self[spot.cell].occupants[spot.position as usize]
    }

    #[inline]
    pub(super) fn occupant_mut(&mut self, spot: Spot) -> &mut Occupant {
        &mut self[spot.cell].occupants[spot.position as usize]
    }

    /// Whether a place is in this cell.
    #[inline]
    pub(super) fn is_in(&self, at: &Point, cell: CellKey) -> bool {
        coordinates_of(at, self.scale) == self[cell].coordinates
    }

    /// The cells that hold all that is within `distance` of a box.
    pub(super) fn span_around(&self, bounds: Bounds, distance: f64) -> Span {
        std::array::from_fn(|axis| {
            let first = cell_coordinate(bounds.low[axis] - distance, self.scale);
            first..=cell_coordinate(bounds.high[axis] + distance, self.scale)
        })
    }

    /// Puts an occupant in its cell, and gives that cell.
    pub(super) fn insert(&mut self, occupant: Occupant, spots: &mut Spots) -> CellKey {
        let cell = self.open(coordinates_of(&occupant.at, self.scale));
        let position = self[cell].occupants.len() as u32;
        self[cell].occupants.push(occupant);
        spots[occupant.actor] = Some(Spot { level: self.level, cell, position });
        self.len += 1;
        cell
    }

    pub(super) fn remove(&mut self, spot: Spot, spots: &mut Spots) -> Occupant {
        let occupants = &mut self[spot.cell].occupants;
        let removed = occupants.swap_remove(spot.position as usize);
        spots[removed.actor] = None;
        if let Some(displaced) = occupants.get(spot.position as usize) {
            spots[displaced.actor] = Some(spot);
        }
        self.len -= 1;
        self.drop_if_unused(spot.cell);
        removed
    }

    /// Moves every occupant to cells of another width. There must be no watchers.
    pub(super) fn resize(&mut self, exponent: i32, spots: &mut Spots) {
        let old = std::mem::replace(self, Self::new(self.level as usize, exponent));
        for (_, cell) in old.cells {
            debug_assert!(cell.watchers.is_empty(), "a watcher would lose its cell");
            for occupant in cell.occupants {
                self.insert(occupant, spots);
            }
        }
    }

    /// The cell at these coordinates, which is made if need be.
    pub(super) fn open(&mut self, coordinates: Coordinates) -> CellKey {
        *self.by_coordinates.entry(coordinates).or_insert_with(|| {
            CellKey(self.cells.insert(Cell { coordinates, ..Cell::default() }) as u32)
        })
    }

    pub(super) fn drop_if_unused(&mut self, key: CellKey) {
        if self[key].occupants.is_empty() && self[key].watchers.is_empty() {
            let cell = self.cells.remove(key.0 as usize);
            self.by_coordinates.remove(&cell.coordinates);
        }
    }

    #[inline]
    pub(super) fn prefetch_cell(&self, spot: Spot) {
        prefetch_slice(std::slice::from_ref(&self[spot.cell]), 2);
    }

    #[inline]
    pub(super) fn prefetch_occupant(&self, spot: Spot) {
        prefetch_slice(std::slice::from_ref(self.occupant(spot)), 2);
        prefetch_slice(&self[spot.cell].watchers, 1);
    }

    /// Panics unless each cell is in use, and each occupant is in its right cell.
    pub(super) fn check_invariants(&self) {
        assert_eq!(self.by_coordinates.len(), self.cells.len(), "a cell cannot be found");
        let occupants: usize = self.iter().map(|cell| cell.occupants.len()).sum();
        assert_eq!(occupants, self.len, "the occupants are miscounted");
        for cell in self.iter() {
            assert!(!cell.occupants.is_empty() || !cell.watchers.is_empty(), "a cell is unused");
            for Occupant { at, actor, .. } in &cell.occupants {
                let coordinates = coordinates_of(at, self.scale);
                assert_eq!(coordinates, cell.coordinates, "{actor:?} is in the wrong cell");
            }
        }
    }
}
