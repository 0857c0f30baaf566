//! Comparing one actor with its shadow.
//!
//! The shadow moves to the new value whole or not at all, and never holds a field that `when`
//! withholds.

use super::{EARLY, Shadows, Stamp, Table};
use crate::error::Error;
use crate::protocol::{ActorType, Protocol};
use crate::row::{Mode, Row, Rows};
use crate::schema::{Leaf, LeafKind};
use crate::world::{Entry, World};

/// The length of a fresh list that a `Tracked` field did not store, because it is unchanged.
const SKIPPED: usize = usize::MAX;

#[inline]
fn differs(leaf: &Leaf, old: Row<'_>, new: Row<'_>) -> bool {
    match leaf.kind {
        LeafKind::Cell(cell) => cell.get(old) != cell.get(new),
        LeafKind::List(at, _) => new.lists[at].len != SKIPPED && new.lists[at] != old.lists[at],
    }
}

impl Table {
    /// Stores an actor in `fresh`, with defaults in place of the fields that `when` withholds.
    #[inline]
    fn store(&mut self, actor: &ActorType, world: &World, index: u32, row: usize) {
        let old = self.rows.ensure_row(row, actor.layout.size());
        self.fresh.bytes.copy_from_slice(old.bytes);
        self.fresh.lists.iter_mut().for_each(|list| list.len = SKIPPED);
        world.store(index, self.fresh.all_mut(), Mode::TRACKING);
        for switch in &actor.layout.switches {
            if self.fresh.bytes[switch.flag] == 0 {
                self.fresh.all_mut().copy_part(actor.default.all(), switch.at, switch.size);
            }
        }
    }

    fn check(&self, protocol: &Protocol, actor: &ActorType, row: usize) -> Result<(), Error> {
        let (old, limits) = (self.rows.row(row, actor.layout.size()), protocol.limits());
        let lists = self.fresh.lists.iter().zip(old.lists);
        let lists = lists.map(|(new, old)| if new.len == SKIPPED { old } else { new });
        let name = || actor.spec.name.to_owned();
        if let Some(limit) = limits.broken_by(lists.clone(), limits.actor_budget()) {
            return Err(Error::OverLimit { name: name(), limit });
        }
        if actor.layout.has_serde {
            let lists: Vec<Rows> = lists.cloned().collect();
            let whole = Row { bytes: &self.fresh.bytes, lists: &lists };
            if !protocol.schema().serde_decodes(&actor.layout.root, whole) {
                return Err(Error::Unencodable(name()));
            }
        }
        Ok(())
    }
}

impl Shadows {
    /// Brings an actor's shadow up to date if it is due. True if a field's group changed.
    pub(super) fn diff(
        &mut self,
        protocol: &Protocol,
        world: &World,
        index: u32,
        entry: Entry,
        tick: u64,
    ) -> Result<bool, Error> {
        let (actor, row) = (protocol.actor(entry.kind), entry.row as usize);
        let (layout, status) = (&actor.layout, *self.status(index));
        let early = status.due > world.time + EARLY && !entry.is(Entry::FORCED);
        if early && layout.switches.is_empty() && layout.groups.is_empty() {
            self.defer(index, entry.id);
            return Ok(false);
        }
        let table = &mut self.tables[usize::from(entry.kind)];
        table.store(actor, world, index, row);
        let first = !status.shadowed;
        if first {
            table.check(protocol, actor, row)?;
            self.begin(actor, world, index, entry, tick);
        }
        let table = &mut self.tables[usize::from(entry.kind)];
        let (old, new) = (table.rows.row(row, layout.size()), table.fresh.all());
        let regrouped = layout.groups.iter().any(|at| old.get(*at, 8) != new.get(*at, 8));
        let switched =
            layout.switches.iter().any(|switch| old.bytes[switch.flag] != new.bytes[switch.flag]);
        // A change in who may see a field cannot wait for the actor's frequency.
        if early && !regrouped && !switched {
            self.defer(index, entry.id);
            return Ok(false);
        }

        self.differing.clear();
        let (mut moved, mut lists) = (false, false);
        for (at, leaf) in layout.leaves.iter().enumerate() {
            if differs(leaf, old, new) && (first || !leaf.frozen) && leaf.is_sent() {
                self.differing.push(at);
                moved |= leaf.interpolated;
                lists |= matches!(leaf.kind, LeafKind::List(..));
            }
        }
        if lists {
            table.check(protocol, actor, row)?;
        }
        let rules = &world.rules[index as usize];
        if layout.motion.is_some() || layout.input.is_some() {
            let period = rules.period().map_or(0, |period| period.as_millis().min(0xffff) as u64);
            let motion = u64::from(rules.teleports << 1 | u8::from(moved));
            let steps = layout.steps.zip(layout.motion).map_or(0, |(steps, was)| {
                if (motion | was.get(old)) & 1 == 1 {
                    u64::from(rules.input as u8)
                } else {
                    steps.get(old)
                }
            });
            let internal = [
                (layout.motion, motion),
                (layout.period, period),
                (layout.steps, steps),
                (layout.input, rules.input.into()),
            ];
            let cells = internal.iter().filter_map(|(cell, value)| cell.zip(Some(*value)));
            for (at, (cell, value)) in (layout.leaves.len() - cells.clone().count()..).zip(cells) {
                if cell.get(table.fresh.all()) != value {
                    cell.set(&mut table.fresh.all_mut(), value);
                    self.differing.push(at);
                }
            }
            if moved {
                self.moving.push((index, entry.id));
            }
        }
        self.commit(protocol, actor, entry, tick, first);

        let status = &mut self.statuses[index as usize];
        if !self.differing.is_empty() && status.last != tick {
            (status.previous, status.last) = (status.last, tick);
        }
        if first || lists {
            status.numbers_since = tick;
        }
        if first || entry.is(Entry::FORCED) {
            status.paced = rules.frequency.is_some();
            // Its frequency may have gone up, and then the wait that the old one set is void.
            let latest = world.time + rules.period().unwrap_or_default();
            if status.due > latest + EARLY {
                (status.due, status.waiting) = (latest, false);
            }
        }
        if status.last == tick
            && status.paced
            && let Some(period) = rules.period()
        {
            // An update ahead of its time starts a new beat, or each would put off the next further.
            let on_beat = status.due <= world.time + EARLY && world.time < status.due + period;
            status.due = if on_beat { status.due } else { world.time } + period;
        }
        Ok(regrouped)
    }

