//! Spawning and updating a replica.
//!
//! The order is always the same: the received row, the game's struct, prediction and
//! interpolation, and last the game's own code, which so finds everything in place.

use bitvec::vec::BitVec;

use super::decode::Target;
use super::intact::{IntactLists, begin_versions, update_versions};
use super::{Applied, Body, ClientEvent, INVALID_VALUE, Replicas};
use crate::ids::{ActorIndex, TypeIndex};
use crate::row::{Mode, Size};
use crate::schema::ActorLayout;
use crate::wire::Decoded;
use crate::wire::packet::Moment;
use crate::wire::record::FullHeader;
use crate::world::{Entry, Protocol, Rules, World};

/// What the decoder's changes to a replica start from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Since {
    /// The row of its last update, whose weight and references are known.
    LastUpdate,
    /// Its type's defaults, or the level.
    Start,
}

impl Replicas {
    /// Reads past a record that is out of date, to get to the next one in its packet.
    pub(super) fn skip(
        &mut self,
        protocol: &Protocol,
        type_index: TypeIndex,
        moment: Moment,
        body: Body<'_, '_>,
    ) -> Decoded<Applied> {
        let actor = protocol.actor(type_index);
        let work = self.decoder.read_fresh(protocol, actor, moment.tick, body, None)?;
        self.add_work(work);
        Ok(Applied::Nothing)
    }

    /// Adds the replica that `header` names, which the world does not have.
    pub(crate) fn spawn(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        header: FullHeader,
        moment: Moment,
        body: Body<'_, '_>,
    ) -> Decoded<(ActorIndex, Applied)> {
        let FullHeader { type_index, view, id } = header;
        let actor = protocol.actor(type_index);
        // A level actor that the world lacks is one that the game has not placed.
        let sent_leaves = if id.is_level() {
            let none_sent = || BitVec::repeat(false, actor.layout.leaves.len());
            Some(self.sent_leaves.entry(id).or_insert_with(none_sent))
        } else {
            None
        };
        // The replica has no row until its struct is made, and the struct is made from a row.
        let work = self.decoder.read_fresh(protocol, actor, moment.tick, body, sent_leaves)?;
        self.add_work(work);

        let fresh = &mut self.decoder.fresh;
        begin_versions(&actor.layout, &mut fresh.all_mut());
        let rules = Rules::of_replica(id, protocol.spec(type_index));
        let index = world
            .add_from_row(Entry::new(id, type_index), fresh.all(), Mode::TRACKING, rules)
            .ok_or(INVALID_VALUE)?;
        world.set_view(index, view);
        let row = self.received.row_mut(world.entry(index), actor);
        row.bytes.copy_from_slice(&fresh.bytes);
        row.lists.swap_with_slice(&mut fresh.lists);
        if !row.lists.is_empty() {
            world.take_borrowed(index);
            self.received.status_mut(index).intact = IntactLists::all(&actor.layout);
        }

        if !self.recorders.is_empty() {
            self.record_state(world, index, moment);
        }
        let mut waits = None;
        if actor.layout.has_action_fields {
            if let Some(local_spawn) = self.local_spawn_for(world, index) {
                return Ok((index, self.replace(protocol, world, (index, moment), local_spawn)?));
            }
            waits = self.waits(world, index, moment);
        }
        // The game may place a level actor at any time, and has to find this one then.
        if let Some(sent) = waits.filter(|_| self.effects.may_conceal && !id.is_level()) {
            self.weigh(protocol, world, index, Since::Start)?;
            self.follow_state(protocol, world, index, moment);
            self.conceal(world, index, sent);
            return Ok((index, Applied::Nothing));
        }
        self.finish_update(protocol, world, index, moment, Since::Start)?;
        if waits.is_some() {
            self.start_trailing(world, index);
        }
        world.run_on_spawn(index);
        self.announce(world, index);
        Ok((index, Applied::Event(ClientEvent::Spawned(world.any_ref(index)))))
    }

