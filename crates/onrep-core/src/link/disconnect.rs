//! Why a connection ended. Both sides can read the reason.

use std::fmt;

use super::Channel;
use crate::text::Escaped;

/// The kind of a [`Disconnect`], for code to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DisconnectKind {
    /// The client chose to leave.
    Quit,
    /// The server stopped.
    Shutdown,
    /// The game or a validator removed the client.
    Kicked,
    /// The game refused the login.
    Refused,
    /// The two sides were built with different actors or calls.
    Mismatch,
    /// The peer went past a limit, which the text names.
    LimitExceeded,
    /// The peer sent bytes that do not decode.
    Malformed,
    /// The same client logged in on another connection.
    Replaced,
    /// The server loaded a save. Connect again.
    Reloaded,
    /// The peer went silent.
    TimedOut,
    /// The link failed or could not be made.
    Transport,
    /// The server's certificate is not trusted.
    Untrusted,
    /// The client was sent to another server. A client's game sees this only if it cannot follow.
    Redirected,
}

impl DisconnectKind {
    /// In the order of declaration. A kind's code on the wire is its position.
    const ALL: [Self; 13] = [
        Self::Quit,
        Self::Shutdown,
        Self::Kicked,
        Self::Refused,
        Self::Mismatch,
        Self::LimitExceeded,
        Self::Malformed,
        Self::Replaced,
        Self::Reloaded,
        Self::TimedOut,
        Self::Transport,
        Self::Untrusted,
        Self::Redirected,
    ];

    fn label(self) -> &'static str {
        match self {
            Self::Quit => "quit",
            Self::Shutdown => "server shut down",
            Self::Kicked => "kicked",
            Self::Refused => "login refused",
            Self::Mismatch => "protocol mismatch",
            Self::LimitExceeded => "limit exceeded",
            Self::Malformed => "malformed message",
            Self::Replaced => "replaced",
            Self::Reloaded => "world reloaded",
            Self::TimedOut => "timed out",
            Self::Transport => "link failed",
            Self::Untrusted => "server not trusted",
            Self::Redirected => "redirected",
        }
    }
}

/// A reason has to fit in one packet.
const MAX_TEXT: usize = 900;

/// Why a connection ended. `Display` escapes control characters, since a peer wrote the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disconnect {
    kind: DisconnectKind,
    text: String,
}

impl Disconnect {
    /// A reason whose text is cut to 900 bytes.
    pub fn new(kind: DisconnectKind, text: impl Into<String>) -> Self {
        let mut text = text.into();
        text.truncate(text.floor_char_boundary(MAX_TEXT));
        Self { kind, text }
    }

    /// The reason to close with, if a reliable message of `bytes` is past the receiver's limit.
    pub(super) fn if_oversized(channel: Channel, bytes: usize, limit: usize) -> Option<Self> {
        if bytes <= limit || channel == Channel::Datagram {
            return None;
        }
        let text = format!("a message of {bytes} bytes is over the message size limit of {limit}");
        Some(Self::new(DisconnectKind::LimitExceeded, text))
    }

    /// What a peer learns when an end is dropped while open.
    pub(super) fn abandoned() -> Self {
        Self::new(DisconnectKind::Transport, "the peer dropped the connection without closing it")
    }

    /// The kind of reason.
    pub fn kind(&self) -> DisconnectKind {
        self.kind
    }

    /// The text as it was written, unescaped.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether queued reliable messages are delivered before this reason.
    pub fn is_graceful(&self) -> bool {
        matches!(
            self.kind,
            DisconnectKind::Quit | DisconnectKind::Shutdown | DisconnectKind::Redirected
        )
    }

    /// Whether the link failed, rather than either side choosing to end the session.
    pub(crate) fn is_interruption(&self) -> bool {
        matches!(self.kind, DisconnectKind::TimedOut | DisconnectKind::Transport)
    }

    /// The reason as a transport sends it: one byte for the kind, then the text in UTF-8.
    pub fn to_bytes(&self) -> Vec<u8> {
        [&[self.kind as u8], self.text.as_bytes()].concat()
    }

    /// Reads [`to_bytes`](Self::to_bytes). An unknown kind becomes [`DisconnectKind::Transport`].
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let Some((&code, text)) = bytes.split_first() else {
            return Self::new(DisconnectKind::Transport, "");
        };
        let kind = DisconnectKind::ALL.get(usize::from(code)).unwrap_or(&DisconnectKind::Transport);
        Self::new(*kind, String::from_utf8_lossy(text))
    }
}

impl fmt::Display for Disconnect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.label())?;
        if !self.text.is_empty() {
            f.write_str(": ")?;
        }
        write!(f, "{}", Escaped(&self.text))
    }
}

impl std::error::Error for Disconnect {}
