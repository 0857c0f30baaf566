//! Comparing one actor with its shadow.
//!
//! The actor is stored in its table's *fresh* row, the leaves that differ are listed, and only if
//! the new value is within the limits are they stamped and copied. So the shadow moves to the new
//! value whole or not at all. It never holds a field that `when` withholds.

use super::log::Edit;
use super::motion::update_internal_fields;
use super::stamps::Fresh;
use super::table::{Stamp, Table, stamps_of};
use super::{Revisit, Shadows};
use crate::error::Error;
use crate::ids::{ActorIndex, RowIndex, Tick};
use crate::row::{Mode, Row};
use crate::schema::{ActorLayout, ActorSchema, Kind, Leaf, LeafKind, Node, Schema};
use crate::world::{Entry, World};

/// The length of a fresh list that a `Tracked` field did not store, because it is unchanged.
pub(super) const NOT_STORED: usize = usize::MAX;

/// What a diff found, besides what it wrote to the shadow.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Diff {
    /// A `group` method gave another group, so other clients get that field.
    pub(super) changed_field_group: bool,
}

/// What sorts of leaf differ.
#[derive(Clone, Copy, Default)]
struct Differences {
    interpolated: bool,
    lists: bool,
}

/// How an actor is within the limits.
#[derive(PartialEq)]
enum Fit {
    Whole,
    /// Only now that its lists of residuals have been emptied.
    WithoutResiduals,
}

impl Shadows {
    /// Brings an actor's shadow up to date, if its frequency allows.
    pub(super) fn diff(
        &mut self,
        world: &World,
        index: ActorIndex,
        entry: Entry,
        tick: Tick,
    ) -> Result<Diff, Error> {
        let schema = world.schema();
        let actor = schema.actor(entry.type_index);
        let layout = &actor.layout;
        let status = &mut self.statuses[index];
        let table = &mut self.tables[entry.type_index];
        let revisit = Revisit { index, id: entry.id };

        // A change in who may see a field cannot wait for the frequency, so an actor with such
        // fields is read even when it is early.
        let is_early = status.pace.is_early(world.steady_time()) && !entry.is_forced();
        if is_early && layout.switches.is_empty() && layout.groups.is_empty() {
            self.deferred.defer(revisit, &mut status.pace);
            return Ok(Diff::default());
        }
        table.store_fresh(actor, world, index, entry.row);

        let is_first = !status.has_shadow;
        if is_first {
            table.fit_limits(schema, actor, entry.row)?;
            // A level actor starts as clients have it, so that only its differences are sent.
            let placed = world
                .placed()
                .placed_row(entry.id)
                .filter(|_| !world.levels().has_given_up_id(index));
            let born = if placed.is_some() { Tick::ZERO } else { tick };
            table.begin(layout, entry.row, placed, born);
            status.has_shadow = true;
            status.last_change = born;
        }

        let shadow = table.shadow(layout, entry.row);
        let changed_field_group = any_group_differs(layout, shadow, table.fresh.all());
        if is_early
            && !changed_field_group
            && !any_switch_differs(layout, shadow, table.fresh.all())
        {
            self.deferred.defer(revisit, &mut status.pace);
            return Ok(Diff::default());
        }

        let differences =
            list_differences(layout, shadow, table.fresh.all(), is_first, &mut self.differing);
        if differences.lists && table.fit_limits(schema, actor, entry.row)? == Fit::WithoutResiduals
        {
            let shadow = table.shadow(layout, entry.row);
            list_differences(layout, shadow, table.fresh.all(), is_first, &mut self.differing);
        }
        let rules = world.rules(index);
        let mut moved = differences.interpolated;
        if layout.has_action_fields {
            let shadow = table.shadows.row(entry.row.as_usize(), layout.size());
            let (row, differing) = (table.fresh.all_mut(), &mut self.differing);
            let mut fresh = Fresh { actor, index, shadow, row, differing, is_first };
            moved = self.stamps.stamp(world, &mut fresh, moved);
            fresh.write_notes(world);
        }
        if layout.motion.is_some() || layout.input.is_some() {
            let shadow = table.shadows.row(entry.row.as_usize(), layout.size());
            let fresh = table.fresh.all_mut();
            update_internal_fields(layout, rules, moved, shadow, fresh, &mut self.differing);
            if moved {
                self.moving.push(revisit);
            }
        }

        if !self.differing.is_empty() && status.last_change != tick {
            status.note_change(tick);
        }
        if is_first || differences.lists {
            status.last_list_change = tick;
        }
        if is_first || entry.is_forced() {
            status.pace.follow_rules(rules, world.steady_time());
        }
        if status.last_change == tick {
            status.pace.note_update(rules, world.steady_time());
        }
        self.commit(schema, layout, entry, tick, is_first);
        Ok(Diff { changed_field_group })
    }

