//! Measures the parcels that a link to another server carries, and changes nothing about it.

use std::time::Duration;

use onrep::link::{Arrival, Channel, Connection, Disconnect};

use super::orders::Notice;

/// A link also carries a greeting and requests for invitations. Those are shorter than this, and
/// the JSON of even an empty ship is longer.
const SMALLEST_PARCEL: usize = 128;

pub struct Metered<C>(pub C);

impl<C: Connection> Connection for Metered<C> {
    fn send(&mut self, channel: Channel, message: &[u8]) {
        if message.len() >= SMALLEST_PARCEL {
            Notice::SentParcel { bytes: message.len() }.post();
        }
        self.0.send(channel, message);
    }

    fn poll(&mut self, now: Duration) {
        self.0.poll(now);
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        self.0.recv(message)
    }

    fn flush(&mut self, now: Duration) {
        self.0.flush(now);
    }

    fn room(&self, horizon: Duration) -> usize {
        self.0.room(horizon)
    }

    fn queued(&self) -> usize {
        self.0.queued()
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.0.set_max_message(bytes);
    }

    fn close(&mut self, reason: Disconnect) {
        self.0.close(reason);
    }

    fn closed(&self) -> Option<Disconnect> {
        self.0.closed()
    }
}
