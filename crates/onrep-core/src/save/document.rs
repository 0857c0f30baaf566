//! The text of a save. Equal worlds give equal text, with one actor a line in the order of ids.

use std::io::Write;

use super::rules::write_key;
use super::snapshot::{Packed, scratch_rows, unpack, write_numbers};
use super::{FORMAT, PROGRESS_STEP, SaveError, Snapshot};
use crate::ids::Ref;
use crate::json::{Writer, write_plain};
use crate::row::{Mode, Rows};
use crate::world::{Members, Owner};

/// Text is handed on in pieces of about this size.
const PIECE: usize = 256 << 10;

/// A list with one item a line.
struct Lines {
    first: bool,
}

impl Lines {
    fn open(out: &mut Vec<u8>, key: &str) -> Self {
        out.extend(format!(",\n  \"{key}\": [").bytes());
        Self { first: true }
    }

    fn next(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(if std::mem::take(&mut self.first) { b"\n    " } else { b",\n    " });
    }

    fn close(self, out: &mut Vec<u8>) {
        out.extend_from_slice(if self.first { b"]" } else { b"\n  ]" });
    }
}

pub(super) fn write(mut snapshot: Snapshot, sink: &mut dyn Write) -> Result<(), SaveError> {
    snapshot.actors.sort_unstable_by_key(|actor| actor.id);
    snapshot.memberships.sort_unstable();
    snapshot.destroyed.sort_unstable();
    let mut progress = snapshot.progress.take().unwrap_or_else(|| Box::new(drop));
    let (out, mut rows) = (&mut Vec::new(), scratch_rows(&snapshot.protocol));
    write_head(&snapshot, out);

    let mut lines = Lines::open(out, "actors");
    let mut unknown = snapshot.unknown.actors.iter().peekable();
    for (done, actor) in snapshot.actors.iter().map(Some).chain([None]).enumerate() {
        while let Some((_, line)) = unknown.next_if(|(id, _)| actor.is_none_or(|it| **id < it.id)) {
            lines.next(out);
            out.extend_from_slice(line.as_bytes());
        }
        let Some(actor) = actor else { break };
        lines.next(out);
        write_actor(&snapshot, actor, &mut rows[actor.kind], out)?;
        if out.len() >= PIECE {
            sink.write_all(out).map_err(SaveError::io)?;
            out.clear();
        }
        if done % PROGRESS_STEP == 0 {
            progress(done as f32 / snapshot.actors.len() as f32);
        }
    }
    lines.close(out);
    out.extend_from_slice(b"\n}\n");
    sink.write_all(out).and_then(|()| sink.flush()).map_err(SaveError::io)?;
    progress(1.0);
    Ok(())
}

fn write_head(snapshot: &Snapshot, out: &mut Vec<u8>) {
    let Snapshot { time, next_id, .. } = snapshot;
    let (version, nanos) =
        (snapshot.protocol.save_version(), format!("{:09}", time.subsec_nanos()));
    let time = format!("{}.{:0<1}", time.as_secs(), nanos.trim_end_matches('0'));
    out.extend(format!("{{\n  \"format\": {FORMAT},\n  \"version\": {version},\n").bytes());
    out.extend(format!("  \"time\": {time},\n  \"next_id\": {next_id}").bytes());
    for (key, value) in &snapshot.unknown.members {
        out.extend_from_slice(b",\n  ");
        write_plain(out, key);
        out.extend(format!(": {value}").bytes());
    }
    let mut lines = Lines::open(out, "clients");
    for memberships in snapshot.memberships.chunk_by(|a, b| a.0 == b.0) {
        lines.next(out);
        out.extend(format!(r#"{{"id": {}, "groups": "#, memberships[0].0.get()).bytes());
        write_numbers(out, memberships.iter().map(|membership| membership.1.get()));
        out.push(b'}');
    }
    lines.close(out);
    let mut lines = Lines::open(out, "destroyed");
    for id in &snapshot.destroyed {
        lines.next(out);
        write_plain(out, &id.0);
    }
    lines.close(out);
}

pub(super) fn write_members(out: &mut Vec<u8>, members: &Members) {
    for (key, value) in members {
        write_key(out, key);
        out.extend_from_slice(value.as_bytes());
    }
}

fn write_actor(
    snapshot: &Snapshot,
    actor: &Packed,
    row: &mut Rows,
    out: &mut Vec<u8>,
) -> Result<(), SaveError> {
    let (kind, unknown) =
        (snapshot.protocol.actor(actor.kind), snapshot.unknown.parts.get(&actor.id));
    out.extend_from_slice(br#"{"id": "#);
    write_plain(out, &actor.id.0);
    out.extend_from_slice(br#", "type": "#);
    write_plain(out, kind.name);
    if let Some(owner) = actor.owner.or_else(|| Some(Owner::Actor(Ref::new(unknown?.owner?)))) {
        let (start, id) = match owner {
            Owner::Client(client) => (r#", "owner": {"client": "#, client.get()),
            Owner::Actor(actor) => (r#", "owner": {"actor": "#, actor.id()),
        };
        out.extend_from_slice(start.as_bytes());
        write_plain(out, &id);
        out.push(b'}');
    }
    if let Some(group) = actor.group {
        out.extend_from_slice(br#", "group": "#);
        write_plain(out, &group.get());
    }
    out.extend_from_slice(&snapshot.bytes[actor.keys.clone()]);
    if let Some(unknown) = unknown {
        write_members(out, &unknown.members);
    }
    out.extend_from_slice(br#", "fields": "#);
    unpack(&mut &snapshot.bytes[actor.keys.end..], row);
    let fields = unknown.and_then(|unknown| unknown.fields.as_deref());
    let written = Writer::new(snapshot.protocol.schema(), Mode::SAVE, out).write(
        &kind.layout.root,
        row.all(),
        fields,
    );
    out.push(b'}');
    let (actor, name) = (Ref::new(actor.id), kind.name);
    written.map_err(|reason| SaveError::Unsavable { actor, name, reason })
}
