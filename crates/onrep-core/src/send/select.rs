//! Choosing among the pairs that wait.
//!
//! While a client has room, changes go straight to its queue. Once it runs out it is *constrained*:
//! every change waits, and pairs go in order of urgency times waiting time. So an urgent actor is
//! sent more often, and any other is sent in the end.

use std::cmp::Ordering;
use std::time::Duration;

use super::TickContext;
use super::downlink::Downlink;
use super::pair::{PairFlags, Pairs};
use super::queue::{QueuedRecord, SendQueue, Waiting};
use super::recipient::RecipientIndex;
use super::reliable::RecordSender;
use super::shard::Shard;
use super::slots::Slots;
use crate::ids::{ByActor, SessionIndex};
use crate::link::{Channel, MAX_DATAGRAM};

/// Large records wait while this much reliable data does.
const MAX_BULK_BACKLOG: usize = 1 << 20;
/// With this many bits of room for each waiting pair, ranking them is not worth its time.
const AMPLE_BITS: i64 = 2048;
/// No record takes fewer bits of a packet.
const MIN_RECORD_BITS: usize = 12;
/// The link's room is judged over one tick, which is taken to be within these bounds.
const MIN_HORIZON: Duration = Duration::from_millis(4);
const MAX_HORIZON: Duration = Duration::from_millis(250);
/// A stall of the server earns a client no more bandwidth than this.
const MAX_EARNING: Duration = Duration::from_secs(1);

impl SendQueue {
    /// Whether all that waits might not fit in these bits.
    fn is_crowded(&self, bits: i64) -> bool {
        bits < self.waiting.len() as i64 * AMPLE_BITS
    }

    /// Drops most of the entries left by actors that came and went while nothing could be sent.
    fn drop_repeated_slots(&mut self, slot_count: usize) {
        if self.waiting.len() > 2 * slot_count + 64 {
            self.waiting.sort_unstable_by_key(|waiting| (waiting.slot, waiting.since));
            self.waiting.dedup_by_key(|waiting| waiting.slot);
        }
    }

    /// Puts the pairs that could fit in `bits` first, in the order in which they should go.
    fn rank(&mut self, context: &TickContext<'_>, session: SessionIndex, slots: &Slots, bits: i64) {
        for waiting in &mut self.waiting {
            let urgency = match slots.actor(waiting.slot) {
                Some(actor) => context.relevancy.urgency(context.world, actor, session),
                // A stale entry goes first, where it is dropped.
                None => f32::MAX,
            };
            let ticks_waited = context.tick().low_bits().wrapping_sub(waiting.since) as f32;
            waiting.score = urgency * (ticks_waited + 1.0);
        }
        let most = (bits as usize / MIN_RECORD_BITS + 1).min(self.waiting.len() - 1);
        self.waiting.select_nth_unstable_by(most, by_rank);
        self.waiting[..most].sort_unstable_by(by_rank);
    }
}

fn by_rank(a: &Waiting, b: &Waiting) -> Ordering {
    b.score.total_cmp(&a.score).then(a.slot.cmp(&b.slot))
}

impl Shard {
    /// Works out what a client may be sent this tick, and whether changes may skip the ranking.
    pub(super) fn measure_room(
        &mut self,
        context: &TickContext<'_>,
        index: RecipientIndex,
        downlink: &mut Downlink,
    ) {
        let recipient = &mut self.recipients[index];
        let queue = &mut self.queues[index];
        let horizon = context.elapsed.clamp(MIN_HORIZON, MAX_HORIZON);
        let link_room = downlink.connection.as_ref().map_or(0, |link| link.room(horizon));
        let flight_room = recipient.flight.room_in_packets() * MAX_DATAGRAM;
        let budget = downlink.budget.earn(context.elapsed.min(MAX_EARNING));
        recipient.set_allowance(budget.min(link_room).min(flight_room), downlink);

        let bits = recipient.state_bits();
        recipient.is_constrained |= queue.is_crowded(bits);
        queue.direct_bits = if recipient.is_constrained { 0 } else { bits };
        queue.resolved = recipient.flight.resolved(context.tick()).low_bits();
    }

