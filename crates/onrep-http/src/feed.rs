//! The queue between HTTP requests and the game's loop.
//!
//! Only the game's thread touches the world. The queue is bounded, and so is a tick's work.

use std::fmt;
use std::net::ToSocketAddrs;
use std::sync::Arc;
use std::time::Duration;

use onrep_core::feed::RequestError;
use onrep_core::{ClientId, Server};
use tokio::sync::{mpsc, oneshot};

use crate::{Error, Listener, route};

type Authenticate = dyn Fn(&str) -> Option<ClientId> + Send + Sync;

/// Settings for [`Feed::new`]. With the defaults every request is refused: set
/// [`tokens`](Self::tokens), or open the [`public`](Self::public) view.
#[derive(Clone)]
#[must_use]
pub struct ServerConfig {
    pub(crate) authenticate: Arc<Authenticate>,
    /// The view of a request without a token, if it has one.
    pub(crate) public: Option<Option<ClientId>>,
    pub(crate) timeout: Duration,
    pub(crate) max_connections: usize,
    max_waiting: usize,
    bytes_per_tick: usize,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            authenticate: Arc::new(|_| None),
            public: None,
            timeout: Duration::from_secs(5),
            max_connections: 512,
            max_waiting: 1024,
            bytes_per_tick: 4 << 20,
        }
    }
}

impl ServerConfig {
    /// Says whose a bearer token is; `None` refuses it. This runs for each request on the HTTP
    /// thread, so it should not block.
    pub fn tokens(self, owner: impl Fn(&str) -> Option<ClientId> + Send + Sync + 'static) -> Self {
        Self { authenticate: Arc::new(owner), ..self }
    }

    /// Gives requests without a token the public view: no groups, and nothing owned or shown.
    pub fn public(self) -> Self {
        Self { public: Some(None), ..self }
    }

    /// Gives requests without a token the view of this client, which the game may put in groups.
    pub fn public_as(self, client: ClientId) -> Self {
        Self { public: Some(Some(client)), ..self }
    }

    /// How long a request waits for [`Feed::answer`] before it gets a 503. 5 seconds by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The most requests that wait for [`Feed::answer`]. More get a 503. 1,024 by default.
    pub fn max_waiting(self, requests: usize) -> Self {
        Self { max_waiting: requests.clamp(1, 1 << 24), ..self }
    }

    /// [`Feed::answer`] stops once it has written this much. 4 MiB by default.
    pub fn bytes_per_tick(self, bytes: usize) -> Self {
        Self { bytes_per_tick: bytes.max(1), ..self }
    }

    /// The most connections that one [`Listener`] serves; more wait their turn. 512 by default.
    pub fn max_connections(self, connections: usize) -> Self {
        Self { max_connections: connections.clamp(1, 1 << 24), ..self }
    }
}

impl fmt::Debug for ServerConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerConfig")
            .field("public", &self.public)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}

#[derive(Debug)]
pub(crate) struct Request {
    pub(crate) client: Option<ClientId>,
    pub(crate) cursor: Option<String>,
    pub(crate) limit: usize,
    pub(crate) reply: oneshot::Sender<Result<Vec<u8>, RequestError>>,
}

/// What the HTTP side holds of a feed.
#[derive(Debug)]
pub(crate) struct Desk {
    pub(crate) config: ServerConfig,
    pub(crate) queue: mpsc::Sender<Request>,
}

/// Serves a game's feed. [`bind`](Self::bind) it or mount its [`router`](Self::router), and call
/// [`answer`](Self::answer) each tick. Once it is dropped, requests get a 503.
#[derive(Debug)]
pub struct Feed {
    desk: Arc<Desk>,
    waiting: mpsc::Receiver<Request>,
}

impl Feed {
    /// A feed with no way in yet.
    pub fn new(config: ServerConfig) -> Self {
        let (queue, waiting) = mpsc::channel(config.max_waiting);
        Self { desk: Arc::new(Desk { config, queue }), waiting }
    }

    /// Serves plain HTTP at `addr`, on a thread of its own, until the listener is dropped.
    pub fn bind(&self, addr: impl ToSocketAddrs) -> Result<Listener, Error> {
        let router = self.router().fallback(route::not_found);
        Listener::start(addr, router, self.desk.config.max_connections)
    }

    /// An axum 0.8 router with the one route `/feed`, to merge or nest in the game's own. Its
    /// runtime needs tokio's timers.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> axum::Router<S> {
        route::router(self.desk.clone())
    }

    /// Answers the requests that are waiting, and gives how many. Call it after each
    /// [`Server::send`], on a server that has had [`Server::enable_feed`].
    pub fn answer(&mut self, server: &mut Server) -> usize {
        let (mut answered, mut bytes) = (0, 0);
        // Not those that come meanwhile, or a busy feed would never let the tick end.
        for _ in 0..self.waiting.len() {
            let Ok(Request { client, cursor, limit, reply }) = self.waiting.try_recv() else {
                break;
            };
            if reply.is_closed() {
                continue;
            }
            let page = server.feed_page(client, cursor.as_deref(), limit);
            bytes += page.as_ref().map_or(0, Vec::len);
            answered += usize::from(reply.send(page).is_ok());
            if bytes >= self.desk.config.bytes_per_tick {
                break;
            }
        }
        answered
    }
}
