//! Running the game's notifications.
//!
//! A field's notification runs when its received value changes, and again when an actor that it
//! refers to arrives. Its `old` is always the value received before, whatever the game's struct held.

use super::references::Reference;
use super::{Applied, ClientEvent, Replicas};
use crate::ids::ActorIndex;
use crate::row::{Changes, Row, Rows};
use crate::schema::ActorSchema;
use crate::world::{Protocol, World};

impl Replicas {
    /// Runs the notifications for the changes that the decoder holds. `is_first` says that nothing
    /// is known yet of the references in the replica's row.
    pub(super) fn notify_changed(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        index: ActorIndex,
        is_first: bool,
    ) {
        let entry = world.entry(index);
        let actor = protocol.actor(entry.type_index);
        let row = self.received.row(entry, actor);
        let has_run = run_notifications(actor, world, index, row, &mut self.decoder.changes);
        if actor.layout.watches_refs && (has_run || is_first) {
            self.references.watch(protocol, actor, entry.id, row);
        }
        if has_run {
            // The old value of each watched list was copied, and loaded for the game.
            let lists = actor.layout.watched.iter().flat_map(|node| node.of(row).lists);
            let work = lists.map(Rows::weight).sum();
            self.add_work(work);
        }
    }

    /// Runs the notifications of the fields that hold a reference whose target has arrived.
    pub(super) fn notify_resolved(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        reference: Reference,
    ) -> Applied {
        // Either actor may have gone while this waited its turn.
        let Some(index) = world.index_of(reference.holder) else { return Applied::Nothing };
        if world.index_of(reference.target).is_none() {
            return Applied::Nothing;
        }
        let entry = world.entry(index);
        let actor = protocol.actor(entry.type_index);
        let row = self.received.row(entry, actor);

        let leaves = actor.layout.leaves.iter();
        let referring =
            leaves.filter(|leaf| protocol.schema().leaf_refers_to(leaf, row, reference.target));
        let changes = &mut self.decoder.changes;
        changes.mark(row, referring.map(|leaf| leaf.span()));
        changes.resolved = Some(reference.target);
        run_notifications(actor, world, index, row, changes);

        // Finding the references passed over the whole row.
        self.add_work(self.received.status(index).weight);
        Applied::Event(ClientEvent::Changed(world.any_ref(index)))
    }
}

/// Runs the notifications of the watched fields that changed. True if there were any.
fn run_notifications(
    actor: &ActorSchema,
    world: &mut World,
    index: ActorIndex,
    row: Row<'_>,
    changes: &mut Changes,
) -> bool {
    let mut any_changed = false;
    for field in &actor.layout.watched {
        if changes.update(row).part(field.at, field.size).is_changed() {
            // Only the lists that changed were kept, but the game is given all of the old value.
            changes.complete_old(row, field.at, field.size);
            any_changed = true;
        }
    }
    if any_changed {
        world.run_notifications(index, changes.update(row));
    }
    any_changed
}
