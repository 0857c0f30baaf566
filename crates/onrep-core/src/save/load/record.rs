//! One actor's line, but for its fields. A record that has been checked names one id.

use std::borrow::Cow;

use super::{MAX_ID, rounding};
use crate::ids::{ActorId, ClientId, Group, Level, Ref};
use crate::json::{Cursor, Fault, Parsed, Quoting, write_key, write_plain};
use crate::save::members::{write_id, write_unknown};
use crate::save::{QUOTING, rules};
use crate::world::{Members, Owner, Spawn};

/// In the first format, which quotes nothing, an actor's `level` is a tool's own. It is kept under this name.
const LEVEL_OF_FORMAT_1: &str = "level_of_format_1";

/// Where an item of a list is in the text, for faults that are found after it has been read.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Source {
    pub(super) offset: usize,
    /// In its list.
    pub(super) position: usize,
}

impl Source {
    /// A fault in one of an actor's keys, with its whole path.
    pub(super) fn fault(self, key: &str, message: &str) -> Box<Fault> {
        Fault::new(self.offset, message).in_field(key).in_item(self.position).in_field("actors")
    }
}

#[derive(Default)]
pub(super) struct Record<'t> {
    pub(super) source: Source,
    pub(super) id: Option<ActorId>,
    pub(super) type_name: Option<Cow<'t, str>>,
    pub(super) level: Option<Level>,
    pub(super) level_key: Option<String>,
    pub(super) local: bool,
    pub(super) owner: Option<Owner>,
    pub(super) group: Option<Group>,
    /// The rules that differ from the type's.
    pub(super) options: Spawn,
    pub(super) shown_to: Vec<ClientId>,
    pub(super) hidden_from: Vec<ClientId>,
    pub(super) unknown: Members,
}

impl<'t> Record<'t> {
    #[inline]
    pub(super) fn read_member(
        &mut self,
        cursor: &mut Cursor<'t>,
        key: &str,
        quoting: Quoting,
    ) -> Parsed<()> {
        match key {
            "id" => self.id = Some(ActorId(cursor.unsigned(u64::MAX)?)),
            "type" => self.type_name = Some(cursor.string()?),
            "level" if quoting == Quoting::None => {
                _ = self
                    .unknown
                    .insert(LEVEL_OF_FORMAT_1.into(), cursor.canonical(quoting, QUOTING)?)
            }
            "group" | "owner" | "level" | "level_key" if cursor.eat("null") => {}
            "group" => self.group = Some(Group::new(cursor.unsigned(u64::MAX)?)),
            "owner" => self.owner = Some(read_owner(cursor)?),
            "level_key" => self.level_key = Some(cursor.text()?.into()),
            "level" => self.level = Some(Level::new(&cursor.text()?)),
            "local" => self.local = cursor.boolean()?,
            "shown_to" => self.shown_to = read_clients(cursor)?,
            "hidden_from" => self.hidden_from = read_clients(cursor)?,
            _ => match rules::read(cursor, key, self.options.clone())? {
                Some(options) => self.options = options,
                None => _ = self.unknown.insert(key.into(), cursor.canonical(quoting, QUOTING)?),
            },
        }
        Ok(())
    }

    /// The actor's id, which a level key decides if there is one.
    #[inline]
    pub(super) fn checked_id(&self) -> Parsed<ActorId> {
        let id_of_key = self.level_key.as_deref().map(|key| ActorId::of_key_in(self.level, key));
        let problem = match (self.id, id_of_key) {
            (Some(id), None) if (1..=MAX_ID).contains(&id.0) => return Ok(id),
            (Some(id), None) if id.is_level() => {
                "this id is a level actor's; add its `level_key`".into()
            }
            (Some(_), None) => format!("expected an id from 1 to {MAX_ID}"),
            (None, None) => "this actor has no `id`; give it one that no other has".into(),
            // Correcting this id alone would hide the damage to the rest.
            (Some(id), Some(id_of_key)) if rounding::is_rounding_of(id, id_of_key) => {
                format!("this is the id of its level key, rounded. {}", rounding::ADVICE)
            }
            (Some(id), Some(id_of_key)) if id != id_of_key => {
                format!("this level key has the id {}; write that, or no id", id_of_key.0)
            }
            (_, Some(id_of_key)) => return Ok(id_of_key),
        };
        Err(Fault::new(self.source.offset, problem).in_field("id"))
    }
}

fn read_owner(cursor: &mut Cursor<'_>) -> Parsed<Owner> {
    let at = cursor.offset();
    let wrong = || Fault::new(at, r#"expected {"client": ID} or {"actor": ID}"#);
    if cursor.peek() != b'{' {
        return Err(wrong());
    }
    let mut owner = None;
    cursor.object(|cursor, key| {
        owner = match key {
            _ if owner.is_some() => return Err(wrong()),
            "client" => Some(Owner::Client(ClientId::new(cursor.unsigned(u64::MAX)?))),
            "actor" => Some(Owner::Actor(Ref::from_id(cursor.unsigned(u64::MAX)?))),
            _ => return Err(wrong()),
        };
        Ok(())
    })?;
    owner.ok_or_else(wrong)
}

fn read_clients(cursor: &mut Cursor<'_>) -> Parsed<Vec<ClientId>> {
    let mut clients = Vec::new();
    cursor.list(|cursor, _| {
        clients.push(ClientId::new(cursor.unsigned(u64::MAX)?));
        Ok(())
    })?;
    Ok(clients)
}

/// The line that later saves write back for the actor at `start`, whose type is unknown. The type's
/// name and the fields are given apart, since a migration may have changed them.
pub(super) fn unknown_line(
    mut start: Cursor<'_>,
    id: ActorId,
    type_name: &str,
    mut fields: Cursor<'_>,
    quoting: Quoting,
) -> Parsed<String> {
    let mut members = Members::new();
    start.object(|cursor, key| {
        match key {
            "id" | "type" | "fields" => cursor.pass()?,
            "level" if quoting == Quoting::None => {
                _ = members.insert(LEVEL_OF_FORMAT_1.into(), cursor.canonical(quoting, QUOTING)?)
            }
            _ => _ = members.insert(key.into(), cursor.canonical(quoting, QUOTING)?),
        }
        Ok(())
    })?;
    let mut line = Vec::from(br#"{"id": "#);
    write_id(&mut line, id.0);
    write_key(&mut line, "type");
    write_plain(&mut line, type_name);
    write_unknown(&mut line, &members);
    write_key(&mut line, "fields");
    line.extend_from_slice(fields.canonical(quoting, QUOTING)?.as_bytes());
    line.push(b'}');
    Ok(String::from_utf8_lossy(&line).into_owned())
}
