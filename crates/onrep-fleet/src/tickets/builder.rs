//! Issuing tickets, as a matchmaker in Rust does, or a server that sends a player to another.

use std::time::{Duration, SystemTime};

use onrep_core::ClientId;
use serde_json::{Map, Value};

use super::key::TicketKey;
use super::ticket::{Ticket, since_1970};
use super::verifier::MAX_TICKET;
use crate::error::Error;

/// Those that a verifier gives a meaning to.
const STANDARD_CLAIMS: [&str; 6] = ["sub", "aud", "exp", "iat", "nbf", "jti"];

/// A ticket that is yet to be signed, from [`Ticket::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct TicketBuilder {
    player: ClientId,
    server: String,
    lifetime: Duration,
    claims: Map<String, Value>,
}

impl Ticket {
    /// Starts a ticket that lets `player` into the server with that name.
    pub fn builder(player: ClientId, server: &str) -> TicketBuilder {
        let lifetime = Duration::from_secs(60);
        TicketBuilder { player, server: server.to_owned(), lifetime, claims: Map::new() }
    }
}

impl TicketBuilder {
    /// How long it can be used for, to the second. The default is a minute.
    pub fn lifetime(mut self, lifetime: Duration) -> Self {
        self.lifetime = lifetime;
        self
    }

    /// Adds a claim of the game's own. The player can read it, and cannot change it.
    pub fn claim(mut self, name: &str, value: &str) -> Self {
        self.claims.insert(name.to_owned(), value.into());
        self
    }

    /// The token for [`ClientConfig::token`](onrep_core::ClientConfig::token). Each call gives
    /// another ticket.
    ///
    /// Fails if the key is a public one, a claim has a standard name, or the ticket is over 8 kB.
    pub fn sign(&self, key: &TicketKey, now: SystemTime) -> Result<String, Error> {
        if let Some(name) = STANDARD_CLAIMS.iter().find(|name| self.claims.contains_key(**name)) {
            let text = format!("`{name}` is one of a ticket's own claims; give yours another name");
            return Err(Error::Ticket(text));
        }
        let mut id = [0; 16];
        getrandom::fill(&mut id).map_err(|_| {
            Error::Ticket("the system gives no random numbers; allow the `getrandom` call".into())
        })?;
        let now = since_1970(now);
        let mut claims = self.claims.clone();
        claims.insert("sub".into(), self.player.get().to_string().into());
        claims.insert("aud".into(), self.server.as_str().into());
        claims.insert("iat".into(), now.as_secs().into());
        claims.insert("exp".into(), now.saturating_add(self.lifetime).as_secs().into());
        claims.insert("jti".into(), format!("{:032x}", u128::from_le_bytes(id)).into());
        let token = key.sign(&claims)?;
        if token.len() > MAX_TICKET {
            return Err(Error::Ticket(format!(
                "the ticket has {} bytes, and a server takes {MAX_TICKET}; put less in its claims",
                token.len()
            )));
        }
        Ok(token)
    }
}
