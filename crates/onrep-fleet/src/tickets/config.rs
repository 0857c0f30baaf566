//! The settings of a verifier.

use std::time::Duration;

/// The settings of [`Tickets`](crate::Tickets).
#[derive(Clone, Debug)]
#[must_use]
pub struct TicketsConfig {
    pub(super) max_lifetime: Duration,
    pub(super) leeway: Duration,
    pub(super) accepts_earlier: bool,
}

impl Default for TicketsConfig {
    fn default() -> Self {
        Self {
            max_lifetime: Duration::from_secs(300),
            leeway: Duration::from_secs(5),
            accepts_earlier: false,
        }
    }
}

impl TicketsConfig {
    /// Refuses a ticket that has longer than this to run. A used ticket is remembered until it
    /// expires, so this bounds that memory. The default is 5 minutes.
    pub fn max_lifetime(mut self, lifetime: Duration) -> Self {
        self.max_lifetime = lifetime;
        self
    }

    /// How far the issuer's clock may differ from the server's. The default is 5 s.
    pub fn leeway(mut self, leeway: Duration) -> Self {
        self.leeway = leeway;
        self
    }

    /// Whether to accept tickets that were issued before the verifier was made, or that have no `iat`.
    ///
    /// By default they are refused, since a restart forgets which tickets were used. Turn it on if a
    /// server's name never outlives its process, as a GameServer's does not once it is Ready.
    pub fn accept_earlier(mut self, accept: bool) -> Self {
        self.accepts_earlier = accept;
        self
    }
}
