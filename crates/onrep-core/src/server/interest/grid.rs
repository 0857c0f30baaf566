//! A spatial index that reports only crossings.
//!
//! Each eye watches every cell that an actor within reach of it could be in. Whenever an eye or an
//! actor moves across the distance at which the actor appears or disappears, that pair is reported.

use std::ops::RangeInclusive;

use crate::collections::Map;

pub(crate) type Point = [f64; 3];

/// Out of reach of everything.
pub(super) const NOWHERE: Point = [f64::NAN; 3];

#[inline]
pub(crate) fn distance_squared(a: &Point, b: &Point) -> f64 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2) + (a[2] - b[2]).powi(2)
}

/// Cells at a level are two to that power wide.
type Key = (i32, [i32; 3]);

#[inline]
fn coordinate(value: f64, scale: f64) -> i32 {
    let scaled = value * scale;
    (scaled as i32).saturating_sub(i32::from(scaled < f64::from(scaled as i32)))
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Occupant {
    pub(super) at: Point,
    /// The squared distances at which it appears and disappears.
    pub(super) enter: f64,
    pub(super) leave: f64,
    pub(super) actor: u32,
}

impl Occupant {
    /// Whether the two squared distances are on different sides of either of its own.
    #[inline]
    fn crosses(&self, before: f64, after: f64) -> bool {
        ((before <= self.enter) != (after <= self.enter))
            | ((before <= self.leave) != (after <= self.leave))
    }
}

#[derive(Debug, Default)]
struct Cell {
    key: Key,
    /// One over its width.
    scale: f64,
    occupants: Vec<Occupant>,
    eyes: Vec<u32>,
}

#[derive(Debug, Default)]
struct Eye {
    seat: u32,
    at: Point,
    /// For each level, the cells that it watches.
    spans: Vec<[RangeInclusive<i32>; 3]>,
    cells: Vec<u32>,
}

/// Where an occupant is kept.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spot {
    cell: u32,
    pub(super) at: u32,
}

#[derive(Debug, Default)]
pub(super) struct Grid {
    cells: Vec<Cell>,
    free_cells: Vec<u32>,
    by_key: Map<Key, u32>,
    /// Each level in use, with the greatest reach of an actor in it.
    levels: Vec<(i32, f64)>,
    eyes: Vec<Eye>,
    free_eyes: Vec<u32>,
    /// Pairs of actor and seat to look at again.
    pub(super) crossed: Vec<(u32, u32)>,
}

impl Grid {
    fn cell(&mut self, key: Key) -> u32 {
        *self.by_key.entry(key).or_insert_with(|| {
            let index = self.free_cells.pop().unwrap_or_else(|| {
                self.cells.push(Cell::default());
                self.cells.len() as u32 - 1
            });
            let cell = &mut self.cells[index as usize];
            (cell.key, cell.scale) = (key, 0.5_f64.powi(key.0));
            index
        })
    }

    fn drop_if_unused(&mut self, index: u32) {
        let cell = &self.cells[index as usize];
        if cell.occupants.is_empty() && cell.eyes.is_empty() {
            self.by_key.remove(&cell.key);
            self.free_cells.push(index);
        }
    }

    #[inline]
    pub(super) fn occupant(&self, spot: Spot) -> &Occupant {
        &self.cells[spot.cell as usize].occupants[spot.at as usize]
    }

    /// Adds an actor, and reports it to the eyes that it is near.
    pub(super) fn insert(&mut self, occupant: Occupant) -> Spot {
        let reach = occupant.leave.sqrt().max(1e-9) * (1.0 + 1e-9);
        let level = reach.log2().ceil() as i32 - 1;
        match self.levels.iter_mut().find(|known| known.0 == level) {
            Some(known) if known.1 >= reach => {}
            known => {
                match known {
                    // Growing in large steps keeps this rare.
                    Some(known) => known.1 = reach.max(known.1 * 1.25),
                    None => self.levels.push((level, reach)),
                }
                (0..self.eyes.len() as u32).for_each(|eye| _ = self.watch(eye));
            }
        }
        self.enter(level, occupant, NOWHERE)
    }

    fn enter(&mut self, level: i32, occupant: Occupant, from: Point) -> Spot {
        let scale = 0.5_f64.powi(level);
        let cell = self.cell((level, occupant.at.map(|value| coordinate(value, scale))));
        self.report_actor(cell, &occupant, from);
        let occupants = &mut self.cells[cell as usize].occupants;
        occupants.push(occupant);
        Spot { cell, at: occupants.len() as u32 - 1 }
    }

