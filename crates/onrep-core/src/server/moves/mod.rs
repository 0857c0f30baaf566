//! Joining a cluster, and sending actors away. `courier.rs` does the rest of a move, tick by tick.

mod courier;

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use super::Server;
use crate::cluster::{Callers, Cluster, Invite, Migrate, Peers};
use crate::error::Error;
use crate::ids::{ActorIndex, ClientId, Ref, ServerId};
use crate::link::Connection;
use crate::save::pack_parcel;
use crate::world::{Checkpoint, Home};

/// A shorter secret could be guessed, and a longer one would not fit a `Hello`.
const SECRET_BYTES: std::ops::RangeInclusive<usize> = 16..=4096;

/// What a server of a cluster has besides its world. None of it has to outlast a restart.
pub(super) struct Membership {
    home: Home,
    secret: String,
    invite: Option<Box<Invite>>,
    migrate: Option<Box<Migrate>>,
    peers: Peers,
    callers: Callers,
    /// The players who have moved, and may still have a session or a login here.
    leaving: BTreeSet<ClientId>,
    /// Since when the oldest unsaved change has waited, and the revision that was stored then.
    unsaved_since: Option<(Duration, u64)>,
    /// Whether the parcels that a save addresses to this server itself have been taken back.
    has_taken_back: bool,
}

fn refuse<T>(text: impl Into<String>) -> Result<T, Error> {
    Err(Error::Cluster(text.into()))
}

