//! What an address and a trust come to in a browser, which does the checking itself.

use std::path::Path;

use super::absent::unsupported;
use super::bindings::{get, global};
use crate::address;
use crate::config::Config;
use crate::error::Error;
use crate::fingerprint::{Fingerprint, Fingerprints};
use crate::web::{Origin, Pins, Target};

/// How a client decides that it has reached the right server.
#[derive(Clone, Debug)]
pub struct Trust(Pins);

impl Trust {
    /// Trusts one exact certificate. A browser needs it to last at most two weeks, so an identity's
    /// own fingerprint will not do: use [`fingerprints`](Self::fingerprints).
    pub fn fingerprint(fingerprint: Fingerprint) -> Self {
        Self::fingerprints(fingerprint.into())
    }

    /// Trusts any of a server's [`fingerprints`](crate::IdentityHandle::fingerprints).
    pub fn fingerprints(fingerprints: Fingerprints) -> Self {
        Self(Pins::Given(fingerprints))
    }

    /// Fails, since a page has no files and cannot add an authority.
    pub fn pem_file(_path: impl AsRef<Path>) -> Result<Self, Error> {
        Err(unsupported("add an authority; use `Trust::fingerprints` or `Trust::system_roots`"))
    }

    /// Trusts a current certificate for the host name from an authority that the browser trusts.
    pub fn system_roots() -> Result<Self, Error> {
        Ok(Self(Pins::Public))
    }

    /// Pins whatever the server names on its WebSocket, so anyone on the path can read and change
    /// the traffic, login token included. For development only. Each connection logs a warning.
    pub fn dangerously_unverified() -> Self {
        Self(Pins::Asked)
    }
}

/// The target, and the URL of its WebSocket.
pub fn resolve(addr: &str, Trust(pins): Trust, config: &Config) -> Result<(Target, String), Error> {
    let (host, _) = address::parse(addr)?;
    if matches!(pins, Pins::Asked) {
        tracing::warn!(addr, "connecting without verifying the server; anyone can pose as it");
    }
    let location = global("location");
    let part = |name| get(&location, name).as_string().unwrap_or_default();
    let page = Origin { is_plain: part("protocol") == "http:", host: part("hostname") };
    let url = config.websocket_url.clone().map_or_else(|| pins.socket_url(addr, &host, &page), Ok);
    let target = Target { addr: addr.to_owned(), pins, no_socket: url.clone().err() };
    Ok((target, url.unwrap_or_default()))
}
