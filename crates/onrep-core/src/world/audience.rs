//! What the game has said about each client: its groups, its viewers, and what to show or hide.
//!
//! All of it is kept by [`ClientId`], so it holds whether or not that client is connected.

use super::World;
use crate::collections::{Map, Set, members, remove_member};
use crate::error::Error;
use crate::ids::{AnyRef, ClientId, Group, Ref};
use crate::value::movement::Position;

/// A place from which a client sees. A [`Ref`] converts to it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Viewer {
    /// Wherever this actor's `#[rep(position)]` is.
    Actor(AnyRef),
    /// A fixed place.
    Point([f64; 3]),
}

impl Viewer {
    /// A fixed place.
    pub fn at(place: impl Position) -> Self {
        Self::Point(place.position())
    }
}

impl<T> From<Ref<T>> for Viewer {
    fn from(actor: Ref<T>) -> Self {
        Self::Actor(actor.any())
    }
}

#[derive(Debug, Default)]
pub(crate) struct Audience {
    pub(crate) groups: Map<ClientId, Set<Group>>,
    pub(crate) members: Map<Group, Set<ClientId>>,
    /// By actor index: shown to, or hidden from, each client.
    pub(crate) overrides: Map<u32, Map<ClientId, bool>>,
    /// The actor indices that have an override for each client.
    pub(crate) overridden: Map<ClientId, Set<u32>>,
    pub(crate) viewers: Map<ClientId, Vec<Viewer>>,
}

impl Audience {
    pub(crate) fn override_of(&self, index: u32, client: ClientId) -> Option<bool> {
        self.overrides.get(&index)?.get(&client).copied()
    }

    pub(super) fn forget_actor(&mut self, index: u32) {
        for (client, _) in self.overrides.remove(&index).into_iter().flatten() {
            remove_member(&mut self.overridden, client, index);
        }
    }
}

/// These matter on the server alone.
impl World {
    /// Puts a client in a group, until [`leave_group`](Self::leave_group) or
    /// [`forget_client`](Self::forget_client). It then receives the group's actors and fields.
    pub fn join_group(&mut self, client: ClientId, group: Group) {
        if self.is_server && self.audience.groups.entry(client).or_default().insert(group) {
            self.audience.members.entry(group).or_default().insert(client);
            self.journal.regrouped.push((client, group));
        }
    }

    /// Takes a client out of a group.
    pub fn leave_group(&mut self, client: ClientId, group: Group) {
        if remove_member(&mut self.audience.groups, client, group) {
            remove_member(&mut self.audience.members, group, client);
            self.journal.regrouped.push((client, group));
        }
    }

    /// Whether a client is in a group.
    pub fn is_in_group(&self, client: ClientId, group: Group) -> bool {
        self.audience.groups.get(&client).is_some_and(|groups| groups.contains(&group))
    }

    /// Sends an actor to a client, whatever the other rules say.
    pub fn show<T>(&mut self, actor: Ref<T>, client: ClientId) -> Result<(), Error> {
        self.find_ours(actor).map(|index| self.set_override(index, client, Some(true)))
    }

    /// Withholds an actor from a client, even its owner, whatever the other rules say.
    pub fn hide<T>(&mut self, actor: Ref<T>, client: ClientId) -> Result<(), Error> {
        self.find_ours(actor).map(|index| self.set_override(index, client, Some(false)))
    }

    /// Undoes [`show`](Self::show) or [`hide`](Self::hide).
    pub fn reset_visibility<T>(&mut self, actor: Ref<T>, client: ClientId) -> Result<(), Error> {
        self.find_ours(actor).map(|index| self.set_override(index, client, None))
    }

    pub(crate) fn set_override(&mut self, index: u32, client: ClientId, shown: Option<bool>) {
        let Audience { overrides, overridden, .. } = &mut self.audience;
        let clients = overrides.entry(index).or_default();
        if let Some(shown) = shown {
            clients.insert(client, shown);
            overridden.entry(client).or_default().insert(index);
        } else {
            clients.remove(&client);
            remove_member(overridden, client, index);
        }
        if clients.is_empty() {
            overrides.remove(&index);
        }
        self.mark_ruled(index);
    }

    /// Sets the places from which a client sees, until it leaves. With none, it sees from each
    /// actor with a position that it owns directly.
    pub fn set_viewers(
        &mut self,
        client: ClientId,
        viewers: impl IntoIterator<Item = impl Into<Viewer>>,
    ) {
        let kept = self.audience.viewers.entry(client).or_default();
        kept.clear();
        kept.extend(viewers.into_iter().map(Into::into));
        if kept.is_empty() {
            self.audience.viewers.remove(&client);
        }
    }

    /// Drops a client's groups, viewers, and all that is shown to or hidden from it. Call it when
    /// a client whose id will not return has left.
    pub fn forget_client(&mut self, client: ClientId) {
        for group in members(&self.audience.groups, client).collect::<Vec<_>>() {
            self.leave_group(client, group);
        }
        for index in members(&self.audience.overridden, client).collect::<Vec<_>>() {
            self.set_override(index, client, None);
        }
        self.audience.viewers.remove(&client);
    }
}
