//! Reading a replica's next state into a row, and noting what that changed.
//!
//! What a body means depends on whether its actor is of the level:
//!
//! | body | a spawned actor | a level actor |
//! | --- | --- | --- |
//! | `Delta` | changes to the row | changes to the row |
//! | `Exact` | vectors, then any other changes | the same |
//! | `Full` | every field that the view sees | changes to the *placed* row, if there are any; if it was respawned, every field |
//! | `Whole` | every field | the leaves that the view follows, over the placed row |
//! | `Leaves` | those leaves | the same |
//! | `AsPlaced` | | the placed row |
//!
//! Say that a door is placed with `open: false, health: 100`, and that the client holds
//! `open: true, health: 40`. A `Full` that carries only `health: 70` leaves `open: false,
//! health: 70`, and both fields count as changed. If the game has not placed the door yet, the
//! type's defaults stand in for the placed row, and `health` is noted as sent, so that `open` alone
//! takes its placed value later.

use std::ops::Range;

use bitvec::vec::BitVec;

use crate::ids::Tick;
use crate::row::draft::Draft;
use crate::row::{Changes, ListState, Row, RowMut, Rows, Size};
use crate::schema::{ActorSchema, View};
use crate::wire::Decoded;
use crate::wire::bits::BitReader;
use crate::wire::exact::Cells;
use crate::wire::record::{FullHeader, RecordReader};
use crate::wire::whole::Decoder;
use crate::world::Protocol;

/// Where a replica's next state comes from.
pub(crate) enum Body<'a, 'b> {
    Full(FullHeader, &'a mut BitReader<'b>),
    Delta(&'a mut BitReader<'b>),
    Exact(&'a ExactBody, &'a mut BitReader<'b>),
    /// A row from the feed, with defaults in the fields that its view does not see.
    Whole(FullHeader, Row<'a>),
    /// The level as this client placed it.
    AsPlaced,
    /// Some leaves of a row from a replay.
    Leaves(&'a Leaves<'a>),
}

pub(crate) struct Leaves<'a> {
    pub(crate) view: View,
    /// The other leaves go back to their defaults, or to how they were placed.
    pub(crate) is_whole: bool,
    pub(crate) row: Row<'a>,
    pub(crate) ranges: &'a [Range<usize>],
}

/// The vectors of an exact record.
pub(crate) struct ExactBody {
    pub(super) cells: Cells,
    /// The components that it holds.
    pub(super) mask: u32,
    /// Whether changes to other leaves follow.
    pub(super) has_more: bool,
}

impl Body<'_, '_> {
    /// How the client sees the actor after this, if it saw it as `before`.
    #[inline]
    pub(super) fn view(&self, before: View) -> View {
        match self {
            Body::Full(header, _) | Body::Whole(header, _) => header.view,
            Body::Delta(_) | Body::Exact(..) => before,
            Body::AsPlaced => View::default(),
            Body::Leaves(leaves) => leaves.view,
        }
    }
}

/// The row that a body is read into, and what is known of it.
pub(super) struct Target<'a> {
    pub(super) actor: &'a ActorSchema,
    pub(super) row: RowMut<'a>,
    /// The tick of the state that `row` holds. A collection's edits up to it are in it already.
    pub(super) held: Tick,
    /// For a level actor that the game has placed.
    pub(super) placed: Option<Row<'a>>,
    /// For a level actor that the game has not placed. It gains each leaf that is read.
    pub(super) sent_leaves: Option<&'a mut BitVec>,
}

impl Target<'_> {
    /// Puts the row back as it was before the server said anything of it.
    fn reset(&mut self, changes: &mut Changes) {
        changes.keep_lists(self.row.as_row(), Size::ZERO, self.actor.layout.size());
        self.row.copy_from(self.placed.unwrap_or(self.actor.default.all()));
        if let Some(sent_leaves) = &mut self.sent_leaves {
            sent_leaves.fill(false);
        }
    }

    #[inline(never)]
    fn copy_leaves(&mut self, source: &Leaves<'_>, changes: &mut Changes) {
        if source.is_whole {
            self.reset(changes);
        }
        for position in source.ranges.iter().cloned().flatten() {
            let leaf = &self.actor.layout.leaves[position];
            let (at, size) = leaf.span();
            changes.keep_lists(self.row.as_row(), at, size);
            leaf.copy(source.row, &mut self.row);
            if let Some(sent_leaves) = &mut self.sent_leaves {
                sent_leaves.set(position, true);
            }
        }
    }

    /// Copies the leaves that `view` follows. The feed has defaults in the others, where a level
    /// actor should keep what was placed.
    fn copy_followed_leaves(&mut self, source: Row<'_>, view: View) {
        if self.placed.is_none() {
            // One that was respawned may never be placed, and needs its `initial_or_owner` fields too.
            self.row.copy_from(source);
        }
        for (position, leaf) in self.actor.layout.leaves.iter().enumerate() {
            if !view.follows(leaf) {
                continue;
            }
            leaf.copy(source, &mut self.row);
            if let Some(sent_leaves) = &mut self.sent_leaves {
                sent_leaves.set(position, true);
            }
        }
    }
}

