//! Reading pages. `server/feed/page.rs` writes them.
//!
//! A page is read to its end before any of it is applied, and its rows are paid for from a budget.
//! Keys may come in any order, and those of a later version are passed over.

use std::time::Duration;

use crate::feed::{FORMAT, MAX_LIMIT, PageError, REASONS};
use crate::ids::{ActorId, ClientId};
use crate::json::{Cursor, Fault, Parsed, Reader};
use crate::row::{Mode, Rows};
use crate::schema::View;
use crate::wire::messages::DespawnReason;
use crate::wire::record::FullHeader;
use crate::world::Protocol;

/// A cursor goes back to the server in a URL.
const MAX_CURSOR: usize = 256;
/// Game times are kept below this many seconds, so that adding to one cannot overflow.
const MAX_TIME: f64 = 1e12;

#[derive(Debug)]
pub(super) enum Change {
    Whole(FullHeader, Rows),
    Removed(ActorId, DespawnReason),
}

pub(super) struct Page<'t> {
    pub(super) epoch: u64,
    pub(super) client: Option<ClientId>,
    pub(super) time: Duration,
    pub(super) after: Option<String>,
    pub(super) reset: bool,
    pub(super) cursor: String,
    pub(super) more: bool,
    text: &'t str,
    changes: Cursor<'t>,
}

