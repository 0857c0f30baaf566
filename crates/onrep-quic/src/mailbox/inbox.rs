//! Received messages that wait for the holder.
//!
//! Datagrams stay within the configured bytes, and so do reliable messages, plus the one that
//! crossed the limit. They are in separate queues because only datagrams may be dropped.

use std::collections::VecDeque;

use onrep_core::link::Channel;
use web_time::Instant;

/// What a queued message costs beyond its bytes, so that empty ones are bounded too.
const OVERHEAD: usize = 64;
/// The capacity that an emptied queue keeps, which forgets the backlog of a stall.
const KEPT_CAPACITY: usize = 256;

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
    reliable: Queue,
    datagrams: Queue,
}

impl Inbox {
    pub fn is_empty(&self) -> bool {
        self.reliable.cost == 0 && self.datagrams.cost == 0
    }

    pub fn reliable_cost(&self) -> usize {
        self.reliable.cost
    }

    /// Adds a message, dropping the oldest datagrams to keep them within `limit`.
    pub fn push(&mut self, message: Received, limit: usize) {
        match message.channel {
            Channel::Datagram => self.datagrams.push(message),
            Channel::Ordered | Channel::Unordered => self.reliable.push(message),
        }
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
struct Queue {
    messages: VecDeque<Received>,
    cost: usize,
}

impl Queue {
    fn push(&mut self, message: Received) {
        self.cost += message.cost();
        self.messages.push_back(message);
    }

    fn pop(&mut self) -> Option<Received> {
        let message = self.messages.pop_front()?;
        self.cost -= message.cost();
        if self.messages.is_empty() {
            self.messages.shrink_to(KEPT_CAPACITY);
        }
        Some(message)
    }
}
