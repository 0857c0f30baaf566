//! How a listener takes browsers.

use std::net::SocketAddr;

/// Lets browsers join a [`Listener`](crate::Listener): by WebTransport on its UDP port, or where
/// UDP is blocked, by a WebSocket on the TCP port of the same number.
///
/// ```
/// use onrep_quic::{Browsers, Config, Identity, Listener};
///
/// let browsers = Browsers::pinned().allow_origin("https://game.example");
/// let config = Config::default().browsers(browsers);
/// let listener = Listener::bind_with("127.0.0.1:0", Identity::self_signed()?, config)?;
/// println!("pin {}", listener.identity_handle().fingerprints());
/// # Ok::<(), onrep_quic::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[cfg_attr(target_family = "wasm", expect(dead_code, reason = "a page has no listener"))]
pub struct Browsers {
    pub(crate) is_pinned: bool,
    pub(crate) origins: Vec<String>,
    pub(crate) has_websocket: bool,
    pub(crate) websocket_addr: Option<SocketAddr>,
}

impl Browsers {
    /// For a server with no public certificate.
    ///
    /// A browser pins only a certificate that lasts at most two weeks, so the listener makes and
    /// renews such certificates. Pages pin its
    /// [`fingerprints`](crate::IdentityHandle::fingerprints). A browser cannot pin on a WebSocket,
    /// so that is plain `ws://`, and a page on `https://` reaches it only through a proxy.
    pub fn pinned() -> Self {
        Self { is_pinned: true, origins: Vec::new(), has_websocket: true, websocket_addr: None }
    }

    /// For a server whose identity is from an authority that browsers trust. They are shown that
    /// identity, and the WebSocket is `wss://`.
    pub fn public() -> Self {
        Self { is_pinned: false, ..Self::pinned() }
    }

    /// Lets in pages from `origin`, such as `https://game.example`, and from no others but those
    /// of further calls. By default a page from anywhere may join.
    ///
    /// This keeps other sites from using the server. It is no login: a program that is not a
    /// browser can claim any origin.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// Takes WebSockets on this TCP address. A client then needs
    /// [`Config::websocket_url`](crate::Config::websocket_url).
    pub fn websocket_on(self, addr: SocketAddr) -> Self {
        Self { has_websocket: true, websocket_addr: Some(addr), ..self }
    }

    /// Opens no TCP port, so that a browser joins by WebTransport or not at all.
    pub fn without_websocket(self) -> Self {
        Self { has_websocket: false, ..self }
    }
}