    /// Gives the room that changes have left to the pairs that wait.
    pub(super) fn select_waiting(
        &mut self,
        context: &TickContext<'_>,
        index: RecipientIndex,
        downlink: &mut Downlink,
    ) {
        let session = self.session(index);
        let recipient = &mut self.recipients[index];
        let queue = &mut self.queues[index];
        let was_constrained = std::mem::take(&mut recipient.is_constrained);
        if queue.waiting.is_empty() {
            return;
        }
        let bits = if was_constrained { recipient.state_bits() } else { queue.direct_bits };
        let needs_ranking = was_constrained || queue.is_crowded(bits);
        recipient.peak.waiting = recipient.peak.waiting.max(queue.waiting.len());
        queue.drop_repeated_slots(recipient.slots.len());
        let backlog = match &downlink.connection {
            Some(connection) if bits > 0 => connection.queued(),
            _ => {
                recipient.is_constrained = true;
                return;
            }
        };
        if needs_ranking {
            queue.rank(context, session, &recipient.slots, bits);
        }

        let bulk_bytes = MAX_BULK_BACKLOG.saturating_sub(backlog).min(downlink.budget.bulk_room());
        let mut selection = Selection {
            context,
            index,
            pairs: &mut self.pairs,
            resolved: queue.resolved,
            queued: &mut queue.records,
            bits,
            bulk_bytes,
            sender: RecordSender {
                moment: context.moment,
                recipient,
                downlink,
                records: &mut self.records,
                out: &mut self.out,
            },
        };
        queue.waiting.retain_mut(|waiting| selection.offer(waiting) == Turn::KeepsWaiting);
    }
}

#[derive(PartialEq)]
enum Turn {
    /// It was sent, or has nothing to send.
    Done,
    KeepsWaiting,
}

/// One client's pass over its waiting pairs.
struct Selection<'a> {
    context: &'a TickContext<'a>,
    index: RecipientIndex,
    pairs: &'a mut ByActor<Pairs>,
    resolved: u32,
    queued: &'a mut Vec<QueuedRecord>,
    /// The room that is left for datagrams, and for large records.
    bits: i64,
    bulk_bytes: usize,
    sender: RecordSender<'a>,
}

impl Selection<'_> {
    #[inline]
    fn offer(&mut self, waiting: &mut Waiting) -> Turn {
        if self.sender.recipient.is_constrained {
            return Turn::KeepsWaiting;
        }
        let Some(actor) = self.sender.recipient.slots.actor(waiting.slot) else {
            return Turn::Done;
        };
        let pairs = &mut self.pairs[actor];
        let Ok(position) = pairs.search(self.index) else { return Turn::Done };
        let pair = &mut pairs.list[position];
        if !pair.has(PairFlags::WAITING) {
            return Turn::Done;
        }
        // Known from an earlier tick, which spares encoding it only to find that again.
        if waiting.is_large && self.bulk_bytes == 0 {
            return Turn::KeepsWaiting;
        }

        let tick = self.context.tick();
        pair.advance_base(self.resolved);
        let record = if pair.has(PairFlags::AWAITS_RECEIPT) {
            // The receipt has it wait again.
            None
        } else {
            let hint = &mut pairs.cache_hint;
            self.sender.records.get(self.context, actor, hint, pair.view(), pair.base(tick))
        };
        match record {
            Some(record) if record.is_large() && self.bulk_bytes == 0 => {
                waiting.is_large = true;
                return Turn::KeepsWaiting;
            }
            Some(record) if record.is_large() => {
                self.bulk_bytes = self.bulk_bytes.saturating_sub(record.bits as usize / 8);
                self.sender.send(Channel::Unordered, pair, record);
            }
            // The last record may overdraw, or a thin link would never pass a long one.
            Some(_) if self.bits <= 0 => {
                self.sender.recipient.is_constrained = true;
                return Turn::KeepsWaiting;
            }
            Some(record) => {
                self.bits -= record.cost();
                self.queued.push(QueuedRecord::new(waiting.slot, record.index));
                pair.note_sent(tick);
            }
            None => {}
        }
        pair.set(PairFlags::WAITING, false);
        Turn::Done
    }
}
