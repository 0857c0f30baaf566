//! The server's named levels, on a client: loading, syncing and unloading them.

use std::collections::VecDeque;

use super::level::REMOVED_WEIGHT;
use super::{Applied, ClientEvent, Replicas};
use crate::ids::{ActorId, ActorIndex, Era, Level, Placing};
use crate::wire::messages::{DespawnReason, LevelSynced};
use crate::wire::{Decoded, Fault};
use crate::world::World;

/// What it costs to remember an actor's level, and one of the server's levels.
const LEVEL_ID_WEIGHT: usize = 32;
const LEVEL_WEIGHT: usize = 512;

impl Replicas {
    /// Notes a level that the server has loaded.
    pub(crate) fn load_level(
        &mut self,
        world: &mut World,
        level: Level,
        placing: Placing,
    ) -> Decoded<Applied> {
        if !world.note_announced(level, placing) {
            return Err(Fault::Invalid("a level was loaded twice"));
        }
        self.received.charge(LEVEL_WEIGHT)?;
        Ok(Applied::Event(ClientEvent::LevelLoaded(level)))
    }

    /// Takes the server's answer to a report.
    pub(crate) fn sync_level(&mut self, world: &mut World, synced: LevelSynced) -> Applied {
        let Some(level) = world.note_synced(synced) else { return Applied::Nothing };
        if world.schema().has_attachments() {
            for index in world.levels().actors_in(level) {
                self.note_children_moved(world, world.entry(index).id);
            }
        }
        // Its actors with `with_motion` may have come, and not yet have appeared.
        let concealed: Vec<_> = self.effects.concealed.keys().copied().collect();
        self.add_work(concealed.len() * size_of::<ActorId>());
        self.synced.insert(level, concealed);
        self.next_synced(world).map_or(Applied::Nothing, Applied::Event)
    }

    /// Tells of a synced level, if all that was concealed when the server said so has appeared or gone.
    pub(super) fn next_synced(&mut self, world: &World) -> Option<ClientEvent> {
        let Self { synced, effects, .. } = self;
        let mut ready = synced.extract_if(.., |_, waiting| {
            while waiting.pop_if(|id| !effects.concealed.contains_key(id)).is_some() {}
            waiting.is_empty()
        });
        // The level may have been unloaded since.
        ready
            .find(|(level, _)| world.is_synced(*level))
            .map(|(level, _)| ClientEvent::LevelSynced(level))
    }

    /// Counts an id that the feed's replica keeps until its level is unloaded, even if its actor goes first.
    pub(crate) fn charge_level_id(&mut self) -> Decoded<()> {
        self.received.charge(LEVEL_ID_WEIGHT)
    }

    pub(crate) fn refund_level_ids(&mut self, count: usize) {
        self.received.refund(count * LEVEL_ID_WEIGHT);
    }

    /// Removes all that was placed here of a level that the server has unloaded.
    pub(crate) fn unload_level(
        &mut self,
        world: &mut World,
        placing: Placing,
        reason: DespawnReason,
        events: &mut VecDeque<ClientEvent>,
    ) {
        let Some(level) = world.withdraw(placing) else { return };
        let removed = world.placed_mut().forget_removed_from(placing);
        self.received.refund(LEVEL_WEIGHT + removed.len() * REMOVED_WEIGHT);
        for index in world.clear_level(level) {
            self.remove_into(world, index, reason, events);
        }
        // One that was not placed, and whose end waits, would be taken for its successor.
        let is_unplaced = |id: ActorId| id.is_level() && !world.placed().is_placed(id);
        let mut ending: Vec<_> =
            self.effects.ending().filter(|it| is_unplaced(world.entry(*it).id)).collect();
        ending.sort_unstable();
        for index in ending {
            self.remove_into(world, index, reason, events);
        }
        self.add_work(world.len());
        events.push_back(ClientEvent::LevelUnloaded(level));
    }

    pub(crate) fn remove_into(
        &mut self,
        world: &mut World,
        index: ActorIndex,
        reason: DespawnReason,
        events: &mut VecDeque<ClientEvent>,
    ) {
        if let Applied::Event(event) = self.remove(world, index, reason) {
            events.push_back(event);
        }
    }

    /// Ends a session, whose replicas are all removed. The next server says afresh what it has.
    pub(super) fn unload_all_levels(
        &mut self,
        world: &mut World,
        events: &mut VecDeque<ClientEvent>,
    ) {
        for (_, placing) in world.announced().collect::<Vec<_>>() {
            self.unload_level(world, placing, DespawnReason::Disconnected, events);
        }
        for level in world.loaded_levels().collect::<Vec<_>>() {
            world.clear_level(level);
        }
        world.placed_mut().forget_removed();
        world.hear_of_era(Era(0));
    }
}
