//! Taking no more players. Once a server drains, no further login is accepted, and no session is ended.

use super::dispatch::Pending;
use super::{Server, ServerEvent};
use crate::collections::Set;
use crate::link::{Disconnect, DisconnectKind};

impl Server {
    /// Refuses every login from now on, with a reason that its player can read. Sessions go on, an
    /// interrupted one can still resume, and [`connect_local`](Self::connect_local) still works.
    ///
    /// Logins that the game has taken and not answered are refused too, and each raises
    /// [`ServerEvent::LoginAbandoned`]. A later call changes the reason. Draining cannot be undone.
    ///
    /// In a [cluster](crate::cluster) it refuses parcels too, so their senders get them back. It can
    /// still [move](Self::move_player) its own players and actors away.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// server.drain("this server is closing; find another match");
    /// // Tick on, and in each tick:
    /// if server.is_draining() && server.clients().next().is_none() {
    ///     server.shutdown("the match is over");
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn drain(&mut self, reason: &str) {
        let refusal = Disconnect::new(DisconnectKind::Refused, reason);
        // A connection that has yet to say hello stays, since it may be a session that resumes.
        let closed = self.logins.close_greeted(&refusal);
        let mut asked: Set<u64> =
            closed.iter().filter(|(_, is_asked)| *is_asked).map(|(login, _)| *login).collect();
        // The game need never hear of a login that it has not taken yet.
        self.pending.retain(|pending| match pending {
            Pending::Event(ServerEvent::Login(login)) => !asked.remove(&login.serial),
            _ => true,
        });
        for (login, _) in closed {
            self.count_failed_login(DisconnectKind::Refused);
            if asked.contains(&login) {
                self.raise(ServerEvent::LoginAbandoned { login, reason: refusal.clone() });
            }
        }
        self.draining = Some(refusal);
    }

    /// Whether [`drain`](Self::drain) has been called.
    pub fn is_draining(&self) -> bool {
        self.draining.is_some()
    }

    pub(super) fn refuse_if_draining(&self) -> Result<(), Disconnect> {
        self.draining.clone().map_or(Ok(()), Err)
    }
}
