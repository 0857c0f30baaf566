//! The holder's end of a connection. It touches no socket, and only its drop can wait.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use bytes::BytesMut;
use onrep_core::link::{self, Arrival, Channel, Dialer, Disconnect, DisconnectKind, MAX_DATAGRAM};
use web_time::Instant;

use crate::config::DATAGRAM_QUEUE;
use crate::frame;
use crate::mailbox::{Close, Driver, Inbox, Mailbox, Outgoing, Status, TransportHandle};

/// One end of a connection.
///
/// The network thread finishes closing it after it is dropped. Dropping the last connection or
/// listener of a thread waits for that, up to [`Config::linger`](crate::Config::linger), so the
/// process may then exit. In a browser nothing waits.
pub struct Connection {
    mailbox: Mailbox,
    driver: Arc<dyn Driver>,
    linger: Duration,
    /// What the next flush hands over, apart from `ordered`.
    outbox: Vec<Outgoing>,
    /// Frames for the ordered stream since the last flush.
    ordered: Vec<u8>,
    /// Datagrams are cut from this, which spares an allocation for each.
    arena: BytesMut,
    /// Bytes of datagrams and of frames, ever. Less what `status` counts, they are what waits.
    datagrams_sent: u64,
    reliable_sent: u64,
    /// The holder's time at the last poll.
    polled: Duration,
    last_burst: Burst,
    /// As of the last poll.
    status: Status,
    inbox: Inbox,
    /// One moment on both clocks, from the poll that filled `inbox`.
    filled: Moment,
    end: Option<Disconnect>,
    /// Only on a client's end.
    dialer: Option<Dialer>,
}

/// The datagrams that were sent after one poll.
#[derive(Default)]
struct Burst {
    polled: Duration,
    bytes: usize,
}

struct Moment {
    network: Instant,
    holder: Duration,
}

impl Connection {
    /// Tells what carries the connection, which a browser finds out only as it connects.
    pub fn transport(&self) -> TransportHandle {
        self.mailbox.lock().transport.clone()
    }

    pub(crate) fn new(mailbox: Mailbox, driver: Arc<dyn Driver>, linger: Duration) -> Self {
        let status = mailbox.lock().status;
        let filled = Moment { network: driver.now(), holder: Duration::ZERO };
        Self {
            mailbox,
            driver,
            linger,
            outbox: Vec::new(),
            ordered: Vec::new(),
            arena: BytesMut::new(),
            datagrams_sent: 0,
            reliable_sent: 0,
            polled: Duration::ZERO,
            last_burst: Burst::default(),
            status,
            inbox: Inbox::default(),
            filled,
            end: None,
            dialer: None,
        }
    }

    pub(super) fn with_dialer(mut self, dialer: Dialer) -> Self {
        self.dialer = Some(dialer);
        self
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
            self.outbox.push(Outgoing::Datagram(self.arena.split().freeze()));
            // An empty datagram counts too, or any number of them could wait.
            self.datagrams_sent += bytes.max(1) as u64;
            if self.last_burst.polled != self.polled {
                self.last_burst = Burst { polled: self.polled, bytes: 0 };
            }
            self.last_burst.bytes += bytes;
        }
    }

    fn send_reliable(&mut self, channel: Channel, message: &[u8]) -> Result<(), Disconnect> {
        let mut own = Vec::new();
        let stream = if channel == Channel::Ordered { &mut self.ordered } else { &mut own };
        let before = stream.len();
        frame::encode(message, stream)?;
        self.reliable_sent += (stream.len() - before) as u64;
        if channel == Channel::Unordered {
            self.outbox.push(Outgoing::Unordered(own.into()));
        }
        Ok(())
    }

    fn hand_over(&mut self) {
        if !self.ordered.is_empty() {
            self.outbox.push(Outgoing::Ordered(mem::take(&mut self.ordered).into()));
        }
        if self.outbox.is_empty() {
            return;
        }
        let mut mail = self.mailbox.lock();
        mail.outgoing.append(&mut self.outbox);
        let session = mail.session_to_wake();
        drop(mail);
        if let Some(session) = session {
            self.driver.wake(session);
        }
    }

    fn request_close(&mut self, reason: Disconnect, drain: bool) {
        self.inbox = Inbox::default();
        if self.end.is_some() {
            return;
        }
        self.end = Some(reason.clone());
        self.outbox = Vec::new();
        self.ordered = Vec::new();
        let mut mail = self.mailbox.lock();
        mail.close = Some(Close { reason, drain });
        mail.inbox = Inbox::default();
        let session = mail.session;
        drop(mail);
        match session {
            Some(session) => self.driver.wake(session),
            None => self.driver.check_dials(),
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
        let resume = if mail.wake_on_poll { mail.session_to_wake() } else { None };
        drop(mail);
        if !self.inbox.is_empty() {
            self.filled = Moment { network: self.driver.now(), holder: now };
        }
        if let Some(session) = resume {
            self.driver.wake(session);
        }
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        let received = self.inbox.pop()?;
        *message = received.bytes;
        let age = self.filled.network.saturating_duration_since(received.at);
        Some(Arrival::new(received.channel, self.filled.holder.saturating_sub(age)))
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
        if self.status.no_room {
            return 0;
        }
        let bytes_in = |time: Duration| (self.status.datagram_rate * time.as_secs_f64()) as usize;
        let waiting = self.datagrams_waiting();
        // A link too thin for a whole datagram each tick gets one whenever the last is paid for.
        let paid =
            bytes_in(self.polled.saturating_sub(self.last_burst.polled)) >= self.last_burst.bytes;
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

    fn dialer(&self) -> Option<Dialer> {
        self.dialer.clone()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let text = "the peer dropped the connection without closing it";
        self.request_close(Disconnect::new(DisconnectKind::Transport, text), true);
        self.driver.linger(self.linger);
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
