//! Statistics, profiles and explanations. None of them changes what is sent.

mod explain;
mod profiler;

use std::time::Duration;

pub(crate) use profiler::SharedLedger;

use super::Server;
use crate::ids::ClientId;
use crate::profile::Stats;
use crate::profile::window::{SAMPLE_PERIOD, Totals, Window};
use crate::send::Session;

#[derive(Default)]
pub(crate) struct Observer {
    /// By seat.
    windows: Vec<Window>,
    sampled: Duration,
    /// Set once profiling has been on.
    ledger: Option<SharedLedger>,
}

fn totals(session: &Session, at: Duration) -> Totals {
    let (arrived, lost) = (session.flight.arrived, session.flight.lost);
    let (sent, received) = (session.bytes_sent, session.intake.bytes);
    Totals { at, sent, received, packets: arrived + lost, arrived }
}

impl Server {
    /// How a client's connection is doing, or `None` if it has no session.
    pub fn stats(&self, client: ClientId) -> Option<Stats> {
        let seat = self.seats.seat_of(client)?;
        let session = self.seats.session(seat)?;
        let stats = self.observer.windows.get(seat as usize)?.stats(totals(session, self.now()));
        Some(Stats {
            round_trip: session.flight.round_trip,
            budget_use: session.budget.rate.map(|rate| stats.send_rate / f64::from(rate)),
            starved_actors: self.seats.starved(seat, &self.shadows, self.tick),
            ..stats
        })
    }

    /// Notes that a session has a new connection, on which nothing has been sent.
    pub(crate) fn observe_connection(&mut self, seat: u32) {
        let (now, windows) = (self.now(), &mut self.observer.windows);
        let Some(session) = self.seats.session(seat) else { return };
        windows.resize(windows.len().max(seat as usize + 1), Window::default());
        windows[seat as usize] = Window::new(totals(session, now));
        self.tap(seat);
    }

    #[inline]
    pub(crate) fn observe_tick(&mut self, now: Duration) {
        self.profile_tick(now);
        if now.saturating_sub(self.observer.sampled) >= SAMPLE_PERIOD {
            self.observer.sampled = now;
            for (seat, window) in (0..).zip(&mut self.observer.windows) {
                self.seats.session(seat).inspect(|session| window.sample(totals(session, now)));
            }
        }
    }
}
