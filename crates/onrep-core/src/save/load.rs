//! Reading a save, in one pass when its keys are in the usual order.
//!
//! The running world is only read until the whole save has proved good.

use std::path::Path;
use std::time::Duration;

use super::record::{Keys, MAX_ID, Record, unknown_line};
use super::report::count;
use super::snapshot::scratch_rows;
use super::staging::Staging;
use super::{FORMAT, Load, LoadError, LoadReport, Migration, PROGRESS_STEP, encoding};
use crate::ids::{ActorId, ByType, ClientId, Group, Ref, TypeIndex};
use crate::json::{Cursor, Fault, Parsed, Reader, Unknown};
use crate::row::{Mode, Rows};
use crate::world::{Protocol, World};

/// About 126 years, which leaves clocks room to count signed nanoseconds.
const MAX_SECONDS: f64 = 4e9;

/// As [`load_bytes`].
pub(crate) fn load_file(
    old: &mut World,
    file: &Path,
    options: Load<'_>,
) -> Result<(World, LoadReport), LoadError> {
    let bytes = std::fs::read(file).map_err(|error| LoadError::Io { file: file.into(), error })?;
    load_bytes(old, &bytes, Some(file), options)
}

/// The world that is to replace `old`, from which it takes the placed level on success.
pub(crate) fn load_bytes(
    old: &mut World,
    bytes: &[u8],
    file: Option<&Path>,
    options: Load<'_>,
) -> Result<(World, LoadReport), LoadError> {
    let file = || file.map(Path::to_owned);
    let invalid = |text: &str, fault: Box<Fault>| {
        let ((line, column), path) = (fault.place(text), fault.path.trim_start_matches('.').into());
        LoadError::Invalid { file: file(), line, column, path, message: fault.message }
    };
    let text = encoding::decode(bytes).map_err(|before| {
        let message = "this is neither UTF-8 nor UTF-16; save the file as UTF-8";
        invalid(&before, Fault::new(before.len(), message))
    })?;
    let (format, version) = versions(&text).map_err(|fault| invalid(&text, fault))?;
    let protocol = old.protocol().clone();
    if format > FORMAT {
        return Err(LoadError::NewerFormat { file: file(), found: format, supported: FORMAT });
    } else if version > protocol.save_version() {
        let supported = protocol.save_version();
        return Err(LoadError::NewerVersion { file: file(), found: version, supported });
    }
    let mut loader = Loader {
        protocol: &protocol,
        old,
        staging: Staging::new(&protocol, version),
        reader: Reader::new(protocol.schema(), Mode::SAVE),
        rows: scratch_rows(&protocol),
        defaults: protocol
            .types()
            .keys()
            .map(|kind| (protocol.code(kind).saved_default)())
            .collect(),
        migrate: options.migrate.filter(|_| version < protocol.save_version()),
        progress: options.progress.unwrap_or_else(|| Box::new(drop)),
    };
    loader.document(&text).map_err(|fault| invalid(&text, fault))?;
    let Loader { staging, mut progress, .. } = loader;
    let loaded = staging.finish(old, &text).map_err(|fault| invalid(&text, fault))?;
    progress(1.0);
    Ok(loaded)
}

