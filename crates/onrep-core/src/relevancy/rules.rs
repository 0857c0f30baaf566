//! The rules of relevancy. Connections, the feed and explanations all decide from this file.
//!
//! [`for_each_rule`] lists an actor's rules in order, and [`Rule::verdict`] says what one means for
//! a client. The first rule with a verdict decides. Only distance is left to the caller, since the
//! feed has no viewers.
//!
//! To add a rule, add a variant of [`Rule`] and list it. The compiler then asks for its verdict,
//! for its name in explanations, and for the readers that it concerns in the feed's index. Whatever
//! sets it has to call `World::note_rules_changed`, and if it can let a new client in, that client
//! has to be among the candidates in `candidates.rs`.

use std::borrow::Cow;
use std::ops::ControlFlow;

use crate::changes::Shadows;
use crate::ids::{ActorIndex, ClientId, Group};
use crate::schema::View;
use crate::world::{Overrides, Owner, Relevancy, Rules, World};

/// One of the rules that an actor is under. It says nothing of any one client.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rule<'a> {
    /// Local, past a limit since its spawn, or a level actor that is as it was placed.
    NotReplicating,
    /// The game has shown it to, or hidden it from, these clients.
    Overrides(Cow<'a, Overrides>),
    OwnedBy(ClientId),
    OnlyInGroup(Group),
    /// No client that an earlier rule has not let in.
    NobodyElse,
    /// Every client that no earlier rule has kept out, if it is near enough.
    EveryoneElse,
}

/// What the deciding rule says of one client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    NotReplicating,
    Hidden,
    Shown,
    Owned,
    NotInGroup(Group),
    NotOwner,
    /// It may see the actor, if the actor is in range.
    IfInRange,
}

impl Verdict {
    /// Whether a client that is near everything gets the actor.
    #[inline]
    pub(crate) fn allows(self) -> bool {
        match self {
            Self::Shown | Self::Owned | Self::IfInRange => true,
            Self::NotReplicating | Self::Hidden | Self::NotInGroup(_) | Self::NotOwner => false,
        }
    }
}

impl Rule<'_> {
    /// `None` leaves it to the next rule. The feed's public view is no client.
    #[inline(always)]
    pub(crate) fn verdict(
        &self,
        client: Option<ClientId>,
        is_in_group: impl Fn(Group) -> bool,
    ) -> Option<Verdict> {
        match self {
            Self::NotReplicating => Some(Verdict::NotReplicating),
            Self::Overrides(overrides) => {
                let is_shown = *overrides.get(&client?)?;
                Some(if is_shown { Verdict::Shown } else { Verdict::Hidden })
            }
            Self::OwnedBy(owner) => (client == Some(*owner)).then_some(Verdict::Owned),
            Self::OnlyInGroup(group) => {
                (!is_in_group(*group)).then_some(Verdict::NotInGroup(*group))
            }
            Self::NobodyElse => Some(Verdict::NotOwner),
            Self::EveryoneElse => Some(Verdict::IfInRange),
        }
    }

    /// A copy that outlives this tick.
    pub(crate) fn into_owned(self) -> Rule<'static> {
        match self {
            Self::NotReplicating => Rule::NotReplicating,
            Self::Overrides(overrides) => Rule::Overrides(Cow::Owned(overrides.into_owned())),
            Self::OwnedBy(owner) => Rule::OwnedBy(owner),
            Self::OnlyInGroup(group) => Rule::OnlyInGroup(group),
            Self::NobodyElse => Rule::NobodyElse,
            Self::EveryoneElse => Rule::EveryoneElse,
        }
    }
}

/// Whether there is anything of an actor to send.
#[inline]
pub(crate) fn is_replicating(world: &World, shadows: &Shadows, actor: ActorIndex) -> bool {
    !world.entry(actor).is_local() && shadows.status(actor).is_replicating()
}

/// Visits the rules that an actor is under, in the order in which they decide, each with the actor
/// that it belongs to. Those of an owner that it is relevant with follow its own. The last rule
/// has a verdict for every client.
#[inline(always)]
pub(crate) fn for_each_rule<'w, B>(
    world: &'w World,
    shadows: &Shadows,
    actor: ActorIndex,
    mut visit: impl FnMut(ActorIndex, Rule<'w>) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let mut current = actor;
    loop {
        if !is_replicating(world, shadows, current) {
            return visit(current, Rule::NotReplicating);
        }
        let rules = world.rules(current);
        if let Some(overrides) = world.audience().overrides_of(current) {
            visit(current, Rule::Overrides(Cow::Borrowed(overrides)))?;
        }
        // A whole chain of owners has one owning client, so it is listed once.
        if current == actor
            && let Some(owner) = rules.client
        {
            visit(current, Rule::OwnedBy(owner))?;
        }
        if let Some(group) = rules.group {
            visit(current, Rule::OnlyInGroup(group))?;
        }
        match (rules.relevancy, rules.parent) {
            (Relevancy::WithOwner, Some(parent)) => current = parent,
            (Relevancy::WithOwner | Relevancy::OwnerOnly, _) => {
                return visit(current, Rule::NobodyElse);
            }
            (Relevancy::Distance | Relevancy::Always, _) => {
                return visit(current, Rule::EveryoneElse);
            }
        }
    }
}

/// The verdict on an actor for a client, and the actor whose rule gave it.
#[inline]
pub(crate) fn decide(
    world: &World,
    shadows: &Shadows,
    actor: ActorIndex,
    client: ClientId,
) -> (Verdict, ActorIndex) {
    let decided = for_each_rule(world, shadows, actor, |source, rule| {
        match rule.verdict(Some(client), |group| world.is_in_group(client, group)) {
            Some(verdict) => ControlFlow::Break((verdict, source)),
            None => ControlFlow::Continue(()),
        }
    });
    decided.break_value().unwrap_or((Verdict::NotOwner, actor))
}

/// The client that owns an actor, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ownership {
    pub(crate) client: ClientId,
    is_direct: bool,
}

impl Ownership {
    #[inline]
    pub(crate) fn of(rules: &Rules) -> Option<Self> {
        let client = rules.client?;
        Some(Self { client, is_direct: rules.owner == Some(Owner::Client(client)) })
    }
}

/// How a client sees an actor that it gets. `field_groups` are those of the actor's `group` fields.
#[inline]
pub(crate) fn view(
    ownership: Option<Ownership>,
    field_groups: impl Iterator<Item = Group>,
    client: Option<ClientId>,
    is_in_group: impl Fn(Group) -> bool,
) -> View {
    let mut view = View::empty();
    if let Some(ownership) = ownership
        && client == Some(ownership.client)
    {
        view.insert(View::OWNER);
        view.set(View::AUTONOMOUS, ownership.is_direct);
    }
    for (position, group) in field_groups.enumerate() {
        view.set(View::group(position), is_in_group(group));
    }
    view
}
