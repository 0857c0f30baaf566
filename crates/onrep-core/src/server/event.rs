//! What a server tells the game.

use std::fmt;
use std::net::SocketAddr;

use crate::calls::{Call, Rejection};
use crate::error::Error;
use crate::ids::{AnyRef, ClientId, Level, ServerId};
use crate::link::Disconnect;
use crate::stream::StreamReader;
use crate::world::Build;

/// Something that happened on a server, from [`Server::next_event`](crate::Server::next_event).
#[derive(Debug)]
#[non_exhaustive]
pub enum ServerEvent {
    /// A client asks to join. Answer with [`accept`](crate::Server::accept) or
    /// [`refuse`](crate::Server::refuse), now or ticks later.
    Login(Login),
    /// A client was turned away because it was built with other actors or calls.
    #[non_exhaustive]
    Mismatched {
        /// Its address, on a transport that has addresses.
        addr: Option<SocketAddr>,
        /// What differs.
        reason: Disconnect,
    },
    /// A client has a new session. Spawn its actors now.
    Joined(ClientId),
    /// A client has all that it could see when it joined or resumed.
    Synced(ClientId),
    /// A client's link failed. Its session and actors stay for the
    /// [grace period](crate::ServerConfig::resume_grace).
    #[non_exhaustive]
    Interrupted {
        /// Who.
        client: ClientId,
        /// Why.
        reason: Disconnect,
    },
    /// A client took up its session on a new connection. Calls that were in flight, either way,
    /// may have been lost.
    Resumed(ClientId),
    /// A session ended. The client's actors are still here, and meet their
    /// [`OnLeave`](crate::OnLeave) when the next event is taken.
    #[non_exhaustive]
    Left {
        /// Who.
        client: ClientId,
        /// Why.
        reason: Disconnect,
    },
    /// A server call with no body.
    Call(Call),
    /// A call or input did not run.
    Rejected(Rejection),
    /// A client opened a byte stream.
    #[non_exhaustive]
    Stream {
        /// Who.
        client: ClientId,
        /// The stream.
        reader: StreamReader,
    },
    /// An actor cannot be sent as it is. Clients keep its last good state until it is mended.
    #[non_exhaustive]
    Unsendable {
        /// Which.
        actor: AnyRef,
        /// Why.
        error: Error,
    },
    /// A client has placed a level since that was loaded, or since the client last unloaded it.
    #[non_exhaustive]
    LevelPlaced {
        /// Who.
        client: ClientId,
        /// Which.
        level: Level,
    },
    /// A client whose [`Login`] the game has not answered has gone, or has waited too long. Stop any
    /// work for it: [`accept`](crate::Server::accept) would fail. A shutdown raises none of these.
    #[non_exhaustive]
    LoginAbandoned {
        /// Its [`Login::id`].
        login: u64,
        /// Why.
        reason: Disconnect,
    },
    /// Actors have come from another server of the [cluster](crate::cluster), and are in the world. Put them in their
    /// place now. As after a load, `on_spawn` has not run, and fields that are not saved have their defaults.
    #[non_exhaustive]
    Arrived {
        /// The server that sent them.
        from: ServerId,
        /// The player who owns them, and who will soon log in. `None` after
        /// [`move_actors`](crate::Server::move_actors).
        player: Option<ClientId>,
        /// In the order of their ids.
        actors: Vec<AnyRef>,
    },
    /// Another server has saved actors that this one sent. After a restart this may be raised for them again.
    #[non_exhaustive]
    Delivered {
        /// The server that has them.
        to: ServerId,
        /// The player who is now redirected there.
        player: Option<ClientId>,
    },
    /// Another server has refused actors that this one sent, and they are in the world again, as if they had arrived.
    #[non_exhaustive]
    Returned {
        /// The server that refused them.
        from: ServerId,
        /// The player who owns them, and who stays here.
        player: Option<ClientId>,
        /// In the order of their ids.
        actors: Vec<AnyRef>,
        /// That server's words.
        reason: String,
    },
}

/// A client's request to join. Nothing of the world is sent to it, and nothing is run for it, until it is accepted.
pub struct Login {
    pub(super) serial: u64,
    pub(super) token: String,
    pub(super) addr: Option<SocketAddr>,
    pub(super) build: Build,
}

impl Login {
    /// A number that no other login to this server has, by which
    /// [`ServerEvent::LoginAbandoned`] names it.
    pub fn id(&self) -> u64 {
        self.serial
    }

    /// What the client gave to [`ClientConfig::token`](crate::ClientConfig::token).
    pub fn token(&self) -> &str {
        &self.token
    }

    /// The [version](crate::ProtocolBuilder::version) that the client says it has.
    pub fn version(&self) -> u32 {
        self.build.version
    }

    /// The client's address, on a transport that has addresses.
    pub fn addr(&self) -> Option<SocketAddr> {
        self.addr
    }
}

/// Leaves out the token, which is a secret.
impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login")
            .field("id", &self.serial)
            .field("addr", &self.addr)
            .finish_non_exhaustive()
    }
}