    /// Removes an actor. Gives the actor that has taken its spot.
    pub(super) fn remove(&mut self, spot: Spot) -> Option<u32> {
        let occupants = &mut self.cells[spot.cell as usize].occupants;
        occupants.swap_remove(spot.at as usize);
        let moved = occupants.get(spot.at as usize).map(|moved| moved.actor);
        self.drop_if_unused(spot.cell);
        moved
    }

    /// Moves an actor. If it changes cell, gives its new spot and the actor that took the old one.
    #[inline]
    pub(super) fn move_actor(&mut self, spot: Spot, to: Point) -> Option<(Spot, Option<u32>)> {
        let cell = &mut self.cells[spot.cell as usize];
        let (key, stays) = (cell.key, to.map(|value| coordinate(value, cell.scale)) == cell.key.1);
        let occupant = &mut cell.occupants[spot.at as usize];
        let from = std::mem::replace(&mut occupant.at, to);
        let occupant = *occupant;
        self.report_actor(spot.cell, &occupant, from);
        (!stays).then(|| {
            let displaced = self.remove(spot);
            (self.enter(key.0, occupant, from), displaced)
        })
    }

    #[inline]
    fn report_actor(&mut self, cell: u32, occupant: &Occupant, from: Point) {
        for eye in &self.cells[cell as usize].eyes {
            let eye = &self.eyes[*eye as usize];
            if occupant
                .crosses(distance_squared(&from, &eye.at), distance_squared(&occupant.at, &eye.at))
            {
                self.crossed.push((occupant.actor, eye.seat));
            }
        }
    }

    /// An eye that sees nothing until it is moved.
    pub(super) fn add_eye(&mut self, seat: u32) -> u32 {
        let eye = self.free_eyes.pop().unwrap_or_else(|| {
            self.eyes.push(Eye::default());
            self.eyes.len() as u32 - 1
        });
        (self.eyes[eye as usize].seat, self.eyes[eye as usize].at) = (seat, NOWHERE);
        eye
    }

    pub(super) fn remove_eye(&mut self, eye: u32) {
        self.move_eye(eye, NOWHERE);
        self.free_eyes.push(eye);
    }

    #[inline]
    pub(super) fn eye_position(&self, eye: u32) -> &Point {
        &self.eyes[eye as usize].at
    }

    pub(super) fn move_eye(&mut self, eye: u32, to: Point) {
        let from = std::mem::replace(&mut self.eyes[eye as usize].at, to);
        if from != to {
            self.report_eye(eye, from);
            if self.watch(eye) {
                self.report_eye(eye, from);
            }
        }
    }

    fn report_eye(&mut self, eye: u32, from: Point) {
        let Eye { seat, at, cells, .. } = &self.eyes[eye as usize];
        for cell in cells {
            for occupant in &self.cells[*cell as usize].occupants {
                if occupant.crosses(
                    distance_squared(&occupant.at, &from),
                    distance_squared(&occupant.at, at),
                ) {
                    self.crossed.push((occupant.actor, *seat));
                }
            }
        }
    }

    /// Makes an eye watch the cells in reach of where it is. True if they changed.
    fn watch(&mut self, index: u32) -> bool {
        let mut eye = std::mem::take(&mut self.eyes[index as usize]);
        let levels = if eye.at.iter().any(|value| value.is_nan()) { &[][..] } else { &self.levels };
        let spans = levels.iter().map(|&(level, reach)| {
            let scale = 0.5_f64.powi(level);
            eye.at.map(|value| coordinate(value - reach, scale)..=coordinate(value + reach, scale))
        });
        let changed = !spans.clone().eq(eye.spans.iter().cloned());
        if changed {
            eye.spans.clear();
            eye.spans.extend(spans);
            for cell in eye.cells.drain(..) {
                self.cells[cell as usize].eyes.retain(|other| *other != index);
                self.drop_if_unused(cell);
            }
            for (level, [xs, ys, zs]) in eye.spans.iter().enumerate() {
                for (x, y) in xs.clone().flat_map(|x| ys.clone().map(move |y| (x, y))) {
                    for z in zs.clone() {
                        let cell = self.cell((self.levels[level].0, [x, y, z]));
                        self.cells[cell as usize].eyes.push(index);
                        eye.cells.push(cell);
                    }
                }
            }
        }
        self.eyes[index as usize] = eye;
        changed
    }
}
