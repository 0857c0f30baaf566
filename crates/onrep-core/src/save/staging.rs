//! The world that a load builds beside the running one.
//!
//! No id that the save mentions, even in a dangling reference, is ever given to a new actor.

use super::cells::each_cell;
use super::record::{MAX_ID, Record};
use super::report::count;
use super::snapshot::scratch_rows;
use super::{Dangling, LoadReport};
use crate::collections::{Map, Set};
use crate::ids::{ActorId, ActorIndex, ByActor, Ref, TypeIndex};
use crate::json::{Fault, Parsed, Unknown};
use crate::row::{Mode, Rows};
use crate::schema::{ActorSchema, Number};
use crate::world::{Entry, Owner, Protocol, Rules, UnknownData, World};

/// An actor's offset in the text, and its place in the list.
type Source = (usize, usize);

fn fault((at, place): Source, key: &str, message: &str) -> Box<Fault> {
    Fault::new(at, message).in_field(key).in_item(place).in_field("actors")
}

pub(super) struct Staging {
    pub(super) world: World,
    pub(super) report: LoadReport,
    pub(super) unknown: UnknownData,
    /// Actors that the save has and the world will not.
    pub(super) absent: Vec<(ActorId, Source)>,
    /// By actor index.
    sources: ByActor<Source>,
    /// By actor index, in order. Linked once every actor is there.
    owners: Vec<(ActorIndex, Owner)>,
    /// Every reference, by the index of the holder, in order.
    references: Vec<(ActorIndex, ActorId)>,
}

/// Stores a placed level actor without its references to spawned actors, whose ids mean other
/// actors in the loaded world.
pub(super) fn store_placed(old: &World, index: ActorIndex, row: &mut Rows) {
    old.store(index, row.all_mut(), Mode::SAVE);
    let (schema, actor) =
        (old.protocol().schema(), old.protocol().actor(old.entry(index).type_index));
    each_cell(
        schema,
        &actor.layout.root,
        &mut row.all_mut(),
        &mut String::new(),
        &mut |_, cell, id| {
            if cell.number == Number::Ref && !ActorId(*id).is_level() {
                *id = 0;
            }
        },
    );
}