    /// Makes an actor's first shadow: what the level placed, or else the fresh row.
    fn begin(&mut self, actor: &ActorType, world: &World, index: u32, entry: Entry, tick: u64) {
        let (table, layout) = (&mut self.tables[usize::from(entry.kind)], &actor.layout);
        let (row, leaves) = (entry.row as usize, layout.leaves.len());
        let placed = world.level.placed.get(&entry.id).filter(|_| entry.id.is_level());
        let source = placed.map_or(table.fresh.all(), |(_, placed)| placed.all());
        table.rows.row_mut(row, layout.size()).copy_from(source);
        if layout.has_initial_or_owner {
            table.initial.ensure_row(row, layout.size()).copy_from(source);
        }
        let born = if placed.is_some() { 0 } else { tick };
        table.stamps.resize(table.stamps.len().max((row + 1) * leaves), Stamp::default());
        table.stamps[row * leaves..][..leaves].fill(Stamp { tick: born, link: 0 });
        let status = &mut self.statuses[index as usize];
        (status.shadowed, status.last) = (true, born);
    }

    /// Stamps the differing leaves and copies the fresh row to the shadow.
    fn commit(
        &mut self,
        protocol: &Protocol,
        actor: &ActorType,
        entry: Entry,
        tick: u64,
        first: bool,
    ) {
        let (table, layout) = (&mut self.tables[usize::from(entry.kind)], &actor.layout);
        let stamps =
            &mut table.stamps[entry.row as usize * layout.leaves.len()..][..layout.leaves.len()];
        let mut shadow = table.rows.row_mut(entry.row as usize, layout.size());
        let fresh = table.fresh.all();
        for &at in &self.differing {
            let stamp = &mut stamps[at];
            match layout.leaves[at].kind {
                LeafKind::Cell(cell) if cell.drifts => {
                    self.history.record(stamp, cell.get(shadow.as_row()), tick);
                }
                LeafKind::Cell(_) => {}
                LeafKind::List(at, list) => {
                    self.logs.record(
                        protocol.schema(),
                        stamp,
                        list,
                        &shadow.lists[at],
                        &fresh.lists[at],
                        tick,
                    );
                    shadow.lists[at].clone_from(&fresh.lists[at]);
                }
            }
            stamp.tick = tick;
        }
        for switch in layout.switches.iter().filter(|switch| fresh.bytes[switch.flag] == 0) {
            // Old edits would spell out what is now withheld.
            for at in switch.leaves.clone() {
                match layout.leaves[at].kind {
                    LeafKind::List(..) => self.logs.discard(&mut stamps[at]),
                    LeafKind::Cell(_) => stamps[at].link = 0,
                }
            }
        }
        if entry.id.is_level() {
            // A client that has not placed the level yet cannot use a part of one of these.
            for unit in &layout.units {
                if stamps[unit.clone()].iter().any(|stamp| stamp.tick == tick) {
                    let placed = stamps[unit.clone()].iter_mut().filter(|stamp| stamp.tick == 0);
                    placed.for_each(|stamp| stamp.tick = tick);
                }
            }
        }
        if layout.has_frozen && !first {
            for leaf in layout.leaves.iter().filter(|leaf| leaf.frozen) {
                if let LeafKind::Cell(cell) = leaf.kind {
                    cell.set(&mut table.fresh.all_mut(), cell.get(shadow.as_row()));
                }
            }
        }
        shadow.reborrow().bytes.copy_from_slice(&table.fresh.bytes);
    }
}
