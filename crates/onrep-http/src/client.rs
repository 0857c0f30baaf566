//! Polling a feed. One request is out at a time, and a failed one is simply asked again.

use std::fmt;
use std::time::Duration;

use onrep_core::feed::{MAX_LIMIT, PageError, Replica};
use onrep_core::{ClientEvent, ClientId, Protocol, World};

use crate::Error;
use crate::fetch::Fetcher;
use crate::route::DEFAULT_LIMIT;

/// The wait after a failure, which doubles from the first of these to the second.
const RETRY: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(8));

/// Settings for [`Client::new`].
#[derive(Clone)]
#[must_use]
pub struct ClientConfig {
    pub(crate) token: Option<String>,
    pub(crate) limit: usize,
    pub(crate) timeout: Duration,
    pub(crate) max_page_bytes: usize,
    interval: Duration,
    replica: onrep_core::ClientConfig,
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

/// Follows a feed, and holds a copy of the part of the server's world that its token may see.
///
/// Each frame, call [`receive`](Self::receive) and take every [event](Self::next_event). `now` is
/// any clock that does not run backwards. Requests run on a thread of their own.
pub struct Client {
    replica: Replica,
    fetcher: Fetcher,
    interval: Duration,
    is_asking: bool,
    /// An answer that has not been applied.
    answer: Option<Result<Vec<u8>, Error>>,
    /// The last `now`, and the one from which the next request may go.
    now: Duration,
    due: Duration,
    retry: Duration,
}

impl Client {
    /// A client of the feed at `url`, such as `https://example.com/game/feed`. With no path, the
    /// feed is at `/feed`. Nothing is asked until [`receive`](Self::receive).
    pub fn new(protocol: &Protocol, url: &str, config: ClientConfig) -> Result<Self, Error> {
        Ok(Self {
            replica: Replica::new(protocol, config.replica.clone()),
            interval: config.interval,
            fetcher: Fetcher::start(url, config)?,
            is_asking: false,
            answer: None,
            now: Duration::ZERO,
            due: Duration::ZERO,
            retry: RETRY.0,
        })
    }

    /// The replicas and local actors.
    pub fn world(&self) -> &World {
        self.replica.world()
    }

    /// The replicas and local actors, to change.
    pub fn world_mut(&mut self) -> &mut World {
        self.replica.world_mut()
    }

    /// Whose token it has. `None` before the first page, and for the public view.
    pub fn id(&self) -> Option<ClientId> {
        self.replica.id()
    }

    /// Whether it has had [`ClientEvent::Synced`] since its last reset.
    pub fn is_synced(&self) -> bool {
        self.replica.is_synced()
    }

    /// Moves the game time on, takes in a page if one has arrived, and asks for the next when that
    /// is due. It never blocks.
    ///
    /// An error reports one request that failed. The world is as it was, and the client tries again
    /// by itself, more slowly each time.
    pub fn receive(&mut self, now: Duration) -> Result<(), Error> {
        self.now = self.now.max(now);
        self.replica.advance(now);
        self.collect(Duration::ZERO);
        let result = match self.answer.take() {
            None => Ok(()),
            Some(Err(error)) => Err(error),
            Some(Ok(page)) => match self.replica.apply(&page, now) {
                Ok(()) => {
                    let wait = if self.replica.has_more() { Duration::ZERO } else { self.interval };
                    self.due = self.now.saturating_add(wait);
                    Ok(())
                }
                Err(PageError::Busy) => {
                    self.answer = Some(Ok(page));
                    Ok(())
                }
                Err(error) => Err(error.into()),
            },
        };
        if result.is_err() {
            self.back_off();
        } else if self.replica.is_synced() {
            self.retry = RETRY.0;
        }
        if !self.is_asking && self.answer.is_none() && self.now >= self.due {
            self.fetcher.ask(self.replica.cursor());
            self.is_asking = true;
        }
        result
    }

    fn back_off(&mut self) {
        self.due = self.now.saturating_add(self.retry);
        self.retry = RETRY.1.min(2 * self.retry);
    }

    fn collect(&mut self, patience: Duration) {
        if self.is_asking {
            self.answer = self.fetcher.take(patience);
            self.is_asking = self.answer.is_none();
        }
    }

    /// Sleeps until [`receive`](Self::receive) has something to do, but no longer than `longest`.
    /// It is for programs that have no frame rate of their own.
    pub fn wait(&mut self, longest: Duration) {
        if self.is_asking {
            self.collect(longest);
        } else if self.answer.is_none() {
            std::thread::sleep(longest.min(self.due.saturating_sub(self.now)));
        }
    }

    /// Applies what has arrived, up to the next thing that the game should hear of.
    pub fn next_event(&mut self) -> Option<ClientEvent> {
        let event = self.replica.next_event();
        if let Some(ClientEvent::Disconnected(_)) = event {
            self.back_off();
        }
        event
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("replica", &self.replica).finish_non_exhaustive()
    }
}
