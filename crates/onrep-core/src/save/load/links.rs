//! Owners and references, once every actor is there. Owners form no circle, and whatever points at
//! a missing actor is reported.

use super::MAX_ID;
use super::cells::each_cell;
use super::staging::Staging;
use crate::collections::{Map, Set};
use crate::ids::{ActorId, ActorIndex, Ref};
use crate::json::Parsed;
use crate::row::Mode;
use crate::save::Dangling;
use crate::save::packing::scratch_rows;
use crate::schema::Number;
use crate::world::Owner;

/// One step of a chain of owners.
struct Link {
    actor: ActorIndex,
    owner: Owner,
    /// The owner, if that is an actor in the world.
    parent: Option<ActorIndex>,
}

impl Staging {
    /// Attaches each actor to its owner.
    ///
    /// Attaching hands the owning client down to all that an actor already owns. From the bottom of
    /// a chain that would take quadratic time, so each chain is walked up first and then attached
    /// from its top.
    pub(super) fn link_owners(&mut self) -> Parsed<()> {
        let owners = std::mem::take(&mut self.owners);
        let mut unlinked: Map<ActorIndex, Owner> = owners.iter().copied().collect();
        let mut chain = Vec::new();
        let mut in_chain = Set::default();
        for (bottom, _) in owners {
            let mut next = Some(bottom);
            while let Some(actor) = next
                && let Some(owner) = unlinked.remove(&actor)
            {
                let parent = self.world.parent_for(Some(owner)).ok().flatten();
                chain.push(Link { actor, owner, parent });
                in_chain.insert(actor);
                next = parent;
            }
            // The walk stopped at the top, at an actor that is linked, or at one that it had passed.
            if let Some(actor) = next
                && in_chain.contains(&actor)
            {
                let message = "this actor owns itself, perhaps through others; change an owner";
                return Err(self.source_of(actor).fault("owner", message));
            }
            while let Some(Link { actor, owner, parent }) = chain.pop() {
                in_chain.remove(&actor);
                match (owner, parent) {
                    (Owner::Actor(missing), None) => self.report_missing_owner(actor, missing.id),
                    _ => self.world.attach_to_owner(actor, Some(owner), parent),
                }
            }
        }
        Ok(())
    }

    /// A missing parent is a dangling reference like any other, and the first tick detaches its child.
    pub(super) fn link_parents(&mut self) -> Parsed<()> {
        if !self.world.schema().has_attachments() {
            return Ok(());
        }
        for index in self.world.entries().keys() {
            if self.world.type_of(index).options.can_attach
                && !self.world.entry(index).is_local()
                && let Err(error) = self.world.link_to_parent(index)
            {
                return Err(self.source_of(index).fault("fields", &error.to_string()));
            }
        }
        Ok(())
    }

    fn report_missing_owner(&mut self, actor: ActorIndex, owner: ActorId) {
        self.report_dangling(actor, "owner".into(), owner);
        // An owner of an unknown type is written back, and so the link to it should be.
        if self.unknown.actors.contains_key(&owner) {
            self.unknown.parts.entry(self.world.entry(actor).id).or_default().owner = Some(owner);
        }
    }

    /// The reader kept no paths, since few references dangle. So each actor that holds one is
    /// walked again to find them.
    pub(super) fn report_dangling_references(&mut self) {
        let mut dangling = std::mem::take(&mut self.references);
        dangling.retain(|(_, target)| self.world.index_of(*target).is_none());
        dangling.dedup_by_key(|(holder, _)| *holder);
        let protocol = self.world.protocol().clone();
        let mut rows = scratch_rows(&protocol);
        for (holder, _) in dangling {
            let type_index = self.world.entry(holder).type_index;
            let actor = protocol.actor(type_index);
            let row = &mut rows[type_index];
            self.world.store(holder, row.all_mut(), Mode::SAVE);
            each_cell(protocol.schema(), actor, row, |path, cell, value| {
                let is_reference = cell.number == Number::Ref && *value != 0;
                if is_reference && self.world.index_of(ActorId(*value)).is_none() {
                    self.report_dangling(holder, format!("{}{path}", actor.name), ActorId(*value));
                }
            });
        }
        self.report.dangling.sort_by_key(|dangling| dangling.actor);
    }

    fn report_dangling(&mut self, holder: ActorIndex, path: String, target: ActorId) {
        // No game spawns enough actors to reach a higher id, and skipping to it would leave few.
        if target.0 < MAX_ID / 2 {
            self.world.raise_next_id(target.0 + 1);
        }
        let actor = self.world.any_ref(holder);
        self.report.dangling.push(Dangling { actor, path, target: Ref::new(target) });
    }
}
