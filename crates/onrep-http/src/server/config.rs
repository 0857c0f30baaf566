//! A feed's settings. With the defaults, nothing is served to anyone.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderValue;
use onrep_core::ClientId;

use super::origin;
use crate::error::Error;

type Authenticate = dyn Fn(&str) -> Option<ClientId> + Send + Sync;

/// What a request without a token gets.
#[derive(Clone, Copy, Debug)]
pub(super) enum Anonymous {
    Refused,
    Public,
    As(ClientId),
}

/// Settings for [`Feed::new`](crate::Feed::new). With the defaults every request is
/// refused: set [`tokens`](Self::tokens), or open the [`public`](Self::public) view.
#[derive(Clone)]
#[must_use]
pub struct ServerConfig {
    pub(super) authenticate: Arc<Authenticate>,
    pub(super) anonymous: Anonymous,
    pub(super) origins: Vec<HeaderValue>,
    pub(super) timeout: Duration,
    pub(super) max_connections: usize,
    pub(super) max_waiting: usize,
    pub(super) bytes_per_tick: usize,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            authenticate: Arc::new(|_| None),
            anonymous: Anonymous::Refused,
            origins: Vec::new(),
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
        Self { anonymous: Anonymous::Public, ..self }
    }

    /// Gives requests without a token the view of this client, which the game may put in groups.
    pub fn public_as(self, client: ClientId) -> Self {
        Self { anonymous: Anonymous::As(client), ..self }
    }

    /// Lets web pages from these origins read the feed, by CORS. An origin is written like
    /// `https://example.com` or `http://localhost:5173`, and `*` is any. None may by default.
    ///
    /// ```
    /// let config = onrep_http::ServerConfig::default().public().origins(["https://example.com"])?;
    /// # Ok::<(), onrep_http::Error>(())
    /// ```
    pub fn origins(self, origins: impl IntoIterator<Item: AsRef<str>>) -> Result<Self, Error> {
        let origins = origins.into_iter().map(|text| origin::parse(text.as_ref()));
        Ok(Self { origins: origins.collect::<Result<_, _>>()?, ..self })
    }

    /// How long a request waits for [`Feed::answer`](crate::Feed::answer) before it gets a 503.
    /// 5 seconds by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The most requests that wait for [`Feed::answer`](crate::Feed::answer). More get a 503.
    /// 1,024 by default.
    pub fn max_waiting(self, requests: usize) -> Self {
        Self { max_waiting: requests.clamp(1, 1 << 24), ..self }
    }

    /// [`Feed::answer`](crate::Feed::answer) stops once it has written this much.
    /// 4 MiB by default.
    pub fn bytes_per_tick(self, bytes: usize) -> Self {
        Self { bytes_per_tick: bytes.max(1), ..self }
    }

    /// The most connections that one [`Listener`](crate::Listener) serves; more wait their turn.
    /// 512 by default.
    pub fn max_connections(self, connections: usize) -> Self {
        Self { max_connections: connections.clamp(1, 1 << 24), ..self }
    }
}

impl fmt::Debug for ServerConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerConfig")
            .field("anonymous", &self.anonymous)
            .field("origins", &self.origins)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
