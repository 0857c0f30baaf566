//! Connections that the client makes by itself: to follow a redirect, or to reach its server again.

use super::Client;
use crate::link::{Connection, Dialer, Disconnect, DisconnectKind, Redirect};
use crate::replicas::ClientEvent;

/// A player who has been away may be passed along by each server that they have been on. More is a loop.
const MAX_HOPS: u32 = 64;

#[derive(Default)]
pub(super) struct Route {
    /// The game's own, which outlasts each connection.
    chosen: Option<Dialer>,
    /// That of the last connection that the game gave.
    given: Option<Dialer>,
    /// The last one since that connection.
    redirect: Option<Redirect>,
    /// The redirects since the last `Welcome`.
    hops: u32,
}

impl Route {
    pub(super) fn start_at(&mut self, connection: &dyn Connection) {
        self.given = connection.dialer();
        self.redirect = None;
        self.hops = 0;
    }

    pub(super) fn note_welcome(&mut self) {
        self.hops = 0;
    }

    pub(super) fn token(&self) -> Option<&str> {
        self.redirect.as_ref()?.token.as_deref()
    }

    fn dial(&self) -> Result<Box<dyn Connection>, Disconnect> {
        let Some(dialer) = self.chosen.as_ref().or(self.given.as_ref()) else {
            let text = "this kind of connection cannot make another; call `Client::set_dialer`, or for a host `Server::connect_local` again";
            return Err(Disconnect::new(DisconnectKind::Transport, text));
        };
        dialer.dial(self.redirect.as_ref())
    }
}

impl Client {
    /// Where the last redirect has sent this client. `None` while it is at the server that the game chose.
    pub fn last_redirect(&self) -> Option<&Redirect> {
        self.route.redirect.as_ref()
    }

    /// As [`reconnect`](Self::reconnect), to the server that it was last connected or sent to. So a game need not
    /// keep track of redirects to answer [`ClientEvent::Interrupted`].
    ///
    /// An error means that no connection could be started, and changes nothing.
    pub fn redial(&mut self) -> Result<(), Disconnect> {
        let link = self.route.dial()?;
        self.route.hops = 0;
        self.connect(link);
        Ok(())
    }

    /// Sets the [token](crate::ClientConfig::token) of later logins, in place of any from a redirect. A ticket is good
    /// for one login, so give the client a new one before it logs in again.
    pub fn set_token(&mut self, token: impl Into<String>) {
        self.config.token = token.into();
        if let Some(redirect) = &mut self.route.redirect {
            redirect.token = None;
        }
    }

    /// Has redirects and [`redial`](Self::redial) use this, and not the connection's own. It is for simulated links, and
    /// for a game that limits where it may be sent.
    pub fn set_dialer(&mut self, dialer: Dialer) {
        self.route.chosen = Some(dialer);
    }

    /// Ends the session, and starts to log in at another server.
    pub(super) fn follow(&mut self, redirect: Redirect) {
        let ended = |text| Disconnect::new(DisconnectKind::Redirected, text);
        let addr = redirect.addr.clone();
        self.route.redirect = Some(redirect);
        self.route.hops += 1;
        if self.route.hops > MAX_HOPS {
            return self.end(ended(format!(
                "{MAX_HOPS} times in a row, and now to {addr}; try again later"
            )));
        }
        // Before the old one is dropped, since dropping a process's last connection waits for its close.
        match self.route.dial() {
            Ok(link) => {
                self.close_connection(ended(String::new()));
                self.drop_session();
                self.connect(link);
                if self.route.hops == 1 {
                    self.events.push_back(ClientEvent::Redirected);
                }
            }
            Err(reason) => self.end(ended(format!("cannot follow to {addr}: {}", reason.text()))),
        }
    }
}
