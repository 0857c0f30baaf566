//! Deciding what a record means, whatever order things arrive in.
//!
//! A record applies only if it is newer than what its slot and its actor hold, and `Gone` wins a
//! tie. An actor has one replica, bound to the newest slot that it was seen in.

use super::{Body, ClientEvent, Replicas};
use crate::ids::{ActorId, ActorIndex, RowIndex, Slot, Tick, TypeIndex};
use crate::prefetch::prefetch_slice;
use crate::wire::bits::BitReader;
use crate::wire::messages::DespawnReason;
use crate::wire::packet::{Moment, RecordCursor};
use crate::wire::record::read_header;
use crate::wire::{Decoded, Fault};
use crate::world::{Protocol, World};

pub(crate) enum Applied {
    Nothing,
    Event(ClientEvent),
    /// It is for an earlier actor in its slot, so neither it nor what follows it can be read.
    Unreadable,
}

#[derive(Clone, Copy, Debug)]
struct Binding {
    /// The actor last seen here, and its index while it had a replica.
    id: ActorId,
    index: ActorIndex,
    row: RowIndex,
    type_index: TypeIndex,
    /// The tick of that actor's first record here.
    born: Tick,
    /// The tick of the last `Gone`.
    ended: Tick,
}

/// The slots this near to a record's were asked for by the records before it.
const NEAR_SLOTS: usize = 12;

const UNUSED: Binding = Binding {
    id: ActorId(0),
    index: ActorIndex(0),
    row: RowIndex(0),
    type_index: TypeIndex(0),
    born: Tick::MAX,
    ended: Tick::ZERO,
};

#[derive(Debug, Default)]
pub(crate) struct Slots {
    slots: Vec<Binding>,
    pub(crate) cursor: RecordCursor,
}

impl Slots {
    fn grow_to(&mut self, slot: Slot, replicas: &mut Replicas) -> Decoded<&mut Binding> {
        if self.slots.len() <= slot.as_usize() {
            replicas.charge((slot.as_usize() + 1 - self.slots.len()) * size_of::<Binding>())?;
            self.slots.resize(slot.as_usize() + 1, UNUSED);
        }
        Ok(&mut self.slots[slot.as_usize()])
    }

    /// The index of the replica that is bound to a slot.
    #[inline]
    fn bound(&self, world: &World, replicas: &Replicas, slot: Slot) -> Option<ActorIndex> {
        let Binding { id, index, born, .. } = *self.slots.get(slot.as_usize())?;
        (born != Tick::MAX
            && world.entry(index).id == id
            && replicas.state(index).slot == Some(slot))
        .then_some(index)
    }

    #[inline]
    pub(crate) fn apply(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        replicas: &mut Replicas,
        slot: Slot,
        moment: Moment,
        reader: &mut BitReader<'_>,
    ) -> Decoded<Applied> {
        // Slots rise within a packet. What this one needs is asked for all at once, not in a chain.
        if let Some([held, later @ ..]) = self.slots.get(slot.as_usize()..) {
            replicas.prefetch(world, held.index, held.type_index, held.row);
            prefetch_slice(later.get(NEAR_SLOTS..).unwrap_or(&[]), 6);
        }
        let (held, bound) =
            (self.slots.get(slot.as_usize()).unwrap_or(&UNUSED), self.bound(world, replicas, slot));
        let is_news = |index: ActorIndex| moment.tick > replicas.state(index).tick;
        let Some(header) = read_header(protocol.schema(), reader)? else {
            return match bound.filter(|index| is_news(*index)) {
                _ if moment.tick < held.born => Ok(Applied::Unreadable),
                Some(index) => replicas.update(protocol, world, index, moment, Body::Delta(reader)),
                None => replicas.skip(protocol, held.type_index, moment, Body::Delta(reader)),
            };
        };
        let existing = world.index_of(header.id);
        let removed = world.level().is_removed(header.id);
        if removed
            || moment.tick <= held.ended
            || ![bound, existing].into_iter().flatten().all(is_news)
        {
            return replicas.skip(protocol, header.type_index, moment, Body::Full(header, reader));
        } else if bound.is_some_and(|index| existing != Some(index)) {
            return Err(Fault::Invalid("a slot was reused before its end"));
        } else if existing.is_some_and(|index| world.entry(index).type_index != header.type_index) {
            return Err(Fault::Invalid(
                "an actor has another type here; check that both sides place the same level",
            ));
        }
        let born = if bound.is_some() { held.born } else { moment.tick };
        let (index, applied) = match existing {
            Some(index) => (
                index,
                replicas.update(protocol, world, index, moment, Body::Full(header, reader))?,
            ),
            None => replicas.spawn(protocol, world, header, moment, Body::Full(header, reader))?,
        };
        replicas.bind(index, Some(slot));
        let held = self.grow_to(slot, replicas)?;
        *held = Binding {
            id: header.id,
            index,
            row: world.entry(index).row,
            type_index: header.type_index,
            born,
            ..*held
        };
        Ok(applied)
    }

    /// Applies a `Gone`.
    pub(crate) fn end(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        replicas: &mut Replicas,
        slot: Slot,
        tick: Tick,
        reason: DespawnReason,
    ) -> Decoded<Applied> {
        self.grow_to(slot, replicas)?.ended = tick;
        let Some(index) = self.bound(world, replicas, slot) else { return Ok(Applied::Nothing) };
        if reason == DespawnReason::Irrelevant && world.level().is_placed(world.entry(index).id) {
            replicas.bind(index, None);
            return replicas.update(
                protocol,
                world,
                index,
                Moment { tick, time: None },
                Body::AsPlaced,
            );
        }
        Ok(replicas.remove(world, index, reason))
    }
}
