//! The server: sessions, and the thin code that joins the lower layers into a tick.
//!
//! `inbound.rs` reads what clients send, `dispatch.rs` runs it as the game takes events, and
//! `tick.rs` sends. Data flows one way there: world, changes, relevancy, send, wire.

mod builds;
mod clock;
mod config;
mod departure;
mod dispatch;
mod draining;
mod event;
mod feed;
mod held;
mod inbound;
mod inputs;
mod intake;
mod lifecycle;
mod login;
mod moves;
mod observe;
mod older;
mod ordered;
mod rate;
mod recording;
mod redirects;
mod replies;
mod saves;
mod sessions;
mod tick;

use std::collections::{BTreeSet, VecDeque};
use std::fmt;

pub use config::ServerConfig;
pub use event::{Login, ServerEvent};
pub use observe::readings::{LinkReading, Readings};

use self::clock::Clock;
use self::departure::{Departure, LateEvent};
use self::dispatch::Pending;
use self::intake::SpareBuffers;
use self::login::PendingLogins;
use self::moves::Membership;
use self::observe::Observer;
use self::recording::ServerRecording;
use self::sessions::{SessionId, Sessions};
use crate::changes::Shadows;
use crate::feed::source::Feed;
use crate::ids::{SessionIndex, Tick};
use crate::link::{Disconnect, DisconnectKind, Listener, Redirect};
use crate::prediction::server::InputRunner;
use crate::relevancy::RelevancyTracker;
use crate::row::Rows;
use crate::secret::secret;
use crate::send::{Notice, Sender};
use crate::wire::bits::BitWriter;
use crate::wire::messages::Ack;
use crate::world::{Protocol, World};
use crate::writes::server::WriteRunner;

/// Holds the true world, and keeps each client's copy of its part up to date.
///
/// Each tick, call [`receive`](Self::receive), take every [event](Self::next_event), run the game,
/// and call [`send`](Self::send). `now` is any clock that does not run backwards, such as the time
/// since the program started. Nothing blocks. Dropping a server tells its clients that it shut down.
pub struct Server {
    config: ServerConfig,
    world: World,
    shadows: Shadows,
    relevancy: RelevancyTracker,
    sender: Sender,
    inputs: InputRunner,
    writes: WriteRunner,
    feed: Option<Box<Feed>>,
    recordings: Vec<ServerRecording>,
    sessions: Sessions,
    /// The sessions that may be owed a reply, or word that a level is synced.
    answering: BTreeSet<SessionIndex>,
    logins: PendingLogins,
    /// The sessions that end after this tick, and where each client goes.
    redirects: Vec<(SessionId, Redirect)>,
    cluster: Option<Box<Membership>>,
    /// What logins are refused with, once the server drains.
    draining: Option<Disconnect>,
    /// After the connections, which a listener may wait for when it is dropped.
    listeners: Vec<Box<dyn Listener>>,
    /// What `next_event` has yet to apply, in order.
    pending: VecDeque<Pending>,
    /// The client of the last `Left` event, whose actors have yet to meet their `OnLeave`.
    departure: Option<Departure>,
    /// Set while the last event was about a session that had already ended.
    late_event: Option<LateEvent>,
    observer: Observer,
    /// Drawn afresh at each start and load.
    epoch: u64,
    /// The last tick that was sent.
    tick: Tick,
    clock: Clock,
    scratch: Scratch,
}

/// Memory that is reused from tick to tick.
#[derive(Default)]
struct Scratch {
    /// The message that is being read, and the one that is being written.
    message: Vec<u8>,
    out: BitWriter,
    spare: SpareBuffers,
    ack: Ack,
    arguments: Rows,
    sessions: Vec<SessionIndex>,
    notices: Vec<(SessionIndex, Notice)>,
}

impl Server {
    /// A server with an empty world and no way in yet.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// let mut server = Server::new(&protocol, ServerConfig::default().bandwidth(64_000));
    /// server.world_mut().spawn(Door::default())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn new(protocol: &Protocol, config: ServerConfig) -> Self {
        let world = World::new(protocol, true);
        Self {
            shadows: Shadows::new(&world),
            relevancy: RelevancyTracker::new(config.margin),
            sender: Sender::new(config.threads),
            inputs: InputRunner::default(),
            writes: WriteRunner::default(),
            feed: None,
            recordings: Vec::new(),
            sessions: Sessions::default(),
            answering: BTreeSet::new(),
            logins: PendingLogins::new(protocol),
            redirects: Vec::new(),
            cluster: None,
            draining: None,
            listeners: Vec::new(),
            pending: VecDeque::new(),
            departure: None,
            late_event: None,
            observer: Observer::default(),
            epoch: secret(),
            tick: Tick(config.first_tick),
            clock: Clock::default(),
            scratch: Scratch::default(),
            world,
            config,
        }
    }

    /// The true world.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The true world, to change.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// Takes connections from a listener, as well as from any earlier ones.
    pub fn listen(&mut self, listener: impl Listener) {
        self.listeners.push(Box::new(listener));
    }

    /// Sends the changes, calls and replies that are queued, then ends every session and stops listening.
    /// Clients read `reason` after the last reliable call. The world stays, to be saved.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// let mut client = server.connect_local(ClientId::new(1));
    /// server.shutdown("back in five minutes");
    ///
    /// client.receive(now);
    /// let last = std::iter::from_fn(|| client.next_event()).last();
    /// let Some(ClientEvent::Disconnected(reason)) = last else { panic!() };
    /// assert!(reason.to_string().contains("back in five minutes"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn shutdown(&mut self, reason: &str) {
        for &index in &self.answering {
            if let Some(session) = self.sessions.get_mut(index) {
                session.replies.is_last_tick = true;
            }
        }
        self.send(self.clock.now());
        self.close_all(&Disconnect::new(DisconnectKind::Shutdown, reason));
        self.listeners.clear();
        self.stop_listening_to_cluster();
    }

    /// Whether nothing is left to send, to hear back about, or to run.
    pub(crate) fn is_settled(&self) -> bool {
        let is_session_settled = |(index, session): (SessionIndex, &sessions::Session)| {
            let connection = session.downlink.connection.as_ref();
            session.held.is_empty()
                && connection.is_none_or(|link| {
                    link.queued() == 0
                        && self.sender.is_settled(index)
                        && session.replies.is_settled()
                        && self.world.has_confirmed_era(session.client)
                })
        };
        let journal = self.world.journal();
        journal.touched().is_empty()
            && journal.rules_changed().is_empty()
            && journal.spectators().is_empty()
            && !self.world.levels().has_news()
            && self.world.outbox().is_empty()
            && self.pending.is_empty()
            && self.shadows.is_settled()
            && self.world.are_attachments_settled()
            && self.sessions.iter().all(is_session_settled)
    }

    /// Has the game hear of something, after all that is already waiting.
    fn raise(&mut self, event: ServerEvent) {
        self.pending.push_back(Pending::Event(event));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.close_all(&Disconnect::new(DisconnectKind::Shutdown, ""));
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("world", &self.world)
            .field("clients", &self.sessions.len())
            .finish_non_exhaustive()
    }
}
