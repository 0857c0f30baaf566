//! The transport's limits. Every buffer that a peer can fill has a bound here.

#[cfg(feature = "web")]
mod browsers;

use std::time::Duration;

#[cfg(feature = "web")]
pub use self::browsers::Browsers;

/// Stream data that a peer may send ahead of what we have read.
pub const RECEIVE_WINDOW: usize = 2 << 20;
/// The total of a sender's unfinished `Unordered` messages, its largest aside.
pub const UNORDERED_WINDOW: usize = 2 << 20;
/// Datagrams that may wait for the congestion window.
pub const DATAGRAM_QUEUE: usize = 1 << 20;
/// The largest reliable message, until the holder sets its own limit.
pub const FIRST_MAX_MESSAGE: usize = 1 << 20;
/// The round trip that is assumed until one is measured.
pub const FIRST_RTT: Duration = Duration::from_millis(100);
/// The congestion window that a connection starts with.
pub const FIRST_WINDOW: u64 = 16 << 10;
/// What one unordered message sends in its turn. A chunk of a byte stream fits, so those finish in
/// order.
pub const TURN: usize = 20 << 10;
/// The longest ordered backlogs that go ahead of datagrams, and of unordered messages.
pub const AHEAD_OF_DATAGRAMS: usize = 2400;
pub const AHEAD_OF_UNORDERED: usize = 64 << 10;
/// The shortest timeout.
pub const MIN_TIMEOUT: Duration = Duration::from_millis(10);
/// The longest that a QUIC peer holds back an acknowledgement, by default.
#[cfg(not(target_family = "wasm"))]
pub const MAX_ACK_DELAY: Duration = Duration::from_millis(25);
/// Longer times are cut to this, so that adding one to an `Instant` cannot overflow.
const FOREVER: Duration = Duration::from_secs(365 * 24 * 3600);

/// Makes a congestion controller from the time and the MTU.
#[cfg(not(target_family = "wasm"))]
pub type BuildController =
    fn(std::time::Instant, u16) -> Box<dyn quinn_proto::congestion::Controller>;

/// The limits of a [`Listener`](crate::Listener) or a client connection.
///
/// ```
/// # use std::time::Duration;
/// let config = onrep_quic::Config::default().timeout(Duration::from_secs(30)).max_connections(64);
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[cfg_attr(target_family = "wasm", expect(dead_code, reason = "a page has no listener"))]
pub struct Config {
    pub(crate) timeout: Duration,
    pub(crate) linger: Duration,
    pub(crate) max_connections: usize,
    pub(crate) max_open_streams: u32,
    pub(crate) max_queued_bytes: usize,
    /// Set only by the simulation, to compare controllers.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) other_controller: Option<BuildController>,
    #[cfg(feature = "web")]
    pub(crate) browsers: Option<Browsers>,
    pub(crate) websocket_url: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(10),
            linger: Duration::from_secs(3),
            max_connections: 4096,
            max_open_streams: 128,
            max_queued_bytes: 2 << 20,
            #[cfg(not(target_family = "wasm"))]
            other_controller: None,
            #[cfg(feature = "web")]
            browsers: None,
            websocket_url: None,
        }
    }
}

impl Config {
    /// How long a peer may be silent, and how long connecting may take. The lower of the two
    /// sides' values applies. The default is 10 s and the least is 10 ms.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.clamp(MIN_TIMEOUT, FOREVER), ..self }
    }

    /// How long dropping the last user of a network thread may wait for closing connections to
    /// deliver their messages and reasons. The default is 3 s.
    pub fn linger(self, linger: Duration) -> Self {
        Self { linger: linger.min(FOREVER), ..self }
    }

    /// How many connections a listener holds, handshakes included. Further clients are refused
    /// with [`LimitExceeded`](onrep_core::link::DisconnectKind::LimitExceeded). The default is 4,096.
    pub fn max_connections(self, max_connections: usize) -> Self {
        Self { max_connections, ..self }
    }

    /// How many unordered messages a peer may have on their way at once; more wait at the peer.
    /// The default is 128 and the range is 1 to 4,096.
    pub fn max_open_streams(self, streams: u32) -> Self {
        Self { max_open_streams: streams.clamp(1, 4096), ..self }
    }

    /// How many received bytes may wait for a poll, once for reliable messages and once for
    /// datagrams. Past it reliable messages wait at the peer and the oldest datagrams are dropped.
    /// It does not limit the size of a message. The default is 2 MiB and the least is 4 KiB.
    pub fn max_queued_bytes(self, bytes: usize) -> Self {
        Self { max_queued_bytes: bytes.max(4096), ..self }
    }

    /// Lets browsers join a listener, beside native clients. It has no effect on a client.
    #[cfg(feature = "web")]
    pub fn browsers(self, browsers: Browsers) -> Self {
        Self { browsers: Some(browsers), ..self }
    }

    /// Where a browser finds the server's WebSocket, such as `wss://example.com/game` behind a
    /// proxy. By default it is at the host and port that were dialled. Outside a browser it is
    /// checked and not used.
    ///
    /// The browser checks a `wss://` server by its own authorities, whatever the
    /// [`Trust`](crate::Trust), and a `ws://` server not at all.
    pub fn websocket_url(self, url: impl Into<String>) -> Self {
        Self { websocket_url: Some(url.into()), ..self }
    }
}
