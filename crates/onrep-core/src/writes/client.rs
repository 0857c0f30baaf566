//! Finding and sending an owner's writes, and keeping them when they come back.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{assign, copy, differs, is_after};
use crate::calls::{Attempt, RejectReason, Rejection};
use crate::ids::{ActorId, ActorIndex};
use crate::link::{Channel, Connection};
use crate::row::{Changes, Mode, Row, Rows};
use crate::schema::{ActorLayout, OwnerField, Schema, WrittenCells};
use crate::wire::bits::BitWriter;
use crate::wire::messages::{MAX_UNRELIABLE, WritesHeader};
use crate::wire::whole::write_value;
use crate::world::World;

/// Unconfirmed values are sent again this often when there is no new one.
const RESEND: Duration = Duration::from_millis(30);
/// A game that draws faster than this sends only some of its frames.
const LEAST_GAP: Duration = Duration::from_millis(6);
/// Fields that go unchanged for longer than this were at rest. It allows for a game that writes them
/// ten times a second.
const REST: Duration = Duration::from_millis(125);
/// No header of a message takes more, nor does what a field has besides its value.
const HEADER_BITS: usize = 128;
const FIELD_BITS: usize = 24;

#[derive(Clone, Copy, Debug)]
struct FieldState {
    overruled: u16,
    /// The number of its last change, until that is confirmed.
    unconfirmed: Option<u16>,
}

/// An autonomous proxy with `from_owner` fields.
#[derive(Debug)]
struct Writer {
    fields: Vec<FieldState>,
    /// The number of the last change, and when it was found.
    number: u16,
    changed_at: Duration,
    /// When changes were last looked for.
    looked_at: Duration,
    /// The time that all changes have taken, which sets the pace at which others draw them.
    paced: Duration,
    next_send: Duration,
    /// The fields as of that change, as they travel.
    sent: Rows,
    /// The whole struct as it travels, and in exact floats. They are kept so that its `Tracked`
    /// fields are not copied.
    current: Rows,
    exact: Rows,
}

impl Writer {
    fn new(layout: &ActorLayout, cells: &WrittenCells, row: Row<'_>) -> Self {
        let blank = Rows::single(layout.size());
        Self {
            fields: vec![FieldState { overruled: 0, unconfirmed: None }; cells.fields.len()],
            number: cells.last.cell.get(row) as u16,
            changed_at: Duration::ZERO,
            looked_at: Duration::ZERO,
            paced: Duration::ZERO,
            next_send: Duration::ZERO,
            sent: blank.clone(),
            current: blank.clone(),
            exact: blank,
        }
    }

    /// Gives a field the server's value, and forgets the owner's.
    fn give_way(
        &mut self,
        (world, index): (&mut World, ActorIndex),
        (position, field): (usize, &OwnerField),
        received: Row<'_>,
        changes: &mut Changes,
    ) {
        assign(world, index, field, (received, Mode::WIRE), changes);
        let overruled = field.overruled.cell.get(received) as u16;
        self.fields[position] = FieldState { overruled, unconfirmed: None };
        world.store(index, self.current.all_mut(), Mode::TRACKING);
        copy(field, self.current.all(), &mut self.sent.all_mut());
    }

    /// Undoes a write that cannot be sent. The server has the value before it, or is going to.
    fn undo(
        &mut self,
        (world, index): (&mut World, ActorIndex),
        field: &OwnerField,
        changes: &mut Changes,
    ) {
        assign(world, index, field, (self.sent.all(), Mode::WIRE), changes);
        world.store(index, self.current.all_mut(), Mode::TRACKING);
        copy(field, self.current.all(), &mut self.sent.all_mut());
    }

    /// A field whose new value cannot be sent, and why. `scratch` is used to measure values.
    fn find_unsendable<'c>(
        &self,
        schema: &Schema,
        cells: &'c WrittenCells,
        scratch: &mut BitWriter,
    ) -> Option<(&'c OwnerField, &'static str)> {
        let row = self.current.all();
        let mut bits = HEADER_BITS + FIELD_BITS * cells.fields.len();
        let mut largest_new: Option<(&OwnerField, usize)> = None;
        for (field, state) in cells.fields.iter().zip(&self.fields) {
            let is_new = differs(field, [row, self.sent.all()]);
            if !is_new && state.unconfirmed.is_none() {
                continue;
            }
            scratch.clear();
            for part in &field.parts {
                let is_refused = || {
                    schema.limits.broken_by_call(part.of(row)).is_some()
                        || !schema.serde_decodes(part, row)
                };
                if is_new && is_refused() {
                    return Some((
                        field,
                        "the value is past the limits of a call; make it smaller",
                    ));
                }
                write_value(schema, scratch, part, row);
            }
            bits += scratch.len();
            if is_new && largest_new.is_none_or(|(_, most)| scratch.len() > most) {
                largest_new = Some((field, scratch.len()));
            }
        }
        let (field, _) = largest_new.filter(|_| bits > MAX_UNRELIABLE * 8)?;
        Some((field, "an actor's writes have to fit 1024 bytes; use a reliable call"))
    }

    /// Numbers the fields in `current` that the game has written since the last call.
    fn number_changes(&mut self, cells: &WrittenCells, now: Duration) {
        let looked_at = std::mem::replace(&mut self.looked_at, now);
        let next = self.number.wrapping_add(1);
        for (field, state) in cells.fields.iter().zip(&mut self.fields) {
            if differs(field, [self.current.all(), self.sent.all()]) {
                copy(field, self.current.all(), &mut self.sent.all_mut());
                state.unconfirmed = Some(next);
                self.number = next;
            }
        }
        if self.number == next {
            // A rest has been drawn as it went by. To count it again would put the actor that far back.
            let has_rested = looked_at > self.changed_at + REST;
            self.paced += now - if has_rested { looked_at } else { self.changed_at };
            self.changed_at = now;
            self.next_send = now;
        }
    }

    /// Writes a message of the unconfirmed fields.
    fn write(&self, schema: &Schema, actor: ActorId, cells: &WrittenCells, out: &mut BitWriter) {
        let millis = (self.paced.as_secs_f64() * 1000.0).round() as u64 as u16;
        WritesHeader { actor, number: self.number, millis }.write(out);
        for (field, state) in cells.fields.iter().zip(&self.fields) {
            out.flag(state.unconfirmed.is_some());
            if state.unconfirmed.is_some() {
                out.sized(state.overruled.into(), 2);
                for part in &field.parts {
                    write_value(schema, out, part, self.sent.all());
                }
            }
        }
    }
}

