//! A server and its clients on simulated links, for a game's own tests.
//!
//! Time is simulated and links are seeded, so a test runs at once and the same way each time.

use std::fmt;
use std::time::Duration;

use crate::link::{Conditions, LinkControl};
use crate::{
    Client, ClientConfig, ClientEvent, ClientId, Protocol, Server, ServerConfig, ServerEvent, link,
};

/// How long the `run_until` methods try.
const RUN_TIMEOUT: Duration = Duration::from_secs(120);

/// A client, with what the harness keeps for it.
struct TestClient {
    id: ClientId,
    client: Client,
    /// `None` for the host.
    link: Option<LinkControl>,
    /// Those that the test has not taken.
    events: Vec<ClientEvent>,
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
        }
    }

    /// Sets the time that a step takes, at least a microsecond.
    pub fn set_tick(&mut self, tick: Duration) {
        self.tick = tick.max(Duration::from_micros(1));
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
        let id = self.next_id();
        let (server_end, client_end, link) = link::simulated(conditions);
        self.server.add_connection(server_end);
        // `step` reads the id back from the token when it accepts the login.
        let config = ClientConfig::default().token(id.get().to_string());
        let mut client = Client::unconnected(&self.protocol, config);
        // The client learns the time first, so that it does not start connecting at time zero.
        client.receive(self.now);
        client.reconnect(client_end);
        self.clients.push(TestClient { id, client, link: Some(link), events: Vec::new() });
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
    pub fn world(&mut self) -> &mut crate::World {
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
    pub fn world_of(&mut self, client: ClientId) -> &mut crate::World {
        self.client(client).world_mut()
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

    /// Runs one tick of the server, then a frame of each client.
    pub fn step(&mut self) {
        self.now += self.tick;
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
        self.server.send(self.now);
        for TestClient { client, events, .. } in &mut self.clients {
            client.receive(self.now);
            while let Some(event) = client.next_event() {
                events.push(event);
            }
            client.send(self.now);
        }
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
