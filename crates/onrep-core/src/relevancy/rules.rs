//! The rules of relevancy. Connections, the feed and explanations all decide from this file.
//!
//! [`for_each_own_rule`] lists an actor's rules in order, and [`Rule::verdict`] says what one means
//! for a client. The first rule with a verdict decides. Only distance is left to the caller, since
//! the feed has no viewers.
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
use crate::world::{Overrides, Owner, Relevancy, Rules, Withheld, World};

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
    /// By its level, or by the client's version. This comes before every rule, and the feed has no such verdict.
    Withheld(Withheld),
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
            Self::NotReplicating
            | Self::Withheld(_)
            | Self::Hidden
            | Self::NotInGroup(_)
            | Self::NotOwner => false,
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

/// Visits an actor's own rules, in the order in which they decide. Either the last has a verdict for
/// every client, or this gives the owner that the actor is relevant with, whose rules then follow.
#[inline(always)]
pub(crate) fn for_each_own_rule<'w, B>(
    world: &'w World,
    shadows: &Shadows,
    actor: ActorIndex,
    mut visit: impl FnMut(Rule<'w>) -> ControlFlow<B>,
) -> ControlFlow<B, Option<ActorIndex>> {
    if !is_replicating(world, shadows, actor) {
        visit(Rule::NotReplicating)?;
        return ControlFlow::Continue(None);
    }
    let rules = world.rules(actor);
    if let Some(overrides) = world.audience().overrides_of(actor) {
        visit(Rule::Overrides(Cow::Borrowed(overrides)))?;
    }
    if let Some(owner) = rules.client {
        visit(Rule::OwnedBy(owner))?;
    }
    if let Some(group) = rules.group {
        visit(Rule::OnlyInGroup(group))?;
    }
    match (rules.relevancy, rules.parent) {
        (Relevancy::WithOwner, Some(parent)) => return ControlFlow::Continue(Some(parent)),
        (Relevancy::WithOwner | Relevancy::OwnerOnly, _) => visit(Rule::NobodyElse)?,
        (Relevancy::Distance | Relevancy::Always, _) => visit(Rule::EveryoneElse)?,
    }
    ControlFlow::Continue(None)
}

/// Whether a connected client is in a group, or spectates a player that is.
#[inline]
fn counts_as_in_group(world: &World, client: ClientId, group: Group) -> bool {
    world.is_in_group(client, group)
        || world.audience().spectated_by(client).is_some_and(|it| world.is_in_group(it, group))
}

/// What an actor's own rules say of one client.
#[derive(Clone, Copy, Debug)]
pub(super) enum Decision {
    Own(Verdict),
    /// Whatever holds for this owner.
    AsFor(ActorIndex),
}

#[inline]
pub(super) fn decide_alone(
    world: &World,
    shadows: &Shadows,
    actor: ActorIndex,
    client: ClientId,
) -> Decision {
    if let Some(why) = world.withheld(actor, client)
        && is_replicating(world, shadows, actor)
    {
        return Decision::Own(Verdict::Withheld(why));
    }
    // A spectator's own actors are its own, whatever is hidden from the player.
    let player =
        world.audience().spectated_by(client).filter(|_| world.rules(actor).client != Some(client));
    let is_in_group = |group| counts_as_in_group(world, client, group);
    let decided = for_each_own_rule(world, shadows, actor, |rule| {
        // At each rule, what it says of a spectator comes before what it says of the player.
        let for_player = || rule.verdict(Some(player?), is_in_group);
        match rule.verdict(Some(client), is_in_group).or_else(for_player) {
            Some(verdict) => ControlFlow::Break(verdict),
            None => ControlFlow::Continue(()),
        }
    });
    match decided {
        ControlFlow::Break(verdict) => Decision::Own(verdict),
        ControlFlow::Continue(Some(owner)) => Decision::AsFor(owner),
        ControlFlow::Continue(None) => Decision::Own(Verdict::NotOwner),
    }
}

/// The verdict on an actor for a client, and the actor whose rule gave it.
pub(crate) fn decide(
    world: &World,
    shadows: &Shadows,
    mut actor: ActorIndex,
    client: ClientId,
) -> (Verdict, ActorIndex) {
    loop {
        match decide_alone(world, shadows, actor, client) {
            Decision::Own(verdict) => return (verdict, actor),
            Decision::AsFor(owner) => actor = owner,
        }
    }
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

/// As [`view`], for a connected client, which may be a spectator.
#[inline]
pub(super) fn view_of(
    world: &World,
    shadows: &Shadows,
    actor: ActorIndex,
    client: ClientId,
) -> View {
    let rules = world.rules(actor);
    let groups = shadows.field_groups(&world.type_of(actor).layout, world.entry(actor));
    let is_in_group = |group| counts_as_in_group(world, client, group);
    let own = view(Ownership::of(rules), groups, Some(client), is_in_group);
    let spectates_owner =
        rules.client.is_some() && rules.client == world.audience().spectated_by(client);
    if spectates_owner { own | View::SPECTATOR } else { own }
}