impl Server {
    /// Makes this one of several servers that share a world. Call it once, before any spawn or load.
    ///
    /// ```
    #[doc = include_str!("../../doc_setup.txt")]
    /// use onrep::cluster::{Cluster, ServerId};
    ///
    /// server.join_cluster(Cluster::new(ServerId::new(3), "sixteen bytes or more"))?;
    /// let door = server.world_mut().spawn(Door::default())?;
    /// assert_eq!(door.id(), 3 << 40);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn join_cluster(&mut self, cluster: Cluster) -> Result<(), Error> {
        let Cluster { server, secret, id_bits, listeners, invite, migrate } = cluster;
        let home = Home::new(server, id_bits).map_err(Error::Cluster)?;
        if !SECRET_BYTES.contains(&secret.len()) {
            return refuse(format!(
                "the cluster's secret has {} bytes; give it 16 to 4,096",
                secret.len()
            ));
        }
        if self.world.next_id() != 1 {
            return refuse(
                "this server has already given out ids; call `join_cluster` once, before any spawn or load",
            );
        }
        self.world.set_home(home);
        self.cluster = Some(Box::new(Membership {
            home,
            secret,
            invite,
            migrate,
            peers: Peers::default(),
            callers: Callers::new(listeners),
            leaving: BTreeSet::new(),
            unsaved_since: None,
            has_taken_back: false,
        }));
        Ok(())
    }

    /// Says how to reach the [listener](Cluster::listen) of another server, in place of any earlier way.
    ///
    /// `dial` starts a connection without blocking, as `quic::connect` does. It is called when there is first something
    /// to send, and after each failure. The connection carries the cluster's secret, so it has to check the server.
    pub fn add_peer<C: Connection, E: fmt::Display>(
        &mut self,
        server: ServerId,
        mut dial: impl FnMut() -> Result<C, E> + Send + Sync + 'static,
    ) -> Result<(), Error> {
        let cluster = self.membership()?;
        Home::new(server, cluster.home.id_bits).map_err(Error::Cluster)?;
        if server == cluster.home.server {
            return refuse(format!("this is {server} itself; add only the others as peers"));
        }
        let dial = move || match dial() {
            Ok(connection) => Ok(Box::new(connection) as Box<dyn Connection>),
            Err(error) => Err(error.to_string()),
        };
        cluster.peers.add(server, Box::new(dial));
        Ok(())
    }

    /// Moves a player to another server, with their groups and every actor that they own but for level actors.
    ///
    /// The actors leave this world at once. When the other server has saved them, the client is redirected there, and
    /// so is any later login of theirs here. The player need not be connected.
    /// [`ServerEvent::Delivered`](crate::ServerEvent::Delivered) or `Returned` says how it went.
    pub fn move_player(&mut self, player: ClientId, to: ServerId) -> Result<(), Error> {
        if let Some(server) = self.moved_to(player) {
            return Err(Error::Moved { client: player, server });
        }
        let mut owned: Vec<_> = self.world.indexes_owned_by(player).collect();
        owned.sort_unstable();
        self.post(&owned, Some(player), to)?;
        self.membership()?.leaving.insert(player);
        Ok(())
    }

    /// Moves actors to another server, with all that they own but for level actors. No client follows them.
    ///
    /// They keep their ids, so references among them hold, and any other resolves wherever its target is. An owner or a
    /// parent that the other server lacks lets go of them.
    pub fn move_actors<T>(
        &mut self,
        actors: impl IntoIterator<Item = Ref<T>>,
        to: ServerId,
    ) -> Result<(), Error> {
        let find = |actor: Ref<T>| match self.world.index_of(actor.id) {
            Some(_) if actor.id.is_level() => Err(Error::Placed),
            found => found.ok_or(Error::Gone),
        };
        let tops = actors.into_iter().map(find).collect::<Result<Vec<_>, _>>()?;
        self.post(&tops, None, to)
    }

    fn post(
        &mut self,
        tops: &[ActorIndex],
        player: Option<ClientId>,
        to: ServerId,
    ) -> Result<(), Error> {
        let cluster = self.membership()?;
        if to == cluster.home.server {
            return refuse(format!("this is {to} already; move them to another"));
        }
        if !cluster.peers.contains(to) {
            return refuse(format!("there is no way to reach {to}; give it to `add_peer` first"));
        }
        let actors = self.world.with_possessions(tops);
        if self.world.schema().has_attachments() {
            for &index in &actors {
                self.world.report_place_for_move(index);
            }
        }
        let contents = pack_parcel(&self.world, &actors, player).map_err(Error::Cluster)?;
        for index in actors {
            self.world.send_away(index);
        }
        self.world.moves_mut().post(to, player, contents.into());
        Ok(())
    }

    /// The server to which a player last moved from this one, unless they have come back.
    pub fn moved_to(&self, player: ClientId) -> Option<ServerId> {
        self.world.moves().saved.moved.get(&player).copied()
    }

    /// Stops redirecting a player who has moved away, so that they can log in here as if new. Use it for an account
    /// that is deleted, or whose server is gone for good.
    pub fn forget_move(&mut self, player: ClientId) {
        if self.world.moves_mut().saved.moved.remove(&player).is_none() {
            return;
        }
        // An invitation may have come earlier in this tick.
        let session = self.sessions.index_of(player);
        self.redirects.retain(|(id, _)| Some(id.index) != session);
        while let Some((link, build)) = self.logins.take_held(player) {
            // The client is told if the server is full.
            _ = self.admit(player, link, build);
        }
    }

    /// How many parcels have left this world and have not been confirmed. They are kept in its saves.
    pub fn undelivered_parcels(&self) -> usize {
        self.world.moves().saved.parcels.values().map(|parcels| parcels.len()).sum()
    }

    /// For a server of a cluster that does not use [`Autosave`](crate::save::Autosave). It gives a checkpoint whenever a
    /// move waits for a save. Take a [`snapshot`](Self::snapshot) with it, store that, and then confirm it.
    ///
    /// A server that never saves confirms each at once, and a kill then loses what it had.
    ///
    /// ```
    #[doc = include_str!("../../doc_setup.txt")]
    /// # fn store_in_database(_: String) -> std::io::Result<()> { Ok(()) }
    /// if let Some(checkpoint) = server.checkpoint() {
    ///     store_in_database(server.snapshot().to_json()?)?;
    ///     checkpoint.confirm();
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn checkpoint(&self) -> Option<Checkpoint> {
        self.world.moves().checkpoint()
    }

    fn membership(&mut self) -> Result<&mut Membership, Error> {
        match &mut self.cluster {
            Some(cluster) => Ok(cluster),
            None => refuse("this server is in no cluster; call `join_cluster` first"),
        }
    }
}
