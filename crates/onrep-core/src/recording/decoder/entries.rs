//! Reading one entry, and making its change to the state.

use std::sync::Arc;
use std::time::Duration;

use crate::ids::{ActorId, Level, Placing, TypeIndex};
use crate::recording::bytes::{Mask, Reader, unzigzag};
use crate::recording::chunk::{MAX_TIME, Micros};
use crate::recording::error::{Flaw, Parsed};
use crate::recording::state::{Actor, Clock, KEPT_VIEW, REASONS, State, When, code};
use crate::recording::values::ValueReader;
use crate::row::Rows;
use crate::schema::{ActorLayout, LeafKind, Schema, View};
use crate::wire::messages::{DespawnReason, TimeScale};
use crate::world::TickInterval;

pub(super) const WORLD_LIMIT: &str = "`ClientConfig::max_world_bytes`; raise that";
const VALUE_LIMIT: &str = "its own `Limits`, which no recording passes; use another copy";
/// A client holds its defaults in the fields that it does not see, which its server does not count.
const VALUE_SLACK: usize = 1 << 20;
/// What an actor's row costs to keep besides its contents, and what a level or a destroyed level actor does.
const ACTOR_WEIGHT: usize = 64;
const LEVEL_WEIGHT: usize = 128;
const NO_ACTOR: Flaw = Flaw::Invalid("an entry is for an actor that is not there");

/// What an entry has done.
#[derive(Debug)]
pub(crate) enum Entry {
    /// The actor in this slot is new, or has another view.
    Whole(usize),
    /// [`Entries::changed`] has the leaves.
    Changes(usize),
    End(ActorId, DespawnReason),
    Call(RecordedCall),
    Removed(ActorId, Option<Placing>),
    Loaded(Level, Placing),
    Unloaded(Level, Placing),
    Scale,
    Reset,
}

/// Its arguments are in [`Entries::arguments`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct RecordedCall {
    pub(crate) actor: ActorId,
    pub(crate) type_index: TypeIndex,
    pub(crate) call: u16,
    /// The point of the timeline at which it is to run, if it waits for its actor's motion.
    pub(crate) time: Option<Duration>,
}

pub(super) enum Read {
    Entry(Entry),
    /// It only dates those that follow.
    Time,
    /// It is of a later time, and has not been read.
    TooEarly,
}

pub(crate) struct Entries {
    schema: Arc<Schema>,
    pub(crate) state: State,
    pub(crate) changed: Mask,
    pub(crate) arguments: Rows,
    /// Of the ticks that have been read, whatever seeks lay between them.
    pub(crate) interval: TickInterval,
    pub(super) last_slot: usize,
    /// During a seek, the actors from before it. Taking over their rows spares an allocation for each.
    pub(super) spare: Vec<Option<Actor>>,
    /// The memory of the actors.
    weight: usize,
    max_weight: usize,
}

fn weight_of(actor: &Actor) -> usize {
    ACTOR_WEIGHT + actor.row.all().size().weight() + actor.row.bytes.len() / 4 + actor.weight
}

fn time(micros: Micros) -> Parsed<Micros> {
    if micros <= MAX_TIME { Ok(micros) } else { Err(Flaw::Invalid("a time is out of range")) }
}

fn read_id(reader: &mut Reader<'_>) -> Parsed<ActorId> {
    let id = Some(ActorId(reader.number()?)).filter(|id| id.0 != 0 && !id.is_client_made());
    id.ok_or(Flaw::Invalid("an actor's id is out of range"))
}

fn read_scale(reader: &mut Reader<'_>) -> Parsed<TimeScale> {
    let steady = Duration::from_micros(time(reader.number()?)?);
    let game = Duration::from_micros(time(reader.number()?)?);
    let scale =
        Some(f32::from_bits(reader.number()? as u32)).filter(|it| TimeScale::RANGE.contains(it));
    Ok(TimeScale {
        steady,
        game,
        scale: scale.ok_or(Flaw::Invalid("a time scale is out of range"))?,
    })
}

impl Entries {
    pub(super) fn new(schema: Arc<Schema>, max_weight: usize) -> Self {
        let (state, changed, arguments, interval) = Default::default();
        Self {
            schema,
            state,
            changed,
            arguments,
            interval,
            last_slot: 0,
            spare: Vec::new(),
            weight: 0,
            max_weight,
        }
    }

