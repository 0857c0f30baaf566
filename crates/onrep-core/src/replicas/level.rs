//! Level actors on a client. The result is the same whether the game places the level before the
//! server's differences arrive or after.
//!
//! A record that comes first spawns the actor over its type's defaults. Placing then replaces the
//! game's struct (`world/levels/placing.rs`), and this file lays the differences over it again.

use bitvec::vec::BitVec;

use super::intact::update_versions;
use super::references::Holder;
use super::update::Since;
use super::{Applied, Body, ClientEvent, INVALID_VALUE, Replicas};
use crate::ids::{ActorId, Placing};
use crate::row::Mode;
use crate::wire::Decoded;
use crate::wire::messages::DespawnReason;
use crate::wire::packet::Moment;
use crate::world::{LevelWork, Protocol, World};

/// What it costs to remember one removed actor.
pub(super) const REMOVED_WEIGHT: usize = 64;

impl Replicas {
    /// Follows one thing that the game has done to a level actor.
    pub(super) fn follow_game(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        work: LevelWork,
    ) -> Decoded<Applied> {
        match work {
            LevelWork::Placed(id) => return self.place(protocol, world, id),
            LevelWork::WatchReferences(id) => {
                let index =
                    world.placed_index(id).filter(|it| !self.received.status(*it).has_row());
                if let Some((index, row)) = index.zip(world.placed().placed_row(id)) {
                    let actor = protocol.actor(world.entry(index).type_index);
                    self.references.watch(protocol.schema(), Holder { id, actor, row });
                }
            }
            LevelWork::Unplaced(id) => {
                self.note_children_moved(world, id);
                // Its row has placed values wherever the server has sent none.
                if let Some(index) = world.index_of(id) {
                    let leaves = world.type_of(index).layout.leaves.len();
                    self.sent_leaves.entry(id).or_insert_with(|| BitVec::repeat(true, leaves));
                }
            }
            // The end of a session may have removed it first.
            LevelWork::Dropped(index) if world.levels().is_unloaded(index) => {
                self.remove(world, index, DespawnReason::Unloaded);
            }
            LevelWork::Dropped(_) => {}
            LevelWork::OutOfSight(id) => {
                let Some(index) = world.index_of(id) else { return Ok(Applied::Nothing) };
                if !world.placed().is_placed(id) {
                    return Ok(self.remove(world, index, DespawnReason::Irrelevant));
                }
                let moment = Moment { tick: self.received.status(index).tick, time: None };
                return self.update(protocol, world, index, moment, Body::AsPlaced);
            }
        }
        Ok(Applied::Nothing)
    }

    /// Lays what the server has already said over an actor that the game has just placed.
    fn place(&mut self, protocol: &Protocol, world: &mut World, id: ActorId) -> Decoded<Applied> {
        let Some(index) = world.placed_index(id) else { return Ok(Applied::Nothing) };
        if world.placed().is_removed(id) {
            return Ok(self.remove(world, index, DespawnReason::Destroyed));
        }
        let sent_leaves = self.sent_leaves.remove(&id);
        let Some((sent_leaves, placed)) = sent_leaves.zip(world.placed().placed_row(id)) else {
            // The server has said nothing of it, so it is new to this world.
            self.announce(world, index);
            // What it refers to in another level may come later, and what is in its own may be respawned.
            if world.levels().tag_of(index).is_some()
                && !world.type_of(index).layout.watched_refs.is_empty()
            {
                world.placed_mut().add_work(LevelWork::WatchReferences(id));
            }
            return Ok(Applied::Nothing);
        };

        // The struct is new, so it is given the newest state, whatever was waiting.
        let was_leaving = self.effects.get(index).is_some_and(|it| it.is_ending());
        self.effects.end(index);
        let entry = world.entry(index);
        let actor = protocol.actor(entry.type_index);
        let mut row = self.received.row_mut(entry, actor);
        for unsent in sent_leaves.iter_zeros() {
            actor.layout.leaves[unsent].copy(placed, &mut row);
        }
        // The struct holds the placed values, so it changes as it would have by a first record.
        let changes = &mut self.decoder.changes;
        changes.compare(placed, row.as_row());
        update_versions(&actor.layout, &mut row, changes);
        // The struct is the game's, so none of its collections is known to be intact.
        world.touch(index);
        world.assign(index, changes.update(row.as_row()), Mode::TRACKING).ok_or(INVALID_VALUE)?;
        self.writes.restore(&actor.layout, world, index, row.as_row());

        // With no time it is not interpolated, from the defaults that stood in for it.
        let moment = Moment { tick: self.received.status(index).tick, time: None };
        self.finish_update(protocol, world, index, moment, Since::Start)?;
        // The calls that were waiting run first, on the newest state.
        if was_leaving {
            world.placed_mut().put_work_first(LevelWork::OutOfSight(id));
        }
        Ok(Applied::Event(ClientEvent::Changed(world.any_ref(index))))
    }

    /// Removes a level actor, at once or when the game places it.
    pub(crate) fn remove_from_level(
        &mut self,
        world: &mut World,
        id: ActorId,
        placing: Option<Placing>,
    ) -> Decoded<Applied> {
        let is_news = world.placed_mut().mark_removed(id, placing);
        if is_news {
            self.received.charge(REMOVED_WEIGHT)?;
        }
        match world.index_of(id) {
            Some(index) if self.effects.get(index).is_some_and(|it| it.is_ending()) => {
                Ok(Applied::Nothing)
            }
            Some(index) => Ok(self.remove(world, index, DespawnReason::Destroyed)),
            None => Ok(Applied::Nothing),
        }
    }

    /// Whether a level actor has been removed, and its replica waits for its drawn motion to get there.
    pub(crate) fn is_end_waiting(&self, world: &World, id: ActorId) -> bool {
        let trailing = world.index_of(id).and_then(|index| self.effects.get(index));
        world.placed().is_removed(id) && trailing.is_some_and(|it| it.is_ending())
    }

    /// Lets the server send an actor again that it had removed. Gives the end of the earlier replica, if that
    /// was still waiting for its drawn motion.
    pub(crate) fn allow_respawn(&mut self, world: &mut World, id: ActorId) -> Applied {
        if world.placed_mut().note_respawned(id) {
            self.received.refund(REMOVED_WEIGHT);
        }
        match world.index_of(id) {
            Some(index) => self.remove(world, index, DespawnReason::Destroyed),
            None => Applied::Nothing,
        }
    }

    /// Gives the first of two things that came of a record, and keeps the second for the next turn.
    pub(super) fn in_turn(&mut self, first: Applied, second: Applied) -> Applied {
        match (first, second) {
            (first @ Applied::Event(_), Applied::Event(second)) => {
                self.second_event = Some(Box::new(second));
                first
            }
            (Applied::Nothing, second) => second,
            (first, _) => first,
        }
    }
}
