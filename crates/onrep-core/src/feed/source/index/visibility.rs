//! Who may see an actor, and how, as of one tick.
//!
//! It is a copy of the actor's relevancy rules, judged for a client that is near everything. The
//! rest says where in the index its readers are to be found. Joining a group never takes anything
//! from a client.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::SWEEP_FROM;
use super::inherited::Inherited;
use super::scopes::Scope;
use crate::changes::Shadows;
use crate::collections::Set;
use crate::ids::{ActorIndex, ClientId, Group};
use crate::relevancy::rules::{self, Ownership, Rule, Verdict};
use crate::schema::View;
use crate::world::World;

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Visibility {
    rules: Vec<Rule<'static>>,
    ownership: Option<Ownership>,
    /// The groups of the actor's `group` fields, in view order.
    field_groups: Vec<Group>,
    /// The groups that the rules name, in order.
    groups: Vec<Group>,
    /// Whether being in all of `groups` is enough.
    is_open: bool,
    /// The clients that the rules name.
    named: BTreeSet<ClientId>,
}

impl Visibility {
    /// `None` for an actor of which nothing is sent.
    pub(super) fn of(
        world: &World,
        shadows: &Shadows,
        actor: ActorIndex,
        inherited: &mut Inherited,
    ) -> Option<Self> {
        let entry = world.entry(actor);
        if !rules::is_replicating(world, shadows, actor) || entry.is_ending() {
            return None;
        }
        let mut visibility = Self {
            ownership: Ownership::of(world.rules(actor)),
            field_groups: shadows.field_groups(&world.type_of(actor).layout, entry).collect(),
            ..Self::default()
        };
        let ControlFlow::Continue(owner) =
            rules::for_each_own_rule(world, shadows, actor, |rule| {
                visibility.push(rule);
                ControlFlow::<Infallible>::Continue(())
            });
        if let Some(owner) = owner {
            for rule in &*inherited.rules_from(world, shadows, owner) {
                visibility.push(rule.clone());
            }
        }
        Some(visibility)
    }

    #[cfg(test)]
    pub(super) fn of_rules<'a>(rules: impl IntoIterator<Item = Rule<'a>>) -> Self {
        let mut visibility = Self::default();
        for rule in rules {
            visibility.push(rule);
        }
        visibility
    }

    /// Adds the next rule, and the readers that it concerns.
    fn push(&mut self, rule: Rule<'_>) {
        match &rule {
            Rule::Overrides(overrides) => self.named.extend(overrides.keys()),
            Rule::OwnedBy(owner) => self.named.extend([owner]),
            Rule::OnlyInGroup(group) => self.groups.push(*group),
            Rule::EveryoneElse => self.is_open = true,
            Rule::NotReplicating | Rule::NobodyElse => {}
        }
        self.rules.push(rule.into_owned());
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
        match (self.is_open, other.is_open) {
            (true, true) => self.groups == other.groups && self.field_groups == other.field_groups,
            (false, false) => true,
            _ => false,
        }
    }

    pub(super) fn field_groups(&self) -> &[Group] {
        &self.field_groups
    }

    pub(super) fn named(&self) -> impl Iterator<Item = ClientId> {
        self.named.iter().copied()
    }

    pub(super) fn owner(&self) -> Option<ClientId> {
        self.ownership.map(|ownership| ownership.client)
    }

    /// A scope that holds every reader that sees the actor without being named. Such a reader is in
    /// all of the actor's groups, so the first will do.
    pub(super) fn main_scope(&self) -> Option<Scope> {
        match self.groups.first() {
            _ if !self.is_open => None,
            Some(group) => Some(Scope::Group(*group)),
            None => Some(Scope::Everyone),
        }
    }

    /// The groups whose membership can matter, but for the main scope.
    pub(super) fn other_group_scopes(&self) -> impl Iterator<Item = Scope> {
        let groups = self.groups.iter().chain(&self.field_groups).copied();
        groups.map(Scope::Group).filter(|scope| Some(*scope) != self.main_scope())
    }

    /// Scopes that between them hold every reader that sees the actor.
    pub(super) fn audience(&self) -> impl Iterator<Item = Scope> {
        let could_see = |client: &ClientId| self.view(Some(*client), |_| true).is_some();
        self.main_scope().into_iter().chain(self.named().filter(could_see).map(Scope::Client))
    }
}

/// One copy of each visibility in use. Most actors share theirs with many others.
#[derive(Debug, Default)]
pub(super) struct VisibilityPool {
    shared: Set<Arc<Visibility>>,
    len_after_sweep: usize,
}

impl VisibilityPool {
    pub(super) fn share(&mut self, visibility: Visibility) -> Arc<Visibility> {
        if let Some(shared) = self.shared.get(&visibility) {
            return shared.clone();
        }
        let shared = Arc::new(visibility);
        self.shared.insert(shared.clone());
        shared
    }

    /// Forgets those that no actor or note holds, if many have gathered.
    pub(super) fn sweep(&mut self) {
        if self.shared.len() >= SWEEP_FROM.max(2 * self.len_after_sweep) {
            self.shared.retain(|visibility| Arc::strong_count(visibility) > 1);
            self.len_after_sweep = self.shared.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::borrow::Cow;

    use super::*;

    const ANN: ClientId = ClientId::new(1);
    const BOB: ClientId = ClientId::new(2);
    const SOL: Group = Group::new(1);
    const VEGA: Group = Group::new(2);

    #[test]
    fn the_audience_is_the_first_group_and_each_named_client_that_is_not_hidden() {
        let hidden = Cow::Owned([(BOB, false)].into_iter().collect());
        let visibility = Visibility::of_rules([
            Rule::Overrides(hidden),
            Rule::OwnedBy(ANN),
            Rule::OnlyInGroup(SOL),
            Rule::OnlyInGroup(VEGA),
            Rule::EveryoneElse,
        ]);
        assert!(visibility.audience().eq([Scope::Group(SOL), Scope::Client(ANN)]));
        assert!(visibility.other_group_scopes().eq([Scope::Group(VEGA)]));
    }

    #[test]
    fn an_actor_for_its_owner_alone_is_in_no_shared_scope() {
        let rules = [Rule::OwnedBy(ANN), Rule::OnlyInGroup(SOL), Rule::NobodyElse];
        let visibility = Visibility::of_rules(rules);
        assert!(visibility.audience().eq([Scope::Client(ANN)]));
        assert!(visibility.is_alike_for_others(&Visibility::of_rules([Rule::NobodyElse])));
        assert!(!visibility.is_alike_for_others(&Visibility::of_rules([Rule::EveryoneElse])));
    }
}
