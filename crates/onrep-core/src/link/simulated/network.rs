//! What the two ends of a simulated link share, and the handle that changes it.
//!
//! Both directions always have the same conditions. A link that is cut or has timed out stays in a
//! blackout, whatever it is set to afterwards.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::link::backlog::Taken;
use crate::link::path::Path;
use crate::link::{Conditions, Side};

/// Arrays here have an item for each direction; see [`Side::outgoing`].
pub(super) struct Link {
    pub taken: [Taken; 2],
    pub network: Mutex<Network>,
}

impl Link {
    pub fn new(conditions: Conditions) -> Self {
        let network = Network {
            paths: [Side::First, Side::Second].map(|side| Path::new(conditions.clone(), side)),
            conditions,
            flushed_bytes: [0; 2],
            clock: None,
            blackout_since: None,
            is_cut: false,
            has_timed_out: false,
        };
        Self { taken: Default::default(), network: Mutex::new(network) }
    }
}

pub(super) struct Network {
    pub paths: [Path; 2],
    pub conditions: Conditions,
    pub flushed_bytes: [u64; 2],
    /// The latest time that either end has passed in.
    clock: Option<Duration>,
    blackout_since: Option<Duration>,
    is_cut: bool,
    pub has_timed_out: bool,
}

impl Network {
    pub fn now(&self) -> Duration {
        self.clock.unwrap_or_default()
    }

    /// Moves the clock on to `now`, never back, and notices a blackout that has lasted too long.
    pub fn advance_clock(&mut self, now: Duration) {
        let now = self.now().max(now);
        self.clock = Some(now);
        if self.conditions.is_blackout() {
            let since = *self.blackout_since.get_or_insert(now);
            self.has_timed_out |= now - since > self.conditions.timeout;
        }
    }

    fn set_conditions(&mut self, mut conditions: Conditions) {
        if self.is_cut || self.has_timed_out {
            conditions = conditions.loss(1.0);
        }
        if !conditions.is_blackout() {
            self.blackout_since = None;
        } else if self.blackout_since.is_none() {
            // If neither end has given a time yet, `advance_clock` starts the blackout.
            self.blackout_since = self.clock;
        }
        let now = self.now();
        for path in &mut self.paths {
            path.set_conditions(conditions.clone(), now);
        }
        self.conditions = conditions;
    }
}

/// Changes a link while it runs. A change takes effect at the latest time that either end has
/// been given.
#[derive(Clone)]
pub struct LinkControl {
    pub(super) link: Arc<Link>,
}

impl LinkControl {
    /// Replaces the conditions. Packets already in flight arrive as they would have.
    ///
    /// During a blackout (a [loss](Conditions::loss) of `1.0`) datagrams are lost and reliable
    /// messages wait. One that outlasts the [timeout](Conditions::timeout) ends both sides with
    /// [`TimedOut`](crate::link::DisconnectKind::TimedOut).
    pub fn set(&self, conditions: Conditions) {
        self.link.network.lock().set_conditions(conditions);
    }

    /// Kills the link for good, with all that is on it. Neither end knows until the timeout.
    pub fn cut(&self) {
        let mut network = self.link.network.lock();
        network.is_cut = true;
        let conditions = network.conditions.clone();
        network.set_conditions(conditions);
        for path in &mut network.paths {
            path.clear();
        }
    }

    /// The bytes of all the messages that `from` has flushed, whether or not they arrived.
    pub fn bytes_sent(&self, from: Side) -> u64 {
        self.link.network.lock().flushed_bytes[from.outgoing()]
    }

    /// How many packets from `from` have been lost so far: datagrams, and pieces of reliable messages.
    pub fn packets_lost(&self, from: Side) -> u64 {
        let mut network = self.link.network.lock();
        let now = network.now();
        let path = &mut network.paths[from.outgoing()];
        path.advance(now);
        path.packets_lost
    }

    /// Loses the next `count` datagrams that `from` flushes. Zero cancels an earlier request.
    pub fn drop_next_datagrams(&self, from: Side, count: usize) {
        let mut network = self.link.network.lock();
        let now = network.now();
        let path = &mut network.paths[from.outgoing()];
        // What has been flushed already must not be counted among the next datagrams.
        path.advance(now);
        path.datagrams_to_drop = count;
    }
}

impl fmt::Debug for LinkControl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LinkControl").field(&self.link.network.lock().conditions).finish()
    }
}
