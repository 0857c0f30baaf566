//! One QUIC connection on the network thread, from its handshake to its last packet.
//!
//! A session that has taken a mailbox always leaves a reason there, after the last message.

use std::mem;
use std::time::{Duration, Instant};

use bytes::Bytes;
use onrep_core::link::{Channel, Disconnect, DisconnectKind};
use quinn_proto::{
    Connection, ConnectionError, ConnectionEvent, ConnectionHandle, Endpoint, Event, StreamEvent,
    Transmit, VarInt,
};

use crate::congestion::lift_window;
use crate::listener::Lobby;
use crate::mailbox::{Close, Mailbox};
use crate::receiver::Receiver;
use crate::sender::{Sender, stopped};
use crate::socket::Socket;
use crate::{Config, reason};

/// Transmits in one turn, after which other sessions get theirs.
const TURN: usize = 16;
/// How soon a full socket is tried again.
const SOCKET_RETRY: Duration = Duration::from_millis(1);
/// How often an unanswered close is sent again. At 50% loss one reason in 500 is missed.
const CLOSE_REPEATS: u32 = 8;

pub struct Session {
    id: usize,
    pub port: usize,
    pub handle: ConnectionHandle,
    /// Its entry among the reactor's timers.
    pub timer: Option<Instant>,
    quic: Connection,
    mailbox: Mailbox,
    /// Where a server's session goes once it is established.
    lobby: Option<Lobby>,
    config: Config,
    /// When the handshake began and, after it, when the last packet came.
    heard: Instant,
    phase: Phase,
}

enum Phase {
    Handshaking,
    Open(Box<Open>),
    /// We closed, and repeat the packets that say why until the peer answers.
    Closing {
        packets: Vec<(Transmit, Vec<u8>)>,
        repeats: u32,
        next: Instant,
    },
    Over,
}

struct Open {
    sender: Sender,
    receiver: Receiver,
    outgoing: Vec<(Channel, Bytes)>,
    /// While delivering before a close: the sender's progress, and when it last changed.
    draining: Option<(u64, Instant)>,
}

impl Session {
    pub fn new(
        (id, port): (usize, usize),
        (handle, quic): (ConnectionHandle, Connection),
        mailbox: Mailbox,
        lobby: Option<Lobby>,
        config: Config,
    ) -> Self {
        let (heard, phase) = (Instant::now(), Phase::Handshaking);
        Self { id, port, handle, timer: None, quic, mailbox, lobby, config, heard, phase }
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
        socket: &mut Socket,
        buffer: &mut Vec<u8>,
    ) -> Option<Instant> {
        if matches!(self.phase, Phase::Closing { .. }) {
            return self.repeat_close(now, socket);
        }
        if self.quic.poll_timeout().is_some_and(|due| due <= now) {
            self.quic.handle_timeout(now);
        }
        while let Some(event) = self.quic.poll_endpoint_events() {
            // The reactor tells the endpoint of the end, when it removes the session.
            if !event.is_drained()
                && let Some(reply) = endpoint.handle_event(self.handle, event)
            {
                self.quic.handle_event(reply);
            }
        }
        if let Err(reason) = self.take_events(now).and_then(|()| self.exchange(now)) {
            return self.close(reason, now, socket, buffer);
        }
        let again = self.transmit(now, socket, buffer);
        self.publish(now);
        let mut due = self.heard + self.config.timeout;
        if let Phase::Open(open) = &self.phase
            && let Some((_, since)) = open.draining
        {
            due = due.min(since + self.config.timeout);
        }
        [Some(due), again, self.quic.poll_timeout()].into_iter().flatten().min()
    }

    fn take_events(&mut self, now: Instant) -> Result<(), Disconnect> {
        while let Some(event) = self.quic.poll() {
            match (event, &mut self.phase) {
                (Event::Connected, _) => self.establish(now)?,
                (Event::ConnectionLost { reason }, _) => return Err(self.lost(reason, now)),
                (Event::Stream(event), Phase::Open(open)) => match event {
                    StreamEvent::Readable { id } => open.receiver.on_readable(id),
                    StreamEvent::Finished { id } => open.sender.on_finished(id),
                    StreamEvent::Stopped { .. } => return Err(stopped()),
                    _ => {}
                },
                _ => {}
            }
        }
        // quinn's own timer starts again at the first keep-alive, so it runs late.
        if now >= self.heard + self.config.timeout {
            return Err(reason::silence(self.config.timeout));
        }
        if self.is_handshaking() { self.check_race() } else { Ok(()) }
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
        let mut sender = Sender::new(&mut self.quic)?;
        let mut mail = self.mailbox.lock();
        mail.session = Some(self.id);
        mail.status = sender.status(&mut self.quic, now);
        drop(mail);
        let open = Open { sender, receiver: Receiver::default(), outgoing: vec![], draining: None };
        self.phase = Phase::Open(Box::new(open));
        self.heard = now;
        tracing::debug!(peer = %self.quic.remote_address(), "connected");
        if let Some(lobby) = &self.lobby {
            lobby
                .lock()
                .as_mut()
                .ok_or_else(reason::not_listening)?
                .push_back(self.mailbox.clone());
        }
        Ok(())
    }

    /// Reads what the streams still hold, since the peer was told that it had arrived.
    fn lost(&mut self, error: ConnectionError, now: Instant) -> Disconnect {
        let reason = reason::of_error(error, self.config.timeout);
        let Phase::Open(open) = &mut self.phase else { return reason };
        let max_message = self.mailbox.lock().max_message;
        open.receiver.read(&mut self.quic, now, max_message, usize::MAX).err().unwrap_or(reason)
    }

