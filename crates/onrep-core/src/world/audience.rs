//! What the game has said about each client: its groups, its viewers, and what to show or hide.
//!
//! All of it is kept by [`ClientId`], so it holds whether or not that client is connected.

use std::collections::BTreeMap;

use super::World;
use crate::collections::{Map, Set, members, remove_member};
use crate::error::Error;
use crate::ids::{ActorIndex, AnyRef, ClientId, Group, Ref};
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

/// Whether one actor is shown to each of these clients, or else hidden from it.
pub(crate) type Overrides = BTreeMap<ClientId, bool>;

/// Each relation is kept in both directions. No map holds an empty set.
#[derive(Debug, Default)]
pub(crate) struct Audience {
    groups: Map<ClientId, Set<Group>>,
    members: Map<Group, Set<ClientId>>,
    overrides: Map<ActorIndex, Overrides>,
    overridden: Map<ClientId, Set<ActorIndex>>,
    viewers: Map<ClientId, Vec<Viewer>>,
    /// The client whose view each spectator is given.
    spectated: Map<ClientId, ClientId>,
    spectators: Map<ClientId, Set<ClientId>>,
}

impl Audience {
    pub(crate) fn groups_of(&self, client: ClientId) -> impl Iterator<Item = Group> {
        members(&self.groups, client)
    }

    pub(crate) fn members_of(&self, group: Group) -> impl Iterator<Item = ClientId> {
        members(&self.members, group)
    }

    /// Every client with each of its groups, in no set order.
    pub(crate) fn memberships(&self) -> impl Iterator<Item = (ClientId, Group)> {
        self.groups.iter().flat_map(|(client, groups)| groups.iter().map(|group| (*client, *group)))
    }

    #[inline]
    pub(crate) fn overrides_of(&self, actor: ActorIndex) -> Option<&Overrides> {
        self.overrides.get(&actor)
    }

    /// The actors that are shown to or hidden from a client.
    pub(crate) fn overridden_for(&self, client: ClientId) -> impl Iterator<Item = ActorIndex> {
        members(&self.overridden, client)
    }

    /// The viewers that the game has set for a client, if it has.
    #[inline]
    pub(crate) fn viewers_of(&self, client: ClientId) -> Option<&[Viewer]> {
        self.viewers.get(&client).map(Vec::as_slice)
    }

    /// The client whose view a spectator is given.
    #[inline]
    pub(crate) fn spectated_by(&self, spectator: ClientId) -> Option<ClientId> {
        if self.spectated.is_empty() { None } else { self.spectated.get(&spectator).copied() }
    }

    /// A client, and those that are given its view.
    #[inline]
    pub(crate) fn with_spectators(&self, client: ClientId) -> impl Iterator<Item = ClientId> {
        std::iter::once(client).chain(members(&self.spectators, client))
    }

    pub(super) fn forget_actor(&mut self, index: ActorIndex) {
        for (client, _) in self.overrides.remove(&index).into_iter().flatten() {
            remove_member(&mut self.overridden, client, index);
        }
    }
}

