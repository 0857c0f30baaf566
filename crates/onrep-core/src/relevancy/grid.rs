//! A spatial index that reports only crossings.
//!
//! Each eye watches every cell that an actor within reach of it could be in. Whenever an eye or an
//! actor moves across the distance at which the actor appears or disappears, that pair is reported.
//!
//! An eye keeps a *fringe*: the actors that a move of up to its slack from its anchor could cross.
//! So it scans its cells only now and then.

use std::ops::RangeInclusive;

use crate::collections::Map;
use crate::prefetch::prefetch_slice;

pub(crate) type Point = [f64; 3];

/// Out of reach of everything.
pub(super) const NOWHERE: Point = [f64::NAN; 3];

#[inline]
pub(crate) fn distance_squared(a: &Point, b: &Point) -> f64 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2) + (a[2] - b[2]).powi(2)
}

/// An eye's slack, as a fraction of the shortest reach.
const SLACK: f64 = 1.0 / 32.0;
const MIN_FRINGE_ROOM: usize = 128;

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
    /// The distances at which it appears and disappears.
    pub(super) enter: f64,
    pub(super) leave: f64,
    pub(super) actor: u32,
}

impl Occupant {
    /// Whether the two squared distances are on different sides of either of its own.
    #[inline]
    fn crosses(&self, before: f64, after: f64) -> bool {
        let (enter, leave) = (self.enter.powi(2), self.leave.powi(2));
        ((before <= enter) != (after <= enter)) | ((before <= leave) != (after <= leave))
    }

    /// Whether an eye within `slack` of `anchor` could be at either of its distances.
    #[inline]
    fn is_on_fringe(&self, anchor: &Point, slack: f64) -> bool {
        // A little more, for rounding.
        let (squared, slack) = (distance_squared(&self.at, anchor), slack * 1.01);
        (squared <= (self.leave + slack).powi(2))
            & (squared >= (self.enter - slack).max(0.0).powi(2))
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
    anchor: Point,
    slack: f64,
    /// Copies, of which stale ones are harmless. One is added whenever an actor moves on it.
    fringe: Vec<Occupant>,
    /// How many more it may take. At zero it is no longer whole.
    fringe_room: usize,
}

/// Reports the occupants whose distances an eye crossed on its way from `from`.
#[inline]
fn report_eye(eye: &Eye, from: Point, occupants: &[Occupant], crossed: &mut Vec<(u32, u32)>) {
    for occupant in occupants {
        if occupant
            .crosses(distance_squared(&occupant.at, &from), distance_squared(&occupant.at, &eye.at))
        {
            crossed.push((occupant.actor, eye.seat));
        }
    }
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
        let reach = occupant.leave.max(1e-9) * (1.0 + 1e-9);
        let level = reach.log2().ceil() as i32 - 1;
        match self.levels.iter_mut().find(|known| known.0 == level) {
            Some(known) if known.1 >= reach => {}
            known => {
                match known {
                    // Growing in large steps keeps this rare.
                    Some(known) => known.1 = reach.max(known.1 * 1.25),
                    None => self.levels.push((level, reach)),
                }
                (0..self.eyes.len() as u32).for_each(|eye| _ = self.anchor(eye));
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
            let eye = &mut self.eyes[*eye as usize];
            if eye.fringe_room > 0 && occupant.is_on_fringe(&eye.anchor, eye.slack) {
                eye.fringe.push(*occupant);
                eye.fringe_room -= 1;
            }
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
        self.eyes[eye as usize] = Eye { seat, at: NOWHERE, ..Eye::default() };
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

    pub(super) fn move_eye(&mut self, index: u32, to: Point) {
        let eye = &mut self.eyes[index as usize];
        let from = std::mem::replace(&mut eye.at, to);
        if from == to {
            return;
        }
        if eye.fringe_room > 0 && distance_squared(&to, &eye.anchor) <= eye.slack.powi(2) {
            return report_eye(eye, from, &eye.fringe, &mut self.crossed);
        }
        // What it leaves is in the cells that it watched, and what it gains in those that it will.
        self.scan(index, from);
        if self.anchor(index) {
            self.scan(index, from);
        }
    }

    fn scan(&mut self, eye: u32, from: Point) {
        let eye = &self.eyes[eye as usize];
        for cell in &eye.cells {
            report_eye(eye, from, &self.cells[*cell as usize].occupants, &mut self.crossed);
        }
    }

    /// Anchors an eye where it is, and gathers its fringe. True if its cells changed.
    fn anchor(&mut self, index: u32) -> bool {
        let slack = self.levels.iter().map(|level| level.1 * SLACK).reduce(f64::min).unwrap_or(0.0);
        let changed = self.watch(index, slack);
        let eye = &mut self.eyes[index as usize];
        let occupants = eye.cells.iter().flat_map(|cell| &self.cells[*cell as usize].occupants);
        eye.fringe.clear();
        eye.fringe.extend(occupants.filter(|occupant| occupant.is_on_fringe(&eye.at, slack)));
        (eye.anchor, eye.slack, eye.fringe_room) =
            (eye.at, slack, eye.fringe.len() + MIN_FRINGE_ROOM);
        eye.fringe.reserve(eye.fringe_room);
        changed
    }

    /// Asks for the cell of the first spot, and the occupant of the second.
    #[inline]
    pub(super) fn prefetch(&self, [later, sooner]: [Option<Spot>; 2]) {
        later.inspect(|spot| {
            prefetch_slice(&self.cells[spot.cell as usize..=spot.cell as usize], 2)
        });
        if let Some(spot) = sooner {
            let cell = &self.cells[spot.cell as usize];
            prefetch_slice(&cell.occupants[spot.at as usize..=spot.at as usize], 2);
            prefetch_slice(&cell.eyes, 1);
        }
    }

    /// Makes an eye watch the cells in reach of anywhere within `slack` of it. True if they changed.
    fn watch(&mut self, index: u32, slack: f64) -> bool {
        let mut eye = std::mem::take(&mut self.eyes[index as usize]);
        let levels = if eye.at.iter().any(|value| value.is_nan()) { &[][..] } else { &self.levels };
        let spans = levels.iter().map(|&(level, reach)| {
            let (scale, reach) = (0.5_f64.powi(level), reach + slack * 1.01);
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