    /// Stamps the differing leaves, keeps what they replace, and copies the fresh row to the shadow.
    #[inline]
    fn commit(
        &mut self,
        schema: &Schema,
        layout: &ActorLayout,
        entry: Entry,
        tick: Tick,
        is_first: bool,
    ) {
        let table = &mut self.tables[entry.type_index];
        let stamps = &mut table.stamps[stamps_of(layout, entry.row)];
        let shadow = table.shadows.row_mut(entry.row.as_usize(), layout.size());
        let fresh = table.fresh.all();
        for &leaf in &self.differing {
            let stamp = &mut stamps[leaf];
            match layout.leaves[leaf].kind {
                LeafKind::Cell(cell) if cell.has_history() => {
                    self.history.record(stamp, cell.get(shadow.as_row()), tick);
                }
                LeafKind::Cell(_) => {}
                LeafKind::List(at, list) => {
                    let old = &mut shadow.lists[at];
                    self.logs.record(schema, stamp, list, old, &fresh.lists[at], tick);
                    for dialect in &self.spoken {
                        let edit = Edit { list, old, new: &fresh.lists[at], tick };
                        self.logs.record_older(
                            (schema, dialect),
                            (entry.type_index, leaf),
                            *stamp,
                            edit,
                        );
                    }
                    old.clone_from(&fresh.lists[at]);
                    let position = entry.row.as_usize() * layout.size().lists + at;
                    if let Some(weight) = table.weights.get_mut(position) {
                        *weight = old.weight();
                    }
                }
            }
            stamp.tick = tick;
        }
        for switch in layout.switches.iter().filter(|switch| fresh.bytes[switch.flag] == 0) {
            // Earlier values and edits would spell out what is now withheld.
            for leaf in switch.leaves.clone() {
                match layout.leaves[leaf].kind {
                    LeafKind::List(..) => self.logs.discard(&mut stamps[leaf]),
                    LeafKind::Cell(_) => stamps[leaf].link = 0,
                }
            }
        }
        if entry.id.is_level() {
            stamp_whole_units(layout, stamps, tick);
        }
        if layout.has_frozen && !is_first {
            // The copy below takes every byte, so `initial_only` numbers are first put back.
            for leaf in layout.leaves.iter().filter(|leaf| leaf.frozen) {
                if let LeafKind::Cell(cell) = leaf.kind {
                    cell.set(&mut table.fresh.all_mut(), cell.get(shadow.as_row()));
                }
            }
        }
        shadow.bytes.copy_from_slice(&table.fresh.bytes);
    }
}

impl Table {
    /// Stores an actor in the fresh row, with defaults in place of the fields that `when` withholds.
    #[inline]
    fn store_fresh(
        &mut self,
        actor: &ActorSchema,
        world: &World,
        index: ActorIndex,
        row: RowIndex,
    ) {
        // A `Tracked` field finds its last version among these bytes, and stores nothing if that
        // is still its version.
        let shadow = self.shadows.ensure_row(row.as_usize(), actor.layout.size());
        self.fresh.bytes.copy_from_slice(shadow.bytes);
        for list in &mut self.fresh.lists {
            list.len = NOT_STORED;
        }
        world.store(index, self.fresh.all_mut(), Mode::TRACKING);
        if !actor.layout.residuals.is_empty() {
            self.store_residuals(&actor.layout, world, index, row);
        }
        for switch in &actor.layout.switches {
            if self.fresh.bytes[switch.flag] == 0 {
                self.fresh.all_mut().copy_part(actor.default.all(), switch.at, switch.size);
            }
        }
    }

    /// Fails if a client would refuse the game's own part of the fresh row.
    fn fit_limits(
        &mut self,
        schema: &Schema,
        actor: &ActorSchema,
        row: RowIndex,
    ) -> Result<Fit, Error> {
        if self.check_limits(schema, actor, row).is_ok() {
            return Ok(Fit::Whole);
        }
        self.drop_residual_lists(&actor.layout);
        self.check_limits(schema, actor, row)?;
        Ok(Fit::WithoutResiduals)
    }

