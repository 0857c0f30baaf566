//! The tab of a player in a browser: when it is hidden, and how fresh it has to be.

use std::time::Duration;

use fastrand::Rng;
use onrep::quic::{Transport, TransportHandle};
use onrep_quic::simulation::{Network, TabId};

use super::weather::{SLACK, Weather};

/// How soon after it is shown a tab has to be fresh.
const WAKING_TIME: Duration = Duration::from_secs(2);

pub struct Tab {
    id: TabId,
    transport: TransportHandle,
    rng: Rng,
    hidden_until: Duration,
}

impl Tab {
    pub fn new(id: TabId, transport: TransportHandle, rng: Rng) -> Self {
        Self { id, transport, rng, hidden_until: Duration::ZERO }
    }

    /// A hidden tab's game does not run. In a frozen one nothing does.
    pub fn maybe_hide(&mut self, network: &mut Network) {
        let now = network.now();
        if now >= self.hidden_until && self.rng.u16(..400) == 0 {
            let longest = self.rng.choice([500, 5000, 5000, 60_000]).unwrap();
            self.hidden_until = now + Duration::from_millis(self.rng.u64(..longest));
            let is_frozen = self.rng.bool();
            network.tab(self.id).is_frozen = is_frozen;
            trace!(
                "{now:?}: {:?} is hidden until {:?}, frozen {is_frozen}",
                self.id, self.hidden_until
            );
        }
    }

    pub fn has_frame(&mut self, network: &mut Network) -> bool {
        let is_shown = network.now() >= self.hidden_until;
        network.tab(self.id).is_frozen &= !is_shown;
        is_shown
    }

    /// The time of the oldest state that it may be showing, if anything is promised. How soon a page
    /// recovers from an outage is up to its browser, and what loss costs a WebSocket is up to TCP.
    pub fn oldest_allowed(&self, weather: &Weather, now: Duration) -> Option<Duration> {
        let (since, conditions) = weather.fair_since()?;
        let suffers_loss = self.transport.get()? == Transport::WebSocket && conditions.loss > 0.0;
        let is_promised = now >= since.max(self.hidden_until) + WAKING_TIME && !suffers_loss;
        is_promised.then(|| now.saturating_sub(conditions.delay + SLACK))
    }
}
