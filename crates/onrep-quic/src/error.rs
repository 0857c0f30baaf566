//! Mistakes found before a connection exists. Later failures are a connection's `Disconnect`.

use std::io;
use std::path::PathBuf;

/// Why an identity, a trust, a listener or a connection could not be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a host and a port.
    #[error(
        "{0:?} is not an address; write a host and a port, as in example.com:7777, \
         127.0.0.1:7777 or [::1]:7777"
    )]
    Address(String),
    /// Another socket has the address.
    #[error("{0} is in use; stop the program that has the UDP port, or choose another port")]
    PortInUse(String),
    /// The address cannot be listened on.
    #[error(
        "cannot listen on {addr}: {cause}; give an address of this machine, as in 0.0.0.0:7777"
    )]
    #[non_exhaustive]
    Bind {
        /// The address as it was given.
        addr: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A certificate or key file cannot be read, written or used.
    #[error("cannot use {}: {problem}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// The text is not a fingerprint.
    #[error("{0:?} is not a fingerprint; give the 64 hex digits of the certificate's SHA-256")]
    Fingerprint(String),
    /// A key could not be made, or the system's trusted roots could not be loaded.
    #[error("cannot set up TLS: {0}")]
    Tls(String),
    /// The system refused a thread or a file descriptor.
    #[error("cannot start the network thread: {0}; check the limits on threads and open files")]
    Thread(io::Error),
    /// The settings for browsers cannot be used, or the WebSocket's TCP port cannot be had.
    #[error("cannot take browsers: {0}")]
    Browsers(String),
    /// The text is not the URL of a WebSocket.
    #[error(
        "{0:?} is not a WebSocket's URL; write a scheme and a host, as in wss://example.com/game"
    )]
    WebSocketUrl(String),
    /// A page cannot do this.
    #[error("{0}")]
    Unsupported(String),
}

#[cfg(not(target_family = "wasm"))]
impl Error {
    pub(crate) fn file(path: impl Into<PathBuf>, problem: impl ToString) -> Self {
        Self::File { path: path.into(), problem: problem.to_string() }
    }

    pub(crate) fn tls(problem: impl ToString) -> Self {
        Self::Tls(problem.to_string())
    }
}
