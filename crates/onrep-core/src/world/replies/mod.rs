//! Calls that return a value. Each reply resolves exactly once, whatever becomes of its call.
//!
//! | file | job |
//! | --- | --- |
//! | `reply.rs` | What the caller holds, and the promise that resolves it even by being dropped. |
//! | `awaited.rs` | The calling side's table of the replies that it awaits from a peer. |
//! | `timeouts.rs` | Resolves those that have waited too long. |
//! | `responder.rs` | What the handler holds, which answers even by being dropped. |
//! | `questions.rs` | The answering side's account of what it owes on one connection. |
//!
//! `calls/replies.rs` writes and reads the messages, and `server/replies/` holds one back until the
//! state that it follows has gone.

mod awaited;
mod questions;
mod reply;
mod responder;
mod timeouts;

pub(super) use self::awaited::Awaited;
pub(crate) use self::questions::{Answer, Questions};
pub(super) use self::reply::Promise;
pub use self::reply::Reply;
pub(crate) use self::responder::ReplyTo;
pub use self::responder::Responder;
