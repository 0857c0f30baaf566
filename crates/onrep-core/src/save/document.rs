//! The text of a save. Equal worlds give equal text, with one actor a line in the order of ids.

use std::io::Write;

use super::members::{write_id, write_ids, write_unknown};
use super::packing::{scratch_rows, unpack};
use super::snapshot::{PackedActor, SavedLevel};
use super::{END, FORMAT, PROGRESS_STEP, QUOTING, SaveError, Snapshot, moves, time};
use crate::ids::Ref;
use crate::json::{Writer, write_key, write_plain};
use crate::row::{Mode, Rows};
use crate::world::{Owner, UnknownParts};

/// Text is handed on in pieces of about this size.
const PIECE: usize = 256 << 10;

pub(super) fn write(mut snapshot: Snapshot, sink: &mut dyn Write) -> Result<(), SaveError> {
    snapshot.actors.sort_unstable_by_key(|actor| actor.id);
    snapshot.memberships.sort_unstable();
    let mut progress = snapshot.progress.take().unwrap_or_else(|| Box::new(drop));
    let mut rows = scratch_rows(&snapshot.protocol);
    let mut out = Vec::new();
    write_head(&snapshot, &mut out);

    // Actors of unknown types go among the others, by id.
    let mut unknown_actors = snapshot.unknown.actors.iter().peekable();
    let mut list = List::open(&mut out, "actors");
    for (done, actor) in snapshot.actors.iter().enumerate() {
        while let Some((_, line)) = unknown_actors.next_if(|(id, _)| **id < actor.id) {
            list.start_item(&mut out);
            out.extend_from_slice(line.as_bytes());
        }
        list.start_item(&mut out);
        write_actor(&snapshot, actor, &mut rows[actor.type_index], &mut out)?;
        if out.len() >= PIECE {
            sink.write_all(&out).map_err(SaveError::io)?;
            out.clear();
        }
        if done % PROGRESS_STEP == 0 {
            progress(done as f32 / snapshot.actors.len() as f32);
        }
    }
    for (_, line) in unknown_actors {
        list.start_item(&mut out);
        out.extend_from_slice(line.as_bytes());
    }
    list.close(&mut out);
    out.extend_from_slice(END);
    sink.write_all(&out).map_err(SaveError::io)?;
    sink.flush().map_err(SaveError::io)?;
    progress(1.0);
    Ok(())
}

/// The text of a parcel: a save with only its versions, its groups and its actors.
pub(super) fn write_parcel(mut snapshot: Snapshot) -> Result<Vec<u8>, SaveError> {
    snapshot.actors.sort_unstable_by_key(|actor| actor.id);
    snapshot.memberships.sort_unstable();
    let mut rows = scratch_rows(&snapshot.protocol);
    let mut out = Vec::new();
    write_versions(&snapshot, &mut out);
    write_clients(&snapshot, &mut out);
    let mut list = List::open(&mut out, "actors");
    for actor in &snapshot.actors {
        list.start_item(&mut out);
        write_actor(&snapshot, actor, &mut rows[actor.type_index], &mut out)?;
    }
    list.close(&mut out);
    out.extend_from_slice(END);
    Ok(out)
}

/// Starts the line of one of the document's own keys.
pub(super) fn write_document_key(out: &mut Vec<u8>, key: &str) {
    out.extend_from_slice(b",\n  ");
    write_plain(out, key);
    out.extend_from_slice(b": ");
}

/// One of the document's own lists, which has an item on each line.
pub(super) struct List {
    is_empty: bool,
}

impl List {
    pub(super) fn open(out: &mut Vec<u8>, key: &str) -> Self {
        write_document_key(out, key);
        out.push(b'[');
        Self { is_empty: true }
    }

    pub(super) fn start_item(&mut self, out: &mut Vec<u8>) {
        if !self.is_empty {
            out.push(b',');
        }
        out.extend_from_slice(b"\n    ");
        self.is_empty = false;
    }

    pub(super) fn close(self, out: &mut Vec<u8>) {
        out.extend_from_slice(if self.is_empty { b"]" } else { b"\n  ]" });
    }
}

