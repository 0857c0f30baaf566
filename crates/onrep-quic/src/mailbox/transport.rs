//! Which transport a connection turned out to use.

use std::fmt;
use std::sync::{Arc, OnceLock};

/// What carries a [`Connection`](crate::Connection).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Transport {
    /// QUIC itself, which every client outside a browser uses.
    Quic,
    /// A browser's QUIC.
    WebTransport,
    /// A browser's fallback, on TCP. One lost packet holds up all that follows it.
    WebSocket,
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Quic => "QUIC",
            Self::WebTransport => "WebTransport",
            Self::WebSocket => "WebSocket",
        })
    }
}

/// Tells a connection's [`Transport`], and still works once a client has the connection.
#[derive(Clone, Debug)]
pub struct TransportHandle(Arc<OnceLock<Transport>>);

impl TransportHandle {
    /// `None` until the connection is established.
    pub fn get(&self) -> Option<Transport> {
        self.0.get().copied()
    }

    pub(super) fn new() -> Self {
        Self(Arc::default())
    }

    pub(super) fn set(&self, transport: Transport) {
        self.0.get_or_init(|| transport);
    }
}
