//! Connections that have no session yet. Each may send one `Hello`, and is sent nothing but word that it was read.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use super::builds::Builds;
use super::dispatch::Pending;
use super::{Login, Server, ServerEvent};
use crate::collections::Set;
use crate::error::Error;
use crate::ids::{ClientId, SessionIndex};
use crate::link::{Channel, Connection, Disconnect, DisconnectKind};
use crate::world::Build;

use crate::wire::Fault;
use crate::wire::messages::{Hello, Kind, LoginSeen, UNEXPECTED};
use crate::world::Protocol;

/// A `Hello` may be this much longer than our own manifest, for its token and another build's parts.
const HELLO_SLACK: usize = 64 << 10;
/// The logins of one tick are expected to bring no more pairs than this, unless one alone does.
const NEW_PAIRS_PER_TICK: usize = 1 << 16;

// A player reads these, so they name no setting. The server's log does.
const FULL: &str = "the server is full; try again later";
const BUSY: &str = "the server is busy with other logins; try again in a moment";
const BUSY_ADDRESS: &str = "too many logins from your address are waiting; try again in a moment";

struct PendingLogin {
    link: Box<dyn Connection>,
    /// As it was when it connected, so that moving to another address frees no place.
    host: Option<IpAddr>,
    /// Matches it with its [`Login`].
    serial: u64,
    /// When it connected, or when the game was asked. Unset until the next `receive`.
    since: Option<Duration>,
    has_said_hello: bool,
    /// What its `Hello` said, until the game is asked.
    unasked: Option<Login>,
    /// The game has been given its [`Login`].
    is_asked: bool,
    /// The game has accepted it as this player, who has moved to another server. It waits to be redirected, or for
    /// the player's actors to come back.
    held_as: Option<Held>,
    /// It has been sent a `LoginSeen`.
    is_told_to_wait: bool,
}

#[derive(Clone, Copy)]
struct Held {
    player: ClientId,
    build: Build,
}

pub(super) struct PendingLogins {
    /// Oldest first.
    logins: Vec<PendingLogin>,
    builds: Builds,
    serials: u64,
}

/// What has become of a pending login.
enum Progress {
    Waiting,
    Resumes { session: SessionIndex, gone: u64 },
}

/// What counts as one host. One with IPv6 is commonly given a whole network of 64 bits.
fn host_of(addr: SocketAddr) -> IpAddr {
    match addr.ip().to_canonical() {
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
        ip => ip,
    }
}

impl PendingLogins {
    pub(super) fn new(protocol: &Protocol) -> Self {
        Self { logins: Vec::new(), builds: Builds::new(protocol), serials: 0 }
    }

    fn add(&mut self, mut link: Box<dyn Connection>, host: Option<IpAddr>) {
        link.set_max_message(self.builds.manifest_bytes + HELLO_SLACK);
        self.serials += 1;
        let serial = self.serials;
        self.logins.push(PendingLogin {
            link,
            host,
            serial,
            since: None,
            has_said_hello: false,
            unasked: None,
            is_asked: false,
            held_as: None,
            is_told_to_wait: false,
        });
    }

    /// Whether `limit` or more come from this host.
    fn has_at_least(&self, limit: usize, host: IpAddr) -> bool {
        let from_host = || self.logins.iter().filter(|pending| pending.host == Some(host));
        self.logins.len() >= limit && from_host().count() >= limit
    }

    /// The connection of a login, unless it has ended.
    pub(super) fn take(&mut self, login: &Login) -> Option<Box<dyn Connection>> {
        let position = self.logins.iter().position(|pending| pending.serial == login.serial)?;
        Some(self.logins.remove(position).link)
    }

    pub(super) fn hold(&mut self, login: &Login, player: ClientId) {
        if let Some(pending) = self.logins.iter_mut().find(|pending| pending.serial == login.serial)
        {
            pending.held_as = Some(Held { player, build: login.build });
        }
    }

    pub(super) fn held(&self) -> Set<ClientId> {
        self.logins.iter().filter_map(|pending| Some(pending.held_as?.player)).collect()
    }

    pub(super) fn take_held(&mut self, player: ClientId) -> Option<(Box<dyn Connection>, Build)> {
        let is_theirs =
            |pending: &PendingLogin| pending.held_as.is_some_and(|it| it.player == player);
        let pending = self.logins.remove(self.logins.iter().position(is_theirs)?);
        Some((pending.link, pending.held_as?.build))
    }

    pub(super) fn end_held(&mut self, player: ClientId, text: &str) {
        while let Some((mut link, _)) = self.take_held(player) {
            link.close(Disconnect::new(DisconnectKind::Refused, text));
        }
    }

