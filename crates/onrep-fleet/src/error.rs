//! What can go wrong on the server's own side. Each message names the cause and the cure.

/// A mistake in a server's set-up, or a failure of what it depends on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or an environment variable cannot be used.
    #[error("{0}")]
    Config(String),
    /// Agones' sidecar could not be told something.
    #[error("{0}")]
    Agones(String),
    /// The system would not start a thread.
    #[error("cannot start a thread to report to Agones: {0}; raise the pod's limit on processes")]
    Thread(#[source] std::io::Error),
    /// A ticket cannot be issued as it is described.
    #[error("{0}")]
    Ticket(String),
    /// A ticket key cannot be read, or cannot sign.
    #[error("the ticket key {id:?} cannot be used: {problem}")]
    #[non_exhaustive]
    Key {
        /// The id that it was given.
        id: String,
        /// What is wrong, and what to do.
        problem: String,
    },
}
