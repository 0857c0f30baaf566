//! Starting a client's connection, on a network thread or in a browser.

use onrep_core::link::{Dialer, Disconnect, DisconnectKind, Redirect};

use super::Connection;
use crate::address;
#[cfg(target_family = "wasm")]
use crate::browser::{Trust, dial};
use crate::config::Config;
use crate::error::Error;
#[cfg(not(target_family = "wasm"))]
use crate::{thread::dial, tls::Trust};

/// Starts connecting to `addr`, a host name or IP address with a port, and returns at once.
///
/// Every address of the host is tried. What is sent meanwhile waits. A failure to resolve, reach
/// or trust the server comes later, through [`closed`](onrep_core::link::Connection::closed), and
/// says what became of each address.
///
/// In a browser it connects by WebTransport, or else by a WebSocket. The server has to take
/// browsers, which needs the feature `web`.
pub fn connect(addr: &str, trust: Trust) -> Result<Connection, Error> {
    connect_with(addr, trust, Config::default())
}

/// [`connect`] with other limits than the default.
pub fn connect_with(addr: &str, trust: Trust, config: Config) -> Result<Connection, Error> {
    if let Some(url) = &config.websocket_url {
        address::check_websocket_url(url)?;
    }
    let dialer = dialer(addr.to_owned(), trust.clone(), config.clone());
    let linger = config.linger;
    let (mailbox, driver) = dial(addr, trust, config)?;
    Ok(Connection::new(mailbox, driver, linger).with_dialer(dialer))
}

/// Connects with the same trust and limits again.
fn dialer(addr: String, trust: Trust, config: Config) -> Dialer {
    Dialer::new(move |to| {
        let started = match to {
            Some(redirect) => follow(redirect, trust.clone(), config.clone()),
            None => connect_with(&addr, trust.clone(), config.clone()),
        };
        started.map_err(|error| Disconnect::new(DisconnectKind::Transport, error.to_string()))
    })
}

/// The fingerprints came from a server that the client has checked, so they are as good as its first trust.
fn follow(redirect: &Redirect, trust: Trust, config: Config) -> Result<Connection, Error> {
    let pinned = redirect.fingerprints.as_deref().map(str::parse).transpose()?;
    let config = Config { websocket_url: redirect.websocket_url.clone(), ..config };
    connect_with(&redirect.addr, pinned.map_or(trust, Trust::fingerprints), config)
}