impl Staging {
    pub(super) fn new(protocol: &Protocol, version: u32) -> Self {
        Self {
            world: World::new(protocol, true),
            report: LoadReport { version, ..LoadReport::default() },
            unknown: UnknownData::default(),
            absent: Vec::new(),
            sources: ByActor::new(),
            owners: Vec::new(),
            references: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn add(
        &mut self,
        actor: &ActorSchema,
        record: &mut Record<'_>,
        (id, place): (ActorId, usize),
        (kind, fields): (TypeIndex, Option<Box<Unknown>>),
        row: &mut Rows,
    ) -> Parsed<ActorIndex> {
        let entry = Entry::new(id, kind).local_if(record.local);
        if let Some(key) = record.level_key.take() {
            record.options = record.options.clone().level_key("");
            self.world.level_mut().add_unplaced(id, key);
            if record.local {
                self.world.level_mut().mark_removed(id);
            }
        }
        let rules =
            Rules { group: record.group, ..record.options.rules(self.world.protocol().spec(kind)) };
        let index = self.world.append(entry, row.all(), rules);
        let index = index.ok_or_else(|| self.refusal(actor, row, record.at))?;
        self.sources.push((record.at, place));
        self.owners.extend(record.owner.map(|owner| (index, owner)));
        for &(client, shown) in &record.overrides {
            self.world.set_override(index, client, Some(shown));
        }
        if fields.is_some() || !record.unknown.is_empty() {
            let counts = &mut self.report.unknown_fields;
            record.unknown.keys().for_each(|key| count(counts, &format!("actors[].{key}")));
            if let Some(fields) = &fields {
                fields.each_path(&mut actor.name.into(), &mut |path| count(counts, path));
            }
            let parts = self.unknown.parts.entry(id).or_default();
            (parts.members, parts.fields) = (std::mem::take(&mut record.unknown), fields);
        }
        Ok(index)
    }

    /// Explains a row that is well formed and yet no value. Only `Duration` has a rule of its own.
    #[cold]
    fn refusal(&self, actor: &ActorSchema, row: &mut Rows, at: usize) -> Box<Fault> {
        let mut fault = Fault::new(at, "a number is too large for this machine; make it smaller");
        let (schema, path) = (self.world.protocol().schema(), &mut String::new());
        each_cell(schema, &actor.layout.root, &mut row.all_mut(), path, &mut |path, _, value| {
            if path.ends_with(".nanos") && *value >= 1_000_000_000 {
                fault.path = path.into();
                fault.message = "expected less than 1000000000; put whole seconds in `secs`".into();
            }
        });
        fault.in_field("fields")
    }

    #[inline]
    pub(super) fn refer(&mut self, index: ActorIndex, targets: &[u64]) {
        self.references.extend(targets.iter().map(|id| (index, ActorId(*id))));
    }

    /// Checks what only the whole save shows, and then takes the level from `old`.
    pub(super) fn finish(mut self, old: &mut World, text: &str) -> Parsed<(World, LoadReport)> {
        self.claim_ids(text)?;
        self.report.actors = self.world.len();
        self.check_destroyed()?;
        self.add_unsaved(old, &old.placed_indexes());
        self.link_owners()?;
        self.find_dangling();

        // Nothing fails from here on.
        self.world.take_level_from(old);
        self.world.keep_unknown(self.unknown);
        Ok((self.world, self.report))
    }

    fn fault_at(&self, index: ActorIndex, key: &str, message: &str) -> Box<Fault> {
        fault(self.sources.get(index).copied().unwrap_or_default(), key, message)
    }

    /// Checks that each id is used once, and moves the allocator past them all.
    fn claim_ids(&mut self, text: &str) -> Parsed<()> {
        let duplicate = |id: ActorId, a: Source, b: Source| {
            let (line, _) = Fault::new(a.min(b).0, "").place(text);
            let message = format!("duplicate id {}, first used on line {line}; change one", id.0);
            fault(a.max(b), "id", &message)
        };
        let source = |index: ActorIndex| self.sources[index];
        if let Err([first, second]) = self.world.index_appended() {
            return Err(duplicate(self.world.entry(first).id, source(first), source(second)));
        }
        let mut absent = Map::default();
        for &(id, here) in &self.absent {
            if let Some(other) = absent.insert(id, here).or(self.world.index_of(id).map(source)) {
                return Err(duplicate(id, here, other));
            }
        }
        let ids = self.world.entries().iter().map(|entry| entry.id).chain(absent.into_keys());
        let highest = ids.filter(|id| !id.is_level()).max().unwrap_or_default();
        self.world.raise_next_id(highest.0 + 1);
        Ok(())
    }

    fn check_destroyed(&self) -> Parsed<()> {
        let living =
            self.world.level().removed().into_iter().filter_map(|id| self.world.index_of(id));
        let message = "this actor is also listed in `destroyed`; remove one of the two";
        let wrong = living.filter(|index| !self.world.entry(*index).is_local()).min();
        wrong.map_or(Ok(()), |index| Err(self.fault_at(index, "level_key", message)))
    }

    /// Adds the placed actors of which the save knows nothing.
    fn add_unsaved(&mut self, old: &World, placed: &[ActorIndex]) {
        let mut rows = scratch_rows(old.protocol());
        for &from in placed {
            let (Entry { id, type_index: kind, .. }, rules) = (old.entry(from), *old.rules(from));
            if self.world.index_of(id).is_some() || self.world.level().is_removed(id) {
                continue;
            }
            let (row, entry) = (&mut rows[kind], Entry::new(id, kind));
            store_placed(old, from, row);
            let Some(index) = self.world.add_from_row(entry, row.all(), Mode::SAVE, rules) else {
                continue;
            };
            let lasting = |owner: &Owner| !matches!(owner, Owner::Actor(it) if !it.id.is_level());
            self.owners.extend(rules.owner.filter(lasting).map(|owner| (index, owner)));
            for (client, shown) in old.audience().overrides_of(from).into_iter().flatten() {
                self.world.set_override(index, *client, Some(*shown));
            }
        }
    }

    /// Links each chain from the top, which takes linear time however long it is.
    fn link_owners(&mut self) -> Parsed<()> {
        let owners = std::mem::take(&mut self.owners);
        let mut unlinked: Map<ActorIndex, Owner> = owners.iter().copied().collect();
        let (mut chain, mut in_chain) = (Vec::new(), Set::default());
        for (first, _) in owners {
            let mut next = Some(first);
            while let Some((index, owner)) = next.and_then(|index| unlinked.remove_entry(&index)) {
                next = self.world.parent_for(Some(owner)).ok().flatten();
                chain.push((index, owner, next));
                in_chain.insert(index);
            }
            if let Some(index) = next.filter(|index| in_chain.contains(index)) {
                let message = "this actor owns itself, perhaps through others; change an owner";
                return Err(self.fault_at(index, "owner", message));
            }
            while let Some((index, owner, parent)) = chain.pop() {
                in_chain.remove(&index);
                match (owner, parent) {
                    (Owner::Actor(missing), None) => self.lose_owner(index, missing.id),
                    _ => self.world.attach_to_owner(index, Some(owner), parent),
                }
            }
        }
        Ok(())
    }

    fn lose_owner(&mut self, index: ActorIndex, owner: ActorId) {
        self.dangle(index, "owner", owner);
        if self.unknown.actors.contains_key(&owner) {
            self.unknown.parts.entry(self.world.entry(index).id).or_default().owner = Some(owner);
        }
    }

    fn dangle(&mut self, index: ActorIndex, path: &str, target: ActorId) {
        // No game spawns enough actors to reach a higher one.
        if target.0 < MAX_ID / 2 {
            self.world.raise_next_id(target.0 + 1);
        }
        let (actor, target) = (self.world.any_ref(index), Ref::new(target));
        self.report.dangling.push(Dangling { actor, path: path.into(), target });
    }

    fn find_dangling(&mut self) {
        let (protocol, mut holders) =
            (self.world.protocol().clone(), std::mem::take(&mut self.references));
        holders.retain(|(_, target)| self.world.index_of(*target).is_none());
        holders.dedup_by_key(|(index, _)| *index);
        let mut rows = scratch_rows(&protocol);
        for (index, _) in holders {
            let kind = self.world.entry(index).type_index;
            let (actor, row) = (protocol.actor(kind), &mut rows[kind]);
            self.world.store(index, row.all_mut(), Mode::SAVE);
            let (root, path) = (&actor.layout.root, &mut actor.name.into());
            each_cell(protocol.schema(), root, &mut row.all_mut(), path, &mut |path, cell, id| {
                if cell.number == Number::Ref
                    && *id != 0
                    && self.world.index_of(ActorId(*id)).is_none()
                {
                    self.dangle(index, path, ActorId(*id));
                }
            });
        }
        self.report.dangling.sort_by_key(|dangling| dangling.actor);
    }
}
