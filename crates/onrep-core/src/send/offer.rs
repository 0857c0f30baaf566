//! The hot loop: one visit to each pair of each changed actor.
//!
//! [`visit`] is the plain definition. What it does depends only on the pair's state and on its
//! client's resolved tick, and most pairs of an actor are alike in both. So a visit that sends a
//! record is remembered, and [`repeat_visits`] copies its result to the pairs that match.

use typed_index_collections::TiSlice;

use super::TickContext;
use super::pair::{Pair, PairFlags, Pairs, VisitKey};
use super::queue::{QueuedRecord, SendQueue};
use super::recipient::RecipientIndex;
use super::record_cache::{CachedRecord, RecordCache, RecordIndex};
use super::shard::Shard;
use crate::ids::{ActorIndex, ByActor};
use crate::prefetch::{AHEAD, prefetch, prefetch_after, prefetch_at, prefetch_slice};

/// Visits are remembered in a table of two to this power. A collision costs only a plain visit.
const TABLE_BITS: u32 = 6;

/// A visit that sent a record.
#[derive(Clone, Copy)]
struct Visit {
    actor: ActorIndex,
    before: VisitKey,
    after: Pair,
    record: RecordIndex,
    cost: i64,
}

type Visits = [Visit; 1 << TABLE_BITS];

/// Where a visit is remembered: the top bits of a multiplicative hash.
#[inline(always)]
fn table_position(VisitKey([first, second]): VisitKey) -> usize {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    ((second ^ (first << 16)).wrapping_mul(GOLDEN_RATIO) >> (64 - TABLE_BITS)) as usize
}

impl Shard {
    /// Puts each change in the queue of each client that has room, and has the other pairs wait.
    pub(super) fn offer_changes(&mut self, context: &TickContext<'_>) {
        let changed = context.shadows.changed();
        let unused = Visit {
            actor: ActorIndex(u32::MAX),
            before: VisitKey::default(),
            after: Pair::default(),
            record: RecordIndex(0),
            cost: 0,
        };
        let mut visits: Visits = [unused; _];
        for (position, &actor) in changed.iter().enumerate() {
            self.prefetch_offers(context, &changed[position..]);
            // Actors come in rising order, so if no client here has seen this one, none has the rest.
            let next_actor = changed.get(position + 1).copied();
            let Some((pairs, mut next_pairs)) = with_next(&mut self.pairs, actor, next_actor)
            else {
                break;
            };
            let mut rest = &mut pairs.list[..];
            while let Some((stored, others)) = rest.split_first_mut() {
                // A copy stays in registers.
                let mut pair = *stored;
                let queue = &mut self.queues[pair.recipient];
                let before = pair.visit_key(queue.resolved);
                let hint = &mut pairs.cache_hint;
                if let Some(sent) = visit(context, actor, &mut pair, queue, &mut self.records, hint)
                {
                    visits[table_position(before)] =
                        Visit { actor, before, after: pair, record: sent.index, cost: sent.cost() };
                }
                *stored = pair;
                let repeated = repeat_visits(&visits, actor, others, &mut self.queues, next_pairs);
                rest = &mut others[repeated..];
                next_pairs = next_pairs.get(repeated + 1..).unwrap_or(&[]);
            }
        }
    }

    /// Prefetches for the changed actors that come later: first the header of an actor's pairs, and
    /// once that has had time to arrive, the pairs and the shadow.
    #[inline(always)]
    fn prefetch_offers(&self, context: &TickContext<'_>, upcoming: &[ActorIndex]) {
        if let Some(&actor) = upcoming.get(2 * AHEAD)
            && let Some(pairs) = self.pairs.get(actor)
        {
            prefetch(pairs);
        }
        if let Some(&actor) = upcoming.get(AHEAD / 2)
            && let Some(pairs) = self.pairs.get(actor)
            && !pairs.list.is_empty()
        {
            prefetch_slice(&pairs.list, 2);
            context.shadows.prefetch_record(context.world, actor);
        }
    }
}

/// An actor's pairs to change, and those of a later actor to prefetch.
#[inline(always)]
fn with_next(
    all: &mut ByActor<Pairs>,
    actor: ActorIndex,
    next: Option<ActorIndex>,
) -> Option<(&mut Pairs, &[Pair])> {
    let (pairs, later) = all.raw.get_mut(actor.as_usize()..)?.split_first_mut()?;
    let next = next.and_then(|next| later.get(next.as_usize() - actor.as_usize() - 1));
    Some((pairs, next.map_or(&[], |next| &next.list)))
}

/// Queues a changed actor's record for one client, and gives it; or else has the pair wait.
#[inline(always)]
fn visit(
    context: &TickContext<'_>,
    actor: ActorIndex,
    pair: &mut Pair,
    queue: &mut SendQueue,
    records: &mut RecordCache,
    cache_hint: &mut u32,
) -> Option<CachedRecord> {
    let tick = context.tick();
    pair.advance_base(queue.resolved);
    if queue.direct_bits <= 0 || pair.has(PairFlags::AWAITS_RECEIPT) {
        queue.wait(pair, tick);
        return None;
    }
    let record = records.get(context, actor, cache_hint, pair.view(), pair.base(tick))?;
    if !record.has_new_change {
        // This tick's change is in a field that the client does not get. Whatever else the record
        // holds is already on its way or waiting.
        return None;
    }
    if record.is_large() || record.cost() > queue.direct_bits {
        queue.wait(pair, tick);
        return None;
    }
    queue.direct_bits -= record.cost();
    queue.records.push(QueuedRecord::new(pair.slot(), record.index));
    pair.note_sent(tick);
    Some(record)
}

/// Repeats remembered visits, up to the first pair that needs a plain one. Gives how many it did.
///
/// Also prefetches the next actor's pairs, one per iteration, so the loads overlap this loop.
#[inline(never)]
fn repeat_visits(
    visits: &Visits,
    actor: ActorIndex,
    pairs: &mut [Pair],
    queues: &mut TiSlice<RecipientIndex, SendQueue>,
    next_pairs: &[Pair],
) -> usize {
    for (done, pair) in pairs.iter_mut().enumerate() {
        let Some(queue) = queues.get_mut(pair.recipient) else { return done };
        prefetch_at(next_pairs, done);
        let key = pair.visit_key(queue.resolved);
        let visit = &visits[table_position(key)];
        let is_known =
            visit.before.0[0] == key.0[0] && visit.before.0[1] == key.0[1] && visit.actor == actor;
        // Leaving a full list to the plain visit keeps every call, even to grow one, out of this loop.
        let is_full = queue.records.len() == queue.records.capacity();
        if !is_known || visit.cost > queue.direct_bits || is_full {
            return done;
        }
        queue.records.push(QueuedRecord::new(pair.slot(), visit.record));
        prefetch_after(&queue.records);
        queue.direct_bits -= visit.cost;
        pair.copy_state(&visit.after);
    }
    pairs.len()
}
