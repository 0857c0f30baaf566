//! A client's statistics. They start afresh with each connection.

use std::time::Duration;

use super::Client;
use crate::link::tapped::Tap;
use crate::profile::Stats;
use crate::profile::window::{Totals, Window};
use crate::wire::acks::Received;

/// Counts a connection's bytes and state packets.
#[derive(Debug, Default)]
pub(super) struct Meter {
    totals: Totals,
    /// It starts at the first frame, since the client's clock may start anywhere.
    window: Option<Window>,
    counted: Received,
    first_seq: Option<u64>,
}

impl Meter {
    /// Notes a state packet. Those between it and the first count as lost until they arrive.
    pub(super) fn note_applied(&mut self, seq: u64) {
        let first_seq = *self.first_seq.get_or_insert(seq);
        let Some(earlier_packets) = seq.checked_sub(first_seq) else { return };
        let is_new = self.counted.insert(seq);
        if is_new {
            self.totals.packets = self.totals.packets.max(earlier_packets + 1);
            self.totals.arrived += 1;
        }
    }

    pub(super) fn sample(&mut self, at: Duration) {
        let start = Totals { at, ..Totals::default() };
        let window = self.window.get_or_insert_with(|| Window::new(start));
        window.sample(Totals { at, ..self.totals });
    }

    fn stats(&self, at: Duration) -> Stats {
        self.window.unwrap_or_default().stats(Totals { at, ..self.totals })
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
    ///
    /// ```
    /// # use onrep::{link::Conditions, prelude::*, testing::Harness};
    /// # #[derive(Actor, Default)]
    /// # struct Door { #[rep] open: bool }
    /// # let protocol = Protocol::builder("game").actor::<Door>().build()?;
    /// # use std::time::Duration;
    /// # let mut net = Harness::new(&protocol);
    /// let player = net.add_client(Conditions::default().delay(Duration::from_millis(40)));
    /// net.run_for(Duration::from_secs(1));
    ///
    /// let stats = net.client(player).stats();
    /// assert_eq!(stats.round_trip.map(|time| time.as_millis()), Some(80));
    /// assert_eq!(stats.loss, 0.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stats(&self) -> Stats {
        let corrections = self.replicas.prediction.corrections;
        let Some(connection) = &self.connection else {
            return Stats { corrections, ..Stats::default() };
        };
        let drawn = self.replicas.interpolation.drawn_time();
        Stats {
            round_trip: connection.clock.round_trip(),
            corrections,
            interpolation_delay: drawn.map(|drawn| self.world.steady_time().saturating_sub(drawn)),
            ..connection.link.tap.stats(self.now)
        }
    }
}
