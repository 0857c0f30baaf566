//! How far a client's actors have come, for statistics and explanations. It writes nothing.

use super::Seats;
use super::pair::Pair;
use crate::schema::View;
use crate::server::changes::Shadows;

/// What a client is known to have of an actor, and what is being done about the rest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Standing {
    pub(crate) view: View,
    /// The tick of the newest version that it has acknowledged.
    pub(crate) base: Option<u64>,
    /// The actor waits its turn, with no large record on the way.
    pub(crate) queued: bool,
}

impl Seats {
    /// `None` if the client does not get the actor. `tick` is the last that was sent.
    pub(crate) fn standing(&self, actor: u32, seat: u32, tick: u64) -> Option<Standing> {
        let (shard, lane) = self.split(seat);
        let pairs = self.shards[shard].pairs.get(actor as usize)?;
        let mut pair = pairs.list[pairs.search(lane).ok()?];
        pair.settle(self.session(seat)?.flight.resolved(tick + 1) as u32);
        let queued = pair.is(Pair::WAITING) && !pair.is(Pair::STREAMING);
        Some(Standing { view: pair.view(), base: pair.base(tick), queued })
    }

    /// How many actors have a change that the last tick had no room for.
    pub(crate) fn starved(&self, seat: u32, shadows: &Shadows, tick: u64) -> usize {
        let (shard, lane) = self.split(seat);
        let Some(session) = self.session(seat) else { return 0 };
        let waiting = self.shards[shard].lanes[usize::from(lane)].waiting.iter();
        // What a loss has queued since is yet to have its chance.
        let refused = waiting.filter(|waiting| session.constrained || waiting.score < 0.0);
        let mut actors: Vec<_> =
            refused.filter_map(|waiting| session.slots.actor(waiting.slot)).collect();
        actors.sort_unstable();
        actors.dedup();
        let is_starved = |actor: &u32| {
            self.standing(*actor, seat, tick).is_some_and(|standing| {
                standing.queued && standing.base < Some(shadows.status(*actor).last)
            })
        };
        actors.into_iter().filter(is_starved).count()
    }
}
