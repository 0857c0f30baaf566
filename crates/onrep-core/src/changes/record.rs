//! Writing records. `wire/record.rs` reads them.
//!
//! A delta is right for a client that holds any version from the base on, and a record holds
//! nothing that its view may not see.

use super::Shadows;
use super::exact::Source;
use super::older::Converted;
use super::table::Stamp;
use crate::ids::{Tick, TypeIndex};
use crate::row::Row;
use crate::schema::{ActorLayout, Cell, Condition, Field, Kind, Node, Schema, View};
use crate::wire::bits::BitWriter;
use crate::wire::exact::Origin;
use crate::wire::number::{write_change, write_whole};
use crate::wire::patch::sent_fields;
use crate::wire::record::{position_bits, write_kind, write_origin};
use crate::wire::whole::{write_list, write_value};
use crate::world::Entry;

/// All that a record depends on. Clients with equal requests get the same bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RecordRequest {
    pub(crate) entry: Entry,
    pub(crate) view: View,
    /// `None` asks for a `Full` record, and a base for a `Delta`.
    pub(crate) base: Option<Tick>,
    /// The kept states that it may start from. The first of them is the base.
    pub(crate) origin: Option<Origin>,
    /// Whether the client is to keep the state that it gives.
    pub(crate) is_kept: bool,
    /// It is a level actor that has been respawned, which clients cannot be trusted to have placed.
    pub(crate) is_respawned: bool,
    pub(crate) tick: Tick,
}

impl RecordRequest {
    /// Whether the record gives every value, and no changes.
    pub(super) fn has_values(&self) -> bool {
        self.base.is_none() && (!self.entry.id.is_level() || self.is_respawned)
    }
}

/// Memory that writing a record needs.
#[derive(Debug, Default)]
pub(crate) struct RecordScratch {
    /// The leaves that the record carries, in rising order.
    carried: Vec<usize>,
    /// An actor as an older schema has it.
    pub(super) older: Converted,
}

/// One actor as a client's schema has it.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub(super) schema: &'a Schema,
    pub(super) type_index: TypeIndex,
    pub(super) layout: &'a ActorLayout,
    pub(super) row: Row<'a>,
    pub(super) stamps: &'a [Stamp],
}

impl Shadows {
    /// Writes a record into `out`'s open shape and data. Gives the tick of the newest change that
    /// it carries, or `None` if the client needs no record.
    pub(crate) fn write_record(
        &self,
        schema: &Schema,
        request: RecordRequest,
        out: &mut BitWriter,
        scratch: &mut RecordScratch,
    ) -> Option<Tick> {
        let RecordRequest { entry: entry @ Entry { type_index, .. }, view, .. } = request;
        let layout = &schema.actor(type_index).layout;
        let table = &self.tables[type_index];
        let (row, stamps) = (table.shadow(layout, entry.row), table.stamps(layout, entry.row));
        let subject = Subject { schema, type_index, layout, row, stamps };
        let Some(base) = request.base else {
            let gets_initial = layout.has_initial_or_owner && !view.has_owners_fields();
            let initial = if gets_initial { table.initial(layout, entry.row) } else { row };
            self.write_full(subject, initial, request, out, scratch);
            return Some(request.tick);
        };
        self.write_delta(subject, base, request, out, scratch)
    }

    #[inline(always)]
    pub(super) fn write_delta(
        &self,
        subject: Subject<'_>,
        base: Tick,
        request: RecordRequest,
        out: &mut BitWriter,
        scratch: &mut RecordScratch,
    ) -> Option<Tick> {
        let Subject { schema, layout, row, stamps, .. } = subject;
        let RecordRequest { view, origin, is_kept, tick, .. } = request;
        let newest = scratch.select_leaves(layout, stamps, view, base)?;
        for &leaf in &scratch.carried {
            self.history.prefetch(stamps[leaf]);
        }

        if let Some(origin) = origin
            && let source = (Source { layout, row, stamps, view, tick })
            && let Some(exact) = self.exact_vectors(&source, origin)
        {
            write_origin(out, exact.origin);
            exact.errors.write(out, &layout.vectors);
            scratch.carried.retain(|leaf| !layout.leaves[*leaf].is_in_vector);
            out.control((!scratch.carried.is_empty()).into(), 1);
        } else {
            write_kind(out, false, is_kept);
        }
        if !scratch.carried.is_empty() {
            let delta = Delta { shadows: self, schema, row, stamps, base, tick };
            delta.write(out, &layout.root, &scratch.carried);
        }
        Some(newest)
    }

