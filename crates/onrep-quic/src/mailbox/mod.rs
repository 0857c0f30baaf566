//! All that a connection's holder and the network thread share.
//!
//! Each side holds the lock only to move queues and copy numbers.

mod accept_queue;
mod inbox;

use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use onrep_core::link::Disconnect;
use parking_lot::Mutex;

pub use self::accept_queue::AcceptQueue;
pub use self::inbox::{Inbox, Received};
use crate::config::{FIRST_MAX_MESSAGE, FIRST_RTT, FIRST_WINDOW};

/// Names a session on its network thread. No id is used twice, so a late wake-up is harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionId(pub usize);

pub type Mailbox = Arc<Mutex<Mail>>;

pub struct Mail {
    /// The session that serves this connection, once a handshake has succeeded.
    pub session: Option<SessionId>,
    /// The network thread has been asked to look here and has not yet done so.
    pub wake_pending: bool,
    pub outgoing: Vec<Outgoing>,
    pub max_message: usize,
    pub close: Option<Close>,
    pub inbox: Inbox,
    /// Streams are being left unread because the inbox is full.
    pub paused: bool,
    pub status: Status,
    /// Set after the last message has been put in the inbox.
    pub end: Option<Disconnect>,
}

impl Default for Mail {
    fn default() -> Self {
        Self {
            session: None,
            wake_pending: false,
            outgoing: Vec::new(),
            max_message: FIRST_MAX_MESSAGE,
            close: None,
            inbox: Inbox::default(),
            paused: false,
            status: Status::default(),
            end: None,
        }
    }
}

impl Mail {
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
    /// The link is out, or datagrams have kept streams off it for too long.
    pub no_room: bool,
    /// Bytes of frames that quinn has accepted, ever.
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