/// These matter on the server alone.
impl World {
    /// Puts a client in a group, until [`leave_group`](Self::leave_group) or
    /// [`forget_client`](Self::forget_client). It then receives the group's actors and fields.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// let cellar = Group::new(7);
    /// let door = world.spawn_with(Door::default(), Spawn::new().group(cellar))?;
    /// let me = ClientId::new(1);
    /// world.join_group(me, cellar);
    ///
    /// let mut client = server.connect_local(me);
    /// server.send(now);
    /// client.receive(now);
    /// while client.next_event().is_some() {}
    /// assert!(client.world().contains(door));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn join_group(&mut self, client: ClientId, group: Group) {
        if self.is_server && self.audience.groups.entry(client).or_default().insert(group) {
            self.audience.members.entry(group).or_default().insert(client);
            self.journal.note_membership(client, group);
        }
    }

    /// Takes a client out of a group.
    pub fn leave_group(&mut self, client: ClientId, group: Group) {
        if remove_member(&mut self.audience.groups, client, group) {
            remove_member(&mut self.audience.members, group, client);
            self.journal.note_membership(client, group);
        }
    }

    /// Whether a client is in a group.
    pub fn is_in_group(&self, client: ClientId, group: Group) -> bool {
        self.audience.groups.get(&client).is_some_and(|groups| groups.contains(&group))
    }

    /// Sends an actor to a client, whatever the other rules say.
    pub fn show<T>(&mut self, actor: Ref<T>, client: ClientId) -> Result<(), Error> {
        let index = self.find_with_authority(actor)?;
        self.set_override(index, client, Some(true));
        Ok(())
    }

    /// Withholds an actor from a client, even its owner, whatever the other rules say.
    pub fn hide<T>(&mut self, actor: Ref<T>, client: ClientId) -> Result<(), Error> {
        let index = self.find_with_authority(actor)?;
        self.set_override(index, client, Some(false));
        Ok(())
    }

    /// Undoes [`show`](Self::show) or [`hide`](Self::hide).
    pub fn reset_visibility<T>(&mut self, actor: Ref<T>, client: ClientId) -> Result<(), Error> {
        let index = self.find_with_authority(actor)?;
        self.set_override(index, client, None);
        Ok(())
    }

    /// `None` removes the override.
    pub(crate) fn set_override(
        &mut self,
        index: ActorIndex,
        client: ClientId,
        shown: Option<bool>,
    ) {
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
        self.note_rules_changed(index);
    }

    /// Sets the places from which a client sees, until it leaves. With none, it sees from each
    /// actor with a position that it owns directly, but for those that
    /// [decline](super::Spawn::viewer).
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// let far_away = world.spawn(Player { health: 100, place: [900.0, 0.0] })?;
    /// let spectator = ClientId::new(1);
    /// world.set_viewers(spectator, [onrep::Viewer::at([880.0, 0.0])]);
    ///
    /// let mut client = server.connect_local(spectator);
    /// server.send(now);
    /// client.receive(now);
    /// while client.next_event().is_some() {}
    /// assert!(client.world().contains(far_away));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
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

    /// Gives a client the view of another, until it leaves. `None` ends that.
    ///
    /// The spectator sees from the player's viewers, unless it has been [set](Self::set_viewers) its own.
    /// It counts as being in the player's groups, and gets what is shown to the player and not what is
    /// hidden from it. It gets the player's actors with both their `owner_only` and their `skip_owner`
    /// fields. They stay simulated proxies that it does not own, so it gets no `autonomous_only` field and
    /// no client call.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// let (ada, bob) = (ClientId::new(1), ClientId::new(2));
    /// let secret = world.spawn_with(Door::default(), Spawn::new().only_for(ada))?;
    /// world.spectate(bob, Some(ada));
    ///
    /// let mut client = server.connect_local(bob);
    /// server.send(now);
    /// client.receive(now);
    /// while client.next_event().is_some() {}
    /// assert!(client.world().contains(secret));
    /// assert!(!client.world().is_mine(secret));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn spectate(&mut self, spectator: ClientId, player: Option<ClientId>) {
        let player = player.filter(|player| *player != spectator);
        if !self.is_server || self.audience.spectated_by(spectator) == player {
            return;
        }
        let Audience { spectated, spectators, .. } = &mut self.audience;
        if let Some(former) = spectated.remove(&spectator) {
            remove_member(spectators, former, spectator);
        }
        if let Some(player) = player {
            spectated.insert(spectator, player);
            spectators.entry(player).or_default().insert(spectator);
        }
        self.journal.note_spectator(spectator);
    }

    /// Drops a client's groups, viewers, spectating, and all that is shown to or hidden from it. Call it
    /// when a client whose id will not return has left.
    pub fn forget_client(&mut self, client: ClientId) {
        for group in members(&self.audience.groups, client).collect::<Vec<_>>() {
            self.leave_group(client, group);
        }
        for index in members(&self.audience.overridden, client).collect::<Vec<_>>() {
            self.set_override(index, client, None);
        }
        let spectators = members(&self.audience.spectators, client);
        for spectator in spectators.collect::<Vec<_>>() {
            self.spectate(spectator, None);
        }
        self.clear_viewers(client);
    }

    /// Has a client see from its own actors again.
    pub(crate) fn clear_viewers(&mut self, client: ClientId) {
        self.spectate(client, None);
        self.audience.viewers.remove(&client);
    }

    #[inline]
    pub(crate) fn audience(&self) -> &Audience {
        &self.audience
    }
}
