//! A client's settings.

use std::fmt;
use std::time::Duration;

use onrep_core::feed::MAX_LIMIT;

use crate::query::DEFAULT_LIMIT;

/// A timeout is added to the present instant, which must not overflow.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(86_400);

/// Settings for [`Client::new`](crate::Client::new).
#[derive(Clone)]
#[must_use]
pub struct ClientConfig {
    pub(super) token: Option<String>,
    pub(super) limit: usize,
    pub(super) timeout: Duration,
    pub(super) connect_timeout: Duration,
    pub(super) max_page_bytes: usize,
    pub(super) interval: Duration,
    pub(super) replica: onrep_core::ClientConfig,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            token: None,
            limit: DEFAULT_LIMIT,
            timeout: Duration::from_secs(30),
            connect_timeout: Duration::from_secs(5),
            max_page_bytes: 128 << 20,
            interval: Duration::from_secs(1),
            replica: onrep_core::ClientConfig::default(),
        }
    }
}

impl ClientConfig {
    /// The bearer token. Without one, the client asks for the public view.
    ///
    /// Only `https` hides it on the way, so a plain address on another machine logs a warning.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// The most changes in a page. 1,000 by default, and at most 10,000. The client asks for
    /// fewer while pages are too slow for the timeout, or too large.
    pub fn limit(self, changes: usize) -> Self {
        Self { limit: changes.clamp(1, MAX_LIMIT), ..self }
    }

    /// How long to wait before asking again, when the server had no more. 1 second by default.
    pub fn interval(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// How long one request may take in all. 30 seconds by default, and at most a day.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(LONGEST_TIMEOUT), ..self }
    }

    /// How long connecting may take, over all of the host's addresses. 5 seconds by default, of
    /// which a dead first address of two uses two thirds.
    pub fn connect_timeout(self, timeout: Duration) -> Self {
        Self { connect_timeout: timeout.min(LONGEST_TIMEOUT), ..self }
    }

    /// The longest answer that is read, once decompressed. 128 MiB by default, since a page has to
    /// hold the largest actor as text.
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
