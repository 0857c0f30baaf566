//! The holder's end of a connection. It touches no socket, and only its drop can wait.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, mem};

use bytes::{Bytes, BytesMut};
use onrep_core::link::{self, Arrival, Channel, Disconnect, DisconnectKind, MAX_DATAGRAM};

use crate::config::DATAGRAM_QUEUE;
use crate::dial::Dial;
use crate::mailbox::{Close, Inbox, Mail, Mailbox, Status};
use crate::thread::{Command, NetworkThread};
use crate::{Config, Error, Trust, frame};

/// Starts connecting to `addr`, a host name or IP address with a port, and returns at once.
///
/// Every address of the host is tried. What is sent meanwhile waits. A failure to resolve, reach
/// or trust the server comes later, through [`closed`](link::Connection::closed).
pub fn connect(addr: &str, trust: Trust) -> Result<Connection, Error> {
    connect_with(addr, trust, Config::default())
}

/// [`connect`] with other limits than the default.
pub fn connect_with(addr: &str, trust: Trust, config: Config) -> Result<Connection, Error> {
    let mailbox = Mail::new();
    let mut dial = Dial::new(addr, trust, config.clone(), mailbox.clone())?;
    let thread = NetworkThread::for_clients()?;
    dial.resolve(&thread.bell).map_err(Error::Thread)?;
    thread.bell.send(Command::Dial(Box::new(dial)));
    Ok(Connection::new(mailbox, thread, config.linger))
}

/// One end of a QUIC connection.
///
/// The network thread finishes closing it after it is dropped. Dropping the last connection or
/// listener of a thread waits for that, up to [`Config::linger`], so the process may then exit.
pub struct Connection {
    mailbox: Mailbox,
    thread: Arc<NetworkThread>,
    linger: Duration,
    outbox: Vec<(Channel, Bytes)>,
    /// Frames for the ordered stream since the last flush.
    ordered: Vec<u8>,
    /// Datagrams are cut from this, which spares an allocation for each.
    arena: BytesMut,
    datagrams_sent: u64,
    reliable_sent: u64,
    polled: Duration,
    /// The latest poll time that datagrams were sent after, and their bytes.
    last_burst: (Duration, usize),
    status: Status,
    inbox: Inbox,
    /// One moment on both clocks, from the poll that filled `inbox`.
    clocks: (Instant, Duration),
    end: Option<Disconnect>,
}

impl Connection {
    pub(crate) fn new(mailbox: Mailbox, thread: Arc<NetworkThread>, linger: Duration) -> Self {
        let status = mailbox.lock().status;
        Self {
            mailbox,
            thread,
            linger,
            outbox: Vec::new(),
            ordered: Vec::new(),
            arena: BytesMut::new(),
            datagrams_sent: 0,
            reliable_sent: 0,
            polled: Duration::ZERO,
            last_burst: (Duration::ZERO, 0),
            status,
            inbox: Inbox::default(),
            clocks: (Instant::now(), Duration::ZERO),
            end: None,
        }
    }

    fn datagrams_waiting(&self) -> usize {
        (self.datagrams_sent - self.status.datagrams_taken) as usize + self.status.datagrams_waiting
    }

    fn send_datagram(&mut self, message: &[u8]) {
        let bytes = message.len();
        if bytes > MAX_DATAGRAM {
            tracing::warn!(bytes, "dropped a datagram over {MAX_DATAGRAM} bytes; send it reliably");
        } else if self.datagrams_waiting() < DATAGRAM_QUEUE {
            if self.arena.capacity() < bytes {
                self.arena.reserve(4 * MAX_DATAGRAM);
            }
            self.arena.extend_from_slice(message);
            self.outbox.push((Channel::Datagram, self.arena.split().freeze()));
            self.datagrams_sent += bytes.max(1) as u64;
            let earlier = if self.last_burst.0 == self.polled { self.last_burst.1 } else { 0 };
            self.last_burst = (self.polled, earlier + bytes);
        }
    }

