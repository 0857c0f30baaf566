//! The received state of each replica, kept apart from the game's copy.
//!
//! An update is applied whole to the received row, then copied to the game's struct where it
//! changed, and only then do notifications run.

mod config;
mod event;
mod interpolation;
mod level;
mod references;
pub(crate) mod slots;

use std::collections::VecDeque;
use std::time::Duration;

use bitvec::vec::BitVec;
pub use config::ClientConfig;
pub use event::{ClientEvent, Start};

use self::interpolation::Interpolation;
use self::references::References;
use self::slots::Applied;
use crate::collections::Map;
use crate::ids::{ActorId, ActorIndex, ByActor, ByType, RowIndex, Slot, Tick, TypeIndex};
use crate::prediction::client::Prediction;
use crate::prefetch::{prefetch, prefetch_slice};
use crate::row::{Changes, Mode, Row, RowMut, Rows, Size};
use crate::schema::{ActorSchema, Limits, View};
use crate::wire::bits::BitReader;
use crate::wire::messages::DespawnReason;
use crate::wire::packet::Moment;
use crate::wire::record::{FullHeader, RecordReader};
use crate::wire::whole::Decoder;
use crate::wire::{Decoded, Fault};
use crate::world::{Entry, Protocol, Rules, World};

const INVALID: Fault = Fault::Invalid("a field holds no valid value");
/// What a replica costs besides its row.
const REPLICA_WEIGHT: usize = 256;

