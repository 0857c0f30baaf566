//! Deciding what a record means, whatever order things arrive in.
//!
//! A record names its actor by a *slot*. A `Full` record binds the slot to an actor, a `Gone`
//! message ends that, and the server then gives the slot to another. Records travel in datagrams and
//! `Gone` on the ordered channel, so any of them may overtake any other. Two rules sort that out:
//!
//! - A record applies only if it is newer than what its slot and its actor hold. `Gone` wins a tie.
//! - An actor has one replica, bound to the newest slot that it was seen in.
//!
//! Say that slot 3 holds a wolf from tick 10 until its `Gone` at tick 20, and a crate from tick 30:
//!
//! | what arrives for slot 3 | when | what is done |
//! | --- | --- | --- |
//! | the wolf's delta of tick 14 | after that of tick 15 | skipped: the wolf holds more |
//! | the wolf's `Full` of tick 20 | after the `Gone` | skipped, or the wolf would come back |
//! | the wolf's delta of tick 19 | after the `Gone` | skipped, by reading it as a wolf's |
//! | the wolf's delta of tick 19 | after the crate's `Full` | unreadable: the slot has another type |
//!
//! If the wolf comes back in slot 7 at tick 22, and that overtakes the `Gone`, its replica moves to
//! slot 7. The `Gone` then finds slot 3 empty, and the wolf stays.
//!
//! A record that asks for its state to be kept may become the start of an exact record once it is
//! acknowledged, even if it came too late to apply. So a late exact record is still worked out and
//! kept. Any other late one cannot be, and its packet goes unacknowledged.

use std::collections::VecDeque;

use super::decode::ExactBody;
use super::kept::is_in_reach;
use super::{Applied, Body, ClientEvent, Replicas};
use crate::ids::{ActorId, ActorIndex, RowIndex, Slot, Tick, TypeIndex};
use crate::prefetch::prefetch_slice;
use crate::wire::bits::BitReader;
use crate::wire::exact::{Errors, Origin};
use crate::wire::messages::{DespawnReason, Unloading};
use crate::wire::packet::Moment;
use crate::wire::record::{FullHeader, Header, RecordKind, read_is_plain_delta, read_other_header};
use crate::wire::{Decoded, Fault};
use crate::world::{Protocol, World};

const SLOT_REUSED: Fault = Fault::Invalid("a slot was reused before its end");
const NOT_KEPT: Fault = Fault::Invalid("a record starts from a state that was not kept");
const OTHER_TYPE: Fault =
    Fault::Invalid("an actor has another type here; check that both sides place the same level");

/// The actor that was last seen in a slot. It may since have gone, or moved to another slot.
#[derive(Clone, Copy, Debug)]
struct Binding {
    id: ActorId,
    /// Where its replica was. Another actor may have that place by now.
    index: ActorIndex,
    /// A copy of what its entry says, so that prefetching its row need not wait for the entry.
    row: RowIndex,
    /// Outlives the replica, so that its late deltas can be read past.
    type_index: TypeIndex,
    /// The tick of its first record in this slot.
    since: Tick,
    /// The tick of the slot's last `Gone`.
    ended: Tick,
    /// The slot whose record came after its last one. Only prefetching uses it.
    follower: Slot,
}

/// A replica, and the tick of the state that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Held {
    index: ActorIndex,
    tick: Tick,
}

impl Held {
    #[inline]
    fn of(replicas: &Replicas, index: ActorIndex) -> Self {
        Self { index, tick: replicas.received.status(index).tick }
    }
}

#[derive(Debug, PartialEq, Eq)]
enum DeltaAction {
    Update(ActorIndex),
    Skip,
    Unreadable,
}

#[derive(Debug, PartialEq, Eq)]
enum FullAction {
    Spawn,
    Update(ActorIndex),
    Skip,
}

