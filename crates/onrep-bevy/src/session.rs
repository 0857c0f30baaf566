//! Starting and ending a session, and the state that follows it.

use std::fmt;

use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use onrep::link::{Connection, Listener};
use onrep::replay::{Playback, Replay};
use onrep::{Client, ClientConfig, ClientId, Protocol, Server, ServerConfig};

use crate::events::{Failed, ServerStarted};
use crate::exchange::{Exchange, exchange};
use crate::handlers::Effects;
use crate::kinds::Kinds;
use crate::sides::{ClientSide, ReplaySide, ServerSide, Sides};
use crate::{client, server, time};

/// How far this app's session has come.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NetState {
    /// There is no session.
    #[default]
    Offline,
    /// The server has yet to let this player in.
    Connecting,
    /// It has, and what the player can see is arriving.
    Syncing,
    /// All of that has arrived. A dedicated server and a replay are in this state from their start.
    Online,
    /// The link has failed, and the server keeps the session for its
    /// [grace period](onrep::ServerConfig::resume_grace). The entities stay. Call
    /// [`redial`](onrep::Client::redial) in [`with_client`](crate::OnrepCommands::with_client).
    Interrupted,
}

/// The name of the game's protocol.
#[derive(Resource)]
pub(crate) struct ProtocolName(pub(crate) String);

/// What [`OnrepApp::start_session`](crate::OnrepApp::start_session) was given.
#[derive(Resource)]
pub(crate) struct NextSession(pub(crate) Session);

type Listen = Box<dyn FnOnce(&mut Server) + Send + Sync>;
type SetUp = Box<dyn Fn(&mut onrep::World) + Send + Sync>;

enum Mode {
    Server { listen: Option<Listen>, has_host: bool },
    Client(Box<dyn Connection>),
    Replay(Box<Replay>),
}

/// How an app takes part in a game. Give it to [`start_session`](crate::OnrepCommands::start_session).
#[must_use]
pub struct Session {
    mode: Mode,
    host: ClientId,
    server_config: ServerConfig,
    client_config: ClientConfig,
    set_up: Vec<SetUp>,
}

impl Session {
    fn new(mode: Mode) -> Self {
        Self {
            mode,
            host: ClientId::new(0),
            server_config: ServerConfig::default(),
            client_config: ClientConfig::default(),
            set_up: Vec::new(),
        }
    }

    fn server(listener: impl Listener, has_host: bool) -> Self {
        let listen: Listen = Box::new(|server| server.listen(listener));
        Self::new(Mode::Server { listen: Some(listen), has_host })
    }

    /// A server with no player of its own.
    pub fn dedicated(listener: impl Listener) -> Self {
        Self::server(listener, false)
    }

    /// A server with a player of its own: the host.
    pub fn listen(listener: impl Listener) -> Self {
        Self::server(listener, true)
    }

    /// A host that plays alone, with no socket.
    pub fn standalone() -> Self {
        Self::new(Mode::Server { listen: None, has_host: true })
    }

    /// A player on another app's server.
    pub fn client(connection: impl Connection) -> Self {
        Self::new(Mode::Client(Box::new(connection)))
    }

    /// Plays a replay, whose actors become entities as a client's do.
    pub fn replay(replay: Replay) -> Self {
        Self::new(Mode::Replay(Box::new(replay)))
    }

    /// Sets up the server.
    pub fn server_config(self, server_config: ServerConfig) -> Self {
        Self { server_config, ..self }
    }

    /// Sets up a client or a replay. A host's player has the defaults.
    pub fn client_config(self, client_config: ClientConfig) -> Self {
        Self { client_config, ..self }
    }

    /// Sets the host's id, which is 0 at first.
    pub fn host_id(self, host: ClientId) -> Self {
        Self { host, ..self }
    }

    /// Gives each of onrep's worlds a copy of a [resource](onrep::World::resource), such as the level geometry that
    /// a predicted step reads. A host has two worlds, so put a large one in an `Arc`.
    pub fn resource(mut self, resource: impl Clone + Send + Sync + 'static) -> Self {
        self.set_up.push(Box::new(move |world| _ = world.insert_resource(resource.clone())));
        self
    }