/// Where a replica's next state comes from.
pub(crate) enum Body<'a, 'b> {
    Full(FullHeader, &'a mut BitReader<'b>),
    Delta(&'a mut BitReader<'b>),
    /// A row from the feed, with defaults in the fields that its view does not see.
    Whole(FullHeader, Row<'a>),
    /// The level as this client placed it.
    AsPlaced,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct State {
    pub(crate) tick: Tick,
    pub(crate) slot: Option<Slot>,
    /// Zero until it has a received row.
    weight: usize,
}

/// Memory that decoding needs.
#[derive(Debug, Default)]
struct Scratch {
    changes: Changes,
    spare: Rows,
    row: Rows,
    /// Of the last read.
    work: usize,
}

pub(crate) struct Replicas {
    /// The received rows of each type, by the actor's row.
    tables: ByType<Rows>,
    /// By actor index.
    states: ByActor<State>,
    /// For a level actor that the game has not placed, the leaves that the server has sent.
    sent_leaves: Map<ActorId, BitVec>,
    references: References,
    pub(crate) interpolation: Interpolation,
    pub(crate) prediction: Prediction,
    pub(crate) now: Duration,
    weight: usize,
    max_weight: usize,
    /// This frame's [`Decoder::work`], with the copying that followed it.
    pub(crate) work: usize,
    scratch: Scratch,
}

impl Scratch {
    /// Reads `body` into `row`, which holds the state of the tick `held`, and notes the changes.
    #[inline]
    fn read(
        &mut self,
        protocol: &Protocol,
        (actor, placed): (&ActorSchema, Option<Row<'_>>),
        (tick, held): (Tick, Tick),
        body: Body<'_, '_>,
        (row, mut read_leaves): (&mut RowMut<'_>, Option<&mut BitVec>),
    ) -> Decoded<()> {
        let (changes, limits, root) = (&mut self.changes, protocol.limits(), &actor.layout.root);
        changes.begin(row.as_row());
        self.work = 0;
        let from_level = !matches!(
            body,
            Body::Delta(_) | Body::Full(FullHeader { id: ActorId(..ActorId::FIRST_LEVEL), .. }, _)
        );
        if from_level {
            changes.keep_lists(row.as_row(), Size::ZERO, root.size);
            row.copy_from(placed.unwrap_or(actor.default.all()));
            read_leaves.iter_mut().for_each(|read| read.fill(false));
        }
        let (view, reader) = match body {
            Body::Full(_, reader) if from_level => {
                (None, (reader.control(1)? == 1).then_some(reader))
            }
            Body::Full(header, reader) => (Some(header.view), Some(reader)),
            Body::Delta(reader) => (None, Some(reader)),
            Body::Whole(header, whole) if header.id.is_level() => {
                let leaves = actor.layout.leaves.iter().enumerate();
                for (at, leaf) in leaves.filter(|(_, leaf)| header.view.follows(leaf)) {
                    leaf.copy(whole, row);
                    read_leaves.iter_mut().for_each(|read| read.set(at, true));
                }
                (None, None)
            }
            Body::Whole(_, whole) => {
                row.copy_from(whole);
                (None, None)
            }
            Body::AsPlaced => (None, None),
        };
        if let Some(reader) = reader {
            let decoder = Decoder::new(protocol.schema(), limits, limits.actor_budget(), reader);
            let mut record =
                RecordReader { decoder, changes, spare: &mut self.spare, tick, held, read_leaves };
            match view {
                Some(view) => record.full(actor, view, row)?,
                None => record.delta(root, row)?,
            }
            self.work = record.decoder.work;
        }
        for (at, list) in row.lists.iter_mut().enumerate().filter(|list| self.changes.lists[list.0])
        {
            self.work = self.work.saturating_add(self.changes.old.lists[at].weight());
            // A replica is charged for what it holds now, so it may not keep what it once held.
            list.trim();
        }
        self.changes.end(row.as_row());
        Ok(())
    }

    /// As [`read`](Self::read), over the type's defaults in the scratch row.
    fn read_fresh(
        &mut self,
        protocol: &Protocol,
        actor: &ActorSchema,
        tick: Tick,
        body: Body<'_, '_>,
        read_leaves: Option<&mut BitVec>,
    ) -> Decoded<()> {
        let mut row = std::mem::take(&mut self.row);
        row.clone_from(&actor.default);
        let result = self.read(
            protocol,
            (actor, None),
            (tick, Tick::MAX),
            body,
            (&mut row.all_mut(), read_leaves),
        );
        self.row = row;
        result
    }
}

impl Replicas {
    pub(crate) fn new(protocol: &Protocol, config: &ClientConfig) -> Self {
        Self {
            tables: vec![Rows::default(); protocol.types().len()].into(),
            states: ByActor::new(),
            sent_leaves: Map::default(),
            references: References::default(),
            interpolation: Interpolation::new(config.max_extrapolation),
            prediction: Prediction::new(config.correction_time),
            now: Duration::ZERO,
            weight: 0,
            max_weight: config.max_world_bytes,
            work: 0,
            scratch: Scratch::default(),
        }
    }

    /// Counts memory that lasts as long as the session.
    pub(crate) fn charge(&mut self, bytes: usize) -> Decoded<()> {
        self.weight += bytes;
        if self.weight > self.max_weight {
            return Err(Fault::Limit("ClientConfig::max_world_bytes"));
        }
        Ok(())
    }

    #[inline]
    fn spend(&mut self, work: usize) {
        self.work = self.work.saturating_add(work);
    }

    #[inline]
    pub(crate) fn state(&self, index: ActorIndex) -> State {
        self.states.get(index).copied().unwrap_or_default()
    }

    #[inline]
    fn state_mut(&mut self, index: ActorIndex) -> &mut State {
        if self.states.len() <= index.as_usize() {
            self.states.resize(index.as_usize() + 1, State::default());
        }
        &mut self.states[index]
    }

    /// Asks for what an update of a replica will read.
    #[inline]
    pub(crate) fn prefetch(
        &self,
        world: &World,
        index: ActorIndex,
        kind: TypeIndex,
        row: RowIndex,
    ) {
        let (table, size) = (&self.tables[kind], world.protocol().actor(kind).layout.size());
        world.entries().get(index).inspect(|entry| prefetch(*entry));
        self.states.get(index).inspect(|state| prefetch(*state));
        world.prefetch_struct(kind, row);
        if (row.as_usize()) < table.len {
            prefetch_slice(table.row(row.as_usize(), size).bytes, 2);
        }
    }

    pub(crate) fn bind(&mut self, index: ActorIndex, slot: Option<Slot>) {
        self.state_mut(index).slot = slot;
    }

    /// A replica's received row, which for an untouched level actor is the one placed.
    pub(crate) fn received<'a>(&'a self, world: &'a World, index: ActorIndex) -> Option<Row<'a>> {
        let entry = world.entry(index);
        if self.state(index).weight == 0 {
            return world.level().placed_row(entry.id);
        }
        Some(
            self.tables[entry.type_index]
                .row(entry.row.as_usize(), world.protocol().actor(entry.type_index).layout.size()),
        )
    }

    /// Reads past a record that is out of date.
    pub(crate) fn skip(
        &mut self,
        protocol: &Protocol,
        kind: TypeIndex,
        moment: Moment,
        body: Body<'_, '_>,
    ) -> Decoded<Applied> {
        self.scratch.read_fresh(protocol, protocol.actor(kind), moment.tick, body, None)?;
        self.spend(self.scratch.work);
        Ok(Applied::Nothing)
    }

    pub(crate) fn spawn(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        FullHeader { type_index: kind, view, id }: FullHeader,
        moment: Moment,
        body: Body<'_, '_>,
    ) -> Decoded<(ActorIndex, Applied)> {
        let actor = protocol.actor(kind);
        let leaves = || BitVec::repeat(false, actor.layout.leaves.len());
        let sent = id.is_level().then(|| self.sent_leaves.entry(id).or_insert_with(leaves));
        self.scratch.read_fresh(protocol, actor, moment.tick, body, sent)?;
        let rules = Rules::of_replica(id, protocol.spec(kind));
        let index = world
            .add_from_row(Entry::new(id, kind), self.scratch.row.all(), Mode::WIRE, rules)
            .ok_or(INVALID)?;
        world.set_view(index, view);
        let (row, fresh) = (world.entry(index).row.as_usize(), &mut self.scratch.row);
        let row = self.tables[kind].ensure_row(row, actor.layout.size());
        row.bytes.copy_from_slice(&fresh.bytes);
        row.lists.swap_with_slice(&mut fresh.lists);
        self.announce(protocol, world, index, moment)?;
        world.run_on_spawn(index);
        self.references.arrived(id);
        Ok((index, Applied::Event(ClientEvent::Spawned(world.any_ref(index)))))
    }

    #[inline]
    pub(crate) fn update(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        index: ActorIndex,
        moment: Moment,
        body: Body<'_, '_>,
    ) -> Decoded<Applied> {
        let (entry, state) = (world.entry(index), self.state(index));
        let actor = protocol.actor(entry.type_index);
        let mut row =
            self.tables[entry.type_index].ensure_row(entry.row.as_usize(), actor.layout.size());
        let (mut placed, mut sent) = (None, None);
        if entry.id.is_level() {
            placed = world.level().placed_row(entry.id);
            sent = self.sent_leaves.get_mut(&entry.id);
            placed.filter(|_| state.weight == 0).inspect(|placed| row.copy_from(*placed));
        }
        let view = match &body {
            Body::Full(header, _) | Body::Whole(header, _) => header.view,
            Body::Delta(_) => entry.view,
            Body::AsPlaced => View::default(),
        };
        self.scratch.read(
            protocol,
            (actor, placed),
            (moment.tick, state.tick),
            body,
            (&mut row, sent),
        )?;
        world.set_view(index, view);
        let update = self.scratch.changes.update(row.as_row());
        let changed = update.part(Size::ZERO, actor.layout.own).is_changed();
        if changed {
            world.assign(index, update, Mode::WIRE).ok_or(INVALID)?;
        }
        self.announce(protocol, world, index, moment)?;
        let event =
            (changed || view != entry.view).then(|| ClientEvent::Changed(world.any_ref(index)));
        Ok(event.map_or(Applied::Nothing, Applied::Event))
    }

    /// Finishes an update whose row and struct are written: accounts, smoothing, notifications.
    #[inline]
    fn announce(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        index: ActorIndex,
        moment: Moment,
    ) -> Decoded<()> {
        let entry = world.entry(index);
        let actor = protocol.actor(entry.type_index);
        self.state_mut(index).tick = moment.tick;
        let mut work = std::mem::take(&mut self.scratch.work);
        let row = self.tables[entry.type_index].row(entry.row.as_usize(), actor.layout.size());
        let state = &mut self.states[index];
        let first = state.weight == 0;
        if first || self.scratch.changes.lists.contains(&true) {
            let lists: usize = row.lists.iter().map(Rows::weight).sum();
            let weight = REPLICA_WEIGHT + 2 * (actor.layout.size().weight() + lists);
            self.weight = self.weight - std::mem::replace(&mut state.weight, weight) + weight;
            if lists > protocol.limits().actor_bytes + actor.default.weight() {
                return Err(Fault::Limit(Limits::ACTOR_BYTES));
            } else if self.weight > self.max_weight {
                return Err(Fault::Limit("ClientConfig::max_world_bytes"));
            }
        }
        if actor.input.is_some() {
            self.prediction.reconcile(actor, world, index, row, self.now);
            work = work.saturating_add(self.prediction.work_of(entry.id));
        }
        if actor.layout.motion.is_some() {
            self.interpolation.record(&actor.layout, world, index, row, moment.time);
        }
        if !actor.layout.watched.is_empty() {
            let notified = notify(actor, world, index, row, &mut self.scratch.changes);
            if (notified || first) && actor.layout.watches_refs {
                self.references.watch(protocol, actor, entry.id, row);
            }
            if notified {
                let watched = actor.layout.watched.iter().flat_map(|node| node.of(row).lists);
                work = work.saturating_add(watched.map(Rows::weight).sum());
            }
        }
        self.spend(work);
        Ok(())
    }

    /// Does one thing that an earlier update or the game left to do.
    #[inline]
    pub(crate) fn follow_up(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
    ) -> Decoded<Option<Applied>> {
        if let Some(id) = world.level_mut().take_newly_placed() {
            return self.place(protocol, world, id).map(Some);
        }
        let Some((holder, target)) = self.references.next_resolved() else { return Ok(None) };
        let Some(index) = world.index_of(holder).filter(|_| world.index_of(target).is_some())
        else {
            return Ok(Some(Applied::Nothing));
        };
        let entry = world.entry(index);
        let actor = protocol.actor(entry.type_index);
        let row = self.tables[entry.type_index].row(entry.row.as_usize(), actor.layout.size());
        let leaves = actor
            .layout
            .leaves
            .iter()
            .filter(|leaf| protocol.schema().leaf_refers_to(leaf, row, target));
        self.scratch.changes.mark(row, leaves.map(|leaf| leaf.span()));
        self.scratch.changes.resolved = Some(target);
        notify(actor, world, index, row, &mut self.scratch.changes);
        self.spend(self.state(index).weight);
        Ok(Some(Applied::Event(ClientEvent::Changed(world.any_ref(index)))))
    }

    pub(crate) fn remove(
        &mut self,
        world: &mut World,
        index: ActorIndex,
        reason: DespawnReason,
    ) -> Applied {
        let (entry, actor) = (world.entry(index), world.any_ref(index));
        let state = std::mem::take(self.state_mut(index));
        self.interpolation.stop(world, index);
        self.prediction.forget(entry.id);
        self.references.unwatch(entry.id);
        self.sent_leaves.remove(&entry.id);
        if state.weight > 0 {
            self.weight -= state.weight;
            let size = world.protocol().actor(entry.type_index).layout.size();
            self.tables[entry.type_index]
                .row_mut(entry.row.as_usize(), size)
                .lists
                .fill_with(Rows::default);
        }
        world.remove_replica(index).map_or(Applied::Nothing, |state| {
            Applied::Event(ClientEvent::Despawned { actor, state, reason })
        })
    }

    pub(crate) fn remove_all(&mut self, world: &mut World, events: &mut VecDeque<ClientEvent>) {
        for index in world.entries().keys() {
            if world.entry(index).is_alive()
                && !world.entry(index).is_local()
                && let Applied::Event(event) =
                    self.remove(world, index, DespawnReason::Disconnected)
            {
                events.push_back(event);
            }
        }
        world.level_mut().forget_removed();
        self.weight = 0;
        self.interpolation.restart();
    }

    /// Moves interpolated and predicted actors to where they are drawn.
    pub(crate) fn smooth(&mut self, world: &mut World) {
        self.interpolation.advance(world, self.now);
        self.prediction.advance(world, self.now);
    }
}

/// Runs the notifications of the fields that changed. True if there were any.
fn notify(
    actor: &ActorSchema,
    world: &mut World,
    index: ActorIndex,
    row: Row<'_>,
    changes: &mut Changes,
) -> bool {
    let mut any = false;
    for node in &actor.layout.watched {
        if changes.update(row).part(node.at, node.size).is_changed() {
            changes.complete_old(row, node.at, node.size);
            any = true;
        }
    }
    if any {
        world.run_notifications(index, changes.update(row));
    }
    any
}
