//! Reading the list of actors. Each one is added, kept as text, or discarded by the hook.
//!
//! Fields can be read only once the actor's type and id are known. In a save as onrep writes it
//! those come first. Otherwise the fields are passed over, and read when the actor's object ends.

use super::header::Header;
use super::keys::Keys;
use super::migration::migrate;
use super::record::{Record, Source, unknown_line};
use super::staging::{Staging, Stored, store_placed};
use crate::ids::{ActorId, ByType, TypeIndex};
use crate::json::{Cursor, Fault, Parsed, Reader};
use crate::row::{Mode, Rows, Size};
use crate::save::options::Hook;
use crate::save::packing::scratch_rows;
use crate::world::{Protocol, World};

/// What became of an actor's fields while its object was read.
enum Fields<'t> {
    Missing,
    Stored(Stored),
    PassedOver(Cursor<'t>),
}

/// An actor whose fields have yet to be read.
#[derive(Clone, Copy)]
struct Unread<'a> {
    id: ActorId,
    type_name: &'a str,
    /// At the actor's object in the file.
    start: Cursor<'a>,
    /// In the file, or in what the hook made.
    fields: Cursor<'a>,
}

pub(super) struct ActorReader<'a, 'h> {
    protocol: &'a Protocol,
    /// The world that is to be replaced, which has the placed level.
    old: &'a World,
    header: Header,
    hook: Option<&'a mut Hook<'h>>,
    reader: Reader<'a>,
    /// Each actor is read into the row of its type.
    rows: ByType<Rows>,
    defaults: ByType<Rows>,
}

impl<'a, 'h> ActorReader<'a, 'h> {
    pub(super) fn new(old: &'a World, header: Header, hook: Option<&'a mut Hook<'h>>) -> Self {
        let protocol = old.protocol();
        let default_of = |type_index| (protocol.code(type_index).saved_default)();
        Self {
            protocol,
            old,
            header,
            hook,
            reader: Reader::new(protocol.schema(), Mode::SAVE, header.quoting()),
            rows: scratch_rows(protocol),
            defaults: protocol.types().keys().map(default_of).collect(),
        }
    }

    /// Reads the actor at this `position` in the list.
    pub(super) fn read(
        &mut self,
        cursor: &mut Cursor<'_>,
        position: usize,
        staging: &mut Staging,
    ) -> Parsed<()> {
        let source = Source { offset: cursor.offset(), position };
        let start = *cursor;
        let mut record = Record { source, ..Record::default() };
        let mut keys = Keys::default();
        let mut fields = Fields::Missing;
        cursor.object(|cursor, key| {
            keys.add(cursor, key)?;
            match key {
                "fields" => fields = self.store_or_pass(cursor, &record)?,
                _ => record.read_member(cursor, key, self.header.quoting())?,
            }
            Ok(())
        })?;
        let id = record.checked_id()?;
        let Some(type_name) = record.type_name.take() else {
            return Err(Fault::new(source.offset, "this actor has no `type`; add it"));
        };
        match fields {
            Fields::Stored(stored) => self.add(stored, &mut record, staging),
            Fields::PassedOver(fields) => {
                let actor = Unread { id, type_name: &type_name, start, fields };
                self.migrate_and_add(actor, &mut record, staging)
            }
            Fields::Missing => {
                let actor = Unread { id, type_name: &type_name, start, fields: Cursor::new("{}") };
                self.migrate_and_add(actor, &mut record, staging)
                    .map_err(|fault| placed_at(source, fault))
            }
        }
    }

