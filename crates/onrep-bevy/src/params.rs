//! What a system can do with the server or the client at once: read, and make calls.

use std::fmt;
use std::ops::Deref;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use onrep::{
    AnyRef, Client, ClientId, ComponentRpcs, Confirmed, Driven, Error, Predict, Rpcs, Server,
};

use crate::actors::Actors;
use crate::events::LoginRequested;
use crate::sides::{ClientSide, ServerSide};

/// The server. A system or observer that takes this is skipped in an app that has none.
///
/// It dereferences to onrep's [`Server`], whose world lacks what systems have written in this step. To change
/// that world, use [`with_server`](crate::OnrepCommands::with_server).
#[derive(SystemParam)]
pub struct NetServer<'w> {
    side: If<ResMut<'w, ServerSide>>,
    actors: Res<'w, Actors>,
}

/// An entity that is no actor gets a reference that never resolves, so that a call on it fails as `Gone`.
fn any(actors: &Actors, entity: Entity) -> AnyRef {
    actors.any(entity).unwrap_or_default()
}

impl NetServer<'_> {
    /// Makes a call as the server: `net.call::<Player>(entity).say(text)?`.
    pub fn call<T: Rpcs>(&mut self, entity: Entity) -> T::Caller<'_> {
        let actor = self.actors.actor::<T>(entity).unwrap_or_default();
        self.side.server.world_mut().call(actor)
    }

    /// The same for a call of an onrep component that the actor holds.
    pub fn call_component<C: ComponentRpcs>(&mut self, entity: Entity) -> C::Caller<'_> {
        self.side.server.world_mut().call_component::<C>(any(&self.actors, entity))
    }

    /// Lets in the client of a [`LoginRequested`], under an id of the game's choice. It fails if the client has
    /// gone, if the login has been answered, or if the server is full.
    pub fn accept(&mut self, login: u64, client: ClientId) -> Result<(), Error> {
        let login = self.side.logins.remove(&login).ok_or(Error::NotConnected(Some(client)))?;
        self.side.server.accept(login, client)
    }

    /// Turns away the client of a [`LoginRequested`], with a reason that it can read.
    pub fn refuse(&mut self, login: u64, reason: &str) {
        if let Some(login) = self.side.logins.remove(&login) {
            self.side.server.refuse(login, reason);
        }
    }
}

impl Deref for NetServer<'_> {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.side.server
    }
}

impl fmt::Debug for NetServer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.side.server.fmt(f)
    }
}

/// An observer that lets in every client, for a game with no accounts.
///
/// Ids count up from 1 in each run, and leave out the host's. So they do not name the same player after a load.
pub fn admit_everyone(
    login: On<'_, '_, LoginRequested>,
    mut net: NetServer<'_>,
    mut last: Local<'_, u64>,
) {
    *last += 1;
    if net.side.host == Some(ClientId::new(*last)) {
        *last += 1;
    }
    if let Err(error) = net.accept(login.id, ClientId::new(*last)) {
        tracing::info!(%error, "a client could not be let in");
    }
}

/// The client of this app's player, who may be a host. A system or observer that takes this is skipped in
/// an app that has none.
///
/// It dereferences to onrep's [`Client`], whose world lacks what systems have written in this step. To change
/// that world, use [`with_client`](crate::OnrepCommands::with_client).
#[derive(SystemParam)]
pub struct NetClient<'w> {
    side: If<ResMut<'w, ClientSide>>,
    actors: Res<'w, Actors>,
}

impl NetClient<'_> {
    /// Makes a call as the player: `net.call::<Player>(entity).rename(name)?`.
    pub fn call<T: Rpcs>(&mut self, entity: Entity) -> T::Caller<'_> {
        let actor = self.actors.actor::<T>(entity).unwrap_or_default();
        self.side.client.world_mut().call(actor)
    }

    /// The same for a call of an onrep component that the actor holds.
    pub fn call_component<C: ComponentRpcs>(&mut self, entity: Entity) -> C::Caller<'_> {
        self.side.client.world_mut().call_component::<C>(any(&self.actors, entity))
    }

    /// [`Client::predicted`], for an entity. On a host the component is the server's, and so a step behind this.
    pub fn predicted<T: Predict>(&self, entity: Entity) -> Option<T> {
        self.side.client.predicted(self.actors.actor(entity)?)
    }

    /// [`Client::confirmed`], for an entity.
    pub fn confirmed<T: Driven>(&self, entity: Entity) -> Option<Confirmed<T, T::Input>> {
        self.side.client.confirmed(self.actors.actor(entity)?)
    }
}

impl Deref for NetClient<'_> {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.side.client
    }
}

impl fmt::Debug for NetClient<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.side.client.fmt(f)
    }
}
