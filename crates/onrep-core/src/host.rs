//! The host of a listen server: a client in the server's own process.
//!
//! It gets the same messages as any other client, through a link in memory, so a game needs no
//! second code path for it.

use crate::client::Client;
use crate::ids::ClientId;
use crate::link;
use crate::replicas::ClientConfig;
use crate::server::Server;

impl Server {
    /// Adds a player in this process, with no login, budget or rate limit. With a listener too this
    /// makes a listen server, and without one a standalone game.
    ///
    /// Run the client's `receive`, events and `send` after the server's `send`, and it sees each
    /// tick in the same frame.
    ///
    /// ```
    #[doc = include_str!("doc_setup.txt")]
    /// let mut host = server.connect_local(ClientId::new(1));
    /// server.send(now);
    /// host.receive(now);
    /// assert!(matches!(host.next_event(), Some(ClientEvent::Connected { .. })));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn connect_local(&mut self, client: ClientId) -> Client {
        let (ours, theirs) = link::memory();
        self.open_trusted_session(client, Box::new(ours));
        Client::already_accepted(self.world().protocol(), Box::new(theirs), ClientConfig::default())
    }

    /// Gives a host whose session has ended, as at a load, a new one. Its resources and local actors stay.
    #[doc(hidden)]
    pub fn __reconnect_local(&mut self, id: ClientId, host: &mut Client) {
        let (ours, theirs) = link::memory();
        self.open_trusted_session(id, Box::new(ours));
        host.connect_in_process(Box::new(theirs));
    }
}
