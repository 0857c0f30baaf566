//! Who may see an actor, and how, as of one tick.
//!
//! A sight decides as `interest/verdict.rs` does for a client that is near everything. Joining a
//! group never takes anything from a client.

use std::collections::BTreeMap;

use crate::changes::Shadows;
use crate::ids::{ClientId, Group};
use crate::schema::View;
use crate::world::{Entry, Owner, Relevancy, World};

/// The readers of one part of the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    Everyone,
    Group(Group),
    Client(ClientId),
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Sight {
    /// The actor's group, then those of the owners that it is relevant with.
    groups: Vec<Group>,
    /// Whether being in all of `groups` is enough.
    open: bool,
    /// Clients with a rule of their own: how many of `groups` each needs, or `None` if hidden.
    named: BTreeMap<ClientId, Option<usize>>,
    /// The owning client, and the bits that owning adds to its view.
    owner: Option<(ClientId, u8)>,
    /// In view order.
    pub(super) field_groups: Vec<Group>,
}

fn is_sent(world: &World, shadows: &Shadows, index: u32) -> bool {
    !world.entry(index).is(Entry::LOCAL) && shadows.status(index).is_replicating()
}

impl Sight {
    /// `None` for an actor of which nothing is sent.
    pub(super) fn of(world: &World, shadows: &Shadows, mut index: u32) -> Option<Self> {
        if !is_sent(world, shadows, index) || world.entry(index).is(Entry::DYING | Entry::TORN) {
            return None;
        }
        let (rules, entry) = (&world.rules[index as usize], world.entry(index));
        let layout = &world.protocol.actor(entry.kind).layout;
        let owner = rules.client.map(|client| {
            let direct = rules.owner == Some(Owner::Client(client));
            (client, View::OWNER | if direct { View::AUTONOMOUS } else { 0 })
        });
        let field_groups = shadows.field_groups(layout, entry).collect();
        let mut sight = Self { owner, field_groups, ..Self::default() };
        while is_sent(world, shadows, index) {
            let rules = &world.rules[index as usize];
            let overrides = world.audience.overrides.get(&index).into_iter().flatten();
            let overrides = overrides.map(|(client, shown)| (*client, *shown));
            for (client, shown) in overrides.chain(rules.client.map(|client| (client, true))) {
                sight.named.entry(client).or_insert(shown.then_some(sight.groups.len()));
            }
            sight.groups.extend(rules.group);
            sight.open = matches!(rules.relevancy, Relevancy::Distance | Relevancy::Always);
            match rules.parent {
                Some(parent) if rules.relevancy == Relevancy::WithOwner => index = parent,
                _ => break,
            }
        }
        Some(sight)
    }

    /// How a reader sees the actor, if at all. The public view is no client.
    pub(super) fn view(
        &self,
        client: Option<ClientId>,
        is_in: impl Fn(Group) -> bool,
    ) -> Option<View> {
        let needed = match client.and_then(|client| self.named.get(&client)) {
            Some(needed) => (*needed)?,
            None => self.open.then_some(self.groups.len())?,
        };
        if !self.groups[..needed].iter().all(|group| is_in(*group)) {
            return None;
        }
        let owned = self.owner.filter(|owner| Some(owner.0) == client).map_or(0, |owner| owner.1);
        let joined = self.field_groups.iter().enumerate().filter(|(_, group)| is_in(**group));
        Some(View(joined.fold(owned, |view, (at, _)| view | View::group(at))))
    }

    /// Whether both give the same views to every reader that neither names.
    pub(super) fn is_alike_for_others(&self, other: &Self) -> bool {
        self.open == other.open
            && (!self.open
                || (self.groups == other.groups && self.field_groups == other.field_groups))
    }

    pub(super) fn named(&self) -> impl Iterator<Item = ClientId> {
        self.named.keys().copied()
    }

    pub(super) fn owner(&self) -> Option<ClientId> {
        self.owner.map(|owner| owner.0)
    }

    /// The one scope of every reader that sees the actor without being named.
    pub(super) fn home(&self) -> Option<Scope> {
        self.open.then(|| self.groups.first().copied().map_or(Scope::Everyone, Scope::Group))
    }

    /// Scopes that between them hold every reader that sees the actor.
    pub(super) fn audience(&self) -> impl Iterator<Item = Scope> {
        let shown = self.named.iter().filter(|(_, needed)| needed.is_some());
        self.home().into_iter().chain(shown.map(|(client, _)| Scope::Client(*client)))
    }

    /// Each group whose membership can matter.
    pub(super) fn mentioned(&self) -> impl Iterator<Item = Scope> {
        self.groups.iter().chain(&self.field_groups).copied().map(Scope::Group)
    }
}
