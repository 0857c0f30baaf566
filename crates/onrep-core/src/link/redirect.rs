//! Sending a client to another server, and how a transport gets it there.

use std::fmt;
use std::sync::Arc;

use super::{Connection, Disconnect};

/// Where a client is to go on, for [`Server::redirect`](crate::Server::redirect).
///
/// ```
/// # use onrep_core::link::Redirect;
/// let redirect = Redirect::to("eu-2.example.com:7777").token("a new ticket");
/// ```
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Redirect {
    /// A host name or IP address, with a port.
    pub addr: String,
    /// The certificates to pin there. With `None` the client keeps the trust that it first connected with.
    pub fingerprints: Option<String>,
    /// What to log in with there. With `None` it is the token of the client's config.
    pub token: Option<String>,
    /// Where a browser finds that server's WebSocket. With `None` it is at `addr`.
    pub websocket_url: Option<String>,
}

impl Redirect {
    /// To the server at `addr`, as players reach it.
    pub fn to(addr: impl Into<String>) -> Self {
        Self { addr: addr.into(), fingerprints: None, token: None, websocket_url: None }
    }

    /// Has the client pin these. Give it that server's `IdentityHandle::fingerprints`, which work in browsers too.
    pub fn fingerprints(self, fingerprints: impl fmt::Display) -> Self {
        Self { fingerprints: Some(fingerprints.to_string()), ..self }
    }

    /// Has the client log in with this, such as a ticket for that server.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// For a server whose WebSocket is behind a proxy.
    pub fn websocket_url(self, url: impl Into<String>) -> Self {
        Self { websocket_url: Some(url.into()), ..self }
    }
}

/// Leaves out the token, which is a secret.
impl fmt::Debug for Redirect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redirect")
            .field("addr", &self.addr)
            .field("fingerprints", &self.fingerprints)
            .field("websocket_url", &self.websocket_url)
            .finish_non_exhaustive()
    }
}

type Dial = dyn Fn(Option<&Redirect>) -> Result<Box<dyn Connection>, Disconnect> + Send + Sync;

/// Makes a client's further connections. `onrep::quic` supplies one, so only a test or another transport makes its own.
#[derive(Clone)]
pub struct Dialer(Arc<Dial>);

impl Dialer {
    /// `dial` starts a connection without blocking: to where a redirect says, or with `None` to the first server again.
    pub fn new<C: Connection>(
        dial: impl Fn(Option<&Redirect>) -> Result<C, Disconnect> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(move |to| Ok(Box::new(dial(to)?))))
    }

    /// Starts a connection.
    pub fn dial(&self, to: Option<&Redirect>) -> Result<Box<dyn Connection>, Disconnect> {
        (self.0)(to)
    }
}

impl fmt::Debug for Dialer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Dialer(..)")
    }
}
