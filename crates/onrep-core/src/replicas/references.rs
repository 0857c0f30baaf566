//! References in fields with a notification, so that it runs again when their target arrives.

use std::collections::VecDeque;

use crate::collections::{Map, Set, members, remove_member};
use crate::ids::ActorId;
use crate::row::Row;
use crate::schema::ActorSchema;
use crate::world::Protocol;

#[derive(Debug, Default)]
pub(super) struct References {
    targets: Map<ActorId, Vec<ActorId>>,
    holders: Map<ActorId, Set<ActorId>>,
    /// Holder and target.
    resolved: VecDeque<(ActorId, ActorId)>,
}

impl References {
    /// Notes the references that a replica now holds.
    pub(super) fn watch(
        &mut self,
        protocol: &Protocol,
        actor: &ActorSchema,
        holder: ActorId,
        row: Row<'_>,
    ) {
        self.unwatch(holder);
        for node in &actor.layout.watched {
            protocol.schema().each_ref(node, row, &mut |target| {
                if target != holder && self.holders.entry(target).or_default().insert(holder) {
                    self.targets.entry(holder).or_default().push(target);
                }
            });
        }
    }

    pub(super) fn unwatch(&mut self, holder: ActorId) {
        for target in self.targets.remove(&holder).into_iter().flatten() {
            remove_member(&mut self.holders, target, holder);
        }
    }

    pub(super) fn arrived(&mut self, target: ActorId) {
        self.resolved.extend(members(&self.holders, target).map(|holder| (holder, target)));
    }

    #[inline]
    pub(super) fn next_resolved(&mut self) -> Option<(ActorId, ActorId)> {
        self.resolved.pop_front()
    }
}