impl Binding {
    /// It starts after every tick, so any delta is for an actor before it.
    const UNUSED: Self = Self {
        id: ActorId(0),
        index: ActorIndex(0),
        row: RowIndex(0),
        type_index: TypeIndex(0),
        since: Tick::MAX,
        ended: Tick::ZERO,
        follower: Slot(0),
    };

    /// What to do with a delta of `tick`. `bound` is the replica that the slot has.
    #[inline]
    fn judge_delta(&self, tick: Tick, bound: Option<Held>) -> DeltaAction {
        if tick < self.since {
            return DeltaAction::Unreadable;
        }
        match bound {
            Some(held) if tick > held.tick => DeltaAction::Update(held.index),
            _ => DeltaAction::Skip,
        }
    }

    /// For a `Full` record whose actor has since moved to another slot. Deltas may follow it on the ordered
    /// channel, and have to be read past as its type and not as that of the slot's last actor.
    fn note_skipped(&mut self, type_index: TypeIndex, tick: Tick) {
        let is_vacant = self.since == Tick::MAX || self.since <= self.ended;
        if is_vacant && tick > self.ended {
            *self = Self { type_index, since: tick, ended: self.ended, ..Self::UNUSED };
        }
    }

    /// What to do with a `Full` record of `tick`. `bound` is the replica that the slot has, and
    /// `named` the replica of the actor that the record names, in whichever slot.
    fn judge_full(
        &self,
        tick: Tick,
        bound: Option<Held>,
        named: Option<Held>,
    ) -> Decoded<FullAction> {
        let holds_more = |held: Held| held.tick >= tick;
        if tick <= self.ended || bound.is_some_and(holds_more) || named.is_some_and(holds_more) {
            return Ok(FullAction::Skip);
        }
        // The server frees a slot only once the client has acknowledged its `Gone`.
        if bound.is_some() && bound != named {
            return Err(SLOT_REUSED);
        }
        Ok(named.map_or(FullAction::Spawn, |held| FullAction::Update(held.index)))
    }
}

/// Which slot a record or a `Gone` is for, and when it was made.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) slot: Slot,
    pub(crate) moment: Moment,
}

/// The slots of one session.
#[derive(Debug, Default)]
pub(crate) struct Slots {
    bindings: Vec<Binding>,
    /// The position of the last record's binding.
    last: usize,
}

impl Slots {
    /// Reads one record, and applies it unless it is out of date.
    #[inline(always)]
    pub(crate) fn apply(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        replicas: &mut Replicas,
        address: Address,
        reader: &mut BitReader<'_>,
    ) -> Decoded<Applied> {
        let Address { slot, moment } = address;
        self.prefetch(world, replicas, slot);
        let is_plain_delta = read_is_plain_delta(reader)?;
        // Most records are these. They go with no header, and their result is handed straight back,
        // since copying a struct that has just been written stalls the processor.
        if is_plain_delta
            && let bound = self.bound(world, replicas, slot)
            && let DeltaAction::Update(index) = self.binding(slot).judge_delta(moment.tick, bound)
        {
            replicas.received.drop_kept(index);
            return replicas.update(protocol, world, index, moment, Body::Delta(reader));
        }
        self.apply_any(protocol, world, replicas, address, is_plain_delta, reader)
    }

