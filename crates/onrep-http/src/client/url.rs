//! The address of a feed. A mistake in it is an error before any request is made.

use std::net::IpAddr;

use ureq::http::Uri;

use crate::error::Error;
use crate::query::PATH;

pub(super) struct FeedUrl {
    pub(super) text: String,
    /// Whether a request is encrypted, or else never leaves this machine.
    pub(super) is_private: bool,
}

impl FeedUrl {
    /// Takes the address of the feed, or that of its server.
    pub(super) fn parse(url: &str) -> Result<Self, Error> {
        if !url.contains("://") {
            return Self::parse(&format!("http://{url}"));
        }
        let uri: Uri = url.parse().map_err(|_| Error::BadUrl("it does not parse"))?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (uri.scheme_str(), uri.authority())
        else {
            return Err(Error::BadUrl("it has to start with http:// or https://"));
        };
        if authority.host().is_empty() {
            return Err(Error::BadUrl("it has no host"));
        }
        // An authority is `user@host:port`, of which only the host is required.
        let Some(after_host) = authority.as_str().strip_prefix(authority.host()) else {
            return Err(Error::BadUrl("it has a user name, where `ClientConfig::token` is needed"));
        };
        if !after_host.is_empty() && authority.port_u16().is_none() {
            return Err(Error::BadUrl("its port is not a number up to 65535"));
        }
        if uri.query().is_some() {
            return Err(Error::BadUrl("it has a query, which the client adds itself"));
        }
        let path = match uri.path().trim_end_matches('/') {
            "" => PATH,
            path => path,
        };
        let is_private = scheme == "https" || is_loopback(authority.host());
        Ok(Self { text: format!("{scheme}://{authority}{path}"), is_private })
    }
}

fn is_loopback(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback(),
        Err(_) => host.eq_ignore_ascii_case("localhost"),
    }
}
