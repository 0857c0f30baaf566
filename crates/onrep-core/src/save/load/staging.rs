//! The world that a load builds beside the running one.
//!
//! No id that the save mentions, even in a dangling reference, is ever given to a new actor.

use super::cells::each_cell;
use super::record::{Record, Source};
use super::{Loaded, rounding};
use crate::collections::Map;
use crate::ids::{ActorId, ActorIndex, ByActor, TypeIndex};
use crate::json::{Fault, Parsed, Unknown};
use crate::row::{Mode, Rows};
use crate::save::LoadReport;
use crate::save::packing::scratch_rows;
use crate::save::report::count;
use crate::schema::Number;
use crate::world::{Entry, Home, Members, Owner, Rules, UnknownData, World};

/// An actor whose fields have been read into a row.
pub(super) struct Stored {
    pub(super) id: ActorId,
    pub(super) type_index: TypeIndex,
    /// The fields that its type lacks.
    pub(super) unknown: Option<Box<Unknown>>,
}

pub(super) struct Staging {
    pub(super) world: World,
    pub(super) report: LoadReport,
    pub(super) unknown: UnknownData,
    /// Each actor's owner, in index order. They are linked once every actor is there.
    pub(super) owners: Vec<(ActorIndex, Owner)>,
    /// The holder and the target of every reference, in the order of their holders.
    pub(super) references: Vec<(ActorIndex, ActorId)>,
    /// Of the actors that came from the save.
    sources: ByActor<Source>,
    /// Actors that the save has and the world will not: discarded, or of unknown types.
    left_out: Vec<(ActorId, Source)>,
    /// The entries of `destroyed`, by their id as a double.
    destroyed: Map<u64, (ActorId, Source)>,
    /// The place in a cluster of the server that is loading.
    pub(super) home: Option<Home>,
    /// As the save has it. It applies once the save's range of ids is known.
    pub(super) next_id: u64,
}

/// Stores a placed level actor without its references to spawned actors, whose ids mean other
/// actors in the loaded world.
pub(super) fn store_placed(old: &World, index: ActorIndex, row: &mut Rows) {
    old.store(index, row.all_mut(), Mode::SAVE);
    each_cell(old.protocol().schema(), old.type_of(index), row, |_, cell, value| {
        if cell.number == Number::Ref && !ActorId(*value).is_level() {
            *value = 0;
        }
    });
}

impl Staging {
    pub(super) fn new(old: &World, version: u32) -> Self {
        Self {
            world: World::new(old.protocol(), true),
            home: old.moves().saved.home,
            next_id: 0,
            report: LoadReport { version, ..LoadReport::default() },
            unknown: UnknownData::default(),
            owners: Vec::new(),
            references: Vec::new(),
            sources: ByActor::new(),
            left_out: Vec::new(),
            destroyed: Map::default(),
        }
    }

    /// Adds an actor whose fields are in `row`, and refer to `targets`.
    #[inline]
    pub(super) fn add(
        &mut self,
        stored: Stored,
        record: &mut Record<'_>,
        row: &mut Rows,
        targets: &[u64],
    ) -> Parsed<()> {
        let Stored { id, type_index, .. } = stored;
        record.local |= self.world.protocol().actor(type_index).is_local;
        let placing = record.level.map(|level| self.world.add_saved_level(level));
        if let Some(key) = record.level_key.take() {
            // Having any key gives it a level actor's default rules.
            record.options = record.options.clone().level_key("");
            self.world.placed_mut().add_unplaced(id, key);
            // A local level actor is one that was torn off, which clients must not place.
            if record.local {
                self.world.placed_mut().mark_removed(id, placing);
            }
        }
        let entry = Entry::new(id, type_index).local_if(record.local);
        let spec = self.world.protocol().spec(type_index);
        let rules = Rules { group: record.group, ..record.options.rules(spec) };
        let Some(index) = self.world.append(entry, row.all(), rules) else {
            return Err(self.explain_invalid_row(type_index, row, record.source));
        };
        self.sources.push(record.source);
        if let Some(level) = record.level {
            self.world.enter_level(index, level);
        }
        if let Some(owner) = record.owner {
            self.owners.push((index, owner));
        }
        self.references.extend(targets.iter().map(|target| (index, ActorId(*target))));
        // In this order, a client that is in both lists is hidden.
        for &client in &record.shown_to {
            self.world.set_override(index, client, Some(true));
        }
        for &client in &record.hidden_from {
            self.world.set_override(index, client, Some(false));
        }
        if stored.unknown.is_some() || !record.unknown.is_empty() {
            self.keep_unknown_parts(stored, std::mem::take(&mut record.unknown));
        }
        Ok(())
    }

