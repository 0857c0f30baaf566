//! A page's choice of transport.
//!
//! WebTransport is tried first. The WebSocket is opened when that fails or is slow, and the first
//! of the two to be ready is taken. No message is sent on either until then.

use std::net::IpAddr;
use std::time::Duration;

use onrep_core::link::{Disconnect, DisconnectKind};
use web_time::Instant;

use super::{Action, Record, VERSION};
use crate::fingerprint::{Fingerprint, Fingerprints};
use crate::frame::malformed;
use crate::mailbox::Transport;

/// WebTransport's head start, unless the timeout is short. It leaves time for a lost handshake
/// packet to be sent again, so that a lossy link, where TCP does worst, does not end up on TCP.
const HEAD_START: Duration = Duration::from_secs(2);
const NO_ANSWER: &str = "no answer";

/// Which certificates a page accepts.
#[derive(Clone, Debug)]
pub enum Pins {
    /// Those that the browser trusts.
    Public,
    /// These alone.
    Given(Fingerprints),
    /// Those that the server itself names on its WebSocket.
    Asked,
}

/// Where a page came from.
pub struct Origin {
    /// It came over `http://`.
    pub is_plain: bool,
    /// As a URL has it.
    pub host: String,
}

impl Pins {
    /// The URL of the WebSocket at `addr`, whose host is `host`. Fails with why it cannot be used.
    pub fn socket_url(&self, addr: &str, host: &str, page: &Origin) -> Result<String, String> {
        let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        // Whoever could pose as that server could have replaced the page, pins and all.
        let is_pages_own =
            page.is_plain && host.eq_ignore_ascii_case(page.host.trim_matches(['[', ']']));
        match self {
            Self::Public => Ok(format!("wss://{addr}/")),
            Self::Given(_) if !is_local && !is_pages_own => {
                Err("a browser cannot pin a certificate, so it needs `Config::websocket_url`"
                    .into())
            }
            Self::Given(_) | Self::Asked => Ok(format!("ws://{addr}/")),
        }
    }
}

/// The server that a page dials, and the ways that are open to it.
#[derive(Clone)]
pub struct Target {
    /// As the game gave it.
    pub addr: String,
    /// See [`Pins`].
    pub pins: Pins,
    /// Why the WebSocket cannot be used, if it cannot.
    pub no_socket: Option<String>,
}

enum Attempt {
    Untried,
    Pending,
    Ready,
    Failed(String),
    /// The server has no room for it.
    Refused(Disconnect),
}

pub struct Dial {
    target: Target,
    session: Attempt,
    socket: Attempt,
    /// What the server's hello named.
    offered: Option<Vec<Fingerprint>>,
    timeout: Duration,
    /// It restarts only once, or a dial in a tab whose timers are slowed might never end.
    pub has_restarted: bool,
    /// When the WebSocket may be opened, and taken.
    fall_back_at: Instant,
    deadline: Instant,
}

impl Dial {
    pub fn new(target: Target, timeout: Duration, now: Instant) -> Self {
        let socket = target.no_socket.clone().map_or(Attempt::Untried, Attempt::Failed);
        Self {
            target,
            session: Attempt::Untried,
            socket,
            offered: None,
            timeout,
            has_restarted: false,
            fall_back_at: now,
            deadline: now + timeout,
        }
    }

    /// Begins again after a time in which the page did not run, since the server will have given up
    /// on what was begun before.
    pub fn restart(&mut self, now: Instant, actions: &mut Vec<Action>) {
        actions.extend([Action::CloseSession, Action::CloseSocket]);
        *self = Self { has_restarted: true, ..Self::new(self.target.clone(), self.timeout, now) };
    }

    pub fn on_session_ready(&mut self) {
        self.session = Attempt::Ready;
    }

    pub fn on_session_failed(&mut self, cause: String) {
        self.session = Attempt::Failed(cause);
    }

    pub fn on_socket_failed(&mut self, cause: String) {
        if !self.socket.has_failed() {
            self.socket = Attempt::Failed(cause);
        }
    }

