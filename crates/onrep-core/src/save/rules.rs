//! An actor's rules as text. Only those that differ from its type's are written, so that a change
//! to the type reaches saved actors.

use crate::ids::ActorId;
use crate::json::{Cursor, Parsed, write_key, write_plain};
use crate::world::{ActorSpec, OnLeave, Relevancy, Rules, Spawn};

const RELEVANCIES: [(Relevancy, &str); 4] = [
    (Relevancy::Distance, "distance"),
    (Relevancy::Always, "always"),
    (Relevancy::OwnerOnly, "owner_only"),
    (Relevancy::WithOwner, "with_owner"),
];
const ON_LEAVES: [(OnLeave, &str); 3] =
    [(OnLeave::Despawn, "despawn"), (OnLeave::Release, "release"), (OnLeave::Keep, "keep")];

/// Appends `, "key": value` for each rule that differs, but for the owner and the group.
#[inline]
pub(super) fn write(out: &mut Vec<u8>, id: ActorId, spec: &ActorSpec, rules: &Rules) {
    if rules.relevancy != spec.relevancy {
        write_key(out, "relevancy");
        write_choice(out, &RELEVANCIES, rules.relevancy);
    }
    if rules.cull_distance != spec.cull_distance {
        write_key(out, "cull_distance");
        write_limit(out, rules.cull_distance);
    }
    if rules.priority != spec.priority {
        write_key(out, "priority");
        write_plain(out, &rules.priority);
    }
    if rules.frequency != spec.frequency {
        write_key(out, "frequency");
        write_limit(out, rules.frequency);
    }
    // A level actor stays relevant unless it is told otherwise.
    if rules.stays_relevant != (spec.stays_relevant || id.is_level()) {
        write_key(out, "stays_relevant");
        write_plain(out, &rules.stays_relevant);
    }
    if rules.declines_viewer {
        write_key(out, "viewer");
        write_plain(out, &false);
    }
    if rules.on_leave != spec.on_leave {
        write_key(out, "on_leave");
        write_choice(out, &ON_LEAVES, rules.on_leave);
    }
}

fn write_choice<T: PartialEq>(out: &mut Vec<u8>, names: &[(T, &str)], value: T) {
    let name = names.iter().find(|(choice, _)| *choice == value).map(|(_, name)| name);
    write_plain(out, &name);
}

fn write_limit(out: &mut Vec<u8>, limit: Option<f32>) {
    match limit {
        Some(limit) => write_plain(out, &limit),
        None => write_plain(out, "Infinity"),
    }
}

/// Reads the rule named `key` into `options`. Gives `None`, and reads nothing, if there is no such
/// rule.
pub(super) fn read(cursor: &mut Cursor<'_>, key: &str, options: Spawn) -> Parsed<Option<Spawn>> {
    Ok(Some(match key {
        "relevancy" => options.relevancy(read_choice(cursor, &RELEVANCIES)?),
        "cull_distance" => options.cull_distance(read_amount(cursor)?),
        "priority" => options.priority(read_amount(cursor)?),
        "frequency" => options.frequency(read_amount(cursor)?),
        "stays_relevant" => options.stays_relevant(cursor.boolean()?),
        "viewer" => options.viewer(cursor.boolean()?),
        "on_leave" => options.on_leave(read_choice(cursor, &ON_LEAVES)?),
        _ => return Ok(None),
    }))
}

fn read_choice<T: Copy>(cursor: &mut Cursor<'_>, names: &[(T, &str)]) -> Parsed<T> {
    let start = *cursor;
    let text = cursor.string()?;
    if let Some((choice, _)) = names.iter().find(|(_, name)| *name == text) {
        return Ok(*choice);
    }
    let names: Vec<_> = names.iter().map(|(_, name)| *name).collect();
    Err(start.expected(&format!("one of {}", names.join(", "))))
}

fn read_amount(cursor: &mut Cursor<'_>) -> Parsed<f32> {
    let start = *cursor;
    let amount = cursor.f32()?;
    if amount >= 0.0 { Ok(amount) } else { Err(start.expected("a number of at least 0")) }
}
