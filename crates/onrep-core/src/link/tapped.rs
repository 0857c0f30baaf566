//! The one wrapper for watching or intercepting the messages of a connection.
//!
//! Whatever a [`Tap`] does not override goes straight to the connection, so a method that is added
//! to [`Connection`] is forwarded here once for every tap.

use std::net::SocketAddr;
use std::time::Duration;

use super::{Arrival, Channel, Connection, Dialer, Disconnect};

/// What a [`Tapped`] connection does besides forwarding.
///
/// To watch messages, implement `sent` and `received`. To drop, delay or add messages, override
/// the methods that are named after those of [`Connection`].
pub trait Tap: Send + Sync + 'static {
    /// Sees a message that is about to be sent.
    fn sent(&mut self, _message: &[u8]) {}

    /// Sees a message that has been received.
    fn received(&mut self, _message: &[u8]) {}

    /// Stands in for [`Connection::poll`].
    fn poll(&mut self, link: &mut dyn Connection, now: Duration) {
        link.poll(now);
    }

    /// Stands in for [`Connection::recv`].
    fn recv(&mut self, link: &mut dyn Connection, message: &mut Vec<u8>) -> Option<Arrival> {
        let arrival = link.recv(message)?;
        self.received(message);
        Some(arrival)
    }

    /// Stands in for [`Connection::send`].
    fn send(&mut self, link: &mut dyn Connection, channel: Channel, message: &[u8]) {
        self.sent(message);
        link.send(channel, message);
    }

    /// Stands in for [`Connection::flush`].
    fn flush(&mut self, link: &mut dyn Connection, now: Duration) {
        link.flush(now);
    }

    /// The bytes of reliable messages that the tap is holding back. They count as
    /// [queued](Connection::queued).
    fn held_bytes(&self) -> usize {
        0
    }
}

/// A connection whose messages pass through a [`Tap`].
pub struct Tapped<T> {
    /// The connection that carries the messages.
    pub link: Box<dyn Connection>,
    /// What they pass through.
    pub tap: T,
}

impl<T: Tap> Connection for Tapped<T> {
    fn poll(&mut self, now: Duration) {
        self.tap.poll(&mut *self.link, now);
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        self.tap.recv(&mut *self.link, message)
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        self.tap.send(&mut *self.link, channel, message);
    }

    fn flush(&mut self, now: Duration) {
        self.tap.flush(&mut *self.link, now);
    }

    fn room(&self, horizon: Duration) -> usize {
        self.link.room(horizon)
    }

    fn queued(&self) -> usize {
        self.link.queued() + self.tap.held_bytes()
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.link.set_max_message(bytes);
    }

    fn close(&mut self, reason: Disconnect) {
        self.link.close(reason);
    }

    fn closed(&self) -> Option<Disconnect> {
        self.link.closed()
    }

    fn peer_addr(&self) -> Option<SocketAddr> {
        self.link.peer_addr()
    }

    fn dialer(&self) -> Option<Dialer> {
        self.link.dialer()
    }
}
