//! The start, pause and end of sessions. Each `Joined` is followed by one `Left`.

use super::dispatch::Pending;
use super::intake::Intake;
use super::sessions::Session;
use super::{Server, ServerEvent};

use crate::error::Error;
use crate::ids::{ClientId, SessionIndex};
use crate::link::{Channel, Connection, Disconnect, DisconnectKind};
use crate::secret::secret;
use crate::send::Downlink;
use crate::stream::StreamWriter;
use crate::versions::DialectIndex;
use crate::wire::Fault;
use crate::wire::messages::{ResumeToken, Welcome};
use crate::world::Build;

impl Server {
    /// The clients that have a session, interrupted ones too.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.sessions.iter().map(|(_, session)| session.client)
    }

    /// Ends a client's session at once, with a reason that it can read.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// let client = server.connect_local(ClientId::new(1));
    /// server.kick(ClientId::new(1), "idle for too long")?;
    /// assert_eq!(server.clients().count(), 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn kick(&mut self, client: ClientId, reason: &str) -> Result<(), Error> {
        let index = self.session_of(client)?.id.index;
        self.end_session(index, Disconnect::new(DisconnectKind::Kicked, reason));
        Ok(())
    }

    /// Sets the bytes a second that one client may be sent. With `None`, only congestion limits it.
    pub fn set_bandwidth(
        &mut self,
        client: ClientId,
        bytes_per_second: Option<u32>,
    ) -> Result<(), Error> {
        self.session_of(client)?.downlink.budget.rate = bytes_per_second.map(|rate| rate.max(1));
        Ok(())
    }

    /// Opens a byte stream to a client, which gets it as an event with this name.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// use std::io::Write;
    ///
    /// let client = server.connect_local(ClientId::new(1));
    /// let mut writer = server.open_stream(ClientId::new(1), "map")?;
    /// writer.write_all(b"..#..")?;
    /// writer.finish();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn open_stream(&mut self, client: ClientId, name: &str) -> Result<StreamWriter, Error> {
        let protocol = self.world.protocol().clone();
        let downlink = &mut self.session_of(client)?.downlink;
        if !downlink.is_connected() {
            return Err(Error::NotConnected(Some(client)));
        }
        downlink.streams.open(name, protocol.limits())
    }

    fn session_of(&mut self, client: ClientId) -> Result<&mut Session, Error> {
        let index = self.sessions.index_of(client);
        index
            .and_then(|index| self.sessions.get_mut(index))
            .ok_or(Error::NotConnected(Some(client)))
    }

    /// Opens a session for a client in this process, to which no budget or rate applies.
    pub(crate) fn open_trusted_session(&mut self, client: ClientId, link: Box<dyn Connection>) {
        let build = Build { version: self.world.schema().version, dialect: DialectIndex::CURRENT };
        self.open_session(client, link, (build, None), Intake::trusted());
    }

    pub(super) fn open_remote_session(
        &mut self,
        client: ClientId,
        link: Box<dyn Connection>,
        build: Build,
    ) {
        self.open_session(client, link, (build, self.config.bandwidth), Intake::default());
    }

    fn open_session(
        &mut self,
        client: ClientId,
        link: Box<dyn Connection>,
        (build, bandwidth): (Build, Option<u32>),
        intake: Intake,
    ) {
        if let Some(former) = self.sessions.index_of(client) {
            let reason = Disconnect::new(DisconnectKind::Replaced, "logged in from elsewhere");
            self.end_session(former, reason);
        }
        let token = ResumeToken([secret(), secret()]);
        let index =
            self.sessions.insert(client, token, Downlink::new(bandwidth, build.dialect), intake);
        if !self.config.resume_grace.is_zero() {
            self.sessions.allow_resume(token, index);
        }
        self.sender.add_session(index, self.config.first_tick);
        self.relevancy.add_session(index, client);
        self.world.set_build(client, Some(build));
        self.world.add_level_client(client);
        self.welcome(index, link, false);
        tracing::info!(%client, "joined");
        self.raise_for_session(index, ServerEvent::Joined);
    }

    /// Moves a session to a new connection, even if the old one still seems alive. The client has
    /// applied `gone` of the session's `Gone` messages.
    pub(super) fn resume_session(
        &mut self,
        index: SessionIndex,
        mut link: Box<dyn Connection>,
        gone: u64,
    ) {
        let Some(session) = self.sessions.get_mut(index) else { return };
        if !self
            .sender
            .acknowledge_gone(index, gone, |era| self.world.confirm_era(session.client, era))
        {
            return link.close(Fault::Invalid("a resume that does not fit its session").into());
        }
        if let Some(mut old) = session.downlink.detach() {
            old.close(Disconnect::new(DisconnectKind::Replaced, "resumed on another connection"));
        }
        session.intake.restart();
        let client = session.client;
        self.abandon_replies(index);
        self.count_packets(index);
        self.welcome(index, link, true);
        tracing::info!(%client, "resumed");
        self.raise_for_session(index, ServerEvent::Resumed);
    }

    pub(super) fn raise_for_session(
        &mut self,
        index: SessionIndex,
        event: fn(ClientId) -> ServerEvent,
    ) {
        if let Some(&Session { id, client, .. }) = self.sessions.get(index) {
            self.pending.push_back(Pending::SessionEvent { session: id, client, event });
        }
    }

    /// Gives a session its connection, and tells the client.
    fn welcome(&mut self, index: SessionIndex, mut link: Box<dyn Connection>, resumed: bool) {
        let Some(session) = self.sessions.get_mut(index) else { return };
        link.set_max_message(self.world.protocol().limits().client_message());
        session.downlink.connection = Some(link);
        session.expires = None;
        let welcome = Welcome {
            client: session.client,
            resumed,
            tick: self.tick,
            seq: self.sender.restart(index, self.tick),
            time: self.world.steady_time(),
            scale: self.world.anchored_scale(),
            grace: self.config.resume_grace,
            epoch: self.epoch,
            token: session.token,
        };
        // First, so that statistics and profiles count the welcome.
        self.observe_connection(index);
        if let Some(session) = self.sessions.get_mut(index) {
            session.downlink.send(Channel::Ordered, welcome.write(&mut self.scratch.out));
        }
    }

    /// Deals with a connection that has ended by itself.
    pub(super) fn lose_connection(&mut self, index: SessionIndex, reason: Disconnect) {
        let Some(session) = self.sessions.get_mut(index) else { return };
        session.downlink.detach();
        let grace = self.config.resume_grace;
        if reason.is_interruption() && !grace.is_zero() {
            session.expires = Some(self.clock.now() + grace);
            let client = session.client;
            tracing::info!(%client, %reason, "interrupted");
            self.abandon_replies(index);
            self.raise(ServerEvent::Interrupted { client, reason });
        } else {
            self.end_session_in_turn(index, reason);
        }
    }

    /// Ends an interrupted session whose grace period is over.
    pub(super) fn expire_if_due(&mut self, index: SessionIndex) {
        let Some(session) = self.sessions.get_mut(index) else { return };
        if session.expires.is_some_and(|expires| self.clock.now() >= expires) {
            session.expires = None;
            let text = "did not resume within the grace period";
            self.end_session_in_turn(index, Disconnect::new(DisconnectKind::TimedOut, text));
        }
    }

    /// Ends a session once the calls that it has already sent have run.
    fn end_session_in_turn(&mut self, index: SessionIndex, reason: Disconnect) {
        let Some(&Session { id, token, .. }) = self.sessions.get(index) else { return };
        self.sessions.forbid_resume(token);
        self.pending.push_back(Pending::End { session: id, reason });
    }

    /// Ends a session at once. Its calls that have yet to run are dropped.
    pub(super) fn end_session(&mut self, index: SessionIndex, reason: Disconnect) {
        if let Some(left) = self.remove_session(index, reason) {
            self.pending.push_back(left);
        }
    }

    /// Ends a session, and gives what tells the game so.
    pub(super) fn remove_session(
        &mut self,
        index: SessionIndex,
        reason: Disconnect,
    ) -> Option<Pending> {
        self.observe_departure(index);
        self.count_departure(index, reason.kind());
        let mut session = self.sessions.remove(index)?;
        let client = session.client;
        tracing::info!(%client, %reason, "left");
        if let Some(mut link) = session.downlink.detach() {
            link.close(reason.clone());
        }
        self.sender.remove_session(index);
        self.relevancy.remove_session(index);
        self.world.lose_all_replies(Some(client), &reason);
        self.world.remove_level_client(client);
        self.world.set_build(client, None);
        self.world.forget_sightings_by(client);
        self.inputs.end_session(&mut self.world, client);
        self.writes.end_session(&mut self.world, client);
        Some(Pending::Left { departure: self.departure_of(client), reason })
    }

    pub(super) fn close_all(&mut self, reason: &Disconnect) {
        self.logins.close_all(reason);
        self.close_cluster_links(reason);
        // From the back, so that no pair has to move.
        for index in self.sessions.indexes().rev() {
            self.end_session(index, reason.clone());
        }
    }
}
