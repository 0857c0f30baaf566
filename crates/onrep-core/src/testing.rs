//! A server and its clients on simulated links, for a game's own tests.
//!
//! Time is simulated and links are seeded, so a test runs at once and the same way each time.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::link::{Conditions, LinkControl};
use crate::{
    Client, ClientConfig, ClientEvent, ClientId, Protocol, Server, ServerConfig, ServerEvent,
    World, link,
};

/// How long the `run_until` methods try.
const RUN_TIMEOUT: Duration = Duration::from_secs(120);
/// Simulated time always moves on.
const MIN_PERIOD: Duration = Duration::from_micros(1);

/// Whose game code is to run, in [`Harness::step_with`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// The server's, once in each tick.
    Server,
    /// This client's, once in each of its frames.
    Client(ClientId),
}

/// When a client with a frame rate of its own runs.
#[derive(Clone, Copy)]
struct Frames {
    period: Duration,
    next: Duration,
}

/// A client, with what the harness keeps for it.
struct TestClient {
    id: ClientId,
    client: Client,
    /// `None` for the host.
    link: Option<LinkControl>,
    /// Those that the test has not taken.
    events: Vec<ClientEvent>,
    /// `None` for one frame after each tick.
    frames: Option<Frames>,
}

/// A server and its clients on simulated links.
///
/// It accepts each login itself, and keeps all other events until the test takes them. Methods
/// that are given a client that it does not have panic, as a failed assertion does.
pub struct Harness {
    protocol: Protocol,
    server: Server,
    /// Those that the test has not taken.
    events: Vec<ServerEvent>,
    clients: Vec<TestClient>,
    tick: Duration,
    now: Duration,
    /// It has a second holder during a turn of the game. A flag would stay set after a caught panic.
    turn_token: Arc<()>,
}

impl Harness {
    /// A server with default settings and no clients, ticking 30 times a second.
    pub fn new(protocol: &Protocol) -> Self {
        Self::with_config(protocol, ServerConfig::default())
    }

    /// As [`new`](Self::new), with these settings.
    pub fn with_config(protocol: &Protocol, config: ServerConfig) -> Self {
        Self {
            protocol: protocol.clone(),
            server: Server::new(protocol, config),
            events: Vec::new(),
            clients: Vec::new(),
            tick: Duration::from_secs(1) / 30,
            now: Duration::ZERO,
            turn_token: Arc::default(),
        }
    }

    /// Sets the time that a step takes, at least a microsecond.
    pub fn set_tick(&mut self, tick: Duration) {
        self.tick = tick.max(MIN_PERIOD);
    }

    /// Gives a client a frame every `period`, at least a microsecond, starting one period from now.
    /// Without this it has one frame after each tick.
    #[track_caller]
    pub fn set_frame(&mut self, client: ClientId, period: Duration) {
        let (index, period) = (self.index_of(client), period.max(MIN_PERIOD));
        self.clients[index].frames = Some(Frames { period, next: self.now.saturating_add(period) });
    }

    /// The simulated time.
    pub fn now(&self) -> Duration {
        self.now
    }

    fn next_id(&self) -> ClientId {
        ClientId::new(self.clients.len() as u64 + 1)
    }

    /// Adds a client, which logs in over the next steps. Ids count from one.
    pub fn add_client(&mut self, conditions: Conditions) -> ClientId {
        self.add_client_with(conditions, ClientConfig::default())
    }

    /// As [`add_client`](Self::add_client), with these settings. The harness replaces their token
    /// with its own, by which it accepts the login.
    pub fn add_client_with(&mut self, conditions: Conditions, config: ClientConfig) -> ClientId {
        self.add_client_of(&self.protocol.clone(), conditions, config)
    }

