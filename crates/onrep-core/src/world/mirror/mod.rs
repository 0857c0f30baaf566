//! Telling an engine or a tool what has changed in a world, so that it can mirror it.
//!
//! The mirror keeps a copy of each actor as it last reported it, and compares only those that were
//! [marked](super::observers) since. So it does not matter who wrote an actor, or on which side.

mod change;
mod fields;

pub use self::change::{Change, Fields};

use self::fields::Copies;
use super::observers::Marks;
use super::{Entry, World};
use crate::collections::{Map, Set, members, remove_member};
use crate::ids::{ActorId, ActorIndex, ByActor, ByType, Ref};

pub(super) struct Mirror {
    /// Each actor that has been reported, and not yet as removed.
    known: ByActor<Option<Entry>>,
    copies: ByType<Copies>,
    /// As the actors' fields had them. The world itself keeps none for a feed, or for what was only placed.
    parents: Map<ActorIndex, ActorId>,
    children: Map<ActorId, Set<ActorIndex>>,
}

impl Mirror {
    fn set_parent(&mut self, index: ActorIndex, parent: Option<ActorId>) {
        if self.parents.get(&index) == parent.as_ref() {
            return;
        }
        if let Some(former) = self.parents.remove(&index) {
            remove_member(&mut self.children, former, index);
        }
        if let Some(parent) = parent {
            self.parents.insert(index, parent);
            self.children.entry(parent).or_default().insert(index);
        }
    }

    /// Reports an actor that was known at an index, if it is no longer there.
    fn note_removal(
        &mut self,
        world: &World,
        index: ActorIndex,
        marks: Marks,
        report: &mut Report,
    ) {
        let is_alive = world.entries().get(index).is_some_and(|entry| entry.is_alive());
        let Some(known) = self.known[index].take_if(|_| marks.contains(Marks::FREED) || !is_alive)
        else {
            return;
        };
        let layout = &world.protocol().actor(known.type_index).layout;
        self.copies[known.type_index].remove(layout, known.row.as_usize());
        self.set_parent(index, None);
        report.changes.push(Change::Removed {
            actor: Ref::new(known.id),
            actor_type: world.public_type(known.type_index),
        });
        report.carriers.push(known.id);
    }

    /// Reports a living actor, but for a move.
    fn compare(&mut self, world: &World, index: ActorIndex, marks: Marks, report: &mut Report) {
        let entry = world.entry(index);
        let actor = world.any_ref(index);
        if world.type_of(index).options.can_attach {
            self.set_parent(index, world.parent_in_field(index));
        }
        let copies = &mut self.copies[entry.type_index];
        let Some(known) = self.known[index].replace(entry) else {
            copies.add(world, index);
            report.changes.push(Change::Added(actor));
            report.carriers.push(entry.id);
            if self.parents.contains_key(&index) {
                report.added.push(index);
            }
            return;
        };
        let found = copies.update(world, index, marks.contains(Marks::DRAWN));
        if !found.fields.is_empty() || !known.view.has_role_of(entry.view) {
            report.changes.push(Change::Changed { actor, fields: found.fields });
        }
        let is_eased = marks.contains(Marks::EASED);
        if found.is_drawn_anew || is_eased {
            report.moved.push(index);
        }
        if found.has_new_place || is_eased {
            report.carriers.push(entry.id);
        }
    }
}

#[derive(Default)]
struct Report {
    changes: Vec<Change>,
    moved: Vec<ActorIndex>,
    /// The new actors that have a parent. They need no word of a move.
    added: Vec<ActorIndex>,
    /// The actors that have come, gone or moved, and so have moved any children.
    carriers: Vec<ActorId>,
}

impl Report {
    fn finish(mut self, world: &World, children: &Map<ActorId, Set<ActorIndex>>) -> Vec<Change> {
        if !children.is_empty() {
            let mut listed: Set<_> = self.moved.iter().chain(&self.added).copied().collect();
            // It also ends a walk round a cycle that a server has sent.
            let mut carried = Set::default();
            while let Some(parent) = self.carriers.pop() {
                for child in members(children, parent).filter(|child| carried.insert(*child)) {
                    self.carriers.push(world.entry(child).id);
                    self.moved.extend(listed.insert(child).then_some(child));
                }
            }
        }
        self.changes.extend(self.moved.iter().map(|index| Change::Moved(world.any_ref(*index))));
        self.changes
    }
}

impl World {
    /// What has been added, changed, moved or removed since this was last called, by anyone and on
    /// either side. The first call gives every actor as added.
    ///
    /// Removals come first and moves last. An actor that came and went in between is left out, and so
    /// is a field that has its old value again. On a client, call it after the last event of a frame,
    /// which is when smoothing draws.
    ///
    /// Until the first call this costs nothing. From then on the world keeps a copy of each actor's
    /// `#[rep]` fields, and compares those actors that were borrowed mutably, received or drawn.
    ///
    /// ```
    #[doc = include_str!("../../doc_setup.txt")]
    /// use onrep::Change;
    ///
    /// # let world = server.world_mut();
    /// let player = world.spawn(Player::default())?;
    /// assert!(matches!(world.drain_changes()[..], [Change::Added(_)]));
    ///
    /// world[player].health = 70;
    /// let [Change::Changed { fields, .. }] = &world.drain_changes()[..] else { panic!() };
    /// assert!(fields.iter().eq(["health"]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn drain_changes(&mut self) -> Vec<Change> {
        let mut mirror = self.mirror.take().unwrap_or_else(|| self.start_mirror());
        mirror.known.resize(mirror.known.len().max(self.entries.len()), None);
        let marked = self.journal.observers.marked().take();
        let mut report = Report::default();
        for &(index, marks) in &marked {
            mirror.note_removal(self, index, marks, &mut report);
        }
        for (index, marks) in marked {
            if !self.entries.get(index).is_some_and(|entry| entry.is_alive()) {
                continue;
            }
            if self.is_lent(index) {
                self.journal.observers.marked().add(index, Marks::WRITTEN);
            } else {
                mirror.compare(self, index, marks, &mut report);
            }
        }
        let changes = report.finish(self, &mirror.children);
        self.mirror = Some(mirror);
        changes
    }

    /// Frees what [`drain_changes`](Self::drain_changes) keeps. Its next call is a first one again.
    pub fn forget_changes(&mut self) {
        self.mirror = None;
        self.journal.observers.stop_marking();
    }

    fn start_mirror(&mut self) -> Box<Mirror> {
        self.mark_all(self.entries.len());
        let copies = self.protocol.types().iter().map(|actor| Copies::new(&actor.layout));
        Box::new(Mirror {
            known: ByActor::new(),
            copies: copies.collect(),
            parents: Map::default(),
            children: Map::default(),
        })
    }

    fn mark_all(&mut self, count: usize) {
        for index in (0..count).map(ActorIndex::from) {
            self.journal.observers.marked().add(index, Marks::FREED);
        }
    }

    /// Takes over the mirror of the world that this one replaces, all of whose actors are then removed.
    pub(super) fn inherit_mirror(&mut self, old: &mut Self) {
        if let Some(mirror) = old.mirror.take() {
            self.mark_all(mirror.known.len().max(self.entries.len()));
            self.mirror = Some(mirror);
        }
    }
}
