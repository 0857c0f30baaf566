//! The address of a feed. A mistake in it is an error before any request is made.

use ureq::http::Uri;

use crate::error::Error;
use crate::query::PATH;

/// The address of the feed, from that or from the address of its server.
pub(super) fn feed_url(url: &str) -> Result<String, Error> {
    if !url.contains("://") {
        return feed_url(&format!("http://{url}"));
    }
    let uri: Uri = url.parse().map_err(|_| Error::BadUrl("it does not parse"))?;
    let (Some(scheme @ ("http" | "https")), Some(authority)) = (uri.scheme_str(), uri.authority())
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
    Ok(format!("{scheme}://{authority}{path}"))
}
