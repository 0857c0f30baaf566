//! The clients that one thread sends to, and the order of one tick's work for them.

use std::borrow::BorrowMut;

use typed_index_collections::TiVec;

use super::calendar::Calendar;
use super::downlink::Downlink;
use super::flight::Flight;
use super::leavers::Leavers;
use super::packets::PacketWriter;
use super::pair::{Pairs, SWEEP_TICKS};
use super::queue::SendQueue;
use super::recipient::{Recipient, RecipientIndex, SyncState};
use super::record_cache::RecordCache;
use super::{Notice, TickContext, trim};
use crate::ids::{ActorIndex, ByActor, SessionIndex, Slot, Tick};
use crate::link::{Channel, Disconnect, DisconnectKind};
use crate::wire::Fault;
use crate::wire::bits::BitWriter;
use crate::wire::messages::Synced;

/// How often the memory of a burst is given back.
const TRIM_TICKS: u64 = 16;

/// A shard's position, and how many there are.
#[derive(Clone, Copy, Default)]
pub(super) struct ShardPlace {
    index: u32,
    count: u32,
}

impl ShardPlace {
    #[inline]
    pub(super) fn session(self, recipient: RecipientIndex) -> SessionIndex {
        SessionIndex(u32::from(recipient.0) * self.count + self.index)
    }
}

#[derive(Default)]
pub(super) struct Shard {
    pub(super) place: ShardPlace,
    pub(super) recipients: TiVec<RecipientIndex, Recipient>,
    pub(super) queues: TiVec<RecipientIndex, SendQueue>,
    /// No longer than is needed for the last actor that a client here has ever seen.
    pub(super) pairs: ByActor<Pairs>,
    pub(super) calendar: Calendar,
    /// False only if no client's link is full.
    pub(super) has_full_link: bool,
    pub(super) records: RecordCache,
    pub(super) packets: PacketWriter,
    pub(super) leavers: Leavers,
    /// Scratch: the actor and the tick of each of one client's lost records.
    pub(super) losses: Vec<(ActorIndex, Tick)>,
    /// Scratch: the changed actors that a client here gets.
    pub(super) seen_changes: Vec<ActorIndex>,
    /// Scratch, for one message.
    pub(super) out: BitWriter,
    pub(super) notices: Vec<(SessionIndex, Notice)>,
}

impl Shard {
    pub(super) fn new(index: usize, shard_count: usize) -> Self {
        Self {
            place: ShardPlace { index: index as u32, count: shard_count as u32 },
            ..Self::default()
        }
    }

    #[inline]
    pub(super) fn session(&self, recipient: RecipientIndex) -> SessionIndex {
        self.place.session(recipient)
    }

    pub(super) fn add(&mut self, recipient: RecipientIndex, seq: u64) {
        while self.recipients.next_key() <= recipient {
            self.recipients.push(Recipient::default());
            self.queues.push(SendQueue::default());
        }
        self.finish_leaving(recipient);
        self.recipients[recipient].flight = Flight::new(seq, Tick::ZERO);
    }

    /// One tick. `downlinks` is by recipient index.
    pub(super) fn send<S: BorrowMut<Downlink>>(
        &mut self,
        context: &TickContext<'_>,
        downlinks: &mut [Option<S>],
    ) {
        self.remove_some_leavers();
        for (recipient, downlink) in present(downlinks) {
            self.measure_room(context, recipient, downlink);
        }
        self.offer_changes(context);
        self.has_full_link = false;
        for (recipient, downlink) in present(downlinks) {
            self.select_waiting(context, recipient, downlink);
            self.send_packets(context, recipient, downlink);
            self.finish(context, recipient, downlink);
        }
        self.records.end_tick();
        self.packets.end_tick();

        let tick = context.tick();
        if tick.0.is_multiple_of(TRIM_TICKS) {
            self.trim();
        }
        if tick.0.is_multiple_of(SWEEP_TICKS) {
            for pair in self.pairs.iter_mut().flat_map(|pairs| &mut pairs.list) {
                pair.sweep(self.queues[pair.recipient].resolved, tick);
            }
        }
    }

