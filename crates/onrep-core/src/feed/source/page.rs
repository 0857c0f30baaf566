//! Writing pages. `client/pull/page.rs` reads them, and `docs/feed.md` gives the format.
//!
//! A page's cursor covers exactly the changes in it and before it.

use super::Feed;
use super::cursor::Cursor;
use super::scan::{Change, Scan};
use crate::changes::Shadows;
use crate::collections::Set;
use crate::feed::{FORMAT, REASONS};
use crate::ids::{ClientId, Tick};
use crate::json::{Writer, write_plain};
use crate::row::{Mode, Rows};
use crate::schema::{Field, View};
use crate::world::World;

/// A page passes over at most this many changes that are not for its reader, and as many again
/// for each 128 that it may hold.
const SKIPS: usize = 1024;

pub(super) struct Request<'a> {
    pub(super) client: Option<ClientId>,
    /// The cursor as it was given.
    pub(super) after: Option<&'a str>,
    pub(super) reset: bool,
    pub(super) start: Cursor,
    pub(super) limit: usize,
}

fn member(out: &mut Vec<u8>, before: &str, value: &(impl serde::Serialize + ?Sized)) {
    out.extend_from_slice(before.as_bytes());
    write_plain(out, value);
}

impl Feed {
    pub(super) fn write_page(
        &self,
        world: &World,
        shadows: &Shadows,
        tick: Tick,
        Request { client, after, reset, start, limit }: Request<'_>,
    ) -> Vec<u8> {
        let mut out = Vec::with_capacity(512);
        member(&mut out, r#"{"format": "#, &FORMAT);
        member(&mut out, r#", "protocol": "#, &format!("{:016x}", self.fingerprint));
        member(&mut out, r#", "epoch": "#, &format!("{:016x}", self.epoch));
        member(&mut out, r#", "client": "#, &client.map(ClientId::get));
        member(&mut out, r#", "time": "#, &world.time().as_secs_f64());
        member(&mut out, r#", "after": "#, &after);
        member(&mut out, r#", "reset": "#, &reset);
        out.extend_from_slice(br#", "changes": ["#);

        // An actor may have several notes, and each would say the same.
        let (mut written, mut scratch) = (Set::default(), Rows::default());
        let (mut position, mut skips, mut more) = (0, SKIPS + SKIPS * limit / 128, false);
        for (number, change) in Scan::new(&self.index, world, client, start) {
            let id = |change: Change| match change {
                Change::Whole(index, _) => world.entry(index).id,
                Change::Removed(id, _) => id,
            };
            match change.filter(|change| !written.contains(&id(*change))) {
                None if skips == 0 => more = true,
                None => skips -= 1,
                Some(_) if written.len() == limit => more = true,
                Some(change) => {
                    let (end, first) = (out.len(), written.is_empty());
                    out.extend_from_slice(if first { b"\n" } else { b",\n" });
                    if let Err(problem) =
                        write_change(&mut out, world, shadows, change, &mut scratch)
                    {
                        tracing::warn!(
                            actor = id(change).0,
                            problem,
                            "the feed leaves out an actor"
                        );
                        out.truncate(end);
                        skips = skips.saturating_sub(1);
                    } else if out.len() > self.config.page_bytes && !first {
                        out.truncate(end);
                        more = true;
                    } else {
                        written.insert(id(change));
                    }
                }
            }
            if more {
                break;
            }
            position = number;
        }
        let position = if more { position } else { self.index.head };
        let cursor = self.seal.close(client, Cursor { position, ..start }, tick);
        member(&mut out, "\n], \"cursor\": ", &cursor);
        member(&mut out, r#", "more": "#, &(more || !self.index.is_filled));
        out.extend_from_slice(b"}\n");
        out
    }
}

fn write_change(
    out: &mut Vec<u8>,
    world: &World,
    shadows: &Shadows,
    change: Change,
    scratch: &mut Rows,
) -> Result<(), &'static str> {
    match change {
        Change::Removed(id, reason) => {
            member(out, r#"{"id": "#, &id.0);
            let word = REASONS.iter().find(|known| known.0 == reason).map(|known| known.1);
            member(out, r#", "removed": "#, &word);
        }
        Change::Whole(index, view) => {
            let entry = world.entry(index);
            let actor = world.protocol().actor(entry.type_index);
            member(out, r#"{"id": "#, &entry.id.0);
            member(out, r#", "type": "#, actor.name);
            if view.contains(View::OWNER) {
                let how = if view.contains(View::AUTONOMOUS) { "directly" } else { "indirectly" };
                member(out, r#", "owned": "#, how);
            }
            if view.intersects(View::GROUPS) {
                member(out, r#", "field_groups": "#, &(view.bits() / View::group(0).bits()));
            }
            out.extend_from_slice(br#", "fields": "#);
            let row = shadows.row_for(&actor.layout, entry, view, scratch);
            let sees = |field: &Field| view.sees(field);
            let writer = Writer::new(world.protocol().schema(), Mode::WIRE, out).filter(&sees);
            writer.write(&actor.layout.root, row, None)?;
        }
    }
    out.push(b'}');
    Ok(())
}