    pub(super) fn clear(&mut self) {
        self.spare = std::mem::take(&mut self.state).actors;
        self.weight = 0;
    }

    /// The memory that is left once `more` is taken.
    #[inline]
    fn room_after(&self, more: usize) -> Parsed<usize> {
        let State { actors, levels, removed, .. } = &self.state;
        // A `Vec` may have twice the room that it uses.
        let tables = 2 * size_of_val(&actors[..]) + (levels.len() + removed.len()) * LEVEL_WEIGHT;
        let room = self
            .max_weight
            .checked_sub(self.weight + tables)
            .and_then(|room| room.checked_sub(more));
        room.ok_or(Flaw::Limit(WORLD_LIMIT))
    }

    /// How far a value's lists may grow if they hold `held`, and the limit that says so.
    #[inline]
    fn room_for_value(&self, limit: usize, held: usize) -> Parsed<(usize, &'static str)> {
        let own = (2 * limit + VALUE_SLACK).saturating_sub(held);
        Ok((self.room_after(0)?, WORLD_LIMIT).min((own, VALUE_LIMIT)))
    }

    #[inline]
    pub(super) fn read(&mut self, reader: &mut Reader<'_>, until: Micros) -> Parsed<Read> {
        let before = *reader;
        let first = reader.number()?;
        if first & 1 == 0 {
            return self.changes(first >> 1, reader).map(Read::Entry);
        }
        match first >> 1 {
            code::CLOCK => {
                let at = time(self.state.clock.at.saturating_add(reader.number()?))?;
                if at > until {
                    *reader = before;
                    return Ok(Read::TooEarly);
                }
                self.state.clock =
                    Clock { at, steady: time(reader.difference(self.state.clock.steady_at(at))?)? };
            }
            code::WHEN => {
                let When { tick, millis } = self.state.when;
                self.state.when =
                    When { tick: reader.difference(tick)?, millis: reader.difference(millis)? };
                time(self.state.when.millis.saturating_mul(1000))?;
                self.state.arrival = self.state.clock;
                self.measure_interval(When { tick, millis });
            }
            code => return self.other(code, reader).map(Read::Entry),
        }
        Ok(Read::Time)
    }

    fn measure_interval(&mut self, before: When) {
        let now = self.state.when;
        if before.tick != 0 && now.tick > before.tick && now.millis >= before.millis {
            let seconds = (now.millis - before.millis) as f64 / 1000.0;
            self.interval.observe(seconds / (now.tick - before.tick) as f64);
        }
    }

    fn other(&mut self, code: u64, reader: &mut Reader<'_>) -> Parsed<Entry> {
        Ok(match code {
            code::WHOLE => self.whole(reader)?,
            code::END => {
                let slot = self.slot(reader.number()?);
                let actor =
                    self.state.actors.get_mut(slot).and_then(Option::take).ok_or(NO_ACTOR)?;
                self.weight -= weight_of(&actor);
                let reason = REASONS
                    .get(reader.count()?)
                    .ok_or(Flaw::Invalid("an actor ends for no known reason"))?;
                Entry::End(actor.id, *reason)
            }
            code::CALL => Entry::Call(self.call(reader)?),
            code::REMOVED => {
                let id = Some(read_id(reader)?).filter(|id| id.is_level()).ok_or(NO_ACTOR)?;
                let placing = reader.optional()?.map(Placing);
                self.room_after(LEVEL_WEIGHT)?;
                self.state.removed.insert(id, placing);
                Entry::Removed(id, placing)
            }
            code::LOADED => {
                let (placing, level) = (Placing(reader.number()?), Level::new(reader.text()?));
                self.room_after(LEVEL_WEIGHT)?;
                self.state.levels.insert(placing, level);
                Entry::Loaded(level, placing)
            }
            code::UNLOADED => {
                let placing = Placing(reader.number()?);
                let level = self
                    .state
                    .unload(placing)
                    .ok_or(Flaw::Invalid("a level is unloaded that was not loaded"))?;
                Entry::Unloaded(level, placing)
            }
            code::SCALE => {
                self.state.scale = read_scale(reader)?;
                Entry::Scale
            }
            code::RESET => {
                self.state.reset(read_scale(reader)?);
                self.weight = 0;
                Entry::Reset
            }
            _ => return Err(Flaw::Invalid("an entry is of no known kind")),
        })
    }

