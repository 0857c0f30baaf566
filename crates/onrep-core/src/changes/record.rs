//! Writing records. `wire/record.rs` reads them.
//!
//! A delta is right for a client that holds any version from the base on, and a record holds
//! nothing that its view may not see.

use super::Shadows;
use super::table::Stamp;
use crate::ids::Tick;
use crate::row::Row;
use crate::schema::{ActorLayout, Cell, Condition, Kind, Node, Schema, View};
use crate::wire::bits::BitWriter;
use crate::wire::number::{write_change, write_whole};
use crate::wire::patch::sent_fields;
use crate::wire::whole::{write_list, write_value};
use crate::world::Entry;

/// All that a record depends on. Clients with equal requests get the same bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RecordRequest {
    pub(crate) entry: Entry,
    pub(crate) view: View,
    /// `None` asks for a `Full` record, and a base for a `Delta`.
    pub(crate) base: Option<Tick>,
    pub(crate) tick: Tick,
}

/// Memory that writing a record needs.
#[derive(Debug, Default)]
pub(crate) struct RecordScratch {
    /// For each leaf, how many before it the record carries. A node covers a range of leaves, so
    /// one subtraction says whether anything below it is carried.
    carried_before: Vec<u32>,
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
        let RecordRequest { entry, view, base, tick } = request;
        let layout = &schema.actor(entry.type_index).layout;
        let table = &self.tables[entry.type_index];
        let row = table.shadow(layout, entry.row);

        let is_full = base.is_none();
        out.control(is_full.into(), 1);
        if is_full {
            out.control(entry.type_index.0.into(), schema.type_bits());
            out.control(view.bits().into(), layout.view_bits());
            out.number(entry.id.0);
        }
        if is_full && !entry.id.is_level() {
            let gets_initial = layout.has_initial_or_owner && !view.contains(View::OWNER);
            let initial = if gets_initial { table.initial(layout, entry.row) } else { row };
            Full { schema, view, initial }.write(out, &layout.root, row);
            return Some(tick);
        }

        // A level actor's `Full` record is a delta from the level, which may be empty.
        let base = base.unwrap_or(Tick::ZERO);
        let stamps = table.stamps(layout, entry.row);
        let newest = scratch.select_leaves(layout, stamps, view, base);
        if is_full {
            out.control(newest.is_some().into(), 1);
        }
        if newest.is_some() {
            let carried_before = &scratch.carried_before;
            let delta = Delta { shadows: self, schema, row, stamps, carried_before, base, tick };
            delta.write(out, &layout.root);
        }
        if is_full { Some(tick) } else { newest }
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
        let mut count = 0;
        let mut newest = Tick::ZERO;
        self.carried_before.clear();
        self.carried_before.push(0);
        // Without branches, since which leaves changed is too random to predict.
        self.carried_before.extend(layout.leaves.iter().zip(stamps).map(|(leaf, stamp)| {
            let is_carried = stamp.tick > base && view.follows(leaf);
            newest = newest.max(if is_carried { stamp.tick } else { Tick::ZERO });
            count += u32::from(is_carried);
            count
        }));
        (count > 0).then_some(newest)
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
    carried_before: &'a [u32],
    base: Tick,
    tick: Tick,
}

impl Delta<'_> {
    #[inline]
    fn carries(&self, node: &Node) -> bool {
        self.carried_before[node.leaves.start] != self.carried_before[node.leaves.end]
    }

    #[inline(always)]
    fn write_number(&self, out: &mut BitWriter, cell: Cell, leaf: usize) {
        let value = cell.get(self.row);
        let spread = self.shadows.history.spread(cell, value, self.stamps[leaf], self.base);
        out.mark(leaf);
        write_change(out, cell, value, spread);
    }

    /// Writes a node that [carries](Self::carries) a change.
    fn write(&self, out: &mut BitWriter, node: &Node) {
        match &node.kind {
            Kind::Number(cell) => self.write_number(out, *cell, node.leaves.start),
            Kind::Struct { fields, .. } => {
                let (fields, has_mask) = sent_fields(fields);
                for field in fields {
                    let is_carried = self.carries(&field.node);
                    if has_mask {
                        out.control(is_carried.into(), 1);
                    }
                    match field.node.kind {
                        _ if !is_carried => {}
                        // Most fields are numbers, and this spares them a call.
                        Kind::Number(cell) => self.write_number(out, cell, field.node.leaves.start),
                        _ => self.write(out, &field.node),
                    }
                }
            }
            Kind::Enum { tag, variants, .. } => {
                // The tag always goes, since the client may hold any earlier variant.
                out.mark(node.leaves.start);
                write_whole(out, *tag, tag.get(self.row));
                let variant = &variants[tag.get(self.row) as usize].node;
                if !variant.leaves.is_empty() {
                    out.control(self.carries(variant).into(), 1);
                }
                if self.carries(variant) {
                    self.write(out, variant);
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