/// How a record's bits spell out a row.
#[derive(Clone, Copy)]
enum Encoding {
    /// The value of every field that this view sees.
    Values(View),
    Changes,
}

/// Reads bodies. Its memory is reused, so that reading one allocates nothing.
#[derive(Debug, Default)]
pub(super) struct RowDecoder {
    /// What the last read changed.
    pub(super) changes: Changes,
    /// The result of [`read_fresh`](Self::read_fresh).
    pub(super) fresh: Rows,
    /// Lent to a list while it is edited.
    draft: Draft,
}

impl RowDecoder {
    /// Reads `body`, which was made at `tick`, into the target's row. Gives the work that it took.
    #[inline(always)]
    pub(super) fn read(
        &mut self,
        protocol: &Protocol,
        tick: Tick,
        body: Body<'_, '_>,
        target: &mut Target<'_>,
    ) -> Decoded<usize> {
        self.changes.begin(target.row.as_row());
        let decoding = match self.prepare(body, target)? {
            Some((reader, encoding)) => self.read_bits(protocol, tick, reader, encoding, target)?,
            None => 0,
        };
        let copying = self.trim_written_lists(&mut target.row);
        self.changes.end(target.row.as_row());
        Ok(decoding.saturating_add(copying))
    }

    /// As [`read`](Self::read), into [`fresh`](Self::fresh), which starts as the type's defaults.
    pub(super) fn read_fresh(
        &mut self,
        protocol: &Protocol,
        actor: &ActorSchema,
        tick: Tick,
        body: Body<'_, '_>,
        sent_leaves: Option<&mut BitVec>,
    ) -> Decoded<usize> {
        let mut fresh = std::mem::take(&mut self.fresh);
        fresh.clone_from(&actor.default);
        // Edits were made for a list that this row never held, so all of them are passed over.
        let held = Tick::MAX;
        let mut target = Target { actor, row: fresh.all_mut(), held, placed: None, sent_leaves };
        let work = self.read(protocol, tick, body, &mut target);
        self.fresh = fresh;
        work
    }

    /// Does all that a body asks for short of decoding, and gives the bits that are left to decode.
    #[inline]
    fn prepare<'a, 'b>(
        &mut self,
        body: Body<'a, 'b>,
        target: &mut Target<'_>,
    ) -> Decoded<Option<(&'a mut BitReader<'b>, Encoding)>> {
        match body {
            Body::Delta(reader) => return Ok(Some((reader, Encoding::Changes))),
            Body::Exact(exact, reader) => {
                for (at, component) in target.actor.layout.vectors.components.iter().enumerate() {
                    if exact.mask >> at & 1 == 1 {
                        component.cell.set(&mut target.row, exact.cells[at]);
                    }
                }
                if exact.has_more {
                    return Ok(Some((reader, Encoding::Changes)));
                }
            }
            Body::Full(header, reader) if header.id.is_level() => {
                target.reset(&mut self.changes);
                let differs_from_placed = reader.control(1)? == 1;
                if differs_from_placed {
                    return Ok(Some((reader, Encoding::Changes)));
                }
                let is_respawned = reader.control(1)? == 1;
                if is_respawned {
                    if let Some(sent_leaves) = &mut target.sent_leaves {
                        sent_leaves.fill(true);
                    }
                    return Ok(Some((reader, Encoding::Values(header.view))));
                }
            }
            Body::Full(header, reader) => return Ok(Some((reader, Encoding::Values(header.view)))),
            Body::Whole(header, source) => {
                target.reset(&mut self.changes);
                if header.id.is_level() {
                    target.copy_followed_leaves(source, header.view);
                } else {
                    target.row.copy_from(source);
                }
            }
            Body::AsPlaced => target.reset(&mut self.changes),
            Body::Leaves(leaves) => target.copy_leaves(leaves, &mut self.changes),
        }
        Ok(None)
    }

    #[inline]
    fn read_bits(
        &mut self,
        protocol: &Protocol,
        tick: Tick,
        reader: &mut BitReader<'_>,
        encoding: Encoding,
        target: &mut Target<'_>,
    ) -> Decoded<usize> {
        let limits = protocol.limits();
        let mut record = RecordReader {
            decoder: Decoder::new(protocol.schema(), limits, limits.actor_budget(), reader),
            changes: &mut self.changes,
            draft: &mut self.draft,
            tick,
            held: target.held,
            read_leaves: target.sent_leaves.as_deref_mut(),
        };
        match encoding {
            Encoding::Values(view) => record.full(target.actor, view, &mut target.row)?,
            Encoding::Changes => record.delta(&target.actor.layout.root, &mut target.row)?,
        }
        Ok(record.decoder.work)
    }

    /// A replica is charged for what it holds, so a list may not keep the memory of what it once
    /// held. Gives the work of the copies that were made of those lists before they were written.
    #[inline]
    fn trim_written_lists(&self, row: &mut RowMut<'_>) -> usize {
        let mut work = 0_usize;
        for (position, list) in row.lists.iter_mut().enumerate() {
            if self.changes.lists[position].state == ListState::Replaced {
                work = work.saturating_add(self.changes.old.lists[position].weight());
                list.trim();
            }
        }
        work
    }
}
