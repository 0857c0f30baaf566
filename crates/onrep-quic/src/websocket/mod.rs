//! A server's end of a WebSocket, from the HTTP request to the close. It is handed a stream that
//! never blocks, and the time.
//!
//! The connection is established by the page's first batch, which shows that the page has chosen
//! it over WebTransport. A session that has done so always leaves a reason in its mailbox.
//!
//! Public only for fuzzing and for onrep's own tests.

mod request;
mod wire;

use std::io::{self, ErrorKind, Read, Write};
use std::mem;
use std::net::SocketAddr;
use std::time::Instant;

use onrep_core::link::{Disconnect, DisconnectKind};
use tungstenite::protocol::{Role, WebSocketConfig, WebSocketContext};
use tungstenite::{Bytes, Message};

use self::request::Answer;
use self::wire::Wire;
use crate::config::Config;
use crate::ending;
use crate::frame::malformed;
use crate::mailbox::{AcceptQueue, Mailbox, SessionId, Transport};
use crate::origins::Origins;
use crate::tls::IdentityHandle;
use crate::web::{MAX_BATCH, Peer, Record, VERSION, heartbeat_interval};

/// What the sessions of one port share.
pub struct Service {
    pub(crate) identity: IdentityHandle,
    pub(crate) origins: Origins,
    pub(crate) config: Config,
    pub(crate) accept_queue: AcceptQueue,
}

/// See the module's documentation.
pub struct Session<S> {
    id: SessionId,
    addr: SocketAddr,
    wire: Wire<S>,
    socket: WebSocketContext,
    /// Reading has failed, after which `socket` must not be asked to read again.
    is_unreadable: bool,
    has_failed_to_send: bool,
    mailbox: Mailbox,
    phase: Phase,
    /// When any phase but `Open` gives up.
    deadline: Instant,
    next_ping: Instant,
}

enum Phase {
    /// What has come of the HTTP request.
    Request(Vec<u8>),
    /// The request was not for a WebSocket, and its answer is being written.
    Answering,
    /// The hello has been sent.
    Greeted,
    Open(Box<Peer>),
    /// The reason has been sent. Closing the socket before the browser does could reset the
    /// connection, and the reason would be lost with it.
    Closing,
}

impl<S: Read + Write> Session<S> {
    /// Takes a new TCP connection from `addr`.
    pub fn new(
        id: SessionId,
        stream: S,
        addr: SocketAddr,
        service: &Service,
        now: Instant,
    ) -> Self {
        let limits = WebSocketConfig::default()
            .read_buffer_size(4096)
            .write_buffer_size(0)
            .max_frame_size(Some(MAX_BATCH))
            .max_message_size(Some(MAX_BATCH));
        Self {
            id,
            addr: (addr.ip().to_canonical(), addr.port()).into(),
            wire: Wire::new(stream),
            socket: WebSocketContext::new(Role::Server, Some(limits)),
            is_unreadable: false,
            has_failed_to_send: false,
            mailbox: Mailbox::default(),
            phase: Phase::Request(Vec::new()),
            deadline: now + service.config.timeout,
            next_ping: now,
        }
    }

