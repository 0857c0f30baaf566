//! The client: a connection to a server, joined to the replicas that it keeps.
//!
//! What arrives is applied one event at a time, as the game takes events, so the game sees the
//! world as it was at each of them. A [`Session`] can outlast several connections, and all that is
//! for one connection alone is in [`ConnectionState`].

mod acks;
mod calls;
mod clock;
mod connection;
mod ends;
mod gaps;
mod gate;
mod inbound;
mod inputs;
mod messages;
mod outbound;
mod playing;
mod recording;
mod redirects;
mod session;
mod stats;

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use self::connection::{ConnectionState, Peer};
use self::gaps::Gaps;
use self::inbound::Reading;
use self::redirects::Route;
use self::session::Session;
use crate::error::Error;
use crate::ids::{ClientId, Ref};
use crate::link::{Connection, Disconnect, DisconnectKind};
use crate::replicas::{ClientConfig, ClientEvent, Replicas};
use crate::row::{Mode, Rows, Size};
use crate::stream::StreamWriter;
use crate::wire::bits::BitWriter;
use crate::world::{Actor, Protocol, Questions, World};

/// Holds a copy of the part of a server's world that this player may see.
///
/// Each frame, call [`receive`](Self::receive), take every [event](Self::next_event), run the game,
/// and call [`send`](Self::send). `now` is any clock that does not run backwards, and need not
/// match the server's. Nothing blocks. Dropping a client tells the server that it quit.
pub struct Client {
    protocol: Protocol,
    config: ClientConfig,
    world: World,
    replicas: Replicas,
    connection: Option<ConnectionState>,
    session: Option<Session>,
    route: Route,
    /// In place of a session: a replay's states are being applied.
    is_playing: bool,
    /// The epoch of the last session, which tells whether the next is in the same world.
    last_epoch: Option<u64>,
    /// The answers that it owes the server.
    questions: Questions,
    /// Events that have happened, and that the game has not taken.
    events: VecDeque<ClientEvent>,
    /// The message being applied, and how far that has come.
    message: Vec<u8>,
    reading: Reading,
    /// The latest time that the game has given.
    now: Duration,
    gaps: Gaps,
    /// Whether time has passed or a message has come since actors were last smoothed.
    needs_smoothing: bool,
    /// Whether an effect has come due since then.
    has_shown_effects: bool,
    /// Scratch, for a message that is being written and the arguments of a call that is being read.
    out: BitWriter,
    arguments: Rows,
}

