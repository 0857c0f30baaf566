//! The indexes by which replicating actors are found: by place, by group, or as seen by everyone.
//!
//! An actor's [`Listing`] says which indexes it is in, so that it can be taken out of them after
//! its rules have changed.

use bitvec::vec::BitVec;

use super::grid::{Candidate, Grid, NOWHERE, Occupant, Spot};
use crate::changes::Shadows;
use crate::collections::{Map, Set, members, remove_member};
use crate::ids::{ActorIndex, ByActor, Group};
use crate::prefetch::{AHEAD, prefetch};
use crate::world::{Relevancy, World};

#[derive(Clone, Copy, Debug, Default)]
struct Listing {
    /// Set for an actor that is culled by distance.
    spot: Option<Spot>,
    group: Option<Group>,
}

#[derive(Debug, Default)]
pub(super) struct Listings {
    margin: f64,
    listings: ByActor<Listing>,
    /// By actor index: neither a distance nor a group limits it.
    for_everyone: BitVec,
    by_group: Map<Group, Set<ActorIndex>>,
    /// The actors with a field that is limited to each group, and the reverse.
    by_field_group: Map<Group, Set<ActorIndex>>,
    field_groups: Map<ActorIndex, Vec<Group>>,
}

impl Listings {
    pub(super) fn new(margin: f32) -> Self {
        Self { margin: margin.into(), ..Self::default() }
    }

    pub(super) fn grow_to(&mut self, world: &World) {
        self.listings.resize(world.entries().len(), Listing::default());
        self.for_everyone.resize(world.entries().len(), false);
    }

    #[inline]
    pub(super) fn spot(&self, actor: ActorIndex) -> Option<Spot> {
        self.listings[actor].spot
    }

    pub(super) fn is_for_everyone(&self, actor: ActorIndex) -> bool {
        self.for_everyone[actor.as_usize()]
    }

    pub(super) fn for_everyone(&self) -> impl Iterator<Item = ActorIndex> {
        self.for_everyone.iter_ones().map(ActorIndex::from)
    }

    pub(super) fn in_group(&self, group: Group) -> impl Iterator<Item = ActorIndex> {
        members(&self.by_group, group)
    }

    /// The actors that are limited to a group, or have a field that is.
    pub(super) fn concerning(&self, group: Group) -> impl Iterator<Item = ActorIndex> {
        self.in_group(group).chain(members(&self.by_field_group, group))
    }

    /// Lists a replicating actor that is not listed. The grid names the viewers that are near it.
    pub(super) fn list(
        &mut self,
        world: &World,
        shadows: &Shadows,
        grid: &mut Grid,
        actor: ActorIndex,
        candidates: &mut Vec<Candidate>,
    ) {
        let rules = world.rules(actor);
        let mut listing = Listing { spot: None, group: rules.group };
        if rules.relevancy == Relevancy::Distance
            && let Some(cull_distance) = rules.cull_distance
            && let Some(at) = world.position(actor)
        {
            let enter = f64::from(cull_distance);
            let leave = enter * (1.0 + self.margin);
            listing.spot = Some(grid.insert(Occupant { at, enter, leave, actor }, candidates));
        } else if matches!(rules.relevancy, Relevancy::Distance | Relevancy::Always) {
            self.for_everyone.set(actor.as_usize(), rules.group.is_none());
        }
        if let Some(group) = rules.group {
            self.by_group.entry(group).or_default().insert(actor);
        }
        for group in shadows.field_groups(&world.type_of(actor).layout, world.entry(actor)) {
            self.by_field_group.entry(group).or_default().insert(actor);
            self.field_groups.entry(actor).or_default().push(group);
        }
        self.listings[actor] = listing;
    }

    pub(super) fn unlist(&mut self, grid: &mut Grid, actor: ActorIndex) {
        let listing = std::mem::take(&mut self.listings[actor]);
        if let Some(spot) = listing.spot
            && let Some(displaced) = grid.remove(spot)
        {
            self.listings[displaced].spot = Some(spot);
        }
        self.for_everyone.set(actor.as_usize(), false);
        if let Some(group) = listing.group {
            remove_member(&mut self.by_group, group, actor);
        }
        for group in self.field_groups.remove(&actor).into_iter().flatten() {
            remove_member(&mut self.by_field_group, group, actor);
        }
    }

    /// Moves each touched actor in the grid to where it now is.
    pub(super) fn follow(
        &mut self,
        world: &World,
        grid: &mut Grid,
        candidates: &mut Vec<Candidate>,
    ) {
        let touched = world.journal().touched();
        for (position, &actor) in touched.iter().enumerate() {
            self.prefetch_moves(grid, &touched[position..]);
            let Some(spot) = self.listings[actor].spot else { continue };
            let to = world.position(actor).unwrap_or(NOWHERE);
            if let Some(change) = grid.move_actor(spot, to, candidates) {
                if let Some(displaced) = change.displaced {
                    self.listings[displaced].spot = Some(spot);
                }
                self.listings[actor].spot = Some(change.spot);
            }
        }
    }

    /// A listing leads to a cell, which leads to an occupant. Each of the three loads runs
    /// [`AHEAD`] actors before the next needs its result.
    #[inline]
    fn prefetch_moves(&self, grid: &Grid, upcoming: &[ActorIndex]) {
        let ahead = |stage: usize| Some(&self.listings[*upcoming.get(stage * AHEAD)?]);
        if let Some(listing) = ahead(3) {
            prefetch(listing);
        }
        if let Some(spot) = ahead(2).and_then(|listing| listing.spot) {
            grid.prefetch_cell(spot);
        }
        if let Some(spot) = ahead(1).and_then(|listing| listing.spot) {
            grid.prefetch_occupant(spot);
        }
    }

    /// Panics unless each listing and its occupant point to each other, and only replicating actors
    /// are listed.
    pub(super) fn check_invariants(&self, grid: &Grid, world: &World) {
        let mut in_grid = 0;
        let mut in_groups = 0;
        for (actor, listing) in self.listings.iter_enumerated() {
            if let Some(spot) = listing.spot {
                in_grid += 1;
                assert_eq!(grid.occupant(spot).actor, actor, "a listing has another's spot");
            }
            if let Some(group) = listing.group {
                in_groups += 1;
                assert!(self.by_group[&group].contains(&actor), "{actor:?} is not in its group");
            }
            if listing.spot.is_some() || listing.group.is_some() || self.is_for_everyone(actor) {
                let entry = world.entry(actor);
                assert!(entry.is_alive() && !entry.is_local(), "{actor:?} is listed after its end");
            }
        }
        assert_eq!(in_grid, grid.occupant_count(), "an occupant has no listing");
        assert_eq!(
            in_groups,
            self.by_group.values().map(Set::len).sum::<usize>(),
            "a group has a stray"
        );
    }
}
