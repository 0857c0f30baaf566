//! The hot loop: one visit to each pair of each changed actor, and to each pair that is due.
//!
//! A pair that waits already is passed over. Any other is sent at once if its client has room and it
//! is its turn, and else begins to wait. `visit.rs` sends one pair, and `full_links.rs` finds whose
//! turn it is.

mod full_links;
mod remembered;
mod visit;

use typed_index_collections::TiSlice;

use self::remembered::{REMEMBERED, Remembered};
use self::visit::visit_in_step;
use super::TickContext;
use super::pair::{Pair, PairFlags, Pairs};
use super::queue::SendQueue;
use super::recipient::RecipientIndex;
use super::record_cache::RecordCache;
use super::shard::{Shard, ShardPlace};
use crate::changes::Status;
use crate::ids::{ActorIndex, ByActor};
use crate::prefetch::{AHEAD, prefetch_at, prefetch_slice};
use crate::relevancy::Subject;
use crate::versions::DialectIndex;

type Queues = TiSlice<RecipientIndex, SendQueue>;

/// The pass over one changed actor's pairs.
struct Offer<'a> {
    context: &'a TickContext<'a>,
    place: ShardPlace,
    actor: ActorIndex,
    status: &'a Status,
    /// Whether its records are exact where they can be.
    is_kept: bool,
    /// Looked up when a client with a threshold first needs it.
    subject: Option<Subject>,
    records: &'a mut RecordCache,
    cache_hint: &'a mut u32,
    remembered: &'a mut [Remembered; REMEMBERED],
}

impl Shard {
    /// Puts each change in the queue of each client that has room, and has the other pairs wait.
    /// Also sends the pairs that are booked for this tick.
    pub(super) fn offer_changes(&mut self, context: &TickContext<'_>) {
        let has_dialects = !context.world.protocol().dialects().all().is_empty();
        let mut seen = std::mem::take(&mut self.seen_changes);
        self.list_seen_changes(context, &mut seen);
        let mut changed = &seen[..];
        for &actor in changed.iter().take(AHEAD / 2) {
            prefetch_slice(&self.pairs[actor].list, 2);
        }
        let mut remembered = [Remembered::NONE; REMEMBERED];
        self.calendar.begin_tick();
        while let Some(actor) =
            changed.first().copied().into_iter().chain(self.calendar.next_due()).min()
        {
            let has_changed = changed.first() == Some(&actor);
            if has_changed {
                self.prefetch_offers(context, changed);
                changed = &changed[1..];
            }
            let (pairs, next_pairs) = with_next(&mut self.pairs, actor, changed.first().copied());
            let is_due = self.calendar.next_due() == Some(actor);
            let status = context.shadows.status(actor);
            let mut offer = Offer {
                context,
                place: self.place,
                actor,
                status,
                is_kept: status.is_kept(context.tick()),
                subject: None,
                records: &mut self.records,
                cache_hint: &mut pairs.cache_hint,
                remembered: &mut remembered,
            };
            let (list, queues) = (&mut pairs.list[..], self.queues.as_mut_slice());
            if has_changed && self.has_full_link {
                offer.offer_with_full_links(list, queues, &mut self.calendar, next_pairs);
            } else if has_changed {
                match has_dialects {
                    true => offer.offer_with_room::<true>(list, queues, next_pairs),
                    false => offer.offer_with_room::<false>(list, queues, next_pairs),
                }
            }
            // After the changes, so that a pair that is sent here is not offered as well.
            if is_due {
                offer.send_due(list, queues, self.calendar.take_next_due());
            }
        }
        self.calendar.end_tick();
        self.seen_changes = seen;
    }

    /// Lists the changed actors that have a pair here. In a large world that is too random to branch on.
    fn list_seen_changes(&self, context: &TickContext<'_>, seen: &mut Vec<ActorIndex>) {
        let changed = context.shadows.changed();
        seen.resize(changed.len(), ActorIndex(0));
        let mut count = 0;
        for &actor in changed {
            seen[count] = actor;
            count += usize::from(self.pairs.get(actor).is_some_and(|pairs| !pairs.list.is_empty()));
        }
        seen.truncate(count);
    }

    /// Prefetches what offering a later one of the changed actors will read.
    #[inline(always)]
    fn prefetch_offers(&self, context: &TickContext<'_>, upcoming: &[ActorIndex]) {
        if let Some(&actor) = upcoming.get(AHEAD / 2) {
            prefetch_slice(&self.pairs[actor].list, 2);
            context.shadows.prefetch_record(context.world, actor);
            if self.has_full_link {
                Subject::prefetch(context.world, actor);
            }
        }
    }
}

/// An actor's pairs to change, and those of a later actor to prefetch.
#[inline(always)]
fn with_next(
    all: &mut ByActor<Pairs>,
    actor: ActorIndex,
    next: Option<ActorIndex>,
) -> (&mut Pairs, &[Pair]) {
    let (earlier, later) = all.raw.split_at_mut(actor.as_usize() + 1);
    let next = next.and_then(|next| later.get(next.as_usize() - actor.as_usize() - 1));
    (&mut earlier[actor.as_usize()], next.map_or(&[], |next| &next.list))
}

impl Offer<'_> {
    /// Offers a change where every link has room.
    ///
    /// Also prefetches the next actor's pairs, one per iteration, so the loads overlap this loop.
    #[inline(never)]
    fn offer_with_room<const HAS_DIALECTS: bool>(
        &mut self,
        pairs: &mut [Pair],
        queues: &mut Queues,
        next_pairs: &[Pair],
    ) {
        let actor = self.actor;
        for (position, pair) in pairs.iter_mut().enumerate() {
            prefetch_at(next_pairs, position);
            let queue = &mut queues[pair.recipient];
            // This loop is over a quarter of a tick, so a server with one schema has a copy that never looks.
            let dialect = if HAS_DIALECTS { queue.dialect } else { DialectIndex::CURRENT };
            if !visit_in_step(self.remembered, actor, (pair, dialect), queue)
                && !pair.has(PairFlags::WAITING)
            {
                self.visit_apart(pair, queue);
            }
        }
    }
}
