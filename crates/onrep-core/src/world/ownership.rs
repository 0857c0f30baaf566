//! Owners and roles. Chains of owners have no cycle, and each actor knows the client at its end.

use super::{OnLeave, World};
use crate::collections::{members, remove_member};
use crate::error::Error;
use crate::ids::{ActorIndex, AnyRef, ClientId, Ref};
use crate::schema::View;

/// Who owns an actor. A [`ClientId`] and a [`Ref`] convert to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Owner {
    /// A client, on which the actor is an autonomous proxy.
    Client(ClientId),
    /// Another actor, and so whichever client owns that one.
    Actor(AnyRef),
}

impl From<ClientId> for Owner {
    fn from(client: ClientId) -> Self {
        Self::Client(client)
    }
}

impl<T> From<Ref<T>> for Owner {
    fn from(actor: Ref<T>) -> Self {
        Self::Actor(actor.any())
    }
}

/// Which copy of an actor this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// The true one: any actor on the server, or a local actor.
    Authority,
    /// The replica on the client that owns the actor directly.
    AutonomousProxy,
    /// Any other replica, even one that this client owns through another actor.
    SimulatedProxy,
}

impl World {
    /// Which copy of an actor this world has.
    pub fn role<T>(&self, actor: Ref<T>) -> Option<Role> {
        let entry = self.entry(self.find(actor).ok()?);
        Some(if self.is_server || entry.is_local() {
            Role::Authority
        } else if entry.view.is_autonomous() {
            Role::AutonomousProxy
        } else {
            Role::SimulatedProxy
        })
    }

    /// Whether this world has the true copy of an actor.
    pub fn has_authority<T>(&self, actor: Ref<T>) -> bool {
        self.role(actor) == Some(Role::Authority)
    }

    /// On a client, whether it owns a replica, directly or through other actors.
    pub fn is_mine<T>(&self, actor: Ref<T>) -> bool {
        self.find(actor).is_ok_and(|index| self.entry(index).view.contains(View::OWNER))
    }

    /// An actor's direct owner. Only its authority knows.
    pub fn owner<T>(&self, actor: Ref<T>) -> Option<Owner> {
        self.rules[self.find(actor).ok()?].owner
    }

    /// The client at the end of an actor's chain of owners. Only the server knows.
    pub fn owning_client<T>(&self, actor: Ref<T>) -> Option<ClientId> {
        self.rules[self.find(actor).ok()?].client
    }

    /// On the server, the actors that a client owns, directly or through others, in no set order.
    pub fn owned_by(&self, client: ClientId) -> impl Iterator<Item = AnyRef> {
        let living = members(&self.owned, client).filter(|index| self.entry(*index).is_alive());
        living.map(|index| self.any_ref(index))
    }