    #[inline(never)]
    fn apply_any(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        replicas: &mut Replicas,
        address: Address,
        is_plain_delta: bool,
        reader: &mut BitReader<'_>,
    ) -> Decoded<Applied> {
        let Header { kind, is_kept } = match is_plain_delta {
            true => Header::PLAIN_DELTA,
            false => read_other_header(protocol.schema(), reader)?,
        };
        let Address { slot, moment } = address;
        let (index, applied) = if let RecordKind::Full(header) = kind {
            let applied = self.apply_full(protocol, world, replicas, address, header, reader)?;
            (self.bound(world, replicas, slot).map(|held| held.index), applied)
        } else {
            let binding = self.binding(slot);
            let bound = self.bound(world, replicas, slot);
            let applied = match (binding.judge_delta(moment.tick, bound), kind) {
                (DeltaAction::Unreadable, _) => return Ok(Applied::Unreadable),
                (_, RecordKind::Exact(origin)) => {
                    let exact = Exact { type_index: binding.type_index, bound, moment, origin };
                    exact.apply(protocol, world, replicas, reader)?
                }
                (DeltaAction::Update(index), _) => {
                    replicas.update(protocol, world, index, moment, Body::Delta(reader))?
                }
                (DeltaAction::Skip, _) => {
                    replicas.skip(protocol, binding.type_index, moment, Body::Delta(reader))?
                }
            };
            (bound.map(|held| held.index), applied)
        };
        // With no replica in the slot, the server has ended the pair and will start from nothing.
        let Some(index) = index else { return Ok(applied) };
        if is_kept {
            return keep(protocol, world, replicas, index, moment.tick, applied);
        }
        // The server names no state from before a record that is not kept.
        if replicas.received.kept(index).is_some() && Held::of(replicas, index).tick == moment.tick
        {
            replicas.received.drop_kept(index);
        }
        Ok(applied)
    }

    fn apply_full(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        replicas: &mut Replicas,
        Address { slot, moment }: Address,
        header: FullHeader,
        reader: &mut BitReader<'_>,
    ) -> Decoded<Applied> {
        let bound = self.bound(world, replicas, slot);
        let named = replicas.index_of(world, header.id).map(|index| Held::of(replicas, index));
        let mut action = self.binding(slot).judge_full(moment.tick, bound, named)?;
        // Every record of a level actor from before its end is skipped by its slot, so this is a respawn.
        let mut earlier = Applied::Nothing;
        if action != FullAction::Skip && world.placed().is_removed(header.id) {
            earlier = replicas.allow_respawn(world, header.id);
            action = FullAction::Spawn;
        }
        let body = Body::Full(header, reader);
        let (index, applied) = match action {
            FullAction::Skip => {
                if named.is_some() {
                    self.binding_mut(slot, replicas)?.note_skipped(header.type_index, moment.tick);
                }
                return replicas.skip(protocol, header.type_index, moment, body);
            }
            FullAction::Spawn => replicas.spawn(protocol, world, header, moment, body)?,
            FullAction::Update(index) if world.entry(index).type_index != header.type_index => {
                return Err(OTHER_TYPE);
            }
            FullAction::Update(index) => {
                (index, replicas.update(protocol, world, index, moment, body)?)
            }
        };

        replicas.received.status_mut(index).slot = Some(slot);
        let binding = self.binding_mut(slot, replicas)?;
        binding.id = header.id;
        binding.index = index;
        binding.row = world.entry(index).row;
        binding.type_index = header.type_index;
        // A `Full` for the actor that the slot has, as after a change of owner, starts nothing.
        if bound.is_none() {
            binding.since = moment.tick;
        }
        Ok(replicas.in_turn(earlier, applied))
    }

    /// Applies a `Gone`.
    pub(crate) fn end(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        replicas: &mut Replicas,
        Address { slot, moment }: Address,
        reason: DespawnReason,
    ) -> Decoded<Applied> {
        self.binding_mut(slot, replicas)?.ended = moment.tick;
        let Some(Held { index, .. }) = self.bound(world, replicas, slot) else {
            return Ok(Applied::Nothing);
        };
        replicas.end(protocol, world, index, moment, reason)
    }

    /// Ends the slots of a level's actors, and removes their replicas at once.
    pub(crate) fn unload(
        &mut self,
        world: &mut World,
        replicas: &mut Replicas,
        unloading: &Unloading,
        events: &mut VecDeque<ClientEvent>,
    ) -> Decoded<()> {
        for slot in unloading.slots() {
            replicas.add_work(size_of::<Binding>());
            self.binding_mut(slot, replicas)?.ended = unloading.tick;
            if let Some(Held { index, .. }) = self.bound(world, replicas, slot) {
                let moment = Moment { tick: unloading.tick, time: None };
                replicas.record_end(world, index, moment, DespawnReason::Unloaded);
                replicas.remove_into(world, index, DespawnReason::Unloaded, events);
            }
        }
        Ok(())
    }