    /// Fails if a client would refuse the fresh row.
    fn check_limits(
        &self,
        schema: &Schema,
        actor: &ActorSchema,
        row: RowIndex,
    ) -> Result<(), Error> {
        let shadow = self.shadow(&actor.layout, row);
        let first = row.as_usize() * shadow.lists.len();
        // What was not stored passed these checks when it was, so only its weight matters.
        let mut kept_weight = 0;
        for (at, kept) in shadow.lists.iter().enumerate() {
            if self.fresh.lists[at].len == NOT_STORED {
                kept_weight +=
                    self.weights.get(first + at).copied().unwrap_or_else(|| kept.weight());
            }
        }
        let stored = self.fresh.lists.iter().filter(|list| list.len != NOT_STORED);
        let (max_weight, name) = schema.limits.actor_budget();
        let broken = match max_weight.checked_sub(kept_weight) {
            Some(left) => schema.limits.broken_by(stored, (left, name)),
            None => Some(name),
        };
        if let Some(limit) = broken {
            return Err(Error::OverLimit { name: actor.name.to_string(), limit });
        }
        if actor.layout.has_serde && !self.serde_decodes(schema, &actor.layout.root) {
            return Err(Error::Unencodable(actor.name.to_string()));
        }
        Ok(())
    }

    /// Whether a client could decode each `Serde` value that was stored in a part of the fresh row.
    fn serde_decodes(&self, schema: &Schema, node: &Node) -> bool {
        let fresh = self.fresh.all();
        if node.of(fresh).lists.iter().all(|list| list.len != NOT_STORED) {
            return schema.serde_decodes(node, fresh);
        }
        // A `Tracked` field is a whole node, with only structs around it.
        let Kind::Struct { fields, .. } = &node.kind else { return true };
        let mut sent = fields.iter().filter(|field| field.is_sent());
        sent.all(|field| self.serde_decodes(schema, &field.node))
    }
}

#[inline]
fn any_group_differs(layout: &ActorLayout, shadow: Row<'_>, fresh: Row<'_>) -> bool {
    layout.groups.iter().any(|at| shadow.get(*at, 8) != fresh.get(*at, 8))
}

#[inline]
fn any_switch_differs(layout: &ActorLayout, shadow: Row<'_>, fresh: Row<'_>) -> bool {
    layout.switches.iter().any(|switch| shadow.bytes[switch.flag] != fresh.bytes[switch.flag])
}

#[inline]
fn differs(leaf: &Leaf, shadow: Row<'_>, fresh: Row<'_>) -> bool {
    match leaf.kind {
        LeafKind::Cell(cell) => cell.get(shadow) != cell.get(fresh),
        LeafKind::List(at, _) => {
            fresh.lists[at].len != NOT_STORED && fresh.lists[at] != shadow.lists[at]
        }
    }
}

/// Fills `differing` with the leaves whose change is to be sent.
#[inline]
fn list_differences(
    layout: &ActorLayout,
    shadow: Row<'_>,
    fresh: Row<'_>,
    is_first: bool,
    differing: &mut Vec<usize>,
) -> Differences {
    differing.clear();
    let mut differences = Differences::default();
    for (position, leaf) in layout.leaves.iter().enumerate() {
        // An `initial_only` leaf can change only in the tick of the spawn.
        if differs(leaf, shadow, fresh) && (is_first || !leaf.frozen) && leaf.is_sent() {
            differing.push(position);
            differences.interpolated |= leaf.interpolated;
            differences.lists |= matches!(leaf.kind, LeafKind::List(..));
        }
    }
    differences
}

/// For a level actor: once any part of an enum or a rotation changes, all of it counts as changed.
/// A client that has not placed the level yet could not make sense of the part alone.
fn stamp_whole_units(layout: &ActorLayout, stamps: &mut [Stamp], tick: Tick) {
    for unit in &layout.units {
        let stamps = &mut stamps[unit.clone()];
        if stamps.iter().any(|stamp| stamp.tick == tick) {
            for stamp in stamps.iter_mut().filter(|stamp| stamp.is_as_placed()) {
                stamp.tick = tick;
            }
        }
    }
}