    /// Explains a row that is well formed and yet no value. Only `Duration` has a rule of its own.
    #[cold]
    fn explain_invalid_row(
        &self,
        type_index: TypeIndex,
        row: &mut Rows,
        source: Source,
    ) -> Box<Fault> {
        let message = "a number is too large for this machine; make it smaller";
        let mut fault = Fault::new(source.offset, message);
        let protocol = self.world.protocol();
        each_cell(protocol.schema(), protocol.actor(type_index), row, |path, _, value| {
            if path.ends_with(".nanos") && *value >= 1_000_000_000 {
                fault.path = path.into();
                fault.message = "expected less than 1000000000; put whole seconds in `secs`".into();
            }
        });
        fault.in_field("fields")
    }

    #[cold]
    fn keep_unknown_parts(&mut self, stored: Stored, members: Members) {
        let counts = &mut self.report.unknown_fields;
        for key in members.keys() {
            count(counts, &format!("actors[].{key}"));
        }
        if let Some(fields) = &stored.unknown {
            let type_name = &*self.world.protocol().actor(stored.type_index).name;
            fields.each_path(&mut type_name.into(), &mut |path| count(counts, path));
        }
        let parts = self.unknown.parts.entry(stored.id).or_default();
        parts.members = members;
        parts.fields = stored.unknown;
    }

    /// Keeps a key of the document itself.
    pub(super) fn keep_unknown_member(&mut self, key: &str, value: String) {
        count(&mut self.report.unknown_fields, key);
        self.unknown.members.insert(key.into(), value);
    }

    pub(super) fn keep_unknown_actor(
        &mut self,
        id: ActorId,
        type_name: &str,
        line: String,
        record: &Record<'_>,
    ) {
        if let Some(level) = record.level {
            self.world.add_saved_level(level);
            self.unknown.in_levels.entry(level).or_default().push(id);
        }
        count(&mut self.report.unknown_types, type_name);
        self.unknown.actors.insert(id, line);
        self.left_out.push((id, record.source));
    }

    pub(super) fn destroy(&mut self, id: ActorId, source: Source) {
        self.world.placed_mut().mark_removed(id, None);
        self.destroyed.insert(rounding::as_double(id), (id, source));
    }

    /// Leaves an actor out, but keeps its id from being used again.
    pub(super) fn discard(&mut self, id: ActorId, source: Source) {
        self.left_out.push((id, source));
    }

    /// Checks what only the whole save shows, and then takes the level from `old`.
    pub(super) fn finish(mut self, old: &mut World, text: &str) -> Parsed<Loaded> {
        self.settle_home()?;
        self.claim_ids(text)?;
        self.report.actors = self.world.len();
        self.check_destroyed()?;
        self.add_unsaved_level(old)?;
        self.link_owners()?;
        self.link_parents()?;
        self.report_dangling_references();

        // Nothing fails from here on.
        self.world.take_levels_from(old);

        self.world.keep_unknown(self.unknown);
        Ok(Loaded { world: self.world, report: self.report })
    }

    /// The start of the text for a level actor that the save does not mention.
    pub(super) fn source_of(&self, index: ActorIndex) -> Source {
        self.sources.get(index).copied().unwrap_or_default()
    }

    /// A save from before the cluster becomes this server's, and a server that is in none keeps the save's place.
    fn settle_home(&mut self) -> Parsed<()> {
        let saved = &self.world.moves().saved;
        let has_moves = !saved.parcels.is_empty()
            || !saved.moved.is_empty()
            || saved.received.runs().next().is_some();
        match saved.home.or(self.home) {
            Some(home) => self.world.set_home(home),
            None if has_moves => {
                return Err(Fault::new(
                    0,
                    r#"the save has parcels or moves but no "cluster"; restore that key"#,
                ));
            }
            None => {}
        }
        self.world.raise_next_id(self.next_id);
        Ok(())
    }