fn write_versions(snapshot: &Snapshot, out: &mut Vec<u8>) {
    out.extend_from_slice(b"{\n  \"format\": ");
    write_plain(out, &FORMAT);
    write_document_key(out, "version");
    write_plain(out, &snapshot.protocol.save_version());
}

fn write_clients(snapshot: &Snapshot, out: &mut Vec<u8>) {
    let mut list = List::open(out, "clients");
    for of_one_client in snapshot.memberships.chunk_by(|(a, _), (b, _)| a == b) {
        let (client, _) = of_one_client[0];
        list.start_item(out);
        out.extend_from_slice(br#"{"id": "#);
        write_id(out, client.get());
        write_key(out, "groups");
        write_ids(out, of_one_client.iter().map(|(_, group)| group.get()));
        out.push(b'}');
    }
    list.close(out);
}

/// Writes all that comes before the actors.
fn write_head(snapshot: &Snapshot, out: &mut Vec<u8>) {
    write_versions(snapshot, out);
    write_document_key(out, "time");
    out.extend_from_slice(time::to_json(snapshot.time).as_bytes());
    if snapshot.time_scale != 1.0 {
        write_document_key(out, "time_scale");
        write_plain(out, &snapshot.time_scale);
    }
    write_document_key(out, "next_id");
    write_id(out, snapshot.next_id);
    for (key, value) in &snapshot.unknown.members {
        write_document_key(out, key);
        out.extend_from_slice(value.as_bytes());
    }

    write_clients(snapshot, out);

    let mut list = List::open(out, "destroyed");
    for id in &snapshot.destroyed {
        list.start_item(out);
        write_id(out, id.0);
    }
    list.close(out);

    if !snapshot.levels.is_empty() {
        let mut list = List::open(out, "levels");
        for SavedLevel { level, holds_back, destroyed } in &snapshot.levels {
            list.start_item(out);
            out.extend_from_slice(br#"{"name": "#);
            write_plain(out, level.name());
            if *holds_back {
                write_key(out, "hold_back");
                write_plain(out, &true);
            }
            write_key(out, "destroyed");
            write_ids(out, destroyed.iter().map(|id| id.0));
            out.push(b'}');
        }
        list.close(out);
    }
    moves::write(&snapshot.moves, out);
}

fn write_actor(
    snapshot: &Snapshot,
    actor: &PackedActor,
    row: &mut Rows,
    out: &mut Vec<u8>,
) -> Result<(), SaveError> {
    let schema = snapshot.protocol.actor(actor.type_index);
    let unknown = snapshot.unknown.parts.get(&actor.id);
    out.extend_from_slice(br#"{"id": "#);
    write_id(out, actor.id.0);
    write_key(out, "type");
    write_plain(out, &schema.name);
    if let Some(owner) = actor.owner.or_else(|| owner_of_unknown_type(unknown)) {
        write_key(out, "owner");
        write_owner(out, owner);
    }
    if let Some(group) = actor.group {
        write_key(out, "group");
        write_id(out, group.get());
    }
    out.extend_from_slice(&snapshot.bytes[actor.rare_members.clone()]);
    if let Some(unknown) = unknown {
        write_unknown(out, &unknown.members);
    }

    write_key(out, "fields");
    unpack(&mut &snapshot.bytes[actor.rare_members.end..], row);
    let unknown_fields = unknown.and_then(|unknown| unknown.fields.as_deref());
    let writer = Writer::new(snapshot.protocol.schema(), Mode::SAVE, QUOTING, out);
    if let Err(reason) = writer.write(&schema.layout.root, row.all(), unknown_fields) {
        let name = snapshot.protocol.spec(actor.type_index).name;
        return Err(SaveError::Unsavable { actor: Ref::new(actor.id), name, reason });
    }
    out.push(b'}');
    Ok(())
}

fn owner_of_unknown_type(unknown: Option<&UnknownParts>) -> Option<Owner> {
    Some(Owner::Actor(Ref::new(unknown?.owner?)))
}

fn write_owner(out: &mut Vec<u8>, owner: Owner) {
    match owner {
        Owner::Client(client) => {
            out.extend_from_slice(br#"{"client": "#);
            write_id(out, client.get());
        }
        Owner::Actor(actor) => {
            out.extend_from_slice(br#"{"actor": "#);
            write_id(out, actor.id());
        }
    }
    out.push(b'}');
}
