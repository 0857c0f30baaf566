//! A simulated link spliced between a holder and a real connection.
//!
//! ```text
//! the holder <-> near <- simulated link -> far <-> real <-> the peer
//! ```
//!
//! Only a bounded amount is drawn from the real connection, so it still pushes back on its peer.

use std::net::SocketAddr;
use std::time::Duration;

use super::{
    Arrival, Channel, Conditions, Connection, Dialer, Disconnect, LinkControl, SimulatedConnection,
    simulated,
};

/// No more is drawn from the real connection while this many reliable bytes wait for the holder.
const MAX_HELD: usize = 4 << 20;

/// A connection with [`Conditions`] laid over both of its directions.
///
/// Wrap one end only. Outgoing messages pass to the real connection at the first poll or flush
/// after their delay, so that delay is rounded up to the holder's tick. Closing is not delayed.
///
/// A connection that follows from a redirect has the conditions that this one began with, and no handle.
#[derive(Debug)]
pub struct Conditioned<C: Connection> {
    real: C,
    first_conditions: Conditions,
    /// The holder's end of the simulated link.
    near: SimulatedConnection,
    /// The end that is joined to `real`.
    far: SimulatedConnection,
    /// Bytes of datagrams sent since the last poll, which `real` has yet to count.
    bytes_since_poll: usize,
    /// The latest time that the holder has given.
    now: Duration,
    /// The message that is being passed between `far` and `real`.
    message: Vec<u8>,
}

impl<C: Connection> Conditioned<C> {
    /// Wraps `connection`. The handle changes the conditions while it runs.
    pub fn new(connection: C, conditions: Conditions) -> (Self, LinkControl) {
        let (near, far, control) = simulated(conditions.clone());
        let conditioned = Self {
            real: connection,
            first_conditions: conditions,
            near,
            far,
            bytes_since_poll: 0,
            now: Duration::ZERO,
            message: Vec::new(),
        };
        (conditioned, control)
    }

    /// Gives the real connection the outgoing messages whose delay is over.
    fn pass_out(&mut self) {
        while let Some(arrival) = self.far.recv(&mut self.message) {
            self.real.send(arrival.channel, &self.message);
        }
    }

    /// Starts the delay of the messages that the real connection has received.
    fn pass_in(&mut self, now: Duration) {
        while self.far.queued() < MAX_HELD
            && let Some(arrival) = self.real.recv(&mut self.message)
        {
            self.far.send(arrival.channel, &self.message);
            // The delay counts from when the message really arrived, not from this poll.
            self.far.flush(arrival.at.min(now));
        }
        if let Some(reason) = self.real.closed() {
            self.far.close_after_messages(reason);
        }
    }
}

impl<C: Connection> Connection for Conditioned<C> {
    fn poll(&mut self, now: Duration) {
        self.real.poll(now);
        self.far.poll(now);
        self.pass_out();
        self.real.flush(now);
        self.pass_in(now);
        self.near.poll(now);
        self.bytes_since_poll = 0;
        self.now = now;
        // The simulated link can end by itself, as when a blackout outlasts its timeout.
        if let Some(reason) = self.far.closed()
            && self.real.closed().is_none()
        {
            self.real.close(reason);
        }
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        self.near.recv(message)
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        if channel == Channel::Datagram {
            self.bytes_since_poll += message.len();
        }
        self.near.send(channel, message);
    }

    fn flush(&mut self, now: Duration) {
        self.now = now;
        self.near.flush(now);
        self.far.poll(now);
        self.pass_out();
        self.real.flush(now);
    }

    fn room(&self, horizon: Duration) -> usize {
        let real_room = self.real.room(horizon).saturating_sub(self.bytes_since_poll);
        self.near.room(horizon).min(real_room)
    }

    fn queued(&self) -> usize {
        self.near.queued() + self.real.queued()
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.real.set_max_message(bytes);
    }

    fn close(&mut self, reason: Disconnect) {
        self.near.close(reason.clone());
        self.far.take_in_without_delay();
        self.pass_out();
        self.real.close(reason);
    }

    fn closed(&self) -> Option<Disconnect> {
        self.near.closed()
    }

    fn peer_addr(&self) -> Option<SocketAddr> {
        self.real.peer_addr()
    }

    fn dialer(&self) -> Option<Dialer> {
        let real = self.real.dialer()?;
        let conditions = self.first_conditions.clone();
        Some(Dialer::new(move |to| Ok(Conditioned::new(real.dial(to)?, conditions.clone()).0)))
    }
}

/// What was flushed is passed on, as it would have been with no conditions.
impl<C: Connection> Drop for Conditioned<C> {
    fn drop(&mut self) {
        self.far.take_in_without_delay();
        self.pass_out();
        self.real.flush(self.now);
    }
}
