//! The text that a client dials.

use std::net::SocketAddr;

use rustls_pki_types::DnsName;

use crate::error::Error;

/// The name that the certificate must have, and the address if no lookup is needed.
pub fn parse(addr: &str) -> Result<(String, Option<SocketAddr>), Error> {
    split(addr).ok_or_else(|| Error::Address(addr.to_owned()))
}

/// A browser would take a URL with no scheme for a path on the page's own site.
pub fn check_websocket_url(url: &str) -> Result<(), Error> {
    match url.split_once("://") {
        Some(("ws" | "wss", rest)) if !rest.is_empty() && !rest.starts_with('/') => Ok(()),
        _ => Err(Error::WebSocketUrl(url.to_owned())),
    }
}

fn split(addr: &str) -> Option<(String, Option<SocketAddr>)> {
    if let Ok(literal) = addr.parse::<SocketAddr>() {
        return (literal.port() != 0).then(|| (literal.ip().to_string(), Some(literal)));
    }
    let (host, port) = addr.rsplit_once(':')?;
    DnsName::try_from(host).ok()?;
    (port.parse::<u16>().ok()? != 0).then(|| (host.to_owned(), None))
}