    /// Whether it is established, and not yet closing.
    pub fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Open(_))
    }

    /// Whether it has been given to the game.
    pub fn was_established(&self) -> bool {
        self.mailbox.lock().session.is_some()
    }

    /// Says that the stream may have something to read.
    pub fn on_ready(&mut self) {
        self.wire.on_ready();
    }

    /// Does all that is due, on a port that has this many `open` sessions. Returns when to come
    /// back, or `None` when the session is over.
    pub fn drive(&mut self, service: &Service, open: usize, now: Instant) -> Option<Instant> {
        self.wire.start_turn();
        if !self.is_open() && now >= self.deadline {
            return None;
        }
        self.answer(service, open)?;
        if let Err(reason) = self.exchange(service, open, now) {
            self.close(reason, service, now)?;
        }
        if matches!(self.phase, Phase::Closing) {
            self.await_close()?;
        }
        if self.wire.send().is_err() {
            // A page that has left resets the connection, and its reason may still be there to read.
            if mem::replace(&mut self.has_failed_to_send, true) {
                self.finish(ending::page_left());
                return None;
            }
            self.wire.on_ready();
            return Some(now);
        }
        match &self.phase {
            Phase::Answering if self.wire.is_clear() => None,
            _ if self.wire.is_cut_short() => Some(now),
            Phase::Open(peer) => Some(peer.deadline(now)),
            _ => Some(self.deadline),
        }
    }

    /// Reads and answers the HTTP request. `None` if there is no one to answer.
    fn answer(&mut self, service: &Service, open: usize) -> Option<()> {
        let Phase::Request(bytes) = &mut self.phase else { return Some(()) };
        let Some((answer, response)) = request::read(&mut self.wire, bytes, service).ok()? else {
            return Some(());
        };
        self.wire.write_all(&response).ok()?;
        let Answer::Upgrade(verdict) = answer else {
            self.phase = Phase::Answering;
            return Some(());
        };
        match verdict.and_then(|()| service.check_room(open)) {
            Ok(()) => {
                let fingerprints = service.identity.browser_fingerprints();
                self.write(Record::Hello { version: VERSION, fingerprints }.to_batch());
                self.phase = Phase::Greeted;
            }
            Err(reason) => self.say_goodbye(Record::Close { after: 0, reason }.to_batch()),
        }
        Some(())
    }

    /// Moves batches both ways. Fails with the reason to close with.
    fn exchange(&mut self, service: &Service, open: usize, now: Instant) -> Result<(), Disconnect> {
        if !matches!(self.phase, Phase::Greeted | Phase::Open(_)) {
            return Ok(());
        }
        loop {
            if let Phase::Open(peer) = &mut self.phase
                && peer.is_flooded()
            {
                peer.excuse_silence(now);
                break;
            }
            let Some(message) = self.read_message()? else { break };
            match (message, &mut self.phase) {
                (Message::Binary(batch), Phase::Open(peer)) => peer.on_batch(&batch, now)?,
                (Message::Binary(batch), _) => self.establish(&batch, service, open, now)?,
                (Message::Text(_), _) => return Err(malformed("a WebSocket message is text")),
                (Message::Close(_), _) => return Err(ending::page_left()),
                (_, Phase::Open(peer)) => peer.excuse_silence(now),
                _ => {}
            }
        }
        let Phase::Open(peer) = &mut self.phase else { return Ok(()) };
        peer.show_running(now);
        peer.collect(now)?;
        // A peer that acknowledges what it has not read must not make the backlog grow.
        self.wire.send().ok();
        while !self.wire.is_backed_up()
            && let Some(batch) = peer.pop_batch(now)
        {
            self.socket.write(&mut self.wire, Message::Binary(batch.into())).ok();
        }
        // A frozen page sends nothing, but its browser still answers a ping.
        if peer.silence(now) > 0.1 && now >= self.next_ping && !self.wire.is_backed_up() {
            self.next_ping = now + heartbeat_interval(peer.timeout()) / 2;
            self.socket.write(&mut self.wire, Message::Ping(Bytes::new())).ok();
        }
        peer.publish(now)
    }

    fn establish(
        &mut self,
        first: &[u8],
        service: &Service,
        open: usize,
        now: Instant,
    ) -> Result<(), Disconnect> {
        service.check_room(open)?;
        let mut peer = Peer::of_server(self.mailbox.clone(), &service.config, self.addr, now);
        peer.publish(now)?;
        self.mailbox.lock().establish(self.id, Transport::WebSocket);
        let result = peer.on_batch(first, now);
        self.phase = Phase::Open(Box::new(peer));
        tracing::debug!(peer = %self.addr, transport = %Transport::WebSocket, "connected");
        if !service.accept_queue.push(self.mailbox.clone()) {
            return Err(ending::not_listening());
        }
        result
    }

    fn read_message(&mut self) -> Result<Option<Message>, Disconnect> {
        use tungstenite::Error::{Capacity, Io, Protocol, Utf8};
        use tungstenite::error::ProtocolError::ResetWithoutClosingHandshake;
        let result = match self.socket.read(&mut self.wire) {
            Ok(message) => Ok(Some(message)),
            Err(Io(error)) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            Err(Protocol(ResetWithoutClosingHandshake)) => Err(ending::page_left()),
            Err(error @ (Capacity(_) | Protocol(_) | Utf8(_))) => {
                Err(malformed(&error.to_string()))
            }
            Err(_) => Err(ending::page_left()),
        };
        self.is_unreadable = result.is_err();
        result
    }

    /// Discards what comes. `None` once the browser has closed.
    fn await_close(&mut self) -> Option<()> {
        if self.is_unreadable {
            // Copying ends well only at the end of the stream.
            let error = io::copy(&mut self.wire, &mut io::sink()).err()?;
            return (error.kind() == ErrorKind::WouldBlock).then_some(());
        }
        while self.read_message().ok()?.is_some() {}
        Some(())
    }

    /// It fails only once the browser has closed, which reading reports.
    fn write(&mut self, batch: Vec<u8>) {
        self.socket.write(&mut self.wire, Message::Binary(batch.into())).ok();
    }

    /// Tells the holder and the page. `None` if the page is not listening.
    fn close(&mut self, reason: Disconnect, service: &Service, now: Instant) -> Option<()> {
        tracing::debug!(peer = %self.addr, %reason, "connection ended");
        let batch = match &mut self.phase {
            Phase::Open(peer) => {
                let batch = peer.close(reason);
                (peer.silence(now) < 1.0).then_some(batch)?
            }
            _ => Record::Close { after: 0, reason }.to_batch(),
        };
        self.deadline = now + service.config.timeout;
        self.say_goodbye(batch);
        Some(())
    }

    fn say_goodbye(&mut self, batch: Vec<u8>) {
        self.write(batch);
        self.socket.close(&mut self.wire, None).ok();
        self.wire.send().ok();
        self.phase = Phase::Closing;
    }

    /// Closes at once, because the port is about to be closed.
    pub fn abort(&mut self, service: &Service, now: Instant) {
        if self.is_open() {
            let close = self.mailbox.lock().close.clone();
            let reason =
                close.map_or_else(ending::not_listening, |it| ending::undelivered(&it.reason));
            self.close(reason, service, now);
        }
    }
}

impl<S> Session<S> {
    fn finish(&mut self, reason: Disconnect) {
        self.mailbox.lock().finish(reason);
    }
}

/// Matters only if the thread fails: the holder must not wait for ever.
impl<S> Drop for Session<S> {
    fn drop(&mut self) {
        self.finish(Disconnect::new(DisconnectKind::Transport, "the network thread failed"));
    }
}

impl Service {
    fn check_room(&self, open: usize) -> Result<(), Disconnect> {
        let limit = self.config.max_connections;
        let has_room = open < limit && self.accept_queue.has_room(limit);
        if has_room { Ok(()) } else { Err(ending::full()) }
    }
}
