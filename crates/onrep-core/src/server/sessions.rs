//! The start, pause and end of sessions. Each `Joined` is followed by one `Left`.

use super::inbound::Pending;
use super::{Server, ServerEvent, secret};
use crate::client::{Client, ClientConfig};
use crate::error::Error;
use crate::ids::ClientId;
use crate::link;
use crate::link::{Channel, Connection, Disconnect, DisconnectKind};
use crate::send::Session;
use crate::stream::StreamWriter;
use crate::wire::Fault;
use crate::wire::message::{Gone, ResumeToken, Welcome};

impl Server {
    /// Adds a player in this process, with no login, budget or rate limit. With a listener too this makes
    /// a listen server, and without one a standalone game.
    ///
    /// Run the client's `receive`, events and `send` after the server's `send`, and it sees each
    /// tick in the same frame.
    pub fn connect_local(&mut self, client: ClientId) -> Client {
        let (ours, theirs) = link::memory();
        self.open_session(client, Box::new(ours), None);
        self.session_of(client).into_iter().for_each(|session| session.intake.trusted = true);
        Client::already_accepted(&self.world.protocol, Box::new(theirs), ClientConfig::default())
    }

    /// The clients that have a session, interrupted ones too.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.seats.clients().map(|(_, client)| client)
    }

    /// Ends a client's session at once, with a reason that it can read.
    pub fn kick(&mut self, client: ClientId, reason: &str) -> Result<(), Error> {
        let seat = self.seats.seat_of(client).ok_or(Error::NotConnected(Some(client)))?;
        self.end_session(seat, Disconnect::new(DisconnectKind::Kicked, reason));
        Ok(())
    }

    /// Sets the bytes a second that one client may be sent. With `None`, only congestion limits it.
    pub fn set_bandwidth(
        &mut self,
        client: ClientId,
        bytes_per_second: Option<u32>,
    ) -> Result<(), Error> {
        self.session_of(client)?.budget.rate = bytes_per_second.map(|rate| rate.max(1));
        Ok(())
    }

    /// Opens a byte stream to a client, which gets it as an event with this name.
    pub fn open_stream(&mut self, client: ClientId, name: &str) -> Result<StreamWriter, Error> {
        let protocol = self.world.protocol.clone();
        let session = Some(self.session_of(client)?).filter(|session| session.link.is_some());
        session.ok_or(Error::NotConnected(Some(client)))?.streams.open(name, protocol.limits())
    }

    fn session_of(&mut self, client: ClientId) -> Result<&mut Session, Error> {
        let seat = self.seats.seat_of(client);
        seat.and_then(|seat| self.seats.session_mut(seat)).ok_or(Error::NotConnected(Some(client)))
    }

    pub(super) fn open_session(
        &mut self,
        client: ClientId,
        link: Box<dyn Connection>,
        rate: Option<u32>,
    ) {
        if let Some(seat) = self.seats.seat_of(client) {
            self.end_session(
                seat,
                Disconnect::new(DisconnectKind::Replaced, "logged in from elsewhere"),
            );
        }
        self.serials += 1;
        let token = ResumeToken([secret(), secret()]);
        let seat = self.seats.insert(Session::new(
            client,
            self.serials,
            token,
            rate,
            self.config.first_tick,
        ));
        if !self.config.resume_grace.is_zero() {
            self.tokens.insert(token, seat);
        }
        self.interest.seat_filled(seat);
        let mut removed: Vec<_> = self.world.level.removed.iter().copied().collect();
        removed.sort_unstable();
        // Those that end this tick are told of then, after their last calls.
        let ending: crate::collections::Set<_> =
            self.world.journal.ending.iter().map(|index| self.world.entry(*index).id).collect();
        for id in removed.into_iter().filter(|id| !ending.contains(id)) {
            self.seats.push_gone(seat, Gone::Level(id));
        }
        self.welcome(seat, link, false);
        tracing::info!(%client, "joined");
        self.pending.push_back(Pending::Event(ServerEvent::Joined(client)));
    }

    /// Moves a session to a new connection, even if the old one still seems alive.
    pub(super) fn resume_session(&mut self, seat: u32, mut link: Box<dyn Connection>, gone: u64) {
        let Some(session) = self.seats.session_mut(seat) else { return };
        if !session.acknowledge_gone(gone) {
            return link.close(Fault::Invalid("a resume that does not fit its session").into());
        }
        if let Some(mut old) = session.detach() {
            old.close(Disconnect::new(DisconnectKind::Replaced, "resumed on another connection"));
        }
        session.intake.restart();
        let client = session.client;
        self.welcome(seat, link, true);
        tracing::info!(%client, "resumed");
        self.pending.push_back(Pending::Event(ServerEvent::Resumed(client)));
    }

    fn welcome(&mut self, seat: u32, mut link: Box<dyn Connection>, resumed: bool) {
        link.set_max_message(self.world.protocol.limits().client_message());
        self.seats.attach(seat, link, self.tick);
        self.observe_connection(seat);
        let Some(session) = self.seats.session_mut(seat) else { return };
        let welcome = Welcome {
            client: session.client,
            resumed,
            tick: self.tick,
            seq: session.flight.next_seq(),
            time: self.world.time,
            grace: self.config.resume_grace,
            epoch: self.epoch,
            token: session.token,
        };
        welcome.write(&mut self.buffers.out);
        session.send(Channel::Ordered, self.buffers.out.bytes());
    }

    /// Deals with a connection that has ended by itself, after the calls that came before its end.
    pub(super) fn lose_link(&mut self, seat: u32, reason: Disconnect) {
        let (now, grace) = (self.now(), self.config.resume_grace);
        let Some(session) = self.seats.session_mut(seat) else { return };
        session.detach();
        if reason.is_interruption() && !grace.is_zero() {
            session.expires = Some(now + grace);
            tracing::info!(client = %session.client, %reason, "interrupted");
            self.pending.push_back(Pending::Event(ServerEvent::Interrupted {
                client: session.client,
                reason,
            }));
        } else {
            self.tokens.remove(&session.token);
            self.pending.push_back(Pending::End { seat, serial: session.serial, reason });
        }
    }

    pub(super) fn end_session(&mut self, seat: u32, reason: Disconnect) {
        let left = self.remove_session(seat, reason);
        self.pending.extend(left);
    }

    /// Ends a session, and gives what tells the game so.
    pub(super) fn remove_session(&mut self, seat: u32, reason: Disconnect) -> Option<Pending> {
        self.observe_departure(seat);
        let mut session = self.seats.remove(seat)?;
        let client = session.client;
        tracing::info!(%client, %reason, "left");
        if let Some(mut link) = session.detach() {
            link.close(reason.clone());
        }
        self.tokens.remove(&session.token);
        self.interest.seat_emptied(seat);
        self.world.audience.viewers.remove(&client);
        let mut owned: Vec<_> = self.world.owned_by(client).collect();
        owned.sort_unstable();
        Some(Pending::Left { client, reason, owned })
    }

    pub(super) fn close_all(&mut self, reason: &Disconnect) {
        for mut applicant in self.applicants.drain(..) {
            applicant.link.close(reason.clone());
        }
        // From the back, so that no pair has to move.
        (0..self.seats.end()).rev().for_each(|seat| self.end_session(seat, reason.clone()));
    }
}
