//! One QUIC connection, from its handshake to its last packet.
//!
//! A session that has taken a mailbox always leaves a reason there, after the last message.

use std::time::{Duration, Instant};

use onrep_core::link::{Disconnect, DisconnectKind};
use quinn_proto::{
    Connection, ConnectionError, ConnectionEvent, ConnectionHandle, Endpoint, Event, VarInt,
};

use super::channels::Channels;
use super::closing::Closing;
use super::congestion::lift_window;
use super::{Socket, reason};
use crate::config::Config;
use crate::mailbox::{AcceptQueue, Mailbox, SessionId};

/// Transmits in one turn, after which other sessions get theirs.
const TRANSMITS_PER_TURN: usize = 16;
/// How soon a full socket is tried again.
const SOCKET_RETRY: Duration = Duration::from_millis(1);

/// Who gets the connection once it is established.
pub enum Role {
    /// The holder of this mailbox, unless another address of its dial answers first.
    Client(Mailbox),
    Server(AcceptQueue),
}

pub struct Session {
    id: SessionId,
    handle: ConnectionHandle,
    quic: Connection,
    mailbox: Mailbox,
    role: Role,
    config: Config,
    /// When the handshake began and, after it, when the last packet came.
    heard: Instant,
    phase: Phase,
}

enum Phase {
    Handshaking,
    Open(Box<Channels>),
    Closing(Closing),
}

impl Session {
    pub fn new(
        id: SessionId,
        (handle, quic): (ConnectionHandle, Connection),
        role: Role,
        config: Config,
        now: Instant,
    ) -> Self {
        let mailbox = match &role {
            Role::Client(mailbox) => mailbox.clone(),
            Role::Server(_) => Mailbox::default(),
        };
        Self { id, handle, quic, mailbox, role, config, heard: now, phase: Phase::Handshaking }
    }

    pub fn handle(&self) -> ConnectionHandle {
        self.handle
    }

    pub fn is_handshaking(&self) -> bool {
        matches!(self.phase, Phase::Handshaking)
    }

    pub fn on_packet(&mut self, event: ConnectionEvent, now: Instant) {
        if !self.is_handshaking() {
            self.heard = now;
        }
        if !self.quic.is_drained() {
            self.quic.handle_event(event);
        }
    }

    /// Does all that is due. Returns when to come back, or `None` when the session is over.
    pub fn drive(
        &mut self,
        now: Instant,
        endpoint: &mut Endpoint,
        socket: &mut dyn Socket,
        buffer: &mut Vec<u8>,
    ) -> Option<Instant> {
        if let Phase::Closing(closing) = &mut self.phase {
            return closing.drive(&self.quic, now, socket);
        }
        if self.quic.poll_timeout().is_some_and(|due| due <= now) {
            self.quic.handle_timeout(now);
        }
        while let Some(event) = self.quic.poll_endpoint_events() {
            // The engine tells the endpoint of the end, when it removes the session.
            if !event.is_drained()
                && let Some(reply) = endpoint.handle_event(self.handle, event)
            {
                self.quic.handle_event(reply);
            }
        }
        if let Err(reason) = self.advance(now) {
            return self.close(reason, now, socket);
        }
        let more_to_send = self.transmit(now, socket, buffer);
        let mut drain_deadline = None;
        if let Phase::Open(channels) = &mut self.phase {
            channels.publish(&mut self.quic, now);
            drain_deadline = channels.deadline();
        }
        let timeout = Some(self.heard + self.config.timeout);
        [timeout, drain_deadline, more_to_send, self.quic.poll_timeout()]
            .into_iter()
            .flatten()
            .min()
    }

    /// Takes quinn's events and moves messages. Fails with the reason to close with.
    fn advance(&mut self, now: Instant) -> Result<(), Disconnect> {
        while let Some(event) = self.quic.poll() {
            match (event, &mut self.phase) {
                (Event::Connected, _) => self.establish(now)?,
                (Event::ConnectionLost { reason }, _) => return Err(self.lost(reason, now)),
                (Event::Stream(event), Phase::Open(channels)) => channels.on_stream_event(event)?,
                _ => {}
            }
        }
        // quinn's own timer starts again at the first keep-alive, so it runs late.
        if self.has_timed_out(now) {
            return Err(reason::silence(self.config.timeout));
        }
        match &mut self.phase {
            Phase::Open(channels) => channels.exchange(&mut self.quic, now),
            _ => self.check_race(),
        }
    }

