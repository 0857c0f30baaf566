//! A connection that shows each message to a tap, and otherwise behaves as the one in it.

use std::net::SocketAddr;
use std::time::Duration;

use super::{Arrival, Channel, Connection, Disconnect};

pub(crate) trait Tap: Send + Sync + 'static {
    fn sent(&mut self, message: &[u8]);
    fn received(&mut self, message: &[u8]);
}

pub(crate) struct Tapped<T> {
    pub(crate) link: Box<dyn Connection>,
    pub(crate) tap: T,
}

impl<T: Tap> Connection for Tapped<T> {
    fn poll(&mut self, now: Duration) {
        self.link.poll(now);
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        self.link.recv(message).inspect(|_| self.tap.received(message))
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        self.tap.sent(message);
        self.link.send(channel, message);
    }

    fn flush(&mut self, now: Duration) {
        self.link.flush(now);
    }

    fn room(&self, horizon: Duration) -> usize {
        self.link.room(horizon)
    }

    fn queued(&self) -> usize {
        self.link.queued()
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
}