    /// As [`add_client_with`](Self::add_client_with), for a client of another
    /// [version](crate::ProtocolBuilder::accept) of the game.
    pub fn add_client_of(
        &mut self,
        protocol: &Protocol,
        conditions: Conditions,
        config: ClientConfig,
    ) -> ClientId {
        let id = self.next_id();
        let (server_end, client_end, link) = link::simulated(conditions);
        self.server.add_connection(server_end);
        // `step` reads the id back from the token when it accepts the login.
        let config = config.token(id.get().to_string());
        let mut client = Client::unconnected(protocol, config);
        // The client learns the time first, so that it does not start connecting at time zero.
        client.receive(self.now);
        client.reconnect(client_end);
        let link = Some(link);
        self.clients.push(TestClient { id, client, link, events: Vec::new(), frames: None });
        id
    }

    /// Adds the player of a listen server.
    pub fn add_host(&mut self) -> ClientId {
        let id = self.next_id();
        self.clients.push(TestClient {
            id,
            client: self.server.connect_local(id),
            link: None,
            events: Vec::new(),
            frames: None,
        });
        id
    }

    /// Gives a client a new link, as [`Client::reconnect`] does.
    #[track_caller]
    pub fn reconnect(&mut self, client: ClientId, conditions: Conditions) {
        let index = self.index_of(client);
        let (server_end, client_end, link) = link::simulated(conditions);
        self.server.add_connection(server_end);
        self.clients[index].client.reconnect(client_end);
        self.clients[index].link = Some(link);
    }

    #[track_caller]
    fn index_of(&self, client: ClientId) -> usize {
        let index = self.clients.iter().position(|entry| entry.id == client);
        index.expect("the harness has no such client; use an id from `add_client`")
    }

    /// The server.
    pub fn server(&mut self) -> &mut Server {
        &mut self.server
    }

    /// The server's world.
    pub fn world(&mut self) -> &mut World {
        self.server.world_mut()
    }

    /// A client.
    #[track_caller]
    pub fn client(&mut self, client: ClientId) -> &mut Client {
        let index = self.index_of(client);
        &mut self.clients[index].client
    }

    /// A client's world.
    #[track_caller]
    pub fn world_of(&mut self, client: ClientId) -> &mut World {
        self.client(client).world_mut()
    }

    /// The server's world, to be read beside others.
    pub fn server_world(&self) -> &World {
        self.server.world()
    }

    /// A client's world, to be read beside others.
    #[track_caller]
    pub fn client_world(&self, client: ClientId) -> &World {
        self.clients[self.index_of(client)].client.world()
    }

    /// The control of a client's link, whose first side is the server's. The host has none.
    #[track_caller]
    pub fn link(&self, client: ClientId) -> &LinkControl {
        self.clients[self.index_of(client)].link.as_ref().expect("the host has no simulated link")
    }

    /// The server's events since they were last taken.
    pub fn take_server_events(&mut self) -> Vec<ServerEvent> {
        std::mem::take(&mut self.events)
    }

    /// A client's events since they were last taken.
    #[track_caller]
    pub fn take_events(&mut self, client: ClientId) -> Vec<ClientEvent> {
        let index = self.index_of(client);
        std::mem::take(&mut self.clients[index].events)
    }

    /// Moves time on by one tick: runs the frames that come before it, the server's tick, and then a
    /// frame of each client that has one at that time.
    #[track_caller]
    pub fn step(&mut self) {
        self.step_with(|_, _| {});
    }

