//! What the index does when a client joins or leaves a group.
//!
//! The actors have not changed, so their listings may be behind the client's cursor. Whatever the
//! client has to hear of goes in its own scope, as notes.

use super::Index;
use super::notes::{Concerns, Effect, Note};
use super::scopes::Scope;
use super::visibility::Visibility;
use crate::collections::Set;
use crate::feed::source::cursor::ChangeNumber;
use crate::ids::{ActorIndex, ClientId, Group};
use crate::schema::View;
use crate::wire::messages::DespawnReason;
use crate::world::World;

impl Index {
    pub(super) fn join(&mut self, world: &World, client: ClientId, group: Group) {
        if self.is_in(client, group) {
            return;
        }
        if self.needs_notes(client) {
            self.note_new_views(world, client, group);
        }
        self.joined.entry(client).or_default().insert(group, self.head);
    }

    pub(super) fn leave(&mut self, world: &World, client: ClientId, group: Group) {
        let Some(joined) = self.joined_at(client, group) else { return };
        if self.needs_notes(client) {
            self.copy_notes(client, group, joined);
        }
        // Asked again, since copying may have shown that the client has to be reset.
        if self.needs_notes(client) {
            self.note_new_views(world, client, group);
        }
        let groups = self.joined.entry(client).or_default();
        groups.remove(&group);
        if groups.is_empty() {
            self.joined.remove(&client);
        }
    }

    fn joined_at(&self, client: ClientId, group: Group) -> Option<ChangeNumber> {
        self.joined.get(&client)?.get(&group).copied()
    }

    pub(super) fn is_in(&self, client: ClientId, group: Group) -> bool {
        self.joined_at(client, group).is_some()
    }

    /// Whether a client has been in a group ever since before the change `number`.
    pub(super) fn was_in(&self, client: ClientId, group: Group, number: ChangeNumber) -> bool {
        self.joined_at(client, group).is_some_and(|joined| joined < number)
    }

    /// How a client sees an actor of this visibility, with the groups that it has in the index.
    pub(super) fn present_view(&self, visibility: &Visibility, client: ClientId) -> Option<View> {
        visibility.view(Some(client), |group| self.is_in(client, group))
    }

    /// Whether a client may hold a cursor that can still be followed. One that has stopped reading
    /// is forgotten as soon as its newest cursor would be reset, so that it costs no more notes.
    pub(super) fn needs_notes(&mut self, client: ClientId) -> bool {
        let Some(&last_read) = self.last_read.get(&client) else { return false };
        if last_read < self.scopes.last_dropped(Scope::Client(client)) {
            self.last_read.remove(&client);
            return false;
        }
        true
    }

    /// Gives a client its own copy of the notes of a group that it is about to stop reading. It may
    /// not have read them yet, and one of them may be the only word that an actor has gone.
    fn copy_notes(&mut self, client: ClientId, group: Group, joined: ChangeNumber) {
        let own_scope = Scope::Client(client);
        let last_dropped = self.scopes.last_dropped(Scope::Group(group));
        let mut copies = Vec::new();
        if let Some(entries) = self.scopes.get(Scope::Group(group)) {
            for (&number, note) in entries.notes.range(joined.after()) {
                let was_in = |group| self.was_in(client, group, number);
                if let Some(effect) = note.effect(Some(client), was_in) {
                    copies.push((number, Note { concerns: Concerns::Client(effect), ..*note }));
                }
            }
        }
        for (number, note) in copies {
            // One that is there already was made with more of the client's groups known.
            if !self.scopes.has_note(own_scope, number) {
                self.scopes.add_note(own_scope, number, note);
            }
        }
        // What the group has dropped cannot be copied, so a cursor from before that needs a reset.
        if last_dropped > joined {
            self.scopes.record_dropped(own_scope, last_dropped);
        }
    }

    /// Notes each actor that a client will see in another way once its membership is reversed.
    fn note_new_views(&mut self, world: &World, client: ClientId, group: Group) {
        for actor in self.actors_affected_by(group) {
            let Some(visibility) = self.visibility(actor) else { continue };
            let will_be_in = |any_group| self.is_in(client, any_group) != (any_group == group);
            let old_view = self.present_view(visibility, client);
            let new_view = visibility.view(Some(client), will_be_in);
            if let Some(effect) = Effect::between(old_view, new_view) {
                let note = Note {
                    actor,
                    id: world.entry(actor).id,
                    reason: DespawnReason::Irrelevant,
                    concerns: Concerns::Client(effect),
                };
                let number = self.head.advance();
                self.scopes.add_note(Scope::Client(client), number, note);
            }
        }
    }

    fn actors_affected_by(&self, group: Group) -> Vec<ActorIndex> {
        let Some(entries) = self.scopes.get(Scope::Group(group)) else { return Vec::new() };
        let mut actors = Vec::new();
        // An actor has a listing for each of its classes.
        let mut met = Set::default();
        for &actor in entries.listings.values().chain(&entries.dependents) {
            if met.insert(actor) {
                actors.push(actor);
            }
        }
        actors
    }
}
