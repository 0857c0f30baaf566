//! What the sender keeps for one client, besides its pairs and its queue.

use super::downlink::Downlink;
use super::flight::Flight;
use super::ranking::Backlogs;
use super::record_cache::CachedRecord;
use super::slots::Slots;
use crate::collections::Map;
use crate::ids::{Slot, Tick, index_type};

index_type! {
    /// A client's position in its shard.
    RecipientIndex(u16)
}

/// A record too large for a datagram, whose receipt has not come.
#[derive(Clone, Copy, Debug)]
pub(super) struct LargeRecord {
    pub(super) tick: Tick,
    pub(super) bytes: usize,
    /// False once the pair's view has changed, after which the record cannot be a base.
    pub(super) is_current_view: bool,
}

/// How far the first sync has come.
#[derive(Debug, Default)]
pub(super) enum SyncState {
    /// No tick has been sent on this connection.
    #[default]
    Starting,
    /// The first `unconfirmed` slots may not have arrived.
    Running {
        unconfirmed: usize,
        began: Tick,
    },
    Done,
}

/// The longest that a client's lists have been in recent ticks, to give back a burst's memory.
#[derive(Debug, Default)]
pub(super) struct Peak {
    pub(super) records: usize,
    pub(super) waiting: usize,
    pub(super) in_flight: usize,
}

/// The default stands where a shard has no client.
#[derive(Debug, Default)]
pub(super) struct Recipient {
    pub(super) flight: Flight,
    pub(super) slots: Slots,
    /// The tick of each slot's last record on the ordered channel, which later ones there build on.
    pub(super) ordered: Map<Slot, Tick>,
    pub(super) large: Map<Slot, LargeRecord>,
    pub(super) sync: SyncState,
    pub(super) backlogs: Backlogs,
    /// The bits of this tick that changes may not take without waiting their turn.
    pub(super) held_back_bits: i64,
    /// The bits that spawns may take ahead of updates.
    pub(super) spawn_credit: i64,
    /// The last records of this tick's ended actors, in the order of their `Gone` messages.
    pub(super) final_records: Vec<(Slot, CachedRecord)>,
    /// The bytes of datagrams that this tick may still send.
    pub(super) allowance: usize,
    /// The bytes of that which this tick's unreliable calls have claimed ahead of state.
    pub(super) reserved_for_calls: usize,
    pub(super) peak: Peak,
    /// It should see more actors than there are slots.
    pub(super) is_out_of_slots: bool,
    /// Its session has ended, and its pairs are being removed.
    pub(super) has_left: bool,
}

impl Recipient {
    /// Sets this tick's allowance. Unreliable calls get up to half, so neither they nor state starve.
    #[inline]
    pub(super) fn set_allowance(&mut self, bytes: usize, downlink: &Downlink) {
        self.allowance = bytes;
        self.reserved_for_calls = downlink.unreliable.len().min(bytes / 2);
    }

    /// The bits that this tick's records may take.
    #[inline]
    pub(super) fn state_bits(&self) -> i64 {
        ((self.allowance - self.reserved_for_calls) * 8) as i64
    }
}
