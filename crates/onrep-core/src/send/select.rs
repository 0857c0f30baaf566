//! Sharing a client's room among what it is owed.
//!
//! While a client has room, changes go straight to its queue. Once pairs are left waiting its link is
//! *full*, and `share.rs` says which changes still do, and how much is held back for the backlog.
//!
//! Updates go ahead of spawns, so what a client holds stays fresh while a world arrives. Spawns get
//! what updates leave, and at least a quarter, so a join ends though the world never rests.

use std::time::Duration;

use super::TickContext;
use super::backlog::{Backlog, Waiting};
use super::downlink::Downlink;
use super::pair::{PairFlags, Pairs};
use super::queue::{QueuedRecord, SendQueue};
use super::ranking::{Backlogs, Ranker};
use super::recipient::RecipientIndex;
use super::reliable::RecordSender;
use super::shard::Shard;
use super::share::Outcome;
use crate::ids::{ActorIndex, ByActor};
use crate::link::{Channel, MAX_DATAGRAM};
use crate::prefetch::{AHEAD, prefetch};
use crate::relevancy::Viewpoint;

/// Large records wait while this much reliable data does.
const MAX_BULK_BACKLOG: usize = 1 << 20;
/// With this many bits of room for each waiting pair, ranking them is not worth its time.
const AMPLE_BITS: i64 = 2048;
/// About the bits of a spawn, for holding room back.
const SPAWN_BITS: i64 = 256;
/// Spawns earn one bit for this many that updates take.
const UPDATE_BITS_PER_SPAWN_BIT: i64 = 3;
/// Changes skip the wait in the order of their actors, not of urgency. So they may not take the
/// last of this many parts of the room, which goes to the most urgent of those that did not fit.
const ROOM_PARTS: i64 = 16;
/// The link's room is judged over one tick, which is taken to be within these bounds.
const MIN_HORIZON: Duration = Duration::from_millis(4);
const MAX_HORIZON: Duration = Duration::from_millis(250);
/// A stall of the server earns a client no more bandwidth than this.
const MAX_EARNING: Duration = Duration::from_secs(1);

impl Shard {
    /// Works out what a client may be sent this tick, and how much of it without waiting.
    pub(super) fn measure_room(
        &mut self,
        context: &TickContext<'_>,
        index: RecipientIndex,
        downlink: &mut Downlink,
    ) {
        if self.queues[index].share.is_full() {
            self.follow_viewer(context, index);
        }
        let recipient = &mut self.recipients[index];
        let queue = &mut self.queues[index];
        queue.dialect = downlink.dialect;
        let horizon = context.elapsed.clamp(MIN_HORIZON, MAX_HORIZON);
        let link_room = downlink.connection.as_ref().map_or(0, |link| link.room(horizon));
        let flight_room = recipient.flight.room_in_packets() * MAX_DATAGRAM;
        let saved = downlink.budget.saved();
        let budget = downlink.budget.earn(context.elapsed.min(MAX_EARNING));
        recipient.set_allowance(budget.min(link_room).min(flight_room), downlink);

        let bits = recipient.state_bits();
        let waiting_spawns = recipient.backlogs.spawns.len();
        if waiting_spawns == 0 {
            recipient.spawn_credit = bits / (UPDATE_BITS_PER_SPAWN_BIT + 1);
        }
        let spawn_bits = (waiting_spawns + queue.new_spawns.len()) as i64 * SPAWN_BITS;
        let for_spawns = recipient.spawn_credit.clamp(0, spawn_bits);
        recipient.held_back_bits = (bits / ROOM_PARTS + for_spawns).min(bits);
        if queue.share.is_full() {
            let earned = budget.saturating_sub(saved);
            let saved_bits = recipient.allowance.saturating_sub(earned) as i64 * 8;
            let for_backlog = queue.share.begin_tick((bits - for_spawns).max(0), saved_bits);
            recipient.held_back_bits = (recipient.held_back_bits + for_backlog).min(bits);
        }
        queue.direct_bits = bits - recipient.held_back_bits;
        queue.resolved = recipient.flight.resolved(context.tick()).low_bits();
    }

    fn follow_viewer(&mut self, context: &TickContext<'_>, index: RecipientIndex) {
        let viewpoint = context.relevancy.viewpoint(self.session(index));
        let before = std::mem::replace(&mut self.queues[index].viewpoint, viewpoint);
        let may_have_moved = viewpoint != before || viewpoint == Viewpoint::Several;
        self.recipients[index].backlogs.is_out_of_date |= may_have_moved;
    }