    /// Sends what follows a client's state, and flushes.
    fn finish(
        &mut self,
        context: &TickContext<'_>,
        index: RecipientIndex,
        downlink: &mut Downlink,
    ) {
        if !downlink.is_connected() {
            downlink.after_ends.clear();
            return;
        }
        let session = self.session(index);
        let has_synced = self.advance_sync(context, index);
        self.send_gone(context, index, downlink);
        downlink.send_after_ends();
        let recipient = &mut self.recipients[index];
        if has_synced {
            downlink.send(Channel::Ordered, Synced.write(&mut self.out));
            self.notices.push((session, Notice::Synced));
        }
        let room = recipient.allowance.max(recipient.reserved_for_calls);
        downlink.send_unreliable_calls(room, &mut self.out);
        downlink.send_streams(&mut self.out);

        let Some(connection) = &mut downlink.connection else { return };
        connection.flush(context.now);
        let overflow = if connection.queued() > context.max_queued {
            Disconnect::new(
                DisconnectKind::LimitExceeded,
                "reliable data is not being read as fast as it is sent; send less, or raise `ServerConfig::max_queued_bytes`",
            )
        } else if recipient.is_out_of_slots {
            Fault::Limit("4,194,304 visible actors").into()
        } else {
            return;
        };
        self.notices.push((session, Notice::Overflowed(overflow)));
    }

    /// True once, when all that the client could see at its first tick has arrived.
    ///
    /// It works down from the highest slot, and stops at the first that has not arrived. So the
    /// whole sync looks at each slot about once. It leaves them in step, so that an actor's first
    /// change costs no more than a later one.
    #[inline]
    fn advance_sync(&mut self, context: &TickContext<'_>, index: RecipientIndex) -> bool {
        let tick = context.tick();
        let recipient = &mut self.recipients[index];
        let (mut unconfirmed, began) = match recipient.sync {
            SyncState::Done => return false,
            SyncState::Starting => (recipient.slots.len(), tick),
            SyncState::Running { unconfirmed, began } => (unconfirmed, began),
        };
        while unconfirmed > 0 {
            if let Some(actor) = recipient.slots.actor(Slot::from(unconfirmed - 1))
                && let Some(pair) = self.pairs[actor].get_mut(index)
            {
                pair.advance_base(self.queues[index].resolved);
                // After a resume, a base from before it will do only if there was nothing to send.
                let has_arrived =
                    pair.base(tick).is_some_and(|base| base >= began || pair.is_quiet());
                if !has_arrived {
                    recipient.sync = SyncState::Running { unconfirmed, began };
                    return false;
                }
                pair.rest_in_step(context.shadows.status(actor), self.queues[index].resolved, tick);
            }
            unconfirmed -= 1;
        }
        recipient.sync = SyncState::Done;
        true
    }

    /// Gives back the memory of a burst, such as a join, that recent ticks have not needed.
    fn trim(&mut self) {
        let peak = self.records.trim();
        self.packets.trim(peak.records);
        trim(&mut self.losses, peak.records);
        trim(&mut self.seen_changes, peak.records);
        if self.out.capacity() > 2 * peak.bytes + (64 << 10) {
            self.out = BitWriter::default();
        }
        for (recipient, queue) in self.recipients.iter_mut().zip(&mut self.queues) {
            let peak = std::mem::take(&mut recipient.peak);
            trim(&mut queue.records, peak.records);
            trim(&mut queue.new_updates, peak.waiting);
            trim(&mut queue.new_spawns, peak.waiting);
            trim(&mut recipient.final_records, 0);
            recipient.backlogs.trim();
            recipient.flight.trim(peak.in_flight);
        }
    }
}

/// The recipients that have a session.
fn present<S: BorrowMut<Downlink>>(
    downlinks: &mut [Option<S>],
) -> impl Iterator<Item = (RecipientIndex, &mut Downlink)> {
    let positions = downlinks.iter_mut().enumerate();
    positions
        .filter_map(|(position, session)| Some((position.into(), session.as_mut()?.borrow_mut())))
}