    fn has_timed_out(&self, now: Instant) -> bool {
        now >= self.heard + self.config.timeout
    }

    /// Fails if the dial that this session is part of is over.
    fn check_race(&self) -> Result<(), Disconnect> {
        let mail = self.mailbox.lock();
        if mail.session.is_some() || mail.end.is_some() {
            return Err(Disconnect::new(DisconnectKind::Quit, "the connection is not needed"));
        }
        Ok(())
    }

    fn establish(&mut self, now: Instant) -> Result<(), Disconnect> {
        self.check_race()?;
        // A peer may close in the very flight that ends the handshake, with nothing to deliver.
        if self.quic.is_closed() {
            return Ok(());
        }
        let mut channels =
            Channels::new(&mut self.quic, self.mailbox.clone(), self.config.clone())?;
        channels.publish(&mut self.quic, now);
        self.mailbox.lock().session = Some(self.id);
        self.phase = Phase::Open(Box::new(channels));
        self.heard = now;
        tracing::debug!(peer = %self.quic.remote_address(), "connected");
        if let Role::Server(accept_queue) = &self.role
            && !accept_queue.push(self.mailbox.clone())
        {
            return Err(reason::not_listening());
        }
        Ok(())
    }

    fn lost(&mut self, error: ConnectionError, now: Instant) -> Disconnect {
        if let Phase::Open(channels) = &mut self.phase
            && let Err(reason) = channels.read_rest(&mut self.quic, now)
        {
            return reason;
        }
        reason::of_error(error, self.config.timeout)
    }

    /// Sends for one turn. Returns when to go on, if there may be more.
    fn transmit(
        &mut self,
        now: Instant,
        socket: &mut dyn Socket,
        buffer: &mut Vec<u8>,
    ) -> Option<Instant> {
        for _ in 0..TRANSMITS_PER_TURN {
            if !socket.is_ready() {
                return Some(now + SOCKET_RETRY);
            }
            buffer.clear();
            let transmit = self.quic.poll_transmit(now, socket.max_segments(), buffer)?;
            socket.send(transmit, buffer);
        }
        Some(now)
    }

    /// Closes at once, because the engine is about to end.
    pub fn abort(&mut self, now: Instant, socket: &mut dyn Socket) {
        if matches!(self.phase, Phase::Closing(_)) {
            return;
        }
        let reason = match &self.mailbox.lock().close {
            Some(close) => reason::undelivered(&close.reason),
            None => reason::not_listening(),
        };
        self.close(reason, now, socket);
    }

    /// Tells the holder and the peer. Returns when to tell the peer again, if it may be listening.
    fn close(
        &mut self,
        reason: Disconnect,
        now: Instant,
        socket: &mut dyn Socket,
    ) -> Option<Instant> {
        tracing::debug!(peer = %self.quic.remote_address(), %reason, "connection ended");
        if let Phase::Open(channels) = &mut self.phase {
            channels.publish(&mut self.quic, now);
        }
        let established = !self.is_handshaking();
        let peer_listens = established && !self.has_timed_out(now) && !self.quic.is_closed();
        self.quic.close(now, VarInt::from_u32(0), reason.to_bytes().into());

        let mut mail = self.mailbox.lock();
        // Silence from one address leaves the others in the race.
        if established || (mail.session.is_none() && reason.kind() != DisconnectKind::TimedOut) {
            mail.end.get_or_insert(reason);
            mail.outgoing = Vec::new();
        }
        drop(mail);

        lift_window(&self.quic);
        let closing = Closing::start(&mut self.quic, now, socket);
        let next = peer_listens.then(|| closing.next_repeat());
        self.phase = Phase::Closing(closing);
        next
    }
}

/// Matters only if the thread fails: the holder must not wait for ever.
impl Drop for Session {
    fn drop(&mut self) {
        let mut mail = self.mailbox.lock();
        if mail.end.is_none() && (mail.session == Some(self.id) || std::thread::panicking()) {
            mail.end =
                Some(Disconnect::new(DisconnectKind::Transport, "the network thread failed"));
        }
    }
}
