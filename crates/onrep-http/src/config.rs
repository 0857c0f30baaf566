//! The settings of both ends. Each setter keeps its value within what the rest can work with.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use onrep_core::ClientId;
use onrep_core::feed::MAX_LIMIT;

/// The changes in a page, for a reader that does not say.
pub(crate) const DEFAULT_LIMIT: usize = 1000;

type Authenticate = dyn Fn(&str) -> Option<ClientId> + Send + Sync;

/// Settings for [`Feed::new`](crate::Feed::new). With the defaults every request is refused: set
/// [`tokens`](Self::tokens), or open the [`public`](Self::public) view.
#[derive(Clone)]
#[must_use]
pub struct ServerConfig {
    pub(crate) authenticate: Arc<Authenticate>,
    /// The view of a request without a token, if it has one.
    pub(crate) public: Option<Option<ClientId>>,
    pub(crate) timeout: Duration,
    pub(crate) max_connections: usize,
    pub(crate) max_waiting: usize,
    pub(crate) bytes_per_tick: usize,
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

    /// How long a request waits for [`Feed::answer`](crate::Feed::answer) before it gets a 503. 5 seconds by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The most requests that wait for [`Feed::answer`](crate::Feed::answer). More get a 503. 1,024 by default.
    pub fn max_waiting(self, requests: usize) -> Self {
        Self { max_waiting: requests.clamp(1, 1 << 24), ..self }
    }

    /// [`Feed::answer`](crate::Feed::answer) stops once it has written this much. 4 MiB by default.
    pub fn bytes_per_tick(self, bytes: usize) -> Self {
        Self { bytes_per_tick: bytes.max(1), ..self }
    }

    /// The most connections that one [`Listener`](crate::Listener) serves; more wait their turn. 512 by default.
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

/// Settings for [`Client::new`](crate::Client::new).
#[derive(Clone)]
#[must_use]
pub struct ClientConfig {
    pub(crate) token: Option<String>,
    pub(crate) limit: usize,
    pub(crate) timeout: Duration,
    pub(crate) max_page_bytes: usize,
    pub(crate) interval: Duration,
    pub(crate) replica: onrep_core::ClientConfig,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            token: None,
            limit: DEFAULT_LIMIT,
            timeout: Duration::from_secs(30),
            max_page_bytes: 128 << 20,
            interval: Duration::from_secs(1),
            replica: onrep_core::ClientConfig::default(),
        }
    }
}

impl ClientConfig {
    /// The bearer token. Without one, the client asks for the public view.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// The most changes in a page. 1,000 by default, and at most 10,000.
    pub fn limit(self, changes: usize) -> Self {
        Self { limit: changes.clamp(1, MAX_LIMIT), ..self }
    }

    /// How long to wait before asking again, when the server had no more. 1 second by default.
    pub fn interval(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// How long one request may take in all. 30 seconds by default, and at most a day.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(Duration::from_secs(86_400)), ..self }
    }

    /// The longest answer that is read. 128 MiB by default, since a page has to hold the largest
    /// actor as text.
    pub fn max_page_bytes(self, bytes: usize) -> Self {
        Self { max_page_bytes: bytes, ..self }
    }

    /// The most received state to hold. 2 GiB by default.
    pub fn max_world_bytes(self, bytes: usize) -> Self {
        Self { replica: self.replica.max_world_bytes(bytes), ..self }
    }
}

/// Leaves out the token, which is a secret.
impl fmt::Debug for ClientConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientConfig")
            .field("limit", &self.limit)
            .field("interval", &self.interval)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
