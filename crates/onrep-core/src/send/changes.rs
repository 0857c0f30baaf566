//! The hot loop: one visit to each pair of each changed actor.
//!
//! What a visit does depends only on the pair's state and its lane's resolved tick, and most pairs
//! of an actor are alike in both. So it is worked out for one pair and copied to the others.

use super::pair::Pair;
use super::session::Lane;
use super::{Shard, Tick};
use crate::prefetch::{AHEAD, prefetch, prefetch_after, prefetch_at, prefetch_slice};

/// Visits are remembered in a table of two to this power.
const TABLE_BITS: u32 = 6;

/// A visit that sent a record.
#[derive(Clone, Copy)]
struct Visit {
    before: [u64; 2],
    after: Pair,
    actor: u32,
    record: u32,
    cost: i64,
}

type Visits = [Visit; 1 << TABLE_BITS];

#[inline(always)]
fn place_of(state: [u64; 2]) -> usize {
    ((state[1] ^ state[0] << 16).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - TABLE_BITS)) as usize
}

/// Repeats known visits, up to the first pair that needs another. Gives how many it did.
/// On the way it asks for the pairs that come `next`, no faster than memory can bring them.
#[inline(never)]
fn repeat(
    visits: &Visits,
    actor: u32,
    pairs: &mut [Pair],
    lanes: &mut [Lane],
    next: &[Pair],
) -> usize {
    for (done, pair) in pairs.iter_mut().enumerate() {
        let Some(lane) = lanes.get_mut(usize::from(pair.lane)) else { return done };
        prefetch_at(next, done);
        let state = pair.state(lane.resolved);
        let visit = &visits[place_of(state)];
        let known =
            visit.before[0] == state[0] && visit.before[1] == state[1] && visit.actor == actor;
        if !known || visit.cost > lane.direct || lane.records.len() == lane.records.capacity() {
            return done;
        }
        lane.records.push(u64::from(pair.slot()) << 32 | u64::from(visit.record));
        prefetch_after(&lane.records);
        lane.direct -= visit.cost;
        pair.follow(&visit.after);
    }
    pairs.len()
}

impl Shard {
    /// Puts each change in the list of each client that has room, and has the others wait.
    pub(super) fn offer_changes(&mut self, tick: &Tick<'_>) {
        let (now, changed) = (tick.moment.tick, &tick.shadows.changed[..]);
        let unused =
            Visit { before: [0; 2], after: Pair::default(), actor: u32::MAX, record: 0, cost: 0 };
        let mut visits: Visits = [unused; _];
        for (at, &actor) in changed.iter().enumerate() {
            let ahead = |steps| changed.get(at + steps).map(|actor| *actor as usize);
            ahead(2 * AHEAD)
                .and_then(|later| self.pairs.get(later))
                .inspect(|pairs| prefetch(*pairs));
            if let Some(later) = ahead(AHEAD / 2)
                && let Some(pairs) = self.pairs.get(later).filter(|pairs| !pairs.list.is_empty())
            {
                prefetch_slice(&pairs.list, 2);
                tick.shadows.prefetch_record(tick.world, later as u32);
            }
            let Some((pairs, after)) =
                self.pairs.get_mut(actor as usize..).and_then(<[_]>::split_first_mut)
            else {
                break;
            };
            let next = ahead(1).and_then(|next| after.get(next - actor as usize - 1));
            let (mut rest, mut next) =
                (&mut pairs.list[..], next.map_or(&[][..], |next| &next.list));
            while let Some((kept, others)) = rest.split_first_mut() {
                // A copy stays in registers.
                let (mut pair, lane) = (*kept, &mut self.lanes[usize::from(kept.lane)]);
                let before = pair.state(lane.resolved);
                pair.settle(lane.resolved);
                let blocked = lane.direct <= 0 || pair.is(Pair::STREAMING);
                let found = match blocked {
                    true => None,
                    false => {
                        self.cache.get(tick, actor, &mut pairs.cached, pair.view(), pair.base(now))
                    }
                };
                match found.filter(|found| found.fresh) {
                    Some(found) if !found.is_large() && found.cost() <= lane.direct => {
                        let (record, cost) = (found.record, found.cost());
                        lane.direct -= cost;
                        lane.records.push(u64::from(pair.slot()) << 32 | u64::from(record));
                        pair.note_sent(now as u32);
                        visits[place_of(before)] =
                            Visit { before, after: pair, actor, record, cost };
                    }
                    None if !blocked => {}
                    _ => lane.wait(&mut pair, now),
                }
                *kept = pair;
                let done = repeat(&visits, actor, others, &mut self.lanes, next);
                (rest, next) = (&mut others[done..], next.get(done + 1..).unwrap_or(&[]));
            }
        }
    }
}
