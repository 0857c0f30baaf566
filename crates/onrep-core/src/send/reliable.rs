//! Records that travel reliably, each as a message of its own.
//!
//! A reliable call or a despawn follows, on the ordered channel, the records that the client may
//! lack, so it never waits for a datagram. A record too large for a datagram goes on the unordered
//! channel, and its pair sends no datagram until the client's receipt makes that record the base.

use super::downlink::Downlink;
use super::pair::{Pair, PairFlags};
use super::recipient::{LargeRecord, Recipient};
use super::record_cache::{CachedRecord, RecordCache};
use super::{Sender, TickContext};
use crate::ids::{ActorIndex, SessionIndex, Tick};
use crate::link::Channel;
use crate::wire::bits::BitWriter;
use crate::wire::messages::{Receipt, RecordHeader};
use crate::wire::packet::Moment;

/// What sending a record by itself needs.
pub(super) struct RecordSender<'a> {
    pub(super) moment: Moment,
    pub(super) recipient: &'a mut Recipient,
    pub(super) downlink: &'a mut Downlink,
    pub(super) records: &'a mut RecordCache,
    pub(super) out: &'a mut BitWriter,
}

impl RecordSender<'_> {
    pub(super) fn send(&mut self, channel: Channel, pair: &mut Pair, record: CachedRecord) {
        let slot = pair.slot();
        RecordHeader { moment: self.moment, slot, wants_receipt: record.is_large() }
            .write(self.out);
        self.records.write_alone(self.out, record);
        self.downlink.send(channel, self.out.bytes());
        pair.set(PairFlags::ANNOUNCED, true);
        if record.is_large() {
            pair.set(PairFlags::AWAITS_RECEIPT, true);
            let large = LargeRecord { tick: self.moment.tick, is_current_view: true };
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
        if !downlink.is_connected() {
            return;
        }
        let recipient = &mut shard.recipients[index];
        let pair = &mut pairs.list[position];
        let tick = context.tick();
        pair.advance_base(recipient.flight.resolved(tick).low_bits());
        // An earlier record on this channel is sure to arrive first, acknowledged or not.
        let base = pair.base(tick).max(recipient.ordered.get(&pair.slot()).copied());
        let records = &mut shard.records;
        if let Some(record) = records.get(context, actor, &mut pairs.cache_hint, pair.view(), base)
        {
            recipient.ordered.insert(pair.slot(), tick);
            let out = &mut shard.out;
            let mut sender =
                RecordSender { moment: context.moment, recipient, downlink, records, out };
            sender.send(Channel::Ordered, pair, record);
        }
    }

    /// Takes in the receipt for a large record. One for a record that has been superseded, or whose
    /// pair has ended, means nothing.
    pub(crate) fn take_receipt(&mut self, session: SessionIndex, receipt: Receipt, tick: Tick) {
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
            shard.queues[index].wait(pair, tick);
        }
    }
}
