//! The indexes by which replicating actors are found: by place, by group, or as seen by everyone.
//!
//! Each index remembers which actors it has, so that one can be taken out after its rules have
//! changed.

use bitvec::vec::BitVec;

use super::grid::{Candidate, Grid, Occupant};
use crate::changes::Shadows;
use crate::collections::{Map, Set, members, remove_member};
use crate::ids::{ActorIndex, ByActor, Group};
use crate::world::{Relevancy, World};

#[derive(Debug, Default)]
pub(super) struct Listings {
    margin: f64,
    /// The group that each actor is listed under.
    groups: ByActor<Option<Group>>,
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
        self.groups.resize(world.entries().len(), None);
        self.for_everyone.resize(world.entries().len(), false);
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
        if rules.relevancy == Relevancy::Distance
            && let Some(cull_distance) = rules.cull_distance
            && let Some(at) = world.position(actor)
        {
            let enter = f64::from(cull_distance);
            let leave = enter * (1.0 + self.margin);
            grid.insert(Occupant { at, enter, leave, actor }, candidates);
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
        self.groups[actor] = rules.group;
    }

    pub(super) fn unlist(&mut self, grid: &mut Grid, actor: ActorIndex) {
        grid.remove(actor);
        self.for_everyone.set(actor.as_usize(), false);
        if let Some(group) = self.groups[actor].take() {
            remove_member(&mut self.by_group, group, actor);
        }
        for group in self.field_groups.remove(&actor).into_iter().flatten() {
            remove_member(&mut self.by_field_group, group, actor);
        }
    }

    /// Panics unless each actor is in its group, and only replicating actors are listed.
    pub(super) fn check_invariants(&self, grid: &Grid, world: &World) {
        let mut in_groups = 0;
        for (actor, group) in self.groups.iter_enumerated() {
            if let Some(group) = group {
                in_groups += 1;
                assert!(self.by_group[group].contains(&actor), "{actor:?} is not in its group");
            }
            if grid.contains(actor) || group.is_some() || self.is_for_everyone(actor) {
                let entry = world.entry(actor);
                assert!(entry.is_alive() && !entry.is_local(), "{actor:?} is listed after its end");
            }
        }
        assert_eq!(
            in_groups,
            self.by_group.values().map(Set::len).sum::<usize>(),
            "a group has a stray"
        );
    }
}
