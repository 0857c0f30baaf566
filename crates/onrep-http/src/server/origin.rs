//! The origins whose web pages may read a feed.
//!
//! A browser's `Origin` header is compared byte for byte, so each is kept as browsers spell it.

use std::time::Duration;

use axum::http::{HeaderValue, Method, Uri, header};
use tower_http::cors::{AllowOrigin, CorsLayer};

use crate::error::Error;

const ANY: &str = "*";
/// How long a browser may reuse the answer to a preflight request.
const PREFLIGHT_AGE: Duration = Duration::from_secs(600);

/// An origin as a browser sends it: in lower case, with no path, and no port if that is the usual.
pub(super) fn parse(text: &str) -> Result<HeaderValue, Error> {
    if text == ANY {
        return Ok(HeaderValue::from_static(ANY));
    }
    let bad = || Error::BadOrigin(text.into());
    let uri: Uri = text.to_ascii_lowercase().parse().map_err(|_| bad())?;
    let scheme = uri.scheme_str().ok_or_else(bad)?;
    let authority = uri.authority().ok_or_else(bad)?.as_str();
    let has_path = !matches!(uri.path(), "" | "/") || uri.query().is_some();
    // Neither a user name nor a wildcard could ever match.
    if has_path || authority.contains(['@', '*']) {
        return Err(bad());
    }
    let authority = match scheme {
        "http" => authority.trim_end_matches(":80"),
        "https" => authority.trim_end_matches(":443"),
        _ => authority,
    };
    format!("{scheme}://{authority}").parse().map_err(|_| bad())
}

/// Answers preflight requests, and marks each other answer as readable by these origins.
pub(super) fn cors(origins: &[HeaderValue]) -> CorsLayer {
    let allowed = if origins.iter().any(|origin| origin == ANY) {
        AllowOrigin::any()
    } else {
        AllowOrigin::list(origins.iter().cloned())
    };
    CorsLayer::new()
        .allow_origin(allowed)
        .allow_methods([Method::GET])
        .allow_headers([header::AUTHORIZATION])
        .expose_headers([header::RETRY_AFTER])
        .max_age(PREFLIGHT_AGE)
}