/// The format and the game's version, which say how to read the rest.
fn versions(text: &str) -> Parsed<(u64, u32)> {
    let (mut format, mut version) = (None, None);
    let scanned = Cursor::new(text).object(|cursor, key| {
        match key {
            "format" => {
                let (start, number) = (*cursor, cursor.unsigned(u64::MAX)?);
                format = Some((number > 0).then_some(number).ok_or_else(|| start.expected("1"))?);
            }
            "version" => version = Some(cursor.unsigned(u32::MAX.into())? as u32),
            _ => drop(cursor.skip()?),
        }
        // An error is the way to stop early.
        if format.and(version).is_some() { Err(Fault::new(0, "")) } else { Ok(()) }
    });
    match (format, version) {
        (Some(format), Some(version)) => Ok((format, version)),
        (Some(format), None) if format > FORMAT => Ok((format, 0)),
        (Some(format), None) => scanned.map(|()| (format, 0)),
        (None, _) => scanned.and(Err(Fault::new(0, r#"this is not a save: it has no "format""#))),
    }
}

fn read_time(cursor: &mut Cursor<'_>) -> Parsed<Duration> {
    let (start, text) = (*cursor, cursor.number("a number of seconds")?);
    let seconds = text.parse().ok().filter(|seconds| (0.0..=MAX_SECONDS).contains(seconds));
    let seconds = seconds.ok_or_else(|| start.expected(&format!("0 to {MAX_SECONDS} seconds")))?;
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let exact = whole.parse().ok().zip(format!("{fraction:0<9.9}").parse().ok());
    Ok(match exact.filter(|_| !text.contains(['e', 'E'])) {
        Some((whole, nanos)) => Duration::new(whole, nanos),
        None => Duration::from_secs_f64(f64::abs(seconds)),
    })
}

/// An actor's fields, once they are in the scratch row of its kind.
type Fields = (TypeIndex, Option<Box<Unknown>>);

struct Loader<'a, 'o> {
    protocol: &'a Protocol,
    old: &'a World,
    staging: Staging,
    reader: Reader<'a>,
    /// By kind.
    rows: ByType<Rows>,
    defaults: ByType<Rows>,
    migrate: Option<Box<super::options::Hook<'o>>>,
    progress: Box<dyn FnMut(f32) + 'o>,
}

impl Loader<'_, '_> {
    fn document(&mut self, text: &str) -> Parsed<()> {
        let (mut cursor, mut keys, mut has_actors) = (Cursor::new(text), Keys::default(), false);
        cursor.object(|cursor, key| {
            keys.add(cursor, key)?;
            match key {
                "format" | "version" => drop(cursor.skip()?),
                "time" => self.staging.world.set_time(read_time(cursor)?),
                "next_id" => {
                    let next = cursor.unsigned(MAX_ID + 1)?;
                    self.staging.world.raise_next_id(next);
                }
                "clients" => drop(cursor.list(|cursor, _| self.client(cursor))?),
                "destroyed" => drop(cursor.list(|cursor, _| self.destroyed(cursor))?),
                "actors" => {
                    has_actors = true;
                    cursor.list(|cursor, place| {
                        if place % PROGRESS_STEP == 0 {
                            (self.progress)(cursor.offset() as f32 / text.len() as f32);
                        }
                        self.actor(cursor, place)
                    })?;
                }
                _ => {
                    count(&mut self.staging.report.unknown_fields, key);
                    self.staging.unknown.members.insert(key.into(), cursor.canonical()?);
                }
            }
            Ok(())
        })?;
        cursor.finish()?;
        if has_actors { Ok(()) } else { Err(Fault::new(0, r#"the save has no list of "actors""#)) }
    }

    fn client(&mut self, cursor: &mut Cursor<'_>) -> Parsed<()> {
        let (at, mut keys, mut id, mut groups) =
            (cursor.offset(), Keys::default(), None, Vec::new());
        cursor.object(|cursor, key| {
            keys.add(cursor, key)?;
            match key {
                "id" => id = Some(ClientId::new(cursor.unsigned(u64::MAX)?)),
                "groups" => {
                    cursor.list(|cursor, _| cursor.unsigned(u64::MAX).map(|it| groups.push(it)))?;
                }
                _ => {
                    return Err(Fault::new(cursor.offset(), "a client has only `id` and `groups`"));
                }
            }
            Ok(())
        })?;
        let id = id.ok_or_else(|| Fault::new(at, "this client has no `id`; add it"))?;
        groups.into_iter().for_each(|group| self.staging.world.join_group(id, Group::new(group)));
        Ok(())
    }

    fn destroyed(&mut self, cursor: &mut Cursor<'_>) -> Parsed<()> {
        let start = *cursor;
        let id = match cursor.peek() {
            b'"' => ActorId::of_level_key(&cursor.string()?),
            _ => ActorId(cursor.unsigned(u64::MAX)?),
        };
        self.staging.world.level_mut().mark_removed(id);
        if id.is_level() { Ok(()) } else { Err(start.expected("a level actor's id or key")) }
    }

    fn kind_named(&self, name: &str) -> Option<TypeIndex> {
        let types = self.protocol.types();
        let kind = types.binary_search_by_key(&name, |actor| actor.name).ok();
        let aliased =
            || types.keys().find(|kind| self.protocol.spec(*kind).aliases.contains(&name));
        kind.or_else(aliased)
    }

    /// Reads fields over the type's defaults, or over the values of the placed level actor.
    fn fields(&mut self, cursor: &mut Cursor<'_>, kind: TypeIndex, id: ActorId) -> Parsed<Fields> {
        let (layout, row) = (&self.protocol.actor(kind).layout, &mut self.rows[kind]);
        match self.old.placed_index(id).filter(|index| self.old.entry(*index).type_index == kind) {
            Some(index) => super::staging::store_placed(self.old, index, row),
            None => {
                let default = self.defaults[kind].all();
                row.all_mut().part(Default::default(), layout.own).copy_from(default);
            }
        }
        Ok((kind, self.reader.read(cursor, &layout.root, row.all_mut())?))
    }

    fn actor(&mut self, cursor: &mut Cursor<'_>, place: usize) -> Parsed<()> {
        let (start, mut keys) = (*cursor, Keys::default());
        let record = &mut Record { at: cursor.offset(), ..Record::default() };
        let (mut read, mut later) = (None, None);
        cursor.object(|cursor, key| {
            keys.add(cursor, key)?;
            if key != "fields" {
                return record.read_member(cursor, key);
            }
            let kind = record.type_name.as_ref().and_then(|name| self.kind_named(name));
            match kind.zip(record.id).filter(|_| self.migrate.is_none()) {
                Some((kind, id)) => read = Some(self.fields(cursor, kind, id)?),
                None if cursor.peek() != b'{' => return Err(cursor.expected("an object in `{ }`")),
                None => later = Some((*cursor, cursor.skip()?)),
            }
            Ok(())
        })?;
        let id = record.checked_id()?;
        let name = record.type_name.take();
        let name = name.ok_or_else(|| Fault::new(record.at, "this actor has no `type`; add it"))?;
        if let Some((kind, unknown)) = read {
            return self.add(record, id, place, (kind, unknown));
        }
        let (mut fields, text) = later.unwrap_or((Cursor::new("{}"), "{}"));
        // A fault in text that is not the file's is put at the actor.
        let at = record.at;
        let Some(hook) = &mut self.migrate else {
            let added = self.add_named(record, (id, place), start, &name, &mut fields);
            return added
                .map_err(|fault| if later.is_some() { fault } else { moved(fault, at, "") });
        };
        let mut migration = Migration {
            type_name: name.into(),
            fields: serde_json::from_str(text).map_err(|error| {
                Fault::new(at, format!("cannot be migrated: {error} of the fields"))
                    .in_field("fields")
            })?,
            version: self.staging.report.version,
            actor: Ref::new(id),
            discarded: false,
        };
        hook(&mut migration)
            .map_err(|error| Fault::new(at, format!("migration failed: {error}")))?;
        if migration.discarded {
            self.staging.absent.push((id, (at, place)));
            return Ok(());
        }
        let text = serde_json::Value::Object(migration.fields).to_string();
        self.add_named(record, (id, place), start, &migration.type_name, &mut Cursor::new(&text))
            .map_err(|fault| moved(fault, at, "after migration, "))
    }

    fn add_named(
        &mut self,
        record: &mut Record<'_>,
        (id, place): (ActorId, usize),
        start: Cursor<'_>,
        name: &str,
        fields: &mut Cursor<'_>,
    ) -> Parsed<()> {
        if let Some(kind) = self.kind_named(name) {
            let fields = self.fields(fields, kind, id).map_err(|fault| fault.in_field("fields"))?;
            return self.add(record, id, place, fields);
        }
        self.check_placed_type(id, name, record.at)?;
        count(&mut self.staging.report.unknown_types, name);
        self.staging.absent.push((id, (record.at, place)));
        self.staging.unknown.actors.insert(id, unknown_line(start, id, name, *fields)?);
        Ok(())
    }

    #[inline]
    fn check_placed_type(&self, id: ActorId, name: &str, at: usize) -> Parsed<()> {
        let Some(index) = self.old.placed_index(id) else { return Ok(()) };
        let placed = self.protocol.actor(self.old.entry(index).type_index).name;
        let wrong = || {
            let cure = "give the placed actor a new key, or migrate the saved one";
            format!("the level has a `{placed}` under this key, not a `{name}`; {cure}")
        };
        if placed == name { Ok(()) } else { Err(Fault::new(at, wrong()).in_field("type")) }
    }

    #[inline]
    fn add(
        &mut self,
        record: &mut Record<'_>,
        id: ActorId,
        place: usize,
        fields: Fields,
    ) -> Parsed<()> {
        let (actor, row) = (self.protocol.actor(fields.0), &mut self.rows[fields.0]);
        let at = record.at;
        let index = self.staging.add(actor, record, (id, place), fields, row)?;
        self.staging.refer(index, &self.reader.refs);
        self.check_placed_type(id, actor.name, at)
    }
}

fn moved(mut fault: Box<Fault>, at: usize, context: &str) -> Box<Fault> {
    fault.at = at;
    fault.message.insert_str(0, context);
    fault
}
