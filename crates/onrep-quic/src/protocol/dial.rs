//! A client on its way from a name to a connection.
//!
//! The addresses are tried in a staggered race. The first handshake to finish takes the mailbox,
//! and a dial that has not been won by its deadline puts a reason there.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use onrep_core::link::{Disconnect, DisconnectKind};
use quinn_proto::ClientConfig;
use rustls::pki_types::DnsName;

use super::transport_config;
use crate::config::Config;
use crate::error::Error;
use crate::mailbox::{Mailbox, Outgoing, SessionId};
use crate::tls::Trust;

/// The head start that each address has over the next.
const STAGGER: Duration = Duration::from_millis(100);

/// Where the addresses of a host name will arrive.
pub type Lookup = mpsc::Receiver<io::Result<Vec<SocketAddr>>>;

pub struct Dial {
    pub host: String,
    pub client: ClientConfig,
    pub config: Config,
    pub mailbox: Mailbox,
    /// The sessions that have been started.
    pub attempts: Vec<SessionId>,
    /// Why the latest address could not even be tried.
    pub failure: Option<String>,
    addr: String,
    lookup: Option<Lookup>,
    untried: VecDeque<SocketAddr>,
    next_attempt: Instant,
    deadline: Instant,
}

pub enum Step {
    Try(SocketAddr),
    WaitUntil(Instant),
    Done,
}

impl Dial {
    pub fn new(addr: &str, trust: Trust, config: Config, now: Instant) -> Result<Self, Error> {
        let (host, literal) = parse(addr).ok_or_else(|| Error::Address(addr.to_owned()))?;
        let mut client = ClientConfig::new(Arc::new(trust.into_crypto(addr)?));
        client.transport_config(transport_config(&config));
        Ok(Self {
            host,
            client,
            deadline: now + config.timeout,
            config,
            mailbox: Mailbox::default(),
            attempts: Vec::new(),
            failure: None,
            addr: addr.to_owned(),
            lookup: None,
            untried: literal.into_iter().collect(),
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

    pub fn started(&mut self, session: SessionId, now: Instant) {
        self.attempts.push(session);
        self.next_attempt = now + STAGGER;
    }

    pub fn step(&mut self, now: Instant) -> Step {
        if self.is_settled() {
            return Step::Done;
        }
        if let Some(answer) = self.lookup.as_ref().and_then(|lookup| lookup.try_recv().ok()) {
            self.lookup = None;
            match answer {
                Ok(addrs) => self.untried = addrs.into(),
                Err(error) => self.failure = Some(error.to_string()),
            }
        }
        if self.lookup.is_none() && self.untried.is_empty() && self.attempts.is_empty() {
            let cause = self.failure.take().unwrap_or_else(|| "the name has no address".into());
            return self.fail(DisconnectKind::Transport, &cause);
        }
        if now >= self.deadline {
            let cause = match self.lookup {
                Some(_) => "looking up the name took too long",
                None => "no answer; check that the server runs and that its UDP port is open",
            };
            return self.fail(DisconnectKind::TimedOut, cause);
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
        if let Some(close) = &mail.close {
            let has_to_deliver = close.drain && mail.outgoing.iter().any(Outgoing::is_reliable);
            if !has_to_deliver {
                mail.end = Some(close.reason.clone());
            }
        }
        mail.end.is_some()
    }

    fn fail(&self, kind: DisconnectKind, cause: &str) -> Step {
        let reason = Disconnect::new(kind, format!("cannot connect to {}: {cause}", self.addr));
        tracing::debug!(%reason, "connection failed");
        self.mailbox.lock().end = Some(reason);
        Step::Done
    }
}

/// The name that the certificate must have, and the address if no lookup is needed.
fn parse(addr: &str) -> Option<(String, Option<SocketAddr>)> {
    if let Ok(literal) = addr.parse::<SocketAddr>() {
        return (literal.port() != 0).then(|| (literal.ip().to_string(), Some(literal)));
    }
    let (host, port) = addr.rsplit_once(':')?;
    DnsName::try_from(host).ok()?;
    (port.parse::<u16>().ok()? != 0).then(|| (host.to_owned(), None))
}
