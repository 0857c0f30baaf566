//! A client's statistics. They start afresh with each connection.

use std::time::Duration;

use super::Client;
use crate::link::tapped::Tap;
use crate::profile::Stats;
use crate::profile::window::{Totals, Window};
use crate::wire::acks::Received;

#[derive(Debug, Default)]
pub(crate) struct Meter {
    totals: Totals,
    window: Option<Window>,
    seen: Received,
    first: Option<u64>,
}

impl Meter {
    /// Notes a state packet. Those between it and the first count as lost until they arrive.
    pub(super) fn applied(&mut self, seq: u64) {
        if let Some(earlier) = seq.checked_sub(*self.first.get_or_insert(seq))
            && self.seen.insert(seq)
        {
            self.totals.packets = self.totals.packets.max(earlier + 1);
            self.totals.arrived += 1;
        }
    }

    pub(super) fn sample(&mut self, at: Duration) {
        let start = || Window::new(Totals { at, ..Totals::default() });
        self.window.get_or_insert_with(start).sample(Totals { at, ..self.totals });
    }
}

impl Tap for Meter {
    fn sent(&mut self, message: &[u8]) {
        self.totals.sent += message.len() as u64;
    }

    fn received(&mut self, message: &[u8]) {
        self.totals.received += message.len() as u64;
    }
}

impl Client {
    /// How the connection is doing. Without one, only the corrections are counted.
    pub fn stats(&self) -> Stats {
        let corrections = self.replicas.prediction.corrections;
        let Some(line) = &self.line else { return Stats { corrections, ..Stats::default() } };
        let drawn = self.replicas.interpolation.drawn_time();
        Stats {
            round_trip: line.clock.round_trip,
            corrections,
            interpolation_delay: drawn.map(|drawn| self.world.time().saturating_sub(drawn)),
            ..line
                .link
                .tap
                .window
                .unwrap_or_default()
                .stats(Totals { at: self.now, ..line.link.tap.totals })
        }
    }
}
