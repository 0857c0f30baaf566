//! The server's types, which a page can name and never has. So a game that can host as well as join
//! compiles for a browser as it is, and hosting fails with a reason.

use std::convert::Infallible;
use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::time::SystemTime;

use onrep_core::link;

use crate::config::Config;
use crate::error::Error;
use crate::fingerprint::{Fingerprint, Fingerprints};

pub(super) fn unsupported(what: &str) -> Error {
    Error::Unsupported(format!("a page cannot {what}"))
}

fn cannot_host<T>() -> Result<T, Error> {
    Err(unsupported("take clients; run a native server, or play alone with `connect_local`"))
}

/// What a server proves itself with. A page cannot make one.
#[derive(Clone, Debug)]
pub struct Identity(Infallible);

impl Identity {
    /// Fails in a browser.
    pub fn self_signed() -> Result<Self, Error> {
        cannot_host()
    }

    /// Fails in a browser.
    pub fn from_pem_files(_chain: impl AsRef<Path>, _key: impl AsRef<Path>) -> Result<Self, Error> {
        cannot_host()
    }

    /// Fails in a browser.
    pub fn load_or_create(_path: impl AsRef<Path>) -> Result<Self, Error> {
        cannot_host()
    }

    /// What a client pins.
    pub fn fingerprint(&self) -> Fingerprint {
        match self.0 {}
    }

    /// When the certificate expires.
    pub fn expires(&self) -> SystemTime {
        match self.0 {}
    }
}

/// The identity of a running listener. A page has none.
#[derive(Clone, Debug)]
pub struct IdentityHandle(Infallible);

impl IdentityHandle {
    /// Shows `identity` to clients that connect from now on.
    pub fn replace(&self, identity: Identity) {
        match identity.0 {}
    }

    /// The identity that new clients are shown.
    pub fn current(&self) -> Identity {
        match self.0 {}
    }

    /// What a client passes to [`Trust::fingerprints`](crate::Trust::fingerprints).
    pub fn fingerprints(&self) -> Fingerprints {
        match self.0 {}
    }
}

/// A port that clients connect to. A page cannot open one.
#[derive(Debug)]
pub struct Listener(Infallible);

impl Listener {
    /// Listens on an address.
    pub fn bind(_: impl ToSocketAddrs + fmt::Display, identity: Identity) -> Result<Self, Error> {
        match identity.0 {}
    }

    /// [`bind`](Self::bind) with other limits than the default.
    pub fn bind_with(
        _: impl ToSocketAddrs + fmt::Display,
        identity: Identity,
        _: Config,
    ) -> Result<Self, Error> {
        match identity.0 {}
    }

    /// A handle to its identity.
    pub fn identity_handle(&self) -> IdentityHandle {
        match self.0 {}
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        match self.0 {}
    }

    /// The address that it takes WebSockets on.
    #[cfg(feature = "web")]
    pub fn websocket_addr(&self) -> Option<SocketAddr> {
        match self.0 {}
    }
}

impl link::Listener for Listener {
    fn accept(&mut self) -> Option<Box<dyn link::Connection>> {
        match self.0 {}
    }
}
