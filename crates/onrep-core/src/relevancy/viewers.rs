//! The places from which one client sees: those that the game has set, or else its own pawns.
//!
//! A *pawn* is an actor with a position that the client owns directly.

use super::grid::{Candidate, Grid, Point, ViewerKey, distance_squared};
use crate::ids::{ActorIndex, ClientId, SessionIndex};
use crate::world::{Owner, Viewer, World};

#[derive(Debug)]
pub(super) struct Viewers {
    pub(super) client: ClientId,
    in_grid: Vec<ViewerKey>,
    /// All of its pawns, and perhaps actors that were pawns until this tick.
    pawns: Vec<ActorIndex>,
}

fn is_pawn(world: &World, actor: ActorIndex, client: ClientId) -> bool {
    world.rules(actor).owner == Some(Owner::Client(client))
        && world.protocol().spec(world.entry(actor).type_index).has_position
}

fn place_of(world: &World, viewer: &Viewer) -> Option<Point> {
    match viewer {
        Viewer::Actor(actor) => world.position(world.index_of(actor.id)?),
        Viewer::Point(point) => Some(*point),
    }
}

impl Viewers {
    pub(super) fn new(client: ClientId) -> Self {
        Self { client, in_grid: Vec::new(), pawns: Vec::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.in_grid.len()
    }

    pub(super) fn has_any(&self) -> bool {
        !self.in_grid.is_empty()
    }

    /// Finds the pawns that a new session's client already has.
    pub(super) fn find_owned(&mut self, world: &World) {
        let owned = world.indexes_owned_by(self.client);
        self.pawns = owned.filter(|actor| is_pawn(world, *actor, self.client)).collect();
    }

    /// Notes an actor of this client whose rules have changed.
    pub(super) fn note_owned(&mut self, world: &World, actor: ActorIndex) {
        if is_pawn(world, actor, self.client) && !self.pawns.contains(&actor) {
            self.pawns.push(actor);
        }
    }

    /// Moves, adds and removes viewers in the grid, to match where the client now sees from.
    ///
    /// Viewers have no identity: the n-th place moves the n-th viewer. If places swap, the grid
    /// just names more candidates.
    pub(super) fn follow(
        &mut self,
        world: &World,
        session: SessionIndex,
        grid: &mut Grid,
        candidates: &mut Vec<Candidate>,
    ) {
        self.pawns.retain(|actor| is_pawn(world, *actor, self.client));
        let chosen = world.audience().viewers_of(self.client);
        let pawns = if chosen.is_some() { &[] } else { &self.pawns[..] };
        let places = (chosen.unwrap_or_default().iter())
            .filter_map(|viewer| place_of(world, viewer))
            .chain(pawns.iter().filter_map(|pawn| world.position(*pawn)));
        let mut count = 0;
        for place in places {
            if count == self.in_grid.len() {
                self.in_grid.push(grid.add_viewer(session));
            }
            grid.move_viewer(self.in_grid[count], place, candidates);
            count += 1;
        }
        for viewer in self.in_grid.drain(count..) {
            grid.remove_viewer(viewer, candidates);
        }
    }

    /// For a session that has ended, whose pairs need no judging.
    pub(super) fn remove_from(self, grid: &mut Grid) {
        for viewer in self.in_grid {
            grid.discard_viewer(viewer);
        }
    }

    /// The squared distance from a place to the nearest viewer; infinite with none.
    #[inline]
    pub(super) fn nearest(&self, grid: &Grid, at: &Point) -> f64 {
        let viewers = self.in_grid.iter();
        let distances = viewers.map(|viewer| distance_squared(grid.viewer_position(*viewer), at));
        distances.fold(f64::INFINITY, f64::min)
    }
}
