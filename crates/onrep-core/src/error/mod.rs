//! Mistakes of the game itself, reported on the side that made them.

mod calls;

pub use calls::{RejectReason, ReplyError};

use crate::ids::{ClientId, ServerId};

/// Why onrep could not do what the game asked. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The reference resolves to nothing here.
    #[error(
        "the actor is gone, or has not arrived here, or its type or level key is another; check references with `World::contains`"
    )]
    Gone,
    /// The actor is borrowed by the handler that is running.
    #[error("the actor is in use by a running handler; use that handler's `self`")]
    Busy,
    /// The actor type is not in the protocol.
    #[error("`{0}` is not in the protocol; add `.actor::<{0}>()` to its builder")]
    Unregistered(&'static str),
    /// Only the actor's authority may do this.
    #[error("only the actor's authority may do this; ask the server with a call")]
    NotAuthority,
    /// A server call or an input on an actor that this client does not own.
    #[error("this client does not own the actor; make the call on one that it owns")]
    NotOwner,
    /// A client call on an actor that no client owns.
    #[error("no client owns the actor, so a client call has nowhere to run; set an owner first")]
    NoOwner,
    /// The owner would, through its own owners, be the actor itself.
    #[error("an actor cannot own itself, even through others; choose an owner outside its chain")]
    OwnerCycle,
    /// The level key is in use, or its actor was destroyed.
    #[error(
        "the level key {0:?} has been used in this world; give each level actor its own, and place a level once. On the server, `Spawn::respawn` puts back a destroyed actor as the same type"
    )]
    LevelKeyUsed(String),
    /// A value is past a limit.
    #[error(
        "`{name}` is past the limit `{limit}`; make it smaller, or raise the limit on both sides"
    )]
    #[non_exhaustive]
    OverLimit {
        /// The actor type or call.
        name: String,
        /// The setter of [`Limits`](crate::Limits).
        limit: &'static str,
    },
    /// An unreliable call or an input does not fit a datagram.
    #[error(
        "`{name}` takes {bytes} bytes and a datagram holds 1024; send less, or use a reliable call"
    )]
    #[non_exhaustive]
    TooLargeForDatagram {
        /// The call or input.
        name: String,
        /// Its encoded size.
        bytes: usize,
    },
    /// An argument is NaN or infinite.
    #[error(
        "an argument of `{0}` is NaN or infinite; fix the value, or mark the call `non_finite`"
    )]
    NonFinite(String),
    /// A `Serde` value does not survive bincode.
    #[error(
        "a `Serde` value in `{0}` does not survive bincode; avoid serde's `flatten`, `tag`, `untagged` and `skip_serializing_if`, and nesting past 64 levels"
    )]
    Unencodable(String),
    /// Too much is waiting to be sent.
    #[error("too much is waiting to be sent; call `send` every tick, and try again later")]
    QueueFull,
    /// There is no live connection to use.
    #[error("{}", not_connected(*.0))]
    NotConnected(Option<ClientId>),
    /// The types given to the protocol's builder do not make a protocol.
    #[error("{0}")]
    Protocol(String),
    /// This side's world has no resource of the type.
    #[error(
        "this world has no `{0}`; resources are not sent, so call `insert_resource` on each side"
    )]
    NoResource(&'static str),
    /// A time scale is negative, too large or NaN.
    #[error("a time scale is a number from 0 to 1,000; give 0 to pause, and 1 for full speed")]
    TimeScale,
    /// The parent is the child, or is attached to it.
    #[error(
        "an actor cannot be attached to itself, even through others; detach the other one first"
    )]
    AttachmentCycle,
    /// These two actors cannot be attached.
    #[error("{0}")]
    NotAttachable(String),
    /// An input was given while the game is paused.
    #[error("the game is paused; give inputs by a `FixedStep` that follows `world.time()`")]
    Paused,
    /// The actor's type has no such component.
    #[error(
        "the actor holds no `{0}`; a component is a `#[rep]` field of an actor or of another component, and not inside an array, collection, box, option, tuple or enum"
    )]
    NoComponent(&'static str),
    /// As many replies are awaited from the other side as [`Limits::replies`](crate::Limits::replies) allows.
    #[error(
        "too many replies are awaited; wait for some, give them a `timeout`, or raise `Limits::replies` on both sides"
    )]
    TooManyReplies,
    /// The actor has a level key, so its level is part of its id.
    #[error(
        "an actor with a level key stays in the level that it was placed in; despawn it, and spawn one with no key"
    )]
    Placed,
    /// An actor of a `local` type was given a level key.
    #[error(
        "`{0}` is a `local` type, which no level key can name; spawn it with `in_level` alone, and keep its `Ref`"
    )]
    LocalKey(&'static str),
    /// A server cannot join its [cluster](crate::cluster), move these actors, or send this redirect.
    #[error("{0}")]
    Cluster(String),
    /// The client's actors have moved to another server of the cluster, and the client is being sent there.
    #[error(
        "{client} has moved to {server}, and is being redirected there; give it no actors here"
    )]
    #[non_exhaustive]
    Moved {
        /// Who.
        client: ClientId,
        /// Where to.
        server: ServerId,
    },
    /// A server of a cluster has used every id in its range.
    #[error(
        "this server has used all of its actor ids; move its actors to a server with a new `ServerId`"
    )]
    OutOfIds,
}

fn not_connected(client: Option<ClientId>) -> String {
    match client {
        None => "not connected; wait until the connection is up".into(),
        Some(client) => format!(
            "not connected to {client}, which has left or lost its link; skip it, and act on its next login or resume"
        ),
    }
}
