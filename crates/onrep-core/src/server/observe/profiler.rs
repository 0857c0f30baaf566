//! Switching the profiler on and off. A server that has never profiled has no taps.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::link::tapped::{Tap, Tapped};
use crate::profile::Profile;
use crate::profile::ledger::{Ledger, Way};
use crate::server::Server;

/// Empty while profiling is off. A tap cannot be taken out again, so it waits for the next profile.
pub(crate) type SharedLedger = Arc<Mutex<Option<Ledger>>>;

impl Tap for SharedLedger {
    fn sent(&mut self, message: &[u8]) {
        self.lock().iter_mut().for_each(|ledger| ledger.message(Way::Sent, message));
    }

    fn received(&mut self, message: &[u8]) {
        self.lock().iter_mut().for_each(|ledger| ledger.message(Way::Received, message));
    }
}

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
        *shared.lock() = Some(Ledger::new(&self.world.protocol, self.now));
        self.tally_while_profiling();
        if is_first {
            (0..self.seats.end()).for_each(|seat| self.tap(seat));
        }
    }

    /// The profile so far, or `None` if profiling is off.
    pub fn profile(&self) -> Option<Profile> {
        let present = self.clients().filter_map(|client| Some((client, self.stats(client)?)));
        Some(self.observer.ledger.as_ref()?.lock().as_ref()?.profile(self.now(), present))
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
        self.seats.tally_records(ledger);
    }

    pub(super) fn tap(&mut self, seat: u32) {
        if let (Some(ledger), Some(session)) = (&self.observer.ledger, self.seats.session_mut(seat))
            && let Some(link) = session.link.take()
        {
            session.link = Some(Box::new(Tapped { link, tap: Arc::clone(ledger) }));
        }
    }

    #[inline]
    pub(super) fn profile_tick(&self, now: Duration) {
        if let Some(shared) = &self.observer.ledger {
            shared.lock().iter_mut().for_each(|ledger| ledger.tick(now));
        }
    }

    /// Keeps the statistics of a session that is about to end.
    pub(in crate::server) fn observe_departure(&self, seat: u32) {
        if let (Some(shared), Some(session)) = (&self.observer.ledger, self.seats.session(seat))
            && let Some(ledger) = &mut *shared.lock()
            && let Some(stats) = self.stats(session.client)
        {
            ledger.depart(session.client, stats);
        }
    }
}
