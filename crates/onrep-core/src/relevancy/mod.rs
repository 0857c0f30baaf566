//! Who gets which actor.
//!
//! An actor and a client that may see it are a *pair*. After [`RelevancyTracker::update`], a pair
//! exists exactly when the [`rules`] allow it and the actor is in range. No rule is polled: a
//! change in the journal, or a crossing in the grid, names *candidates*, and only those are judged.
//! The pairs that are gained and lost go to a [`PairStore`].

mod candidates;
mod chains;
mod grid;
mod listings;
mod reveal;
pub(crate) mod rules;
mod urgency;
mod viewers;

use std::time::Duration;

pub(crate) use self::urgency::{Subject, Viewpoint};

use self::chains::ChainVerdicts;
use self::grid::{Candidate, Grid};
use self::listings::Listings;
use self::rules::Verdict;
use self::viewers::Viewers;
use crate::changes::Shadows;
use crate::collections::{Map, Set};
use crate::ids::{ActorIndex, BySession, ClientId, SessionIndex, Tick};
use crate::schema::View;
use crate::world::{Withheld, World};

/// A join can make every actor a candidate. Room for more than this many is then given back.
const KEPT_CANDIDATES: usize = 1 << 12;

/// Where pairs are kept. The sender is one: it stores them with what each client has been sent.
pub(crate) trait PairStore {
    fn holds(&self, actor: ActorIndex, session: SessionIndex) -> bool;
    /// The sessions that have a pair with an actor.
    fn holders(&self, actor: ActorIndex) -> impl Iterator<Item = SessionIndex>;
    /// The actors that have a pair with a session.
    fn held_by(&self, session: SessionIndex) -> impl Iterator<Item = ActorIndex>;

    /// The client gets the actor in this view, which it may already do.
    fn gain(&mut self, actor: ActorIndex, session: SessionIndex, view: View);
    /// The client held the actor, and may no longer see it.
    fn lose(&mut self, actor: ActorIndex, session: SessionIndex, tick: Tick);
}

/// How an actor stands to its cull distance, for one client.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Range {
    /// It has no cull distance.
    Everywhere,
    /// In range, at this squared distance from the nearest viewer.
    Near(f64),
    /// Out of range, but seen before, and it stays relevant.
    Kept,
    /// Out of range, at this squared distance.
    Far(f64),
}

impl Range {
    #[inline]
    pub(crate) fn is_visible(self) -> bool {
        !matches!(self, Self::Far(_))
    }
}

#[derive(Debug, Default)]
pub(crate) struct RelevancyTracker {
    grid: Grid,
    listings: Listings,
    /// `None` where there is no session.
    viewers: BySession<Option<Viewers>>,
    sessions: Map<ClientId, SessionIndex>,
    /// Sessions that began since the last tick.
    joined: Vec<SessionIndex>,
    /// The actors to judge again when each session next confirms an era.
    unconfirmed: Map<SessionIndex, Set<ActorIndex>>,
    candidates: Vec<Candidate>,
    chains: ChainVerdicts,
    /// This tick's verdicts on actors that keep a history. `None` is for a client that lost one.
    sightings: Vec<(ActorIndex, ClientId, Option<View>)>,
    /// The clients whose views are being recorded, and this tick's verdicts for them.
    watched: Set<ClientId>,
    watched_verdicts: Vec<(ClientId, ActorIndex)>,
    /// Scratch, for one client's viewers.
    places: Vec<grid::Point>,
}

impl RelevancyTracker {
    /// `margin` is how far past its cull distance an actor stays in range, as a fraction of it.
    pub(crate) fn new(margin: f32) -> Self {
        Self { listings: Listings::new(margin), ..Self::default() }
    }

    pub(crate) fn add_session(&mut self, session: SessionIndex, client: ClientId) {
        if self.viewers.next_key() <= session {
            self.viewers.resize_with(session.as_usize() + 1, || None);
        }
        self.viewers[session] = Some(Viewers::new(client));
        self.sessions.insert(client, session);
        self.joined.push(session);
    }

    pub(crate) fn remove_session(&mut self, session: SessionIndex) {
        if let Some(viewers) = self.viewers[session].take() {
            self.sessions.remove(&viewers.client);
            self.grid.discard_viewers(session);
        }
        self.joined.retain(|other| *other != session);
        self.unconfirmed.remove(&session);
    }

    /// Drops an actor that has stopped replicating.
    pub(crate) fn forget_actor(&mut self, actor: ActorIndex) {
        self.listings.unlist(&mut self.grid, actor);
    }

