//! Sending one pair of the actor that is being offered.
//!
//! [`Offer::visit`] is the plain definition, and [`visit_in_step`] does the same for the usual
//! pair without writing to it.

use super::Offer;
use super::remembered::{REMEMBERED, Remembered};
use crate::changes::Acked;
use crate::ids::{ActorIndex, Tick};
use crate::prefetch::prefetch_after;
use crate::relevancy::Subject;
use crate::send::pair::{Pair, PairFlags};
use crate::send::queue::{NewUpdate, QueuedRecord, SendQueue};
use crate::send::record_cache::{Audience, CachedRecord};
use crate::versions::DialectIndex;

/// Queues the record of a pair in step, if it is remembered and fits. False if it did nothing.
#[inline(always)]
pub(super) fn visit_in_step(
    remembered: &[Remembered; REMEMBERED],
    actor: ActorIndex,
    (pair, dialect): (&Pair, DialectIndex),
    queue: &mut SendQueue,
) -> bool {
    let known = &remembered[Remembered::position(queue.resolved, pair.audience(dialect))];
    let bits_left = queue.direct_bits - known.record.cost();
    let is_sent = known.is_for_in_step(actor, queue.resolved, pair.step_key().in_dialect(dialect))
        && bits_left >= 0;
    if is_sent {
        queue.direct_bits = bits_left;
        prefetch_after(&queue.records);
        queue.records.push(QueuedRecord::new(pair.slot(), known.record.index));
    }
    is_sent
}

impl Offer<'_> {
    #[inline(always)]
    pub(super) fn urgency(&mut self, pair: &Pair, queue: &SendQueue) -> f32 {
        let subject =
            self.subject.get_or_insert_with(|| Subject::of(self.context.world, self.actor));
        let session = self.place.session(pair.recipient);
        let is_owned = pair.view().has_owners_fields();
        self.context.relevancy.urgency(subject, session, &queue.viewpoint, is_owned)
    }

    /// A call of its own keeps the loops that rarely need it small.
    #[inline(never)]
    pub(super) fn visit_apart(&mut self, pair: &mut Pair, queue: &mut SendQueue) {
        self.visit(pair, queue, Cause::Change);
    }

    /// Queues the record for one client, or else has the pair wait.
    #[inline(always)]
    pub(super) fn visit(&mut self, stored: &mut Pair, queue: &mut SendQueue, cause: Cause) {
        if queue.direct_bits <= 0 || stored.has(PairFlags::AWAITS_RECEIPT) {
            return self.wait(stored, queue);
        }
        let tick = self.context.tick();
        if self.is_kept {
            self.skip(stored, queue);
        }
        // A copy stays in registers.
        let mut pair = *stored;
        pair.advance_base(queue.resolved);
        let audience = pair.audience(queue.dialect);
        let found = match self.is_kept {
            true => self.look_up(pair.base(tick), audience, pair.acked(stored, tick)),
            false => self.find(&pair, audience),
        };
        match found {
            None => {
                self.skip(stored, queue);
                stored.set(PairFlags::WAITING, false);
            }
            // This tick's change is in a field that the client does not get. Whatever else the
            // record holds is already on its way.
            Some(record) if !record.has_new_change && cause == Cause::Change => {
                self.skip(stored, queue);
            }
            Some(record) if record.is_large() || record.cost() > queue.direct_bits => {
                self.wait(stored, queue);
            }
            Some(record) => {
                queue.direct_bits -= record.cost();
                queue.records.push(QueuedRecord::new(pair.slot(), record.index));
                if !pair.is_in_step() {
                    pair.note_sent(tick);
                    if !self.is_kept && cause == Cause::Change {
                        pair.try_to_get_in_step(self.status, queue.resolved);
                    }
                    *stored = pair;
                }
            }
        }
    }

    /// The ordinary record for a base, which is remembered for the actor's other pairs.
    #[inline(always)]
    fn find(&mut self, pair: &Pair, audience: Audience) -> Option<CachedRecord> {
        let base = pair.base(self.context.tick());
        // No base is ever this tick, so that stands for having none.
        let key = match base {
            // The actor was the same at every tick between its last two changes.
            Some(base) if base >= self.status.previous_change && !pair.is_in_step() => {
                base.max(self.status.last_change - 1)
            }
            _ => base.unwrap_or(self.context.tick()),
        };
        let key = key.low_bits();
        let position = Remembered::position(key, audience);
        let known = &self.remembered[position];
        if known.is_for(self.actor, key, audience) {
            return Some(known.record);
        }
        let record = self.look_up(base, audience, Acked::NONE)?;
        if !record.is_large() {
            self.remembered[position] = Remembered::new(self.actor, key, audience, record);
        }
        Some(record)
    }

    #[inline(never)]
    fn look_up(
        &mut self,
        base: Option<Tick>,
        audience: Audience,
        acked: Acked,
    ) -> Option<CachedRecord> {
        self.records.get(self.context, self.actor, self.cache_hint, audience, base, acked)
    }

    /// Notes that a pair is not sent this change.
    #[inline(always)]
    pub(super) fn skip(&self, pair: &mut Pair, queue: &SendQueue) {
        if pair.is_in_step() {
            let tick = self.context.tick();
            let resolved = tick.latest_with(queue.resolved);
            let changes = self.status.change_ticks_after(resolved);
            pair.fall_out_of_step(resolved, changes.filter(|change| *change < tick));
        }
    }

    /// For a pair whose turn it is. So on a full link it counts as having waited for its period.
    #[inline(never)]
    fn wait(&mut self, pair: &mut Pair, queue: &mut SendQueue) {
        self.skip(pair, queue);
        let mut update = NewUpdate::unranked(self.actor);
        if queue.share.is_full() {
            let urgency = self.urgency(pair, queue);
            update = NewUpdate::ranked(self.actor, urgency, queue.share.ticks_until_turn(urgency));
        }
        queue.wait_as(update, pair);
    }
}

/// Why a pair is visited.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    Change,
    Booking,
}