    /// Gives the room that changes have left to the pairs that wait.
    #[inline]
    pub(super) fn select_waiting(
        &mut self,
        context: &TickContext<'_>,
        index: RecipientIndex,
        downlink: &mut Downlink,
    ) {
        let queue = &self.queues[index];
        let has_backlog = !self.recipients[index].backlogs.is_empty();
        if has_backlog || queue.new_count() > 0 || queue.share.is_full() {
            self.select(context, index, downlink, has_backlog);
        }
    }

    fn select(
        &mut self,
        context: &TickContext<'_>,
        index: RecipientIndex,
        downlink: &mut Downlink,
        has_backlog: bool,
    ) {
        let recipient = &mut self.recipients[index];
        let queue = &self.queues[index];
        recipient.peak.waiting = recipient.peak.waiting.max(queue.new_count());
        let room = recipient.state_bits();
        let mut bits = queue.direct_bits + recipient.held_back_bits;
        let mut outcome = Outcome {
            direct_records: queue.records.len(),
            records: queue.records.len(),
            bits: room - bits,
            ..Outcome::default()
        };
        if !has_backlog && bits >= queue.new_count() as i64 * AMPLE_BITS {
            let count = queue.new_count();
            self.records.reserve_in_all(count);
            self.queues[index].records.reserve(count);
            bits = self.with_selection(context, index, downlink, bits, |selection, queue| {
                selection.send_unranked(queue);
            });
        }
        if has_backlog || self.queues[index].new_count() > 0 {
            self.file_waiting(context, index);
            let updates = &self.recipients[index].backlogs.updates;
            outcome.backlog_load = updates.urgency_sum();
            outcome.backlog_len = updates.len();
            bits = self.with_selection(context, index, downlink, bits, |selection, _| {
                selection.send_ranked(&mut outcome);
            });
        }

        let queue = &mut self.queues[index];
        let backlogs = &mut self.recipients[index].backlogs;
        backlogs.note_sent(queue.records.len());
        outcome.load_left = backlogs.updates.urgency_sum();
        outcome.all_bits = room - bits;
        outcome.has_room_left = bits > room / ROOM_PARTS;
        queue.share.end_tick(&outcome, context.tick());
        self.has_full_link |= queue.share.is_full();
    }

    fn file_waiting(&mut self, context: &TickContext<'_>, index: RecipientIndex) {
        self.follow_viewer(context, index);
        let session = self.session(index);
        let recipient = &mut self.recipients[index];
        let queue = &mut self.queues[index];
        let viewpoint = queue.viewpoint;
        let ranker = Ranker { context, pairs: &self.pairs, index, session, viewpoint };
        ranker.file(queue, &mut recipient.backlogs, recipient.slots.len());
    }

    /// Lets `send` spend up to `bits`, unless the client has no connection. Gives what is left.
    fn with_selection(
        &mut self,
        context: &TickContext<'_>,
        index: RecipientIndex,
        downlink: &mut Downlink,
        bits: i64,
        send: impl FnOnce(&mut Selection<'_>, &mut SendQueue),
    ) -> i64 {
        let Some(connection) = &downlink.connection else { return bits };
        let bulk_bytes = MAX_BULK_BACKLOG.saturating_sub(connection.queued());
        let queue = &mut self.queues[index];
        let mut selection = Selection {
            context,
            index,
            pairs: &mut self.pairs,
            resolved: queue.resolved,
            queued: std::mem::take(&mut queue.records),
            bits,
            bulk_bytes: bulk_bytes.min(downlink.budget.bulk_room()),
            sender: RecordSender {
                moment: context.moment_in(downlink.dialect),
                recipient: &mut self.recipients[index],
                downlink,
                records: &mut self.records,
                out: &mut self.out,
            },
        };
        send(&mut selection, queue);
        queue.records = selection.queued;
        selection.bits
    }
}

#[derive(PartialEq)]
enum Turn {
    /// It was sent, or has nothing to send.
    Done,
    /// Its record is too large for a datagram, and bulk data has no room.
    TooLarge,
}

/// One client's pass over its waiting pairs.
struct Selection<'a> {
    context: &'a TickContext<'a>,
    index: RecipientIndex,
    pairs: &'a mut ByActor<Pairs>,
    resolved: u32,
    queued: Vec<QueuedRecord>,
    /// The room that is left for datagrams, and for large records. The last record may overdraw,
    /// or a thin link would never pass a long one.
    bits: i64,
    bulk_bytes: usize,
    sender: RecordSender<'a>,
}

