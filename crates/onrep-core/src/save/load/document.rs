//! The outermost object of a save. Its keys may come in any order, and unknown ones are kept.

use super::MAX_ID;
use super::actors::ActorReader;
use super::header::Header;
use super::keys::Keys;
use super::record::Source;
use super::staging::Staging;
use crate::ids::{ActorId, ClientId, Group, Level};
use crate::json::{Cursor, Fault, Parsed};
use crate::save::{PROGRESS_STEP, QUOTING, moves, time};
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
            _ if header.format == 1
                && (["time_scale", "levels"].contains(&key) || moves::KEYS.contains(&key)) =>
            {
                let value = cursor.canonical(header.quoting(), QUOTING)?;
                staging.keep_unknown_member(&format!("{key}_of_format_1"), value);
            }
            "levels" => {
                cursor.list(|cursor, _| read_level(cursor, header, &mut staging.world))?;
            }
            "time_scale" => staging.world.restore_time_scale(time::read_scale(cursor)?),
            "next_id" => staging.next_id = cursor.unsigned(MAX_ID + 1)?,
            _ if moves::KEYS.contains(&key) => {
                moves::read(cursor, key, staging.home, staging.world.moves_mut())?
            }
            "clients" => {
                cursor.list(|cursor, _| read_client(cursor, &mut staging.world))?;
            }
            "destroyed" => {
                cursor.list(|cursor, position| {
                    let source = Source { offset: cursor.offset(), position };
                    staging.destroy(read_destroyed(cursor, header, None)?, source);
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

fn read_level(cursor: &mut Cursor<'_>, header: Header, world: &mut World) -> Parsed<()> {
    let at = cursor.offset();
    let mut keys = Keys::default();
    let mut level = None;
    let mut holds_back = false;
    let mut destroyed = None;
    cursor.object(|cursor, key| {
        keys.add(cursor, key)?;
        match key {
            "name" => level = Some(Level::new(&cursor.text()?)),
            "hold_back" => holds_back = cursor.boolean()?,
            // A key there means nothing without the name, which may follow.
            "destroyed" => {
                destroyed = Some(*cursor);
                cursor.pass()?;
            }
            _ => {
                return Err(Fault::new(
                    cursor.offset(),
                    "a level has only `name`, `hold_back` and `destroyed`",
                ));
            }
        }
        Ok(())
    })?;
    let level = level.ok_or_else(|| Fault::new(at, "this level has no `name`; add it"))?;
    let placing = world.add_saved_level(level);
    if holds_back {
        world.hold_back_level(level);
    }
    if let Some(mut cursor) = destroyed {
        let read = cursor.list(|cursor, _| {
            world
                .placed_mut()
                .mark_removed(read_destroyed(cursor, header, Some(level))?, Some(placing));
            Ok(())
        });
        read.map_err(|fault| fault.in_field("destroyed"))?;
    }
    Ok(())
}

/// Reads a level actor's id, or its key.
fn read_destroyed(
    cursor: &mut Cursor<'_>,
    header: Header,
    level: Option<Level>,
) -> Parsed<ActorId> {
    let start = *cursor;
    let id = match cursor.peek() {
        b'"' => {
            let text = cursor.string()?;
            match text.parse().map(ActorId) {
                Ok(id) if id.is_level() && header.format > 1 => id,
                _ => ActorId::of_key_in(level, &text),
            }
        }
        // A key that would pass for an id.
        b'{' => ActorId::of_key_in(level, &cursor.text()?),
        _ => ActorId(cursor.unsigned(u64::MAX)?),
    };
    if id.is_level() { Ok(id) } else { Err(start.expected("a level actor's id or key")) }
}
