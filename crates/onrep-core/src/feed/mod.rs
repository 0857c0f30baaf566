//! The pull feed, for clients that hold no connection.
//!
//! The server answers "what changed since this cursor?" with a page of JSON, from
//! [`Server::feed_page`](crate::Server::feed_page), and a [`Replica`] turns pages into an ordinary
//! world. Anything can carry them; the `http` feature of onrep has a server and a client.

mod replica;
pub(crate) mod source;

pub use replica::Replica;

use crate::wire::messages::DespawnReason;

/// The most changes that one page may be asked for.
pub const MAX_LIMIT: usize = 10_000;

/// The version of the page format.
pub(crate) const FORMAT: u64 = 1;

/// The value of `integers` in a page that quotes those past 2^53.
pub(crate) const STRINGS: &str = "strings";

/// A cursor that asks for a schema starts with that schema's fingerprint, and this.
pub(crate) const SCHEMA_END: char = '.';

/// How a page says why an actor is removed.
pub(crate) const REASONS: [(DespawnReason, &str); 3] = [
    (DespawnReason::Destroyed, "destroyed"),
    (DespawnReason::Irrelevant, "irrelevant"),
    (DespawnReason::TornOff, "torn_off"),
];

/// Settings for [`Server::enable_feed`](crate::Server::enable_feed).
#[derive(Clone, Debug)]
#[must_use]
pub struct FeedConfig {
    pub(crate) max_notes: usize,
    pub(crate) page_bytes: usize,
}

impl Default for FeedConfig {
    fn default() -> Self {
        Self { max_notes: 1 << 18, page_bytes: 1 << 20 }
    }
}

impl FeedConfig {
    /// How many notes to keep, for all readers together. A note records a removal, or a change in
    /// who sees an actor. A reader that needs one that was dropped gets a reset. 262,144 by default.
    pub fn max_notes(self, notes: usize) -> Self {
        Self { max_notes: notes, ..self }
    }

    /// A page ends before its changes pass this size, but always has room for one. 1 MiB by default.
    pub fn page_bytes(self, bytes: usize) -> Self {
        Self { page_bytes: bytes, ..self }
    }
}

/// Why the server gave no page.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// The game has not enabled the feed.
    #[error("the feed is off; the game has to call `Server::enable_feed`")]
    Disabled,
    /// The text is no server's cursor. One that is merely out of date gets a reset instead.
    #[error(
        "bad cursor: {0}; give the `cursor` of the last page unchanged, or none to start a full sync"
    )]
    BadCursor(&'static str),
    /// The limit is out of range.
    #[error("bad limit: give a whole number from 1 to {MAX_LIMIT}")]
    BadLimit,
}

/// Why a [`Replica`] refused a page. Its world and cursor are as they were.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PageError {
    /// The page answers another cursor: it is a repeat, or one before it was lost.
    #[error("the page does not follow this replica's cursor; ask again with `Replica::cursor`")]
    OutOfOrder,
    /// The last page has not been applied yet.
    #[error("the last page is still being applied; call `next_event` until it gives `None`")]
    Busy,
    /// The server was built with other actors, or writes another format.
    #[error("the server has another {0}; run the same build of the game on both sides")]
    Mismatch(&'static str),
    /// The page is past a limit, which this names.
    #[error("the page is past the limit `{0}`; raise the limit, or ask for fewer changes")]
    OverLimit(&'static str),
    /// The text is not a page. This says where and why.
    #[error("not a page of the feed: {0}; check what the address leads to")]
    Malformed(String),
}