    /// Gives an actor, and so all that it owns, to a client or another actor.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// let client = ClientId::new(1);
    /// let player = world.spawn_with(Player::default(), Spawn::new().owner(client))?;
    /// let door = world.spawn(Door::default())?;
    /// world.set_owner(door, player)?;
    /// assert_eq!(world.owning_client(door), Some(client));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn set_owner<T>(&mut self, actor: Ref<T>, owner: impl Into<Owner>) -> Result<(), Error> {
        let index = self.find_with_authority(actor)?;
        let owner = Some(owner.into());
        let parent = self.parent_for(owner)?;
        if parent.is_some_and(|parent| self.is_at_or_below(parent, index)) {
            return Err(Error::OwnerCycle);
        }
        self.attach_to_owner(index, owner, parent);
        Ok(())
    }

    /// Whether `actor` is `top`, or is owned by it through any number of others.
    fn is_at_or_below(&self, actor: ActorIndex, top: ActorIndex) -> bool {
        // The way up from `actor` can be no longer than `top` has descendants. Counting those in
        // step with it means that a chain is built in linear time from either end.
        let mut uncounted = Vec::new();
        let mut children = self.children_of(top);
        for ancestor in std::iter::successors(Some(actor), |below| self.rules[*below].parent) {
            if ancestor == top {
                return true;
            }
            loop {
                if let Some(child) = children.next() {
                    uncounted.push(child);
                    break;
                }
                let Some(next) = uncounted.pop() else { return false };
                children = self.children_of(next);
            }
        }
        false
    }

    /// Leaves an actor without an owner.
    pub fn clear_owner<T>(&mut self, actor: Ref<T>) -> Result<(), Error> {
        let index = self.find_with_authority(actor)?;
        self.attach_to_owner(index, None, None);
        Ok(())
    }

    /// The actors that a client owns, directly or through others, and those that end this tick.
    pub(crate) fn indexes_owned_by(&self, client: ClientId) -> impl Iterator<Item = ActorIndex> {
        members(&self.owned, client)
    }

    /// The actors that an actor owns directly.
    #[inline]
    pub(crate) fn children_of(&self, index: ActorIndex) -> impl Iterator<Item = ActorIndex> {
        members(&self.children, index)
    }

    /// Those of an actor's children that are relevant with it.
    #[inline]
    pub(crate) fn followers_of(&self, index: ActorIndex) -> impl Iterator<Item = ActorIndex> {
        self.children_of(index).filter(|child| self.rules[*child].followed_owner().is_some())
    }

    /// The index of an owner that is an actor.
    pub(crate) fn parent_for(&self, owner: Option<Owner>) -> Result<Option<ActorIndex>, Error> {
        match owner {
            Some(Owner::Actor(parent)) => self.find(parent).map(Some),
            _ => Ok(None),
        }
    }

    /// Sets an owner that makes no cycle. `parent` is its [index](Self::parent_for).
    pub(crate) fn attach_to_owner(
        &mut self,
        index: ActorIndex,
        owner: Option<Owner>,
        parent: Option<ActorIndex>,
    ) {
        let client = match owner {
            Some(Owner::Client(client)) => Some(client),
            _ => parent.and_then(|parent| self.rules[parent].client),
        };
        let rules = &mut self.rules[index];
        rules.owner = owner;
        if let Some(former) = std::mem::replace(&mut rules.parent, parent) {
            remove_member(&mut self.children, former, index);
        }
        if let Some(parent) = parent {
            self.children.entry(parent).or_default().insert(index);
            // An owner from the level has to start replicating, for what is relevant with it.
            self.force(parent);
        }
        if self.rules[index].client == client {
            // Its descendants keep their client too, and those that are relevant with it follow it.
            self.note_rules_changed(index);
            self.force(index);
            return;
        }
        // A stack rather than recursion, since a chain may be of any length.
        let mut descendants = Vec::new();
        let mut next = Some(index);
        while let Some(index) = next {
            self.set_owning_client(index, client);
            descendants.extend(self.children_of(index));
            next = descendants.pop();
        }
    }

    fn set_owning_client(&mut self, index: ActorIndex, client: Option<ClientId>) {
        if let Some(former) = std::mem::replace(&mut self.rules[index].client, client) {
            remove_member(&mut self.owned, former, index);
        }
        if let Some(client) = client {
            self.owned.entry(client).or_default().insert(index);
        }
        self.note_rules_changed(index);
        self.force(index);
    }

    /// Takes the owner from the living actors that this tick's despawned actors own.
    pub(crate) fn orphan_children_of_despawned(&mut self) {
        for position in 0..self.journal.ending().len() {
            let index = self.journal.ending()[position];
            if self.entry(index).is_dying() {
                self.orphan_children(index);
            }
        }
    }

    fn orphan_children(&mut self, index: ActorIndex) {
        let living = self.children_of(index).filter(|child| self.entry(*child).is_alive());
        for child in living.collect::<Vec<_>>() {
            self.attach_to_owner(child, None, None);
        }
    }

    /// Takes an actor that is being freed out of its chain.
    pub(super) fn forget_ownership(&mut self, index: ActorIndex) {
        self.orphan_children(index);
        // The children that are left are despawned too, and are freed at the end of this tick.
        for child in self.children.remove(&index).into_iter().flatten() {
            self.rules[child].parent = None;
        }
        let rules = std::mem::take(&mut self.rules[index]);
        if let Some(parent) = rules.parent {
            remove_member(&mut self.children, parent, index);
        }
        if let Some(client) = rules.client {
            remove_member(&mut self.owned, client, index);
        }
    }

    /// Applies [`OnLeave`] to those of `actors` that a departed client still owns.
    pub(crate) fn apply_on_leave(&mut self, client: ClientId, actors: &[AnyRef]) {
        // Listed first, since each step changes who owns the actors below it.
        let owned = actors.iter().filter(|actor| self.owning_client(**actor) == Some(client));
        let mut owned: Vec<_> = owned.filter_map(|actor| self.index_of(actor.id)).collect();
        // Those that stay go first, so that no release has to pass over what is below them.
        owned.sort_by_key(|index| self.rules[*index].on_leave != OnLeave::Keep);
        for index in owned {
            let rules = self.rules[index];
            let parent_leaves =
                rules.parent.is_some_and(|parent| self.rules[parent].on_leave != OnLeave::Keep);
            match rules.on_leave {
                OnLeave::Despawn => self.despawn_at(index),
                // It leaves the client along with its owner, so it keeps its place in the chain.
                OnLeave::Release if parent_leaves => {}
                OnLeave::Release => self.attach_to_owner(index, None, None),
                // Its owner would take it away from the client, so the client owns it directly.
                OnLeave::Keep if parent_leaves => {
                    self.attach_to_owner(index, Some(client.into()), None);
                }
                OnLeave::Keep => {}
            }
        }
    }
}