impl Client {
    /// A client that logs in over `connection`.
    ///
    /// ```
    /// # use onrep::{link::Conditions, prelude::*, testing::Harness};
    /// # #[derive(Actor, Default)]
    /// # struct Door { #[rep] open: bool }
    /// # let protocol = Protocol::builder("game").actor::<Door>().build()?;
    /// # let mut server = Server::new(&protocol, ServerConfig::default());
    /// # let now = std::time::Duration::ZERO;
    /// // Over a network, the connection comes from `onrep::quic`.
    /// let (server_end, client_end) = onrep::link::memory();
    /// server.add_connection(server_end);
    /// let client = Client::new(&protocol, client_end, ClientConfig::default().token("Ada"));
    /// assert!(!client.is_connected());
    ///
    /// server.receive(now);
    /// let Some(ServerEvent::Login(login)) = server.next_event() else { panic!() };
    /// assert_eq!(login.token(), "Ada");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn new(protocol: &Protocol, connection: impl Connection, config: ClientConfig) -> Self {
        let mut client = Self::unconnected(protocol, config);
        client.reconnect(connection);
        client
    }

    /// A client in the server's own process, whose session is already open.
    pub(crate) fn already_accepted(
        protocol: &Protocol,
        link: Box<dyn Connection>,
        config: ClientConfig,
    ) -> Self {
        let mut client = Self::unconnected(protocol, config);
        client.connect_in_process(link);
        client
    }

    pub(crate) fn connect_in_process(&mut self, link: Box<dyn Connection>) {
        self.connection = Some(ConnectionState::new(link, Peer::InProcess));
    }

    pub(crate) fn unconnected(protocol: &Protocol, config: ClientConfig) -> Self {
        Self {
            protocol: protocol.clone(),
            world: World::new(protocol, false),
            replicas: Replicas::new(protocol, &config),
            config,
            connection: None,
            session: None,
            route: Route::default(),
            is_playing: false,
            last_epoch: None,
            questions: Questions::default(),
            events: VecDeque::new(),
            message: Vec::new(),
            reading: Reading::Nothing,
            now: Duration::ZERO,
            gaps: Gaps::default(),
            needs_smoothing: false,
            has_shown_effects: false,
            out: BitWriter::default(),
            arguments: Rows::default(),
        }
    }

    /// The replicas and local actors.
    ///
    /// ```
    /// # use onrep::{link::Conditions, prelude::*, testing::Harness};
    /// # #[derive(Actor, Default)]
    /// # struct Door { #[rep] open: bool }
    /// # let protocol = Protocol::builder("game").actor::<Door>().build()?;
    /// # let mut net = Harness::new(&protocol);
    /// # let player = net.add_client(Conditions::default());
    /// let door = net.world().spawn(Door { open: true })?;
    /// net.run_until_synced();
    ///
    /// let client = net.client(player);
    /// assert!(client.world()[door].open);
    /// assert_eq!(client.world().role(door), Some(Role::SimulatedProxy));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The replicas and local actors, to change or to make calls on.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// The id that the server gave this client, while it has a session.
    pub fn id(&self) -> Option<ClientId> {
        self.session.as_ref().map(|session| session.welcome.client)
    }

    /// Whether the server has accepted this client, and the link is up as far as it knows.
    pub fn is_connected(&self) -> bool {
        self.accepted_connection().is_some()
    }

    /// Whether it is connected, and has had [`ClientEvent::Synced`].
    pub fn is_synced(&self) -> bool {
        self.connection.as_ref().is_some_and(|connection| connection.is_synced)
    }

    /// A replica as the server last sent it, without local edits, interpolation or prediction.
    ///
    /// ```
    /// # use onrep::{link::Conditions, prelude::*, testing::Harness};
    /// # #[derive(Actor, Default)]
    /// # struct Door { #[rep] open: bool }
    /// # let protocol = Protocol::builder("game").actor::<Door>().build()?;
    /// # let mut net = Harness::new(&protocol);
    /// # let player = net.add_client(Conditions::default());
    /// # let door = net.world().spawn(Door::default())?;
    /// # net.run_until_synced();
    /// # let client = net.client(player);
    /// // The player pushes the door, which the server has not heard of.
    /// client.world_mut()[door].open = true;
    /// assert!(client.received(door).is_some_and(|door| !door.open));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn received<T: Actor>(&self, actor: Ref<T>) -> Option<T> {
        // This checks the type too, which a reference made from an id may have wrong.
        if !self.world.contains(actor) {
            return None;
        }
        let index = self.world.index_of(actor.id)?;
        let row = self.replicas.received(&self.world, index)?;
        T::load(row.part(Size::ZERO, T::SIZE), Mode::WIRE)
    }

    /// The server's tick that a replica was last sent in, which [`received`](Self::received) is from.
    /// An actor that has not changed since is not sent again.
    pub fn received_tick<T>(&self, actor: Ref<T>) -> Option<u64> {
        self.replicas.received_tick(self.world.index_of(actor.id)?)
    }

    /// The game time that an actor is drawn at: when the server had it as this frame shows it. For
    /// this client's own actor it is the [time](World::step_time) of its last input. Use it to keep an
    /// animation, or anything else that follows from time, in step with the actor.
    ///
    /// `None` for an actor that is not drawn in time: one that is not predicted, interpolated or
    /// marked `with_motion`.
    pub fn drawn_time<T>(&self, actor: Ref<T>) -> Option<Duration> {
        self.replicas.drawn_time(&self.world, self.world.index_of(actor.id)?)
    }

    /// Turns interpolation off or on. While it is off, fields hold the newest value received.
    pub fn set_interpolation(&mut self, on: bool) {
        self.replicas.interpolation.set_enabled(&mut self.world, on);
    }

    /// Opens a byte stream to the server, which gets it as an event with this name.
    ///
    /// ```
    /// # use onrep::{link::Conditions, prelude::*, testing::Harness};
    /// # #[derive(Actor, Default)]
    /// # struct Door { #[rep] open: bool }
    /// # let protocol = Protocol::builder("game").actor::<Door>().build()?;
    /// # let mut net = Harness::new(&protocol);
    /// # let player = net.add_client(Conditions::default());
    /// # net.run_until_synced();
    /// # net.take_server_events();
    /// use std::io::{Read, Write};
    ///
    /// let mut writer = net.client(player).open_stream("avatar")?;
    /// writer.write_all(b"a picture")?;
    /// writer.finish();
    /// net.run_for(std::time::Duration::from_secs(1));
    ///
    /// let Some(ServerEvent::Stream { mut reader, .. }) = net.take_server_events().pop() else {
    ///     panic!()
    /// };
    /// let mut avatar = Vec::new();
    /// reader.read_to_end(&mut avatar)?;
    /// assert_eq!(avatar, b"a picture");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn open_stream(&mut self, name: &str) -> Result<StreamWriter, Error> {
        match &mut self.connection {
            Some(connection) if connection.is_accepted => {
                connection.streams.open(name, self.protocol.limits())
            }
            _ => Err(Error::NotConnected(None)),
        }
    }

    /// Sends the calls that are queued and ends the session, with a reason that the server can read.
    ///
    /// ```
    /// # use onrep::{link::Conditions, prelude::*, testing::Harness};
    /// # #[derive(Actor, Default)]
    /// # struct Door { #[rep] open: bool }
    /// # let protocol = Protocol::builder("game").actor::<Door>().build()?;
    /// # let mut net = Harness::new(&protocol);
    /// # let player = net.add_client(Conditions::default());
    /// # net.run_until_synced();
    /// net.client(player).disconnect("dinner");
    /// net.step();
    ///
    /// let Some(ServerEvent::Left { reason, .. }) = net.take_server_events().pop() else { panic!() };
    /// assert_eq!(reason.text(), "dinner");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn disconnect(&mut self, reason: &str) {
        if self.connection.is_some() || self.session.is_some() {
            self.send(self.now);
            self.end(Disconnect::new(DisconnectKind::Quit, reason));
        }
    }

    /// Whether nothing is left to send, to hear back about, or to smooth.
    pub(crate) fn is_settled(&self) -> bool {
        let is_idle = |connection: &ConnectionState| {
            connection.is_synced
                && connection.link.queued() == 0
                && self.replicas.writes.is_settled()
                && !self.world.has_reports()
                && self.replicas.prediction.is_settled(&self.world)
        };
        self.connection.as_ref().is_none_or(is_idle)
            && self.world.outbox().is_empty()
            && !self.questions.has_answers()
            && !self.world.placed().has_work()
            && self.replicas.is_still()
    }

    fn accepted_connection(&self) -> Option<&ConnectionState> {
        self.connection.as_ref().filter(|connection| connection.is_accepted)
    }

    /// Moves the client's time on to `now`, unless that is earlier, and the game time with it.
    fn advance_time(&mut self, now: Duration) {
        let elapsed = now.saturating_sub(self.now);
        self.now += elapsed;
        self.replicas.now = self.now;

        let believed = self.gaps.believe(elapsed);
        if let Some(connection) = &mut self.connection {
            connection.login.note_wait(believed);
        }

        let shown = self.world.steady_time();
        let steady_time = match &mut self.connection {
            Some(connection) if connection.is_accepted => {
                connection.clock.doubt(self.now, elapsed - believed);
                connection.clock.advance(self.now, believed).max(shown)
            }
            // The server's game goes on while the session waits to be resumed.
            _ if self.session.is_some() => shown + believed,
            _ => shown,
        };
        self.world.set_steady_time(steady_time);
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.send(self.now);
        if let Some(connection) = &mut self.connection {
            connection.link.close(Disconnect::new(DisconnectKind::Quit, ""));
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("id", &self.id())
            .field("world", &self.world)
            .finish_non_exhaustive()
    }
}
