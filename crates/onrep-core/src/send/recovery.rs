//! Recovering from loss. Nothing is sent again as it was: a pair whose record is lost waits, and is
//! then sent a new delta from its base. `flight.rs` and `pair.rs` each have a worked example.

use std::time::Duration;

use super::Sender;
use super::flight::Flight;
use super::pair::PairFlags;
use super::queue::SendQueue;
use super::ranking::Backlogs;
use super::recipient::SyncState;
use crate::changes::Shadows;
use crate::ids::{SessionIndex, Tick};
use crate::prefetch::{prefetch, prefetch_at, prefetch_slice};
use crate::wire::messages::Ack;

/// 256 kB. More would push the first out of the cache again.
const PREFETCHED_LINES: usize = 4096;

impl Sender {
    /// Starts loading what a tick needs of every client. The game has run since the last, so little
    /// of it is in the cache, and taking the misses one by one is most of what a quiet tick costs.
    pub(crate) fn prefetch_clients(&self) {
        for shard in &self.shards {
            prefetch_slice(&shard.recipients.raw, PREFETCHED_LINES);
            for (recipient, queue) in shard.recipients.iter().zip(&shard.queues) {
                recipient.flight.prefetch();
                prefetch_at(&queue.records, 0);
            }
        }
    }

    /// Takes in an acknowledgement that came `at` this time. False if it names an unsent packet.
    pub(crate) fn acknowledge(&mut self, session: SessionIndex, ack: &Ack, at: Duration) -> bool {
        self.recipient_mut(session).flight.acknowledge(&ack.runs, at)
    }

    /// A round trip to a client that few are longer than.
    pub(crate) fn slowest_round_trip(&self, session: SessionIndex) -> Option<Duration> {
        self.recipient(session).flight.slowest_round_trip()
    }

    /// Has those pairs wait that a client's acknowledgements, or their absence, show to be behind.
    #[inline]
    pub(crate) fn detect_losses(
        &mut self,
        session: SessionIndex,
        shadows: &Shadows,
        now: Duration,
        interval: Duration,
        tick: Tick,
    ) {
        let (shard, index) = self.shard_mut(session);
        let recipient = &mut shard.recipients[index];
        let resolved_before = recipient.flight.resolved(tick + 1);
        recipient.flight.resolve(now, interval, |sent, slot| {
            // The slot may hold another actor by now. That one is then sent once more, at worst.
            shard.losses.extend(recipient.slots.actor(slot).map(|actor| (actor, sent)));
        });
        let resolved = recipient.flight.resolved(tick + 1);
        for &(actor, _) in &shard.losses {
            shard.pairs[actor].prefetch(index);
            prefetch(shadows.status(actor));
        }
        for (actor, sent) in shard.losses.drain(..) {
            let Some(pair) = shard.pairs[actor].get_mut(index) else { continue };
            if pair.is_in_step() {
                let status = shadows.status(actor);
                // A later record that is resolved has made this loss good, or is in this list too.
                if status.changes_after(sent) != status.changes_after(resolved.max(sent)) {
                    continue;
                }
                pair.fall_out_of_step(resolved_before, status.change_ticks_after(sent));
            }
            if pair.note_lost(sent) {
                shard.queues[index].wait(actor, pair);
            }
        }
    }

    /// Starts a session on a new connection, and gives the number of its first state packet.
    ///
    /// Whatever was on its way on an earlier connection counts as lost. Bases stay, so a resumed
    /// client is sent only what changed.
    pub(crate) fn restart(&mut self, session: SessionIndex, tick: Tick) -> u64 {
        let (shard, index) = self.shard_mut(session);
        let recipient = &mut shard.recipients[index];
        let queue = &mut shard.queues[index];
        let resolved = recipient.flight.resolved(tick + 1).low_bits();
        *queue = SendQueue::default();
        recipient.backlogs = Backlogs::default();
        for (_, actor) in recipient.slots.iter() {
            if let Some(pair) = shard.pairs[actor].get_mut(index) {
                pair.advance_base(resolved);
                pair.set_base(pair.base(tick));
                pair.set(PairFlags::AWAITS_RECEIPT | PairFlags::WAITING, false);
                queue.wait(actor, pair);
            }
        }
        recipient.flight = Flight::new(recipient.flight.next_seq(), tick);
        recipient.ordered.clear();
        recipient.large.clear();
        recipient.slots.resend_gone();
        recipient.sync = SyncState::Starting;
        recipient.flight.next_seq()
    }
}