/// All that one client writes.
#[derive(Debug, Default)]
pub(crate) struct Writes {
    actors: BTreeMap<ActorId, Writer>,
    /// Scratch.
    changes: Changes,
}

impl Writes {
    /// Whether the server has confirmed every write that a frame has found.
    pub(crate) fn is_settled(&self) -> bool {
        self.actors.values().flat_map(|writer| &writer.fields).all(|it| it.unconfirmed.is_none())
    }

    pub(crate) fn forget(&mut self, id: ActorId) {
        self.actors.remove(&id);
    }

    /// For a struct that the game has just placed over its replica: puts back the owner's unconfirmed
    /// values, and takes the others from the received row, which now has the level's.
    pub(crate) fn restore(
        &mut self,
        layout: &ActorLayout,
        world: &mut World,
        index: ActorIndex,
        row: Row<'_>,
    ) {
        let writer = self.actors.get_mut(&world.entry(index).id);
        let Some((cells, writer)) = layout.written.as_ref().zip(writer) else { return };
        for (position, field) in cells.fields.iter().enumerate() {
            if writer.fields[position].unconfirmed.is_some() {
                assign(world, index, field, (writer.sent.all(), Mode::WIRE), &mut self.changes);
            } else {
                writer.give_way((world, index), (position, field), row, &mut self.changes);
            }
        }
    }

    /// Call it before an update is copied to the struct of a type with `from_owner` fields, and
    /// [`reconcile`](Self::reconcile) after.
    pub(crate) fn keep_own_values(&mut self, world: &World, index: ActorIndex) {
        if let Some(writer) = self.actors.get_mut(&world.entry(index).id) {
            world.store(index, writer.exact.all_mut(), Mode::PREDICTING);
        }
    }

    /// Takes a replica's received row, and puts back the owner's values that are not overruled.
    pub(crate) fn reconcile(
        &mut self,
        layout: &ActorLayout,
        world: &mut World,
        index: ActorIndex,
        row: Row<'_>,
    ) {
        let Some(cells) = &layout.written else { return };
        let entry = world.entry(index);
        if !entry.view.is_autonomous() {
            if self.actors.remove(&entry.id).is_some() {
                for field in &cells.fields {
                    assign(world, index, field, (row, Mode::WIRE), &mut self.changes);
                }
            }
            return;
        }
        let is_new = !self.actors.contains_key(&entry.id);
        let writer = self.actors.entry(entry.id).or_insert_with(|| Writer::new(layout, cells, row));
        let confirmed = cells.last.cell.get(row) as u16;
        if is_after(confirmed, writer.number) {
            // Another client has owned the actor since the last state.
            writer.number = confirmed;
        }
        for (position, field) in cells.fields.iter().enumerate() {
            let state = &mut writer.fields[position];
            if is_new || state.overruled != field.overruled.cell.get(row) as u16 {
                writer.give_way((world, index), (position, field), row, &mut self.changes);
            } else {
                state.unconfirmed.take_if(|number| !is_after(*number, confirmed));
                assign(world, index, field, (writer.exact.all(), Mode::EXACT), &mut self.changes);
            }
        }
    }

    /// Sends what the game has written. A value that cannot be sent is undone, and `refused` hears why.
    pub(crate) fn send(
        &mut self,
        world: &mut World,
        (link, out): (&mut dyn Connection, &mut BitWriter),
        now: Duration,
        mut refused: impl FnMut(Rejection),
    ) {
        for (&id, writer) in &mut self.actors {
            let Some(index) = world.index_of(id) else { continue };
            let protocol = world.protocol().clone();
            let actor = protocol.actor(world.entry(index).type_index);
            let Some(cells) = &actor.layout.written else { continue };
            let schema = protocol.schema();
            // A struct that has just been placed has the level's values, which the game did not write.
            if now >= writer.changed_at + LEAST_GAP && !world.placed().is_newly_placed(id) {
                world.store(index, writer.current.all_mut(), Mode::TRACKING);
                while let Some((field, why)) = writer.find_unsendable(schema, cells, out) {
                    writer.undo((world, index), field, &mut self.changes);
                    let name = format!("{}::{}", actor.name, field.name);
                    let attempt =
                        Attempt { actor: world.any_ref(index), name: &name, client: None };
                    refused(attempt.rejection(RejectReason::Dropped(why.into())));
                }
                writer.number_changes(cells, now);
            }
            if now >= writer.next_send && writer.fields.iter().any(|it| it.unconfirmed.is_some()) {
                writer.write(schema, id, cells, out);
                link.send(Channel::Datagram, out.bytes());
                writer.next_send = now + RESEND;
            }
        }
    }
}
