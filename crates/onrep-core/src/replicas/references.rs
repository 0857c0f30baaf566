//! References in fields with a notification, so that it runs again when their target arrives.
//!
//! `targets` and `holders` always list the same references, one by each end. They are counted, so
//! that an edit to a list of references costs the edit.
//!
//! A notification is handed its field's old value, which costs as much as the field to make. So for a
//! holder of many references, the targets that arrive in one frame are gathered, it is notified of
//! them all at once, and the old value is kept for the next frame.

use std::collections::{BTreeMap, VecDeque};

use smallvec::SmallVec;

use crate::collections::{Map, Set, members, remove_member};
use crate::ids::ActorId;
use crate::row::align::Op;
use crate::row::{Edits, Element, Row, Rows, Update};
use crate::schema::{ActorSchema, Kind, Node, Schema};
use crate::value::old_values::OldValues;

/// A holder of more targets than this has its arrivals gathered.
const MANY_TARGETS: usize = 32;

/// A watched field of `holder` refers to `target`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reference {
    pub(super) holder: ActorId,
    pub(super) target: ActorId,
}

/// A replica with watched references, and its received row.
#[derive(Clone, Copy)]
pub(super) struct Holder<'a> {
    pub(super) id: ActorId,
    pub(super) actor: &'a ActorSchema,
    pub(super) row: Row<'a>,
}

impl Holder<'_> {
    /// Each reference in its watched lists, with the element that holds it, sorted by target.
    fn index(self, schema: &Schema) -> Vec<(ActorId, Element)> {
        let mut places = Vec::new();
        for node in &self.actor.layout.watched_refs {
            let Kind::List(list) = node.kind else { continue };
            let item = schema.layout(list.item);
            for (index, row) in self.row.lists[node.at.lists].iter(item.stride()).enumerate() {
                let element = Element { list: node.at.lists, index };
                schema.each_ref(item, row, &mut |target| places.push((target, element)));
            }
        }
        places.sort_unstable();
        places
    }
}

/// How often one of a holder's `watched_refs` names a target. Never zero.
#[derive(Clone, Copy, Debug)]
struct Mentions {
    leaf: usize,
    count: usize,
}

/// All that one holder refers to.
type Targets = Map<ActorId, SmallVec<[Mentions; 1]>>;

#[derive(Debug, Default)]
pub(super) struct References {
    /// By holder.
    targets: Map<ActorId, Targets>,
    /// By target, whether or not it is here: one that is may leave and come back.
    holders: Map<ActorId, Set<ActorId>>,
    /// The [index](Holder::index) of each holder that has needed one since its lists last changed.
    indexes: Map<ActorId, Vec<(ActorId, Element)>>,
    /// For the holders of many whose targets have begun to arrive.
    old_values: Map<ActorId, OldValues>,
    /// Those whose target has arrived, and whose notification has yet to run.
    resolved: VecDeque<Reference>,
    /// The same for the holders of many: the targets that have arrived, by holder.
    gathered: BTreeMap<ActorId, Vec<ActorId>>,
}

impl References {
    /// Notes the references in a replica's row, in place of those that it held.
    pub(super) fn watch(&mut self, schema: &Schema, holder: Holder<'_>) {
        self.unwatch(holder.id);
        for (leaf, node) in holder.actor.layout.watched_refs.iter().enumerate() {
            self.counter(schema, holder.id, leaf).add(node, holder.row);
        }
    }

    /// Follows an update of the whole row that was last watched or followed.
    pub(super) fn follow(
        &mut self,
        schema: &Schema,
        actor: &ActorSchema,
        holder: ActorId,
        update: Update<'_>,
    ) {
        if let Some(old_values) = self.old_values.get_mut(&holder) {
            old_values.forget_changed(update);
        }
        for (leaf, node) in actor.layout.watched_refs.iter().enumerate() {
            let part = update.part(node.at, node.size);
            if !part.is_changed() {
                continue;
            }
            if node.size.lists > 0 {
                self.indexes.remove(&holder);
            }
            let mut counter = self.counter(schema, holder, leaf);
            if let Kind::List(list) = node.kind
                && let Some(edits) = part.edits()
            {
                counter.follow(schema.layout(list.item), edits, &part.new_row().lists[0]);
            } else {
                // Adding first leaves the tables alone for a target that stays.
                counter.add(node, update.new_row());
                counter.subtract(node, update.changes.old.all());
            }
        }
    }

    fn counter<'a>(&'a mut self, schema: &'a Schema, holder: ActorId, leaf: usize) -> Counter<'a> {
        let targets = self.targets.entry(holder).or_default();
        Counter { schema, holder, leaf, targets, holders: &mut self.holders }
    }

