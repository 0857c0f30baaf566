//! A server's settings. Each is kept within a range in which the server works.

use std::time::Duration;

use super::rate::RateLimit;
use crate::send::Sender;
use crate::world::clamp_setting;

/// Durations are capped here, so that adding one to a time cannot overflow.
const LONGEST: Duration = Duration::from_secs(1 << 30);

/// Settings for [`Server::new`](crate::Server::new).
#[derive(Clone, Debug)]
#[must_use]
pub struct ServerConfig {
    pub(super) bandwidth: Option<u32>,
    pub(super) margin: f32,
    pub(super) threads: usize,
    pub(super) resume_grace: Duration,
    pub(super) hello_timeout: Duration,
    pub(super) login_timeout: Duration,
    pub(super) max_clients: usize,
    pub(super) max_pending_logins: usize,
    pub(super) max_pending_logins_per_address: usize,
    max_calls_per_second: u32,
    max_decoded_bytes_per_second: usize,
    pub(super) max_queued_bytes: usize,
    pub(super) first_tick: u64,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            bandwidth: None,
            margin: 0.1,
            threads: 1,
            resume_grace: Duration::ZERO,
            hello_timeout: Duration::from_secs(10),
            login_timeout: Duration::from_secs(60),
            max_clients: 8192,
            max_pending_logins: 2048,
            max_pending_logins_per_address: usize::MAX,
            max_calls_per_second: 2000,
            max_decoded_bytes_per_second: 64 << 20,
            max_queued_bytes: 64 << 20,
            first_tick: 0,
        }
    }
}

impl ServerConfig {
    /// The bytes a second that each remote client may be sent. By default only congestion limits it.
    pub fn bandwidth(self, bytes_per_second: u32) -> Self {
        Self { bandwidth: Some(bytes_per_second.max(1)), ..self }
    }

    /// How far past its cull distance an actor stays relevant, as a fraction of that distance, so
    /// that one on the edge does not flicker. 0.1 by default.
    pub fn cull_margin(self, fraction: f32) -> Self {
        Self { margin: clamp_setting(fraction, 0.0, 100.0), ..self }
    }

    /// Spreads the work for each client over this many threads. The bytes sent are the same.
    #[cfg(feature = "threads")]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.clamp(1, 256), ..self }
    }

    /// How long a client whose link fails keeps its session, for
    /// [`Client::reconnect`](crate::Client::reconnect). Zero by default.
    pub fn resume_grace(self, grace: Duration) -> Self {
        Self { resume_grace: grace.min(LONGEST), ..self }
    }

    /// How long a new connection may stay silent. 10 seconds by default.
    pub fn hello_timeout(self, timeout: Duration) -> Self {
        Self { hello_timeout: timeout.min(LONGEST), ..self }
    }

    /// How long the game may take to answer a [`Login`](crate::Login). 60 seconds by default.
    pub fn login_timeout(self, timeout: Duration) -> Self {
        Self { login_timeout: timeout.min(LONGEST), ..self }
    }

    /// The most sessions. 8,192 by default, and at most 65,535.
    pub fn max_clients(self, clients: usize) -> Self {
        Self { max_clients: clients.min(Sender::MAX_SESSIONS), ..self }
    }

    /// The most connections that have not finished logging in. 2,048 by default.
    pub fn max_pending_logins(self, logins: usize) -> Self {
        Self { max_pending_logins: logins, ..self }
    }

    /// The most of those that may come from one IP address, so that one host cannot keep all others
    /// out. An IPv6 network of 64 bits counts as one address.
    ///
    /// By default there is no limit, since the players behind a proxy share an address. So may a
    /// household's or a mobile carrier's, so allow several. Sessions do not count.
    pub fn max_pending_logins_per_address(self, logins: usize) -> Self {
        Self { max_pending_logins_per_address: logins, ..self }
    }

    /// The most calls and stream openings that a client may average, with ten seconds' worth
    /// allowed at once. 2,000 by default.
    pub fn max_calls_per_second(self, calls: u32) -> Self {
        Self { max_calls_per_second: calls, ..self }
    }

    /// The most that a client's calls and inputs may average once decoded, with ten seconds' worth
    /// allowed at once. Sizes count as in [`Limits`](crate::Limits), plus 32 for each element
    /// other than a byte or an exact float. 64 MiB by default.
    ///
    /// A burst is spread over ticks: once a client's calls come to 8 MiB in one, or to this rate's
    /// worth of the tick if that is more, the rest wait for the next.
    pub fn max_decoded_bytes_per_second(self, bytes: usize) -> Self {
        Self { max_decoded_bytes_per_second: bytes, ..self }
    }

    pub(super) fn call_limit(&self) -> RateLimit {
        RateLimit {
            per_second: self.max_calls_per_second.into(),
            name: "ServerConfig::max_calls_per_second",
        }
    }

    pub(super) fn work_limit(&self) -> RateLimit {
        RateLimit {
            per_second: self.max_decoded_bytes_per_second as f64,
            name: "ServerConfig::max_decoded_bytes_per_second",
        }
    }

    /// The most reliable data that may wait for one client. 64 MiB by default.
    pub fn max_queued_bytes(self, bytes: usize) -> Self {
        Self { max_queued_bytes: bytes, ..self }
    }

    /// Starts tick and sequence numbers here, for tests of their wraparound.
    #[doc(hidden)]
    pub fn first_tick(self, tick: u64) -> Self {
        Self { first_tick: tick.min(1 << 60), ..self }
    }
}
