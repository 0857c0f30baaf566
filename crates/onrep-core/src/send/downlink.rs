//! One client's connection, with the budget that all that is sent on it is charged to.

use super::budget::Budget;
use crate::link::{Channel, Connection};
use crate::stream::Streams;
use crate::versions::DialectIndex;
use crate::wire::bits::BitWriter;
use crate::wire::messages::CallPacker;

/// The way to one client. It outlives a connection that fails, and sends nothing without one.
pub(crate) struct Downlink {
    pub(crate) connection: Option<Box<dyn Connection>>,
    /// The schema that the client speaks.
    pub(crate) dialect: DialectIndex,
    pub(crate) budget: Budget,
    pub(crate) streams: Streams,
    /// This tick's unreliable calls.
    pub(crate) unreliable: CallPacker,
    /// This tick's ordered messages that have to follow its despawns.
    pub(crate) after_ends: Vec<Vec<u8>>,
    pub(crate) bytes_sent: u64,
}

impl Downlink {
    /// `rate` is in bytes a second.
    pub(crate) fn new(rate: Option<u32>, dialect: DialectIndex) -> Self {
        Self {
            connection: None,
            dialect,
            budget: Budget::new(rate),
            streams: Streams::default(),
            unreliable: CallPacker::default(),
            after_ends: Vec::new(),
            bytes_sent: 0,
        }
    }

    #[inline]
    pub(crate) fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    #[inline]
    pub(crate) fn send(&mut self, channel: Channel, message: &[u8]) {
        let Some(connection) = &mut self.connection else { return };
        connection.send(channel, message);
        self.bytes_sent += message.len() as u64;
        match channel {
            Channel::Datagram => self.budget.spend(message.len()),
            Channel::Ordered | Channel::Unordered => self.budget.borrow(message.len()),
        }
    }

    /// Takes the connection away, which breaks its streams and drops its unreliable calls.
    pub(crate) fn detach(&mut self) -> Option<Box<dyn Connection>> {
        self.streams = Streams::default();
        self.unreliable = CallPacker::default();
        self.connection.take()
    }

    #[inline]
    pub(super) fn send_after_ends(&mut self) {
        if self.after_ends.is_empty() {
            return;
        }
        for message in std::mem::take(&mut self.after_ends) {
            self.send(Channel::Ordered, &message);
        }
    }

    /// Sends the unreliable calls that fit in about `room` bytes, and drops the rest.
    #[inline]
    pub(super) fn send_unreliable_calls(&mut self, room: usize, out: &mut BitWriter) {
        if let Some(connection) = &mut self.connection
            && self.unreliable.len() > 0
        {
            let sent = self.unreliable.send(&mut **connection, out, room);
            self.budget.spend(sent);
            self.bytes_sent += sent as u64;
        }
    }

    #[inline]
    pub(super) fn send_streams(&mut self, out: &mut BitWriter) {
        if let Some(connection) = &mut self.connection
            && !self.streams.is_idle()
        {
            let sent = self.streams.send(&mut **connection, out, self.budget.bulk_room());
            self.budget.borrow(sent);
            self.bytes_sent += sent as u64;
        }
    }
}
