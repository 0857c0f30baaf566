//! Keeping the effects of a replica with `with_motion` in step with its drawn motion.
//!
//! Its effects wait only while it is a simulated proxy that is drawn in the past. When that stops,
//! as when this client gains it, all that was waiting is applied as one update.

use std::time::Duration;

use super::effects::{Effect, State};
use super::update::Since;
use super::{Applied, ClientEvent, INVALID_VALUE, Replicas};
use crate::ids::{ActorId, ActorIndex};
use crate::row::version::VERSION;
use crate::row::{Changes, Mode, Row, Rows, Size};
use crate::schema::ActorLayout;
use crate::wire::Decoded;
use crate::wire::messages::DespawnReason;
use crate::wire::packet::Moment;
use crate::world::{Protocol, Stamp, World};

/// No stamp is further ahead than the longest period, and an effect that claims to be waits no longer.
const MAX_WAIT: Duration = Duration::from_secs(70);

/// A shot is stamped with the step that fired it, which can be up to a tick before its record.
const MAX_BACKDATING: Duration = Duration::from_millis(50);

/// An effect that has come due.
pub(crate) enum Due {
    Applied(Applied),
    /// A `Call` message, for the client to run.
    Call(Vec<u8>),
    /// One whose replica has been removed.
    Missed(Vec<u8>),
}