    /// Moves messages between the mailbox and quinn. Fails with the reason to close with.
    fn exchange(&mut self, now: Instant) -> Result<(), Disconnect> {
        let Phase::Open(open) = &mut self.phase else { return Ok(()) };
        let mut mail = self.mailbox.lock();
        mail.rung = false;
        mem::swap(&mut mail.outgoing, &mut open.outgoing);
        let space = self.config.max_queued_bytes.saturating_sub(mail.inbox.reliable.cost);
        let (max_message, close) = (mail.max_message, mail.close.clone());
        drop(mail);
        if let Some(Close { reason, drain: false }) = close {
            return Err(reason);
        }
        // What arrives after a close is read and discarded, or two closing peers would deadlock.
        let space = if close.is_some() { usize::MAX } else { space };
        open.receiver.read(&mut self.quic, now, max_message, space)?;
        for (channel, bytes) in open.outgoing.drain(..) {
            open.sender.push(&mut self.quic, channel, bytes);
        }
        open.sender.write(&mut self.quic)?;

        let Some(close) = close else { return Ok(()) };
        if open.sender.finish(&mut self.quic) {
            return Err(close.reason);
        }
        let progress = open.sender.progress();
        open.draining.take_if(|(before, _)| *before != progress);
        let (_, since) = *open.draining.get_or_insert((progress, now));
        if now >= since + self.config.timeout { Err(undelivered(&close.reason)) } else { Ok(()) }
    }

    /// Sends for one turn. Returns when to go on, if there may be more.
    fn transmit(
        &mut self,
        now: Instant,
        socket: &mut Socket,
        buffer: &mut Vec<u8>,
    ) -> Option<Instant> {
        for _ in 0..TURN {
            if !socket.is_ready() {
                return Some(now + SOCKET_RETRY);
            }
            buffer.clear();
            let transmit = self.quic.poll_transmit(now, socket.max_segments(), buffer)?;
            socket.send(transmit, buffer);
        }
        Some(now)
    }

    fn publish(&mut self, now: Instant) {
        let Phase::Open(open) = &mut self.phase else { return };
        let status = open.sender.status(&mut self.quic, now);
        let mut mail = self.mailbox.lock();
        mail.status = status;
        mail.paused = open.receiver.is_paused();
        for message in open.receiver.whole.drain(..) {
            if mail.close.is_none() {
                mail.inbox.push(message, self.config.max_queued_bytes);
            }
        }
    }

    /// Closes at once, because the thread is about to end.
    pub fn abort(&mut self, now: Instant, socket: &mut Socket, buffer: &mut Vec<u8>) {
        if !matches!(self.phase, Phase::Closing { .. }) {
            let close = self.mailbox.lock().close.clone();
            let reason = close.map_or_else(reason::not_listening, |c| undelivered(&c.reason));
            self.close(reason, now, socket, buffer);
        }
    }

    fn close(
        &mut self,
        reason: Disconnect,
        now: Instant,
        socket: &mut Socket,
        buffer: &mut Vec<u8>,
    ) -> Option<Instant> {
        tracing::debug!(peer = %self.quic.remote_address(), %reason, "connection ended");
        self.publish(now);
        let established = matches!(mem::replace(&mut self.phase, Phase::Over), Phase::Open(_));
        let silent = now >= self.heard + self.config.timeout;
        let peer_waits = established && !silent && !self.quic.is_closed();
        self.quic.close(now, VarInt::from_u32(0), reason.to_bytes().into());

        let mut mail = self.mailbox.lock();
        // Silence from one address leaves the others in the race.
        if established || (mail.session.is_none() && reason.kind() != DisconnectKind::TimedOut) {
            mail.end.get_or_insert(reason);
            mail.outgoing = Vec::new();
        }
        drop(mail);

        lift_window(&self.quic);
        let mut packets = Vec::new();
        for _ in 0..TURN {
            buffer.clear();
            let Some(transmit) = self.quic.poll_transmit(now, 1, buffer) else { break };
            packets.push((transmit, buffer.clone()));
        }
        let repeats = if peer_waits { CLOSE_REPEATS } else { 0 };
        send_all(&packets, socket);
        let next = now + self.close_interval();
        self.phase = Phase::Closing { packets, repeats, next };
        peer_waits.then_some(next)
    }

    /// quinn's timers are left alone here, so the endpoint does not forget the connection and
    /// answer the peer with a reset that has no reason.
    fn repeat_close(&mut self, now: Instant, socket: &mut Socket) -> Option<Instant> {
        let interval = self.close_interval();
        let answered = self.quic.is_drained() || self.quic.stats().frame_rx.connection_close > 0;
        let Phase::Closing { packets, repeats, next } = &mut self.phase else { return None };
        if !answered && now >= *next {
            send_all(packets, socket);
            *repeats -= 1;
            *next = now + interval;
        }
        (!answered && *repeats > 0).then_some(*next)
    }

    fn close_interval(&self) -> Duration {
        self.quic.rtt().clamp(Duration::from_millis(20), Duration::from_millis(250))
    }
}

fn send_all(packets: &[(Transmit, Vec<u8>)], socket: &mut Socket) {
    for (transmit, bytes) in packets {
        socket.send(Transmit { ..*transmit }, bytes);
    }
}

/// A graceful reason promises that every message came before it, so it cannot be used as it is.
fn undelivered(reason: &Disconnect) -> Disconnect {
    let text = format!("closed before the last messages could be delivered ({reason})");
    Disconnect::new(DisconnectKind::TimedOut, text)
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
