//! An actor's rules as text. Only those that differ from its type's are written, so that a change
//! to the type reaches saved actors.

use crate::ids::ActorId;
use crate::json::{Cursor, Parsed, write_plain};
use crate::world::{ActorSpec, OnLeave, Relevancy, Rules, Spawn};

const RELEVANCIES: [(Relevancy, &str); 4] = [
    (Relevancy::Distance, "distance"),
    (Relevancy::Always, "always"),
    (Relevancy::OwnerOnly, "owner_only"),
    (Relevancy::WithOwner, "with_owner"),
];
const ON_LEAVES: [(OnLeave, &str); 3] =
    [(OnLeave::Despawn, "despawn"), (OnLeave::Release, "release"), (OnLeave::Keep, "keep")];

pub(super) fn write_key(out: &mut Vec<u8>, key: &str) {
    out.extend_from_slice(b", ");
    write_plain(out, key);
    out.extend_from_slice(b": ");
}

fn write_choice<T: PartialEq>(out: &mut Vec<u8>, key: &str, names: &[(T, &str)], value: T) {
    write_key(out, key);
    write_plain(out, &names.iter().find(|name| name.0 == value).map(|name| name.1));
}

/// Appends `, "key": value` for each rule that differs, but for the owner and the group.
#[inline]
pub(super) fn write(out: &mut Vec<u8>, id: ActorId, spec: &ActorSpec, rules: &Rules) {
    if rules.relevancy != spec.relevancy {
        write_choice(out, "relevancy", &RELEVANCIES, rules.relevancy);
    }
    for (key, value, usual) in [
        ("cull_distance", rules.cull_distance, spec.cull_distance),
        ("priority", Some(rules.priority), Some(spec.priority)),
        ("frequency", rules.frequency, spec.frequency),
    ] {
        if value != usual {
            write_key(out, key);
            match value {
                Some(value) => write_plain(out, &value),
                None => write_plain(out, "Infinity"),
            }
        }
    }
    if rules.stays_relevant != (spec.stays_relevant || id.is_level()) {
        write_key(out, "stays_relevant");
        write_plain(out, &rules.stays_relevant);
    }
    if rules.on_leave != spec.on_leave {
        write_choice(out, "on_leave", &ON_LEAVES, rules.on_leave);
    }
}

fn read_choice<T: Copy>(cursor: &mut Cursor<'_>, names: &[(T, &str)]) -> Parsed<T> {
    let (start, text) = (*cursor, cursor.string()?);
    names.iter().find(|name| name.1 == text).map(|name| name.0).ok_or_else(|| {
        let names: Vec<_> = names.iter().map(|name| name.1).collect();
        start.expected(&format!("one of {}", names.join(", ")))
    })
}

fn read_amount(cursor: &mut Cursor<'_>) -> Parsed<f32> {
    let (start, amount) = (*cursor, cursor.f32()?);
    if amount >= 0.0 { Ok(amount) } else { Err(start.expected("a number of at least 0")) }
}

/// Reads the rule named `key`. False if there is no such rule.
pub(super) fn read(cursor: &mut Cursor<'_>, key: &str, options: &mut Spawn) -> Parsed<bool> {
    let so_far = options.clone();
    *options = match key {
        "relevancy" => so_far.relevancy(read_choice(cursor, &RELEVANCIES)?),
        "cull_distance" => so_far.cull_distance(read_amount(cursor)?),
        "priority" => so_far.priority(read_amount(cursor)?),
        "frequency" => so_far.frequency(read_amount(cursor)?),
        "stays_relevant" => so_far.stays_relevant(cursor.boolean()?),
        "on_leave" => so_far.on_leave(read_choice(cursor, &ON_LEAVES)?),
        _ => return Ok(false),
    };
    Ok(true)
}
