//! The replies that have a timeout. A reply can be given one on any thread.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::reply::Resolve;
use crate::error::ReplyError;

/// Resolved replies are swept out once there are this many entries, and twice as many as the last
/// sweep left. So a long timeout holds no memory for long.
const SWEEP_FROM: usize = 64;

#[derive(Clone, Default)]
pub(super) struct Timeouts(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    /// The game's first `now`, which may be anything.
    start: Option<Duration>,
    elapsed: Duration,
    /// By the `elapsed` at which each is due, and then in the order in which they were added.
    replies: BTreeMap<(Duration, u64), Arc<dyn Resolve>>,
    added: u64,
    len_after_sweep: usize,
}

impl Timeouts {
    pub(super) fn add(&self, reply: Arc<dyn Resolve>, after: Duration) {
        let table = &mut *self.0.lock();
        if table.replies.len() >= SWEEP_FROM.max(2 * table.len_after_sweep) {
            table.replies.retain(|_, reply| !reply.is_resolved());
            table.len_after_sweep = table.replies.len();
        }
        table.added += 1;
        table.replies.insert((table.elapsed.saturating_add(after), table.added), reply);
    }

    pub(super) fn advance(&self, now: Duration) {
        let table = &mut *self.0.lock();
        table.elapsed = now.saturating_sub(*table.start.get_or_insert(now)).max(table.elapsed);
    }

    pub(super) fn expire(&self) {
        while let Some(reply) = self.take_due() {
            reply.fail(ReplyError::TimedOut);
        }
    }

    fn take_due(&self) -> Option<Arc<dyn Resolve>> {
        let table = &mut *self.0.lock();
        Some(table.replies.first_entry().filter(|first| first.key().0 <= table.elapsed)?.remove())
    }
}
