//! Reading pages. `source/` writes them.
//!
//! A page is read to its end before any of it is applied, and its rows are paid for from a budget.
//! Keys may come in any order, and those of a later version are passed over.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::members::Members;
use crate::feed::{FORMAT, MAX_LIMIT, PageError, REASONS, STRINGS};
use crate::ids::{ActorId, ClientId, Level, Placing, TypeIndex};
use crate::json::{Cursor, Fault, Parsed, Quoting, Reader};
use crate::row::{Mode, Rows};
use crate::save::time::read_scale;
use crate::schema::{ActorLayout, View};
use crate::text::Escaped;
use crate::wire::messages::DespawnReason;
use crate::wire::record::FullHeader;
use crate::world::Protocol;

/// A cursor goes back to the server in a URL.
const MAX_CURSOR: usize = 256;
/// Game times are kept below this many seconds, so that adding to one cannot overflow.
const MAX_TIME: f64 = 1e12;
/// The most of a fault's text that goes into an error.
const MAX_FAULT_CHARS: usize = 500;

const PAGE_KEYS: [&str; 14] = [
    "format",
    "integers",
    "protocol",
    "accepts",
    "epoch",
    "client",
    "time",
    "time_scale",
    "after",
    "reset",
    "levels",
    "changes",
    "cursor",
    "more",
];
const CHANGE_KEYS: [&str; 7] =
    ["id", "level", "removed", "type", "owned", "field_groups", "fields"];

#[derive(Debug)]
pub(super) enum Change {
    Whole(FullHeader, Rows, Option<Level>),
    Removed(ActorId, DespawnReason, Option<Level>),
    /// These two follow from a page's list of levels.
    Loaded(Level, Placing),
    Unloaded(Placing),
}

pub(super) struct Page<'t> {
    /// It is in a newer schema, and the server would give the reader's own if asked.
    pub(super) is_newer: bool,
    pub(super) epoch: u64,
    pub(super) client: Option<ClientId>,
    pub(super) time: Duration,
    pub(super) time_scale: f32,
    pub(super) after: Option<String>,
    pub(super) reset: bool,
    /// All that are loaded, if they may have changed.
    pub(super) levels: Option<BTreeMap<Level, Placing>>,
    pub(super) cursor: String,
    pub(super) more: bool,
    quoting: Quoting,
    text: &'t str,
    changes: Cursor<'t>,
}

impl<'t> Page<'t> {
    /// Reads all but the changes.
    pub(super) fn open(bytes: &'t [u8], fingerprint: u64) -> Result<Self, PageError> {
        let text = str::from_utf8(bytes)
            .map_err(|error| PageError::Malformed(format!("it is not UTF-8 ({error})")))?;
        let bad = |fault: Box<Fault>| malformed(text, &fault);
        let mut cursor = Cursor::new(text);
        let members = Members::find(&mut cursor, PAGE_KEYS).map_err(bad)?;
        cursor.finish().map_err(bad)?;
        // These come first, since another build may write what this one would call a mistake.
        if members.required("format", read_number).map_err(bad)? != FORMAT {
            return Err(PageError::Mismatch("page format"));
        }
        let is_newer = members.required("protocol", read_hex).map_err(bad)? != fingerprint;
        let is_accepted = |cursor: &mut Cursor<'_>| {
            let mut is_listed = false;
            cursor.list(|cursor, _| {
                read_hex(cursor).map(|listed| is_listed |= listed == fingerprint)
            })?;
            Ok(is_listed)
        };
        if is_newer && members.optional("accepts", is_accepted).map_err(bad)? != Some(true) {
            return Err(PageError::Mismatch("protocol"));
        }
        Self::read(text, &members, is_newer).map_err(bad)
    }

    fn read(
        text: &'t str,
        members: &Members<'t, { PAGE_KEYS.len() }>,
        is_newer: bool,
    ) -> Parsed<Self> {
        Ok(Self {
            is_newer,
            quoting: members.optional("integers", read_quoting)?.unwrap_or(Quoting::None),
            epoch: members.required("epoch", read_hex)?,
            client: members.optional("client", read_number)?.map(ClientId::new),
            time: members.required("time", read_time)?,
            time_scale: members.optional("time_scale", read_scale)?.unwrap_or(1.0),
            after: members.optional("after", read_cursor)?,
            reset: members.required("reset", Cursor::boolean)?,
            levels: members.optional("levels", read_levels)?,
            cursor: members.required("cursor", read_cursor)?,
            more: members.required("more", Cursor::boolean)?,
            changes: members.required("changes", |cursor| Ok(*cursor))?,
            text,
        })
    }

    /// Reads the changes into at most `budget` bytes of rows.
    pub(super) fn changes(
        &self,
        protocol: &Protocol,
        mut budget: usize,
    ) -> Result<Vec<Change>, PageError> {
        let mut cursor = self.changes;
        let mut changes = Vec::new();
        let mut broken_limit = None;
        let read = cursor.list(|cursor, count| {
            if count == MAX_LIMIT {
                return Err(Fault::new(cursor.offset(), "there are too many changes"));
            }
            let change = read_change(protocol, self.quoting, cursor)?;
            if let Change::Whole(_, row, _) = &change
                && let Err(limit) = pay_for(row, protocol, &mut budget)
            {
                // Only a fault stops the list. It is not the one that is reported.
                broken_limit = Some(limit);
                return Err(Fault::new(0, limit));
            }
            changes.push(change);
            Ok(())
        });
        if let Some(limit) = broken_limit {
            return Err(PageError::OverLimit(limit));
        }
        read.map_err(|fault| malformed(self.text, &fault.in_field("changes")))?;
        Ok(changes)
    }
}

