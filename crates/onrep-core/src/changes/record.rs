//! Writing records. `wire/record.rs` reads them.
//!
//! A delta is right for a client that holds any version from the base on, and a record holds
//! nothing that its view may not see.

use super::{Shadows, Stamp};
use crate::protocol::Protocol;
use crate::row::Row;
use crate::schema::{ActorLayout, Cell, Condition, Kind, Node, Schema, View};
use crate::wire::bits::BitWriter;
use crate::wire::number::{write_change, write_whole};
use crate::wire::patch::sent_fields;
use crate::wire::whole::{write_list, write_value};
use crate::world::Entry;

/// Memory that writing a record needs.
#[derive(Debug, Default)]
pub(crate) struct RecordScratch {
    /// For each leaf, how many before it the record carries.
    carried: Vec<u32>,
}

impl Shadows {
    /// Writes a `Delta` from `base`, or without one a `Full` record, into `out`'s open shape and
    /// data. Gives the tick of the newest change that it carries, or `None` if there is none.
    pub(crate) fn write_record(
        &self,
        protocol: &Protocol,
        entry: Entry,
        (view, base): (View, Option<u64>),
        tick: u64,
        (out, scratch): (&mut BitWriter, &mut RecordScratch),
    ) -> Option<u64> {
        let (layout, table) =
            (&protocol.actor(entry.kind).layout, &self.tables[usize::from(entry.kind)]);
        let (schema, row) = (protocol.schema(), self.row(layout, entry));
        out.control(base.is_none().into(), 1);
        if base.is_none() {
            out.control(entry.kind.into(), protocol.kind_bits());
            out.control(view.0.into(), layout.view_bits());
            out.number(entry.id.0);
            if !entry.id.is_level() {
                let frozen = layout.has_initial_or_owner && !view.has(View::OWNER);
                let initial =
                    if frozen { table.initial.row(entry.row as usize, layout.size()) } else { row };
                write_full(schema, out, &layout.root, view, row, initial);
                return Some(tick);
            }
        }
        let stamps =
            &table.stamps[entry.row as usize * layout.leaves.len()..][..layout.leaves.len()];
        let newest = scratch.select(layout, stamps, view, base.unwrap_or(0));
        if base.is_none() {
            out.control(newest.is_some().into(), 1);
        }
        if newest.is_some() {
            let (carried, base) = (&scratch.carried[..], base.unwrap_or(0));
            Delta { shadows: self, schema, row, stamps, carried, base, tick }
                .write(out, &layout.root);
        }
        if base.is_none() { Some(tick) } else { newest }
    }
}

impl RecordScratch {
    /// Chooses leaves by their change tick, so that a value that came back is still sent.
    #[inline]
    fn select(
        &mut self,
        layout: &ActorLayout,
        stamps: &[Stamp],
        view: View,
        base: u64,
    ) -> Option<u64> {
        let (mut count, mut newest) = (0, 0);
        self.carried.clear();
        self.carried.push(0);
        self.carried.extend(layout.leaves.iter().zip(stamps).map(|(leaf, stamp)| {
            let carried = stamp.tick > base && view.follows(leaf);
            newest = newest.max(if carried { stamp.tick } else { 0 });
            count += u32::from(carried);
            count
        }));
        (count > 0).then_some(newest)
    }
}

fn write_full(
    schema: &Schema,
    out: &mut BitWriter,
    node: &Node,
    view: View,
    row: Row<'_>,
    initial: Row<'_>,
) {
    let Kind::Struct { fields, .. } = &node.kind else {
        out.mark(node.leaves.start);
        return write_value(schema, out, node, row);
    };
    for field in fields.iter().filter(|field| view.sees(field)) {
        let row = if matches!(field.condition, Condition::InitialOrOwner) { initial } else { row };
        match field.node.kind {
            Kind::Number(cell) => {
                out.mark(field.node.leaves.start);
                write_whole(out, cell, cell.get(row));
            }
            _ => write_full(schema, out, &field.node, view, row, initial),
        }
    }
}

struct Delta<'a> {
    shadows: &'a Shadows,
    schema: &'a Schema,
    row: Row<'a>,
    stamps: &'a [Stamp],
    carried: &'a [u32],
    base: u64,
    tick: u64,
}

impl Delta<'_> {
    #[inline]
    fn carries(&self, node: &Node) -> bool {
        self.carried[node.leaves.start] != self.carried[node.leaves.end]
    }

    #[inline(always)]
    fn number(&self, out: &mut BitWriter, cell: Cell, leaf: usize) {
        let value = cell.get(self.row);
        out.mark(leaf);
        write_change(
            out,
            cell,
            value,
            self.shadows.history.spread(cell, value, self.stamps[leaf], self.base),
        );
    }

    /// Writes a node that [carries](Self::carries) a change.
    fn write(&self, out: &mut BitWriter, node: &Node) {
        if matches!(node.kind, Kind::Enum { .. } | Kind::List(_)) {
            out.mark(node.leaves.start);
        }
        match &node.kind {
            Kind::Number(cell) => self.number(out, *cell, node.leaves.start),
            Kind::Struct { fields, .. } => {
                let (fields, masked) = sent_fields(fields);
                for field in fields {
                    let carries = self.carries(&field.node);
                    if masked {
                        out.control(carries.into(), 1);
                    }
                    match field.node.kind {
                        _ if !carries => {}
                        // Most fields are numbers, and this spares them a call.
                        Kind::Number(cell) => self.number(out, cell, field.node.leaves.start),
                        _ => self.write(out, &field.node),
                    }
                }
            }
            Kind::Enum { tag, variants, .. } => {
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
                if !self.shadows.logs.write(
                    out,
                    self.stamps[node.leaves.start],
                    self.base,
                    self.tick,
                ) {
                    out.control(0, 1);
                    write_list(self.schema, out, *list, &self.row.lists[node.at.lists]);
                }
            }
        }
    }
}
