//! Records that travel reliably, each as a message of its own.
//!
//! A reliable call follows, on the ordered channel, the records that the client may
//! lack, so it never waits for a datagram. A record too large for a datagram goes on the unordered
//! channel, and its pair sends no datagram until the client's receipt makes that record the base.
//!
//! If a call needs an actor whose large record is still on its way, the client is told to hold the
//! ordered channel until that record has come, and is sent only what has changed since.

use super::downlink::Downlink;
use super::pair::{Pair, PairFlags};
use super::recipient::{LargeRecord, Recipient};
use super::record_cache::{CachedRecord, RecordCache};
use super::{Sender, TickContext};
use crate::changes::Acked;
use crate::ids::{ActorIndex, SessionIndex};
use crate::link::Channel;
use crate::wire::bits::BitWriter;
use crate::wire::messages::{Await, Receipt, RecordHeader};
use crate::wire::packet::Moment;

/// A large record up to this size is sent again, rather than awaited, if it may be stuck behind
/// [`LONG_BACKLOG`] of other data. Every later call would wait for it, and the copy costs them less.
const CHEAP_TO_REPEAT: usize = 16 << 10;
const LONG_BACKLOG: usize = 64 << 10;

impl LargeRecord {
    /// Whether a call should wait for it. `queued` is the reliable data that is yet to arrive.
    fn is_worth_awaiting(self, queued: usize) -> bool {
        let is_stuck = queued > self.bytes + LONG_BACKLOG;
        self.is_current_view && (self.bytes > CHEAP_TO_REPEAT || !is_stuck)
    }
}

/// What sending a record by itself needs.
pub(super) struct RecordSender<'a> {
    pub(super) moment: Moment,
    pub(super) recipient: &'a mut Recipient,
    pub(super) downlink: &'a mut Downlink,
    pub(super) records: &'a mut RecordCache,
    pub(super) out: &'a mut BitWriter,
}

impl RecordSender<'_> {
    /// The record that a client needs on the ordered channel to be sure of having an actor as it is.
    #[inline]
    pub(super) fn lacking(
        &mut self,
        context: &TickContext<'_>,
        actor: ActorIndex,
        pair: &mut Pair,
        cache_hint: &mut u32,
    ) -> Option<CachedRecord> {
        let connection = self.downlink.connection.as_ref()?;
        let tick = context.tick();
        pair.advance_base(self.recipient.flight.resolved(tick).low_bits());
        // An earlier record on this channel is sure to arrive first, acknowledged or not.
        let slot = pair.slot();
        let mut base = pair.base(tick).max(self.recipient.ordered.get(&slot).copied());
        if let Some(&large) = self.recipient.large.get(&slot)
            && base < Some(large.tick)
            && large.is_worth_awaiting(connection.queued())
        {
            self.downlink.send(Channel::Ordered, Await { slot, tick: large.tick }.write(self.out));
            self.recipient.ordered.insert(slot, large.tick);
            base = Some(large.tick);
        }
        // This base need not be an acknowledged record, so the record cannot be exact.
        self.records.get(
            context,
            actor,
            cache_hint,
            pair.audience(self.downlink.dialect),
            base,
            Acked::NONE,
        )
    }

    pub(super) fn send(&mut self, channel: Channel, pair: &mut Pair, record: CachedRecord) {
        let slot = pair.slot();
        RecordHeader { moment: self.moment, slot, wants_receipt: record.is_large() }
            .write(self.out);
        self.records.write_alone(self.out, record);
        self.downlink.send(channel, self.out.bytes());
        pair.set(PairFlags::ANNOUNCED, true);
        if record.is_large() {
            pair.set(PairFlags::AWAITS_RECEIPT, true);
            let large = LargeRecord {
                tick: self.moment.tick,
                bytes: self.out.bytes().len(),
                is_current_view: true,
            };
            self.recipient.large.insert(slot, large);
        }
    }
}

impl Sender {
    /// Puts on the ordered channel whatever a client may lack of an actor, so that what follows
    /// there need not wait for it.
    pub(crate) fn send_in_order(
        &mut self,
        context: &TickContext<'_>,
        actor: ActorIndex,
        session: SessionIndex,
        downlink: &mut Downlink,
    ) {
        let (shard, index) = self.shard_mut(session);
        let Some(pairs) = shard.pairs.get_mut(actor) else { return };
        let Ok(position) = pairs.search(index) else { return };
        let pair = &mut pairs.list[position];
        let mut sender = RecordSender {
            moment: context.moment_in(downlink.dialect),
            recipient: &mut shard.recipients[index],
            downlink,
            records: &mut shard.records,
            out: &mut shard.out,
        };
        if let Some(record) = sender.lacking(context, actor, pair, &mut pairs.cache_hint) {
            sender.recipient.ordered.insert(pair.slot(), context.tick());
            sender.send(Channel::Ordered, pair, record);
        }
    }

    /// Takes in the receipt for a large record. One for a record that has been superseded, or whose
    /// pair has ended, means nothing.
    pub(crate) fn take_receipt(&mut self, session: SessionIndex, receipt: Receipt) {
        let (shard, index) = self.shard_mut(session);
        let recipient = &mut shard.recipients[index];
        if let Some(&large) = recipient.large.get(&receipt.slot)
            && large.tick == receipt.tick
            && let Some(actor) = recipient.slots.actor(receipt.slot)
            && let Some(pair) = shard.pairs[actor].get_mut(index)
        {
            recipient.large.remove(&receipt.slot);
            pair.set(PairFlags::AWAITS_RECEIPT, false);
            if large.is_current_view {
                pair.set_base(Some(large.tick));
            }
            // The actor may have changed meanwhile.
            shard.queues[index].wait(actor, pair);
        }
    }
}
