//! The server. Data flows one way: world, changes, interest, schedule, wire.

mod config;
mod event;
mod feed;
pub(crate) mod inbound;
mod inputs;
mod login;
pub(crate) mod observe;
mod rate;
mod saves;
mod sessions;
mod tick;

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

pub use config::ServerConfig;
pub use event::{Login, ServerEvent};

use self::inbound::{Buffers, Pending};
use self::login::Applicant;
use crate::changes::Shadows;
use crate::collections::Map;
use crate::feed::source::Feed;
use crate::ids::{ActorId, AnyRef, ClientId};
use crate::link::{Disconnect, DisconnectKind, Listener};
use crate::protocol::Protocol;
use crate::relevancy::Interest;
use crate::send::{Notice, Seats};
use crate::wire::message::ResumeToken;
use crate::world::World;

/// Holds the true world, and keeps each client's copy of its part up to date.
///
/// Each tick, call [`receive`](Self::receive), take every [event](Self::next_event), run the game,
/// and call [`send`](Self::send). `now` is any clock that does not run backwards, such as the time
/// since the program started. Nothing blocks. Dropping a server tells its clients that it shut down.
pub struct Server {
    world: World,
    config: ServerConfig,
    shadows: Shadows,
    interest: Interest,
    feed: Option<Box<Feed>>,
    seats: Seats,
    applicants: Vec<Applicant>,
    /// After the connections, which a listener may wait for when it is dropped.
    listeners: Vec<Box<dyn Listener>>,
    manifest: Vec<(String, u64)>,
    tokens: Map<ResumeToken, u32>,
    /// What `next_event` has yet to apply, in order.
    pending: VecDeque<Pending>,
    /// The client of the last `Left` event, and the actors that it owned when it left.
    departed: Option<(ClientId, Vec<AnyRef>)>,
    /// For each predicted actor, the time up to which its inputs have run.
    input_clocks: Map<ActorId, Duration>,
    buffers: Buffers,
    notices: Vec<(u32, Notice)>,
    observer: observe::Observer,
    /// Drawn afresh at each start and load.
    epoch: u64,
    tick: u64,
    serials: u64,
    /// The latest `now`; and the `now` of the last `receive`, and of the last `send`.
    now: Option<Duration>,
    received: Duration,
    sent: Option<Duration>,
    /// Between the last two ticks.
    interval: Duration,
}

/// A number that no client can guess.
pub(crate) fn secret() -> u64 {
    use std::hash::{BuildHasher, RandomState};
    // The standard hasher's keys come from the system too, by another road.
    getrandom::u64().unwrap_or_else(|_| RandomState::new().hash_one(0))
}

impl Server {
    /// A server with an empty world and no way in yet.
    pub fn new(protocol: &Protocol, config: ServerConfig) -> Self {
        let world = World::new(protocol, true);
        Self {
            shadows: Shadows::new(&world),
            interest: Interest::new(config.margin),
            feed: None,
            seats: Seats::new(config.threads),
            applicants: Vec::new(),
            listeners: Vec::new(),
            manifest: protocol.manifest(),
            tokens: Map::default(),
            pending: VecDeque::new(),
            departed: None,
            input_clocks: Map::default(),
            buffers: Buffers::default(),
            notices: Vec::new(),
            observer: Default::default(),
            epoch: secret(),
            tick: config.first_tick,
            serials: 0,
            now: None,
            received: Duration::ZERO,
            sent: None,
            interval: Duration::ZERO,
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

    /// Sends the changes and calls that are queued, then ends every session and stops listening.
    /// Clients read `reason` after the last reliable call. The world stays, to be saved.
    pub fn shutdown(&mut self, reason: &str) {
        self.send(self.now());
        self.close_all(&Disconnect::new(DisconnectKind::Shutdown, reason));
        self.listeners.clear();
    }

    /// Whether nothing is left to send, to hear back about, or to run.
    pub(crate) fn is_settled(&self) -> bool {
        let journal = &self.world.journal;
        journal.touched.is_empty()
            && journal.ruled.is_empty()
            && self.world.outbox.is_empty()
            && self.pending.is_empty()
            && self.shadows.is_settled()
            && self.seats.is_settled()
    }

    fn now(&self) -> Duration {
        self.now.unwrap_or_default()
    }

    /// Moves the game time on, and gives `now` made steady.
    fn advance(&mut self, now: Duration) -> Duration {
        let before = self.now.unwrap_or(now);
        self.world.time += now.saturating_sub(before);
        *self.now.insert(now.max(before))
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
            .field("clients", &self.seats.len())
            .finish_non_exhaustive()
    }
}
