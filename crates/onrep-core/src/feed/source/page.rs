//! Writing the changes of a page. `replica/page.rs` reads them, and `docs/feed.md` gives the format.
//!
//! A page's cursor covers exactly the changes in it and before it.

use super::Request;
use super::cursor::ChangeNumber;
use super::index::{Change, Scan};
use crate::changes::Shadows;
use crate::collections::Set;
use crate::feed::REASONS;
use crate::ids::{ActorId, ActorIndex, Level};
use crate::json::{Quoting, Writer, write_key, write_plain};
use crate::row::{Mode, Rows};
use crate::schema::{Field, View};
use crate::versions::Dialect;
use crate::wire::messages::DespawnReason;
use crate::world::World;

/// A page passes over at most this many entries that are not for its reader, and `SKIPS_PER_CHANGE`
/// more for each change that it may hold. So a long run of hidden actors cannot stall a tick.
const BASE_SKIPS: usize = 1024;
const SKIPS_PER_CHANGE: usize = 8;

/// A page's list of changes.
pub(super) struct ChangeList {
    pub(super) json: Vec<u8>,
    /// The last change that the page covers, if it ended before the scan did.
    pub(super) stopped_after: Option<ChangeNumber>,
}

/// What became of a change number.
enum Outcome {
    Covered,
    /// It is left for the next page.
    NoRoom,
}

pub(super) struct ChangeWriter<'a> {
    world: &'a World,
    shadows: &'a Shadows,
    /// Set for a reader with an older schema.
    dialect: Option<&'a Dialect>,
    quoting: Quoting,
    max_changes: usize,
    max_bytes: usize,
    skips_left: usize,
    written: Set<ActorId>,
    out: Vec<u8>,
    scratch: Rows,
    converted: Rows,
}

impl<'a> ChangeWriter<'a> {
    pub(super) fn new(
        world: &'a World,
        shadows: &'a Shadows,
        dialect: Option<&'a Dialect>,
        request: Request<'_>,
        max_bytes: usize,
    ) -> Self {
        Self {
            world,
            shadows,
            dialect,
            quoting: request.quoting,
            max_changes: request.limit,
            max_bytes,
            skips_left: BASE_SKIPS + SKIPS_PER_CHANGE * request.limit,
            written: Set::default(),
            out: Vec::with_capacity(512),
            scratch: Rows::default(),
            converted: Rows::default(),
        }
    }

    /// Writes changes until the scan ends or the page is full.
    pub(super) fn write(mut self, scan: Scan<'_>) -> ChangeList {
        let mut last_covered = ChangeNumber::NONE;
        let mut stopped_after = None;
        self.out.push(b'[');
        for (number, change) in scan {
            let outcome = match change.and_then(|change| self.as_known(change)) {
                // An actor may have several notes, and each would say the same.
                Some(change) if !self.written.contains(&change.id()) => self.add(change),
                _ => self.skip(),
            };
            match outcome {
                Outcome::Covered => last_covered = number,
                Outcome::NoRoom => {
                    stopped_after = Some(last_covered);
                    break;
                }
            }
        }
        self.out.extend_from_slice(b"\n]");
        ChangeList { json: self.out, stopped_after }
    }

    /// A reader is told nothing of an actor whose type it lacks, but that any earlier one with its key has gone.
    fn as_known(&self, change: Change) -> Option<Change> {
        let (Some(dialect), Change::Whole { id, actor, .. }) = (self.dialect, &change) else {
            return Some(change);
        };
        if dialect.plan(self.world.entry(*actor).type_index).is_some() {
            return Some(change);
        }
        let level = self.world.levels().tag_of(*actor).map(|tag| tag.level);
        let is_respawned = self.world.placed().is_respawned(*id);
        is_respawned.then_some(Change::Removed { id: *id, reason: DespawnReason::Destroyed, level })
    }

    fn skip(&mut self) -> Outcome {
        if self.skips_left == 0 {
            return Outcome::NoRoom;
        }
        self.skips_left -= 1;
        Outcome::Covered
    }

    fn add(&mut self, change: Change) -> Outcome {
        if self.written.len() == self.max_changes {
            return Outcome::NoRoom;
        }
        let is_first = self.written.is_empty();
        let len_before = self.out.len();
        self.out.extend_from_slice(if is_first { b"\n" } else { b",\n" });
        if let Err(problem) = self.write_change(change) {
            // No later page could hold it either, so the reader goes on without it.
            tracing::warn!(actor = change.id().0, problem, "the feed leaves out an actor");
            self.out.truncate(len_before);
            self.skips_left = self.skips_left.saturating_sub(1);
            return Outcome::Covered;
        }
        // The first change stays whatever its size, or the reader would never get past it.
        if self.out.len() > self.max_bytes && !is_first {
            self.out.truncate(len_before);
            return Outcome::NoRoom;
        }
        self.written.insert(change.id());
        Outcome::Covered
    }

    fn write_change(&mut self, change: Change) -> Result<(), &'static str> {
        self.out.extend_from_slice(br#"{"id": "#);
        write_plain(&mut self.out, &self.quoting.unsigned(change.id().0));
        match change {
            Change::Whole { id, actor, view } => {
                // Any other actor can change its level, and is removed by a change of its own.
                let tag = self.world.levels().tag_of(actor).filter(|_| id.is_level());
                self.write_level(tag.map(|tag| tag.level));
                self.write_actor(actor, view)?;
            }
            Change::Removed { reason, level, .. } => {
                self.write_level(level);
                let word = REASONS.iter().find(|(known, _)| *known == reason).map(|(_, word)| word);
                write_key(&mut self.out, "removed");
                write_plain(&mut self.out, &word);
            }
        }
        self.out.push(b'}');
        Ok(())
    }

    fn write_level(&mut self, level: Option<Level>) {
        if let Some(level) = level {
            write_key(&mut self.out, "level");
            write_plain(&mut self.out, level.name());
        }
    }

    fn write_actor(&mut self, actor: ActorIndex, view: View) -> Result<(), &'static str> {
        let entry = self.world.entry(actor);
        let (mut schema, mut type_index, mut view) = (self.world.schema(), entry.type_index, view);
        let layout = &schema.actor(type_index).layout;
        let mut row = self.shadows.row_for(layout, entry, view, &mut self.scratch);
        if let Some(dialect) = self.dialect
            && let Some(plan) = dialect.plan(type_index)
        {
            dialect.convert_seen(plan, row, view, &mut self.converted);
            row = self.converted.all();
            (schema, type_index, view) =
                (&dialect.schema, plan.old, dialect.view(type_index, view));
        }
        let (out, actor) = (&mut self.out, schema.actor(type_index));
        write_key(out, "type");
        write_plain(out, &actor.name);
        if view.contains(View::OWNER) {
            write_key(out, "owned");
            write_plain(out, if view.is_autonomous() { "directly" } else { "indirectly" });
        }
        if view.intersects(View::GROUPS) {
            write_key(out, "field_groups");
            // The bits of the groups, moved down so that the first is bit 0.
            write_plain(out, &(view.bits() / View::group(0).bits()));
        }
        write_key(out, "fields");
        let sees = |field: &Field| view.sees(field);
        let writer = Writer::new(schema, Mode::WIRE, self.quoting, out).filter(&sees);
        writer.write(&actor.layout.root, row, None)
    }
}
