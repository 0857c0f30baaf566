//! A client on its way from a name to a connection.
//!
//! The addresses are tried in a staggered race, and the first handshake to finish takes the
//! mailbox. One address's failure leaves the others in the race. A dial that none wins puts a reason
//! in the mailbox, which says what became of each.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use onrep_core::link::{Disconnect, DisconnectKind};
use quinn_proto::crypto::rustls::QuicClientConfig;

use crate::address;
use crate::config::Config;
use crate::error::Error;
use crate::mailbox::{Mailbox, SessionId};
use crate::tls::{ALPN, Trust};

/// The head start that each address has over the next, unless there are too many for that.
const STAGGER: Duration = Duration::from_millis(100);
/// Once a server has answered and failed, the silent addresses get this much longer. The answer is
/// most likely the reason, and the player should not wait the whole timeout for it.
const GRACE: Duration = Duration::from_secs(2);
const NO_ANSWER: &str = "no answer; check that the server runs, that its UDP port is open, and \
                         that the path's MTU lets 1,200 bytes of UDP through";

/// Where the addresses of a host name will arrive.
pub type Lookup = mpsc::Receiver<io::Result<Vec<SocketAddr>>>;

pub struct Dial {
    /// The name that the certificate must have.
    pub host: String,
    pub crypto: Arc<QuicClientConfig>,
    pub config: Config,
    pub mailbox: Mailbox,
    /// The address as the game gave it.
    addr: String,
    lookup: Option<Lookup>,
    untried: VecDeque<SocketAddr>,
    attempts: Vec<Attempt>,
    next_attempt: Instant,
    deadline: Instant,
}

struct Attempt {
    addr: SocketAddr,
    state: State,
}

enum State {
    Pending(SessionId),
    /// No socket could be opened for it.
    NotStarted(io::Error),
    Failed(Disconnect),
}

pub enum Step {
    Try(SocketAddr),
    WaitUntil(Instant),
    /// The dial is lost, and is to be [failed](Dial::fail).
    GiveUp,
    Done,
}

impl Dial {
    pub fn new(addr: &str, trust: Trust, config: Config, now: Instant) -> Result<Self, Error> {
        let (host, literal) = address::parse(addr)?;
        Ok(Self {
            host,
            crypto: Arc::new(trust.into_crypto(addr, ALPN)?),
            deadline: now + config.timeout,
            config,
            mailbox: Mailbox::default(),
            addr: addr.to_owned(),
            lookup: None,
            untried: literal.into_iter().collect(),
            attempts: Vec::new(),
            next_attempt: now,
        })
    }

    /// Whether the host is a name and not an address.
    pub fn needs_lookup(&self) -> bool {
        self.untried.is_empty()
    }

    pub fn await_lookup(&mut self, lookup: Lookup) {
        self.lookup = Some(lookup);
    }

    /// The sessions whose handshakes are under way.
    pub fn pending(&self) -> impl Iterator<Item = SessionId> {
        self.attempts.iter().filter_map(|attempt| match attempt.state {
            State::Pending(session) => Some(session),
            _ => None,
        })
    }

    /// Takes the result of a [`Step::Try`].
    pub fn on_started(&mut self, addr: SocketAddr, session: io::Result<SessionId>, now: Instant) {
        let state = match session {
            Ok(session) => {
                // All addresses start within half of the time that is left.
                let left = self.deadline.saturating_duration_since(now);
                self.next_attempt = now + STAGGER.min(left / 2 / (self.untried.len() as u32 + 1));
                State::Pending(session)
            }
            Err(error) => State::NotStarted(error),
        };
        self.attempts.push(Attempt { addr, state });
    }

    /// Takes the failure of a handshake, if it is one of this dial's.
    pub fn on_failed(&mut self, session: SessionId, reason: &Disconnect, now: Instant) {
        for attempt in &mut self.attempts {
            if matches!(attempt.state, State::Pending(pending) if pending == session) {
                attempt.state = State::Failed(reason.clone());
                self.next_attempt = now;
                let to_start_all = STAGGER * self.untried.len() as u32;
                self.deadline = self.deadline.min(now + to_start_all + GRACE);
            }
        }
    }

