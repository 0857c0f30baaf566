//! The grid's viewers: the cells that each watches, and the actors near the edge of its range.

use std::ops::RangeInclusive;

use super::{
    Candidate, CellAddress, Grid, Level, NOWHERE, Occupant, Point, cell_coordinate,
    distance_squared, scale_of,
};
use crate::ids::SessionIndex;

/// A viewer's slack, as a fraction of the shortest reach. More means fewer scans of its cells, and
/// more actors near the edge.
const SLACK: f64 = 1.0 / 32.0;
/// The slack is taken to be this much larger wherever rounding could lose an actor.
const ROUNDING: f64 = 1.01;
/// How many moves near its edge any viewer takes in before it scans again.
const MIN_EDGE_ROOM: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::relevancy) struct ViewerKey(u32);

impl ViewerKey {
    #[inline]
    pub(super) fn as_usize(self) -> usize {
        self.0 as usize
    }
}

/// The cells that a viewer watches on one level, along each axis.
type Span = [RangeInclusive<i32>; 3];

#[derive(Debug, Default)]
pub(super) struct GridViewer {
    session: SessionIndex,
    at: Point,
    /// One for each level.
    spans: Vec<Span>,
    /// The keys of the cells in those spans.
    cells: Vec<usize>,
    /// Where it last scanned from, and how far from there `near_edge` holds.
    anchor: Point,
    slack: f64,
    /// Copies, so that testing them reads no cell. An actor that moves near the edge is added again
    /// and never removed: a stale copy can only name a needless candidate.
    near_edge: Vec<Occupant>,
    /// How many more copies it takes. At zero some may be missing, and the next move scans.
    edge_room: usize,
}

/// Whether a viewer within `slack` of `anchor` could be at either of an occupant's radii.
#[inline]
fn is_near_edge(occupant: &Occupant, anchor: &Point, slack: f64) -> bool {
    let squared = distance_squared(&occupant.at, anchor);
    let slack = slack * ROUNDING;
    (squared <= (occupant.leave + slack).powi(2))
        & (squared >= (occupant.enter - slack).max(0.0).powi(2))
}

/// The cells of a level that hold all that is in range of anywhere within `slack` of `at`.
fn span_of(level: &Level, at: Point, slack: f64) -> Span {
    let scale = scale_of(level.exponent);
    let reach = level.reach + slack * ROUNDING;
    at.map(|value| cell_coordinate(value - reach, scale)..=cell_coordinate(value + reach, scale))
}

impl GridViewer {
    pub(super) fn cell_count(&self) -> usize {
        self.cells.len()
    }

    /// Takes in an actor's move from `from`, in a cell that this viewer watches.
    #[inline]
    pub(super) fn note_move(
        &mut self,
        occupant: &Occupant,
        from: Point,
        candidates: &mut Vec<Candidate>,
    ) {
        if self.edge_room > 0 && is_near_edge(occupant, &self.anchor, self.slack) {
            self.near_edge.push(*occupant);
            self.edge_room -= 1;
        }
        let before = distance_squared(&from, &self.at);
        let after = distance_squared(&occupant.at, &self.at);
        if occupant.is_crossed(before, after) {
            candidates.push(Candidate { actor: occupant.actor, session: self.session });
        }
    }

    /// Reports those of `occupants` whose radii this viewer crossed on its way from `from`.
    #[inline]
    fn report(&self, from: Point, occupants: &[Occupant], candidates: &mut Vec<Candidate>) {
        for occupant in occupants {
            let before = distance_squared(&occupant.at, &from);
            let after = distance_squared(&occupant.at, &self.at);
            if occupant.is_crossed(before, after) {
                candidates.push(Candidate { actor: occupant.actor, session: self.session });
            }
        }
    }
}

impl Grid {
    /// A viewer that sees nothing until it is moved.
    pub(in crate::relevancy) fn add_viewer(&mut self, session: SessionIndex) -> ViewerKey {
        let viewer = GridViewer { session, at: NOWHERE, ..GridViewer::default() };
        ViewerKey(self.viewers.insert(viewer) as u32)
    }

    /// Removes a viewer, and reports the actors that were in its range.
    pub(in crate::relevancy) fn remove_viewer(
        &mut self,
        key: ViewerKey,
        candidates: &mut Vec<Candidate>,
    ) {
        self.move_viewer(key, NOWHERE, candidates);
        self.discard_viewer(key);
    }

    /// Removes a viewer, and reports nothing.
    pub(in crate::relevancy) fn discard_viewer(&mut self, key: ViewerKey) {
        let viewer = self.viewers.remove(key.as_usize());
        for cell in viewer.cells {
            self.unwatch(cell, key);
        }
    }

