//! The outermost object of a save. Its keys may come in any order, and unknown ones are kept.

use super::MAX_ID;
use super::actors::ActorReader;
use super::header::Header;
use super::keys::Keys;
use super::record::Source;
use super::staging::Staging;
use crate::ids::{ActorId, ClientId, Group};
use crate::json::{Cursor, Fault, Parsed};
use crate::save::{PROGRESS_STEP, QUOTING, time};
use crate::world::World;

pub(super) fn read(
    text: &str,
    header: Header,
    actors: &mut ActorReader<'_, '_>,
    staging: &mut Staging,
    progress: &mut dyn FnMut(f32),
) -> Parsed<()> {
    let mut cursor = Cursor::new(text);
    let mut keys = Keys::default();
    let mut has_actors = false;
    cursor.object(|cursor, key| {
        keys.add(cursor, key)?;
        match key {
            // The header has these.
            "format" | "version" => cursor.pass()?,
            "time" => staging.world.set_time(time::read(cursor)?),
            // In the first format such a member is a tool's own, so it is kept under another name.
            "time_scale" if header.format == 1 => {
                let value = cursor.canonical(header.quoting(), QUOTING)?;
                staging.keep_unknown_member("time_scale_of_format_1", value);
            }
            "time_scale" => staging.world.restore_time_scale(time::read_scale(cursor)?),
            "next_id" => staging.world.raise_next_id(cursor.unsigned(MAX_ID + 1)?),
            "clients" => {
                cursor.list(|cursor, _| read_client(cursor, &mut staging.world))?;
            }
            "destroyed" => {
                cursor.list(|cursor, position| {
                    let source = Source { offset: cursor.offset(), position };
                    staging.destroy(read_destroyed(cursor, header)?, source);
                    Ok(())
                })?;
            }
            "actors" => {
                has_actors = true;
                cursor.list(|cursor, position| {
                    if position % PROGRESS_STEP == 0 {
                        progress(cursor.offset() as f32 / text.len() as f32);
                    }
                    actors.read(cursor, position, staging)
                })?;
            }
            _ => staging.keep_unknown_member(key, cursor.canonical(header.quoting(), QUOTING)?),
        }
        Ok(())
    })?;
    cursor.finish()?;
    if has_actors { Ok(()) } else { Err(Fault::new(0, r#"the save has no list of "actors""#)) }
}

fn read_client(cursor: &mut Cursor<'_>, world: &mut World) -> Parsed<()> {
    let at = cursor.offset();
    let mut keys = Keys::default();
    let mut client = None;
    let mut groups = Vec::new();
    cursor.object(|cursor, key| {
        keys.add(cursor, key)?;
        match key {
            "id" => client = Some(ClientId::new(cursor.unsigned(u64::MAX)?)),
            "groups" => {
                cursor.list(|cursor, _| {
                    groups.push(Group::new(cursor.unsigned(u64::MAX)?));
                    Ok(())
                })?;
            }
            _ => return Err(Fault::new(cursor.offset(), "a client has only `id` and `groups`")),
        }
        Ok(())
    })?;
    let client = client.ok_or_else(|| Fault::new(at, "this client has no `id`; add it"))?;
    for group in groups {
        world.join_group(client, group);
    }
    Ok(())
}

/// Reads a level actor's id, or its key.
fn read_destroyed(cursor: &mut Cursor<'_>, header: Header) -> Parsed<ActorId> {
    let start = *cursor;
    let id = match cursor.peek() {
        b'"' => {
            let text = cursor.string()?;
            match text.parse().map(ActorId) {
                Ok(id) if id.is_level() && header.format > 1 => id,
                _ => ActorId::of_level_key(&text),
            }
        }
        // A key that would pass for an id.
        b'{' => ActorId::of_level_key(&cursor.text()?),
        _ => ActorId(cursor.unsigned(u64::MAX)?),
    };
    if id.is_level() { Ok(id) } else { Err(start.expected("a level actor's id or key")) }
}