    pub(super) fn unwatch(&mut self, holder: ActorId) {
        self.indexes.remove(&holder);
        self.old_values.remove(&holder);
        for target in self.targets.remove(&holder).unwrap_or_default().into_keys() {
            remove_member(&mut self.holders, target, holder);
        }
    }

    /// Whether one of a holder's `watched_refs` names a target.
    pub(super) fn holds(&self, holder: ActorId, leaf: usize, target: ActorId) -> bool {
        let mentions = self.targets.get(&holder).and_then(|targets| targets.get(&target));
        mentions.is_some_and(|mentions| mentions.iter().any(|it| it.leaf == leaf))
    }

    /// Fills `found` with the elements of a holder's lists that name any of these targets, in order.
    pub(super) fn find_elements(
        &mut self,
        schema: &Schema,
        holder: Holder<'_>,
        targets: impl Iterator<Item = ActorId>,
        found: &mut Vec<Element>,
    ) {
        let places = self.indexes.entry(holder.id).or_insert_with(|| holder.index(schema));
        found.clear();
        for target in targets {
            let first = places.partition_point(|(id, _)| *id < target);
            let naming = places[first..].iter().take_while(|(id, _)| *id == target);
            found.extend(naming.map(|(_, element)| *element));
        }
        found.sort_unstable();
        found.dedup();
    }

    fn has_many(&self, holder: ActorId) -> bool {
        self.targets.get(&holder).is_some_and(|targets| targets.len() > MANY_TARGETS)
    }

    /// Where a holder of many keeps the old values of its fields.
    pub(super) fn old_values(&mut self, holder: ActorId) -> Option<&mut OldValues> {
        self.has_many(holder).then(|| self.old_values.entry(holder).or_default())
    }

    /// Queues the references to an actor that has just come into the world.
    pub(super) fn arrived(&mut self, target: ActorId) {
        for holder in members(&self.holders, target) {
            if self.has_many(holder) {
                self.gathered.entry(holder).or_default().push(target);
            } else {
                self.resolved.push_back(Reference { holder, target });
            }
        }
    }

    #[inline]
    pub(super) fn next_resolved(&mut self) -> Option<Reference> {
        self.resolved.pop_front()
    }

    /// A holder of many references, and those of its targets that have arrived.
    pub(super) fn next_gathered(&mut self) -> Option<(ActorId, Vec<ActorId>)> {
        self.gathered.pop_first()
    }
}

/// Counts the references in one leaf of one holder.
struct Counter<'a> {
    schema: &'a Schema,
    holder: ActorId,
    leaf: usize,
    targets: &'a mut Targets,
    holders: &'a mut Map<ActorId, Set<ActorId>>,
}

impl Counter<'_> {
    /// Follows the edits that led to the list `new`, whose elements are `item`s.
    fn follow(&mut self, item: &Node, edits: &Edits, new: &Rows) {
        for &edit in edits.steps() {
            for offset in 0..edit.step.count {
                match edit.step.op {
                    Op::Insert => self.add(item, new.row(edit.step.new + offset, item.stride())),
                    Op::Remove => self.subtract(item, edits.removed(edit, offset)),
                    Op::Change => {
                        let element = edits.changed(new, edit, offset);
                        self.add(item, element.new_row());
                        self.subtract(item, element.old_row());
                    }
                }
            }
        }
    }

    fn add(&mut self, node: &Node, row: Row<'_>) {
        self.schema.each_ref(node, row, &mut |target| self.add_one(target));
    }

    fn subtract(&mut self, node: &Node, row: Row<'_>) {
        self.schema.each_ref(node, row, &mut |target| self.subtract_one(target));
    }

    fn add_one(&mut self, target: ActorId) {
        // An actor's reference to itself resolves from the start.
        if target == self.holder {
            return;
        }
        let mentions = self.targets.entry(target).or_default();
        if mentions.is_empty() {
            self.holders.entry(target).or_default().insert(self.holder);
        }
        match mentions.iter_mut().find(|it| it.leaf == self.leaf) {
            Some(known) => known.count += 1,
            None => mentions.push(Mentions { leaf: self.leaf, count: 1 }),
        }
    }

    fn subtract_one(&mut self, target: ActorId) {
        let Some(mentions) = self.targets.get_mut(&target) else { return };
        if let Some(known) = mentions.iter_mut().find(|it| it.leaf == self.leaf) {
            known.count -= 1;
        }
        mentions.retain(|it| it.count > 0);
        if mentions.is_empty() {
            self.targets.remove(&target);
            remove_member(self.holders, target, self.holder);
        }
    }
}