    #[inline]
    pub(in crate::relevancy) fn viewer_position(&self, key: ViewerKey) -> &Point {
        &self.viewers[key.as_usize()].at
    }

    /// Moves a viewer, and reports the actors whose radii it crossed.
    pub(in crate::relevancy) fn move_viewer(
        &mut self,
        key: ViewerKey,
        to: Point,
        candidates: &mut Vec<Candidate>,
    ) {
        let viewer = &mut self.viewers[key.as_usize()];
        let from = std::mem::replace(&mut viewer.at, to);
        if from == to {
            return;
        }
        let is_within_slack = distance_squared(&to, &viewer.anchor) <= viewer.slack.powi(2);
        if is_within_slack && viewer.edge_room > 0 {
            return viewer.report(from, &viewer.near_edge, candidates);
        }
        // What it leaves is in the cells that it watched, and what it gains in those that it will.
        self.scan(key, from, candidates);
        let watches_other_cells = self.anchor(key);
        if watches_other_cells {
            self.scan(key, from, candidates);
        }
    }

    fn scan(&self, key: ViewerKey, from: Point, candidates: &mut Vec<Candidate>) {
        let viewer = &self.viewers[key.as_usize()];
        for &cell in &viewer.cells {
            viewer.report(from, &self.cells[cell].occupants, candidates);
        }
    }

    /// Anchors every viewer anew, after a change to the levels.
    pub(super) fn anchor_all(&mut self) {
        let keys: Vec<_> = self.viewers.iter().map(|(key, _)| ViewerKey(key as u32)).collect();
        for key in keys {
            self.anchor(key);
        }
    }

    /// Anchors a viewer where it is, and gathers the actors near its edge. True if its cells changed.
    fn anchor(&mut self, key: ViewerKey) -> bool {
        let shortest_reach = self.levels.iter().map(|level| level.reach).reduce(f64::min);
        let slack = shortest_reach.unwrap_or(0.0) * SLACK;
        let changed = self.watch_cells(key, slack);

        let viewer = &mut self.viewers[key.as_usize()];
        viewer.anchor = viewer.at;
        viewer.slack = slack;
        let occupants = viewer.cells.iter().flat_map(|cell| &self.cells[*cell].occupants);
        let near_edge = occupants.filter(|occupant| is_near_edge(occupant, &viewer.at, slack));
        viewer.near_edge.clear();
        viewer.near_edge.extend(near_edge);
        // Once the list has doubled, testing it costs about as much as a scan would save.
        viewer.edge_room = viewer.near_edge.len() + MIN_EDGE_ROOM;
        viewer.near_edge.reserve(viewer.edge_room);
        changed
    }

    /// Makes a viewer watch the cells in reach of anywhere within `slack` of it. True if they changed.
    fn watch_cells(&mut self, key: ViewerKey, slack: f64) -> bool {
        let viewer = &mut self.viewers[key.as_usize()];
        let at = viewer.at;
        let is_nowhere = at.iter().any(|value| value.is_nan());
        let levels = if is_nowhere { &[] } else { &self.levels[..] };
        let spans = levels.iter().map(|level| span_of(level, at, slack));
        if spans.clone().eq(viewer.spans.iter().cloned()) {
            return false;
        }
        viewer.spans.clear();
        viewer.spans.extend(spans);

        let spans = std::mem::take(&mut viewer.spans);
        let mut cells = std::mem::take(&mut viewer.cells);
        // Most cells are watched both before and after. Watching the new ones first keeps those
        // from being dropped and made again.
        let old_count = cells.len();
        for (level, [xs, ys, zs]) in spans.iter().enumerate() {
            let exponent = self.levels[level].exponent;
            for x in xs.clone() {
                for y in ys.clone() {
                    for z in zs.clone() {
                        let cell = self.open_cell(CellAddress { exponent, coordinates: [x, y, z] });
                        self.cells[cell].watchers.push(key);
                        cells.push(cell);
                    }
                }
            }
        }
        for cell in cells.drain(..old_count) {
            self.unwatch(cell, key);
        }
        let viewer = &mut self.viewers[key.as_usize()];
        viewer.spans = spans;
        viewer.cells = cells;
        true
    }

    /// Removes one mention of a viewer from a cell.
    fn unwatch(&mut self, cell: usize, key: ViewerKey) {
        let watchers = &mut self.cells[cell].watchers;
        if let Some(position) = watchers.iter().position(|watcher| *watcher == key) {
            watchers.swap_remove(position);
        }
        self.drop_cell_if_unused(cell);
    }
}
