//! Why a call did not run, or was not answered. Either side may be the cause.

use std::fmt;

/// Why a call did not run. Only [`Kicked`](Self::Kicked) ends the connection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RejectReason {
    /// The actor was despawned first.
    Gone,
    /// The client does not own the actor, or no longer does.
    NotOwner,
    /// The owner is not connected, or the actor is hidden from it.
    Unreachable,
    /// An argument is NaN or infinite, and the call is not marked `non_finite`.
    NonFinite,
    /// The validator dropped it.
    Dropped(String),
    /// The validator ended the connection.
    Kicked(String),
    /// The session ended before the server confirmed an input. It may or may not have run.
    Unconfirmed,
    /// An input came after [`Predict::missing_input`](crate::Predict::missing_input) had stood in for it,
    /// or a [`Driven`](crate::Driven) actor had more inputs waiting than its link needs.
    Late,
    /// The call has a reply, and the receiver already owed the caller as many as
    /// [`Limits::replies`](crate::Limits::replies) allows.
    Busy,
    /// The receiver is of another [version](crate::ProtocolBuilder::accept), which lacks the call or could not
    /// hold its arguments.
    Unsupported,
}

/// A validator's text has its control characters escaped, since it may quote a peer.
impl fmt::Display for RejectReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            RejectReason::Gone => f.write_str("the actor is gone"),
            RejectReason::NotOwner => f.write_str("the client does not own the actor"),
            RejectReason::Unreachable => f.write_str("the owner does not have the actor"),
            RejectReason::Unconfirmed => {
                f.write_str("the session ended before the server confirmed it, so it may have run")
            }
            RejectReason::Late => f.write_str("the server had already stepped without it"),
            RejectReason::Busy => f.write_str("too many earlier calls are still to be answered"),
            RejectReason::Unsupported => {
                f.write_str("the other side's version of the game does not take it")
            }
            RejectReason::NonFinite => f.write_str("an argument is NaN or infinite"),
            RejectReason::Dropped(why) | RejectReason::Kicked(why) => {
                write!(f, "{}", crate::text::Escaped(why))
            }
        }
    }
}

/// Why a [`Reply`](crate::Reply) has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReplyError {
    /// The call did not run. A validator's reason is in [`RejectReason::Dropped`].
    #[error("the call was rejected: {0}")]
    Rejected(RejectReason),
    /// The connection or the world ended before the call left it, so it did not run.
    #[error("the call was never sent, so it did not run")]
    NotSent,
    /// The connection ended before an answer came, even if the session then resumed.
    #[error("the connection ended before an answer came, so the call may have run")]
    ConnectionLost,
    /// The connection ended with a kick, for this reason. A kick overtakes all else, so this may be the
    /// validator's reason for this call, or the call may have run.
    #[error("the connection ended with a kick, and the call may have run: {}", crate::text::Escaped(.0))]
    Kicked(String),
    /// Its [timeout](crate::Reply::timeout) passed. The call may have run, or may yet.
    #[error("no answer came in time; the call may have run, or may yet")]
    TimedOut,
    /// The call reached the game, which dropped its [`Responder`](crate::Responder) or panicked.
    #[error("the call was received, and its responder was dropped with no answer")]
    Unanswered,
    /// The call ran, but its answer broke a rule that arguments have too. The answering side logs which.
    #[error(
        "the call ran, but its answer is past a limit, is NaN or infinite, or cannot be encoded"
    )]
    Unsendable,
}

impl ReplyError {
    /// False only if the call has not run and never will, so that it is safe to make again.
    pub fn may_have_run(&self) -> bool {
        !matches!(self, Self::Rejected(_) | Self::NotSent)
    }
}
