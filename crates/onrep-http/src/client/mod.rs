//! Polling a feed. One request is out at a time, and a failed one is simply asked again.

mod config;
mod fetch;
mod page_size;
mod refusal;
mod url;

use std::time::Duration;
use std::{fmt, mem};

use onrep_core::feed::{PageError, Replica};
use onrep_core::{ClientEvent, ClientId, Protocol, World};

pub use self::config::ClientConfig;
use self::fetch::{Fetched, Fetcher};
use crate::error::Error;

/// The wait after a failure starts at this, and doubles with each further failure.
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(8);

/// Where the one request stands.
enum State {
    Idle,
    Asking,
    /// The answer has yet to be applied.
    Answered(Fetched),
}

/// Follows a feed, and holds a copy of the part of the server's world that its token may see.
///
/// Each frame, call [`receive`](Self::receive) and take every [event](Self::next_event). `now` is
/// any clock that does not run backwards. Requests run on a thread of their own.
pub struct Client {
    replica: Replica,
    fetcher: Fetcher,
    interval: Duration,
    state: State,
    /// The latest `now` that the game has given.
    now: Duration,
    /// When the next request may go.
    due: Duration,
    /// How long to wait after the next failure.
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
            state: State::Idle,
            now: Duration::ZERO,
            due: Duration::ZERO,
            retry: FIRST_RETRY,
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
    /// by itself, more slowly each time, and no sooner than the server's `Retry-After`.
    pub fn receive(&mut self, now: Duration) -> Result<(), Error> {
        self.now = self.now.max(now);
        self.replica.advance(now);
        self.collect(Duration::ZERO);
        let result = self.apply_answer(now);
        if let Err(error) = &result {
            self.back_off();
            if let Error::Refused { retry_after: Some(wait), .. } = error {
                self.due = self.due.max(self.now.saturating_add(*wait));
            }
        } else if self.replica.is_synced() {
            // Not after each good page, or a sync that always fails late would never slow down.
            self.retry = FIRST_RETRY;
        }
        if matches!(self.state, State::Idle) && self.now >= self.due {
            self.fetcher.ask(self.replica.cursor());
            self.state = State::Asking;
        }
        result
    }

    /// Takes the answer to the request that is out, if it comes within `patience`.
    fn collect(&mut self, patience: Duration) {
        if matches!(self.state, State::Asking)
            && let Some(answer) = self.fetcher.take(patience)
        {
            self.state = State::Answered(answer);
        }
    }

    fn apply_answer(&mut self, now: Duration) -> Result<(), Error> {
        let page = match mem::replace(&mut self.state, State::Idle) {
            State::Answered(answer) => answer?,
            unanswered => {
                self.state = unanswered;
                return Ok(());
            }
        };
        match self.replica.apply(&page, now) {
            Ok(()) if self.replica.has_more() => self.due = self.now,
            Ok(()) => self.due = self.now.saturating_add(self.interval),
            // The game has not taken all the events of the last page, so this one waits.
            Err(PageError::Busy) => self.state = State::Answered(Ok(page)),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    fn back_off(&mut self) {
        self.due = self.now.saturating_add(self.retry);
        self.retry = LONGEST_RETRY.min(2 * self.retry);
    }

    /// Sleeps until [`receive`](Self::receive) has something to do, but no longer than `longest`.
    /// It is for programs that have no frame rate of their own.
    pub fn wait(&mut self, longest: Duration) {
        match self.state {
            State::Idle => std::thread::sleep(longest.min(self.due.saturating_sub(self.now))),
            State::Asking => self.collect(longest),
            State::Answered(_) => {}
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