    #[inline]
    fn store_or_pass<'t>(
        &mut self,
        cursor: &mut Cursor<'t>,
        record: &Record<'_>,
    ) -> Parsed<Fields<'t>> {
        if self.hook.is_none()
            && let Some(id) = record.id
            && let Some(type_name) = &record.type_name
            && let Some(type_index) = self.type_named(type_name)
        {
            return Ok(Fields::Stored(self.store(cursor, id, type_index)?));
        }
        if cursor.peek() != b'{' {
            return Err(cursor.expected("an object in `{ }`"));
        }
        let start = *cursor;
        cursor.pass()?;
        Ok(Fields::PassedOver(start))
    }

    fn type_named(&self, name: &str) -> Option<TypeIndex> {
        let shared = self.protocol.schema().shared_actors();
        if let Ok(type_index) = shared.binary_search_by_key(&name, |actor| &actor.name) {
            return Some(type_index);
        }
        self.protocol.types().keys().find(|type_index| {
            let spec = self.protocol.spec(*type_index);
            spec.name == name || spec.aliases.contains(&name)
        })
    }

    /// Reads fields over the values of the placed level actor, or else over the type's defaults.
    fn store(
        &mut self,
        cursor: &mut Cursor<'_>,
        id: ActorId,
        type_index: TypeIndex,
    ) -> Parsed<Stored> {
        let layout = &self.protocol.actor(type_index).layout;
        let row = &mut self.rows[type_index];
        match self.old.placed_index(id) {
            Some(placed) if self.old.entry(placed).type_index == type_index => {
                store_placed(self.old, placed, row);
            }
            _ => row
                .all_mut()
                .part(Size::ZERO, layout.own)
                .copy_from(self.defaults[type_index].all()),
        }
        let unknown = self.reader.read(cursor, &layout.root, row.all_mut())?;
        Ok(Stored { id, type_index, unknown })
    }

    fn migrate_and_add(
        &mut self,
        actor: Unread<'_>,
        record: &mut Record<'_>,
        staging: &mut Staging,
    ) -> Parsed<()> {
        let Some(hook) = &mut self.hook else { return self.add_or_keep(actor, record, staging) };
        let source = record.source;
        let migrated = migrate(hook, self.header, actor.id, actor.type_name, actor.fields)
            .map_err(|fault| placed_at(source, fault))?;
        let Some(migrated) = migrated else {
            staging.discard(actor.id, source);
            return Ok(());
        };
        let fields = Cursor::new(&migrated.fields);
        let actor = Unread { type_name: &migrated.type_name, fields, ..actor };
        self.add_or_keep(actor, record, staging).map_err(|mut fault| {
            fault.message.insert_str(0, "after migration, ");
            placed_at(source, fault)
        })
    }

    /// Adds an actor to the world, or keeps its text if its type is unknown.
    fn add_or_keep(
        &mut self,
        actor: Unread<'_>,
        record: &mut Record<'_>,
        staging: &mut Staging,
    ) -> Parsed<()> {
        let Unread { id, type_name, start, mut fields } = actor;
        if let Some(type_index) = self.type_named(type_name) {
            let stored = self
                .store(&mut fields, id, type_index)
                .map_err(|fault| fault.in_field("fields"))?;
            return self.add(stored, record, staging);
        }
        self.check_placed_type(id, type_name, record.source)?;
        let line = unknown_line(start, id, type_name, fields, self.header.quoting())?;
        staging.keep_unknown_actor(id, type_name, line, record);
        Ok(())
    }

    #[inline]
    fn add(
        &mut self,
        stored: Stored,
        record: &mut Record<'_>,
        staging: &mut Staging,
    ) -> Parsed<()> {
        let Stored { id, type_index, .. } = stored;
        staging.add(stored, record, &mut self.rows[type_index], &self.reader.refs)?;
        self.check_placed_type(id, &self.protocol.actor(type_index).name, record.source)
    }

    #[inline]
    fn check_placed_type(&self, id: ActorId, saved: &str, source: Source) -> Parsed<()> {
        let Some(index) = self.old.placed_index(id) else { return Ok(()) };
        let placed = &self.old.type_of(index).name;
        if placed == saved {
            return Ok(());
        }
        let cure = "give the placed actor a new key, or migrate the saved one";
        let message = format!("the level has a `{placed}` under this key, not a `{saved}`; {cure}");
        Err(Fault::new(source.offset, message).in_field("type"))
    }
}

/// Puts a fault in text that is not the file's at the start of its actor.
fn placed_at(source: Source, mut fault: Box<Fault>) -> Box<Fault> {
    fault.at = source.offset;
    fault
}
