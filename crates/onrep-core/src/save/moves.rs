//! The keys that a server of a cluster adds to its save. Any other server's save has none of them.

use super::QUOTING;
use super::document::{List, write_document_key};
use super::members::write_id;
use crate::ids::{ClientId, ServerId};
use crate::json::{Cursor, Fault, Parsed, write_key, write_plain};
use crate::world::{Fate, Home, Moves, Parcel, ParcelId, Run, SavedMoves};

pub(super) const KEYS: [&str; 4] = ["cluster", "parcels", "received", "moved"];

/// Starts an object with these numbers.
fn begin_object<const N: usize>(out: &mut Vec<u8>, members: [(&'static str, u64); N]) {
    for (position, (key, value)) in members.into_iter().enumerate() {
        out.extend_from_slice(if position == 0 { b"{" } else { b", " });
        write_plain(out, key);
        out.extend_from_slice(b": ");
        write_id(out, value);
    }
}

pub(super) fn write(moves: &SavedMoves, out: &mut Vec<u8>) {
    let Some(home) = moves.home else { return };
    write_document_key(out, "cluster");
    begin_object(out, [("server", home.server.get()), ("id_bits", home.id_bits.into())]);
    out.push(b'}');

    let mut list = List::open(out, "parcels");
    for (to, parcels) in &moves.parcels {
        for Parcel { id, player, contents, .. } in parcels {
            list.start_item(out);
            begin_object(out, [("to", to.get()), ("series", id.series), ("number", id.number)]);
            if let Some(player) = player {
                write_key(out, "player");
                write_id(out, player.get());
            }
            write_key(out, "contents");
            out.extend_from_slice(contents.as_bytes());
            out.push(b'}');
        }
    }
    list.close(out);

    let mut list = List::open(out, "received");
    for &Run { from, first, last, fate } in moves.received.runs() {
        list.start_item(out);
        let ParcelId { series, number } = first;
        begin_object(
            out,
            [("from", from.get()), ("series", series), ("first", number), ("last", last)],
        );
        if fate == Fate::Refused {
            write_key(out, "refused");
            write_plain(out, &true);
        }
        out.push(b'}');
    }
    list.close(out);

    let mut list = List::open(out, "moved");
    for (player, to) in &moves.moved {
        list.start_item(out);
        begin_object(out, [("player", player.get()), ("to", to.get())]);
        out.push(b'}');
    }
    list.close(out);
}

/// The members of one object, each with a cursor at its value.
struct Members<'t> {
    start: usize,
    values: Vec<(&'static str, Cursor<'t>)>,
}

impl<'t> Members<'t> {
    fn read(cursor: &mut Cursor<'t>, known: &[&'static str]) -> Parsed<Self> {
        let mut members = Self { start: cursor.offset(), values: Vec::new() };
        cursor.object(|cursor, key| {
            let Some(key) = known.iter().find(|known| **known == key) else {
                return Err(Fault::new(
                    cursor.offset(),
                    format!("expected one of {}", known.join(", ")),
                ));
            };
            if members.values.iter().any(|(earlier, _)| earlier == key) {
                return Err(Fault::new(cursor.offset(), "this key is given twice; remove one"));
            }
            members.values.push((key, *cursor));
            cursor.pass()
        })?;
        Ok(members)
    }

    fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&mut Cursor<'t>) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        let Some(&(_, mut cursor)) = self.values.iter().find(|(name, _)| *name == key) else {
            return Ok(None);
        };
        read(&mut cursor).map(Some).map_err(|fault| fault.in_field(key))
    }

    fn required<T>(&self, key: &str, read: impl FnOnce(&mut Cursor<'t>) -> Parsed<T>) -> Parsed<T> {
        self.optional(key, read)?.ok_or_else(|| self.fault(format!("this has no `{key}`; add it")))
    }

    fn number(&self, key: &str) -> Parsed<u64> {
        self.required(key, |cursor| cursor.unsigned(ParcelId::MAX))
    }

    fn server(&self, key: &str) -> Parsed<ServerId> {
        self.number(key).map(ServerId::new)
    }

    fn fault(&self, message: impl Into<String>) -> Box<Fault> {
        Fault::new(self.start, message.into())
    }
}

fn read_client(cursor: &mut Cursor<'_>) -> Parsed<ClientId> {
    cursor.unsigned(u64::MAX).map(ClientId::new)
}

/// Reads the value of one of [`KEYS`]. `ours` is the place of the server that is loading, if it is in a cluster.
pub(super) fn read(
    cursor: &mut Cursor<'_>,
    key: &str,
    ours: Option<Home>,
    moves: &mut Moves,
) -> Parsed<()> {
    match key {
        "cluster" => moves.saved.home = Some(read_home(cursor, ours)?),
        "parcels" => _ = cursor.list(|cursor, _| read_parcel(cursor, moves))?,
        "received" => _ = cursor.list(|cursor, _| read_run(cursor, moves))?,
        _ => _ = cursor.list(|cursor, _| read_moved(cursor, moves))?,
    }
    Ok(())
}

fn read_home(cursor: &mut Cursor<'_>, ours: Option<Home>) -> Parsed<Home> {
    let members = Members::read(cursor, &["server", "id_bits"])?;
    let id_bits = members.required("id_bits", |cursor| cursor.unsigned(u32::MAX.into()))? as u32;
    let home = Home::new(members.server("server")?, id_bits).map_err(|text| members.fault(text))?;
    match ours {
        Some(ours) if ours != home => Err(members.fault(format!(
            "this is the save of {} with {id_bits} `id_bits`, and this is {} with {}; load each server's own save",
            home.server, ours.server, ours.id_bits,
        ))),
        _ => Ok(home),
    }
}

fn read_parcel(cursor: &mut Cursor<'_>, moves: &mut Moves) -> Parsed<()> {
    let members = Members::read(cursor, &["to", "series", "number", "player", "contents"])?;
    let parcel = Parcel {
        id: ParcelId { series: members.number("series")?, number: members.number("number")? },
        player: members.optional("player", read_client)?,
        contents: members.required("contents", |cursor| cursor.canonical(QUOTING, QUOTING))?.into(),
        revision: 0,
        sent_on: 0,
    };
    moves.add(members.server("to")?, parcel);
    Ok(())
}

fn read_run(cursor: &mut Cursor<'_>, moves: &mut Moves) -> Parsed<()> {
    let members = Members::read(cursor, &["from", "series", "first", "last", "refused"])?;
    let is_refused = members.optional("refused", Cursor::boolean)?.unwrap_or(false);
    let run = Run {
        from: members.server("from")?,
        first: ParcelId { series: members.number("series")?, number: members.number("first")? },
        last: members.number("last")?,
        fate: if is_refused { Fate::Refused } else { Fate::Imported },
    };
    if run.last < run.first.number {
        return Err(members.fault("`last` is before `first`; restore this line"));
    }
    if !moves.saved.received.add(run) {
        return Err(
            members.fault("an earlier line has some of these parcels; remove one of the two")
        );
    }
    Ok(())
}

fn read_moved(cursor: &mut Cursor<'_>, moves: &mut Moves) -> Parsed<()> {
    let members = Members::read(cursor, &["player", "to"])?;
    match moves.saved.moved.insert(members.required("player", read_client)?, members.server("to")?)
    {
        Some(_) => Err(members.fault("this player is listed twice; remove one line")),
        None => Ok(()),
    }
}
