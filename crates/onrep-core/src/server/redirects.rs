//! Sending a client to another server.

use super::{Login, Server};
use crate::error::Error;
use crate::ids::ClientId;
use crate::link::{Channel, Connection, Disconnect, DisconnectKind, Redirect};

fn check(redirect: &Redirect) -> Result<(), Error> {
    if redirect.is_too_large() {
        return Err(Error::Cluster("a redirect is over 60 kB; shorten its token".into()));
    }
    Ok(())
}

fn reason(redirect: &Redirect) -> Disconnect {
    Disconnect::new(DisconnectKind::Redirected, format!("to {}", redirect.addr))
}

impl Server {
    /// Sends a client to another server, which it then logs in to by itself. Its session here ends after the next
    /// [`send`](Self::send), so it gets the calls that are queued. Its actors stay behind and meet their
    /// [`OnLeave`](crate::OnLeave), unlike those of [`move_player`](Self::move_player).
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let client = server.connect_local(ClientId::new(1));
    /// use onrep::link::Redirect;
    ///
    /// server.redirect(ClientId::new(1), Redirect::to("lobby.example.com:7777"))?;
    /// server.send(now);
    /// assert_eq!(server.clients().count(), 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn redirect(&mut self, client: ClientId, redirect: Redirect) -> Result<(), Error> {
        check(&redirect)?;
        let index =
            self.sessions.index_of(client).filter(|index| self.sessions.is_connected(*index));
        let session = index.and_then(|index| self.sessions.get(index));
        self.redirects.push((session.ok_or(Error::NotConnected(Some(client)))?.id, redirect));
        Ok(())
    }

    /// Answers a login by sending its client to another server. It fails if the client has gone.
    pub fn redirect_login(&mut self, login: Login, redirect: Redirect) -> Result<(), Error> {
        check(&redirect)?;
        let link = self.logins.take(&login).ok_or(Error::NotConnected(None))?;
        self.redirect_link(link, &redirect);
        Ok(())
    }

    pub(super) fn redirect_link(&mut self, mut link: Box<dyn Connection>, redirect: &Redirect) {
        link.send(Channel::Ordered, redirect.write(&mut self.scratch.out));
        link.flush(self.clock.now());
        link.close(reason(redirect));
    }

    /// Ends the sessions that were redirected in this tick.
    pub(super) fn send_redirects(&mut self) {
        for (id, redirect) in std::mem::take(&mut self.redirects) {
            if let Some(session) = self.sessions.by_id(id) {
                session.downlink.send(Channel::Ordered, redirect.write(&mut self.scratch.out));
                self.end_session(id.index, reason(&redirect));
            }
        }
    }
}
