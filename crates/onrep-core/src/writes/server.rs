//! Taking an owner's writes, and noticing the server's own.

use std::time::Duration;

use super::{assign, copy, differs, is_after};
use crate::calls::{Attempt, Delivered, REJECTION_WORK, RejectReason, Rejection};
use crate::collections::Map;
use crate::ids::{ActorId, ActorIndex, ClientId, Era};
use crate::row::{Changes, Mode, Row, Rows};
use crate::schema::{ActorLayout, Limits, OwnerField, WrittenCells};
use crate::versions::{Dialect, TypePlan};
use crate::wire::messages::{Kind, WritesHeader};
use crate::wire::whole::{Decoder, ITEM_WORK};
use crate::wire::{Decoded, Fault};
use crate::world::{Owner, World};

/// A longer gap than this is an outage, and the move that ends it is given [`FIRST_MOVE`].
const MAX_GAP: Duration = Duration::from_millis(250);
const FIRST_MOVE: Duration = Duration::from_millis(16);

/// An actor with `from_owner` fields that a client owns directly.
#[derive(Debug)]
struct Written {
    /// A level actor can give up its id before it is forgotten here.
    index: ActorIndex,
    writer: ClientId,
    /// The actor as it was last looked at. It is kept so that its `Tracked` fields are not copied.
    current: Rows,
    /// The fields as the owner knows or will know them to be.
    agreed: Rows,
    /// The owner's time of its last message.
    millis: Option<u16>,
}

impl Written {
    fn look(&mut self, world: &World, index: ActorIndex) {
        world.store(index, self.current.all_mut(), Mode::TRACKING);
    }

    /// The parent in `row`, if this is the field that holds one and the actor has another.
    fn new_parent(
        &self,
        layout: &ActorLayout,
        field: &OwnerField,
        row: Row<'_>,
    ) -> Option<ActorId> {
        let cell = layout.parent.filter(|_| field.is_placement)?;
        (cell.get(row) != cell.get(self.current.all())).then(|| ActorId(cell.get(row)))
    }

    /// Reads a message's values into `received`, and gives the positions of those that are not overruled.
    fn read_fields(
        &self,
        cells: &WrittenCells,
        overruled: &[u16],
        decoder: &mut Decoder<'_, '_>,
        received: &mut Rows,
    ) -> Decoded<Vec<usize>> {
        let mut current = Vec::new();
        for (position, field) in cells.fields.iter().enumerate() {
            if !decoder.reader.flag()? {
                continue;
            }
            let count = decoder.reader.sized(2)? as u16;
            // The validator is given all of the field, of which the owner may write only a part.
            received.all_mut().copy_part(self.current.all(), field.node.at, field.node.size);
            for part in &field.parts {
                decoder.value(part, &mut received.all_mut())?;
            }
            if overruled.get(position) == Some(&count) {
                current.push(position);
            }
        }
        Ok(current)
    }

    /// As [`read_fields`](Self::read_fields), for a client with an older schema. A part that it lacks stays as it is.
    fn read_older_fields(
        &self,
        (dialect, plan): (&Dialect, &TypePlan),
        cells: &WrittenCells,
        overruled: &[u16],
        decoder: &mut Decoder<'_, '_>,
        received: &mut Rows,
    ) -> Decoded<Vec<usize>> {
        let layout = &dialect.schema.actor(plan.old).layout;
        let mut sent = Rows::single(layout.size());
        let mut budget = dialect.schema.limits.call_bytes;
        let mut current = Vec::new();
        for (older, write) in
            layout.written.iter().flat_map(|cells| &cells.fields).zip(&plan.writes)
        {
            if !decoder.reader.flag()? {
                continue;
            }
            let count = decoder.reader.sized(2)? as u16;
            for part in &older.parts {
                decoder.value(part, &mut sent.all_mut())?;
            }
            let node = &cells.fields[write.position].node;
            received.all_mut().copy_part(self.current.all(), node.at, node.size);
            let converter = &dialect.translation.converter;
            let converted =
                converter.run_all(&write.ops, sent.all(), &mut received.all_mut(), &mut budget);
            converted.map_err(|_| Fault::Limit(Limits::CALL_BYTES))?;
            if overruled.get(write.position) == Some(&count) {
                current.push(write.position);
            }
        }
        decoder.work += dialect.schema.limits.call_bytes - budget;
        Ok(current)
    }

