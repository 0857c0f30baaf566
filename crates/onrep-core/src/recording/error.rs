//! Why a replay could not be written or played.

use std::io;
use std::sync::Arc;

/// Why a replay could not be written, read or played.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// The system refused a read or a write.
    #[error("cannot {action}: {cause}")]
    #[non_exhaustive]
    Io {
        /// As `open the replay match.onrep`.
        action: String,
        /// What the system said.
        cause: Arc<io::Error>,
    },
    /// The bytes do not start as a replay does.
    #[error(
        "this is not a replay, or it ends before its first tick; give a file that `record` wrote"
    )]
    NotAReplay,
    /// A later release of onrep wrote it, in this format.
    #[error("the replay has the format {0}, which this build cannot read; use a newer onrep")]
    NewerFormat(u32),
    /// A checksum is wrong, or the bytes make no sense.
    #[error("the replay is damaged at byte {offset}: {what}; use another copy, moved as binary")]
    #[non_exhaustive]
    Damaged {
        /// Where the chunk starts.
        offset: u64,
        /// What is wrong.
        what: String,
    },
    /// It is past the limit that this names.
    #[error("the replay is past the limit of {0}")]
    OverLimit(&'static str),
    /// It is of another game, or of a version whose values this build cannot take.
    #[error("this build cannot play the replay:\n{0}")]
    Incompatible(String),
    /// The writer fell so far behind that the recording was ended. What it has written plays.
    #[error(
        "the recording ended, since 256 MiB were waiting to be written; use a faster disk, or record less"
    )]
    TooSlow,
    /// [`Recording::clip`](super::Recording::clip) was asked of a file or a writer.
    #[error("only a `Sink::ring` gives clips; finish the recording, and open its file")]
    NotARing,
}

impl ReplayError {
    pub(super) fn io(action: impl Into<String>, cause: io::Error) -> Self {
        Self::Io { action: action.into(), cause: Arc::new(cause) }
    }
}

/// Why the bytes of a chunk were refused.
#[derive(Clone, Copy, Debug)]
pub(super) enum Flaw {
    Invalid(&'static str),
    Limit(&'static str),
}

pub(super) type Parsed<T> = Result<T, Flaw>;

impl Flaw {
    /// `offset` is that of the chunk.
    pub(super) fn at(self, offset: u64) -> ReplayError {
        match self {
            Self::Invalid(what) => ReplayError::Damaged { offset, what: what.into() },
            Self::Limit(limit) => ReplayError::OverLimit(limit),
        }
    }
}
