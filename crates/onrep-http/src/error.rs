//! What can go wrong on either side. No message holds a token.

use std::io;
use std::time::Duration;

use onrep_core::feed::PageError;

/// Why a feed could not be served, or a page could not be had.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address could not be listened on.
    #[error("cannot listen for HTTP: {0}; check the address, and that its port is free")]
    Bind(#[source] io::Error),
    /// The system would not start a thread.
    #[error("cannot start the feed's thread: {0}")]
    Thread(#[source] io::Error),
    /// The text is not the address of a feed.
    #[error("bad feed URL: {0}; write it like http://localhost:8080/feed")]
    BadUrl(&'static str),
    /// The text is not an origin of web pages.
    #[error("bad origin {0:?}; write it like https://example.com, with no path, or `*` for any")]
    BadOrigin(String),
    /// The token cannot go in a header.
    #[error("a bearer token holds only visible ASCII characters; encode it, as base64 or hex")]
    BadToken,
    /// The server could not be reached, or its answer broke off.
    #[error("no answer from the feed: {0}; check the address, and that the server is running")]
    Unreachable(String),
    /// The server refused the request.
    #[error("the feed answered {status}: {reason}")]
    #[non_exhaustive]
    Refused {
        /// The HTTP status.
        status: u16,
        /// What the server said.
        reason: String,
        /// How long it asked the client to wait, which the client does.
        retry_after: Option<Duration>,
    },
    /// The answer is not a page that can be applied.
    #[error(transparent)]
    Page(#[from] PageError),
}
