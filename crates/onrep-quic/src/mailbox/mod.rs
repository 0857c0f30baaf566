//! All that a connection's holder and the network thread share.
//!
//! Each side holds the lock only to move queues and copy numbers.

#[cfg(not(target_family = "wasm"))]
mod accept_queue;
mod inbox;
mod transport;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use onrep_core::link::Disconnect;
use parking_lot::Mutex;
use web_time::Instant;

#[cfg(not(target_family = "wasm"))]
pub use self::accept_queue::AcceptQueue;
pub use self::inbox::{Inbox, Received};
pub use self::transport::{Transport, TransportHandle};
use crate::config::{FIRST_MAX_MESSAGE, FIRST_RTT, FIRST_WINDOW};

/// Names a session on its network thread. No id is used twice, so a late wake-up is harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionId(pub usize);

/// Whatever serves connections, as their holders see it: a network thread, or a browser's events.
pub trait Driver: Send + Sync {
    /// The time on its clock.
    fn now(&self) -> Instant;

    /// Asks for a session's mailbox to be looked at.
    fn wake(&self, session: SessionId);

    /// Says that a connection was closed before it was established.
    fn check_dials(&self);

    /// Lets closing sessions go on for this long from now, though all their holders are dropped.
    fn linger(&self, time: Duration);
}

pub type Mailbox = Arc<Mutex<Mail>>;

pub struct Mail {
    /// The session that serves this connection, once a handshake has succeeded.
    pub session: Option<SessionId>,
    /// Set along with `session`.
    pub transport: TransportHandle,
    /// The network thread has been asked to look here and has not yet done so.
    pub wake_pending: bool,
    pub outgoing: Vec<Outgoing>,
    pub max_message: usize,
    pub close: Option<Close>,
    pub inbox: Inbox,
    /// The driver waits for the inbox to be taken, as when that is full and streams are left unread.
    pub wake_on_poll: bool,
    pub status: Status,
    /// Set after the last message has been put in the inbox.
    pub end: Option<Disconnect>,
}

impl Default for Mail {
    fn default() -> Self {
        Self {
            session: None,
            transport: TransportHandle::new(),
            wake_pending: false,
            outgoing: Vec::new(),
            max_message: FIRST_MAX_MESSAGE,
            close: None,
            inbox: Inbox::default(),
            wake_on_poll: false,
            status: Status::default(),
            end: None,
        }
    }
}

impl Mail {
    pub fn establish(&mut self, session: SessionId, transport: Transport) {
        self.session = Some(session);
        self.transport.set(transport);
    }

    /// Puts a message in the inbox, unless the holder has closed.
    pub fn deliver(&mut self, message: Received, max_queued_bytes: usize) {
        if self.close.is_none() {
            self.inbox.push(message, max_queued_bytes);
        }
    }

    /// Tells the holder that the connection has ended, unless it has been told.
    pub fn finish(&mut self, reason: Disconnect) {
        self.end.get_or_insert(reason);
        self.outgoing = Vec::new();
    }

    /// The holder's reason, if it has closed with nothing to deliver. A dial then need not go on.
    pub fn abandonment(&self) -> Option<Disconnect> {
        let close = self.close.as_ref()?;
        let has_to_deliver = close.drain && self.outgoing.iter().any(Outgoing::is_reliable);
        (!has_to_deliver).then(|| close.reason.clone())
    }

    /// The session that the caller has to wake, unless a wake-up is already on its way.
    pub fn session_to_wake(&mut self) -> Option<SessionId> {
        if self.wake_pending {
            return None;
        }
        self.wake_pending = self.session.is_some();
        self.session
    }
}

/// Something that the holder has flushed.
pub enum Outgoing {
    Datagram(Bytes),
    /// Any number of frames for the ordered stream.
    Ordered(Bytes),
    /// One frame, for a stream of its own.
    Unordered(Bytes),
}

impl Outgoing {
    pub fn is_reliable(&self) -> bool {
        !matches!(self, Self::Datagram(_))
    }
}

/// The holder's request to end the connection.
#[derive(Clone)]
pub struct Close {
    pub reason: Disconnect,
    /// Reliable messages are delivered first.
    pub drain: bool,
}

/// The network thread's latest view of the sending side.
#[derive(Clone, Copy)]
pub struct Status {
    pub peer: Option<SocketAddr>,
    /// Bytes a second of datagrams that the path is thought to carry, beside waiting stream data.
    pub datagram_rate: f64,
    /// Bytes of datagrams taken from `outgoing`, ever.
    pub datagrams_taken: u64,
    /// Bytes of datagrams that wait for the congestion window.
    pub datagrams_waiting: usize,
    /// The link is out, datagrams have kept streams off it for too long, or a page's game is not running.
    pub no_room: bool,
    /// Bytes of frames that have been sent on their way, ever.
    pub reliable_written: u64,
}

impl Default for Status {
    fn default() -> Self {
        Self {
            peer: None,
            datagram_rate: FIRST_WINDOW as f64 / FIRST_RTT.as_secs_f64(),
            datagrams_taken: 0,
            datagrams_waiting: 0,
            no_room: false,
            reliable_written: 0,
        }
    }
}