    /// Applies a newer state to a replica that the world has.
    #[inline]
    pub(crate) fn update(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        index: ActorIndex,
        moment: Moment,
        body: Body<'_, '_>,
    ) -> Decoded<Applied> {
        let entry = world.entry(index);
        let actor = protocol.actor(entry.type_index);
        let status = self.received.status(index);
        let (held, has_row) = (status.tick, status.has_row());
        let view = body.view(entry.view);
        let is_sent = !matches!(body, Body::AsPlaced);
        if actor.options.with_motion && !has_row && self.effects.get(index).is_none() {
            // The first change to a level actor waits as any other does.
            self.start_trailing(world, index);
        }

        if entry.id.is_level() && world.awaits_sync(index) {
            self.note_children_moved(world, entry.id);
        }
        let row = self.received.row_mut(entry, actor);
        let mut target = Target { actor, row, held, placed: None, sent_leaves: None };
        if entry.id.is_level() {
            world.placed_mut().set_sent(entry.id, is_sent);
            target.placed = world.placed().placed_row(entry.id);
            target.sent_leaves = self.sent_leaves.get_mut(&entry.id);
            // Its first record changes it from what was placed, which is what the game has seen.
            if let Some(placed) = target.placed
                && !has_row
            {
                target.row.copy_from(placed);
            }
        }
        let work = self.decoder.read(protocol, moment.tick, body, &mut target)?;
        update_versions(&actor.layout, &mut target.row, &mut self.decoder.changes);
        self.add_work(work);
        world.set_view(index, view);
        let since = if has_row { Since::LastUpdate } else { Since::Start };
        self.weigh(protocol, world, index, since)?;
        if !self.recorders.is_empty() && is_sent {
            self.record_state(world, index, moment);
        }
        if actor.layout.has_action_fields {
            return self.update_in_action(
                protocol,
                world,
                (index, moment),
                since,
                view != entry.view,
            );
        }
        self.show(protocol, world, (index, moment), since, view != entry.view)
    }

    /// Copies the decoder's changes to the game's struct, and does all that follows.
    #[inline(always)]
    fn show(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        (index, moment): (ActorIndex, Moment),
        since: Since,
        has_new_role: bool,
    ) -> Decoded<Applied> {
        let has_changed = self.assign(protocol, world, index)?;
        self.follow_state(protocol, world, index, moment);
        self.notify(protocol, world, index, since);
        if has_changed || has_new_role {
            Ok(Applied::Event(ClientEvent::Changed(world.any_ref(index))))
        } else {
            Ok(Applied::Nothing)
        }
    }

    /// Copies the decoder's changes to the game's struct. False if it has none of them.
    #[inline(always)]
    fn assign(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        index: ActorIndex,
    ) -> Decoded<bool> {
        let entry = world.entry(index);
        let actor = protocol.actor(entry.type_index);
        if !self.decoder.changes.lists.is_empty() {
            self.find_intact_lists(world, index, &actor.layout);
        }
        let update = self.decoder.changes.update(self.received.row(entry, actor));
        // A change to onrep's own fields, which follow the game's, is no news to the game.
        let has_changed = update.part(Size::ZERO, actor.layout.own).is_changed();
        if has_changed {
            world.assign(index, update, Mode::TRACKING).ok_or(INVALID_VALUE)?;
        }
        Ok(has_changed)
    }

    /// As [`show`](Self::show), for a type whose effects may wait, or whose owner writes fields.
    #[inline(never)]
    fn update_in_action(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        (index, moment): (ActorIndex, Moment),
        since: Since,
        has_new_role: bool,
    ) -> Decoded<Applied> {
        let waits = self.waits(world, index, moment);
        if let Some(sent) = waits.filter(|_| self.effects.get(index).is_some()) {
            self.follow_state(protocol, world, index, moment);
            self.queue_state(world, index, sent, has_new_role);
            return Ok(Applied::Nothing);
        }
        let since = self.catch_up(world, index).unwrap_or(since);
        self.writes.keep_own_values(world, index);
        if self.effects.concealed.contains_key(&world.entry(index).id) {
            self.assign(protocol, world, index)?;
            world.set_concealed(index, false);
            self.follow_state(protocol, world, index, moment);
            return Ok(Applied::Event(self.reveal(protocol, world, index)));
        }
        let applied = self.show(protocol, world, (index, moment), since, has_new_role)?;
        if waits.is_some() {
            self.start_trailing(world, index);
        }
        Ok(applied)
    }

