//! The settings of the reporting, and where the sidecar is.

use std::env;
use std::time::Duration;

use onrep_quic::IdentityHandle;

use crate::error::Error;

/// Agones sets it in each container of a game server's pod.
const PORT_VARIABLE: &str = "AGONES_SDK_HTTP_PORT";

/// The settings of [`Agones`](crate::Agones).
#[derive(Clone, Debug)]
#[must_use]
pub struct AgonesConfig {
    port: Option<u16>,
    pub(super) identity: Option<IdentityHandle>,
    pub(super) player_counter: Option<String>,
    pub(super) health_period: Duration,
    pub(super) shutdown_timeout: Duration,
}

impl Default for AgonesConfig {
    fn default() -> Self {
        Self {
            port: None,
            identity: None,
            player_counter: None,
            health_period: Duration::from_secs(2),
            shutdown_timeout: Duration::from_secs(5),
        }
    }
}

impl AgonesConfig {
    /// Publishes a listener's [fingerprints](IdentityHandle::fingerprints) as the annotation
    /// `agones.dev/sdk-onrep-fingerprints`, and again whenever they change. The server does not
    /// become Ready until the annotation is there.
    pub fn identity(mut self, identity: IdentityHandle) -> Self {
        self.identity = Some(identity);
        self
    }

    /// Keeps the counter of this name at the number of clients, or at its capacity if there are
    /// more. The Fleet has to declare it under `counters`. By default no count is reported.
    pub fn player_counter(mut self, name: &str) -> Self {
        self.player_counter = Some(name.to_owned());
        self
    }

    /// How often health is reported. Keep it under the Fleet's `health.periodSeconds`, which is 5
    /// unless set. The default is 2 s.
    pub fn health_period(mut self, period: Duration) -> Self {
        self.health_period = period;
        self
    }

    /// How long [`shutdown`](crate::Agones::shutdown) waits for the sidecar. The default is 5 s.
    pub fn shutdown_timeout(mut self, timeout: Duration) -> Self {
        self.shutdown_timeout = timeout;
        self
    }

    /// Reports to this port of 127.0.0.1, whatever the environment says, as a test may want.
    pub fn port(mut self, port: u16) -> Self {
        self.port = Some(port);
        self
    }

    /// The sidecar's port, or `None` outside a cluster. Mistakes are refused there too, so that they
    /// show before a deployment.
    pub(super) fn checked_port(&self) -> Result<Option<u16>, Error> {
        // The name goes into a URL as it is.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if let Some(name) = &self.player_counter
            && !(name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(is_plain))
        {
            return Err(Error::Config(format!(
                "`AgonesConfig::player_counter` is {name:?}; give a name such as \"players\", of \
                 letters, digits, `-`, `_` and `.`"
            )));
        }
        if self.port.is_some() {
            return Ok(self.port);
        }
        let text = env::var_os(PORT_VARIABLE).unwrap_or_default();
        let text = text.to_string_lossy();
        match text.trim().parse() {
            Ok(port @ 1..) => Ok(Some(port)),
            _ if text.trim().is_empty() => Ok(None),
            _ => Err(Error::Config(format!(
                "{PORT_VARIABLE} is {text:?}, which is not a port; set it to the sidecar's, such \
                 as 9358, or unset it outside a cluster"
            ))),
        }
    }
}
