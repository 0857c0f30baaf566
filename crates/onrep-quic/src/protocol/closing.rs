//! The end of a session that we closed: the packets that say why are repeated until the peer
//! answers, or a few times.
//!
//! quinn's timers are left alone meanwhile, so the endpoint does not forget the connection and
//! answer the peer with a reset that has no reason.

use std::time::{Duration, Instant};

use quinn_proto::{Connection, Transmit};

use super::Socket;

/// How often an unanswered close is sent again. At 50% loss one reason in 500 is missed.
const REPEATS: u32 = 8;
/// The repeats are a round trip apart, within these bounds.
const MIN_INTERVAL: Duration = Duration::from_millis(20);
const MAX_INTERVAL: Duration = Duration::from_millis(250);
/// A close is one packet for each encryption level. This only bounds the loop.
const MAX_PACKETS: usize = 16;

pub struct Closing {
    packets: Vec<(Transmit, Vec<u8>)>,
    repeats_left: u32,
    next: Instant,
}

impl Closing {
    /// Sends the close of a connection that has been closed.
    pub fn start(quic: &mut Connection, now: Instant, socket: &mut dyn Socket) -> Self {
        let mut packets = Vec::new();
        for _ in 0..MAX_PACKETS {
            let mut bytes = Vec::new();
            let Some(transmit) = quic.poll_transmit(now, 1, &mut bytes) else { break };
            packets.push((transmit, bytes));
        }
        let mut closing = Self { packets, repeats_left: REPEATS, next: now };
        closing.send(quic, now, socket);
        closing
    }

    pub fn next_repeat(&self) -> Instant {
        self.next
    }

    /// Returns when to come back, or `None` when it is over.
    pub fn drive(
        &mut self,
        quic: &Connection,
        now: Instant,
        socket: &mut dyn Socket,
    ) -> Option<Instant> {
        let answered = quic.is_drained() || quic.stats().frame_rx.connection_close > 0;
        if answered {
            return None;
        }
        if now >= self.next {
            self.send(quic, now, socket);
            self.repeats_left -= 1;
        }
        (self.repeats_left > 0).then_some(self.next)
    }

    fn send(&mut self, quic: &Connection, now: Instant, socket: &mut dyn Socket) {
        for (transmit, bytes) in &self.packets {
            socket.send(Transmit { ..*transmit }, bytes).ok();
        }
        self.next = now + quic.rtt().clamp(MIN_INTERVAL, MAX_INTERVAL);
    }
}
