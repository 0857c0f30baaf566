//! Keeping a client's inputs and reliable calls in the order in which the game made them.
//!
//! They travel on different channels, so either could overtake the other.
//!
//! - **An input, then a call.** The client puts a copy of its unconfirmed inputs on the ordered
//!   channel ahead of the call, so the call never waits for a datagram. If those inputs are early
//!   for the actor's clock, the server holds them and all that follows, up to [`MAX_HOLD`].
//! - **A call, then an input.** A datagram of inputs says how many calls went before it, and the
//!   server's [`CallGate`] ignores it until they have arrived. The client repeats it anyway.

use std::time::Duration;

/// The longest that calls wait for early inputs, beyond one step. An honest client's are never
/// early by more than a second and its round trip.
pub(super) const MAX_HOLD: Duration = Duration::from_secs(10);

/// The longest that inputs wait for a call, which may be large. It is less than the server lets
/// inputs catch up by default, so the player never notices the wait.
const MAX_WAIT_FOR_CALL: Duration = Duration::from_millis(750);

/// Says whether a datagram of inputs has overtaken a call. There is one for each connection.
#[derive(Debug, Default)]
pub(crate) struct CallGate {
    calls_arrived: u64,
    wait: Option<Wait>,
}

#[derive(Clone, Copy, Debug)]
struct Wait {
    /// The count of calls that ends it.
    calls: u64,
    since: Duration,
}

impl CallGate {
    /// Notes the arrival of a reliable call.
    pub(crate) fn count_call(&mut self) {
        self.calls_arrived += 1;
        if self.wait.is_some_and(|wait| wait.calls == self.calls_arrived) {
            self.wait = None;
        }
    }

    /// Whether to take inputs that were sent after this many calls, and arrived `at` this time.
    pub(crate) fn admits(&mut self, calls_before: u64, at: Duration) -> bool {
        if calls_before <= self.calls_arrived {
            return true;
        }
        // Later calls do not start the wait over, or a large call with a steady stream of others
        // behind it would hold inputs up for all the time that it takes.
        let wait = self.wait.get_or_insert(Wait { calls: calls_before, since: at });
        at.saturating_sub(wait.since) >= MAX_WAIT_FOR_CALL
    }
}
