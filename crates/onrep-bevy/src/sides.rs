//! The server, client and playback of a session. Each is a resource only while it runs, so that a
//! system which needs one is skipped without it.

use std::time::Duration;

use bevy_ecs::prelude::*;
use foldhash::HashMap;
use onrep::replay::Playback;
use onrep::{Client, ClientId, Login, Server};

use crate::actors::Home;

#[derive(Resource)]
pub struct ServerSide {
    pub(crate) server: Box<Server>,
    /// Those that the game has yet to answer, by their ids.
    pub(crate) logins: HashMap<u64, Login>,
    /// The id of this app's own player.
    pub(crate) host: Option<ClientId>,
    pub(crate) last_tick: Duration,
}

#[derive(Resource)]
pub struct ClientSide {
    pub(crate) client: Box<Client>,
    /// Whether it has a session whose link has failed.
    pub(crate) is_interrupted: bool,
}

impl ClientSide {
    pub(crate) fn new(client: Client) -> Self {
        Self { client: Box::new(client), is_interrupted: false }
    }
}

#[derive(Resource)]
pub(crate) struct ReplaySide(pub(crate) Box<Playback>);

/// A run condition: whether this app has the server, as a dedicated server, a host or a standalone game does.
pub fn is_server(server: Option<Res<'_, ServerSide>>) -> bool {
    server.is_some()
}

/// A run condition: whether this app has a player, as a client, a host or a standalone game does.
pub fn has_player(client: Option<Res<'_, ClientSide>>) -> bool {
    client.is_some()
}

/// The sides, while they are out of Bevy's world.
#[derive(Default)]
pub(crate) struct Sides {
    pub(crate) server: Option<ServerSide>,
    pub(crate) client: Option<ClientSide>,
    pub(crate) replay: Option<ReplaySide>,
}

impl Sides {
    pub(crate) fn exist_in(world: &World) -> bool {
        world.contains_resource::<ServerSide>()
            || world.contains_resource::<ClientSide>()
            || world.contains_resource::<ReplaySide>()
    }

    pub(crate) fn take(world: &mut World) -> Self {
        Self {
            server: world.remove_resource(),
            client: world.remove_resource(),
            replay: world.remove_resource(),
        }
    }

    pub(crate) fn put_back(self, world: &mut World) {
        if let Some(server) = self.server {
            world.insert_resource(server);
        }
        if let Some(client) = self.client {
            world.insert_resource(client);
        }
        if let Some(replay) = self.replay {
            world.insert_resource(replay);
        }
    }

    pub(crate) fn each_world(&mut self, mut visit: impl FnMut(&mut onrep::World)) {
        for home in [Home::Server, Home::Player] {
            if let Some(world) = self.world_mut(home) {
                visit(world);
            }
        }
    }

    /// Where the game's own spawns go.
    pub(crate) fn main_home(&self) -> Home {
        if self.server.is_some() { Home::Server } else { Home::Player }
    }

    pub(crate) fn world(&self, home: Home) -> Option<&onrep::World> {
        match (home, &self.client) {
            (Home::Server, _) => Some(self.server.as_ref()?.server.world()),
            (Home::Player, Some(side)) => Some(side.client.world()),
            (Home::Player, None) => Some(self.replay.as_ref()?.0.world()),
        }
    }

    pub(crate) fn world_mut(&mut self, home: Home) -> Option<&mut onrep::World> {
        match (home, &mut self.client) {
            (Home::Server, _) => Some(self.server.as_mut()?.server.world_mut()),
            (Home::Player, Some(side)) => Some(side.client.world_mut()),
            (Home::Player, None) => Some(self.replay.as_mut()?.0.world_mut()),
        }
    }
}