    /// Brings the pairs up to date with the journal, once the shadows are.
    pub(crate) fn update(
        &mut self,
        world: &World,
        shadows: &Shadows,
        pairs: &mut impl PairStore,
        tick: Tick,
    ) {
        self.gather_candidates(world, shadows, pairs);
        // Sorting makes the outcome independent of hash order.
        self.candidates.sort_unstable();
        self.candidates.dedup();
        // The list grows as it is read: what is relevant with an actor follows its verdict.
        let mut position = 0;
        while let Some(&candidate) = self.candidates.get(position) {
            position += 1;
            if self.judge(world, shadows, pairs, candidate, tick) {
                let session = candidate.session;
                let followers = world.followers_of(candidate.actor);
                self.candidates.extend(followers.map(|actor| Candidate { actor, session }));
            }
        }
        self.chains.forget();
        self.candidates.clear();
        self.candidates.shrink_to(KEPT_CANDIDATES);
    }

    /// Tells the world who has gained or lost an actor that keeps a history. A client draws two of
    /// the `interval`s between ticks behind what has arrived.
    pub(crate) fn report_sightings(&mut self, world: &mut World, interval: Duration) {
        for (actor, client, view) in self.sightings.drain(..) {
            world.note_sighting(actor, client, view, 2 * interval);
        }
    }

    /// Sets the clients for which [`take_watched_verdicts`](Self::take_watched_verdicts) has anything.
    pub(crate) fn watch(&mut self, clients: impl Iterator<Item = ClientId>) {
        self.watched.clear();
        self.watched.extend(clients);
    }

    /// The pairs of those clients that this tick may have made, ended or given another view.
    pub(crate) fn take_watched_verdicts(&mut self) -> Vec<(ClientId, ActorIndex)> {
        std::mem::take(&mut self.watched_verdicts)
    }

    /// Makes or ends one pair. True if the client has gained or lost the actor.
    #[inline]
    fn judge(
        &mut self,
        world: &World,
        shadows: &Shadows,
        pairs: &mut impl PairStore,
        candidate: Candidate,
        tick: Tick,
    ) -> bool {
        let Candidate { actor, session } = candidate;
        let Some(viewers) = &self.viewers[session] else { return false };
        let client = viewers.client;
        let was_held = pairs.holds(actor, session);
        let is_visible = match self.chains.decide(world, shadows, candidate, client) {
            (Verdict::IfInRange, source) => self.range(world, pairs, source, session).is_visible(),
            (Verdict::Withheld(Withheld::Unconfirmed), source) => {
                self.unconfirmed.entry(session).or_default().insert(source);
                false
            }
            (verdict, _) => verdict.allows(),
        };
        let mut seen_as = None;
        if is_visible {
            let view = rules::view_of(world, shadows, actor, client);
            pairs.gain(actor, session, view);
            seen_as = Some(view);
        } else if was_held {
            pairs.lose(actor, session, tick);
        }
        if world.schema().has_history()
            && (is_visible || was_held)
            && world.type_of(actor).options.history.is_some()
        {
            self.sightings.push((actor, client, seen_as));
        }
        if !self.watched.is_empty() && (is_visible || was_held) && self.watched.contains(&client) {
            self.watched_verdicts.push((client, actor));
        }
        is_visible != was_held
    }

    /// The rule of distance, as of the last tick.
    #[inline]
    pub(crate) fn range(
        &self,
        world: &World,
        pairs: &impl PairStore,
        actor: ActorIndex,
        session: SessionIndex,
    ) -> Range {
        let Some(occupant) = self.grid.occupant(actor) else { return Range::Everywhere };
        let squared = self.nearest_viewer(session, &occupant.at);
        // An actor leaves further out than it enters, so that one on the edge does not flicker.
        let is_held = pairs.holds(actor, session);
        let limit = if is_held { occupant.leave } else { occupant.enter };
        if squared <= limit.powi(2) {
            Range::Near(squared)
        } else if is_held && world.rules(actor).stays_relevant {
            Range::Kept
        } else {
            Range::Far(squared)
        }
    }

    pub(crate) fn has_viewer(&self, session: SessionIndex) -> bool {
        self.viewers[session].as_ref().is_some_and(Viewers::has_any)
    }

    /// The squared distance from a place to a client's nearest viewer; infinite with none.
    #[inline]
    fn nearest_viewer(&self, session: SessionIndex, at: &grid::Point) -> f64 {
        self.grid.nearest_viewer(session, at)
    }

    /// Panics if the grid, the listings and the world disagree.
    pub(crate) fn check_invariants(&self, world: &World) {
        assert!(self.candidates.is_empty(), "a candidate was never judged");
        self.listings.check_invariants(&self.grid, world);
        self.grid.check_invariants();
    }
}
