//! Why a ticket is refused. No message quotes the ticket, so each is safe to log and to send back.

/// Why a ticket was refused. Its text is meant for [`Server::refuse`](onrep_core::Server::refuse).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TicketError {
    /// The token is empty.
    #[error("this server needs a ticket; join through the matchmaker")]
    Missing,
    /// It is not a JWT, or lacks something that a ticket needs, which the text names.
    #[error("the ticket is malformed: {0}")]
    Malformed(&'static str),
    /// No key has the id in its `kid`.
    #[error("the ticket was signed with a key that this server does not have; get a new one")]
    UnknownKey,
    /// Its signature or its algorithm is not that of the key that it names.
    #[error("the ticket's signature is wrong; get a new one from the matchmaker")]
    Forged,
    /// Its `aud` does not name this server.
    #[error("the ticket is for another server; join that one, or get a new ticket")]
    Misdirected,
    /// Its `exp` has passed.
    #[error("the ticket has expired; get a new one")]
    Expired,
    /// Its `iat` or `nbf` is still to come.
    #[error("the ticket is not valid yet; try again, or have the servers' clocks checked")]
    NotYetValid,
    /// Its `exp` is further off than [`max_lifetime`](crate::TicketsConfig::max_lifetime).
    #[error(
        "the ticket lasts longer than this server allows; its issuer has to set an earlier `exp`, in seconds"
    )]
    TooLongLived,
    /// It was issued before the verifier was made, so an earlier run may have accepted it.
    #[error("the ticket was issued before this server started; get a new one")]
    BeforeStart,
    /// A ticket with its `jti` has been accepted.
    #[error("the ticket has been used already; get a new one")]
    Reused,
}
