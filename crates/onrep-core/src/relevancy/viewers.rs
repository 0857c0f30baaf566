//! The places from which one client sees: those that the game has set, or else its own pawns.
//!
//! A *pawn* is an actor with a position that the client owns directly, unless it was spawned with
//! `viewer(false)`.

use super::grid::Point;
use crate::ids::{ActorIndex, ClientId};
use crate::world::{Owner, Viewer, World};

#[derive(Debug)]
pub(super) struct Viewers {
    pub(super) client: ClientId,
    /// The client whose pawns these are: itself, or the player that it spectates.
    player: ClientId,
    /// Whether it had any at the last tick.
    has_any: bool,
    /// All of its pawns, and perhaps actors that were pawns until this tick.
    pawns: Vec<ActorIndex>,
    /// Pawns have been added in this tick, perhaps for the second time.
    may_have_repeats: bool,
}

fn is_pawn(world: &World, actor: ActorIndex, client: ClientId) -> bool {
    let rules = world.rules(actor);
    rules.owner == Some(Owner::Client(client))
        && !rules.declines_viewer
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
        Self { client, player: client, has_any: false, pawns: Vec::new(), may_have_repeats: false }
    }

    pub(super) fn has_any(&self) -> bool {
        self.has_any
    }

    /// Finds the pawns that a new session's client already has.
    pub(super) fn find_owned(&mut self, world: &World) {
        self.player = world.audience().spectated_by(self.client).unwrap_or(self.client);
        let owned = world.indexes_owned_by(self.player);
        self.pawns = owned.filter(|actor| is_pawn(world, *actor, self.player)).collect();
        self.pawns.sort_unstable();
    }

    /// Notes an actor of this client whose rules have changed.
    pub(super) fn note_owned(&mut self, world: &World, actor: ActorIndex) {
        if is_pawn(world, actor, self.player) {
            self.pawns.push(actor);
            self.may_have_repeats = true;
        }
    }

    /// Fills `places` with where the client now sees from, in an order that holds from tick to tick.
    pub(super) fn find_places(&mut self, world: &World, places: &mut Vec<Point>) {
        if std::mem::take(&mut self.may_have_repeats) {
            self.pawns.sort_unstable();
            self.pawns.dedup();
        }
        self.pawns.retain(|actor| is_pawn(world, *actor, self.player));
        places.clear();
        let audience = world.audience();
        match audience.viewers_of(self.client).or_else(|| audience.viewers_of(self.player)) {
            Some(chosen) => places.extend(chosen.iter().filter_map(|it| place_of(world, it))),
            None => places.extend(self.pawns.iter().filter_map(|pawn| world.position(*pawn))),
        }
        self.has_any = !places.is_empty();
        // Nothing is in range of such a place.
        places.retain(|place| place.iter().all(|value| value.is_finite()));
    }
}
