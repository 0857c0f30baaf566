//! Running the game's notifications.
//!
//! A field's notification runs when its received value changes, and again when an actor that it
//! refers to arrives. Its `old` is always the value received before, whatever the game's struct held.

use super::references::Holder;
use super::update::Since;
use super::{Applied, ClientEvent, Replicas};
use crate::ids::{ActorId, ActorIndex};
use crate::row::{Rows, Update};
use crate::schema::ActorSchema;
use crate::value::old_values::OldValues;
use crate::world::{Protocol, World};

impl Replicas {
    /// Runs the notifications for the changes that the decoder holds.
    pub(super) fn notify_changed(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        index: ActorIndex,
        since: Since,
    ) {
        let entry = world.entry(index);
        let actor = protocol.actor(entry.type_index);
        let row = self.effects.shown_row(index, self.received.row(entry, actor));
        let update = self.decoder.changes.update(row);
        if !actor.layout.watched_refs.is_empty() {
            match since {
                Since::Start => {
                    self.references.watch(protocol.schema(), Holder { id: entry.id, actor, row })
                }
                Since::LastUpdate => {
                    self.references.follow(protocol.schema(), actor, entry.id, update)
                }
            }
        }
        let has_lists = run_notifications(actor, world, index, update, None);
        if has_lists {
            // Their old values may have been put together, and loaded for the game.
            self.add_work(self.received.status(index).weight);
        }
    }

    /// Runs the notifications of the fields that refer to any of these targets, which have arrived.
    pub(super) fn notify_resolved(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        holder: ActorId,
        targets: &[ActorId],
    ) -> Applied {
        // Any of the actors may have gone while this waited its turn.
        let Some(index) = world.index_of(holder) else { return Applied::Nothing };
        let targets = targets.iter().copied().filter(|target| world.index_of(*target).is_some());
        let entry = world.entry(index);
        let actor = protocol.actor(entry.type_index);
        let placed;
        let row = if self.received.status(index).has_row() {
            self.effects.shown_row(index, self.received.row(entry, actor))
        } else {
            // The server has said nothing of this level actor. Its row is copied, since notifications get the world.
            let Some(row) = world.placed().placed_row(holder) else { return Applied::Nothing };
            placed = Rows::copy_of(row);
            placed.all()
        };

        let refers =
            |leaf| targets.clone().any(|target| self.references.holds(holder, leaf, target));
        let leaves = actor.layout.watched_refs.iter().enumerate();
        let mut referring = leaves.filter(|(leaf, _)| refers(*leaf)).peekable();
        if referring.peek().is_none() {
            return Applied::Nothing;
        }
        let changes = &mut self.decoder.changes;
        changes.mark(row, referring.map(|(_, node)| (node.at, node.size)));
        let holder = Holder { id: holder, actor, row };
        self.references.find_elements(protocol.schema(), holder, targets, &mut changes.resolved);

        let old_values = self.references.old_values(holder.id);
        let has_lists = run_notifications(actor, world, index, changes.update(row), old_values);
        if has_lists {
            self.add_work(self.received.status(index).weight);
        }
        Applied::Event(ClientEvent::Changed(world.any_ref(index)))
    }
}

/// Runs the notifications of the watched fields that changed. True if any of those has a list.
fn run_notifications(
    actor: &ActorSchema,
    world: &mut World,
    index: ActorIndex,
    update: Update<'_>,
    old_values: Option<&mut OldValues>,
) -> bool {
    let mut any_changed = false;
    let mut has_lists = false;
    for field in &actor.layout.watched {
        if update.part(field.at, field.size).is_changed() {
            any_changed = true;
            has_lists |= field.size.lists > 0;
        }
    }
    if any_changed {
        world.run_notifications(index, update, old_values);
    }
    has_lists
}
