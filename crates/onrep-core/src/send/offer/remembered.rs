//! The records of the actor that is being offered, by base and view, ahead of the record cache.

use crate::ids::ActorIndex;
use crate::schema::View;
use crate::send::record_cache::{CachedRecord, RecordIndex};

/// How many records of one actor are remembered. A collision costs only a longer search.
pub(super) const REMEMBERED: usize = 64;

/// A record that can go in a datagram, and what it was found for. It takes 16 bytes.
#[derive(Clone, Copy)]
pub(super) struct Remembered {
    actor: ActorIndex,
    /// The low bits of the base.
    base: u32,
    pub(super) record: RecordIndex,
    bits: u16,
    pub(super) has_new_change: bool,
    view: View,
}

impl Remembered {
    pub(super) const NONE: Self = Self {
        actor: ActorIndex(u32::MAX),
        base: 0,
        record: RecordIndex(0),
        bits: 0,
        has_new_change: false,
        view: View::empty(),
    };

    #[inline(always)]
    pub(super) fn new(actor: ActorIndex, base: u32, view: View, record: CachedRecord) -> Self {
        let CachedRecord { index, bits, has_new_change } = record;
        Self { actor, base, record: index, bits: bits as u16, has_new_change, view }
    }

    #[inline(always)]
    pub(super) fn record(&self) -> CachedRecord {
        let Self { record, bits, has_new_change, .. } = *self;
        CachedRecord { index: record, bits: bits.into(), has_new_change }
    }

    /// Its place in the table. Bases are recent ticks, so they differ in their lowest bits.
    #[inline(always)]
    pub(super) fn position(base: u32, view: View) -> usize {
        (base as usize + usize::from(view.bits()) * 19) % REMEMBERED
    }

    #[inline(always)]
    pub(super) fn is_for(&self, actor: ActorIndex, base: u32, view: View) -> bool {
        self.actor == actor && self.base == base && self.view == view
    }
}