    pub(super) fn end_all_held(&mut self, reason: &Disconnect) {
        for mut pending in self.logins.extract_if(.., |pending| pending.held_as.is_some()) {
            pending.link.close(reason.clone());
        }
    }

    /// Ends those that have said hello, and gives each one's serial and whether the game was asked.
    /// One that is held stays, since the game has accepted it.
    pub(super) fn close_greeted(&mut self, reason: &Disconnect) -> Vec<(u64, bool)> {
        let mut closed = Vec::new();
        let ends = |pending: &mut PendingLogin| pending.has_said_hello && pending.held_as.is_none();
        for mut pending in self.logins.extract_if(.., ends) {
            pending.link.close(reason.clone());
            closed.push((pending.serial, pending.is_asked));
        }
        closed
    }

    pub(super) fn close_all(&mut self, reason: &Disconnect) {
        for mut pending in self.logins.drain(..) {
            pending.link.close(reason.clone());
        }
    }
}

impl Server {
    /// Takes a connection that came by some other way than a listener, such as a
    /// [simulated link](crate::link::simulated). Its client logs in as any other.
    pub fn add_connection(&mut self, link: impl Connection) {
        self.begin_login(Box::new(link));
    }

    fn begin_login(&mut self, link: Box<dyn Connection>) {
        let host = link.peer_addr().map(host_of);
        let per_address = self.config.max_pending_logins_per_address;
        if self.logins.logins.len() >= self.config.max_pending_logins {
            self.turn_away(link, "ServerConfig::max_pending_logins", BUSY);
        } else if host.is_some_and(|host| self.logins.has_at_least(per_address, host)) {
            self.turn_away(link, "ServerConfig::max_pending_logins_per_address", BUSY_ADDRESS);
        } else {
            self.logins.add(link, host);
        }
    }

