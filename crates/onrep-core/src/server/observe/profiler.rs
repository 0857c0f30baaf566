//! Switching the profiler on and off. A server that has never profiled has no taps.

use std::time::Duration;

use crate::ids::SessionIndex;
use crate::link::tapped::Tapped;
use crate::profile::Profile;
use crate::profile::ledger::{Ledger, LedgerTap};
use crate::server::Server;

impl Server {
    /// Starts counting bits by actor type, property and call, from zero. The bytes sent stay the same.
    ///
    /// ```
    /// # use onrep_core::{Protocol, Server, ServerConfig};
    /// # let mut server = Server::new(&Protocol::builder("game").build()?, ServerConfig::default());
    /// server.start_profiling();
    /// // Run some ticks.
    /// if let Some(profile) = server.stop_profiling() {
    ///     println!("{profile}");
    /// }
    /// # Ok::<(), onrep_core::Error>(())
    /// ```
    pub fn start_profiling(&mut self) {
        let is_first = self.observer.ledger.is_none();
        let shared = self.observer.ledger.get_or_insert_default();
        *shared.lock() = Some(Ledger::new(self.world.protocol(), self.clock.latest()));
        self.tally_while_profiling();
        // Later profiles find the taps of the first still in place.
        if is_first {
            for index in self.sessions.indexes() {
                self.tap(index);
            }
        }
    }

    /// The profile so far, or `None` if profiling is off.
    pub fn profile(&self) -> Option<Profile> {
        let present = self.clients().filter_map(|client| Some((client, self.stats(client)?)));
        Some(self.observer.ledger.as_ref()?.lock().as_ref()?.profile(self.clock.now(), present))
    }

    /// Stops profiling and gives the profile, or `None` if profiling was off.
    pub fn stop_profiling(&mut self) -> Option<Profile> {
        let profile = self.profile()?;
        *self.observer.ledger.as_ref()?.lock() = None;
        self.tally_while_profiling();
        Some(profile)
    }

    pub(in crate::server) fn tally_while_profiling(&mut self) {
        let ledger = self.observer.ledger.as_ref().filter(|shared| shared.lock().is_some());
        self.sender.tally_records(ledger);
    }

    /// Has a session's connection show its messages to the ledger, if there has ever been one.
    pub(super) fn tap(&mut self, index: SessionIndex) {
        if let Some(ledger) = &self.observer.ledger
            && let Some(session) = self.sessions.get_mut(index)
            && let Some(link) = session.downlink.connection.take()
        {
            let tap = LedgerTap { ledger: ledger.clone(), dialect: session.downlink.dialect };
            session.downlink.connection = Some(Box::new(Tapped { link, tap }));
        }
    }

    #[inline]
    pub(super) fn profile_tick(&self, now: Duration) {
        if let Some(shared) = &self.observer.ledger
            && let Some(ledger) = &mut *shared.lock()
        {
            ledger.tick(now);
        }
    }

    /// Keeps the statistics of a session that is about to end.
    pub(in crate::server) fn observe_departure(&self, index: SessionIndex) {
        if let Some(shared) = &self.observer.ledger
            && let Some(session) = self.sessions.get(index)
            && let Some(ledger) = &mut *shared.lock()
            && let Some(stats) = self.stats(session.client)
        {
            ledger.depart(session.client, stats);
        }
    }
}
