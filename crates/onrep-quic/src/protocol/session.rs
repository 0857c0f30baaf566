//! One QUIC connection, from its handshake to its last packet.
//!
//! A session that has taken a mailbox always leaves a reason there, after the last message.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use onrep_core::link::{Disconnect, DisconnectKind};
use quinn_proto::{
    Connection, ConnectionError, ConnectionEvent, ConnectionHandle, Endpoint, Event, StreamEvent,
    VarInt,
};

use super::channels::Channels;
use super::closing::Closing;
use super::congestion::Congestion;
use super::path::Path;
use super::tunnel::{Headers, Tunnel};
use super::{Socket, reason};
use crate::config::Config;
use crate::ending;
use crate::mailbox::{AcceptQueue, Mailbox, SessionId, Transport};

/// Makes the tunnel of a connection whose TLS handshake is over, if its protocol has one.
pub type OpenTunnel = Arc<dyn Fn(&Connection, Instant) -> Option<Box<dyn Tunnel>> + Send + Sync>;

/// Who gets the connection once it is established.
pub enum Role {
    /// The holder of this mailbox, unless another address of its dial answers first.
    Client(Mailbox),
    Server(AcceptQueue, Option<OpenTunnel>),
}

pub struct Session {
    id: SessionId,
    handle: ConnectionHandle,
    quic: Connection,
    mailbox: Mailbox,
    role: Role,
    config: Config,
    path: Path,
    phase: Phase,
    tunnel: Option<Box<dyn Tunnel>>,
    /// The peer closed in the very flight that ended the handshake.
    is_turned_away: bool,
    /// Why the handshake failed, unless by silence.
    failure: Option<Disconnect>,
}

enum Phase {
    /// This includes a tunnel's own handshake.
    Handshaking,
    Open(Box<Channels>),
    /// The peer has been told the reason through the tunnel. QUIC goes on until it has ended its side,
    /// or until this time.
    Parting(Instant, Disconnect),
    Closing(Closing),
}

impl Session {
    pub fn new(
        id: SessionId,
        (handle, quic): (ConnectionHandle, Connection),
        congestion: Congestion,
        role: Role,
        config: Config,
        now: Instant,
    ) -> Self {
        let mailbox = match &role {
            Role::Client(mailbox) => mailbox.clone(),
            Role::Server(..) => Mailbox::default(),
        };
        let path = Path::new(config.timeout, congestion, now);
        Self {
            id,
            handle,
            quic,
            mailbox,
            role,
            config,
            path,
            phase: Phase::Handshaking,
            tunnel: None,
            is_turned_away: false,
            failure: None,
        }
    }

    pub fn handle(&self) -> ConnectionHandle {
        self.handle
    }

    pub fn is_handshaking(&self) -> bool {
        matches!(self.phase, Phase::Handshaking)
    }

    /// Whether it is a browser's, and no page has begun to use it.
    pub fn is_awaiting_page(&self) -> bool {
        self.is_handshaking() && self.tunnel.is_some()
    }