/// Compares two rows of a replica. A `Tracked` field's version is no part of its value.
fn compare(layout: &ActorLayout, changes: &mut Changes, [old, new]: [Row<'_>; 2]) {
    changes.compare(old, new);
    for field in &layout.tracked {
        changes.bytes[field.version_at..][..VERSION.bytes].fill(0);
    }
}

impl Replicas {
    /// The index of a replica, even if the game has not been shown it.
    #[inline]
    pub(crate) fn index_of(&self, world: &World, id: ActorId) -> Option<ActorIndex> {
        world.index_of(id).or_else(|| self.effects.concealed.get(&id).copied())
    }

    /// When the effects of a record are due, if they have to wait.
    pub(super) fn waits(
        &self,
        world: &World,
        index: ActorIndex,
        moment: Moment,
    ) -> Option<Duration> {
        let entry = world.entry(index);
        let is_behind = world.type_of(index).options.with_motion
            && self.interpolation.is_drawn_behind(world, index)
            && !self.prediction.is_taking_over(entry.id);
        moment.time.filter(|_| is_behind)
    }

    fn push(&mut self, world: &World, index: ActorIndex, time: Duration, effect: Effect) {
        let time = time.min(world.steady_time() + MAX_WAIT);
        self.effects.push(index, time, self.interpolation.own_delay(index), effect);
        let work = self.effects.take_work();
        self.add_work(work);
    }

    fn stamp_of(&self, world: &World, index: ActorIndex) -> Duration {
        let cells = world.type_of(index).layout.stamp;
        let stamp = cells.zip(self.received(world, index)).map(|(it, row)| Stamp::read(it, row));
        stamp.map_or(Duration::ZERO, |stamp| stamp.time)
    }

    /// Has a replica's later effects wait. The game has been shown its received row.
    pub(super) fn start_trailing(&mut self, world: &World, index: ActorIndex) {
        if let Some(row) = self.received(world, index) {
            let has_row = self.received.status(index).has_row();
            let since = if has_row { Since::LastUpdate } else { Since::Start };
            self.effects.begin(index, Rows::copy_of(row), since);
        }
    }

    /// Hides a replica that a record of the time `sent` has just spawned, until it is due.
    pub(super) fn conceal(&mut self, world: &mut World, index: ActorIndex, sent: Duration) {
        self.start_trailing(world, index);
        self.effects.concealed.insert(world.entry(index).id, index);
        world.set_concealed(index, true);
        // An actor that has long been at rest has an old stamp, and appears as of this record.
        let stamp = self.stamp_of(world, index);
        let time = if stamp + MAX_BACKDATING < sent { sent } else { stamp };
        self.push(world, index, time, Effect::Spawn);
    }

    /// Queues the changes that the decoder holds, from a record of the time `sent`.
    pub(super) fn queue_state(
        &mut self,
        world: &World,
        index: ActorIndex,
        sent: Duration,
        has_new_role: bool,
    ) {
        // It has come back into sight before it was seen to go.
        self.effects.cancel(index, |effect| matches!(effect, Effect::End(_)));
        let actor = world.type_of(index);
        let (changes, row) = (&self.decoder.changes, self.received.row(world.entry(index), actor));
        let update = changes.update(row);
        if !update.part(Size::ZERO, actor.layout.own).is_changed() && !has_new_role {
            return;
        }
        let stamp = self.stamp_of(world, index);
        // A record that was lost or overtaken may have had the change, which has a stamp of its own.
        let event = actor.layout.stamp.and_then(|cells| cells.event).map(|event| event.cell);
        let event = event.filter(|cell| cell.get(row) != cell.get(changes.old.all()));
        let time = event.map_or(stamp.max(sent), |cell| Duration::from_millis(cell.get(row)));

        let changed = changes.lists.iter().enumerate().filter(|(_, list)| list.is_changed());
        let lists: Vec<_> = changed.map(|(at, _)| (at, row.lists[at].clone())).collect();
        let has_event = actor.layout.leaves.iter().any(|leaf| {
            let (at, size) = leaf.span();
            let is_own = at.bytes < actor.layout.own.bytes || size.lists > 0;
            is_own && !leaf.interpolated && update.part(at, size).is_changed()
        });
        let bytes = row.bytes.to_vec();
        self.add_work(lists.iter().map(|(_, list)| list.weight()).sum());
        let state = State { bytes, lists, stamp, has_event, has_new_role };
        self.push(world, index, time, Effect::State(state));
    }

    /// For a replica that stops waiting: has the decoder hold all that the game has not been shown.
    pub(super) fn catch_up(&mut self, world: &mut World, index: ActorIndex) -> Option<Since> {
        let trailing = self.effects.end(index)?;
        let protocol = world.protocol().clone();
        let actor = protocol.actor(world.entry(index).type_index);
        let row = self.received.row(world.entry(index), actor);
        compare(&actor.layout, &mut self.decoder.changes, [trailing.shown.all(), row]);
        // Its interpolated fields are as they were drawn, and not as the changes start from.
        world.blend(index, row, row, 0.0);
        // None of its collections is known to be as the changes start from.
        world.touch(index);
        Some(trailing.since)
    }

    /// Queues a replica's end, of the time `sent`. False if it does not wait.
    pub(super) fn queue_end(
        &mut self,
        world: &World,
        index: ActorIndex,
        sent: Option<Duration>,
        reason: DespawnReason,
    ) -> bool {
        let Some(sent) = sent.filter(|_| self.effects.get(index).is_some()) else { return false };
        self.push(world, index, self.stamp_of(world, index).max(sent), Effect::End(reason));
        true
    }

    /// Queues a call of the time `time` on an actor. False if it does not wait.
    pub(crate) fn queue_call(
        &mut self,
        world: &World,
        actor: ActorId,
        time: Duration,
        message: &[u8],
    ) -> bool {
        let index = self.index_of(world, actor).filter(|index| self.effects.get(*index).is_some());
        if let Some(index) = index {
            self.push(world, index, time, Effect::Call(message.to_vec()));
        }
        index.is_some()
    }

    pub(crate) fn has_waiting_effects(&self) -> bool {
        !self.effects.is_empty()
    }

    pub(crate) fn has_concealed(&self) -> bool {
        !self.effects.concealed.is_empty()
    }

    /// Spawns a replica now if its spawn waits, since a call refers to it.
    pub(crate) fn reveal_early(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        id: ActorId,
    ) -> Option<ClientEvent> {
        let index = *self.effects.concealed.get(&id)?;
        self.effects.cancel(index, |effect| matches!(effect, Effect::Spawn));
        Some(self.reveal(protocol, world, index))
    }

    /// Lets the game find a replica, and runs all that a spawn does.
    pub(super) fn reveal(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        index: ActorIndex,
    ) -> ClientEvent {
        let entry = world.entry(index);
        self.effects.concealed.remove(&entry.id);
        world.set_concealed(index, false);
        let actor = protocol.actor(entry.type_index);
        if !actor.layout.watched.is_empty() {
            let row = self.effects.shown_row(index, self.received.row(entry, actor));
            compare(&actor.layout, &mut self.decoder.changes, [actor.default.all(), row]);
            self.notify_changed(protocol, world, index, Since::Start);
        }
        world.run_on_spawn(index);
        self.announce(world, index);
        ClientEvent::Spawned(world.any_ref(index))
    }

    pub(crate) fn set_synced(&mut self, is_synced: bool) {
        self.effects.may_conceal = is_synced;
    }

    /// Applies an effect that cannot wait for the end of the frame.
    #[inline]
    pub(crate) fn next_urgent(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
    ) -> Decoded<Option<Due>> {
        if self.effects.is_urgent() {
            self.next_due(protocol, world, Duration::MAX)
        } else {
            Ok(None)
        }
    }

    /// Applies the next effect that is due when `drawn` is.
    pub(crate) fn next_due(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        drawn: Duration,
    ) -> Decoded<Option<Due>> {
        let drawn = if self.interpolation.is_enabled() { drawn } else { Duration::MAX };
        let due = self.effects.pop(drawn);
        let work = self.effects.take_work();
        self.add_work(work);
        let Some((index, effect)) = due else { return Ok(None) };
        let applied = match effect {
            Effect::Call(message) => return Ok(Some(Due::Call(message))),
            Effect::Missed(message) => return Ok(Some(Due::Missed(message))),
            Effect::Spawn => Applied::Event(self.reveal(protocol, world, index)),
            Effect::State(state) => self.show_state(protocol, world, index, state)?,
            Effect::End(reason) => self.remove(world, index, reason),
        };
        Ok(Some(Due::Applied(applied)))
    }

    fn show_state(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        index: ActorIndex,
        state: State,
    ) -> Decoded<Applied> {
        let layout = &protocol.actor(world.entry(index).type_index).layout;
        let Some(trailing) = self.effects.get_mut(index) else { return Ok(Applied::Nothing) };
        let since = std::mem::replace(&mut trailing.since, Since::LastUpdate);
        let (shown, changes) = (&mut trailing.shown, &mut self.decoder.changes);
        changes.begin(shown.all());
        shown.bytes = state.bytes;
        for (position, list) in state.lists {
            changes.keep_list(position, &shown.lists[position]);
            shown.lists[position] = list;
        }
        changes.end(shown.all());

        let update = changes.update(shown.all());
        let has_changed = update.part(Size::ZERO, layout.own).is_changed();
        world.touch(index);
        world.assign(index, update, Mode::TRACKING).ok_or(INVALID_VALUE)?;
        if !layout.watched.is_empty() {
            self.notify_changed(protocol, world, index, since);
        }
        self.redraw(world, index);
        self.note_moved(world, index);
        let is_news = has_changed || state.has_new_role;
        Ok(if is_news {
            Applied::Event(ClientEvent::Changed(world.any_ref(index)))
        } else {
            Applied::Nothing
        })
    }
}
