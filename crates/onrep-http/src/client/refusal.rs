//! An answer that is not a page, as an error. What the server chose is bounded and escaped.

use std::time::{Duration, SystemTime};

use onrep_core::__internal::Escaped;
use ureq::Body;
use ureq::http::{HeaderMap, HeaderName, Response, header};

use crate::error::Error;

/// The most that is read of a refusal's body.
const MAX_BODY_BYTES: u64 = 16 << 10;
/// The most of a server's own text that goes into an error.
const MAX_REASON_CHARS: usize = 300;
/// One mistaken header must not silence a client for good.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub(super) fn refusal(mut response: Response<Body>) -> Error {
    let status = response.status();
    let reason = match text_of(response.headers(), header::LOCATION) {
        Some(target) if status.is_redirection() => format!(
            "it redirects to {}, and the client follows no redirect; give it that address",
            // The rest is the query that the client added, which its address must not have.
            printable(target.split_once('?').map_or(target, |(address, _)| address))
        ),
        _ => stated_reason(&mut response),
    };
    Error::Refused { status: status.as_u16(), reason, retry_after: retry_after(response.headers()) }
}

/// A feed explains a refusal in JSON. A proxy does not, and then the status has to do.
fn stated_reason(response: &mut Response<Body>) -> String {
    let body = response.body_mut().with_config().limit(MAX_BODY_BYTES).read_to_vec();
    let body: serde_json::Value =
        serde_json::from_slice(&body.unwrap_or_default()).unwrap_or_default();
    let reason = body["error"].as_str().or(response.status().canonical_reason());
    printable(reason.unwrap_or("no reason given"))
}

/// `Retry-After` is a number of seconds, or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let date_in = |name| httpdate::parse_http_date(text_of(headers, name)?).ok();
    let wait = match text_of(headers, header::RETRY_AFTER)?.parse() {
        Ok(seconds) => Duration::from_secs(seconds),
        Err(_) => {
            // The date is by the server's clock, which may not agree with this machine's.
            let now = date_in(header::DATE).unwrap_or_else(SystemTime::now);
            date_in(header::RETRY_AFTER)?.duration_since(now).ok()?
        }
    };
    Some(wait.min(LONGEST_WAIT))
}

fn text_of(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    str::from_utf8(headers.get(name)?.as_bytes()).ok()
}

/// The server chose this text, and it may reach a terminal.
pub(super) fn printable(text: &str) -> String {
    Escaped::truncated(text, MAX_REASON_CHARS).to_string()
}