    pub fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Open(_))
    }

    pub fn peer(&self) -> SocketAddr {
        self.quic.remote_address()
    }

    pub fn failure(&self) -> Option<&Disconnect> {
        self.failure.as_ref()
    }

    /// What keeps the handshake from finishing, if there is more to tell than silence.
    pub fn obstacle(&self) -> Option<String> {
        if let Some(error) = self.path.send_error() {
            return Some(format!("this machine cannot send: {error}"));
        }
        let text = "the server answered, but the handshake did not finish; the path loses too \
                    much, or its MTU does not allow 1,200 bytes of UDP";
        (self.quic.stats().udp_rx.datagrams > 0).then(|| text.to_owned())
    }

    pub fn on_packet(&mut self, event: ConnectionEvent, now: Instant) {
        // The timeout bounds the whole of a handshake, however many packets it takes.
        if !self.is_handshaking() {
            self.path.on_packet(now);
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
        // Lost data goes first, so that the sender sees how much of the window it leaves.
        if self.is_open() && self.path.has_new_loss() {
            self.path.transmit(&mut self.quic, now, socket, buffer);
        }
        if let Err(reason) = self.advance(now)
            && let Some(reason) = self.part(reason, now)
        {
            return self.close(reason, now, socket);
        }
        let tunnel = self.tunnel.as_ref().and_then(|tunnel| tunnel.deadline());
        let Phase::Open(channels) = &mut self.phase else {
            let more = self.path.transmit(&mut self.quic, now, socket, buffer);
            let parting =
                if let Phase::Parting(until, _) = self.phase { Some(until) } else { None };
            return [Some(self.path.deadline()), parting, tunnel, more, self.quic.poll_timeout()]
                .into_iter()
                .flatten()
                .min();
        };
        let is_forced = channels.relieve(&mut self.quic, &self.path, now);
        self.path.probe(&mut self.quic, now, is_forced, socket, buffer);
        let more = self.path.transmit(&mut self.quic, now, socket, buffer);
        channels.publish(&mut self.quic, &self.path, now);
        let watch = Some(self.path.deadline().min(self.path.next_probe()));
        let sending = channels.deadline(&self.quic);
        [watch, sending, tunnel, more, self.quic.poll_timeout()].into_iter().flatten().min()
    }

    /// Takes quinn's events and moves messages. Fails with the reason to close with.
    fn advance(&mut self, now: Instant) -> Result<(), Disconnect> {
        while let Some(event) = self.quic.poll() {
            match (event, &mut self.phase) {
                (Event::Connected, _) => self.on_connected(now)?,
                (Event::ConnectionLost { reason }, _) => return Err(self.lost(reason, now)),
                // A browser may stop a stream that it has read whole. If it has not, writing fails.
                (Event::Stream(StreamEvent::Stopped { .. }), Phase::Open(_))
                    if self.tunnel.is_none() =>
                {
                    return Err(reason::stopped());
                }
                (Event::Stream(event), phase) => {
                    if let (Some(tunnel), StreamEvent::Readable { id }) = (&mut self.tunnel, &event)
                    {
                        tunnel.on_readable(*id);
                    }
                    if let Phase::Open(channels) = phase {
                        channels.on_stream_event(event);
                    }
                }
                _ => {}
            }
        }
        self.path.check(&mut self.quic, now)?;
        if let (Phase::Handshaking, Some(tunnel)) = (&self.phase, &mut self.tunnel) {
            tunnel.read(&mut self.quic, now)?;
            if let Some(headers) = tunnel.negotiate(&mut self.quic)? {
                self.establish(headers, Transport::WebTransport, now)?;
            }
        }
        match &mut self.phase {
            Phase::Open(channels) => {
                channels.exchange(&mut self.quic, &mut self.path, &mut self.tunnel, now)?;
                self.tunnel.as_mut().map_or(Ok(()), |tunnel| tunnel.write(&mut self.quic, now))
            }
            Phase::Parting(until, reason) => {
                let has_ended =
                    self.tunnel.as_mut().is_none_or(|it| it.await_end(&mut self.quic, now));
                if has_ended || now >= *until { Err(reason.clone()) } else { Ok(()) }
            }
            _ => self.check_race(),
        }
    }

    /// Fails if the dial that this session is part of is over.
    fn check_race(&self) -> Result<(), Disconnect> {
        let mail = self.mailbox.lock();
        if mail.session.is_some() || mail.end.is_some() {
            return Err(Disconnect::new(DisconnectKind::Quit, "the connection is not needed"));
        }
        Ok(())
    }

    fn on_connected(&mut self, now: Instant) -> Result<(), Disconnect> {
        self.check_race()?;
        if self.quic.is_closed() {
            self.is_turned_away = true;
            return Ok(());
        }
        if let Role::Server(_, Some(open_tunnel)) = &self.role {
            self.tunnel = open_tunnel(&self.quic, now);
        }
        match self.tunnel {
            Some(_) => Ok(()),
            None => self.establish(Headers::default(), Transport::Quic, now),
        }
    }

    fn establish(
        &mut self,
        headers: Headers,
        transport: Transport,
        now: Instant,
    ) -> Result<(), Disconnect> {
        let mut channels =
            Channels::new(&mut self.quic, headers, self.mailbox.clone(), self.config.clone())?;
        channels.publish(&mut self.quic, &self.path, now);
        self.mailbox.lock().establish(self.id, transport);
        self.phase = Phase::Open(Box::new(channels));
        self.path.on_packet(now);
        tracing::debug!(peer = %self.quic.remote_address(), %transport, "connected");
        if let Role::Server(accept_queue, _) = &self.role
            && !accept_queue.push(self.mailbox.clone())
        {
            return Err(ending::not_listening());
        }
        Ok(())
    }

    fn lost(&mut self, error: ConnectionError, now: Instant) -> Disconnect {
        if let Phase::Open(channels) = &mut self.phase
            && let Err(reason) = channels.read_rest(&mut self.quic, &mut self.tunnel, now)
        {
            return reason;
        }
        match (&self.tunnel, error) {
            (
                Some(tunnel),
                ConnectionError::ApplicationClosed(_) | ConnectionError::ConnectionClosed(_),
            ) => tunnel.departure(),
            (_, error) => reason::of_error(error, self.config.timeout),
        }
    }

    /// Starts to tell the peer of the end through the tunnel. Gives the reason back if there is nothing
    /// to wait for, and QUIC is to be closed.
    fn part(&mut self, mut reason: Disconnect, now: Instant) -> Option<Disconnect> {
        let Some(tunnel) = &mut self.tunnel else { return Some(reason) };
        // A browser gives up all of a session's streams when its page leaves.
        if reason == reason::stopped() {
            reason = tunnel.departure();
        }
        let peer_listens = now < self.path.deadline() && !self.quic.is_closed();
        if matches!(self.phase, Phase::Parting(..))
            || !peer_listens
            || !tunnel.say_goodbye(&mut self.quic, &reason, now)
        {
            return Some(reason);
        }
        if let Phase::Open(channels) = &mut self.phase {
            channels.publish(&mut self.quic, &self.path, now);
        }
        self.mailbox.lock().finish(reason.clone());
        self.phase = Phase::Parting(now + self.config.timeout, reason);
        None
    }

    /// Closes at once, because the engine is about to end.
    pub fn abort(&mut self, now: Instant, socket: &mut dyn Socket) {
        if matches!(self.phase, Phase::Closing(_)) {
            return;
        }
        let reason = match &self.mailbox.lock().close {
            Some(close) => ending::undelivered(&close.reason),
            None => ending::not_listening(),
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
            channels.publish(&mut self.quic, &self.path, now);
        }
        let established = !self.is_handshaking();
        let peer_listens = established && now < self.path.deadline() && !self.quic.is_closed();
        let code = self.tunnel.as_ref().map_or(0, |tunnel| tunnel.close_code());
        self.quic.close(now, VarInt::from_u32(code), reason.to_bytes().into());

        let mut mail = self.mailbox.lock();
        // A server that finished the handshake and then closed has spoken for the whole dial.
        if established || (self.is_turned_away && mail.session.is_none()) {
            mail.finish(reason);
        } else if reason.kind() != DisconnectKind::TimedOut {
            self.failure = Some(reason);
        }
        drop(mail);

        // quinn holds back a close while data waits on a full window (quinn-rs/quinn#2785). A closed
        // connection sends nothing else.
        let congestion = self.path.congestion();
        let closing = congestion.without_window(|| Closing::start(&mut self.quic, now, socket));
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
