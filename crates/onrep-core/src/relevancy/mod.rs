//! Who gets what.
//!
//! After `update`, a pair exists for an actor and a client exactly when [`Interest::verdict`] says
//! that the client may see the actor. Only pairs whose verdict could have changed are looked at.

mod grid;
mod reveal;
mod verdict;

pub(crate) use verdict::Verdict;

use self::grid::{Grid, NOWHERE, Occupant, Spot, distance_squared};
use crate::changes::Shadows;
use crate::collections::{Map, Set, members, remove_member};
use crate::ids::{ClientId, Group};
use crate::prefetch::{AHEAD, prefetch};
use crate::send::Seats;
use crate::world::{DespawnReason, Entry, Owner, Relevancy, Viewer, World};

/// Without a cull distance, priority halves at this distance from the viewer.
const NEAR: f64 = 25.0;

/// The indexes that an actor is in.
#[derive(Clone, Copy, Debug, Default)]
struct Listing {
    spot: Option<Spot>,
    group: Option<Group>,
    everywhere: bool,
}

#[derive(Debug, Default)]
struct Watcher {
    eyes: Vec<u32>,
    /// Actors that were its client's own, with a position, when last looked at.
    pawns: Vec<u32>,
}

#[derive(Debug, Default)]
pub(crate) struct Interest {
    margin: f64,
    grid: Grid,
    /// By actor index.
    listings: Vec<Listing>,
    /// Actors that every client gets.
    everywhere: bitvec::vec::BitVec,
    by_group: Map<Group, Set<u32>>,
    /// Actors with a field that is limited to each group, and the reverse.
    by_field_group: Map<Group, Set<u32>>,
    field_groups: Map<u32, Vec<Group>>,
    /// By seat.
    watchers: Vec<Watcher>,
    /// Seats filled since the last tick.
    joined: Vec<u32>,
}

fn is_pawn(world: &World, index: u32, client: ClientId) -> bool {
    world.rules[index as usize].owner == Some(Owner::Client(client))
        && world.protocol.actor(world.entry(index).kind).spec.has_position
}

impl Interest {
    pub(crate) fn new(margin: f32) -> Self {
        Self { margin: margin.into(), ..Self::default() }
    }

    pub(crate) fn seat_filled(&mut self, seat: u32) {
        if self.watchers.len() <= seat as usize {
            self.watchers.resize_with(seat as usize + 1, Watcher::default);
        }
        self.joined.push(seat);
    }

    pub(crate) fn seat_emptied(&mut self, seat: u32) {
        let watcher = std::mem::take(&mut self.watchers[seat as usize]);
        watcher.eyes.into_iter().for_each(|eye| self.grid.remove_eye(eye));
        self.joined.retain(|other| *other != seat);
        self.grid.crossed.clear();
    }

    /// Brings the pairs up to date with the journal.
    pub(crate) fn update(
        &mut self,
        world: &World,
        shadows: &Shadows,
        seats: &mut Seats,
        tick: u64,
    ) {
        self.listings.resize(world.entries.len(), Listing::default());
        self.everywhere.resize(world.entries.len(), false);
        for &index in &world.journal.ruled {
            self.unlist(index);
            if let Some(Owner::Client(client)) = world.rules[index as usize].owner
                && let Some(seat) = seats.seat_of(client).filter(|_| is_pawn(world, index, client))
                && !self.watchers[seat as usize].pawns.contains(&index)
            {
                self.watchers[seat as usize].pawns.push(index);
            }
        }
        for at in 0..self.joined.len() {
            self.consider_joiner(world, self.joined[at], seats.client(self.joined[at]));
        }
        self.joined.clear();
        for (seat, client) in seats.clients() {
            self.move_eyes(world, seat, client);
        }
        for (at, &index) in world.journal.touched.iter().enumerate() {
            let ahead = |stage: usize| {
                Some(&self.listings[*world.journal.touched.get(at + stage * AHEAD)? as usize])
            };
            ahead(3).inspect(|listing| prefetch(*listing));
            self.grid.prefetch([2, 1].map(|stage| ahead(stage)?.spot));
            if let Some(spot) = self.listings[index as usize].spot
                && let Some((moved, displaced)) =
                    self.grid.move_actor(spot, world.position(index).unwrap_or(NOWHERE))
            {
                displaced.inspect(|other| self.listings[*other as usize].spot = Some(spot));
                self.listings[index as usize].spot = Some(moved);
            }
        }
        for &index in &world.journal.ruled {
            if shadows.status(index).is_replicating() {
                self.list(world, shadows, index);
                self.consider_actor(world, seats, index);
            }
        }
        for &(client, group) in &world.journal.regrouped {
            if let Some(seat) = seats.seat_of(client) {
                let actors =
                    members(&self.by_group, group).chain(members(&self.by_field_group, group));
                self.grid.crossed.extend(actors.map(|index| (index, seat)));
            }
        }
        self.decide(world, shadows, seats, tick);
    }

