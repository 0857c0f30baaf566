//! One actor's line, but for its fields. A record that has been read names one id.

use std::borrow::Cow;

use super::document::write_members;
use super::rules;
use crate::ids::{ActorId, ClientId, Group, Ref};
use crate::json::{Cursor, Fault, Parsed, write_plain};
use crate::world::{Members, Owner, Spawn};

/// Ids stop far short of the level's, so that the allocator cannot run into them.
pub(super) const MAX_ID: u64 = 1 << 61;

#[derive(Default)]
pub(super) struct Record<'t> {
    /// The offset of its opening brace.
    pub(super) at: usize,
    pub(super) id: Option<ActorId>,
    pub(super) type_name: Option<Cow<'t, str>>,
    pub(super) level_key: Option<String>,
    pub(super) local: bool,
    pub(super) owner: Option<Owner>,
    pub(super) group: Option<Group>,
    pub(super) options: Spawn,
    pub(super) overrides: Vec<(ClientId, bool)>,
    pub(super) unknown: Members,
}

/// The keys of one object, so that none is given twice.
#[derive(Default)]
pub(super) struct Keys {
    usual: u8,
    others: std::collections::BTreeSet<String>,
}

impl Keys {
    #[inline]
    pub(super) fn add(&mut self, cursor: &mut Cursor<'_>, key: &str) -> Parsed<()> {
        let new = match ["id", "type", "fields", "group", "owner"].iter().position(|it| *it == key)
        {
            Some(bit) => {
                let before = self.usual;
                self.usual |= 1 << bit;
                self.usual != before
            }
            None => self.others.insert(key.into()),
        };
        if new {
            Ok(())
        } else {
            Err(Fault::new(cursor.offset(), "this key is given twice; remove one"))
        }
    }
}

fn read_owner(cursor: &mut Cursor<'_>) -> Parsed<Owner> {
    let at = cursor.offset();
    let wrong = || Fault::new(at, r#"expected {"client": ID} or {"actor": ID}"#);
    let mut owner = None;
    if cursor.peek() == b'{' {
        cursor.object(|cursor, key| {
            owner = Some(match (key, owner) {
                ("client", None) => Owner::Client(ClientId::new(cursor.unsigned(u64::MAX)?)),
                ("actor", None) => Owner::Actor(Ref::from_id(cursor.unsigned(u64::MAX)?)),
                _ => return Err(wrong()),
            });
            Ok(())
        })?;
    }
    owner.ok_or_else(wrong)
}

impl<'t> Record<'t> {
    #[inline]
    pub(super) fn read_member(&mut self, cursor: &mut Cursor<'t>, key: &str) -> Parsed<()> {
        match key {
            "id" => self.id = Some(ActorId(cursor.unsigned(u64::MAX)?)),
            "type" => self.type_name = Some(cursor.string()?),
            "group" | "owner" | "level_key" if cursor.eat("null") => {}
            "group" => self.group = Some(Group::new(cursor.unsigned(u64::MAX)?)),
            "owner" => self.owner = Some(read_owner(cursor)?),
            "level_key" => self.level_key = Some(cursor.string()?.into()),
            "local" => self.local = cursor.boolean()?,
            "shown_to" | "hidden_from" => {
                cursor.list(|cursor, _| {
                    let client = ClientId::new(cursor.unsigned(u64::MAX)?);
                    self.overrides.push((client, key == "shown_to"));
                    Ok(())
                })?;
                // A client in both lists is hidden, whichever came first.
                self.overrides.sort_by_key(|(_, shown)| !shown);
            }
            _ if rules::read(cursor, key, &mut self.options)? => {}
            _ => drop(self.unknown.insert(key.into(), cursor.canonical()?)),
        }
        Ok(())
    }

    #[inline]
    pub(super) fn checked_id(&self) -> Parsed<ActorId> {
        let problem = match (self.id, self.level_key.as_deref().map(ActorId::of_level_key)) {
            (Some(id), None) if (1..=MAX_ID).contains(&id.0) => return Ok(id),
            (id, Some(keyed)) if id.is_none_or(|id| id == keyed) => return Ok(keyed),
            (None, _) => "this actor has no `id`; give it one that no other has".into(),
            (_, Some(keyed)) => {
                format!("this level key has the id {}; write that, or no id", keyed.0)
            }
            (Some(id), _) if id.is_level() => {
                "this id is a level actor's; add its `level_key`".into()
            }
            _ => format!("expected an id from 1 to {MAX_ID}"),
        };
        Err(Fault::new(self.at, problem).in_field("id"))
    }
}

/// The line that is written back for the actor at `start`, whose type is unknown.
pub(super) fn unknown_line(
    mut start: Cursor<'_>,
    id: ActorId,
    type_name: &str,
    mut fields: Cursor<'_>,
) -> Parsed<String> {
    let mut members = Members::new();
    start.object(|cursor, key| {
        match key {
            "id" | "type" | "fields" => drop(cursor.skip()?),
            _ => drop(members.insert(key.into(), cursor.canonical()?)),
        }
        Ok(())
    })?;
    let mut line = format!(r#"{{"id": {}, "type": "#, id.0).into_bytes();
    write_plain(&mut line, type_name);
    write_members(&mut line, &members);
    Ok(format!(r#"{}, "fields": {}}}"#, String::from_utf8_lossy(&line), fields.canonical()?))
}
