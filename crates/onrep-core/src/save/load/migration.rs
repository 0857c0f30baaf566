//! Passing one actor through the game's migration hook. Only here does a load build a tree of JSON.

use serde_json::Value;

use super::header::Header;
use crate::ids::{ActorId, Ref};
use crate::json::{Cursor, Fault, Parsed};
use crate::save::Migration;
use crate::save::options::Hook;

/// An actor as the hook left it.
pub(super) struct Migrated {
    pub(super) type_name: String,
    /// As JSON.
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
    let fields = serde_json::from_str(fields.skip()?).map_err(|error| {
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
    let fields = Value::Object(migration.fields).to_string();
    Ok(Some(Migrated { type_name: migration.type_name, fields }))
}