    /// As [`step`](Self::step), and calls `game` where a real loop runs the game: in each tick and
    /// frame, after the events have been gathered and before anything is sent. [`now`](Self::now)
    /// is then the time of that tick or frame. Panics if `game` itself steps.
    ///
    /// ```
    /// use std::time::Duration;
    /// use onrep::{link::Conditions, prelude::*, testing::{Harness, Turn}};
    ///
    /// #[derive(Actor, Default)]
    /// struct Lift {
    ///     #[rep(interpolate)]
    ///     height: f32,
    /// }
    ///
    /// let mut net = Harness::new(&Protocol::builder("lifts").actor::<Lift>().build()?);
    /// let player = net.add_client(Conditions::default());
    /// net.set_frame(player, Duration::from_secs(1) / 144);
    /// let lift = net.world().spawn(Lift::default())?;
    /// net.run_until_synced();
    ///
    /// for _ in 0..30 {
    ///     net.step_with(|net, turn| match turn {
    ///         Turn::Server => net.world()[lift].height += 0.1,
    ///         Turn::Client(client) => {
    ///             assert!(net.client_world(client)[lift].height <= net.server_world()[lift].height);
    ///         }
    ///     });
    /// }
    /// # Ok::<(), onrep::Error>(())
    /// ```
    #[track_caller]
    pub fn step_with(&mut self, mut game: impl FnMut(&mut Self, Turn)) {
        assert!(
            Arc::strong_count(&self.turn_token) == 1,
            "the harness is inside a step; step it after `step_with` returns"
        );
        let tick_time = self.now + self.tick;
        while let Some((time, index)) = self.next_own_frame().filter(|(time, _)| *time < tick_time)
        {
            self.now = time;
            self.run_frame(index, &mut game);
        }
        self.now = tick_time;
        self.run_tick(&mut game);
        for index in 0..self.clients.len() {
            if self.clients[index].frames.is_none_or(|frames| frames.next <= tick_time) {
                self.run_frame(index, &mut game);
            }
        }
    }

    fn give_turn(&mut self, game: &mut impl FnMut(&mut Self, Turn), turn: Turn) {
        let _token = self.turn_token.clone();
        game(self, turn);
    }

    /// The time of the first frame of a client with its own rate, and that client's position.
    fn next_own_frame(&self) -> Option<(Duration, usize)> {
        let clients = self.clients.iter().enumerate();
        clients.filter_map(|(index, entry)| Some((entry.frames?.next, index))).min()
    }

    fn run_tick(&mut self, game: &mut impl FnMut(&mut Self, Turn)) {
        self.server.receive(self.now);
        while let Some(event) = self.server.next_event() {
            match event {
                ServerEvent::Login(login) => match login.token().parse() {
                    Ok(id) => _ = self.server.accept(login, ClientId::new(id)),
                    Err(_) => self.events.push(ServerEvent::Login(login)),
                },
                event => self.events.push(event),
            }
        }
        self.give_turn(game, Turn::Server);
        self.server.send(self.now);
    }

    fn run_frame(&mut self, index: usize, game: &mut impl FnMut(&mut Self, Turn)) {
        let TestClient { id, client, events, frames, .. } = &mut self.clients[index];
        if let Some(frames) = frames {
            frames.next = self.now.saturating_add(frames.period);
        }
        client.receive(self.now);
        while let Some(event) = client.next_event() {
            events.push(event);
        }
        let turn = Turn::Client(*id);
        self.give_turn(game, turn);
        self.clients[index].client.send(self.now);
    }

    /// Steps for this much simulated time.
    pub fn run_for(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now < end {
            self.step();
        }
    }

    /// Steps at least once, and until `done`. Panics if that takes two simulated minutes.
    #[track_caller]
    pub fn run_until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let end = self.now + RUN_TIMEOUT;
        loop {
            self.step();
            if done(self) {
                return;
            }
            assert!(self.now < end, "still waiting after {RUN_TIMEOUT:?} of simulated time");
        }
    }

    /// Steps until every client has logged in or been disconnected, every change and reliable call
    /// has arrived and run, and smoothing has come to rest. Panics as
    /// [`run_until`](Self::run_until) does.
    #[track_caller]
    pub fn run_until_synced(&mut self) {
        self.run_until(|harness| {
            harness.server.is_settled()
                && harness.clients.iter().all(|entry| entry.client.is_settled())
        });
    }
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Harness")
            .field("now", &self.now)
            .field("server", &self.server)
            .finish_non_exhaustive()
    }
}