    /// One that is out of range is past any table.
    #[inline]
    fn slot(&mut self, code: u64) -> usize {
        let distance = unzigzag(code).try_into().ok();
        self.last_slot =
            distance.and_then(|it| self.last_slot.checked_add_signed(it)).unwrap_or(usize::MAX);
        self.last_slot
    }

    fn read_type(&self, reader: &mut Reader<'_>) -> Parsed<TypeIndex> {
        let position =
            Some(reader.count()?).filter(|position| *position < self.schema.actors().len());
        position.map(TypeIndex::from).ok_or(Flaw::Invalid("an actor is of no known type"))
    }

    fn whole(&mut self, reader: &mut Reader<'_>) -> Parsed<Entry> {
        let slot = self.slot(reader.number()?);
        let (id, type_index) = (read_id(reader)?, self.read_type(reader)?);
        let view = View::from_bits_retain(reader.number()? as u8) & KEPT_VIEW;
        let layout = &self.schema.actor(type_index).layout;
        let new_slots = slot.saturating_add(1).saturating_sub(self.state.actors.len());
        let slots = new_slots.saturating_mul(2 * size_of::<Option<Actor>>());
        self.room_after(slots.saturating_add(layout.size().weight()))?;

        let spare = self.spare.get_mut(slot).and_then(Option::take);
        let mut row =
            spare.filter(|it| it.type_index == type_index).map_or_else(Rows::default, |it| it.row);
        row.clear();
        row.resize(1, layout.size());
        let when = self.state.when;
        let mut actor = Actor { id, type_index, view, held: Mask::default(), row, when, weight: 0 };
        reader.mask(layout.leaves.len(), &mut actor.held)?;
        let room = self.room_for_value(self.schema.limits.actor_bytes, 0)?;
        let mut values = ValueReader::new(&self.schema, reader, room);
        for position in actor.held.iter() {
            match layout.leaves[position].kind {
                LeafKind::Cell(cell) => values.cell(cell, &mut actor.row.all_mut())?,
                LeafKind::List(at, list) => values.whole_list(list, &mut actor.row.lists[at])?,
            }
        }
        actor.weight = room.0 - values.room;
        self.weight += weight_of(&actor);
        self.weight -= self.state.put(slot, actor).as_ref().map_or(0, weight_of);
        Ok(Entry::Whole(slot))
    }

    #[inline]
    fn changes(&mut self, code: u64, reader: &mut Reader<'_>) -> Parsed<Entry> {
        let slot = self.slot(code);
        let held = self.state.actors.get(slot).and_then(Option::as_ref).ok_or(NO_ACTOR)?.weight;
        let room = self.room_for_value(self.schema.limits.actor_bytes, held)?;
        let actor = self.state.actors[slot].as_mut().ok_or(NO_ACTOR)?;
        let ActorLayout { leaves, .. } = &self.schema.actor(actor.type_index).layout;
        reader.mask(leaves.len(), &mut self.changed)?;
        let mut values = ValueReader::new(&self.schema, reader, room);
        let mut row = actor.row.all_mut();
        for position in self.changed.iter() {
            match leaves[position].kind {
                LeafKind::Cell(cell) => values.cell(cell, &mut row)?,
                LeafKind::List(at, list) => values.list_changes(list, &mut row.lists[at])?,
            }
        }
        actor.when = self.state.when;
        actor.weight = held + room.0 - values.room;
        self.weight = self.weight - held + actor.weight;
        Ok(Entry::Changes(slot))
    }

    fn call(&mut self, reader: &mut Reader<'_>) -> Parsed<RecordedCall> {
        let (actor, type_index) = (read_id(reader)?, self.read_type(reader)?);
        let call = reader.count()?;
        let declared = self
            .schema
            .actor(type_index)
            .calls
            .get(call)
            .ok_or(Flaw::Invalid("a call is of no known kind"))?;
        let time = reader.optional()?.map(Duration::from_millis);
        let node = self.schema.layout(declared.arguments);
        let room = self.room_for_value(self.schema.limits.call_bytes, 0)?;
        self.arguments = Rows::single(node.stride());
        ValueReader::new(&self.schema, reader, room).whole(node, &mut self.arguments.all_mut())?;
        Ok(RecordedCall { actor, type_index, call: call as u16, time })
    }
}
