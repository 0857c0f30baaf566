//! Passing one actor through the game's migration hook. Only here does a load build a tree of JSON.
//!
//! A hook sees the same values whatever the format: numbers that the file quotes are numbers again.

use serde_json::Value;

use super::header::Header;
use crate::ids::{ActorId, Ref};
use crate::json::{Cursor, Fault, Parsed, Quoting};
use crate::save::Migration;
use crate::save::options::Hook;

/// An actor as the hook left it.
pub(super) struct Migrated {
    pub(super) type_name: String,
    /// As JSON, quoted as the file is.
    pub(super) fields: String,
}

/// Gives `None` if the hook discards the actor. The caller has to place a fault.
pub(super) fn migrate(
    hook: &mut Hook<'_>,
    header: Header,
    id: ActorId,
    type_name: &str,
    mut fields: Cursor<'_>,
) -> Parsed<Option<Migrated>> {
    let unquoted = fields.canonical(header.quoting(), Quoting::None)?;
    let fields = serde_json::from_str(&unquoted).map_err(|error| {
        Fault::new(0, format!("cannot be migrated: {error} of the fields")).in_field("fields")
    })?;
    let mut migration = Migration {
        type_name: type_name.into(),
        fields,
        version: header.version,
        actor: Ref::new(id),
        discarded: false,
    };
    hook(&mut migration).map_err(|error| Fault::new(0, format!("migration failed: {error}")))?;
    if migration.discarded {
        return Ok(None);
    }
    let unquoted = Value::Object(migration.fields).to_string();
    let fields =
        Cursor::new(&unquoted).canonical(Quoting::None, header.quoting()).map_err(|fault| {
            Fault::new(0, format!("after migration, {}", fault.message)).in_field("fields")
        })?;
    Ok(Some(Migrated { type_name: migration.type_name, fields }))
}
