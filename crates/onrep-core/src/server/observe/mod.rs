//! Statistics, profiles and explanations. None of them changes what is sent.

mod explain;
mod profiler;
pub(super) mod readings;

use std::time::Duration;

use super::Server;
use crate::ids::{BySession, ClientId, SessionIndex};
use crate::profile::Stats;
use crate::profile::ledger::SharedLedger;
use crate::profile::window::{SAMPLE_PERIOD, Totals, Window};

#[derive(Default)]
pub(super) struct Observer {
    windows: BySession<Window>,
    last_sample: Duration,
    /// Set once profiling has been on.
    ledger: Option<SharedLedger>,
    /// What has been counted, apart from the traffic that present sessions hold.
    past: readings::Readings,
}

impl Server {
    /// How a client's connection is doing, or `None` if it has no session.
    pub fn stats(&self, client: ClientId) -> Option<Stats> {
        let index = self.sessions.index_of(client)?;
        let rate = self.sessions.get(index)?.downlink.budget.rate;
        let stats = self.observer.windows.get(index)?.stats(self.totals(index)?);
        Some(Stats {
            round_trip: self.sender.packet_stats(index).round_trip,
            budget_use: rate.map(|rate| stats.send_rate / f64::from(rate)),
            starved_actors: self.sender.starved_count(index, &self.shadows, self.tick),
            ..stats
        })
    }

    fn totals(&self, index: SessionIndex) -> Option<Totals> {
        let session = self.sessions.get(index)?;
        let packets = self.sender.packet_stats(index);
        Some(Totals {
            at: self.clock.now(),
            sent: session.downlink.bytes_sent,
            received: session.intake.bytes_received,
            packets: packets.arrived + packets.lost,
            arrived: packets.arrived,
        })
    }

    /// Notes that a session has a new connection, on which nothing has been sent.
    pub(super) fn observe_connection(&mut self, index: SessionIndex) {
        let Some(totals) = self.totals(index) else { return };
        let windows = &mut self.observer.windows;
        if windows.next_key() <= index {
            windows.resize(index.as_usize() + 1, Window::default());
        }
        windows[index] = Window::new(totals);
        self.tap(index);
    }

    #[inline]
    pub(super) fn observe_tick(&mut self) {
        let now = self.clock.now();
        self.profile_tick(now);
        if now.saturating_sub(self.observer.last_sample) < SAMPLE_PERIOD {
            return;
        }
        self.observer.last_sample = now;
        for index in self.sessions.indexes() {
            if let Some(totals) = self.totals(index) {
                self.observer.windows[index].sample(totals);
            }
        }
    }
}
