//! Owners and roles. Chains of owners have no cycle, and each actor knows the client at its end.

use super::{Entry, OnLeave, World};
use crate::collections::{members, remove_member};
use crate::error::Error;
use crate::ids::{AnyRef, ClientId, Ref};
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
        Some(if self.is_server || entry.is(Entry::LOCAL) {
            Role::Authority
        } else if entry.view.has(View::AUTONOMOUS) {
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
        self.find(actor).is_ok_and(|index| self.entry(index).view.has(View::OWNER))
    }

    /// An actor's direct owner. Only its authority knows.
    pub fn owner<T>(&self, actor: Ref<T>) -> Option<Owner> {
        self.rules[self.find(actor).ok()? as usize].owner
    }

    /// The client at the end of an actor's chain of owners. Only the server knows.
    pub fn owning_client<T>(&self, actor: Ref<T>) -> Option<ClientId> {
        self.rules[self.find(actor).ok()? as usize].client
    }

    /// On the server, the actors that a client owns, directly or through others, in no set order.
    pub fn owned_by(&self, client: ClientId) -> impl Iterator<Item = AnyRef> {
        let living = members(&self.owned, client).filter(|index| self.entry(*index).is_alive());
        living.map(|index| self.any_ref(index))
    }

    /// Gives an actor, and so all that it owns, to a client or another actor.
    pub fn set_owner<T>(&mut self, actor: Ref<T>, owner: impl Into<Owner>) -> Result<(), Error> {
        let (index, owner) = (self.find_ours(actor)?, Some(owner.into()));
        let parent = self.parent_for(owner)?;
        if std::iter::successors(parent, |up| self.rules[*up as usize].parent).any(|up| up == index)
        {
            return Err(Error::OwnerCycle);
        }
        self.link(index, owner, parent);
        Ok(())
    }

    /// Leaves an actor without an owner.
    pub fn clear_owner<T>(&mut self, actor: Ref<T>) -> Result<(), Error> {
        self.find_ours(actor).map(|index| self.link(index, None, None))
    }

    pub(crate) fn parent_for(&self, owner: Option<Owner>) -> Result<Option<u32>, Error> {
        match owner {
            Some(Owner::Actor(parent)) => self.find(parent).map(Some),
            _ => Ok(None),
        }
    }

    /// Sets an owner that makes no cycle.
    pub(crate) fn link(&mut self, index: u32, owner: Option<Owner>, parent: Option<u32>) {
        let client = match owner {
            Some(Owner::Client(client)) => Some(client),
            _ => parent.and_then(|parent| self.rules[parent as usize].client),
        };
        let rules = &mut self.rules[index as usize];
        rules.owner = owner;
        if let Some(former) = std::mem::replace(&mut rules.parent, parent) {
            remove_member(&mut self.children, former, index);
        }
        if let Some(parent) = parent {
            self.children.entry(parent).or_default().insert(index);
            // An owner from the level has to start replicating, for what is relevant with it.
            self.force(parent);
        }
        let (mut next, mut below) = (Some(index), Vec::new());
        while let Some(index) = next {
            if let Some(former) = std::mem::replace(&mut self.rules[index as usize].client, client)
            {
                remove_member(&mut self.owned, former, index);
            }
            if let Some(client) = client {
                self.owned.entry(client).or_default().insert(index);
            }
            self.mark_ruled(index);
            self.force(index);
            below.extend(members(&self.children, index));
            next = below.pop();
        }
    }

    /// Takes the owner from the living actors that `index` owns.
    pub(crate) fn orphan_children(&mut self, index: u32) {
        let living = members(&self.children, index).filter(|child| self.entry(*child).is_alive());
        for child in living.collect::<Vec<_>>() {
            self.link(child, None, None);
        }
    }

    /// Forgets the ownership of an actor that is being freed.
    pub(super) fn unlink(&mut self, index: u32) {
        self.orphan_children(index);
        for child in self.children.remove(&index).into_iter().flatten() {
            self.rules[child as usize].parent = None;
        }
        let rules = std::mem::take(&mut self.rules[index as usize]);
        rules.parent.map(|parent| remove_member(&mut self.children, parent, index));
        rules.client.map(|client| remove_member(&mut self.owned, client, index));
    }

    /// Applies [`OnLeave`] to those of `actors` that a departed client still owns.
    pub(crate) fn part_with(&mut self, client: ClientId, actors: &[AnyRef]) {
        let owned = actors.iter().filter(|actor| self.owning_client(**actor) == Some(client));
        let owned: Vec<u32> = owned.filter_map(|actor| self.index_of(actor.id)).collect();
        for index in owned {
            let rules = self.rules[index as usize];
            match rules.on_leave {
                OnLeave::Despawn => self.end(index),
                // Under an owner that is released too, it keeps its place in the chain.
                OnLeave::Release
                    if rules
                        .parent
                        .is_some_and(|up| self.rules[up as usize].on_leave != OnLeave::Keep) => {}
                OnLeave::Release => self.link(index, None, None),
                // An owner that does not stay the client's would take it out of the client's chain.
                OnLeave::Keep
                    if rules
                        .parent
                        .is_some_and(|up| self.rules[up as usize].on_leave != OnLeave::Keep) =>
                {
                    self.link(index, Some(client.into()), None)
                }
                OnLeave::Keep => {}
            }
        }
    }
}