    /// Checks that each id is used once, and moves the allocator past them all.
    pub(super) fn claim_ids(&mut self, text: &str) -> Parsed<()> {
        if let Err([first, second]) = self.world.index_appended() {
            let id = self.world.entry(first).id;
            return Err(duplicate_id(text, id, self.sources[first], self.sources[second]));
        }
        let mut left_out = Map::default();
        for &(id, source) in &self.left_out {
            let also_left_out = left_out.insert(id, source);
            let also_added = self.world.index_of(id).map(|index| self.sources[index]);
            if let Some(other) = also_left_out.or(also_added) {
                return Err(duplicate_id(text, id, source, other));
            }
        }
        let ids = self.world.entries().iter().map(|entry| entry.id).chain(left_out.into_keys());
        let own = self.world.moves().saved.home.map_or(0..ActorId::FIRST_LEVEL, Home::ids);
        let highest = ids.filter(|id| own.contains(&id.0)).max().unwrap_or_default();
        self.world.raise_next_id(highest.0 + 1);
        Ok(())
    }

    /// Only an actor that was torn off, and so is local, can be both there and destroyed.
    fn check_destroyed(&self) -> Parsed<()> {
        let removed = self.world.placed().removed();
        let present = removed.into_iter().filter_map(|(id, _)| self.world.index_of(id));
        let Some(first) = present.filter(|index| !self.world.entry(*index).is_local()).min() else {
            return Ok(());
        };
        let message = "this actor is also listed in `destroyed`; remove one of the two";
        Err(self.source_of(first).fault("level_key", message))
    }

    /// Adds the placed actors of which the save knows nothing.
    fn add_unsaved_level(&mut self, old: &World) -> Parsed<()> {
        let mut rows = scratch_rows(old.protocol());
        for old_index in old.placed_indexes() {
            let Entry { id, type_index, .. } = old.entry(old_index);
            let level = old.levels().tag_of(old_index).map(|tag| tag.level);
            let is_unloaded = level.is_some_and(|level| !self.world.has_level(level));
            if is_unloaded
                || self.world.index_of(id).is_some()
                || self.world.placed().is_removed(id)
            {
                continue;
            }
            self.check_not_revived(id, old)?;
            let row = &mut rows[type_index];
            store_placed(old, old_index, row);
            let entry = Entry::new(id, type_index);
            let rules = *old.rules(old_index);
            let Some(index) = self.world.add_from_row(entry, row.all(), Mode::SAVE, rules) else {
                continue;
            };
            if let Some(level) = level {
                self.world.enter_level(index, level);
            }
            match rules.owner {
                // As with a reference, that id means another actor in the loaded world.
                Some(Owner::Actor(spawned)) if !spawned.id.is_level() => {}
                Some(owner) => self.owners.push((index, owner)),
                None => {}
            }
            for (client, shown) in old.audience().overrides_of(old_index).into_iter().flatten() {
                self.world.set_override(index, *client, Some(*shown));
            }
        }
        Ok(())
    }

    /// Refuses to take a placed actor for a new one if `destroyed` has its id, rounded.
    fn check_not_revived(&self, placed: ActorId, old: &World) -> Parsed<()> {
        match self.destroyed.get(&rounding::as_double(placed)) {
            Some(&(listed, source)) if rounding::is_rounding_of(listed, placed) => {
                let key = old.placed().key_of(placed).unwrap_or_default();
                let advice = rounding::ADVICE;
                let message = format!("this is the id of the level key {key:?}, rounded. {advice}");
                Err(Fault::new(source.offset, message)
                    .in_item(source.position)
                    .in_field("destroyed"))
            }
            _ => Ok(()),
        }
    }
}

/// A fault at the later of two actors, which names the line of the earlier.
fn duplicate_id(text: &str, id: ActorId, a: Source, b: Source) -> Box<Fault> {
    let (line, _) = Fault::new(a.min(b).offset, "").place(text);
    let message = format!("duplicate id {}, first used on line {line}; change one", id.0);
    a.max(b).fault("id", &message)
}
