//! A client's settings.

use std::fmt;
use std::time::Duration;

/// Settings for [`Client::new`](crate::Client::new).
#[derive(Clone)]
#[must_use]
pub struct ClientConfig {
    pub(crate) token: String,
    pub(crate) login_timeout: Duration,
    pub(crate) max_extrapolation: Duration,
    pub(crate) correction_time: Duration,
    pub(crate) report_corrections: bool,
    pub(crate) max_world_bytes: usize,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            token: String::new(),
            login_timeout: Duration::from_secs(20),
            max_extrapolation: Duration::from_millis(200),
            correction_time: Duration::from_millis(150),
            report_corrections: false,
            max_world_bytes: 1 << 31,
        }
    }
}

impl ClientConfig {
    /// What the server's game reads in [`Login::token`](crate::Login::token): a name, a password or
    /// a ticket, of up to 60 kB.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: token.into(), ..self }
    }

    /// How long to wait for the server to read the login, as one whose loop has hung never does. The
    /// connection then ends with `TimedOut`. 20 seconds by default.
    ///
    /// A game that has read a login may keep it waiting for as long as
    /// [`ServerConfig::login_timeout`](crate::ServerConfig::login_timeout) allows.
    pub fn login_timeout(self, timeout: Duration) -> Self {
        Self { login_timeout: timeout, ..self }
    }

    /// How long an interpolated actor keeps moving once its updates stop coming. 200 ms by default.
    pub fn max_extrapolation(self, time: Duration) -> Self {
        Self { max_extrapolation: time, ..self }
    }

    /// How long a predicted actor's interpolated fields take to absorb a correction. 150 ms by default.
    pub fn correction_time(self, time: Duration) -> Self {
        Self { correction_time: time, ..self }
    }

    /// Whether each correction raises a [`ClientEvent::Corrected`](crate::ClientEvent::Corrected).
    /// Off by default.
    pub fn report_corrections(self, on: bool) -> Self {
        Self { report_corrections: on, ..self }
    }

    /// The most received state to hold. A server that sends more is dropped. 2 GiB by default.
    pub fn max_world_bytes(self, bytes: usize) -> Self {
        Self { max_world_bytes: bytes, ..self }
    }
}

/// Leaves out the token, which is a secret.
impl fmt::Debug for ClientConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientConfig")
            .field("login_timeout", &self.login_timeout)
            .field("max_extrapolation", &self.max_extrapolation)
            .field("correction_time", &self.correction_time)
            .field("report_corrections", &self.report_corrections)
            .field("max_world_bytes", &self.max_world_bytes)
            .finish_non_exhaustive()
    }
}
