//! Rates from running totals. Totals are sampled once a second, so a tick pays nothing for them.

use std::time::Duration;

use super::Stats;

pub(crate) const SAMPLE_PERIOD: Duration = Duration::from_secs(1);
/// Loss needs a few seconds of packets to mean anything.
const SAMPLES: usize = 6;

/// What a connection had done by the time `at`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals {
    pub(crate) at: Duration,
    pub(crate) sent: u64,
    pub(crate) received: u64,
    /// The state packets whose fate is known, and those of them that arrived.
    pub(crate) packets: u64,
    pub(crate) arrived: u64,
}

/// The latest samples, newest first.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Window([Totals; SAMPLES]);

impl Window {
    pub(crate) fn new(start: Totals) -> Self {
        Self([start; SAMPLES])
    }

    /// Keeps `totals` if a sample is due.
    pub(crate) fn sample(&mut self, totals: Totals) {
        if totals.at.saturating_sub(self.0[0].at) >= SAMPLE_PERIOD {
            self.0.rotate_right(1);
            self.0[0] = totals;
        }
    }

    /// The figures that a server and a client work out in the same way.
    pub(crate) fn stats(&self, now: Totals) -> Stats {
        // The newest sample may be only a moment old, so rates start from the one before it.
        let recent = self.0[1];
        let old = self.0[SAMPLES - 1];
        // A young connection's first burst is spread over a second, not over the moment it took.
        let seconds = now.at.saturating_sub(recent.at).max(SAMPLE_PERIOD).as_secs_f64();
        let packets = now.packets.saturating_sub(old.packets);
        let arrived = now.arrived.saturating_sub(old.arrived);
        let lost = packets.saturating_sub(arrived);
        Stats {
            loss: lost as f64 / packets.max(1) as f64,
            bytes_sent: now.sent,
            bytes_received: now.received,
            send_rate: now.sent.saturating_sub(recent.sent) as f64 / seconds,
            receive_rate: now.received.saturating_sub(recent.received) as f64 / seconds,
            ..Stats::default()
        }
    }
}