/// Where the values of some keys of an object start.
struct Members<'t, const N: usize> {
    at: usize,
    names: [&'static str; N],
    values: [Option<Cursor<'t>>; N],
}

impl<'t, const N: usize> Members<'t, N> {
    fn find(cursor: &mut Cursor<'t>, names: [&'static str; N]) -> Parsed<Self> {
        let mut members = Self { at: cursor.offset(), names, values: [None; N] };
        cursor.object(|cursor, name| {
            if let Some(at) = names.iter().position(|known| *known == name)
                && members.values[at].replace(*cursor).is_some()
            {
                return Err(Fault::new(cursor.offset(), "this key is given twice"));
            }
            cursor.skip().map(drop)
        })?;
        Ok(members)
    }

    /// `None` if the key is missing, or its value is `null` and `read` has no use for that.
    fn optional<T>(
        &self,
        name: &str,
        read: impl FnOnce(&mut Cursor<'t>) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        let at = self.names.iter().position(|known| *known == name);
        let Some(mut cursor) = at.and_then(|at| self.values[at]) else { return Ok(None) };
        let is_null = cursor.peek() == b'n';
        match read(&mut cursor) {
            Err(_) if is_null => Ok(None),
            result => result.map(Some).map_err(|fault| fault.in_field(name)),
        }
    }

    fn required<T>(
        &self,
        name: &str,
        read: impl FnOnce(&mut Cursor<'t>) -> Parsed<T>,
    ) -> Parsed<T> {
        self.optional(name, read)?
            .ok_or_else(|| Fault::new(self.at, format!("`{name}` is missing")))
    }
}

/// Reads text, which `parse` has to make sense of.
fn word<'t, T>(
    wanted: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> impl FnOnce(&mut Cursor<'t>) -> Parsed<T> {
    move |cursor| {
        let start = *cursor;
        parse(&cursor.string()?).ok_or_else(|| start.expected(wanted))
    }
}

fn hex(cursor: &mut Cursor<'_>) -> Parsed<u64> {
    word("16 hexadecimal digits", |text| u64::from_str_radix(text, 16).ok())(cursor)
}

fn cursor_text(cursor: &mut Cursor<'_>) -> Parsed<String> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let fits = |text: &str| (1..=MAX_CURSOR).contains(&text.len()) && text.bytes().all(is_plain);
    word("a cursor", |text| fits(text).then(|| text.to_owned()))(cursor)
}

fn time(cursor: &mut Cursor<'_>) -> Parsed<Duration> {
    let (start, seconds) = (*cursor, cursor.f64()?);
    let time = Duration::try_from_secs_f64(seconds).ok().filter(|_| seconds < MAX_TIME);
    time.ok_or_else(|| start.expected("a game time in seconds"))
}

fn malformed(text: &str, fault: &Fault) -> PageError {
    let (line, column) = fault.place(text);
    let path = if fault.path.is_empty() { "" } else { &format!(", at {}", fault.path) };
    let what = format!("line {line}, column {column}{path}: {}", fault.message);
    // The server chose parts of this, and it may reach a terminal.
    PageError::Malformed(crate::text::Escaped::truncated(&what, 500).to_string())
}

impl<'t> Page<'t> {
    /// Reads all but the changes.
    pub(super) fn open(bytes: &'t [u8], fingerprint: u64) -> Result<Self, PageError> {
        let text = str::from_utf8(bytes)
            .map_err(|error| PageError::Malformed(format!("it is not UTF-8 ({error})")))?;
        let bad = |fault: Box<Fault>| malformed(text, &fault);
        let mut cursor = Cursor::new(text);
        let names = [
            "format", "protocol", "epoch", "client", "time", "after", "reset", "changes", "cursor",
            "more",
        ];
        let members = Members::find(&mut cursor, names).map_err(bad)?;
        cursor.finish().map_err(bad)?;
        if members.required("format", |cursor| cursor.unsigned(u64::MAX)).map_err(bad)? != FORMAT {
            return Err(PageError::Mismatch("page format"));
        } else if members.required("protocol", hex).map_err(bad)? != fingerprint {
            return Err(PageError::Mismatch("protocol"));
        }
        let read = || {
            Ok(Self {
                epoch: members.required("epoch", hex)?,
                client: members.optional("client", |at| at.unsigned(u64::MAX))?.map(ClientId::new),
                time: members.required("time", time)?,
                after: members.optional("after", cursor_text)?,
                reset: members.required("reset", Cursor::boolean)?,
                cursor: members.required("cursor", cursor_text)?,
                more: members.required("more", Cursor::boolean)?,
                changes: members.required("changes", |cursor| Ok(*cursor))?,
                text,
            })
        };
        read().map_err(bad)
    }

    /// Reads the changes into at most `budget` bytes of rows.
    pub(super) fn changes(
        &self,
        protocol: &Protocol,
        mut budget: usize,
    ) -> Result<Vec<Change>, PageError> {
        let (limits, mut cursor) = (protocol.limits(), self.changes);
        let (mut changes, mut broken) = (Vec::new(), None);
        let read = cursor.list(|cursor, count| {
            if count == MAX_LIMIT {
                return Err(Fault::new(cursor.offset(), "there are too many changes"));
            }
            let change = read_change(protocol, cursor)?;
            if let Change::Whole(_, row) = &change {
                let left = budget.checked_sub(row.weight());
                broken = limits.broken_by(row.lists.iter(), (usize::MAX, ""));
                broken = broken.or(left.is_none().then_some("ClientConfig::max_world_bytes"));
                budget = left.unwrap_or(0);
            }
            changes.push(change);
            broken.map_or(Ok(()), |limit| Err(Fault::new(0, limit)))
        });
        match (read, broken) {
            (_, Some(limit)) => Err(PageError::OverLimit(limit)),
            (Err(fault), None) => Err(malformed(self.text, &fault.in_field("changes"))),
            (Ok(_), None) => Ok(changes),
        }
    }
}

fn read_change(protocol: &Protocol, cursor: &mut Cursor<'_>) -> Parsed<Change> {
    let members =
        Members::find(cursor, ["id", "removed", "type", "owned", "field_groups", "fields"])?;
    let id = ActorId(members.required("id", |at| at.unsigned(ActorId::FIRST_CLIENT_MADE - 1))?);
    if id.0 == 0 {
        return Err(Fault::new(members.at, "no actor has the id 0"));
    }
    let reason = |text: &str| REASONS.iter().find(|known| known.1 == text).map(|known| known.0);
    if let Some(reason) = members.optional("removed", word("a reason for a removal", reason))? {
        return Ok(Change::Removed(id, reason));
    }
    let kind = |name: &str| protocol.types().binary_search_by(|it| it.name.cmp(name)).ok();
    let kind = members.required("type", word("an actor type of this protocol", kind))?;
    let actor = protocol.actor(kind);
    let owned = word(r#""directly" or "indirectly""#, |text| match text {
        "directly" => Some(View::OWNER | View::AUTONOMOUS),
        "indirectly" => Some(View::OWNER),
        _ => None,
    });
    let groups = |at: &mut Cursor<'_>| at.unsigned((1 << actor.layout.groups.len()) - 1);
    let groups = members.optional("field_groups", groups)?.unwrap_or(0) as u8;
    let view = members.optional("owned", owned)?.unwrap_or_default()
        | View::from_bits_retain(groups * View::group(0).bits());
    let mut row = actor.default.clone();
    let mut reader =
        Reader::new(protocol.schema(), Mode::WIRE).strict(protocol.limits().actor_bytes);
    members.required("fields", |at| reader.read(at, &actor.layout.root, row.all_mut()))?;
    Ok(Change::Whole(FullHeader { type_index: kind, view, id }, row))
}