    #[inline]
    fn binding(&self, slot: Slot) -> &Binding {
        self.bindings.get(slot.as_usize()).unwrap_or(&Binding::UNUSED)
    }

    /// The server chooses the slot, so the memory up to it is charged before it is taken.
    fn binding_mut(&mut self, slot: Slot, replicas: &mut Replicas) -> Decoded<&mut Binding> {
        let needed = slot.as_usize() + 1;
        if needed > self.bindings.len() {
            replicas.received.charge((needed - self.bindings.len()) * size_of::<Binding>())?;
            self.bindings.resize(needed, Binding::UNUSED);
        }
        Ok(&mut self.bindings[slot.as_usize()])
    }

    /// The replica that is bound to a slot.
    #[inline(always)]
    fn bound(&self, world: &World, replicas: &Replicas, slot: Slot) -> Option<Held> {
        let Binding { id, index, since, .. } = *self.binding(slot);
        let was_ever_bound = since != Tick::MAX;
        if !was_ever_bound || world.entry(index).id != id {
            return None;
        }
        let status = replicas.received.status(index);
        (status.slot == Some(slot)).then_some(Held { index, tick: status.tick })
    }

    /// Starts loading all that the next record is likely to need. What changed in the last tick
    /// mostly changes in this one too, so records come in much the same order.
    #[inline(always)]
    fn prefetch(&mut self, world: &World, replicas: &Replicas, slot: Slot) {
        let load = |binding: &Binding| {
            replicas.received.prefetch(world, binding.index, binding.type_index, binding.row);
        };
        let last = self.bindings.get_mut(std::mem::replace(&mut self.last, slot.as_usize()));
        let was_expected = last.is_some_and(|it| std::mem::replace(&mut it.follower, slot) == slot);
        let Some(binding) = self.bindings.get(slot.as_usize()) else { return };
        if !was_expected {
            load(binding);
        }
        if let Some(next) = self.bindings.get(binding.follower.as_usize()) {
            load(next);
            prefetch_slice(self.bindings.get(next.follower.as_usize()..).unwrap_or_default(), 2);
        }
    }
}

/// Keeps the state of a record of `tick` that has been read, and passes on what came of that.
fn keep(
    protocol: &Protocol,
    world: &World,
    replicas: &mut Replicas,
    index: ActorIndex,
    tick: Tick,
    applied: Applied,
) -> Decoded<Applied> {
    let held = Held::of(replicas, index).tick;
    if tick == held {
        let entry = world.entry(index);
        replicas.received.keep(index, entry, protocol.actor(entry.type_index))?;
        return Ok(applied);
    }
    let has_it = replicas.received.kept(index).is_some_and(|kept| kept.get(tick).is_some());
    Ok(if has_it || !is_in_reach(tick, held) { applied } else { Applied::NotKept })
}

/// An exact record whose header has been read.
struct Exact {
    type_index: TypeIndex,
    /// The replica that its slot has.
    bound: Option<Held>,
    moment: Moment,
    origin: Origin,
}