    /// `initial` is where `initial_or_owner` fields are read from.
    pub(super) fn write_full(
        &self,
        subject: Subject<'_>,
        initial: Row<'_>,
        request: RecordRequest,
        out: &mut BitWriter,
        scratch: &mut RecordScratch,
    ) {
        let Subject { schema, type_index, layout, row, stamps } = subject;
        let RecordRequest { entry, view, is_kept, is_respawned, tick, .. } = request;
        write_kind(out, true, is_kept);
        out.control(type_index.0.into(), schema.type_bits());
        out.control(view.bits().into(), layout.view_bits());
        out.number(entry.id.0);
        if is_respawned {
            // No changes, and then the values.
            out.control(0b10, 2);
        }
        if request.has_values() {
            return Full { schema, view, initial }.write(out, &layout.root, row);
        }

        // A level actor's `Full` record is a delta from the level, which may be empty.
        let base = Tick::ZERO;
        let has_changes = scratch.select_leaves(layout, stamps, view, base).is_some();
        out.control(has_changes.into(), 1);
        if has_changes {
            let delta = Delta { shadows: self, schema, row, stamps, base, tick };
            delta.write(out, &layout.root, &scratch.carried);
        } else {
            out.control(0, 1);
        }
    }
}

impl RecordScratch {
    /// Chooses the leaves of a delta, and gives the tick of the newest.
    ///
    /// It goes by their stamps and not by their values. A value that changed and came back equals
    /// the base, but the client may hold the one in between.
    #[inline]
    fn select_leaves(
        &mut self,
        layout: &ActorLayout,
        stamps: &[Stamp],
        view: View,
        base: Tick,
    ) -> Option<Tick> {
        let mut newest = None;
        self.carried.clear();
        for (first, chunk) in (0..).step_by(64).zip(stamps.chunks(64)) {
            // First a mask, without branches, since which leaves changed is too random to predict.
            let mut changed = 0_u64;
            for stamp in chunk.iter().rev() {
                changed = changed << 1 | u64::from(stamp.tick > base);
            }
            while changed != 0 {
                let position = first + changed.trailing_zeros() as usize;
                changed &= changed - 1;
                if view.follows(&layout.leaves[position]) {
                    self.carried.push(position);
                    newest = newest.max(Some(stamps[position].tick));
                }
            }
        }
        newest
    }
}

/// Writes every field that a view sees.
struct Full<'a> {
    schema: &'a Schema,
    view: View,
    /// Where `initial_or_owner` fields are read from.
    initial: Row<'a>,
}

impl Full<'_> {
    fn write(&self, out: &mut BitWriter, node: &Node, row: Row<'_>) {
        let Kind::Struct { fields, .. } = &node.kind else {
            out.mark(node.leaves.start);
            return write_value(self.schema, out, node, row);
        };
        for field in fields.iter().filter(|field| self.view.sees(field)) {
            let is_initial = matches!(field.condition, Condition::InitialOrOwner);
            let row = if is_initial { self.initial } else { row };
            match field.node.kind {
                // Most fields are numbers, and this spares them a call.
                Kind::Number(cell) => {
                    out.mark(field.node.leaves.start);
                    write_whole(out, cell, cell.get(row));
                }
                _ => self.write(out, &field.node, row),
            }
        }
    }
}

/// Writes the leaves that [`RecordScratch::select_leaves`] chose.
struct Delta<'a> {
    shadows: &'a Shadows,
    schema: &'a Schema,
    row: Row<'a>,
    stamps: &'a [Stamp],
    base: Tick,
    tick: Tick,
}

