//! A spatial index that reports only crossings.
//!
//! Each actor has two radii: it *enters* a client's range at one and *leaves* at a slightly larger
//! one. Whenever an actor or a viewer moves so that the distance from the actor to the client's
//! nearest viewer crosses either, the pair is reported as a [`Candidate`]. Pairs that stay in or
//! out of range cost nothing more.
//!
//! Actors of about the same radius share a *level*, which is a grid of cubic cells. Levels share
//! nothing, so a 2 m pickup and a 2 km tower can be in one world and neither slows the other. On
//! each level, those of a client's viewers that are near one another form one *watcher*, so an army
//! costs about as much as one soldier. It watches each cell that an actor in its range could be in.
//!
//! - When an actor moves, it is tested against the watchers of its cell.
//! - When a watcher moves, it would have to test every actor in its cells. So it keeps a short list
//!   of the actors *near the edge*: those that a move of up to the level's *slack* from its *anchor*
//!   could take across. It scans its cells, and anchors anew, only once it has used up that slack.
//!
//! # Example
//!
//! Actors enter at 100 m and leave at 110 m, so the slack is 110 / 32, or 3.4 m. A viewer anchors at
//! 0, with actors at 50 m, 101 m and 130 m. Only the one at 101 m is near the edge, which is from
//! 96.6 m to 113.4 m.
//!
//! | the viewer moves to | tested | reported |
//! | --- | --- | --- |
//! | 0.5 m | the actor at 101 m | nothing: it is 100.5 m away |
//! | 2 m | the actor at 101 m | that actor, now 99 m away |
//! | 35 m, past its slack | all three | the actor at 130 m, now 95 m away |

mod cells;
mod level;
mod places;
#[cfg(test)]
mod tests;
mod watcher;
mod watchers;

use slab::Slab;

use self::cells::Spot;
use self::level::Level;
use self::places::Places;
use crate::ids::{ActorIndex, ByActor, BySession, SessionIndex};
use crate::prefetch::{AHEAD, prefetch};

pub(super) type Point = [f64; 3];

/// Out of range of everything, since no comparison with NaN holds.
pub(super) const NOWHERE: Point = [f64::NAN; 3];

#[inline]
fn distance_squared(a: &Point, b: &Point) -> f64 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2) + (a[2] - b[2]).powi(2)
}

/// An actor and a client whose verdict could have changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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

    /// A little over the distance at which it leaves, for rounding, and never zero, whose logarithm
    /// is no level.
    fn reach(&self) -> f64 {
        self.leave.max(1e-9) * (1.0 + 1e-9)
    }
}

/// Where each actor is kept; `None` for one that is not in the grid.
type Spots = ByActor<Option<Spot>>;

#[derive(Debug, Default)]
pub(super) struct Grid {
    levels: Slab<Level>,
    spots: Spots,
    viewers: BySession<Places>,
}

impl Grid {
    /// Makes room for the actors with an index below `count`.
    pub(super) fn grow_to(&mut self, count: usize) {
        self.spots.resize(count, None);
    }

    #[inline]
    pub(super) fn contains(&self, actor: ActorIndex) -> bool {
        self.spots[actor].is_some()
    }

    #[inline]
    pub(super) fn occupant(&self, actor: ActorIndex) -> Option<&Occupant> {
        let spot = self.spots[actor]?;
        Some(self.levels[spot.level()].cells().occupant(spot))
    }

    /// Adds an actor, and reports it for the clients that it is in range of.
    pub(super) fn insert(&mut self, occupant: Occupant, candidates: &mut Vec<Candidate>) {
        let exponent = Level::exponent_for(&occupant);
        let key = match self.levels.iter().find(|(_, level)| level.exponent() == exponent) {
            Some((key, _)) => key,
            None => self.levels.insert(Level::new(self.levels.vacant_key(), exponent)),
        };
        self.levels[key].insert(occupant, &mut self.spots, &self.viewers, candidates);
    }

    /// Removes an actor, if it is here.
    pub(super) fn remove(&mut self, actor: ActorIndex) {
        if let Some(spot) = self.spots[actor] {
            self.levels[spot.level()].remove(spot, &mut self.spots);
        }
    }

    /// Moves an actor that is here, and reports it for the clients whose range it crossed.
    #[inline]
    pub(super) fn move_actor(
        &mut self,
        actor: ActorIndex,
        to: Point,
        candidates: &mut Vec<Candidate>,
    ) {
        if let Some(spot) = self.spots[actor] {
            let level = &mut self.levels[spot.level()];
            level.move_actor(spot, to, &mut self.spots, &self.viewers, candidates);
        }
    }

    /// Sets the places from which a client sees, which are finite, and reports the actors whose
    /// radii that crossed.
    ///
    /// Viewers have no identity. The same places in another order cost a scan, and report nothing.
    pub(super) fn move_viewers(
        &mut self,
        session: SessionIndex,
        places: &[Point],
        candidates: &mut Vec<Candidate>,
    ) {
        if self.viewers.next_key() <= session {
            self.viewers.resize_with(session.as_usize() + 1, Places::default);
        }
        if self.viewers[session].points() == places {
            return;
        }
        self.viewers[session].set(places);
        for (_, level) in &mut self.levels {
            level.move_viewers(session, places, candidates);
        }
    }

    /// Removes a client's viewers, and reports nothing.
    pub(super) fn discard_viewers(&mut self, session: SessionIndex) {
        let Some(places) = self.viewers.get_mut(session) else { return };
        *places = Places::default();
        for (_, level) in &mut self.levels {
            level.discard_viewers(session);
        }
    }

    /// The places from which a client sees.
    pub(super) fn viewers_of(&self, session: SessionIndex) -> &[Point] {
        self.viewers.get(session).map_or(&[], Places::points)
    }

    /// The squared distance from a place to a client's nearest viewer; infinite with none. It takes
    /// about the logarithm of their number.
    #[inline]
    pub(super) fn nearest_viewer(&self, session: SessionIndex, at: &Point) -> f64 {
        self.viewers.get(session).map_or(f64::INFINITY, |places| places.nearest(at))
    }

    /// Gives back what was made for actors that have gone. Call it once a tick.
    pub(super) fn tidy(&mut self) {
        self.levels.retain(|_, level| level.tidy(&mut self.spots, &self.viewers));
    }

    /// For a caller that moves these actors in turn. A spot leads to a cell, which leads to an
    /// occupant. Each of the three loads runs [`AHEAD`] actors before the next needs its result.
    #[inline]
    pub(super) fn prefetch_moves(&self, upcoming: &[ActorIndex]) {
        let ahead = |stage: usize| Some(&self.spots[*upcoming.get(stage * AHEAD)?]);
        if let Some(spot) = ahead(3) {
            prefetch(spot);
        }
        if let Some(&Some(spot)) = ahead(2) {
            self.levels[spot.level()].cells().prefetch_cell(spot);
        }
        if let Some(&Some(spot)) = ahead(1) {
            self.levels[spot.level()].cells().prefetch_occupant(spot);
        }
    }

    /// Panics unless spots and occupants point to each other, and each level is in order.
    pub(super) fn check_invariants(&self) {
        let mut placed = 0;
        for actor in self.spots.keys() {
            if let Some(occupant) = self.occupant(actor) {
                placed += 1;
                assert_eq!(occupant.actor, actor, "an actor has another's spot");
            }
        }
        let occupants: usize = self.levels.iter().map(|(_, level)| level.cells().len()).sum();
        assert_eq!(placed, occupants, "an occupant has no spot");
        for (_, level) in &self.levels {
            level.check_invariants(&self.viewers);
        }
    }
}