    fn consider_joiner(&mut self, world: &World, seat: u32, client: ClientId) {
        let grouped = members(&world.audience.groups, client)
            .flat_map(|group| members(&self.by_group, group));
        let actors = self.everywhere.iter_ones().map(|index| index as u32).chain(grouped);
        let actors = actors
            .chain(members(&world.owned, client))
            .chain(members(&world.audience.overridden, client));
        self.grid.crossed.extend(actors.map(|index| (index, seat)));
        let pawns = &mut self.watchers[seat as usize].pawns;
        pawns.clear();
        pawns.extend(members(&world.owned, client).filter(|index| is_pawn(world, *index, client)));
    }

    /// Notes each client that has an actor or could get it, but for those near it.
    fn consider_actor(&mut self, world: &World, seats: &Seats, index: u32) {
        let (rules, listing) = (&world.rules[index as usize], self.listings[index as usize]);
        let pairs = &mut self.grid.crossed;
        if listing.everywhere {
            return pairs.extend(seats.clients().map(|(seat, _)| (index, seat)));
        }
        let parent = rules.parent.filter(|_| rules.relevancy == Relevancy::WithOwner);
        let holders =
            [Some(index), parent].into_iter().flatten().flat_map(|actor| seats.holders(actor));
        pairs.extend(holders.map(|seat| (index, seat)));
        let group = listing.group.filter(|_| listing.spot.is_none());
        let clients = group.into_iter().flat_map(|group| members(&world.audience.members, group));
        let shown = world
            .audience
            .overrides
            .get(&index)
            .into_iter()
            .flat_map(|clients| clients.keys().copied());
        let clients = clients.chain(shown).chain(rules.client);
        pairs.extend(clients.filter_map(|client| seats.seat_of(client)).map(|seat| (index, seat)));
    }

    fn move_eyes(&mut self, world: &World, seat: u32, client: ClientId) {
        let Watcher { eyes, pawns } = &mut self.watchers[seat as usize];
        pawns.retain(|index| is_pawn(world, *index, client));
        let chosen = world.audience.viewers.get(&client);
        let points = chosen.into_iter().flatten().filter_map(|viewer| match viewer {
            Viewer::Actor(actor) => world.position(world.index_of(actor.id)?),
            Viewer::Point(point) => Some(*point),
        });
        let own =
            pawns.iter().filter(|_| chosen.is_none()).filter_map(|index| world.position(*index));
        let mut count = 0;
        for point in points.chain(own) {
            if count == eyes.len() {
                eyes.push(self.grid.add_eye(seat));
            }
            self.grid.move_eye(eyes[count], point);
            count += 1;
        }
        eyes.drain(count..).for_each(|eye| self.grid.remove_eye(eye));
    }