    pub(crate) fn start(self, world: &mut World) {
        // With no `Disconnected`, whose observer would take the game back to its menu.
        close(world, "", |_| ());
        match self.into_sides(world) {
            Ok(sides) => {
                let is_server = sides.server.is_some();
                sides.put_back(world);
                if is_server {
                    world.trigger(ServerStarted {});
                    world.flush();
                }
            }
            Err(error) => Failed::report(world, None, error),
        }
    }

    fn into_sides(self, world: &World) -> Result<Sides> {
        let protocol = protocol(world)?;
        let mut sides = Sides::default();
        match self.mode {
            Mode::Server { listen, has_host } => {
                let mut server = Box::new(Server::new(&protocol, self.server_config));
                if let Some(listen) = listen {
                    listen(&mut server);
                }
                let host = has_host.then_some(self.host);
                sides.client = host.map(|host| ClientSide::new(server.connect_local(host)));
                let last_tick = time::now(world);
                sides.server =
                    Some(ServerSide { server, logins: Default::default(), host, last_tick });
            }
            Mode::Client(connection) => {
                let client = Client::new(&protocol, connection, self.client_config);
                sides.client = Some(ClientSide::new(client));
            }
            Mode::Replay(replay) => {
                let playback = Playback::new(&protocol, *replay, self.client_config)?;
                sides.replay = Some(ReplaySide(Box::new(playback)));
            }
        }
        sides.each_world(|world| {
            world.insert_resource(Effects::default());
            for set_up in &self.set_up {
                set_up(world);
            }
        });
        Ok(sides)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.mode {
            Mode::Server { has_host: false, .. } => "Session::dedicated",
            Mode::Server { listen: None, .. } => "Session::standalone",
            Mode::Server { .. } => "Session::listen",
            Mode::Client(_) => "Session::client",
            Mode::Replay(_) => "Session::replay",
        })
    }
}

pub(crate) fn protocol(world: &World) -> Result<Protocol, onrep::Error> {
    let name = world.get_resource::<ProtocolName>().ok_or_else(|| {
        onrep::Error::Protocol("the app has no `OnrepPlugin`; add it with `add_plugins`".into())
    })?;
    let steps = world.resource::<Kinds>().protocol_steps.iter();
    steps.fold(Protocol::builder(&name.0), |builder, step| step(builder)).build()
}

pub(crate) fn start_next(world: &mut World) {
    if let Some(NextSession(session)) = world.remove_resource() {
        session.start(world);
    }
}

/// Sends what is queued, tells the other side why, and despawns every actor's entity.
pub(crate) fn end(world: &mut World, reason: &str) {
    close(world, reason, client::take_events);
}

/// `tell_player` runs in the last exchange, whose observers find the app with no session.
fn close(world: &mut World, reason: &str, tell_player: fn(&mut Exchange<'_>)) {
    let shut_down = |exchange: &mut Exchange<'_>| {
        exchange.sides.server.as_mut().map(|side| side.server.shutdown(reason))
    };
    if exchange(world, shut_down).flatten().is_some() {
        server::take_last_events(world);
    }
    exchange(world, |exchange| {
        if let (None, Some(side)) = (&exchange.sides.server, &mut exchange.sides.client) {
            side.client.disconnect(reason);
        }
        if exchange.sides.client.is_some() {
            tell_player(exchange);
        }
        exchange.end_session();
    });
}

pub(crate) fn follow_state(
    server: Option<Res<'_, ServerSide>>,
    client: Option<Res<'_, ClientSide>>,
    replay: Option<Res<'_, ReplaySide>>,
    state: Res<'_, State<NetState>>,
    mut next: ResMut<'_, NextState<NetState>>,
) {
    let new = match client {
        Some(side) if side.is_interrupted => NetState::Interrupted,
        Some(side) if side.client.is_synced() => NetState::Online,
        Some(side) if side.client.is_connected() => NetState::Syncing,
        Some(_) => NetState::Connecting,
        None if server.is_some() || replay.is_some() => NetState::Online,
        None => NetState::Offline,
    };
    if *state.get() != new {
        next.set(new);
    }
}
