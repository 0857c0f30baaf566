//! What a client tells the game.

use crate::calls::{Call, Rejection};
use crate::ids::{AnyRef, ClientId, Level};
use crate::link::Disconnect;
use crate::stream::StreamReader;
use crate::wire::messages::DespawnReason;
use crate::world::FinalState;

/// Something that happened on a client, from [`Client::next_event`](crate::Client::next_event).
#[derive(Debug)]
#[non_exhaustive]
pub enum ClientEvent {
    /// The server accepted this client.
    #[non_exhaustive]
    Connected {
        /// The id that the server's game chose.
        client: ClientId,
        /// How this connection follows on from the last.
        start: Start,
    },
    /// A [pull replica](crate::feed::Replica) starts a full sync. Any replicas that it had have
    /// been despawned. It gets this in place of `Connected`.
    FeedStarted(Start),
    /// All that this client could see when it connected has arrived.
    Synced,
    /// A replica was added, and its notifications have run.
    Spawned(AnyRef),
    /// A replica's fields or role changed, or a reference in it now resolves. Its notifications
    /// have run.
    Changed(AnyRef),
    /// A replica was removed.
    #[non_exhaustive]
    Despawned {
        /// Its reference, which no longer resolves.
        actor: AnyRef,
        /// The actor as it last was.
        state: FinalState,
        /// Why.
        reason: DespawnReason,
    },
    /// A client or multicast call with no body.
    Call(Call),
    /// A call did not run, or an input that [`Client::input`](crate::Client::input) accepted never
    /// will.
    Rejected(Rejection),
    /// The server opened a byte stream.
    Stream(StreamReader),
    /// The link failed, but the server keeps the session for a while. Replicas stay; call
    /// [`reconnect`](crate::Client::reconnect).
    Interrupted(Disconnect),
    /// The session is over, or never began. Its replicas have been despawned.
    Disconnected(Disconnect),
    /// A received state changed what this client had predicted. It is raised only with
    /// [`ClientConfig::report_corrections`](crate::ClientConfig::report_corrections).
    #[non_exhaustive]
    Corrected {
        /// The predicted actor. [`Client::predicted`](crate::Client::predicted) has its new state.
        actor: AnyRef,
        /// The fields whose prediction changed, as `movement.position`, in the order of the struct.
        fields: Vec<String>,
    },
    /// The server's actor has arrived for one that this client
    /// [predicted](crate::Predict::predict_spawns), and has taken over its struct, with the fields
    /// that are not replicated. It gets this in place of `Spawned`, and no second `on_spawn`.
    #[non_exhaustive]
    Replaced {
        /// The local actor, which had a `Spawned` of its own, and no longer resolves.
        predicted: AnyRef,
        /// The replica.
        actor: AnyRef,
    },
    /// A state of this client's own [`Driven`](crate::Driven) actor has arrived. Rewind to
    /// [`Client::confirmed`](crate::Client::confirmed), and replay. It is raised once in a frame, after
    /// all that has arrived is applied.
    Reconcile(AnyRef),
    /// The server has this level loaded: it has just loaded it, or this client has just joined. Place it now,
    /// later, or never. Unless the game placed it ahead of the session, nothing of it is placed here.
    LevelLoaded(Level),
    /// This client has placed the level, and all that it could then see of it has arrived. Hide the loading
    /// screen now.
    LevelSynced(Level),
    /// The server has unloaded this level, or the session has ended. Its actors have been despawned.
    LevelUnloaded(Level),
    /// A [playback](crate::replay::Playback) has reached the marker with this name.
    Marker(String),
    /// The server has sent this client to another, and it is on its way there. It gets this in place of `Disconnected`:
    /// its replicas have been despawned, and `Connected` follows as for any session.
    /// [`Client::last_redirect`](crate::Client::last_redirect) says where it is going.
    Redirected,
}

/// How a connection follows on from the client's last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// A new session, with a full sync. References from an earlier session are still good.
    Fresh,
    /// The same session, with the same replicas. Calls that were in flight may have been lost.
    Resumed,
    /// A new session on another server, or on one that has restarted or loaded a save. The clock may have gone back.
    /// Drop the references that you hold, since they may now name other actors. Only a move within a
    /// [cluster](crate::cluster) keeps them good.
    NewWorld,
}

/// What came of applying one record, message or call.
pub(crate) enum Applied {
    /// Nothing that the game should hear of.
    Nothing,
    Event(ClientEvent),
    /// A delta for an earlier actor in its slot. Its type is forgotten, and so its length is not
    /// known: neither it nor the rest of its packet can be read.
    Unreadable,
    /// A record that is out of date, and whose state could not be kept. Its packet is read on, but
    /// may not be acknowledged, or a later record would start from that state.
    NotKept,
}