    /// Lets a client in under an id of the game's choice. A session that has that id ends first.
    /// Fails if the client has gone meanwhile, or the server is full.
    ///
    /// In a [cluster](crate::cluster) it fails with [`Error::Moved`] for a player who has moved away, and redirects them.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// let (ours, theirs) = onrep::link::memory();
    /// server.add_connection(ours);
    /// let client = Client::new(&protocol, theirs, ClientConfig::default().token("swordfish"));
    ///
    /// server.receive(now);
    /// while let Some(event) = server.next_event() {
    ///     match event {
    ///         ServerEvent::Login(login) if login.token() == "swordfish" => {
    ///             server.accept(login, ClientId::new(7))?;
    ///         }
    ///         ServerEvent::Login(login) => server.refuse(login, "wrong password"),
    ///         _ => {}
    ///     }
    /// }
    /// assert!(server.clients().eq([ClientId::new(7)]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn accept(&mut self, login: Login, client: ClientId) -> Result<(), Error> {
        if let Some(server) = self.hold_if_moved(&login, client) {
            return Err(Error::Moved { client, server });
        }
        let link = self.logins.take(&login).ok_or(Error::NotConnected(Some(client)))?;
        self.admit(client, link, login.build)
    }

    /// Gives an accepted login its session, if there is room.
    pub(super) fn admit(
        &mut self,
        client: ClientId,
        link: Box<dyn Connection>,
        build: Build,
    ) -> Result<(), Error> {
        let replaces_a_session = self.sessions.index_of(client).is_some();
        if self.sessions.len() >= self.config.max_clients && !replaces_a_session {
            let limit = "ServerConfig::max_clients";
            self.turn_away(link, limit, FULL);
            return Err(Error::OverLimit { name: client.to_string(), limit });
        }
        self.open_remote_session(client, link, build);
        Ok(())
    }

    /// Ends a connection for which the setting `limit` leaves no room.
    fn turn_away(&mut self, mut link: Box<dyn Connection>, limit: &str, text: &str) {
        tracing::info!(addr = ?link.peer_addr(), limit, "a connection was turned away");
        link.close(Disconnect::new(DisconnectKind::LimitExceeded, text));
        self.count_failed_login(DisconnectKind::LimitExceeded);
    }

    /// Turns a client away, with a reason that it can read.
    pub fn refuse(&mut self, login: Login, reason: &str) {
        if let Some(mut link) = self.logins.take(&login) {
            link.close(Disconnect::new(DisconnectKind::Refused, reason));
            self.count_failed_login(DisconnectKind::Refused);
        }
    }

    /// Takes new connections, and reads those that have no session.
    pub(super) fn receive_logins(&mut self) {
        while let Some(link) = self.listeners.iter_mut().find_map(|listener| listener.accept()) {
            self.begin_login(link);
        }
        let mut position = 0;
        while position < self.logins.logins.len() {
            match self.poll_login(position) {
                Ok(Progress::Waiting) => position += 1,
                Ok(Progress::Resumes { session, gone }) => {
                    let link = self.logins.logins.remove(position).link;
                    self.resume_session(session, link, gone);
                }
                Err(reason) => {
                    let mut pending = self.logins.logins.remove(position);
                    let addr = pending.link.peer_addr();
                    tracing::info!(?addr, %reason, "a connection ended before login");
                    pending.link.close(reason.clone());
                    self.count_failed_login(reason.kind());
                    if pending.is_asked && pending.held_as.is_none() {
                        self.raise(ServerEvent::LoginAbandoned { login: pending.serial, reason });
                    }
                }
            }
        }
        self.ask_about_logins();
    }

    /// Hands the game the oldest logins, as many as one tick can take in. A join costs in proportion
    /// to the actors that it brings, so a crowd that joins a large world is spread over ticks.
    fn ask_about_logins(&mut self) {
        if self.logins.logins.iter().all(|pending| pending.unasked.is_none()) {
            return;
        }
        let pairs_each = self.sender.mean_pairs().unwrap_or(self.world.len());
        let count = (NEW_PAIRS_PER_TICK / pairs_each.max(1)).max(1);
        let unasked = self.logins.logins.iter_mut().filter(|pending| pending.unasked.is_some());
        for pending in unasked.take(count) {
            pending.since = Some(self.clock.now());
            pending.is_asked = true;
            let login = pending.unasked.take().map(ServerEvent::Login);
            self.pending.extend(login.map(Pending::Event));
        }
    }

    /// An error is why the connection has to end.
    fn poll_login(&mut self, position: usize) -> Result<Progress, Disconnect> {
        let now = self.clock.now();
        let pending = &mut self.logins.logins[position];
        pending.link.poll(now);
        // Most logins are answered in the tick in which they are read, and never get this far.
        if pending.has_said_hello && !pending.is_told_to_wait {
            pending.is_told_to_wait = true;
            pending.link.send(Channel::Ordered, LoginSeen.write(&mut self.scratch.out));
            pending.link.flush(now);
        }
        while let Some(hello) = self.read_hello(position)? {
            let addr = self.logins.logins[position].link.peer_addr();
            let build = self.logins.builds.admit(&hello).map_err(|mismatch| {
                let reason = Disconnect::new(DisconnectKind::Mismatch, mismatch);
                self.raise(ServerEvent::Mismatched { addr, reason: reason.clone() });
                reason
            })?;
            // A client whose session has ended meanwhile logs in as a new one.
            if let Some(resume) = hello.resume
                && let Some(session) = self.sessions.resumable(resume.token)
                && self.sessions.get(session).is_some_and(|it| it.downlink.dialect == build.dialect)
            {
                return Ok(Progress::Resumes { session, gone: resume.gone });
            }
            self.refuse_if_draining()?;
            let pending = &mut self.logins.logins[position];
            pending.unasked =
                Some(Login { serial: pending.serial, token: hello.token, addr, build });
        }

        let pending = &mut self.logins.logins[position];
        if let Some(reason) = pending.link.closed() {
            return Err(reason);
        }
        let waited = now.saturating_sub(*pending.since.get_or_insert(now));
        let text = if pending.held_as.is_some() && waited > self.config.login_timeout {
            "your actors have moved to a server that does not answer; try again later"
        } else if pending.is_asked && waited > self.config.login_timeout {
            "the game did not answer the login within `ServerConfig::login_timeout`"
        } else if !pending.has_said_hello && waited > self.config.hello_timeout {
            "no login came within `ServerConfig::hello_timeout`"
        } else {
            return Ok(Progress::Waiting);
        };
        Err(Disconnect::new(DisconnectKind::TimedOut, text))
    }

    /// The next message of a pending login, which has to be its first `Hello`.
    fn read_hello(&mut self, position: usize) -> Result<Option<Hello>, Fault> {
        let pending = &mut self.logins.logins[position];
        if pending.link.recv(&mut self.scratch.message).is_none() {
            return Ok(None);
        }
        let (kind, mut reader) = Kind::of(&self.scratch.message)?;
        if kind != Kind::Hello || pending.has_said_hello {
            return Err(UNEXPECTED);
        }
        pending.has_said_hello = true;
        Hello::read(&mut reader).map(Some)
    }
}
