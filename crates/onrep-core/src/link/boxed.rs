//! A boxed connection behaves exactly as the connection in it.

use std::net::SocketAddr;
use std::time::Duration;

use super::{Arrival, Channel, Connection, Dialer, Disconnect};

impl Connection for Box<dyn Connection> {
    fn poll(&mut self, now: Duration) {
        (**self).poll(now);
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        (**self).recv(message)
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        (**self).send(channel, message);
    }

    fn flush(&mut self, now: Duration) {
        (**self).flush(now);
    }

    fn room(&self, horizon: Duration) -> usize {
        (**self).room(horizon)
    }

    fn queued(&self) -> usize {
        (**self).queued()
    }

    fn set_max_message(&mut self, bytes: usize) {
        (**self).set_max_message(bytes);
    }

    fn close(&mut self, reason: Disconnect) {
        (**self).close(reason);
    }

    fn closed(&self) -> Option<Disconnect> {
        (**self).closed()
    }

    fn peer_addr(&self) -> Option<SocketAddr> {
        (**self).peer_addr()
    }

    fn dialer(&self) -> Option<Dialer> {
        (**self).dialer()
    }
}