impl Selection<'_> {
    /// Sends the pairs that have just begun to wait, as they come. Leaves those that do not fit.
    fn send_unranked(&mut self, queue: &mut SendQueue) {
        let updates = &mut queue.new_updates;
        // This is `retain` written out, since that cannot look ahead.
        let mut kept = 0;
        for at in 0..updates.len() {
            // Most are lost records, whose actors are not in the cache. The first two loads give
            // the addresses of the second two, so they run further ahead.
            if let Some(later) = updates.get(at + AHEAD) {
                prefetch(&self.pairs[later.actor]);
                prefetch(&self.context.world.entries()[later.actor]);
            }
            if let Some(later) = updates.get(at + AHEAD / 3) {
                self.pairs[later.actor].prefetch(self.index);
                self.context.shadows.prefetch_record(self.context.world, later.actor);
            }
            updates[kept] = updates[at];
            kept += usize::from(self.keeps_waiting(updates[at].actor));
        }
        updates.truncate(kept);
        queue.new_spawns.retain(|actor| self.keeps_waiting(*actor));
    }

    /// Sends a pair if there is room. True if it is left to wait.
    #[inline(always)]
    fn keeps_waiting(&mut self, actor: ActorIndex) -> bool {
        self.bits <= 0 || self.offer(actor) == Turn::TooLarge
    }

    /// Sends from the backlogs, and adds the updates to the tick's `outcome`.
    fn send_ranked(&mut self, outcome: &mut Outcome) {
        let mut backlogs = std::mem::take(&mut self.sender.recipient.backlogs);
        let Backlogs { updates, spawns, large, .. } = &mut backlogs;
        let tick = self.context.tick();
        while self.bits > 0
            && self.bulk_bytes > 0
            && let Some(waiting) = large.next_queue(tick).and_then(|it| it.entries.pop_front())
        {
            self.offer(waiting.actor);
        }

        let mut credit = self.sender.recipient.spawn_credit;
        let spawned = self.send_from(spawns, credit, large);
        let records_before = self.queued.len();
        outcome.bits += self.send_from(updates, self.bits, large);
        outcome.records += self.queued.len() - records_before;
        credit += outcome.bits / UPDATE_BITS_PER_SPAWN_BIT - spawned;
        self.send_from(spawns, self.bits, large);
        self.sender.recipient.spawn_credit = credit;
        self.sender.recipient.backlogs = backlogs;
    }

    /// Sends about `most` bits from a backlog, best first, and gives how many. Pairs that turn out
    /// to need room for bulk data move to `large`.
    fn send_from(&mut self, backlog: &mut Backlog, most: i64, large: &mut Backlog) -> i64 {
        let tick = self.context.tick();
        let bits_before = self.bits;
        let floor = (self.bits - most).max(0);
        while self.bits > floor
            && let Some(queue) = backlog.next_queue(tick)
        {
            let class = queue.class;
            let entries = &mut queue.entries;
            // A client's pairs are far apart, each among the pairs of its actor.
            for waiting in entries.iter().take(AHEAD) {
                self.pairs[waiting.actor].prefetch(self.index);
            }
            let since = entries[0].since;
            while self.bits > floor
                && let Some(Waiting { actor, .. }) = entries.pop_front_if(|it| it.since == since)
            {
                if let Some(later) = entries.get(AHEAD - 1) {
                    self.pairs[later.actor].prefetch(self.index);
                }
                if self.offer(actor) == Turn::TooLarge {
                    large.push(class, Waiting { actor, since: tick.low_bits() });
                }
            }
        }
        bits_before - self.bits
    }

    #[inline(always)]
    fn offer(&mut self, actor: ActorIndex) -> Turn {
        let pairs = &mut self.pairs[actor];
        let Ok(position) = pairs.search(self.index) else { return Turn::Done };
        // A copy stays in registers.
        let mut pair = pairs.list[position];
        if !pair.has(PairFlags::WAITING) {
            return Turn::Done;
        }

        let tick = self.context.tick();
        let before = pair;
        pair.advance_base(self.resolved);
        let record = if pair.has(PairFlags::AWAITS_RECEIPT) {
            // The receipt has it wait again.
            None
        } else {
            let hint = &mut pairs.cache_hint;
            let acked = pair.acked(&before, tick);
            let audience = pair.audience(self.sender.downlink.dialect);
            self.sender.records.get(self.context, actor, hint, audience, pair.base(tick), acked)
        };
        match record {
            Some(record) if record.is_large() && self.bulk_bytes == 0 => return Turn::TooLarge,
            Some(record) if record.is_large() => {
                self.bulk_bytes = self.bulk_bytes.saturating_sub(record.bits as usize / 8);
                self.sender.send(Channel::Unordered, &mut pair, record);
            }
            Some(record) => {
                self.bits -= record.cost();
                self.queued.push(QueuedRecord::new(pair.slot(), record.index));
                pair.note_sent(tick);
            }
            None => {}
        }
        pair.set(PairFlags::WAITING, false);
        pairs.list[position] = pair;
        Turn::Done
    }
}