    /// Overrules the fields that the server's game has written.
    fn notice_changes(&mut self, world: &mut World, index: ActorIndex, cells: &WrittenCells) {
        if world.guard(index, || self.look(world, index)).is_none() {
            return;
        }
        for (position, field) in cells.fields.iter().enumerate() {
            if differs(field, [self.current.all(), self.agreed.all()]) {
                copy(field, self.current.all(), &mut self.agreed.all_mut());
                overrule(world, index, cells, position);
            }
        }
    }
}

fn overrule(world: &mut World, index: ActorIndex, cells: &WrittenCells, position: usize) {
    let counts = &mut world.notes_mut(index).overruled;
    counts.resize(cells.fields.len(), 0);
    counts[position] = counts[position].wrapping_add(1);
}

/// The client that owns an actor directly, unless the actor is ending or is hidden from it. A client
/// that loses its replica forgets how far its numbers had got, so it has to start as a new owner does.
fn writer_of(world: &World, index: ActorIndex) -> Option<ClientId> {
    let Some(Owner::Client(owner)) = world.rules(index).owner else { return None };
    let overrides = world.audience().overrides_of(index);
    let is_hidden = overrides.is_some_and(|shown| shown.get(&owner) == Some(&false))
        || world.withheld(index, owner).is_some();
    (!is_hidden && !world.entry(index).is_ending()).then_some(owner)
}

/// The server's side of owners' writes.
#[derive(Debug, Default)]
pub(crate) struct WriteRunner {
    actors: Map<ActorId, Written>,
    /// Scratch.
    received: Rows,
    changes: Changes,
}

impl WriteRunner {
    /// Follows this tick's changes of owner, and the game's own writes. Call it before the diff.
    pub(crate) fn update(&mut self, world: &mut World) {
        for position in 0..world.journal().rules_changed().len() {
            self.follow_writer(world, world.journal().rules_changed()[position]);
        }
        for position in 0..world.journal().ending().len() {
            self.follow_writer(world, world.journal().ending()[position]);
        }
        let protocol = world.protocol().clone();
        for position in 0..world.journal().touched().len() {
            let index = world.journal().touched()[position];
            let entry = world.entry(index);
            let Some(cells) = &protocol.actor(entry.type_index).layout.written else { continue };
            self.follow_writer(world, index);
            if let Some(written) = self.actors.get_mut(&entry.id).filter(|it| it.index == index) {
                written.notice_changes(world, index, cells);
            }
        }
    }

    /// Notes who may write an actor now.
    fn follow_writer(&mut self, world: &mut World, index: ActorIndex) {
        if world.type_of(index).layout.written.is_none() {
            return;
        }
        let protocol = world.protocol().clone();
        let entry = world.entry(index);
        let layout = &protocol.actor(entry.type_index).layout;
        let Some((cells, writer)) = layout.written.as_ref().zip(writer_of(world, index)) else {
            if self.actors.get(&entry.id).is_some_and(|written| written.index == index) {
                self.actors.remove(&entry.id);
            }
            return;
        };
        if self.actors.get(&entry.id).is_none_or(|it| it.writer != writer || it.index != index) {
            let blank = Rows::single(layout.size());
            let written =
                Written { index, writer, current: blank.clone(), agreed: blank, millis: None };
            self.actors.insert(entry.id, written);
            // What this client sent when it last had the actor must not count.
            for position in 0..cells.fields.len() {
                overrule(world, index, cells, position);
            }
            world.force(index);
        }
    }

    /// For a client whose session has ended. Its next one starts as a new owner does.
    pub(crate) fn end_session(&mut self, world: &mut World, client: ClientId) {
        if self.actors.is_empty() {
            return;
        }
        for index in world.indexes_owned_by(client).collect::<Vec<_>>() {
            if self.actors.remove(&world.entry(index).id).is_some() {
                world.force(index);
            }
        }
    }

