//! Recovering from loss. Nothing is sent again as it was: a pair whose record is lost waits, and is
//! then sent a new delta from its base. `flight.rs` and `pair.rs` each have a worked example.

use std::time::Duration;

use super::Sender;
use super::flight::Flight;
use super::pair::PairFlags;
use super::recipient::SyncState;
use crate::ids::{SessionIndex, Tick};
use crate::wire::messages::Ack;

impl Sender {
    /// Takes in an acknowledgement that came `at` this time. False if it names an unsent packet.
    pub(crate) fn acknowledge(&mut self, session: SessionIndex, ack: &Ack, at: Duration) -> bool {
        self.recipient_mut(session).flight.acknowledge(&ack.runs, at)
    }

    /// Has those pairs wait that a client's acknowledgements, or their absence, show to be behind.
    #[inline]
    pub(crate) fn detect_losses(
        &mut self,
        session: SessionIndex,
        now: Duration,
        interval: Duration,
        tick: Tick,
    ) {
        let (shard, index) = self.shard_mut(session);
        let recipient = &mut shard.recipients[index];
        recipient.flight.resolve(now, interval, |sent, slot| {
            // The slot may hold another actor by now. That one is then sent once more, at worst.
            if let Some(actor) = recipient.slots.actor(slot)
                && let Some(pair) = shard.pairs[actor].get_mut(index)
                && pair.note_lost(sent)
            {
                shard.queues[index].wait(pair, tick);
            }
        });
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
        queue.waiting.clear();
        for (_, actor) in recipient.slots.iter() {
            if let Some(pair) = shard.pairs[actor].get_mut(index) {
                pair.advance_base(resolved);
                pair.set_base(pair.base(tick));
                pair.set(PairFlags::AWAITS_RECEIPT | PairFlags::WAITING, false);
                queue.wait(pair, tick);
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