    /// Tells the decoder's changes which of the game's collections they can be made to in place.
    #[inline]
    fn find_intact_lists(&mut self, world: &mut World, index: ActorIndex, layout: &ActorLayout) {
        let status = self.received.status_mut(index);
        if world.take_borrowed(index) || !status.has_row() {
            status.intact = IntactLists::default();
        }
        let may_rebuild = status.intact.prepare(layout, &mut self.decoder.changes);
        if may_rebuild {
            let weight = status.weight;
            self.add_work(weight);
        }
    }

    /// Does all that follows once a replica's row and struct are written. The decoder has to hold
    /// the changes that were made.
    #[inline]
    pub(super) fn finish_update(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        index: ActorIndex,
        moment: Moment,
        since: Since,
    ) -> Decoded<()> {
        self.weigh(protocol, world, index, since)?;
        self.follow_state(protocol, world, index, moment);
        self.notify(protocol, world, index, since);
        Ok(())
    }

    /// Charges a replica for its received row, which the decoder has changed.
    #[inline(always)]
    fn weigh(
        &mut self,
        protocol: &Protocol,
        world: &World,
        index: ActorIndex,
        since: Since,
    ) -> Decoded<()> {
        let entry = world.entry(index);
        let actor = protocol.actor(entry.type_index);
        let changes = &self.decoder.changes;
        if since == Since::Start {
            self.received.weigh(index, entry, actor, protocol.limits())?;
        } else if changes.any_list_changed() {
            // Only a list can change a row's weight.
            self.received.reweigh(index, entry, actor, changes, protocol.limits())?;
        }
        if actor.layout.has_action_fields {
            // The server's stamps decide how many states a history keeps.
            self.received.check_weight_with(world.history_weight())?;
        }
        Ok(())
    }

    /// Gives a replica's received row to all that predicts, draws or remembers it.
    #[inline(always)]
    fn follow_state(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        index: ActorIndex,
        moment: Moment,
    ) {
        let entry = world.entry(index);
        let actor = protocol.actor(entry.type_index);
        self.received.status_mut(index).tick = moment.tick;
        if actor.input.is_some() {
            let row = self.received.row(entry, actor);
            if entry.view.is_autonomous() {
                self.interpolation.hand_over(actor, world, index, row);
            }
            self.prediction.reconcile(actor, world, index, row, self.now);
            self.add_work(self.prediction.work_of(entry.id, self.received.status(index).weight));
        }
        if actor.layout.motion.is_some() {
            if let Some(sent) = moment.time.filter(|_| actor.layout.has_action_fields) {
                self.fill_in_switch(actor, world, index, sent);
            }
            let row = self.received.row(entry, actor);
            self.interpolation.record(actor, world, index, row, moment.time);
        }
        if let Some(sent) = moment.time {
            self.note_moved(world, index);
            if actor.layout.has_action_fields {
                let row = self.received.row(entry, actor);
                self.writes.reconcile(&actor.layout, world, index, row);
                world.record_past(index, row, self.decoder.changes.any_list_changed(), sent);
            }
        } else if actor.layout.has_action_fields && !entry.view.is_autonomous() {
            // A level actor that goes back to how it was placed is no longer this client's to write.
            self.writes.reconcile(&actor.layout, world, index, self.received.row(entry, actor));
        }
    }

    #[inline(always)]
    fn notify(&mut self, protocol: &Protocol, world: &mut World, index: ActorIndex, since: Since) {
        if !world.type_of(index).layout.watched.is_empty() {
            self.notify_changed(protocol, world, index, since);
        }
    }
}
