//! How one server takes part in a cluster.

use std::error::Error;
use std::fmt;

use crate::ids::{ClientId, ServerId};
use crate::link::{Listener, Redirect};
use crate::save::Migration;

pub(crate) type Invite = dyn FnMut(ClientId) -> Redirect + Send + Sync;
pub(crate) type Migrate = dyn FnMut(&mut Migration) -> Result<(), Box<dyn Error>> + Send + Sync;

/// Settings for [`Server::join_cluster`](crate::Server::join_cluster).
#[must_use]
pub struct Cluster {
    pub(crate) server: ServerId,
    pub(crate) secret: String,
    pub(crate) id_bits: u32,
    pub(crate) listeners: Vec<Box<dyn Listener>>,
    pub(crate) invite: Option<Box<Invite>>,
    pub(crate) migrate: Option<Box<Migrate>>,
}

impl Cluster {
    /// For the server with this number, from 1 to 8,191.
    ///
    /// Every server has the same `secret`, of at least 16 bytes. Whoever knows it can add actors and log in as any
    /// player. A byte-order mark and white space around it are ignored, so it can be read from a file.
    pub fn new(server: ServerId, secret: &str) -> Self {
        let secret = secret.trim_start_matches('\u{feff}').trim().to_owned();
        Self { server, secret, id_bits: 40, listeners: Vec::new(), invite: None, migrate: None }
    }

    /// Takes parcels from the servers that connect to this listener. Players use another one.
    pub fn listen(mut self, listener: impl Listener) -> Self {
        self.listeners.push(Box::new(listener));
        self
    }

    /// Lets players move here. Just before one is redirected, `invite` says how they reach this server and log in.
    /// The game then has to accept that login under the same [`ClientId`].
    pub fn invite(self, invite: impl FnMut(ClientId) -> Redirect + Send + Sync + 'static) -> Self {
        Self { invite: Some(Box::new(invite)), ..self }
    }

    /// As [`Load::migrate`](crate::save::Load::migrate), for parcels from a server with a lower save version.
    pub fn migrate(
        self,
        hook: impl FnMut(&mut Migration) -> Result<(), Box<dyn Error>> + Send + Sync + 'static,
    ) -> Self {
        Self { migrate: Some(Box::new(hook)), ..self }
    }

    /// Gives each server 2 to this power of ids, from 16 to 48. Each bit fewer doubles the number of servers. It is
    /// the same on all of them, for as long as their saves last. 40 by default.
    pub fn id_bits(self, id_bits: u32) -> Self {
        Self { id_bits, ..self }
    }
}

/// Leaves out the secret.
impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster")
            .field("server", &self.server)
            .field("id_bits", &self.id_bits)
            .finish_non_exhaustive()
    }
}
