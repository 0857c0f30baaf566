//! Writing entries. Each is a change to a [`State`](crate::recording::state::State), and is written against what came before it.

use crate::ids::{ActorId, Level, Placing};
use crate::recording::bytes::{Mask, Writer, zigzag};
use crate::recording::chunk::micros;
use crate::recording::leaves::Leaves;
use crate::recording::state::{Actor, Clock, REASONS, When, code};
use crate::recording::values::ValueWriter;
use crate::row::{Row, Rows};
use crate::schema::{LeafKind, Schema};
use crate::wire::messages::{CallHeader, DespawnReason, TimeScale};

/// The payload of one chunk, so far.
#[derive(Debug, Default)]
pub(super) struct Entries {
    pub(super) out: Writer,
    last_slot: usize,
}

impl Entries {
    pub(super) fn clear(&mut self) {
        self.out.0.clear();
        self.last_slot = 0;
    }

    fn begin(&mut self, code: u64) -> &mut Writer {
        self.out.number(code << 1 | 1);
        &mut self.out
    }

    /// How far a slot is from the last that was named.
    #[inline]
    fn slot_code(&mut self, slot: usize) -> u64 {
        zigzag(slot as i64 - std::mem::replace(&mut self.last_slot, slot) as i64)
    }

    pub(super) fn clock(&mut self, before: Clock, clock: Clock) {
        let out = self.begin(code::CLOCK);
        out.number(clock.at - before.at);
        out.difference(clock.steady, before.steady_at(clock.at));
    }

    pub(super) fn when(&mut self, before: When, when: When) {
        let out = self.begin(code::WHEN);
        out.difference(when.tick, before.tick);
        out.difference(when.millis, before.millis);
    }

    pub(super) fn whole(
        &mut self,
        (schema, leaves): (&Schema, &Leaves),
        slot: usize,
        actor: &Actor,
    ) {
        let slot = self.slot_code(slot);
        let out = self.begin(code::WHOLE);
        for number in [slot, actor.id.0, actor.type_index.0.into(), actor.view.bits().into()] {
            out.number(number);
        }
        out.mask(&actor.held);
        let mut values = ValueWriter { schema, out };
        for position in actor.held.iter() {
            match leaves.all[position].kind {
                LeafKind::Cell(cell) => values.cell(cell, 0, cell.get(actor.row.all())),
                LeafKind::List(at, list) => values.whole_list(list, &actor.row.lists[at]),
            }
        }
    }

    /// `changed` are the leaves that differ between the actor and `bytes` or `lists`.
    #[inline]
    pub(super) fn changes(
        &mut self,
        (schema, leaves): (&Schema, &Leaves),
        (slot, actor): (usize, &Actor),
        changed: &Mask,
        (bytes, lists): (&[u8], &[(usize, Rows)]),
    ) {
        let slot = self.slot_code(slot);
        self.out.number(slot << 1);
        self.out.mask(changed);
        let mut values = ValueWriter { schema, out: &mut self.out };
        let (old, new) = (actor.row.all(), Row { bytes, lists: &[] });
        for position in changed.iter() {
            match leaves.all[position].kind {
                LeafKind::Cell(cell) => values.cell(cell, cell.get(old), cell.get(new)),
                LeafKind::List(at, list) => {
                    let (_, new) = &lists[lists.partition_point(|(other, _)| *other < position)];
                    values.list_changes(list, &old.lists[at], new);
                }
            }
        }
    }

    pub(super) fn end(&mut self, slot: usize, reason: DespawnReason) {
        let slot = self.slot_code(slot);
        let out = self.begin(code::END);
        out.number(slot);
        out.number(REASONS.iter().position(|known| *known == reason).unwrap_or(0) as u64);
    }

    /// `millis` is the point of the timeline at which it is to run, if it waits for its actor's motion.
    pub(super) fn call(
        &mut self,
        schema: &Schema,
        header: CallHeader,
        millis: Option<u64>,
        arguments: Row<'_>,
    ) {
        let out = self.begin(code::CALL);
        for number in [header.actor.0, header.type_index.0.into(), header.call.into()] {
            out.number(number);
        }
        out.optional(millis);
        ValueWriter { schema, out }
            .whole(schema.layout(header.declared(schema).arguments), arguments);
    }

    pub(super) fn removed(&mut self, id: ActorId, placing: Option<Placing>) {
        let out = self.begin(code::REMOVED);
        out.number(id.0);
        out.optional(placing.map(|placing| placing.0));
    }

    pub(super) fn loaded(&mut self, level: Level, placing: Placing) {
        let out = self.begin(code::LOADED);
        out.number(placing.0);
        out.text(level.name());
    }

    pub(super) fn unloaded(&mut self, placing: Placing) {
        self.begin(code::UNLOADED).number(placing.0);
    }

    /// `code` is that of a scale or of a reset, which starts with one.
    pub(super) fn scale(&mut self, code: u64, scale: TimeScale) {
        let out = self.begin(code);
        for number in [micros(scale.steady), micros(scale.game), scale.scale.to_bits().into()] {
            out.number(number);
        }
    }
}
