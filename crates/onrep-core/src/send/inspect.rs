//! How far a client's actors have come, for statistics and explanations. It writes nothing.

use super::Seats;
use super::pair::Pair;
use crate::changes::Shadows;
use crate::schema::View;

/// What a client is known to have of an actor, and what is being done about the rest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Standing {
    pub(crate) view: View,
    /// The tick of the newest version that it has acknowledged.
    pub(crate) base: Option<u64>,
    /// The last tick had no room for it.
    pub(crate) starved: bool,
    /// A record of it is waiting or in flight. With none, the client has all of it.
    pub(crate) pending: bool,
}

impl Seats {
    /// The pair of an actor and a client, brought up to date. `tick` is the last that was sent.
    fn settled_pair(&self, actor: u32, seat: u32, tick: u64) -> Option<Pair> {
        let (shard, lane) = self.split(seat);
        let pairs = self.shards[shard].pairs.get(actor as usize)?;
        let mut pair = pairs.list[pairs.search(lane).ok()?];
        pair.settle(self.session(seat)?.flight.resolved(tick + 1) as u32);
        Some(pair)
    }

    /// The slots that the last tick turned away. What a loss has queued since has yet to be tried.
    fn refused(&self, seat: u32) -> impl Iterator<Item = u32> {
        let (shard, lane) = self.split(seat);
        let constrained = self.session(seat).is_some_and(|session| session.constrained);
        let waiting = self.shards[shard].lanes[usize::from(lane)].waiting.iter();
        waiting
            .filter(move |waiting| constrained || waiting.score < 0.0)
            .map(|waiting| waiting.slot)
    }

    /// `None` if the client does not get the actor.
    pub(crate) fn standing(&self, actor: u32, seat: u32, tick: u64) -> Option<Standing> {
        let (pair, flight) = (self.settled_pair(actor, seat, tick)?, &self.session(seat)?.flight);
        Some(Standing {
            view: pair.view(),
            base: pair.base(tick),
            starved: is_queued(pair) && self.refused(seat).any(|slot| slot == pair.slot()),
            pending: !pair.is_quiet() || flight.slots.contains(&pair.slot()),
        })
    }

    /// How many actors have a change that the last tick had no room for.
    pub(crate) fn starved(&self, seat: u32, shadows: &Shadows, tick: u64) -> usize {
        let Some(session) = self.session(seat) else { return 0 };
        let mut actors: Vec<_> =
            self.refused(seat).filter_map(|slot| session.slots.actor(slot)).collect();
        actors.sort_unstable();
        actors.dedup();
        let is_starved = |actor: &u32| {
            self.settled_pair(*actor, seat, tick).is_some_and(|pair| {
                is_queued(pair) && pair.base(tick) < Some(shadows.status(*actor).last)
            })
        };
        actors.into_iter().filter(is_starved).count()
    }
}

/// Whether it waits for its turn, and not for the receipt of a large record.
fn is_queued(pair: Pair) -> bool {
    pair.is(Pair::WAITING) && !pair.is(Pair::STREAMING)
}
