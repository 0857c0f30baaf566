//! Some of one client's viewers, taken together: an actor is as far from a watcher as from the
//! nearest of them.
//!
//! While each viewer is within the slack of its own anchor, no such distance has changed by more
//! than the slack. So only the actors near the edge of the whole group's range can have crossed,
//! however many viewers it has.

use super::places::{Band, Bounds, Places};
use super::{Candidate, Occupant, Point, distance_squared};
use crate::ids::SessionIndex;
use crate::prefetch::prefetch_slice;

/// A distance is taken to be this much larger wherever rounding could lose an actor.
pub(super) const ROUNDING: f64 = 1.01;
/// How many moves near its edge any watcher takes in before it scans again.
const MIN_EDGE_ROOM: usize = 128;

#[derive(Debug, Default)]
pub(super) struct Watcher {
    session: SessionIndex,
    at: Places,
    /// Where it was before its last move.
    former: Places,
    /// Where it last scanned from. It is always within `slack` of there.
    anchor: Places,
    slack: f64,
    /// Copies, so that testing them reads no cell. An actor that moves near the edge is added again
    /// and never removed: a stale copy can only name a needless candidate.
    near_edge: Vec<Occupant>,
    /// How many more copies it takes. At zero some may be missing, and the next move scans.
    edge_room: usize,
}

/// The squared distances that are within `margin` of an occupant's radii, or between them.
#[inline]
fn edge_of(occupant: &Occupant, margin: f64) -> Band {
    let margin = margin * ROUNDING;
    Band {
        near: (occupant.enter - margin).max(0.0).powi(2),
        far: (occupant.leave + margin).powi(2),
    }
}

/// Whether viewers within `margin` of `places` could be at either of an occupant's radii.
#[inline]
fn is_near_edge(occupant: &Occupant, places: &Places, margin: f64) -> bool {
    let edge = edge_of(occupant, margin);
    edge.contains(places.nearest_in(&occupant.at, edge))
}

impl Watcher {
    /// A watcher that sees nothing until it is moved.
    pub(super) fn new(session: SessionIndex, slack: f64) -> Self {
        Self { session, slack, ..Self::default() }
    }

    pub(super) fn points(&self) -> &[Point] {
        self.at.points()
    }

    pub(super) fn bounds(&self) -> Option<Bounds> {
        self.at.bounds()
    }

    /// Takes in an actor's move from `from`, in a cell that this watches.
    #[inline]
    pub(super) fn note_move(
        &mut self,
        occupant: &Occupant,
        from: &Point,
        candidates: &mut Vec<Candidate>,
    ) {
        if matches!(self.at, Places::Many(_)) && self.is_clear_of_edge(occupant, from) {
            return;
        }
        if self.edge_room > 0 && is_near_edge(occupant, &self.anchor, self.slack) {
            self.near_edge.push(*occupant);
            self.edge_room -= 1;
        }
        let radii = edge_of(occupant, 0.0);
        let before = self.at.nearest_in(from, radii);
        let after = self.at.nearest_in(&occupant.at, radii);
        if occupant.is_crossed(before, after) {
            candidates.push(Candidate { actor: occupant.actor, session: self.session });
        }
    }

    /// Whether the whole of a move was far inside the edge, or far outside. Most are, and this
    /// takes one search where the full test takes three.
    fn is_clear_of_edge(&self, occupant: &Occupant, from: &Point) -> bool {
        let length = distance_squared(from, &occupant.at).sqrt();
        length.is_finite() && !is_near_edge(occupant, &self.anchor, self.slack + length)
    }

    /// Moves to `places`. If the actors near the edge are all that it can have crossed, it reports
    /// those and gives true. Otherwise the caller has to [`report`](Self::report) its cells, and
    /// [`anchor`](Self::anchor) it.
    #[inline]
    pub(super) fn try_short_move(
        &mut self,
        places: &[Point],
        candidates: &mut Vec<Candidate>,
    ) -> bool {
        if self.at.points() == places {
            return true;
        }
        std::mem::swap(&mut self.former, &mut self.at);
        self.at.set(places);
        let anchors = self.anchor.points();
        let is_within_slack =
            |(place, anchor)| distance_squared(place, anchor) <= self.slack.powi(2);
        let is_short = self.edge_room > 0
            && places.len() == anchors.len()
            && places.iter().zip(anchors).all(is_within_slack);
        if is_short {
            prefetch_slice(&self.near_edge, 32);
            self.report(&self.near_edge, candidates);
        }
        is_short
    }

    /// Reports those of `occupants` whose radii its last move crossed.
    #[inline]
    pub(super) fn report(&self, occupants: &[Occupant], candidates: &mut Vec<Candidate>) {
        match (&self.former, &self.at) {
            // The same test, but the compiler can keep both places in registers.
            (&Places::One(from), &Places::One(to)) => {
                self.report_between(&Places::One(from), &Places::One(to), occupants, candidates);
            }
            (from, to) => self.report_between(from, to, occupants, candidates),
        }
    }

    #[inline(always)]
    fn report_between(
        &self,
        from: &Places,
        to: &Places,
        occupants: &[Occupant],
        candidates: &mut Vec<Candidate>,
    ) {
        for occupant in occupants {
            let radii = edge_of(occupant, 0.0);
            let before = from.nearest_in(&occupant.at, radii);
            let after = to.nearest_in(&occupant.at, radii);
            if occupant.is_crossed(before, after) {
                candidates.push(Candidate { actor: occupant.actor, session: self.session });
            }
        }
    }

    /// Anchors where it is, given all the occupants of the cells that it watches from there.
    pub(super) fn anchor<'a>(&mut self, cells: impl Iterator<Item = &'a [Occupant]>) {
        self.anchor.copy_from(&self.at);
        self.near_edge.clear();
        for occupants in cells {
            let near = occupants.iter().filter(|it| is_near_edge(it, &self.anchor, self.slack));
            self.near_edge.extend(near);
        }
        // Once the list has doubled, testing it costs about as much as a scan would save.
        self.edge_room = self.near_edge.len() + MIN_EDGE_ROOM;
        // A watcher with nothing near is likely to stay so, and there may be thousands of those.
        if !self.near_edge.is_empty() {
            self.near_edge.reserve(self.edge_room);
        }
    }
}
