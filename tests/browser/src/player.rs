//! A client that remembers its events. The page and the native client are both one.

use std::time::Duration;

use onrep::StreamReader;
use onrep::link::{Connection, Disconnect};
use onrep::prelude::*;

use crate::game::{self, Heard, Pawn};
use crate::side::Game;

/// A client and what has happened to it.
pub struct Player {
    /// The client.
    pub client: Client,
    /// The server's calls.
    pub heard: Heard,
    /// How each connection started.
    pub starts: Vec<Start>,
    /// Why its link last failed, within the server's grace period.
    pub interruption: Option<Disconnect>,
    /// Why its session ended.
    pub end: Option<Disconnect>,
    /// How often it has been sent to another server.
    pub redirects: u32,
    /// The last byte stream that the server opened.
    pub reader: Option<StreamReader>,
    /// Whether the scenario expects the link to end. If not, that is a failure at once.
    pub may_lose_link: bool,
}

impl Player {
    /// Starts logging in.
    pub fn new(connection: impl Connection, token: &str) -> Self {
        let config = ClientConfig::default().token(token);
        Self::of(Client::new(&game::protocol(), connection, config))
    }

    /// Follows a client that has been made.
    pub fn of(client: Client) -> Self {
        Self {
            client,
            heard: Heard::default(),
            starts: Vec::new(),
            interruption: None,
            end: None,
            redirects: 0,
            reader: None,
            may_lose_link: false,
        }
    }

    /// The pawn that it owns, once that has arrived.
    pub fn pawn(&self) -> Option<Ref<Pawn>> {
        let world = self.client.world();
        world.iter::<Pawn>().map(|(pawn, _)| pawn).find(|pawn| world.is_mine(*pawn))
    }

    /// Whether its world is the one of this [`game::digest`].
    pub fn has_world(&self, digest: u32) -> bool {
        game::digest(self.client.world()) == digest
    }

    /// Checks that it holds its own secret and no other.
    pub fn check_secrets(&self) {
        let world = self.client.world();
        let own = game::secret_of(self.client.id().expect("a session"));
        for (actor, pawn) in world.iter::<Pawn>() {
            assert_eq!(pawn.secret, if world.is_mine(actor) { &own } else { "" });
        }
    }
}

impl Game for Player {
    fn frame(&mut self, now: Duration) {
        self.client.receive(now);
        while let Some(event) = self.client.next_event() {
            match event {
                ClientEvent::Connected { start, .. } => self.starts.push(start),
                ClientEvent::Call(call) => self.heard.add(&call),
                ClientEvent::Stream(reader) => self.reader = Some(reader),
                ClientEvent::Redirected => self.redirects += 1,
                ClientEvent::Interrupted(reason) => {
                    assert!(self.may_lose_link, "a client was interrupted: {reason}");
                    self.interruption = Some(reason);
                }
                ClientEvent::Disconnected(reason) => {
                    assert!(self.may_lose_link, "a client was disconnected: {reason}");
                    self.end = Some(reason);
                }
                _ => {}
            }
        }
        self.client.send(now);
    }
}
