//! What one client has sent that has to wait for a later tick, in order.
//!
//! There are two causes. The client may have spent its share of this tick. Or inputs on the ordered
//! channel, which are there because a call follows them, may have come before the actor's clock
//! allows them. Either way they wait here with all that the client sends after, and with the end of
//! its session, and are tried again in each tick. It all still counts against the client's intake,
//! which bounds it.

use std::collections::VecDeque;
use std::time::Duration;

use super::dispatch::Pending;

#[derive(Default)]
pub(super) struct Held {
    queue: VecDeque<Pending>,
    last_retry: Duration,
    /// The client is leaving, and a call has gone ahead of its early inputs. So no more may run.
    pub(super) refuses_inputs: bool,
}

impl Held {
    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub(super) fn push(&mut self, pending: Pending) {
        self.queue.push_back(pending);
    }

    /// Puts it all back in the server's queue, ahead of anything that the client has sent since.
    pub(super) fn retry(&mut self, pending: &mut VecDeque<Pending>, now: Duration) {
        while let Some(held) = self.queue.pop_back() {
            pending.push_front(held);
            self.last_retry = now;
        }
    }

    /// The time at which inputs that arrived `at` count as arriving. A wait here earns no credit,
    /// or a client could use it to save up more steps than an actor may catch up by.
    pub(super) fn effective_arrival(&self, at: Duration) -> Duration {
        at.max(self.last_retry)
    }
}