impl Delta<'_> {
    #[inline(always)]
    fn write_number(&self, out: &mut BitWriter, cell: Cell, leaf: usize) {
        let value = cell.get_unpredictable(self.row);
        let spread = self.shadows.history.spread(cell, value, self.stamps[leaf], self.base);
        out.mark(leaf);
        write_change(out, cell, value, spread);
    }

    /// Writes the changed fields of a wide struct, and visits no others. A few follow their positions,
    /// which take `bits` each. More follow a bit for each field, as in a narrow struct.
    fn write_wide(&self, out: &mut BitWriter, fields: &[Field], bits: u32, mut carried: &[usize]) {
        let sent = fields.last().map_or(0, Field::sent_so_far);
        let is_listed = carried.len() * (bits as usize + 1) < sent as usize;
        out.control(is_listed.into(), 1);
        // How many fields have had their bit of the mask.
        let mut masked = 0;
        while let Some(&leaf) = carried.first() {
            // Where each field is one number, a leaf's offset is its field's position.
            let guess = fields.get(leaf - fields[0].node.leaves.start);
            let field = match guess.filter(|field| field.node.leaves.contains(&leaf)) {
                Some(field) => field,
                None => &fields[fields.partition_point(|field| field.node.leaves.end <= leaf)],
            };
            if is_listed {
                out.control(field.sent_before.into(), bits);
            } else {
                out.control_zeros(field.sent_before - masked);
                out.control(1, 1);
                masked = field.sent_before + 1;
            }
            if let Kind::Number(cell) = field.node.kind {
                self.write_number(out, cell, leaf);
                carried = &carried[1..];
            } else {
                self.write(out, &field.node, take_below(&mut carried, field.node.leaves.end));
            }
            if is_listed {
                out.control((!carried.is_empty()).into(), 1);
            }
        }
        if !is_listed {
            out.control_zeros(sent - masked);
        }
    }

    /// Writes a node. `carried` are the leaves below it that have changed, of which there are some.
    fn write(&self, out: &mut BitWriter, node: &Node, mut carried: &[usize]) {
        match &node.kind {
            Kind::Number(cell) => self.write_number(out, *cell, node.leaves.start),
            Kind::Struct { fields, .. } => {
                if let Some(bits) = position_bits(fields) {
                    return self.write_wide(out, fields, bits, carried);
                }
                let (fields, has_mask) = sent_fields(fields);
                for field in fields {
                    let own = take_below(&mut carried, field.node.leaves.end);
                    if has_mask {
                        out.control((!own.is_empty()).into(), 1);
                    }
                    match field.node.kind {
                        _ if own.is_empty() => {}
                        // Most fields are numbers, and this spares them a call.
                        Kind::Number(cell) => self.write_number(out, cell, field.node.leaves.start),
                        _ => self.write(out, &field.node, own),
                    }
                }
            }
            Kind::Enum { tag, variants, .. } => {
                // The tag always goes, since the client may hold any earlier variant.
                out.mark(node.leaves.start);
                write_whole(out, *tag, tag.get(self.row));
                let variant = &variants[tag.get(self.row) as usize].node;
                take_below(&mut carried, variant.leaves.start);
                let own = take_below(&mut carried, variant.leaves.end);
                if !variant.leaves.is_empty() {
                    out.control((!own.is_empty()).into(), 1);
                }
                if !own.is_empty() {
                    self.write(out, variant, own);
                }
            }
            Kind::List(list) => {
                out.mark(node.leaves.start);
                let stamp = self.stamps[node.leaves.start];
                let wrote_edits = self.shadows.logs.write(out, stamp, self.base, self.tick);
                if !wrote_edits {
                    out.control(0, 1);
                    write_list(self.schema, out, *list, &self.row.lists[node.at.lists]);
                }
            }
        }
    }
}

/// Splits off the first of some rising `leaves`: those below `end`.
#[inline(always)]
fn take_below<'a>(leaves: &mut &'a [usize], end: usize) -> &'a [usize] {
    let count = leaves.iter().take_while(|leaf| **leaf < end).count();
    let (below, rest) = leaves.split_at(count);
    *leaves = rest;
    below
}
