//! Connections that have no session yet. They may send one `Hello`, and are sent nothing.

use std::time::Duration;

use super::inbound::Pending;
use super::{Login, Server, ServerEvent};
use crate::error::Error;
use crate::ids::ClientId;
use crate::link::{Connection, Disconnect, DisconnectKind};
use crate::protocol::manifest::difference;
use crate::wire::message::{Hello, Kind, UNEXPECTED};
use crate::wire::{Fault, VERSION};

/// A `Hello` may be this much longer than our own manifest, for its token and another build's parts.
const HELLO_SLACK: usize = 64 << 10;

pub(super) struct Applicant {
    pub(super) link: Box<dyn Connection>,
    serial: u64,
    /// When it connected, or when the game was asked; unset until the next `receive`.
    since: Option<Duration>,
    asked: bool,
}

impl Server {
    /// Takes a connection that came by some other way than a listener, such as a
    /// [simulated link](crate::link::simulated). Its client logs in as any other.
    pub fn add_connection(&mut self, link: impl Connection) {
        self.add_applicant(Box::new(link));
    }

    fn add_applicant(&mut self, mut link: Box<dyn Connection>) {
        if self.applicants.len() >= self.config.max_pending_logins {
            return link.close(Fault::Limit("ServerConfig::max_pending_logins").into());
        }
        link.set_max_message(
            self.manifest.iter().map(|part| part.0.len() + 12).sum::<usize>() + HELLO_SLACK,
        );
        self.serials += 1;
        self.applicants.push(Applicant { link, serial: self.serials, since: None, asked: false });
    }

    /// Lets a client in under an id of the game's choice. A session that has that id ends first.
    /// Fails if the client has gone meanwhile, or the server is full.
    pub fn accept(&mut self, login: Login, client: ClientId) -> Result<(), Error> {
        let mut link = self.take_applicant(&login).ok_or(Error::NotConnected(Some(client)))?;
        if self.seats.len() >= self.config.max_clients && self.seats.seat_of(client).is_none() {
            let limit = "ServerConfig::max_clients";
            link.close(Fault::Limit(limit).into());
            return Err(Error::OverLimit { name: client.to_string(), limit });
        }
        self.open_session(client, link, self.config.bandwidth);
        Ok(())
    }

    /// Turns a client away, with a reason that it can read.
    pub fn refuse(&mut self, login: Login, reason: &str) {
        if let Some(mut link) = self.take_applicant(&login) {
            link.close(Disconnect::new(DisconnectKind::Refused, reason));
        }
    }

    fn take_applicant(&mut self, login: &Login) -> Option<Box<dyn Connection>> {
        let at = self.applicants.iter().position(|applicant| applicant.serial == login.serial)?;
        Some(self.applicants.remove(at).link)
    }

    pub(super) fn receive_applicants(&mut self, now: Duration) {
        while let Some(link) = self.listeners.iter_mut().find_map(|listener| listener.accept()) {
            self.add_applicant(link);
        }
        let mut at = 0;
        while at < self.applicants.len() {
            match self.hear_applicant(at, now) {
                Ok(None) => at += 1,
                Ok(Some((seat, gone))) => {
                    let link = self.applicants.remove(at).link;
                    self.resume_session(seat, link, gone);
                }
                Err(reason) => {
                    let mut link = self.applicants.remove(at).link;
                    tracing::info!(addr = ?link.peer_addr(), %reason, "a connection ended before login");
                    link.close(reason);
                }
            }
        }
    }

    /// Gives the seat that the applicant resumes, with its count of `Gone` messages.
    fn hear_applicant(
        &mut self,
        at: usize,
        now: Duration,
    ) -> Result<Option<(u32, u64)>, Disconnect> {
        let (applicant, message) = (&mut self.applicants[at], &mut self.buffers.message);
        applicant.link.poll(now);
        while applicant.link.recv(message).is_some() {
            let (Kind::Hello, mut reader) = Kind::of(message)? else {
                return Err(UNEXPECTED.into());
            };
            if std::mem::replace(&mut applicant.asked, true) {
                return Err(UNEXPECTED.into());
            }
            let hello = Hello::read(&mut reader)?;
            let mismatch = match hello.version {
                VERSION => difference(&self.manifest, &hello.manifest),
                other => Some(format!(
                    "the server speaks wire version {VERSION} and the client {other}; build both with the same onrep"
                )),
            };
            if let Some(mismatch) = mismatch {
                let reason = Disconnect::new(DisconnectKind::Mismatch, mismatch);
                let (addr, told) = (applicant.link.peer_addr(), reason.clone());
                self.pending
                    .push_back(Pending::Event(ServerEvent::Mismatched { addr, reason: told }));
                return Err(reason);
            }
            if let Some(resumed) =
                hello.resume.and_then(|(token, gone)| Some((*self.tokens.get(&token)?, gone)))
            {
                return Ok(Some(resumed));
            }
            applicant.since = Some(now);
            let login = Login {
                serial: applicant.serial,
                token: hello.token,
                addr: applicant.link.peer_addr(),
            };
            self.pending.push_back(Pending::Event(ServerEvent::Login(login)));
        }
        let (timeout, why) = match applicant.asked {
            true => (
                self.config.login_timeout,
                "the game did not answer the login within `ServerConfig::login_timeout`",
            ),
            false => {
                (self.config.hello_timeout, "no login came within `ServerConfig::hello_timeout`")
            }
        };
        match applicant.link.closed() {
            Some(reason) => Err(reason),
            None if now > *applicant.since.get_or_insert(now) + timeout => {
                Err(Disconnect::new(DisconnectKind::TimedOut, why))
            }
            None => Ok(None),
        }
    }
}