/// An error names the limit that the row breaks.
fn pay_for(row: &Rows, protocol: &Protocol, budget: &mut usize) -> Result<(), &'static str> {
    // The reader has already held the row to `actor_bytes`.
    if let Some(limit) = protocol.limits().broken_by(row.lists.iter(), (usize::MAX, "")) {
        return Err(limit);
    }
    *budget = budget.checked_sub(row.weight()).ok_or("ClientConfig::max_world_bytes")?;
    Ok(())
}

fn read_change(protocol: &Protocol, quoting: Quoting, cursor: &mut Cursor<'_>) -> Parsed<Change> {
    let members = Members::find(cursor, CHANGE_KEYS)?;
    let id = members.required("id", |cursor| cursor.unsigned(ActorId::FIRST_CLIENT_MADE - 1))?;
    if id == 0 {
        return Err(Fault::new(members.offset, "no actor has the id 0"));
    }
    let id = ActorId(id);
    let level = members.optional("level", read_level)?;
    if let Some(reason) = members.optional("removed", read_reason)? {
        return Ok(Change::Removed(id, reason, level));
    }
    let type_index = members.required("type", |cursor| read_type(cursor, protocol))?;
    let actor = protocol.actor(type_index);
    let groups = members.optional("field_groups", |cursor| read_groups(cursor, &actor.layout))?;
    let ownership = members.optional("owned", read_ownership)?;
    let view = groups.unwrap_or_default() | ownership.unwrap_or_default();

    let mut row = actor.default.clone();
    let mut reader =
        Reader::new(protocol.schema(), Mode::WIRE, quoting).strict(protocol.limits().actor_bytes);
    members.required("fields", |cursor| reader.read(cursor, &actor.layout.root, row.all_mut()))?;
    Ok(Change::Whole(FullHeader { type_index, view, id }, row, level))
}

/// Reads text, which `parse` has to make sense of.
fn read_word<T>(
    cursor: &mut Cursor<'_>,
    wanted: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Parsed<T> {
    let start = *cursor;
    parse(&cursor.string()?).ok_or_else(|| start.expected(wanted))
}

fn read_level(cursor: &mut Cursor<'_>) -> Parsed<Level> {
    Ok(Level::new(&cursor.string()?))
}

fn read_levels(cursor: &mut Cursor<'_>) -> Parsed<BTreeMap<Level, Placing>> {
    let mut levels = BTreeMap::new();
    let mut placings = BTreeSet::new();
    cursor.list(|cursor, _| {
        let members = Members::find(cursor, ["name", "placing"])?;
        let level = members.required("name", read_level)?;
        let placing = Placing(members.required("placing", read_number)?);
        if levels.insert(level, placing).is_some() || !placings.insert(placing) {
            return Err(Fault::new(members.offset, "this name or placing is listed twice"));
        }
        Ok(())
    })?;
    Ok(levels)
}

fn read_number(cursor: &mut Cursor<'_>) -> Parsed<u64> {
    cursor.unsigned(u64::MAX)
}

fn read_quoting(cursor: &mut Cursor<'_>) -> Parsed<Quoting> {
    read_word(cursor, r#""strings""#, |text| (text == STRINGS).then_some(Quoting::Integers))
}

fn read_hex(cursor: &mut Cursor<'_>) -> Parsed<u64> {
    read_word(cursor, "16 hexadecimal digits", |text| u64::from_str_radix(text, 16).ok())
}

fn read_cursor(cursor: &mut Cursor<'_>) -> Parsed<String> {
    read_word(cursor, "a cursor", |text| {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        let fits = (1..=MAX_CURSOR).contains(&text.len()) && text.bytes().all(is_plain);
        fits.then(|| text.to_owned())
    })
}

fn read_time(cursor: &mut Cursor<'_>) -> Parsed<Duration> {
    let start = *cursor;
    match cursor.f64()? {
        seconds @ 0.0..MAX_TIME => Ok(Duration::from_secs_f64(seconds)),
        _ => Err(start.expected("a game time in seconds")),
    }
}

fn read_reason(cursor: &mut Cursor<'_>) -> Parsed<DespawnReason> {
    read_word(cursor, "a reason for a removal", |text| {
        REASONS.iter().find(|(_, word)| *word == text).map(|(reason, _)| *reason)
    })
}

fn read_type(cursor: &mut Cursor<'_>, protocol: &Protocol) -> Parsed<TypeIndex> {
    read_word(cursor, "an actor type of this protocol", |name| {
        protocol.schema().shared_actors().binary_search_by(|actor| (*actor.name).cmp(name)).ok()
    })
}

fn read_ownership(cursor: &mut Cursor<'_>) -> Parsed<View> {
    read_word(cursor, r#""directly" or "indirectly""#, |text| match text {
        "directly" => Some(View::OWNER | View::AUTONOMOUS),
        "indirectly" => Some(View::OWNER),
        _ => None,
    })
}

/// Reads a bit for each of a type's field groups, and moves them up to their place in a view.
fn read_groups(cursor: &mut Cursor<'_>, layout: &ActorLayout) -> Parsed<View> {
    let bits = cursor.unsigned((1 << layout.groups.len()) - 1)? as u8;
    Ok(View::from_bits_retain(bits * View::group(0).bits()))
}

fn malformed(text: &str, fault: &Fault) -> PageError {
    let (line, column) = fault.place(text);
    let path = if fault.path.is_empty() { "" } else { &format!(", at {}", fault.path) };
    let what = format!("line {line}, column {column}{path}: {}", fault.message);
    // The server chose parts of this, and it may reach a terminal.
    PageError::Malformed(Escaped::truncated(&what, MAX_FAULT_CHARS).to_string())
}
