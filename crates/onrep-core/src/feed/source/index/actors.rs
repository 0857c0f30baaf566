//! What the index does when an actor changes. An actor is listed in just the scopes that its
//! present visibility calls for.

use std::sync::Arc;

use super::Index;
use super::inherited::Inherited;
use super::notes::{Concerns, Effect, Note};
use super::scopes::Scope;
use super::visibility::Visibility;
use crate::changes::Shadows;
use crate::ids::{ActorIndex, Tick};
use crate::world::{Entry, World};

impl Index {
    /// Gives a new number to each class of an actor that changed in this tick, which moves its
    /// listings to the end of their scopes.
    pub(super) fn relist_changed(
        &mut self,
        world: &World,
        shadows: &Shadows,
        actor: ActorIndex,
        tick: Tick,
    ) {
        let Some(visibility) = &self.visibilities[actor] else { return };
        let entry = world.entry(actor);
        let layout = &world.type_of(actor).layout;
        for (class, number) in self.numbers.of_mut(entry) {
            if !shadows.any_changed_at(layout, entry, &class.leaves, tick) {
                continue;
            }
            let old_number = *number;
            *number = self.head.advance();
            class.each_scope(visibility, |scope| {
                let listings = &mut self.scopes.get_or_add(scope).listings;
                listings.remove(&old_number);
                listings.insert(*number, actor);
            });
        }
    }

    /// Works out afresh who sees an actor. If that has changed, it does the same for the actors
    /// that are relevant with it.
    pub(super) fn refresh_visibility(
        &mut self,
        world: &World,
        shadows: &Shadows,
        first: ActorIndex,
        inherited: &mut Inherited,
    ) {
        // Most actors have no followers, and then this never allocates.
        let mut followers = Vec::new();
        let mut next = Some(first);
        while let Some(actor) = next {
            let visibility = Visibility::of(world, shadows, actor, inherited);
            if visibility.as_ref() != self.visibility(actor) {
                self.set_visibility(actor, world.entry(actor), visibility);
                followers.extend(world.followers_of(actor));
            }
            next = followers.pop();
        }
    }

    fn set_visibility(&mut self, actor: ActorIndex, entry: Entry, visibility: Option<Visibility>) {
        let after = visibility.map(|visibility| self.pool.share(visibility));
        let number = self.head.advance();
        match self.visibilities[actor].take() {
            // Its listings keep their numbers, so a reader whose view is the same is told nothing.
            Some(before) => {
                self.unlist(actor, entry, &before);
                self.note_new_visibility(actor, entry, &before, after.as_ref());
            }
            None => self.numbers.start(entry, number),
        }
        if let Some(after) = &after {
            self.list(actor, entry, after);
        }
        self.visibilities[actor] = after;
    }

    fn list(&mut self, actor: ActorIndex, entry: Entry, visibility: &Visibility) {
        for (class, number) in self.numbers.listed(entry) {
            class.each_scope(visibility, |scope| {
                self.scopes.get_or_add(scope).listings.insert(number, actor);
            });
        }
        for scope in visibility.other_group_scopes() {
            self.scopes.get_or_add(scope).dependents.insert(actor);
        }
    }

    fn unlist(&mut self, actor: ActorIndex, entry: Entry, visibility: &Visibility) {
        for (class, number) in self.numbers.listed(entry) {
            class.each_scope(visibility, |scope| {
                self.scopes.get_or_add(scope).listings.remove(&number);
            });
        }
        for scope in visibility.other_group_scopes() {
            self.scopes.get_or_add(scope).dependents.remove(&actor);
        }
    }

    /// Makes notes under the newest number, for all who may see an actor in another way.
    fn note_new_visibility(
        &mut self,
        actor: ActorIndex,
        entry: Entry,
        before: &Arc<Visibility>,
        after: Option<&Arc<Visibility>>,
    ) {
        let number = self.head;
        let note =
            |concerns| Note { actor, id: entry.id, reason: entry.reason_for_loss(), concerns };
        let both = [Some(before), after].into_iter().flatten();

        // A client that a rule names may be in none of the actor's groups, so it gets its own note.
        for client in both.clone().flat_map(|visibility| visibility.named()) {
            let old_view = self.present_view(before, client);
            let new_view = after.and_then(|after| self.present_view(after, client));
            if let Some(effect) = Effect::between(old_view, new_view)
                && self.needs_notes(client)
            {
                self.scopes.add_note(Scope::Client(client), number, note(Concerns::Client(effect)));
            }
        }

        // The others may be any number, so they share a note, which each judges when it reads.
        if after.is_some_and(|after| after.is_alike_for_others(before)) {
            return;
        }
        for visibility in both {
            let Some(main_scope) = visibility.main_scope() else { continue };
            // In every group that matters, so that a client that leaves one finds it there.
            for scope in visibility.other_group_scopes().chain([main_scope]) {
                let concerns = Concerns::Anyone { before: before.clone(), after: after.cloned() };
                self.scopes.add_note(scope, number, note(concerns));
            }
        }
    }
}
