//! References in fields with a notification, so that it runs again when their target arrives.
//!
//! `targets` and `holders` always list the same references, one by each end.

use std::collections::VecDeque;

use crate::collections::{Map, Set, members, remove_member};
use crate::ids::ActorId;
use crate::row::Row;
use crate::schema::ActorSchema;
use crate::world::Protocol;

/// A watched field of `holder` refers to `target`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reference {
    pub(super) holder: ActorId,
    pub(super) target: ActorId,
}

#[derive(Debug, Default)]
pub(super) struct References {
    /// By holder.
    targets: Map<ActorId, Vec<ActorId>>,
    /// By target, whether or not it is here: one that is may leave and come back.
    holders: Map<ActorId, Set<ActorId>>,
    /// Those whose target has arrived, and whose notification has yet to run.
    resolved: VecDeque<Reference>,
}

impl References {
    /// Notes the references in a replica's row, in place of those that it held.
    pub(super) fn watch(
        &mut self,
        protocol: &Protocol,
        actor: &ActorSchema,
        holder: ActorId,
        row: Row<'_>,
    ) {
        self.unwatch(holder);
        for field in &actor.layout.watched {
            protocol.schema().each_ref(field, row, &mut |target| {
                self.insert(Reference { holder, target });
            });
        }
    }

    fn insert(&mut self, Reference { holder, target }: Reference) {
        // An actor's reference to itself resolves from the start.
        if target == holder {
            return;
        }
        let is_new = self.holders.entry(target).or_default().insert(holder);
        if is_new {
            self.targets.entry(holder).or_default().push(target);
        }
    }

    pub(super) fn unwatch(&mut self, holder: ActorId) {
        for target in self.targets.remove(&holder).unwrap_or_default() {
            remove_member(&mut self.holders, target, holder);
        }
    }

    /// Queues the references to an actor that has just come into the world.
    pub(super) fn arrived(&mut self, target: ActorId) {
        for holder in members(&self.holders, target) {
            self.resolved.push_back(Reference { holder, target });
        }
    }

    #[inline]
    pub(super) fn next_resolved(&mut self) -> Option<Reference> {
        self.resolved.pop_front()
    }
}