impl Exact {
    /// Applies the record if it is news. If not, it only adds to the replica's past states.
    fn apply(
        self,
        protocol: &Protocol,
        world: &mut World,
        replicas: &mut Replicas,
        reader: &mut BitReader<'_>,
    ) -> Decoded<Applied> {
        let Self { type_index, bound, moment, origin } = self;
        let vectors = &protocol.actor(type_index).layout.vectors;
        let errors = Errors::read(reader, vectors)?;
        let has_more = reader.control(1)? == 1;
        if let Some(held) = bound {
            let kept = replicas.received.kept(held.index);
            let cells =
                kept.as_ref().and_then(|it| it.resolve(vectors, moment.tick, origin, &errors));
            if moment.tick > held.tick {
                let exact =
                    ExactBody { cells: cells.ok_or(NOT_KEPT)?, mask: errors.mask, has_more };
                let body = Body::Exact(&exact, reader);
                return replicas.update(protocol, world, held.index, moment, body);
            }
            if let Some((kept, cells)) = kept.zip(cells)
                && is_in_reach(moment.tick, held.tick)
            {
                kept.insert(moment.tick, cells.into_iter());
            }
        }
        if has_more {
            return replicas.skip(protocol, type_index, moment, Body::Delta(reader));
        }
        Ok(Applied::Nothing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WOLF: ActorIndex = ActorIndex(1);
    const CRATE: ActorIndex = ActorIndex(2);

    fn slot(since: u64, ended: u64) -> Binding {
        Binding { since: Tick(since), ended: Tick(ended), ..Binding::UNUSED }
    }

    fn held(index: ActorIndex, tick: u64) -> Option<Held> {
        Some(Held { index, tick: Tick(tick) })
    }

    #[test]
    fn a_delta_applies_only_if_it_is_newer_than_the_replica() {
        let judge = |tick| slot(10, 0).judge_delta(Tick(tick), held(WOLF, 15));
        assert_eq!(judge(14), DeltaAction::Skip);
        assert_eq!(judge(15), DeltaAction::Skip);
        assert_eq!(judge(16), DeltaAction::Update(WOLF));
    }

    #[test]
    fn a_late_delta_can_be_read_past_until_the_slot_is_reused() {
        assert_eq!(slot(10, 20).judge_delta(Tick(19), None), DeltaAction::Skip);
        assert_eq!(slot(30, 20).judge_delta(Tick(19), held(CRATE, 30)), DeltaAction::Unreadable);
    }

    #[test]
    fn a_skipped_full_record_gives_its_type_to_the_deltas_that_follow() {
        let mut binding = slot(10, 20);
        binding.note_skipped(TypeIndex(2), Tick(30));
        assert_eq!(binding.type_index, TypeIndex(2));
        assert_eq!(binding.judge_delta(Tick(35), None), DeltaAction::Skip);
        assert_eq!(binding.judge_delta(Tick(19), None), DeltaAction::Unreadable);
    }

    #[test]
    fn a_delta_for_a_slot_that_was_never_bound_is_unreadable() {
        assert_eq!(Binding::UNUSED.judge_delta(Tick(1), None), DeltaAction::Unreadable);
    }

    #[test]
    fn gone_wins_a_tie_with_a_full_record() {
        assert_eq!(slot(10, 20).judge_full(Tick(20), None, None), Ok(FullAction::Skip));
        assert_eq!(slot(10, 20).judge_full(Tick(21), None, None), Ok(FullAction::Spawn));
    }

    #[test]
    fn a_repeated_full_record_updates_the_replica_that_the_first_spawned() {
        let judge = |tick| slot(10, 0).judge_full(Tick(tick), held(WOLF, 10), held(WOLF, 10));
        assert_eq!(judge(10), Ok(FullAction::Skip));
        assert_eq!(judge(11), Ok(FullAction::Update(WOLF)));
    }

    #[test]
    fn a_replica_moves_to_a_newer_slot_and_never_back() {
        let new_slot = Binding::UNUSED.judge_full(Tick(22), None, held(WOLF, 19));
        assert_eq!(new_slot, Ok(FullAction::Update(WOLF)));
        let old_slot = slot(10, 0).judge_full(Tick(20), None, held(WOLF, 22));
        assert_eq!(old_slot, Ok(FullAction::Skip));
    }

    #[test]
    fn another_actor_in_a_slot_that_has_not_ended_is_a_fault_unless_it_is_old() {
        let judge = |tick| slot(30, 20).judge_full(Tick(tick), held(CRATE, 35), None);
        assert_eq!(judge(25), Ok(FullAction::Skip));
        assert_eq!(judge(36), Err(SLOT_REUSED));
    }
}
