//! Starting a client's connection, on a network thread or in a browser.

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
    let linger = config.linger;
    let (mailbox, driver) = dial(addr, trust, config)?;
    Ok(Connection::new(mailbox, driver, linger))
}
