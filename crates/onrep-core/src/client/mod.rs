//! The client. What arrives is applied one event at a time, as the game takes events.

mod clock;
mod inbound;
mod inputs;
mod outbound;
mod session;
mod smoothing;
mod stats;

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use self::inbound::Reading;
use self::session::{Line, Session};
use crate::error::Error;
use crate::ids::{ClientId, Ref};
use crate::link::{Connection, Disconnect, DisconnectKind};
use crate::replicas::{ClientConfig, ClientEvent, Replicas};
use crate::row::{Mode, Rows, Size};
use crate::stream::StreamWriter;
use crate::wire::bits::BitWriter;
use crate::world::{Actor, Protocol, World};

/// Holds a copy of the part of a server's world that this player may see.
///
/// Each frame, call [`receive`](Self::receive), take every [event](Self::next_event), run the game,
/// and call [`send`](Self::send). `now` is any clock that does not run backwards, and need not
/// match the server's. Nothing blocks. Dropping a client tells the server that it quit.
pub struct Client {
    pub(crate) protocol: Protocol,
    config: ClientConfig,
    pub(crate) world: World,
    pub(crate) replicas: Replicas,
    pub(crate) line: Option<Line>,
    session: Option<Session>,
    /// Of the last session.
    epoch: Option<u64>,
    /// Applied, and not yet taken.
    events: VecDeque<ClientEvent>,
    /// The message being applied, and how far that has come.
    message: Vec<u8>,
    reading: Reading,
    pub(crate) now: Duration,
    /// Whether smoothing has been brought up to `now` since the last change.
    smoothed: bool,
    /// Scratch.
    out: BitWriter,
    arguments: Rows,
}

impl Client {
    /// A client that logs in over `connection`.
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
        client.line = Some(Line::new(link, true));
        client
    }

    pub(crate) fn unconnected(protocol: &Protocol, config: ClientConfig) -> Self {
        Self {
            protocol: protocol.clone(),
            world: World::new(protocol, false),
            replicas: Replicas::new(protocol, &config),
            config,
            line: None,
            session: None,
            epoch: None,
            events: VecDeque::new(),
            message: Vec::new(),
            reading: Reading::Nothing,
            now: Duration::ZERO,
            smoothed: true,
            out: BitWriter::default(),
            arguments: Rows::default(),
        }
    }

    /// The replicas and local actors.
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
        self.line.as_ref().is_some_and(|line| line.accepted)
    }

    /// Whether it is connected, and has had [`ClientEvent::Synced`].
    pub fn is_synced(&self) -> bool {
        self.line.as_ref().is_some_and(|line| line.synced)
    }

    /// A replica as the server last sent it, without local edits, interpolation or prediction.
    pub fn received<T: Actor>(&self, actor: Ref<T>) -> Option<T> {
        let index = self.world.index_of(actor.id).filter(|_| self.world.contains(actor))?;
        T::load(self.replicas.received(&self.world, index)?.part(Size::ZERO, T::SIZE), Mode::WIRE)
    }

    /// Opens a byte stream to the server, which gets it as an event with this name.
    pub fn open_stream(&mut self, name: &str) -> Result<StreamWriter, Error> {
        let line =
            self.line.as_mut().filter(|line| line.accepted).ok_or(Error::NotConnected(None))?;
        line.streams.open(name, self.protocol.limits())
    }

    /// Sends the calls that are queued and ends the session, with a reason that the server can read.
    pub fn disconnect(&mut self, reason: &str) {
        if self.line.is_some() || self.session.is_some() {
            self.send(self.now);
            self.end(Disconnect::new(DisconnectKind::Quit, reason));
        }
    }

    /// Whether nothing is left to send, to hear back about, or to smooth.
    pub(crate) fn is_settled(&self) -> bool {
        let idle = |line: &Line| {
            line.synced && line.link.queued() == 0 && self.replicas.prediction.is_settled()
        };
        self.line.as_ref().is_none_or(idle)
            && self.world.outbox().is_empty()
            && !self.world.level().has_newly_placed()
            && self.replicas.interpolation.is_settled()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.send(self.now);
        if let Some(line) = &mut self.line {
            line.link.close(Disconnect::new(DisconnectKind::Quit, ""));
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