    fn send_reliable(&mut self, channel: Channel, message: &[u8]) -> Result<(), Disconnect> {
        let mut own = Vec::new();
        let stream = if channel == Channel::Ordered { &mut self.ordered } else { &mut own };
        let before = stream.len();
        frame::encode(message, stream)?;
        self.reliable_sent += (stream.len() - before) as u64;
        if channel == Channel::Unordered {
            self.outbox.push((channel, own.into()));
        }
        Ok(())
    }

    fn hand_over(&mut self) {
        if !self.ordered.is_empty() {
            self.outbox.push((Channel::Ordered, mem::take(&mut self.ordered).into()));
        }
        if self.outbox.is_empty() {
            return;
        }
        let mut mail = self.mailbox.lock();
        mail.outgoing.append(&mut self.outbox);
        let session = mail.ring();
        drop(mail);
        if let Some(session) = session {
            self.thread.bell.ring(session);
        }
    }

    fn request_close(&mut self, reason: Disconnect, drain: bool) {
        self.inbox = Inbox::default();
        if self.end.is_some() {
            return;
        }
        self.end = Some(reason.clone());
        (self.outbox, self.ordered) = Default::default();
        let mut mail = self.mailbox.lock();
        mail.close = Some(Close { reason, drain });
        mail.inbox = Inbox::default();
        let session = mail.session;
        drop(mail);
        match session {
            Some(session) => self.thread.bell.ring(session),
            None => self.thread.bell.send(Command::CheckDials),
        }
    }
}

impl link::Connection for Connection {
    fn poll(&mut self, now: Duration) {
        self.polled = now;
        if self.end.is_some() {
            return;
        }
        let mut mail = self.mailbox.lock();
        self.status = mail.status;
        // Taking more only when all has been read is what pushes back on the peer.
        if !self.inbox.is_empty() {
            return;
        }
        mem::swap(&mut self.inbox, &mut mail.inbox);
        self.end = mail.end.clone();
        let resume = if mail.paused { mail.ring() } else { None };
        drop(mail);
        if !self.inbox.is_empty() {
            self.clocks = (Instant::now(), now);
        }
        if let Some(session) = resume {
            self.thread.bell.ring(session);
        }
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        let received = self.inbox.pop()?;
        *message = received.bytes;
        let age = self.clocks.0.saturating_duration_since(received.at);
        Some(Arrival::new(received.channel, self.clocks.1.saturating_sub(age)))
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        if self.end.is_some() {
            return;
        }
        if channel == Channel::Datagram {
            self.send_datagram(message);
        } else if let Err(reason) = self.send_reliable(channel, message) {
            self.close(reason);
        }
    }

    fn flush(&mut self, _now: Duration) {
        self.hand_over();
    }

    fn room(&self, horizon: Duration) -> usize {
        if self.status.hogging {
            return 0;
        }
        let shared = self.queued() > 0;
        // The window grows only while it is full, so datagrams alone may offer a little more.
        let rate = self.status.rate * if shared { 0.5 } else { 1.125 };
        let bytes_in = |time: Duration| (rate * time.as_secs_f64()) as usize;
        let waiting = self.datagrams_waiting();
        // A link too thin for a whole datagram each tick gets one whenever the last is paid for.
        let paid = bytes_in(self.polled.saturating_sub(self.last_burst.0)) >= self.last_burst.1;
        let least = if waiting == 0 && paid { MAX_DATAGRAM } else { 0 };
        bytes_in(horizon).min(DATAGRAM_QUEUE / 2).saturating_sub(waiting).max(least)
    }

    fn queued(&self) -> usize {
        (self.reliable_sent - self.status.reliable_written) as usize
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.mailbox.lock().max_message = bytes;
    }

    fn close(&mut self, reason: Disconnect) {
        let drain = reason.is_graceful();
        if drain {
            self.hand_over();
        }
        self.request_close(reason, drain);
    }

    fn closed(&self) -> Option<Disconnect> {
        self.end.as_ref().filter(|_| self.inbox.is_empty()).cloned()
    }

    fn peer_addr(&self) -> Option<SocketAddr> {
        self.status.peer
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let text = "the peer dropped the connection without closing it";
        self.request_close(Disconnect::new(DisconnectKind::Transport, text), true);
        self.thread.linger(self.linger);
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection")
            .field("peer", &self.status.peer)
            .field("end", &self.end)
            .finish_non_exhaustive()
    }
}
