//! Checking tickets. One is spent only if nothing else is wrong with it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, SystemTime};

use super::config::TicketsConfig;
use super::error::TicketError::{self, Malformed};
use super::key::TicketKey;
use super::ticket::{Ticket, since_1970};
use super::used::Used;

/// Bounds what anyone can have a server parse. A ticket with an RSA signature has about 600 bytes.
pub(super) const MAX_TICKET: usize = 8192;

/// Checks the join tickets of one server, and accepts each only once.
///
/// A ticket is a JWT with `kid` in its header, and the claims `sub` (the player's id, as a decimal
/// string), `aud` (the server's name), `iat`, `exp` and `jti` (any unique string).
///
/// ```
/// use std::time::SystemTime;
///
/// use onrep::ClientId;
/// use onrep::fleet::{Ticket, TicketError, TicketKey, Tickets, TicketsConfig};
///
/// let now = SystemTime::now();
/// let key = TicketKey::from_secret("2027-01", "at least 32 bytes that nobody can guess")?;
/// let mut tickets = Tickets::new("eu-7", TicketsConfig::default(), now);
/// tickets.add_key(key.clone());
///
/// let token = Ticket::builder(ClientId::new(42), "eu-7").sign(&key, now)?;
/// assert_eq!(tickets.verify(&token, now)?.player(), ClientId::new(42));
/// assert_eq!(tickets.verify(&token, now).err(), Some(TicketError::Reused));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Tickets {
    server: String,
    config: TicketsConfig,
    /// In whole seconds, as issuers write `iat`. Or one issued just after would count as earlier.
    started: Duration,
    keys: BTreeMap<String, TicketKey>,
    used: Used,
}

impl Tickets {
    /// A verifier with no key yet, for the server that tickets call `server`. No two running servers
    /// may share a name, since each would accept a ticket once.
    pub fn new(server: &str, config: TicketsConfig, now: SystemTime) -> Self {
        Self {
            server: server.to_owned(),
            config,
            started: Duration::from_secs(since_1970(now).as_secs()),
            keys: BTreeMap::new(),
            used: Used::default(),
        }
    }

    /// Accepts tickets that name this key. It replaces a key with the same id.
    pub fn add_key(&mut self, key: TicketKey) {
        self.keys.insert(key.id().to_owned(), key);
    }

    /// Stops accepting tickets that name this key, and gives whether there was one. Players who
    /// joined with them stay.
    pub fn remove_key(&mut self, id: &str) -> bool {
        self.keys.remove(id).is_some()
    }

    /// Checks a [login's token](onrep_core::Login::token), and spends it if it is good.
    pub fn verify(&mut self, token: &str, now: SystemTime) -> Result<Ticket, TicketError> {
        let now = since_1970(now);
        let earliest_now = now.saturating_sub(self.config.leeway);
        let latest_now = now.saturating_add(self.config.leeway);
        self.used.forget_expired(earliest_now);

        let ticket = self.open(token.trim())?;
        let id = ticket.id()?;
        let expires = ticket.time("exp")?.ok_or(Malformed("it has no `exp`"))?;
        let issued = ticket.time("iat")?;
        if !ticket.is_for(&self.server)? {
            return Err(TicketError::Misdirected);
        }
        if expires <= earliest_now {
            return Err(TicketError::Expired);
        }
        if expires > latest_now.saturating_add(self.config.max_lifetime) {
            return Err(TicketError::TooLongLived);
        }
        if issued.max(ticket.time("nbf")?) > Some(latest_now) {
            return Err(TicketError::NotYetValid);
        }
        if !self.config.accepts_earlier
            && issued.ok_or(Malformed("it has no `iat`"))? < self.started
        {
            return Err(TicketError::BeforeStart);
        }
        self.used.spend(id, expires)?;
        Ok(ticket)
    }

    fn open(&self, token: &str) -> Result<Ticket, TicketError> {
        if token.is_empty() {
            return Err(TicketError::Missing);
        }
        if token.len() > MAX_TICKET {
            return Err(Malformed("it is longer than 8 kB"));
        }
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| Malformed("it is not a signed JWT; give the token as it was issued"))?;
        if header.crit.is_some() {
            return Err(Malformed("its header has `crit`, and this server knows no extension"));
        }
        let id = header.kid.ok_or(Malformed("its header has no `kid` to name its key"))?;
        let key = self.keys.get(&id).ok_or(TicketError::UnknownKey)?;
        Ticket::from_claims(key.verify(token)?)
    }
}

impl fmt::Debug for Tickets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tickets")
            .field("server", &self.server)
            .field("keys", &self.keys.values())
            .finish_non_exhaustive()
    }
}
