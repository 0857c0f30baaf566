//! All that a connection's holder and the network thread share.
//!
//! Each side holds the lock only to move queues and copy numbers. The inbox stays within the
//! configured bytes, plus the reliable message that crossed the limit.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use onrep_core::link::{Channel, Disconnect};
use parking_lot::Mutex;

use crate::config::{FIRST_MAX_MESSAGE, FIRST_RTT};
use crate::congestion::FLOOR;

/// What a queued message costs beyond its bytes, so that empty ones are bounded too.
pub const OVERHEAD: usize = 64;

pub type Mailbox = Arc<Mutex<Mail>>;

pub struct Mail {
    /// The session that serves this connection, once a handshake has succeeded.
    pub session: Option<usize>,
    /// The network thread has been asked to look here and has not yet done so.
    pub rung: bool,
    /// Flushed datagrams, and frames for the streams.
    pub outgoing: Vec<(Channel, Bytes)>,
    pub max_message: usize,
    pub close: Option<Close>,
    pub inbox: Inbox,
    /// Streams are being left unread because the inbox is full.
    pub paused: bool,
    pub status: Status,
    /// Set after the last message has been put in the inbox.
    pub end: Option<Disconnect>,
}

impl Mail {
    pub fn new() -> Mailbox {
        Arc::new(Mutex::new(Self {
            session: None,
            rung: false,
            outgoing: Vec::new(),
            max_message: FIRST_MAX_MESSAGE,
            close: None,
            inbox: Inbox::default(),
            paused: false,
            status: Status::default(),
            end: None,
        }))
    }

    /// The session to ring for, unless that has been done.
    pub fn ring(&mut self) -> Option<usize> {
        let session = self.session.filter(|_| !self.rung)?;
        self.rung = true;
        Some(session)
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
    /// Bytes per second that the path is thought to carry.
    pub rate: f64,
    /// Bytes of datagrams taken from `outgoing`, ever.
    pub datagrams_taken: u64,
    /// Bytes of datagrams that wait for the congestion window.
    pub datagrams_waiting: usize,
    /// Datagrams have kept streams off the wire for too long.
    pub hogging: bool,
    /// Bytes of frames that quinn has accepted, ever.
    pub reliable_written: u64,
}

impl Default for Status {
    fn default() -> Self {
        Self {
            peer: None,
            rate: FLOOR as f64 / FIRST_RTT.as_secs_f64(),
            datagrams_taken: 0,
            datagrams_waiting: 0,
            hogging: false,
            reliable_written: 0,
        }
    }
}

pub struct Received {
    pub channel: Channel,
    pub bytes: Vec<u8>,
    pub at: Instant,
}

impl Received {
    pub fn cost(&self) -> usize {
        self.bytes.len() + OVERHEAD
    }
}

#[derive(Default)]
pub struct Inbox {
    pub reliable: Queue,
    datagrams: Queue,
}

impl Inbox {
    pub fn is_empty(&self) -> bool {
        self.reliable.cost == 0 && self.datagrams.cost == 0
    }

    /// Adds a message, dropping the oldest datagrams to keep them within `limit`.
    pub fn push(&mut self, message: Received, limit: usize) {
        let is_datagram = message.channel == Channel::Datagram;
        let queue = if is_datagram { &mut self.datagrams } else { &mut self.reliable };
        queue.cost += message.cost();
        queue.messages.push_back(message);
        while self.datagrams.cost > limit {
            self.datagrams.pop();
        }
    }

    /// The message that arrived first.
    pub fn pop(&mut self) -> Option<Received> {
        match (self.reliable.messages.front(), self.datagrams.messages.front()) {
            (Some(reliable), Some(datagram)) if datagram.at < reliable.at => self.datagrams.pop(),
            (Some(_), _) => self.reliable.pop(),
            (None, _) => self.datagrams.pop(),
        }
    }
}

#[derive(Default)]
pub struct Queue {
    messages: VecDeque<Received>,
    pub cost: usize,
}

impl Queue {
    fn pop(&mut self) -> Option<Received> {
        let message = self.messages.pop_front()?;
        self.cost -= message.cost();
        if self.messages.is_empty() {
            // Forgets the backlog of a stall.
            self.messages.shrink_to(256);
        }
        Some(message)
    }
}
