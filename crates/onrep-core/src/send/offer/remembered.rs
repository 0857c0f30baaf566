//! The records of the actor that is being offered, by base and view, ahead of the record cache.

use crate::ids::ActorIndex;
use crate::schema::View;
use crate::send::pair::StepKey;

use crate::send::record_cache::{Audience, CachedRecord, RecordIndex};
use crate::versions::DialectIndex;

/// How many records of one actor are remembered. A collision costs only a longer search.
pub(super) const REMEMBERED: usize = 64;

/// A record that can go in a datagram, and what it was found for.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Remembered {
    /// The actor, above the low bits of the base.
    key: u64,
    audience: Audience,
    /// Which pairs in step are sent it. None are if it has no change of this tick.
    step_key: StepKey,
    pub(super) record: CachedRecord,
}

#[inline(always)]
fn key(actor: ActorIndex, base: u32) -> u64 {
    u64::from(actor.0) << 32 | u64::from(base)
}

impl Remembered {
    pub(super) const NONE: Self = Self {
        key: u64::MAX,
        audience: Audience { view: View::empty(), dialect: DialectIndex::CURRENT },
        step_key: StepKey::NONE,
        record: CachedRecord { index: RecordIndex(0), bits: 0, has_new_change: false },
    };

    #[inline(always)]
    pub(super) fn new(
        actor: ActorIndex,
        base: u32,
        audience: Audience,
        record: CachedRecord,
    ) -> Self {
        let step_key = if record.has_new_change {
            StepKey::in_step(audience.view).in_dialect(audience.dialect)
        } else {
            StepKey::NONE
        };
        Self { key: key(actor, base), audience, step_key, record }
    }

    /// Its place in the table. Bases are recent ticks, so they differ in their lowest bits.
    #[inline(always)]
    pub(super) fn position(base: u32, Audience { view, dialect }: Audience) -> usize {
        let offset = (usize::from(view.bits()) + 4 * usize::from(dialect.0)) * 9;
        // A base can be any `u32`, and a `usize` may be no wider.
        (base as usize).wrapping_add(offset) % REMEMBERED
    }

    #[inline(always)]
    pub(super) fn is_for(&self, actor: ActorIndex, base: u32, audience: Audience) -> bool {
        self.key == key(actor, base) && self.audience == audience
    }

    /// Whether a pair is in step, and is to be sent this record.
    #[inline(always)]
    pub(super) fn is_for_in_step(&self, actor: ActorIndex, resolved: u32, pair: StepKey) -> bool {
        self.key == key(actor, resolved) && self.step_key == pair
    }
}
