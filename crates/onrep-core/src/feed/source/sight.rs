//! Who may see an actor, and how, as of one tick.
//!
//! It is a copy of the actor's relevancy rules, judged for a client that is near everything. The
//! rest says where in the index its readers are to be found. Joining a group never takes anything
//! from a client.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use crate::changes::Shadows;
use crate::ids::{ActorIndex, ClientId, Group};
use crate::relevancy::rules;
use crate::relevancy::rules::{Ownership, Rule, Verdict};
use crate::schema::View;
use crate::world::World;

/// The readers of one part of the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    Everyone,
    Group(Group),
    Client(ClientId),
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Sight {
    rules: Vec<Rule<'static>>,
    ownership: Option<Ownership>,
    /// In view order.
    pub(super) field_groups: Vec<Group>,
    /// The groups that the rules name, in order.
    groups: Vec<Group>,
    /// Whether being in all of `groups` is enough.
    open: bool,
    /// The clients that the rules name.
    named: BTreeSet<ClientId>,
}

impl Sight {
    /// `None` for an actor of which nothing is sent.
    pub(super) fn of(world: &World, shadows: &Shadows, index: ActorIndex) -> Option<Self> {
        let entry = world.entry(index);
        if !rules::is_replicating(world, shadows, index) || entry.is_ending() {
            return None;
        }
        let mut sight = Self {
            ownership: Ownership::of(world.rules(index)),
            field_groups: shadows.field_groups(&world.type_of(index).layout, entry).collect(),
            ..Self::default()
        };
        let _: ControlFlow<()> = rules::for_each_rule(world, shadows, index, |_, rule| {
            match &rule {
                Rule::Overrides(overrides) => sight.named.extend(overrides.keys()),
                Rule::OwnedBy(owner) => sight.named.extend([owner]),
                Rule::OnlyInGroup(group) => sight.groups.push(*group),
                Rule::EveryoneElse => sight.open = true,
                Rule::NotReplicating | Rule::NobodyElse => {}
            }
            sight.rules.push(rule.into_owned());
            ControlFlow::Continue(())
        });
        Some(sight)
    }

    /// How a reader sees the actor, if at all. The public view is no client.
    pub(super) fn view(
        &self,
        client: Option<ClientId>,
        is_in: impl Fn(Group) -> bool,
    ) -> Option<View> {
        let verdict = self.rules.iter().find_map(|rule| rule.verdict(client, &is_in));
        if !verdict.is_some_and(Verdict::allows) {
            return None;
        }
        Some(rules::view(self.ownership, self.field_groups.iter().copied(), client, is_in))
    }

    /// Whether both give the same views to every reader that neither names.
    pub(super) fn is_alike_for_others(&self, other: &Self) -> bool {
        self.open == other.open
            && (!self.open
                || (self.groups == other.groups && self.field_groups == other.field_groups))
    }

    pub(super) fn named(&self) -> impl Iterator<Item = ClientId> {
        self.named.iter().copied()
    }

    pub(super) fn owner(&self) -> Option<ClientId> {
        self.ownership.map(|ownership| ownership.client)
    }

    /// The one scope of every reader that sees the actor without being named.
    pub(super) fn home(&self) -> Option<Scope> {
        self.open.then(|| self.groups.first().copied().map_or(Scope::Everyone, Scope::Group))
    }

    /// Scopes that between them hold every reader that sees the actor.
    pub(super) fn audience(&self) -> impl Iterator<Item = Scope> {
        let can_see = |client: &ClientId| self.view(Some(*client), |_| true).is_some();
        self.home().into_iter().chain(self.named().filter(can_see).map(Scope::Client))
    }

    /// Each group whose membership can matter.
    pub(super) fn mentioned(&self) -> impl Iterator<Item = Scope> {
        self.groups.iter().chain(&self.field_groups).copied().map(Scope::Group)
    }
}