    /// Takes the server's first batch. Fails if there is no use in going on by either transport.
    pub fn on_socket_batch(&mut self, mut batch: &[u8]) -> Result<(), Disconnect> {
        let fingerprints = match Record::read(&mut batch)? {
            Record::Hello { version: VERSION, fingerprints } => fingerprints,
            Record::Hello { version, .. } => {
                let text = format!(
                    "the server has version {version} of onrep's browser transport and this page \
                     has {VERSION}; reload the page"
                );
                return Err(Disconnect::new(DisconnectKind::Mismatch, text));
            }
            // The UDP port has a limit of its own, and may have room.
            Record::Close { reason, .. } if reason.kind() == DisconnectKind::LimitExceeded => {
                self.socket = Attempt::Refused(reason);
                return Ok(());
            }
            Record::Close { reason, .. } => return Err(reason),
            _ => return Err(malformed("the server's first record is no hello")),
        };
        // This proves nothing, since anyone can name a certificate. It is here because a browser
        // does not say why it refused one, and the page would go on over TCP with no one the wiser.
        if let Pins::Given(pinned) = &self.target.pins
            && !fingerprints.iter().any(|offered| pinned.as_slice().contains(offered))
        {
            let text = "the server has none of the pinned fingerprints; check the address, or \
                        pin the current list from its `IdentityHandle::fingerprints`";
            return Err(self.failure(DisconnectKind::Untrusted, text));
        }
        self.offered = Some(fingerprints);
        self.socket = Attempt::Ready;
        Ok(())
    }

    /// Starts what is due. Returns the transport to use, once there is one.
    pub fn step(
        &mut self,
        now: Instant,
        actions: &mut Vec<Action>,
    ) -> Result<Option<Transport>, Disconnect> {
        if matches!(self.session, Attempt::Untried) {
            self.start_session(now, actions);
        }
        let may_fall_back = now >= self.fall_back_at || matches!(self.session, Attempt::Failed(_));
        match (&self.session, &self.socket) {
            (Attempt::Ready, _) => return Ok(Some(Transport::WebTransport)),
            (session, Attempt::Ready) if may_fall_back => {
                let cause = session.cause();
                tracing::info!(cause, "WebTransport did not connect, so the WebSocket is used");
                return Ok(Some(Transport::WebSocket));
            }
            (_, Attempt::Untried) if may_fall_back => {
                self.socket = Attempt::Pending;
                actions.push(Action::OpenSocket);
            }
            (Attempt::Failed(_), socket) if socket.has_failed() => {
                return Err(self.give_up(DisconnectKind::Transport));
            }
            _ => {}
        }
        if now >= self.deadline {
            return Err(self.give_up(DisconnectKind::TimedOut));
        }
        Ok(None)
    }

    fn start_session(&mut self, now: Instant, actions: &mut Vec<Action>) {
        let pins = match (&self.target.pins, &self.offered) {
            (Pins::Public, _) => Vec::new(),
            (Pins::Given(pinned), _) => pinned.as_slice().to_vec(),
            (Pins::Asked, Some(offered)) => offered.clone(),
            // With no one to ask, a public certificate may still do.
            (Pins::Asked, None) if self.socket.has_failed() => Vec::new(),
            (Pins::Asked, None) => return,
        };
        self.session = Attempt::Pending;
        self.fall_back_at = now + HEAD_START.min(self.timeout / 3);
        actions.push(Action::OpenSession(pins));
    }

    fn give_up(&self, kind: DisconnectKind) -> Disconnect {
        if let Attempt::Refused(reason) = &self.socket {
            return reason.clone();
        }
        let certificate = match self.target.pins {
            Pins::Public => "`Browsers::public` and a certificate for this name",
            Pins::Given(_) => {
                "`Browsers::pinned`, and the page its current `IdentityHandle::fingerprints`"
            }
            Pins::Asked => "`Browsers::pinned` and a WebSocket that this page may open",
        };
        let mut text = format!(
            "by WebTransport, {}; by WebSocket, {}. Check that the server runs, that its UDP or \
             TCP port is open, and that it takes browsers with {certificate}",
            self.session.cause(),
            self.socket.cause()
        );
        if matches!(self.session, Attempt::Pending) {
            text += ". After many failures a browser holds back WebTransport for up to a minute, so \
                     try again, or reload the page";
        }
        self.failure(kind, &text)
    }

    fn failure(&self, kind: DisconnectKind, cause: &str) -> Disconnect {
        Disconnect::new(kind, format!("cannot connect to {}: {cause}", self.target.addr))
    }
}

impl Attempt {
    fn has_failed(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::Refused(_))
    }

    fn cause(&self) -> &str {
        match self {
            Self::Refused(reason) => reason.text(),
            Self::Failed(cause) => cause.trim_end_matches('.'),
            Self::Untried => "not tried",
            Self::Pending | Self::Ready => NO_ANSWER,
        }
    }
}
