//! A session's watch over its path: it sends quinn's packets, and finds out when and why they do
//! not arrive. No path fails silently for much longer than the timeout.

use std::io;
use std::time::{Duration, Instant};

use onrep_core::link::{Disconnect, DisconnectKind};
use quinn_proto::Connection;

use super::black_hole::{ALWAYS_FITS, BlackHole};
use super::congestion::Congestion;
use super::liveness::Liveness;
use super::{Socket, reason};
use crate::ending;

/// Transmits in one turn, after which other sessions get theirs.
const TRANSMITS_PER_TURN: usize = 16;
/// How soon a full socket is tried again.
const SOCKET_RETRY: Duration = Duration::from_millis(1);

pub struct Path {
    timeout: Duration,
    congestion: Congestion,
    liveness: Liveness,
    black_hole: BlackHole,
    /// The size of the last probe. quinn fills a probe with any data that it has to send again.
    probe_size: u64,
    /// Why the last transmit did not leave this machine.
    send_error: Option<io::Error>,
}

impl Path {
    pub fn new(timeout: Duration, congestion: Congestion, now: Instant) -> Self {
        Self {
            timeout,
            congestion,
            liveness: Liveness::new(timeout, now),
            black_hole: BlackHole::new(timeout),
            probe_size: 0,
            send_error: None,
        }
    }

    pub fn lower_timeout(&mut self, timeout: Duration) {
        if timeout < self.timeout {
            self.timeout = timeout;
            self.liveness.set_timeout(timeout);
        }
    }

    pub fn congestion(&self) -> &Congestion {
        &self.congestion
    }

    pub fn send_error(&self) -> Option<&io::Error> {
        self.send_error.as_ref()
    }

    pub fn is_out(&self) -> bool {
        self.liveness.is_out()
    }

    pub fn has_gap(&self) -> bool {
        self.liveness.has_gap()
    }

    /// When the peer will have been silent for too long. quinn's own timer starts again at the
    /// first keep-alive, so it runs late.
    pub fn deadline(&self) -> Instant {
        self.liveness.heard() + self.timeout
    }

    pub fn next_probe(&self) -> Instant {
        self.liveness.next_poll()
    }

    /// Whether quinn has found a loss since the last [`check`](Self::check).
    pub fn has_new_loss(&self) -> bool {
        self.congestion.has_new_loss()
    }

    pub fn on_packet(&mut self, now: Instant) {
        self.liveness.on_packet(now);
    }

    pub fn on_flush(&mut self, quic: &Connection, now: Instant) {
        self.liveness.on_flush(quic, &self.congestion, now);
    }

    /// Takes in what quinn has sent and learnt. Fails if the path is of no more use.
    pub fn check(&mut self, quic: &mut Connection, now: Instant) -> Result<(), Disconnect> {
        let news = self.congestion.take_news();
        self.liveness.on_news(&news, quic, now);
        if self.black_hole.on_acked(&news)
            || self.black_hole.is_overdue(self.liveness.heard(), quic.rtt())
        {
            // This starts again from the least MTU.
            self.congestion.keeping_window(|| quic.path_changed(now));
        }
        if news.lost
            && let Some(size) = self.black_hole.on_lost(&quic.stats().path, now)
        {
            return Err(reason::too_large(size));
        }
        if now >= self.deadline() {
            return Err(self.silence());
        }
        // If even our probes are too large, the peer hears nothing and is about to time out. A close
        // is small, so it can still be told why.
        let patience = self.timeout.mul_f64(0.95);
        let is_unanswered =
            self.liveness.unanswered_since().is_some_and(|since| now >= since + patience);
        let is_heard = now < self.liveness.heard() + self.timeout / 4;
        if is_unanswered && is_heard && self.is_out() && self.probe_size > ALWAYS_FITS {
            return Err(reason::one_way(patience));
        }
        Ok(())
    }

    fn silence(&self) -> Disconnect {
        let silence = ending::silence(self.timeout);
        let Some(error) = &self.send_error else { return silence };
        let text = format!("{}, and this machine cannot send: {error}", silence.text());
        Disconnect::new(DisconnectKind::TimedOut, text)
    }

    /// Sends one packet past the window, if a keep-alive or a probe is due or `is_forced`.
    pub fn probe(
        &mut self,
        quic: &mut Connection,
        now: Instant,
        is_forced: bool,
        socket: &mut dyn Socket,
        buffer: &mut Vec<u8>,
    ) {
        if !self.liveness.poll(quic, now) && !is_forced {
            return;
        }
        buffer.clear();
        let probe = self.congestion.without_window(|| quic.poll_transmit(now, 1, buffer));
        if let Some(probe) = probe {
            self.probe_size = probe.size as u64;
            self.black_hole.on_sent(&probe, quic.current_mtu(), now);
            self.send_error = socket.send(probe, buffer).err();
        }
    }

    /// Sends for one turn. Returns when to go on, if there may be more.
    pub fn transmit(
        &mut self,
        quic: &mut Connection,
        now: Instant,
        socket: &mut dyn Socket,
        buffer: &mut Vec<u8>,
    ) -> Option<Instant> {
        for _ in 0..TRANSMITS_PER_TURN {
            if !socket.is_ready() {
                return Some(now + SOCKET_RETRY);
            }
            buffer.clear();
            let transmit = quic.poll_transmit(now, socket.max_segments(), buffer)?;
            self.black_hole.on_sent(&transmit, quic.current_mtu(), now);
            self.send_error = socket.send(transmit, buffer).err();
        }
        Some(now)
    }
}