    /// Validates and writes the values in a `Writes` message, unless it is out of date.
    ///
    /// `is_known` says whether the client has an actor. `count_work` is told what it cost to decode,
    /// and `dropped` of each value that is refused. The result is a rejection only if a validator
    /// ends the session.
    pub(crate) fn run(
        &mut self,
        world: &mut World,
        message: &[u8],
        client: ClientId,
        is_known: impl Fn(&World, ActorIndex) -> bool,
        mut count_work: impl FnMut(usize) -> Decoded<()>,
        mut dropped: impl FnMut(Rejection),
    ) -> Decoded<Delivered> {
        let (_, mut reader) = Kind::of(message)?;
        let WritesHeader { actor: id, number, millis } = WritesHeader::read(&mut reader)?;
        let protocol = world.protocol().clone();
        let schema = protocol.schema();
        // A write can lose a race with a despawn or a change of owner, and its client will see why.
        let index = world.index_of(id).filter(|index| world.is_controlled_by(*index, client));
        let written =
            self.actors.get_mut(&id).filter(|it| it.writer == client && Some(it.index) == index);
        let Some((index, written)) = index.zip(written) else { return Ok(Delivered::Ran) };
        let type_index = world.entry(index).type_index;
        let actor = schema.actor(type_index);
        let Some(cells) = &actor.layout.written else { return Ok(Delivered::Ran) };
        if !is_after(number, world.notes(index).map_or(0, |notes| notes.last_write)) {
            return Ok(Delivered::Ran);
        }

        written.notice_changes(world, index, cells);
        self.received.resize(1, actor.layout.size());
        let mut decoder = Decoder::new(
            world.schema_of(client),
            &schema.limits,
            schema.limits.call_budget(),
            &mut reader,
        );
        let overruled = world.notes(index).map_or(&[][..], |notes| &notes.overruled);
        let received = &mut self.received;
        let read = match world.dialect_of(client).map(|dialect| (dialect, dialect.plan(type_index)))
        {
            None => written.read_fields(cells, overruled, &mut decoder, received),
            Some((dialect, Some(plan))) => {
                written.read_older_fields((dialect, plan), cells, overruled, &mut decoder, received)
            }
            Some((_, None)) => Ok(Vec::new()),
        };
        count_work(decoder.work + actor.layout.size().weight() + ITEM_WORK)?;
        let current = match read {
            // It may be for an earlier actor with this key, whose type had other fields.
            Err(_) if world.levels().era_needed_for(index) > Era(0) => Vec::new(),
            read => read?,
        };
        if current.is_empty() {
            return Ok(Delivered::Ran);
        }

        let gap = written.millis.replace(millis).map(|before| millis.wrapping_sub(before));
        let gap = gap.map(|gap| Duration::from_millis(gap.into())).filter(|gap| *gap <= MAX_GAP);
        let notes = world.notes_mut(index);
        notes.last_write = number;
        notes.paced = notes.paced.saturating_add(gap.unwrap_or(FIRST_MOVE));

        for position in current {
            let field = &cells.fields[position];
            let row = self.received.all();
            let name = format!("{}::{}", actor.name, field.name);
            let attempt =
                Attempt { actor: world.any_ref(index), name: &name, client: Some(client) };
            let new_parent = written.new_parent(&actor.layout, field, row);
            let delivered = if !field.parts.iter().all(|part| schema.all_finite(part, row)) {
                attempt.reject(RejectReason::NonFinite)
            } else if let Some(parent) = new_parent
                && let Err(error) =
                    world.check_written_parent(index, parent, |it| is_known(world, it))
            {
                attempt.reject(RejectReason::Dropped(error.to_string()))
            } else {
                let outcome =
                    (protocol.code(type_index).check_write)(world, index, client, &field.name, row);
                attempt.conclude(outcome, "write")?
            };
            match delivered {
                Delivered::Rejected(it) if matches!(it.reason, RejectReason::Kicked(_)) => {
                    return Ok(Delivered::Rejected(it));
                }
                Delivered::Rejected(rejection) => {
                    overrule(world, index, cells, position);
                    dropped(rejection);
                    count_work(REJECTION_WORK)?;
                }
                Delivered::Ran | Delivered::Event(_) => {
                    assign(world, index, field, (row, Mode::WIRE), &mut self.changes)
                        .ok_or(Fault::Value("a field"))?;
                    if new_parent.is_some() {
                        world.follow_written_parent(index);
                    }
                    // It is read back, since quantising a rotation twice can change it.
                    written.look(world, index);
                    copy(field, written.current.all(), &mut written.agreed.all_mut());
                }
            }
        }
        Ok(Delivered::Ran)
    }
}