    fn list(&mut self, world: &World, shadows: &Shadows, index: u32) {
        let (rules, entry) = (&world.rules[index as usize], world.entry(index));
        let mut listing = Listing { group: rules.group, ..Listing::default() };
        let cull = rules.cull_distance.filter(|_| rules.relevancy == Relevancy::Distance);
        if let Some((cull, at)) =
            cull.and_then(|cull| Some((f64::from(cull), world.position(index)?)))
        {
            let (enter, leave) = (cull, cull * (1.0 + self.margin));
            listing.spot = Some(self.grid.insert(Occupant { at, enter, leave, actor: index }));
        } else if matches!(rules.relevancy, Relevancy::Distance | Relevancy::Always) {
            listing.everywhere = rules.group.is_none();
        }
        self.everywhere.set(index as usize, listing.everywhere);
        if let Some(group) = rules.group {
            self.by_group.entry(group).or_default().insert(index);
        }
        for group in shadows.field_groups(&world.protocol.actor(entry.kind).layout, entry) {
            self.by_field_group.entry(group).or_default().insert(index);
            self.field_groups.entry(index).or_default().push(group);
        }
        self.listings[index as usize] = listing;
    }

    pub(crate) fn unlist(&mut self, index: u32) {
        let listing = std::mem::take(&mut self.listings[index as usize]);
        if let Some(displaced) = listing.spot.and_then(|spot| self.grid.remove(spot)) {
            self.listings[displaced as usize].spot = listing.spot;
        }
        self.everywhere.set(index as usize, false);
        listing.group.map(|group| remove_member(&mut self.by_group, group, index));
        for group in self.field_groups.remove(&index).into_iter().flatten() {
            remove_member(&mut self.by_field_group, group, index);
        }
    }

    /// Adds, changes and removes pairs. Sorting makes the outcome independent of hash order.
    fn decide(&mut self, world: &World, shadows: &Shadows, seats: &mut Seats, tick: u64) {
        let mut pairs = std::mem::take(&mut self.grid.crossed);
        pairs.sort_unstable();
        pairs.dedup();
        let mut at = 0;
        while let Some(&(index, seat)) = pairs.get(at) {
            at += 1;
            let (client, held) = (seats.client(seat), seats.holds(index, seat));
            let visible = !world.entry(index).is(Entry::LOCAL)
                && self.verdict(world, shadows, seats, index, seat).is_visible();
            if visible {
                seats.show(index, seat, verdict::view(world, shadows, index, client), tick);
            } else if held {
                seats.withdraw(index, seat, DespawnReason::Irrelevant, tick);
            }
            if visible != held && !world.children.is_empty() {
                let follows =
                    |child: &u32| world.rules[*child as usize].relevancy == Relevancy::WithOwner;
                pairs.extend(
                    members(&world.children, index).filter(follows).map(|child| (child, seat)),
                );
            }
        }
        pairs.clear();
        // A join can list every actor, and that memory is not needed again.
        pairs.shrink_to(1 << 12);
        self.grid.crossed = pairs;
    }

    pub(crate) fn has_viewer(&self, seat: u32) -> bool {
        !self.watchers[seat as usize].eyes.is_empty()
    }

    /// The squared distance from a place to a client's nearest viewer; infinite with none.
    #[inline]
    fn nearest(&self, seat: u32, at: &grid::Point) -> f64 {
        let eyes = self.watchers[seat as usize].eyes.iter();
        eyes.map(|eye| distance_squared(self.grid.eye_position(*eye), at))
            .fold(f64::INFINITY, f64::min)
    }

    /// How fast a waiting update of an actor gains on others. Never zero, so nothing starves.
    pub(crate) fn urgency(&self, world: &World, index: u32, seat: u32) -> f32 {
        let rules = &world.rules[index as usize];
        let squared = world.position(index).map_or(0.0, |at| self.nearest(seat, &at));
        let near = rules.cull_distance.map_or(NEAR, |cull| f64::from(cull) / 4.0).max(1e-9);
        let far = if squared.is_finite() { (squared.sqrt() / near) as f32 } else { 0.0 };
        // From 1 down towards 1/16, always falling, so the nearest come first at any scale.
        rules.priority * (1.0 + 15.0 / (1.0 + far)) / 16.0
    }
}
