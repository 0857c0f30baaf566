//! Finding the pairs whose verdict could have changed this tick.
//!
//! Naming too many costs only time. Missing one leaves a client with an actor that it should have
//! lost, or without one that it should have gained.

use super::grid::{Candidate, NOWHERE};
use super::{PairStore, RelevancyTracker};
use crate::changes::Shadows;
use crate::collections::{Map, Set};
use crate::ids::{ActorIndex, ClientId, SessionIndex};
use crate::world::{MembershipChange, Owner, World};

/// The sessions of a client and of its spectators.
#[inline]
fn sessions_with_view_of(
    sessions: &Map<ClientId, SessionIndex>,
    world: &World,
    client: ClientId,
) -> impl Iterator<Item = SessionIndex> {
    world.audience().with_spectators(client).filter_map(|client| sessions.get(&client).copied())
}

impl RelevancyTracker {
    /// Updates the grid and the listings, and fills `candidates`.
    pub(super) fn gather_candidates(
        &mut self,
        world: &World,
        shadows: &Shadows,
        pairs: &impl PairStore,
    ) {
        let journal = world.journal();
        self.listings.grow_to(world);
        self.grid.grow_to(world.entries().len());
        // Actors with new rules leave the grid before anything moves, and come back after. Each is
        // then judged once, where it has ended up.
        for &actor in journal.rules_changed() {
            self.listings.unlist(&mut self.grid, actor);
            if let Some(Owner::Client(owner)) = world.rules(actor).owner {
                for session in sessions_with_view_of(&self.sessions, world, owner) {
                    if let Some(viewers) = &mut self.viewers[session] {
                        viewers.note_owned(world, actor);
                    }
                }
            }
        }
        for client in journal.spectators() {
            // All that it has or could get is judged again, as for a new session.
            if let Some(&session) = self.sessions.get(client)
                && !self.joined.contains(&session)
            {
                self.candidates
                    .extend(pairs.held_by(session).map(|actor| Candidate { actor, session }));
                self.grid.discard_viewers(session);
                self.joined.push(session);
            }
        }
        for position in 0..self.joined.len() {
            self.consider_new_session(world, self.joined[position]);
        }
        self.joined.clear();

        for (session, viewers) in self.viewers.iter_mut_enumerated() {
            if let Some(viewers) = viewers {
                viewers.find_places(world, &mut self.places);
                self.grid.move_viewers(session, &self.places, &mut self.candidates);
            }
        }
        self.move_touched_actors(world);

        for &actor in journal.rules_changed() {
            if shadows.status(actor).is_replicating() {
                self.listings.list(world, shadows, &mut self.grid, actor, &mut self.candidates);
                self.consider_actor(world, pairs, actor);
            }
        }
        for &MembershipChange { client, group } in journal.memberships() {
            for session in sessions_with_view_of(&self.sessions, world, client) {
                let actors = self.listings.concerning(group);
                self.candidates.extend(actors.map(|actor| Candidate { actor, session }));
            }
        }
        self.consider_levels(world);
        self.grid.tidy();
    }

    /// Names the actors that a level may have begun or ceased to keep from a client.
    #[inline]
    fn consider_levels(&mut self, world: &World) {
        let mut seen = Set::default();
        for &(client, level) in world.levels().changed_clients() {
            let Some(&session) =
                self.sessions.get(&client).filter(|_| seen.insert((client, level)))
            else {
                continue;
            };
            let candidate = |actor| Candidate { actor, session };
            match level {
                Some(level) => {
                    self.candidates.extend(world.levels().actors_in(level).map(candidate))
                }
                None => self
                    .candidates
                    .extend(self.unconfirmed.remove(&session).into_iter().flatten().map(candidate)),
            }
        }
    }

    /// Moves each touched actor in the grid to where it now is.
    fn move_touched_actors(&mut self, world: &World) {
        let touched = world.journal().touched();
        for (position, &actor) in touched.iter().enumerate() {
            self.grid.prefetch_moves(&touched[position..]);
            if self.grid.contains(actor) {
                let to = world.position(actor).unwrap_or(NOWHERE);
                self.grid.move_actor(actor, to, &mut self.candidates);
            }
        }
    }

    /// Names each actor that a new client could get, but for those that the grid will find.
    fn consider_new_session(&mut self, world: &World, session: SessionIndex) {
        let Some(viewers) = &mut self.viewers[session] else { return };
        viewers.find_owned(world);
        let spectated = world.audience().spectated_by(viewers.client);
        let mut consider = |actor| self.candidates.push(Candidate { actor, session });
        self.listings.for_everyone().for_each(&mut consider);
        for client in [viewers.client].into_iter().chain(spectated) {
            let groups = world.audience().groups_of(client);
            let actors = (groups.flat_map(|group| self.listings.in_group(group)))
                .chain(world.indexes_owned_by(client))
                .chain(world.audience().overridden_for(client));
            actors.for_each(&mut consider);
        }
    }

    /// Names each client that has an actor or could get it, but for those that the grid has found.
    fn consider_actor(&mut self, world: &World, pairs: &impl PairStore, actor: ActorIndex) {
        let mut consider = |session| self.candidates.push(Candidate { actor, session });
        if self.listings.is_for_everyone(actor) {
            for (session, viewers) in self.viewers.iter_enumerated() {
                if viewers.is_some() {
                    consider(session);
                }
            }
            return;
        }

        let rules = world.rules(actor);
        for held in [actor].into_iter().chain(rules.followed_owner()) {
            for session in pairs.holders(held) {
                consider(session);
            }
        }

        let audience = world.audience();
        let group = rules.group.filter(|_| !self.grid.contains(actor));
        let members = group.into_iter().flat_map(|group| audience.members_of(group));
        let overridden = audience.overrides_of(actor).into_iter().flat_map(|all| all.keys());
        for client in members.chain(overridden.copied()).chain(rules.client) {
            for session in sessions_with_view_of(&self.sessions, world, client) {
                consider(session);
            }
        }
    }
}