    pub fn step(&mut self, now: Instant) -> Step {
        if self.is_settled() {
            return Step::Done;
        }
        match self.lookup.as_ref().map(Lookup::try_recv) {
            None => {}
            Some(Ok(Ok(addrs))) => {
                self.lookup = None;
                self.untried = addrs.into();
            }
            Some(Ok(Err(error))) => {
                self.end(DisconnectKind::Transport, &error.to_string());
                return Step::Done;
            }
            Some(Err(_)) if now < self.deadline => return Step::WaitUntil(self.deadline),
            Some(Err(_)) => {
                self.end(DisconnectKind::TimedOut, "looking up the name took too long");
                return Step::Done;
            }
        }
        if now >= self.deadline || (self.untried.is_empty() && self.pending().next().is_none()) {
            return Step::GiveUp;
        }
        match self.untried.pop_front_if(|_| now >= self.next_attempt) {
            Some(addr) => Step::Try(addr),
            None if self.untried.is_empty() => Step::WaitUntil(self.deadline),
            None => Step::WaitUntil(self.next_attempt.min(self.deadline)),
        }
    }

    /// Whether the race is won or lost, or the holder has left with nothing to deliver.
    fn is_settled(&self) -> bool {
        let mut mail = self.mailbox.lock();
        if mail.session.is_some() {
            return true;
        }
        if let Some(reason) = mail.abandonment() {
            mail.finish(reason);
        }
        mail.end.is_some()
    }

    /// Ends the dial with what became of each address. `obstacle` gives what a pending handshake
    /// has met, other than silence.
    pub fn fail(&self, obstacle: impl Fn(SessionId) -> Option<String>) {
        // A reason's text is cut short, so answers come first, and one cause is given once.
        let mut attempts: Vec<_> = self.attempts.iter().collect();
        attempts.sort_by_key(|attempt| match attempt.state {
            State::Failed(_) => 0,
            State::Pending(_) => 1,
            State::NotStarted(_) => 2,
        });
        let mut causes: Vec<(String, Vec<String>)> = Vec::new();
        for attempt in &attempts {
            let cause = match &attempt.state {
                State::Failed(reason) => reason.text().to_owned(),
                State::Pending(session) => obstacle(*session).unwrap_or_else(|| NO_ANSWER.into()),
                State::NotStarted(error) => format!("cannot open a socket: {error}"),
            };
            match causes.iter_mut().find(|(known, _)| *known == cause) {
                Some((_, addrs)) => addrs.push(attempt.addr.to_string()),
                None => causes.push((cause, vec![attempt.addr.to_string()])),
            }
        }
        let kind = match attempts.first().map(|attempt| &attempt.state) {
            None => return self.end(DisconnectKind::Transport, "the name has no address"),
            Some(State::Failed(reason)) => reason.kind(),
            Some(State::Pending(_)) => DisconnectKind::TimedOut,
            Some(State::NotStarted(_)) => DisconnectKind::Transport,
        };
        let parts: Vec<_> =
            causes.iter().map(|(cause, addrs)| self.describe(cause, addrs)).collect();
        self.end(kind, &parts.join(". Also "));
    }

    fn describe(&self, cause: &str, addrs: &[String]) -> String {
        match addrs {
            [only] if *only == self.addr => cause.to_owned(),
            [a, b, c, rest @ ..] if !rest.is_empty() => {
                format!("at {a}, {b}, {c} and {} more, {cause}", rest.len())
            }
            _ => format!("at {}, {cause}", addrs.join(" and ")),
        }
    }

    fn end(&self, kind: DisconnectKind, cause: &str) {
        let reason = Disconnect::new(kind, format!("cannot connect to {}: {cause}", self.addr));
        tracing::debug!(%reason, "connection failed");
        self.mailbox.lock().finish(reason);
    }
}
